"""Tests of whether the differences (gaps) between groups stay within a limit.

A pass needs every pair's gap to be shown smaller, so no pair's bound is adjusted: an
intersection-union test. Any one pair can fail it, so those bounds are widened for the pairs. A
pair's bounds come from the two groups' own, by MOVER (Zou and Donner 2008).
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sensspec.counts.models import Model, Replicated, WithClassCurves, WithCurve
from sensspec.data.groups import GroupKey
from sensspec.design.shared_clusters import Correlations
from sensspec.inference.analysis import Limit
from sensspec.inference.groups import group_estimate, is_named
from sensspec.inference.requirements import Judge, Requirement, SampleBasis, root_n_projection
from sensspec.measures.measure import CurveMeasure, gate_bounds
from sensspec.measures.settings import Settings
from sensspec.stats.distributions import Floats
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import given_percent

NO_GROUP = "leaves out the rows with no group value"


class _Gap(NamedTuple):
    """The value of group `high` minus that of `low`; `lower` decides a fail and `upper` a pass."""

    high: int
    low: int
    value: float
    lower: float
    upper: float


def judge_gap(
    judge: Judge, limit: Limit, groups: Sequence[tuple[GroupKey, Model]], clusters: int | None
) -> Requirement:
    """Test the largest difference between two groups against a limit.

    `judge.comparisons` is the number of classes, and `clusters` that of the sample's clusters, if
    any.
    """
    settings, prevalence = judge.analysis.settings, judge.analysis.prevalence
    named = [(key, model) for key, model in groups if is_named(key)]
    judge = replace(judge, comparisons=judge.comparisons * max(math.comb(len(named), 2), 1))
    keys, models, unmeasured, found = [], [], [], []
    for key, model in named:
        own = [
            gate_bounds(limit.subject, model, replace(settings, level=x), prevalence)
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

    correlations = (
        _cluster_correlations(limit, models, [own[0] for own in found], settings)
        if clusters
        else None
    )
    widest, surest, least_sure, hardest = _extreme_pairs(
        found, judge, limit, correlations, models[0]
    )
    least, most = limit.measure.possible
    if judge.comparisons > 1:
        failing = given_percent(round((1 + judge.levels()[1]) / 2, 12))
        notes.append(f"the bound that decides a failure is at {failing}")
    ends = max(surest.lower, 0.0), min(least_sure.upper, most - least)
    gap = Estimate(widest.value, *ends, settings.level, "mover", "; ".join(notes) or None, sides=1)

    parts = [SampleBasis.of(limit, model, prevalence) for model in models]
    basis = SampleBasis(
        sum(part.cases for part in parts),
        clusters,
        lambda: [each for part in parts for each in part.diagnostics()],
    )
    can_settle = math.isfinite(hardest.upper - hardest.lower)
    can_settle &= not isinstance(models[0], Replicated)  # cases do not make up for few readers
    projection = root_n_projection(Estimate(hardest.value, hardest.lower, hardest.upper))
    judged = judge.judged(limit, basis, gap, projection if can_settle else None)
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


def _cluster_correlations(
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


def _extreme_pairs(
    found: Sequence[Sequence[Estimate]],
    judge: Judge,
    limit: Limit,
    correlations: Correlations | None,
    model: Model,
) -> list[_Gap]:
    """Return the pairs of groups with the highest gap, lower bound and upper bound.

    A fourth pair determines the sample size needed. Each step takes one group against all the
    others.
    """
    values = np.array([own[0].value for own in found])
    ends = np.array([[(each.lower, each.upper) for each in own] for own in found]).T
    # For each side and level, how far each group's bound lies from its value.
    (down, far_down), (up, far_up) = np.nan_to_num(np.abs(ends - values), nan=np.inf, posinf=np.inf)
    tails = [(1 - level) / 2 for level in judge.levels()]
    meets, is_binned = limit.met_by(np.ptp(values)), _is_binned(limit, model)

    def margin_of_error(
        one: float, others: Floats, correlation: Floats | None, unseen: Floats
    ) -> Floats:
        if is_binned:  # the error from a resolution is no chance error, and does not cancel
            return one + others
        squares = one * one + others * others
        if correlation is not None:  # an unseen cluster may set apart groups that seem to agree
            squares += np.nan_to_num(np.maximum(correlation, 0) * unseen**2, nan=0)
            squares -= np.nan_to_num(2 * correlation * one * others, posinf=0, neginf=0)
        return np.sqrt(np.maximum(squares, 0))

    best: list[tuple[float, _Gap] | None] = [None] * 4
    correlation, cluster = None, np.zeros(1)
    for high, value in enumerate(values):
        if correlations:
            correlation = correlations.of(high)
            cluster = 1 / np.minimum(correlations.sizes, correlations.sizes[high])
        with np.errstate(all="ignore"):
            gap = value - values
            above = margin_of_error(up[high], down, correlation, cluster * math.log(tails[0]))
            below = margin_of_error(
                far_down[high], far_up, correlation, cluster * math.log(tails[1])
            )
            # All pairs must clear the limit to pass, and any one may exceed it to fail.
            nearness = (gap - limit.limit) / (above if meets else below)
            scores = np.nan_to_num([gap, gap - below, gap + above, nearness])
        scores[:, high] = -np.inf
        for kind, low in enumerate(scores.argmax(axis=1).tolist()):
            if (held := best[kind]) is None or scores[kind, low] > held[0]:
                pair = _Gap(high, low, gap[low], gap[low] - below[low], gap[low] + above[low])
                best[kind] = scores[kind, low], pair
    return [each[1] for each in best if each]


def _is_binned(limit: Limit, model: Model) -> bool:
    """Return whether the measure comes from scores that were binned to a resolution."""
    curves = [model.curve] if isinstance(model, WithCurve) else []
    if isinstance(model, WithClassCurves):
        curves = list(model.class_curves.curves.values())
    return any(curve.step for curve in curves) and isinstance(limit.measure, CurveMeasure)
