"""Whether the groups of a report differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sensspec.jobs.contrasts import effective_counts
from sensspec.jobs.standing import Area, Rate, Standing, standings
from sensspec.jobs.summary import Summary
from sensspec.sources.grouping import GroupKey
from sensspec.stats.differences import miettinen_nurminen, wald_difference
from sensspec.stats.distributions import critical_value
from sensspec.stats.estimate import Estimate
from sensspec.stats.homogeneity import overlap, same_proportion, same_value
from sensspec.tables.measures import MEASURES
from sensspec.tables.roc import Roc
from sensspec.tables.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Group(Summary):
    by: GroupKey


@dataclass(frozen=True)
class WorseGroup:
    """A group whose `value` is shown to be lower than that of the `rest` taken together."""

    by: GroupKey
    value: float
    rest: float
    p_adjusted: float


@dataclass(frozen=True, kw_only=True)
class GroupDifference:
    """A test that a measure is the same in all groups, and the `gap` from lowest to highest.

    The gap is the largest of many, so its interval is widened for the number of pairs of groups.
    It leaves out the groups that are `too_small`, if two others remain. Rows with no group value
    take no part in any of this.
    """

    p: float
    method: str | None = None
    gap: Estimate | None = None
    highest: GroupKey | None = None
    lowest: GroupKey | None = None
    note: str | None = None
    worse: tuple[WorseGroup, ...] = ()
    too_small: tuple[GroupKey, ...] = ()
    _standing: Standing = field(repr=False, compare=False)


def _is_named(key: GroupKey) -> bool:
    return not any(value is None or value == "" for value in key.values())


def group_differences(groups: Sequence[Group], settings: Settings) -> dict[str, GroupDifference]:
    first = groups[0]
    names = ["sensitivity", "specificity"] if first.counts is not None else []
    names += ["accuracy"] if first.matrix is not None else []
    names += ["auc"] if first.direction is not None else []
    members = {
        name: [_member(group, name) if _is_named(group.by) else None for group in groups]
        for name in names
    }
    return {
        name: _difference(groups, members[name], standing, settings)
        for name, standing in standings(members, settings.level).items()
    }


def _member(group: Group, name: str) -> Rate | Area:
    if name == "auc":
        return Area(next(iter(group._curves.values())), group.measures[name])
    table = group.counts if group.matrix is None else group.matrix._right_and_wrong()
    assert table is not None
    return Rate(table, MEASURES[name], group.measures[name])


def _difference(
    groups: Sequence[Group],
    members: Sequence[Rate | Area | None],
    standing: Standing,
    settings: Settings,
) -> GroupDifference:
    found = GroupDifference(
        p=math.nan,
        note="fewer than two groups have an interval for it",
        worse=tuple(
            WorseGroup(groups[i].by, standing.values[i], *lag) for i, lag in standing.worse.items()
        ),
        too_small=tuple(groups[i].by for i in sorted(standing.too_small)),
        _standing=standing,
    )
    tested = {i: m for i, m in enumerate(members) if m and not math.isnan(m.estimate.lower)}
    if len(tested) < 2:
        return found
    order = sorted(tested, key=standing.values.__getitem__)
    large = [i for i in order if i not in standing.too_small]
    judged = large if len(large) > 1 else order
    gap_level = 1 - (1 - settings.level) / math.comb(len(judged), 2)
    everyone, ends = [tested[i] for i in order], (tested[judged[-1]], tested[judged[0]])
    test: Any = _test_areas if isinstance(ends[0], Area) else _test_rates
    p, method, gap = test(everyone, ends, settings.seed, gap_level)

    named = sum(member is not None for member in members)
    notes = ["the rows with no group value"] if named < len(members) else []
    if skipped := named - len(tested):
        notes.append(f"{skipped} of {named} groups, which have no interval for it")
    return replace(
        found,
        p=p,
        method=method,
        gap=replace(gap, level=settings.level, p=None, p_exact=None),
        highest=groups[judged[-1]].by,
        lowest=groups[judged[0]].by,
        note=f"leaves out {' and '.join(notes)}" if notes else None,
    )


def _test_rates(
    rates: Sequence[Rate], ends: tuple[Rate, Rate], seed: int, gap_level: float
) -> tuple[float, str, Estimate]:
    counts = np.array([rate.counts for rate in rates])
    hits, sizes = counts.T / overlap([rate.moves for rate in rates])
    p, method = same_proportion(hits, sizes, whole=rates[0].table._entries.sample.plain, seed=seed)
    pair = np.array([effective_counts(end.table, end.measure, gap_level) for end in ends])
    (x1, n1), (x2, n2) = pair / overlap([end.moves for end in ends])
    return p, method, miettinen_nurminen(x1, n1, x2, n2, gap_level)


def _test_areas(
    areas: Sequence[Area], ends: tuple[Area, Area], seed: int, gap_level: float
) -> tuple[float, str, Estimate]:
    variances = np.array([_variance(area.curve) for area in areas])
    p = same_value(
        [area.estimate.value for area in areas],
        variances * overlap([area.moves for area in areas]),
        [area.curve._auc_error_bound for area in areas],
    )
    high, low = (end.curve for end in ends)
    variance = (_variance(high) + _variance(low)) * overlap([end.moves for end in ends])
    value, bias = high._area.value - low._area.value, high._auc_error_bound + low._auc_error_bound
    return p, "cochran-q", wald_difference(value, variance, gap_level, high._variance_name, bias)


def _variance(curve: Roc) -> float:
    """A perfect AUC shows no variance, and must not drop out: take it from its interval."""
    if curve._area.variance > 0:
        return curve._area.variance
    auc = curve._auc_as_grouped(Settings())
    return (max(auc.value - auc.lower, auc.upper - auc.value) / critical_value(auc.level)) ** 2
