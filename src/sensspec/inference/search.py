"""Which of a list of thresholds best meets the aims."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.errors import InputError, option
from sensspec.inference.terms import Limit, Terms, goal_named
from sensspec.kernels.counting import Mask
from sensspec.measures.catalogue import NPV, OF_TABLE, PPV, SENSITIVITY, SPECIFICITY
from sensspec.measures.measure import Measure, TableMeasure
from sensspec.stats.distributions import Floats

FLAGGED_SHARE = OF_TABLE["flagged_share"]
_COMPLEMENTS: dict[Measure, Measure] = {
    OF_TABLE["fnr"]: SENSITIVITY,
    OF_TABLE["fpr"]: SPECIFICITY,
    OF_TABLE["fdr"]: PPV,
    OF_TABLE["false_omission_rate"]: NPV,
}
_AGAINST_MISSES = SENSITIVITY, NPV, OF_TABLE["lr_negative"]
_AGAINST_ALARMS = SPECIFICITY, PPV, OF_TABLE["lr_positive"], FLAGGED_SHARE


def as_floor(limit: Limit) -> Limit:
    """A ceiling on a rate of errors as the floor that says the same; any other limit as it is."""
    if limit.is_floor or limit.measure not in _COMPLEMENTS:
        return limit
    floor = round(1 - limit.limit, 15)
    return replace(limit, measure=_COMPLEMENTS[limit.measure], limit=floor, is_floor=True)


def check_searchable(terms: Terms) -> None:
    """Refuse limits that no threshold moves, or that ask for a worse one."""
    for limit in terms.limits:
        measure, sign, other = limit.measure, *((">=", "<=") if limit.is_floor else ("<=", ">="))
        given = option("require", f"{limit.name}{sign}{limit.limit:g}")
        if limit.average:
            plain = option("require", f"{measure.name}{sign}{limit.limit:g}")
            fix = f"Give {plain}." if isinstance(measure, TableMeasure) else "Drop it."
            raise InputError(f"{given} is an average, and a threshold is for one class. {fix}")
        if not isinstance(measure, TableMeasure) or measure is OF_TABLE["prevalence"]:
            raise InputError(
                f"{given} does not depend on the threshold. Drop it here, and give it to check."
            )
        if measure is terms.cost:
            raise InputError(
                f"The threshold is chosen for the least cost, so {given} cannot move it. Drop it "
                "here, and give it to check."
            )
        if limit.is_floor != (measure.better == "higher"):
            turned = option("require", f"{limit.name}{other}{limit.limit:g}")
            raise InputError(
                f"{given} could be met by making more errors. Drop it, or give {turned}."
            )


def objective_of(terms: Terms, optimize: str | None) -> TableMeasure:
    """What to make best among the thresholds that qualify."""
    named = None if optimize is None else goal_named("optimize", optimize, OF_TABLE)
    if chosen := terms.cost or named:
        return chosen
    limited = {as_floor(limit).measure for limit in terms.limits}
    misses, alarms = (bool(limited & {*kind}) for kind in (_AGAINST_MISSES, _AGAINST_ALARMS))
    if misses != alarms:
        return SPECIFICITY if misses else SENSITIVITY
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
