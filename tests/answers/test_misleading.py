"""True numbers, in words that must not invite a wrong conclusion."""

import re

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import sensspec
from sensspec import ConfusionMatrix, TwoByTwo, check, estimate_prevalence, report
from tests.answers.screens import codes, finding, screen


def test_slices_come_in_the_order_of_their_gaps():
    given = {"frequency": [8400, 1600, 8, 17, 97_000, 3000], "slice": {"site": [*"aabbcc"]}}
    result = sensspec.list_errors([1] * 6, [1, 0] * 3, **given)
    assert [each.value for each in result.slices] == ["b", "a"]
    assert result.slices[0].p_adjusted > result.slices[1].p_adjusted


def test_a_sentence_in_people_carries_its_range():
    result = report(TwoByTwo(tp=92, fn=8, fp=0, tn=35), prevalence=0.01)
    gist = result._document().gist
    assert "of 92 who test positive, 92 have the condition" in gist
    assert f"could be {100 * result.at_prevalence.ppv.lower:.1f} to 100.0%" in gist


@pytest.mark.parametrize("prevalence", [0.001, 0.01, 0.013, 0.2])
@pytest.mark.parametrize("rates", [(0.85, 0.9986), (0.55, 0.9), (0.16, 0.998)])
def test_a_crowd_matches_the_ppv(prevalence, rates):
    result = report(sensitivity=rates[0], specificity=rates[1], prevalence=prevalence)
    said = re.search(r"of ([\d,]+) who test positive, ([\d,]+)", result._document().gist)
    flagged, found = (int(each.replace(",", "")) for each in said.groups())
    right, wrong = prevalence * rates[0], (1 - prevalence) * (1 - rates[1])
    assert found / flagged == pytest.approx(right / (right + wrong), abs=0.005)


def test_high_risks_that_are_too_low_are_named_beside_the_total():
    sizes = [20, 1980, 100, 900, 190, 10]
    result = sensspec.calibration([1, 0] * 3, [0.1, 0.1, 0.3, 0.3, 0.6, 0.6], frequency=sizes)
    assert finding(result).startswith("Risks are too high overall")
    assert "But risks of about 60% are too low: 95% of those cases" in finding(result)


def test_worse_than_guessing_is_said_only_beyond_chance():
    swapped = ConfusionMatrix([[2, 30, 8], [9, 1, 30], [30, 9, 1]], rows="truth")
    for result in (
        report(TwoByTwo(tp=5, fn=45, fp=135, tn=15)),
        report(swapped),
        report([1, 0] * 2, score=[1, 3, 2, 4], frequency=[30] * 4),
    ):
        assert "worse than guessing" in finding(result)
    assert "worse_than_chance" not in codes(report(TwoByTwo(tp=4, fn=6, fp=5, tn=5)))


def test_the_commonest_confusion_owns_up_to_ties_and_weights():
    cases = [*"aabbc"], [*"bbccc"]
    assert "errors tie, each in 2 cases" in report(*cases)._document().gist
    weighted = report(*cases, weight=[1, 1, 3, 3, 2])._document().gist
    assert weighted.endswith('"b" predicted as "c", in 60.0% of all cases by weight.')


def test_an_effective_size_is_no_part_of_the_cases():
    result = report([1, 1, 0, 0], [1, 0, 1, 0], frequency=[190, 10, 9, 90], weight=[9, 1, 1, 1])
    assert re.search(r"Effective sample size: [\d,]+ for the 200 positives", screen(result))


@pytest.mark.parametrize("unit", ["us", "ns"])
def test_a_listed_time_has_its_offset(unit, tmp_path):
    when = pd.to_datetime(["2026-01-31 23:30"]).as_unit(unit).tz_localize("America/New_York")
    frame, path = pd.DataFrame({"y": [1], "p": [0], "when": when}), tmp_path / "a.parquet"
    frame.to_parquet(path)
    for data in frame, path, duckdb.read_parquet(str(path)):
        (error,) = sensspec.list_errors("y", "p", data=data, column="when").errors
        assert pd.Timestamp(error.columns["when"]) == when[0]


def test_the_cases_that_a_group_needs_are_said_to_be_its_own():
    result = check([1, 1], [1, 1], by=["a", "b"], frequency=[100, 3], min_sensitivity=0.65)
    assert "about 7 positives in that group would be needed for a verdict" in screen(result)


def test_a_pass_that_a_two_sided_interval_would_not_give_says_so():
    table = TwoByTwo(tp=188, fn=12, fp=20, tn=380)
    lower = binomtest(188, 200).proportion_ci(method="wilson").low
    assert lower < 0.9
    said = screen(check(table, min_sensitivity=0.9))
    assert said.startswith("PASS") and "crosses the limit" in said
    assert "crosses the limit" not in screen(check(table, min_sensitivity=0.85))


def test_cases_in_hand_are_verified_before_new_ones_are_asked_for():
    sizes = [150, 150, 8, 92, 1900]  # every flagged case is verified, and 100 of 2,000 others
    found = estimate_prevalence(
        [1, 0, 1, 0, None], [1, 1, 0, 0, 0], frequency=sizes, verified="at-random"
    )
    plan = found.to_halve
    assert (plan.more, plan.judged) == ("verified", 2300) and 400 < plan.verified < 2300
    times = (plan.verified - 300) / 100
    sizes = [150, 150, round(8 * times), round(92 * times), 2000 - round(100 * times)]
    after = estimate_prevalence(
        [1, 0, 1, 0, None], [1, 1, 0, 0, 0], frequency=sizes, verified="at-random"
    )
    widths = [x.prevalence.upper - x.prevalence.lower for x in (found, after)]
    assert widths[1] / widths[0] == pytest.approx(0.5, abs=0.04)


def test_two_samples_are_not_added_up():
    document = estimate_prevalence(counts="tp=90,fn=10,fp=5,tn=95", flagged=(220, 1000))._document()
    assert [x for x in document.subject.values() if x[0].isdigit()] == ["1,000", "200"]
    assert 1200 not in dict(document.flow).values()


def test_a_prevalence_has_limits_with_no_flagged_case_verified():
    sizes = np.array([3, 297, 50, 19_650])
    result = estimate_prevalence(
        [1, 0, None, None], [0, 0, 1, 0], frequency=sizes, verified="at-random"
    )
    exact = binomtest(3, 300).proportion_ci()  # mid-p limits lie a little inside these
    assert exact.low < result.prevalence.lower < 0.003
    assert 0.027 < result.prevalence.upper < exact.high + 0.0025
    assert finding(result).startswith("The prevalence is from 0.2 to 2.9%")


def test_a_comparison_says_which_model_is_worse_than_guessing():
    tables = {
        "good": TwoByTwo(tp=45, fn=5, fp=15, tn=135),
        "bad": TwoByTwo(tp=5, fn=45, fp=135, tn=15),
    }
    assert "bad: The predictions are worse than guessing" in finding(sensspec.compare(tables))
