"""Chosen thresholds against pROC and cutpointr."""

import sensspec
from tests.reference.loading import cases

OBJECTIVES = {"youden": "youden", "closest_topleft": "corner_distance"}


def is_offered(given):
    return not (given["rule"] == "closest_topleft" and "cost_fn_over_fp" in given)


@cases("cutpoints", "cutpoint", third_party=True, where=is_offered)
def test_the_best_thresholds(case):
    aims = case.given("min_sensitivity", "min_specificity", "cost_fn", "cost_fp", "prevalence")
    if "cost_fn_over_fp" in case.input:  # the weighted Youden's index ranks as the cost does
        aims |= {"cost_fn": case.input["cost_fn_over_fp"], "cost_fp": 1}
    else:
        aims["optimize"] = OBJECTIVES.get(case.input["rule"])
    choice = sensspec.choose_threshold(**case.columns, **aims)
    found = {point.counts: point.threshold for point in (choice.in_sample, *choice.ties)}
    expected = {
        sensspec.TwoByTwo(**{cell: best[cell] for cell in ("tp", "fp", "fn", "tn")}): (
            best["observed_threshold"] if best["tp"] + best["fp"] else "nobody"
        )
        for best in case.expected["optima"]
    }
    if case.input["rule"].startswith("max_"):
        # cutpointr also lists thresholds that tie on one rate and are worse on the other.
        best = max(expected, key=lambda table: table.tp + table.tn)
        expected = {best: expected[best]}
    assert found == expected
