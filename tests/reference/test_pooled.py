"""The bivariate model against lme4."""

import sensspec
from tests.reference.loading import cases


@cases("pooled", "bivariate", third_party=True)
def test_the_conventional_fit(case):
    result = sensspec.pool(**case.given("data", "level"), conventional=True)
    for rate in ("sensitivity", "specificity"):
        case.assert_interval(result.measures[rate], case.expected[rate])
        assert getattr(result.between_studies, f"sd_{rate}") == case.near(case.expected[rate]["sd"])
    assert result.between_studies.correlation == case.near(case.expected["correlation"])
