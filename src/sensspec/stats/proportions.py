"""Intervals for a proportion. Counts may be fractions: effective sizes are."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, Self

from sensspec.kernels.counting import Mask
from sensspec.stats.distributions import Limits, beta_quantile, critical_value
from sensspec.stats.estimate import Estimate
from sensspec.stats.sample import Sample, shrinkage
from sensspec.stats.unseen import IN_RATES, LIMITS_LEVEL, Unseen

ONE_CLUSTER = "these cases all come from one cluster"
_KG = "korn-graubard"


def wilson(x: float, n: float, level: float) -> Limits:
    """Every proportion that a score test does not reject (Wilson 1927)."""
    z = critical_value(level)
    centre = (x + z * z / 2) / (n + z * z)
    reach = z * math.sqrt(max(x * (n - x) / n, 0) + z * z / 4) / (n + z * z)
    return (centre - reach if x > 0 else 0.0), (min(centre + reach, 1.0) if x < n else 1.0)


def clopper_pearson(x: float, n: float, level: float) -> Limits:
    """Every proportion that an exact binomial test does not reject (Clopper and Pearson 1934)."""
    return _beta_limits(x, n, level, below=0.0)


def jeffreys(x: float, n: float, level: float) -> Limits:
    """The middle of the posterior under Jeffreys' prior (Brown, Cai and DasGupta 2001)."""
    return _beta_limits(x, n, level, below=0.5)


INTERVALS: dict[str, Callable[[float, float, float], Limits]] = {
    "wilson": wilson,
    "clopper-pearson": clopper_pearson,
    "jeffreys": jeffreys,
}


class Share(NamedTuple):
    """A proportion under weights or clusters: as precise as `size` independent cases would be.

    `cases` and `units` are the real numbers of cases, and of clusters or else cases.
    """

    value: float
    size: float
    cases: float
    units: float
    unseen: Unseen
    has_variance: bool

    def times(self, factor: float) -> Self:
        """What so many times the data would give, if it were all like this."""
        size, cases, units = (each * factor for each in (self.size, self.cases, self.units))
        return self._replace(
            size=size, cases=cases, units=units, unseen=self.unseen.times(1 / factor)
        )

    def estimate(self, level: float) -> Estimate:
        """Korn and Graubard's interval, which is Clopper and Pearson's on the effective size."""
        size = self.size * (shrinkage(self.cases, self.units, level) if self.has_variance else 1)
        found = Estimate(self.value, *clopper_pearson(self.value * size, size, level), level, _KG)
        return self.unseen.widen(found, self.value * (1 - self.value) / size * self.has_variance)


def share(sample: Sample, hit: Mask, within: Mask, unseen: Unseen) -> Share:
    size, has_variance = sample.precision(hit, within)
    cases, units = int(sample.count[within].sum()), sample.units(within)
    return Share(share_of(sample, hit, within), size, cases, units, unseen, has_variance)


def seen_limits(sample: Sample, hit: Mask, within: Mask) -> Limits:
    """The limits that set the part of an unseen cluster; 0 and 1 where there are none."""
    if sample.cluster is None or sample.units(within) < 2:
        return 0.0, 1.0
    found = share(sample, hit, within, Unseen()).estimate(LIMITS_LEVEL)
    return found.lower, found.upper


def proportion(
    sample: Sample,
    hit: Mask,
    within: Mask,
    *,
    level: float,
    interval: str,
    undefined: str,
    unseen: Unseen | None = None,
) -> Estimate:
    """The share of the cases `within` that are a `hit`. Unless given, `unseen` is like them."""
    x, n = int(sample.count[hit & within].sum()), int(sample.count[within].sum())
    if sample.plain or n == 0:
        return plain_proportion(x, n, level, interval, undefined)
    if interval == _KG:
        unseen = Unseen()
    elif unseen is None:
        unseen = IN_RATES.within(sample, within, seen_limits(sample, hit, within))
    found = share(sample, hit, within, unseen)
    if math.isnan(found.size):
        return Estimate(found.value, level=level, note=ONE_CLUSTER, numerator=x, denominator=n)
    return replace(found.estimate(level), numerator=x, denominator=n, effective_size=found.size)


@lru_cache(maxsize=1 << 12)
def plain_proportion(x: int, n: int, level: float, interval: str, undefined: str) -> Estimate:
    if n == 0:
        return Estimate(math.nan, level=level, note=undefined, numerator=0, denominator=0)
    interval = "clopper-pearson" if interval == _KG else interval  # the same, for plain cases
    limits = INTERVALS[interval](x, n, level)
    return Estimate(x / n, *limits, level, interval, numerator=x, denominator=n)


def share_of(sample: Sample, hit: Mask, within: Mask) -> float:
    hits, misses = sample.mass[hit & within].sum(), sample.mass[~hit & within].sum()
    return float(hits / (hits + misses))


def _beta_limits(x: float, n: float, level: float, *, below: float) -> Limits:
    tail, above = (1 - level) / 2, 1 - below
    lower = beta_quantile(tail, x + below, n - x + above) if x > 0 else 0.0
    upper = beta_quantile(1 - tail, x + above, n - x + below) if x < n else 1.0
    return lower, upper
