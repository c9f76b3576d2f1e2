"""The slices of the cases in which a model is shown to do worse than in the rest."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sensspec.counts.table import TN, Table, cell_of
from sensspec.data.cases import SingleTruthCases, TwoClassCases
from sensspec.data.rows import Coded
from sensspec.design.sample import Sample
from sensspec.inference.groups import (
    FEWEST_TO_JUDGE,
    GroupEstimate,
    _tests_against_rest,
    group_estimate,
)
from sensspec.kernels.counting import Codes
from sensspec.measures.catalogue import ACCURACY, RATES, SENSITIVITY
from sensspec.measures.measure import TableMeasure
from sensspec.measures.settings import Settings
from sensspec.stats.differences import holm
from sensspec.stats.estimate import Estimate
from sensspec.values.labels import Label


@dataclass(frozen=True)
class Slice:
    """The cases whose `column` holds this `value`, or lies in this band, against the `rest`.

    Where cases have several labels, the measure is that of this `label`.
    """

    column: str
    value: Label | None
    measure: str
    estimate: Estimate
    rest: Estimate
    p_adjusted: float
    label: Label | None = None


class SliceSearch(NamedTuple):
    """The slices `found` worse, the number `tried` in each column, and the number `too_small`."""

    found: tuple[Slice, ...]
    tried: dict[str, int]
    too_small: int


class Outcomes(NamedTuple):
    """The `cell` of each entry in a 2x2 table, and the `measures` that it is judged by."""

    cell: Codes
    sample: Sample
    uncounted: tuple[int, ...]
    measures: Sequence[TableMeasure]

    @classmethod
    def of(cls, cases: SingleTruthCases, name: str) -> "Outcomes":
        """Code a model's calls. With many classes, a right call on any real class is a TP."""
        right = cases.right(name)
        if isinstance(cases, TwoClassCases):
            measures = [SENSITIVITY] if cases.uncounted else RATES
            cell = cell_of(cases.truth, right == cases.truth)
            return cls(cell, cases.sample, cases.uncounted, measures)
        real = cases.truth < len(cases.classes.labels)
        cell = cell_of(real, right == real)
        if cases.classes.background:
            return cls(cell, cases.sample, (TN,), [SENSITIVITY])
        return cls(cell, cases.sample, (), [ACCURACY])


class _SlicedColumn:
    """The table of each slice of one column."""

    def __init__(self, outcomes: Outcomes, slices: Coded) -> None:
        self.values, self._uncounted = slices.values, outcomes.uncounted
        size = len(self.values)
        key, self._sample = outcomes.sample.pooled(
            slices.codes.astype(np.int64) * 4 + outcomes.cell, size * 4
        )
        self._slice, self._cell = np.divmod(key, 4)
        ends = np.cumsum(np.bincount(self._slice, minlength=size))
        parts = np.split(np.argsort(self._slice, kind="stable"), ends[:-1])
        self.tables = [self._table(part) for part in parts]

    def _table(self, index: Codes) -> Table:
        return Table(self._cell[index], self._sample.take(index), self._uncounted)

    def among(self, slices: Sequence[int]) -> Table:
        return self._table(np.isin(self._slice, slices))

    def without(self, one: int) -> Table:
        return self._table(self._slice != one)


class _Test(NamedTuple):
    label: Label | None
    column: str
    slice: int
    measure: TableMeasure
    estimate: Estimate
    p: float


def search_slices(
    tasks: Mapping[Label | None, tuple[Outcomes, Mapping[str, Coded]]], settings: Settings
) -> SliceSearch:
    """Test every slice of every column, in each label. The largest gap comes first.

    Holm's adjustment runs over all labels, columns, slices and measures.
    """
    sliced = {
        (label, name): _SlicedColumn(outcomes, slices)
        for label, (outcomes, columns) in tasks.items()
        for name, slices in columns.items()
    }
    tests = [
        _Test(label, name, *test)
        for (label, name), column in sliced.items()
        for measure in tasks[label][0].measures
        for test in _tests(column, measure, settings)
    ]
    found = []
    for test, p in zip(tests, holm([test.p for test in tests]), strict=True):
        if p < 1 - settings.level:
            column, measure = sliced[test.label, test.column], test.measure
            rest = measure.estimate(column.without(test.slice), settings)
            value = column.values[test.slice]
            found.append(
                Slice(test.column, value, measure.name, test.estimate, rest, p, test.label)
            )
    found.sort(key=lambda each: (each.estimate.value - each.rest.value, each.p_adjusted))
    every: dict[str, set[Label | None]] = {}
    tested: dict[str, set[Label | None]] = {name: set() for _, name in sliced}
    for (_, name), column in sliced.items():
        every.setdefault(name, set()).update(column.values)
    for test in tests:
        tested[test.column].add(sliced[test.label, test.column].values[test.slice])
    too_small = sum(len(every[name] - own) for name, own in tested.items() if len(every[name]) > 1)
    return SliceSearch(tuple(found), {name: len(own) for name, own in tested.items()}, too_small)


def _tests(
    column: _SlicedColumn, measure: TableMeasure, settings: Settings
) -> Iterator[tuple[int, TableMeasure, Estimate, float]]:
    """Test each slice against the rest, in which those too small to test still count."""

    def as_estimate(table: Table) -> GroupEstimate:
        return group_estimate(measure, table, measure.estimate(table, settings), settings)

    sizes = [table.cases_in(measure.within) for table in column.tables]
    members = {at: as_estimate(column.tables[at]) for at, size in enumerate(sizes) if size}
    small = [at for at, each in members.items() if not _can_be_tested(each)]
    large = {at: each for at, each in members.items() if _can_be_tested(each)}
    others = [as_estimate(column.among(small))] if small else []
    tests = _tests_against_rest([*large.values(), *others], settings.level)
    for place, (at, each) in enumerate(large.items()):
        if place in tests:
            yield at, measure, each.estimate, tests[place].p


def _can_be_tested(each: GroupEstimate) -> bool:
    return not math.isnan(each.estimate.lower) and (
        each.is_counted or each.cases >= FEWEST_TO_JUDGE
    )
