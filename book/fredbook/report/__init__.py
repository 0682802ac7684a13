"""What notebooks use to show results. It needs the `report` extra; the engine never imports it."""

from fredbook.report import panels, rules
from fredbook.report.claims import claim, load_claims, load_defects
from fredbook.report.colours import colour
from fredbook.report.explorer import Choice, Slider, explore
from fredbook.report.figures import accuracy_plot, curve, figure, gallery, loss_curve, show_sets
from fredbook.report.notebook import begin
from fredbook.report.text import Markup, escape, say, table
from fredbook.report.verdicts import decide
from fredlib.evaluation.scores import closest, difference, spread

__all__ = [
    "Choice",
    "Markup",
    "Slider",
    "accuracy_plot",
    "begin",
    "claim",
    "closest",
    "colour",
    "curve",
    "decide",
    "difference",
    "escape",
    "explore",
    "figure",
    "gallery",
    "load_claims",
    "load_defects",
    "loss_curve",
    "panels",
    "rules",
    "say",
    "show_sets",
    "spread",
    "table",
]
