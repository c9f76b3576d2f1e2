"""Figures over three to ten classes."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
from scipy.special import ndtri, softmax

from benchmarks.coverage.sampling import some_of
from benchmarks.coverage.scoring import LEVEL, Coverage, Interval, ours, simulated
from benchmarks.coverage.usual import Counts
from sensspec.counts.curve import Score
from sensspec.counts.models import ClassCurves
from sensspec.design.sample import Sample
from sensspec.measures.class_aucs import overall_aucs
from sensspec.measures.settings import Settings
from sensspec.stats.estimate import Estimate
from sensspec.tables.confusion_matrix import ConfusionMatrix

CLASS_SIZES = [
    [20] * 3,
    [20, 60, 200],
    [50] * 4,
    [20, 20, 20, 20, 200],
    [20] * 10,
    [100, 300, 1000],
]
MACRO, WEIGHTED, AGREEMENT = "Macro averages", "Weighted averages", "Multi-class kappa, MCC"
MEASURED = "sensitivity", "specificity", "ppv", "f1"


def _figures(cells: np.ndarray) -> dict[str, np.ndarray]:
    """Each figure from its textbook formula, for a flattened matrix on the first axis."""
    size = round(len(cells) ** 0.5)
    shares = (cells / cells.sum(axis=0)).reshape(size, size, -1)
    true, called, right = shares.sum(axis=1), shares.sum(axis=0), np.einsum("iij->ij", shares)
    each = (
        right / true,
        1 - (called - right) / (1 - true),
        right / called,
        2 * right / (true + called),
    )
    chance = (true * called).sum(axis=0)
    beyond = right.sum(axis=0) - chance
    spreads = (1 - (true**2).sum(axis=0)) * (1 - (called**2).sum(axis=0))
    found = {"kappa": beyond / (1 - chance), "mcc": beyond / np.sqrt(spreads)}
    for name, values in zip(MEASURED, each, strict=True):
        found |= {f"macro {name}": values.mean(axis=0), f"weighted {name}": (true * values).sum(0)}
    return found


def matrices(effort: float) -> Iterator[Coverage]:
    """The class sizes are expected ones. Errors fall unevenly on the other classes."""
    settings = list(product(CLASS_SIZES, (0.7, 0.9, 0.95, 0.98)))
    for seed, (sizes, rate) in enumerate(some_of(settings, effort)):
        rng, others = np.random.default_rng(seed), 1 - np.eye(len(sizes))
        errors = rng.gamma(2, size=others.shape) * others
        rates = rate * (1 - others) + (1 - rate) * errors / errors.sum(axis=1, keepdims=True)
        shares = (np.array(sizes)[:, None] * rates).ravel() / sum(sizes)
        yield from simulated(
            f"classes of {sizes}, {rate} right",
            {name: value[0] for name, value in _figures(shares[:, None]).items()},
            partial(_of_matrix, sum(sizes), shares, rng),
            effort,
        )


def _of_matrix(cases: int, shares: np.ndarray, rng, seed: int) -> Iterator[Interval]:
    counts = rng.multinomial(cases, shares)
    matrix = ConfusionMatrix(counts.reshape(round(len(counts) ** 0.5), -1), rows="truth")
    found = [(AGREEMENT, name, getattr(matrix, name)(seed=seed)) for name in ("kappa", "mcc")]
    for (row, kind), name in product(((MACRO, "macro"), (WEIGHTED, "weighted")), MEASURED):
        found.append((row, f"{kind} {name}", matrix.average(name, kind, seed=seed)))
    yield from (ours(*each) for each in found)
    if seed % 4 == 0:  # the usual intervals need less precision
        yield from Counts(counts, rng).intervals({name: row for row, name, _ in found}, _figures)


def class_scores(effort: float) -> Iterator[Coverage]:
    """Scores are the softmax of normal logits. The true values come from 400,000 cases."""
    settings = list(product(CLASS_SIZES[:3] + CLASS_SIZES[-1:], (0.7, 0.9, 0.975), (1.0, 2.0)))
    for seed, (sizes, auc, spread) in enumerate(some_of(settings, effort)):
        rng, shares = np.random.default_rng(seed), np.array(sizes) / sum(sizes)
        means = ndtri(auc) * np.hypot(1, spread) * np.linspace(0.65, 1.05, len(sizes))
        draw = partial(_aucs, shares, means, spread, rng)
        yield from simulated(
            f"classes of {sizes}, AUC near {auc}, spread {spread}",
            {kind: found.value for kind, found in draw(400_000).items()},
            partial(_of_scores, draw, sum(sizes)),
            effort,
        )


def _of_scores(draw: Callable[[int], dict[str, Estimate]], cases: int, _: int) -> list[Interval]:
    return [ours("Multi-class AUC", *each) for each in draw(cases).items()]


def _aucs(
    shares: np.ndarray, means: np.ndarray, spread: float, rng: np.random.Generator, cases: int
) -> dict[str, Estimate]:
    truth, logits = rng.choice(len(shares), cases, p=shares), rng.normal(size=(len(shares), cases))
    own = truth, np.arange(cases)
    logits[own] = means[truth] + spread * logits[own]
    scores = dict(enumerate(map(Score, softmax(logits, axis=0))))
    return overall_aucs(ClassCurves(truth, scores, Sample(Sample.ones(cases))), Settings(LEVEL))
