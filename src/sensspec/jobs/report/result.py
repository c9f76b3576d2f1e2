"""The result of a report."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sensspec.counts.models import ManyClasses, ManyLabels, WithCurve, WithTable
from sensspec.counts.table import NOT_COUNTED, TN
from sensspec.data.groups import GroupKey, period_of
from sensspec.inference.groups import (
    ComparisonWithRest,
    Contrast,
    GroupDifference,
    GroupEstimate,
    compare_with_rest,
    group_difference,
    group_estimate,
    is_named,
)
from sensspec.inference.over_time import Change, Course, changes_of, is_bounded
from sensspec.jobs.result import Result
from sensspec.jobs.summary import AtPrevalence, Point, Summary
from sensspec.kernels.threads import LEAST_ROWS, in_threads
from sensspec.measures.averages import Averaged
from sensspec.measures.catalogue import ACCURACY, OF_TABLE
from sensspec.measures.measure import Measure
from sensspec.output.frame import Row, estimate_rows
from sensspec.prose.wording import group_name
from sensspec.stats.estimate import Estimate
from sensspec.tables.two_by_two import TwoByTwo


@dataclass(frozen=True, eq=False, repr=False)
class Group(Summary):
    """The summary of one group, whose values in the columns are `by`.

    With a reference group, `against_reference` has a difference and a ratio for each shown measure.
    """

    by: GroupKey
    against_reference: Mapping[str, Contrast] | Any = None


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Report(Result, Summary):
    """How good a classifier or test is. The attributes are the keys of its JSON."""

    command = "report"

    groups: tuple[Group, ...]
    reference_group: GroupKey | Any = None
    _name: str
    _all: bool
    _show: tuple[Measure, ...] = ()

    __eq__, __hash__ = object.__eq__, object.__hash__

    @cached_property
    def counts(self) -> TwoByTwo | Any:
        """The 2x2 table of the cases that have a truth; None where there is no such table."""
        return Point(self._model, self._analysis).counts if self.input.has_total else None

    def _measures(self) -> dict[str, Estimate | Callable[[], Estimate]]:
        return super()._measures() if self.input.has_total else {}

    @cached_property
    def at_prevalence(self) -> AtPrevalence | Any:
        """What to expect at the `prevalence`, if one was given."""
        return Point(self._model, self._analysis).at_prevalence if self.input.has_total else None

    @cached_property
    def group_differences(self) -> Mapping[str, GroupDifference] | Any:
        """With groups: for each shown measure, whether they differ and which are worse."""
        keys, settings = [group.by for group in self.groups], self._analysis.settings
        return {
            measure.name: group_difference(
                keys, self._group_estimates[measure], comparison, settings
            )
            for measure, comparison in self._against_rest.items()
        } or None

    @cached_property
    def changes(self) -> Mapping[str, Change] | Any:
        """With periods: for each shown measure, whether it has changed, and since when."""
        periods, settings = [period_of(group.by) for group in self.groups], self._analysis.settings
        if not any(periods):
            return None
        courses = []
        for measure in filter(is_bounded, self._group_estimates):
            known = zip(periods, self._group_estimates[measure], self.groups, strict=True)
            dated = ((x, y.estimate if y else estimate_of(measure, z)) for x, y, z in known if x)
            courses.append(Course.of(measure, dated, settings.level))
        return changes_of(courses, settings.seed)

    @cached_property
    def _group_estimates(self) -> dict[Measure, list[GroupEstimate | None]]:
        """Each group's estimate of each measure shown; None for a group with a missing value."""
        if not self.groups:
            return {}
        shown = self._show or self._headline()

        def estimates(group: Group) -> list[GroupEstimate | None]:
            named = is_named(group.by)
            return [
                group_estimate(m, group._model, estimate_of(m, group), self._analysis.settings)
                if named
                else None
                for m in shown
            ]

        # Each group's matrix is drawn hundreds of times, which threads can share.
        work = LEAST_ROWS if isinstance(self._model, ManyClasses) else 0
        found = in_threads(estimates, self.groups, work)
        return {measure: [each[i] for each in found] for i, measure in enumerate(shown)}

    def _headline(self) -> tuple[Measure, ...]:
        wanted = self._analysis.headline
        if isinstance(self._model, ManyLabels):
            return tuple(
                Averaged.of(m, "macro") for m in wanted if m.name in self.averages["macro"]
            )
        if isinstance(self._model, ManyClasses):
            wanted = [ACCURACY, OF_TABLE["balanced_accuracy"], *wanted]
            wanted = [self._analysis.named(ACCURACY)] if self._analysis.agreement else wanted
        known = self.measures if self.input.has_total else self.groups[0].measures
        return tuple(
            m for m in wanted if m.name in known and known[m.name].note != NOT_COUNTED[TN,]
        )

    @cached_property
    def _against_rest(self) -> dict[Measure, ComparisonWithRest]:
        return compare_with_rest(self._group_estimates, self._analysis.settings.level)

    def _rows(self, **place: Any) -> Iterator[Row]:
        yield from Summary._rows(self)
        for name, change in (self.changes or {}).items():
            sides = {"before": change.before, "after": change.after} if change.since else {}
            yield from estimate_rows(sides, f"{name}_{{}}_change", group=change.since)
        for group in self.groups:
            yield from group._rows(group=group_name(group.by), by=group.by)
            for name, contrast in (group.against_reference or {}).items():
                place = {
                    "group": group_name(group.by),
                    "by": group.by,
                    "threshold": group.threshold,
                }
                yield from estimate_rows(vars(contrast), f"{name}_{{}}_to_reference", **place)


def estimate_of(measure: Measure, summary: Summary) -> Estimate:
    found: Estimate
    if isinstance(measure, Averaged):
        found = summary.averages[measure.kind][measure.base.name]
    elif isinstance(summary._model, WithTable | WithCurve) and measure.headline:
        # This spares thousands of groups the list of all their measures.
        found = measure.estimate(summary._model, summary._analysis.settings)
    else:
        found = summary.measures[measure.name]
    return found


def names_of_measures(summary: Summary) -> list[str]:
    """Return the name of every measure that `estimate_of` can look up."""
    averages = summary.averages or {}
    return [*summary.measures, *(f"{kind}_{x}" for kind, each in averages.items() for x in each)]
