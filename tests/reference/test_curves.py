"""Curves and their areas against R."""

import sensspec
from tests.reference.loading import cases


@cases("roc", "auc", third_party=True)
def test_auc(case):
    found = sensspec.roc(**case.columns).auc(level=case.input["level"], interval="delong")
    case.assert_interval(found, case.expected["auc"])


@cases("roc", "average_precision", third_party=True)
def test_average_precision(case):
    found = sensspec.roc(**case.columns).average_precision()
    assert found.value == case.near(case.expected["average_precision"])


@cases("roc", "partial_auc", third_party=True)
def test_partial_auc(case):
    curve, span = sensspec.roc(**case.columns), {case.input["focus"]: case.input["range"]}
    assert curve.partial_auc(**span).value == case.near(case.expected["raw"])
    standardized = curve.partial_auc(**span, standardized=True)
    assert standardized.value == case.near(case.expected["standardized"])


@cases("roc", "curve", third_party=True)
def test_points(case):
    points = sensspec.roc(**case.columns).points()
    for name in ("tp", "fp", "fn", "tn", "sensitivity", "specificity"):
        assert points[name][::-1].tolist() == case.near(case.expected[name])
    assert points.threshold[::-1].tolist() == [*case.expected["observed_threshold"][:-1], "nobody"]


@cases("weighted", "weighted_auc")
def test_weighted_areas(case):
    curve = sensspec.roc(**case.columns)
    assert curve.auc().value == case.near(case.expected["auc"])
    assert curve.average_precision().value == case.near(case.expected["average_precision"])


@cases("multiclass", "multiclass_auc", third_party=True)
def test_class_scores(case):
    columns = dict(zip(case.input["labels"], case.input["score"], strict=True))
    result = sensspec.report(**case.given("truth", "data"), class_score=columns)
    assert result.measures["auc"].value == case.near(case.expected["hand_till"])
    for kind in ("macro", "weighted"):
        assert result.averages[kind]["auc"].value == case.near(case.expected[f"ovr_{kind}"])
