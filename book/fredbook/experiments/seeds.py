"""Repeats of a comparison from scratch, since networks on one set do not show how sets differ."""

from collections.abc import Mapping
from typing import Any

from fredbook.experiments.records import Experiment, Record, each_experiment
from fredbook.experiments.trials import Trial
from fredlib.runtime.errors import FredlibError


def over_seeds(trials: Any, count: int) -> Any:
    """Replace each `Trial` in nested dicts and lists by a list of `count` trials.

    The first is the trial itself, and the others distil with the seeds that follow its own.
    """

    def repeated(trial: Experiment) -> list[Trial]:
        if not isinstance(trial, Trial):
            raise FredlibError(f"only a trial can be repeated over seeds, not a {trial.kind}")
        arguments = trial.arguments()
        first = trial.distillation.plan.run.seed
        return [
            type(trial)(**arguments | {"distillation": arguments["distillation"] | {"seed": seed}})
            for seed in range(first, first + count)
        ]

    return each_experiment(trials, repeated)


def seed_means(found: Mapping[Any, list[Record]]) -> dict[Any, list[float]]:
    """From the records of `over_seeds`, each seed's accuracy: the mean over its networks."""
    return {name: [trial["mean"] for trial in trials] for name, trials in found.items()}
