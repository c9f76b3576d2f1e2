"""Differences between two statistics: an interval, and a p-value that agrees with it."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from sensspec.stats.distributions import (
    Floats,
    Limits,
    bisect_boundary,
    critical_value,
    interval_hull,
    normal_cdf,
    percentile_interval,
    two_sided_p,
)
from sensspec.stats.estimate import Estimate

P_STEPS = 40  # of the search for a p-value, each of which halves its range


def tango(
    gains: float, losses: float, n: float, level: float, *, corrected: bool = False
) -> Estimate:
    """Return Tango's (1998) score interval for paired proportions; its test at 0 is McNemar's.

    Of `n` pairs, `gains` are hits of the first model alone and `losses` of the second alone.
    `corrected` adds a continuity correction of half a case.
    """
    variance = partial(tango_variance, gains, losses, n)
    method = "tango-corrected" if corrected else "tango"
    return _invert_score_test((gains - losses) / n, variance, level, method, corrected / 2 / n)


def tango_variance(gains: float, losses: float, n: float, delta: float) -> float:
    """Return the variance of a paired difference, if its true value is `delta`."""
    b = (2 * n - gains + losses) * delta - gains - losses
    lost = (math.sqrt(max(b * b + 8 * n * losses * delta * (1 - delta), 0)) - b) / (4 * n)
    return (2 * lost + delta * (1 - delta)) / n


def unpaired_variance(x1: float, n1: float, x2: float, n2: float, delta: float) -> float:
    """Return the variance of x1 / n1 - x2 / n2, if its true value is `delta`."""
    total = n1 + n2
    p2 = (x1 + x2) / total if delta == 0 else _constrained_mle(x1, n1, x2, n2, delta)
    p1 = p2 + delta
    return (p1 * (1 - p1) / n1 + p2 * (1 - p2) / n2) * total / max(total - 1, 1)


def miettinen_nurminen(x1: float, n1: float, x2: float, n2: float, level: float) -> Estimate:
    """Return Miettinen and Nurminen's (1985) score interval and test for x1 / n1 - x2 / n2."""
    total = n1 + n2
    if x1 + x2 > 0.6 * total:  # the same difference, in rates that floats hold more finely
        return miettinen_nurminen(n2 - x2, n2, n1 - x1, n1, level)
    variance = partial(unpaired_variance, x1, n1, x2, n2)
    return _invert_score_test(x1 / n1 - x2 / n2, variance, level, "miettinen-nurminen")


@lru_cache(maxsize=1 << 12)  # many small groups share few tables
def fisher_p(x1: int, n1: int, x2: int, n2: int, *, lower_tail: bool = False) -> float:
    """Return the two-sided p-value of Fisher's exact test of x1 / n1 against x2 / n2.

    With `lower_tail`, it is the chance of `x1` or fewer hits in the first sample.
    """
    hits, total = x1 + x2, n1 + n2
    centre = hits * n1 / total
    spread = math.sqrt(centre * (1 - hits / total) * n2 / max(total - 1, 1))
    if spread > 1e4:  # too many tables to list, and the normal curve is as good
        z = (x1 - centre) / spread
        return normal_cdf(z) if lower_tail else two_sided_p(z)
    window = 40 * spread + 200
    first, last = max(0, hits - n2, int(centre - window)), min(n1, hits, int(centre + window))
    if not first <= x1 <= last:
        return float(lower_tail and x1 > last)
    x = np.arange(first, last, dtype=np.float64)
    steps = np.log((n1 - x) * (hits - x) / ((x + 1) * (n2 - hits + x + 1)))
    logs = np.concatenate([[0.0], np.cumsum(steps)])
    chances = np.exp(logs - logs.max())
    as_extreme = (
        chances[: x1 - first + 1] if lower_tail else chances[logs <= logs[x1 - first] + 1e-7]
    )
    return float(as_extreme.sum() / chances.sum())


def wald_difference(
    value: float, variance: float, level: float, method: str, bias: float = 0, df: float = math.inf
) -> Estimate:
    """Return the Wald interval and test of a difference of AUCs that may be off by `bias`."""
    if not variance > 0:
        p = 1.0 if value == 0 else math.nan
        return Estimate(value, level=level, note="the sample shows no variance", p=p)
    error = math.sqrt(variance)
    margin = critical_value(level, df) * error + bias
    limits = max(value - margin, -1.0), min(value + margin, 1.0)
    return Estimate(
        value, *limits, level, method, p=two_sided_p(max(abs(value) - bias, 0) / error, df)
    )


def drawn_difference(value: float, sets: Iterable[Floats], level: float, method: str) -> Estimate:
    """Return a difference's percentile interval, wide enough for each set of its draws.

    `p` is twice the share of the draws on the other side of zero.
    """
    limits, p = (value, value), 0.0
    for each in sets:
        draws = each[~np.isnan(each)]
        against = int(np.count_nonzero(draws * np.sign(value) <= 0))
        p = max(p, min(1.0, 2 * (against + 1) / (len(draws) + 1)))
        limits = interval_hull(percentile_interval(draws, level), *limits)
    if p >= 1 - level:  # the quantile can stop one draw short of where the count does
        limits = interval_hull(limits, 0.0)
    return Estimate(value, *limits, level, method, p=p)


def mover_limits(
    parts: Sequence[Estimate], weights: Sequence[float], correlation: float = 0.0
) -> Limits:
    """Return a weighted sum's limits from those of its parts, by MOVER (Zou and Donner 2008).

    Only two parts can have a `correlation`.
    """

    def margin(distances: list[float]) -> float:
        shared = 2 * correlation * math.prod(distances) if correlation else 0.0
        return math.sqrt(max(math.hypot(*distances) ** 2 + shared, 0))

    pairs = list(zip(weights, parts, strict=True))
    value = sum(w * part.value for w, part in pairs)
    below = margin([w * (part.value - part.lower) for w, part in pairs])
    above = margin([w * (part.upper - part.value) for w, part in pairs])
    return value - below, value + above


def weighted_sum(
    parts: Callable[[float], Sequence[Estimate]],
    weights: Sequence[float],
    level: float,
    bias: float = 0.0,
    correlation: float = 0.0,
) -> Estimate:
    """Estimate a weighted sum by MOVER, from the estimates that `parts` gives at any level.

    `p` is one minus the level at which the interval meets zero. The sum may be off by up to `bias`
    either way.
    """
    found = parts(level)
    value = sum(w * part.value for w, part in zip(weights, found, strict=True))

    def leaves_out_zero(log_p: float) -> bool:
        lower, upper = mover_limits(parts(1 - math.exp(log_p)), weights, correlation)
        return lower > bias or upper < -bias

    lower, upper = mover_limits(found, weights, correlation)
    # The search starts from this level, so that p is on the side of it where the interval is.
    risk = math.log(1 - level)
    ends = (risk, min(-32.0, risk)) if lower > bias or upper < -bias else (-1e-9, risk)
    p = math.exp(bisect_boundary(leaves_out_zero, *ends, P_STEPS)) if abs(value) > bias else 1.0
    return Estimate(value, lower - bias, upper + bias, level, "mover", p=p)


def with_implied_p(difference: Estimate) -> Estimate:
    """Add the p-value of a normal test whose standard error is read from the limit that faces 0."""
    value = difference.value
    margin = value - difference.lower if value > 0 else difference.upper - value
    z = critical_value(difference.level) * value / margin if margin else math.inf * bool(value)
    return replace(difference, p=two_sided_p(z) if value else 1.0)


def holm(ps: Sequence[float], more: int = 0) -> list[float]:
    """Return Holm's (1979) adjusted p-values, in a family that has so many `more` tests.

    NaNs stay NaN, and do not count as tests.
    """
    order = sorted((i for i, p in enumerate(ps) if not math.isnan(p)), key=ps.__getitem__)
    adjusted, highest = [math.nan] * len(ps), 0.0
    for rank, index in enumerate(order):
        highest = max(highest, min(1.0, (len(order) + more - rank) * ps[index]))
        adjusted[index] = highest
    return adjusted


def _invert_score_test(
    value: float,
    variance: Callable[[float], float],
    level: float,
    method: str,
    correction: float = 0,
) -> Estimate:
    """Invert a score test, whose `variance` is a function of the hypothesised difference."""
    z = critical_value(level)

    def accepted(delta: float) -> bool:
        return max(abs(value - delta) - correction, 0) ** 2 <= z * z * variance(delta)

    beyond = abs(value) - correction
    p = two_sided_p(beyond / math.sqrt(variance(0.0))) if beyond > 0 else 1.0
    limits = bisect_boundary(accepted, value, -1.0), bisect_boundary(accepted, value, 1.0)
    return Estimate(value, *limits, level, method, p=p)


def _constrained_mle(x1: float, n1: float, x2: float, n2: float, delta: float) -> float:
    """Return the maximum likelihood estimate of p2 under the constraint p1 - p2 = `delta`.

    It is the middle root of a cubic. For rare hits the closed form cannot tell the two lower roots
    apart, so it gives only the highest, and dividing that out leaves a quadratic.
    """
    total = n1 + n2
    a = ((n1 + 2 * n2) * delta - total - x1 - x2) / total / 3
    b = ((n2 * delta - total - 2 * x2) * delta + x1 + x2) / total
    c = x2 * delta * (1 - delta) / total
    radius = math.sqrt(max(a * a - b / 3, 1e-100))
    cosine = min(max((a * b / 2 - a**3 - c / 2) / radius**3, -1.0), 1.0)
    highest = max(2 * radius * math.cos(math.acos(cosine) / 3) - a, 1e-100)
    centre = (b + c / highest) / highest / 2
    root = centre + math.sqrt(max(centre * centre + c / highest, 0))
    return min(max(root, 0.0, -delta), 1.0, 1 - delta)
