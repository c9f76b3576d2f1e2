"""Get columns, and what their data types declare, out of arrays and data frames.

Each column is reduced to one of three forms: `Dense`, `Dictionary` or a sequence of objects.
pandas, Polars and Arrow are never imported: whoever holds one of their objects has done so.
"""

import datetime
import json
import re
import sys
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import Column
from sensspec.data.readers.column_names import flatten_record
from sensspec.data.readers.memory.encoding import encode_by_comparison, sample_slice
from sensspec.data.readers.memory.values import EXACT_IN_FLOAT, too_many_values_error
from sensspec.errors import InputError, option, quoted
from sensspec.values.labels import normalized
from sensspec.values.tensors import as_array

_FRAME_CLASSES = {
    "pandas": ("DataFrame",),
    "polars": ("DataFrame", "LazyFrame"),
    "pyarrow": ("Table", "RecordBatch"),
    "pyarrow.dataset": ("Dataset",),
}

# The frequencies of pandas whose unit has another name in NumPy.
_NUMPY_TIME_UNITS = {"A": "Y", "h": "m", "H": "m", "min": "m", "T": "m"}
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")


class Dense(NamedTuple):
    """A NumPy array, whose values mean nothing where it is `blank`."""

    array: NDArray[Any]
    blank: NDArray[np.bool_] | None = None


class Dictionary(NamedTuple):
    """A dictionary-encoded column: row `i` holds `values[codes[i]]`, or nothing at code -1."""

    codes: NDArray[Any]
    values: Sequence[object]


@dataclass(frozen=True)
class EncodedIds:
    """IDs as UTF-8 bytes, which a reader made without a Python object for each."""

    texts: NDArray[Any]


ColumnData = Dense | Dictionary | Sequence[object]


def unpack_column(column: Column, data: Any) -> ColumnData:
    """Reduce a user's column to one of three forms, copying it only if its container requires."""
    if type(data) is np.ndarray:
        return Dense(_as_one_dimensional(column, as_array(data)))
    if isinstance(data, Dense | Dictionary):
        return data
    if isinstance(data, list | tuple):
        return _from_sequence(column, data)
    if is_a(data, "pandas", "DataFrame") and data.shape[1] == 1:
        return unpack_column(column, data.iloc[:, 0])
    if is_a(data, "polars", "DataFrame") and data.width == 1:
        return unpack_column(column, data.to_series())
    if is_a(data, "pyarrow", "Table", "RecordBatch") and data.num_columns == 1:
        return unpack_column(column, data.column(0))
    if is_a(data, "pandas", "Series", "Index") and not is_a(data, "pandas", "MultiIndex"):
        return _from_pandas(column, data.array)
    if is_a(data, "pandas.api.extensions", "ExtensionArray"):
        return _from_pandas(column, data)
    if is_a(data, "polars", "Series"):
        return _from_polars(column, data)
    if is_a(data, "pyarrow", "Array", "ChunkedArray"):
        return _from_arrow(data)
    if is_a(data, "numpy.ma", "MaskedArray"):
        return Dense(
            _as_one_dimensional(column, np.asarray(data)), np.ma.getmaskarray(data).ravel()
        )
    return _from_array_like(column, data)


def is_a(data: object, module: str, *names: str) -> bool:
    """Test `isinstance` against classes of a library that may be neither imported nor installed."""
    library = sys.modules.get(module)
    return library is not None and isinstance(data, tuple(getattr(library, n) for n in names))


def _as_one_dimensional(column: Column, array: NDArray[Any]) -> NDArray[Any]:
    """Flatten a column vector, and refuse any other array that is not one-dimensional."""
    if array.ndim == 1:
        return array
    if array.ndim == 0:
        raise _not_an_array_error(column, f"the single value {quoted(array.item())}")
    if array.size == len(array):
        return array.reshape(-1)
    fix = "Give one value for each case."
    if array.ndim == 2 and column.role in ("score", "prediction"):
        fix = (
            "If it comes from predict_proba, give the positive class's column as "
            f"{option('score')}, usually [:, 1], or one for each class as {option('class_score')}."
        )
    raise InputError(f"{column.title} has the shape {array.shape}, not one dimension. {fix}")


def _not_an_array_error(column: Column, what: str) -> InputError:
    return InputError(
        f"{option(column.role)} is {what}. Give a list or an array with one value for each case."
    )


def _from_sequence(column: Column, items: Sequence[Any]) -> ColumnData:
    """Convert a list with NumPy, unless that would turn numbers into text or round integers."""
    if (
        not items
        or isinstance(items[0], str)
        or (column.role in ("truth", "prediction") and are_sets_of_names(items))
    ):
        return items
    try:
        array = as_array(items)
    except (ValueError, TypeError, RuntimeError):
        return items
    flat = _as_one_dimensional(column, array)
    if flat.dtype.kind in "biu":
        return Dense(flat)
    if flat.dtype.kind == "f":
        sizes = np.abs(flat[np.isfinite(flat)])
        if float(sizes.max(initial=0)) < EXACT_IN_FLOAT:
            return Dense(flat)
    return items if array.ndim == 1 else [row[0] for row in items]


def are_sets_of_names(items: Any) -> bool:
    """Return whether a list holds lists of text, which are sets of labels and not array rows."""
    if not (isinstance(items, list | tuple) and items and isinstance(items[0], list | tuple)):
        return False
    rows = [row for row in items if isinstance(row, list | tuple)]
    names = (isinstance(x, str) and isinstance(normalized(x), str) for row in rows for x in row)
    return any(len(row) != 1 for row in rows) and all(names)


def _from_array_like(column: Column, data: Any) -> ColumnData:
    """Convert an object of no known library, or refuse it with the reason."""
    if isinstance(data, str):
        raise InputError(
            f"{option(column.role)} is the text {quoted(data)}, not an array. If that names a "
            f"column, give the file or frame that holds it as {option('data')}."
        )
    if isinstance(data, Mapping | Set | bytes):
        raise _not_an_array_error(column, f"a {type(data).__name__}")
    if hasattr(data, "__array__"):
        return Dense(_as_one_dimensional(column, as_array(data)))
    if hasattr(data, "toarray"):
        raise _not_an_array_error(column, "a sparse matrix")
    if hasattr(data, "__len__") and hasattr(data, "__iter__"):
        return _from_sequence(column, list(data))
    if data is None or isinstance(data, int | float | complex):
        raise _not_an_array_error(column, f"the single value {data}")
    raise _not_an_array_error(column, f"a {type(data).__name__}")


def _from_pandas(column: Column, array: Any) -> ColumnData:
    dtype = array.dtype
    if is_a(array, "pandas", "Categorical"):
        return Dictionary(array.codes, array.categories.tolist())
    if is_a(array, "pandas.arrays", "ArrowExtensionArray"):
        return _from_arrow(array.__arrow_array__())
    if is_a(array, "pandas.arrays", "IntegerArray", "FloatingArray", "BooleanArray"):
        filler = dtype.numpy_dtype.type(0)
        return Dense(array.to_numpy(dtype.numpy_dtype, na_value=filler), array.isna())
    if is_a(dtype, "pandas", "DatetimeTZDtype", "PeriodDtype", "IntervalDtype"):
        codes, values = array.factorize()  # NumPy would make a Python object of each row
        return Dictionary(codes, list(values))
    return Dense(_as_one_dimensional(column, np.asarray(array)))


def _from_polars(column: Column, series: Any) -> ColumnData:
    polars = sys.modules["polars"]
    dtype = series.dtype
    if dtype in (polars.String, polars.Categorical, polars.Enum):
        return _from_polars_text(column, series)
    if dtype in (polars.Date, polars.Datetime):
        return Dense(series.to_numpy())
    is_plain = dtype.is_float() or dtype.is_integer() or dtype == polars.Boolean
    if not is_plain or "128" in str(dtype):
        return list(series.to_list())
    if dtype.is_float() or not series.null_count():
        return Dense(series.to_numpy())
    return Dense(series.fill_null(strategy="zero").to_numpy(), series.is_null().to_numpy())


def _from_polars_text(column: Column, series: Any) -> Dictionary:
    """Dictionary-encode a Polars column of text, categories or enums."""
    polars = sys.modules["polars"]
    if series.dtype != polars.Enum:
        seen = series[sample_slice(len(series))].unique(maintain_order=True).to_list()

        def equals(value: str | None) -> Any:
            return (series.is_null() if value is None else series.eq_missing(value)).to_numpy()

        codes = encode_by_comparison(len(series), seen, equals)
        if codes is not None:
            return Dictionary(codes, seen)
        series = series.cast(polars.String)
        values = series.drop_nulls().unique(maintain_order=True)
        if not column.is_number and len(values) > column.traits.most:
            raise too_many_values_error(column, values.head(3))
        series = series.cast(polars.Enum(values))
    codes = series.to_physical().cast(polars.Int32).fill_null(-1).to_numpy()
    return Dictionary(codes, series.dtype.categories.to_list())


def _from_arrow(array: Any) -> ColumnData:
    arrow = sys.modules["pyarrow"]
    kind, types = array.type, arrow.types
    if types.is_floating(kind) or types.is_integer(kind) or types.is_boolean(kind):
        if types.is_floating(kind) or not array.null_count:
            return Dense(np.asarray(array))
        filled = array.fill_null(False if types.is_boolean(kind) else 0)
        return Dense(np.asarray(filled), np.asarray(array.is_null()))
    if types.is_date(kind) or types.is_timestamp(kind):
        return Dense(np.asarray(array))
    is_text = types.is_string(kind) or types.is_large_string(kind)
    if not len(array) or not (is_text or types.is_dictionary(kind)):
        return list(array.to_pylist())
    coded = array.dictionary_encode() if is_text else array
    if isinstance(coded, arrow.ChunkedArray):
        if any(chunk.dictionary.null_count for chunk in coded.chunks):  # PyArrow cannot unify them
            return _from_arrow(coded.cast(coded.type.value_type))
        coded = coded.unify_dictionaries().combine_chunks()
    codes = coded.indices.cast("int64").fill_null(-1) if coded.null_count else coded.indices
    return Dictionary(np.asarray(codes), coded.dictionary.to_pylist())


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


class GroupType(NamedTuple):
    """What the data type of a column of groups declares: a time zone, a period or an order.

    `period` is the frequency of pandas' periods, which other libraries hold as integers.
    """

    zone: str | None = None
    period: str | None = None
    order: Sequence[object] = ()


def group_type_of_column(data: Any) -> GroupType:
    if is_a(data, "pyarrow", "ChunkedArray", "Array"):
        found = group_type_of_dtype(data.type)
        if getattr(data.type, "ordered", False):
            chunks = getattr(data, "chunks", [data])
            return found._replace(order=[x for c in chunks for x in c.dictionary.to_pylist()])
        return found
    return group_type_of_dtype(getattr(data, "dtype", None))


def group_type_of_dtype(dtype: Any) -> GroupType:
    """Return what a data type of pandas, Polars, Arrow or Narwhals declares about groups."""
    dtype = getattr(dtype, "pyarrow_dtype", dtype)
    if type(dtype).__name__ == "Enum" or getattr(dtype, "ordered", False):
        return GroupType(order=list(getattr(dtype, "categories", ())))
    if getattr(dtype, "extension_name", None) == "pandas.period":
        return GroupType(period=dtype.freq)
    if hasattr(dtype, "ext_name") and dtype.ext_name() == "pandas.period":
        return GroupType(period=json.loads(dtype.ext_metadata())["freq"])
    dtype = getattr(dtype, "value_type", dtype)  # of Arrow's dictionaries
    zone = getattr(dtype, "time_zone", None) or getattr(dtype, "tz", None)
    return GroupType(zone=zone if isinstance(zone, str) else None)


def apply_group_type(values: ColumnData, kind: GroupType) -> ColumnData:
    """Convert instants to the local time of their zone, and periods to the text pandas prints."""
    if kind.period is not None:
        if isinstance(values, Dense):
            values = _as_dictionary(values)
        elif not isinstance(values, Dictionary):
            values = Dictionary(np.arange(len(values)), values)
        names: dict[object, str | None] = {None: None}
        names |= {n: _period_name(n, kind.period) for n in set(values.values) if isinstance(n, int)}
        return Dictionary(values.codes, [names[n] for n in values.values])
    if kind.zone is not None and isinstance(values, Dense) and values.array.dtype.kind == "M":
        codes, instants = _as_dictionary(Dense(values.array.astype("M8[us]"), values.blank))
        return Dictionary(codes, [_to_local_time(instant, kind.zone) for instant in instants])
    return values


def _as_dictionary(values: Dense) -> Dictionary:
    distinct, codes = np.unique(values.array, return_inverse=True)
    if values.blank is not None:
        codes[values.blank] = -1
    return Dictionary(codes, distinct.tolist())


def _to_local_time(instant: Any, zone: str) -> datetime.datetime | None:
    if instant is None:
        return None
    is_offset = re.fullmatch(r"[+-]\d\d:?\d\d", zone)
    clock = datetime.datetime.strptime(zone, "%z").tzinfo if is_offset else ZoneInfo(zone)
    local: datetime.datetime = instant.replace(tzinfo=datetime.UTC).astimezone(clock)
    # With a fixed offset, the two passes of a repeated hour compare as different.
    return local.replace(tzinfo=datetime.timezone(local.utcoffset() or datetime.timedelta()))


def _period_name(ordinal: int, frequency: str) -> str:
    """Name a period as pandas does: it counts from 1970, and anchors a week on its last day."""
    unit, _, anchor = frequency.lstrip("0123456789").partition("-")
    if unit == "Q":
        return f"{1970 + ordinal // 4}Q{ordinal % 4 + 1}"
    if unit == "W":
        last = 7 * ordinal + _WEEKDAYS.index(anchor or "SUN") - 4  # 1970 began on a Thursday
        return f"{np.datetime64(last - 6, 'D')}/{np.datetime64(last, 'D')}"
    if unit == "B":
        return str(np.busday_offset(datetime.date(1970, 1, 1), ordinal))
    steps = 60 * ordinal if unit in ("h", "H") else ordinal
    return str(np.array(steps, f"M8[{_NUMPY_TIME_UNITS.get(unit, unit)}]")).replace("T", " ")
