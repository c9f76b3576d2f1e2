"""Holding the gaps between groups to a limit.

A pass needs every pair's gap to be shown smaller, so no pair's bound is adjusted: an
intersection-union test. Any one pair can fail it, so those bounds are widened for the pairs. A
pair's bounds come from the two groups' own, by MOVER (Zou and Donner 2008).
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sensspec.counts.models import Model, OverReaders, WithClassCurves, WithCurve
from sensspec.data.groups import GroupKey
from sensspec.design.shared_clusters import Correlations
from sensspec.inference.analysis import Limit
from sensspec.inference.groups import group_estimate, is_named
from sensspec.inference.requirements import Basis, Judge, Requirement, by_root_law
from sensspec.measures.measure import CurveMeasure, far_bounds
from sensspec.measures.settings import Settings
from sensspec.stats.distributions import Floats
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import given_percent

NO_GROUP = "leaves out the rows with no group value"


class _Gap(NamedTuple):
    """One group's value minus another's, with the bounds to fail by and to pass by."""

    high: int
    low: int
    value: float
    lower: float
    upper: float


def hold_gap(
    judge: Judge, limit: Limit, groups: Sequence[tuple[GroupKey, Model]], clusters: int | None
) -> Requirement:
    """The judge's `places` are the classes. The sample has so many `clusters`, if any."""
    settings, there = judge.analysis.settings, judge.analysis.prevalence
    named = [(key, model) for key, model in groups if is_named(key)]
    judge = replace(judge, places=judge.places * max(math.comb(len(named), 2), 1))
    keys, models, unmeasured, found = [], [], [], []
    for key, model in named:
        own = [
            far_bounds(limit.subject, model, replace(settings, level=x), there)
            for x in judge.levels()
        ]
        if math.isfinite(own[0].value):
            keys.append(key)
            models.append(model)
            found.append(own)
        else:
            unmeasured.append(key)
    notes = [NO_GROUP] if len(named) < len(groups) else []
    if len(keys) < 2:
        note = "fewer than two groups have a value for it"
        none = Estimate(math.nan, level=settings.level, note=note, sides=1)
        unsettled = Requirement(limit.name, limit.limit, "groups", none, "inconclusive", rule=limit)
        return replace(unsettled, unmeasured=tuple(unmeasured))

    shared = _shared(limit, models, [own[0] for own in found], settings) if clusters else None
    widest, surest, least_sure, slowest = _search(found, judge, limit, shared, models[0])
    least, most = limit.measure.possible
    if judge.places > 1:
        failing = given_percent(round((1 + judge.levels()[1]) / 2, 12))
        notes.append(f"the bound to fail by is at {failing}")
    ends = max(surest.lower, 0.0), min(least_sure.upper, most - least)
    gap = Estimate(widest.value, *ends, settings.level, "mover", "; ".join(notes) or None, sides=1)

    parts = [Basis.of(limit, model, there) for model in models]
    basis = Basis(
        sum(part.cases for part in parts),
        clusters,
        lambda: [each for part in parts for each in part.diagnostics()],
    )
    can_settle = math.isfinite(slowest.upper - slowest.lower)
    can_settle &= not isinstance(models[0], OverReaders)  # cases do not make up for few readers
    law = by_root_law(Estimate(slowest.value, slowest.lower, slowest.upper))
    judged = judge.judged(limit, basis, gap, law if can_settle else None)
    if clusters and judged.verdict == "inconclusive" and any(math.isnan(x.lower) for x, _ in found):
        judged = replace(judged, limited_by="few_clusters")
    pair = widest if judge.on_estimate else surest if judged.verdict == "fail" else least_sure
    return replace(
        judged,
        against="groups",
        between=(keys[pair.high], keys[pair.low]),
        between_values=(found[pair.high][0].value, found[pair.low][0].value),
        widest=(keys[widest.high], keys[widest.low]),
        unmeasured=tuple(unmeasured),
    )


def _shared(
    limit: Limit, models: Sequence[Model], found: Sequence[Estimate], settings: Settings
) -> Correlations | None:
    """Return how shared clusters correlate the groups, if the measure has influence values."""
    if limit.average:
        return None
    effects = [
        group_estimate(limit.measure, *each, settings).effects
        for each in zip(models, found, strict=True)
    ]
    return Correlations(effects) if any(effects) else None


def _search(
    found: Sequence[Sequence[Estimate]],
    judge: Judge,
    limit: Limit,
    shared: Correlations | None,
    model: Model,
) -> list[_Gap]:
    """The pairs with the highest value, lower bound and upper bound; and the one that says how many
    cases would settle it. Each step takes one group against all the others.
    """
    values = np.array([own[0].value for own in found])
    ends = np.array([[(each.lower, each.upper) for each in own] for own in found]).T
    # For each side and level, how far each group's bound lies from its value.
    (down, far_down), (up, far_up) = np.nan_to_num(np.abs(ends - values), nan=np.inf, posinf=np.inf)
    tails = [(1 - level) / 2 for level in judge.levels()]
    meets, is_grouped = limit.met_by(np.ptp(values)), _is_grouped(limit, model)

    def reach(one: float, others: Floats, correlation: Floats | None, unseen: Floats) -> Floats:
        if is_grouped:  # the error from a resolution is no chance error, and does not cancel
            return one + others
        squares = one * one + others * others
        if correlation is not None:  # an unseen cluster may set apart groups that seem to agree
            squares += np.nan_to_num(np.maximum(correlation, 0) * unseen**2, nan=0)
            squares -= np.nan_to_num(2 * correlation * one * others, posinf=0, neginf=0)
        return np.sqrt(np.maximum(squares, 0))

    best: list[tuple[float, _Gap] | None] = [None] * 4
    correlation, cluster = None, np.zeros(1)
    for high, value in enumerate(values):
        if shared:
            correlation = shared.of(high)
            cluster = 1 / np.minimum(shared.sizes, shared.sizes[high])
        with np.errstate(all="ignore"):
            gap = value - values
            above = reach(up[high], down, correlation, cluster * math.log(tails[0]))
            below = reach(far_down[high], far_up, correlation, cluster * math.log(tails[1]))
            # All pairs must clear the limit to pass, and any one may exceed it to fail.
            nearness = (gap - limit.limit) / (above if meets else below)
            scores = np.nan_to_num([gap, gap - below, gap + above, nearness])
        scores[:, high] = -np.inf
        for kind, low in enumerate(scores.argmax(axis=1).tolist()):
            if (held := best[kind]) is None or scores[kind, low] > held[0]:
                pair = _Gap(high, low, gap[low], gap[low] - below[low], gap[low] + above[low])
                best[kind] = scores[kind, low], pair
    return [each[1] for each in best if each]


def _is_grouped(limit: Limit, model: Model) -> bool:
    """Whether the figure is of scores that were grouped to a resolution."""
    curves = [model.curve] if isinstance(model, WithCurve) else []
    if isinstance(model, WithClassCurves):
        curves = list(model.class_curves.curves.values())
    return any(curve.step for curve in curves) and isinstance(limit.measure, CurveMeasure)
