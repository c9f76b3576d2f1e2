"""The sorted scores of one class.

Sorting values is many times faster than sorting rows, so a curve keeps each class apart and
answers questions by binary search.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sensspec.design.sample import Sample
from sensspec.errors import InputError
from sensspec.kernels.counting import Codes, Mask
from sensspec.kernels.ordering import (
    multiply_in_threads,
    sort_in_place,
    sort_order,
    split_by_mask,
    take_in_threads,
)
from sensspec.kernels.threads import in_threads

_BLOCK = 4096


def oriented(values: NDArray[Any], lower: bool) -> NDArray[Any]:
    """Scores turned so that higher means positive; turning twice gives them back exactly."""
    if not lower:
        return values
    return 0 - values if values.dtype.kind == "f" else ~values


@dataclass(frozen=True, eq=False)
class Scores:
    """Ascending `values`, which may repeat, and the cases at each."""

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
        return self._added_up if self._repeats else self

    @property
    def compact(self) -> Self:
        """The same scores, with repeats added up where that saves memory."""
        return self._added_up if 4 * self._repeats > 3 * len(self.values) else self

    @cached_property
    def _repeats(self) -> int:
        return int(np.count_nonzero(self.values[1:] == self.values[:-1]))

    @cached_property
    def _added_up(self) -> Self:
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
        """The entries from one position to another, as one."""
        count, sample = np.array([self.count_below(stop) - self.count_below(start)]), self.sample
        if sample.weight is None:
            return Sample(count)
        weight, square = (x[start:stop].sum(keepdims=True) for x in (sample.weight, sample.squares))
        return Sample(count, weight, square, largest=np.array([self.heaviest_between(start, stop)]))

    def heaviest_between(self, start: int, stop: int) -> float:
        """The largest weight from one position to another. It is read mostly from whole blocks."""
        weights, (first, last) = self._heaviest[0], (-(-start // _BLOCK), stop // _BLOCK)
        parts = [weights[start:stop]]
        if first < last:
            ends = weights[start : first * _BLOCK], weights[last * _BLOCK : stop]
            parts = [*ends, self._heaviest[1][first:last]]
        return max(float(part.max(initial=0)) for part in parts)

    @cached_property
    def _heaviest(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Of each entry, and of each block of them."""
        weights = self.sample.heaviest
        return weights, np.maximum.reduceat(weights, np.arange(0, len(weights), _BLOCK))

    def typical_weight(self, entries: slice) -> float:
        """The mean weight, with each case counted by its own."""
        return float(self.sample.squares[entries].sum() / self.sample.mass[entries].sum())

    def at_rank(self, rank: Codes | int) -> Any:
        """The score of the case with so many below it."""
        if self.sample.single:
            return self.values[rank]
        return self.values[np.searchsorted(self._counts, rank, "right") - 1]

    @cached_property
    def _counts(self) -> NDArray[Any]:
        return _running(self.sample.count)

    @cached_property
    def _weights(self) -> list[NDArray[Any]]:
        """The running sums of the weights, and of their squares."""
        return in_threads(_running, [self.sample.mass, self.sample.squares], len(self.values))

    def __getstate__(self) -> dict[str, Any]:
        sample = None if self.sample.single and self.sample.weight is None else self.sample
        return {"values": self.values, "sample": sample}

    def __setstate__(self, state: dict[str, Any]) -> None:
        sample = state["sample"] or Sample(Sample.ones(len(state["values"])))
        self.__dict__.update(values=state["values"], sample=sample)


def by_class(
    positive: Mask, score: NDArray[Any], sample: Sample, lower: bool
) -> tuple[Scores, Scores]:
    """The sorted scores of the positives, and of the negatives."""
    if not sample.single or sample.weight is not None:
        return ranked_by_class(positive, score, sample, lower)[0]
    sides = [oriented(each, lower) for each in split_by_mask(_sortable(score), positive)]
    sort_in_place(*sides)
    return Scores.of_single_cases(sides[0]), Scores.of_single_cases(sides[1])


def ranked_by_class(
    positive: Mask, score: NDArray[Any], sample: Sample, lower: bool
) -> tuple[tuple[Scores, Scores], Codes]:
    """The same, with the entry of each score: first of the negatives, then of the positives."""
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
    """`sample.take(order)`, without clusters."""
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
    """The scores of all the parts."""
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


def _running(values: NDArray[Any]) -> NDArray[Any]:
    totals = np.zeros(len(values) + 1, values.dtype)
    np.cumsum(values, out=totals[1:])
    return totals
