"""Intervals for a proportion, for the ratio of two, and for one that an imperfect test measures.

Counts may be fractions, as effective sample sizes are.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import TypeAlias

from sensspec.stats.distributions import Limits, beta_quantile, bisect_boundary, critical_value
from sensspec.stats.estimate import Estimate

ONE_CLUSTER = "these cases all come from one cluster"
_MAX_LOG_RATIO = 80.0

Fraction: TypeAlias = tuple[float, float]  # hits and cases, which need not be whole


def wilson(x: float, n: float, level: float) -> Limits:
    """Return Wilson's (1927) score interval for `x` hits in `n` cases."""
    z = critical_value(level)
    centre = (x + z * z / 2) / (n + z * z)
    margin = z * math.sqrt(max(x * (n - x) / n, 0) + z * z / 4) / (n + z * z)
    return (centre - margin if x > 0 else 0.0), (min(centre + margin, 1.0) if x < n else 1.0)


def clopper_pearson(x: float, n: float, level: float) -> Limits:
    """Return Clopper and Pearson's (1934) exact binomial interval."""
    return _beta_limits(x, n, level, below=0.0)


def jeffreys(x: float, n: float, level: float) -> Limits:
    """Return the central posterior interval of Jeffreys' prior (Brown, Cai and DasGupta 2001)."""
    return _beta_limits(x, n, level, below=0.5)


INTERVALS: dict[str, Callable[[float, float, float], Limits]] = {
    "wilson": wilson,
    "clopper-pearson": clopper_pearson,
    "jeffreys": jeffreys,
}


@lru_cache(maxsize=1 << 12)
def plain_proportion(x: int, n: int, level: float, interval: str, undefined: str) -> Estimate:
    """Estimate x / n for independent, unweighted cases. `undefined` is the note if n is 0."""
    if n == 0:
        return Estimate(math.nan, level=level, note=undefined, numerator=0, denominator=0)
    if interval == "korn-graubard":  # the same, for plain cases
        interval = "clopper-pearson"
    limits = INTERVALS[interval](x, n, level)
    return Estimate(x / n, *limits, level, interval, numerator=x, denominator=n)


def _beta_limits(x: float, n: float, level: float, *, below: float) -> Limits:
    tail, above = (1 - level) / 2, 1 - below
    lower = beta_quantile(tail, x + below, n - x + above) if x > 0 else 0.0
    upper = beta_quantile(1 - tail, x + above, n - x + below) if x < n else 1.0
    return lower, upper


def log_interval(ratio: float, variance: float, level: float, df: float = math.inf) -> Limits:
    """Return a ratio's Wald interval from the `variance` of its logarithm (Simel et al. 1991)."""
    factor = math.exp(min(critical_value(level, df) * math.sqrt(variance), _MAX_LOG_RATIO))
    return ratio / factor, ratio * factor


def koopman(x1: float, n1: float, x2: float, n2: float, level: float) -> Limits:
    """Return Koopman's (1984) score interval for (x1 / n1) / (x2 / n2), even at 0 or infinity."""
    z = critical_value(level)

    def accepted(log_ratio: float) -> bool:
        ratio = math.exp(log_ratio)
        a, b, c = (n1 + n2) * ratio, ratio * (n1 + x2) + x1 + n2, x1 + x2
        p2 = 2 * c / (b + math.sqrt(max(b * b - 4 * a * c, 0)))
        p1 = ratio * p2
        variance = p1 * (1 - p1) / n1 + ratio * ratio * p2 * (1 - p2) / n2
        return (x1 / n1 - ratio * x2 / n2) ** 2 <= z * z * variance

    start = math.log(x1 * n2 / (x2 * n1)) if x1 and x2 else math.copysign(_MAX_LOG_RATIO, x1 - x2)
    return (
        math.exp(bisect_boundary(accepted, start, -_MAX_LOG_RATIO)) if x1 else 0.0,
        math.exp(bisect_boundary(accepted, start, _MAX_LOG_RATIO)) if x2 else math.inf,
    )


def mover_ratio_limits(top: Estimate, bottom: Estimate) -> Limits:
    """Return a ratio's limits from its parts', by MOVER on logarithms (Zou and Donner 2008).

    It is as cautious as the limits that it is given.
    """

    def least(a: Estimate, b: Estimate) -> float:
        if a.value == 0 or b.value == 0:
            return a.lower / b.upper
        margin = math.hypot(math.log(a.value / a.lower), math.log(b.upper / b.value))
        return a.value / b.value / math.exp(margin)

    inverse = least(bottom, top)
    return least(top, bottom), 1 / inverse if inverse else math.inf


def rogan_gladen(flagged: float, sensitivity: float, specificity: float) -> float:
    """Return the prevalence at which the share `flagged` tests positive. It can leave 0 to 1.

    >>> round(rogan_gladen(0.22, 0.9, 0.95), 10)  # 0.2 * 0.9 + 0.8 * 0.05 are flagged
    0.2
    """
    return (flagged + specificity - 1) / (sensitivity + specificity - 1)


def lang_reiczigel(flagged: Fraction, found: Fraction, cleared: Fraction, level: float) -> Limits:
    """Return Lang and Reiczigel's (2014) limits for a prevalence, not yet clipped to 0 to 1.

    They allow for sampling error in the share testing positive, sensitivity and specificity. Each
    is first moved towards a half, and the centre is then shifted for the skew of the ratio.
    """
    z = critical_value(level)
    (q, var_q), (se, var_se), (sp, var_sp) = (
        _with_variance(hits + added, cases + 2 * added)
        for (hits, cases), added in ((flagged, z * z / 2), (found, 1), (cleared, 1))
    )
    if se + sp <= 1:
        return -math.inf, math.inf
    p = rogan_gladen(q, se, sp)
    centre = p + 2 * z * z * (p * var_se - (1 - p) * var_sp)
    margin = z * math.sqrt(var_q + p**2 * var_se + (1 - p) ** 2 * var_sp) / (se + sp - 1)
    return centre - margin, centre + margin


def _with_variance(hits: float, cases: float) -> tuple[float, float]:
    share = hits / cases
    return share, share * (1 - share) / cases
