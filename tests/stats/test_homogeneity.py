import numpy as np
import pytest
from scipy import stats

from sensspec.design.shared_clusters import ClusterEffects, variance_factor
from sensspec.stats.homogeneity import same_proportion, same_value


def test_large_groups_get_pearsons_test():
    hits, sizes = np.array([40, 55, 70]), np.array([60, 70, 80])
    expected = stats.chi2_contingency([hits, sizes - hits]).pvalue
    assert same_proportion(hits, sizes, whole=True, seed=0) == (
        pytest.approx(expected),
        "chi-square",
    )


def test_two_small_groups_get_fishers_test():
    expected = stats.fisher_exact([[7, 1], [2, 5]]).pvalue
    assert same_proportion([7, 2], [8, 7], whole=True, seed=0) == (
        pytest.approx(expected),
        "fisher",
    )


def test_more_small_groups_get_a_permutation_test():
    # Of the 84 ways to deal three hits to nine cases, 3 put them all in one group.
    p, method = same_proportion([3, 0, 0], [3, 3, 3], whole=True, seed=0)
    assert (p, method) == (pytest.approx(3 / 84, abs=0.01), "chi-square-permutation")


def test_groups_without_a_miss_do_not_differ():
    assert same_proportion([5, 9], [5, 9], whole=True, seed=0)[0] == 1


def test_two_values_get_the_normal_test():
    """The higher value takes its error downwards, and the lower one its error upwards."""
    errors = np.array([0.03, 0.5]), np.array([0.5, 0.04])
    found = same_value(np.array([0.8, 0.7]), errors, np.zeros(2))
    assert found == pytest.approx(2 * stats.norm.sf(2))


def test_shared_clusters_scale_the_variance_of_a_difference_by_one_minus_their_correlation():
    cluster, (a, b) = np.arange(50), np.random.default_rng(0).normal(size=(2, 50))
    b += a
    a, b = a / np.linalg.norm(a), b / np.linalg.norm(b)
    assert variance_factor(
        [ClusterEffects(cluster, a), ClusterEffects(cluster, b)]
    ) == pytest.approx(1 - a @ b)
    assert variance_factor(
        [ClusterEffects(cluster, a), ClusterEffects(cluster + 50, b)]
    ) == pytest.approx(1)
