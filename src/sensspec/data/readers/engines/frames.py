"""What Narwhals cannot do alike in every engine: name columns, fetch them, and stack frames."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import duckdb
import narwhals as nw
import numpy as np

from sensspec.data.readers.engines.database import fetch_relation
from sensspec.data.readers.memory.containers import is_a
from sensspec.data.readers.names import PREVIEW_ROWS
from sensspec.errors import InputError, option

Frame = nw.LazyFrame[Any]

_FIRST_ROWS, _MANY_VALUES = 20_000, 1_000


def is_lazy_frame(data: Any) -> bool:
    checks = nw.dependencies
    return (
        checks.is_polars_lazyframe(data)
        or checks.is_duckdb_relation(data)
        or checks.is_dask_dataframe(data)
        or is_spark(data)
    )


def require_lazy_frame(data: Any) -> None:
    if not is_lazy_frame(data):
        raise InputError(
            f"{option('data')} is a {type(data).__name__}, which has no named columns. Give a "
            "path, a list of dicts, a mapping of columns, or a pandas, Polars, Arrow, DuckDB, Dask "
            f"or PySpark frame; or leave out {option('data')} and give arrays in place of names."
        )


def is_spark(data: Any) -> bool:
    checks = nw.dependencies
    return checks.is_pyspark_dataframe(data) or checks.is_pyspark_connect_dataframe(data)


def column_names(data: Any) -> list[object]:
    is_polars = is_a(data, "polars", "LazyFrame")
    return list(data.collect_schema().names() if is_polars else data.columns)


def column_type(data: Any, position: int) -> Any:
    """Return the type of a column, in its engine's terms or else in those of Narwhals."""
    if is_a(data, "polars", "LazyFrame"):
        return data.collect_schema().dtypes()[position]
    if nw.dependencies.is_dask_dataframe(data):
        return data.dtypes.iloc[position]
    return select_by_position(data, {"only": position}).collect_schema()["only"]


def select_by_position(data: Any, positions: Mapping[str, int]) -> Frame:
    """Select the columns at these positions, under new names.

    Each engine reads something into a name: a dot, a backtick, a regular expression.
    """
    if nw.dependencies.is_duckdb_relation(data):
        picks = ", ".join(f"#{at + 1} AS {name}" for name, at in positions.items())
        return nw.from_native(data.project(picks))
    old = column_names(data)
    new = [f"column{at}" for at in range(len(old))]
    if is_spark(data):
        data = data.toDF(*new)
    elif is_a(data, "polars", "LazyFrame"):
        data = data.rename(dict(zip(old, new, strict=True)))
    else:
        wanted = {old[at]: new[at] for at in positions.values()}
        data = data[list(wanted)].rename(columns=wanted)
        data = data.map_partitions(_with_groupable_dtypes, enforce_metadata=False)
    return as_frame(data).select(nw.col(new[at]).alias(name) for name, at in positions.items())


def _with_groupable_dtypes(partition: Any) -> Any:
    """Cast a pandas partition out of the types that Dask groups wrongly or not at all.

    These are categories with missing values, half floats, and floats with both NaN and null. It
    goes by each partition's own types, since Dask may declare integers where nulls made floats.
    """
    types: dict[str, Any] = {}
    for name, dtype in partition.dtypes.items():
        if is_a(getattr(dtype, "pyarrow_dtype", None), "pyarrow", "DictionaryType"):
            types[name] = type(dtype)(dtype.pyarrow_dtype.value_type)
        elif dtype.name == "category":
            types[name] = object
        elif dtype.kind == "f":
            types[name] = np.promote_types(getattr(dtype, "numpy_dtype", dtype), np.float32)
    return partition.astype(types)


def fetch(frame: Frame) -> Mapping[str, Any]:
    """Run the query, and return its columns as arrays."""
    native = frame.to_native()
    if nw.dependencies.is_duckdb_relation(native):
        return fetch_relation(native)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Insufficient elements for `head`")  # Dask
        collected = frame.collect()
    return {name: collected.get_column(name).to_native() for name in collected.columns}


def first_values(data: Any, position: int) -> Any:
    return fetch(select_by_position(data, {"only": position}).head(PREVIEW_ROWS))["only"]


def count_rows(frame: Frame) -> int:
    return int(np.asarray(fetch(frame.select(nw.len().alias("n_keys")))["n_keys"])[0])


def has_many_values(frame: Frame, name: str) -> bool:
    """Guess from the first rows whether a column has many distinct values.

    As a guess, it may decide how to run a query and never what the answer is.
    """
    return count_rows(frame.select(name).head(_FIRST_ROWS).unique()) > _MANY_VALUES


def concatenate_frames(frames: Sequence[Frame]) -> Frame | None:
    """Stack frames vertically, or return None if they are of different engines or connections."""
    if len({type(frame.to_native()) for frame in frames}) > 1:
        return None
    try:
        return nw.concat(frames)
    except (duckdb.ConnectionException, duckdb.InvalidInputException):
        return None


def with_nullable_integers(frame: Frame, key: Sequence[str]) -> Frame:
    """Prepare a frame for a left join on `key`, which in Dask would turn integers into floats."""
    native = frame.to_native()
    if not nw.dependencies.is_dask_dataframe(native):
        return frame
    kinds = {"b": "boolean", "i": "Int64", "u": "UInt64"}
    plain = {name: x.kind for name, x in native.dtypes.items() if isinstance(x, np.dtype)}
    types = {name: kinds[kind] for name, kind in plain.items() if kind in kinds and name not in key}
    return as_frame(native.astype(types))


def as_frame(native: Any) -> Frame:
    frame: Frame = nw.from_native(native)
    return frame
