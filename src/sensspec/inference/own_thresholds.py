"""Each model at its own best threshold, with differences that allow for that choice.

Thresholds that were fitted to the cases are noisy, and a test that takes them as given finds a
lead between equal models far too often. So each draw of the cases chooses its thresholds again.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.models import Model, WithCurve, at_threshold
from sensspec.data.evidence import Evidence
from sensspec.inference.rechoosing import Rechosen, rechosen
from sensspec.inference.search import Search
from sensspec.inference.terms import Terms
from sensspec.measures.measure import TableMeasure
from sensspec.stats.differences import drawn_difference, with_implied_p
from sensspec.stats.distributions import (
    Floats,
    central_range,
    stretched,
    two_sided_p,
)
from sensspec.stats.estimate import Estimate


def of_tables(terms: Terms) -> Terms:
    """With only the requirements that a threshold can meet."""
    limits = (limit for limit in terms.limits if isinstance(limit.measure, TableMeasure))
    return replace(terms, limits=tuple(limits))


class OwnThresholds:
    """`evidence` has each model at its best threshold; or if none qualifies, at the nearest."""

    def __init__(self, scored: Evidence, terms: Terms, objective: TableMeasure) -> None:
        self._curves = curves = _curves(scored.models)
        self._search = Search(of_tables(terms), objective, max(x.slack for x in curves.values()))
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
        """A difference that took the thresholds as `fixed`, in all the cases or in a `part`.

        It never gets narrower, as the methods for a fixed table are the safer ones in few cases.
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
        lower, upper = stretched((fixed.lower, fixed.upper), found.lower, found.upper)
        if formula.is_share:
            lower, upper = max(lower, -1.0), min(upper, 1.0)
        p = max(fixed.p or 0, found.p or 0)
        return replace(found, lower=lower, upper=upper, p=p, note=fixed.note)


def _curves(models: Mapping[str, Model]) -> dict[str, Curve]:
    return {name: model.curve for name, model in models.items() if isinstance(model, WithCurve)}


def _by_draws(fixed: Estimate, draws: Floats) -> Estimate:
    """Beyond the last draw `p` follows the normal curve, so that it can be adjusted for many."""
    found = drawn_difference(fixed.value, [draws], fixed.level, "rechosen")
    draws = draws[np.isfinite(draws)]
    if len(draws) and (draws * fixed.value > 0).all() and (found.p or 0) < 1 - fixed.level:
        z = draws.mean() / spread if (spread := draws.std()) else math.inf
        return replace(found, p=min(found.p or 0, two_sided_p(z)))
    return found


def _with_spread(fixed: Estimate, draws: Floats) -> Estimate:
    """The draws vary only the thresholds, so their spread is added to the interval by MOVER."""
    value, level = fixed.value, fixed.level
    low, high = stretched((value, value), *central_range(draws, level))
    below = math.hypot(value - fixed.lower, value - low)
    above = math.hypot(fixed.upper - value, high - value)
    return with_implied_p(Estimate(value, value - below, value + above, level, "rechosen-mover"))
