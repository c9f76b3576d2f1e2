"""A curve whose scores were grouped to a step, and that must not pass for an exact one."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import InputError, option
from sensspec.sources.request import Column
from sensspec.sources.resolution import Bins, grouped
from sensspec.tables.roc import Roc, Threshold, checked_threshold
from sensspec.tables.scores import oriented
from sensspec.tables.two_by_two import TwoByTwo


class GroupedRoc(Roc):
    def __init__(self, curve: Roc, step: float) -> None:
        super().__init__([curve._classes], curve.direction, step)

    def _bin_leaders(self, scores: NDArray[Any]) -> NDArray[Any]:
        assert self._step is not None
        column = Column("score", "score", lower=self._direction == "lower")
        return grouped(scores, Bins(column, self._step, scores.dtype))

    def at(self, threshold: Threshold) -> TwoByTwo:
        """The 2x2 table at a threshold that splits no bin."""
        limit = checked_threshold(threshold)
        for side in self._classes:
            if not isinstance(limit, str) and (cleared := self._position(side, limit)):
                pair = np.array([self._threshold_of(side.values[cleared - 1]), limit], np.float64)
                if pair[0] != pair[1] and len(set(self._bin_leaders(pair))) == 1:
                    raise InputError(
                        f"The threshold {limit} lies inside a bin of this curve, so its counts are "
                        f"not known. Give a multiple of {self._step}, or give the rows and the "
                        "threshold to report."
                    )
        return super().at(limit)

    def __add__(self, other: Self) -> Self:
        if not isinstance(other, Roc):
            return NotImplemented
        # Each curve names a bin by its own outermost score, so the sum is grouped again.
        sides, lower = self._added(other)._classes, self._direction == "lower"
        scores = oriented(np.concatenate([side.values for side in sides]), lower)
        cuts = np.split(oriented(self._bin_leaders(scores), lower), [len(sides[0].values)])
        positives, negatives = (
            replace(s, values=v).distinct for s, v in zip(sides, cuts, strict=True)
        )
        return type(self)(Roc([(positives, negatives)], self._direction), self._step or 0)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (Roc([self._classes], self._direction), self._step)

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, {option('resolution', self._step)}>"
