"""Format a measure's value and interval with as many digits as they need."""

import math

from sensspec.measures.measure import Measure, RiskMeasure
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import number, percent


def figure(measure: Measure, value: float, more: int = 0, sign: str = "%") -> str:
    """Format a measure's value, with `more` digits than usual. `sign` follows a percentage."""
    if measure.is_share:
        return percent(value, digits=1 + more, sign=sign)
    if isinstance(measure, RiskMeasure):  # let it print as 0 or 1, which are only its ideal values
        value = round(value, 6 + more)
    return number(value, digits=3 + more)


def more_digits(measure: Measure, estimate: Estimate, limit: float | None = None) -> int:
    """Count the extra digits that tell the bounds from each other, and all from a `limit`."""
    ends = estimate.lower, estimate.upper
    more = next((m for m in range(5) if len({figure(measure, x, m) for x in ends}) == 2), 0)
    if isinstance(measure, RiskMeasure) and measure.better == "lower" and 0 < estimate.upper < 0.01:
        more = max(more, min(-math.floor(math.log10(estimate.upper)) - 2, 6))  # as for a rare event
    if limit is None:
        return more
    others = [x for x in (estimate.value, *ends) if abs(x - limit) > 1e-12]
    clear = (
        m for m in range(more, 10) if all(_rounds_to_same_side(x, limit, 3 + m) for x in others)
    )
    return next(clear, more)


def _rounds_to_same_side(value: float, limit: float, decimals: int) -> bool:
    """Return whether `value`, once rounded, is still strictly on its own side of `limit`."""
    decimals -= 2 if abs(value) >= 10 else 0
    return (round(value, decimals) - limit) * math.copysign(1, value - limit) > 1e-13


def span(measure: Measure, estimate: Estimate, more: int, sign: str = "%") -> str:
    """Format an interval as "lower to upper", with `more` digits than usual."""
    lower = figure(measure, estimate.lower, more, "")
    return f"{lower} to {figure(measure, estimate.upper, more, sign)}"


def value_text(measure: Measure, estimate: Estimate, limit: float | None, sign: str = "%") -> str:
    """Format a value to the digits of its interval, or more if it would seem to cross `limit`."""
    to_limit = more_digits(measure, Estimate(estimate.value), limit)
    return figure(measure, estimate.value, max(more_digits(measure, estimate), to_limit), sign)
