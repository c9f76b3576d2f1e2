"""How many cases it takes."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sensspec.stats.distributions import binomial_tail, boundary, critical_value
from sensspec.stats.proportions import wilson

_MOST = 10**12
_LONGEST_DIP = 20_000


def fewest(enough: Callable[[int], bool], start: int = 1) -> int | None:
    """The least whole number from `start` that is `enough`, or None if none is within reach."""
    low, high = start - 1, start
    while not enough(high):
        if high > _MOST:
            return None
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


def hits_to_show(floor: float, cases: NDArray[np.int64], risk: float) -> NDArray[np.int64]:
    """The fewest hits among `cases` that show a rate above `floor`; one too many if none do.

    This is the critical value of the exact binomial test, and also the rank of the score that
    makes a guaranteed threshold (Tong, Feng and Li 2018).
    """
    low, high = np.zeros_like(cases), cases + 1
    while (high - low > 1).any():
        middle = (low + high) // 2
        shown = binomial_tail(middle, cases, floor) <= risk
        low, high = np.where(shown, low, middle), np.where(shown, middle, high)
    return high


def fewest_to_show(floor: float, risk: float) -> int:
    """The fewest cases that can show a rate above `floor`, which they do by all being hits."""
    return math.ceil(math.log(risk) / math.log(floor) - 1e-9) if floor > 0 else 1


def power_of(
    rate: float, floor: float, cases: NDArray[np.int64], risk: float
) -> NDArray[np.float64]:
    """The chance that the exact binomial test shows a true `rate` to be above `floor`."""
    return np.asarray(binomial_tail(hits_to_show(floor, cases, risk), cases, rate))


def cases_for_power(rate: float, floor: float, power: float, risk: float) -> tuple[int, int] | None:
    """The fewest cases with this power, and the number from which more cases never lose it.

    They differ because the power of an exact test rises in a sawtooth.
    """
    near = fewest(lambda n: power_of(rate, floor, np.array([n]), risk)[0] >= power)
    if near is None:
        return None
    reach = min(int(8 / (rate - floor)) + 20, _LONGEST_DIP)
    cases = np.arange(max(1, near - reach), near + reach)
    enough = power_of(rate, floor, cases, risk) >= power
    first = int(cases[enough][0])
    return first, int(cases[~enough].max(initial=first - 1)) + 1


def wilson_half_width(rate: float, cases: float, level: float) -> float:
    lower, upper = wilson(rate * cases, cases, level)
    return (upper - lower) / 2


def wald_half_width(rate: float, cases: float, level: float) -> float:
    return critical_value(level) * math.sqrt(rate * (1 - rate) / cases)


def cases_for_width(half_width_at: Callable[[float], float], half_width: float) -> float:
    """The cases, not rounded, at which an interval shrinks to `half_width`."""
    return math.exp(boundary(lambda x: half_width_at(math.exp(x)) > half_width, -20.0, 80.0))
