import duckdb
import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sensspec.errors import InputError
from sensspec.sources import engines
from sensspec.sources.frames import read_frame
from sensspec.sources.resolution import coarsen
from tests.engines.samples import REQUESTS, ROWS, assert_same_totals, request


@pytest.mark.parametrize("name", REQUESTS)
def test_an_engine_counts_what_is_in_memory(lazy, table, name):
    asked = REQUESTS[name]
    tally = read_frame(lazy, asked)
    assert tally.rows.sum() == ROWS
    assert_same_totals(tally, coarsen(read_frame(table, asked), asked), asked)


def test_only_counts_come_back(lazy):
    tally = read_frame(lazy, request(0.1, truth="truth", score="other_score", weight="weight"))
    labels, bins, weights = 3, 11, 3  # each with its missing value; a weight may also be zero
    assert len(tally.rows) <= labels * bins * weights


def test_a_frame_without_rows_gives_no_entries(lazy):
    empty = nw.from_native(lazy).head(0).to_native()
    tally = read_frame(empty, request(0.1, truth="truth", score="score", weight="weight"))
    assert len(tally.rows) == 0


def test_too_many_keys_are_refused_and_a_resolution_helps(lazy, monkeypatch):
    monkeypatch.setattr(engines, "MOST_KEYS", 100)
    with pytest.raises(InputError, match=r"at most 100 are collected.*resolution=0.0001"):
        read_frame(lazy, request(truth="truth", score="score"))
    with pytest.raises(InputError, match=r"resolution=0.01"):
        read_frame(lazy, request(0.001, truth="truth", score="score"))
    assert read_frame(lazy, request(0.1, truth="truth", score="score")).rows.sum() == ROWS


def test_text_is_no_score(lazy):
    with pytest.raises(InputError, match=r'"call" holds "(sick|well)", but a score must be a num'):
        read_frame(lazy, request(score="call"))


def test_a_missing_column_suggests_the_nearest(lazy):
    with pytest.raises(InputError, match=r'no column "truht". Did you mean "truth"\?'):
        read_frame(lazy, request(truth="truht"))


def test_duckdb_sees_nan_though_parquet_statistics_leave_it_out(tmp_path):
    table = pa.table({"x": np.array([1.0, np.nan, 1.0])})
    pq.write_table(table, tmp_path / "a.parquet")
    relation = duckdb.read_parquet(str(tmp_path / "a.parquet"))
    for asked in (request(truth="x"), request(weight="x"), request(0.1, score="x")):
        assert_same_totals(read_frame(relation, asked), read_frame(table, asked), asked)


@pytest.mark.cluster
@pytest.mark.parametrize(
    "name", ["labels", "groups", "frequency and weight", "resolution, integers"]
)
def test_dask_partitions_whose_types_are_not_as_declared(dask_cluster, parts, name):
    """Nulls turn a partition's integers into floats, and its booleans into objects."""
    import dask.dataframe as dd

    frame, asked = dd.read_parquet(parts), REQUESTS[name]
    expected = coarsen(read_frame(frame.compute(), asked), asked)
    assert_same_totals(read_frame(frame, asked), expected, asked)
