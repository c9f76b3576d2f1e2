"""What a measure of a 2x2 table is. The measures themselves are declared in `measures`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from sensspec.stats.distributions import Floats

TP, FP, FN, TN = range(4)
POSITIVES, NEGATIVES = (TP, FN), (FP, TN)
CELL_NAMES = ("tp", "fp", "fn", "tn")

Cells: TypeAlias = tuple[int, ...]
Formula: TypeAlias = Callable[[Any, Any, Any, Any], Any]


@dataclass(frozen=True)
class Measure:
    """One declaration, from which the method, the outputs and the documentation all follow.

    A proportion has `hits` among its cases `within`, and a `phrase` that follows "3 of 4". A
    ratio has the `powers` of the cells, and of the class totals, that multiply up to it.
    """

    name: str
    title: str
    meaning: str
    written: str
    formula: Formula
    undefined: str
    better: Literal["higher", "lower"] | None
    aliases: tuple[str, ...] = ()
    source: str = ""
    hits: Cells = ()
    within: Cells = ()
    phrase: str = ""
    powers: tuple[tuple[Cells, int], ...] = ()

    @property
    def worst(self) -> float:
        """What an average counts for a class where only the predictions leave this undefined."""
        if self.better == "lower":
            return math.inf if self.powers else 1.0
        return 0.0

    def of(self, cells: Any) -> Floats:
        """The measure of TP, FP, FN and TN, which may be arrays; NaN where it is undefined."""
        with np.errstate(all="ignore"):
            return np.asarray(self.formula(*(np.asarray(cell, np.float64) for cell in cells)))

    @property
    def of_one_class(self) -> bool:
        """Whether it looks at one true class only, and so does not depend on prevalence."""
        return self.within in (POSITIVES, NEGATIVES)

    @property
    def depends_on_prevalence(self) -> bool:
        of_rates = self.name in ("balanced_accuracy", "youden", "corner_distance")
        return not (self.of_one_class or self.powers or of_rates)

    def at(self, prevalence: float | None) -> Self:
        """The measure in a population with another prevalence and the same error rates."""
        if prevalence is None or not self.depends_on_prevalence:
            return self

        def formula(tp: Any, fp: Any, fn: Any, tn: Any) -> Any:
            ill, well = prevalence / (tp + fn), (1 - prevalence) / (fp + tn)
            return self.formula(tp * ill, fp * well, fn * ill, tn * well)

        return replace(self, formula=formula, hits=(), within=())


def expected_cost(cost_fn: float, cost_fp: float) -> Measure:
    return Measure(
        "expected_cost",
        "Expected cost",
        "the mean cost of errors for one case",
        "(cost_fn FN + cost_fp FP) / N",
        lambda tp, fp, fn, tn: (cost_fn * fn + cost_fp * fp) / (tp + fp + fn + tn),
        "there are no cases",
        "lower",
    )
