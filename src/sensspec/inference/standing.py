"""Which groups or classes are shown to be worse than the rest, and which are too small to tell."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.models import ManyClasses, Model, WithCurve, WithMatrix, WithTable, class_sizes
from sensspec.counts.table import Table, among
from sensspec.measures.catalogue import AUC
from sensspec.measures.curve_intervals import auc_as_grouped
from sensspec.measures.measure import Measure, TableMeasure
from sensspec.measures.resolution_error import auc_error_bound
from sensspec.measures.settings import Settings
from sensspec.stats.differences import holm
from sensspec.stats.distributions import critical_value
from sensspec.stats.estimate import Estimate
from sensspec.stats.homogeneity import (
    Influence,
    overlap,
    shares_below_the_rest,
    values_below_the_rest,
)
from sensspec.stats.unseen import WITH_UNSEEN

FEWEST_TO_JUDGE = 10


class Member:
    """One group or class, as any measure sees it: all is read from the `estimate`'s interval.

    `bias` is the most that the value can be off for a reason other than chance.
    """

    bias, influence, method, is_counted = 0.0, Influence(), "normal", False

    def __init__(self, measure: Measure, model: Model, estimate: Estimate) -> None:
        self.measure, self.estimate, self.unbiased = measure, estimate, estimate
        sizes = [size for size in class_sizes(model).values() if size]
        fewest = min(class_sizes(model).values())
        self.cases = sum(sizes) if isinstance(model, ManyClasses) else fewest
        self.weight = 1 / sum(1 / size for size in sizes) if sizes else 0.0

    @property
    def merit(self) -> float:
        return -self.estimate.value if self.measure.better == "lower" else self.estimate.value

    @property
    def errors(self) -> tuple[float, float]:
        """The standard errors that the interval implies, towards worse and towards better."""
        found, z = self.unbiased, critical_value(self.unbiased.level)
        below, above = (found.value - found.lower) / z, (found.upper - found.value) / z
        return (above, below) if self.measure.better == "lower" else (below, above)

    def errors_for_groups(self, settings: Settings) -> tuple[float, float]:
        """Downwards and upwards, for a test of all groups at once and for the gap between two."""
        return max(self.errors), max(self.errors)

    def _own_errors(self) -> tuple[float, float]:
        worse, better = self.errors
        return (better, worse) if self.measure.better == "lower" else (worse, better)


class Rate(Member):
    """A proportion. It has exact tests if it `is_counted`: its interval allows for nothing more."""

    method = "mover"

    def __init__(self, measure: TableMeasure, table: Table, estimate: Estimate) -> None:
        self.measure, self.estimate, self.cases = measure, estimate, estimate.denominator or 0
        self.table, self._cells, self.unbiased = table, (measure.hits, measure.within), estimate
        self.weight = table.masses[list(measure.within)].sum()
        self.is_counted = not str(estimate.method).endswith(WITH_UNSEEN)
        if table.sample.cluster is not None and self.cases:
            within = among(table.cell, measure.within)
            apart = (among(table.cell, measure.hits) - estimate.value) * within
            effect = table.sample.mass * apart / self.weight
            self.influence = Influence(table.sample.cluster, effect)

    def errors_for_groups(self, settings: Settings) -> tuple[float, float]:
        return self._own_errors()

    def effective(self, level: float) -> tuple[float, float]:
        return self.table.effective(*self._cells, level)


class Auc(Member):
    """An AUC counts by the harmonic mean of its classes' sizes."""

    def __init__(self, curve: Curve, estimate: Estimate) -> None:
        super().__init__(AUC, curve, estimate)
        self._curve, self.method = curve, "mover"
        if curve.has_both_classes:
            is_default = "logit" in str(estimate.method) or "newcombe" in str(estimate.method)
            if curve.step or not is_default:
                self.unbiased = auc_as_grouped(curve, Settings(estimate.level))
            if estimate.method == curve.variance_method:
                self.method = curve.variance_method
            self.bias, self.influence = auc_error_bound(curve), curve.influence
            self.weight = 1 / (1 / curve.area.positives + 1 / curve.area.negatives)

    def errors_for_groups(self, settings: Settings) -> tuple[float, float]:
        """DeLong's if he is asked for by name."""
        if settings.auc_interval == "delong":
            return (math.sqrt(self._curve.area.variance),) * 2
        return self._own_errors()


def member(measure: Measure, model: Model, estimate: Estimate) -> Member:
    if measure is AUC and isinstance(model, WithCurve):
        return Auc(model.curve, estimate)
    if isinstance(measure, TableMeasure) and measure.within:
        if isinstance(model, WithTable):
            return Rate(measure, model.table, estimate)
        if isinstance(model, WithMatrix) and measure.of_matrix:
            return Rate(measure, model.matrix.right_and_wrong(), estimate)
    return Member(measure, model, estimate)


def counted_rates(members: Sequence[Member]) -> list[Rate]:
    return [each for each in members if isinstance(each, Rate) and each.is_counted]


class Lag(NamedTuple):
    """The measure in all the other members together, and the p that this one is worse."""

    rest: float
    p: float


@dataclass(frozen=True)
class Standing:
    """The members by their positions. Those that are `worse` come worst first.

    `worst_first` has these, then the rest from the worst, then the too small and the undefined.
    """

    values: Sequence[float]
    worse: Mapping[int, Lag]
    too_small: frozenset[int]
    worst_first: Sequence[int]


def standings(
    members: Mapping[Measure, Sequence[Member | None]], level: float
) -> dict[Measure, Standing]:
    """The standing in each measure. A member that is None is not tested, and is not in the rest.

    Holm's adjustment runs over all members and measures, so that equal members are called worse
    in at most 1 - `level` of studies.
    """
    lags = {(m, i): lag for m, some in members.items() for i, lag in _lags(some, level).items()}
    adjusted = dict(zip(lags, holm([lag.p for lag in lags.values()]), strict=True))
    found = {}
    for measure, some in members.items():
        order = lowest_first([math.nan if each is None else each.merit for each in some])
        shown = [i for i in order if adjusted.get((measure, i), 1) < 1 - level]
        worse = {i: Lag(lags[measure, i].rest, adjusted[measure, i]) for i in shown}
        few = {i for i, each in enumerate(some) if each and 0 < each.cases < FEWEST_TO_JUDGE}
        small = few.difference(shown)
        values = [math.nan if each is None else each.estimate.value for each in some]
        order.sort(key=lambda i: (i not in worse, math.isnan(values[i]), i in small))
        found[measure] = Standing(values, worse, frozenset(small), order)
    return found


def lowest_first(values: Sequence[float]) -> list[int]:
    """The positions of the values from the lowest up, with the undefined ones last."""
    order: list[int] = np.argsort(values, kind="stable").tolist()
    return order


def _lags(members: Sequence[Member | None], level: float) -> dict[int, Lag]:
    usable = {i: m for i, m in enumerate(members) if m and not math.isnan(m.estimate.lower)}
    # The test of a rate is exact at any size, and the others are not.
    tested = {i: m for i, m in usable.items() if m.is_counted or m.cases >= FEWEST_TO_JUDGE}
    if len(some := list(tested.values())) < 2:
        return {}
    merits, weights = np.array([(m.merit, m.weight) for m in some]).T
    sign = -1 if some[0].measure.better == "lower" else 1
    shared = overlap([m.influence for m in some])
    if rates := counted_rates(some):
        sizes, shift = np.array([rate.effective(level)[1] for rate in rates]) / shared, sign < 0
        rest, ps = shares_below_the_rest(merits + shift, sizes, weights)
        rest -= shift
    else:
        down, up = np.array([m.errors for m in some]).T * math.sqrt(shared)
        biases = np.array([m.bias for m in some])
        rest, ps = values_below_the_rest(merits, (down, up), biases, weights)
    return dict(zip(tested, map(Lag, (sign * rest).tolist(), ps.tolist()), strict=True))
