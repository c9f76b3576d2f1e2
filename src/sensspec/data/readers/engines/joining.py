"""Join several lazy frames of one engine by ID, inside that engine.

The IDs that are alike in every source become one entry. Each source then gets its rows back as
usual, with the number of the entry as its ID, so the rules of a join in memory apply unchanged.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np

from sensspec.data.columns import Column
from sensspec.data.readers.engines import group_by
from sensspec.data.readers.engines.frames import (
    Frame,
    concatenate_frames,
    count_rows,
    fetch,
    with_nullable_integers,
)
from sensspec.data.readers.engines.group_by import GroupBy, GroupedCounts, count_true
from sensspec.data.readers.engines.listing import RowFinder, with_slices_in_bands
from sensspec.data.readers.engines.sources import ELIGIBLE, EngineSource
from sensspec.data.readers.memory.arrays import values_at
from sensspec.data.rows import EngineJoin, Rows, repeated_ids

# A row with no ID has the number of its source as `missing_id`, so that it is paired with none.
_JOIN_KEY = ["id", "missing_id"]


def count_joined(titled: Mapping[str, EngineSource]) -> list[Rows] | None:
    """Join and aggregate sources in their engine, and return the rows of each.

    Return None if the engine cannot pair them, so that each must be collected with its IDs.
    """
    sources = list(titled.values())
    kinds = {_id_type(each.frame.collect_schema()[_id_column(each)[1]]) for each in sources}
    if None in kinds or concatenate_frames([_ids_as_text(each) for each in sources]) is None:
        return None
    sources, request = [each.selected() for each in sources], sources[-1].request
    keys = [_join_key(each, number, kinds == {int}) for number, each in enumerate(sources, 1)]
    ids = _count_rows_by_id(sources, keys)
    if not _are_unique(ids, list(titled)):
        return None
    presence = [name for name in ids.columns if name not in _JOIN_KEY]
    frame = ids.select(*_JOIN_KEY, **{name: count_true(nw.col(name) > 0) for name in presence})
    own = [{c: name for c, name in each.counted.items() if c.role != "id"} for each in sources]
    for source, key, names in zip(sources, keys, own, strict=True):
        rows = source.eligible.select(*names.values(), *source.shown.values(), **key)
        frame = frame.join(with_nullable_integers(rows, _JOIN_KEY), on=_JOIN_KEY, how="left")
    fields = {name: column for names in own for column, name in names.items()}
    query = GroupBy(
        frame,
        fields,
        replace(request, wanted=[x for each in sources for x in each.request.wanted]),
        extra_keys=["missing_id", *presence],
        minima=["id"],
        sources={x: each.eligible for each in sources for x in each.counted.values()},
        is_tagged=bool(request.position) or any(x.of_baseline for x in fields.values()),
    )
    query = with_slices_in_bands(query)
    counts, column = query.counts_that_fit(), _id_column(sources[0])[0]
    shown = {column: "id"} | {c: name for each in sources for c, name in each.shown.items()}
    paired = EngineJoin(
        counts.repeats, counts.sums, partial(values_at, column, counts.arrays["id"])
    )
    names = {column: name for name, column in fields.items()}
    finder = RowFinder.of(query, counts, names, shown) if query.is_tagged else None
    if finder is not None:
        paired = paired._replace(members=partial(finder.values_of, column=column))
    return [
        _rows_of_source(source, number, own[number], counts, paired, finder)
        for number, source in enumerate(sources)
    ]


def _id_column(source: EngineSource) -> tuple[Column, str]:
    return next((column, name) for column, name in source.counted.items() if column.role == "id")


def _ids_as_text(source: EngineSource) -> Frame:
    return source.frame.select(id=nw.col(_id_column(source)[1]).cast(nw.String))


def _id_type(dtype: Any) -> type | None:
    """Return `int` or `str`, or None for a type whose text differs between engine and Python."""
    if isinstance(dtype, nw.Decimal):
        return None if dtype.scale else int if dtype.precision <= 18 else str
    if dtype.is_integer():
        return str if dtype in (nw.UInt64, nw.Int128, nw.UInt128) else int
    return str if dtype in (nw.String, nw.Categorical, nw.Enum) else None


def _join_key(source: EngineSource, number: int, are_integers: bool) -> dict[str, nw.Expr]:
    name = _id_column(source)[1]
    given, dtype = nw.col(name), source.frame.collect_schema()[name]
    if _id_type(dtype) is int:
        ids = given.fill_null(0).cast(nw.Int64)
        ids, lacks = ids if are_integers else ids.cast(nw.String), given.is_null()
    else:
        ids = given.cast(nw.String).fill_null("")
        lacks = ids == ""
    return {"id": ids, "missing_id": (number * count_true(lacks)).cast(nw.Int64)}


def _count_rows_by_id(
    sources: Sequence[EngineSource], keys: Sequence[Mapping[str, nw.Expr]]
) -> Frame:
    """Count for each ID and source the rows that are eligible (`here`) and excluded (`aside`)."""
    parts = []
    for number, (source, key) in enumerate(zip(sources, keys, strict=True)):
        none = nw.lit(0, nw.Int64)
        here = nw.lit(1, nw.Int64) if source.selection is None else nw.col(ELIGIBLE)
        flags = {f"{kind}{n}": none for n in range(len(sources)) for kind in ("here", "aside")}
        flags |= {f"here{number}": here, f"aside{number}": 1 - here}
        parts.append(source.frame.select(**key, **flags))
    every = concatenate_frames(parts)
    assert every is not None
    return every.group_by(*_JOIN_KEY).agg(*(nw.col(name).sum() for name in flags))


def _are_unique(ids: Frame, titles: Sequence[str]) -> bool:
    """Return whether no source repeats an ID, or refuse repeats among too many IDs to collect.

    A repeat may be in a row that is dropped, which only the rules in memory can tell.
    """
    columns = [nw.col(f"here{number}") for number in range(len(titles))]
    repeats = [count_true((nw.col("missing_id") == 0) & (each > 1)) for each in columns]
    totals = {f"total{number}": each.sum() for number, each in enumerate(repeats)}
    found = fetch(ids.select(**totals))
    for title, is_repeat, name in zip(titles, repeats, totals, strict=True):
        if total := int(np.nan_to_num(np.asarray(found[name], np.float64)[0])):
            if count_rows(ids) <= group_by.MAX_KEYS:
                return False
            some = fetch(ids.filter(is_repeat == 1).select("id").sort("id").head(3))["id"]
            raise repeated_ids(title, total, values_at(Column("id", "column"), some))
    return True


def _rows_of_source(
    source: EngineSource,
    number: int,
    names: Mapping[Column, str],
    counts: GroupedCounts,
    paired: EngineJoin,
    finder: RowFinder | None,
) -> Rows:
    """Return the joined entries that one source has, with each entry's number as its ID."""
    here, excluded, missing_id = (
        np.asarray(counts.arrays[name], np.int64) > 0
        for name in (f"here{number}", f"aside{number}", "missing_id")
    )
    rows = source.rows(counts if not number else replace(counts, warnings=()), names)
    column, entries = _id_column(source)[0], np.arange(len(here))
    rows = replace(
        rows,
        numbers={**rows.numbers, column: entries},
        blanks={**rows.blanks, **({column: missing_id} if (missing_id & here).any() else {})},
        excluded_ids=entries[excluded & ~missing_id] if source.request.conditions else None,
        paired=paired,
    )
    if finder is not None:
        rows = rows.chosen_by(source.request.position, finder.pick)
    return rows.take(entries[here])
