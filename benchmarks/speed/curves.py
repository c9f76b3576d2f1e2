"""Work on scores. Our AUC always comes with its interval; only pauc and the bootstraps give one."""

from collections.abc import Iterator

import numpy as np
import pauc
import polars as pl
import polars_ds as pds
import rapidstats
from sklearn import metrics as sk

import sensspec
from benchmarks.speed.samples import MILLION, scored
from benchmarks.speed.timing import (
    OURS,
    SKLEARN,
    Line,
    best_runs,
    check_agreement,
    cost_line,
    extra_memory,
    memory_line,
    race,
    speed_lines,
    timed,
)

RESAMPLES, _SORT = 2_000, "one sort"


def _areas(truth: np.ndarray, score: np.ndarray, weight: np.ndarray | None = None) -> dict:
    frame = pl.DataFrame({"truth": truth, "score": score})
    weights = None if weight is None else pl.Series(weight)
    contenders = {
        OURS: lambda: sensspec.roc(truth, score, weight=weight).auc().value,
        SKLEARN: lambda: sk.roc_auc_score(truth, score, sample_weight=weight),
        "rapidstats": lambda: rapidstats.metrics.roc_auc(*frame, weights),
    }
    if weight is None:
        contenders["polars-ds"] = lambda: frame.select(pds.query_roc_auc("truth", "score")).item()
    return contenders


def _raced(
    work: str,
    contenders: dict,
    scores: list[np.ndarray],
    *targets: float | None,
    tolerance: float = 1e-9,
) -> Iterator[Line]:
    """Against the peers, and against the floor: one sort of each column of `scores`."""
    floor = {_SORT: timed(lambda: [np.sort(each) for each in scores])}
    runs = best_runs({name: timed(each) for name, each in contenders.items()} | floor)
    ours, least = runs[OURS].seconds, runs.pop(_SORT).seconds
    check_agreement(runs, tolerance)
    yield from speed_lines(work, runs, *targets)
    yield cost_line(work, ours, _SORT, least, 1.25)


def auc() -> Iterator[Line]:
    truth, score = scored(10 * MILLION)
    work, contenders = "AUC with its interval, 10M distinct scores", _areas(truth, score)
    yield from _raced(work, contenders, [score], 15, 4)
    ours, theirs = (extra_memory(contenders[name]) for name in (OURS, SKLEARN))
    yield memory_line(f"{work}: extra memory", ours, SKLEARN, theirs, 5)


def auc_balanced() -> Iterator[Line]:
    truth, score = scored(10 * MILLION, 0.5)
    work = "AUC with its interval, 10M, 50% prevalence"
    yield from _raced(work, _areas(truth, score), [score], 10, 2.5)


def auc_rounded() -> Iterator[Line]:
    truth, score = scored(10 * MILLION)
    work, score = "AUC with its interval, 10M scores of 3 decimals", score.round(3)
    yield from _raced(work, _areas(truth, score), [score], 25, 1.5)


def auc_weighted() -> Iterator[Line]:
    weight = np.random.default_rng(1).lognormal(size=10 * MILLION)
    work, (truth, score) = "Weighted AUC with its interval, 10M", scored(10 * MILLION)
    yield from _raced(work, _areas(truth, score, weight), [score], 6, 1.5)


def threshold() -> Iterator[Line]:
    truth, score = scored(10 * MILLION)
    frame = pl.DataFrame({"truth": truth, "score": score})

    def with_sklearn() -> float:
        fpr, tpr, _ = sk.roc_curve(truth, score, drop_intermediate=False)
        return (tpr - fpr).max()

    def with_rapidstats() -> float:
        curve = rapidstats.metrics.confusion_matrix_at_thresholds(*frame, metrics=["informedness"])
        return curve["value"].max()

    contenders = {
        OURS: lambda: sensspec.choose_threshold(truth, score).in_sample.measures["youden"].value,
        SKLEARN: with_sklearn,
        "rapidstats": with_rapidstats,
    }
    work = "`choose_threshold`, 10M, against a curve's best Youden"
    yield from _raced(work, contenders, [score], 6, 2)


def delong() -> Iterator[Line]:
    truth, score = scored(MILLION)
    rival = score + np.random.default_rng(1).normal(0, 0.1, MILLION)

    def theirs(values: np.ndarray) -> pauc.ROC:
        return pauc.ROC(truth, values, direction="<")

    def paired() -> tuple[float, float]:
        compared = sensspec.compare(truth, score={"a": score, "b": rival})
        return _limits(compared.differences[0].measures["auc"])

    alone = {
        OURS: lambda: _limits(sensspec.roc(truth, score).auc(interval="delong")),
        "pauc": lambda: pauc.ci_auc(theirs(score)),
    }
    yield from _raced("DeLong interval, 1M", alone, [score], None, 15)
    both = {OURS: paired, "pauc": lambda: pauc.compare(theirs(score), theirs(rival)).conf_int}
    # pauc rounds the normal quantile to 1.96.
    yield from _raced(
        "Paired DeLong by `compare`, 1M", both, [score, rival], None, 10, tolerance=1e-7
    )


def bootstrap() -> Iterator[Line]:
    truth, score = scored(10_000)

    def in_a_loop() -> np.ndarray:
        rng = np.random.default_rng(0)
        drawn = (rng.integers(0, len(truth), len(truth)) for _ in range(RESAMPLES))
        return np.quantile([sk.roc_auc_score(truth[i], score[i]) for i in drawn], [0.025, 0.975])

    def with_rapidstats(**options: object) -> tuple[float, float]:
        resampler = rapidstats.Bootstrap(RESAMPLES, seed=0, **options)
        return resampler.roc_auc(truth, score)[::2]

    runs = race(
        {
            OURS: lambda: _limits(sensspec.roc(truth, score).auc(interval="bootstrap")),
            SKLEARN: in_a_loop,
            "rapidstats": with_rapidstats,
            # Without a chunk size, version 0.4.2 crashes on this many Poisson resamples.
            "rapidstats (Poisson)": lambda: with_rapidstats(
                sampling_method="poisson", chunksize=100
            ),
        },
        tolerance=0.002,  # each draws its own resamples
    )
    yield from speed_lines("Bootstrap of the AUC, 2,000 resamples of 10,000 rows", runs, 50, 6)


def _limits(estimate: sensspec.Estimate) -> tuple[float, float]:
    return estimate.lower, estimate.upper
