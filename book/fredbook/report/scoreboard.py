"""Gathers the verdicts that the chapters computed, from their executed notebooks."""

import json
from collections import Counter
from pathlib import Path

from fredbook.report.claims import load_claims
from fredbook.report.text import Markup
from fredbook.report.verdicts import MIME_TYPE, NOT_RUN, PARTLY, VERDICTS
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import Json

PAPERS = {"F": "FreD", "L": "GP / latent distillation"}


def gather(notebooks: Path | None = None) -> list[Json]:
    """`id`, `verdict`, `chapter` and `parts` of every claim. An undecided one is `not run`."""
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
    undecided: Json = {"verdict": NOT_RUN, "chapter": None, "parts": {}}
    return [{"id": id, **undecided, **decided.get(id, {})} for id in load_claims()]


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


def claim_rows(board: list[Json], paper: str) -> list[Json]:
    """The scoreboard's table for the claims whose ids start with `paper`."""
    claims, rows = load_claims(), []
    for row in board:
        stated = claims[row["id"]]
        if stated.id.startswith(paper):
            text = f"{stated.claim} ({stated.section})"
            if row["chapter"] is None:
                verdict, notes = row["verdict"], [f"*Needs {stated.needs}.*"]
            else:
                verdict = f"[**{row['verdict']}**]({row['chapter']}.ipynb)"
                parts = stated.parts.items() if row["verdict"] == PARTLY else []
                notes = [f"– {part.says.rstrip('.')}: *{row['parts'][n]}*" for n, part in parts]
            claim = Markup("<br>".join([text, *notes]))
            rows.append({"Id": stated.id, "Claim": claim, "Verdict": Markup(verdict)})
    return rows


if __name__ == "__main__":
    print(json.dumps(summary(Path("notebooks")), indent=1))
