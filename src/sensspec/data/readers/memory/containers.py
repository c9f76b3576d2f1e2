"""The containers that a column comes in, reduced to three forms.

pandas, Polars and Arrow are never imported: whoever holds one of their objects has done so.
"""

import sys
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import Column
from sensspec.data.readers.memory.encoding import compare_with_few, sample
from sensspec.data.readers.memory.values import EXACT_IN_FLOAT, too_many_values
from sensspec.errors import InputError, option, quoted
from sensspec.values.labels import fold
from sensspec.values.tensors import as_array


class Dense(NamedTuple):
    """A NumPy array, whose values mean nothing where it is `blank`."""

    array: NDArray[Any]
    blank: NDArray[np.bool_] | None = None


class Dictionary(NamedTuple):
    """Row `i` holds `values[codes[i]]`, or nothing if its code is -1."""

    codes: NDArray[Any]
    values: Sequence[object]


@dataclass(frozen=True)
class EncodedIds:
    """IDs as UTF-8 bytes, which a reader made without a Python object for each."""

    texts: NDArray[Any]


Unpacked = Dense | Dictionary | Sequence[object]


def unpack(column: Column, data: Any) -> Unpacked:
    """One column of a user's data, copied only if its container leaves no choice."""
    if type(data) is np.ndarray:
        return Dense(_flat(column, as_array(data)))
    if isinstance(data, Dense | Dictionary):
        return data
    if isinstance(data, list | tuple):
        return _from_sequence(column, data)
    if is_a(data, "pandas", "DataFrame") and data.shape[1] == 1:
        return unpack(column, data.iloc[:, 0])
    if is_a(data, "polars", "DataFrame") and data.width == 1:
        return unpack(column, data.to_series())
    if is_a(data, "pyarrow", "Table", "RecordBatch") and data.num_columns == 1:
        return unpack(column, data.column(0))
    if is_a(data, "pandas", "Series", "Index") and not is_a(data, "pandas", "MultiIndex"):
        return _from_pandas(column, data.array)
    if is_a(data, "pandas.api.extensions", "ExtensionArray"):
        return _from_pandas(column, data)
    if is_a(data, "polars", "Series"):
        return _from_polars(column, data)
    if is_a(data, "pyarrow", "Array", "ChunkedArray"):
        return _from_arrow(data)
    if is_a(data, "numpy.ma", "MaskedArray"):
        return Dense(_flat(column, np.asarray(data)), np.ma.getmaskarray(data).ravel())
    return _from_anything(column, data)


def is_a(data: object, module: str, *names: str) -> bool:
    """`isinstance`, for a library that may be neither imported nor installed."""
    library = sys.modules.get(module)
    return library is not None and isinstance(data, tuple(getattr(library, n) for n in names))


def _flat(column: Column, array: NDArray[Any]) -> NDArray[Any]:
    if array.ndim == 1:
        return array
    if array.ndim == 0:
        raise _not_an_array(column, f"the single value {quoted(array.item())}")
    if array.size == len(array):
        return array.reshape(-1)
    fix = "Give one value for each case."
    if array.ndim == 2 and column.role in ("score", "prediction"):
        fix = (
            "If it comes from predict_proba, give the positive class's column as "
            f"{option('score')}, usually [:, 1], or one for each class as {option('class_score')}."
        )
    raise InputError(f"{column.title} has the shape {array.shape}, not one dimension. {fix}")


def _not_an_array(column: Column, what: str) -> InputError:
    return InputError(
        f"{option(column.role)} is {what}. Give a list or an array with one value for each case."
    )


def _from_sequence(column: Column, items: Sequence[Any]) -> Unpacked:
    """Let NumPy read numbers, but not turn them into text or round large integers."""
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
    flat = _flat(column, array)
    if flat.dtype.kind in "biu":
        return Dense(flat)
    if flat.dtype.kind == "f":
        sizes = np.abs(flat[np.isfinite(flat)])
        if float(sizes.max(initial=0)) < EXACT_IN_FLOAT:
            return Dense(flat)
    return items if array.ndim == 1 else [row[0] for row in items]


def are_sets_of_names(items: Any) -> bool:
    """Whether a list holds lists of text, which are sets of labels and not the rows of an array."""
    if not (isinstance(items, list | tuple) and items and isinstance(items[0], list | tuple)):
        return False
    rows = [row for row in items if isinstance(row, list | tuple)]
    names = (isinstance(x, str) and isinstance(fold(x), str) for row in rows for x in row)
    return any(len(row) != 1 for row in rows) and all(names)


def _from_anything(column: Column, data: Any) -> Unpacked:
    if isinstance(data, str):
        raise InputError(
            f"{option(column.role)} is the text {quoted(data)}, not an array. If that names a "
            f"column, give the file or frame that holds it as {option('data')}."
        )
    if isinstance(data, Mapping | Set | bytes):
        raise _not_an_array(column, f"a {type(data).__name__}")
    if hasattr(data, "__array__"):
        return Dense(_flat(column, as_array(data)))
    if hasattr(data, "toarray"):
        raise _not_an_array(column, "a sparse matrix")
    if hasattr(data, "__len__") and hasattr(data, "__iter__"):
        return _from_sequence(column, list(data))
    if data is None or isinstance(data, int | float | complex):
        raise _not_an_array(column, f"the single value {data}")
    raise _not_an_array(column, f"a {type(data).__name__}")


def _from_pandas(column: Column, array: Any) -> Unpacked:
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
    return Dense(_flat(column, np.asarray(array)))


def _from_polars(column: Column, series: Any) -> Unpacked:
    polars = sys.modules["polars"]
    dtype = series.dtype
    if dtype in (polars.String, polars.Categorical, polars.Enum):
        return _polars_text(column, series)
    if dtype in (polars.Date, polars.Datetime):
        return Dense(series.to_numpy())
    is_plain = dtype.is_float() or dtype.is_integer() or dtype == polars.Boolean
    if not is_plain or "128" in str(dtype):
        return list(series.to_list())
    if dtype.is_float() or not series.null_count():
        return Dense(series.to_numpy())
    return Dense(series.fill_null(strategy="zero").to_numpy(), series.is_null().to_numpy())


def _polars_text(column: Column, series: Any) -> Dictionary:
    polars = sys.modules["polars"]
    if series.dtype != polars.Enum:
        seen = series[sample(len(series))].unique(maintain_order=True).to_list()

        def equals(value: str | None) -> Any:
            return (series.is_null() if value is None else series.eq_missing(value)).to_numpy()

        codes = compare_with_few(len(series), seen, equals)
        if codes is not None:
            return Dictionary(codes, seen)
        series = series.cast(polars.String)
        values = series.drop_nulls().unique(maintain_order=True)
        if not column.is_number and len(values) > column.traits.most:
            raise too_many_values(column, values.head(3))
        series = series.cast(polars.Enum(values))
    codes = series.to_physical().cast(polars.Int32).fill_null(-1).to_numpy()
    return Dictionary(codes, series.dtype.categories.to_list())


def _from_arrow(array: Any) -> Unpacked:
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
        if any(chunk.dictionary.null_count for chunk in coded.chunks):  # these do not unify
            return _from_arrow(coded.cast(coded.type.value_type))
        coded = coded.unify_dictionaries().combine_chunks()
    codes = coded.indices.cast("int64").fill_null(-1) if coded.null_count else coded.indices
    return Dictionary(np.asarray(codes), coded.dictionary.to_pylist())
