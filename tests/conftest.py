import gc
import io
import json
import shlex
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import duckdb
import pytest
from PIL import Image
from typer.testing import CliRunner

from sensspec.cli.app import build_app

ROOT = Path(__file__).parent.parent


def pytest_collection_finish():
    """Spare the garbage collector from searching the imported libraries again and again."""
    gc.freeze()


def slow_after(quick, values):
    """Parameters of a sweep, of which the first few are in the quick set."""
    return [*values[:quick], *(pytest.param(x, marks=pytest.mark.slow) for x in values[quick:])]


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} in JSON"))


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command in a new folder, where `csv` is the file that FILE stands for."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")

    def run(arguments, csv=None, stdin=None):
        if csv is not None:
            (tmp_path / "data.csv").write_bytes(csv.encode())
        words = ["data.csv" if word == "FILE" else word for word in shlex.split(arguments)]
        result = CliRunner().invoke(build_app(*words[:1]), words, stdin, catch_exceptions=False)
        return Ran(result.exit_code, result.stdout, result.stderr)

    return run


@contextmanager
def blank_figures():
    """Put a blank image in the place of each figure of a page or a Word file."""
    blank = io.BytesIO()
    Image.new("RGB", (1, 1)).save(blank, "png")
    with (
        mock.patch("sensspec.output.html.picture", return_value=(b"", 5, 4)),
        mock.patch("sensspec.output.word.picture", return_value=(blank.getvalue(), 5, 4)),
    ):
        yield


@pytest.fixture
def no_figures():
    with blank_figures():
        yield


_IDLE_DATABASES = []


@contextmanager
def _reused_database(config):
    connection = _IDLE_DATABASES.pop() if _IDLE_DATABASES else duckdb.connect(config=config)
    connection.execute("SET temp_directory = ?", [config["temp_directory"]]).fetchall()
    try:
        yield connection
    finally:
        with suppress(duckdb.InvalidInputException):
            connection.remove_function("read_number")
        _IDLE_DATABASES.append(connection)


@pytest.fixture(autouse=True)
def reused_databases(request, monkeypatch):
    """Starting DuckDB is half the cost of reading a small file, so quick tests use one again.

    Slow tests, and those that run the command as a process, start their own as users do.
    """
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr("sensspec.data.readers.engines.database.connect", _reused_database)


# These fixtures lower sizes inside the package that are too large to run for real.


@pytest.fixture
def most_combinations(monkeypatch):
    """Lower the limit of ten million combinations that are collected from an engine."""
    return lambda most: monkeypatch.setattr("sensspec.data.readers.engines.group_by.MAX_KEYS", most)


@pytest.fixture
def most_parquet_rows(monkeypatch):
    """Lower the limit of a hundred million unlike rows that are read from Parquet."""
    return lambda most: monkeypatch.setattr("sensspec.data.readers.files.parquet.MAX_ROWS", most)


@pytest.fixture
def few_resamples(monkeypatch):
    """Resample a threshold 50 times and not 1,000, for a test that chooses hundreds."""
    monkeypatch.setattr("sensspec.inference.search.RESAMPLES", 50)
