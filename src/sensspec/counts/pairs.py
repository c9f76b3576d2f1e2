"""Two models side by side. They are paired if the `joint` outcome of each case is known."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np

from sensspec.counts.curve import Curve, Score
from sensspec.counts.matrix import Matrix
from sensspec.counts.risks import Risks
from sensspec.counts.table import FN, FP, SAME_WEIGHT, TN, TP, Cells, Table, cell_of
from sensspec.kernels.counting import Codes, Mask
from sensspec.stats.sample import Sample, greatest_by

# The cells of the two models for each of the eight kinds of paired case.
A_CELLS = np.array([TP, FP, FN, TN, TP, FP, FN, TN])
B_CELLS = np.array([TP, FP, TP, FP, FN, TN, FN, TN])


@dataclass(frozen=True)
class TablePair:
    """`joint` has the kind of each entry of a sample."""

    a: Table
    b: Table
    joint: tuple[Codes, Sample] | None = None

    @classmethod
    def of(cls, positive: Mask, a: Mask, b: Mask, sample: Sample, uncounted: Cells = ()) -> Self:
        """From the cases that each model flags."""
        kind, sample = sample.pooled(cell_of(positive, a) + np.uint8(4) * ~b, 8)
        first, second = (Table(cells[kind], sample, uncounted) for cells in (A_CELLS, B_CELLS))
        return cls(first, second, (kind, sample))

    @property
    def sampled_densely(self) -> Mask:
        """For each kind of paired case, whether the sample shows that such cases are light.

        They are if all that either model flags was reviewed. If only one model's flags were, a
        case that only the other flags is heavy, and the sample may hold none.
        """
        assert self.joint is not None
        kind, sample = self.joint
        if sample.weight is None:
            return np.ones(8, bool)
        heaviest = greatest_by(sample.heaviest, kind, 8)
        of_class = self.a.heaviest_unseen.reshape(2, 2).max(axis=0)
        by_calls = heaviest.reshape(4, 2)  # a column for each true class
        light = (by_calls < SAME_WEIGHT * of_class).all(axis=1) & by_calls.any(axis=1)
        return np.repeat(light, 2)


@dataclass(frozen=True)
class CurvePair:
    """`joint` has the truth of each entry, its two scores, and their sample."""

    a: Curve
    b: Curve
    joint: tuple[Mask, Score, Score, Sample] | None = None


@dataclass(frozen=True)
class RiskPair:
    """`joint` is as for curves."""

    a: Risks
    b: Risks
    joint: tuple[Mask, Score, Score, Sample] | None = None

    @cached_property
    def placed(self) -> tuple[Codes, Codes, Sample]:
        """The point of each row in each model, and the rows' masses."""
        assert self.joint is not None
        event, first, second, sample = self.joint
        in_a, scaled = self.a.placed(event, first.values, sample)
        return in_a, self.b.placed(event, second.values, sample)[0], scaled


@dataclass(frozen=True)
class MatrixPair:
    """`joint` has the truth of each entry, its two predictions, and their sample."""

    a: Matrix
    b: Matrix
    joint: tuple[Codes, Codes, Codes, Sample] | None = None


Pair: TypeAlias = TablePair | CurvePair | MatrixPair
