"""The power of the tests that a study will use, and the sizes for a power or a width."""

import math
from bisect import bisect_left
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sensspec.stats.auc import AucStatistics
from sensspec.stats.differences import tango_variance, unpaired_variance
from sensspec.stats.distributions import binomial_tail, bisect_boundary, critical_value
from sensspec.stats.proportions import wilson

_MOST_CASES = 10**12
_LONGEST_DIP, _USUAL_DIP = 20_000, 12
_MOST_OUTCOMES = 48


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


def cases_from_which(power_at: Callable[[int], float], power: float) -> int | None:
    """Return a size from which the next few all have this power, which rises in a sawtooth."""
    size = fewest(lambda cases: power_at(cases) >= power, 2)
    while size and (short := [x for x in range(size, size + _USUAL_DIP) if power_at(x) < power]):
        if size > _LONGEST_DIP:
            break
        size = short[-1] + 1
    return size


def paired_power(
    difference: float, disagree: float, margin: float, z: float, cases: int, *, corrected: bool
) -> float:
    """Return the chance that Tango's lower limit, at the critical value `z`, is above -`margin`."""

    def given(discordant: int) -> float:
        def passes(gains: int) -> bool:
            beyond = (2 * gains - discordant - corrected / 2) / cases + margin
            variance = tango_variance(gains, discordant - gains, cases, -margin)
            return beyond > z * math.sqrt(max(variance, 0))

        least = bisect_left(range(discordant + 1), True, key=passes)
        return _at_least(least, discordant, min(max((1 + difference / disagree) / 2, 0), 1))

    return _binomial_mean(given, cases, disagree)


def unpaired_power(rate: float, against: float, margin: float, z: float, cases: int) -> float:
    """Return the same chance for Miettinen and Nurminen's limit, with `cases` for each test."""

    def given(other: int) -> float:
        def passes(hits: int) -> bool:
            variance = unpaired_variance(hits, cases, other, cases, -margin)
            return (hits - other) / cases + margin > z * math.sqrt(max(variance, 0))

        return _at_least(bisect_left(range(cases + 1), True, key=passes), cases, rate)

    return _binomial_mean(given, cases, against)


def _at_least(hits: int, cases: int, rate: float) -> float:
    return 1.0 if hits <= 0 else 0.0 if hits > cases else float(binomial_tail(hits, cases, rate))


def _binomial_mean(function: Callable[[int], float], cases: int, rate: float) -> float:
    """Return the mean of a function of a binomial count, over its likely values or evenly some."""
    from scipy.special import gammaln, xlog1py, xlogy

    reach = 4.5 * math.sqrt(cases * rate * (1 - rate)) + 3
    step = math.ceil(2 * reach / _MOST_OUTCOMES) | 1  # an odd step takes odd and even counts alike
    counts = np.arange(
        max(int(cases * rate - reach), 0), min(int(cases * rate + reach), cases) + 1, step
    )
    logs = xlogy(counts, rate) + xlog1py(cases - counts, -rate)
    logs -= gammaln(counts + 1) + gammaln(cases - counts + 1)
    return float(
        np.average(list(map(function, counts.tolist())), weights=np.exp(logs - logs.max()))
    )


def expected_auc(auc: float, positives: float, negatives: float) -> AucStatistics:
    """Return an AUC with Hanley and McNeil's (1982) variance. The rarer class varies more."""
    rarer, other = sorted((positives, negatives))
    small, large = sorted(((1 - auc) / (2 - auc), auc / (1 + auc)))
    variance = auc * (1 - auc) * (1 + (rarer - 1) * small + (other - 1) * large) / (rarer * other)
    return AucStatistics(auc, variance, positives, negatives)
