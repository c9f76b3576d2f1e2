import gzip
import io
import itertools
import os
import subprocess
import sys
import time
from collections import Counter

import numpy as np
import polars as pl
import pytest

import sensspec
from tests.reading.files.saving import workbook
from tests.reading.observing import fault, positives

CSV = b"y,s\nill,0.5\nwell,2\n"
CLEAN = Counter([("ill", 0.5), ("well", 2)])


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
def test_standard_input(monkeypatch, content):
    def piped():
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        return "-"

    for label, score in CLEAN:
        assert positives(sensspec.roc("y", "s", data=piped(), positive=label)) == [score]
        assert not sys.stdin.closed
    message = fault(sensspec.confusion_matrix, "y", "y", data=piped(), labels=["ill"])
    assert '"well" (first at standard input, line ' in message


def test_several_files_each_in_its_own_form(read, refusal, tmp_path):
    files = {
        "a.csv": b"y,s\nill,1.234\n",
        "b.csv": b"Title\nS;Y\n0,5;ILL\n;well\n",
        "c.csv": b"y,s\n",
        "d.xlsx": workbook("xlsx", [["y", "s"], ["ill", 3]]),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert read(list(files)) == Counter([("ill", 1.234), ("ill", 0.5), ("well", None), ("ill", 3)])
    assert '"s" has no value in 1 of 4 rows (first at b.csv, line 4)' in refusal(list(files))


def test_a_folder_of_parquet_files(read, refusal, tmp_path):
    for folder, (label, score) in zip(
        ["a", "day=2", "_temporary"], [*CLEAN, ("x", 0)], strict=True
    ):
        (tmp_path / "out" / folder).mkdir(parents=True)
        frame = pl.DataFrame({"y": [label], "s": [float(score)]})
        frame.write_parquet(tmp_path / "out" / folder / "part.PARQUET")
    (tmp_path / "out" / "_SUCCESS").touch()
    assert read(["out"]) == CLEAN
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
@pytest.mark.slow
def test_too_many_values_stop_the_read(refusal, role, cell, words):
    rows = "".join(f"1,{cell.format(row)}\n" for row in range(100_000))
    message = refusal(
        f"y,p\n{rows}never,read,at all\n", truth="y", **{"prediction": "y", role: "p"}
    )
    assert words in message
    assert "line 10002" in message


def test_a_resolution_on_more_than_a_million_rows(saved, refusal):
    rng, times = np.random.default_rng(0), 220
    truth, scores = rng.integers(2, size=5_000), rng.random(5_000).round(6)
    # The least score of each bin comes last, when the others may long have been added up.
    rows = sorted(
        zip(truth.tolist(), scores.tolist(), strict=True), key=lambda row: -(row[1] % 0.125)
    )
    paths = saved("y,s\n1,\n" + "".join(f"{y},{s!r}\n" * times for y, s in rows))
    least = {int(s * 8): s for _, s in rows}
    how = {"data": paths, "resolution": 0.125, "missing": "drop"}

    expected = sensspec.roc(truth, [least[int(s * 8)] for s in scores], frequency=[times] * 5_000)
    assert sensspec.roc("y", "s", **how) == expected
    result = sensspec.report("y", score="s", threshold=0.505, **how)
    assert result.counts == sensspec.two_by_two(truth, scores >= 0.505, frequency=[times] * 5_000)
    assert (result.input.rows, result.input.dropped) == (5_000 * times + 1, 1)
    assert "(first at a.csv, line 2)" in refusal(paths, resolution=0.125)


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(saved, monkeypatch, capsys, terminal):
    slow_machine = itertools.count(time.monotonic(), 10)
    monkeypatch.setattr(time, "monotonic", lambda: next(slow_machine))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    sensspec.roc("y", "s", data=saved(CSV), positive="ill")
    out, err = capsys.readouterr()
    assert not out
    assert ("Reading" in err and err.endswith("\r\x1b[K")) if terminal else not err


def test_an_ascii_locale_and_no_heavy_imports(tmp_path):
    (tmp_path / "a.csv").write_bytes("y,p\n陽性,陽性\n".encode())
    script = """if True:
        import sys
        import sensspec
        print(ascii(list(sensspec.confusion_matrix("y", "p", data="a.csv").labels)))
        print(sorted({"python_calamine", "narwhals", "pandas", "pyarrow"} & sys.modules.keys()))
    """
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | locale, text=True
    )
    assert output.splitlines() == [ascii(["陽性"]), "[]"]


def test_a_file_with_more_rows_than_its_long_first_ones_suggest(tmp_path):
    rng = np.random.default_rng(0)
    truth, score = rng.integers(0, 2, 300_000), rng.integers(0, 1_000, 300_000) / 8
    notes = ["x" * 500] * 300 + [""] * (len(truth) - 300)
    rows = (f"{y},{s},{note}\n" for y, s, note in zip(truth, score, notes, strict=True))
    (path := tmp_path / "cases.csv").write_text("y,s,note\n" + "".join(rows))
    assert sensspec.roc("y", "s", data=path).auc() == sensspec.roc(truth, score).auc()
