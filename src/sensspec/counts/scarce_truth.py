"""Tables whose shares are not those of counted cases: partly verified ones, and published rates."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.table import FN, FP, POSITIVES, TN, TP, Cells, Table, among
from sensspec.design.sample import Sample
from sensspec.kernels.counting import Codes, Mask
from sensspec.stats.distributions import Floats
from sensspec.values.checks import Direction, Threshold

CALLS = (TP, FP), (FN, TN)
FLAGGED_CELLS = CALLS[0]


class Calls(NamedTuple):
    """The numbers of positive calls (`flagged`) and of negative calls (`cleared`)."""

    flagged: int
    cleared: int


def table_of_calls(flagged: Mask, sample: Sample) -> Table:
    """Return a table of cases whose truth plays no part: they stand in it as positives."""
    return Table(np.where(flagged, np.uint8(TP), np.uint8(FN)), sample)


def calls_in(table: Table) -> Calls:
    return Calls(*map(table.cases_in, CALLS))


class PartlyVerified(Table):
    """A table under partial verification: `counts` of verified cases, and `unverified` calls.

    Within each call the verified cases are taken as a random sample, so the `masses` weigh them up
    to all the cases of that call (Begg and Greenes 1983). They are NaN for a call of which no case
    was verified. Scores were called at a `threshold`, in a `direction`, and `weighed_curve` makes
    the curve of the verified ones after the same weighing.

    It is made from each entry's `cell`, which counts only for the call unless it `is_verified`.
    """

    def __init__(
        self,
        cell: Codes,
        is_verified: Mask,
        sample: Sample,
        threshold: Threshold | None = None,
        direction: Direction | None = None,
        weighed_curve: Callable[[], Curve] | None = None,
    ) -> None:
        kind, self.everyone = sample.pooled(cell + np.uint8(4) * ~is_verified, 8)
        self._cell, self._known = kind % 4, kind < 4
        self._flagged = among(self._cell, FLAGGED_CELLS)
        self.verified = Table(kind[self._known], self.everyone.take(self._known))
        super().__init__(self.verified.cell, self.verified.sample)
        self.threshold, self.direction = threshold, direction
        self.all_calls = table_of_calls(self._flagged, self.everyone)
        self.checked, self.calls = calls_in(self), calls_in(self.all_calls)
        self.unverified = Calls(*(a - b for a, b in zip(self.calls, self.checked, strict=True)))
        self.curve = None if weighed_curve is None or self.unchecked_calls else weighed_curve()

    @property
    def unverified_calls(self) -> Table:
        return table_of_calls(self._flagged[~self._known], self.everyone.take(~self._known))

    @cached_property
    def masses(self) -> Floats:
        every, checked = (
            x.masses.reshape(2, 2).sum(axis=1) for x in (self.all_calls, self.verified)
        )
        pairs = zip(every.tolist(), checked.tolist(), strict=True)
        weights = [(whole / part if part else math.nan) if whole else 0.0 for whole, part in pairs]
        return np.asarray(np.repeat(weights, 2) * self.verified.masses)

    @property
    def proportions(self) -> list[tuple[Mask, Mask]]:
        """The numerator and denominator of three proportions, as masks of `everyone`.

        They are the share flagged, and the share truly positive in each call's verified cases.
        """
        flagged, known, positive = self._flagged, self._known, among(self._cell, POSITIVES)
        everyone = np.ones(len(flagged), bool)
        return [(flagged, everyone), (positive, known & flagged), (positive, known & ~flagged)]

    @property
    def unchecked_calls(self) -> list[str]:
        """The kinds of call that occur, and of which no case was verified."""
        kinds = zip(("positive", "negative"), self.calls, self.checked, strict=True)
        return [kind for kind, every, checked in kinds if every and not checked]

    def plain_for(self, hits: Cells, within: Cells) -> Table | None:
        """Return the table in which this proportion needs no correction, if there is one."""
        if within in CALLS:
            return self.verified
        if hits == FLAGGED_CELLS:
            return self.all_calls
        return None


def lacks_a_call(table: Table) -> bool:
    """Return whether the truth of one kind of call is wholly unknown."""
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
