"""Laws that hold for every measure."""

import math

import numpy as np
import pytest

import sensspec
from sensspec import TwoByTwo
from sensspec.measures.catalogue import OF_TABLE

every_measure = pytest.mark.parametrize("name", OF_TABLE)

MIRRORED = {"sensitivity": "specificity", "ppv": "npv", "fpr": "fnr", "fdr": "false_omission_rate"}
MIRRORED |= {b: a for a, b in MIRRORED.items()}
# What a measure becomes when the classes swap. F1 ignores true negatives, so it has no mirror.
SWAPPED = {
    "prevalence": lambda table: 1 - table.prevalence().value,
    "flagged_share": lambda table: 1 - table.flagged_share().value,
    "lr_positive": lambda table: 1 / table.lr_negative().value,
    "lr_negative": lambda table: 1 / table.lr_positive().value,
    "f2": lambda table: 5 * table.tn / (5 * table.tn + table.fn + 4 * table.fp),
    "iou": lambda table: table.tn / (table.tn + table.fp + table.fn),
    "f1": lambda table: 2 * table.tn / (2 * table.tn + table.fp + table.fn),
}


def rows(seed, size=80):
    rng = np.random.default_rng(seed)
    truth = rng.random(size) < 0.4
    return truth, truth ^ (rng.random(size) < 0.25), rng


def measured(table, name, **keywords):
    return getattr(table, name)(**keywords)


def figures(estimate):
    return [estimate.value, estimate.lower, estimate.upper]


@every_measure
def test_row_order_does_not_matter(name):
    truth, prediction, rng = rows(1)
    order = rng.permutation(len(truth))
    shuffled = sensspec.two_by_two(truth[order], prediction[order])
    assert measured(shuffled, name) == measured(sensspec.two_by_two(truth, prediction), name)


@every_measure
def test_renaming_labels_does_not_matter(name):
    truth, prediction, _ = rows(2)
    words = np.array(["well", "ill"])
    renamed = sensspec.two_by_two(words[truth * 1], words[prediction * 1], positive="ill")
    assert measured(renamed, name) == measured(sensspec.two_by_two(truth, prediction), name)


@every_measure
def test_swapping_the_classes_swaps_the_mirrored_measures(name):
    truth, prediction, _ = rows(3)
    table, swapped = (
        sensspec.two_by_two(truth, prediction),
        sensspec.two_by_two(~truth, ~prediction),
    )
    found = measured(swapped, name)
    if name in SWAPPED:
        assert found.value == pytest.approx(SWAPPED[name](table))
    else:
        mirror = measured(table, MIRRORED.get(name, name))
        assert found.value == pytest.approx(mirror.value)
        assert figures(found) == pytest.approx(figures(mirror), abs=0.015)  # the draws differ


@every_measure
def test_a_count_equals_repeated_rows(name):
    truth, prediction, rng = rows(4)
    times = rng.integers(0, 4, len(truth))
    counted = sensspec.two_by_two(truth, prediction, frequency=times)
    repeated = sensspec.two_by_two(truth.repeat(times), prediction.repeat(times))
    assert measured(counted, name) == measured(repeated, name)


@every_measure
@pytest.mark.parametrize("weighted", [False, True])
def test_the_sum_of_tables_is_the_table_of_both_inputs(name, weighted):
    truth, prediction, rng = rows(5)
    weight = rng.lognormal(size=len(truth))
    first, second, whole = (
        sensspec.two_by_two(
            truth[part], prediction[part], weight=weight[part] if weighted else None
        )
        for part in (slice(30), slice(30, None), slice(None))
    )
    assert figures(measured(first + second, name)) == pytest.approx(figures(measured(whole, name)))


@every_measure
@pytest.mark.parametrize("factor", [1e-50, 0.003, 7, 1e50])
def test_scaling_all_weights_changes_nothing(name, factor):
    truth, prediction, rng = rows(6)
    weight = rng.lognormal(size=len(truth))
    a, b = (sensspec.two_by_two(truth, prediction, weight=w) for w in (weight, weight * factor))
    assert figures(measured(b, name)) == pytest.approx(figures(measured(a, name)))


@every_measure
def test_a_row_of_weight_zero_is_no_row(name):
    truth, prediction, rng = rows(7)
    weight = rng.integers(0, 3, len(truth)) * 1.5
    a, b = (
        sensspec.two_by_two(truth[kept], prediction[kept], weight=weight[kept])
        for kept in (weight >= 0, weight > 0)
    )
    assert measured(a, name) == measured(b, name)


@every_measure
@pytest.mark.parametrize("prevalence", [None, 0.1])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.slow
def test_every_pattern_of_empty_cells_gives_an_interval_or_a_reason(name, prevalence, weighted):
    for pattern in range(1, 16):
        counts = np.array([3, 1, 2, 5]) * (pattern >> np.arange(4) & 1)
        weight = [0.5, 2, 3, 9] if weighted else None
        table = sensspec.two_by_two([1, 0, 1, 0], [1, 1, 0, 0], frequency=counts, weight=weight)
        found = measured(table, name, prevalence=prevalence)
        if math.isnan(found.value) or (prevalence and name == "prevalence"):
            assert found.note, table
        else:
            assert found.lower <= found.value <= found.upper, table
            assert found.lower < found.upper, table


@every_measure
def test_no_cases_leave_it_undefined(name):
    found = measured(TwoByTwo(tp=0, fp=0, fn=0, tn=0), name)
    assert math.isnan(found.value)
    assert found.note


@every_measure
def test_a_higher_level_or_fewer_cases_widen_the_interval(name):
    small, large = (TwoByTwo(tp=18 * k, fp=6 * k, fn=4 * k, tn=30 * k) for k in (1, 10))
    usual = measured(small, name)
    for inner in (measured(small, name, level=0.8), measured(large, name)):
        assert usual.lower < inner.lower < inner.upper < usual.upper


@every_measure
def test_the_samples_own_prevalence_changes_no_value(name):
    table = TwoByTwo(tp=18, fp=6, fn=2, tn=74)
    assert float(measured(table, name, prevalence=0.2)) == pytest.approx(
        float(measured(table, name))
    )


@every_measure
def test_counts_in_the_billions_give_the_same_value(name):
    small, huge = (TwoByTwo(tp=18 * k, fp=6 * k, fn=4 * k, tn=30 * k) for k in (1, 10**12))
    found = measured(huge, name)
    assert found.value == pytest.approx(measured(small, name).value, rel=1e-14)
    assert found.lower < found.value < found.upper
    assert found.lower == pytest.approx(found.upper, rel=1e-5)
