"""A fair comparison of distillation methods: `fredlib bench`, and `bench` from Python.

`design` lists the experiments, `running` works through them, `results` reads their records as a
table with its tests, and `outputs` writes that as CSV, LaTeX and a figure.
"""

from fredbook.bench.results import Bench, Row
from fredbook.bench.running import bench

__all__ = ["Bench", "Row", "bench"]
