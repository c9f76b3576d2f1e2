"""Data that would give a wrong number if it were read naively."""

import base64
import datetime
import os
import sys
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
import xlwt

import sensspec
from sensspec import ConfusionMatrix, InputError, TwoByTwo, check, compare, metrics, report
from tests.answers.screens import codes, finding, screen

ROWS = pd.DataFrame({"y": [1, 1, 0, 0], "p": [1, 0, 0, 0], "s": [0.9, 0.4, 0.3, 0.1]})
COUNTS = TwoByTwo(tp=1, fp=0, fn=1, tn=2)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(frame, name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if name.endswith(".jsonl"):
        frame.to_json(name, orient="records", lines=True)
    else:
        kind = {".csv": "csv", ".xlsx": "excel"}.get(Path(name).suffix, "parquet")
        getattr(frame, f"to_{kind}")(name, index=False)
    return name


@pytest.mark.parametrize("role", ["prediction", "score"])
@pytest.mark.parametrize("spelling", ["y", "Y", " y"])
@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.jsonl", "a.parquet"])
def test_the_truth_is_not_judged_against_itself(name, spelling, role):
    with pytest.raises(InputError, match=f"both the truth and the {role}"):
        report("y", data=saved(ROWS, name), **{role: spelling})


@pytest.mark.parametrize("data", [ROWS, pl.from_pandas(ROWS).lazy(), dict(ROWS)])
def test_nor_in_a_frame_or_any_job(data):
    for job in (
        lambda: sensspec.two_by_two("y", "y", data=data),
        lambda: check("y", "y", data=data, min_sensitivity=0.1),
        lambda: compare("y", ["p", "y"], data=data),
        lambda: report("y", class_score={0: "s", 1: "y"}, data=data),
    ):
        with pytest.raises(InputError, match="both the truth"):
            job()


def test_one_score_at_two_thresholds_and_the_data_as_its_own_baseline():
    data = saved(ROWS.assign(id=range(4)), "a.csv")
    models = compare("y", score=["s", "s"], threshold=[0.5, 0.2], data=data).models
    assert {name: m.counts.fp for name, m in models.items()} == {"s at 0.5": 0, "s at 0.2": 1}
    assert compare("y", score={"a": "s", "b": "s"}, threshold=[0.5, 0.2], data=data).paired
    assert check("y", "p", data=data, baseline=data, id="id", margin=0.9).verdict == "pass"


@pytest.mark.parametrize(
    "again", ["t/a.parquet", "./t/../t/a.parquet", "soft", "hard", "t", "to_t"]
)
def test_a_file_is_not_read_twice(again):
    saved(ROWS, "t/a.parquet")
    os.symlink("t/a.parquet", "soft")
    os.link("t/a.parquet", "hard")
    os.symlink("t", "to_t")
    assert report("y", "p", data=again).counts == COUNTS
    with pytest.raises(InputError, match="given twice"):
        report("y", "p", data=["t/a.parquet", again])


@pytest.mark.parametrize("path", ["t", "t/data", "."])
@pytest.mark.parametrize(
    ("mark", "kind"),
    [
        ("_delta_log/00000000000000000000.json", "Delta"),
        ("metadata/00001-5f.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
    ],
)
def test_a_table_with_versions_is_refused_by_name(path, mark, kind):
    file = saved(ROWS, "t/data/a.parquet")
    Path("t", mark).parent.mkdir()
    Path("t", mark).write_text("{}")
    with pytest.raises(InputError, match=kind):
        report("y", "p", data=path)
    with pytest.raises(InputError, match="versioned_table"):
        report("y", "p", data=file)
    named = report("y", "p", data=file, accept="versioned_table")
    assert "versioned_table" in codes(named)
    assert "rows that it replaced" in finding(named)


def test_a_folder_is_read_whole_or_says_what_is_left_out():
    for name in ("t/a.parquet", "t/x.parq", "t/000000_0", "t/_day=1/b.parquet", "far/c.parquet"):
        saved(ROWS, name)
    saved(ROWS, "t/_temporary/d.parquet")
    Path("t/_SUCCESS").touch()
    os.symlink("../far", "t/linked")
    whole = report("y", "p", data="t")
    assert (whole.input.rows, "files_skipped" in codes(whole)) == (20, False)
    saved(ROWS, "t/more.csv")
    with pytest.raises(InputError, match=r"t/more\.csv.*files_skipped"):
        report("y", "p", data="t")
    assert "t/more.csv" in screen(report("y", "p", data="t", accept="files_skipped"))
    os.symlink("..", "t/linked/up")
    with pytest.raises(InputError, match="twice"):
        report("y", "p", data="t")


def test_a_link_that_leads_nowhere_is_an_error():
    saved(ROWS, "t/a.parquet")
    os.symlink("../gone", "t/linked")
    with pytest.raises(InputError, match="leads nowhere"):
        report("y", "p", data="t")


SITES = ROWS.assign(site=list("NNSS"), case=range(4))


def by_site(name, **more):
    return {g.by["site"]: g.counts for g in report("y", "p", by="site", data=name, **more).groups}


@pytest.mark.parametrize("name", ["a.xlsx", "a.ods", "a.xls"])
def test_merged_cells_hold_their_value_in_every_row(name):
    if name == "a.xls":
        book = xlwt.Workbook()
        sheet = book.add_sheet("study")
        for row, cells in enumerate([("y", "p"), *zip(ROWS.y, ROWS.p, strict=True)]):
            for column, cell in enumerate(cells, 1):
                sheet.write(row, column, cell)
        for rows, site in (((0, 0), "site"), ((1, 2), "N"), ((3, 4), "S")):
            sheet.write_merge(*rows, 0, 0, site)
        book.save(name)
    else:
        SITES.set_index(["site", "case"]).to_excel(name, startrow=2, startcol=1)
    assert by_site(name) == {
        "N": TwoByTwo(tp=1, fp=0, fn=1, tn=0),
        "S": TwoByTwo(tp=0, fp=0, fn=0, tn=2),
    }


def merged_book(rows, *ranges):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in ranges:
        book.active.merge_cells(cells)
    book.save("a.xlsx")
    return "a.xlsx"


def test_merging_makes_no_case_and_no_count():
    tall = merged_book(
        [["Study"], ["y", "p"], [], [1, 1], [], [0, 0]], "A1:B1", "A2:A3", "A4:A5", "B4:B5"
    )
    assert report("y", "p", data=tall).counts == TwoByTwo(tp=1, fp=0, fn=0, tn=1)
    counted = merged_book([["y", "p", "n"], [1, 1, 30], [1, 0]], "C2:C3")
    with pytest.raises(InputError, match='"n" has no value'):
        report("y", "p", frequency="n", data=counted)


def test_formulas_that_were_never_worked_out_are_named():
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["y", "word", "s", "p"])
        for row, (y, s) in enumerate(zip(ROWS.y, ROWS.s, strict=True), 1):
            sheet.write_row(row, 0, [y, "yes" if y else "no", s, f"=IF(C{row + 1}>0.5,1,0)"])
    for role in ("prediction", "score"):
        result = report("y", data="a.xlsx", accept="only_zeros", **{role: "p"})
        assert "formulas" in finding(result)
        assert "XlsxWriter" in screen(result)
    with pytest.raises(InputError, match="XlsxWriter"):
        report("word", "p", positive="yes", data="a.xlsx")
    assert "only_zeros" not in codes(report("y", score="s", data="a.xlsx"))
    assert "only_zeros" not in codes(report("y", "p", data=saved(ROWS.assign(p=0), "a.csv")))


def routes(truth, prediction):
    """Every way from two typed columns to a matrix."""
    frame = pd.DataFrame({"y": truth, "p": prediction})
    lazy = pl.DataFrame({"y": truth, "p": prediction}).lazy()
    sources = [
        frame,
        lazy,
        duckdb.from_df(frame),
        saved(frame, "a.parquet"),
        saved(frame, "a.jsonl"),
    ]
    for data in sources:
        yield lambda data=data: sensspec.confusion_matrix("y", "p", data=data)
        yield lambda data=data: report("y", "p", data=data).matrix
    yield lambda: sensspec.confusion_matrix(truth, prediction)
    yield lambda: sensspec.confusion_matrix(np.array(truth), np.array(prediction))
    yield lambda: report(truth, prediction).matrix
    yield lambda: compare(truth, {"a": prediction, "b": prediction}).models["a"].matrix


@pytest.mark.parametrize(
    ("truth", "prediction"),
    [([1, 0], ["a", "b"]), (["yes", "no"], ["Y", "N"]), ([1, 0], [1, -1]), ([1, 2, 3], [4, 5, 6])],
)
def test_every_route_refuses_classes_that_are_named_differently(truth, prediction):
    messages = set()
    for route in routes(truth, prediction):
        with pytest.raises(InputError, match="name the classes differently") as caught:
            route().to_numpy(rows="truth")
        messages.add(str(caught.value).split(".")[0])
    assert len(messages) == 1
    with pytest.raises(InputError):
        metrics.sensitivity_score(truth, prediction, average="macro")


@pytest.mark.parametrize(
    ("truth", "prediction"), [([1, 2, 3, 3], [1, 3, 3, 4]), (["a", "b", "c"], ["a", "a", "a"])]
)
def test_every_route_gives_the_same_table(truth, prediction):
    expected = ConfusionMatrix(pd.crosstab(truth, prediction), rows="truth")
    assert all(route() == expected for route in routes(truth, prediction))


def test_one_wrong_case_is_a_table_unless_text_meets_a_number():
    assert sensspec.confusion_matrix(["a"], ["b"]).accuracy().value == 0
    with pytest.raises(InputError, match="differently"):
        sensspec.confusion_matrix([1], ["1"])


CONTAINERS = {
    "pandas": lambda frame: frame,
    "arrow": pa.Table.from_pandas,
    "polars": pl.from_pandas,
    "polars lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "parquet": lambda frame: saved(frame, "a.parquet"),
}


def group_names(data):
    return [group.by["g"] for group in report("y", "p", by="g", data=data).groups]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    ("zone", "times", "names"),
    [
        ("Asia/Tokyo", ["2026-01-01", "2026-01-02", None], ["2026-01-01", "2026-01-02", None]),
        ("America/New_York", ["2026-01-01 22:00"], ["2026-01-01 22:00:00-05:00"]),
    ],
)
def test_a_time_is_named_by_its_own_clock(container, zone, times, names):
    column = pd.Series(pd.to_datetime((times * 4)[:4])).dt.tz_localize(zone)
    assert group_names(CONTAINERS[container](ROWS.assign(g=column))) == names


def test_a_fixed_offset_and_a_duckdb_session_are_zones_too():
    days = pa.array([datetime.datetime(2025, 12, 31, 22)] * 4, pa.timestamp("s", "+02:00"))
    table = pa.Table.from_pandas(ROWS).append_column("g", days)
    assert group_names(table) == ["2026-01-01"]
    connection = duckdb.connect()
    connection.execute("SET TimeZone = 'Europe/Helsinki'")
    assert group_names(connection.from_arrow(table)) == ["2026-01-01"]


@pytest.mark.parametrize("container", ["pandas", "arrow", "parquet"])
@pytest.mark.parametrize("frequency", ["Y", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h", "min", "s"])
def test_periods_are_named_as_pandas_prints_them(container, frequency):
    periods = pd.PeriodIndex(["1969-03-04 05:06", None, *["2024-01-31 23:59"] * 2], freq=frequency)
    data = CONTAINERS[container](ROWS.assign(g=periods))
    assert group_names(data) == [str(periods[0]), str(periods[2]), None]


def test_ordered_categories_keep_their_order():
    order, values = ["low", "mid", "unused", "high"], ["high", "low", None, "mid"]
    frame = ROWS.assign(g=pd.Categorical(values, order, ordered=True))
    enum = pl.from_pandas(ROWS).with_columns(g=pl.Series(values, dtype=pl.Enum(order)))
    enum.write_parquet("enum.parquet")
    sources = [CONTAINERS[name](frame) for name in ("pandas", "arrow", "parquet")]
    for data in (*sources, enum, enum.lazy(), "enum.parquet", duckdb.from_df(frame)):
        assert group_names(data) == ["low", "mid", "high", None]
    assert group_names(ROWS.assign(g=pd.Categorical(values, order))) == ["high", "low", "mid", None]
    bands = pd.cut([5, 50, 150, 150], [0, 9, 100, 200])
    assert group_names(ROWS.assign(g=bands)) == ["(0, 9]", "(9, 100]", "(100, 200]"]


def test_without_pyarrow_only_the_order_of_categories_is_not_read(monkeypatch):
    late = pd.to_datetime(["2026-01-31 23:30"] * 4).tz_localize("America/New_York")
    sizes = pd.Categorical(["small", "large"] * 2, ["small", "large"], ordered=True)
    months = pd.period_range("2024-01", periods=4, freq="M")
    saved(ROWS.assign(month=months, late=late, size=sizes), "a.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    by = {x: report("y", "p", by=x, data="a.parquet") for x in ("month", "late:month", "size")}
    assert by["month"].groups[0].by == {"month": "2024-01"}
    assert [group.by for group in by["late:month"].groups] == [{"late": "2026-01"}]
    assert [x for x in by if "group_types_unread" in codes(by[x])] == ["size"]


@pytest.mark.parametrize(
    ("top", "rows"),
    [
        ("Actual,a,b", "truth"),
        ("y_pred,a,b", "prediction"),
        ("Predicted \\ Actual,a,b", "prediction"),
        (",Reference,\n,a,b", "prediction"),
        (",a,b", None),
        ("Actual and predicted,a,b", None),
    ],
)
def test_a_matrix_that_says_which_way_it_lies(top, rows):
    Path("m.csv").write_text(f"{top}\na,50,10\nb,5,35\n")
    for given in ("truth", "prediction"):
        result = report(matrix="m.csv", rows=given, positive="a", accept="rows_reversed")
        assert ("rows_reversed" in codes(result)) == (rows not in (None, given))
        assert ("other way round" in finding(result)) == (rows not in (None, given))


def test_the_labels_true_and_false_say_nothing_of_the_way():
    Path("m.csv").write_text(",True,False\nTrue,50,10\nFalse,5,35\n")
    assert "rows_reversed" not in codes(report(matrix="m.csv", rows="prediction"))


def test_a_frame_that_says_which_way_it_lies():
    table = pd.crosstab(ROWS.y, ROWS.p, rownames=["Actual"], colnames=["Predicted"])
    with pytest.raises(InputError, match='give rows="truth"'):
        ConfusionMatrix(table, rows="prediction")


def test_an_uneven_loss_is_said_in_the_finding():
    result = report(
        [1, 0, None, 1, 0, None],
        [1, 1, 1, 0, 0, 0],
        frequency=[195, 232, 996, 5, 39, 1221],
        missing="drop",
    )
    assert '96.5% of the cases whose "prediction" is 0 were dropped' in finding(
        result
    )  # 1221 / 1265
    assert "against 70.0% of the others" in finding(result)  # 996 / 1423


@pytest.mark.parametrize("threshold", [None, 90])
def test_a_truth_that_is_known_only_for_high_scores(threshold):
    score = np.arange(1000) / 10
    truth = np.where(score >= 90, np.arange(1000) % 2, np.nan)
    for data in ({"y": truth, "s": score}, pl.LazyFrame({"y": truth, "s": score})):
        result = report("y", score="s", data=data, threshold=threshold, missing="drop")
        assert "uneven_loss" in codes(result)


def test_a_loss_that_is_small_or_by_chance_is_not_called_uneven():
    slight = report([1, 1, 0], [1, None, 0], frequency=[98_000, 2_000, 100_000], missing="drop")
    assert "uneven_loss" not in codes(slight)
    rng, warned = np.random.default_rng(0), 0
    for _ in range(200):
        truth, said = np.where(rng.random((2, 100)) < 0.3, np.nan, rng.integers(2, size=(2, 100)))
        warned += "uneven_loss" in codes(report(truth, said, missing="drop"))
    assert warned <= 14  # 5%, and chance


def test_a_declared_type_that_cannot_be_read_is_named(tmp_path):
    stored = pa.schema({"g": pa.string(), "x": pa.list_view(pa.int8())}).serialize().to_pybytes()
    rows = duckdb.sql("SELECT range AS y, range AS p, 'a' AS g FROM range(2)")
    schema = base64.b64encode(stored).decode()
    rows.query(
        "r", f"COPY r TO '{tmp_path}/a.parquet' (KV_METADATA {{'ARROW:schema': '{schema}'}})"
    )
    with pytest.raises(sensspec.InputError, match="only the columns that you need"):
        sensspec.report("y", "p", by="g", data=tmp_path / "a.parquet")
