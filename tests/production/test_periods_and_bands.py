"""`--by COL:month` and `--by COL:40,65`."""

import datetime
import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import sensspec

BY = "report FILE --truth y --prediction p --json --by"


def sizes(result):
    groups = result["groups"] if isinstance(result, dict) else result.to_dict()["groups"]
    return [(*each["by"].values(), sum(each["counts"].values())) for each in groups]


def dated(*dates):
    return "y,p,when\n" + "".join(f'1,1,"{date}"\n' for date in dates)


def test_by_month(run):
    csv = (
        "y,p,when\n1,1,2026-02-03 10:00\n1,0,2025-12-31T23:59:00\n1,1,2026-02-28\n0,0,2025-12-01\n"
    )
    first, second = run(f"{BY} when:month", csv).json["groups"]
    assert (first["by"], second["by"]) == ({"when": "2025-12"}, {"when": "2026-02"})
    assert first["counts"] == {"tp": 0, "fp": 0, "fn": 1, "tn": 1}


def test_a_cut_belongs_to_the_band_above_it(run):
    found = run(f"{BY} age:9,65", "y,p,age\n1,1,70\n1,0,8\n0,0,9\n1,1,10\n0,1,65\n1,1,\n").json
    assert sizes(found) == [("<9", 1), ("9 to <65", 2), (">=65", 2), (None, 1)]
    assert [list(each["counts"].values()) for each in found["groups"][:3]] == [
        [0, 0, 1, 0],
        [1, 0, 0, 1],
        [1, 1, 0, 0],
    ]


def test_a_cut_is_compared_in_the_precision_of_the_column():
    data = {"y": [1, 1], "p": [1, 0], "dose": np.array([0.7, 0.6], np.float32)}
    assert sizes(sensspec.report("y", "p", data=data, by="dose:0.7")) == [("<0.7", 1), (">=0.7", 1)]


@pytest.mark.parametrize(
    ("unit", "names"),
    [
        ("day", ["2025-12-28", "2025-12-29", "2026-04-01"]),
        ("week", ["2025-W52", "2026-W01", "2026-W14"]),
        ("month", ["2025-12", "2026-04"]),
        ("quarter", ["2025-Q4", "2026-Q2"]),
        ("year", ["2025", "2026"]),
    ],
)
def test_each_period_has_its_name_and_its_order(run, unit, names):
    found = run(f"{BY} when:{unit}", dated("2026-04-01", "2025-12-29", "2025-12-28")).json
    assert [name for name, _ in sizes(found)] == names


@pytest.mark.parametrize(
    "dates",
    [
        ("2026/02/03", "2026.3.14"),
        ("20260203", "20260314"),
        ("03/02/2026", "14/03/2026 23:30"),
        ("2/3/2026 1:05 PM", "3/14/2026"),
        ("3.2.2026", "14.3.2026"),
        ("03-Feb-2026", "March 14, 2026"),
        ("2026-02", "Mar 2026"),
        ("2026-02-28T23:30:00-08:00", "2026-03-01T00:30:00.5+09:00"),
    ],
)
def test_dates_as_people_write_them(run, dates):
    found = run(f"{BY} when:month", dated(*dates, "", "NA")).json
    assert sizes(found) == [("2026-02", 1), ("2026-03", 1), (None, 2)]


@pytest.mark.parametrize(
    ("dates", "how", "words"),
    [
        (("03/02/2026", "04/05/2026"), "month", "could be day-first or month-first"),
        (("13/02/2026", "02/14/2026"), "month", "which is month-first"),
        (("13/02/26",), "month", "full year"),
        (("2026-02",), "week", "does not name a day"),
        (("2026-02-30",), "month", "does not name"),
        (("1770000000",), "year", "does not name"),
        (("2026-02-03",), "monthly", "day, week, month, quarter or year"),
        (("3",), "65,40", "rising cuts"),
        (("old",), "40,65", "old"),
    ],
)
def test_what_cannot_be_grouped_is_refused(run, dates, how, words):
    ran = run(f"{BY} when:{how}", dated(*dates))
    assert ran.status == 2 and words in ran.err


def test_the_order_of_day_and_month_does_not_matter_to_a_year(run):
    assert sizes(run(f"{BY} when:year", dated("03/02/2026", "04/05/2026")).json) == [("2026", 2)]


def test_a_column_with_a_colon_in_its_name_is_that_column(run):
    csv = "y,p,dose,dose:10\n1,1,5,a\n1,0,20,a\n"
    assert sizes(run(f"{BY} dose:10", csv).json) == [("a", 2)]


def test_one_column_can_be_grouped_in_two_ways(run):
    (group,) = run(f"{BY} when:year --by when:month", dated("2026-02-03")).json["groups"]
    assert group["by"] == {"when:year": "2026", "when:month": "2026-02"}


def sources(frame, folder):
    frame.to_parquet(folder / "x.parquet")
    frame.to_csv(folder / "x.csv", index=False)
    rows = json.loads(frame.astype({"when": str}).to_json(orient="records"))
    (folder / "x.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    polars = pl.from_pandas(frame)
    yield from (frame, polars, polars.lazy(), polars.to_arrow(), *folder.glob("x.*"))
    yield from (frame.astype({"when": str}), pl.from_pandas(frame.astype({"when": str})).lazy())
    if frame.when.dt.tz is None:
        frame.to_excel(folder / "x.xlsx", index=False)
        yield from (duckdb.from_df(frame), folder / "x.xlsx")


@pytest.mark.parametrize("zone", [None, "Asia/Kolkata", "America/Los_Angeles"])
def test_every_source_puts_a_time_on_the_day_of_its_own_clock(tmp_path, zone):
    when = pd.date_range("2026-01-31 22:00:30", periods=400, freq="37s", tz=zone)
    frame = pd.DataFrame({"y": 1, "p": np.arange(400) % 2, "when": when, "n": np.arange(400.0)})
    late = int((when.month == 2).sum())
    for data in sources(frame, tmp_path):
        found = sensspec.report("y", "p", data=data, by="when:month")
        assert sizes(found) == [("2026-01", 400 - late), ("2026-02", late)], data
        found = sensspec.report("y", "p", data=data, by="n:99.5")
        assert sizes(found) == [("<99.5", 100), (">=99.5", 300)], data


def test_there_may_be_more_times_than_groups():
    start = datetime.datetime(2026, 1, 1)
    when = [start + datetime.timedelta(minutes=n) for n in range(14_400)]
    data = {"y": [1] * 14_400, "p": [1] * 14_400, "when": when}
    assert [n for _, n in sizes(sensspec.report("y", "p", data=data, by="when:day"))] == [1440] * 10
    with pytest.raises(sensspec.InputError, match="when:month"):
        sensspec.report("y", "p", data=data, by="when")


def test_periods_come_from_a_truth_file_a_pipe_and_a_file_of_counts(run, tmp_path):
    (tmp_path / "t.csv").write_text("id,y,when\n1,1,2026-01-05\n2,1,2026-02-05\n")
    expected = [("2026-01", 1), ("2026-02", 1)]
    joined = run(f"{BY} when:month --truth-file t.csv --id id", "id,p\n2,1\n1,0\n")
    piped = run(f"{BY} when:month".replace("FILE", "-"), stdin=dated("2026-01-05", "2026-02-05"))
    csv = "when,tp,fp,fn,tn\n2026-01-05,1,0,0,0\n2026-02-05,0,0,0,1\n"
    counted = run("report --counts FILE --by when:month --json", csv)
    assert [sizes(each.json) for each in (joined, piped, counted)] == [expected] * 3
