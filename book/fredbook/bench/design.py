"""The experiments of a comparison: each method over several seeds, and each method's rivals."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from fredbook.experiments import Distillation, Experiment, FullData, Records, Trial, distilled_set
from fredbook.experiments.sources import load_source
from fredbook.experiments.uses.bench import BenchTrial, Outline
from fredlib.evaluation import Protocol, codec
from fredlib.evaluation.comparison import FULL_DATA_BATCH, full_data_updates
from fredlib.evaluation.rivals import affordable_per_class
from fredlib.runtime.settings import Json

#: The passes over the full data, by the name of the protocol.
FULL_DATA_PASSES = {"quick": 2, "short": 10, "standard": 30}
#: Files whose sizes round up to the same power of this ratio share one rival of equal bytes.
BYTES_RATIO = 1.03

# The roles that a trial can have for a method.
OWN, HARD, START = "own", "hard labels", "start"
EQUAL_COUNT, EQUAL_BYTES = "equal count", "equal bytes"


@dataclass(frozen=True)
class Method:
    """One loss, parameterization and budget."""

    name: str
    #: Methods are compared with each other only within a budget.
    budget: str
    #: One for each seed.
    runs: list[Distillation]


def methods_of(
    data: str,
    losses: Sequence[str | None],
    parameterizations: Sequence[str | None],
    budgets: Sequence[Json],
    seeds: int,
    options: Json,
) -> list[Method]:
    """Every combination. `None` stands for the default, and `options` go to all of them."""
    methods = []
    for budget, loss, stored in itertools.product(budgets, losses, parameterizations):
        chosen = {"loss": loss, "parameterization": stored, **budget, **options}
        given: Json = {name: value for name, value in chosen.items() if value is not None}
        runs = [Distillation(data, **given, seed=seed) for seed in range(seeds)]
        used = runs[0].plan.run
        words = ", ".join(f"{name}={value}" for name, value in budget.items())
        name = f"{used.loss}, {used.parameterization}" + (f", {words}" if len(budgets) > 1 else "")
        methods.append(Method(name, words, runs))
    return list({method.name: method for method in methods}.values())


class Design:
    """Which trials score the methods. All train the same network under the same protocol."""

    def __init__(self, methods: list[Method], protocol: Json, records: Records) -> None:
        self.methods, self.records = methods, records
        first = methods[0].runs[0]
        self._outline = Outline(first)
        if recorded := records.find(self._outline):
            self.data: Json = recorded.results
        else:
            data = load_source(*first.source)
            self.data = Outline.of(data.for_tuning() if first.tuning else data)
        self.class_sizes: list[int] = self.data["class_sizes"]
        # A set's file may name a network of its own, which would make the comparison unfair.
        self.network = first.coreset("random", ipc=1).plan.architecture.as_json()
        self.protocol = self.network | protocol
        Protocol.resolve(self.protocol)

    def experiments(self) -> list[Experiment]:
        """All that can be named so far. A method's rivals wait for the size of its sets."""
        listed: list[Experiment] = [self._outline, self.full_data()]
        for method in self.methods:
            for by_seed in self.trials(method).values():
                listed += by_seed
        return list({experiment.name(): experiment for experiment in listed}.values())

    def expected_later(self) -> list[Experiment]:
        """Stand-ins of about the cost of the rivals that cannot be named yet: two for each set."""
        waiting = [method for method in self.methods if not self.is_distilled(method)]
        return [trial for method in waiting for trial in 2 * self.trials(method)[OWN]]

    def is_distilled(self, method: Method) -> bool:
        """Whether every seed has its set."""
        return all(self.records.find(run) for run in method.runs)

    def full_data(self) -> Trial:
        """One network on the whole training split."""
        carrier = self.methods[0].runs[0].coreset("random", ipc=1)
        passes = FULL_DATA_PASSES[Protocol.resolve(self.protocol).protocol]
        return FullData(carrier, **self._on_all_data(passes))

    def trials(self, method: Method) -> dict[str, list[Trial]]:
        """For each role, one trial per seed."""
        trials: dict[str, list[Trial]] = {
            OWN: [BenchTrial(run, **self.protocol) for run in method.runs],
            START: [BenchTrial(run.untrained(), **self.protocol) for run in method.runs],
        }
        if not self.is_distilled(method):
            return trials
        made = [self.records(run) for run in method.runs]
        soft = self._soft_recipe(method)
        if soft:
            hard: Json = self.protocol | {"labels": "hard"}
            trials[HARD] = [BenchTrial(run, **hard) for run in method.runs]
        per_class = math.ceil(max(each["examples"] for each in made) / len(self.class_sizes))
        trials[EQUAL_COUNT] = [
            BenchTrial(run.coreset("random", ipc=per_class), **self.protocol | soft)
            for run in method.runs
        ]
        file_bytes = _rounded_up(max(each["bytes"] for each in made))
        trials[EQUAL_BYTES] = [self._of_equal_bytes(run, file_bytes) for run in method.runs]
        return trials

    def _soft_recipe(self, method: Method) -> Json:
        """If the sets have soft labels, what makes a trial of real examples train as they do."""
        small = distilled_set(self.records(method.runs[0]))
        labels = small.recipe.get("labels", "soft")
        if small.labels is None or labels == "hard":
            return {}
        recipe = {"teacher": self._on_all_data(FULL_DATA_PASSES["quick"]), "labels": labels}
        if "optimizer" in small.recipe:
            recipe |= {"optimizer": small.recipe["optimizer"], "lr": small.recipe["lr"]}
        return recipe

    def _of_equal_bytes(self, run: Distillation, file_bytes: int) -> Trial:
        if not codec.can_encode(self.data["shape"]):
            per_class = affordable_per_class(file_bytes, self.data)
            return BenchTrial(run.coreset("random", ipc=per_class), **self.protocol)
        # The codec's images replace this subset, whose size serves only the estimate of the cost.
        counts = codec.counts_to_try(self.data["shape"], self.class_sizes, file_bytes)
        carrier = run.coreset("random", ipc=counts[len(counts) // 2])
        return BenchTrial(carrier, codec_bytes=file_bytes, **self.protocol)

    def _on_all_data(self, passes: int) -> Json:
        """On the full data, an "epoch" of the protocol is one update."""
        updates = full_data_updates(passes, sum(self.class_sizes), Protocol.resolve(self.protocol))
        return self.network | {"epochs": updates, "batch": FULL_DATA_BATCH, "networks": 1}


def _rounded_up(file_bytes: int) -> int:
    return math.ceil(BYTES_RATIO ** math.ceil(math.log(file_bytes, BYTES_RATIO)))
