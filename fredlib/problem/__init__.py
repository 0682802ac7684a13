"""Everything a method may know about the task. The test split is not part of it."""

from fredlib.problem.layout import Layout
from fredlib.problem.task import Problem

__all__ = ["Layout", "Problem"]
