"""The area under a ROC curve: each case's influence on it, and its intervals.

A positive's *placement* is the share of negatives that it outscores, and a negative's the share of
positives that outscore it, with ties counting half. The AUC is the mean placement of either class,
and a case's influence is its placement minus the AUC, over its class's mass (DeLong et al. 1988).
"""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensspec.kernels.counting import Codes, Mask
from sensspec.kernels.ordering import sort_order, take_in_threads
from sensspec.stats.distributions import Limits, bisect_boundary, critical_value, interval_hull
from sensspec.stats.estimate import Estimate, Statistic

_ENOUGH_FOR_DELONG = 200
_FEW_MISRANKED = 6


class AucStatistics(NamedTuple):
    """An AUC, its variance, the effective sizes of the classes and the degrees of freedom."""

    value: float
    variance: float
    positives: float
    negatives: float
    df: float = math.inf

    @property
    def few_out_of_order(self) -> bool:
        """Whether few cases are misranked. The variance rests on those cases."""
        cases = min(self.positives, self.negatives)
        return cases * min(self.value, 1 - self.value) < _FEW_MISRANKED

    def times(self, factor: float) -> "AucStatistics":
        """Return the AUC's variance and sizes as they would be in `factor` times the data."""
        sizes = self.positives * factor, self.negatives * factor
        return AucStatistics(self.value, self.variance / factor, *sizes, (self.df + 1) * factor - 1)


def logit_newcombe_auc(
    area: AucStatistics, level: float, name: str, *, unsure: bool = False
) -> Estimate:
    """Return the AUC's logit interval, widened to Newcombe's where the variance is unreliable."""
    z, sizes = critical_value(level, area.df), (area.positives, area.negatives)
    if not (area.variance > 0 and 0 < area.value < 1):
        return Estimate(area.value, *_newcombe(area.value, *sizes, z), level, "newcombe")
    limits = logit_interval(area.value, area.variance, z)
    if min(area.positives, area.negatives) >= _ENOUGH_FOR_DELONG and not unsure:
        return Estimate(area.value, *limits, level, f"{name}-logit")
    limits = interval_hull(limits, *_newcombe(area.value, *sizes, z))
    return Estimate(area.value, *limits, level, f"{name}-logit-newcombe")


def auc_limits(area: AucStatistics, level: float) -> Limits:
    """Return the limits of `logit_newcombe_auc`, or 0 and 1 where a class lies in one cluster."""
    if area.df < 1:
        return 0.0, 1.0
    found = logit_newcombe_auc(area, level, "")
    return found.lower, found.upper


def wald_auc(area: AucStatistics, level: float, name: str) -> Estimate:
    """Return the symmetric interval, cut off at 0 and 1, that most software prints."""
    if not area.variance > 0:
        return Estimate(area.value, level=level, note="the sample shows no variance")
    margin = critical_value(level) * math.sqrt(area.variance)
    return Estimate(
        area.value, max(area.value - margin, 0), min(area.value + margin, 1), level, name
    )


def logit_interval(value: float, variance: float, z: float) -> Limits:
    """Return the Wald interval on the logit scale; `variance` is that of `value` itself."""
    factor = math.exp(min(z * math.sqrt(variance) / (value * (1 - value)), 80))
    odds = value / (1 - value)
    return odds / (odds + factor), odds / (odds + 1 / factor)


@lru_cache(maxsize=1 << 14)  # many small groups share few AUCs and sizes
def _newcombe(value: float, m: float, n: float, z: float) -> Limits:
    """Return Newcombe's (2006, method 5) score interval, for `m` positives and `n` negatives."""

    def accepted(t: float) -> bool:
        shape = 1 + ((m + n) / 2 - 1) * ((1 - t) / (2 - t) + t / (1 + t))
        return (t - value) ** 2 <= z * z * t * (1 - t) * shape / (m * n)

    return bisect_boundary(accepted, value, 0.0), bisect_boundary(accepted, value, 1.0)


def auc_statistic(score: NDArray[Any], positive: Mask, mass: NDArray[Any]) -> Statistic:
    """Return the AUC and each case's influence (DeLong et al. 1988). Both classes have cases."""
    return next(auc_statistics(score, positive, [mass]))


def auc_statistics(
    score: NDArray[Any], positive: Mask, masses: Iterable[NDArray[Any]]
) -> Iterator[Statistic]:
    """Yield `auc_statistic` under each of several weightings, from one sort of the scores."""
    order, ordered = sort_order(score)
    side = positive.take(order)
    starts = _run_starts(ordered, side)
    return (_auc_of_runs(order, side, starts, mass) for mass in masses)


def _auc_of_runs(order: Codes, side: Mask, starts: Codes, mass: NDArray[Any]) -> Statistic:
    lengths = np.diff(starts, append=len(side))
    hits = np.add.reduceat(side, starts, dtype=np.intp)
    if mass.strides == (0,):  # all alike, so there is nothing to put in order
        positives, negatives = hits * float(mass[0]), (lengths - hits) * float(mass[0])
    else:
        masses = take_in_threads(mass, order).astype(np.float64, copy=False)
        positives, negatives = (np.add.reduceat(masses * each, starts) for each in (side, ~side))
    below, under = np.cumsum(negatives), np.cumsum(positives)
    of_positives = (below - negatives / 2) / below[-1]
    of_negatives = 1 - (under - positives / 2) / under[-1]
    wins, losses = (
        float((positives * of_positives).sum()),
        float((positives * (1 - of_positives)).sum()),
    )
    auc = wins / (wins + losses)
    in_order = np.repeat((of_negatives - auc) / below[-1], lengths)
    in_order[np.flatnonzero(side)] = np.repeat((of_positives - auc) / under[-1], hits)
    influence = np.empty(len(side))
    influence[order] = in_order
    return Statistic(auc, influence)


def _run_starts(ordered: NDArray[Any], side: Mask) -> NDArray[np.intp]:
    """Return the start of each run of equal placements: ties, or neighbours of one class."""
    tied = ordered[1:] == ordered[:-1]
    cut = side[1:] != side[:-1]
    cut[1:] |= tied[:-1]
    cut[:-1] |= tied[1:]
    return np.flatnonzero(np.concatenate([[True], cut & ~tied]))


def standardized(area: float, limits: Limits) -> float:
    """Return a partial AUC on McClish's (1989) scale, where chance is 0.5 and perfect is 1."""
    low, high = limits
    chance = ((1 - low) ** 2 - (1 - high) ** 2) / 2
    return min((1 + (area - chance) / (high - low - chance)) / 2, 1.0)
