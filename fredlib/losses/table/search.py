"""Improves a set by edits that the judge approves, and rids it of near-copies in the same way."""

from dataclasses import dataclass

import torch
from torch import Tensor

from fredlib.losses.table import judge
from fredlib.losses.table.edits import Editor, Labelled, joined
from fredlib.losses.table.judge import Effort
from fredlib.losses.table.levels import Levels
from fredlib.losses.table.near_copies import closeness
from fredlib.losses.table.teacher import Reference
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.randomness import derive_seed, stream

#: Every candidate gets the first look, and the best few get the second.
FIRST_LOOK = Effort(reference_rows=256, forest_trees=16, boosting_rounds=12)
SECOND_LOOK = Effort(reference_rows=768, forest_trees=32, boosting_rounds=18)
CANDIDATES = 15
FINALISTS = 3
#: A candidate must beat the current rows by this much, in ROC AUC or R².
MARGIN = 0.0002
#: A candidate edits one row in this many.
ROWS_PER_EDIT = 50
#: A step judges at most this many classes, and edits only their rows.
CLASSES_PER_STEP = 4
#: Donors are reference rows, drawn in proportion to boosting's error on them plus this.
DONORS = 384
DONOR_FLOOR = 0.1
#: A near-copy is replaced by the best of this many variants, which may be drawn this many times.
VARIANTS = 12
ATTEMPTS = 6
#: A row that this many real rows share gives nobody away.
CROWD = 5
#: Such rows are replaced too, until that has cost this much in ROC AUC or R².
LARGEST_SACRIFICE = 0.01


@dataclass(frozen=True)
class Search:
    """One step's search, for rows (m, features) of these `classes` (m,). `seed` fixes its draws."""

    levels: Levels
    reference: Reference
    classes: Tensor
    seed: int

    def edited(self, rows: Tensor, points: Tensor) -> Tensor:
        """The best of some edits of `rows`, or `rows` if none is clearly better.

        The best of many noisy scores flatters, so the finalists are scored again with new draws.
        """
        editable = torch.arange(len(rows))
        if self.reference.y.shape[1] > CLASSES_PER_STEP:
            editable = editable[torch.isin(self.classes, self._outputs())]
        edits = max(1, len(editable) // ROWS_PER_EDIT)
        sets = self._editor(rows, "edits").candidates(CANDIDATES, editable, edits, points)

        first = self._scores(torch.cat([rows[None], sets]), FIRST_LOOK, "first")
        gains, best = (first[1:] - first[0]).topk(FINALISTS)
        finalists = list(sets[best[gains > 0]])
        if not finalists:
            return rows
        if len(finalists) > 1:
            finalists.append(joined(rows, *finalists[:2]))
        sets = torch.stack([rows, *finalists])
        second = self._scores(sets, SECOND_LOOK, "second")
        second[0] += MARGIN
        return sets[second.argmax()]

    def without_near_copies(self, rows: Tensor) -> Tensor:
        """Replace each near-copy by the best variant of it that is none.

        In a table of a few yes-or-no columns every useful row may be a real one. There a row may
        equal one that a crowd of real rows shares.
        """
        table = self.levels.table
        rows = rows.clone()
        found = closeness(table, rows)
        left = found.is_near_copy.nonzero()[:, 0].tolist()
        in_a_crowd = {row: rows[row].clone() for row in left if found.shared_by[row] >= CROWD}
        if not left:
            return rows
        lowest_score = self._scores(rows[None], SECOND_LOOK, "variants")[0] - LARGEST_SACRIFICE
        for attempt in range(ATTEMPTS):
            editor = self._editor(rows, f"variants {attempt}")
            # From one cell at the first attempt to nearly all at the last.
            changes = round((2 * len(table.columns)) ** (attempt / (ATTEMPTS - 1)))
            variants = torch.stack([editor.variants(row, VARIANTS, changes) for row in left])
            found = closeness(table, variants.flatten(0, 1))
            is_free = ~found.is_near_copy.view(len(left), VARIANTS)
            is_crowded = found.shared_by.view(len(left), VARIANTS) >= CROWD
            for place, row in enumerate(left.copy()):
                if is_free[place].any():
                    best, score = self._best_variant(rows, row, variants[place, is_free[place]])
                    if score >= lowest_score or row not in in_a_crowd:
                        rows[row] = best
                    else:
                        rows[row] = in_a_crowd[row]
                    left.remove(row)
                elif is_crowded[place].any():
                    in_a_crowd.setdefault(row, variants[place, is_crowded[place]][0])
            if not left:
                break
        for row in left:
            if row not in in_a_crowd:
                raise FredlibError(
                    "this table has so few possible rows that each is close to a real one; "
                    "allow_copies=True (--allow-copies) accepts that"
                )
            rows[row] = in_a_crowd[row]
        return rows

    def _best_variant(self, rows: Tensor, row: int, variants: Tensor) -> tuple[Tensor, Tensor]:
        """The best for this place among `rows`, and the set's score with it."""
        sets = rows.repeat(len(variants), 1, 1)
        sets[:, row] = variants
        score, best = self._scores(sets, SECOND_LOOK, "variants").max(0)
        return variants[best], score

    def _outputs(self) -> Tensor:
        """Those that this step judges."""
        order = torch.randperm(self.reference.y.shape[1], generator=stream(self.seed, "outputs"))
        return order[:CLASSES_PER_STEP]

    def _scores(self, sets: Tensor, effort: Effort, purpose: str) -> Tensor:
        generator = stream(self.seed, purpose)
        judged = self._outputs()
        x, y = self.reference.batch(effort.reference_rows, generator)
        z, outputs = self.levels.table.split(sets, self.classes)
        batch = Reference(x, y[:, judged])
        return judge.scores(self.levels, z, outputs[..., judged], batch, effort, generator)

    def _editor(self, rows: Tensor, purpose: str) -> Editor:
        table = self.levels.table
        generator = stream(self.seed, purpose)
        judged = self._outputs()
        x, y = self.reference.batch(DONORS, generator)
        z, outputs = table.split(rows, self.classes)
        batch = Reference(x, y[:, judged])
        errors = judge.boosting_errors(self.levels, z, outputs[:, judged], batch, generator)
        drawn = torch.multinomial(errors + DONOR_FLOOR, DONORS, True, generator=generator)
        donors = Labelled(self.levels.nearest(table.joined(x, y[:, 0]))[drawn], y[drawn])
        return Editor(table, Labelled(rows, outputs), donors, derive_seed(self.seed, purpose))
