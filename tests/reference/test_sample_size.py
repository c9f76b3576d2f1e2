"""Sample sizes against R."""

import math

import sensspec
from tests.reference.loading import cases


@cases("sample_size", "buderer")
def test_buderer(case):
    assert sensspec.sample_size(**case.input, method="buderer").total == case.expected["total"]


@cases("sample_size", "precision")
def test_cases_for_a_half_width(case):
    plan = sensspec.sample_size(
        **{case.input["measure"]: case.input["value"]},
        **case.given("prevalence", "half_width", "level"),
        method={"wald": "buderer", "wilson": "wilson"}[case.input["method"]],
    )
    assert (plan.positives or plan.negatives) == math.ceil(case.expected["n_in_class_exact"])
    assert plan.total == math.ceil(case.expected["total_exact"])
