"""Intervals for the ratio of two independent proportions, such as a likelihood ratio."""

import math

from sensspec.stats.distributions import Limits, boundary, critical_value
from sensspec.stats.estimate import Estimate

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
