"""The result of estimating a prevalence."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sensspec.data.groups import GroupKey
from sensspec.inference.prevalence import DOES_NOT_FIT, CasesToNarrow, PrevalenceStudy
from sensspec.jobs.result import Result
from sensspec.jobs.summary import Point
from sensspec.measures.catalogue import RATES, Estimates
from sensspec.options import Verified
from sensspec.output.frame import Row, estimate_rows
from sensspec.prose.wording import group_name
from sensspec.stats.estimate import Estimate
from sensspec.tables.two_by_two import TwoByTwo
from sensspec.values.checks import Direction, Threshold


def as_shown(prevalence: Estimate) -> Estimate:
    """Blank a prevalence that does not fit: its clipped 0 or 1 would mislead without the note."""
    return replace(prevalence, value=math.nan) if prevalence.note == DOES_NOT_FIT else prevalence


@dataclass(frozen=True, eq=False)
class GroupPrevalence:
    """The corrected and the apparent prevalence in the group whose values are `by`."""

    by: GroupKey
    prevalence: Estimate
    flagged_share: Estimate


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PrevalenceEstimate(Result):
    """How common a condition really is. The attributes are the keys of its JSON."""

    command = "prevalence"

    prevalence: Estimate
    flagged_share: Estimate
    verified: Verified
    groups: tuple[GroupPrevalence, ...]
    threshold: Threshold | Any
    direction: Direction | None
    _study: PrevalenceStudy
    _test: Point
    _rule: tuple[Threshold, Direction] | None

    @cached_property
    def measures(self) -> Estimates:
        """The test's `sensitivity` and `specificity`."""
        return Estimates({rate.name: self._test.measures[rate.name] for rate in RATES})

    @cached_property
    def counts(self) -> TwoByTwo | Any:
        """The table of the verified cases; None for known rates."""
        return self._test.counts

    @cached_property
    def to_halve(self) -> CasesToNarrow | Any:
        """The sample sizes that would halve the interval; None if there is none to go by."""
        return self._study.narrowing()

    def _rows(self) -> Iterator[Row]:
        own = {"prevalence": as_shown(self.prevalence), "flagged_share": self.flagged_share}
        yield from estimate_rows({**own, **self.measures}, threshold=self.threshold)
        for group in self.groups:
            shares = {name: as_shown(getattr(group, name)) for name in own}
            yield from estimate_rows(
                shares, group=group_name(group.by), by=group.by, threshold=self.threshold
            )
