"""The rules that judge one part of a claim, and the sentence that says what each found."""

import math
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fredbook.report.claims import Part
from fredbook.report.text import escape
from fredlib.evaluation.scores import standard_error

REPRODUCED, REDUCED, PARTLY = "reproduced", "holds at reduced scale", "partly"
INCONCLUSIVE, NOT_REPRODUCED = "inconclusive", "not reproduced"
REFUTED, MISPRINT, NOT_RUN = "refuted", "misprint", "not run"
LEVEL = 0.05
#: Networks trained on one distilled set say nothing of the spread between sets. Such evidence is
#: charged this standard deviation per set, in points of accuracy. It is assumed, not measured.
SEED_ALLOWANCE = 1.0


class Finding(NamedTuple):
    """What one part's test found."""

    verdict: str
    #: What was measured, as a sentence.
    sentence: str = ""
    #: Our figure alone, such as "95.1 against 88.0%".
    ours: str = ""
    #: For an ordering, the size of the difference in `ours`, such as "7.1 points".
    gap: str = ""
    #: For an ordering, whether the opposite order is significant.
    is_reversed: bool = False


def p_value(gap: float, samples: Sequence[Sequence[float]], allowance: float = 0.0) -> float:
    """Welch's two-sided t-test of a `gap` between means, with a known further variance."""
    if min(map(len, samples)) < 2:
        return 1.0
    variances = [standard_error(each) ** 2 for each in samples]
    if not (total := sum(variances) + allowance):
        return float(gap == 0)
    unsure = sum(v**2 / (len(each) - 1) for v, each in zip(variances, samples, strict=True))
    freedom = total**2 / unsure if unsure else math.inf
    return float(2 * special.stdtr(freedom, -abs(gap) / math.sqrt(total)))


def _number(value: float, unit: str = "") -> str:
    """Accuracies have one decimal, as in the tables. Other figures have up to three digits."""
    if unit in ("%", "points") and abs(value) >= 0.05:
        digits = f"{value:,.1f}"
    elif abs(value) >= 1e6 or 0 < abs(value) < 1e-4:
        digits = f"{value:.2g}"
    elif abs(value) >= 100:
        digits = f"{value:,.0f}"
    elif abs(value) < 0.1:
        digits = f"{value + 0.0:.2g}"  # adding zero turns -0.0 into 0.0
    else:
        digits = f"{value:.3g}"
    return digits.replace("-", "−")


def _amount(value: float, unit: str) -> str:
    if unit == "points" and 0 < abs(value) < 0.05:
        return "less than 0.1 points"
    space = "" if unit in ("", "%", "×") else " "
    return f"{_number(value, unit)}{space}{unit}"


def _subject(part: Part, default: str) -> str:
    words = part.measure or default
    return words[0].upper() + words[1:]


def _allowance(part: Part, sets: int) -> float:
    return sets * part.sets * SEED_ALLOWANCE**2 if part.repeats == "networks" else 0.0


def _over(part: Part, *samples: Sequence[float]) -> str:
    counts = " and ".join(dict.fromkeys(str(len(each)) for each in samples))
    repeats = "networks on one set" if part.repeats == "networks" else part.repeats
    return f"over {counts} {repeats}"


def _outcome(holds: bool, reduced: bool) -> str:
    """A shortened run neither reproduces a paper nor counts against it."""
    if reduced:
        return REDUCED if holds else INCONCLUSIVE
    return REPRODUCED if holds else NOT_REPRODUCED


def _exact(part: Part, value: float, reduced: bool) -> Finding:
    """A theorem or a sum: the evidence must equal `paper`, or else be a discrepancy of zero."""
    needed, subject = part.paper or 0, _subject(part, "the largest discrepancy")
    if abs(value - needed) <= part.within:  # rounding errors differ between machines: none is shown
        slack = f", to within {_number(part.within)}" if part.within else ""
        ours = _amount(needed, part.unit)
        return Finding(REPRODUCED, f"{subject} is {ours}{slack}.", ours + slack)
    ours = _amount(value, part.unit)
    claimed = f", where the claim needs {_amount(needed, part.unit)}" if needed else ""
    return Finding(REFUTED, f"{subject} is {ours}{claimed}.", ours)


def _near(part: Part, value: float, reduced: bool) -> Finding:
    """A figure that should lie `within` a distance of the paper's."""
    assert part.paper is not None
    ours, low, high = _amount(value, part.unit), part.paper - part.within, part.paper + part.within
    needed = f"between {_number(low, part.unit)} and {_amount(high, part.unit)}"
    sentence = f"{_subject(part, 'our figure')} is {ours}; the test asks for a figure {needed}."
    return Finding(_outcome(low <= value <= high, reduced), sentence, ours)


def _bounded(sign: int) -> Callable[[Part, Any, bool], Finding]:
    """A figure, or the mean of repeats, that should reach the paper's to two standard errors."""

    def test(part: Part, evidence: Any, reduced: bool) -> Finding:
        assert part.paper is not None
        values = np.atleast_1d(evidence).tolist()
        mean, error = fmean(values), standard_error(values) if len(values) > 1 else 0.0
        limit = part.paper - sign * part.within
        shortfall, ours = sign * (limit - mean), _amount(mean, part.unit)
        verdict, noise = _outcome(shortfall <= 2 * error, reduced), ""
        if len(values) > 1:
            noise = f" (standard error {error:.2g} {_over(part, values)})"
            if shortfall > 2 * error and p_value(shortfall, [values], _allowance(part, 1)) >= LEVEL:
                verdict = INCONCLUSIVE
        needed = f"{'at least' if sign > 0 else 'at most'} {_amount(limit, part.unit)}"
        sentence = f"{_subject(part, 'our figure')} is {ours}{noise}; the test asks for {needed}."
        return Finding(verdict, sentence, ours)

    return test


class _Comparison(NamedTuple):
    """One case of an ordering. `gap` is positive if the order is the claimed one."""

    name: str
    larger: Sequence[float]
    smaller: Sequence[float]
    gap: float
    p: float

    @classmethod
    def of(cls, part: Part, name: str, pair: Any) -> "_Comparison":
        larger, smaller = pair
        gap = float(np.mean(larger) - np.mean(smaller))
        samples = [np.subtract(larger, smaller).tolist()] if part.paired else pair
        return cls(name, larger, smaller, gap, p_value(gap, samples, _allowance(part, 2)))

    def support(self) -> tuple[float, float]:
        """Orders cases from surely reversed, through undecided, to surely as claimed."""
        return np.sign(self.gap) * (1 - self.p), self.gap

    def means(self, part: Part) -> str:
        first = _number(fmean(self.larger), part.unit)
        return f"{first} against {_amount(fmean(self.smaller), part.unit)}"

    def size(self, part: Part) -> str:
        return _amount(abs(self.gap), "points" if part.unit == "%" else part.unit)

    def describe(self, part: Part) -> str:
        side = "lead" if self.gap >= 0 else "deficit"
        chance = "p < 0.001" if self.p < 0.001 else f"p = {self.p:.2g}"
        noise = ", which is within the noise" if self.p >= LEVEL else ""
        return (
            f"{_subject(part, 'the mean')} is {self.means(part)}, a {side} of {self.size(part)} "
            f"{_over(part, self.larger, self.smaller)} ({chance}){noise}."
        )


def _exceeds(part: Part, evidence: Any, reduced: bool) -> Finding:
    """An ordering: two lists of repeats, the supposedly larger first.

    Given a mapping of such pairs, all must hold, so the one with the least support decides. The
    sentence reports the smallest lead, and the deciding case too if that is another and fails.
    """
    pairs = evidence if isinstance(evidence, Mapping) else {"": evidence}
    cases = [_Comparison.of(part, name, pair) for name, pair in pairs.items()]
    deciding = min(cases, key=_Comparison.support)
    smallest = min(cases, key=lambda case: case.gap)
    is_decided = deciding.p < LEVEL
    holds = is_decided and deciding.gap > 0

    sentence = smallest.describe(part)
    if len(cases) > 1:
        extreme = "smallest lead" if smallest.gap >= 0 else "largest deficit"
        sentence = f"Of {len(cases)} cases, {escape(smallest.name)} has the {extreme}. {sentence}"
    if deciding is not smallest and not holds:
        sentence += f" The case that decides is {escape(deciding.name)}. {deciding.describe(part)}"
    verdict = _outcome(holds, reduced) if is_decided else INCONCLUSIVE
    is_reversed = is_decided and not holds
    return Finding(verdict, sentence, smallest.means(part), smallest.size(part), is_reversed)


TESTS: dict[str, Callable[[Part, Any, bool], Finding]] = {
    "exact": _exact,
    "near": _near,
    "at_least": _bounded(+1),
    "at_most": _bounded(-1),
    "exceeds": _exceeds,
}
