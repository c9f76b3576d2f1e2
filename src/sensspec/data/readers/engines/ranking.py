"""The bin of each score among tens of thousands of edges, by each engine's own means."""

from functools import partial
from typing import Any

import narwhals as nw
import numpy as np

from sensspec.data.readers.engines.frames import Frame, as_frame, is_spark
from sensspec.stats.distributions import Floats

_SEGMENTS, _SLOTS_PER_EDGE = 32, 3
_HUGE = 1e150  # the product of two such floats is finite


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
