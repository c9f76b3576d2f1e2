"""What a calibration says and draws, and how other commands take its measures."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.special import expit, logit

import sensspec
from sensspec import InputError
from tests.answers.screens import codes, finding, screen
from tests.calibration.drawing import drawn

EVENTS, RISKS = drawn(2000)


def test_brier_keeps_his_capital_inside_a_sentence():
    found = sensspec.check(EVENTS, score=RISKS, require="brier<=0.01")
    assert "the requirement of Brier score at most 0.01" in finding(found)


def test_an_intercept_that_is_zero_is_shown_without_rounding_error():
    found = sensspec.calibration([1, 0], [0.9, 0.1])  # one event, where one is expected
    assert "Calibration intercept 0.000 " in screen(found)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"shift": 0.5}, "Risks are too low: {observed:,} events where {expected:,.0f} were"),
        ({"shift": -0.5}, "Risks are too high: {observed:,} events"),
        ({"mean": 0, "slope": 0.6}, "Risks are too extreme"),
        ({"mean": 0, "slope": 1.6}, "Risks are too close to the average"),
        ({"slope": -1}, "Risks are reversed"),
        ({}, "There is no statistically significant miscalibration"),
        ({"cases": 80}, "Calibration cannot be judged on {observed} events"),
        ({"cases": 80, "mean": 1, "seed": 1}, "non-events: the data are consistent with"),
        ({"cases": 80, "mean": -4, "shift": 2.5}, "Risks are too low"),
        ({"cases": 200_000, "shift": 0.05}, "Risks are slightly too low"),
    ],
)
def test_the_finding_says_which_way_it_errs(options, words):
    events, risks = drawn(**{"cases": 2000} | options)
    said = finding(sensspec.calibration(events, risks))
    assert words.format(observed=events.sum(), expected=risks.sum()) in said


def test_errors_that_cancel_are_not_called_fine():
    risks = np.repeat([0.2, 0.4, 0.6, 0.8], 2)
    counts = [170, 830, 510, 490, 490, 510, 830, 170]
    assert "miscalibrated in part" in finding(
        sensspec.calibration([1, 0] * 4, risks, frequency=counts)
    )


def test_a_sure_risk_that_is_wrong_is_warned_of():
    result = sensspec.calibration([*EVENTS, True], [*RISKS, 0])
    assert codes(result) == ["certain_and_wrong"]
    assert finding(result).startswith("There is no statistically significant miscalibration")
    assert "A risk of exactly 0 or 1 is wrong in 1 case." in finding(result)


def test_the_range_of_a_test_runs_between_its_two_predictive_values():
    """10.5% of those it clears have the event, and 60.5% of those it flags."""
    counts = [605, 395, 105, 895]
    result = sensspec.calibration([1, 0, 1, 0], prediction=[1, 1, 0, 0], frequency=counts)
    useful = result.models["prediction"].useful
    assert useful.in_sample == ((0.11, 0.6),)
    assert useful.established == ((0.13, 0.57),)  # Wilson's limits are 12.6% and 57.4%
    assert (
        "from 11% to 60%. This advantage is statistically significant at risk thresholds from "
        "13% to 57%" in finding(result)
    )


def test_a_useless_model_is_never_the_best():
    assert "At no risk threshold" in finding(sensspec.calibration(EVENTS, np.full(2000, 0.3)))
    noise = (sensspec.calibration(EVENTS, drawn(2000, seed=n)[1]) for n in range(1, 20))
    assert not any(each.models["score"].useful.established for each in noise)


def test_a_rare_event_has_a_range_and_logarithmic_axes():
    result = sensspec.calibration(*drawn(200_000, mean=-8))
    assert result.models["score"].useful.established[0][0] < 0.001
    left, right = Figure(layout="constrained").subplots(1, 2)
    assert (
        result.plot(ax=left).get_yscale() == result.plot("decision", ax=right).get_xscale() == "log"
    )
    assert left.get_xlim()[1] < 0.3


def test_a_test_stands_on_the_decision_curve_beside_a_model():
    result = sensspec.calibration(EVENTS, {"model": RISKS}, prediction={"scan": RISKS > 0.5})
    legend = result.plot("decision", ax=Figure().subplots()).get_legend()
    names = [each.get_text().split(",")[0] for each in legend.get_texts()]
    assert names == ["model", "scan", "Treat everyone", "Treat no one"]


def test_the_group_that_is_off_is_named_and_the_others_are_not():
    site = np.arange(2000) % 4
    risks = np.where(site == 2, expit(logit(RISKS) - 1), RISKS)
    said = finding(sensspec.calibration(EVENTS, risks, by={"site": site}))
    assert said.endswith('By group: risks are too low for site "2".')


def test_the_better_of_two_models_is_named():
    models = {"true": RISKS, "bold": expit(3 * logit(RISKS))}
    assert '"true" has the lowest Brier' in finding(sensspec.calibration(EVENTS, models))
    same = sensspec.calibration(EVENTS, {"a": RISKS, "b": RISKS.copy()})
    assert "No model has a significantly lower" in finding(same)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        "--score p --score q --prediction t --threshold 20% --by g --cluster c",
        "--score p --score q --score r --weight w --by g --prevalence 2%",
        "--class-score 1=p --class-score 0=r --by g --threshold 0.5",
        "--prediction t --label-confidence q --by c",
        "--prediction t --by g",
    ],
)
def test_every_output(options, run):
    rows = (
        f"{int(y)},{100 * p:.2f}%,{0.5 + p / 2:.3f},{1 - p:.3f},{int(p > 0.4)},"
        f"{i % 3},{i % 41},{1 + i % 2}"
        for i, (y, p) in enumerate(zip(EVENTS[:300], RISKS, strict=False))
    )
    files = " ".join(f"--out a.{ending}" for ending in ("json", "csv", "md", "html", "png"))
    ran = run(
        f"calibration FILE --truth y {options} {files}", "\n".join(["y,p,q,r,t,g,c,w", *rows])
    )
    assert (ran.status, ran.err) == (0, "")
    assert max(map(len, ran.out.splitlines())) <= 80 and "nan" not in ran.out.split()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"score": [85, 12]}, "include 85. Give them from 0 to 1, and write percentages"),
        ({"score": [0.3, -1.5]}, "include -1.5. Give them from 0 to 1, and convert logits"),
        ({"score": [0.3, 0.1], "threshold": 1}, "threshold"),
        ({"score": [0.3, 0.1], "threshold": "nobody"}, "threshold"),
        ({"score": [0.3, None], "missing": "inconclusive"}, "a result for every case"),
        ({"class_score": {0: [0.2, 0.7], 1: [0.8, 0.3]}, "prevalence": 0.1}, "one positive class"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(InputError, match=words):
        sensspec.calibration([1, 0], **options)


def test_a_check_takes_the_measures():
    brier = np.mean((EVENTS - RISKS) ** 2)
    verdicts = [
        sensspec.check(EVENTS, score=RISKS, require=f"brier<={limit}").verdict
        for limit in (brier + 0.02, brier + 0.001, brier - 0.02)
    ]
    assert verdicts == ["pass", "inconclusive", "fail"]
    rules = ["calibration_slope>=0.8", "calibration_slope<=1.25", "calibration_intercept>=-0.3"]
    assert sensspec.check(EVENTS, score=RISKS, require=rules).verdict == "pass"
    there = sensspec.check(EVENTS, score=RISKS, require="observed_expected>=0.8", prevalence=0.05)
    assert there.verdict == "fail"
    assert sensspec.check([1, 0], score=[0, 0.5], require="log_loss<=1").verdict == "fail"


@pytest.mark.parametrize(
    ("options", "words"),
    [({"score": 5 * RISKS}, "include 4"), ({"score": RISKS, "resolution": 0.1}, "Drop resolution")],
)
def test_a_check_refuses_scores_that_are_no_probabilities(options, words):
    with pytest.raises(InputError, match=words):
        sensspec.check(EVENTS, **options, require="brier<=0.2")


def test_a_margin_sees_what_the_auc_cannot():
    old = {"id": np.arange(2000), "y": EVENTS, "p": RISKS}
    options = {"score": "p", "data": old | {"p": RISKS**2}, "baseline": old, "id": "id"}
    assert sensspec.check("y", **options, margin={"auc": 0.01}).verdict == "pass"
    assert sensspec.check("y", **options, margin={"brier": 0.005}).verdict == "fail"


def test_report_and_compare_give_them_only_when_named():
    assert "brier" not in sensspec.report(EVENTS, score=RISKS).measures
    half = np.arange(2000) < 1000
    grouped = sensspec.report(EVENTS, score=RISKS, by=half, show="brier,observed_expected")
    assert grouped.groups[1].measures.brier.value == pytest.approx(
        ((EVENTS - RISKS) ** 2)[half].mean()
    )
    assert "Brier score does not differ significantly" in screen(grouped)
    chosen = sensspec.compare(EVENTS, score={"a": RISKS**2, "b": RISKS}, priority="log_loss")
    assert (chosen.preferred, chosen.conclusive) == ("b", True)
    assert "lowest log loss" in finding(chosen)


def test_a_threshold_from_costs_mentions_the_one_that_they_imply():
    def said(scores):
        return screen(sensspec.choose_threshold(EVENTS, scores, cost_fn=3, cost_fp=1))

    assert "imply a threshold of 0.25" in said(RISKS) and "calibration" not in said(RISKS)
    assert "sensspec calibration" in said(RISKS**3)
    assert "imply" not in said(logit(RISKS))


@pytest.mark.slow
def test_true_risks_are_seldom_said_to_be_off():
    said = [finding(sensspec.calibration(*drawn(600, seed=seed))) for seed in range(60)]
    assert sum(each.startswith(("Risks are too", "Risks are slightly")) for each in said) <= 6
    assert any(each.startswith("Risks may be") for each in said)


def test_a_gate_on_the_slope_says_that_it_left_out_a_certain_risk_that_was_wrong():
    events, risks = np.r_[EVENTS, True], np.r_[RISKS, 0]
    result = sensspec.check(events, score=risks, require="calibration_slope>=0.8")
    assert "A risk of exactly 0 or 1 is wrong in 1 case" in finding(result)


def test_groups_are_not_all_held_to_one_prevalence():
    with pytest.raises(InputError, match="each has a prevalence of its own"):
        sensspec.check(EVENTS, score=RISKS, by=RISKS > 0.3, require="brier<=0.2", prevalence=0.1)
