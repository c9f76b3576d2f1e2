"""Which groups or classes are shown to be worse than the rest, and which are too small to tell."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sensspec.jobs.contrasts import effective_counts
from sensspec.stats.differences import holm
from sensspec.stats.distributions import Floats, critical_value
from sensspec.stats.estimate import Estimate
from sensspec.stats.homogeneity import Moves, overlap, shares_below_the_rest, values_below_the_rest
from sensspec.tables.clustered_roc import ClusteredRoc
from sensspec.tables.estimation import among
from sensspec.tables.measure import Measure
from sensspec.tables.roc import Roc
from sensspec.tables.settings import Settings
from sensspec.tables.two_by_two import TwoByTwo

FEWEST_TO_JUDGE = 10


@dataclass(frozen=True)
class Rate:
    """A proportion in the table of one group or class."""

    table: TwoByTwo
    measure: Measure
    estimate: Estimate

    @property
    def cases(self) -> int:
        return self.estimate.denominator or 0

    @cached_property
    def counts(self) -> tuple[float, float]:
        return effective_counts(self.table, self.measure, self.estimate.level)

    @cached_property
    def moves(self) -> Moves:
        cell, sample = self.table._entries.cell, self.table._entries.sample
        if sample.cluster is None:
            return Moves()
        within = among(cell, self.measure.within)
        apart = (among(cell, self.measure.hits) - self.estimate.value) * within
        return Moves(sample.cluster, sample.mass * apart / sample.mass[within].sum())


@dataclass(frozen=True)
class Area:
    """The AUC of one group or class."""

    curve: Roc
    estimate: Estimate

    @property
    def cases(self) -> int:
        return min(side.cases for side in self.curve._classes)

    @property
    def moves(self) -> Moves:
        return self.curve._moves if isinstance(self.curve, ClusteredRoc) else Moves()


class Lag(NamedTuple):
    """The measure in all the other members together, and the p that this one is lower."""

    rest: float
    p: float


@dataclass(frozen=True)
class Standing:
    """The members by their positions. Those that are `worse` come lowest first."""

    values: Sequence[float]
    worse: Mapping[int, Lag]
    too_small: frozenset[int]

    @cached_property
    def worst_first(self) -> list[int]:
        """Those shown to be worse, the rest from the lowest, the too small, and the undefined."""

        def rank(i: int) -> tuple[bool, bool, bool, float]:
            undefined = math.isnan(self.values[i])
            return (
                i not in self.worse,
                undefined,
                i in self.too_small,
                0 if undefined else self.values[i],
            )

        return sorted(range(len(self.values)), key=rank)


def standings(
    members: Mapping[str, Sequence[Rate | Area | None]], level: float
) -> dict[str, Standing]:
    """The standing in each measure. A member that is None is not tested, and is not in the rest.

    Holm's adjustment runs over all members and measures, so that equal members are called worse
    in at most 1 - `level` of studies.
    """
    lags = {
        (name, i): lag for name, some in members.items() for i, lag in _lags(some, level).items()
    }
    adjusted = dict(zip(lags, holm([lag.p for lag in lags.values()]), strict=True))
    found = {}
    for name, some in members.items():
        values = [math.nan if each is None else each.estimate.value for each in some]
        shown = [i for i in range(len(some)) if adjusted.get((name, i), 1) < 1 - level]
        shown.sort(key=values.__getitem__)
        worse = {i: Lag(lags[name, i].rest, adjusted[name, i]) for i in shown}
        small = {i for i, each in enumerate(some) if each and 0 < each.cases < FEWEST_TO_JUDGE}
        found[name] = Standing(values, worse, frozenset(small - worse.keys()))
    return found


def _lags(members: Sequence[Rate | Area | None], level: float) -> dict[int, Lag]:
    usable = {i: m for i, m in enumerate(members) if m and not math.isnan(m.estimate.lower)}
    rates = {i: m for i, m in usable.items() if isinstance(m, Rate)}
    # The test of a rate is exact at any size, and that of an AUC is not.
    areas = {i: m for i, m in usable.items() if isinstance(m, Area) and m.cases >= FEWEST_TO_JUDGE}
    if len(tested := [*rates, *areas]) < 2:
        return {}
    rest, ps = _of_rates(list(rates.values())) if rates else _of_areas(list(areas.values()), level)
    return dict(zip(tested, map(Lag, rest.tolist(), ps.tolist()), strict=True))


def _of_rates(rates: Sequence[Rate]) -> tuple[Floats, Floats]:
    sizes = np.array([rate.counts[1] for rate in rates]) / overlap([rate.moves for rate in rates])
    masses = np.array([rate.table._cells[list(rate.measure.within)].sum() for rate in rates])
    return shares_below_the_rest(np.array([rate.estimate.value for rate in rates]), sizes, masses)


def _of_areas(areas: Sequence[Area], level: float) -> tuple[Floats, Floats]:
    curves = [area.curve for area in areas]
    found = [curve._auc_as_grouped(Settings(level)) for curve in curves]
    value, lower, upper = np.array([(e.value, e.lower, e.upper) for e in found]).T
    scale = math.sqrt(overlap([area.moves for area in areas])) / critical_value(level)
    biases = np.array([curve._auc_error_bound for curve in curves])
    # An AUC's precision goes with the harmonic mean of its classes' sizes.
    weights = np.array([1 / (1 / c._area.positives + 1 / c._area.negatives) for c in curves])
    errors = (value - lower) * scale, (upper - value) * scale
    return values_below_the_rest(value, errors, biases, weights)
