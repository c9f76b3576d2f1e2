import json
import shlex
from pathlib import Path
from typing import NamedTuple

import pytest
from typer.testing import CliRunner

from sensspec.cli.app import build_app

ROOT = Path(__file__).parent.parent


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
        result = CliRunner().invoke(build_app(), words, stdin, catch_exceptions=False)
        return Ran(result.exit_code, result.stdout, result.stderr)

    return run


# These fixtures lower sizes inside the package that are too large to run for real.


@pytest.fixture
def most_combinations(monkeypatch):
    """Lower the limit of ten million combinations that are collected from an engine."""
    return lambda most: monkeypatch.setattr(
        "sensspec.data.readers.engines.group_by.MOST_KEYS", most
    )


@pytest.fixture
def most_parquet_rows(monkeypatch):
    """Lower the limit of a hundred million unlike rows that are read from Parquet."""
    return lambda most: monkeypatch.setattr("sensspec.data.readers.files.parquet.MOST_ROWS", most)


@pytest.fixture
def few_resamples(monkeypatch):
    """Resample a threshold 50 times and not 1,000, for a test that chooses hundreds."""
    monkeypatch.setattr("sensspec.inference.resampling.RESAMPLES", 50)
