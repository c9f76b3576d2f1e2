"""Drawn limits for a gate, which hold with one more case added against them.

Draws with half a case in every cell are right on average, but where errors are few they pass a
model at its limit too often. Clopper and Pearson's limit is that of draws with one whole case
against it and none for it. Carrying that over to other measures is our own method.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial

import numpy as np

from sensspec.counts.matrix import Matrix
from sensspec.counts.pairs import A_CELLS, B_CELLS, MatrixPair, TablePair
from sensspec.counts.table import Table
from sensspec.kernels.counting import Codes
from sensspec.measures.formula import Formula
from sensspec.measures.settings import Settings
from sensspec.measures.table_intervals import draw_cells
from sensspec.stats.distributions import Floats, Limits, central_range
from sensspec.stats.estimate import Estimate
from sensspec.stats.sample import Sample
from sensspec.stats.unseen import with_limits


def cell_limits(
    formula: Formula,
    counts: Table | TablePair,
    settings: Settings,
    prevalence: float | None,
    times: float = 1,
) -> Limits:
    """For a table, or the difference in a pair. Independent cases count so many `times`."""
    table, joint = (counts.a, counts.joint) if isinstance(counts, TablePair) else (counts, None)
    cell, sample = joint or (table.cell, table.sample)
    level, unit = settings.level, table.case_masses(settings.level)
    unit = unit[A_CELLS] if joint else unit
    if sample.plain:
        cases = tuple((np.bincount(cell, sample.count, len(unit)) * times).tolist())
        return _plain_limits(formula, prevalence, cases, settings.seed, level)
    return _limits(_draws(formula.at(prevalence), cell, sample, unit, settings.seed, level), level)


@lru_cache(maxsize=1 << 12)  # many small groups share few tables
def _plain_limits(
    formula: Formula, prevalence: float | None, cases: tuple[float, ...], seed: int, level: float
) -> Limits:
    return _limits(_plain_draws(formula, prevalence, cases, seed), level)


@lru_cache(maxsize=1)
def _plain_draws(
    formula: Formula, prevalence: float | None, cases: tuple[float, ...], seed: int
) -> list[Floats]:
    cell, unit = np.arange(len(cases)), np.ones(len(cases))
    return _draws(formula.at(prevalence), cell, Sample(np.array(cases)), unit, seed, math.nan)


def _limits(draws: Sequence[Floats], level: float) -> Limits:
    return central_range(draws[0], level)[0], central_range(draws[1], level)[1]


def _draws(
    formula: Formula, cell: Codes, sample: Sample, unit: Floats, seed: int, level: float
) -> list[Floats]:
    """For the lower limit and the upper.

    The cell that counts most against the limit gets one case of `unit` mass, and each other cell a
    part of one in proportion to how much it counts against it.
    """
    figure, rng = partial(_figure, formula), np.random.default_rng(seed)
    seen = (np.bincount(cell, sample.mass, len(unit)) + unit / 2)[:, None]
    moved = figure((seen + np.diag(unit)) / seen.sum()) - figure(seen / seen.sum())
    priors = (harm / (harm.max() or 1) for harm in np.maximum([-moved, moved], 0))
    return [figure(draw_cells(cell, sample, x, unit, None, rng, level)[0]) for x in priors]


def _figure(formula: Formula, cells: Floats) -> Floats:
    """The measure of four cells, or its difference in the eight of a pair."""
    if len(cells) == 4:
        return formula.of(cells)
    a, b = (formula.of(np.eye(4)[:, side] @ cells) for side in (A_CELLS, B_CELLS))
    with np.errstate(invalid="ignore"):
        return np.asarray(a - b)


def matrix_with_unseen(estimate: Callable[[Matrix], Estimate], matrix: Matrix) -> Estimate:
    """With one more case of the smallest class, called wrongly and then rightly."""
    cases = _one_more(matrix, matrix.truth, matrix.sample)
    others = (
        Matrix(matrix.classes, truth, np.r_[matrix.prediction, said], sample)
        for truth, sample, said, _ in cases
    )
    return _widened(estimate(matrix), map(estimate, others))


def pair_with_unseen(estimate: Callable[[MatrixPair], Estimate], pair: MatrixPair) -> Estimate:
    """With one more case of the smallest class, which only one model has right; then the other."""
    assert pair.joint is not None
    truths, first, second, seen = pair.joint

    def others() -> Iterator[Estimate]:
        for truth, sample, one, other in _one_more(pair.a, truths, seen):
            calls = np.r_[first, one], np.r_[second, other]
            a, b = (Matrix(pair.a.classes, truth, said, sample) for said in calls)
            yield estimate(MatrixPair(a, b, (truth, *calls, sample)))

    return _widened(estimate(pair), others())


def _one_more(
    matrix: Matrix, truth: Codes, sample: Sample
) -> Iterator[tuple[Codes, Sample, int, int]]:
    """The truth and sample with the case, and its wrong and right call; then the calls swapped.

    It is mistaken for the next smallest class, or among ordered ones for the farthest. Clusters
    have a larger unseen unit of their own.
    """
    size = len(matrix.labels)
    counts, masses = (np.bincount(truth, x, size)[:size] for x in (sample.count, sample.mass))
    if sample.cluster is not None or len(present := np.flatnonzero(counts)) < 2:
        return
    right, wrong = present[np.argsort(counts[present], kind="stable")[:2]].tolist()
    if matrix.classes.ordered:
        wrong = int(present[np.abs(present - right).argmax()])
    case, weight = Sample(np.ones(1, np.int64)), masses[[right]] / counts[right]
    more = Sample.joined([sample, case if sample.weight is None else case.scaled(weight)])
    yield np.r_[truth, right], more, wrong, right
    yield np.r_[truth, right], more, right, wrong


def _widened(found: Estimate, others: Iterator[Estimate]) -> Estimate:
    if not is_drawn(found):
        return found
    return with_limits(found, *(end for each in others for end in (each.lower, each.upper)))


def is_drawn(found: Estimate) -> bool:
    return str(found.method).startswith(("dirichlet", "bayesian-bootstrap", "begg-greenes"))
