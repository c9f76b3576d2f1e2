"""Named columns: a mapping, or a dataframe of any library."""

from collections.abc import Callable, Mapping
from typing import Any

from sensspec.errors import InputError, option
from sensspec.sources.arrays import read_arrays
from sensspec.sources.containers import is_a
from sensspec.sources.names import position
from sensspec.sources.request import Request
from sensspec.sources.tally import Tally


def read_frame(data: Any, request: Request) -> Tally:
    """Read a frame in memory as arrays, and have a lazy one counted by its engine."""
    column_at: Callable[[int], object]
    if isinstance(data, Mapping):
        keys = list(data)
        names, column_at = keys, lambda at: data[keys[at]]
    elif is_a(data, "pandas", "DataFrame"):
        names, column_at = list(data.columns), lambda at: data.iloc[:, at]
    elif is_a(data, "polars", "DataFrame"):
        names, column_at = data.columns, data.to_series
    elif is_a(data, "pyarrow", "Table", "RecordBatch"):
        names, column_at = data.column_names, data.column
    else:
        return _read_other(data, request)
    return read_arrays({c: column_at(position(c.name, names)) for c in request.columns})


def _read_other(data: Any, request: Request) -> Tally:
    from sensspec.sources.engines import tally_frame
    from sensspec.sources.handles import is_lazy_frame

    if is_lazy_frame(data):
        return tally_frame(data, request)
    raise InputError(
        f"{option('data')} is a {type(data).__name__}, which has no named columns. Give a path, a "
        "mapping of columns, or a pandas, Polars, Arrow, DuckDB, Dask or PySpark frame; or leave "
        f"out {option('data')} and give arrays in place of the names."
    )
