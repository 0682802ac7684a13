"""The rules that judge one part of a claim, and the sentence that says what each found."""

import math
from collections.abc import Callable, Mapping, Sequence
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
    """A part's verdict, what was measured as a sentence, and our figure alone."""

    verdict: str
    sentence: str = ""
    ours: str = ""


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


def _number(value: float) -> str:
    if abs(value) >= 1e6 or 0 < abs(value) < 1e-4:
        return f"{value:.2g}"
    return (f"{value:,.0f}" if abs(value) >= 100 else f"{value + 0.0:.3g}").replace("-", "−")


def _amount(value: float, unit: str) -> str:
    return f"{_number(value)}{'' if unit in ('', '%', '×') else ' '}{unit}"


def _subject(part: Part, default: str) -> str:
    words = part.measure or default
    return words[0].upper() + words[1:]


def _allowance(part: Part, sets: int) -> float:
    return sets * part.sets * SEED_ALLOWANCE**2 if part.repeats == "networks" else 0.0


def _over(part: Part, *samples: Sequence[float]) -> str:
    counts = " and ".join(dict.fromkeys(str(len(each)) for each in samples))
    return f"over {counts} {part.repeats}{' of one seed' * (part.repeats == 'networks')}"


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
    return Finding(REFUTED, f"{subject} is {ours}, but should be {_number(needed)}.", ours)


def _near(part: Part, value: float, reduced: bool) -> Finding:
    """A figure that should lie `within` a distance of the paper's."""
    assert part.paper is not None
    ours, low, high = _amount(value, part.unit), part.paper - part.within, part.paper + part.within
    needed = f"between {_number(low)} and {_amount(high, part.unit)}"
    sentence = f"{_subject(part, 'our figure')} is {ours}, and has to be {needed}."
    return Finding(_outcome(low <= value <= high, reduced), sentence, ours)


def _bounded(sign: int) -> Callable[[Part, Any, bool], Finding]:
    """A figure, or the mean of repeats, that should reach the paper's to two standard errors."""

    def test(part: Part, evidence: Any, reduced: bool) -> Finding:
        assert part.paper is not None
        values = np.atleast_1d(evidence).tolist()
        mean, error = float(np.mean(values)), standard_error(values) if len(values) > 1 else 0.0
        limit = part.paper - sign * part.within
        shortfall, ours = sign * (limit - mean), _amount(mean, part.unit)
        verdict, noise = _outcome(shortfall <= 2 * error, reduced), ""
        if len(values) > 1:
            noise = f" (standard error {error:.2g} {_over(part, values)})"
            if shortfall > 2 * error and p_value(shortfall, [values], _allowance(part, 1)) >= LEVEL:
                verdict = INCONCLUSIVE
        needed = f"{'at least' if sign > 0 else 'at most'} {_amount(limit, part.unit)}"
        sentence = f"{_subject(part, 'our figure')} is {ours}{noise}, and has to be {needed}."
        return Finding(verdict, sentence, ours)

    return test


def _exceeds(part: Part, evidence: Any, reduced: bool) -> Finding:
    """An ordering: two lists of repeats, the supposedly larger first.

    Given a mapping of such pairs, all must hold, so the least favourable one decides.
    """

    def tested(pair: tuple[Sequence[float], Sequence[float]]) -> tuple[float, float]:
        gap = float(np.mean(pair[0]) - np.mean(pair[1]))
        samples = [np.subtract(*pair).tolist()] if part.paired else pair
        return gap, p_value(gap, samples, _allowance(part, 2))

    cases = evidence if isinstance(evidence, Mapping) else {"": evidence}
    results = {name: tested(pair) for name, pair in cases.items()}
    worst = min(results, key=lambda n: (np.sign(results[n][0]) * (1 - results[n][1]), results[n]))
    (gap, p), (larger, smaller) = results[worst], cases[worst]
    ours = f"{_number(np.mean(larger))} against {_amount(np.mean(smaller), part.unit)}"
    size = _amount(abs(gap), "points" if part.unit == "%" else part.unit)
    sentence = (
        f"{_subject(part, 'the mean')} is {ours}, a {'lead' if gap >= 0 else 'deficit'} of {size} "
        f"{_over(part, larger, smaller)} ({'p < 0.001' if p < 0.001 else f'p = {p:.2g}'})."
    )
    if len(cases) > 1:
        sentence = f"The least favourable of {len(cases)} cases is {escape(worst)}. {sentence}"
    if p >= LEVEL:
        return Finding(INCONCLUSIVE, f"{sentence} That is within the noise.", ours)
    if gap < 0 and reduced:
        sentence += " At this scale the order is the reverse of the claim."
    return Finding(_outcome(gap > 0, reduced), sentence, ours)


TESTS: dict[str, Callable[[Part, Any, bool], Finding]] = {
    "exact": _exact,
    "near": _near,
    "at_least": _bounded(+1),
    "at_most": _bounded(-1),
    "exceeds": _exceeds,
}
