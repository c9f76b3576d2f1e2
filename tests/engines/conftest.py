"""Real engines, each holding the sample table. Those that start processes stay on loopback."""

import os
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.engines import samples

CLUSTER = pytest.mark.cluster
ENGINES = ["polars", "duckdb", *(pytest.param(name, marks=CLUSTER) for name in ("dask", "spark"))]


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        # Queries on a few hundred rows end before the JVM's optimising compiler could repay itself.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def dask_cluster(tmp_path_factory):
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
        local_directory=str(tmp_path_factory.mktemp("dask")),
    )
    with cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="session")
def table():
    return samples.table()


@pytest.fixture(scope="session")
def parts(table, tmp_path_factory):
    """The table as three Parquet files, so that engines have partitions to merge."""
    folder = tmp_path_factory.mktemp("parts")
    for at, start in enumerate(range(0, len(table), 250)):
        pq.write_table(table.slice(start, 250), folder / f"{at}.parquet")
    return sorted(folder.iterdir())


@pytest.fixture(scope="session", params=ENGINES)
def on_engine(request, tmp_path_factory):
    """Turns an Arrow table into a lazy frame of each engine, with two partitions."""

    def convert(table):
        folder, half = tmp_path_factory.mktemp("halves"), len(table) // 2
        paths = [str(folder / name) for name in ("a.parquet", "b.parquet")]
        pq.write_table(table[:half], paths[0])
        pq.write_table(table[half:], paths[1])
        if request.param == "polars":
            import polars as pl

            return pl.scan_parquet(paths)
        if request.param == "duckdb":
            import duckdb

            return duckdb.read_parquet(paths)
        if request.param == "spark":
            return request.getfixturevalue("spark").read.parquet(*paths)
        import dask.dataframe as dd

        request.getfixturevalue("dask_cluster")
        return dd.read_parquet(paths)

    return convert


@pytest.fixture
def collected(monkeypatch):
    """The number of rows that each query has brought back from its engine."""
    import narwhals as nw

    from sensspec.data.readers.engines import frames

    sizes, collect, fetch_relation = [], nw.LazyFrame.collect, frames.fetch_relation

    def from_narwhals(frame):
        sizes.append(len(found := collect(frame)))
        return found

    def from_duckdb(relation):
        sizes.append(max(map(len, (found := fetch_relation(relation)).values())))
        return found

    monkeypatch.setattr(nw.LazyFrame, "collect", from_narwhals)
    monkeypatch.setattr(frames, "fetch_relation", from_duckdb)
    return sizes


@pytest.fixture(
    scope="session", params=[*ENGINES, pytest.param("dask with Arrow types", marks=CLUSTER)]
)
def lazy(request, table, parts):
    """The sample table as a lazy frame of each engine."""
    paths = list(map(str, parts))
    if request.param == "polars":
        import polars as pl

        return pl.from_arrow(table).lazy()
    if request.param == "duckdb":
        import duckdb

        relation = duckdb.read_parquet(paths)
        return relation.project("* REPLACE (kind::ENUM('unused', 'x', 'y', 'z') AS kind)")
    if request.param == "spark":
        return request.getfixturevalue("spark").read.parquet(*paths)
    import dask
    import dask.dataframe as dd
    import pandas as pd

    request.getfixturevalue("dask_cluster")
    if request.param == "dask with Arrow types":
        return dd.read_parquet(paths, dtype_backend="pyarrow")
    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    frame = table.to_pandas(types_mapper=nullable.get, date_as_object=False)
    with dask.config.set({"dataframe.convert-string": False}):  # it would make text of decimals
        return dd.from_pandas(frame, npartitions=3)
