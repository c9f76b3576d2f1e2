"""Columns that are only shown. They may hold anything, and only the listed rows are looked at."""

import datetime
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import Column
from sensspec.data.readers.memory.containers import is_a, unpack
from sensspec.data.readers.memory.values import is_missing, plain
from sensspec.data.rows import Fetch
from sensspec.errors import InputError
from sensspec.values.labels import Label
from sensspec.values.tensors import as_array


def length_of(column: Column, data: Any) -> int:
    if isinstance(data, str | Mapping) or not hasattr(data, "__len__"):
        unpack(column, data)  # says what is wrong with it
    if len(shape := getattr(data, "shape", (0,))) != 1:
        raise InputError(
            f"{column.title} has the shape {tuple(shape)}, not one dimension. Give several "
            "columns as a mapping of names to arrays."
        )
    return len(data)


def from_arrays(arrays: Mapping[Column, Any]) -> Fetch:
    shown = {column: data for column, data in arrays.items() if column.role == "column"}
    return lambda entries: {c: values_at(c, data, entries) for c, data in shown.items()}


def values_at(
    column: Column, data: Any, index: NDArray[np.intp] | None = None
) -> list[Label | None]:
    """The values at these positions, or all."""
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
    return [_as_written(column, item) for item in items]


def _as_written(column: Column, value: object) -> Label | None:
    if is_missing(value):
        return None
    if isinstance(value, float | np.floating):
        return float(value)
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        return value.isoformat(
            sep=" "
        )  # with its offset, so that nobody takes it for another clock
    if isinstance(value, np.ndarray):
        return str(value.tolist())
    if isinstance(value, Iterable | complex) and not isinstance(value, bytes | bytearray):
        return str(value)
    return plain(column, value)
