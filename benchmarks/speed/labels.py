"""Counting labels. Each peer is handed its own container ready made, outside the timing."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import polars as pl
import polars_ds as pds
import pycm
import rapidstats.metrics
from sklearn import metrics as sk

import sensspec
from benchmarks.speed.samples import MILLION, cells, labelled, scored
from benchmarks.speed.timing import OURS, SKLEARN, Line, race, speed_lines


def table() -> Iterator[Line]:
    truth, called = labelled(10 * MILLION)
    frame = pl.DataFrame({"truth": truth, "called": called})
    query = pds.query_confusion_matrix("truth", "called")
    runs = race(
        {
            OURS: lambda: cells(sensspec.two_by_two(truth, called)),
            SKLEARN: lambda: sk.confusion_matrix(truth, called).ravel(),
            "polars-ds": lambda: list(frame.select(query).item().values()),
            "rapidstats": lambda: cells(rapidstats.metrics.confusion_matrix(*frame)),
        }
    )
    yield from speed_lines("2x2 table, 10M integer labels", runs, 40, 4)


def classes() -> Iterator[Line]:
    rng = np.random.default_rng(0)
    truth, guess = rng.integers(0, 10, (2, 10 * MILLION))
    called = np.where(rng.random(len(truth)) < 0.8, truth, guess)
    runs = race(
        {
            OURS: lambda: sensspec.confusion_matrix(truth, called).to_numpy(rows="truth"),
            SKLEARN: lambda: sk.confusion_matrix(truth, called),
        }
    )
    yield from speed_lines("10 classes, 10M rows", runs, 25)


def text() -> Iterator[Line]:
    names = ["benign", "malignant"]
    objects = [np.array(names, object)[codes] for codes in labelled(MILLION)]
    lists = [each.tolist() for each in objects]

    def with_pycm() -> np.ndarray:
        return pycm.ConfusionMatrix(*lists, metrics_off=True).to_array().ravel()

    for kind, pair in {
        "object array": objects,
        "pandas": [pd.Series(each) for each in lists],
        "Polars": [pl.Series(each) for each in lists],
    }.items():
        runs = race(
            {
                OURS: lambda pair=pair: cells(sensspec.two_by_two(*pair, positive=names[1])),
                SKLEARN: lambda pair=pair: sk.confusion_matrix(*pair, labels=names).ravel(),
                "PyCM": with_pycm,
            }
        )
        yield from speed_lines(f"2x2 table, 1M text labels, {kind}", runs, 50, 5)


def one_call() -> Iterator[Line]:
    truth, score = scored(1_000)
    called = labelled(1_000)[1]
    runs = race(
        {
            OURS: lambda: sensspec.metrics.sensitivity_score(truth, called),
            SKLEARN: lambda: sk.recall_score(truth, called),
        }
    )
    yield from speed_lines("`metrics.sensitivity_score`, 1,000 rows", runs, 20)
    runs = race(
        {
            OURS: lambda: sensspec.metrics.roc_auc_score(truth, score),
            SKLEARN: lambda: sk.roc_auc_score(truth, score),
        }
    )
    yield from speed_lines("`metrics.roc_auc_score`, 1,000 rows", runs, 20)
