"""Two models side by side. They are paired if the `joint` outcome of each case is known."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from sensspec.counts.curve import Curve, Score
from sensspec.counts.matrix import Matrix
from sensspec.counts.models import ClassCurves, ManyLabels, OverReaders
from sensspec.counts.risks import Risks
from sensspec.counts.table import FN, FP, TN, TP, Cells, Table, cell_of
from sensspec.design.sample import Sample
from sensspec.kernels.counting import Codes, Mask
from sensspec.values.labels import Label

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


class ClassCurvesPair(NamedTuple):
    """Two models' scores for the classes of the same cases."""

    a: ClassCurves
    b: ClassCurves


class ReadersPair(NamedTuple):
    """The same readers and cases, under two tests."""

    a: OverReaders
    b: OverReaders


class LabelsPair(NamedTuple):
    """Two models of the same labels and rows. `of_label` gives their pair in one label."""

    a: ManyLabels
    b: ManyLabels
    of_label: Callable[[Label], Any]


Pair: TypeAlias = TablePair | CurvePair | MatrixPair | ClassCurvesPair | ReadersPair | LabelsPair
