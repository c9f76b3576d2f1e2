"""Which of a list of thresholds best meets the aims."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.inference.terms import Limit, Terms, goal_named
from sensspec.kernels.counting import Mask
from sensspec.measures.catalogue import NPV, OF_TABLE, SENSITIVITY, SPECIFICITY
from sensspec.measures.measure import TableMeasure
from sensspec.stats.distributions import Floats


def objective_of(terms: Terms, optimize: str | None) -> TableMeasure:
    """What to make best among the thresholds that qualify."""
    named = None if optimize is None else goal_named("optimize", optimize, OF_TABLE)
    if chosen := terms.cost or named:
        return chosen
    pushes_down = {limit.measure in (SENSITIVITY, NPV) for limit in terms.limits}
    if len(pushes_down) == 1:
        return SPECIFICITY if True in pushes_down else SENSITIVITY
    return OF_TABLE["youden"]


@dataclass(frozen=True)
class Search:
    """`cells` always holds TP, FP, FN and TN at thresholds from the strictest to the loosest."""

    terms: Terms
    objective: TableMeasure
    slack: float

    def qualifying(self, cells: Any) -> Mask:
        met = [limit.met_by(self._values(limit, cells), self.slack) for limit in self.terms.limits]
        return np.asarray(np.logical_and.reduce([np.ones(len(cells[0]), bool), *met]))

    def best(self, cells: Any, allowed: Mask | bool = True) -> NDArray[np.intp]:
        """The positions of the best thresholds that qualify, the most sensitive last."""
        found = _unbeaten(cells, np.flatnonzero(self.qualifying(cells) & allowed))
        merit = self.merit([cell[found] for cell in cells])
        top = merit.max(initial=-np.inf)
        scale = sum(self.objective.costs) if self.objective.costs else 1.0
        tie = self.slack * max(abs(top), scale) if np.isfinite(top) else 0.0
        return found.compress(merit >= top - tie)

    def merit(self, cells: Any) -> Floats:
        values = self.objective.at(self.terms.prevalence).of(cells)
        values = values if self.objective.better == "higher" else -values
        return np.where(np.isnan(values), -np.inf, values)

    def nearest(self, cells: Any) -> int:
        """The threshold whose worst shortfall is least."""
        found, total = _unbeaten(cells, np.arange(len(cells[0]))), sum(cell[0] for cell in cells)
        shortfalls = [
            limit.shortfall(self._values(limit, cells)) / (total if limit.in_cases else 1)
            for limit in self.terms.limits
        ]
        largest = np.nan_to_num(np.max(shortfalls, axis=0)[found], nan=np.inf)
        return int(found[largest <= largest.min() + self.slack][-1])

    def _values(self, limit: Limit, cells: Any) -> Floats:
        assert isinstance(limit.measure, TableMeasure)
        if limit.in_cases:
            return np.asarray(sum(cells[cell] for cell in limit.measure.hits))
        return limit.measure.at(self.terms.prevalence).of(cells)


def _unbeaten(cells: Any, positions: NDArray[np.intp]) -> NDArray[np.intp]:
    """Leave out thresholds that another beats on one count and equals on the other."""
    positions = positions.compress(np.diff(cells[0][positions], prepend=-1) > 0)
    return positions.compress(np.diff(cells[1][positions], append=np.inf) > 0)
