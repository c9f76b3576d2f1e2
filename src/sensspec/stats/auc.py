"""The area under a ROC curve: each case's influence on it, and its intervals.

A positive's *placement* is the share of negatives that it outscores, and a negative's the share of
positives that outscore it, with ties counting half. The AUC is the mean placement of either class,
and a case's influence is its placement minus the AUC, over its class's mass (DeLong et al. 1988).
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensspec.kernels.counting import Mask
from sensspec.kernels.ordering import sort_order, take_in_threads
from sensspec.stats.distributions import Limits, boundary, critical_value, stretched
from sensspec.stats.estimate import Estimate, Statistic

_ENOUGH_FOR_DELONG = 200
_FEW_OUT_OF_ORDER = 6


class Area(NamedTuple):
    """An AUC, its variance, the effective sizes of the classes and the degrees of freedom."""

    value: float
    variance: float
    positives: float
    negatives: float
    df: float = math.inf

    @property
    def few_out_of_order(self) -> bool:
        """Whether the cases out of order, on which the variance rests, are few."""
        cases = min(self.positives, self.negatives)
        return cases * min(self.value, 1 - self.value) < _FEW_OUT_OF_ORDER

    def times(self, factor: float) -> "Area":
        """What so many times the data would give, if it were all like this."""
        sizes = self.positives * factor, self.negatives * factor
        return Area(self.value, self.variance / factor, *sizes, (self.df + 1) * factor - 1)


def cautious_auc(area: Area, level: float, name: str, *, unsure: bool = False) -> Estimate:
    """The interval on the logit scale, widened to Newcombe's where the variance is unsure."""
    z, figures = critical_value(level, area.df), (area.value, area.positives, area.negatives)
    if not (area.variance > 0 and 0 < area.value < 1):
        return Estimate(area.value, *_newcombe(*figures, z), level, "newcombe")
    limits = logit_interval(area.value, area.variance, z)
    if min(area.positives, area.negatives) >= _ENOUGH_FOR_DELONG and not unsure:
        return Estimate(area.value, *limits, level, f"{name}-logit")
    limits = stretched(limits, *_newcombe(*figures, z))
    return Estimate(area.value, *limits, level, f"{name}-logit-newcombe")


def auc_limits(area: Area, level: float) -> Limits:
    """Those of `cautious_auc`; 0 and 1 where a class lies in one cluster."""
    if area.df < 1:
        return 0.0, 1.0
    found = cautious_auc(area, level, "")
    return found.lower, found.upper


def wald_auc(area: Area, level: float, name: str) -> Estimate:
    """The symmetric interval, cut off at 0 and 1, that most software prints."""
    if not area.variance > 0:
        return Estimate(area.value, level=level, note="the sample shows no variance")
    reach = critical_value(level) * math.sqrt(area.variance)
    return Estimate(area.value, max(area.value - reach, 0), min(area.value + reach, 1), level, name)


def logit_interval(value: float, variance: float, z: float) -> Limits:
    factor = math.exp(min(z * math.sqrt(variance) / (value * (1 - value)), 80))
    odds = value / (1 - value)
    return odds / (odds + factor), odds / (odds + 1 / factor)


@lru_cache(maxsize=1 << 14)  # many small groups share few AUCs and sizes
def _newcombe(value: float, m: float, n: float, z: float) -> Limits:
    """Every AUC within `z` of its own standard errors (Newcombe 2006, method 5)."""

    def accepted(t: float) -> bool:
        shape = 1 + ((m + n) / 2 - 1) * ((1 - t) / (2 - t) + t / (1 + t))
        return (t - value) ** 2 <= z * z * t * (1 - t) * shape / (m * n)

    return boundary(accepted, value, 0.0), boundary(accepted, value, 1.0)


def place(score: NDArray[Any], positive: Mask, mass: NDArray[Any]) -> Statistic:
    """Place each case among the other class (DeLong et al. 1988). Both classes have cases."""
    order, ordered = sort_order(score)
    side = positive.take(order)
    starts = _run_starts(ordered, side)
    lengths = np.diff(starts, append=len(side))
    hits = np.add.reduceat(side, starts, dtype=np.intp)
    if mass.strides == (0,):  # all alike, so there is nothing to put in order
        positives, negatives = hits * float(mass[0]), (lengths - hits) * float(mass[0])
    else:
        masses = take_in_threads(mass, order).astype(np.float64, copy=False)
        positives, negatives = (np.add.reduceat(masses * each, starts) for each in (side, ~side))
    below, under = np.cumsum(negatives), np.cumsum(positives)
    beaten = (below - negatives / 2) / below[-1]
    beating = 1 - (under - positives / 2) / under[-1]
    wins, losses = float((positives * beaten).sum()), float((positives * (1 - beaten)).sum())
    auc = wins / (wins + losses)
    in_order = np.repeat((beating - auc) / below[-1], lengths)
    in_order[np.flatnonzero(side)] = np.repeat((beaten - auc) / under[-1], hits)
    influence = np.empty(len(side))
    influence[order] = in_order
    return Statistic(auc, influence)


def _run_starts(ordered: NDArray[Any], side: Mask) -> NDArray[np.intp]:
    """Where the runs start whose cases are placed alike: ties, or neighbours of one class."""
    tied = ordered[1:] == ordered[:-1]
    cut = side[1:] != side[:-1]
    cut[1:] |= tied[:-1]
    cut[:-1] |= tied[1:]
    return np.flatnonzero(np.concatenate([[True], cut & ~tied]))


def standardized(area: float, limits: Limits) -> float:
    """McClish's (1989) scale, on which chance is 0.5 and perfect is 1."""
    low, high = limits
    chance = ((1 - low) ** 2 - (1 - high) ** 2) / 2
    return min((1 + (area - chance) / (high - low - chance)) / 2, 1.0)
