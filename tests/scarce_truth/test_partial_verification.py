"""Reports and checks where only some rows have a truth."""

import pickle

import numpy as np
import pytest
from scipy import stats

import sensspec
from sensspec import InputError
from tests.answers.screens import codes, finding, screen

TRUTH, CALLS = [1, 0, 1, 0, None, None], [1, 1, 0, 0, 1, 0]
SCAN = [195, 232, 5, 39, 996, 1221]  # Cecil et al. (1996)
CLINIC = "examples/clinic.csv --truth biopsy --positive cancer --score marker"


def report(counts, **options):
    return sensspec.report(TRUTH, CALLS, frequency=counts, verified="at-random", **options)


def check(counts, **options):
    return sensspec.check(TRUTH, CALLS, frequency=counts, verified="at-random", **options)


def test_every_measure_is_that_of_the_table_weighed_up():
    found = report([30, 10, 2, 18, 40, 180])  # the calls are weighed by 2 and by 10
    whole = sensspec.report(sensspec.TwoByTwo(tp=60, fp=20, fn=20, tn=180))
    for name, estimate in found.measures.items():
        assert estimate.value == pytest.approx(whole.measures[name].value), name
        assert estimate.lower <= whole.measures[name].lower + 0.01, name
        assert estimate.lower < estimate.value < estimate.upper, name
    assert found.counts == sensspec.TwoByTwo(tp=30, fp=10, fn=2, tn=18)
    assert found.unverified == {"flagged": 40, "cleared": 180}
    assert found.input.unverified == 220


def test_the_uncorrected_figures_are_shown_once_and_not_in_the_finding():
    found = report(SCAN)
    assert found.uncorrected.sensitivity.value == 195 / 200
    assert screen(found).count("97.5%") == screen(found).count("14.4%") == 1
    assert "81.9%" in finding(found) and "97.5" not in finding(found)
    rows = found.to_frame().set_index("measure").value
    assert rows["specificity_uncorrected"] == pytest.approx(39 / 271)


def test_with_many_verified_cases_the_limits_are_those_of_the_delta_method():
    (tp, fp, fn, tn), flagged, cleared = (900, 600, 300, 2700), 3_000, 30_000
    q, a, b = flagged / (flagged + cleared), tp / (tp + fp), fn / (fn + tn)
    variance = 1 / flagged + 1 / cleared + (1 - a) / tp + (1 - b) / fn  # of the logit
    logits = np.log(q * a / ((1 - q) * b)) + 1.96 * np.sqrt(variance) * np.array([-1, 1])
    found = report([tp, fp, fn, tn, flagged - tp - fp, cleared - fn - tn]).measures.sensitivity
    assert [found.lower, found.upper] == pytest.approx(stats.logistic.cdf(logits), abs=0.002)


def test_predictive_values_and_the_flagged_share_need_no_correction():
    found = report(SCAN).measures
    assert (found.ppv.numerator, found.ppv.denominator, found.ppv.method) == (195, 427, "wilson")
    assert (found.flagged_share.numerator, found.flagged_share.denominator) == (1423, 2688)


def test_no_verified_miss_is_not_a_sure_sensitivity():
    found = report([40, 10, 0, 20, 0, 930]).measures.sensitivity
    assert found.value == 1 and found.lower < 0.3


@pytest.mark.parametrize(
    ("counts", "known", "kind"),
    [([40, 10, 0, 0, 0, 950], "ppv", "negative"), ([0, 0, 10, 40, 950, 0], "npv", "positive")],
)
def test_a_call_that_was_never_verified(counts, known, kind, tmp_path):
    found = report(counts, prevalence=0.1)
    defined = {name for name, each in found.measures.items() if not np.isnan(each.value)}
    assert defined == {known, "flagged_share", "fdr" if known == "ppv" else "false_omission_rate"}
    assert f"No {kind} result was verified: verify a random sample of the 950" in finding(found)
    found.save(tmp_path / "page.html")
    gate = check(counts, min_sensitivity=0.5)
    assert (gate.verdict, gate.requirements[0].limited_by) == ("inconclusive", "verification")


def test_a_check_judges_the_corrected_bounds():
    verified = sensspec.TwoByTwo(tp=195, fp=232, fn=5, tn=39)
    assert sensspec.check(verified, min_sensitivity=0.93).verdict == "pass"
    assert check(SCAN, min_sensitivity=0.93).verdict == "fail"
    assert sensspec.check(verified, min_specificity=0.5).verdict == "fail"
    assert check(SCAN, min_specificity=0.5).verdict == "pass"


def test_the_cases_that_a_check_asks_for_settle_it():
    (asked,) = check(SCAN, min_sensitivity=0.75).requirements
    times = asked.cases_needed / 471 * 1.1
    assert asked.verdict == "inconclusive"
    assert check([round(x * times) for x in SCAN], min_sensitivity=0.75).verdict == "pass"


@pytest.mark.slow
def test_a_model_at_the_limit_seldom_passes():
    rng, cells = np.random.default_rng(0), np.array([0.16, 0.08, 0.04, 0.72])
    passes = 0
    for _ in range(200):
        cases = rng.multinomial(2000, cells)
        seen = rng.binomial(cases, [0.5, 0.5, 0.03, 0.03])
        counts = [*seen, *(cases - seen).reshape(2, 2).sum(axis=1)]
        passes += check(counts, min_sensitivity=0.8).verdict == "pass"
    assert passes <= 10


def test_a_score_gives_what_its_calls_give():
    scores = [0.9, 0.5, 0.1, 0.4, 0.5, 0.1]
    options = {"frequency": [3, 2, 1, 4, 5, 9], "verified": "at-random"}
    found = sensspec.report(TRUTH, score=scores, threshold=0.5, **options)
    of_calls = {name: each for name, each in found.measures.items() if name != "auc"}
    assert of_calls == dict(sensspec.report(TRUTH, CALLS, **options).measures)
    assert found.threshold == 0.5 and "The AUC is" in screen(found)


def test_another_threshold_than_the_one_that_decided_is_warned_of_and_cannot_pass(run):
    assert "badly biased" not in run(f"report {CLINIC} --threshold 4 --verified at-random").out
    ran = run(f"check {CLINIC} --threshold 2 --verified at-random --min-sensitivity 50% --json")
    assert ran.status == 3
    assert "uneven_verification" in [each["code"] for each in ran.json["warnings"]]


def test_each_group_is_corrected_by_its_own_cases():
    a, b = [30, 10, 2, 18, 40, 180], [300, 100, 20, 180, 0, 0]
    found = sensspec.report(
        TRUTH * 2, CALLS * 2, frequency=a + b, by=[*"aaaaaabbbbbb"], verified="at-random"
    )
    assert [x.measures.sensitivity.value for x in found.groups] == pytest.approx([0.75, 30 / 32])
    assert "groups_verified_unevenly" in codes(found)


def test_a_truth_file_may_lack_ids(run):
    with open("truth.csv", "w") as file:
        file.write("id,y\n1,1\n3,0\n4,1\n")
    rows = "id,p\n1,1\n2,1\n3,0\n4,0\n5,0\n6,0\n"
    start = "report FILE --truth-file truth.csv --id id --truth y --prediction p"
    assert "--verified at-random" in run(start, rows).err
    found = run(f"{start} --verified at-random --json").json
    assert found["measures"]["sensitivity"]["value"] == 0.5  # 2 found and 2 missed


def test_dropping_the_rows_with_no_truth_names_the_flag():
    found = sensspec.report(TRUTH, CALLS, frequency=[195, 232, 5, 39, 96, 1221], missing="drop")
    (warning,) = (each for each in found.warnings if each.code == "uneven_loss")
    assert 'verified="at-random"' in warning.message


def test_with_nothing_to_correct_the_finding_says_so():
    found = report([30, 10, 2, 18, 0, 0])
    assert found.measures.sensitivity.method == "wilson"
    assert "Nothing is corrected" in finding(found)


def test_a_truth_that_is_filled_in_only_for_positives_cannot_pass():
    found = check([500, 0, 40, 0, 300, 9000], min_ppv=0.9)
    assert found.verdict == "inconclusive" and "may mean negative" in finding(found)


def test_an_unclear_truth_is_not_verified_and_no_condition_may_drop_the_rest(run):
    rows = "y,p,n\n1,1,30\n0,1,10\n1,0,2\n0,0,18\n,1,30\nunclear,1,10\n,0,180\n"
    start = "report FILE --truth y --prediction p --frequency n --positive 1 --verified at-random"
    assert "--na" in run(start, rows).err and "--inconclusive" not in run(start).err
    assert "leaves out every case with no truth" in run(f"{start} --where y!=unclear").err
    assert run(f"{start} --na unclear --json").json["measures"]["sensitivity"]["value"] == 0.75


def test_it_pickles():
    assert pickle.loads(pickle.dumps(found := report(SCAN))).to_dict() == found.to_dict()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (f"threshold {CLINIC}", "threshold cannot take --verified"),
        (f"compare {CLINIC}", "Give --threshold"),
        (f"errors {CLINIC}", "errors cannot take --verified"),
        (f"report {CLINIC}", "Give --threshold"),
        (f"report {CLINIC} --threshold 4 --missing inconclusive", "positive or negative"),
        (f"check {CLINIC} --threshold 4 --require brier<=0.2", "cannot be corrected"),
        ("report --counts tp=1,fp=2,fn=3,tn=4", "a table has none"),
    ],
)
def test_what_cannot_allow_for_it_refuses_it(arguments, words, run):
    ran = run(f"{arguments} --verified at-random")
    assert ran.status == 2 and words in ran.err


def test_rows_verified_separately_need_no_correction():
    with pytest.raises(InputError, match="nothing to correct"):
        sensspec.report(TRUTH, CALLS, verified="separately")


def test_some_row_must_have_a_truth():
    with pytest.raises(InputError, match="None of the 12 cases has a truth"):
        report([0, 0, 0, 0, 5, 7])
