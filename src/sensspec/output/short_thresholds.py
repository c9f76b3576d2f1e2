"""A threshold that was chosen on the data, with no more digits than its 2x2 table needs."""

import math
from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import numpy as np

from sensspec.counts.bins import QuantileBins, in_precision
from sensspec.counts.curve import Curve
from sensspec.output.disclosure import _bin_edge, _nearest_negative_score, _shortest_decimal
from sensspec.stats.rounding import are_thresholds_substituted
from sensspec.values.checks import Threshold

_MOST_DIGITS = 17


def shortest_threshold(curve: Curve, threshold: Threshold) -> Threshold:
    """Round a threshold to the fewest significant digits at which the same cases test positive.

    It moves only towards the cases that test negative, and never reaches one. So it stays on the
    same side of every order statistic, which keeps a guarantee of sensitivity, specificity or the
    share flagged. A document that is safe to send rounds thresholds by its own rule.
    """
    if not (isinstance(threshold, float) and math.isfinite(threshold)):
        return threshold
    if are_thresholds_substituted():
        return threshold
    rounded = _roundings(_shortest_decimal(curve, threshold), upwards=curve.lower)
    return next((x for x in rounded if _has_same_table(curve, threshold, x)), threshold)


def _roundings(number: float, *, upwards: bool) -> Iterator[float]:
    """Yield a number with ever more digits. Zeros before the point are no shorter than digits."""
    exact = Decimal(str(number))
    whole = exact.adjusted() + 1
    for digits in range(whole if 0 < whole < _MOST_DIGITS else 1, _MOST_DIGITS + 1):
        yield float(Context(digits, ROUND_CEILING if upwards else ROUND_FLOOR).plus(exact))


def _has_same_table(curve: Curve, threshold: float, rounded: float) -> bool:
    """Return whether both thresholds classify every case alike, also within a bin of scores."""
    if any(curve.position(x, rounded) != curve.position(x, threshold) for x in curve.classes):
        return False
    if (nearest := _nearest_negative_score(curve, threshold)) is None:
        return math.isfinite(rounded)
    sign, stored = -1 if curve.lower else 1, in_precision(rounded, curve.classes[0].values.dtype)
    if math.isinf(nearest):  # it may stand for "<5", which no lower threshold can classify
        return stored == threshold
    if isinstance(curve.step, QuantileBins):
        end = curve.step.ends_of(np.array([nearest]))[not curve.lower].item()
        return bool(sign * stored > sign * end)
    if curve.step:
        edge = sign * _bin_edge(curve, threshold)
        return bool(sign * _shortest_decimal(curve, nearest) < edge <= sign * rounded)
    return True
