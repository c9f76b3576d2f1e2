"""The 2x2 table of two classes, and what its errors cost."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sensspec.design.diagnostics import DesignDiagnostics
from sensspec.design.proportions import share_of
from sensspec.design.sample import Sample
from sensspec.kernels.counting import Codes, Mask
from sensspec.stats.distributions import Floats
from sensspec.values.checks import checked_total

TP, FP, FN, TN = range(4)
POSITIVES, NEGATIVES, EVERYONE = (TP, FN), (FP, TN), (TP, FP, FN, TN)
CELL_NAMES = ("tp", "fp", "fn", "tn")

Cells: TypeAlias = tuple[int, ...]
NOT_COUNTED: dict[Cells, str] = {
    POSITIVES: "the positives were not counted",
    NEGATIVES: "the negatives were not counted",
    (TN,): "true negatives are not counted",
}


class CaseCosts(NamedTuple):
    """The misclassification `cost` of one case of each entry of a `sample`."""

    cost: Floats
    truth: Mask
    sample: Sample


class Losses(NamedTuple):
    """The costs of one model's errors. `flagged` gives its positive calls lazily, as few ask."""

    prices: CaseCosts
    flagged: Callable[[], Mask]

    @property
    def each(self) -> Floats:
        """The cost that one case of each entry incurs: 0 where the call is right."""
        return np.where(self.flagged() != self.prices.truth, self.prices.cost, 0.0)


def cell_of(positive: Mask, flagged: Mask) -> Codes:
    """Return tP, FP, FN or TN for each entry."""
    return np.asarray((~flagged).view(np.uint8) * np.uint8(2) + (~positive).view(np.uint8))


def among(cell: Codes, cells: Cells) -> Mask:
    """Return a mask of the entries whose `cell` is one of `cells`."""
    return np.array([each in cells for each in range(4)])[cell]


class Table:
    """A 2x2 table: a `sample` whose entries each lie in one `cell`, with like ones added up.

    `counts` are whole cases, and `masses` the same after weighting. One class, or the true
    negatives alone, may be `uncounted`. Where the negatives are of several classes, `relative` is
    each cell's mean weight, with every case's weight taken over the mean of its own class.
    """

    losses: Losses | None = None  # where costs differ from case to case

    def __init__(
        self, cell: Codes, sample: Sample, uncounted: Cells = (), relative: Floats | None = None
    ) -> None:
        self.cell, self.sample = sample.pooled(cell, 4)
        self.counts = tuple(map(int, np.bincount(self.cell, self.sample.count, 4).tolist()))
        self.uncounted, self.weighted = uncounted, sample.weight is not None
        self.cases, self.relative_weights = sum(self.counts), relative
        checked_total(self.cases)

    @property
    def table(self) -> Self:
        return self

    @cached_property
    def masses(self) -> Floats:
        return np.bincount(self.cell, self.sample.mass, 4).astype(np.float64)

    def cases_in(self, cells: Cells) -> int:
        return sum(map(self.counts.__getitem__, cells))

    @property
    def has_both_classes(self) -> bool:
        return bool(self.cases_in(POSITIVES) and self.cases_in(NEGATIVES) and not self.uncounted)

    @property
    def only_call(self) -> str | None:
        """The result, "positive" or "negative", if every case has the same one."""
        tp, fp, fn, tn = self.masses
        if (tp + fp == 0) == (fn + tn == 0):
            return None
        return "positive" if fn + tn == 0 else "negative"

    @cached_property
    def degrees_of_freedom(self) -> float:
        """One less than the clusters of the class that has fewer; infinite without clusters."""
        if self.sample.plain:
            return math.inf
        positive = among(self.cell, POSITIVES)
        return self.sample.degrees_of_freedom_in(positive, ~positive)

    def effective(self, hits: Cells, within: Cells, level: float) -> tuple[float, float]:
        """Return the effective numerator and denominator of a proportion."""
        if self.sample.plain:
            return self.cases_in(hits), self.cases_in(within)
        hit, inside = among(self.cell, hits), among(self.cell, within)
        size = self.sample.effective_size(hit, inside, level)
        return (share_of(self.sample, hit, inside) * size if size else 0.0), size

    def effective_sizes(self, level: float) -> list[float]:
        """Return the effective sample sizes of the positives and of the negatives."""
        return [self.effective(side[:1], side, level)[1] for side in (POSITIVES, NEGATIVES)]

    def diagnostics(self, within: Cells = ()) -> list[DesignDiagnostics]:
        """Return the design diagnostics of the cases `within`, or else of each class with cases."""
        if not within:
            return DesignDiagnostics.of_classes(
                self.sample, among(self.cell, POSITIVES).astype(np.int8)
            )
        sample = self.sample.take(among(self.cell, within))
        return DesignDiagnostics.of_classes(sample, np.zeros(len(sample.count), np.int8))

    def case_masses(self, level: float) -> Floats:
        """Return, for each cell, the mass of one effective case of its true class."""
        if self.sample.plain:
            return np.ones(4)
        sizes, totals = self.effective_sizes(level), self.masses[:2] + self.masses[2:]
        if not self.sample.is_clustered:  # a few light errors must not pass for many cases
            sides = (among(self.cell, side) for side in (POSITIVES, NEGATIVES))
            sizes = [
                n and min(n, self.sample.kish_size(s)) for n, s in zip(sizes, sides, strict=True)
            ]
        each = [
            t / n if n else totals.sum() / sum(sizes) for t, n in zip(totals, sizes, strict=True)
        ]
        return np.array(each * 2)


def row_of_totals(counts: NDArray[Any]) -> int | None:
    """Return the one row, among three or more rows of counts, that is the sum of the others."""
    found = np.flatnonzero((2 * counts == counts.sum(axis=0)).all(axis=1))
    return int(found[0]) if len(found) == 1 and len(counts) > 2 else None
