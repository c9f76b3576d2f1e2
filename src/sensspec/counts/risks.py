"""Scores that are probabilities, counted into few enough points to fit a curve to."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.scores import Scores
from sensspec.design.sample import Sample
from sensspec.kernels.counting import Codes, Mask
from sensspec.kernels.ordering import BLOCK
from sensspec.kernels.threads import in_blocks
from sensspec.stats.distributions import Floats, expit, logit

ScoredRows: TypeAlias = tuple[Mask, NDArray[Any], Sample]  # each row's event, risk and design

MOST_EXACT = 20_000  # entries of a class; past it, risks that lie very close share a point
_LOGIT_STEP, _RANK_STEPS = 0.002, 2_000


@dataclass(frozen=True, eq=False)
class Risks:
    """Predicted probabilities as points, each with an outcome (`event`) and a mean `risk`.

    The events come first. A point holds the risks of its class from its `floor` to the next one.
    Cases in clusters keep their `rows`. At a given prevalence, which chance does not move, the
    masses of the events and of the others are multiplied by two `factors`.
    """

    classes: tuple[Scores, Scores]
    event: Mask
    risk: Floats
    floor: NDArray[Any]
    sample: Sample
    rows: ScoredRows | None = None
    factors: tuple[float, float] | None = None
    found: dict[Any, Any] = field(default_factory=dict, init=False)  # what measures have worked out

    @classmethod
    def of(cls, classes: tuple[Scores, Scores], rows: ScoredRows | None = None) -> Self:
        sides = list(classes)
        is_large = max(len(side.values) for side in sides) > MOST_EXACT
        floors = _bin_edges(sides) if is_large else np.union1d(*(side.values for side in sides))
        risks, lows, samples = zip(*(_points(side, floors) for side in sides), strict=True)
        event = np.arange(sum(map(len, risks))) < len(risks[0])
        sample = Sample.joined(samples)
        return cls(classes, event, np.concatenate(risks), np.concatenate(lows), sample, rows)

    @property
    def risks(self) -> Self:
        return self

    def at(self, prevalence: float | None) -> Self:
        """Return the risks with the two classes reweighted to this prevalence."""
        if prevalence is None or not self.has_both_classes:
            return self
        events, others = (side.mass for side in self.classes)
        shares = prevalence / events, (1 - prevalence) / others
        factors = shares[0] * (events + others), shares[1] * (events + others)
        return replace(
            self, sample=self.sample.scaled(np.where(self.event, *factors)), factors=factors
        )

    @property
    def has_both_classes(self) -> bool:
        return all(side.cases for side in self.classes)

    @property
    def is_plain(self) -> bool:
        return self.sample.plain and self.rows is None

    @cached_property
    def mass(self) -> Floats:
        return self.sample.mass.astype(np.float64)

    @cached_property
    def total(self) -> float:
        return float(self.mass.sum())

    @property
    def observed(self) -> float:
        """The share of the cases that have the event."""
        return float(self.mass[self.event].sum() / self.total)

    @property
    def expected(self) -> float:
        return float(self.mass @ self.risk / self.total)

    @cached_property
    def degrees_of_freedom(self) -> float:
        """One less than the clusters of the class that has fewer; infinite without clusters."""
        if self.rows is None:
            return math.inf
        event, _, sample = self.rows
        return sample.degrees_of_freedom_in(event, ~event)

    def mean(self, loss: Callable[[Any, Floats], Floats]) -> float:
        """Return the mean of `loss(event, risk)` over the cases themselves, not the points."""
        sides = zip((True, False), self.classes, self.factors or (1, 1), strict=True)
        return (
            sum(factor * _total_loss(loss, event, side) for event, side, factor in sides)
            / self.total
        )

    def placed(self, event: Mask, risk: NDArray[Any], sample: Sample) -> tuple[Codes, Sample]:
        """Return the index of each original row's point, and the rows' reweighted sample."""
        index, first = np.empty(len(event), np.intp), int(self.event.sum())
        for side, start, floors in (
            (event, 0, self.floor[:first]),
            (~event, first, self.floor[first:]),
        ):
            index[side] = start + floors.searchsorted(risk[side], "right") - 1
        if self.factors is not None:
            sample = sample.scaled(np.where(event, *self.factors))
        return index, sample

    @cached_property
    def entries(self) -> tuple[Codes, Sample]:
        """The point and sample of what variances sum over: the rows if kept, or else the points."""
        return self.placed(*self.rows) if self.rows else (np.arange(len(self.risk)), self.sample)

    def centred(self, influence: Floats) -> Floats:
        """Centre the influence values within each class, if the prevalence is fixed."""
        if self.factors is None:
            return influence
        found = influence.copy()
        for side in (self.event, ~self.event):
            found[side] -= self.mass[side] @ influence[side] / self.mass[side].sum()
        return found

    def covariance(self, influence: Floats) -> Floats:
        """Return the covariance of statistics, from a column of the points' influence on each."""
        index, sample = self.entries
        return np.nan_to_num(sample.covariance(self.centred(influence)[index]))


def _total_loss(loss: Callable[[Any, Floats], Floats], event: bool, side: Scores) -> float:
    def of_block(block: slice) -> float:
        losses, sample = loss(event, side.values[block].astype(np.float64, copy=False)), side.sample
        return float(
            losses.sum() if sample.single and sample.plain else losses @ sample.mass[block]
        )

    return sum(in_blocks(of_block, len(side.values), BLOCK))


def _bin_edges(sides: list[Scores]) -> NDArray[Any]:
    """Return lower bin edges that lie close in logit and in rank, and keep 0 and 1 apart."""
    found = []
    for values in (side.values for side in sides if len(side.values)):
        zero, one = values.dtype.type(0), values.dtype.type(1)  # another type would copy them all
        inner = values[values.searchsorted(zero, "right") : values.searchsorted(one)]
        found += [values[:: 1 + len(values) // _RANK_STEPS], values[-1:], inner[:1]]
        if len(inner):
            low, high = logit(inner[[0, -1]].astype(np.float64))
            found.append(expit(np.arange(low, high, _LOGIT_STEP)).astype(values.dtype))
    return np.unique(np.concatenate(found))


def _points(side: Scores, floors: NDArray[Any]) -> tuple[Floats, NDArray[Any], Sample]:
    """Return the mean risk, lower edge and sample of each non-empty bin of one class."""
    values, sample = side.values, side.sample
    edges = np.append(values.searchsorted(floors), len(values))
    used = np.flatnonzero(np.diff(edges))
    starts, ends = edges[used], edges[used + 1]

    def sums(amounts: NDArray[Any]) -> Floats:
        return np.add.reduceat(amounts, starts, dtype=np.float64)

    found = Sample(np.asarray(side.count_below(ends) - side.count_below(starts), np.int64))
    if sample.weight is not None:
        largest = np.maximum.reduceat(sample.heaviest, starts)
        found = Sample(found.count, sums(sample.weight), sums(sample.squares), largest=largest)
    total = sums(values if sample.single and sample.plain else values * sample.mass)
    return np.clip(total / found.mass, values[starts], values[ends - 1]), floors[used], found
