"""Sample sizes for the power of an exact binomial test, or for the width of an interval."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sensspec.stats.distributions import binomial_tail, bisect_boundary, critical_value
from sensspec.stats.proportions import wilson

_MOST_CASES = 10**12
_LONGEST_DIP = 20_000


def fewest(enough: Callable[[int], bool], start: int = 1) -> int | None:
    """Return the least whole number from `start` that is `enough`, or None past about 10^12."""
    low, high = start - 1, start
    while not enough(high):
        if high > _MOST_CASES:
            return None
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


def binomial_critical_value(
    floor: float, cases: NDArray[np.int64], risk: float
) -> NDArray[np.int64]:
    """Return the fewest hits that show a rate above `floor`, or `cases` + 1 if none do.

    This is the critical value of the exact binomial test at alpha `risk`, and also the rank of the
    score that makes a guaranteed threshold (Tong, Feng and Li 2018).
    """
    low, high = np.zeros_like(cases), cases + 1
    while (high - low > 1).any():
        middle = (low + high) // 2
        shown = binomial_tail(middle, cases, floor) <= risk
        low, high = np.where(shown, low, middle), np.where(shown, middle, high)
    return high


def fewest_to_show(floor: float, risk: float) -> int:
    """Return the fewest cases that, if all are hits, show a rate above `floor` at this alpha."""
    return math.ceil(math.log(risk) / math.log(floor) - 1e-9) if floor > 0 else 1


def power_of(
    rate: float, floor: float, cases: NDArray[np.int64], risk: float
) -> NDArray[np.float64]:
    """Return the power of the exact binomial test that a true `rate` is above `floor`."""
    return np.asarray(binomial_tail(binomial_critical_value(floor, cases, risk), cases, rate))


def cases_for_power(rate: float, floor: float, power: float, risk: float) -> tuple[int, int] | None:
    """Return the least sample size with this power, and the least from which all have it.

    They differ because the power of an exact test rises in a sawtooth.
    """
    near = fewest(lambda n: power_of(rate, floor, np.array([n]), risk)[0] >= power)
    if near is None:
        return None
    window = min(int(8 / (rate - floor)) + 20, _LONGEST_DIP)
    cases = np.arange(max(1, near - window), near + window)
    enough = power_of(rate, floor, cases, risk) >= power
    first = int(cases[enough][0])
    return first, int(cases[~enough].max(initial=first - 1)) + 1


def wilson_half_width(rate: float, cases: float, level: float) -> float:
    lower, upper = wilson(rate * cases, cases, level)
    return (upper - lower) / 2


def wald_half_width(rate: float, cases: float, level: float) -> float:
    return critical_value(level) * math.sqrt(rate * (1 - rate) / cases)


def cases_for_width(half_width_at: Callable[[float], float], half_width: float) -> float:
    """Return the sample size, not rounded, at which an interval shrinks to `half_width`."""
    return math.exp(bisect_boundary(lambda x: half_width_at(math.exp(x)) > half_width, -20.0, 80.0))
