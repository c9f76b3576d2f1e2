"""Data in memory that has named columns."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from sensspec.data.readers.memory.containers import is_a
from sensspec.data.readers.nested import flatten_record

_FRAME_CLASSES = {
    "pandas": ("DataFrame",),
    "polars": ("DataFrame", "LazyFrame"),
    "pyarrow": ("Table", "RecordBatch"),
    "pyarrow.dataset": ("Dataset",),
}


class NamedColumns(NamedTuple):
    """The column `names` of a table, and a function that returns the column `at` a position."""

    names: list[Any]
    at: Callable[[int], Any]


def is_frame(data: Any) -> bool:
    known = any(is_a(data, module, *kinds) for module, kinds in _FRAME_CLASSES.items())
    return known or hasattr(data, "columns") or bool(getattr(getattr(data, "dtype", 0), "names", 0))


def named_columns(data: Any) -> NamedColumns | None:
    """Return the columns of a table in memory, or None for a lazy frame or an unknown object."""
    if isinstance(data, Mapping):
        keys = list(data)
        return NamedColumns(keys, lambda at: data[keys[at]])
    if is_a(data, "pandas", "DataFrame"):
        return NamedColumns(list(data.columns), lambda at: data.iloc[:, at])
    if is_a(data, "polars", "DataFrame"):
        return NamedColumns(data.columns, data.to_series)
    if is_a(data, "pyarrow", "Table", "RecordBatch"):
        return NamedColumns(data.column_names, data.column)
    if is_a(data, "pyarrow.dataset", "Dataset"):
        fields = data.schema.names
        return NamedColumns(fields, lambda at: data.to_table(columns=[fields[at]]).column(0))
    if isinstance(data, np.ndarray) and (parts := data.dtype.names):
        return NamedColumns(list(parts), lambda at: data[parts[at]])
    if isinstance(data, list | tuple) and data and all(isinstance(x, Mapping) for x in data):
        records = [flatten_record(record) for record in data]
        paths = list(dict.fromkeys(path for record in records for path in record))
        return NamedColumns(paths, lambda at: [record.get(paths[at]) for record in records])
    return None
