"""Proportions, 2x2 tables and matrices against R."""

import pytest

import sensspec
from sensspec.stats.proportions import koopman
from tests.reference.loading import cases

RATIOS = "lr_positive", "lr_negative", "dor"


def table_of(case):
    if "data" in case.input:
        return sensspec.two_by_two(**case.columns)
    return sensspec.TwoByTwo(**case.given("tp", "fp", "fn", "tn"))


def matrix_of(case):
    if "data" in case.input:
        return sensspec.confusion_matrix(**case.columns, labels=case.input["labels"])
    return sensspec.ConfusionMatrix(case.input["matrix"], **case.given("rows", "labels"))


@cases("proportions", "proportion")
@pytest.mark.parametrize("interval", ["wilson", "clopper-pearson", "jeffreys"])
def test_proportion(case, interval):
    table = sensspec.TwoByTwo(tp=case.input["x"], fn=case.input["n"] - case.input["x"])
    found = table.sensitivity(level=case.input["level"], interval=interval)
    assert found.value == case.near(case.expected["estimate"])
    case.assert_limits(found, case.expected[interval.replace("-", "_")])


@cases("two_by_two", "accuracy_measures", third_party=True)
def test_measures_with_their_intervals(case):
    table, interval = table_of(case), case.input["method"].replace("_", "-")
    for name, expected in case.expected.items():
        if isinstance(expected, int):
            assert getattr(table, name) == expected
            continue
        found = getattr(table, name)(level=case.input["level"], interval=interval)
        assert found.value == case.near(expected["estimate"]), name
        if name not in RATIOS or expected["lower"] != expected["upper"]:
            case.assert_limits(found, expected)
        elif expected["estimate"] is not None:  # R has no interval here, or one of no width
            assert found.lower < found.upper


@cases("two_by_two", "summary_measures")
def test_summary_measures(case):
    for name, expected in case.expected.items():
        # R takes F1 from an undefined precision, where 2 TP / (2 TP + FP + FN) is 0.
        expected = 0 if name == "f1" and expected is None else expected
        assert getattr(table_of(case), name)().value == case.near(expected), name


@cases("two_by_two", "lr_score_interval")
def test_koopman(case):
    table = table_of(case)
    for name, top, bottom in (
        ("lr_positive", table.tp, table.fp),
        ("lr_negative", table.fn, table.tn),
    ):
        expected = case.expected[name]
        limits = koopman(top, table.tp + table.fn, bottom, table.fp + table.tn, case.input["level"])
        assert list(limits) == case.near([expected["lower"], expected["upper"]])
        if not (top and bottom):
            case.assert_interval(getattr(table, name)(), expected)


@cases("two_by_two", "predictive_values_at_prevalence")
def test_predictive_values_at_a_prevalence(case):
    for name, expected in case.expected.items():
        assert float(getattr(table_of(case), name)(**case.given("prevalence"))) == case.near(
            expected
        )


@cases("two_by_two", "mercaldo")
def test_mercaldo(case):
    for name, expected in case.expected.items():
        found = getattr(table_of(case), name)(**case.given("prevalence", "level"))
        case.assert_interval(found, expected)


@cases("multiclass", "per_class", third_party=True)
def test_each_class(case):
    matrix = matrix_of(case)
    for label, measures in case.expected.items():
        for name, expected in measures.items():
            assert getattr(matrix[label], name)().value == case.near(expected), (label, name)


@cases("multiclass", "averages", third_party=True)
def test_averages(case):
    matrix = matrix_of(case)
    for kind in ("macro", "micro", "weighted"):
        for name, expected in case.expected[kind].items():
            assert matrix.average(name, kind).value == case.near(expected), (kind, name)
    for name in ("accuracy", "kappa", "mcc"):
        assert getattr(matrix, name)().value == case.near(case.expected[name]), name
