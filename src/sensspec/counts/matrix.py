"""The confusion matrix of any number of classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.table import TN, Cells, Table, cell_of
from sensspec.design.sample import Sample, greatest_by, totals_by
from sensspec.kernels.counting import Codes
from sensspec.stats.distributions import Floats
from sensspec.values.checks import Threshold, checked_total
from sensspec.values.labels import Label


def class_cells(masses: Floats, truth: Codes, prediction: Codes, classes: int) -> Floats:
    """Return TP, FP, FN and TN (first axis) of each class (last axis), for each row of masses."""
    shift = classes * (truth == prediction)  # the right ones are summed in columns of their own
    called, true = (totals_by(masses, side + shift, 2 * classes) for side in (prediction, truth))
    return with_true_negatives(true[:, classes:], called[:, :classes], true[:, :classes])


def with_true_negatives(tp: Floats, fp: Floats, fn: Floats) -> Floats:
    # Subtracting in this order leaves exactly zero where a class has all the cases.
    tn = (tp + fn).sum(axis=-1, keepdims=True) - (tp + fn) - fp
    return np.stack([tp, fp, fn, np.where(tn > 1e-15 * (fp + fn), tn, 0.0)])


class ClassList(NamedTuple):
    """The `labels` of the classes, which may be `ordered`.

    A label `outside` them is no class: an inconclusive result, or a detector's `background`.
    """

    labels: tuple[Label, ...]
    outside: tuple[Label, ...] = ()
    background: bool = False
    ordered: bool = False

    @property
    def uncounted(self) -> Cells:
        return (TN,) if self.background else ()


class Calls(NamedTuple):
    """A model's entries, not added up: each one's truth, prediction and score for every class."""

    truth: Codes
    prediction: Codes
    sample: Sample
    scores: Sequence[NDArray[Any]] = ()


class Matrix:
    """A confusion matrix: each entry's `truth` and `prediction`, as indices of `size` labels.

    Only the cells that hold cases are kept: 10,000 classes have 100 million. Every average is over
    the classes that some case truly is (`has_cases`). So many labels, the `strays`, are only
    predicted.
    """

    scored: Calls | None = None  # where the model has class scores
    threshold: Threshold | None = None  # where it abstains unless its highest score reaches this

    def __init__(
        self, labels: Sequence[Label] | ClassList, truth: Codes, called: Codes, sample: Sample
    ) -> None:
        self.classes = labels if isinstance(labels, ClassList) else ClassList(tuple(labels))
        self.labels = self.classes.labels
        self.size = size = len(self.labels) + len(self.classes.outside)
        cell, self.sample = sample.pooled(truth.astype(np.int64) * size + called, size * size)
        self.truth, self.prediction = np.divmod(cell, size)
        self.has_cases, is_called = (
            np.bincount(side, self.sample.count, size)[: len(self.labels)] > 0
            for side in (self.truth, self.prediction)
        )
        self.strays = int(np.count_nonzero(is_called & ~self.has_cases))
        checked_total(float(self.sample.count.sum(dtype=np.float64)))
        self.cases, self.weighted = int(self.sample.count.sum()), sample.weight is not None

    @property
    def matrix(self) -> Self:
        return self

    @property
    def whole(self) -> "Matrix":
        """The matrix in which any label outside the classes counts as a class too."""
        return self._with_outside if self.classes.outside else self

    @cached_property
    def _with_outside(self) -> "Matrix":
        return Matrix(self.labels + self.classes.outside, self.truth, self.prediction, self.sample)

    @cached_property
    def position(self) -> dict[Label, int]:
        return {label: index for index, label in enumerate(self.labels)}

    @cached_property
    def masses(self) -> Floats:
        """TP, FP, FN and TN (rows) of each class (columns) against the rest."""
        return self._by_class(self.sample.mass)

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        counts = self._by_class(self.sample.count).astype(np.int64)
        counts[TN] = self.cases - counts[:TN].sum(axis=0)
        return counts

    @cached_property
    def _squares(self) -> Floats:
        return self._by_class(self.sample.squares)

    @cached_property
    def _largest(self) -> Floats:
        """The largest weight in TP, FP, FN and TN (rows) of each class (columns)."""
        weights, truth, called = self.sample.heaviest, self.truth, self.prediction
        right, top = truth == called, weights.argmax()
        cells = [(right, truth), (~right, called), (~right, truth)]
        found = [greatest_by(weights[where], side[where], self.size) for where, side in cells]
        rest = np.full(self.size, weights[top])
        for own in (truth[top], called[top]):  # to all other classes it is a true negative
            rest[own] = weights[(truth != own) & (called != own)].max(initial=0)
        return np.array([*found, rest])

    @cached_property
    def _relative_weights(self) -> Floats:
        """Each cell's mean weight, with every weight divided by the mean of its true class."""
        mass, cases = (np.bincount(self.truth, x) for x in (self.sample.mass, self.sample.count))
        relative = self.sample.mass / mass[self.truth] * cases[self.truth]
        return np.asarray(self._by_class(relative) / np.maximum(self.counts, 1))

    def _by_class(self, masses: NDArray[Any]) -> Floats:
        row = masses.astype(np.float64)[None]
        return class_cells(row, self.truth, self.prediction, self.size)[:, 0, : len(self.labels)]

    def against_rest(self, label: Label) -> Table:
        index, uncounted = self.position[label], self.classes.uncounted
        relative = self._relative_weights[:, index] if self.weighted else None
        if self.sample.needs_rows:
            cell = cell_of(self.truth == index, self.prediction == index)
            return Table(cell, self.sample, uncounted, relative)
        if not self.weighted:
            return Table(np.arange(4), Sample(self.counts[:, index]), uncounted)
        sums = self.counts[:, index], self.masses[:, index], self._squares[:, index]
        sample = Sample.of_differences(*sums, self._largest[:, index])
        return Table(np.arange(4), sample, uncounted, relative)

    def right_and_wrong(self) -> Table:
        """Return a 2x2 table with the same accuracy: right calls are TP, and wrong ones FN."""
        right = self.truth == self.prediction
        return Table(cell_of(np.ones_like(right), right), self.sample)

    def recoded(self, old: Sequence[Label], new: Sequence[Label]) -> tuple[Codes, Codes]:
        """Return the truth and prediction as indices of `new`, if the classes are called `old`."""
        position = {label: index for index, label in enumerate(new)}
        codes = np.array([position[label] for label in old])
        return codes[self.truth], codes[self.prediction]

    @cached_property
    def unclustered(self) -> "Matrix":
        """The same counts with one entry for each cell."""
        return Matrix(self.whole.labels, self.truth, self.prediction, self.sample.unclustered)

    def grid(self) -> NDArray[np.int64]:
        """Return all the counts, with a row for each prediction."""
        counts = np.zeros((self.size,) * 2, np.int64)
        np.add.at(counts, (self.prediction, self.truth), self.sample.count)
        return counts

    def confusions(self, most: int | None) -> list["Confusion"]:
        """Return the largest kinds of mistake, by their mass."""
        cells, labels = self.unclustered, self.whole.labels
        count, share = cells.sample.count, cells.sample.mass / cells.sample.mass.sum()
        wrong = np.flatnonzero(cells.truth != cells.prediction)
        largest = wrong[np.argsort(-share[wrong], kind="stable")[:most]]
        truth, called = ([labels[i] for i in x[largest]] for x in (cells.truth, cells.prediction))
        return list(map(Confusion, truth, called, count[largest].tolist(), share[largest].tolist()))


@dataclass(frozen=True)
class Confusion:
    """A kind of mistake: its `count` of cases, and its `share` of all cases after weighting."""

    truth: Label
    prediction: Label
    count: int
    share: float
