"""Columns that are only shown. They may hold anything, and only the listed rows are looked at."""

import datetime
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import Column
from sensspec.data.readers.memory.containers import is_a, unpack_column
from sensspec.data.readers.memory.values import is_missing, plain_value
from sensspec.data.rows import Fetch
from sensspec.errors import InputError
from sensspec.values.labels import Label
from sensspec.values.tensors import as_array


def displayed_length(column: Column, data: Any) -> int:
    """Return the length of a display-only column, whose values may be anything and are not read."""
    if isinstance(data, str | Mapping) or not hasattr(data, "__len__"):
        unpack_column(column, data)  # raises the error that says what is wrong
    if len(shape := getattr(data, "shape", (0,))) != 1:
        raise InputError(
            f"{column.title} has the shape {tuple(shape)}, not one dimension. Give several "
            "columns as a mapping of names to arrays."
        )
    return len(data)


def fetcher_for_arrays(arrays: Mapping[Column, Any]) -> Fetch:
    """Return a function that fetches the display-only columns of some rows of these arrays."""
    shown = {column: data for column, data in arrays.items() if column.role == "column"}
    return lambda entries: {c: values_at(c, data, entries) for c, data in shown.items()}


def values_at(
    column: Column, data: Any, index: NDArray[np.intp] | None = None
) -> list[Label | None]:
    """Return a column's values at these positions, or all of them, as plain values to display."""
    index = np.arange(len(data)) if index is None else index
    if is_a(data, "polars", "Series"):
        items = data.gather(index).to_list()
    elif is_a(data, "pyarrow", "Array", "ChunkedArray"):
        items = data.take(index).to_pylist()
    elif isinstance(data, np.ndarray) or type(data).__module__.startswith("pandas"):
        items = list(data.take(index))
    elif hasattr(data, "__array__"):
        items = list(as_array(data)[index])
    else:
        items = [data[at] for at in index.tolist()]
    return [_displayed_value(column, item) for item in items]


def _displayed_value(column: Column, value: object) -> Label | None:
    if is_missing(value):
        return None
    if isinstance(value, float | np.floating):
        return float(value)
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        # With its offset, so that nobody takes it for the time of another zone.
        return value.isoformat(sep=" ")
    if isinstance(value, np.ndarray):
        return str(value.tolist())
    if isinstance(value, Iterable | complex) and not isinstance(value, bytes | bytearray):
        return str(value)
    return plain_value(column, value)
