"""`distill`: from data and options to a distilled set."""

from fredlib.distillation.packaging import package
from fredlib.distillation.run import Diverged, distill
from fredlib.distillation.start import pose_problem, start_loop

__all__ = ["Diverged", "distill", "package", "pose_problem", "start_loop"]
