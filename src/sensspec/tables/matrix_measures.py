"""Measures over all the classes of a matrix."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sensspec.stats.distributions import Floats, stretched, wide_range
from sensspec.stats.estimate import Estimate
from sensspec.stats.proportions import ONE_CLUSTER, proportion
from sensspec.stats.sample import Codes, Mask, Sample, totals_by
from sensspec.tables.estimation import drawn_by
from sensspec.tables.measure import Measure
from sensspec.tables.measures import MEASURES
from sensspec.tables.settings import Settings

Figure: TypeAlias = Callable[[Floats], Floats]

OF_WHOLE_MATRIX = ("accuracy", "balanced_accuracy", "kappa", "mcc")
AVERAGES = ("macro", "micro", "weighted")
MOST_DRAWS = 4_000
_ONE_CLASS = "there is only one class"


def draws_for(cells: int) -> int:
    """Fewer draws for a large matrix, where each one costs more."""
    return min(max(1_000_000 // max(cells, 1), 400), MOST_DRAWS)


def class_cells(masses: Floats, truth: Codes, prediction: Codes, classes: int) -> Floats:
    """TP, FP, FN and TN (first axis) of each class (last axis), for each row of masses."""
    right = truth == prediction
    tp = totals_by(masses[:, right], truth[right], classes)
    fp, fn = (totals_by(masses[:, ~right], side[~right], classes) for side in (prediction, truth))
    return _with_true_negatives(tp, fp, fn)


def _with_true_negatives(tp: Floats, fp: Floats, fn: Floats) -> Floats:
    # Subtracting in this order leaves exactly zero where a class has all the cases.
    tn = (tp + fn).sum(axis=-1, keepdims=True) - (tp + fn) - fp
    return np.stack([tp, fp, fn, np.where(tn > 1e-15 * (fp + fn), tn, 0.0)])


def with_prior(cells: Floats, unit: float, rng: np.random.Generator) -> Floats:
    """Drawn cells with one right case and up to two wrong ones added, spread over the classes.

    Wrong calls go half by class size and half evenly, as weighted averages turn on the false
    alarms of large classes and macro averages on those of small ones. For two classes all this is
    the half a case in each cell that a 2x2 table gets.
    """
    tp, fp, fn, _ = cells
    classes = tp.shape[-1]
    right = rng.standard_gamma(1 / classes, tp.shape) * unit
    missed = rng.standard_gamma(2 * (classes - 1) / classes**2, tp.shape) * unit
    pull = tp + fn + (tp + fn).mean(axis=-1, keepdims=True)
    spread = missed / np.maximum(pull.sum(axis=-1, keepdims=True) - pull, unit)
    alarms = (spread.sum(axis=-1, keepdims=True) - spread) * pull
    return _with_true_negatives(tp + right, fp + alarms, fn + missed)


def _agreement(name: str, cells: Floats) -> Floats:
    tp, fp, fn, tn = cells / cells[..., :1].sum(axis=0)
    if name == "kappa":
        spread = ((tp + fn) * (fn + tn)).sum(axis=-1)
    else:
        truths, calls = (tp + fn) * (fp + tn), (tp + fp) * (fn + tn)
        spread = np.sqrt(truths.sum(axis=-1) * calls.sum(axis=-1))
    return np.asarray(np.clip((tp * tn - fp * fn).sum(axis=-1) / spread, -1, 1))


def counted_as_worst(measure: Measure, cells: Floats) -> Mask:
    """The classes that have cases, and where only the predictions leave the measure undefined.

    Such a class is never predicted, or always. Left out, it would raise a bad model's average.
    """
    tp, fp, fn, tn = cells
    return np.asarray(np.isnan(measure.of(cells)) & (tp + fn > 0) & (fp + tn > 0))


@dataclass(frozen=True, eq=False)
class Margins:
    """The cells of a matrix, seen as each class against the rest.

    Averages are over the classes that `occur`, as a truth or as a prediction.
    """

    truth: Codes
    prediction: Codes
    sample: Sample
    classes: int
    occur: Mask

    @cached_property
    def cells(self) -> Floats:
        return self._cells_of(self.sample.mass)

    @cached_property
    def _sums(self) -> tuple[NDArray[np.int64], Floats]:
        counts = self._cells_of(self.sample.count).astype(np.int64)
        counts[3] = self.sample.count.sum() - counts[:3].sum(axis=0)
        return counts, self._cells_of(self.sample.squares)

    def _cells_of(self, masses: NDArray[Any]) -> Floats:
        row = masses.astype(np.float64)[None]
        return class_cells(row, self.truth, self.prediction, self.classes)[:, 0]

    def sample_of(self, index: int) -> Sample:
        """The four cells of one class, for cases that are not clustered."""
        counts, squares = self._sums
        if self.sample.weight is None:
            return Sample(counts[:, index])
        weight = self.cells[:, index]
        least = weight**2 / np.maximum(counts[:, index], 1)  # rounding can leave less
        return Sample(counts[:, index], weight, np.maximum(squares[:, index], least))

    def accuracy(self, settings: Settings) -> Estimate:
        right = self.truth == self.prediction
        return proportion(
            self.sample,
            right,
            np.ones_like(right),
            level=settings.level,
            interval=settings.interval,
            undefined="there are no cases",
        )

    def averages(
        self, measures: Sequence[Measure], kind: str, settings: Settings
    ) -> list[Estimate]:
        if kind == "micro":
            return [self._micro(measure, settings) for measure in measures]
        return [self._mean(measure, kind, settings) for measure in measures]

    def averaged(self, measure: Measure) -> Mask:
        """The classes that a macro average of the measure is over."""
        defined = ~np.isnan(measure.of(self.cells))
        return (defined & self.occur) | counted_as_worst(measure, self.cells)

    def overall(self, measure: Measure) -> Figure:
        """The measure of the whole matrix if it has one, and else its macro average."""
        if measure.name == "accuracy":
            return lambda cells: np.asarray(cells[0].sum(axis=-1) / cells[..., 0].sum(axis=0))
        if measure.name in ("kappa", "mcc"):
            return partial(_agreement, measure.name)
        balanced = measure.name == "balanced_accuracy"
        return self._averaging(MEASURES["sensitivity"] if balanced else measure, "macro")

    def overall_value(self, measure: Measure) -> float:
        with np.errstate(all="ignore"):
            return float(self.overall(measure)(self.cells))

    def _kept(self, measure: Measure, kind: str) -> NDArray[np.bool_]:
        kept = self.averaged(measure)
        return kept & (self.cells[0] + self.cells[2] > 0) if kind == "weighted" else kept

    def _averaging(self, measure: Measure, kind: str) -> Figure:
        kept = self._kept(measure, kind)

        def mean(cells: Floats) -> Floats:
            values = measure.of(cells[..., kept])
            values = np.where(np.isnan(values), measure.worst, values)
            sizes = (cells[0] + cells[2])[..., kept]
            weights = sizes if kind == "weighted" else np.ones_like(sizes)
            return np.asarray((values * weights).sum(axis=-1) / weights.sum(axis=-1))

        return mean

    def _mean(self, measure: Measure, kind: str, settings: Settings) -> Estimate:
        if self.classes < 2:
            return Estimate(math.nan, level=settings.level, note=_ONE_CLASS)
        if not self._kept(measure, kind).any():
            return Estimate(math.nan, level=settings.level, note="no class defines it")
        estimate = self._drawn(self._averaging(measure, kind), settings)
        notes = []
        if worst := int(np.count_nonzero(counted_as_worst(measure, self.cells))):
            share = f"{worst} of {self.classes} classes as {measure.worst:g}"
            notes.append(f"counts {share}, where {measure.undefined}")
        if left_out := int(np.count_nonzero(~self.averaged(measure))):
            unused = left_out == np.count_nonzero(~self.occur)
            why = "which no case has or is called" if unused else f"where {measure.undefined}"
            notes.append(f"leaves out {left_out} of {self.classes} classes, {why}")
        return replace(estimate, note="; and ".join(notes)) if notes else estimate

    def _micro(self, measure: Measure, settings: Settings) -> Estimate:
        """Pooled counts depend on accuracy alone, so its interval carries over."""
        if self.classes < 2:
            return Estimate(math.nan, level=settings.level, note=_ONE_CLASS)
        accuracy = self.accuracy(settings)
        right = np.array([accuracy.value, accuracy.lower, accuracy.upper])
        classes = max(int(self.occur.sum()), 2)
        value, *limits = measure.of([right, 1 - right, 1 - right, classes - 2 + right])
        if math.isnan(value):
            return Estimate(value, level=settings.level, note=measure.undefined)
        if measure.better is None:
            return Estimate(value, level=settings.level, note="the number of classes fixes it")
        if measure.name in ("sensitivity", "ppv"):
            return accuracy
        return Estimate(
            value, min(limits), max(limits), accuracy.level, accuracy.method, accuracy.note
        )

    def agreement(self, measure: Measure, settings: Settings) -> Estimate:
        """Kappa or MCC of the whole matrix."""
        estimate = self._drawn(self.overall(measure), settings)
        return replace(estimate, note=measure.undefined) if math.isnan(estimate.value) else estimate

    def case_mass(self, level: float) -> float:
        """The mass that one effective case stands for."""
        right = self.truth == self.prediction
        size = self.sample.effective_size(right, np.ones_like(right), level)
        return float(self.sample.mass.sum() / size)

    def _drawn(self, figure: Figure, settings: Settings) -> Estimate:
        level = settings.level
        with np.errstate(all="ignore"):
            value = float(figure(self.cells))
            if math.isnan(value):
                return Estimate(value, level=level)
            if self.sample.cluster is not None and self.sample.units() < 2:
                return Estimate(value, level=level, note=ONE_CLUSTER)
            draws = np.concatenate([figure(b) for b in _draws(self, settings.seed, level)])
        # The biases of the classes add up where their errors cancel, so here bias matters.
        limits = stretched(wide_range(draws, value, level), value)
        return Estimate(value, *limits, level, drawn_by(self.sample))

    def drawn_cells(self, rng: np.random.Generator, level: float) -> Iterator[Floats]:
        size, unit = self.classes, self.case_mass(level)
        cell, sample = self.sample.fewer_entries(self.truth * size + self.prediction, size**2, rng)
        truth, prediction = np.divmod(cell, size)
        for block in sample.draws(rng, draws_for(max(len(cell), size)), level):
            yield with_prior(class_cells(block, truth, prediction, size), unit, rng)


@lru_cache(maxsize=1)
def _draws(margins: Margins, seed: int, level: float) -> list[Floats]:
    """One set of draws serves all the measures of a matrix."""
    return list(margins.drawn_cells(np.random.default_rng(seed), level))
