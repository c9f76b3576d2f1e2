"""Values such as `<5`, and words that `recode` gives a value."""

import duckdb
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import sensspec
from sensspec import InputError

TRUTH = [1, 1, 1, 1, 0, 0, 0, 0]
CRP = ["48", ">200", "<5", "> 500", "<5", "< 2", "7", "12"]
RANKS = [3, 4, 0, 4, 0, 0, 1, 2]
FRAME = pd.DataFrame({"y": TRUTH, "crp": CRP, "site": list("AAAAABAA")})
CT = pd.DataFrame({"y": [1, 1, 1, 0, 0], "ct": ["22", "25", "Undetermined", "undetermined", "38"]})


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def source(frame, kind):
    save = {
        "csv": lambda path: frame.to_csv(path, index=False, sep=";"),
        "xlsx": lambda path: frame.to_excel(path, index=False),
        "jsonl": lambda path: frame.to_json(path, orient="records", lines=True),
        "parquet": frame.to_parquet,
    }
    if kind in save:
        save[kind](path := f"a.{kind}")
        return path
    lazy = {"polars": lambda: pl.from_pandas(frame).lazy(), "duckdb": lambda: duckdb.from_df(frame)}
    return lazy[kind]() if kind in lazy else frame


def cells(counts):
    return counts.tp, counts.fp, counts.fn, counts.tn


@pytest.mark.parametrize("kind", ["csv", "xlsx", "jsonl", "parquet", "pandas"])
def test_values_beyond_each_limit_are_ties(kind):
    found = sensspec.report("y", score="crp", data=source(FRAME, kind), threshold=10)
    assert cells(found.counts) == (3, 1, 1, 3)
    assert found.measures["auc"].value == pytest.approx(roc_auc_score(TRUTH, RANKS))
    assert "censored_values" in [each.code for each in found.warnings]


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("floor", [0.2, 0.5, 1])
def test_a_chosen_threshold_gives_its_table_again(direction, floor):
    given = {"score": "crp", "data": FRAME, "direction": direction}
    point = sensspec.choose_threshold("y", min_sensitivity=floor, **given).in_sample
    assert sensspec.report("y", threshold=point.threshold, **given).counts == point.counts


@pytest.mark.parametrize(
    ("value", "rule", "is_positive"),
    [
        ("<5", "x>=5", False),
        ("<5", "x<5", True),
        ("<5", "x>4.9", None),
        ("<=5", "x>=5", None),
        ("≤5", "x>5", False),
        (">9", "x>9", True),
        (">9", "x<=9", False),
        (">=9", "x>9", None),
        ("≥9", "x>=9", True),
        (">9", "x>=10", None),
    ],
)
def test_a_cut_off_is_used_only_where_the_side_is_certain(value, rule, is_positive):
    data = {"y": [1, 0], "x": [value, "7"]}
    if is_positive is None:
        with pytest.raises(InputError, match="either side of the cut-off"):
            sensspec.report("y", test=rule, data=data)
    else:
        assert sensspec.report("y", test=rule, data=data).counts.tp == is_positive


@pytest.mark.parametrize(
    ("job", "given", "words"),
    [
        (sensspec.report, {"threshold": 300}, "either side"),
        (sensspec.report, {"where": "crp>3"}, "either side"),
        (sensspec.report, {"by": "crp:3"}, "either side"),
        (sensspec.report, {"show": "brier"}, "each probability itself"),
        (sensspec.check, {"require": "brier<=0.2"}, "each probability itself"),
        (sensspec.calibration, {}, "each probability itself"),
        (sensspec.report, {"weight": "crp"}, "must be known exactly"),
    ],
)
def test_what_needs_more_than_the_order_says_so(job, given, words):
    with pytest.raises(InputError, match=words):
        job("y", score="crp", data=FRAME, **given)


def test_a_measured_value_beyond_a_limit_allows_a_cut_off_and_no_curve():
    data = FRAME.assign(crp=[*CRP[:-1], "3"])
    with pytest.raises(InputError, match=r'both "<5" and 3\. Their order is not known'):
        sensspec.report("y", score="crp", data=data)
    assert cells(sensspec.report("y", test="crp>=10", data=data).counts) == (3, 0, 1, 4)
    assert sensspec.report("y", score="crp", data=data, recode="crp:<5=2.5").input.used == 8


def test_the_limit_of_an_excluded_row_does_not_matter():
    data = FRAME.assign(crp=[*CRP[:5], "<50", *CRP[6:]])
    assert sensspec.report("y", score="crp", data=data, threshold=10, where="site=A").counts.tp == 3


def test_a_list_of_errors_shows_the_value_as_it_was_written():
    found = sensspec.list_errors("y", score="crp", data=FRAME, threshold=10)
    assert [each.score for each in found.errors] == ["<5", 12]


@pytest.mark.parametrize("kind", ["csv", "xlsx", "jsonl", "parquet", "pandas", "polars", "duckdb"])
def test_words_numbers_empty_cells_and_labels_are_recoded(kind):
    given = {"score": "ct", "direction": "lower", "threshold": 35}
    sources = {
        "ct:Undetermined=45": CT,
        "ct:0=45": CT.assign(ct=[22, 25, 0, 0, 38]),
        "ct:=45": CT.assign(ct=[22, 25, None, None, 38]),
        "y:7=1": CT.assign(y=[1, 7, 7, 0, 0], ct=[22, 25, 45, 45, 38]),
    }
    for recode, frame in sources.items():
        found = sensspec.report("y", data=source(frame, kind), recode=recode, **given)
        assert cells(found.counts) == (2, 0, 1, 2), recode
        assert found.measures["auc"].value == pytest.approx(4.5 / 6)


def test_a_word_may_become_a_value_beyond_a_limit():
    given = {"data": CT, "recode": {"ct": {"Undetermined": ">40"}}}
    assert cells(sensspec.report("y", test="ct<35", **given).counts) == (2, 0, 1, 2)
    with pytest.raises(InputError, match="either side"):
        sensspec.report("y", test="ct<42", **given)


def test_a_lazy_frame_asks_for_values_and_takes_them():
    data = source(FRAME.assign(crp=["48", "300", "<5", "600", "<5", "<5", "7", "12"]), "polars")
    with pytest.raises(InputError, match=r'recode="crp:<5=NUMBER"'):
        sensspec.roc("y", "crp", data=data)
    assert sensspec.roc("y", "crp", data=data, recode="crp:<5=1").auc().value == 13 / 16


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"recode": "Undetermined=45"}, "Write the column"),
        ({"recode": "cq:Undetermined=45"}, "no such column"),
        ({"recode": "ct:Undetermined=high"}, "holds numbers"),
        ({"recode": ["ct:Undetermined=45", "ct:45=40"]}, "its final one"),
        ({"recode": ["ct:Undetermined=45", "ct:undetermined=40"]}, "two values"),
        ({"recode": "ct:=45", "na": "Undetermined"}, "would add to them"),
    ],
)
def test_a_recoding_that_could_mislead_is_refused(given, words):
    with pytest.raises(InputError, match=words):
        sensspec.roc("y", "ct", data=CT, **given)


def test_a_table_of_levels_names_the_values_beyond_the_limits():
    data = {"y": [0, 0, 1, 1, 1, 0] * 30, "v": ["<1", "2", "3", ">4", "2", "3"] * 30}
    rows = [
        line.split()[0]
        for line in str(sensspec.report("y", score="v", data=data)).splitlines()
        if line
    ]
    assert {"<1", ">4"} <= set(rows) and "-inf" not in rows


@pytest.mark.parametrize("mistyped", ["ct:99=50", "ct:none=50", "y:2=1"])
def test_a_recoding_that_changes_nothing_is_said(mistyped):
    def codes(*recode):
        found = sensspec.report("y", score="ct", data=CT, recode=["ct:Undetermined=45", *recode])
        return [each.code for each in found.warnings]

    assert "option_unused" in codes(mistyped) and "option_unused" not in codes()
