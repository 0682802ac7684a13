"""From measurements to a verdict, by the rules in the claims files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fredbook.experiments import Profile
from fredbook.report.claims import Claim, Part, claim
from fredbook.report.text import Markup, markdown_table
from fredlib.evaluation.scores import difference, standard_error
from fredlib.runtime.errors import FredlibError, unknown

REPRODUCED, REDUCED, PARTLY = "reproduced", "holds at reduced scale", "partly"
INCONCLUSIVE, NOT_REPRODUCED = "inconclusive", "not reproduced"
REFUTED, NOT_RUN = "refuted", "not run"
VERDICTS = (REPRODUCED, REDUCED, PARTLY, INCONCLUSIVE, NOT_REPRODUCED, REFUTED, NOT_RUN)
#: Under this type a notebook's output carries a verdict to the scoreboard.
MIME_TYPE = "application/vnd.fredlib.verdict+json"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _exact(part: Part, violation: float, reduced: bool) -> tuple[str, str]:
    """A theorem or a sum. The evidence is the largest violation, or a count of them."""
    if abs(violation) <= part.within:  # rounding errors differ between machines, so none is shown
        return REPRODUCED, f"no violation above {part.within:g}" if part.within else "no violation"
    return REFUTED, f"violation: {_number(violation)}"


def _near(part: Part, value: float, reduced: bool) -> tuple[str, str]:
    """A figure that should lie `within` a distance of the paper's."""
    assert part.paper is not None
    verdict = REPRODUCED if abs(value - part.paper) <= part.within else _missed(reduced)
    return verdict, f"{_number(value)}, against {part.paper:g} ± {part.within:g}"


def _bounded(sign: int) -> Callable[[Part, Any, bool], tuple[str, str]]:
    """A figure, or the mean of repeats, that should reach the paper's to two standard errors."""

    def test(part: Part, evidence: Any, reduced: bool) -> tuple[str, str]:
        assert part.paper is not None
        values = np.atleast_1d(evidence).tolist()
        mean, error = float(np.mean(values)), standard_error(values) if len(values) > 1 else 0.0
        met = sign * (mean - part.paper) >= -part.within - 2 * error
        ours = _number(mean) + (f" (standard error {error:.2g})" if len(values) > 1 else "")
        bound = f"{'at least' if sign > 0 else 'at most'} {part.paper:g}"
        return REPRODUCED if met else _missed(reduced), f"{ours}, against {bound}"

    return test


def _exceeds(part: Part, evidence: Any, reduced: bool) -> tuple[str, str]:
    """An ordering. The evidence is two lists of repeats, the supposedly larger one first."""
    larger, smaller = evidence
    gap, error = difference(larger, smaller, part.paired)
    verdict = INCONCLUSIVE
    if abs(gap) > 2 * error:
        verdict = NOT_REPRODUCED if gap < 0 else REDUCED if reduced else REPRODUCED
    return verdict, f"difference {_number(gap)} (standard error {_number(error)})"


def _missed(reduced: bool) -> str:
    """A shortened run that falls short of a paper's figure does not count against it."""
    return INCONCLUSIVE if reduced else NOT_REPRODUCED


TESTS: dict[str, Callable[[Part, Any, bool], tuple[str, str]]] = {
    "exact": _exact,
    "near": _near,
    "at_least": _bounded(+1),
    "at_most": _bounded(-1),
    "exceeds": _exceeds,
}


def combine(verdicts: Sequence[str]) -> str:
    """A claim holds if all its parts do, and `partly` if some do. Else the gravest counts."""
    held = [verdict for verdict in verdicts if verdict in (REPRODUCED, REDUCED)]
    if held:
        return PARTLY if len(held) < len(verdicts) else REDUCED if REDUCED in held else REPRODUCED
    return next((v for v in (REFUTED, NOT_REPRODUCED, INCONCLUSIVE) if v in verdicts), NOT_RUN)


@dataclass(frozen=True)
class Verdict:
    """Shown in a notebook, it states the verdict and hands it to the scoreboard."""

    claim: Claim
    #: part -> (verdict, what was measured)
    parts: dict[str, tuple[str, str]]
    is_evidence: bool = True

    @property
    def verdict(self) -> str:
        """One of `VERDICTS`."""
        return combine([verdict for verdict, _ in self.parts.values()])

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        rows = [
            {"Part": Markup(self.claim.parts[name].says), "Measured": found, "Verdict": verdict}
            for name, (verdict, found) in self.parts.items()
        ]
        note = "" if self.is_evidence else " (at the quick profile, which is never evidence)"
        heading = f"**{self.claim.id}: {self.verdict}**{note}. Claim: {self.claim.claim}"
        bundle: dict[str, Any] = {
            "text/plain": f"{self.claim.id}: {self.verdict}{note}",
            "text/markdown": f"{heading}\n\n{markdown_table(rows)}",
        }
        if self.is_evidence:
            parts = {name: verdict for name, (verdict, _) in self.parts.items()}
            bundle[MIME_TYPE] = {"id": self.claim.id, "verdict": self.verdict, "parts": parts}
        return bundle


def decide(id: str, profile: Profile, /, reduced: bool = False, **evidence: Any) -> Verdict:
    """Apply a claim's rules to one keyword of evidence per part. A part without any is `not run`.

    `reduced` says that the runs were shorter or smaller than the paper's.
    """
    stated = claim(id)
    for name, measured in evidence.items():
        if name not in stated.parts:
            raise unknown(f"part of {id}", name, stated.parts)
        if not np.isfinite(np.hstack(measured) if isinstance(measured, tuple) else measured).all():
            raise FredlibError(f"the evidence for {name} of {id} is not finite")
    parts = {
        name: TESTS[part.test](part, evidence[name], reduced) if name in evidence else (NOT_RUN, "")
        for name, part in stated.parts.items()
    }
    return Verdict(stated, parts, is_evidence=profile.name != "quick")
