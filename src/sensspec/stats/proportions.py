"""Intervals for a proportion. Counts may be fractions: effective sizes are."""

import math
from collections.abc import Callable
from functools import lru_cache

from sensspec.stats.distributions import Limits, beta_quantile, critical_value
from sensspec.stats.estimate import Estimate

ONE_CLUSTER = "these cases all come from one cluster"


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


@lru_cache(maxsize=1 << 12)
def plain_proportion(x: int, n: int, level: float, interval: str, undefined: str) -> Estimate:
    if n == 0:
        return Estimate(math.nan, level=level, note=undefined, numerator=0, denominator=0)
    interval = (
        "clopper-pearson" if interval == "korn-graubard" else interval
    )  # the same, for plain cases
    limits = INTERVALS[interval](x, n, level)
    return Estimate(x / n, *limits, level, interval, numerator=x, denominator=n)


def _beta_limits(x: float, n: float, level: float, *, below: float) -> Limits:
    tail, above = (1 - level) / 2, 1 - below
    lower = beta_quantile(tail, x + below, n - x + above) if x > 0 else 0.0
    upper = beta_quantile(1 - tail, x + above, n - x + below) if x < n else 1.0
    return lower, upper
