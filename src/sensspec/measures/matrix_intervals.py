"""The measures over all the classes of a confusion matrix, and their intervals."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Literal, TypeAlias, get_args

import numpy as np

from sensspec.counts.matrix import Matrix, class_cells, with_true_negatives
from sensspec.counts.models import MatrixPair
from sensspec.counts.table import FN, NOT_COUNTED, POSITIVES, TN, TP
from sensspec.design.sample import Sample, drawn_method, totals_by
from sensspec.kernels.counting import Codes, Mask
from sensspec.measures.formula import Formula
from sensspec.measures.settings import Settings
from sensspec.measures.table_intervals import proportion
from sensspec.measures.unseen import (
    IN_RATE_DIFFERENCES,
    IN_RATES,
    UnitSize,
    needs_unseen,
    unseen_among,
    unseen_in_classes,
    widened_by_draws,
)
from sensspec.stats.differences import drawn_difference
from sensspec.stats.distributions import Floats, bias_corrected_range, interval_hull
from sensspec.stats.estimate import Estimate
from sensspec.stats.proportions import ONE_CLUSTER

Average: TypeAlias = Literal["macro", "micro", "weighted"]
OfClasses: TypeAlias = Callable[[Floats], Floats]

AVERAGES: tuple[Average, ...] = get_args(Average)
MOST_DRAWS, _MANY_CELLS = 4_000, 1_000
_ONE_CLASS = "there is only one class"
_NO_ORDER = "an inconclusive result has no place in the order"


def accuracy_of_classes(cells: Floats) -> Floats:
    return np.asarray(cells[TP].sum(axis=-1) / cells[..., 0].sum(axis=0))


def kappa_of_classes(cells: Floats) -> Floats:
    """Return Cohen's (1960) kappa, from each class's one-vs-rest table."""
    tp, fp, fn, tn = cells / cells[..., :1].sum(axis=0)
    chance_disagreement = ((tp + fn) * (fn + tn)).sum(axis=-1)
    return np.asarray(np.clip((tp * tn - fp * fn).sum(axis=-1) / chance_disagreement, -1, 1))


def mcc_of_classes(cells: Floats) -> Floats:
    """Return the multi-class MCC (Gorodkin 2004): summed covariances over summed variances."""
    tp, fp, fn, tn = cells / cells[..., :1].sum(axis=0)
    truths, calls = (tp + fn) * (fp + tn), (tp + fp) * (fn + tn)
    spread = np.sqrt(truths.sum(axis=-1) * calls.sum(axis=-1))
    return np.asarray(np.clip((tp * tn - fp * fn).sum(axis=-1) / spread, -1, 1))


def counted_as_worst(formula: Formula, cells: Floats) -> Mask:
    """Return which classes have cases, but predictions that leave the measure undefined.

    Such a class is never predicted, or always. Left out, it would raise a bad model's average.
    """
    tp, fp, fn, tn = cells
    return np.asarray(np.isnan(formula.of(cells)) & (tp + fn > 0) & (fp + tn > 0))


def averaged_classes(formula: Formula, matrix: Matrix) -> Mask:
    """Return the classes that an average is over."""
    cells = matrix.masses
    is_defined = ~np.isnan(formula.of(cells)) | counted_as_worst(formula, cells)
    return np.asarray(is_defined & matrix.has_cases)


def overall(formula: Formula, matrix: Matrix) -> OfClasses:
    """Return the measure's form for a whole matrix if it has one, and else its macro average."""
    whole = formula.of_matrix or formula
    return average_form(whole, matrix, "macro") if isinstance(whole, Formula) else whole


def _lacks_cells(formula: Formula, matrix: Matrix) -> bool:
    """Return whether the measure's form for a whole matrix needs cells that were not counted."""
    whole = formula.of_matrix if isinstance(formula.of_matrix, Formula) else formula
    return whole.needs(matrix.classes.uncounted)


def overall_value(formula: Formula, matrix: Matrix) -> float:
    if _lacks_cells(formula, matrix):
        return math.nan
    with np.errstate(all="ignore"):
        return float(overall(formula, matrix)(matrix.whole.masses))


def overall_estimate(formula: Formula, matrix: Matrix, settings: Settings) -> Estimate:
    if _lacks_cells(formula, matrix):
        return Estimate(math.nan, level=settings.level, note=NOT_COUNTED[TN,])
    whole = formula.of_matrix or formula
    if isinstance(whole, Formula):
        return average(whole, matrix, "macro", settings)
    if formula.within:
        return _accuracy(matrix, settings)
    estimate = _bootstrap_estimate(whole, matrix, settings)
    return replace(estimate, note=formula.undefined) if math.isnan(estimate.value) else estimate


def average(formula: Formula, matrix: Matrix, kind: Average, settings: Settings) -> Estimate:
    classes = len(matrix.labels)
    if classes < 2:
        return Estimate(math.nan, level=settings.level, note=_ONE_CLASS)
    if formula.needs(matrix.classes.uncounted):
        return Estimate(math.nan, level=settings.level, note=NOT_COUNTED[TN,])
    if kind == "micro" and (matrix.classes.outside or matrix.strays):
        found = _bootstrap_estimate(average_form(formula, matrix, kind), matrix, settings)
        return replace(found, note=formula.undefined) if math.isnan(found.value) else found
    if kind == "micro":
        return _micro(formula, matrix, settings)
    if not averaged_classes(formula, matrix).any():
        return Estimate(math.nan, level=settings.level, note="no class defines it")
    form, of_misses = average_form(formula, matrix, kind), formula.within == POSITIVES
    estimate = _bootstrap_estimate(form, matrix, settings, of_misses)
    notes = []
    if worst := int(counted_as_worst(formula, matrix.masses).sum()):
        notes.append(
            f"counts {worst} of {classes} classes as {formula.worst:g}, where {formula.undefined}"
        )
    if left_out := classes - int(averaged_classes(formula, matrix).sum()):
        unused = left_out == np.count_nonzero(~matrix.has_cases)
        why = "which no case truly has" if unused else f"where {formula.undefined}"
        notes.append(f"leaves out {left_out} of {classes} classes, {why}")
    return replace(estimate, note="; and ".join(notes)) if notes else estimate


def average_form(formula: Formula, matrix: Matrix, kind: Average) -> OfClasses:
    """Return the function that makes this kind of average from each class's four cells."""
    kept = np.flatnonzero(
        matrix.has_cases if kind == "micro" else averaged_classes(formula, matrix)
    )

    def pooled(cells: Floats) -> Floats:
        return formula.of(cells[..., kept].sum(axis=-1))

    def mean(cells: Floats) -> Floats:
        values = formula.of(cells[..., kept])
        values = np.where(np.isnan(values), formula.worst, values)
        sizes = (cells[TP] + cells[FN])[..., kept]
        weights = sizes if kind == "weighted" else np.ones_like(sizes)
        return np.asarray((values * weights).sum(axis=-1) / weights.sum(axis=-1))

    return pooled if kind == "micro" else mean


def _accuracy(matrix: Matrix, settings: Settings) -> Estimate:
    right, everyone = matrix.truth == matrix.prediction, np.ones(len(matrix.truth), bool)
    unseen = unseen_among(matrix.sample, right, everyone, settings)
    return proportion(matrix.sample, right, everyone, settings, unseen, "there are no cases")


def _micro(formula: Formula, matrix: Matrix, settings: Settings) -> Estimate:
    """Estimate a micro average. It depends on accuracy alone, whose interval carries over."""
    accuracy = _accuracy(matrix, settings)
    right = np.array([accuracy.value, accuracy.lower, accuracy.upper])
    classes = max(int(matrix.has_cases.sum()), 2)
    value, *limits = formula.of([right, 1 - right, 1 - right, classes - 2 + right])
    if math.isnan(value):
        return Estimate(value, level=settings.level, note=formula.undefined)
    if formula.better is None:
        return Estimate(value, level=settings.level, note="the number of classes fixes it")
    if formula.hits == (TP,):  # sensitivity and PPV are then the accuracy itself
        return accuracy
    return Estimate(value, min(limits), max(limits), accuracy.level, accuracy.method, accuracy.note)


def _bootstrap_estimate(
    statistic: OfClasses, matrix: Matrix, settings: Settings, of_misses: bool = False
) -> Estimate:
    """Estimate a statistic of the classes' cells by the Bayesian bootstrap.

    One that is `of_misses` depends on how many cases of a class are missed, and not on what they
    are called. A large matrix of plain counts is then drawn with each class's errors in one cell,
    which has the same distribution, since gamma variables add up.
    """
    level = settings.level
    is_large = len(matrix.truth) > max(_MANY_CELLS, 4 * matrix.size)  # so that merging halves it
    is_merged = of_misses and is_large and matrix.sample.plain
    with np.errstate(all="ignore"):
        value = float(statistic(matrix.whole.masses))
        if math.isnan(value):
            return Estimate(value, level=level)
        if matrix.sample.degrees_of_freedom < 1:
            return Estimate(value, level=level, note=ONE_CLUSTER)
        blocks = [statistic(block) for block in _draws(matrix, settings, is_merged)]
        usual, *unseen = np.concatenate(blocks, axis=-1)
    # The biases of the classes add up where their errors cancel, so here bias matters.
    limits = interval_hull(bias_corrected_range(usual, value, level), value)
    found = Estimate(value, *limits, level, drawn_method(matrix.sample))
    return widened_by_draws(found, unseen) if unseen else found


@lru_cache(maxsize=2)
def _draws(matrix: Matrix, settings: Settings, merge_errors: bool) -> list[Floats]:
    """Return the posterior draws of a matrix, cached because all its measures share them."""
    return list(draw_matrix(matrix, np.random.default_rng(settings.seed), settings, merge_errors))


def draw_matrix(
    matrix: Matrix, rng: np.random.Generator, settings: Settings, merge_errors: bool = False
) -> Iterator[Floats]:
    """Yield blocks of posterior draws of each class's cells, as `with_prior` gives them."""
    size, units = matrix.size, prior_masses(matrix, settings)
    joint = matrix.truth * size + matrix.prediction
    cell, sample = matrix.sample.pooled_for_draws(joint, size**2, rng)
    number, (truth, prediction) = draws_for(max(len(cell), size)), np.divmod(cell, size)
    if merge_errors:
        cell, sample = sample.pooled(truth * size + (truth + (truth != prediction)) % size, size**2)
        truth, prediction = np.divmod(cell, size)
    for block in sample.draws(rng, number, settings.level):
        yield with_prior(class_cells(block, truth, prediction, size), units, rng)


def prior_masses(matrix: Matrix, settings: Settings, size: UnitSize = IN_RATES) -> Floats:
    """Return, for each class (columns), the mass of a case that is added to the draws.

    In the first row that is one effective case. Where it is needed, a second row has an unseen
    unit of this `size`.
    """
    sample, truth = matrix.sample, matrix.truth
    if sample.plain:
        return np.ones((1, matrix.size))
    cases, mass, squares = (
        np.bincount(truth, x, matrix.size) for x in (sample.count, sample.mass, sample.squares)
    )
    case = np.where(cases > 0, squares / np.where(cases > 0, mass, 1), mass.sum() / cases.sum())
    case *= sample.cluster_inflation(truth == matrix.prediction, settings.level)
    if not needs_unseen(sample, settings):
        return case[None]
    return np.array([case, unseen_in_classes(matrix, case, size)])


def draws_for(cells: int) -> int:
    """Return the number of draws: fewer for a large matrix, where each one costs more."""
    return min(max(1_000_000 // max(cells, 1), 400), MOST_DRAWS)


def with_prior(cells: Floats, units: Floats, rng: np.random.Generator) -> Floats:
    """Add to drawn cells a prior of one right case and up to two wrong, spread over the classes.

    Wrong calls go half by class size and half evenly, as weighted averages turn on the false
    alarms of large classes and macro averages on those of small ones. For two classes all this is
    the half a case in each cell that a 2x2 table gets. A new second axis has each row of `units`.
    """
    tp, fp, fn, _ = cells
    classes, unit = tp.shape[-1], units[:, None]
    right = rng.standard_gamma(1 / classes, tp.shape) * unit
    missed = rng.standard_gamma(2 * (classes - 1) / classes**2, tp.shape) * unit
    pull = tp + fn + (tp + fn).mean(axis=-1, keepdims=True)
    spread = missed / np.maximum(pull.sum(axis=-1, keepdims=True) - pull, units.min())
    alarms = (spread.sum(axis=-1, keepdims=True) - spread) * pull
    return with_true_negatives(tp + right, fp + alarms, fn + missed)


def weighted_kappa(matrix: Matrix, power: int, settings: Settings) -> Estimate:
    """Estimate Cohen's (1968) weighted kappa: 1 minus observed over chance disagreement.

    The limits are quantiles of Bayesian-bootstrap draws of the cells. To each draw are added one
    right case and one wrong one, spread over the cells, so that perfect agreement still has some
    doubt.
    """
    level, value = settings.level, _kappa_value(matrix, power)
    if math.isnan(value) or matrix.sample.degrees_of_freedom < 1:
        return Estimate(value, level=level, note=_why_no_kappa(matrix, value))
    rng = np.random.default_rng(settings.seed)
    units, sample = [prior_masses(matrix, settings)], matrix.sample
    ((usual, *unseen),) = _kappa_draws(
        units, matrix.truth, [matrix.prediction], sample, power, rng, level
    )
    limits = interval_hull(bias_corrected_range(usual, value, level), value)
    found = Estimate(value, *limits, level, drawn_method(sample))
    return widened_by_draws(found, unseen) if unseen else found


def weighted_kappa_difference(pair: MatrixPair, power: int, settings: Settings) -> Estimate:
    """Estimate a difference in weighted kappa. It is paired, as counted matrices have no order."""
    assert pair.joint is not None
    (truth, *calls, sample), level = pair.joint, settings.level
    value = _kappa_value(pair.a, power) - _kappa_value(pair.b, power)
    if math.isnan(value) or sample.degrees_of_freedom < 1:
        return Estimate(value, level=level, note=_why_no_kappa(pair.a, value), p=math.nan)
    rng = np.random.default_rng(settings.seed)
    units = [prior_masses(each, settings, IN_RATE_DIFFERENCES) for each in (pair.a, pair.b)]
    a, b = _kappa_draws(units, truth, calls, sample, power, rng, level)
    return drawn_difference(value, a - b, level, drawn_method(sample, with_unseen=len(a) > 1))


def _why_no_kappa(matrix: Matrix, value: float) -> str:
    if matrix.classes.outside:
        return _NO_ORDER
    return "truth and prediction are all one class" if math.isnan(value) else ONE_CLUSTER


def _kappa_value(matrix: Matrix, power: int) -> float:
    if matrix.classes.outside:
        return math.nan
    masses = matrix.sample.mass[None].astype(np.float64)
    return float(_kappa(masses, matrix.truth, matrix.prediction, matrix.size, power)[0])


def _kappa(masses: Floats, truth: Codes, called: Codes, size: int, power: int) -> Floats:
    """Return the weighted kappa for each row of the entries' masses."""
    shares = masses / masses.sum(axis=1, keepdims=True)
    observed = shares @ np.abs(truth - called).astype(np.float64) ** power
    ranks = np.arange(size, dtype=np.float32)
    distances = np.abs(ranks[:, None] - ranks) ** power
    chance = (totals_by(shares, truth, size) @ distances * totals_by(shares, called, size)).sum(1)
    with np.errstate(all="ignore"):
        return np.asarray(1 - observed / chance)


def _kappa_draws(
    units: Sequence[Floats],
    truth: Codes,
    calls: Sequence[Codes],
    sample: Sample,
    power: int,
    rng: np.random.Generator,
    level: float,
) -> list[Floats]:
    """Draw each model's kappa on the same draws of the cases, a row for each of its `units`."""
    size = units[0].shape[1]
    shape = (size,) * (1 + len(calls))
    cell = np.asarray(np.ravel_multi_index((truth, *calls), shape))
    cell, sample = sample.pooled_for_draws(cell, math.prod(shape), rng)
    truth, *calls = np.unravel_index(cell, shape)
    # The added cases: each class called right, one class too low or high, and far off.
    ranks, near = np.arange(size), np.arange(size - 1)
    far = (ranks + size // 2) % size
    more = np.r_[ranks, near, near + 1, ranks], np.r_[ranks, near + 1, near, far]
    prior = np.repeat([1 / size, 0.25 / len(near), 0.5 / size], [size, 2 * len(near), size])
    found: list[list[Floats]] = [[] for _ in calls]
    for masses in sample.draws(rng, draws_for(max(len(cell), size)), level):
        for unit, called, own in zip(units, calls, found, strict=True):
            cases = rng.standard_gamma(prior, (len(masses), len(prior)))
            sides = np.r_[truth, more[0]], np.r_[called, more[1]]
            drawn = (np.c_[masses, cases * row[more[0]]] for row in unit)
            own.append(np.array([_kappa(each, *sides, size, power) for each in drawn]))
    return [np.concatenate(own, axis=1) for own in found]
