"""Several lazy frames of one engine, paired by ID there.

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
from sensspec.data.ids import Paired, repeated_ids
from sensspec.data.readers.engines import group_by
from sensspec.data.readers.engines.eligibility import ELIGIBLE
from sensspec.data.readers.engines.frames import Frame, fetch, nullable, size_of, stacked
from sensspec.data.readers.engines.group_by import Counts, GroupBy
from sensspec.data.readers.engines.keys import count_true
from sensspec.data.readers.engines.listing import Finder
from sensspec.data.readers.engines.slicing import with_slices_in_bands
from sensspec.data.readers.engines.sources import Source
from sensspec.data.readers.memory.shown import values_at
from sensspec.data.rows import Rows

# A row with no ID has the number of its source as `nameless`, so that it is paired with none.
_KEY = ["id", "nameless"]


def count_joined(titled: Mapping[str, Source]) -> list[Rows] | None:
    """None if the engine cannot pair them, so that each must be collected with its IDs."""
    sources = list(titled.values())
    kinds = {_kind_of_id(each.frame.collect_schema()[_id_of(each)[1]]) for each in sources}
    if None in kinds or stacked([_text_of_id(each) for each in sources]) is None:
        return None
    sources, request = [each.selected() for each in sources], sources[-1].request
    keys = [_key(each, number, kinds == {int}) for number, each in enumerate(sources, 1)]
    ids = _every_id(sources, keys)
    if not _are_unique(ids, list(titled)):
        return None
    marks = [name for name in ids.columns if name not in _KEY]
    frame = ids.select(*_KEY, **{name: count_true(nw.col(name) > 0) for name in marks})
    own = [{c: name for c, name in each.counted.items() if c.role != "id"} for each in sources]
    for source, key, names in zip(sources, keys, own, strict=True):
        rows = source.eligible.select(*names.values(), *source.shown.values(), **key)
        frame = frame.join(nullable(rows, _KEY), on=_KEY, how="left")
    fields = {name: column for names in own for column, name in names.items()}
    query = GroupBy(
        frame,
        fields,
        replace(request, wanted=[x for each in sources for x in each.request.wanted]),
        marks=["nameless", *marks],
        least=["id"],
        sources={x: each.eligible for each in sources for x in each.counted.values()},
        is_tagged=bool(request.position) or any(x.of_baseline for x in fields.values()),
    )
    query = with_slices_in_bands(query)
    counts, column = query.counts_that_fit(), _id_of(sources[0])[0]
    shown = {column: "id"} | {c: name for each in sources for c, name in each.shown.items()}
    paired = Paired(counts.repeats, counts.sums, partial(values_at, column, counts.arrays["id"]))
    names = {column: name for name, column in fields.items()}
    finder = Finder.of(query, counts, names, shown) if query.is_tagged else None
    if finder is not None:
        paired = paired._replace(members=partial(finder.values_of, column=column))
    return [
        _rows_of(source, number, own[number], counts, paired, finder)
        for number, source in enumerate(sources)
    ]


def _id_of(source: Source) -> tuple[Column, str]:
    return next((column, name) for column, name in source.counted.items() if column.role == "id")


def _text_of_id(source: Source) -> Frame:
    return source.frame.select(id=nw.col(_id_of(source)[1]).cast(nw.String))


def _kind_of_id(dtype: Any) -> type | None:
    """None for one whose text would differ between the engine and Python."""
    if isinstance(dtype, nw.Decimal):
        return None if dtype.scale else int if dtype.precision <= 18 else str
    if dtype.is_integer():
        return str if dtype in (nw.UInt64, nw.Int128, nw.UInt128) else int
    return str if dtype in (nw.String, nw.Categorical, nw.Enum) else None


def _key(source: Source, number: int, are_integers: bool) -> dict[str, nw.Expr]:
    name = _id_of(source)[1]
    given, dtype = nw.col(name), source.frame.collect_schema()[name]
    if _kind_of_id(dtype) is int:
        ids = given.fill_null(0).cast(nw.Int64)
        ids, lacks = ids if are_integers else ids.cast(nw.String), given.is_null()
    else:
        ids = given.cast(nw.String).fill_null("")
        lacks = ids == ""
    return {"id": ids, "nameless": (number * count_true(lacks)).cast(nw.Int64)}


def _every_id(sources: Sequence[Source], keys: Sequence[Mapping[str, nw.Expr]]) -> Frame:
    """For each ID and source, how many rows are `here`, and how many `aside`: not eligible."""
    parts = []
    for number, (source, key) in enumerate(zip(sources, keys, strict=True)):
        none = nw.lit(0, nw.Int64)
        here = nw.lit(1, nw.Int64) if source.selection is None else nw.col(ELIGIBLE)
        flags = {f"{kind}{n}": none for n in range(len(sources)) for kind in ("here", "aside")}
        flags |= {f"here{number}": here, f"aside{number}": 1 - here}
        parts.append(source.frame.select(**key, **flags))
    every = stacked(parts)
    assert every is not None
    return every.group_by(*_KEY).agg(*(nw.col(name).sum() for name in flags))


def _are_unique(ids: Frame, titles: Sequence[str]) -> bool:
    """A repeat may be in a row that is dropped, which only the rules in memory can tell."""
    columns = [nw.col(f"here{number}") for number in range(len(titles))]
    repeats = [count_true((nw.col("nameless") == 0) & (each > 1)) for each in columns]
    totals = {f"total{number}": each.sum() for number, each in enumerate(repeats)}
    found = fetch(ids.select(**totals))
    for title, is_repeat, name in zip(titles, repeats, totals, strict=True):
        if total := int(np.nan_to_num(np.asarray(found[name], np.float64)[0])):
            if size_of(ids) <= group_by.MOST_KEYS:
                return False
            some = fetch(ids.filter(is_repeat == 1).select("id").sort("id").head(3))["id"]
            raise repeated_ids(title, total, values_at(Column("id", "column"), some))
    return True


def _rows_of(
    source: Source,
    number: int,
    names: Mapping[Column, str],
    counts: Counts,
    paired: Paired,
    finder: Finder | None,
) -> Rows:
    here, aside, nameless = (
        np.asarray(counts.arrays[name], np.int64) > 0
        for name in (f"here{number}", f"aside{number}", "nameless")
    )
    rows = source.rows(counts if not number else replace(counts, warnings=()), names)
    column, entries = _id_of(source)[0], np.arange(len(here))
    rows = replace(
        rows,
        numbers={**rows.numbers, column: entries},
        blanks={**rows.blanks, **({column: nameless} if (nameless & here).any() else {})},
        aside=entries[aside & ~nameless] if source.request.conditions else None,
        paired=paired,
    )
    if finder is not None:
        rows = rows.chosen_by(source.request.position, finder.pick)
    return rows.take(entries[here])
