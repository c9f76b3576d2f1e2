"""Cohen's (1968) weighted kappa: 1 minus the observed disagreement over that of chance.

The limits are quantiles of Bayesian-bootstrap draws of the cells. To each draw are added one right
case and one wrong one, spread over the cells, so that perfect agreement still has some doubt.
"""

import math
from collections.abc import Sequence

import numpy as np

from sensspec.counts.matrix import Matrix
from sensspec.counts.pairs import MatrixPair
from sensspec.design.sample import Sample, drawn_method, totals_by
from sensspec.kernels.counting import Codes
from sensspec.measures.averages import draws_for, prior_masses
from sensspec.measures.settings import Settings
from sensspec.measures.unseen import IN_RATE_DIFFERENCES, widened_by_draws
from sensspec.stats.differences import drawn_difference
from sensspec.stats.distributions import Floats, stretched, wide_range
from sensspec.stats.estimate import Estimate
from sensspec.stats.proportions import ONE_CLUSTER

_NO_ORDER = "an inconclusive result has no place in the order"


def weighted_kappa(matrix: Matrix, power: int, settings: Settings) -> Estimate:
    level, value = settings.level, _value(matrix, power)
    if math.isnan(value) or matrix.sample.degrees_of_freedom < 1:
        return Estimate(value, level=level, note=_why_not(matrix, value))
    rng = np.random.default_rng(settings.seed)
    units, sample = [prior_masses(matrix, settings)], matrix.sample
    ((usual, *unseen),) = _draws(
        units, matrix.truth, [matrix.prediction], sample, power, rng, level
    )
    limits = stretched(wide_range(usual, value, level), value)
    found = Estimate(value, *limits, level, drawn_method(sample))
    return widened_by_draws(found, unseen) if unseen else found


def weighted_kappa_difference(pair: MatrixPair, power: int, settings: Settings) -> Estimate:
    """The classes of counted matrices have no stated order, so the models share their cases."""
    assert pair.joint is not None
    (truth, *calls, sample), level = pair.joint, settings.level
    value = _value(pair.a, power) - _value(pair.b, power)
    if math.isnan(value) or sample.degrees_of_freedom < 1:
        return Estimate(value, level=level, note=_why_not(pair.a, value), p=math.nan)
    rng = np.random.default_rng(settings.seed)
    units = [prior_masses(each, settings, IN_RATE_DIFFERENCES) for each in (pair.a, pair.b)]
    a, b = _draws(units, truth, calls, sample, power, rng, level)
    return drawn_difference(value, a - b, level, drawn_method(sample, with_unseen=len(a) > 1))


def _why_not(matrix: Matrix, value: float) -> str:
    if matrix.classes.outside:
        return _NO_ORDER
    return "truth and prediction are all one class" if math.isnan(value) else ONE_CLUSTER


def _value(matrix: Matrix, power: int) -> float:
    if matrix.classes.outside:
        return math.nan
    masses = matrix.sample.mass[None].astype(np.float64)
    return float(_kappa(masses, matrix.truth, matrix.prediction, matrix.size, power)[0])


def _kappa(masses: Floats, truth: Codes, called: Codes, size: int, power: int) -> Floats:
    """For each row of the entries' masses."""
    shares = masses / masses.sum(axis=1, keepdims=True)
    observed = shares @ np.abs(truth - called).astype(np.float64) ** power
    ranks = np.arange(size, dtype=np.float32)
    distances = np.abs(ranks[:, None] - ranks) ** power
    chance = (totals_by(shares, truth, size) @ distances * totals_by(shares, called, size)).sum(1)
    with np.errstate(all="ignore"):
        return np.asarray(1 - observed / chance)


def _draws(
    units: Sequence[Floats],
    truth: Codes,
    calls: Sequence[Codes],
    sample: Sample,
    power: int,
    rng: np.random.Generator,
    level: float,
) -> list[Floats]:
    """The kappa of each model, on the same draws of the cases; a row for each of its `units`."""
    size = units[0].shape[1]
    shape = (size,) * (1 + len(calls))
    cell = np.asarray(np.ravel_multi_index((truth, *calls), shape))
    cell, sample = sample.fewer_entries(cell, math.prod(shape), rng)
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
