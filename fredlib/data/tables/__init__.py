"""Tables as data: a file or a DataFrame, with one column of labels."""

from fredlib.data.tables.loading import as_test_table, frames_of, is_table, load_table, with_medians

__all__ = ["as_test_table", "frames_of", "is_table", "load_table", "with_medians"]
