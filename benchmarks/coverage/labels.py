"""Averages over several labels of the same rows, some of which lack a label."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri

import sensspec
from benchmarks.coverage.scoring import Coverage, Interval, ours, simulated

KINDS = "macro", "micro", "weighted"
THRESHOLD = 1.0


def _sample(cases: int, shifts: np.ndarray, shares: np.ndarray, likeness: float, seed: int):
    """A row's labels are alike, and so is how hard they are to tell."""
    rng = np.random.default_rng(seed)

    def alike() -> np.ndarray:
        own = rng.normal(size=(cases, len(shares)))
        return np.sqrt(likeness) * rng.normal(size=(cases, 1)) + np.sqrt(1 - likeness) * own

    truth = alike() < ndtri(shares)
    return np.where(rng.random(truth.shape) < 0.2, np.nan, truth), alike() + truth * shifts


def _true(shifts: np.ndarray, shares: np.ndarray) -> dict[str, float]:
    tp, fp = shares * ndtr(shifts - THRESHOLD), (1 - shares) * ndtr(-THRESHOLD)
    formulas = {
        "sensitivity": lambda tp, fp, positives: tp / positives,
        "ppv": lambda tp, fp, positives: tp / (tp + fp),
        "f1": lambda tp, fp, positives: 2 * tp / (tp + fp + positives),
    }
    each = {name: formula(tp, fp, shares) for name, formula in formulas.items()}
    each["auc"] = ndtr(shifts / np.sqrt(2))
    found = {f"macro {name}": values.mean() for name, values in each.items()}
    found |= {f"weighted {name}": np.average(x, weights=shares) for name, x in each.items()}
    found |= {f"micro {name}": x(tp.sum(), fp.sum(), shares.sum()) for name, x in formulas.items()}
    return found | {"micro auc": found["weighted auc"]}  # all the negatives score alike


def _intervals(*setting) -> Iterator[Interval]:
    truth, score = _sample(*setting)
    found = sensspec.report(truth, score=score, threshold=THRESHOLD, missing="drop").averages
    for kind in KINDS:
        for name in ("sensitivity", "ppv", "f1", "auc"):
            yield ours("Averages over labels", f"{kind} {name}", found[kind][name])


def study(effort: float) -> Iterator[Coverage]:
    settings = [(4, 150, 0.8), (12, 300, 0.3), (3, 100, 0.0), (8, 1000, 0.8)]
    for labels, cases, likeness in settings[: 4 if effort >= 0.1 else 1]:
        shifts, shares = np.linspace(3, 1.5, labels), np.geomspace(0.4, 0.08, labels)
        draw = partial(_intervals, cases, shifts, shares, likeness)
        name = f"{labels} labels of {cases} cases, correlation {likeness}"
        yield from simulated(name, _true(shifts, shares), draw, effort)


def _differences(cases: int, shifts: np.ndarray, shares: np.ndarray, likeness: float, seed: int):
    """The second model is worse, and half of its noise is that of the first."""
    truth, first = _sample(cases, shifts, shares, likeness, seed)
    positive, rng = np.nan_to_num(truth), np.random.default_rng([seed, 1])
    noise = (first - positive * shifts + rng.normal(size=truth.shape)) / np.sqrt(2)
    second = noise + positive * (shifts - 0.5)
    found = sensspec.compare(
        truth, score={"a": first, "b": second}, threshold=THRESHOLD, missing="drop", show="f1,auc"
    )
    for name in ("sensitivity", "f1", "auc"):
        yield ours(
            "Difference in an average over labels", name, found.differences[-1].measures[name]
        )


def differences(effort: float) -> Iterator[Coverage]:
    settings = [(4, 300, 0.8), (6, 300, 0.3), (2, 150, 0.0)]
    for labels, cases, likeness in settings[: 3 if effort >= 0.1 else 1]:
        shifts, shares = np.linspace(3, 1.5, labels), np.geomspace(0.4, 0.1, labels)
        a, b = _true(shifts, shares), _true(shifts - 0.5, shares)
        true = {x: a[f"macro {x}"] - b[f"macro {x}"] for x in ("sensitivity", "f1", "auc")}
        name = f"{labels} labels of {cases} cases, correlation {likeness}"
        draw = partial(_differences, cases, shifts, shares, likeness)
        yield from simulated(name, true, draw, effort, most=1)
