"""From the findings on a claim's parts to its verdict, and the box that shows it."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from fredbook.experiments import Profile
from fredbook.report.claims import Claim, claim, load_defects
from fredbook.report.judging import (
    INCONCLUSIVE,
    MISPRINT,
    NOT_REPRODUCED,
    NOT_RUN,
    PARTLY,
    REDUCED,
    REFUTED,
    REPRODUCED,
    TESTS,
    Finding,
)
from fredbook.report.text import escape, folded
from fredlib.runtime.errors import FredlibError, unknown
from fredlib.runtime.settings import Json


class Look(NamedTuple):
    """A verdict's sign and colour, the word for a part that has it, and what it means."""

    sign: str
    colour: str
    word: str
    meaning: str


LOOKS = {
    REPRODUCED: Look("✓", "#1a7f37", "True", "We find what the paper says."),
    REDUCED: Look("(✓)", "#2a9d8f", "True at this scale", "It holds in a smaller or shorter run."),
    PARTLY: Look("◐", "#bf8700", "Mixed", "It holds on some data and fails on other data."),
    INCONCLUSIVE: Look("?", "#6e7781", "Undecided", "Our evidence does not decide it."),
    NOT_REPRODUCED: Look("≠", "#d1600a", "Not found", "We measure something else."),
    REFUTED: Look("✗", "#cf222e", "False", "A counterexample or arithmetic contradicts it."),
    MISPRINT: Look("✎", "#8250df", "False", "It is false as printed, but only by a slip."),
    NOT_RUN: Look("○", "#8c959f", "Not run", "The book has not run it."),
}
VERDICTS = tuple(LOOKS)
#: What `REDUCED` means when no run was shortened.
IN_PART = "It holds in the cases that we have run, which says nothing of the others."
#: An inconclusive verdict is shown in these words if a shortened run found the opposite order.
REVERSED = "reversed at our scale"
#: In an answer, `{part}` stands for that part's figure and `{part.gap}` for its difference.
PLACEHOLDER = re.compile(r"\{(?P<part>\w+)(?P<gap>\.gap)?\}")
FORMULA = re.compile(r"(\$[^$]*\$)")
#: Under this type a notebook's output carries a verdict to the scoreboard.
MIME_TYPE = "application/vnd.fredlib.verdict+json"


def _together(verdicts: Sequence[str]) -> str:
    """All must hold, so the gravest counts. What was tested only in part is at reduced scale."""
    run = [verdict for verdict in verdicts if verdict != NOT_RUN]
    order = (REFUTED, NOT_REPRODUCED, INCONCLUSIVE, REDUCED, REPRODUCED)
    gravest = next((verdict for verdict in order if verdict in run), NOT_RUN)
    return REDUCED if gravest == REPRODUCED and NOT_RUN in verdicts else gravest


def combine(verdicts: Sequence[str]) -> str:
    """One statement's verdict from those on each kind of data."""
    found = set(verdicts)
    mixed = found & {REPRODUCED, REDUCED} and found & {REFUTED, NOT_REPRODUCED}
    return PARTLY if mixed else _together(verdicts)


def _place(section: str) -> str:
    """A bare number, such as "5" or "D.1", is a section's."""
    return f"section {section}" if re.match(r"(\d|[A-Z]\b)", section) else section


@dataclass(frozen=True)
class Verdict:
    """Shown in a notebook, it states the verdict and hands it to the scoreboard."""

    claim: Claim
    parts: dict[str, Finding]
    is_evidence: bool = True
    #: How the runs fall short of the paper's, as sentences.
    scale: str = ""
    #: Further figures that the answer may quote, by name.
    quoted: Mapping[str, str] = field(default_factory=dict)

    @property
    def verdict(self) -> str:
        """One of `VERDICTS`. The tests that the book added play no part in it."""
        by_data: dict[str, list[str]] = {}
        for name in self._names(added=False):
            by_data.setdefault(self.claim.parts[name].data, []).append(self.parts[name].verdict)
        found = combine([_together(each) for each in by_data.values()])
        return MISPRINT if found == REFUTED and self.claim.misprint else found

    @property
    def outcome(self) -> str:
        """The verdict as it is shown: `REVERSED` is told apart from other inconclusive ones."""
        is_reversed = any(self.parts[name].is_reversed for name in self._names(added=False))
        return REVERSED if self.verdict == INCONCLUSIVE and is_reversed else self.verdict

    @property
    def answer(self) -> str:
        """The sentence that the claims file gives for this outcome, with our figures filled in.

        A rerun may come to an outcome for which there is none, and then gets a plain one.
        """
        written = self.claim.answer.get(self.outcome, "").strip()
        if written and self.is_evidence:
            pieces = FORMULA.split(written)  # every second one is a formula, with braces of its own
            with suppress(LookupError):  # it quotes a part that was not run
                pieces[::2] = [PLACEHOLDER.sub(self._figure, piece) for piece in pieces[::2]]
                return "".join(pieces)
        return f"The paper says: *{self.claim.claim.strip()}* {self._meaning()}"

    def _figure(self, placeholder: re.Match[str]) -> str:
        name = placeholder["part"]
        if name in self.quoted:
            return self.quoted[name]
        if name not in self.parts:
            raise unknown(f"part in the answer of {self.claim.id}", name, self.parts)
        figure = self.parts[name].gap if placeholder["gap"] else self.parts[name].ours
        if not figure:
            raise LookupError(name)
        return figure

    def _meaning(self) -> str:
        if self.outcome == REVERSED:
            return "A smaller or shorter run finds the opposite order."
        own = {self.parts[name].verdict for name in self._names(added=False)}
        return IN_PART if own == {REPRODUCED, NOT_RUN} else LOOKS[self.verdict].meaning

    def as_json(self) -> Json:
        """For the scoreboard."""
        return {
            "id": self.claim.id,
            "verdict": self.verdict,
            "outcome": self.outcome,
            "answer": self.answer,
            "anchor": self.claim.anchor,
            "parts": {name: self.parts[name].verdict for name in self._names(added=False)},
        }

    def _names(self, added: bool) -> list[str]:
        return [name for name in self.parts if self.claim.parts[name].added == added]

    def _list(self, added: bool) -> str:
        lines = []
        for name in self._names(added):
            part, found = self.claim.parts[name], self.parts[name]
            word = LOOKS[found.verdict].word
            if found.is_reversed:
                word = "Reversed at our scale" if found.verdict == INCONCLUSIVE else "Reversed"
            printed = f"The paper prints: {escape(part.printed)}." if part.printed else ""
            pieces = [f"- {part.says.rstrip('.')}.", f"**{word}.**", found.sentence, printed]
            lines.append(" ".join(filter(None, pieces)))
        return "\n".join(lines)

    def _remarks(self) -> str:
        stated, verdict = self.claim, self.verdict
        remarks = [self.scale, stated.note]
        if stated.needs and any(found.verdict == NOT_RUN for found in self.parts.values()):
            remarks.append(f"A full test needs {stated.needs}.")
        if stated.defect and verdict in (REFUTED, NOT_REPRODUCED, PARTLY):
            remarks.append(f"It belongs to a larger defect: {load_defects()[stated.defect]}")
        return " ".join(filter(None, remarks))

    def _tests(self) -> str:
        stated, added = self.claim, self._list(added=True)
        blocks = [
            f"The paper says ({_place(stated.section)}): *{stated.claim.strip()}*",
            self._list(added=False),
            self._remarks(),
            added and f"The book added these tests, which do not enter the verdict:\n\n{added}",
        ]
        return "\n\n".join(filter(None, blocks))

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        stated, look = self.claim, LOOKS[self.verdict]
        trial = "**This is a trial at the quick profile, which is never evidence.**"
        blocks = [
            f'<div class="verdict" id="{stated.anchor}" '
            f'style="border-left: 5px solid {look.colour}; padding-left: 1em">',
            f"**{look.sign} Claim {stated.id}: {self.outcome}.** {self.answer}",
            "" if self.is_evidence else trial,
            folded("The tests", self._tests()),
            "</div>",
        ]
        bundle: dict[str, Any] = {
            "text/plain": f"{stated.id}: {self.verdict}",
            "text/markdown": "\n\n".join(filter(None, blocks)),
        }
        return bundle | ({MIME_TYPE: self.as_json()} if self.is_evidence else {})


def decide(
    id: str,
    profile: Profile,
    /,
    reduced: bool | str | Mapping[str, str] = False,
    quoted: Mapping[str, str] | None = None,
    **evidence: Any,
) -> Verdict:
    """Apply a claim's rules to one keyword of evidence per part. A part without any is `not run`.

    `reduced` is a sentence that says how the runs were shorter or smaller than the paper's, or a
    mapping from the parts that were to such sentences. `quoted` names further figures, as text,
    for the claim's answer.
    """
    stated = claim(id)
    scales = reduced if isinstance(reduced, Mapping) else dict.fromkeys(evidence, reduced)
    for name in sorted({*evidence, *scales} - set(stated.parts)):
        raise unknown(f"part of {id}", name, stated.parts)
    for name, measured in evidence.items():
        if not _is_finite(measured):
            raise FredlibError(f"the evidence for {name} of {id} is empty or not finite")
    parts = {
        name: TESTS[part.test](part, evidence[name], bool(scales.get(name)))
        if name in evidence
        else Finding(NOT_RUN)
        for name, part in stated.parts.items()
    }
    general = "The runs are shorter or smaller than the paper's."
    scale = dict.fromkeys(s if isinstance(s, str) else general for s in scales.values() if s)
    return Verdict(stated, parts, profile.name != "quick", " ".join(scale), quoted or {})


def _is_finite(evidence: Any) -> bool:
    if isinstance(evidence, Mapping):
        return _is_finite(list(evidence.values()))
    if isinstance(evidence, tuple | list):
        return bool(evidence) and all(map(_is_finite, evidence))
    return bool(np.isfinite(np.asarray(evidence, dtype=float)).all())
