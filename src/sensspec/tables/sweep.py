"""The counts of a curve at a list of thresholds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sensspec.stats.distributions import Floats
from sensspec.stats.ordering import ranks_among
from sensspec.tables.measures import MEASURES
from sensspec.tables.scores import Scores, oriented

NOBODY: Final = "nobody"
Threshold: TypeAlias = float | Literal["nobody"]

_POINT_FIELDS = ("threshold", "tp", "fp", "fn", "tn", "sensitivity", "specificity", "ppv")


@dataclass(frozen=True, eq=False)
class Sweep:
    """Thresholds from the strictest to the loosest; `cuts` are they with higher as positive."""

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
    if descending.base is scores.values and len(descending) == len(scores.values):
        return np.arange(len(descending))[::-1]  # the class's own distinct scores
    return ranks_among(scores.values, descending[::-1])[::-1]


class Points(Mapping[str, NDArray[Any]]):
    """Every point of a curve, as arrays that are read by attribute or by name.

    The first point flags nobody, so `threshold` is an array of objects that starts with
    `"nobody"`; the rest are the distinct scores, from the strictest to the loosest.
    """

    def __init__(self, sweep: Sweep) -> None:
        self._sweep = sweep
        self.tp, self.fp = np.concatenate([[0], sweep.tp]), np.concatenate([[0], sweep.fp])
        self.fn, self.tn = sweep.positives.cases - self.tp, sweep.negatives.cases - self.fp
        cells = sweep.cells()
        self.sensitivity = MEASURES["sensitivity"].of(cells)
        self.specificity = MEASURES["specificity"].of(cells)
        self.ppv = MEASURES["ppv"].of(cells)

    @cached_property
    def threshold(self) -> NDArray[np.object_]:
        return np.array([NOBODY, *self._sweep.threshold.tolist()], object)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in _POINT_FIELDS:
            raise KeyError(name)
        return np.asarray(getattr(self, name))

    def __iter__(self) -> Iterator[str]:
        return iter(_POINT_FIELDS)

    def __len__(self) -> int:
        return len(_POINT_FIELDS)

    def __repr__(self) -> str:
        return f"<{len(self.tp):,} points: {', '.join(self)}>"
