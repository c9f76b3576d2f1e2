"""Allowing for the unit that a sample has missed.

Under weights or clusters the variance comes from the sample, so one that lacks the bad cluster or
the heavy miss looks both better and surer than it should. Each limit therefore also holds with one
more unit added against it. This is our own adaptation of what Fay and Feuer (1997) do for weighted
rates. The unit's mass was chosen by simulation.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from sensspec.kernels.counting import Mask
from sensspec.stats.distributions import Floats, Limits, beta_quantile, central_range, stretched
from sensspec.stats.estimate import Estimate
from sensspec.stats.sample import Sample

WITH_UNSEEN = "-unseen"  # ends the name of a method that allows for one


class Unit(NamedTuple):
    """An unseen unit's mass, as a part of the heaviest case's or of the largest cluster's."""

    of_case: float
    of_cluster: float

    def mass(self, heaviest: Any, cluster: Any) -> Any:
        return np.maximum(self.of_case * heaviest, self.of_cluster * cluster)

    def mass_within(self, sample: Sample, within: Mask) -> float:
        heaviest = sample.heaviest[within].max(initial=0)
        return float(self.mass(heaviest, largest_cluster(sample, within)))


# A bad unit is seldom wholly out of order, and a bad cluster is seldom bad for one model alone.
IN_RATES = Unit(0.75, 0.4)
IN_RANKS = Unit(0.5, 0.2)
IN_RATE_DIFFERENCES = Unit(0.75, 0.2)
IN_RANK_DIFFERENCES = Unit(0.3, 0.1)
IN_CURVES = Unit(0.25, 0.12)
IN_PRECISION = Unit(0.0, 0.08)


def largest_cluster(sample: Sample, within: Mask) -> float:
    """The most mass that any one cluster has `within`; 0 without clusters."""
    if sample.cluster is None:
        return 0.0
    return float(np.bincount(sample.cluster[within], sample.mass[within]).max(initial=0))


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
    return replace(found, lower=lower, upper=upper, method=f"{found.method}{WITH_UNSEEN}")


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
