"""The intervals that most software prints, to set beside ours."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks.coverage.sampling import FEW_DRAWS
from benchmarks.coverage.scoring import BOOTSTRAP, LEVEL, WALD, Interval
from sensspec.stats.distributions import critical_value, percentile_interval

Z = critical_value(LEVEL)


def wald(row: str, figure: str, value: float, variance: float) -> Interval:
    reach = Z * math.sqrt(variance) if variance >= 0 else math.nan
    return Interval(row, figure, value - reach, value + reach, WALD)


def percentile(row: str, figure: str, resampled: np.ndarray) -> Interval:
    return Interval(row, figure, *percentile_interval(resampled, LEVEL), BOOTSTRAP)


class Counts:
    """Counts of one multinomial sample, for formulas that take the cells on the first axis."""

    def __init__(self, counts: Any, rng: np.random.Generator) -> None:
        self.counts = counts = np.asarray(counts, np.float64)
        self.resampled = rng.multinomial(int(counts.sum()), counts / counts.sum(), FEW_DRAWS).T
        self.nudged = counts[:, None] * (1 + 1e-6 * np.eye(len(counts), len(counts) + 1))

    def intervals(self, rows: dict[str, str], formulas: Callable[[Any], Any]) -> Iterator[Interval]:
        """Wald's by the delta method, and the percentile bootstrap, for each figure in `rows`."""
        with np.errstate(all="ignore"):
            nudged, resampled = formulas(self.nudged), formulas(self.resampled)
            slopes = {name: (nudged[name][:-1] - nudged[name][-1]) / 1e-6 for name in rows}
        for name, row in rows.items():
            yield wald(row, name, nudged[name][-1], (slopes[name] ** 2 / self.counts.clip(1)).sum())
            yield percentile(row, name, resampled[name])
