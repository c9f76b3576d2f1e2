"""Differences between two models, on the same cases and on separate ones."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
from scipy.special import ndtri

from benchmarks.coverage.populations import Binormal, correlated, shapes
from benchmarks.coverage.sampling import SIZES, some_of
from benchmarks.coverage.scoring import LEVEL, Coverage, Interval, ours, simulated
from benchmarks.coverage.usual import Counts
from sensspec.counts.curve import Score
from sensspec.counts.matrix import Matrix
from sensspec.counts.models import A_CELLS, B_CELLS, CurvePair, MatrixPair, TablePair
from sensspec.data.cases import TwoClassCases
from sensspec.design.sample import Sample
from sensspec.measures.catalogue import OF_TABLE, SENSITIVITY
from sensspec.measures.differences import auc_difference
from sensspec.measures.settings import Settings
from sensspec.prose.cautions import about_auc_difference
from sensspec.stats.differences import mover_limits

COSTS = 5 * 0.2, 1 * 0.8  # of a miss and of a false alarm, times the share of their class
DERIVED = "ppv", "f1", "youden"


def true_differences(rates: tuple[float, float], prevalence: float) -> dict[str, float]:
    """Each model has one rate as both its sensitivity and its specificity."""
    rate = np.array(rates)
    cells = np.array([rate, 1 - rate, 1 - rate, rate]) * ([[prevalence], [1 - prevalence]] * 2)
    found = {name: -np.diff(OF_TABLE[name].of(cells))[0] for name in ("fnr", "fpr", *DERIVED)}
    return found | {"cost": COSTS[0] * found["fnr"] + COSTS[1] * found["fpr"]}


def of_tables(effort: float) -> Iterator[Coverage]:
    """The class sizes are expected ones. Unpaired models are tried on samples of equal size."""
    pairs = [(0.7, 0.7), (0.9, 0.8), (0.98, 0.9), (0.96, 0.95)]
    sizes = [*SIZES[:3], *SIZES[-2:]]
    settings = list(product((0.7, None), sizes, pairs))
    for seed, (likeness, (m, n), rates) in enumerate(some_of(settings, effort)):
        rng = np.random.default_rng(seed)
        yield from simulated(
            f"{m}+{n} cases, rates {rates}, correlation {likeness}",
            true_differences(rates, m / (m + n)),
            partial(_of_tables, m, n, rates, likeness, rng),
            effort,
        )


def _of_tables(
    m: int, n: int, rates: tuple[float, float], likeness: float | None, rng, seed: int
) -> Iterator[Interval]:
    def draw() -> TwoClassCases:
        truth = rng.random(m + n) < m / (m + n)
        right = correlated(rng.normal(size=(2, m + n)), likeness or 0) < ndtri(rates)[:, None]
        calls = dict(zip("ab", right == truth, strict=True))
        return TwoClassCases(truth=truth, sample=Sample(Sample.ones(m + n)), predictions=calls)

    if likeness is None:
        kind, pair = "Unpaired", TablePair(draw().model("a"), draw().model("b"))
        counts, spread = [*pair.a.counts, *pair.b.counts], np.eye(8).reshape(2, 4, 8)
    else:
        kind, pair = "Paired", draw().table_pair("a", "b")
        counts = np.bincount(pair.joint[0], pair.joint[1].count, 8)
        spread = np.eye(4)[:, A_CELLS], np.eye(4)[:, B_CELLS]
    rows = dict.fromkeys(("fnr", "fpr"), f"{kind} difference in a rate")
    rows |= dict.fromkeys(DERIVED, "Difference in PPV, F1, Youden")
    found = {name: OF_TABLE[name].difference(pair, Settings(seed=seed), None) for name in rows}
    yield from (ours(rows[name], name, estimate) for name, estimate in found.items())
    # These are the limits of `cost_difference`, without the search for its p-value.
    yield Interval("Difference in cost", "cost", *mover_limits([found["fnr"], found["fpr"]], COSTS))

    def formulas(cells: np.ndarray) -> dict[str, np.ndarray]:
        a, b = (side @ cells for side in spread)
        apart = {name: OF_TABLE[name].of(a) - OF_TABLE[name].of(b) for name in found}
        return apart | {"cost": COSTS[0] * apart["fnr"] + COSTS[1] * apart["fpr"]}

    if seed % 4 == 0:  # the usual intervals need less precision
        yield from Counts(counts, rng).intervals(rows | {"cost": "Difference in cost"}, formulas)


def of_matrices(effort: float) -> Iterator[Coverage]:
    """The difference in macro sensitivity, on the same cases."""
    settings = list(product(([20] * 3, [20, 60, 200]), ((0.7, 0.7), (0.9, 0.8), (0.98, 0.9))))
    for seed, (sizes, rates) in enumerate(some_of(settings, effort)):
        rng = np.random.default_rng(seed)
        yield from simulated(
            f"classes of {sizes}, rates {rates}",
            {"macro": rates[0] - rates[1]},
            partial(_of_matrices, sizes, rates, rng),
            effort,
        )


def _of_matrices(sizes: list[int], rates: tuple[float, float], rng, seed: int) -> list[Interval]:
    truth = np.arange(3).repeat(sizes)
    wrong = correlated(rng.normal(size=(2, len(truth))), 0.7) > ndtri(rates)[:, None]
    called = (truth + wrong * rng.integers(1, 3, wrong.shape)) % 3
    kind, sample = Sample(Sample.ones(len(truth))).pooled(truth * 9 + called[0] * 3 + called[1], 27)
    true, a, b = kind // 9, kind // 3 % 3, kind % 3
    pair = MatrixPair(*(Matrix((0, 1, 2), true, x, sample) for x in (a, b)), (true, a, b, sample))
    found = SENSITIVITY.difference(pair, Settings(seed=seed), None)
    return [ours("Difference in a macro average", "macro", found)]


def of_curves(effort: float) -> Iterator[Coverage]:
    aucs = (0.7, 0.7), (0.9, 0.8), (0.98, 0.9), (0.98, 0.97)
    pairs = [pair for a, b in aucs for pair in zip(shapes(a), shapes(b), strict=True)]
    settings = [
        (size, pair, (0.7, 0.7, None)[turn % 3])
        for turn, (size, pair) in enumerate(product([*SIZES[:3], *SIZES[4:6]], pairs))
    ]
    for seed, ((m, n), pair, likeness) in enumerate(some_of(settings, effort)):
        rng, truth = np.random.default_rng(seed), np.arange(m + n) < m
        yield from simulated(
            f"{m}+{n} cases, {pair[0]} against {pair[1].auc}, correlation {likeness}",
            {"auc": pair[0].area() - pair[1].area()},
            partial(_of_curves, truth, pair, likeness, rng),
            effort,
        )


def _of_curves(
    truth: np.ndarray, pair: tuple[Binormal, Binormal], likeness: float | None, rng, _: int
) -> list[Interval]:
    noise = correlated(rng.normal(size=(2, len(truth))), likeness or 0)
    a, b = (Score(each.scores(truth, row)) for each, row in zip(pair, noise, strict=True))
    sample = Sample(Sample.ones(len(truth)))
    curves = a.curve(truth, sample), b.curve(truth, sample)
    joint = (truth, a, b, sample) if likeness else None
    found = auc_difference(CurvePair(*curves, joint), Settings(LEVEL))
    return [ours("Difference in AUC", "auc", found, any(about_auc_difference(curves)))]
