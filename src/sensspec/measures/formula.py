"""The arithmetic of a measure of a 2x2 table."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.table import FN, FP, NEGATIVES, POSITIVES, TN, TP, Cells, Table, among
from sensspec.kernels.counting import Codes
from sensspec.stats.distributions import Floats
from sensspec.stats.estimate import Statistic


class Masses(NamedTuple):
    """The four cells, each one number or an array of them."""

    tp: Any
    fp: Any
    fn: Any
    tn: Any


@dataclass(frozen=True, kw_only=True)
class Formula:
    """A function of the four cells, with what its form says about its interval.

    undefined:  when it has no value, in words.
    hits:       of a proportion, the cells that count, among those `within`.
    powers:     of a ratio, the sums of cells whose powers multiply up to it.
    of_rates:   it follows from sensitivity and specificity alone.
    of_matrix:  its form for a whole matrix, if that is not its mean over the classes: a function
                of each class's cells, or another formula to average.
    """

    function: Callable[[Masses], Any]
    undefined: str
    better: Literal["higher", "lower"] | None
    hits: Cells = ()
    within: Cells = ()
    powers: tuple[tuple[Cells, int], ...] = ()
    of_rates: bool = False
    of_matrix: "Callable[[Floats], Floats] | Formula | None" = None

    def of(self, cells: Any) -> Floats:
        """Evaluate the formula on TP, FP, FN and TN, which may be arrays; NaN if undefined."""
        with np.errstate(all="ignore"):
            return np.asarray(self.function(Masses(*(np.asarray(c, np.float64) for c in cells))))

    def of_table(self, table: Table, prevalence: float | None = None) -> float:
        if self.at(prevalence).needs(table.uncounted):
            return math.nan
        # Scaling by a power of two is exact, and keeps products of huge weights finite.
        scaled = np.ldexp(table.masses, -math.frexp(table.masses.sum())[1])
        return float(self.at(prevalence).of(scaled))

    def gradient(self, masses: Floats) -> Floats:
        """Return the change in the value for one more unit of mass in each cell."""
        if self.within:
            total = masses[list(self.within)].sum()
            hit, within = (among(np.arange(4), cells) for cells in (self.hits, self.within))
            return (hit - self.of(masses) * within) / total if total else np.zeros(4)
        step = 1e-7 * np.where(masses > 0, masses, masses[list(POSITIVES)].sum() or masses.sum())
        moved = self.of(masses[:, None] + np.diag(step)) - self.of(masses)
        return np.nan_to_num(moved / step, posinf=0, neginf=0)

    def statistic(self, cell: Codes, mass: NDArray[Any]) -> Statistic:
        """Return the measure of entries that each lie in one `cell`, with their influence."""
        masses = np.bincount(cell, mass, 4).astype(np.float64)
        return Statistic(float(self.of(masses)), self.gradient(masses).take(cell))

    def needs(self, cells: Cells) -> bool:
        """Return whether the formula has no value without these cells."""
        if not cells:
            return False
        return math.isnan(self.of([math.nan if cell in cells else 1 + cell for cell in range(4)]))

    @property
    def of_one_class(self) -> bool:
        """Whether it is a proportion of the positives, or of the negatives."""
        return self.within in (POSITIVES, NEGATIVES)

    @property
    def is_predictive(self) -> bool:
        """Whether it is a share of the positive calls, or of the negative ones."""
        return self.within in ((TP, FP), (FN, TN))

    @property
    def depends_on_prevalence(self) -> bool:
        return not (self.of_one_class or self.powers or self.of_rates)

    @property
    def worst(self) -> float:
        """The value that an average counts for a class whose predictions leave this undefined."""
        if self.better == "lower":
            return math.inf if self.powers else 1.0
        return 0.0

    def at(self, prevalence: float | None) -> Self:
        """Return the formula for a population with another prevalence and the same error rates."""
        if prevalence is None or not self.depends_on_prevalence:
            return self

        def reweighted(t: Masses) -> Any:
            ill, well = prevalence / (t.tp + t.fn), (1 - prevalence) / (t.fp + t.tn)
            return self.function(Masses(t.tp * ill, t.fp * well, t.fn * ill, t.tn * well))

        return replace(self, function=reweighted, hits=(), within=())


def share_of_class(cell: int) -> Formula:
    """Return the formula of one cell's share of its true class, such as sensitivity for TP."""
    within = POSITIVES if cell in POSITIVES else NEGATIVES

    def function(t: Masses) -> Any:
        return t[cell] / (t[within[0]] + t[within[1]])

    return Formula(function=function, undefined="", better=None, hits=(cell,), within=within)


def likelihood_ratio_powers(call: Cells) -> tuple[tuple[Cells, int], ...]:
    """Return the `powers` of a call's likelihood ratio: P(call | positive) / P(call | negative)."""
    return (call[:1], 1), (POSITIVES, -1), (call[1:], -1), (NEGATIVES, 1)
