"""The slices of the cases in which a model is shown to do worse than in the rest."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sensspec.counts.table import TN, Table, cell_of
from sensspec.data.cases import OfOneTruth, TwoClassCases
from sensspec.data.rows import Coded
from sensspec.design.sample import Sample
from sensspec.inference.standing import FEWEST_TO_JUDGE, Member, _lags, member
from sensspec.kernels.counting import Codes
from sensspec.measures.catalogue import ACCURACY, RATES, SENSITIVITY
from sensspec.measures.measure import TableMeasure
from sensspec.measures.settings import Settings
from sensspec.stats.differences import holm
from sensspec.stats.estimate import Estimate
from sensspec.values.labels import Label


@dataclass(frozen=True)
class Slice:
    """The cases whose `column` holds this `value`, or lies in this band, against the `rest`."""

    column: str
    value: Label | None
    measure: str
    estimate: Estimate
    rest: Estimate
    p_adjusted: float


class Search(NamedTuple):
    """Of the slices of each column, so many were `tried`, and so many were `too_small` for it."""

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
    def of(cls, cases: OfOneTruth, name: str) -> "Outcomes":
        """With many classes, a case of any class is a positive, and is found if it is right."""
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


class _Column:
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
    column: str
    slice: int
    measure: TableMeasure
    estimate: Estimate
    p: float


def search_slices(outcomes: Outcomes, columns: Mapping[str, Coded], settings: Settings) -> Search:
    """Holm's adjustment runs over all columns, slices and measures. The largest gap is first."""
    sliced = {name: _Column(outcomes, slices) for name, slices in columns.items()}
    tests = [
        test
        for name, column in sliced.items()
        for measure in outcomes.measures
        for test in _tests(name, column, measure, settings)
    ]
    adjusted = zip(tests, holm([test.p for test in tests]), strict=True)
    shown = [(test, p) for test, p in adjusted if p < 1 - settings.level]
    found = []
    for (name, at, measure, estimate, _), p in shown:
        rest = measure.estimate(sliced[name].without(at), settings)
        found.append(Slice(name, sliced[name].values[at], measure.name, estimate, rest, p))
    found.sort(key=lambda each: (each.estimate.value - each.rest.value, each.p_adjusted))
    tried = {name: len({t.slice for t in tests if t.column == name}) for name in columns}
    several = (name for name, column in sliced.items() if len(column.values) > 1)
    return Search(tuple(found), tried, sum(len(sliced[x].values) - tried[x] for x in several))


def _tests(
    name: str, column: _Column, measure: TableMeasure, settings: Settings
) -> Iterator[_Test]:
    """Slices that are too small for a test under weights or clusters still count in the rest."""

    def as_member(table: Table) -> Member:
        return member(measure, table, measure.estimate(table, settings), settings)

    sizes = [table.cases_in(measure.within) for table in column.tables]
    members = {at: as_member(column.tables[at]) for at, size in enumerate(sizes) if size}
    small = [at for at, each in members.items() if not _can_be_tested(each)]
    large = {at: each for at, each in members.items() if _can_be_tested(each)}
    others = [as_member(column.among(small))] if small else []
    lags = _lags([*large.values(), *others], settings.level)
    for place, (at, each) in enumerate(large.items()):
        if place in lags:
            yield _Test(name, at, measure, each.estimate, lags[place].p)


def _can_be_tested(each: Member) -> bool:
    return not math.isnan(each.estimate.lower) and (
        each.is_counted or each.cases >= FEWEST_TO_JUDGE
    )
