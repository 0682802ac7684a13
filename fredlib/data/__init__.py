"""Loading data: by name, from a file, or from memory.

pandas, Pillow and the other readers' libraries are imported only for a source that needs them.
"""

from fredlib.data.dataset import Dataset, Split
from fredlib.data.loading import load_dataset
from fredlib.data.named import SOURCES, is_named
from fredlib.data.named.shifted import CORRUPTIONS, corrupted
from fredlib.data.normalisation import Normalisation
from fredlib.data.schema import TableSchema

__all__ = [
    "CORRUPTIONS",
    "SOURCES",
    "Dataset",
    "Normalisation",
    "Split",
    "TableSchema",
    "corrupted",
    "is_named",
    "load_dataset",
]
