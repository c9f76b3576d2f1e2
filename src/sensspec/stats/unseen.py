"""Allowing for the unit that a sample has missed.

Under weights or clusters the variance comes from the sample, so one that lacks the bad cluster or
the heavy miss looks both better and surer than it should. Each limit therefore also holds with one
more unit added against it. This is our own adaptation of what Fay and Feuer (1997) do for weighted
rates. The unit's mass was chosen by simulation.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np

from sensspec.kernels.counting import Mask
from sensspec.stats.distributions import (
    Floats,
    Limits,
    beta_quantile,
    central_range,
    normal_cdf,
    stretched,
)
from sensspec.stats.estimate import Estimate
from sensspec.stats.sample import Sample

WITH_UNSEEN = "-unseen"  # ends the name of a method that allows for one
LIMITS_LEVEL = 0.95  # a unit's mass is the same whatever level is asked for
_CLEAR_LEAN, _MOST_LEAN = 2.0, 3.0  # in standard errors, and in large clusters


class Part(NamedTuple):
    """The part of a unit that goes against a figure.

    Where errors are rare everywhere, even a hard unit has few. So its part is that of cases `shift`
    standard deviations harder than the sample's limit for all, and at `most` so much.
    """

    most: float
    shift: float = math.inf

    def at(self, rate: float) -> float:
        if math.isinf(self.shift) or not 0 < rate < 1:
            return self.most
        return min(self.most, normal_cdf(NormalDist().inv_cdf(rate) + self.shift))


class Unit(NamedTuple):
    """An unseen unit is a part of the heaviest case or of a large cluster, whichever is more."""

    of_case: Part
    of_cluster: Part

    def mass(self, heaviest: Any, cluster: Any, rate: float = 1.0) -> Any:
        """`rate` is the sample's upper limit for the share of cases like the unit's."""
        return np.maximum(self.of_case.at(rate) * heaviest, self.of_cluster.at(rate) * cluster)

    def within(self, sample: Sample, within: Mask, limits: Limits) -> "Unseen":
        """For a mean over the cases `within`, which has these `limits` without it."""
        masses = sample.heaviest[within].max(), large_cluster(sample, within)
        shares = (self.mass(*masses, rate) for rate in (1 - limits[0], limits[1]))
        return Unseen(*map(float, shares)).times(1 / sample.mass[within].sum())


# A bad unit is seldom wholly out of order, and a bad cluster is seldom bad for one model alone.
IN_RATES = Unit(Part(0.75), Part(0.55, 0.7))
IN_RANKS = Unit(Part(0.5, 1.2), Part(0.25, 1.0))
IN_GATE_ON_RANKS = IN_RANKS._replace(of_cluster=Part(0.5, 1.0))
IN_RATE_DIFFERENCES = Unit(Part(0.75), Part(0.15))
IN_RANK_DIFFERENCES = Unit(Part(0.2), Part(0.06))
IN_PRECISION = Unit(Part(0.0), Part(0.12))


def large_cluster(sample: Sample, within: Mask) -> float:
    """The mean mass of the clusters `within`, each counted as it counts in a variance."""
    if sample.cluster is None or not within.any():
        return 0.0
    masses = np.bincount(sample.cluster[within], sample.mass[within])
    squares = (masses / masses.max()) ** 2
    return float(squares @ masses / squares.sum())


def size_lean(sample: Sample, within: Mask, against: Mask) -> float:
    """How many times a large cluster the unseen one is taken to be.

    That is 1, unless the larger clusters clearly have more of their cases `against` the figure.
    Then the cluster that a sample lacks is both larger and harder than any in it.
    """
    if sample.cluster is None:
        return 1.0
    cluster, count = sample.cluster[within], sample.count[within]
    cases, those = (np.bincount(cluster, each) for each in (count, count * against[within]))
    sizes, rates = np.log(cases[cases > 0]), those[cases > 0] / cases[cases > 0]
    if len(sizes) < 2 or min(np.ptp(sizes), np.ptp(rates)) < 1e-9:
        return 1.0
    z = np.corrcoef(sizes, rates)[0, 1] * math.sqrt(len(sizes) - 1)
    return float(np.clip(1 + z - _CLEAR_LEAN, 1, _MOST_LEAN))


class Unseen(NamedTuple):
    """The mass of the unit that would lower a figure, and of the one that would raise it.

    Each is a share of the mass that the figure is a mean over.
    """

    below: float = 0.0
    above: float = 0.0

    def times(self, factor: float) -> Self:
        return type(self)(self.below * factor, self.above * factor)

    def limits(self, value: float, variance: float, level: float) -> Limits:
        """For a mean of values from 0 to 1: a beta distribution is fitted with the unit added."""
        tail = (1 - level) / 2
        lower = _lower_limit(value, variance, self.below, tail)
        return lower, 1 - _lower_limit(1 - value, variance, self.above, tail)

    def widen(self, found: Estimate, variance: float) -> Estimate:
        if not any(self) or math.isnan(found.lower):
            return found
        limits = self.limits(found.value, variance, found.level)
        return with_limits(found, *limits)


def with_limits(found: Estimate, *limits: float) -> Estimate:
    """The estimate, stretched to the limits that an unseen unit gives."""
    lower, upper = stretched((found.lower, found.upper), *limits)
    method = str(found.method).removesuffix(WITH_UNSEEN) + WITH_UNSEEN
    return replace(found, lower=lower, upper=upper, method=method)


def widened_by_draws(found: Estimate, draws: Iterable[Floats]) -> Estimate:
    """Each set of `draws` is of the figure with one unseen unit added."""
    return with_limits(found, *(end for each in draws for end in central_range(each, found.level)))


def _lower_limit(value: float, variance: float, share: float, tail: float) -> float:
    mean = value / (1 + share)
    spread = (variance + (share * mean) ** 2) / (1 + share) ** 2
    if not (0 < mean < 1 and spread > 0):
        return value
    size = mean * (1 - mean) / spread
    return beta_quantile(tail, mean * size, (1 - mean) * size)
