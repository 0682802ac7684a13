"""The three scales at which a chapter runs."""

from dataclasses import dataclass
from typing import TypeVar

from fredlib.runtime.errors import unknown

Value = TypeVar("Value")

PROFILES = {
    "quick": "bundled data and seconds per run; never evidence",
    "laptop": "full data, with schedules shortened to fit two cores",
    "paper": "the papers' data, sizes and schedules",
}


@dataclass(frozen=True)
class Profile:
    """`quick`, `laptop` or `paper`."""

    name: str

    def __post_init__(self) -> None:
        if self.name not in PROFILES:
            raise unknown("profile", self.name, PROFILES)

    def pick(self, quick: Value, laptop: Value, paper: Value | None = None) -> Value:
        """This profile's value. `paper` defaults to the laptop's."""
        values = {"quick": quick, "laptop": laptop, "paper": laptop if paper is None else paper}
        return values[self.name]

    def __str__(self) -> str:
        return f"{self.name} profile ({PROFILES[self.name]})"
