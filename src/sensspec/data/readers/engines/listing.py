"""Lazy frames whose errors are listed: counted as usual, then asked for the listed rows.

Rows have no number there, so an entry's rows are found again by its *key*: its values in all the
columns that were counted, as numbers or as text, which every engine compares alike.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import Column
from sensspec.data.readers.engines.frames import Frame, fetch
from sensspec.data.readers.engines.group_by import _as_rows, _collect, _floats, _group, _opened
from sensspec.data.readers.memory.shown import values_at
from sensspec.data.request import Request
from sensspec.data.rows import Cells, Rows
from sensspec.errors import InputError
from sensspec.values.labels import Label, label_order

Key: TypeAlias = tuple[Label | None, ...]

_FEW_KEYS = 8  # each gets a test of its own; Dask is very slow to plan many
_MOST_VALUES = 10_000  # in one test; more numbers are tested by their range, and more texts not
_MOST_TESTED = 20  # columns


def count_for_listing(data: Any, request: Request) -> Rows:
    frame, decode = _opened(data, request)
    names, schema = request.counted.columns, frame.collect_schema()
    parts = {f"{name}_key": _key(column, name, schema[name]) for column, name in names.items()}
    frame, keys = frame.with_columns(**parts), {Column(name, "match"): name for name in parts}
    grouped = _group(frame, {**names, **keys}, None).sort(*parts)  # so that ties keep one order
    counts = _collect(grouped, names, request)
    rows = _as_rows(counts, names, decode)
    labels = [at for at, column in enumerate(names) if column.is_label]
    finder = _Finder(frame, keys, labels, request.shown, counts, rows.counts)
    return rows.numbered(request.position, finder.fetch)


def _key(column: Column, name: str, dtype: Any) -> nw.Expr:
    values = nw.col(name)
    if column.role == "weight":  # all that matters here is whether the row counts
        counts = _floats(values) > 0
        for code in column.na_numbers:
            counts &= values != code
        return nw.when(counts).then(1).otherwise(0)
    if dtype.is_integer():
        return values
    return _floats(values) if dtype.is_float() else values.cast(nw.String)


@dataclass(frozen=True)
class _Finder:
    """`labels` are the places of the truth and the prediction in a key."""

    frame: Frame
    keys: Mapping[Column, str]
    labels: Sequence[int]
    shown: Mapping[Column, str]
    counts: Mapping[str, Any]
    repeats: NDArray[np.int64]

    def fetch(self, entries: NDArray[np.intp], rows: NDArray[np.int64]) -> Cells:
        if not self.shown or not len(entries):
            return dict.fromkeys(self.shown, ())
        keys = list(zip(*self._values(self.keys, self.counts, entries), strict=True))
        wanted, is_cut = dict(zip(keys, rows.tolist(), strict=True)), rows < self.repeats[entries]
        frame = self.frame.select(*self.keys.values(), *self.shown.values())
        queries = [
            frame.filter(self._is(keys[at])).sort(*self.shown.values()).head(int(rows[at]))
            for at in np.flatnonzero(is_cut)
        ]
        if whole := [keys[at] for at in np.flatnonzero(~is_cut)]:
            queries.append(frame.filter(self._may_be(whole)))
        found: dict[Key, list[Key]] = defaultdict(list)
        for query in queries:
            columns, known = fetch(query), set(found)
            own = (zip(*self._values(x, columns), strict=True) for x in (self.keys, self.shown))
            for key, cells in zip(*own, strict=True):
                if key in wanted and key not in known:
                    found[key].append(cells)
        if any(len(found[key]) != count for key, count in wanted.items()):
            raise InputError(
                "The lazy frame gave other rows when it was read again, as it may if it samples "
                "or its source has changed. Collect it, or write it to a file, and give that."
            )
        listed = (row for key in keys for row in sorted(found[key], key=_in_order))
        return dict(zip(self.shown, zip(*listed, strict=True), strict=True))

    @staticmethod
    def _values(
        names: Mapping[Column, str], arrays: Mapping[str, Any], at: NDArray[np.intp] | None = None
    ) -> list[list[Label | None]]:
        return [values_at(column, arrays[name], at) for column, name in names.items()]

    def _is(self, key: Key) -> nw.Expr:
        tests = (_among(name, {x}) for name, x in zip(self.keys.values(), key, strict=True))
        return nw.all_horizontal(*tests, ignore_nulls=False)

    def _may_be(self, keys: Sequence[Key]) -> nw.Expr:
        """Many keys are tested column by column, which can let some other rows through."""
        names = list(self.keys.values())
        if len(keys) <= _FEW_KEYS and len(names) <= _MOST_TESTED:
            return nw.any_horizontal(*map(self._is, keys), ignore_nulls=True)
        by_truth: dict[Label | None, list[Key]] = defaultdict(list)
        for key in keys:
            by_truth[key[0]].append(key)
        tests = []
        for part in by_truth.values() if len(by_truth) <= _FEW_KEYS else [keys]:
            columns = zip(names[:_MOST_TESTED], zip(*part, strict=True), strict=False)
            among = (_among(name, set(values)) for name, values in columns)
            tests.append(nw.all_horizontal(*among, ignore_nulls=False))
        test = nw.any_horizontal(*tests, ignore_nulls=True)
        pairs = [[key[at] for at in self.labels] for key in keys] if len(self.labels) == 2 else []
        if pairs and all(str(truth) != str(prediction) for truth, prediction in pairs):
            truth, prediction = (nw.col(names[at]).cast(nw.String) for at in self.labels)
            test &= (truth.fill_null("") != prediction.fill_null("")) | prediction.is_null()
        return test


def _among(name: str, values: set[Label | None]) -> nw.Expr:
    column, known = nw.col(name), [value for value in values if value is not None]
    if not known:
        return column.is_null()
    if len(known) <= _MOST_VALUES:
        test = column.is_in(known)
    elif isinstance(known[0], str):
        test = ~column.is_null()
    else:
        test = (column >= min(known)) & (column <= max(known))
    return test | column.is_null() if None in values else test


def _in_order(cells: Key) -> list[Any]:
    return [(value is not None, label_order(value)) for value in cells]
