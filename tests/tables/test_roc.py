import math
import pickle

import numpy as np
import pytest

import sensspec
from sensspec import InputError, TwoByTwo
from sensspec.counts.curve import Score
from sensspec.design.sample import Sample
from sensspec.stats.auc import auc_statistic

Z = 1.959963984540054


def rows(seed, size=90, prevalence=0.3, digits=1):
    rng = np.random.default_rng(seed)
    truth = rng.random(size) < prevalence
    return truth, (rng.normal(size=size) + truth).round(digits), rng


def by_counting_pairs(truth, score, weight):
    """The AUC and the variance of DeLong et al. (1988), with weights as shares of each class."""
    wins = np.sign(score[truth, None] - score[~truth]) / 2 + 0.5
    a, b = (weight[side] / weight[side].sum() for side in (truth, ~truth))
    auc = a @ wins @ b
    parts = (a, wins @ b), (b, a @ wins)
    return auc, sum(
        ((w * (placed - auc)) ** 2).sum() * len(w) / (len(w) - 1) for w, placed in parts
    )


def estimates(curve):
    partial = (curve.partial_auc(**{focus: (0.7, 1)}) for focus in ("specificity", "sensitivity"))
    return [curve.auc(), curve.average_precision(), *partial]


def figures(curve):
    return np.array([[each.value, each.lower, each.upper] for each in estimates(curve)])


@pytest.mark.parametrize("prevalence", [0.2, 0.8])
@pytest.mark.parametrize("digits", [0, 1, 9])
@pytest.mark.parametrize("weighted", [False, True])
def test_auc_and_variance_equal_those_from_counting_pairs(prevalence, digits, weighted):
    truth, score, rng = rows(digits, 300, prevalence, digits)
    weight = rng.lognormal(size=300) if weighted else None
    sample = Sample(Sample.ones(300), weight, weight**2 if weighted else None)
    expected = pytest.approx(by_counting_pairs(truth, score, sample.mass), rel=1e-10)
    found = sensspec.roc(truth, score, weight=weight).auc(interval="delong")
    assert (found.value, ((found.value - found.lower) / Z) ** 2) == expected
    placed = auc_statistic(score, truth, sample.mass)
    assert (placed.value, sample.two_sample_variance(placed.influence, truth)) == expected


def test_a_curve_of_many_blocks_agrees_with_ranks():
    from scipy.stats import rankdata

    truth, score, _ = rows(1, 200_000, 0.5, 5)
    among_all = rankdata(score)
    a, b = (
        (among_all[side] - rankdata(score[side])) / np.count_nonzero(~side)
        for side in (truth, ~truth)
    )
    found = sensspec.roc(truth, score).auc(interval="delong")
    assert found.value == pytest.approx(a.mean(), rel=1e-12)
    variance = a.var(ddof=1) / len(a) + b.var(ddof=1) / len(b)
    assert found.upper - found.value == pytest.approx(Z * math.sqrt(variance), rel=1e-8)


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_each_point_is_the_table_at_its_threshold(direction):
    truth, score, _ = rows(2)
    curve = sensspec.roc(truth, score, direction=direction)
    points = curve.points()
    assert curve.at("nobody") == sensspec.two_by_two(truth, np.zeros(90, bool))
    for index, threshold in list(enumerate(points.threshold))[1:]:
        flagged = score >= threshold if direction == "higher" else score <= threshold
        listed = TwoByTwo(**{cell: points[cell][index] for cell in ("tp", "fp", "fn", "tn")})
        assert curve.at(threshold) == listed == sensspec.two_by_two(truth, flagged)


def test_only_the_order_of_the_scores_matters():
    truth, score, rng = rows(3)
    order, expected = rng.permutation(90), figures(sensspec.roc(truth, score))
    turned = sensspec.roc(truth[order], -np.exp(score[order]), direction="lower")
    np.testing.assert_allclose(figures(turned), expected)


def test_swapping_the_classes_mirrors_the_curve():
    truth, score, _ = rows(4)
    auc, _, by_specificity, by_sensitivity = figures(sensspec.roc(truth, score))
    swapped = figures(sensspec.roc(~truth, score, direction="lower"))
    assert swapped[0] == pytest.approx(auc)
    assert swapped[2:, 0] == pytest.approx([by_sensitivity[0], by_specificity[0]])


def test_a_count_equals_repeated_rows():
    truth, score, rng = rows(5)
    times = rng.integers(0, 4, 90)
    counted = sensspec.roc(truth, score, frequency=times)
    repeated = sensspec.roc(truth.repeat(times), score.repeat(times))
    assert counted == repeated
    np.testing.assert_allclose(figures(counted), figures(repeated))


@pytest.mark.parametrize("weighted", [False, True])
def test_curves_add_compare_and_pickle(weighted):
    truth, score, rng = rows(6)
    weight = rng.lognormal(size=90)
    whole, *parts = (
        sensspec.roc(truth[at], score[at], weight=weight[at] if weighted else None)
        for at in (slice(None), *np.array_split(np.arange(90), 7))
    )
    assert whole == pickle.loads(pickle.dumps(sum(parts))) != sum(parts[1:])
    np.testing.assert_allclose(figures(sum(parts)), figures(whole))


def test_curves_of_two_directions_do_not_add():
    with pytest.raises(InputError, match="direction"):
        sensspec.roc([0, 1], [1, 2]) + sensspec.roc([0, 1], [1, 2], direction="lower")


@pytest.mark.parametrize("factor", [1e-50, 7, 1e50])
def test_scaling_all_weights_changes_nothing(factor):
    truth, score, rng = rows(7)
    weight = rng.lognormal(size=90)
    a, b = (sensspec.roc(truth, score, weight=w) for w in (weight, weight * factor))
    np.testing.assert_allclose(figures(a), figures(b))


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize(
    "neighbours",
    [
        np.array([0.1, np.nextafter(np.float16(0.1), np.float16(1))], np.float16),
        np.array([0.1, np.nextafter(np.float32(0.1), np.float32(1))], np.float32),
        np.array([2**63 - 2, 2**63 - 1], np.int64),
        np.array([-(2**63), 1 - 2**63], np.int64),
        np.array([2**64 - 2, 2**64 - 1], np.uint64),
        np.array([-np.inf, np.inf]),
    ],
    ids=str,
)
def test_neighbouring_scores_stay_apart(neighbours, direction):
    truth = [0, 1] if direction == "higher" else [1, 0]
    curve = sensspec.roc(truth, neighbours, direction=direction)
    threshold = curve.points().threshold[1]
    assert threshold == neighbours[truth.index(1)].item()
    assert curve.auc().value == 1
    assert curve.at(threshold) == TwoByTwo(tp=1, fp=0, fn=0, tn=1)


def test_a_threshold_is_rounded_as_the_scores_were():
    curve = sensspec.roc([1, 0], np.array([0.7, 0.1], np.float32))  # stored a little under 0.7
    assert (curve.at(0.7).tp, curve.at(0.7000001).tp) == (1, 0)


def test_counts_in_the_billions():
    times = np.array([3, 1, 1, 3]) * 10**12
    curve = sensspec.roc([0, 0, 1, 1], [1, 2, 1, 2], frequency=times)
    assert curve.at(2).tp == 3 * 10**12
    assert curve.auc().value == (9 + 6 / 2) / 16
    assert all(0 < each.upper - each.lower < 1e-5 for each in estimates(curve))


def test_one_class_leaves_every_area_undefined():
    for found in estimates(sensspec.roc([1, 1], [0.2, 0.4])):
        assert math.isnan(found.value)
        assert found.note


@pytest.mark.parametrize("score", [[1, 2], [2, 1], [1, 1]])
@pytest.mark.parametrize("times", [1, 30])
def test_no_interval_has_no_width(score, times):
    for found in estimates(sensspec.roc([0, 1], score, frequency=[times, times])):
        assert found.lower <= found.value <= found.upper
        assert found.upper - found.lower > 1e-4


def test_the_bootstrap_is_near_delong_in_a_large_sample():
    curve = sensspec.roc(*rows(8, 4000, digits=9)[:2])
    a, b = curve.auc(interval="bootstrap"), curve.auc(interval="delong")
    assert [a.lower, a.upper] == pytest.approx([b.lower, b.upper], abs=0.002)


def test_copies_within_a_cluster_add_no_precision():
    truth, score, _ = rows(9, 300)
    sample = Sample(np.full(300, 50), cluster=np.arange(300), clusters=300)
    clustered, alone = sensspec.Roc(Score(score).curve(truth, sample)), sensspec.roc(truth, score)
    np.testing.assert_allclose(figures(clustered)[0], figures(alone)[0], atol=0.003)
    assert pickle.loads(pickle.dumps(clustered)).auc() == clustered.auc()


def test_the_variance_of_average_precision_is_the_jackknifes_in_a_large_sample():
    counts = np.array([[100, 300, 600], [5000, 900, 100]]) * 100

    def curve(counts):
        return sensspec.roc([1, 1, 1, 0, 0, 0], [1, 2, 3] * 2, frequency=counts.ravel())

    found = curve(counts).average_precision()
    moves = [
        curve(counts - one).average_precision().value
        for one in np.eye(6, dtype=int).reshape(6, 2, 3)
    ]
    error = math.sqrt(counts.ravel() @ (np.array(moves) - found.value) ** 2)
    assert found.upper - found.value == pytest.approx(Z * error, rel=5e-3)


def test_the_class_points_to_its_builder():
    with pytest.raises(sensspec.InputError, match=r"sensspec\.roc"):
        sensspec.Roc([0, 1], [0.2, 0.7])
