"""The counts of a curve at a list of thresholds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.scores import Scores, oriented
from sensspec.kernels.ordering import ranks_among
from sensspec.stats.distributions import Floats


@dataclass(frozen=True, eq=False)
class Sweep:
    """`cuts` are thresholds, strictest first, and negated when lower scores mean positive."""

    positives: Scores
    negatives: Scores
    cuts: NDArray[Any]
    lower: bool

    @property
    def threshold(self) -> NDArray[Any]:
        return oriented(self.cuts, self.lower)

    @cached_property
    def missed(self) -> NDArray[np.intp]:
        return _positions(self.positives, self.cuts)

    @cached_property
    def cleared(self) -> NDArray[np.intp]:
        return _positions(self.negatives, self.cuts)

    @property
    def tp(self) -> NDArray[np.int64]:
        return np.asarray(self.positives.cases - self.positives.count_below(self.missed))

    @property
    def fp(self) -> NDArray[np.int64]:
        return np.asarray(self.negatives.cases - self.negatives.count_below(self.cleared))

    @property
    def tp_weight(self) -> Floats:
        return np.asarray(self.positives.mass - self.positives.mass_below(self.missed))

    @property
    def fp_weight(self) -> Floats:
        return np.asarray(self.negatives.mass - self.negatives.mass_below(self.cleared))

    def cells(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The masses of TP, FP, FN and TN, starting with the threshold that flags nobody."""
        tp, fp = np.concatenate([[0.0], self.tp_weight]), np.concatenate([[0.0], self.fp_weight])
        return tp, fp, self.positives.mass - tp, self.negatives.mass - fp

    def rates(self) -> tuple[Floats, Floats]:
        """The false and true positive rates, if the last threshold flags everyone."""
        tp, fp, _, _ = self.cells()
        return fp / fp[-1], tp / tp[-1]

    def bins(self) -> Floats:
        """By class, the count, mass and squares of the cases that each threshold adds."""
        sides = (self.positives, self.missed), (self.negatives, self.cleared)
        below = [
            [of(edges) for of in (side.count_below, side.mass_below, side.square_below)]
            for side, position in sides
            for edges in [np.concatenate([[len(side.values)], position])]
        ]
        return 0 - np.diff(np.array(below, np.float64))  # plain negation would give -0.0


def _positions(scores: Scores, descending: NDArray[Any]) -> NDArray[np.intp]:
    if len(descending) == len(scores.values) and np.may_share_memory(descending, scores.values):
        return np.arange(len(descending))[::-1]  # the class's own distinct scores
    return ranks_among(scores.values, descending[::-1])[::-1]
