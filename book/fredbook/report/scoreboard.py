"""Gathers the verdicts that the chapters computed, from their executed notebooks."""

import json
from collections import Counter
from pathlib import Path

from fredbook.report.claims import Claim, claim, load_claims
from fredbook.report.judging import INCONCLUSIVE, NOT_REPRODUCED, NOT_RUN, PARTLY, REDUCED, REFUTED
from fredbook.report.text import Markup
from fredbook.report.verdicts import LOOKS, MIME_TYPE, VERDICTS
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import Json

PAPERS = {"F": "FreD", "L": "GP / latent distillation"}
#: A claim's own box says which kind of reduced scale it has. The legend must cover both.
MEANINGS = {verdict: look.meaning for verdict, look in LOOKS.items()} | {
    REDUCED: "It holds in a smaller or shorter run, or in those of its cases that we have run.",
    INCONCLUSIVE: "Our evidence does not decide it, or only a shortened run reverses it.",
}


def gather(notebooks: Path | None = None) -> list[Json]:
    """Every claim's `Verdict.as_json` and `chapter`. An undecided one is `not run`."""
    if notebooks is None:  # a notebook runs from its own folder or from the book's
        notebooks = Path("notebooks") if Path("notebooks").is_dir() else Path()
    decided: dict[str, Json] = {}
    for path in sorted(notebooks.glob("*.ipynb")):
        for cell in json.loads(path.read_bytes())["cells"]:
            for output in cell.get("outputs", []):
                if found := output.get("data", {}).get(MIME_TYPE):
                    if found["id"] in decided:
                        raise FredlibError(f"{found['id']} is decided twice, last in {path.name}")
                    decided[found["id"]] = found | {"chapter": path.stem}
    return [decided.get(id) or _undecided(stated) for id, stated in load_claims().items()]


def _undecided(stated: Claim) -> Json:
    answer = f"The paper says: *{stated.claim.strip()}* A test needs {stated.needs}."
    return {
        "id": stated.id,
        "verdict": NOT_RUN,
        "outcome": NOT_RUN,
        "answer": answer,
        "anchor": "",
        "parts": {},
        "chapter": None,
    }


def summary(notebooks: Path) -> list[Json]:
    """The content of `scoreboard.json`."""
    return [{key: row[key] for key in ("id", "verdict", "chapter")} for row in gather(notebooks)]


def tally_rows(board: list[Json]) -> list[Json]:
    """For each paper, how many claims got each verdict that occurs."""
    used = [verdict for verdict in VERDICTS if any(row["verdict"] == verdict for row in board)]
    counts = Counter((row["id"][0], row["verdict"]) for row in board)
    return [
        {"Claims of": title} | {verdict: counts[letter, verdict] for verdict in used}
        for letter, title in PAPERS.items()
    ]


def badge(verdict: str, outcome: str = "") -> Markup:
    """A verdict with its sign, on a tint of its colour. `outcome` takes the place of its words."""
    look = LOOKS[verdict]
    style = f"background: {look.colour}33; border-left: 4px solid {look.colour}; padding: 1px 4px"
    return Markup(f'<span style="{style}">{look.sign}&nbsp;{outcome or verdict}</span>')


def legend_rows(board: list[Json]) -> list[Json]:
    """Each verdict that occurs, its meaning, and how many claims of each paper got it."""
    counts = dict(zip(("FreD", "GP paper"), tally_rows(board), strict=True))
    return [
        {"Verdict": badge(verdict), "Meaning": MEANINGS[verdict]}
        | {paper: row[verdict] for paper, row in counts.items()}
        for verdict in VERDICTS
        if verdict in counts["FreD"]
    ]


def address(row: Json) -> str:
    """The place of a row's verdict, as seen from a notebook."""
    anchor = f"#{row['anchor']}" if row["anchor"] else ""
    return f"{row['chapter'] or claim(row['id']).chapter}.ipynb{anchor}"


def verdict_link(row: Json) -> Markup:
    """A row's verdict, as a link to its box."""
    return Markup(f"[{badge(row['verdict'], row.get('outcome', ''))}]({address(row)})")


def claim_rows(board: list[Json]) -> list[Json]:
    """A table with each claim's verdict, and the sentence that its box shows."""
    rows = []
    for row in board:
        answer = " ".join(row.get("answer", "").split()).replace("|", r"\|")
        finding = Markup(f"**[{row['id']}]({address(row)}).** {answer}")
        rows.append({"Verdict": verdict_link(row), "Finding": finding})
    return rows


def with_defect(board: list[Json], defect: str) -> list[Json]:
    """The rows whose claims fail because of this entry of `load_defects`."""
    claims, failed = load_claims(), (REFUTED, NOT_REPRODUCED, PARTLY)
    return [r for r in board if claims[r["id"]].defect == defect and r["verdict"] in failed]


if __name__ == "__main__":
    print(json.dumps(summary(Path("notebooks")), indent=1))
