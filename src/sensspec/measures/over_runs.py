"""Any measure, or difference in it, as a mean over the runs and folds of a recipe."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sensspec.counts.models import Fitted
from sensspec.design.training import corrected_resampled_t, over_folds, over_runs
from sensspec.measures.settings import Settings
from sensspec.stats.differences import with_implied_p
from sensspec.stats.distributions import Limits
from sensspec.stats.estimate import Estimate


def mean_over_fits(
    recipe: Any,
    estimate: Callable[[Any], Estimate],
    value: Callable[[Any], float],
    possible: Limits,
    settings: Settings,
) -> Estimate:
    """Combine the `estimate` or `value` of each fitted model of a recipe, or of each pair."""
    parts = list(recipe.each.values())
    if recipe.pooled is None and not isinstance(parts[0], Fitted):
        return over_runs(list(map(estimate, parts)), possible)
    repeats = parts if recipe.pooled is None else [recipe]
    values = [list(map(value, each.each.values())) for each in repeats]
    if settings.conventional:
        return corrected_resampled_t(values, Estimate(math.nan, level=settings.level), possible)
    return over_folds(values, [estimate(each.pooled) for each in repeats], possible)


def tested(difference: Estimate) -> Estimate:
    """Add the p-value that a difference's interval implies."""
    return (
        replace(difference, p=math.nan)
        if math.isnan(difference.lower)
        else with_implied_p(difference)
    )
