import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sensspec
from sensspec import InputError
from tests.engines import samples
from tests.engines.samples import CALLS, NAN_CALLS, NAN_COLUMNS, assert_same, outcomes
from tests.reading.observing import fault, ids, labelled, peak_bytes, positives, scored

LARGE = 2**20 + 1_000  # past one batch of rows, where DuckDB may count them instead


def write(path, **columns):
    path.parent.mkdir(exist_ok=True)
    pq.write_table(pa.table(columns), path)
    return path


def labels(paths):
    return [label for label, _ in labelled(paths, "y", "y").elements()]


def scores(paths, score, truth="y"):
    return positives(sensspec.roc(truth, score, data=paths))


@pytest.fixture(scope="module", params=["small", pytest.param("large", marks=pytest.mark.slow)])
def sample(request, tmp_path_factory):
    """The sample table, once or many times over, and three files that hold it."""
    table, folder = samples.table(), tmp_path_factory.mktemp("sample")
    times = 1 if request.param == "small" else LARGE // len(table) + 1
    table = pa.concat_tables([table] * times).combine_chunks()
    paths = [folder / f"{at}.parquet" for at in range(3)]
    for path, part in zip(paths, [table[:0], table[:500], table[500:]], strict=True):
        pq.write_table(part, path, row_group_size=100 * times)
    if times > 1:  # a million decimals take seconds to read in memory
        floats = table["price"].cast(pa.string()).cast(pa.float64())
        table = table.drop_columns("price").append_column("price", floats)
    return table, paths


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.slow
def test_files_of_any_size_give_what_is_in_memory(sample, name):
    table, paths = sample
    assert_same(outcomes(CALLS[name], paths), outcomes(CALLS[name], table))


@pytest.fixture(scope="module")
def many_scores(tmp_path_factory):
    """A large file in which no score repeats, and its columns."""
    s = np.random.default_rng(0).random(LARGE)
    last = np.arange(LARGE) == LARGE - 1
    columns = {"y": s > 0.5, "s": s, "rounded": s.round(1), "gap": pa.array(s, mask=last)}
    return write(tmp_path_factory.mktemp("scores") / "a.parquet", **columns), columns


@pytest.mark.parametrize(
    ("job", "column", "how"),
    [
        (sensspec.two_by_two, "y", {}),
        (sensspec.roc, "rounded", {}),
        (sensspec.roc, "s", {"resolution": 0.1}),
    ],
)
def test_large_files_are_grouped_if_that_makes_them_small(many_scores, job, column, how):
    path, columns = many_scores
    assert job("y", column, data=path, **how) == job("y", column, data=columns, **how)
    assert peak_bytes(job, "y", column, data=path, **how) < LARGE


def test_a_large_file_of_unlike_rows(many_scores):
    path, columns = many_scores
    assert sensspec.roc("y", "s", data=path) == sensspec.roc("y", "s", data=columns)
    assert f"(first at {path}, row {LARGE})" in fault(sensspec.roc, "y", "gap", data=path)


@pytest.mark.slow
def test_too_many_keys_are_read_as_rows_until_those_are_too_many(
    many_scores, most_combinations, most_parquet_rows
):
    path, columns = many_scores
    most_combinations(50)
    expected = sensspec.roc("y", "s", data=columns, resolution=0.001)
    assert sensspec.roc("y", "s", data=path, resolution=0.001) == expected
    most_parquet_rows(1000)
    with pytest.raises(InputError, match=rf"{LARGE:,} rows and few are alike.*leave out cluster"):
        sensspec.report("y", score="s", cluster="s", data=path)
    with pytest.raises(InputError, match=r"at most 50 are collected.*resolution=0.01"):
        sensspec.roc("y", "s", data=path, resolution=0.001)
    most_combinations(100_000)
    grouped, exact = (sensspec.roc("y", "s", data=data) for data in (path, columns))
    assert "auto" in repr(grouped)
    assert grouped.auc().value == pytest.approx(exact.auc().value, abs=1e-4)


@pytest.mark.parametrize("name", ["a[1].parquet", "a*.parquet", "a?.parquet", "it's {a,b}.gz"])
def test_a_path_is_no_pattern(tmp_path, name):
    write(tmp_path / "a1.parquet", y=["decoy"])
    assert labels([write(tmp_path / name, y=["real"])]) == ["real"]


def test_a_folder_name_is_no_column(tmp_path):
    assert labels([write(tmp_path / "y=folder" / "a.parquet", y=["file"])]) == ["file"]


def test_names_match_exactly_before_they_match_loosely(tmp_path):
    path = write(tmp_path / "a.parquet", deep=[{"y": {"s": 9}}], s=[1], S=[2], **{" Outcome ": [3]})
    assert [scores([path], name, truth="s") for name in ("S", "s", "outcome")] == [[2], [1], [3]]
    with pytest.raises(InputError, match='2 columns called " s"'):
        scores([path], " s", truth="s")
    with pytest.raises(InputError, match=r'a.parquet has no column "outcom". Did you mean " Out'):
        scores([path], "outcom", truth="s")


def test_a_column_may_be_called_like_duckdbs_own(tmp_path):
    numbers = np.arange(100_000)[::-1]
    path = write(tmp_path / "a.parquet", file_row_number=numbers, y=np.ones(100_000, int))
    assert ids([path], "file_row_number") == (numbers.tolist(), 0)
    numbers, truth = np.arange(LARGE)[::-1], np.arange(LARGE) < 1_000
    path = write(tmp_path / "b.parquet", file_row_number=numbers, y=truth)
    assert sensspec.roc("y", "file_row_number", data=path) == sensspec.roc(truth, numbers)


def test_files_may_differ_in_order_width_and_other_columns(tmp_path):
    first = write(tmp_path / "a.parquet", y=["a"], s=pa.array([2**24 + 1], pa.int32()))
    second = write(tmp_path / "b.parquet", other=[0], S=pa.array([0.5], pa.float32()), y=[None])
    assert scored([first, second]) == {("a", 2**24 + 1): 1, (None, 0.5): 1}


def test_files_may_not_differ_in_meaning(tmp_path):
    paths = [write(tmp_path / "a.parquet", y=[1]), write(tmp_path / "b.parquet", y=["1"])]
    with pytest.raises(InputError, match=r"VARCHAR in .*b.parquet, but BIGINT in .*a.parquet"):
        labels(paths)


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
    words = r"Cannot read .*a.parquet as Parquet: it is damaged"
    with pytest.raises(InputError, match=r"a.parquet is empty" if damage == "empty" else words):
        scores([path], "s", truth="s")


def test_a_path_that_is_no_file(tmp_path):
    with pytest.raises(InputError, match=r"The folder .* has no Parquet files"):
        labels([tmp_path])
    with pytest.raises(InputError, match=r"There is no file .*a.parquet"):
        labels([tmp_path / "a.parquet"])


def test_columns_of_the_wrong_kind(tmp_path):
    path = write(
        tmp_path / "a.parquet", y=[0, 1], text=[None, "0.5"], lists=[[0.1, 0.9], [0.3, 0.7]]
    )
    with pytest.raises(InputError, match=r'"text" holds "0.5", but a score must be a number'):
        scores([path], "text")
    with pytest.raises(InputError, match=r'"lists" holds a \w+ in a row'):
        scores([path], "lists")


def test_a_refusal_names_the_file_and_row(tmp_path):
    paths = [write(tmp_path / "a.parquet", y=[0, 1]), write(tmp_path / "b.parquet", y=[1, None])]
    assert f"(first at {paths[1]}, row 2)" in fault(labels, paths)


def test_no_dataframe_library_is_needed_and_nothing_is_printed(sample, tmp_path):
    _, paths = sample
    code = """
import sys
sys.modules.update(pandas=None, polars=None, pyarrow=None)
import sensspec
roles = {"truth": "truth", "by": ["kind", "day"], "score": "price", "frequency": "times"}
sensspec.report(data=sys.argv[1:], positive="sick", missing="drop", threshold=1, **roles)
"""
    done = subprocess.run([sys.executable, "-c", code, *paths], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert not list(tmp_path.iterdir())
    assert sorted(paths[0].parent.iterdir()) == paths


@pytest.mark.parametrize("times", [1, LARGE // 3])
def test_nan_is_seen_though_the_files_statistics_leave_it_out(tmp_path, times):
    columns = {name: np.tile(column, times) for name, column in NAN_COLUMNS.items()}
    path = write(tmp_path / "a.parquet", **columns)
    assert_same(outcomes(NAN_CALLS, path), outcomes(NAN_CALLS, columns))
