"""What a default screen shows, and the thresholds and differences that it prints."""

import re
from pathlib import Path

import numpy as np
import pytest

import sensspec

pytestmark = pytest.mark.usefixtures("few_resamples")
MATRIX = 'report --matrix "{}" --rows truth --labels cat,dog,bird'
GATE = "check --counts tp=188,fn=12,fp=20,tn=380 --min-sensitivity 90% --min-ppv 60% --min-npv 60%"


def words(result):
    return " ".join(str(result).split())


def printed_thresholds(choice):
    return re.search(r"^Threshold  +(.*)", str(choice), re.M)[1].split()


def scores(seed, dtype=np.float64):
    rng = np.random.default_rng(seed)
    truth = rng.random(160) < 0.5
    return truth, ((rng.normal(size=160) + 3 * truth - 1) * 10.0 ** (seed - 2)).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize(
    ("seed", "aims"),
    [
        (2, {"min_sensitivity": 0.7, "min_specificity": 0.7}),
        (3, {"resolution": 0.25}),
        pytest.param(0, {"min_sensitivity": 0.8}, marks=pytest.mark.slow),
        pytest.param(1, {"min_specificity": 0.8}, marks=pytest.mark.slow),
        pytest.param(4, {"resolution": "auto"}, marks=pytest.mark.slow),
    ],
)
def test_a_printed_threshold_gives_the_same_table(seed, aims, direction, dtype):
    truth, score = scores(seed, dtype)
    sign = 1 if direction == "higher" else -1
    choice = sensspec.choose_threshold(truth, sign * score, direction=direction, **aims)
    points = [x for x in (choice.guaranteed, choice.in_sample) if x is not None]
    for text, point in zip(printed_thresholds(choice), points, strict=True):
        assert len(text.lstrip("-0.")) <= 6
        assert sensspec.two_by_two(truth, score >= dtype(sign * float(text))) == point.counts
        assert point.threshold in (sign * score).tolist()


def test_a_threshold_has_the_fewest_digits():
    choice = sensspec.choose_threshold([0, 0, 1, 1], [0.1, 0.62012, 0.62592609, 0.9])
    assert printed_thresholds(choice) == ["0.625"]
    assert choice.to_dict()["in_sample"]["threshold"] == 0.62592609


def test_a_threshold_that_guarantees_ppv_is_not_rounded():
    choice = sensspec.choose_threshold(*scores(2), min_ppv=0.7)
    assert float(printed_thresholds(choice)[0]) == choice.guaranteed.threshold


def test_a_given_threshold_is_printed_as_given():
    report = sensspec.report([0, 1], score=[0.1, 0.62592609], threshold=0.62592609)
    assert "score >= 0.62592609" in words(report)


@pytest.mark.parametrize(
    ("negative", "positive", "direction"),
    [
        ("200", ">200", "higher"),
        ("150", ">200", "higher"),
        ("<5.5", "5.75", "higher"),
        ("5", "<5", "lower"),
    ],
)
def test_a_printed_threshold_classifies_censored_scores(run, negative, positive, direction):
    csv = "y,s\n" + f"0,{negative}\n1,{positive}\n" * 3
    flags = f"FILE --truth y --score s --direction {direction}"
    text = re.search(r"^Threshold  +(.*)", run(f"threshold {flags}", csv).out, re.M)[1]
    counts = run(f"report {flags} --threshold {text} --json").json["counts"]
    assert counts == {"tp": 3, "fp": 0, "fn": 0, "tn": 3}


def test_three_classes_get_one_table(run):
    command = MATRIX.format("50,3,2;4,40,6;1,7,37")
    screen = run(f"{command} --out r.md").out
    assert len(screen.splitlines()) <= 35
    assert len(re.findall("^Class ", screen, re.M)) == 1
    assert "Micro average" in screen
    assert "NPV" not in screen
    assert "NPV" in Path("r.md").read_text("utf-8")
    assert "NPV" in run(f"{command} --all").out


def test_averages_that_repeat_the_macro_one_are_left_out(run):
    screen = run(MATRIX.format("45,3,2;4,40,6;1,7,42")).out
    assert re.findall(r"^(\w+) average", screen, re.M) == ["Macro"]


def test_a_gate_lists_failures_first_and_folds_the_passes(run):
    screen = run(f'{GATE} --require "accuracy>=0.945" --require "f1>=0.99" --out r.md').out
    verdicts = r"(PASS|FAIL|INCONCLUSIVE)[ *|]*$"
    assert re.findall(verdicts, screen, re.M) == ["FAIL", "INCONCLUSIVE"]
    assert "3 requirements passed" in screen
    saved = Path("r.md").read_text("utf-8")
    in_view = saved.partition("<details>")[0]
    assert re.findall(verdicts, saved, re.M) == ["FAIL", "INCONCLUSIVE"]
    assert "3 requirements passed" in in_view and len(in_view.split()) < 130


def test_no_gap_is_named_where_nothing_differs():
    truth, site = [0, 1] * 80, ["north"] * 80 + ["south"] * 80
    alike = [0, 1, 0, 1, 0, 1, 1, 0] * 20
    assert "gap" not in words(sensspec.report(truth, alike, by=site))
    assert "largest gap" in words(sensspec.report(truth, alike, by=site, all=True))
    assert "largest gap" in words(sensspec.report(truth, truth[:80] + [0] * 80, by=site))


def test_a_better_new_model_has_a_positive_difference_in_each_command(run):
    for name, found in ("old", 30), ("new", 36):
        rows = (f"{i},{int(i < 40)},{int(i < found)},{'ns'[i % 2]}\n" for i in range(80))
        Path(f"{name}.csv").write_text("id,y,p,site\n" + "".join(rows))
    flags = "--id id --truth y --prediction p"
    compared = run(f"compare old.csv new.csv {flags} --by site").out
    assert re.search(r"^Sensitivity +15.0 points .* new$", compared, re.M)
    assert re.search(r"^All +15.0 ", compared, re.M)
    assert re.search(r"^All +-15.0 ", run(f"compare new.csv old.csv {flags} --by site").out, re.M)
    checked = run(f"check new.csv --baseline old.csv {flags} --margin 0.2").out
    assert "+15.0" in checked
    assert "the new model is ahead in sensitivity" in words(checked)
