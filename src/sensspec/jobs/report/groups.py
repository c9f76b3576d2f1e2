"""Whether the groups of a report differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sensspec.jobs.contrasts import auc_difference, effective_counts, unpaired_difference
from sensspec.jobs.summary import Summary
from sensspec.sources.grouping import GroupKey
from sensspec.stats.estimate import Estimate
from sensspec.stats.homogeneity import same_proportion, same_value
from sensspec.tables.measures import MEASURES
from sensspec.tables.settings import Settings
from sensspec.tables.two_by_two import TwoByTwo


@dataclass(frozen=True, kw_only=True)
class Group(Summary):
    by: GroupKey


@dataclass(frozen=True)
class GroupDifference:
    """A test that a measure is the same in all groups, and the `gap` from lowest to highest.

    The gap is the largest of many, so its interval is widened for the number of pairs of groups.
    """

    p: float
    method: str | None = None
    gap: Estimate | None = None
    highest: GroupKey | None = None
    lowest: GroupKey | None = None
    note: str | None = None


def group_differences(groups: Sequence[Group], settings: Settings) -> dict[str, GroupDifference]:
    first = groups[0]
    names = ["sensitivity", "specificity"] * (first.counts is not None)
    names += ["accuracy"] * (first.matrix is not None)
    names += ["auc"] * (first.direction is not None)
    return {name: _difference(name, groups, settings) for name in names}


def _difference(name: str, groups: Sequence[Group], settings: Settings) -> GroupDifference:
    tested = [group for group in groups if _is_testable(group, name)]
    if len(tested) < 2:
        return GroupDifference(math.nan, note="fewer than two groups show how much it varies")
    tested.sort(key=lambda group: group.measures[name].value)
    lowest, highest, level = tested[0], tested[-1], settings.level
    adjusted = 1 - (1 - level) / math.comb(len(tested), 2)
    if name == "auc":
        curves = [curve for group in tested for curve in group._curves.values()]
        values, variances = [c._area.value for c in curves], [c._area.variance for c in curves]
        p, method = same_value(values, variances), "cochran-q"
        gap = auc_difference((curves[-1], curves[0]), ("", ""), None, adjusted)
    else:
        tables, measure = [_table(group) for group in tested], MEASURES[name]
        hits, sizes = zip(*(effective_counts(t, measure, level) for t in tables), strict=True)
        whole = tables[0]._entries.sample.plain
        p, method = same_proportion(hits, sizes, whole=whole, seed=settings.seed)
        gap = unpaired_difference(tables[-1], tables[0], measure, adjusted)
    gap = replace(gap, level=level, p=None, p_exact=None)
    skipped = len(groups) - len(tested)
    note = (
        f"leaves out {skipped} of {len(groups)} groups that have too few cases" if skipped else None
    )
    return GroupDifference(p, method, gap, highest.by, lowest.by, note)


def _is_testable(group: Group, name: str) -> bool:
    if math.isnan(group.measures[name].lower):
        return False
    return name != "auc" or all(curve._area.variance > 0 for curve in group._curves.values())


def _table(group: Group) -> TwoByTwo:
    """The group's 2x2 table; for several classes, one of right and wrong calls."""
    if group.matrix is None:
        assert group.counts is not None
        return group.counts
    return group.matrix._right_and_wrong()
