"""The sorted scores of each class, their counts at many thresholds, and the AUC between them.

Sorting values is many times faster than sorting rows, so a curve keeps each class apart and answers
questions by binary search.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sensspec.design.sample import Sample
from sensspec.errors import InputError
from sensspec.kernels.counting import Codes, Mask
from sensspec.kernels.ordering import (
    BLOCK,
    SEARCH_EFFORT,
    multiply_in_threads,
    ranks_among,
    sort_in_place,
    sort_order,
    split_by_mask,
    take_in_threads,
)
from sensspec.kernels.threads import in_blocks, in_threads
from sensspec.stats.auc import AucStatistics
from sensspec.stats.distributions import Floats

_BLOCK = 4096
_FEW_CASES = 300
_Positions = NDArray[np.intp]


def oriented(values: NDArray[Any], lower: bool) -> NDArray[Any]:
    """Flip scores if `lower` ones mean positive. Flipping twice gives them back exactly."""
    if not lower:
        return values
    return 0 - values if values.dtype.kind == "f" else ~values


@dataclass(frozen=True, eq=False)
class Scores:
    """The scores of one class: ascending `values`, which may repeat, and the cases at each."""

    values: NDArray[Any]
    sample: Sample

    @classmethod
    def of_single_cases(cls, ascending: NDArray[Any]) -> Self:
        return cls(ascending, Sample(Sample.ones(len(ascending))))

    @classmethod
    def sorting(cls, values: NDArray[Any], sample: Sample) -> Self:
        """Sort `values`, which the caller gives up, in place where that is possible."""
        if sample.single and sample.weight is None:
            sort_in_place(values)
            return cls.of_single_cases(values)
        order, values = sort_order(values)
        return cls(values, _in_order(sample, order))

    @property
    def distinct(self) -> Self:
        """The same scores with repeats added up."""
        # Were `self` cached, the cycle would keep its arrays until the next garbage collection.
        return self._ties_merged if self._repeats else self

    @property
    def compact(self) -> Self:
        """The same scores, with repeats added up where that saves memory."""
        return self._ties_merged if 4 * self._repeats > 3 * len(self.values) else self

    @cached_property
    def _repeats(self) -> int:
        return int(np.count_nonzero(self.values[1:] == self.values[:-1]))

    @cached_property
    def _ties_merged(self) -> Self:
        starts = np.concatenate([[0], np.flatnonzero(self.values[1:] != self.values[:-1]) + 1])
        count, sample = np.diff(self.count_below(starts), append=self.cases), self.sample
        if sample.weight is None:
            return type(self)(self.values[starts], Sample(count))
        weight, square = (np.add.reduceat(part, starts) for part in (sample.mass, sample.squares))
        largest = np.maximum.reduceat(sample.heaviest, starts)
        return type(self)(self.values[starts], Sample(count, weight, square, largest=largest))

    @property
    def cases(self) -> int:
        return len(self.values) if self.sample.single else int(self._counts[-1])

    @cached_property
    def mass(self) -> float:
        return float(self.mass_below(len(self.values)))

    @property
    def effective_cases(self) -> float:
        if self.sample.weight is None:
            return self.cases
        return self.mass / float(self.square_below(len(self.values))) * self.mass

    def count_below(self, position: Codes | int) -> Any:
        return position if self.sample.single else self._counts[position]

    def mass_below(self, position: Codes | int) -> Any:
        if self.sample.weight is None:
            return self.count_below(position)
        return self._weights[0][position]

    def square_below(self, position: Codes | int) -> Any:
        if self.sample.weight is None:
            return self.count_below(position)
        return self._weights[1][position]

    def sum_of(self, start: int, stop: int) -> Sample:
        """Add up the entries from `start` to `stop` into a sample of one entry."""
        count, sample = np.array([self.count_below(stop) - self.count_below(start)]), self.sample
        if sample.weight is None:
            return Sample(count)
        weight, square = (x[start:stop].sum(keepdims=True) for x in (sample.weight, sample.squares))
        return Sample(count, weight, square, largest=np.array([self.heaviest_between(start, stop)]))

    def heaviest_between(self, start: int, stop: int) -> float:
        """Return the largest weight from `start` to `stop`, mostly from the blocks' maxima."""
        weights, (first, last) = self._heaviest[0], (-(-start // _BLOCK), stop // _BLOCK)
        parts = [weights[start:stop]]
        if first < last:
            ends = weights[start : first * _BLOCK], weights[last * _BLOCK : stop]
            parts = [*ends, self._heaviest[1][first:last]]
        return max(float(part.max(initial=0)) for part in parts)

    @cached_property
    def _heaviest(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The largest weight of each entry, and of each block of entries."""
        weights = self.sample.heaviest
        return weights, np.maximum.reduceat(weights, np.arange(0, len(weights), _BLOCK))

    def typical_weight(self, entries: slice) -> float:
        """Return the weighted mean of the weights w: sum(w^2) / sum(w)."""
        return float(self.sample.squares[entries].sum() / self.sample.mass[entries].sum())

    def at_rank(self, rank: Codes | int) -> Any:
        """Return the score of the case that has `rank` cases below it."""
        if self.sample.single:
            return self.values[rank]
        return self.values[np.searchsorted(self._counts, rank, "right") - 1]

    @cached_property
    def _counts(self) -> NDArray[Any]:
        return _cumulative_sums(self.sample.count)

    @cached_property
    def _weights(self) -> list[NDArray[Any]]:
        """The running sums of the weights, and of their squares."""
        return in_threads(
            _cumulative_sums, [self.sample.mass, self.sample.squares], len(self.values)
        )

    def __getstate__(self) -> dict[str, Any]:
        sample = None if self.sample.single and self.sample.weight is None else self.sample
        return {"values": self.values, "sample": sample}

    def __setstate__(self, state: dict[str, Any]) -> None:
        sample = state["sample"] or Sample(Sample.ones(len(state["values"])))
        self.__dict__.update(values=state["values"], sample=sample)


def by_class(
    positive: Mask, score: NDArray[Any], sample: Sample, lower: bool
) -> tuple[Scores, Scores]:
    """Return the sorted scores of the positives, and of the negatives."""
    if not sample.single or sample.weight is not None:
        return ranked_by_class(positive, score, sample, lower)[0]
    sides = [oriented(each, lower) for each in split_by_mask(_sortable(score), positive)]
    sort_in_place(*sides)
    return Scores.of_single_cases(sides[0]), Scores.of_single_cases(sides[1])


def ranked_by_class(
    positive: Mask, score: NDArray[Any], sample: Sample, lower: bool
) -> tuple[tuple[Scores, Scores], Codes]:
    """Return `by_class`'s scores, and the entry of each: the negatives', then the positives'."""
    order, values = sort_order(oriented(_sortable(score), lower), last=positive)
    cut = len(order) - int(np.count_nonzero(positive))
    positives, negatives = (
        Scores(values[side], _in_order(sample, order[side]))
        for side in (slice(cut, None), slice(cut))
    )
    return (positives, negatives), order


def _sortable(score: NDArray[Any]) -> NDArray[Any]:
    return score.astype(np.float32) if score.dtype == np.float16 else score


def _in_order(sample: Sample, order: Codes) -> Sample:
    """Return `sample.take(order)` without clusters, using threads."""
    count = Sample.ones(len(order)) if sample.single else take_in_threads(sample.count, order)
    if sample.weight is None:
        return Sample(count)
    weight = take_in_threads(sample.weight, order)
    # To work out the squares of single cases is faster than to move them.
    square = (
        multiply_in_threads(weight, weight)
        if sample.single
        else take_in_threads(sample.squares, order)
    )
    largest = None if sample.largest is None else take_in_threads(sample.largest, order)
    return Sample(count, weight, square, largest=largest)


def merged(parts: list[Scores], dtype: np.dtype[Any], lower: bool) -> Scores:
    """Merge the scores of all the parts, converted to `dtype`."""
    values = np.concatenate([_exactly_as(part.values, dtype, lower) for part in parts])
    return Scores.sorting(values, Sample.joined([part.sample for part in parts])).compact


def _exactly_as(values: NDArray[Any], dtype: np.dtype[Any], lower: bool) -> NDArray[Any]:
    if values.dtype == dtype:
        return values
    values = oriented(values, lower)
    if values.dtype.kind in "iu" and dtype.kind == "f" and len(values):
        largest = max(abs(int(values[0])), abs(int(values[-1])))
        if largest > 2**53:
            raise InputError(
                f"The integer score {largest} cannot be held exactly beside scores of another "
                "type. Give all the curves scores of one type."
            )
    return oriented(values.astype(dtype), lower)


def _cumulative_sums(values: NDArray[Any]) -> NDArray[Any]:
    totals = np.zeros(len(values) + 1, values.dtype)
    np.cumsum(values, out=totals[1:])
    return totals


@dataclass(frozen=True, eq=False)
class Sweep:
    """The counts at many `cuts`: thresholds, strictest first, negated if `lower` is positive."""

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
        """Return the masses of TP, FP, FN and TN, from the threshold that flags nobody onwards."""
        tp, fp = np.concatenate([[0.0], self.tp_weight]), np.concatenate([[0.0], self.fp_weight])
        return tp, fp, self.positives.mass - tp, self.negatives.mass - fp

    def rates(self) -> tuple[Floats, Floats]:
        """Return the false and true positive rates, if the last threshold flags everyone."""
        tp, fp, _, _ = self.cells()
        return fp / fp[-1], tp / tp[-1]

    def bins(self) -> Floats:
        """Return, by class, the count, mass and squared weights that each threshold adds."""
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


def area_alone(positives: Scores, negatives: Scores) -> float:
    """Return the AUC without its variance. Both classes have cases."""
    single = positives.sample.single and negatives.sample.single
    if len(positives.values) > BLOCK or not single or positives.sample.weight is not None:
        return area_between(positives, negatives).value
    values, others = positives.values, negatives.values
    beaten = others.searchsorted(values) + others.searchsorted(values, "right")
    return int(beaten.sum()) / (2 * len(values) * len(others))


def area_between(
    positives: Scores, negatives: Scores, cleared: Callable[[], _Positions] | None = None
) -> AucStatistics:
    """Return the AUC and its DeLong variance. Both classes have cases.

    Only the smaller class is searched for in the larger. The cases of the larger class that lie
    between two of its scores all have one placement, so they are handled as a run and never
    visited. Working in blocks keeps the temporary arrays in the processor's cache.

    `cleared` gives the negatives below each distinct positive, for a caller that keeps them.
    """
    small = len(positives.values) + len(negatives.values) <= _FEW_CASES
    if small and positives.sample.single and negatives.sample.single and positives.sample.plain:
        return _small_sample_auc(positives.values, negatives.values)
    swapped = len(negatives.values) < len(positives.values)
    probe, other = (negatives.distinct, positives) if swapped else (positives.distinct, negatives)
    sizes = positives.effective_cases, negatives.effective_cases
    below = cleared() if cleared and not swapped else None
    sums = sum(
        in_blocks(
            partial(_placement_sums, probe, other, below), len(probe.values), BLOCK, SEARCH_EFFORT
        )
    )
    wins, losses, *moments = np.asarray(sums).tolist()
    beyond = int(other.values.searchsorted(probe.values[-1], "right"))
    moments[3] += other.square_below(len(other.values)) - other.square_below(beyond)

    mean, variance = wins / (wins + losses), 0.0
    for side, (total, first, second) in ((probe, moments[:3]), (other, moments[3:])):
        spread = second - 2 * mean * first + mean * mean * total
        spread = spread if spread > 1e-14 * second else 0.0
        correction = side.cases / (side.cases - 1) if side.cases > 1 else math.nan
        variance += spread / side.mass / side.mass * correction
    value = (losses if swapped else wins) / (wins + losses)
    return AucStatistics(float(value), float(variance), *sizes)


def influence_on_area(positives: Scores, negatives: Scores, auc: float) -> tuple[Floats, Floats]:
    """Return the influence on their AUC of a unit of mass at each score of the two classes."""
    swapped = len(negatives.values) < len(positives.values)
    probe, other = (negatives, positives) if swapped else (positives, negatives)
    # Seen from the negatives, the AUC is its complement and each influence has the other sign.
    mean, sign = (1 - auc, -1) if swapped else (auc, 1)
    low, high, tied = _tie_ranges(other.values, probe.values)
    beaten = (other.mass_below(low) + other.mass_below(high)) / (2 * other.mass)
    above = 1 - probe.mass_below(np.arange(len(probe.values) + 1)) / probe.mass
    of_probe, of_run = (beaten - mean) * (sign / probe.mass), (above - mean) * (sign / other.mass)

    def between(edges: _Positions) -> Floats:
        return np.repeat(of_run, np.diff(edges, prepend=0, append=len(other.values)))

    of_other = (between(low) + between(high)) / 2 if len(tied) else between(low)
    return (of_other, of_probe) if swapped else (of_probe, of_other)


def by_entry(order: Codes, of_positives: Floats, of_negatives: Floats) -> Floats:
    """Put values of the sorted scores back in entry order, given `ranked_by_class`'s `order`."""
    found, cut = np.empty(len(order)), len(of_negatives)
    found[order[:cut]], found[order[cut:]] = of_negatives, of_positives
    return found


def placements_among(values: NDArray[Any], others: Scores) -> Floats:
    """Return the placement of ascending values: the share of `others` below, ties counting half."""
    low, high, _ = _tie_ranges(others.values, values)
    return np.asarray((others.mass_below(low) + others.mass_below(high)) / (2 * others.mass))


def _small_sample_auc(positives: NDArray[Any], negatives: NDArray[Any]) -> AucStatistics:
    """Apply DeLong's formulas directly, which takes fewer calls of NumPy than the runs do."""
    m, n, variance = len(positives), len(negatives), 0.0
    for own, others in (negatives, positives), (positives, negatives):
        twice_beaten = others.searchsorted(own) + others.searchsorted(own, "right")
        size, total = len(own), int(twice_beaten.sum())
        spread = (size * int(twice_beaten @ twice_beaten) - total**2) / (2 * m * n) ** 2
        variance += spread / (size - 1) if size > 1 else math.nan
    return AucStatistics(total / (2 * m * n), variance, m, n)


def _placement_sums(probe: Scores, other: Scores, below: _Positions | None, block: slice) -> Floats:
    """Return a block's wins and losses, and the moments of the placements of each class."""
    values, mass = probe.values[block], probe.sample.mass[block].astype(np.float64)
    low, high, tied = _tie_ranges(other.values, values, None if below is None else below[block])
    beaten = (other.mass_below(low) + other.mass_below(high)) / (2 * other.mass)
    pairs = [(mass * beaten).sum(), (mass * (1 - beaten)).sum()]

    above = 1 - probe.mass_below(np.arange(block.start, block.stop)) / probe.mass
    start = other.values.searchsorted(probe.values[block.start - 1], "right") if block.start else 0
    before, through = other.square_below(low), other.square_below(high)
    between = _moments(above, before - np.concatenate([[other.square_below(start)], through[:-1]]))
    level = _moments(above[tied] - mass[tied] / (2 * probe.mass), through[tied] - before[tied])
    return np.concatenate([pairs, _moments(beaten, probe.sample.squares[block]), between + level])


def _tie_ranges(
    others: NDArray[Any], values: NDArray[Any], low: _Positions | None = None
) -> tuple[_Positions, ...]:
    """Count the `others` below each value and up to it, and list the values that tie with some."""
    low = ranks_among(others, values) if low is None else low
    tied = np.flatnonzero(others.take(low, mode="clip") == values)
    high = low.copy()
    high[tied] = others.searchsorted(values[tied], "right")
    return low, high, tied


def _moments(placements: Floats, squares: NDArray[Any]) -> Floats:
    weighted = placements * squares
    return np.array([squares.sum(), weighted.sum(), (weighted * placements).sum()], np.float64)
