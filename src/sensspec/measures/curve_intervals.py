"""Which interval each measure of a curve gets. The curve has both classes."""

from collections.abc import Callable
from functools import partial

from sensspec.counts.curve import Curve
from sensspec.measures.curve_shapes import (
    average_precision_variance,
    bootstrap_auc,
    drawn_rates,
    mean_precision,
    outline,
    partial_area,
    standardized,
)
from sensspec.measures.resolution_error import (
    auc_error_bound,
    least_average_precision,
    untied,
    widened,
)
from sensspec.measures.settings import Settings
from sensspec.stats.auc import cautious_auc, logit_interval, wald_auc
from sensspec.stats.distributions import (
    Floats,
    central_range,
    critical_value,
    stretched,
    wide_range,
)
from sensspec.stats.estimate import Estimate
from sensspec.stats.proportions import wilson

_CLUSTERED = "its interval would treat clustered cases as independent"
_ENOUGH_TO_LINEARISE = 10


def auc_estimate(curve: Curve, settings: Settings) -> Estimate:
    bound = auc_error_bound(curve)
    return widened(auc_as_grouped(curve, settings), bound, bound)


def auc_as_grouped(curve: Curve, settings: Settings) -> Estimate:
    """The AUC of the scores as they stand, with no allowance for a resolution."""
    area, level = curve.area, settings.level
    if area.df < 1:
        return Estimate(area.value, level=level, note="a class lies in one cluster only")
    if settings.auc_interval == "delong":
        return wald_auc(area, level, curve.variance_method)
    if settings.auc_interval == "auto":
        uneven = any(side.effective_cases < 0.99 * side.cases for side in curve.classes)
        unsure = uneven and area.few_out_of_order
        return cautious_auc(area, level, curve.variance_method, unsure=unsure)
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
    if curve.clustered:
        return Estimate(value, level=level, note=_CLUSTERED)
    n = curve.classes[0].effective_cases
    if value >= 1:
        found = Estimate(1.0, *wilson(n, n, level), level, "wilson")
    else:
        # With few positives, at least the binomial variance of Boyd, Eng and Page (2013).
        least = value * (1 - value) / n if n < _ENOUGH_TO_LINEARISE else 0.0
        variance = max(average_precision_variance(curve.binned), least)
        lower, upper = logit_interval(value, variance, critical_value(level))
        # A sample has often drawn none of the high-scoring negatives that lower the figure most.
        # So the limit falls by what half of one would cost, and to Wilson's on the positives.
        negatives = curve.classes[1]
        half = negatives.mass / negatives.effective_cases / 2
        lower = min(
            lower * mean_precision(curve.corners, half) / value, wilson(value * n, n, level)[0]
        )
        found = Estimate(value, lower, upper, level, "linearised-logit")
    if not curve.step:
        return found
    most = mean_precision(untied(curve, best=True))
    return widened(found, value - least_average_precision(curve.corners), most - value)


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
    if curve.clustered:
        return Estimate(scaled(value), level=level, note=_CLUSTERED)
    # Binning moves the figure a little; it moves the draws by as much.
    shift = value - figure(*curve.binned.rates())
    draws = figure(*drawn_rates(curve.binned, settings.seed)) + shift
    limits = wide_range(draws, value, level) if curve.weighted else central_range(draws, level)
    lower, upper = map(scaled, stretched(limits, value))
    found = Estimate(scaled(value), lower, upper, level, "bayesian-bootstrap")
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
