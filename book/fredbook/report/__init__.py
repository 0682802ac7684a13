"""What notebooks use to show results. It needs the `report` extra; the engine never imports it."""

from fredbook.report.claims import claim, load_claims
from fredbook.report.comparison import show_comparison
from fredbook.report.figures import accuracy_plot, curve, gallery, loss_curve, show_sets
from fredbook.report.notebook import begin
from fredbook.report.text import Markup, escape, say, table
from fredbook.report.verdicts import decide
from fredlib.evaluation.scores import closest, difference, spread

__all__ = [
    "Markup",
    "accuracy_plot",
    "begin",
    "claim",
    "closest",
    "curve",
    "decide",
    "difference",
    "escape",
    "gallery",
    "load_claims",
    "loss_curve",
    "say",
    "show_comparison",
    "show_sets",
    "spread",
    "table",
]
