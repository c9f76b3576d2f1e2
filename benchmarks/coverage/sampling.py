"""The settings to try, and the ways of getting precise coverage from few samples."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import TypeVar
from unittest.mock import patch

import numpy as np
from scipy.stats import qmc

from sensspec.design import sample
from sensspec.measures import calibration, curve_intervals, matrix_intervals, verification
from sensspec.stats import differences

T = TypeVar("T")

SIZES = [(20, 20), (20, 200), (50, 50), (50, 500), (200, 200), (100, 1000), (1000, 1000)]

# The 10th of 399 ordered draws has on average exactly 2.5% of the distribution below it.
FEW_DRAWS = 399


@contextmanager
def few_draws() -> Iterator[None]:
    """Fewer draws make each limit noisier but leave its average tail area, and so coverage."""
    with (
        patch.object(sample, "DRAWS", FEW_DRAWS),
        patch.object(calibration, "DRAWS", FEW_DRAWS),
        patch.object(verification, "DRAWS", FEW_DRAWS),
        patch.object(curve_intervals, "RANK_DRAWS", FEW_DRAWS),
        patch.object(curve_intervals, "RESAMPLES", FEW_DRAWS),
        patch.object(matrix_intervals, "MOST_DRAWS", FEW_DRAWS),
        patch.object(differences, "P_STEPS", 1),  # enough to tell whether p is under 0.05
    ):
        yield


def some_of(settings: Sequence[T], effort: float) -> list[T]:
    """All the settings at full effort; with less, an even spread of them."""
    kept = max(round(len(settings) * min(effort, 1)), 3)
    return [settings[i] for i in np.linspace(0, len(settings) - 1, kept).round().astype(int)]


def spread_evenly(effort: float, dimensions: int, seed: int) -> np.ndarray:
    """Sobol points, a row for each dimension: several times as precise as random ones."""
    power = max(round(np.log2(1024 * effort)), 7)
    return qmc.Sobol(dimensions, seed=seed).random_base2(power).T


def sizes_and_rates(effort: float) -> list[tuple[int, int, float, float]]:
    """Positives, negatives, sensitivity and specificity.

    The coverage of counts is jagged, so beside the corners come settings off any round grid.
    """
    rng = np.random.default_rng(0)
    settings = [(*n, *p) for n, p in product(SIZES, [(0.7, 0.7), (0.98, 0.8), (0.98, 0.98)])]
    for index, m in enumerate(np.geomspace(20, 100, 60).round().astype(int).tolist()):
        rates = 1 - np.exp(rng.uniform(np.log(0.02), np.log(0.3), 2))
        settings.append((m, m * (10 if index % 2 else 1), *rates.round(3).tolist()))
    return some_of(settings, effort)
