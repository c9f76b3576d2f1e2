"""Weights and clusters against R's survey package and Obuchowski's method."""

import math

import pandas as pd
from scipy import stats

import sensspec
from tests.reference.loading import cases


def check_proportions(case):
    given = case.columns | case.given("level")
    measures = sensspec.report(**given, conventional=True).measures
    by_default = sensspec.report(**given).measures
    for name, expected in case.expected.items():
        found = measures[name]
        assert by_default[name].lower <= found.lower and by_default[name].upper >= found.upper
        assert found.value == case.near(expected["estimate"])
        error = math.sqrt(found.value * (1 - found.value) / found.effective_size)
        assert error == case.near(expected["se"])
        case.assert_limits(found, expected["korn_graubard"])


@cases("clustered", "design_proportions")
def test_clustered_proportions(case):
    check_proportions(case)


@cases("weighted", "design_proportions")
def test_weighted_proportions(case):
    check_proportions(case)


@cases("clustered", "clustered_auc")
def test_obuchowski(case):
    found = sensspec.report(**case.columns, auc_interval="delong").measures["auc"]
    case.assert_interval(found, case.expected["auc"])


@cases("clustered", "clustered_auc_difference")
def test_obuchowski_difference(case):
    found = sensspec.compare(**case.columns, auc_interval="delong").differences[0].measures["auc"]
    case.assert_interval(found, case.expected["difference"])
    assert found.p == case.near(case.expected["p"])


@cases("clustered", "design_difference")
def test_the_effective_size_of_a_difference_gives_the_linearised_error(case):
    """Our interval is Tango's on that size, where R's is Wald's."""
    measures = sensspec.compare(**case.columns).differences[0].measures
    frame, (a, b) = pd.read_csv(case.input["data"]), case.input["prediction"]
    for name, truth in (("sensitivity", 1), ("specificity", 0)):
        rows, found = frame[frame[case.input["truth"]] == truth], measures[name]
        clusters = rows[case.input["cluster"]].nunique()
        shrink = stats.t.ppf(0.975, len(rows) - 1) / stats.t.ppf(0.975, clusters - 1)
        error = shrink * math.sqrt((rows[a] - rows[b]).var(ddof=0) / found.effective_size)
        expected = case.expected[name]
        assert [found.value, error] == case.near([expected["estimate"], expected["se"]])
