"""Tables as data: a file or a DataFrame, with one column of labels.

`lines` and `layout` find the `Table` in a file. `encoding` turns it into features, with the help
of `numbers`, `categories`, `identifiers` and `labels`. `loading` splits it.
"""

from fredlib.data.tables.loading import as_test_table, is_table, load_table, load_table_like

__all__ = ["as_test_table", "is_table", "load_table", "load_table_like"]
