"""How the time grows with ten times the rows."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn import metrics as sk

import sensspec
from benchmarks.speed.samples import MILLION, cells, scored
from benchmarks.speed.timing import GROWTH, Line, best_runs, check, duration, timed

_BATCH = 10_000
_MOST_GROWTH = 12


def _growth(
    work: str, job: Callable[[int], Any], rows: int, expected: Any = None, unit: str = "rows"
) -> Line:
    runs = best_runs({f"{n:,}": timed(lambda n=n: job(n)) for n in (rows, 10 * rows)})
    few, many = runs.values()
    if expected is not None:
        check(many.answer, expected, "scikit-learn", 1e-9)
    shown = f"{work}, {10 * rows:,} {unit}", duration(many.seconds), duration(few.seconds)
    return Line(GROWTH, shown, many.seconds / few.seconds, _MOST_GROWTH)


def ten_times() -> Iterator[Line]:
    """Both sizes are too large for the processor's cache."""
    rows = 5 * MILLION
    truth, score = scored(10 * rows)
    called = (score >= 0.5).astype(np.int64)
    yield _growth("2x2 table", lambda n: sensspec.two_by_two(truth[:n], called[:n]), rows)
    yield _growth("AUC", lambda n: sensspec.roc(truth[:n], score[:n]).auc(), rows)


def commands() -> Iterator[Line]:
    """From columns in memory to the text on the screen."""
    rng, (truth, score) = np.random.default_rng(0), scored(10 * MILLION)
    site, ids = rng.integers(0, 1_000, len(truth)), rng.permutation(len(truth))
    tags = [scored(MILLION, seed=seed) for seed in range(100)]

    def errors(n: int) -> str:
        found = sensspec.list_errors(truth[:n], score=score[:n], threshold=0.5, top=100)
        return str(found)

    def joined(n: int) -> str:
        outputs = {"id": ids[:n], "score": score[:n]}
        truths = {"id": ids[:n][::-1], "truth": truth[:n][::-1]}
        return str(
            sensspec.report("truth", score="score", data=outputs, truth_data=truths, id="id")
        )

    def labels(n: int) -> str:
        data = {
            f"{side}{at}": x[:n]
            for at, tag in enumerate(tags)
            for side, x in zip("yp", tag, strict=True)
        }
        names = list(data)
        return str(sensspec.report(names[::2], score=names[1::2], threshold=0.5, data=data))

    def groups(n: int) -> str:
        return str(sensspec.report(truth[:n], score=score[:n], threshold=0.5, by=site[:n]))

    def calibration(n: int) -> str:
        return str(sensspec.calibration(truth[:n], score[:n]))

    yield _growth("`errors`", errors, MILLION)
    yield _growth("`calibration`", calibration, MILLION)
    yield _growth("A join by ID", joined, MILLION)
    yield _growth("100 labels", labels, MILLION // 10)
    yield _growth("1,000 groups", groups, MILLION)


def studies_and_models() -> Iterator[Line]:
    rng, (truth, score) = np.random.default_rng(0), scored(MILLION)
    hits = rng.binomial(200, rng.beta(16, 4, (2, 200)))
    days = np.datetime64("2026-01-05") + rng.integers(0, 700, MILLION)
    models = {f"m{at}": score[:50_000] + rng.normal(0, 0.1, 50_000) for at in range(200)}

    def pool(n: int) -> str:
        tp, tn = hits[:, :n]
        return str(sensspec.pool({"tp": tp, "tn": tn, "fn": 200 - tp, "fp": 200 - tn}))

    def monitor(n: int) -> str:
        log = {"y": truth[:n], "p": score[:n] >= 0.5, "day": days[:n]}
        return str(sensspec.monitor("y", "p", data=log, by="day:week", margin=0.03))

    def ranking(n: int) -> str:
        return str(sensspec.compare(truth[:n], score={x: y[:n] for x, y in models.items()}))

    def runs(n: int) -> str:
        case = np.arange(n) % (n // 5)
        rows = {"y": truth[case], "s": score[case] + score[:n] / 10, "id": case}
        rows["seed"] = np.arange(n) // (n // 5)
        return str(sensspec.report("y", score="s", data=rows, run="seed", id="id"))

    def folds(n: int) -> str:
        rows = {"y": truth[:n], "s": score[:n], "fold": np.arange(n) % 10}
        return str(sensspec.report("y", score="s", data=rows, fold="fold"))

    yield _growth("`pool`", pool, 20, unit="studies")
    yield _growth("`monitor` over 100 weeks", monitor, MILLION // 10)
    yield _growth("A ranking of 200 models", ranking, 5_000)
    yield _growth("5 runs", runs, MILLION // 10)
    yield _growth("10 folds", folds, MILLION // 10)


def batches() -> Iterator[Line]:
    truth, score = scored(10 * MILLION)
    called = (score >= 0.5).astype(np.int64)

    def added(build: Callable[..., Any], output: np.ndarray, rows: int) -> Any:
        starts = range(0, rows, _BATCH)
        return sum(build(truth[at : at + _BATCH], output[at : at + _BATCH]) for at in starts)

    yield _growth(
        "Adding 2x2 tables of 10,000",
        lambda n: cells(added(sensspec.two_by_two, called, n)),
        MILLION,
        sk.confusion_matrix(truth, called).ravel(),
    )
    yield _growth(
        "Adding curves of 10,000, then the AUC",
        lambda n: added(sensspec.roc, score, n).auc().value,
        MILLION,
        sk.roc_auc_score(truth, score),
    )
