"""Which interval average precision and a partial AUC get."""

from collections.abc import Callable

from sensspec.stats.auc import logit_interval
from sensspec.stats.distributions import (
    Floats,
    Limits,
    central_range,
    critical_value,
    stretched,
    wide_range,
)
from sensspec.stats.estimate import Estimate
from sensspec.stats.proportions import wilson
from sensspec.tables import curve_measures
from sensspec.tables.sweep import Sweep

CLUSTERED = "its interval would treat clustered cases as independent"

_ENOUGH_TO_LINEARISE = 10


def average_precision_estimate(value: float, binned: Sweep, level: float) -> Estimate:
    n = binned.positives.effective_cases
    if value >= 1:
        return Estimate(1.0, *wilson(n, n, level), level, "wilson")
    # With few positives, at least the binomial variance of Boyd, Eng and Page (2013).
    least = value * (1 - value) / n if n < _ENOUGH_TO_LINEARISE else 0.0
    variance = max(curve_measures.average_precision_variance(binned), least)
    lower, upper = logit_interval(value, variance, critical_value(level))
    # A sample has often drawn none of the high-scoring negatives that lower the figure most, and
    # its variance is then too small. Wilson's limit on the positives does not rest on them.
    lower = min(lower, wilson(value * n, n, level)[0])
    return Estimate(value, lower, upper, level, "linearised-logit")


def drawn_area_limits(
    area: Callable[[Floats, Floats], Floats], value: float, binned: Sweep, level: float, seed: int
) -> Limits:
    """Limits for the `area` of a curve's false and true positive rates, which is `value`."""
    # Binning moves the area a little; it moves the draws by as much.
    shift = value - area(*curve_measures.rates_of(binned))
    draws = area(*curve_measures.drawn_rates(binned, seed)) + shift
    weighted = binned.positives.sample.weight is not None
    limits = wide_range(draws, value, level) if weighted else central_range(draws, level)
    return stretched(limits, value)
