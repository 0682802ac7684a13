"""The papers' claims, their figures, and the rules that decide them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from fredlib.runtime.errors import FredlibError, unknown

CLAIMS_FOLDER = Path(__file__).resolve().parents[2] / "claims"


@dataclass(frozen=True)
class Part:
    """One test of a claim. `test` names a rule in `judging.TESTS`; the rest are its terms."""

    says: str
    test: str
    paper: float | None = None
    within: float = 0.0
    paired: bool = False
    #: What the evidence measures, as the subject of a sentence, and its unit.
    measure: str = ""
    unit: str = ""
    #: What the repeats are, in the plural. "networks" means the networks of one distillation seed.
    repeats: str = "repeats"
    #: How many distilled sets enter one repeat. A gain of one set over another has two.
    sets: int = 1
    #: The data that it is tested on. A claim holds `partly` only across parts that differ in this.
    data: str = ""
    #: What the paper prints.
    printed: str = ""
    #: The book added this test, so it does not enter the verdict.
    added: bool = False


@dataclass(frozen=True)
class Claim:
    """One checkable statement of a paper."""

    id: str
    section: str
    claim: str
    #: In words, what decides it.
    rule: str
    #: The verdict as one sentence, under the outcome that it describes. See `Verdict.answer`.
    answer: dict[str, str] = field(default_factory=dict)
    #: What running it takes; shown while it is `not run`.
    needs: str = ""
    #: The paper's own numbers, by table.
    figures: dict[str, Any] = field(default_factory=dict)
    parts: dict[str, Part] = field(default_factory=dict)
    #: The name of its file, which is that of the notebook that decides it.
    chapter: str = ""
    #: If it is false, that is a slip on which no result depends.
    misprint: bool = False
    #: If it is false, this entry of `load_defects` is why.
    defect: str = ""
    #: A remark that is folded with the verdict's tests.
    note: str = ""

    @property
    def anchor(self) -> str:
        """The fragment of its verdict's address."""
        return f"claim-{self.id.lower()}"


def load_defects() -> dict[str, str]:
    """The papers' real defects: a short name -> one sentence."""
    return yaml.safe_load((CLAIMS_FOLDER / "_defects.yml").read_bytes())


def load_claims() -> dict[str, Claim]:
    """Every claim by its id, in the papers' order."""
    return _read(_files())


def claim(id: str) -> Claim:
    """One claim, such as `claim("F19")`. Only its own file is parsed."""
    claims = _read(path for path in _files() if f"id: {id}\n" in path.read_text("utf-8"))
    claims = claims if id in claims else load_claims()
    if id not in claims:
        raise unknown("claim", id, claims)
    return claims[id]


def _files() -> list[Path]:
    return sorted(CLAIMS_FOLDER.glob("[!_]*.yml"))


def _read(paths: Iterable[Path]) -> dict[str, Claim]:
    claims: dict[str, Claim] = {}
    for path in paths:
        for entry in yaml.safe_load(path.read_bytes()):
            if entry["id"] in claims:
                raise FredlibError(f"{entry['id']} is stated twice, last in {path.name}")
            parts = {name: Part(**part) for name, part in entry.pop("parts", {}).items()}
            claims[entry["id"]] = Claim(**entry, parts=parts, chapter=path.stem)
    return {id: claims[id] for id in sorted(claims, key=_position)}


def _position(id: str) -> tuple[str, int, str]:
    if not (found := re.fullmatch(r"([FL])(\d+)([b-z]?)", id)):
        raise FredlibError(f"a claim's id looks like F4, F4b or L12, not {id!r}")
    return found[1], int(found[2]), found[3]
