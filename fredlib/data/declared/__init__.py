"""Reads private data under a schema that the caller declares.

`load_dataset` works out the scale, the columns, the classes and the split from all examples
together, so one example can change how every other is read. Here the values, the label and the
presence of an example depend on that example alone. A source that cannot promise this is refused.
"""

from fredlib.data.declared.declaration import Declaration
from fredlib.data.declared.sources import load_declared

__all__ = ["Declaration", "load_declared"]
