"""Several tests in one table: its cut-offs, its cases and its words."""

import csv
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import sensspec
from sensspec import InputError, TwoByTwo, accuracy_table
from tests.answers.screens import DATA, codes, finding, screen, third_party

STUDY = {
    "ill": [1, 1, 1, 0, 0, 0],
    "crp": [60, 12, 7, 10, 2, 5],
    "mm": [8, 6, None, 6, 4, None],
    "scan": ["yes", "yes", "no", "no", None, "yes"],
    "sex": ["f", "m", "f", "m", "f", "m"],
}


def table(*tests, data=STUDY, **options):
    return accuracy_table("ill", test=list(tests), data=data, **{"missing": "drop", **options})


def counted(truth, flagged):
    truth, flagged = np.asarray(truth, bool), np.asarray(flagged, bool)
    cells = truth & flagged, ~truth & flagged, truth & ~flagged, ~truth & ~flagged
    return TwoByTwo(
        **dict(zip(("tp", "fp", "fn", "tn"), map(np.count_nonzero, cells), strict=True))
    )


@pytest.mark.parametrize("kind", [np.float64, np.float32])
@pytest.mark.parametrize("cut", [-1, 0, 0.1, 0.35, 0.7, 0.9, 4])
def test_each_sign_flags_what_it_says(cut, kind):
    rng = np.random.default_rng(0)
    tenths, truth = rng.integers(0, 10, 200), rng.integers(0, 2, 200)
    data = {"ill": truth, "x": (tenths / 10).astype(kind)}
    rules = {">=": np.greater_equal, ">": np.greater, "<=": np.less_equal, "<": np.less}
    found = table(*(f"x{sign}{cut}" for sign in rules), data=data)
    assert [row.counts for row in found.tests] == [
        counted(truth, holds(tenths / 10, cut)) for holds in rules.values()
    ]
    higher = roc_auc_score(truth, tenths)
    assert [row.measures.auc.value for row in found.tests] == pytest.approx(
        [higher, higher, 1 - higher, 1 - higher]
    )


def test_a_row_has_the_figures_of_a_report_on_its_own_cases():
    row = table("crp>=5", "mm>=6").tests[1]
    alone = sensspec.report([1, 1, 0, 0], score=[8, 6, 6, 4], threshold=6)
    assert (row.name, row.rule, row.used, row.dropped) == ("mm", ">=6", 4, 2)
    for name in ("sensitivity", "ppv", "lr_positive", "auc"):
        assert row.measures[name] == alone.measures[name]


def test_it_says_whether_the_tests_share_their_cases():
    assert "on the same cases. It does not test" in finding(table("crp>=5", "sex=f"))
    apart = table("crp>=5", "mm>6", "scan=yes")
    assert "not all judged on the same cases" in finding(apart)
    assert "left out: 2 for mm and 1 for scan." in screen(apart)
    assert codes(apart).count("rows_dropped") == 1


def test_a_missing_result_is_an_error_unless_dropped():
    with pytest.raises(InputError, match="mm"):
        table("crp>=5", "mm>6", missing="error")


def test_subgroups_add_up_to_their_row():
    found = table("crp>=5,10", "scan=yes", by="sex")
    for row in found.tests:
        assert [group.by for group in row.groups] == [{"sex": "f"}, {"sex": "m"}]
        assert sum(group.counts for group in row.groups) == row.counts
    assert "crp ≥ 10, m 3 1 1 0 1" in screen(found)


def test_show_picks_the_columns():
    shown = screen(table("crp>=10", "sex=f", show="youden,npv"))
    assert "Test n TP FP FN TN Youden" in shown
    assert "Sensitivity" not in shown and "AUC" not in shown
    with pytest.raises(InputError, match="no test has a score"):
        table("scan=yes", show="auc")


def test_a_rating_in_words_is_cut_by_its_order():
    data = {"ill": [1, 1, 0, 0], "grade": ["high", "mid", "mid", "low"]}
    found = table("grade>=mid", "grade>mid", data=data, order=["low", "mid", "high"])
    assert [(row.counts.tp, row.counts.fp) for row in found.tests] == [(2, 1), (1, 0)]


def test_inconclusive_results_are_left_out_and_said():
    data = {"ill": [1, 1, 1, 0, 0], "scan": ["yes", "unclear", "no", "no", "unclear"]}
    found = table("scan=yes", data=data, inconclusive="unclear")
    assert found.tests[0].counts == TwoByTwo(tp=1, fp=0, fn=1, tn=1)
    assert "left out: 2 results. With those counted as wrong, sensitivity is 33.3%" in screen(found)
    with pytest.raises(InputError, match="More than one is not positive"):
        table("scan=yes", data=data)


@pytest.mark.parametrize(
    ("test", "words"),
    [
        ("crp", "Write a column"),
        ("crp=>5", "Write a column"),
        ("crp>=5 mg/L", "without its unit"),
        ("crp>=10,5", "do not rise"),
        ("crp>=1,000", "do not rise"),
        ("scan=positive", "which no case has"),
        ("crpp>=5", "crp"),
    ],
)
def test_a_test_that_is_mistyped_is_refused(test, words):
    with pytest.raises(InputError, match=words):
        table(test)


def test_a_sign_or_a_unit_that_is_wrong_is_warned_of():
    data = {"ill": [1] * 30 + [0] * 30, "hb": [*range(70, 100), *range(110, 140)]}
    assert "auc_below_half" in codes(table("hb>100", data=data))
    assert "constant_prediction" in codes(table("hb<10", data=data))
    assert not codes(table("hb<100", data=data))


def test_the_csv_names_each_row_by_its_rule(run):
    run("table FILE --truth ill --test x>=1,2 --out t.csv", csv="ill,x\n1,2\n1,1\n0,1\n0,0\n")
    rows = csv.DictReader(Path("t.csv").read_text("utf-8-sig").splitlines())
    found = {x["model"]: float(x["value"]) for x in rows if x["measure"] == "sensitivity"}
    assert found == {"x>=1": 1, "x>=2": 0.5}


@third_party
def test_three_markers_have_the_areas_that_proc_gives():
    tests = ["s100b>=0.205", "ndka>11", "wfns>=3"]
    found = accuracy_table("outcome", test=tests, data=DATA / "asah.csv", positive="Poor")
    areas = [row.measures.auc.value for row in found.tests]
    assert areas == pytest.approx([0.7314, 0.612, 0.8237], abs=5e-5)
    assert found.tests[0].counts == TwoByTwo(tp=26, fp=14, fn=15, tn=58)


def test_a_cut_off_is_not_left_to_swallow_an_inconclusive_level():
    data = {"ill": [1, 1, 1, 0, 0, 0], "grade": [5, 4, 0, 0, 1, 2]}
    with pytest.raises(InputError, match="list its positive levels"):
        table("grade>=4", data=data, inconclusive=0)
    found = table("grade=4,5", data=data, inconclusive=0, one_vs_rest=True, positive=1)
    assert found.tests[0].counts == TwoByTwo(tp=2, fp=0, fn=0, tn=2)
    assert "Negative for grade: 1 and 2." in screen(found)


def test_the_wrong_label_is_warned_of():
    data = {"ill": [1] * 30 + [0] * 30, "scan": ["yes"] * 30 + ["no"] * 30}
    assert codes(table("scan=no", data=data)) == ["auc_below_half"]


def test_values_below_a_limit_of_detection_are_not_to_be_dropped(run):
    csv = "ill,x\n1,20\n0,<5\n0,6\n"
    (row,) = run("table FILE --truth ill --test x>=9 --json", csv).json["tests"]
    assert row["counts"] == {"tp": 1, "fp": 0, "fn": 0, "tn": 2}
    said = run("table FILE --truth ill --test x>=4,9", csv).err
    assert "either side of the cut-off 4" in said and "--missing drop" not in said
