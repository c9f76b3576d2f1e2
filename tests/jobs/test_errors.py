"""The list of errors: which rows, in which order, with which text, from every kind of source."""

import csv
import json
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sensspec
from sensspec import InputError, list_errors
from tests.cli.test_cases import assert_matches

RNG = np.random.default_rng(0)
SIZE = 600
STUDY = pd.DataFrame(
    {
        "id": [f"c{number:03}" for number in RNG.permutation(SIZE)],
        "y": RNG.integers(0, 2, SIZE),
        "p": RNG.integers(0, 2, SIZE),
        "s": np.where(RNG.random(SIZE) < 0.05, np.nan, (RNG.permutation(SIZE) + 0.5) / 1024),
        "animal": RNG.choice(["cat", "dog", "eel"], SIZE),
        "called": RNG.choice(["cat", "dog", "eel"], SIZE),
        "site": RNG.choice(["N", "S", "W"], SIZE),
        "age": RNG.integers(5, 90, SIZE),
        "n": RNG.integers(0, 4, SIZE),
        "w": RNG.integers(0, 9, SIZE) / 2,
        "text": [None if x % 7 == 0 else f'say "{x}",\nthen stop' for x in range(SIZE)],
    }
).assign(row=np.arange(1, SIZE + 1))
FILES = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(
        path, orient="records", lines=True, double_precision=15
    ),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "arrow": lambda frame, path: frame.reset_index(drop=True).to_feather(path),
}
FRAMES = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "pyarrow": pa.Table.from_pandas,
    "records": lambda frame: frame.to_dict("records"),
}
LAZY = {
    "lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "duckdb": lambda frame: duckdb.from_arrow(pl.from_pandas(frame).to_arrow()),
}
every_source = pytest.mark.parametrize("kind", [*FILES, *FRAMES, *LAZY])
AT_THRESHOLD = {"score": "s", "threshold": 0.3, "missing": "drop"}
SCORED = "errors FILE --truth y --score s --threshold 0.5"


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def source(kind, frame, name="data"):
    if kind not in FILES:
        return (FRAMES | LAZY)[kind](frame)
    FILES[kind](frame, f"{name}.{kind}")
    return f"{name}.{kind}"


def by_pandas(frame, top=None):
    misses = frame[(frame.y == 1) & (frame.s < 0.3)].sort_values("s")
    alarms = frame[(frame.y == 0) & (frame.s >= 0.3)].sort_values("s", ascending=False)
    return pd.concat([misses[:top].assign(kind="miss"), alarms[:top].assign(kind="false_alarm")])


def shown(result, name):
    return [each.columns[name] for each in result.errors]


def fields(result, *names):
    return [tuple(getattr(each, name) for name in names) for each in result.errors]


def test_worst_errors(run):
    rows = "a,1,0.05,one\nb,1,0.4,two\nc,1,0.9,three\nd,0,0.95,four\ne,0,0.6,five\nf,0,0.1,six\n"
    ran = run(f"{SCORED} --column id --column text --top 1 --json", "id,y,s,text\n" + rows)
    assert (ran.status, len(ran.json["errors"])) == (0, 2)
    first = {"kind": "miss", "row": 1, "score": 0.05, "columns": {"id": "a", "text": "one"}}
    assert_matches(ran.json, "errors.0", first)
    assert_matches(ran.json, "errors.1", {"kind": "false_alarm", "row": 4, "columns": {"id": "d"}})
    assert ran.json["totals"]["miss"] == {"rows": 2, "cases": 2, "inconclusive": 0}


@every_source
@pytest.mark.parametrize("top", [None, 3, 70])
@pytest.mark.slow
def test_every_source_lists_the_same_rows(kind, top):
    design = {"where": ["age>=18", "site=N,S"], "frequency": "n", "weight": "w", "cluster": "age"}
    data = source(kind, STUDY)
    found = list_errors("y", data=data, column=["id", "text"], top=top, **design, **AT_THRESHOLD)
    eligible = STUDY.query("age >= 18 and site != 'W' and n > 0 and w > 0")
    expected = by_pandas(eligible, top)
    assert shown(found, "id") == list(expected.id)
    assert shown(found, "text") == [None if pd.isna(x) else x for x in expected.text]
    rows = [None] * len(expected) if kind in LAZY else expected.row
    assert fields(found, "kind", "row", "score", "cases") == list(
        zip(expected.kind, rows, expected.s, expected.n, strict=True)
    )
    totals = by_pandas(eligible).groupby("kind").n.agg(["size", "sum"])
    assert {k: [x.rows, x.cases] for k, x in found.totals.items()} == totals.T.to_dict("list")


@every_source
@pytest.mark.parametrize("truth_kind", ["csv", "lazy"])
def test_a_join_shows_the_id_and_keeps_the_row_of_the_predictions(kind, truth_kind):
    truths = STUDY[["id", "y", "site", "age"]].assign(age=-1).sort_values("id")[20:]
    found = list_errors(
        "y",
        data=source(kind, STUDY[["id", "s", "age"]]),
        truth_data=source(truth_kind, truths, "truth"),
        id="id",
        column=["site", "age"],
        **AT_THRESHOLD,
    )
    expected = by_pandas(STUDY[STUDY.id.isin(truths.id)])
    assert [[str(x) for x in each.columns.values()] for each in found.errors] == (
        expected[["id", "site", "age"]].astype(str).to_numpy().tolist()
    )
    assert kind in LAZY or [each.row for each in found.errors] == list(expected.row)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_rows_run_on_through_several_files(kind):
    paths = [source(kind, STUDY[at : at + 200], str(at)) for at in (0, 200, 400)]
    found = list_errors("y", data=paths, column="id", **AT_THRESHOLD)
    assert [each.row for each in found.errors] == list(by_pandas(STUDY).row)
    assert shown(found, "id") == list(by_pandas(STUDY).id)


@pytest.mark.parametrize("kind", ["csv", "parquet", "arrays"])
def test_rows_keep_their_numbers_where_a_report_would_count_them_in_bulk(kind):
    size = 1_100_000
    truth, rows = np.arange(size) % 2, [3, 500_001, size - 1]
    frame = pl.DataFrame({"y": truth, "p": truth ^ np.isin(np.arange(size), rows)})
    if kind == "arrays":
        found = list_errors(frame["y"].to_numpy(), frame["p"].to_numpy())
    else:
        frame = frame.with_columns(text=pl.format("a line of text {}", pl.int_range(size)))
        getattr(frame, f"write_{kind}")(f"big.{kind}")
        found = list_errors("y", "p", data=f"big.{kind}", column="text")
        assert shown(found, "text") == [f"a line of text {row}" for row in rows]
    assert [each.row - 1 for each in found.errors] == rows


@pytest.mark.parametrize("kind", LAZY)
@pytest.mark.parametrize("top", [None, 5])
@pytest.mark.parametrize("labels", [("y", "p"), ("animal", "called")])
@pytest.mark.parametrize("design", [{}, {"cluster": "row"}])
@pytest.mark.slow
def test_a_lazy_frame_sends_back_only_the_listed_rows(kind, top, labels, design, monkeypatch):
    from sensspec.data.readers.engines import listing

    sizes, fetch = [], listing.fetch

    def counting(query):
        columns = fetch(query)
        sizes.append(len(next(iter(columns.values()))))
        return columns

    monkeypatch.setattr(listing, "fetch", counting)
    found, again = (
        list_errors(*labels, data=source(kind, frame), column="id", top=top, **design)
        for frame in (STUDY, STUDY[::-1])
    )
    wrong = STUDY[STUDY[labels[0]] != STUDY[labels[1]]].set_index("id")
    ids = shown(found, "id")
    assert len(set(ids)) == (len(wrong) if top is None else top * len(found.totals))
    assert fields(found, "truth", "prediction") == list(map(tuple, wrong.loc[ids, labels].values))
    assert sum(sizes) == 2 * len(ids)
    assert again.errors == found.errors


@pytest.mark.parametrize("kind", LAZY)
def test_lazy_frames_of_many_types(kind):
    size = 24_000
    frame = pl.DataFrame({"at": np.arange(size)}).with_columns(
        y=pl.col("at") % 2 == 0,
        s=(pl.col("at") / size).cast(pl.Float32),
        day=pl.date(2026, 1, pl.col("at") % 3 + 1),
        site=pl.when(pl.col("at") % 5 > 0).then(pl.lit("N")).cast(pl.Categorical),
        tags=pl.concat_list("at", "at"),
    )
    data = frame.lazy() if kind == "lazy" else duckdb.from_arrow(frame.to_arrow())
    found = list_errors(
        "y", score="s", threshold="nobody", data=data, where="day<=2026-01-03", slice="site",
        column=["at", "day", "tags"],
    )  # fmt: skip
    assert shown(found, "at") == list(range(0, size, 2))
    assert found.errors[1].columns == {"at": 2, "day": "2026-01-03", "tags": "[2, 2]"}


def test_lower_scores_ties_and_no_scores():
    truth, scores = [1, 1, 1, 0, 0, 0], np.array([7, 9, 7, 2, 0, 8], np.uint8)
    found = list_errors(truth, score=scores, threshold=5, direction="lower")
    assert fields(found, "row", "score") == [(2, 9), (1, 7), (3, 7), (5, 0), (4, 2)]
    found = list_errors([0, 1, 0, 1], [1, 0, 1, 0])
    assert fields(found, "row", "score") == [(2, None), (4, None), (1, None), (3, None)]


def test_ratings_confidences_and_the_labels_of_the_source():
    order = ["low", "mid", "high"]
    found = list_errors([1, 1, 0], score=["mid", "low", "high"], order=order, threshold="high")
    assert fields(found, "row", "score") == [(2, "low"), (1, "mid"), (3, "high")]
    found = list_errors([1, 1, 0], [0, 0, 1], label_confidence=[0.6, 0.9, 0.7])
    assert fields(found, "row", "prediction", "score") == [(2, 0, 0.1), (1, 0, 0.4), (3, 1, 0.7)]
    found = list_errors(
        ["a", "b", "c"], score=[0, 1, 1], threshold=1, positive="a", one_vs_rest=True
    )
    assert fields(found, "truth", "prediction") == [("a", "negative"), ("b", "a"), ("c", "a")]


def test_many_classes_go_by_the_score_of_the_predicted_one():
    scores = {"a": [0.1, 0.8, 0.2, 0.5], "b": [0.6, 0.1, 0.1, 0.3], "c": [0.3, 0.1, 0.7, 0.2]}
    found = list_errors(["a", "b", "c", "c"], class_score=scores)
    expected = [(2, "b", "a", 0.8), (1, "a", "b", 0.6), (4, "c", "a", 0.5)]
    assert fields(found, "row", "truth", "prediction", "score") == expected
    assert list(found.totals) == ["confusion"]


def test_a_detector_misses_invents_and_confuses():
    found = list_errors(["a", "-", "b", "a"], ["b", "a", "-", "a"], background="-")
    assert fields(found, "kind", "row") == [("miss", 3), ("false_alarm", 2), ("confusion", 1)]
    assert "1 false negative, 1 false positive and 1 misclassification" in " ".join(
        str(found).split()
    )
    found.save("matrix.svg")
    found = list_errors(["a", "-", "a"], ["-", "a", "a"], background="-", positive="a")
    assert "1 false negative and 1 false positive among 3 cases" in str(found)
    found.save("matrix.svg")


def test_inconclusive_results_are_errors_as_in_a_check():
    given = {"score": [None, 0.2, 0.9, None, 0.1], "threshold": 0.5, "missing": "inconclusive"}
    found = list_errors([1, 1, 1, 0, 0], **given)
    assert fields(found, "row", "prediction", "score") == [
        (2, 0, 0.2), (1, "(inconclusive)", None), (4, "(inconclusive)", None),
    ]  # fmt: skip
    assert "2 inconclusive results as wrong" in " ".join(str(found).split())
    gate = sensspec.check([1, 1, 1, 0, 0], min_sensitivity=0.5, **given)
    assert found.measures.sensitivity.value == gate.requirements[0].estimate.value == 1 / 3
    found = list_errors(["a", "b", "c"], [None, "a", "c"], missing="inconclusive")
    assert (fields(found, "row"), found.totals["confusion"].inconclusive) == ([(2,), (1,)], 1)
    found.save("matrix.svg")


def test_text_comes_back_as_written_and_stays_text(run):
    long = "word " * 2_000 + "end"
    texts = ["007", "NA", "", "=1+1", "-5", "-5+cmd", "<b>x</b>|\x1b[2J", long]
    with open("in.csv", "w", newline="") as file:
        csv.writer(file).writerows([("y", "p", "=t", "kind"), *((1, 0, x, "k") for x in texts)])
    outputs = "--out e.csv --out e.json --out e.md --out e.html --out e.svg"
    ran = run(f"errors in.csv --truth y --prediction p --column =t --column kind --top 9 {outputs}")
    listed = json.loads(Path("e.json").read_text())["errors"]
    assert [each["columns"]["=t"] for each in listed] == [x or None for x in texts]
    with open("e.csv", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["kind", "row", "truth", "prediction", "score", "'=t", "kind_column"]
    spelled = r"<b>x</b>|\x1b[2J"
    assert [row[5] for row in rows] == ["007", "NA", "", "'=1+1", "-5", "'-5+cmd", spelled, long]
    assert max(map(len, ran.out.splitlines())) <= 80
    assert ("word end" in ran.out, "\x1b" in ran.out) == (False, False)
    for page in (Path("e.md").read_text(), Path("e.html").read_text()):
        assert (long in page, "<b>x" in page) == (True, False)


def test_the_screen_shows_a_few_and_says_how_many_there_are():
    found, misses = list_errors("y", "p", data=STUDY), len(STUDY.query("y > p"))
    assert f"False negatives (5 of {misses})" in str(found)
    assert len(found.errors) == (STUDY.y != STUDY.p).sum()
    assert f"False negatives (12 of {misses})" in str(list_errors("y", "p", data=STUDY, top=12))


def test_a_score_is_not_rounded_across_the_threshold():
    assert "0.49999" in str(list_errors([1, 0], score=[0.49999, 0.1], threshold=0.5))


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_the_frame_has_a_row_for_each_error(backend):
    columns = {"mixed": [1, "a", None], "number": [1, 2.5, 3], "wide": [2**60 + 1, None, 0]}
    frame = list_errors([1, 1, 0], [0, 0, 0], frequency=[2, 1, 1], column=columns).to_frame(backend)
    assert pa.table(frame).select(["row", "cases", *columns]).to_pydict() == {
        "row": [1, 2],
        "cases": [2, 1],
        "mixed": ["1", "a"],
        "number": [1.0, 2.5],
        "wide": [str(2**60 + 1), None],
    }
    assert len(list_errors([1, 0], [1, 0]).to_frame(backend)) == 0


def test_no_errors_and_standard_input(run):
    ran = run(
        "errors - --truth y --prediction p --column t --out e.csv", stdin="y,p,t\n1,1,a\n0,0,b"
    )
    assert "0 false negatives among 1 positive" in ran.out
    assert Path("e.csv").read_text() == "kind,row,truth,prediction,score,t\n"
    ran = run("errors - --truth y --prediction p --column t --json", stdin="y,p,t\n1,1,a\n\n0,1,b")
    assert_matches(ran.json, "errors.0", {"row": 2, "columns": {"t": "b"}})


@pytest.mark.parametrize(
    ("wrong", "fix"),
    [
        ("--score s", "--score s --threshold 0.5"),
        ("--prediction p --id t", "--prediction p --column t"),
    ],
)
def test_the_advice_works(run, wrong, fix):
    ran = run(f"errors FILE --truth y {wrong}", "y,p,s,t\n1,0,0.2,a\n0,0,0.1,b\n")
    assert ran.status == 2
    assert fix.split(" ", 2)[2] in ran.err
    assert run(f"errors FILE --truth y {fix}").status == 0


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"column": ["a"]}, "has length 1"),
        ({"column": "text"}, "not an array"),
        ({"column": np.eye(2)}, "not one dimension"),
        ({"truth": None}, "Errors are rows"),
        ({"top": -1}, "not a count"),
        ({"prediction": {"a": [1, 0], "b": [0, 0]}}, "one model"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(InputError, match=message):
        list_errors(**{"truth": [1, 0], "prediction": [0, 0], **given})


@pytest.mark.parametrize("top", [1, 7, 60, 1_000])
@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_the_top_errors_start_the_whole_list_among_tied_and_missing_scores(top, direction):
    scores = STUDY.assign(s=STUDY.s.round(1))
    design = {"score": "s", "threshold": 0.3, "direction": direction, "missing": "inconclusive"}
    whole, first = (list_errors("y", data=scores, top=x, **design) for x in (None, top))
    assert first.totals == whole.totals
    for kind in whole.totals:
        expected = [error for error in whole.errors if error.kind == kind][:top]
        assert [error for error in first.errors if error.kind == kind] == expected
