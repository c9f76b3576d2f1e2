"""Jobs with many columns, groups or sources, beside a plain report: whole processes on CSV."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn import metrics as sk

import sensspec
from benchmarks.speed.processes import auc_in, python, report, temporary_folder
from benchmarks.speed.samples import MILLION, scored
from benchmarks.speed.timing import (
    OURS,
    SKLEARN,
    Line,
    best_runs,
    check,
    cost_line,
    race,
    speed_lines,
    timed,
)

_PLAIN = "a plain report on 1M scores"
_SCORE = "--truth", "truth", "--score", "score"


def _saved(folder: str, name: str, **columns) -> Path:
    pl.DataFrame(columns).write_csv(path := Path(folder, f"{name}.csv"))
    return path


def many() -> Iterator[Line]:
    rng, (truth, score) = np.random.default_rng(0), scored(MILLION)
    ids, order = np.arange(MILLION), rng.permutation(MILLION)
    label = rng.integers(0, 100, MILLION)
    called = np.where(rng.random(MILLION) < 0.8, label, rng.integers(0, 100, MILLION))
    own = np.arange(5_000) % 1_000
    chances = rng.random((1_000, 5_000)) + 0.99 * (np.arange(1_000)[:, None] == own)
    chances = (chances / chances.sum(axis=0)).round(7)
    with temporary_folder() as folder:
        new = _saved(folder, "new", id=ids, truth=truth, score=score, site=ids % 10_000)
        worse = score + rng.normal(0, 0.01, MILLION)
        old = _saved(folder, "old", id=order, truth=truth[order], score=worse[order])
        classes = _saved(folder, "classes", truth=label, called=called, site=ids % 50)
        columns = {f"p_{n}": each for n, each in enumerate(chances)}
        wide = _saved(folder, "wide", truth=own, called=chances.argmax(axis=0), **columns)
        labels, at = ("--truth", "truth", "--prediction", "called"), (*_SCORE, "--threshold", 0.5)
        gate = "--baseline", old, "--id", "id", "--margin", 0.02
        runs = best_runs(
            {
                _PLAIN: report(_saved(folder, "plain", truth=truth, score=score), *_SCORE),
                "1,000 class scores, 5,000 rows": report(wide, *labels, "--class-score", "p_*"),
                "10,000 groups at a threshold, 1M": report(new, *at, "--by", "site"),
                "100 classes in 50 groups, 1M": report(classes, *labels, "--by", "site"),
                "Against a baseline, 1M": python("-m", "sensspec", "check", new, *at, *gate),
            }
        )
    plain = runs.pop(_PLAIN).seconds
    for work, run in runs.items():
        yield cost_line(work, run.seconds, _PLAIN, plain, 3)


def several_labels() -> Iterator[Line]:
    """We print every average with its interval, and scikit-learn has no intervals."""
    tags = [scored(MILLION // 10, seed=seed) for seed in range(100)]
    truth, score = (np.column_stack(side) for side in zip(*tags, strict=True))
    data = {f"{x}{at}": y for at, tag in enumerate(tags) for x, y in zip("yp", tag, strict=True)}

    def ours() -> float:
        result = sensspec.report([*data][::2], score=[*data][1::2], threshold=0.5, data=data)
        str(result)
        return result.averages["macro"]["auc"].value

    def theirs() -> float:
        sk.average_precision_score(truth, score)
        sk.classification_report(truth, score >= 0.5, zero_division=0)
        return sk.roc_auc_score(truth, score)

    yield from speed_lines("100 labels, 100,000 rows", race({OURS: ours, SKLEARN: theirs}), 2)


def calibration() -> Iterator[Line]:
    """In one process and from arrays, so that no time for reading hides the difference."""
    truth, risk = scored(10 * MILLION)
    runs = best_runs(
        {
            "report": timed(lambda: str(sensspec.report(truth, score=risk))),
            "calibration": timed(lambda: str(sensspec.calibration(truth, risk, threshold=0.5))),
        }
    )
    own, plain = runs["calibration"].seconds, runs["report"].seconds
    yield cost_line("`calibration`, 10M", own, "a report on the same", plain, 3)


def join() -> Iterator[Line]:
    """To read both files is to report on each, with its truth and score in one."""
    rows = 10 * MILLION
    (truth, score), order = scored(rows), np.random.default_rng(0).permutation(rows)
    ids = "case-" + pl.Series(np.arange(rows)).cast(pl.String)
    with temporary_folder() as folder:
        first = _saved(folder, "first", id=ids, truth=truth, score=score)
        second = _saved(folder, "second", id=ids[order], truth=truth[order], score=score[order])
        both = first, "--truth-file", second, "--id", "id"
        runs = best_runs(
            {
                name: report(*given, *_SCORE, "--json", answer=auc_in)
                for name, given in {"first": [first], "second": [second], "join": both}.items()
            }
        )
    check(runs["join"].answer, runs["first"].answer, "the one file")
    joined, apart = runs["join"].seconds, runs["first"].seconds + runs["second"].seconds
    yield cost_line("A join of 10M text IDs", joined, "a report on each file", apart, 3)
