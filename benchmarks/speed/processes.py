"""Whole processes, from start to exit, on files in a temporary folder."""

import compileall
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl

import sensspec
from benchmarks.speed.samples import MILLION, SEPARATION, scored
from benchmarks.speed.timing import (
    BILLION,
    OURS,
    Line,
    Run,
    best_runs,
    check,
    check_agreement,
    duration,
    memory_line,
    size,
    speed_lines,
)

# A process starts with its parent's peak memory on its account, so a small one launches each.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_WITH_PANDAS = """
import sys, pandas, sklearn.metrics
path = sys.argv[1]
frame = pandas.{}
print(sklearn.metrics.roc_auc_score(frame["truth"], frame["score"]))
"""
_WITH_POLARS = """
import sys, polars, rapidstats
frame = polars.read_{}(sys.argv[1])
print(rapidstats.metrics.roc_auc(frame["truth"], frame["score"]))
"""
_POLARS = "Polars and rapidstats"
_READERS = {
    "CSV": {
        "pandas and scikit-learn": "read_csv(path)",
        "pandas (PyArrow engine) and scikit-learn": "read_csv(path, engine='pyarrow')",
    },
    "Parquet": {"pandas and scikit-learn": "read_parquet(path)"},
}
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_DISK_NEEDED, _PARTS = 6e9, 100


def python(*arguments: Any, answer: Callable[[str], Any] = str) -> Callable[[], Run]:
    def run() -> Run:
        command = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        output, _, last = printed.rstrip().rpartition("\n")
        seconds, peak = map(float, last.split())
        return Run(answer(output), seconds, peak * _RSS_UNIT)

    return run


def report(*arguments: Any, answer: Callable[[str], Any] = str) -> Callable[[], Run]:
    compileall.compile_dir(Path(sensspec.__file__).parent, quiet=1)  # as pip does on install
    return python("-m", "sensspec", "report", *arguments, answer=answer)


def temporary_folder() -> tempfile.TemporaryDirectory:
    if shutil.disk_usage(tempfile.gettempdir()).free < _DISK_NEEDED:
        raise SystemExit(f"The files need {size(_DISK_NEEDED)}. Set TMPDIR to a larger disk.")
    return tempfile.TemporaryDirectory()


def start_up() -> Iterator[Line]:
    runs = best_runs(
        {
            OURS: report("--counts", "tp=139,fp=20,fn=32,tn=112"),
            "`import sklearn.metrics`": python("-c", "import sklearn.metrics"),
        }
    )
    check("81.3%" in runs[OURS].answer, True, "139 of 171")
    yield from speed_lines("`sensspec report --counts`, whole process", runs, others=3)


def auc_in(printed: str) -> float:
    return json.loads(printed)["measures"]["auc"]["value"]


def _of_file(
    kind: str, rows: int, scripts: Mapping[str, str], faster: float, leaner: float
) -> Iterator[Line]:
    with temporary_folder() as folder:
        path = Path(folder, f"cases.{kind.lower()}")
        frame = pl.DataFrame(dict(zip(("truth", "score"), scored(rows), strict=True)))
        getattr(frame, f"write_{kind.lower()}")(path)
        ours = report(path, "--truth", "truth", "--score", "score", "--json", answer=auc_in)
        peers = {name: python("-c", each, path, answer=float) for name, each in scripts.items()}
        runs = best_runs({OURS: ours, **peers})
    check_agreement(runs, 1e-9)
    work = f"`sensspec report` on {rows // MILLION}M scores in {kind}, whole process"
    yield from speed_lines(work, runs, others=faster)
    leanest = min(peers, key=lambda name: runs[name].memory)
    yield memory_line(work, runs[OURS].memory, leanest, runs[leanest].memory, leaner)


def _against_pandas(kind: str, faster: float) -> Iterator[Line]:
    scripts = {name: _WITH_PANDAS.format(reader) for name, reader in _READERS[kind].items()}
    return _of_file(kind, 20 * MILLION, scripts, faster, 4)


def csv() -> Iterator[Line]:
    return _against_pandas("CSV", 4)


def parquet() -> Iterator[Line]:
    return _against_pandas("Parquet", 6)


def polars() -> Iterator[Line]:
    """Against the three lines that someone with a large file would write."""
    for kind, faster in ("CSV", 1), ("Parquet", 1.5):
        script = _WITH_POLARS.format(kind.lower())
        yield from _of_file(kind, 10 * MILLION, {_POLARS: script}, faster, 2)


def data_set() -> Iterator[Line]:
    """No peer holds these rows, so the counts are checked against those made while writing."""
    with temporary_folder() as folder:
        paths, counts = (
            [Path(folder, f"{part}.parquet") for part in range(_PARTS)],
            np.zeros(4, int),
        )
        for seed, path in enumerate(paths):
            truth, score = scored(10 * MILLION, seed=seed)
            called = (score := score.astype(np.float32)) >= 0.5
            counts += np.bincount(2 * truth + called)
            columns = {"truth": truth, "called": called.astype(np.int64), "score": score}
            pl.DataFrame(columns).write_parquet(path, compression="snappy")
        for kind, flags in {
            "labels": "--prediction called",
            "scores at `--resolution 0.0001`": "--score score --threshold 0.5 --resolution 0.0001",
            "scores at `--resolution auto`": "--score score --threshold 0.5 --resolution auto",
        }.items():
            run = report(*paths, "--truth", "truth", "--json", *flags.split(), answer=json.loads)()
            check([run.answer["counts"][k] for k in ("tn", "fp", "fn", "tp")], counts, "NumPy")
            if auc := run.answer["measures"].get("auc"):
                check(auc["value"], NormalDist().cdf(SEPARATION / 2**0.5), "theory", 5e-4)
                print(f"  bound on the AUC {run.answer['auc_error_bound']:.2g}", file=sys.stderr)
            cells = kind[0].upper() + kind[1:], duration(run.seconds)
            yield Line(BILLION, cells, run.memory / 1e6, 1_000)
