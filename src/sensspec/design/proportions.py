"""A proportion, and a paired difference of two, in a sample with weights or clusters.

Each is taken to be as precise as in some effective number of independent cases, which follows from
its linearised variance. The exact methods for counts then apply to that number.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sensspec.design.sample import Sample, shrinkage
from sensspec.kernels.counting import Mask
from sensspec.stats.differences import tango
from sensspec.stats.estimate import Estimate
from sensspec.stats.proportions import clopper_pearson


def share_of(sample: Sample, hit: Mask, within: Mask) -> float:
    """Return the weighted proportion of hits among the entries `within`."""
    hits, misses = sample.mass[hit & within].sum(), sample.mass[~hit & within].sum()
    return float(hits / (hits + misses))


@dataclass(frozen=True)
class Precision:
    """The effective sample `size` of a mean, which is NaN for a single cluster.

    `cases` is the real number, and `free_units` one more than the degrees of freedom. Unless the
    data `have_variance`, the size is Kish's.
    """

    size: float
    cases: float
    free_units: float
    have_variance: bool

    @classmethod
    def of(cls, sample: Sample, values: NDArray[Any], within: Mask) -> Self:
        size, have_variance = sample.precision(values, within)
        return cls(size, int(sample.count[within].sum()), sample.free_units(within), have_variance)

    def times(self, factor: float) -> Self:
        """Return the precision that so many times the data would give, if it were all like this."""
        size, cases, units = (each * factor for each in (self.size, self.cases, self.free_units))
        return replace(self, size=size, cases=cases, free_units=units)

    def size_at(self, level: float) -> float:
        """Return the effective size, after the cut for few degrees of freedom."""
        factor = shrinkage(self.cases, self.free_units, level) if self.have_variance else 1
        return self.size * factor


class SampledProportion(NamedTuple):
    """A proportion with its effective sample size."""

    value: float
    precision: Precision

    @classmethod
    def of(cls, sample: Sample, hit: Mask, within: Mask) -> Self:
        return cls(share_of(sample, hit, within), Precision.of(sample, hit, within))

    def times(self, factor: float) -> Self:
        return self._replace(precision=self.precision.times(factor))

    def variance(self, level: float) -> float:
        size = self.precision.size_at(level)
        return self.value * (1 - self.value) / size * self.precision.have_variance

    def estimate(self, level: float) -> Estimate:
        """Return Korn and Graubard's interval: Clopper and Pearson's, on the effective size."""
        size = self.precision.size_at(level)
        limits = clopper_pearson(self.value * size, size, level)
        return Estimate(self.value, *limits, level, "korn-graubard")


class PairedProportions(NamedTuple):
    """The discordant proportions: cases that only the first model hits, and only the second."""

    gained: float
    lost: float
    precision: Precision

    @classmethod
    def of(cls, sample: Sample, a: Mask, b: Mask, within: Mask) -> Self:
        gained, lost = share_of(sample, a & ~b, within), share_of(sample, b & ~a, within)
        return cls(gained, lost, Precision.of(sample, a.astype(np.int8) - b, within))

    def times(self, factor: float) -> Self:
        return self._replace(precision=self.precision.times(factor))

    def variance(self, level: float) -> float:
        spread = self.gained + self.lost - (self.gained - self.lost) ** 2
        return spread / self.precision.size_at(level) * self.precision.have_variance

    def estimate(self, level: float, *, corrected: bool = False) -> Estimate:
        """Return Tango's interval and test for their difference, on the effective size."""
        size = self.precision.size_at(level)
        found = tango(self.gained * size, self.lost * size, size, level, corrected=corrected)
        method = "tango-effective-corrected" if corrected else "tango-effective"
        return replace(found, method=method, effective_size=size)
