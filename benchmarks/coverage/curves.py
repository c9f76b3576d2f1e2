"""The figures of one curve."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from benchmarks.coverage.populations import Binormal, shapes
from benchmarks.coverage.sampling import SIZES, some_of
from benchmarks.coverage.scoring import BOOTSTRAP, WALD, Coverage, Interval, ours, simulated
from sensspec.counts.curve import Curve, Score
from sensspec.design.sample import Sample
from sensspec.measures.curve_intervals import rate_at_floor, threshold_at_floor
from sensspec.measures.settings import Settings
from sensspec.tables.roc import Roc

AT_FLOOR = "Sensitivity at a specificity, and the reverse"
FLOORS = {"specificity": 0.9, "sensitivity": 0.8}


def true_figures(population: Binormal, prevalence: float) -> dict[str, float]:
    return {
        "auc": population.area(),
        "average precision": population.average_precision(prevalence),
        "partial auc": population.area(reach=0.2),
        **{f"at {fixed}": population.best_rate(fixed, floor) for fixed, floor in FLOORS.items()},
    }


def at_floors(row: str, curve: Curve, seed: int) -> Iterator[Interval]:
    for fixed, floor in FLOORS.items():
        table = curve.at(threshold_at_floor(curve, fixed, floor))
        yield ours(
            row, f"at {fixed}", rate_at_floor(curve, table, fixed, floor, Settings(seed=seed))
        )


def curves(effort: float) -> Iterator[Coverage]:
    """The class sizes are expected ones, as average precision depends on the prevalence."""
    populations = [each for auc in (0.7, 0.9, 0.98) for each in shapes(auc)]
    settings = [
        (m, n, population)
        for turn, ((m, n), population) in enumerate(product([*SIZES, (200, 20)], populations))
        if m + n <= 220 or turn % 3 == turn // 12 % 3  # large samples are slow, and easier
    ]
    for seed, (m, n, population) in enumerate(some_of(settings, effort)):
        rng = np.random.default_rng(seed)
        yield from simulated(
            f"{m}+{n} cases, {population}",
            true_figures(population, m / (m + n)),
            partial(_intervals, population, m, n, rng),
            effort,
        )


def _intervals(
    population: Binormal, m: int, n: int, rng: np.random.Generator, seed: int
) -> Iterator[Interval]:
    positive = rng.random(m + n) < m / (m + n)
    score = population.scores(positive, rng.normal(size=m + n))
    counted = Score(score).curve(positive, Sample(Sample.ones(m + n)))
    curve = Roc(counted)
    yield ours("AUC", "auc", curve.auc())
    yield ours("AUC", "auc", curve.auc(interval="delong"))._replace(method=WALD)
    if seed % 4 == 0:  # the usual intervals need less precision
        resampled = curve.auc(interval="bootstrap", seed=seed)
        yield ours("AUC", "auc", resampled)._replace(method=BOOTSTRAP)
    yield ours("Average precision", "average precision", curve.average_precision())
    yield ours("Partial AUC", "partial auc", curve.partial_auc(specificity=(0.8, 1), seed=seed))
    yield from at_floors(AT_FLOOR, counted, seed)
