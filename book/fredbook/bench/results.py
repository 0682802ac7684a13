"""The records of a comparison as rows, and which of their differences are real."""

import itertools
import math
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t as student

from fredbook.bench import outputs
from fredbook.bench.design import EQUAL_BYTES, EQUAL_COUNT, HARD, OWN, START, Design, Method
from fredbook.experiments import Record, Trial
from fredlib.evaluation import Protocol
from fredlib.evaluation.leads import CONFIDENCE, Lead, Outcome, lead, outcome_in
from fredlib.evaluation.rivals import subset_size
from fredlib.evaluation.scores import Evaluation, standard_error
from fredlib.runtime.files import PathLike


@dataclass(frozen=True)
class Row:
    """A method or a rival, over all seeds."""

    name: str
    #: `"method"`, `"start"`, `"equal count"`, `"equal bytes"` or `"full data"`
    role: str
    #: Its `accuracies` hold one mean over networks for each seed.
    scores: Evaluation
    examples: int
    bytes: int
    #: The mean time of one distillation, on the clock.
    minutes: float | None = None
    #: DD-Ranking's hard-label recovery: the full data's accuracy less the set's on hard labels.
    hlr: float | None = None
    #: Its improvement over random: the set's accuracy less that of as many random examples.
    ior: float | None = None

    @property
    def margin(self) -> float | None:
        """Half the width of the 95% interval of the mean over seeds."""
        seeds = self.scores.accuracies
        if len(seeds) < 2:
            return None
        return float(student.ppf((1 + CONFIDENCE) / 2, len(seeds) - 1)) * standard_error(seeds)


@dataclass(frozen=True)
class Difference:
    """By how much one row is ahead of another in accuracy, and whether that is real."""

    first: str
    second: str
    lead: Lead
    outcome: Outcome


@dataclass(frozen=True)
class Bench:
    """The result of `bench`. Print it, or `save` it."""

    #: The methods, best first, and then their rivals.
    rows: list[Row]
    differences: list[Difference]
    #: For each method that has no row, or lacks a rival: why.
    failures: dict[str, str]
    #: The data and the protocol, in words.
    method: str

    def frame(self) -> pd.DataFrame:
        """The rows as a table of numbers."""
        return pd.DataFrame(
            {
                "set": row.name,
                "role": row.role,
                "examples": row.examples,
                "bytes": row.bytes,
                "minutes": row.minutes,
                "accuracy": row.scores.mean,
                "margin": row.margin,
                "balanced": fmean(row.scores.balanced),
                "hlr": row.hlr,
                "ior": row.ior,
            }
            for row in self.rows
        )

    def save(self, stem: PathLike, overwrite: bool = False) -> None:
        """Write the table as `stem.csv` and `stem.tex`, and the figure as `stem.png`."""
        outputs.save(self.frame(), stem, overwrite)

    def figure(self) -> Any:
        """A matplotlib figure of accuracy against bytes, and against minutes."""
        return outputs.figure(self.frame())

    def __str__(self) -> str:
        parts = [outputs.as_text(self.frame()).to_string(index=False), self.method]
        if self.differences:
            heading = "Leads in accuracy. Their 95% intervals count the seeds and the test split:"
            lines = (
                f"  {each.first}  against  {each.second}: {each.lead}, {each.outcome}"
                for each in self.differences
            )
            parts.append("\n".join([heading, *lines]))
        parts += [f"{name} failed: {why}" for name, why in self.failures.items()]
        return "\n\n".join(parts)


def read_results(design: Design, failed: dict[str, str]) -> Bench:
    """Gather the records. `failed` holds the cause for each experiment that has none."""
    failures = {}
    full_trial = design.full_data()
    full = None
    if design.records.find(full_trial):
        full = _full_row(design, full_trial)
    else:
        failures["the full data"] = failed.get(full_trial.name(), "it did not finish")

    lined_up = []
    for method in design.methods:
        by_role = {}
        for role, trials in design.trials(method).items():
            missing = [trial.name() for trial in trials if not design.records.find(trial)]
            if missing:
                name = method.name if role == OWN else f"{method.name} ({role})"
                failures[name] = failed.get(missing[0], "it did not finish")
            else:
                by_role[role] = trials
        if OWN in by_role:
            lined_up.append(_LineUp.of(design, method, by_role, full))
    lined_up.sort(key=lambda each: -each.own.scores.mean)

    rivals = {row.name: row for each in lined_up for row in each.rivals}
    rows = [each.own for each in lined_up] + sorted(
        rivals.values(), key=lambda row: (row.role, row.bytes)
    )
    rows += [full] if full else []
    return Bench(rows, _differences(lined_up, design), failures, _method_text(design))


@dataclass(frozen=True)
class _LineUp:
    """A method's row, and those of its rivals."""

    budget: str
    own: Row
    rivals: list[Row]

    @classmethod
    def of(
        cls, design: Design, method: Method, by_role: dict[str, list[Trial]], full: Row | None
    ) -> "_LineUp":
        scores = {role: _over_seeds(design, trials) for role, trials in by_role.items()}
        made = [design.records(run) for run in method.runs]
        seconds = [each.seconds for each in made if each.seconds is not None]
        has_soft_labels = HARD in design.trials(method)
        on_hard_labels = scores.get(HARD if has_soft_labels else OWN)
        own = Row(
            method.name,
            "method",
            scores[OWN],
            examples=_mean_of(made, "examples"),
            bytes=_mean_of(made, "bytes"),
            minutes=fmean(seconds) / 60 if seconds else None,
            hlr=full.scores.mean - on_hard_labels.mean if full and on_hard_labels else None,
            ior=scores[OWN].mean - scores[EQUAL_COUNT].mean if EQUAL_COUNT in scores else None,
        )
        roles = (role for role in (START, EQUAL_COUNT, EQUAL_BYTES) if role in by_role)
        return cls(
            method.budget, own, [_rival_row(design, method, role, by_role[role]) for role in roles]
        )


def _rival_row(design: Design, method: Method, role: str, trials: list[Trial]) -> Row:
    scores, first = _over_seeds(design, trials), trials[0]
    if role == START:
        made = [design.records(trial.distillation) for trial in trials]
        name = f"start of {_sharing_start(design, first)}"
        return Row(name, role, scores, _mean_of(made, "examples"), _mean_of(made, "bytes"))
    if "codec_bytes" in first.arguments():
        found = [design.records(trial) for trial in trials]
        name = f"AVIF in {first.arguments()['codec_bytes']:,} bytes"
        name += _own_augmentation(method)
        return Row(name, role, scores, _mean_of(found, "examples"), _mean_of(found, "bytes"))
    per_class, sizes = first.distillation.plan.storage.ipc, design.data
    name = f"random, {per_class:,} per class"
    if "teacher" in first.arguments():
        name += f", teacher's labels as {first.protocol.labels}"
    name += _own_augmentation(method)
    examples = subset_size(per_class, sizes)
    return Row(name, role, scores, examples, examples * sizes["example_bytes"])


def _own_augmentation(method: Method) -> str:
    """A loss may choose how its sets are augmented. Its rivals follow, and so are not shared."""
    run = method.runs[0]
    augment = run.plan.run.augment
    return f", augment={augment}" if augment and "augment" not in run.options else ""


def _sharing_start(design: Design, start: Trial) -> str:
    """The methods that begin from this set."""
    wanted = start.distillation.name()
    sharing = (each for each in design.methods if each.runs[0].untrained().name() == wanted)
    return " / ".join(each.name for each in sharing)


def _full_row(design: Design, trial: Trial) -> Row:
    examples = sum(design.class_sizes)
    size = examples * design.data["example_bytes"]
    return Row("full data", "full data", _over_seeds(design, [trial]), examples, size)


def _over_seeds(design: Design, trials: list[Trial]) -> Evaluation:
    """Each seed counts as one measurement, since the networks on one set are not independent."""
    found = [design.records(trial) for trial in trials]
    # A class without test examples has None, which becomes NaN and then None again.
    means = [np.array(each["class_accuracies"], dtype=float).mean(0).tolist() for each in found]
    by_class = [[None if math.isnan(value) else value for value in row] for row in means]
    hits = [hit for each in found for hit in each.results.get("hits", [])]
    return Evaluation([each["mean"] for each in found], {}, by_class, hits)


def _mean_of(records: list[Record], name: str) -> int:
    return math.ceil(fmean(each[name] for each in records))


def _differences(lined_up: list[_LineUp], design: Design) -> list[Difference]:
    """Each pair of methods that share a budget, and then each method against its rivals."""
    pairs = [(a.own, b.own) for a, b in itertools.combinations(lined_up, 2) if a.budget == b.budget]
    pairs += [(each.own, rival) for each in lined_up for rival in each.rivals]
    test_sizes = design.data["test_sizes"]
    differences = {}
    for first, second in pairs:
        contest = first.scores, second.scores, test_sizes, "accuracy"
        found = Difference(first.name, second.name, lead(*contest), outcome_in(*contest))
        differences[first.name, second.name] = found
    return list(differences.values())


def _method_text(design: Design) -> str:
    protocol, run = Protocol.resolve(design.protocol), design.methods[0].runs[0]
    length = "each loss's own number of steps"
    if "steps" in run.options:
        length = f"{run.options['steps']:,} steps"
    elif "minutes" in run.options:
        length = f"{run.options['minutes']:g} minutes"
    return (
        f"{design.data['name']}, {length}. Accuracy (%) on the "
        f"{'validation' if run.tuning else 'test'} split, with its 95% interval over the seeds "
        f"({len(design.methods[0].runs)}). Each set trains {protocol.network} for "
        f"{protocol.epochs:,} epochs (networks: {protocol.networks}). HLR is the gap to the full "
        "data on hard labels, and IOR the lead over as many random examples."
    )
