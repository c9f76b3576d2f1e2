"""Grouping scores to a step, so that memory no longer grows with the rows.

A bin is a run of neighbouring scores, and its least observed score (its greatest, if lower scores
mean positive) stands for all of them. `score >= that one` then flags the same cases before and
after grouping, so every count at a reported threshold is exact.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

_BLOCK = 1 << 18  # keeps the working arrays small


def in_precision(threshold: float, dtype: np.dtype[Any]) -> float:
    """Round a threshold as 32-bit scores were rounded, so that a score of 0.7 reaches 0.7."""
    if dtype == np.float32 and float(np.finfo(dtype).tiny) <= abs(threshold) <= float(
        np.finfo(dtype).max
    ):
        return float(dtype.type(threshold))
    return threshold


@dataclass(frozen=True)
class Bins:
    """The bins of one score, in arithmetic that NumPy and every engine round alike.

    No bin spans one of the `thresholds`. `scores`, and the same as 64-bit `floats`, are arrays or
    Narwhals expressions.
    """

    step: float
    lower: bool
    thresholds: tuple[float, ...] = ()

    @property
    def reach(self) -> float:
        """Past this size a float cannot count steps, and a score is its own bin."""
        return self.step * 2.0**48

    def nearest_edge(self, floats: Any, floor: Callable[[Any], Any]) -> tuple[Any, Any]:
        """Which multiple of the step is nearest to each score, and whether the score falls short.

        `floor(0.29 / 0.01)` is 28. But 29 / 100 is the very float that is typed as 0.29, so
        comparing with it puts each score on the same side as a threshold there would.
        """
        step = Fraction(str(self.step))
        over, under = step.as_integer_ratio() if step.denominator < 2**53 else (self.step, 1)
        floats = floats * -1.0 if self.lower else floats
        multiple = floor(floats * (1 / self.step) + 0.5)
        # A column as divisor, since Polars divides by a constant by multiplying with its inverse.
        return multiple, floats < multiple * float(over) / (multiple * 0.0 + float(under))

    def flags(self, scores: Any, floats: Any, dtype: np.dtype[Any]) -> list[Any]:
        """Which side of each threshold the scores lie on. A bin never holds both."""
        lower = self.lower
        cuts = [in_precision(cut, dtype) for cut in self.thresholds if math.isfinite(cut)]
        if dtype.kind == "f":
            return [floats <= float(cut) if lower else floats >= float(cut) for cut in cuts]
        # Integers are compared as integers: a float would round the large ones.
        limits = np.iinfo(dtype)
        whole = [math.floor(cut) if lower else math.ceil(cut) for cut in cuts]
        cuts = [cut for cut in whole if limits.min <= cut <= limits.max]
        return [scores <= cut if lower else scores >= cut for cut in cuts]

    def grouped(self, scores: NDArray[Any]) -> NDArray[Any]:
        """For each score, the one that stands for its bin."""
        if not scores.size:
            return scores
        blocks = [slice(start, start + _BLOCK) for start in range(0, len(scores), _BLOCK)]
        leaders = self._leaders(np.concatenate([self._leaders(scores[b]) for b in blocks]))
        found = np.empty_like(scores)
        for block in blocks:
            if self.lower:
                found[block] = leaders[np.searchsorted(leaders, scores[block])]
            else:
                found[block] = leaders[np.searchsorted(leaders, scores[block], side="right") - 1]
        return found

    def _leaders(self, scores: NDArray[Any]) -> NDArray[Any]:
        """The scores that stand for their bins, in ascending order."""
        distinct: NDArray[Any] = np.unique(scores) + 0  # + 0 makes -0.0 into 0.0
        floats = distinct.astype(np.float64)
        near = np.abs(floats) < self.reach
        with np.errstate(over="ignore", invalid="ignore"):
            multiple, short = self.nearest_edge(floats, np.floor)
        number = np.where(near, multiple - short, floats)
        changes = np.zeros(len(distinct) - 1, dtype=bool)
        for key in (number, near, *self.flags(distinct, floats, scores.dtype)):
            changes |= key[1:] != key[:-1]
        leads = np.append(changes, True) if self.lower else np.append(True, changes)
        return distinct.compress(leads)
