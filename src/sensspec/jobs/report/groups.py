"""Whether the groups of a report differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sensspec.jobs.contrasts import effective_counts
from sensspec.jobs.summary import Summary
from sensspec.sources.grouping import GroupKey
from sensspec.stats.differences import miettinen_nurminen, wald_difference
from sensspec.stats.distributions import critical_value
from sensspec.stats.estimate import Estimate
from sensspec.stats.homogeneity import Moves, overlap, same_proportion, same_value
from sensspec.tables.clustered_roc import ClusteredRoc
from sensspec.tables.estimation import among
from sensspec.tables.measure import Measure
from sensspec.tables.measures import MEASURES
from sensspec.tables.roc import Roc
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
    tested = [group for group in groups if not math.isnan(group.measures[name].lower)]
    if len(tested) < 2:
        return GroupDifference(math.nan, note="fewer than two groups have an interval for it")
    tested.sort(key=lambda group: group.measures[name].value)
    level = settings.level
    adjusted = 1 - (1 - level) / math.comb(len(tested), 2)
    test = _test_areas if name == "auc" else _test_proportions
    p, method, gap = test(tested, name, settings, adjusted)
    gap = replace(gap, level=level, p=None, p_exact=None)
    skipped = len(groups) - len(tested)
    note = f"leaves out {skipped} of {len(groups)} groups, which have no interval for it"
    return GroupDifference(p, method, gap, tested[-1].by, tested[0].by, note if skipped else None)


def _test_proportions(
    groups: Sequence[Group], name: str, settings: Settings, gap_level: float
) -> tuple[float, str, Estimate]:
    tables, measure = [_table(group) for group in groups], MEASURES[name]
    counts = np.array([effective_counts(table, measure, settings.level) for table in tables])
    moves = [_moves(table, measure) for table in tables]
    hits, sizes = counts.T / overlap(moves)
    whole = tables[0]._entries.sample.plain
    p, method = same_proportion(hits, sizes, whole=whole, seed=settings.seed)
    ends = np.array([effective_counts(tables[end], measure, gap_level) for end in (-1, 0)])
    (x1, n1), (x2, n2) = ends / overlap([moves[-1], moves[0]])
    return p, method, miettinen_nurminen(x1, n1, x2, n2, gap_level)


def _moves(table: TwoByTwo, measure: Measure) -> Moves:
    cell, sample = table._entries.cell, table._entries.sample
    within = among(cell, measure.within)
    apart = (among(cell, measure.hits) - table._value(measure)) * within
    return Moves(sample.cluster, sample.mass * apart / sample.mass[within].sum())


def _test_areas(
    groups: Sequence[Group], name: str, settings: Settings, gap_level: float
) -> tuple[float, str, Estimate]:
    curves = [curve for group in groups for curve in group._curves.values()]
    values, variances = [c._area.value for c in curves], np.array([_variance(c) for c in curves])
    moves = [c._moves if isinstance(c, ClusteredRoc) else Moves() for c in curves]
    p = same_value(values, variances * overlap(moves))
    variance = (variances[-1] + variances[0]) * overlap([moves[-1], moves[0]])
    gap = wald_difference(values[-1] - values[0], variance, gap_level, curves[0]._variance_name)
    return p, "cochran-q", gap


def _variance(curve: Roc) -> float:
    """A perfect AUC shows no variance, and must not drop out: take it from its interval."""
    if curve._area.variance > 0:
        return curve._area.variance
    auc = curve.auc()
    return (max(auc.value - auc.lower, auc.upper - auc.value) / critical_value(auc.level)) ** 2


def _table(group: Group) -> TwoByTwo:
    """The group's 2x2 table; for several classes, one of right and wrong calls."""
    if group.matrix is None:
        assert group.counts is not None
        return group.counts
    return group.matrix._right_and_wrong()
