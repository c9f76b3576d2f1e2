"""Which interval each measure of a curve gets. The curve has both classes."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from sensspec.counts.area import influence_on_area, share_beaten
from sensspec.counts.curve import Curve
from sensspec.measures.curve_shapes import (
    average_precision_influence,
    bootstrap_auc,
    drawn_rates,
    mean_precision,
    outline,
    partial_area,
)
from sensspec.measures.resolution_error import (
    auc_error_bound,
    least_average_precision,
    untied,
    widened,
)
from sensspec.measures.settings import Settings
from sensspec.measures.unseen import (
    curves_with_unseen,
    lowered_for_gate,
    unseen_in_ranks,
    unseen_top_negative,
    widened_by_draws,
    with_limits,
)
from sensspec.stats.auc import cautious_auc, logit_interval, standardized, wald_auc
from sensspec.stats.distributions import (
    Floats,
    central_range,
    critical_value,
    stretched,
    wide_range,
)
from sensspec.stats.estimate import Estimate
from sensspec.stats.proportions import wilson

_ONE_CLUSTER = "a class lies in one cluster only"
FEW_CASES = 30
_ENOUGH_TO_LINEARISE = 10


def auc_estimate(curve: Curve, settings: Settings) -> Estimate:
    bound = auc_error_bound(curve)
    return widened(auc_as_grouped(curve, settings), bound, bound)


def auc_as_grouped(curve: Curve, settings: Settings) -> Estimate:
    """The AUC of the scores as they stand, with no allowance for a resolution."""
    area, level = curve.area, settings.level
    if area.df < 1:
        return Estimate(area.value, level=level, note=_ONE_CLUSTER)
    if settings.auc_interval == "delong":
        return wald_auc(area, level, curve.variance_method)
    if settings.auc_interval == "auto":
        unsure = curve.has_uneven_weights and area.few_out_of_order
        found = cautious_auc(area, level, curve.variance_method, unsure=unsure)
        return unseen_in_ranks(curve, settings).widen(found, area.variance)
    if curve.weighted or curve.clustered:
        note = "the bootstrap here needs independent cases without weights"
        return Estimate(area.value, level=level, note=note)
    if min(area.positives, area.negatives) < 2:
        return Estimate(area.value, level=level, note="one case cannot be resampled")
    limits = bootstrap_auc(curve.binned, area.value, level, settings.seed)
    if limits[1] - limits[0] < 1e-14:
        return Estimate(area.value, level=level, note="the sample shows no variance")
    return Estimate(area.value, *stretched(limits, area.value), level, "bootstrap")


def average_precision_estimate(curve: Curve, settings: Settings) -> Estimate:
    value, level = mean_precision(curve.corners), settings.level
    df, inflation = math.inf, 1.0
    influence, variance = average_precision_influence(curve.binned)
    if (of_rows := curve.variance_over_bins(curve.binned, influence)) is not None:
        if (df := curve.area.df) < 1:
            return Estimate(value, level=level, note=_ONE_CLUSTER)
        alone, variance = variance, of_rows
        # With no variance to tell it by, a cluster counts as one case.
        by_auc = curve.classes[0].effective_cases / curve.area.positives
        inflation = max(variance / alone, 1.0) if value < 1 and alone > 0 else by_auc
    n = curve.classes[0].effective_cases / inflation
    if value >= 1:
        found = Estimate(1.0, *wilson(n, n, level), level, "wilson")
    else:
        # With few positives, at least the binomial variance of Boyd, Eng and Page (2013).
        variance = max(variance, value * (1 - value) / n if n < _ENOUGH_TO_LINEARISE else 0.0)
        lower, upper = logit_interval(value, variance, critical_value(level, df))
        # A sample has often drawn none of the high-scoring negatives that lower the value most.
        # So the limit falls by what half of one would cost, and to Wilson's on the positives.
        negatives = curve.classes[1]
        half = negatives.mass / negatives.effective_cases / 2 * inflation
        lower *= mean_precision(curve.corners, half) / value
        lower = min(lower, wilson(value * n, n, level)[0])
        found = Estimate(value, lower, upper, level, "linearised-logit")
    if any(unseen := unseen_in_ranks(curve, settings)):
        # An unseen negative outscores all the positives, and the rest of the doubt remains.
        fall = value - mean_precision(curve.corners, unseen_top_negative(curve, settings))
        reach = math.hypot(value - found.lower, critical_value(level) * fall)
        limits = unseen.limits(value, variance, level)
        found = with_limits(found, *limits, max(value - reach, 0.0))
    if not curve.step:
        return found
    most = mean_precision(untied(curve, best=True))
    return widened(found, value - least_average_precision(curve), most - value)


def drawn_estimate(
    curve: Curve,
    settings: Settings,
    figure: Callable[[Floats, Floats], Floats],
    scaled: Callable[[float], float] = float,
) -> Estimate:
    """For any `figure` of the false and true positive rates along a curve (the last axis).

    It must lie between 0 and 1, and rise as the curve does. `scaled` is applied last.
    """
    value, level = float(figure(*outline(curve.corners))), settings.level
    if curve.clustered and curve.area.df < 1:
        return Estimate(scaled(value), level=level, note=_ONE_CLUSTER)
    # Binning moves the figure a little; it moves the draws by as much.
    shift = value - figure(*curve.binned.rates())
    rates = drawn_rates(curve, settings.seed, level if curve.clustered else None)
    draws, plain = figure(*rates) + shift, not (curve.weighted or curve.clustered)
    limits = central_range(draws, level) if plain else wide_range(draws, value, level)
    found = Estimate(value, *stretched(limits, value), level, "bayesian-bootstrap")
    if others := [figure(*each) + shift for each in curves_with_unseen(*rates, curve, settings)]:
        found = widened_by_draws(found, others)
    lower, upper = scaled(found.lower), scaled(found.upper)
    found = replace(found, value=scaled(value), lower=lower, upper=upper)
    if not curve.step:
        return found
    least, most = (scaled(float(figure(*outline(untied(curve, best=b))))) for b in (False, True))
    return widened(found, found.value - least, most - found.value, (scaled(0), scaled(1)))


def partial_auc_estimate(curve: Curve, settings: Settings, *, standardize: bool) -> Estimate:
    assert settings.partial is not None
    focus, span = settings.partial

    def scaled(raw: float) -> float:
        raw = min(max(raw, 0.0), span[1] - span[0])
        return standardized(raw, span) if standardize else raw

    return drawn_estimate(curve, settings, partial(partial_area, focus=focus, limits=span), scaled)


def auc_bounds(found: Estimate, curve: Curve, settings: Settings) -> Estimate:
    """Widen an AUC for a gate. The methods asked for by name are too narrow on few cases."""
    if settings.auc_interval == "auto":
        return lowered_for_gate(found, curve, settings)
    if min(curve.area.positives, curve.area.negatives) >= FEW_CASES:
        return found
    usual = auc_estimate(curve, replace(settings, auc_interval="auto"))
    lower, upper = stretched((found.lower, found.upper), usual.lower, usual.upper)
    note = f"under {FEW_CASES} cases in a class, so no narrower than the default bounds"
    return replace(found, lower=lower, upper=upper, note=note)


def auc_influence(own: Curve, judged: Curve) -> Iterable[Floats]:
    """Return the influence on one curve's AUC of each positive, and each negative, of another."""
    (positives, negatives), auc = judged.classes, judged.area.value
    if judged is own:
        return influence_on_area(positives, negatives, auc)
    high, low = (side.values.astype(positives.values.dtype, copy=False) for side in own.classes)
    of_positives = (share_beaten(high, negatives) - auc) / positives.mass
    return of_positives, (1 - auc - share_beaten(low, positives)) / negatives.mass


def precision_influence(own: Curve, judged: Curve) -> Iterator[Floats]:
    """Yield the same for average precision."""
    cuts, by_bin = judged.binned.cuts[::-1], average_precision_influence(judged.binned)[0]
    for side, influence in zip(own.classes, by_bin, strict=True):
        starts = side.values.astype(cuts.dtype, copy=False).searchsorted(cuts)
        yield np.repeat(influence[::-1], np.diff(starts, append=len(side.values)))
