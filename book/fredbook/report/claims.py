"""The papers' claims, their figures, and the rules that decide them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from fredlib.runtime.errors import unknown

CLAIMS_FOLDER = Path(__file__).resolve().parents[2] / "claims"


@dataclass(frozen=True)
class Part:
    """One testable statement. `test` names a rule in `verdicts.TESTS`; the rest are its terms."""

    says: str
    test: str
    paper: float | None = None
    within: float = 0.0
    paired: bool = False


@dataclass(frozen=True)
class Claim:
    """One entry of a claims file."""

    id: str
    section: str
    claim: str
    #: In words, what decides it.
    rule: str
    #: What running it takes; shown while it is `not run`.
    needs: str = ""
    #: The paper's own numbers, by table.
    figures: dict[str, Any] = field(default_factory=dict)
    parts: dict[str, Part] = field(default_factory=dict)


def load_claims() -> dict[str, Claim]:
    """Every claim by its id, in the papers' order."""
    claims = {}
    for path in sorted(CLAIMS_FOLDER.glob("*.yml")):
        for entry in yaml.safe_load(path.read_bytes()):
            parts = {name: Part(**part) for name, part in entry.pop("parts", {}).items()}
            claims[entry["id"]] = Claim(**entry, parts=parts)
    return claims


def claim(id: str) -> Claim:
    """One claim, such as `claim("F19")`."""
    claims = load_claims()
    if id not in claims:
        raise unknown("claim", id, claims)
    return claims[id]
