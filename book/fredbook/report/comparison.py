"""The report on one distilled set, as a notebook shows it."""

import matplotlib.pyplot as plt

from fredbook.experiments import Record
from fredbook.report.figures import accuracy_plot
from fredbook.report.methods import machine, schedule
from fredbook.report.text import escape, say, table
from fredlib.evaluation.comparison import Comparison


def show_comparison(found: Comparison, made: Record) -> None:
    """Verdict, figure, tables and time. `made` is the record of the set's `Distillation`."""
    say(found.verdict(emphasis="**"))
    _, axes = plt.subplots(1, 2, figsize=(7.2, 1.9), sharey=True)
    scores = found.scores().items()
    accuracy_plot({name: each.accuracies for name, each in scores}, ax=axes[0])
    accuracy_plot({name: each.balanced for name, each in scores}, "balanced accuracy (%)", axes[1])
    plt.show()
    table(found.rows(), f"{escape(made.settings['data'])}: {schedule(made)}. {found.method()}")
    table(found.class_rows(), "Accuracy (%) within each class, of the same networks.")
    if made.seconds is None:
        say("Distilling was resumed, and the time of its first part is unknown.")
    else:
        say(
            f"Distilling took {made.seconds:,.0f} s on the clock, whatever else was running "
            f"({machine(made)})."
        )
