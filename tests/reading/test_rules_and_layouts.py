"""Rules and other layouts give the result of the plain table that they stand for."""

from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import sensspec
from sensspec import InputError

rng = np.random.default_rng(3)
SIZE = 80
WIDE = pd.DataFrame({"id": np.arange(SIZE), "ct": rng.integers(15, 45, SIZE)})
WIDE = WIDE.assign(y=(WIDE.ct < 30) * 1, site=rng.choice(["N", "S"], SIZE), w=1 + WIDE.id % 3)
for name in ("old", "new", "third"):
    WIDE[name] = (1 / (1 + np.exp(rng.normal(1 - 2 * WIDE.y)))).round(1).clip(0.1, 0.9)
WIDE = WIDE.assign(call=(WIDE.old > 0.5) * 1, scan=np.where(WIDE.old > 0.5, "yes", "no"))
WIDE = WIDE.assign(grade=np.where(WIDE.old > 0.5, "high", "low"))
SHARED = ["id", "y", "site", "w"]
LONG = WIDE.melt(SHARED, ["new", "old"], "model", "s").sample(frac=1, random_state=1)
SOURCES = {
    "pandas": lambda frame: frame,
    "polars": lambda frame: pl.from_pandas(frame).lazy(),
    "duckdb": duckdb.from_df,
    "csv": lambda frame: frame.to_csv("a.csv", index=False) or "a.csv",
}
each_source = pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_same(found, expected):
    """Compare every estimate, whatever the models and labels are called."""
    columns = ["measure", "value", "lower", "upper"]
    a, b = (pd.DataFrame(each.to_frame())[columns] for each in (found, expected))
    pd.testing.assert_frame_equal(a, b, rtol=1e-9)


@each_source
@pytest.mark.parametrize(
    "rule",
    [{"test": "old>0.5"}, {"test": "scan=yes"}, {"test": "grade>low", "order": ["low", "high"]}],
)
def test_rules_equal_the_columns_that_they_describe(source, rule):
    found = sensspec.report("ct<30", data=source(WIDE), by="site", **rule)
    assert_same(found, sensspec.report("y", "call", data=WIDE, by="site"))


@pytest.mark.parametrize(
    ("job", "given"),
    [
        (sensspec.choose_threshold, {"score": "old"}),
        (sensspec.calibration, {"score": "old"}),
        (sensspec.accuracy_table, {"test": ["old>0.5", "scan=yes"]}),
        (sensspec.compare, {"score": ["old", "new"], "weight": "w"}),
        (sensspec.report, {"prediction": "call", "cluster": "w"}),
    ],
)
def test_a_truth_by_cut_off_works_in_each_job(job, given):
    assert_same(job("ct<30", data=WIDE, **given), job("y", data=WIDE, **given))


def test_a_rule_beside_labels_needs_only_their_positive():
    with pytest.raises(InputError, match=r'Column "scan" has the labels .* such as positive="yes"'):
        sensspec.report("ct<30", "scan", data=WIDE)
    found = sensspec.report("ct<30", "scan", data=WIDE, positive="yes")
    assert found.counts == sensspec.report("y", "call", data=WIDE).counts
    assert found.input.positive == ("yes", "ct<30")


def test_free_text_beside_a_rule_is_set_aside():
    data = WIDE.assign(scan=WIDE.scan.where(WIDE.id > 4, "cannot say"))
    given = {"data": data, "negative": "no", "other_labels": "inconclusive"}
    expected = sensspec.report("y", "scan", positive=[1, "yes"], **given | {"negative": [0, "no"]})
    assert_same(sensspec.report("y", test="scan=yes", **given), expected)


def test_a_test_in_a_check_a_comparison_and_a_prevalence():
    old = WIDE.assign(old=WIDE.new, call=(WIDE.new > 0.5) * 1)
    given = {"data": WIDE, "baseline": old, "id": "id", "margin": 0.1}
    assert_same(
        sensspec.check("ct<30", test="old>0.5", **given), sensspec.check("y", "call", **given)
    )
    found = sensspec.compare("y", test="old>=0.3,0.6", data=WIDE)
    assert list(found.models) == ["old>=0.3", "old>=0.6"]
    assert found.models["old>=0.6"].counts == sensspec.two_by_two("y", "call", data=WIDE)
    given = {"data": WIDE, "population": WIDE[["old", "call"]]}
    assert_same(
        sensspec.estimate_prevalence("ct<30", test="old>0.5", **given),
        sensspec.estimate_prevalence("y", "call", **given),
    )


@each_source
def test_errors_by_rule_and_by_band(source):
    found = sensspec.list_errors(
        "ct<30", test="old>0.5", data=source(WIDE), column="id", slice="id:20,50"
    )
    assert {each.columns["id"] for each in found.errors} in (
        set(WIDE.id[WIDE.y != WIDE.call]),
        set(map(str, WIDE.id[WIDE.y != WIDE.call])),
    )
    assert found.slices_tried == {"id": 3}


def test_a_column_that_is_named_like_a_rule_is_that_column():
    data = SOURCES["csv"](WIDE.assign(**{"ct<30": 1 - WIDE.y}))
    assert sensspec.report("ct<30", "call", data=data).input.positive == (1,)


@pytest.mark.parametrize(
    ("truth", "given", "words"),
    [
        ("ct<20,30", {"score": "old"}, "one cut-off"),
        ("ct<30", {"score": "old", "positive": 0}, "A rule says which"),
        ("y", {"test": "w=1"}, "More than one is not positive"),
        ("y", {"test": "old>0.5", "score": "new"}, "do not go together"),
        ("y", {"test": "w>=2", "inconclusive": 3}, "applies only to"),
    ],
)
def test_a_rule_that_could_mislead_is_refused(truth, given, words):
    with pytest.raises(InputError, match=words):
        sensspec.report(truth, data=WIDE, **given)


def test_a_condition_that_loses_one_side_of_a_rule_is_a_bias():
    data = WIDE.assign(age=np.where(WIDE.old > 0.5, 40, np.nan))
    data.loc[::5, "age"] = 40
    found = sensspec.report("ct<30", test="old>0.5", data=data, where="age>18")
    assert "uneven_loss" in [each.code for each in found.warnings]


@each_source
def test_models_in_rows_equal_models_in_columns(source):
    given = {"by": "site", "weight": "w", "threshold": 0.5}
    found = sensspec.compare("y", score="s", data=source(LONG), model="model", id="id", **given)
    assert_same(found, sensspec.compare("y", score=["new", "old"], data=WIDE, **given))
    assert (list(found.models), found.input.rows) == (["new", "old"], SIZE)


def test_models_in_rows_in_other_jobs_and_with_a_truth_file():
    long = {"data": LONG, "model": "model", "id": "id"}
    assert_same(
        sensspec.calibration("y", "s", **long), sensspec.calibration("y", ["new", "old"], data=WIDE)
    )
    table = sensspec.accuracy_table("y", test="s>0.5", **long)
    assert_same(table, sensspec.accuracy_table("y", test=["new>0.5", "old>0.5"], data=WIDE))
    assert [row.name for row in table.tests] == ["new s", "old s"]
    long |= {"data": LONG.drop(columns="y"), "truth_data": WIDE[["id", "y"]]}
    expected = sensspec.compare("y", score=["new", "old"], data=WIDE)
    assert_same(sensspec.compare("y", score="s", **long), expected)


def test_a_condition_that_picks_models_excludes_no_case():
    data = WIDE.melt(SHARED, ["new", "old", "third"], "model", "s")
    where = ["model!=third", "id>=10"]
    found = sensspec.compare("y", score="s", data=data, model="model", id="id", where=where)
    assert (found.input.rows, found.input.excluded, len(found.models)) == (SIZE, 10, 2)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (LONG[1:], r'1 ID \(\d+\) not in model "(old|new)"'),
        (pd.concat([LONG, LONG[:1]]), "repeats 1 ID"),
        (LONG.assign(y=LONG.y.where(LONG.model == "old", 1)), '"y" is in both .* disagrees'),
        (LONG.assign(model=LONG.model.where(LONG.id > 0)), "does not name the model"),
    ],
)
def test_models_in_rows_must_share_their_cases(data, words):
    with pytest.raises(InputError, match=words):
        sensspec.compare("y", score="s", data=data, model="model", id="id")


def test_files_that_each_hold_the_truth_must_agree():
    a, b = (WIDE[["id", "y"]].assign(s=WIDE[name]) for name in ("new", "old"))
    found = sensspec.compare("y", score="s", data={"a": a, "b": b[::-1]}, id="id")
    assert_same(found, sensspec.compare("y", score=["new", "old"], data=WIDE))
    with pytest.raises(InputError, match=r"disagrees for 1 ID \(0\)"):
        sensspec.compare("y", score="s", data=[a, b.assign(y=b.y ^ (b.id == 0))], id="id")


def test_three_layouts_of_a_reader_study_agree():
    study = pd.read_csv(Path(__file__).parents[2] / "examples" / "readers.csv")
    given = {"reader": "reader", "id": "case"}
    expected = sensspec.compare("cancer", score=["aided", "alone"], data=study, **given)
    long = study.melt(["reader", "case", "cancer"], var_name="arm", value_name="rating")
    assert_same(
        sensspec.compare("cancer", score="rating", data=long, model="arm", **given), expected
    )
    wide = study.pivot(index=["case", "cancer"], columns="reader")
    wide.columns = [f"{arm}_{reader}" for arm, reader in wide.columns]
    wide = wide.reset_index()
    found = sensspec.compare("cancer", score=["aided_*", "alone_*"], data=wide, reader="*")
    assert_same(found, expected)
    assert list(found.models) == ["aided", "alone"]
    listed = [name for name in wide if name.startswith("alone")]
    assert_same(
        sensspec.report("cancer", score=listed, data=wide, reader="*", id="case", threshold=3),
        sensspec.report("cancer", score="alone", data=study, threshold=3, **given),
    )
    with pytest.raises(InputError, match="different readers"):
        sensspec.compare("cancer", score=["aided_*", "alone_*"], data=wide.iloc[:, :-1], reader="*")


@each_source
@pytest.mark.parametrize("design", [{}, {"weight": "w", "by": "site"}, {"cluster": "w"}])
def test_events_of_those_tested_equal_their_rows(source, design):
    counts = WIDE.groupby(["old", "site", "w"]).y.agg(ill="sum", n="size").reset_index()
    given = {"score": "old", "threshold": 0.5, **design}
    found = sensspec.report(events="ill", frequency="n", data=source(counts), **given)
    assert_same(found, sensspec.report("y", data=WIDE, **given))
    assert (found.input.rows, found.input.used, found.input.cases) == (len(counts),) * 2 + (SIZE,)


def test_events_are_checked():
    data = {"s": [1, 2, 3], "ill": [1, None, 4], "n": [9, 9, 5]}
    with pytest.raises(InputError, match=r'"ill" has no value in 1 of 3 rows'):
        sensspec.report(score="s", events="ill", frequency="n", data=data)
    found = sensspec.report(score="s", events="ill", frequency="n", data=data, missing="drop")
    assert found.measures["auc"].value == pytest.approx((4 * 8 + (4 * 1 + 1 * 8) / 2) / (5 * 9))
    with pytest.raises(InputError, match="9 positive cases of 1"):
        sensspec.report(score="s", events="n", frequency="ill", data=data, missing="drop")


@each_source
def test_an_id_of_several_columns(source):
    data = WIDE.assign(plate=WIDE.id // 12, well=[f"A{x % 12}" for x in WIDE.id])
    truth = data[["plate", "well", "y"]][::-1]
    given = {"data": source(data.drop(columns="y")), "id": ["plate", "well"]}
    found = sensspec.report("y", "call", truth_data=truth, **given)
    assert found.counts == sensspec.two_by_two("y", "call", data=WIDE)
    with pytest.raises(InputError, match='"6 / A7"'):
        sensspec.report("y", "call", truth_data=truth[1:], **given)


def joined(here, there, **given):
    truth, calls = {"id": here, "y": [1, 0, 1]}, {"id": there, "p": [1, 0, 0]}
    return sensspec.report("y", "p", data=calls, truth_data=truth, id="id", **given)


@pytest.mark.parametrize("there", [[7, 8, 10], ["7.0", "8.0", "10.0"], ["7", "008", "10"]])
def test_ids_that_a_spreadsheet_changed_are_joined_with_a_note(there):
    found = joined(["007", "008", "010"], there, missing="drop")
    assert (found.counts.tp, found.counts.fn, found.counts.tn) == (1, 1, 1)
    assert "ids_respelled" in [each.code for each in found.warnings]


@pytest.mark.parametrize(
    ("here", "there", "words"),
    [
        (["ab", "AB", "c"], ["ab", "Ab", "c"], "differ only in zeros or letter case"),
        (["P001", "P002", "3"], ["1", "2", "3"], "a prefix or a suffix"),
        (["a1.png", "a2.png", "a3.png"], ["a1", "a2", "a3"], "a prefix or a suffix"),
        (["1234567890123", "2", "3"], ["1.23457E+12", "2", "3"], "spreadsheet rounded"),
        (["a", "b", "c"], ["a", "x", "y"], "alike in all"),
    ],
)
def test_other_differences_are_named_with_no_advice_to_drop(here, there, words):
    with pytest.raises(InputError, match=words) as refusal:
        joined(here, there)
    assert "drop" not in str(refusal.value)


def periods(data, by):
    return [each.by["day"] for each in sensspec.report("y", "p", data=data, by=by).groups]


@pytest.mark.parametrize(("is_1904", "serial"), [(False, 46053), (True, 44591)])
def test_serial_dates_of_a_workbook(is_1904, serial):
    book = openpyxl.Workbook()
    book.epoch = openpyxl.utils.datetime.MAC_EPOCH if is_1904 else book.epoch
    for row in ["y", "p", "day"], [1, 1, serial + 0.9], [0, 0, serial + 1]:
        book.active.append(row)
    book.save("a.xlsx")
    assert periods("a.xlsx", "day:day") == ["2026-01-31", "2026-02-01"]
    assert sensspec.report("y", "p", data="a.xlsx", where="day<=2026-01-31").counts.tp == 1


def test_months_and_quarters_of_stata():
    data = pd.DataFrame({"y": [1, 0], "p": [1, 0], "day": [794.0, 795.0]})
    pyreadstat.write_dta(data, "m.dta", variable_format={"day": "%tm"})
    assert periods("m.dta", "day:month") == ["2026-03", "2026-04"]
    assert periods("m.dta", "day:quarter") == ["2026-Q1", "2026-Q2"]
    assert sensspec.report("y", "p", data="m.dta", where="day<=2026-03-31").input.excluded == 1
    pyreadstat.write_dta(data.assign(day=[263.0, 264.0]), "q.dta", variable_format={"day": "%tq"})
    assert periods("q.dta", "day:year") == ["2025", "2026"]
    with pytest.raises(InputError, match="does not name a day or a month"):
        periods("q.dta", "day:month")


@pytest.mark.parametrize("order", [["old", "new"], ["new", "old"]])
def test_a_condition_puts_the_models_of_rows_in_its_order(order):
    rows = {
        "id": [1, 2, 1, 2],
        "m": ["old", "old", "new", "new"],
        "y": [1, 0] * 2,
        "p": [0, 0, 1, 0],
    }
    found = sensspec.compare("y", "p", data=rows, model="m", id="id", where=f"m={','.join(order)}")
    assert list(found.models) == order


def test_columns_of_scores_may_be_named_after_their_classes(run):
    csv = "y,note,a,b,c\na,x,0.7,0.2,0.1\nb,x,0.5,0.4,0.1\nc,x,0.1,0.1,0.8\n"
    short, full = (
        run(f"report FILE --truth y --json {' '.join(map(form.format, 'abc'))}", csv)
        for form in ("--class-score {0}", "--class-score {0}={0}")
    )
    assert short.status == 0 and short.out == full.out
