"""The result of `compare`, and the tables and sentences that it prints."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from fredlib.distilled import Distilled
from fredlib.evaluation.leads import MEASURES, Outcome, chance, lead, outcome_in, overall
from fredlib.evaluation.scores import Evaluation, spread
from fredlib.evaluation.table_report import TableReport
from fredlib.runtime.settings import Json

_HEADLINES = {
    Outcome.WIN: "Distillation beat {}.",
    Outcome.ONE_MEASURE: "Distillation leads {} on one of two measures only.",
    Outcome.UNDECIDED: "It is undecided whether distillation does better than {}.",
    Outcome.CHANCE: "Distillation did not beat {}: the set is not clearly above chance.",
    Outcome.LOSS: "Distillation did not beat {}: it lost.",
}


class Entry(NamedTuple):
    """One of the sets that are compared."""

    #: Its name in a table, and in a sentence.
    name: str
    phrase: str
    #: The different examples that it holds, and the bytes that they take.
    examples: int
    bytes: int


@dataclass(frozen=True)
class Comparison:
    """The scores of a distilled set, of its rivals, and of the full data."""

    small: Distilled
    #: The examples of each class, in `class_sizes` and `test_sizes`, and `example_bytes`.
    sizes: Json
    #: `"distilled"`, `"equal bytes"` and any other rivals.
    sets: dict[str, Entry]
    #: For each kind of model, the scores of each of the `sets`. The first is the caller's model.
    networks: dict[str, dict[str, Evaluation]]
    #: The first model, trained on the whole training split.
    full: Evaluation
    #: For an imported set, the recipe by which the first model trained.
    recipe: str | None = None
    #: For a table, its scores in scikit-learn's everyday models, beside k-means.
    table: TableReport | None = None

    @property
    def distilled(self) -> Evaluation:
        """The set's scores in the first model."""
        return self.networks[self._first_model]["distilled"]

    @property
    def random(self) -> Evaluation:
        """Those of random real examples in equal bytes, which for images are compressed."""
        return self.networks[self._first_model]["equal bytes"]

    def outcome(self, rival: str = "equal bytes", model: str | None = None) -> Outcome:
        """How the set fares against one rival in one model, by default the first."""
        found = self.networks[model or self._first_model]
        pair = found["distilled"], found[rival]
        return overall(outcome_in(*pair, self.sizes["test_sizes"], each) for each in MEASURES)

    def scores(self) -> dict[str, Evaluation]:
        """`distilled`, `random` and `full`, under the names that the report uses."""
        rival = self.sets["equal bytes"].name
        return {"distilled": self.distilled, rival: self.random, "full data": self.full}

    def rows(self) -> list[dict[str, str]]:
        """The summary table."""
        entries = self.sets["distilled"], self.sets["equal bytes"], self._full_entry
        return [
            {
                "Set": entry.name,
                "Examples": f"{entry.examples:,}",
                "Bytes": f"{entry.bytes:,}",
                "Compression": f"{self._full_entry.bytes / entry.bytes:,.1f}×",
                "Accuracy (%)": _cell(found.accuracies),
                "Balanced (%)": _cell(found.balanced),
            }
            for entry, found in zip(entries, self.scores().values(), strict=True)
        ]

    def class_rows(self) -> list[dict[str, str]]:
        """The accuracy within each class."""
        rows = []
        for label, name in enumerate(self.small.classes):
            row = {"Class": name}
            for title, found in self.scores().items():
                values = [each[label] for each in found.class_accuracies]
                row[title] = _cell([value for value in values if value is not None])
            rows.append(row)
        return rows

    def network_rows(self) -> list[dict[str, str]]:
        """Accuracy, and in brackets balanced accuracy, by chance and in each kind of model."""
        titles = {key: entry.name[0].upper() + entry.name[1:] for key, entry in self.sets.items()}
        guess = chance(self.sizes["test_sizes"])
        by_chance = f"{guess.mean:.1f} ({fmean(guess.balanced):.1f})"
        rows = [{"Network": "chance"} | dict.fromkeys(titles.values(), by_chance)]
        for model, by_set in self.networks.items():
            row = {"Network": model}
            for key, found in by_set.items():
                row[titles[key]] = f"{_cell(found.accuracies)} ({fmean(found.balanced):.1f})"
            rows.append(row)
        return rows

    def verdict(self, emphasis: str = "") -> str:
        """The outcome against each rival, in words. `emphasis` surrounds the first sentence."""
        headline = _HEADLINES[self.outcome()].format(self.sets["equal bytes"].phrase)
        sentences = [emphasis + headline + emphasis, *map(self._about_measure, MEASURES)]
        if len(self.networks) > 1 or len(self.sets) > 2:
            sentences += [self._about_rival(key) for key in self.sets if key != "distilled"]
        if self.sets["distilled"].bytes >= self._full_entry.bytes:
            sentences.append("The file is no smaller than the whole training split.")
        if self.distilled.copies:
            sentences.append(
                f"Copies of training examples make up {self.distilled.copies:,} of the "
                f"{sum(self.sizes['test_sizes']):,} test examples, which raises the scores."
            )
        sentences.append(
            "The brackets hold 95% intervals, which count the noise of the test split and the "
            "spread between networks. A win is clear of both the rival and chance."
        )
        return " ".join(sentences)

    def method(self) -> str:
        """How the scores were measured."""
        settings, count = self.distilled.settings, len(self.distilled.accuracies)
        start = f"Mean ± standard deviation on the test split, of {count}"
        if settings.get("model") == "probe":
            sentences = [f"{start} linear probes on {settings['backbone']}."]
        elif "epochs" in settings:
            sentences = [
                f"{start} networks trained for {settings['epochs']:,} epochs, or on a rival for as "
                f"many updates. The full data got {self.full.settings['epochs']:,} updates, and "
                "longer training may do better."
            ]
        else:
            sentences = [f"{start} fits of {self._first_model}."]
        if self.recipe is not None:
            sentences.append(f"The set was scored by {self.recipe}.")
        if settings.get("shared_start"):
            sentences.append("All share one start, the module's own weights.")
        by_adam = [
            model
            for model, by_set in list(self.networks.items())[1:]
            if by_set["distilled"].settings.get("optimizer") == "adam"
        ]
        if by_adam:
            sentences.append(f"{' and '.join(by_adam)} train by plain Adam, without augmentation.")
        return " ".join(sentences)

    def __str__(self) -> str:
        by_model = "Accuracy (%), with the balanced accuracy in brackets:\n"
        by_model += _table(self.network_rows()) + "\nChance always names the largest class."
        tables = [_table(self.rows()), _table(self.class_rows()), by_model]
        parts = [*tables, self.method(), self.verdict()]
        if self.table is not None:
            parts = [str(self.table), f"By accuracy, first in {self._first_model}:", *parts]
        return "\n\n".join(parts)

    @property
    def _first_model(self) -> str:
        return next(iter(self.networks))

    @property
    def _full_entry(self) -> Entry:
        examples = sum(self.sizes["class_sizes"])
        return Entry("full data", "the full data", examples, examples * self.sizes["example_bytes"])

    def _about_measure(self, measure: str) -> str:
        contest = self.distilled, self.random, self.sizes["test_sizes"], measure
        outcome = outcome_in(*contest)
        sentence = f"In {measure} its lead is {lead(*contest)}"
        if outcome != Outcome.CHANCE:
            return f"{sentence}, which is {outcome}."
        if self.outcome() == Outcome.CHANCE:  # the headline has said so
            return f"{sentence}."
        return f"{sentence}, but the set is {outcome}."

    def _about_rival(self, rival: str) -> str:
        models = defaultdict(list)
        for model in self.networks:
            models[self.outcome(rival, model)].append(model)
        parts = [f"{outcome} in {', '.join(names)}" for outcome, names in models.items()]
        return f"Against {self.sets[rival].phrase}: {'; '.join(parts)}."


def _cell(values: list[float]) -> str:
    if not values:
        return "not tested"
    return spread(values) if len(values) > 1 else f"{values[0]:.1f}"


def _table(rows: list[dict[str, str]]) -> str:
    import pandas as pd  # slow to import

    return pd.DataFrame(rows).to_string(index=False)
