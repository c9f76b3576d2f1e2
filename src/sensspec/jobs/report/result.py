"""The result of a report."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sensspec.counts.models import ManyClasses
from sensspec.counts.table import NOT_COUNTED, TN
from sensspec.data.groups import GroupKey
from sensspec.inference.groups import GroupDifference, group_difference, is_named
from sensspec.inference.standing import Member, Standing, member, standings
from sensspec.jobs.result import Result
from sensspec.jobs.summary import Summary
from sensspec.kernels.threads import LEAST_ROWS, in_threads
from sensspec.measures.catalogue import ACCURACY, MEASURES, OF_TABLE
from sensspec.measures.measure import Measure
from sensspec.output.frame import Row
from sensspec.prose.wording import group_name
from sensspec.stats.estimate import Estimate


@dataclass(frozen=True, eq=False, repr=False)
class Group(Summary):
    """The summary of one group, whose values in the columns are `by`."""

    by: GroupKey


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Report(Result, Summary):
    """How good a classifier or test is. The attributes are the keys of its JSON."""

    command = "report"

    groups: tuple[Group, ...]
    _name: str
    _all: bool

    __eq__, __hash__ = object.__eq__, object.__hash__

    @cached_property
    def group_differences(self) -> Mapping[str, GroupDifference] | Any:
        """With groups: for each headline measure, whether they differ and which are worse."""
        keys, settings = [group.by for group in self.groups], self._terms.settings
        return {
            measure.name: group_difference(keys, self._members[measure], standing, settings)
            for measure, standing in self._standings.items()
        } or None

    @cached_property
    def _members(self) -> dict[Measure, list[Member | None]]:
        model = self._model
        wanted = [m for m in MEASURES.values() if m.headline]
        if isinstance(model, ManyClasses):
            wanted = [ACCURACY, OF_TABLE["balanced_accuracy"], *wanted]
            # Each group's matrix is drawn hundreds of times, which threads can share.
            in_threads(lambda each: each.measures.get("balanced_accuracy"), self.groups, LEAST_ROWS)

        def estimate(measure: Measure, group: Group) -> Estimate:
            """Of two classes, it spares thousands of groups the list of all their measures."""
            if isinstance(model, ManyClasses):
                return group.measures[measure.name]
            return measure.estimate(group._model, self._terms.settings)

        return {
            m: [
                member(m, g._model, estimate(m, g)) if is_named(g.by) else None for g in self.groups
            ]
            for m in wanted
            if self.groups and m.name in self.measures
            if self.measures[m.name].note != NOT_COUNTED[TN,]
        }

    @cached_property
    def _standings(self) -> dict[Measure, Standing]:
        return standings(self._members, self._terms.settings.level)

    def _rows(self, **place: Any) -> Iterator[Row]:
        yield from Summary._rows(self)
        for group in self.groups:
            yield from group._rows(group=group_name(group.by))
