"""Each model at its own best threshold, with differences that allow for that choice.

Fitted thresholds are noisy, and a test that takes them as given finds a lead between equal models
far too often. So each draw of a Bayesian bootstrap, of whole clusters if there are any, chooses the
thresholds again. The candidates lie closely around each model's choice and ever more widely away
from it, so the time of the draws does not grow with the rows.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.curve import Curve
from sensspec.counts.models import Model, WithCurve, at_threshold
from sensspec.counts.scores import Sweep
from sensspec.data.cases import Cases
from sensspec.data.evidence import Evidence
from sensspec.design.sample import Sample, totals_by
from sensspec.inference.analysis import AnalysisSettings
from sensspec.inference.search import Search
from sensspec.measures.measure import TableMeasure
from sensspec.stats.differences import drawn_difference, with_implied_p
from sensspec.stats.distributions import Floats, interval_hull, percentile_interval, two_sided_p
from sensspec.stats.estimate import Estimate
from sensspec.values.checks import NOBODY

DRAWS = 2_000
_CANDIDATE_OFFSETS = np.unique((1.25 ** np.arange(125)).astype(np.int64))
_EVEN_CANDIDATES = 16


class Rechosen(NamedTuple):
    """The threshold that each bootstrap draw chose, as a position, and the 2x2 `cells` there.

    The positions run from flagging nobody, through the ascending `cuts` backwards, to everyone.
    """

    cuts: NDArray[Any]
    positions: NDArray[np.intp]
    cells: Floats

    def cells_of(self, curve: Curve) -> Floats:
        """Return the observed cells of a curve at each draw's threshold."""
        cells = np.array(curve.sweep(self.cuts).cells())
        everyone = [*(side.mass for side in curve.classes), 0, 0]
        return np.asarray(np.c_[cells, everyone][:, self.positions])


def rechosen(
    chosen: Mapping[str, tuple[Curve, int]], cases: Cases | None, search: Search
) -> list[Rechosen]:
    """Choose two models' thresholds again in each bootstrap draw.

    `chosen` has each curve and the index of its chosen corner. `cases` pairs them, if given.
    """
    settings = search.analysis.settings
    rng, level = np.random.default_rng(settings.seed), settings.level
    curves = [curve for curve, _ in chosen.values()]
    sweeps = [_candidates_around(*each) for each in chosen.values()]
    if cases is not None and not cases.sample.is_clustered:
        masses = _paired_draws(dict(zip(chosen, sweeps, strict=True)), cases, rng, level)
    else:  # the same seed draws the same clusters
        seeds = rng.integers(1 << 62, size=2 if cases is None else 1)[[0, -1]]
        masses = [
            _draws_of_one_model(curve, sweep, np.random.default_rng(seed), level)
            for curve, sweep, seed in zip(curves, sweeps, seeds, strict=True)
        ]
    # A sample can lack a class's highest and lowest scores, so half a case is added at either end.
    # It is a quarter for each way that the ends of two models can meet.
    prior = rng.standard_gamma(0.25, (DRAWS, 2, 2, 2))
    other = prior if cases is not None else rng.standard_gamma(0.25, prior.shape)
    found = []
    for curve, sweep, drawn, ends in zip(
        curves, sweeps, masses, (prior.sum(axis=3), other.sum(axis=2)), strict=True
    ):
        table = curve.at(NOBODY)
        drawn[..., [0, -1]] += ends * table.case_masses(level)[:2, None]
        cells = _cells(drawn, float(table.masses.sum()))
        positions = _choices(cells, search)
        found.append(Rechosen(sweep.cuts[::-1], positions, cells[:, np.arange(DRAWS), positions]))
    return found


def _candidates_around(curve: Curve, corner: int) -> Sweep:
    cuts = curve.corners.cuts
    even = np.linspace(0, len(cuts) - 1, _EVEN_CANDIDATES).astype(np.int64)
    kept = np.clip(
        np.r_[corner - 1 + np.r_[-_CANDIDATE_OFFSETS, 0, _CANDIDATE_OFFSETS], even],
        0,
        len(cuts) - 1,
    )
    return curve.sweep(cuts[np.unique(kept)][::-1])


def _bin_count(sweep: Sweep) -> int:
    """Return the number of score bins: one per threshold, and one for cases that none flags."""
    return len(sweep.cuts) + 1


def _paired_draws(
    sweeps: Mapping[str, Sweep], cases: Cases, rng: np.random.Generator, level: float
) -> list[Floats]:
    """Draw both models' masses jointly, each with the shape (draw, class, bin)."""
    sizes = [_bin_count(sweep) for sweep in sweeps.values()]
    bins = [
        len(sweep.cuts) - sweep.cuts[::-1].searchsorted(cases.scores[name].oriented, "right")
        for name, sweep in sweeps.items()
    ]
    joint = (~cases.truth * sizes[0] + bins[0]) * sizes[1] + bins[1]
    cell, sample = cases.sample.pooled(joint, 2 * sizes[0] * sizes[1])
    negative, *own = np.unravel_index(cell, (2, *sizes))
    blocks = [
        [totals_by(block, negative * n + at, 2 * n) for n, at in zip(sizes, own, strict=True)]
        for block in sample.draws(rng, DRAWS, level)
    ]
    return [_by_class(each) for each in zip(*blocks, strict=True)]


def _draws_of_one_model(
    curve: Curve, sweep: Sweep, rng: np.random.Generator, level: float
) -> Floats:
    least = min(side.values[0] for side in curve.classes)
    whole = curve.sweep(np.r_[least, sweep.cuts[::-1]])
    if (masses := curve.by_cluster(whole, rng)) is not None:
        masses = masses.reshape(-1, 2 * _bin_count(sweep))
        units = Sample(Sample.ones(len(masses)), cluster=np.arange(len(masses)))
        return _by_class(block @ masses for block in units.draws(rng, DRAWS, level))
    count, mass, squares = whole.bins().transpose(1, 0, 2).reshape(3, -1)
    used = np.flatnonzero(mass > 0)
    sample = Sample(count.astype(np.int64), mass, squares).take(used)
    return _by_class(totals_by(x, used, len(mass)) for x in sample.draws(rng, DRAWS, level))


def _by_class(blocks: Iterable[Floats]) -> Floats:
    return np.concatenate(list(blocks)).reshape(DRAWS, 2, -1)


def _cells(masses: Floats, total: float) -> Floats:
    """Return TP, FP, FN and TN with the shape (cell, draw, position), scaled to `total`."""
    flagged = np.zeros((2, DRAWS, masses.shape[2] + 1))
    np.cumsum(masses.transpose(1, 0, 2), axis=2, out=flagged[..., 1:])
    flagged *= total / flagged[..., -1:].sum(axis=0)
    return np.concatenate([flagged, flagged[..., -1:] - flagged])


def _choices(cells: Floats, search: Search) -> NDArray[np.intp]:
    """Return each draw's best qualifying position, the most sensitive of any that tie."""
    flat, shape = cells.reshape(4, -1), cells.shape[1:]
    allowed = search.qualifying(flat).reshape(shape)
    merit = np.where(allowed, np.nan_to_num(search.merit(flat)).reshape(shape), -np.inf)
    found = shape[1] - 1 - merit[:, ::-1].argmax(axis=1)
    for draw in np.flatnonzero(~allowed.any(axis=1)):
        found[draw] = search.nearest(cells[:, draw])
    return np.asarray(found)


def with_table_limits(analysis: AnalysisSettings) -> AnalysisSettings:
    """Return the settings with only the requirements on measures of a 2x2 table."""
    limits = (limit for limit in analysis.limits if isinstance(limit.measure, TableMeasure))
    return replace(analysis, limits=tuple(limits))


class OwnThresholds:
    """The models in `evidence`, each at its best threshold, or the nearest if none qualifies."""

    def __init__(
        self, scored: Evidence, analysis: AnalysisSettings, objective: TableMeasure
    ) -> None:
        self._curves = curves = _curves(scored.models)
        self._search = Search(
            with_table_limits(analysis), objective, max(x.slack for x in curves.values())
        )
        self._corners = {name: self._best(curve) for name, curve in curves.items()}
        self._pairs: dict[tuple[str, str], list[Rechosen]] = {}
        found = {name: curves[name].corner(index) for name, index in self._corners.items()}
        if (cases := scored.cases) is not None:
            scores = {name: replace(x, threshold=found[name]) for name, x in cases.scores.items()}
            cases = replace(cases, scores=scores)
        models = {name: at_threshold(curve, found[name]) for name, curve in curves.items()}
        self.evidence = replace(scored, models=models, cases=cases)

    def _best(self, curve: Curve) -> int:
        cells = curve.corners.cells()
        best = self._search.best(cells)
        return int(best[-1]) if len(best) else self._search.nearest(cells)

    def _draws(self, a: str, b: str) -> list[Rechosen]:
        if (a, b) not in self._pairs:
            chosen = {name: (self._curves[name], self._corners[name]) for name in (a, b)}
            self._pairs[a, b] = rechosen(chosen, self.evidence.cases, self._search)
        return self._pairs[a, b]

    def widened(
        self, fixed: Estimate, formula: TableMeasure, part: Evidence, a: str, b: str
    ) -> Estimate:
        """Widen a difference at `fixed` thresholds to allow for their choice.

        `part` is all the evidence, or a group's. The interval never gets narrower, as the methods
        for a fixed table are the safer ones in few cases.
        """
        if math.isnan(fixed.lower):
            return fixed
        first, second = self._draws(a, b)
        if part is self.evidence:
            cells = first.cells, second.cells
        else:
            curves = _curves(part.models)
            cells = first.cells_of(curves[a]), second.cells_of(curves[b])
        with np.errstate(invalid="ignore"):
            draws = formula.of(cells[0]) - formula.of(cells[1])
            found = (_by_draws if part is self.evidence else _with_spread)(fixed, draws)
        lower, upper = interval_hull((fixed.lower, fixed.upper), found.lower, found.upper)
        if formula.is_share:
            lower, upper = max(lower, -1.0), min(upper, 1.0)
        p = max(fixed.p or 0, found.p or 0)
        return replace(found, lower=lower, upper=upper, p=p, note=fixed.note)


def _curves(models: Mapping[str, Model]) -> dict[str, Curve]:
    return {name: model.curve for name, model in models.items() if isinstance(model, WithCurve)}


def _by_draws(fixed: Estimate, draws: Floats) -> Estimate:
    """Estimate from the draws; beyond them `p` is a normal tail, so that it can be adjusted."""
    found = drawn_difference(fixed.value, [draws], fixed.level, "rechosen")
    draws = draws[np.isfinite(draws)]
    if len(draws) and (draws * fixed.value > 0).all() and (found.p or 0) < 1 - fixed.level:
        z = draws.mean() / spread if (spread := draws.std()) else math.inf
        return replace(found, p=min(found.p or 0, two_sided_p(z)))
    return found


def _with_spread(fixed: Estimate, draws: Floats) -> Estimate:
    """Add the spread of draws that vary only the thresholds to the interval, by MOVER."""
    value, level = fixed.value, fixed.level
    low, high = interval_hull((value, value), *percentile_interval(draws, level))
    below = math.hypot(value - fixed.lower, value - low)
    above = math.hypot(fixed.upper - value, high - value)
    return with_implied_p(Estimate(value, value - below, value + above, level, "rechosen-mover"))
