"""Which groups or classes are shown to be worse than the rest, and which are too small to tell."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.models import ManyClasses, Model, WithCurve, WithMatrix, WithTable, class_sizes
from sensspec.counts.scarce_truth import PartlyVerified
from sensspec.counts.table import Table
from sensspec.design.shared_clusters import ClusterEffects, variance_factor
from sensspec.measures.case_costs import CaseCost
from sensspec.measures.catalogue import AUC
from sensspec.measures.curve_intervals import auc_as_grouped
from sensspec.measures.measure import Measure, TableMeasure
from sensspec.measures.resolution_error import auc_error_bound
from sensspec.measures.settings import Settings
from sensspec.stats.differences import holm
from sensspec.stats.distributions import Limits, critical_value
from sensspec.stats.estimate import Estimate
from sensspec.stats.homogeneity import shares_below_the_rest, values_below_the_rest
from sensspec.stats.methods import method_of

FEWEST_TO_JUDGE = 10
_ERROR_OF_NONE = math.sqrt(2)  # of the logarithm of a count of 0, taken as half a case
_MOST_SKEW, _LARGEST_LOG = 4, 300.0


class Member:
    """One group or class, as any measure sees it: all is read from the `estimate`'s interval.

    `bias` is the most that the value can be off for a reason other than chance.
    """

    bias, method, test, is_counted = 0.0, "normal", "cochran-q", False
    effects: ClusterEffects | None = None

    def __init__(self, measure: Measure, model: Model, estimate: Estimate) -> None:
        self.measure, self.estimate, self.unbiased = measure, estimate, estimate
        every = class_sizes(model).values()
        sizes = [size for size in every if size]
        self.cases = sum(sizes) if isinstance(model, ManyClasses) else min(every)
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

    def reach(self, z: float, settings: Settings) -> Limits:
        """How far the limits lie below and above the value, at the critical value `z`."""
        down, up = self.errors_for_groups(settings)
        return z * down, z * up

    def facing(
        self, other: "Member", z: float, settings: Settings
    ) -> tuple[float, float, float, float]:
        """This value and its reach down, and the other and its reach up, each at its worst bias."""
        down, up = self.reach(z, settings)[0], other.reach(z, settings)[1]
        return self.estimate.value - self.bias, down, other.estimate.value + other.bias, up

    @property
    def tested(self) -> "Member":
        """The member on the scale where it is tested against several others."""
        return self

    def from_tested(self, value: float) -> float:
        return value

    def _own_errors(self) -> tuple[float, float]:
        worse, better = self.errors
        return (better, worse) if self.measure.better == "lower" else (worse, better)


class Rate(Member):
    """A proportion. It has exact tests if it `is_counted`: its interval allows for nothing more."""

    method, test = "mover", "cochran-q-mover"

    def __init__(self, measure: TableMeasure, table: Table, estimate: Estimate) -> None:
        self.measure, self.estimate, self.cases = measure, estimate, estimate.denominator or 0
        self.table, self._cells, self.unbiased = table, (measure.hits, measure.within), estimate
        self.weight = sum(map(table.masses.item, measure.within))
        self.is_counted = not method_of(estimate).allows_for_unseen
        self.effects = _cluster_effects(measure, table) if self.cases else None

    def errors_for_groups(self, settings: Settings) -> tuple[float, float]:
        return self._own_errors()

    def effective(self, level: float) -> tuple[float, float]:
        return self.table.effective(*self._cells, level)


class Skewed(Member):
    """Any other measure of two classes. Each side of its interval gives the error on that side."""

    method, test = "mover", "cochran-q-mover"

    def errors_for_groups(self, settings: Settings) -> tuple[float, float]:
        """A prior can push drawn limits to one side of the value, which makes neither sure."""
        down, up = self._own_errors()
        return max(down, up / _MOST_SKEW), max(up, down / _MOST_SKEW)


class OfTable(Skewed):
    """One of a 2x2 table, whose slopes say how each cluster moves it."""

    def __init__(self, measure: TableMeasure, table: Table, estimate: Estimate) -> None:
        super().__init__(measure, table, estimate)
        if measure.costs:  # a mean over all the cases
            self.cases, self.weight = table.cases, table.masses.sum()
        self.effects = _cluster_effects(measure, table) if math.isfinite(estimate.value) else None


def _cluster_effects(measure: TableMeasure, table: Table) -> ClusterEffects | None:
    if not table.sample.is_clustered:
        return None
    value, influence, *_ = measure.statistic(table.cell, table.sample.mass)
    is_flat = np.abs(influence).max() * table.masses.sum() <= 1e-6 * abs(value)
    if is_flat and not measure.within:  # a perfect table has no slope but rounding
        return None
    return ClusterEffects.of(table.sample, influence)


class Ratio(OfTable):
    """A likelihood ratio or an odds ratio, whose errors are even on the log scale.

    A value of 0 or infinity is placed by its one finite limit.
    """

    @cached_property
    def tested(self) -> Member:
        found = self.estimate
        with np.errstate(divide="ignore"):
            value, lower, upper = np.log([found.value, found.lower, found.upper]).tolist()
        reach = critical_value(found.level) * _ERROR_OF_NONE
        if math.isinf(value):
            value = lower + reach if value > 0 else upper - reach
        lower = value - reach if math.isinf(lower) else lower
        upper = value + reach if math.isinf(upper) else upper
        logged = copy(self)
        logged.estimate = logged.unbiased = Estimate(value, lower, upper, found.level)
        return logged

    def from_tested(self, value: float) -> float:
        return math.exp(value)

    def _limits(self, z: float, settings: Settings) -> Limits:
        centre, (down, up) = self.tested.estimate.value, self.tested.errors_for_groups(settings)
        return math.exp(centre - z * down), math.exp(min(centre + z * up, _LARGEST_LOG))

    def reach(self, z: float, settings: Settings) -> Limits:
        value, (lower, upper) = self.estimate.value, self._limits(z, settings)
        return max(value - lower, 0.0), max(upper - value, 0.0)

    def facing(
        self, other: Member, z: float, settings: Settings
    ) -> tuple[float, float, float, float]:
        x, down, y, up = super().facing(other, z, settings)
        return (
            (self._limits(z, settings)[0], 0.0, y + up, 0.0) if math.isinf(x) else (x, down, y, up)
        )


class Auc(Member):
    """An AUC counts by the harmonic mean of its classes' sizes."""

    def __init__(self, curve: Curve, estimate: Estimate, settings: Settings) -> None:
        super().__init__(AUC, curve, estimate)
        self._curve, self.method, self.test = curve, "mover", "cochran-q-mover"
        if curve.has_both_classes:
            if curve.step or settings.auc_interval != "auto":
                usual = Settings(estimate.level, conventional=settings.conventional)
                self.unbiased = auc_as_grouped(curve, usual)
            if settings.auc_interval == "delong" and estimate.method:
                self.method, self.test = curve.variance_method, "cochran-q"
            self.bias, self.effects = auc_error_bound(curve), curve.cluster_effects
            self.weight = 1 / (1 / curve.area.positives + 1 / curve.area.negatives)

    def errors_for_groups(self, settings: Settings) -> tuple[float, float]:
        """DeLong's if he is asked for by name."""
        if settings.auc_interval == "delong":
            return (math.sqrt(self._curve.area.variance),) * 2
        return self._own_errors()


def member(measure: Measure, model: Model, estimate: Estimate, settings: Settings) -> Member:
    if measure is AUC and isinstance(model, WithCurve):
        return Auc(model.curve, estimate, settings)
    if isinstance(model, PartlyVerified) and isinstance(measure, TableMeasure):
        plain = model.plain_for(measure.hits, measure.within)
        if plain is not None or not measure.powers:
            return Rate(measure, plain, estimate) if plain else Skewed(measure, model, estimate)
    if isinstance(measure, CaseCost):
        return Skewed(measure, model, estimate)
    if isinstance(measure, TableMeasure) and measure.within:
        if isinstance(model, WithTable):
            return Rate(measure, model.table, estimate)
        if isinstance(model, WithMatrix) and measure.of_matrix:
            return Rate(measure, model.matrix.right_and_wrong(), estimate)
    if isinstance(measure, TableMeasure) and isinstance(model, WithTable):
        return (Ratio if measure.powers else OfTable)(measure, model.table, estimate)
    return (Skewed if isinstance(model, WithCurve) else Member)(measure, model, estimate)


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
    in at most 1 - `level` of studies. None is worse in a measure that has no better direction.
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
    some = [m.tested for m in tested.values()]
    if len(some) < 2 or some[0].measure.better is None:
        return {}
    merits, weights = np.array([(m.merit, m.weight) for m in some]).T
    sign = -1 if some[0].measure.better == "lower" else 1
    shared = variance_factor([m.effects for m in some])
    if rates := counted_rates(some):
        sizes, shift = np.array([rate.effective(level)[1] for rate in rates]) / shared, sign < 0
        rest, ps = shares_below_the_rest(merits + shift, sizes, weights)
        rest -= shift
    else:
        down, up = np.array([m.errors for m in some]).T * math.sqrt(shared)
        biases = np.array([m.bias for m in some])
        rest, ps = values_below_the_rest(merits, (down, up), biases, weights)
    rests = map(some[0].from_tested, (sign * rest).tolist())
    return dict(zip(tested, map(Lag, rests, ps.tolist()), strict=True))
