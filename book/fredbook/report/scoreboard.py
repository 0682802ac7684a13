"""Gathers the verdicts that the chapters computed, from their executed notebooks."""

import json
from collections import Counter
from pathlib import Path

from fredbook.report.claims import claim, load_claims
from fredbook.report.text import Markup
from fredbook.report.verdicts import LOOKS, MIME_TYPE, NOT_RUN, VERDICTS
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import Json

PAPERS = {"F": "FreD", "L": "GP / latent distillation"}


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
    undecided: Json = {"verdict": NOT_RUN, "chapter": None, "parts": {}, "figures": {}}
    undecided |= dict.fromkeys(("anchor", "printed", "ours", "data"), "")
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


def verdict_link(row: Json) -> Markup:
    """A row's verdict with its sign, as a link from a notebook to the verdict's box."""
    anchor = f"#{row['anchor']}" if row["anchor"] else ""
    address = f"{row['chapter'] or claim(row['id']).chapter}.ipynb{anchor}"
    return Markup(f"[{LOOKS[row['verdict']].sign} **{row['verdict']}**]({address})")


def claim_rows(board: list[Json], paper: str) -> list[Json]:
    """The scoreboard's table for the claims whose ids start with `paper`."""
    claims, rows = load_claims(), []
    for row in board:
        stated = claims[row["id"]]
        if stated.id.startswith(paper):
            needs = f" *It needs {stated.needs}.*" if row["verdict"] == NOT_RUN else ""
            rows.append(
                {
                    "Verdict": verdict_link(row),
                    "Claim": Markup(f"**{stated.id}.** {stated.claim} ({stated.section}){needs}"),
                    "Printed": row["printed"],
                    "Ours": row["ours"] + (f" on {row['data']}" if row["data"] else ""),
                }
            )
    return rows


if __name__ == "__main__":
    print(json.dumps(summary(Path("notebooks")), indent=1))
