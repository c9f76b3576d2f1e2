"""Whether groups differ in a measure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from sensspec.data.groups import GroupKey
from sensspec.design.shared_clusters import variance_factor
from sensspec.inference.standing import Member, Standing, counted_rates
from sensspec.measures.settings import Settings
from sensspec.stats.differences import P_STEPS, miettinen_nurminen, wald_difference
from sensspec.stats.distributions import boundary, critical_value, two_sided_p
from sensspec.stats.estimate import Estimate
from sensspec.stats.homogeneity import same_proportion, same_value

_LARGEST_Z = 40.0
_of_rates = lru_cache(maxsize=1 << 12)(miettinen_nurminen)  # many small groups share few tables


@dataclass(frozen=True)
class WorseGroup:
    """A group whose `value` is shown to be worse than that of the `rest` taken together."""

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


def is_named(key: GroupKey) -> bool:
    return not any(value is None or value == "" for value in key.values())


def group_difference(
    keys: Sequence[GroupKey],
    members: Sequence[Member | None],
    standing: Standing,
    settings: Settings,
) -> GroupDifference:
    worse = tuple(WorseGroup(keys[i], standing.values[i], *x) for i, x in standing.worse.items())
    small = tuple(keys[i] for i in sorted(standing.too_small))
    note = "fewer than two groups have an interval for it"
    found = GroupDifference(p=math.nan, note=note, worse=worse, too_small=small)
    tested = {i: m for i, m in enumerate(members) if m and not math.isnan(m.estimate.lower)}
    if len(tested) < 2:
        return found
    order = sorted(tested, key=standing.values.__getitem__)
    large = [i for i in order if i not in standing.too_small]
    judged = large if len(large) > 1 else order
    p, method = _test_all([tested[i].tested for i in order], settings)
    gap_level = 1 - (1 - settings.level) / math.comb(len(judged), 2)
    gap = _gap(tested[judged[-1]], tested[judged[0]], gap_level, settings)
    # Near the line, the gap's method and the test's can disagree. The cautious one then stands.
    if p >= 1 - settings.level:
        gap = replace(gap, lower=min(gap.lower, 0.0))
    elif len(tested) == 2 and gap.lower <= 0:
        p, method = gap.p or 1.0, str(gap.method)

    named = sum(each is not None for each in members)
    notes = ["the rows with no group value"] if named < len(members) else []
    if skipped := named - len(tested):
        notes.append(f"{skipped} of {named} groups, which have no interval for it")
    return replace(
        found,
        p=p,
        method=method,
        gap=replace(gap, level=settings.level, p=None, p_exact=None),
        highest=keys[judged[-1]],
        lowest=keys[judged[0]],
        note=f"leaves out {' and '.join(notes)}" if notes else None,
    )


def _test_all(members: Sequence[Member], settings: Settings) -> tuple[float, str]:
    shared = variance_factor([each.effects for each in members])
    if rates := counted_rates(members):
        hits, sizes = np.array([rate.effective(settings.level) for rate in rates]).T / shared
        return same_proportion(hits, sizes, whole=rates[0].table.sample.plain, seed=settings.seed)
    values, biases = np.array([(m.estimate.value, m.bias) for m in members]).T
    down, up = np.array([m.errors_for_groups(settings) for m in members]).T * math.sqrt(shared)
    return same_value(values, (down, up), biases), members[0].test


def _gap(high: Member, low: Member, level: float, settings: Settings) -> Estimate:
    return difference_between(high, low, level, settings, shared_by(high, low))


def shared_by(a: Member, b: Member) -> float:
    """The factor by which shared clusters change the variance of a difference."""
    return variance_factor([a.effects, b.effects])


def effective_counts(a: Member, b: Member, level: float, shared: float) -> list[float]:
    """The hits and cases of each of two counted rates; nothing for any other members."""
    rates = counted_rates([a, b])
    return [x / shared for rate in rates for x in rate.effective(level)] if len(rates) == 2 else []


def difference_between(
    a: Member, b: Member, level: float, settings: Settings, shared: float
) -> Estimate:
    """`a` minus `b`: Miettinen and Nurminen's for counted rates, and else MOVER."""
    if counts := effective_counts(a, b, level, shared):
        return _of_rates(*counts, level)
    value = a.estimate.value - b.estimate.value
    if math.isnan(value):
        return Estimate(value, level=level, note="both values are infinite", p=math.nan)
    if not any([*a.errors_for_groups(settings), *b.errors_for_groups(settings)]):
        return wald_difference(value, 0.0, level, a.method)

    def least(first: Member, second: Member, z: float) -> float:
        x, down, y, up = first.facing(second, z * math.sqrt(shared), settings)
        return -math.inf if math.isinf(y) else x - y - math.hypot(down, up)

    def differ(z: float) -> bool:
        return least(a, b, z) > 0 if value > 0 else least(b, a, z) > 0

    z, most = critical_value(level), a.measure.widest_gap
    p = two_sided_p(boundary(differ, *((z, _LARGEST_Z) if differ(z) else (0.0, z)), P_STEPS))
    limits = max(least(a, b, z), -most), min(-least(b, a, z), most)
    return Estimate(value, *limits, level, a.method, p=p if differ(0.0) else 1.0)
