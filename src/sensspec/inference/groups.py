"""Whether groups differ in a measure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sensspec.data.groups import GroupKey
from sensspec.inference.standing import Member, Standing, counted_rates
from sensspec.measures.settings import Settings
from sensspec.stats.differences import miettinen_nurminen, wald_difference
from sensspec.stats.estimate import Estimate
from sensspec.stats.homogeneity import overlap, same_proportion, same_value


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
    p, method = _test_all([tested[i] for i in order], settings)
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
    shared = overlap([each.influence for each in members])
    if rates := counted_rates(members):
        hits, sizes = np.array([rate.effective(settings.level) for rate in rates]).T / shared
        return same_proportion(hits, sizes, whole=rates[0].table.sample.plain, seed=settings.seed)
    values, biases = np.array([(m.estimate.value, m.bias) for m in members]).T
    down, up = np.array([m.errors_for_groups(settings) for m in members]).T * math.sqrt(shared)
    method = "cochran-q-mover" if members[0].method == "mover" else "cochran-q"
    return same_value(values, (down, up), biases), method


def _gap(high: Member, low: Member, level: float, settings: Settings) -> Estimate:
    shared = overlap([high.influence, low.influence])
    if rates := counted_rates([high, low]):
        (x1, n1), (x2, n2) = np.array([rate.effective(level) for rate in rates]) / shared
        return miettinen_nurminen(x1, n1, x2, n2, level)
    value, bias = high.estimate.value - low.estimate.value, high.bias + low.bias
    (high_down, high_up), (low_down, low_up) = (m.errors_for_groups(settings) for m in (high, low))
    narrower, wider = (
        wald_difference(value, math.hypot(*errors) ** 2 * shared, level, high.method, bias)
        for errors in ((high_down, low_up), (high_up, low_down))
    )
    return replace(narrower, upper=wider.upper if high_up or low_down else value)
