"""Read arrays in memory as rows, and fetch the columns that are only displayed."""

import datetime
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import Column
from sensspec.data.readers.memory.containers import (
    ColumnData,
    Dense,
    Dictionary,
    EncodedIds,
    GroupType,
    apply_group_type,
    group_type_of_column,
    is_a,
    unpack_column,
)
from sensspec.data.readers.memory.encoding import (
    encode,
    encode_objects,
    from_dictionary,
    narrow_codes,
)
from sensspec.data.readers.memory.values import (
    MaskedNumbers,
    is_missing,
    plain_numbers,
    plain_value,
)
from sensspec.data.rows import Coded, Fetch, Rows, as_bytes
from sensspec.errors import InputError, quoted
from sensspec.values.censored import Censored
from sensspec.values.labels import Label
from sensspec.values.tensors import as_array

Decode: TypeAlias = Callable[[Mapping[Column, Any]], Rows]
"""A function that turns the arrays of some columns into rows, as `read_arrays` does."""


def read_arrays(arrays: Mapping[Column, object], types: Mapping[Column, GroupType] = {}) -> Rows:
    """Read arrays as `Rows`, with one entry for each row.

    Numbers may share memory with the caller's data, so never write to them.

    `types` is for columns of groups whose arrays have lost what their source declared.
    """
    orders: dict[Column, list[Label | None]] = {}
    coded: dict[Column, Coded] = {}
    numbers: dict[Column, NDArray[Any]] = {}
    blanks: dict[Column, NDArray[np.bool_]] = {}
    censored: dict[Column, set[Censored]] = {column: set() for column in arrays}
    lengths = []
    for column, data in arrays.items():
        if isinstance(data, EncodedIds):
            numbers[column] = data.texts
            if (empty := data.texts == b"").any():
                blanks[column] = empty
            continue
        if column.role == "column":
            lengths.append((column, displayed_length(column, data)))
            continue
        unpacked = unpack_column(column, data)
        if column.role in ("by", "match", "slice"):
            kind = types.get(column) or group_type_of_column(data)
            if column.period and isinstance(unpacked, Dense) and unpacked.array.dtype.kind == "M":
                coarse = unpacked.array.astype("M8[m]" if kind.zone else "M8[D]")
                unpacked = Dense(coarse, unpacked.blank)
            unpacked = apply_group_type(unpacked, kind)
            orders[column] = [plain_value(column, value) for value in kind.order]
        if column.is_number or column.role == "id":
            values, blank = (
                _read_numbers(column, unpacked, censored[column])
                if column.is_number
                else _read_ids(column, unpacked)
            )
            numbers[column] = values
            if blank is not None and blank.any():
                blanks[column] = blank
        else:
            coded[column] = labels = _read_labels(column, unpacked)
            values = labels.codes
        lengths.append((column, len(values)))
    _check_lengths(lengths)
    _check_indexes(arrays)
    origin, found = dict.fromkeys(arrays, _row_place), {c: x for c, x in censored.items() if x}
    return Rows(coded, numbers, blanks, orders=orders, origin=origin, censored=found)


def _row_place(row: int) -> str:
    return f"row {row} (counting from 0)"


def _read_ids(column: Column, unpacked: ColumnData) -> MaskedNumbers:
    """Return IDs as integers, UTF-8 bytes or objects, and a mask of the missing ones."""
    if isinstance(unpacked, Dense) and np.can_cast(unpacked.array.dtype, np.int64):
        return unpacked.array.astype(np.int64, copy=False), unpacked.blank
    codes, values = _read_labels(column, unpacked)
    blank = np.array([value is None or value == "" for value in values], bool)[codes]
    known: list[Any] = [value for value in values if value is not None]
    if any(isinstance(value, str) for value in known):
        return as_bytes([value or "" for value in values])[codes], blank
    small = set(map(type, known)) == {int} and -(2**63) <= min(known) <= max(known) < 2**63
    return np.array([value or 0 for value in values], np.int64 if small else object)[codes], blank


def _read_labels(column: Column, unpacked: ColumnData) -> Coded:
    if isinstance(unpacked, Dictionary):
        return from_dictionary(column, *unpacked)
    if not isinstance(unpacked, Dense):
        return encode_objects(column, unpacked)
    array, blank = unpacked
    if blank is None or not blank.any():
        return encode(column, array)
    present = ~blank
    known, values = encode(column, array[present])
    codes = narrow_codes(np.full(len(array), len(values)), len(values) + 1)
    codes[present] = known
    return Coded(codes, [*values, None])


def _read_numbers(column: Column, unpacked: ColumnData, censored: set[Censored]) -> MaskedNumbers:
    """Return a column as a numeric array and, if it holds integers, a mask of the missing ones."""
    if isinstance(unpacked, Dictionary):
        values, blank = plain_numbers(column, [*unpacked.values, None], censored)
        return values[unpacked.codes], None if blank is None else blank[unpacked.codes]
    if not isinstance(unpacked, Dense):
        return plain_numbers(column, unpacked, censored)
    array, blank = unpacked
    kind = array.dtype.kind
    if kind not in "biuf":
        items = array.tolist() if kind == "O" else [plain_value(column, item) for item in array]
        if blank is not None:
            items = [None if gone else item for item, gone in zip(items, blank, strict=True)]
        return plain_numbers(column, items, censored)
    if kind == "b":
        return array.view(np.uint8), blank
    if not array.dtype.isnative or array.itemsize > 8:
        array = array.astype(f"{kind}{min(array.itemsize, 8)}")
    if kind == "f" and blank is not None:
        return np.where(blank, np.nan, array) if blank.any() else array, None
    return array, blank


def _check_lengths(lengths: list[tuple[Column, int]]) -> None:
    for column, length in lengths[1:]:
        first, expected = lengths[0]
        if length != expected:
            raise InputError(
                f"{first.title} has length {expected:,}, but {quoted(column.name)} has length "
                f"{length:,}. Give one value for each case in both, in the same order."
            )


def _check_indexes(arrays: Mapping[Column, Any]) -> None:
    """Refuse pandas indexes that differ: pandas would pair rows by index, and we by position."""
    indexed = [
        (column, data.index)
        for column, data in arrays.items()
        if type(data) is not np.ndarray and is_a(data, "pandas", "Series", "DataFrame")
    ]
    for column, index in indexed[1:]:
        first, expected = indexed[0]
        if index.equals(expected):
            continue
        for row, (a, b) in enumerate(zip(expected, index, strict=True)):
            if str(a) != str(b) or isinstance(a, str) != isinstance(b, str):
                raise InputError(
                    f"{first.title} and {quoted(column.name)} have different pandas indexes: "
                    f"{quoted(a)} and {quoted(b)} in row {row} (counting from 0). Pair them by "
                    "index with b.reindex(a.index), or by position with .to_numpy()."
                )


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
