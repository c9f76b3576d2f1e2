"""The design of a reader study, in which both the readers and the cases are samples.

This is the method of Obuchowski and Rockette (1995), with Hillis's (2007) degrees of freedom and
the jackknife's covariances. Two readers covary through the cases that both of them read, so the
same formula serves where each reads only some of the cases.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sensspec.design.sample import Sample
from sensspec.kernels.counting import Codes, Mask
from sensspec.stats.distributions import Floats, critical_value
from sensspec.stats.estimate import Statistic


class Reading(NamedTuple):
    """What one reader read: each entry's `truth`, and the case or cluster that is its `unit`."""

    truth: Mask
    sample: Sample
    unit: Codes

    @classmethod
    def of(cls, truth: Mask, sample: Sample, case: Codes) -> Self:
        return cls(truth, sample, case if sample.cluster is None else sample.cluster)

    def deviations(self, influence: Floats) -> tuple[Codes, Floats]:
        """Return this reader's units, and how far leaving out each would move a statistic."""
        sizes = [len(np.unique(self.unit[side])) for side in (~self.truth, self.truth)]
        factors = np.array([size / max(size - 1, 1) for size in sizes])
        units, unit = np.unique(self.unit, return_inverse=True)
        effects = self.sample.mass * influence * factors[self.truth.view(np.uint8)]
        return units, np.bincount(unit, effects).astype(np.float64)


class Mean(NamedTuple):
    """A statistic's mean over `readers`. Its variance is NaN if there are fewer than two.

    `least_variance` is what it would have if every reading were independent of the others.
    """

    value: float
    readers: int
    variance: float = math.nan
    degrees_of_freedom: float = math.nan
    least_variance: float = 0.0

    def margin(self, level: float) -> float:
        return critical_value(level, self.degrees_of_freedom) * math.sqrt(self.variance)

    def least_margin(self, level: float) -> float:
        return critical_value(level) * math.sqrt(self.least_variance)


@dataclass(frozen=True, eq=False)
class ReaderDesign:
    """A multi-reader multi-case design. Its units are cases, unless they `are_clusters`.

    The runs of a recipe can take the place of readers, which `noun` then says.
    """

    readings: Sequence[Reading]
    noun: str = "reader"

    @property
    def are_clusters(self) -> bool:
        return self.readings[0].sample.is_clustered

    def mean(self, statistics: Sequence[Statistic]) -> Mean:
        """Average one statistic for each reader, leaving out those that are undefined."""
        pairs = zip(self.readings, statistics, strict=True)
        known = [(reading, each) for reading, each in pairs if not math.isnan(each.value)]
        values, readers = np.array([each.value for _, each in known]), len(known)
        if readers < 2:
            return Mean(float(values[0]) if readers else math.nan, readers)
        own = (reading.deviations(each.influence) for reading, each in known)
        unit, deviations = map(np.concatenate, zip(*own, strict=True))
        units, unit = np.unique(unit, return_inverse=True)
        if len(units) < 2:
            return Mean(float(values.mean()), readers)
        # The sum of the covariances between every two readers, without forming them.
        shared = float((np.bincount(unit, deviations) ** 2).sum() - deviations @ deviations)
        of_cases = max(shared * (len(units) - 1) / len(units) / (readers - 1), 0)
        of_readers = float(values.var(ddof=1))
        total = of_readers + of_cases
        # Hillis takes the covariances as known. Clusters are too few for that (Satterthwaite 1946).
        denominator = of_readers**2 / (readers - 1) + self.are_clusters * of_cases**2 / (
            len(units) - 1
        )
        df = total**2 / denominator if denominator > 1e-24 * total**2 else math.inf
        variance, least = total / readers if total > 1e-24 else 0.0, deviations @ deviations
        mean = float(values.mean()) if abs(values.mean()) > 1e-14 else 0.0  # differences may cancel
        return Mean(mean, readers, variance, df, float(least) / readers**2)
