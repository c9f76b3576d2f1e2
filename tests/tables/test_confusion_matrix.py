import math
import pickle

import numpy as np
import pandas as pd
import pytest

import sensspec
from sensspec import ConfusionMatrix, InputError, TwoByTwo
from sensspec.measures.catalogue import OF_TABLE

COUNTS = np.array([[20, 3, 1], [4, 15, 2], [2, 5, 30]])
MATRIX = ConfusionMatrix(COUNTS, rows="truth", labels=["a", "b", "c"])
KINDS = "macro", "micro", "weighted"


def rows(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, 4, 120)
    return truth, np.where(rng.random(120) < 0.6, truth, rng.integers(0, 4, 120)), rng


def figures(matrix):
    found = [matrix.average(name, kind) for name in OF_TABLE for kind in KINDS]
    found += [matrix.accuracy(), matrix.kappa(), matrix.mcc()]
    return np.array([[each.value, each.lower, each.upper] for each in found])


def test_either_way_round_and_any_order_of_labels_is_the_same_matrix():
    assert ConfusionMatrix(COUNTS.T, rows="prediction", labels=["a", "b", "c"]) == MATRIX
    assert ConfusionMatrix(COUNTS.T, rows="truth", labels=["a", "b", "c"]) != MATRIX
    frame = pd.DataFrame(COUNTS, list("abc"), list("abc")).loc[list("cab"), list("bca")]
    assert ConfusionMatrix(frame, rows="truth") == MATRIX


def test_a_class_against_the_rest():
    assert MATRIX["b"] == TwoByTwo(tp=15, fp=3 + 5, fn=4 + 2, tn=20 + 1 + 2 + 30)
    assert MATRIX.merge({"ab": ["a", "b"]})["ab"] == TwoByTwo(tp=42, fp=7, fn=3, tn=30)
    assert MATRIX.confusions(2) == [("c", "b", 5), ("b", "a", 4)]


@pytest.mark.parametrize("weighted", [False, True])
def test_the_sum_of_matrices_is_the_matrix_of_both_inputs(weighted):
    truth, prediction, rng = rows(1)
    weight, low = rng.lognormal(size=120), (truth < 2) & (prediction < 2)
    first, second, whole = (
        sensspec.confusion_matrix(
            truth[at], prediction[at], weight=weight[at] if weighted else None
        )
        for at in (low, ~low, slice(None))
    )
    assert sum([first, second]) == whole == pickle.loads(pickle.dumps(whole))
    np.testing.assert_allclose(figures(first + second), figures(whole))


def test_row_order_labels_and_counted_rows_do_not_matter():
    truth, prediction, rng = rows(2)
    times, words = rng.integers(1, 4, 120), np.array(list("wxyz"))
    order = rng.permutation(np.arange(120).repeat(times))
    counted = sensspec.confusion_matrix(truth, prediction, frequency=times)
    repeated = sensspec.confusion_matrix(words[truth[order]], words[prediction[order]])
    np.testing.assert_array_equal(figures(counted), figures(repeated))


@pytest.mark.parametrize("factor", [1e-50, 7, 1e50])
def test_scaling_all_weights_changes_nothing(factor):
    truth, prediction, rng = rows(3)
    weight = rng.lognormal(size=120)
    a, b = (
        sensspec.confusion_matrix(truth, prediction, weight=w) for w in (weight, weight * factor)
    )
    np.testing.assert_allclose(figures(a), figures(b))


@pytest.mark.parametrize("name", OF_TABLE)
def test_averages_follow_their_definitions(name):
    tables = [MATRIX[label] for label in "abc"]
    values = [getattr(table, name)().value for table in tables]
    expected = np.mean(values), getattr(sum(tables), name)().value, COUNTS.sum(1) @ values / 82
    assert [MATRIX.average(name, kind).value for kind in KINDS] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy", "kappa", "mcc"])
def test_two_classes_agree_with_the_two_by_two_table(name):
    matrix = ConfusionMatrix([[50, 9], [6, 35]], rows="truth")
    a, b = getattr(matrix, name)(), getattr(matrix[1], name)()
    assert a.value == pytest.approx(b.value)
    assert [a.lower, a.upper] == pytest.approx([b.lower, b.upper], abs=0.015)


def test_an_average_leaves_out_undefined_classes_and_says_so():
    matrix = ConfusionMatrix([[8, 2, 0], [1, 9, 0], [3, 1, 0]], rows="prediction")
    found = matrix.average("sensitivity", "macro")
    assert found.value == pytest.approx((8 / 12 + 9 / 12) / 2)
    assert "leaves out 1 of 3 classes" in found.note


def test_one_infinite_ratio_makes_the_mean_infinite():
    matrix = ConfusionMatrix([[8, 2, 0], [1, 9, 0], [3, 1, 5]], rows="truth")
    found = matrix.average("lr_positive", "macro")
    assert 0 < found.lower < found.value == found.upper == math.inf


@pytest.mark.parametrize(
    "counts",
    [[[0, 0], [0, 0]], [[5]], [[1, 0], [0, 0]], [[0, 3], [0, 0]], [[0, 3], [4, 0]], 4 * np.eye(3)],
)
def test_a_sparse_matrix_gives_an_interval_or_a_reason(counts):
    matrix = ConfusionMatrix(counts, rows="truth")
    averages = [matrix.average(name, kind) for name in OF_TABLE for kind in KINDS]
    for found in (*averages, matrix.accuracy(), matrix.kappa(), matrix.mcc()):
        if math.isnan(found.lower):
            assert found.note
        else:
            assert found.lower <= found.value <= found.upper
            assert found.lower < found.upper


def test_counts_in_the_billions_stay_exact():
    huge = ConfusionMatrix(COUNTS * 10**12 + 1, rows="truth")
    assert huge[1].tn == 53 * 10**12 + 4
    assert huge.mcc().value == pytest.approx(MATRIX.mcc().value, rel=1e-11)


def test_a_rare_class_keeps_its_cases_beside_a_huge_one():
    matrix = ConfusionMatrix([[4 * 10**15, 1], [1, 2]], rows="truth")
    assert matrix.average("specificity", "macro").value == pytest.approx((2 / 3 + 1) / 2)


@pytest.mark.parametrize(
    ("counts", "keywords", "message"),
    [
        (COUNTS, {}, "which way round"),
        ([[1, 2], [3]], {"rows": "truth"}, "full grid"),
        ([[1, 2, 3], [4, 5, 6]], {"rows": "truth"}, "2 rows and 3 columns"),
        ([[0.5, 0.5], [0, 1]], {"rows": "truth"}, "not a count"),
        (COUNTS, {"rows": "truth", "labels": ["a", "b", "a"]}, "twice"),
    ],
)
def test_bad_counts_are_refused(counts, keywords, message):
    with pytest.raises(InputError, match=message):
        ConfusionMatrix(counts, **keywords)


def test_the_averages_of_a_large_matrix_have_the_margins_of_the_binomial_formula():
    classes, rng = 50, np.random.default_rng(0)
    counts = rng.integers(1, 4, (classes, classes)) + np.diag(rng.integers(100, 900, classes))
    matrix = ConfusionMatrix(counts, rows="truth")
    for name, sizes in ("sensitivity", counts.sum(axis=1)), ("ppv", counts.sum(axis=0)):
        rates = counts.diagonal() / sizes
        margin = 1.96 * math.sqrt((rates * (1 - rates) / sizes).sum()) / classes
        found = matrix.average(name, "macro")
        assert found.value == pytest.approx(rates.mean())
        assert found.value - found.lower == pytest.approx(margin, rel=0.25)
        assert found.upper - found.value == pytest.approx(margin, rel=0.25)
