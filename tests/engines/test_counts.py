import duckdb
import narwhals as nw
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sensspec
from sensspec import InputError
from tests.engines.samples import CALLS, NAN_CALLS, NAN_COLUMNS, ROWS, assert_same, outcomes


def report(data, truth="truth", **keywords):
    return sensspec.report(truth, data=data, positive="sick", missing="drop", **keywords)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.slow
def test_an_engine_counts_what_is_in_memory(lazy, table, name):
    assert_same(outcomes(CALLS[name], lazy), outcomes(CALLS[name], table))


def test_only_the_faulty_columns_are_refused(table):
    """Equal refusals would show nothing of how the rows were counted."""
    for name, calls in CALLS.items():
        found = [outcomes([each], table).get("/1") for each in calls]
        refusals = [message for message in found if message is not None]
        assert len(refusals) == {"faults": 3, "score types": 1}.get(name, 0), refusals


def test_only_counts_come_back(lazy, most_combinations):
    labels, bins, weights = 3, 11, 3  # each with its missing value; a weight may also be zero
    most_combinations(labels * bins * weights)
    assert report(lazy, score="other_score", weight="weight", resolution=0.1).input.rows == ROWS


def test_a_frame_without_rows(lazy):
    empty = nw.from_native(lazy).head(0).to_native()
    with pytest.raises(InputError, match="There are no rows"):
        report(empty, score="score", weight="weight", resolution=0.1)


def test_too_many_keys_are_refused_and_a_resolution_helps(lazy, most_combinations):
    most_combinations(100)
    with pytest.raises(InputError, match=r"at most 100 are collected.*leave out cluster"):
        report(lazy, score="score", cluster="patient")
    with pytest.raises(InputError, match=r"at most 100 are collected.*resolution=0.01"):
        report(lazy, score="score", resolution=0.001)
    assert report(lazy, score="score", resolution=0.1).input.rows == ROWS


def test_text_is_no_score(lazy):
    with pytest.raises(InputError, match=r'"call" holds "(sick|well)", but a score must be a num'):
        report(lazy, score="call")


def test_a_missing_column_suggests_the_nearest(lazy):
    with pytest.raises(InputError, match=r'no column "truht". Did you mean "truth"\?'):
        report(lazy, "truht", prediction="call")


def test_duckdb_sees_nan_though_parquet_statistics_leave_it_out(tmp_path):
    table = pa.table(NAN_COLUMNS)
    pq.write_table(table, tmp_path / "a.parquet")
    relation = duckdb.read_parquet(str(tmp_path / "a.parquet"))
    assert_same(outcomes(NAN_CALLS, relation), outcomes(NAN_CALLS, table))


@pytest.mark.cluster
@pytest.mark.parametrize(
    "name", ["labels", "groups", "frequency and weight", "resolution, integers"]
)
def test_dask_partitions_whose_types_are_not_as_declared(dask_cluster, parts, name):
    """Nulls turn a partition's integers into floats, and its booleans into objects."""
    import dask.dataframe as dd

    frame = dd.read_parquet(parts)
    assert_same(outcomes(CALLS[name], frame), outcomes(CALLS[name], frame.compute()))
