"""Tests of whether a statistic is the same in every group."""

import numpy as np
from numpy.typing import ArrayLike

from sensspec.stats.differences import fisher_p
from sensspec.stats.distributions import Floats, bisect_boundary, chi_square_p, normal_cdf

_SHUFFLES, _FEWEST_SHUFFLES, _MOST_DRAWS = 4_999, 499, 5_000_000
_FEWEST_EXPECTED = 5


def same_proportion(
    hits: ArrayLike, sizes: ArrayLike, *, whole: bool, seed: int
) -> tuple[float, str]:
    """Test that proportions are equal, by Pearson's statistic; return the p-value and method.

    With few cases the chi-square curve misleads, so `whole` counts are then tested exactly.
    """
    x, n = np.asarray(hits, np.float64), np.asarray(sizes, np.float64)
    pooled = x.sum() / n.sum()
    if not 0 < pooled < 1:
        return 1.0, "chi-square"

    def statistic(found: Floats) -> Floats:
        return np.asarray(((found - n * pooled) ** 2 / (n * pooled * (1 - pooled))).sum(axis=-1))

    sparse = n.min() * min(pooled, 1 - pooled) < _FEWEST_EXPECTED
    if whole and sparse and len(n) == 2:
        return fisher_p(int(x[0]), int(n[0]), int(x[1]), int(n[1])), "fisher"
    if whole and sparse and n.sum() < 1e9:  # NumPy's limit for these draws
        rng, seen, as_extreme = np.random.default_rng(seed), statistic(x) * (1 - 1e-12), 0
        shuffles = min(max(_MOST_DRAWS // len(n), _FEWEST_SHUFFLES), _SHUFFLES)
        for block in np.array_split(np.arange(shuffles), 1 + len(n) // 200):
            permuted = rng.multivariate_hypergeometric(n.astype(np.int64), int(x.sum()), len(block))
            as_extreme += int(np.count_nonzero(statistic(permuted.astype(np.float64)) >= seen))
        return (as_extreme + 1) / (shuffles + 1), "chi-square-permutation"
    p = chi_square_p(float(statistic(x)), len(n) - 1)
    return p, "chi-square" if whole else "chi-square-effective"


def same_value(values: Floats, errors: tuple[Floats, Floats], biases: Floats) -> float:
    """Return the p-value of Cochran's Q; for two AUCs, that of DeLong's unpaired test.

    `errors` are standard errors downwards and upwards, and each value takes the one that faces the
    centre. Each value may be off by up to its bias either way, and Q is the least that this allows.
    """

    def terms(centre: float, power: int) -> float:
        apart = np.clip(centre, values - biases, values + biases) - centre
        error = np.where(apart > 0, *errors)
        return float(
            np.divide(apart**power, error**2, np.zeros(len(apart)), where=apart != 0).sum()
        )

    centre = bisect_boundary(lambda x: terms(x, 1) > 0, values.min(), values.max())
    return chi_square_p(terms(centre, 2), len(values) - 1)


def shares_below_the_rest(shares: Floats, sizes: Floats, masses: Floats) -> tuple[Floats, Floats]:
    """Return, for each group, the others' proportion and a one-sided p that its own is lower.

    `sizes` are effective sizes and `masses` the groups' weights in the rest. The test is Fisher's,
    which is exact for whole counts; effective counts are rounded for it.
    """
    rest = _sum_of_others(masses * shares) / _sum_of_others(masses)
    rest_sizes = _sum_of_others(masses) ** 2 / _sum_of_others(masses**2 / sizes)
    ps = np.ones(len(shares))
    for i in np.flatnonzero(shares < rest):
        n1, n2 = max(round(sizes[i]), 1), max(round(rest_sizes[i]), 1)
        ps[i] = fisher_p(round(shares[i] * n1), n1, round(rest[i] * n2), n2, lower_tail=True)
    return rest, ps


def values_below_the_rest(
    values: Floats, errors: tuple[Floats, Floats], biases: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Return, for each group, the others' weighted mean and a one-sided p that it is lower.

    `errors` are standard errors downwards and upwards, read from each value's interval and
    combined as in MOVER (Zou and Donner 2008). Each value may be off by up to its bias.
    """
    total = _sum_of_others(weights)
    rest = _sum_of_others(weights * values) / total
    error = np.sqrt(errors[1] ** 2 + _sum_of_others((weights * errors[0]) ** 2) / total**2)
    shortfall = rest - values - biases - _sum_of_others(weights * biases) / total
    with np.errstate(all="ignore"):
        return rest, np.array([normal_cdf(-z) if z > 0 else 1.0 for z in shortfall / error])


def _sum_of_others(terms: Floats) -> Floats:
    """Return each term's leave-one-out sum. Subtracting from the total could lose digits."""
    before = np.concatenate([[0.0], np.cumsum(terms)[:-1]])
    after = np.concatenate([np.cumsum(terms[::-1])[-2::-1], [0.0]])
    return np.asarray(before + after)
