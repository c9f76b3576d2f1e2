"""Intervals for a proportion, for the ratio of two, and for one that an imperfect test measures.

Counts may be fractions, as effective sample sizes are.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import TypeAlias

from sensspec.stats.distributions import Limits, beta_quantile, boundary, critical_value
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


_LOG_REACH = 80.0


def log_interval(ratio: float, variance: float, level: float, df: float = math.inf) -> Limits:
    """The Wald interval of the ratio's logarithm, whose `variance` is given (Simel et al. 1991)."""
    factor = math.exp(min(critical_value(level, df) * math.sqrt(variance), _LOG_REACH))
    return ratio / factor, ratio * factor


def koopman(x1: float, n1: float, x2: float, n2: float, level: float) -> Limits:
    """The score interval for (x1 / n1) / (x2 / n2), which exists at 0 and infinity too.

    Koopman (1984).
    """
    z = critical_value(level)

    def accepted(log_ratio: float) -> bool:
        ratio = math.exp(log_ratio)
        a, b, c = (n1 + n2) * ratio, ratio * (n1 + x2) + x1 + n2, x1 + x2
        p2 = 2 * c / (b + math.sqrt(max(b * b - 4 * a * c, 0)))
        p1 = ratio * p2
        variance = p1 * (1 - p1) / n1 + ratio * ratio * p2 * (1 - p2) / n2
        return (x1 / n1 - ratio * x2 / n2) ** 2 <= z * z * variance

    start = math.log(x1 * n2 / (x2 * n1)) if x1 and x2 else math.copysign(_LOG_REACH, x1 - x2)
    return (
        math.exp(boundary(accepted, start, -_LOG_REACH)) if x1 else 0.0,
        math.exp(boundary(accepted, start, _LOG_REACH)) if x2 else math.inf,
    )


def recovered_ratio(top: Estimate, bottom: Estimate) -> Limits:
    """A ratio's limits from those of its two parts: MOVER on the log scale (Zou and Donner 2008).

    It is as cautious as the limits that it is given.
    """

    def least(a: Estimate, b: Estimate) -> float:
        if a.value == 0 or b.value == 0:
            return a.lower / b.upper
        reach = math.hypot(math.log(a.value / a.lower), math.log(b.upper / b.value))
        return a.value / b.value / math.exp(reach)

    inverse = least(bottom, top)
    return least(top, bottom), 1 / inverse if inverse else math.inf


Fraction: TypeAlias = tuple[float, float]  # hits and cases, which need not be whole


def rogan_gladen(flagged: float, sensitivity: float, specificity: float) -> float:
    """The prevalence at which this share is flagged. It can lie outside 0 to 1.

    >>> round(rogan_gladen(0.22, 0.9, 0.95), 10)  # 0.2 * 0.9 + 0.8 * 0.05 are flagged
    0.2
    """
    return (flagged + specificity - 1) / (sensitivity + specificity - 1)


def lang_reiczigel(flagged: Fraction, found: Fraction, cleared: Fraction, level: float) -> Limits:
    """Limits that allow for chance in all three samples, not yet cut to 0 to 1.

    Each share is first moved towards a half, and the centre is then shifted for the skew of the
    ratio (Lang and Reiczigel 2014).
    """
    z = critical_value(level)
    (q, of_q), (se, of_se), (sp, of_sp) = (
        _with_variance(hits + added, cases + 2 * added)
        for (hits, cases), added in ((flagged, z * z / 2), (found, 1), (cleared, 1))
    )
    if se + sp <= 1:
        return -math.inf, math.inf
    p = rogan_gladen(q, se, sp)
    centre = p + 2 * z * z * (p * of_se - (1 - p) * of_sp)
    reach = z * math.sqrt(of_q + p**2 * of_se + (1 - p) ** 2 * of_sp) / (se + sp - 1)
    return centre - reach, centre + reach


def _with_variance(hits: float, cases: float) -> tuple[float, float]:
    share = hits / cases
    return share, share * (1 - share) / cases
