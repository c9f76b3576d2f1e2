"""The few quantiles and tail areas that we need.

SciPy is imported on first use: a report from counts needs only the normal distribution, and would
spend most of its time on that import.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from statistics import NormalDist
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Limits: TypeAlias = tuple[float, float]

_LARGE_SHAPE, _HUGE_SHAPE = 1e4, 1e9


@lru_cache
def critical_value(level: float, df: float = math.inf) -> float:
    """Return the two-sided quantile of the normal distribution, or of Student's t."""
    tail = (1 - level) / 2
    return -(NormalDist().inv_cdf(tail) if math.isinf(df) else float(_special().stdtrit(df, tail)))


def normal_cdf(z: float) -> float:
    return math.erfc(-z / math.sqrt(2)) / 2


def two_sided_p(z: float, df: float = math.inf) -> float:
    if math.isinf(df):
        return math.erfc(abs(z) / math.sqrt(2))
    return float(2 * _special().stdtr(df, -abs(z)))


def beta_quantile(share: float, a: float, b: float) -> float:
    """Return a quantile of the Beta(a, b) distribution.

    SciPy's inverse is far off in places, such as a = 1000 with a huge b. So its answer is checked
    against the distribution function, and found by bisection if wrong. Where a and b are both huge
    both lose digits, and the normal curve with Cornish and Fisher's term for skewness is closer.
    """
    if min(a, b) > _HUGE_SHAPE:
        z, mean = NormalDist().inv_cdf(share), a / (a + b)
        spread = math.sqrt(mean * (1 - mean) / (a + b + 1))
        return mean + z * spread + (z * z - 1) * (1 - 2 * mean) / (3 * (a + b))
    special = _special()
    if a > b and a > _LARGE_SHAPE:  # the answer lies near 1, and floats are finer near 0
        return 1 - beta_quantile(1 - share, b, a)
    found = float(special.betaincinv(a, b, share))
    if abs(special.betainc(a, b, found) - share) <= 1e-9 * min(share, 1 - share):
        return found
    return math.exp(
        bisect_boundary(lambda x: special.betainc(a, b, math.exp(x)) < share, -750.0, 0.0)
    )


def gamma_quantile(share: float, mean: float, variance: float) -> float:
    if not (mean > 0 and variance > 0):
        return mean
    return float(_special().gammaincinv(mean / variance * mean, share)) * variance / mean


def logit(risk: Any) -> Floats:
    return np.asarray(_special().logit(risk))


def expit(logits: Any) -> Floats:
    return np.asarray(_special().expit(logits))


def chi_square_p(statistic: float, df: int) -> float:
    return float(_special().chdtrc(df, statistic))


def binomial_tail(least: Any, trials: Any, chance: float) -> Any:
    """Return the chance of `least` or more successes, for numbers or arrays."""
    inside = _special().betainc(np.maximum(least, 1), np.maximum(trials - least + 1, 1), chance)
    return np.where(least <= 0, 1.0, np.where(least > trials, 0.0, inside))


def bisect_boundary(
    holds: Callable[[float], bool], inside: float, outside: float, steps: int = 64
) -> float:
    """Find by bisection where `holds` turns false, from `inside` to `outside` (both untried)."""
    for _ in range(steps):
        middle = (inside + outside) / 2
        if middle in (inside, outside):
            break
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return (inside + outside) / 2


def percentile_interval(draws: Floats, level: float) -> Limits:
    """Return the equal-tailed percentile interval of the draws, ignoring NaNs."""
    ordered = np.sort(draws[~np.isnan(draws)])
    if not len(ordered):
        return math.nan, math.nan
    skipped = int((1 - level) / 2 * len(ordered) + 1e-9)
    return float(ordered[skipped]), float(ordered[-1 - skipped])


def bias_corrected_range(draws: Floats, value: float, level: float) -> Limits:
    """Return the union of the percentile and the bias-corrected interval (Efron 1981)."""
    ordered, normal = np.sort(draws[~np.isnan(draws)]), NormalDist()
    if not len(ordered):
        return math.nan, math.nan
    bias = normal.inv_cdf((int(np.searchsorted(ordered, value)) + 0.5) / (len(ordered) + 1))
    z, last = critical_value(level), len(ordered) - 1
    corrected = (float(ordered[round(last * normal.cdf(2 * bias + side))]) for side in (-z, z))
    return interval_hull(percentile_interval(ordered, level), *corrected)


def interval_hull(limits: Limits, *values: float) -> Limits:
    """Return the least interval that holds both `limits` and `values`."""
    return min([limits[0], *values]), max([limits[1], *values])


def _special() -> Any:
    from scipy import special

    return special
