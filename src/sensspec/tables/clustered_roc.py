"""A curve whose cases come in clusters, so that it must keep its rows."""

from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from sensspec.stats.auc import Area
from sensspec.stats.distributions import Floats
from sensspec.stats.homogeneity import Moves
from sensspec.stats.placements import auc_variance, place
from sensspec.stats.sample import Mask, Sample
from sensspec.tables.area import area_between
from sensspec.tables.estimation import cell_of
from sensspec.tables.roc import Direction, Roc, Threshold, checked_threshold, flagged_at
from sensspec.tables.scores import oriented
from sensspec.tables.two_by_two import TwoByTwo


def curve_of(
    positive: Mask,
    score: NDArray[Any],
    sample: Sample,
    direction: Direction,
    step: float | None = None,
) -> Roc:
    if sample.cluster is not None:
        return ClusteredRoc(positive, score, sample, direction, step)
    return Roc([Roc._part(positive, score, sample, direction)], direction, step)


class ClusteredRoc(Roc):
    _variance_name = "obuchowski"
    _clustered = True

    def __init__(
        self,
        positive: Mask,
        score: NDArray[Any],
        sample: Sample,
        direction: Direction,
        step: float | None,
    ) -> None:
        super().__init__([self._part(positive, score, sample, direction)], direction, step)
        self._rows = positive, score, sample

    def at(self, threshold: Threshold) -> TwoByTwo:
        positive, score, sample = self._rows
        flagged = flagged_at(score, checked_threshold(threshold), self._direction)
        return TwoByTwo._of(cell_of(positive, flagged), sample)

    @cached_property
    def _influence(self) -> Floats:
        positive, score, sample = self._rows
        return place(oriented(score, self._direction == "lower"), positive, sample.mass).influence

    @property
    def _moves(self) -> Moves:
        sample = self._rows[2]
        return Moves(sample.cluster, sample.mass * self._influence)

    @cached_property
    def _area(self) -> Area:
        positive, _, sample = self._rows
        alone = area_between(*self._classes)
        variance = auc_variance(self._influence, positive, sample)
        sides = positive, ~positive
        if variance > 0 and alone.variance > 0:
            inflation = max(variance / alone.variance, 1.0)
            m, n = alone.positives / inflation, alone.negatives / inflation
        else:
            m, n = (sample.kish_size(side) for side in sides)
        return Area(alone.value, variance, m, n, min(map(sample.units, sides)) - 1)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (*self._rows, self._direction, self._step)
