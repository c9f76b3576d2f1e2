"""Net benefit against R's dcurves."""

import sensspec
from tests.reference.loading import cases


@cases("net_benefit", "net_benefit", third_party=True)
def test_net_benefit(case):
    """`harm` is a cost of the test itself, which dcurves takes off every net benefit."""
    given = case.given("data", "truth", "score", "positive", "prevalence")
    result = sensspec.calibration(**given, threshold=case.input["thresholds"])
    (model,), harm = result.models.values(), case.input.get("harm", 0)
    found = {
        "net_benefit": [each.net_benefit.value - harm for each in model.decision],
        "treat_all": [each.treat_all for each in model.decision],
        "interventions_avoided": [
            each.interventions_avoided - harm * (1 - each.threshold) / each.threshold
            for each in model.decision
        ],
    }
    assert found == {name: case.near(case.expected[name]) for name in found}
