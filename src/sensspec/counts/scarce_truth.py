"""Tables whose shares are not those of counted cases: partly verified ones, and published rates."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sensspec.counts.table import FN, FP, TN, TP, Cells, Table
from sensspec.stats.distributions import Floats
from sensspec.stats.sample import Sample
from sensspec.values.checks import Direction, Threshold

CALLS = (TP, FP), (FN, TN)
FLAGGED_CELLS = CALLS[0]


class Calls(NamedTuple):
    """So many cases that are called positive, and so many negative."""

    flagged: int
    cleared: int


def table_of_counts(tp: int, fp: int, fn: int, tn: int) -> Table:
    return Table(np.arange(4), Sample(np.array([tp, fp, fn, tn], np.int64)))


class PartlyVerified(Table):
    """The `counts` of the cases whose truth is known, and the calls of the `unverified` ones.

    Within each call the verified cases are taken as a random sample, so the `masses` weigh them up
    to all the cases of that call (Begg and Greenes 1983). They are NaN for a call of which no case
    was verified. Scores were called at a `threshold`, in a `direction`.
    """

    def __init__(
        self,
        verified: Table,
        unverified: Calls,
        threshold: Threshold | None = None,
        direction: Direction | None = None,
    ) -> None:
        super().__init__(verified.cell, verified.sample)
        self.verified, self.unverified = verified, unverified
        self.threshold, self.direction = threshold, direction
        self.checked = Calls(*map(self.cases_in, CALLS))
        self.calls = Calls(*(a + b for a, b in zip(self.checked, unverified, strict=True)))

    @cached_property
    def masses(self) -> Floats:
        pairs = zip(self.calls, self.checked, strict=True)
        weights = [
            (every / checked if checked else math.nan) if every else 0.0 for every, checked in pairs
        ]
        return np.asarray(np.repeat(weights, 2) * self.counts)

    @property
    def unchecked_calls(self) -> list[str]:
        """The kinds of call that occur, and of which no case was verified."""
        kinds = zip(("positive", "negative"), self.calls, self.checked, strict=True)
        return [kind for kind, every, checked in kinds if every and not checked]

    def plain_for(self, hits: Cells, within: Cells) -> Table | None:
        """The table in which this proportion needs no correction, if there is one."""
        if within in CALLS:
            return self.verified
        if hits == FLAGGED_CELLS:
            return table_of_counts(self.calls.flagged, 0, self.calls.cleared, 0)
        return None


def lacks_a_call(table: Table) -> bool:
    """Whether the truth of one kind of call is wholly unknown."""
    return isinstance(table, PartlyVerified) and bool(table.unchecked_calls)


class KnownRates(Table):
    """A sensitivity and a specificity that came without counts, and perhaps a `prevalence`.

    Without one the `masses` are those of even odds, which serve what does not depend on it.
    """

    def __init__(self, sensitivity: float, specificity: float, prevalence: float | None) -> None:
        super().__init__(np.arange(4), Sample(np.zeros(4, np.int64)))
        self.sensitivity, self.specificity, self.prevalence = sensitivity, specificity, prevalence

    @cached_property
    def masses(self) -> Floats:
        share = self.prevalence or 0.5
        rates = self.sensitivity, 1 - self.specificity, 1 - self.sensitivity, self.specificity
        return np.asarray(np.array([share, 1 - share] * 2) * rates)

    @property
    def has_both_classes(self) -> bool:
        return True
