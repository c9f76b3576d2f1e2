"""List the errors of a lazy frame: count them by prediction and slice, then fetch the worst.

Rows have no number in an engine, so those of an entry are found again by its tag.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from sensspec.counts.bins import Quantiles
from sensspec.data.columns import Column
from sensspec.data.readers.engines import group_by
from sensspec.data.readers.engines.database import with_utc_offsets
from sensspec.data.readers.engines.frames import (
    Frame,
    as_frame,
    fetch,
    has_many_values,
    histogram_in_engine,
)
from sensspec.data.readers.engines.group_by import (
    TAG,
    ColumnNames,
    GroupBy,
    GroupedCounts,
    as_comparable,
    as_floats,
    count_true,
    in_subset,
    is_among,
    is_usable,
)
from sensspec.data.readers.engines.sources import EngineSource
from sensspec.data.readers.memory.arrays import values_at
from sensspec.data.rows import Cells, Picked, Ranking, Rows
from sensspec.errors import InputError, option
from sensspec.values.binning import band_names, round_quantiles
from sensspec.values.labels import Label, label_order

_TAG_COLUMN = Column(TAG, "column")

_SLICE_HISTOGRAM_BINS = 1_000


def count_for_listing(source: EngineSource) -> Rows:
    """Aggregate a source by prediction, with a way to fetch the rows that are to be listed."""
    query = replace(source.group_by, is_tagged=True)
    if not source.request.with_role("id"):
        query = with_slices_in_bands(query)
    counts = query.counts()
    finder = RowFinder.of(query, counts, source.counted, source.shown)
    rows, position = source.rows(counts), source.request.position
    if rows.id_column is None:
        return rows.chosen_by(position, finder.pick)
    return rows.numbered(position, finder.cells, is_ordered=False)  # to be joined in memory


@dataclass(frozen=True)
class RowFinder:
    """Fetches the source rows of some entries, given each entry's tag and number of rows."""

    frame: Frame
    tags: NDArray[Any]
    repeats: NDArray[np.int64]
    names: ColumnNames
    shown: ColumnNames

    @classmethod
    def of(
        cls, query: GroupBy, counts: GroupedCounts, names: ColumnNames, shown: ColumnNames
    ) -> "RowFinder":
        tags = np.array(values_at(_TAG_COLUMN, counts.arrays[TAG]), object)
        return cls(query.prepared, tags, counts.repeats, names, shown)

    def pick(self, rankings: Sequence[Ranking], top: int | None) -> Picked:
        """Fetch the `top` rows of the ranked entries, the most confident first."""
        entries = np.concatenate([each.entries for each in rankings])
        total = int(self.repeats[entries].sum())
        wanted = total if top is None else min(top, total)
        if wanted > group_by.MAX_KEYS:
            raise InputError(
                f"There are {total:,} errors of one kind, and at most {group_by.MAX_KEYS:,} are "
                f"collected. List the worst with {option('top', 100)}."
            )
        scores = {x.column: self.names[x.column] for x in rankings if x.column is not None}
        names = {_TAG_COLUMN: TAG, **scores, **self.shown}
        rows = self._rows_of(entries).select(*names.values(), confidence=self._confidence(rankings))
        if wanted < total:
            schema = rows.collect_schema()
            order = [TAG, *(name for name in self.shown.values() if not schema[name].is_nested())]
            first, is_highest = "confidence", True
            if len(rankings) == 1 and rankings[0].column:  # floats would round huge integers
                first, is_highest = self.names[rankings[0].column], rankings[0].slope > 0
            descending = [is_highest, *(False for _ in order)]
            rows = rows.sort(first, *order, descending=descending).head(wanted)
        found = self._fetch_expecting(rows, names, wanted)
        of_tag = {self.tags[at]: (at, each) for each in rankings for at in each.entries.tolist()}
        if not set(found[_TAG_COLUMN]) <= of_tag.keys():
            raise _frame_changed_error()
        own = [of_tag[tag] for tag in found[_TAG_COLUMN]]
        values = [x.column and found[x.column][row] for row, (_, x) in enumerate(own)]

        def place(row: int) -> tuple[Any, ...]:
            cells = (found[column][row] for column in (_TAG_COLUMN, *self.shown))
            return -own[row][1].confidence(values[row]), *map(_sort_key, cells)

        listed = sorted(range(wanted), key=place)
        cells = {column: [found[column][row] for row in listed] for column in self.shown}
        entries = np.array([own[row][0] for row in listed], np.intp)
        return Picked(entries, [values[row] for row in listed], cells)

    def cells(self, entries: NDArray[np.intp]) -> Cells:
        """Fetch the display-only columns of entries that are one row each."""
        if not self.shown or not len(entries):
            return dict.fromkeys(self.shown, ())
        names = {_TAG_COLUMN: TAG, **self.shown}
        rows = self._rows_of(entries).select(*names.values())
        found = self._fetch_expecting(rows, names, len(entries))
        row = {tag: at for at, tag in enumerate(found[_TAG_COLUMN])}
        return {c: [found[c][row[tag]] for tag in self.tags[entries]] for c in self.shown}

    def values_of(self, entries: NDArray[np.intp], column: Column) -> list[Label]:
        """Fetch a column's values, sorted, from all the rows that share these entries' tags."""
        if not (total := int(self.repeats[entries].sum())):
            return []
        if total > group_by.MAX_KEYS:
            raise InputError(
                f"{total:,} cases are newly wrong, and at most {group_by.MAX_KEYS:,} IDs are "
                "collected. Check a sample of the cases."
            )
        name = self.shown[column]
        found = self._fetch_expecting(self._rows_of(entries).select(name), {column: name}, total)
        return sorted((x for x in found[column] if x is not None), key=label_order)

    def _rows_of(self, entries: NDArray[np.intp]) -> Frame:
        wanted = in_subset(nw.col(TAG), set(self.tags[entries]), set(self.tags))
        return self.frame.filter(wanted)

    def _confidence(self, rankings: Sequence[Ranking]) -> nw.Expr:
        """Return the model's confidence in each row, by the ranking that has the row's entry."""
        parts = []
        for entries, column, slope, offset in rankings:
            own = (
                nw.col(f"{self.names[column]}_float") * slope + offset if column else float(offset)
            )
            is_own = is_among(nw.col(TAG), set(self.tags[entries]))
            parts.append(nw.when(is_own).then(own).otherwise(0.0))
        return nw.sum_horizontal(*parts)

    @staticmethod
    def _fetch_expecting(rows: Frame, names: ColumnNames, expected: int) -> dict[Column, list[Any]]:
        """Fetch columns, and refuse a frame that does not give the `expected` number of rows."""
        if rows.implementation.is_duckdb():
            rows = as_frame(with_utc_offsets(rows.to_native()))
        arrays = fetch(rows)
        found = {column: values_at(column, arrays[name]) for column, name in names.items()}
        if any(len(values) != expected for values in found.values()):
            raise _frame_changed_error()
        return found


def _frame_changed_error() -> InputError:
    return InputError(
        "The lazy frame gave other rows when it was read again, as it may if it samples or its "
        "source has changed. Collect it, or write it to a file, and give that."
    )


def _sort_key(value: Label | None) -> tuple[Any, ...]:
    return value is not None, label_order(value)


def with_slices_in_bands(query: GroupBy) -> GroupBy:
    """Replace each slice column that holds many distinct numbers with the index of its band.

    Sources that share such a column share its cuts.
    """
    frame, schema, bands = query.frame, query.frame.collect_schema(), {}
    cuts: dict[Column, list[float]] = {}
    for name, column in query.fields.items():
        if column.role != "slice" or not (schema[name].is_integer() or schema[name].is_float()):
            continue
        floats = _without_missing_codes(nw.col(name), column)
        if column not in cuts:
            is_many = has_many_values(query.sources.get(name, query.frame), name)
            cuts[column] = _quantile_cuts(query, floats) if is_many else []
        if own := cuts[column]:
            number = count_true(~floats.is_null(), *(floats >= cut for cut in own))
            frame, bands[name] = frame.with_columns(number.alias(name)), [None, *band_names(own)]
    return replace(query, frame=frame, bands=bands)


def _without_missing_codes(values: nw.Expr, column: Column) -> nw.Expr:
    floats, codes = as_floats(values), [*map(float, column.na_numbers)]
    return nw.when(~is_among(floats, codes)).then(floats) if codes else floats


def _quantile_cuts(query: GroupBy, floats: nw.Expr) -> list[float]:
    """Return round cut points at the quantiles of the cases in the rows that are complete."""
    frame, schema, cases = query.frame, query.frame.collect_schema(), dict[str, nw.Expr]()
    may_be_unread = query.request.naming.absent == "inconclusive"
    for name, column in query.fields.items():
        if column.traits.is_amount:
            frame = frame.filter(is_usable(_without_missing_codes(nw.col(name), column), column))
            cases |= {"cases": nw.col(name).cast(nw.Int64)} if column.role == "frequency" else {}
        elif not (column.traits.may_lack or (may_be_unread and column.traits.is_model_output)):
            frame = frame.filter(~as_comparable(nw.col(name), schema[name]).is_null())
    count = histogram_in_engine(frame.select(own=floats, **cases), "own", "own", *cases)
    sizes, values, _ = Quantiles.of(count, bins=_SLICE_HISTOGRAM_BINS).histogram
    finite = np.isfinite(values)
    return round_quantiles(values[finite], sizes[finite]) if finite.any() else []
