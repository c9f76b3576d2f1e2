import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sensspec.errors import InputError
from sensspec.sources import engines, parquet, parquet_rows
from sensspec.sources.frames import read_frame
from sensspec.sources.parquet import read_parquet
from sensspec.sources.resolution import coarsen
from tests.engines import samples
from tests.engines.samples import REQUESTS, assert_same_totals, entries, request


def write(path, **columns):
    path.parent.mkdir(exist_ok=True)
    pq.write_table(pa.table(columns), path)
    return path


def read(paths, **roles):
    asked = request(**roles)
    tally = read_parquet(paths, asked)
    return [entries(tally, column) for column in asked.columns]


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 128)
    monkeypatch.setattr(parquet_rows, "BATCH_ROWS", 128)


@pytest.mark.parametrize("name", REQUESTS)
@pytest.mark.parametrize("route", ["rows", "groups"])
def test_both_routes_give_what_is_in_memory(tmp_path, monkeypatch, small_batches, name, route):
    table, asked = samples.table(), REQUESTS[name]
    paths = [tmp_path / f"{at}.parquet" for at in range(3)]
    for path, part in zip(paths, [table[:0], table[:500], table[500:]], strict=True):
        pq.write_table(part, path, row_group_size=100)
    monkeypatch.setattr(parquet, "_is_worth_grouping", lambda *_: route == "groups")
    tally = read_parquet(paths, asked)
    assert (tally.rows is None) == (route == "rows")
    assert_same_totals(coarsen(tally, asked), coarsen(read_frame(table, asked), asked), asked)


@pytest.fixture
def many_scores(tmp_path, small_batches, monkeypatch):
    monkeypatch.setattr(parquet, "_SAMPLE_ROWS", 1000)
    scores = np.random.default_rng(0).random(2000)
    return [write(tmp_path / "a.parquet", y=scores > 0.5, s=scores, rounded=scores.round(1))]


def test_large_files_are_grouped_if_that_makes_them_small(many_scores):
    def entry_count(asked):
        return len(read_parquet(many_scores, asked).coded[asked.columns[0]].codes)

    assert entry_count(request(truth="y")) == 2
    assert entry_count(request(truth="y", score="rounded")) == 12
    assert entry_count(request(0.1, truth="y", score="s")) == 10
    assert entry_count(request(truth="y", score="s")) == 2000


def test_too_many_keys_are_read_as_rows_until_those_are_too_many(many_scores, monkeypatch):
    monkeypatch.setattr(engines, "MOST_KEYS", 50)
    assert read_parquet(many_scores, request(0.001, score="s")).rows is None
    monkeypatch.setattr(parquet, "MOST_ROWS", 1000)
    with pytest.raises(InputError, match=r"2,000 rows and few are alike.*resolution=0.0001"):
        read_parquet(many_scores, request(score="s"))
    with pytest.raises(InputError, match=r"at most 50 are collected.*resolution=0.01"):
        read_parquet(many_scores, request(0.001, score="s"))


@pytest.mark.parametrize("name", ["a[1].parquet", "a*.parquet", "a?.parquet", "it's {a,b}.gz"])
def test_a_path_is_no_pattern(tmp_path, name):
    write(tmp_path / "a1.parquet", y=["decoy"])
    assert read([write(tmp_path / name, y=["real"])], truth="y") == [["real"]]


def test_a_folder_name_is_no_column(tmp_path):
    assert read([write(tmp_path / "y=folder" / "a.parquet", y=["file"])], truth="y") == [["file"]]


def test_names_match_exactly_before_they_match_loosely(tmp_path):
    path = write(tmp_path / "a.parquet", deep=[{"y": {"s": 9}}], s=[1], S=[2], **{" Outcome ": [3]})
    assert read([path], score=["S", "s", "outcome"]) == [[2], [1], [3]]
    with pytest.raises(InputError, match='2 columns called " s"'):
        read([path], score=" s")
    with pytest.raises(InputError, match=r'a.parquet has no column "outcom". Did you mean " Out'):
        read([path], score="outcom")


def test_a_column_may_be_called_like_duckdbs_own(tmp_path, small_batches):
    path = write(tmp_path / "a.parquet", file_row_number=np.arange(100_000)[::-1])
    assert read([path], id="file_row_number") == [list(range(100_000))[::-1]]


def test_files_may_differ_in_order_width_and_other_columns(tmp_path):
    first = write(tmp_path / "a.parquet", y=["a"], s=pa.array([2**24 + 1], pa.int32()))
    second = write(tmp_path / "b.parquet", other=[0], S=pa.array([0.5], pa.float32()), y=[None])
    assert read([first, second], truth="y", score="s") == [["a", None], [2**24 + 1, 0.5]]


def test_files_may_not_differ_in_meaning(tmp_path):
    paths = [write(tmp_path / "a.parquet", y=[1]), write(tmp_path / "b.parquet", y=["1"])]
    with pytest.raises(InputError, match=r"VARCHAR in .*b.parquet, but BIGINT in .*a.parquet"):
        read(paths, truth="y")


@pytest.mark.parametrize("damage", ["empty", "text", "cut", "overwritten"])
def test_a_damaged_file(tmp_path, damage):
    path = write(tmp_path / "a.parquet", s=np.arange(5000.0))
    sound = path.read_bytes()
    damaged = {
        "empty": b"",
        "text": b"s\n" + b"0.5\n" * 10,
        "cut": sound[:-100],
        "overwritten": sound[:4] + b"\xff" * 200 + sound[204:],
    }
    path.write_bytes(damaged[damage])
    with pytest.raises(InputError, match=r"Cannot read .*a.parquet as Parquet: it is damaged"):
        read([path], score="s")


def test_a_path_that_is_no_file(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        read([tmp_path], truth="y")
    with pytest.raises(InputError, match=r"a.parquet is not a file"):
        read([tmp_path / "a.parquet"], truth="y")


def test_columns_of_the_wrong_kind(tmp_path):
    path = write(tmp_path / "a.parquet", text=[None, "0.5"], lists=[[0.1, 0.9], [0.3, 0.7]])
    with pytest.raises(InputError, match=r'"text" holds "0.5", but a score must be a number'):
        read([path], score="text")
    with pytest.raises(InputError, match=r'"lists" holds a \w+ in a row'):
        read([path], score="lists")


def test_locate_names_the_file_and_row(tmp_path):
    paths = [write(tmp_path / "a.parquet", y=[0, 1]), write(tmp_path / "b.parquet", y=[1, None])]
    asked = request(truth="y")
    assert read_parquet(paths, asked).locate(asked.columns[0], None) == f"{paths[1]}, row 2"


def test_no_dataframe_library_is_needed_and_nothing_is_printed(tmp_path):
    pq.write_table(samples.table(), tmp_path / "a.parquet")
    code = """
import sys
sys.modules.update(pandas=None, polars=None, pyarrow=None)
from sensspec.sources import parquet
from sensspec.sources.request import Column, Request
roles = {"truth": "truth", "kind": "by", "day": "by", "price": "score", "times": "frequency"}
for parquet.BATCH_ROWS in (1, 1000):
    parquet.read_parquet(["a.parquet"], Request(tuple(Column(*role) for role in roles.items())))
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert [path.name for path in tmp_path.iterdir()] == ["a.parquet"]


@pytest.mark.parametrize("route", ["rows", "groups"])
def test_nan_is_seen_though_the_files_statistics_leave_it_out(tmp_path, monkeypatch, route):
    monkeypatch.setattr(parquet, "_is_worth_grouping", lambda *_: route == "groups")
    column = np.array([1.0, np.nan, 1.0])
    path = write(tmp_path / "a.parquet", x=column)
    for asked in (request(truth="x"), request(weight="x"), request(0.1, score="x")):
        assert_same_totals(read_parquet([path], asked), read_frame({"x": column}, asked), asked)
