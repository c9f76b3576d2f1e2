"""Inputs that could be misread with no sign of it."""

import json
import random
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from scipy.special import softmax
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

import sensspec
from sensspec import InputError, TwoByTwo, check, report
from sensspec.estimators import ThresholdClassifier
from tests.answers.screens import codes
from tests.conftest import slow_after


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="a.csv"):
    Path(name).write_text(text, "utf-8")
    return name


def sources(columns):
    """One table as a file of each kind, as frames and as lazy frames."""
    frame = pl.DataFrame(columns)
    frame.write_parquet("a.parquet")
    frame.write_ndjson("a.jsonl")
    lazy = frame.lazy(), duckdb.read_parquet("a.parquet")
    return [columns, "a.parquet", "a.jsonl", frame, frame.to_pandas(), *lazy]


@pytest.mark.parametrize("size", slow_after(1, [4_500_000, 2_050_000, 3_900_000, 9_000_000]))
@pytest.mark.parametrize("place", [-1, 0])
@pytest.mark.parametrize("name", ["a.csv", "quoted.csv", "a.jsonl"])
@pytest.mark.slow
def test_a_row_with_a_long_cell_is_read(size, place, name):
    rows = [(1, 1, "a"), (0, 0, "b"), (1, 1, "c")]
    rows.insert(
        place % 4, (0, 1, "x" * size if name != "quoted.csv" else '"' + "x\n" * (size // 2) + '"')
    )
    text = "y,p,note\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    if name == "a.jsonl":
        text = "".join(
            json.dumps(dict(zip(("y", "p", "note"), row, strict=True))) + "\n" for row in rows
        )
    assert report("y", "p", data=saved(text, name)).counts == TwoByTwo(tp=2, fp=1, fn=0, tn=1)


@pytest.mark.parametrize("seed", slow_after(3, range(40)))
def test_every_row_of_a_file_is_used_or_accounted_for(seed):
    rng, lines = random.Random(seed), []
    for _ in range(size := rng.randint(20, 200)):
        note = rng.choice(["", "a", '"a,b"', '"a\nb"', '5"', "x" * rng.choice([9, 9, 9, 60_000])])
        cells = [
            rng.choice("0011 "),
            rng.choice("0011 "),
            rng.choice("1120"),
            rng.choice("aab"),
            note,
        ]
        lines += [",".join(cells), *[""] * (rng.random() < 0.1)]
    if seed % 2:
        lines[rng.choice([0, -1])] = "1,1,1,a," + "x" * rng.randint(1_900_000, 5_000_000)
        size = sum(map(bool, lines))
    end = rng.choice(["\n", "\r\n"])
    Path("a.csv").write_bytes((end.join(["y,p,n,g,note", *lines]) + rng.choice(["", end])).encode())
    found = report("y", "p", data="a.csv", frequency="n", where="g=a", missing="drop").input
    assert size == found.rows == found.used + found.dropped + found.excluded + found.zero_weight


def test_twenty_thousand_columns():
    names = [*(f"g{n}" for n in range(19_998)), "y", "p"]
    lines = [",".join(["0.5"] * 19_998 + [y, p]) for y, p in ("11", "00", "10")]
    lines.append("," * 9_000 + "only this" + "," * 10_999)
    found = report("y", "p", data=saved("\n".join([",".join(names), *lines])), missing="drop")
    assert (found.counts, found.input.dropped) == (TwoByTwo(tp=1, fp=0, fn=1, tn=1), 1)


def test_a_wide_workbook():
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, [*(f"g{n}" for n in range(9_998)), "y", "s"])
        sheet.write_row(1, 9_998, [1, 0.75])
        sheet.write_row(2, 9_998, [0, 0.25])
    assert report("y", score="s", data="a.xlsx").measures.auc.value == 1


def test_a_percent_sign_is_in_every_cell_or_in_none():
    with pytest.raises(InputError, match='line 3: "80" in column "s" has no percent sign'):
        report("y", score="s", data=saved("y,s\n1,90%\n0,80\n"))
    assert report("y", score="s", data=saved("y,s\n1,90%\n0,0.8\n")).measures.auc.value == 1


def test_another_column_shows_that_a_comma_is_decimal():
    data = saved("y;s;x\n1;1,250;0,5\n0;2;0,7\n")
    assert report("y", score="s", data=data).measures.auc.value == 0


def test_a_comma_in_a_cut_off(run):
    rows = "y;dd\n1;7,9\n1;3,4\n0;1,2\n0;2,6\n"
    assert "2.5" in run("table FILE --truth y --test dd>=2,5", rows).err
    assert "dd:2.5" in run("report FILE --truth y --score dd --by dd:2,5").err
    assert len(run("table FILE --truth y --test 'dd>=2, 5' --json").json["tests"]) == 2
    in_points = rows.replace(",", ".")
    assert len(run("table FILE --truth y --test dd>=2,5 --json", in_points).json["tests"]) == 2


@pytest.mark.parametrize("resolution", [None, 0.5, "auto"])
def test_a_score_of_32_bits_reaches_its_own_threshold(resolution):
    frame = pd.DataFrame({"y": [1, 1, 0, 0], "s": np.float32([0.7, 0.9, 0.6, 0.1])})
    frame.to_stata("a.dta", write_index=False)
    frame.to_parquet("a.parquet")
    for data in frame, "a.dta", "a.parquet", pl.scan_parquet("a.parquet"):
        found = report("y", score="s", threshold=0.7, data=data, resolution=resolution)
        assert found.counts == TwoByTwo(tp=2, fp=0, fn=0, tn=2)


def test_the_encoding_of_a_stata_file():
    as_stored = "болен".encode("cp1251").decode("latin-1")
    pd.DataFrame({"y": [as_stored, "well"], "s": [2, 1]}).to_stata("a.dta", write_index=False)
    found = report("y", score="s", positive="болен", data="a.dta", encoding="cp1251")
    assert found.measures.auc.value == 1


def test_text_for_missing_is_missing_in_a_condition():
    data = saved("y,p,x\n1,1,no\n0,0,NA\n0,0,\n1,0,yes\n")
    assert report("y", "p", data=data, where="x!=yes").input.used == 1
    assert report("y", "p", data=data, where="x=NA,no").input.used == 2


def test_one_rule_for_spelling_in_every_source():
    columns = {
        "y": [1, 0] * 3,
        "p": [1, 0] * 3,
        "site": ["North", "north", "NORTH ", "North", "S", "S"],
    }
    columns |= {
        "ward": ["1", "1.0", "1.1", "1.10", "A", "a"],
        "patient": ["P1", "p1", "7", "007", "x1", "x1"],
    }
    pl.DataFrame(columns).write_csv("a.csv")
    for data in "a.csv", *sources(columns):
        assert report("y", "p", data=data, where="site=north").input.used == 4
        assert [x.by["site"] for x in report("y", "p", data=data, by="site").groups] == [
            "North",
            "S",
        ]
        wards = report("y", "p", data=data, by="ward")
        assert [x.by["ward"] for x in wards.groups] == ["1", "1.1", "1.10", "A", "a"]
        assert "groups_alike" in codes(wards)
        assert report("y", "p", data=data, cluster="patient").input.clusters == 4


def test_an_engine_finds_each_spelling_among_many_values():
    sites = [*(f"site {n}" for n in range(3000)), "North", " NORTH", "7", "7.0"]
    data = pl.LazyFrame({"y": [1] * len(sites), "p": [1] * len(sites), "site": sites})
    assert report("y", "p", data=data, where="site=north,7").input.used == 4


def test_typed_labels_that_differ_in_case_are_a_stop():
    labels = ["Cat", "cat", "dog", "hen"]
    with pytest.raises(InputError, match="differ only in spelling"):
        report(labels, labels)
    assert len(report(labels, labels, labels=labels).classes) == 4
    assert len(report(labels, labels, merge={"Cat": ["cat"]}).classes) == 3


def test_softmax_gives_what_the_probabilities_give():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=300)
    logits = rng.normal(size=(300, 3)) + 2 * np.eye(3)[truth] + rng.normal(0, 9, (300, 1))
    expected = metrics.roc_auc_score(truth, softmax(logits, axis=1), multi_class="ovr")
    for sign, direction in (1, "higher"), (-1, "lower"):
        scores = dict(enumerate(sign * logits.T))
        found = report(truth, class_score=scores, softmax=True, direction=direction)
        assert found.averages["macro"].auc.value == pytest.approx(expected)


TAGS = [["a"], ["a", "b"], [], ["c", "b"], ["b"]], [["a", "c"], ["b"], ["a"], ["b", "c"], []]


def test_real_lists_are_several_labels_at_once():
    binary = [MultiLabelBinarizer(classes=[*"abc"]).fit_transform(each) for each in TAGS]
    expected = metrics.multilabel_confusion_matrix(*binary).reshape(3, 4).tolist()
    results = [report("y", "p", data=x) for x in sources(dict(zip("yp", TAGS, strict=True)))]
    for result in *results, report(*TAGS), report(*([*map(set, each)] for each in TAGS)):
        tables = (result.classes[label].counts for label in "abc")
        assert [[x.tn, x.fp, x.fn, x.tp] for x in tables] == expected
    with pytest.raises(InputError, match="list of labels"):
        sensspec.metrics.sensitivity_score(*TAGS, average="macro")


def test_one_label_of_the_sets_works_in_every_job():
    data = saved("id,y,p,q,s\n1,a;b,a,b,0.9\n2,b,a;b,,0.2\n3,,,b,0.1\n4,NA,a,a,0.5\n")
    given = {"data": data, "label_separator": ";", "missing": "drop"}
    each = sensspec.compare("y", ["p", "q"], **given).models["p"].classes
    assert each["a"].counts == TwoByTwo(tp=1, fp=1, fn=0, tn=1)
    models = sensspec.compare("y", ["p", "q"], **given, positive="a").models
    assert models["p"].counts == TwoByTwo(tp=1, fp=1, fn=0, tn=1)
    assert report("y", score="s", **given, positive="a").measures.auc.value == 1
    old = saved("id,y,p\n1,a;b,a;b\n2,b,b\n3,,\n4,NA,a\n", "old.csv")
    found = check("y", "p", **given, baseline=old, id="id", margin=0.1)
    assert (found.baseline.newly_missed, found.baseline.newly_flagged) == (("1",), ("2",))


@pytest.mark.parametrize("kind", ["macro", "micro", "weighted"])
def test_every_average_is_over_the_true_classes(kind):
    truth, said = [*"aaabbbbcc"], [*"aaxbbaycz"]
    expected = metrics.precision_recall_fscore_support(truth, said, labels=[*"abc"], average=kind)
    found = report(truth, said).averages[kind]
    assert [found[name].value for name in ("ppv", "sensitivity", "f1")] == pytest.approx(
        expected[:3]
    )
    as_sets = report([[x, "all"] for x in truth], [[x, "all"] for x in said], labels=[*"abcxyz"])
    assert as_sets.averages[kind].f1.value == pytest.approx(expected[2])


def test_only_conventional_drops_our_allowances():
    rng = np.random.default_rng(0)
    truth = np.arange(200) % 2
    given = {"score": rng.normal(3 * truth), "min_auc": 0.5}
    usual, named, plain = (
        check(truth, **given, **how).requirements[0].estimate.lower
        for how in ({}, {"interval": "korn-graubard"}, {"conventional": True})
    )
    assert usual == named < plain


def test_one_against_the_rest_keeps_each_threshold():
    x, y = make_classification(3000, n_informative=5, n_classes=3, flip_y=0.1, random_state=0)
    each = ThresholdClassifier(LogisticRegression(), min_sensitivity=0.85)
    wrapped = OneVsRestClassifier(each).fit(x[:2000], np.eye(3, dtype=int)[y[:2000]])
    found = wrapped.predict(x[2000:])
    assert np.array_equal(found.T, [model.predict(x[2000:]) for model in wrapped.estimators_])
    assert metrics.recall_score(np.eye(3)[y[2000:]], found, average="macro") > 0.85


def test_stacked_files_are_held_to_one_another():
    for first, second, words in (
        ("y,s\n1,90%\n0,10%\n", "y,s\n1,80\n0,20\n", "no percent sign"),
        ("y;s\n1;1200,5\n0;800,5\n", "y;s\n1;1.250\n0;900\n", "thousands or decimals"),
    ):
        with pytest.raises(InputError, match=words):
            report("y", score="s", data=[saved(first), saved(second, "b.csv")])
    for kind in "float32", "float64":
        pd.DataFrame({"y": [1, 0], "s": np.array([0.7, 0.1], kind)}).to_parquet(f"{kind}.parquet")
    found = report("y", score="s", threshold=0.7, data=["float32.parquet", "float64.parquet"])
    assert found.counts.tp == 2


def test_sets_as_programs_write_them():
    rows = "y,p\n['a' 'b'],\"{'b', 'a'}\"\n[],set()\n,\n['b'],\"[\"\"a\"\"]\"\n"
    found = report("y", "p", data=saved(rows), label_separator=",").classes
    assert {label: each.counts for label, each in found.items()} == {
        "a": TwoByTwo(tp=1, fp=1, fn=0, tn=2),
        "b": TwoByTwo(tp=1, fp=0, fn=1, tn=2),
    }


def test_probabilities_get_no_softmax():
    with pytest.raises(InputError, match="probabilities already"):
        report([0, 1], class_score={0: [0.8, 0.3], 1: [0.2, 0.7]}, softmax=True)
