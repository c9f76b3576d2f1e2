import gzip
import io
import os
import subprocess
import sys
from collections import Counter

import numpy as np
import polars as pl
import pytest

from sensspec.sources.files import collector, progress, text
from sensspec.sources.request import Column
from tests.sources.files.saving import entries, workbook

CSV = b"y,s\nill,0.5\nwell,2\n"
CLEAN = [("ill", 0.5), ("well", 2)]


@pytest.mark.parametrize("name", ["a b [1].CSV", "*.csv", "it's.txt", "no extension"])
def test_paths(read, tmp_path, name):
    (tmp_path / "other.csv").write_text("y,s\n1,1\n")
    assert read(CSV, name) == CLEAN


def test_gzip(read, refusal):
    packed = gzip.compress(CSV)
    assert read(packed, "a.CSV.GZ") == CLEAN
    assert "a.csv.gz is truncated or corrupt" in refusal(packed[:-9], "a.csv.gz")
    assert "a.csv.gz is truncated or corrupt" in refusal(packed[:12] + b"x" * 30, "a.csv.gz")


@pytest.mark.parametrize(
    "content",
    [CSV, gzip.compress(CSV), b'{"y":"ill","s":0.5}\n{"y":"well","s":2}'],
    ids=["csv", "gzip", "json lines"],
)
def test_standard_input(tally, monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    found = tally(["-"])
    assert entries(found) == CLEAN
    assert found.locate(Column("y", "truth"), "well").startswith("standard input, line ")
    assert not sys.stdin.closed


def test_several_files_each_in_its_own_form(tally, tmp_path):
    files = {
        "a.csv": b"y,s\nill,1.234\n",
        "b.csv": b"Title\nS;Y\n0,5;ILL\n;well\n",
        "c.csv": b"y,s\n",
        "d.xlsx": workbook("xlsx", [["y", "s"], ["ill", 3]]),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    found = tally(list(files))
    assert entries(found) == [("ill", 1.234), ("ill", 0.5), ("well", None), ("ill", 3)]
    assert found.locate(Column("s", "score"), None) == "b.csv, line 4"


def test_a_folder_of_parquet_files(read, refusal, tmp_path):
    for folder, (label, score) in zip(
        ["a", "day=2", "_temporary"], [*CLEAN, ("x", 0)], strict=True
    ):
        (tmp_path / "out" / folder).mkdir(parents=True)
        frame = pl.DataFrame({"y": [label], "s": [float(score)]})
        frame.write_parquet(tmp_path / "out" / folder / "part.PARQUET")
    (tmp_path / "out" / "_SUCCESS").touch()
    assert sorted(read(["out"])) == CLEAN
    (tmp_path / "a.csv").write_bytes(CSV)
    assert "cannot be read as one data set" in refusal(["out", "a.csv"])


def test_paths_that_hold_nothing(refusal, tmp_path):
    (tmp_path / "study.csv").write_bytes(CSV)
    assert refusal(["stdy.csv"]) == 'There is no file stdy.csv. Did you mean "study.csv"?'
    assert "no Parquet files" in refusal(["."])


@pytest.mark.parametrize(
    ("role", "cell", "words"),
    [
        ("prediction", "id{}", "more than 10,000 different values"),
        ("prediction", "0.{}1", "--score"),
        ("by", "{}", "more than 10,000 different values"),
    ],
)
def test_too_many_values_stop_the_read(refusal, role, cell, words):
    rows = "".join(f"1,{cell.format(row)}\n" for row in range(100_000))
    message = refusal(f"y,p\n{rows}never,read,at all\n", truth="y", **{role: "p"})
    assert words in message
    assert "line 10002" in message


def test_a_resolution_bounds_the_entries(tally, monkeypatch):
    monkeypatch.setattr(text, "CHUNK", 1_000)
    monkeypatch.setattr(collector, "BATCH_ROWS", 500)
    rng = np.random.default_rng(0)
    rows = list(zip(rng.integers(2, size=5_000).tolist(), rng.random(5_000).tolist(), strict=True))
    found = tally("y,s\n1,\n" + "".join(f"{y},{s!r}\n" for y, s in rows), resolution=0.125)
    assert len(found.rows) <= 17
    least = {int(s * 8): s for _, s in sorted(rows, key=lambda row: -row[1])}
    expected = Counter((y, least[int(s * 8)]) for y, s in rows) + Counter([(1, None)])
    assert dict(zip(entries(found), found.rows.tolist(), strict=True)) == expected
    assert found.locate(Column("s", "score"), None) == "a.csv, line 2"


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(read, monkeypatch, capsys, terminal):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    read(CSV)
    out, err = capsys.readouterr()
    assert not out
    assert ("100%" in err and err.endswith("\r\x1b[K")) if terminal else not err


def test_an_ascii_locale_and_no_heavy_imports(tmp_path):
    (tmp_path / "a.csv").write_bytes("y\n陽性\n".encode())
    script = """if True:
        import sys
        from sensspec.sources.files.read import read_files
        from sensspec.sources.request import Column, Request
        column = Column("y", "truth")
        print(ascii(read_files(["a.csv"], Request((column,))).coded[column].values))
        print(sorted({"duckdb", "python_calamine"} & sys.modules.keys()))
    """
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | locale, text=True
    )
    assert output.splitlines() == [ascii(["陽性"]), "[]"]
