"""What Narwhals cannot do alike in every engine: name and fetch columns, stack frames, and bin."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import duckdb
import narwhals as nw
import numpy as np

from sensspec.counts.bins import Counter, Histogram, counter_of
from sensspec.data.columns import Column
from sensspec.data.readers.column_names import PREVIEW_ROWS
from sensspec.data.readers.engines.database import arrow_batches, arrow_values, fetch_relation
from sensspec.data.readers.memory.arrays import read_arrays
from sensspec.data.readers.memory.containers import is_a
from sensspec.errors import InputError, option
from sensspec.stats.distributions import Floats

Frame = nw.LazyFrame[Any]

_SAMPLE_ROWS, _MANY_VALUES = 20_000, 1_000

# The shape of the lookup table in `_bin_index_in_duckdb`.
_SEGMENTS, _SLOTS_PER_EDGE = 32, 3
_HUGE = 1e150  # the product of two such floats is finite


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
        warnings.filterwarnings("ignore", "Insufficient elements for `head`")  # from Dask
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
    return count_rows(frame.select(name).head(_SAMPLE_ROWS).unique()) > _MANY_VALUES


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


def numpy_type(dtype: Any) -> np.dtype[Any]:
    return np.dtype(str(dtype).lower())


def with_bin_index(frame: Frame, name: str, edges: Floats, into: str) -> Frame:
    """Add the column `into`, which identifies each float's bin among ascending `edges`.

    There may be tens of thousands of edges, so each engine searches them by its own means.

    Each edge starts a bin, and nulls have one of their own.
    """
    native = frame.to_native()
    if nw.dependencies.is_duckdb_relation(native):
        return as_frame(_bin_index_in_duckdb(native, name, edges, into))
    if is_spark(native):
        return as_frame(_bin_index_in_spark(native, name, edges, into))
    if nw.dependencies.is_dask_dataframe(native):
        ranks = native[name].map_partitions(
            partial(_bin_index_in_pandas, edges=edges), meta=(into, "i8")
        )
        return as_frame(native.assign(**{into: ranks}))
    polars = nw.dependencies.get_polars()
    search = partial(polars.Series(edges).search_sorted, side="right")
    ranks = polars.col(name).map_batches(search, polars.UInt32, is_elementwise=True)
    ranks = polars.when(polars.col(name).is_not_null()).then(ranks)
    return as_frame(native.with_columns(ranks.alias(into)))


def _bin_index_in_pandas(floats: Any, edges: Floats) -> Any:
    values = floats.to_numpy(np.float64, na_value=np.nan)
    ranks = np.where(np.isnan(values), -1, edges.searchsorted(values, "right"))
    return type(floats)(ranks, index=floats.index)


def _comma_separated(numbers: Floats) -> str:
    """Write numbers as one text, which is far quicker to hand to an engine than many numbers."""
    return ",".join(map(repr, numbers.tolist()))


def _bin_index_in_spark(native: Any, name: str, edges: Floats, into: str) -> Any:
    """Find each bin by a binary search, with one projection for each level of the tree."""
    others, rank, levels = list(native.columns), "0", len(edges).bit_length()
    tree = np.append(edges, np.full(2**levels - 1 - len(edges), np.inf))
    for below in reversed(range(levels)):
        nodes = _comma_separated(tree[2**below - 1 :: 2 ** (below + 1)])
        node = f"element_at(CAST(split('{nodes}', ',') AS ARRAY<DOUBLE>), {rank} + 1)"
        native = native.selectExpr(*others, f"2 * {rank} + CAST({name} >= {node} AS INT) AS {into}")
        rank = into
    return native


def _bin_index_in_duckdb(native: Any, name: str, edges: Floats, into: str) -> Any:
    """Find each bin by a join with a lookup table.

    DuckDB copies a long constant list for each batch, so a binary search in one is slow. Instead a
    non-decreasing function takes each score to a slot. The join gives the number of edges in the
    slots below it, and the few edges in its own.
    """
    knots = np.unique(np.clip(edges[:: 1 + len(edges) // _SEGMENTS], -_HUGE, _HUGE))
    knots = np.append(knots, max(min(edges[edges < np.inf].max(initial=0), _HUGE), knots[-1]))
    width = _SLOTS_PER_EDGE * (1 + len(edges) // _SEGMENTS)

    def with_slot(rows: Any, value: str, called: str) -> Any:
        inside = (
            f"least(greatest({value}, {_double_literal(knots[0])}), {_double_literal(knots[-1])})"
        )
        slot = _slot_sql("inside", knots, width, 0, len(knots) - 1)
        picks = ", ".join([*rows.columns, f"{slot} AS {called}"])
        return rows.project(f"*, {inside} AS inside").project(picks)

    one_row = native.limit(0).aggregate("count(*)")  # a relation of the same connection
    empty = one_row.project(f"NULL::DOUBLE AS e, unnest(range({width * len(knots)}))::INT AS place")
    own = one_row.project(f"unnest('[{_comma_separated(edges)}]'::DOUBLE[]) AS e")
    slots = with_slot(own, "e", "place").union(empty)
    slots = slots.aggregate("place, count(e) AS n, min(e) AS low, max(e) AS high, list(e) AS es")
    slots = slots.project(
        "place, (sum(n) OVER (ORDER BY place) - n)::INT AS below, coalesce(low, 'NaN') AS low, "
        "CASE WHEN n > 1 THEN high ELSE 'NaN' END AS high, CASE WHEN n > 2 THEN es END AS es"
    )
    rank = (  # DuckDB sorts NaN above all numbers
        f"below + CASE WHEN es IS NULL OR {name} IS NULL THEN ({name} >= low)::INT + "
        f"({name} >= high)::INT ELSE len(list_filter(es, lambda e: e <= {name})) END"
    )
    rows = with_slot(native, name, "slot").set_alias(f"rows_{into}")
    joined = rows.join(slots.set_alias(f"slots_{into}"), "slot = place")
    return joined.project(", ".join([*native.columns, f"{rank} AS {into}"]))


def _slot_sql(value: str, knots: Floats, width: int, first: int, stop: int) -> str:
    """Return the SQL that finds the segment between two knots, and then divides it evenly."""
    if stop - first > 1:
        middle = (first + stop) // 2
        low, high = (_slot_sql(value, knots, width, *x) for x in ((first, middle), (middle, stop)))
        return f"CASE WHEN {value} < {_double_literal(knots[middle])} THEN {low} ELSE {high} END"
    scale = (width - 1) / max(knots[stop] - knots[first], 1 / _HUGE)
    offset = f"({value} - {_double_literal(knots[first])})"
    return f"{first * width} + floor({offset} * {_double_literal(scale)})::INT"


def _double_literal(number: float) -> str:
    return f"'{float(number)!r}'::DOUBLE"


def histogram_in_engine(frame: Frame, name: str, floats: str, times: str | None = None) -> Counter:
    """Return a function that counts a column of numbers between edges, in its engine.

    `floats` names the same numbers as 64-bit floats, with null for each missing one.

    A row counts once, or so many `times`.
    """
    columns = dict.fromkeys(filter(None, (name, floats, times)))
    frame = frame.filter(~nw.col(floats).is_null()).select(*columns)
    size = nw.len() if times is None else nw.col(times).sum()
    as_number = Column(name, "bound")

    def count(edges: Floats) -> Histogram:
        ends = nw.col(name).min().alias("least"), nw.col(name).max().alias("greatest")
        bins = with_bin_index(frame, floats, edges, "bin").group_by("bin")
        found = fetch(bins.agg(size.alias("n_rows"), *ends))
        least, greatest = (
            read_arrays({as_number: found[end]}).numbers[as_number] + 0  # turns -0.0 into 0.0
            for end in ("least", "greatest")
        )
        order = least.argsort()
        return Histogram(
            np.asarray(found["n_rows"], np.int64)[order], least[order], greatest[order]
        )

    return count


def histogram_in_batches(frame: Frame, name: str, floats: str) -> Counter:
    """Return such a function for the DuckDB that reads files, counting its batches in NumPy.

    NumPy sorts them several times as fast as DuckDB bins them.
    """
    frame = frame.filter(~nw.col(floats).is_null()).select(name)
    dtype = numpy_type(frame.collect_schema()[name])

    def count(edges: Floats) -> Histogram:
        sizes = np.zeros(len(edges) + 1, np.int64)
        least, greatest = np.zeros((2, len(sizes)), dtype)
        for (column,) in arrow_batches(frame.to_native()):
            own = counter_of(arrow_values(column, dtype), None)(edges)
            at = edges.searchsorted(own.least.astype(np.float64), "right")
            is_new = sizes[at] == 0
            least[at] = np.where(is_new, own.least, np.minimum(least[at], own.least))
            greatest[at] = np.where(is_new, own.greatest, np.maximum(greatest[at], own.greatest))
            sizes[at] += own.sizes
        return Histogram(*(each[sizes > 0] for each in (sizes, least, greatest)))

    return count
