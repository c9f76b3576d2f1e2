"""The thresholds at which a curve is worked out in full, intervals included."""

from collections.abc import Iterable

from sensspec.counts.curve import Curve
from sensspec.counts.sweep import Sweep
from sensspec.stats.rounding import threshold_text
from sensspec.values.checks import Threshold

_MOST, _FEWEST = 400, 32
_ROWS_TO_VISIT = 20_000_000


def stops(curve: Curve, keep: Iterable[Threshold] = ()) -> Sweep:
    """Real thresholds from the strictest to the loosest, few enough to call `curve.at` on each."""
    most = _MOST
    if curve.clustered:  # With clusters, each table takes a pass over the rows.
        most = max(min(most, _ROWS_TO_VISIT // curve.cases), _FEWEST)
    return curve.thinned(most, keep=list(keep))


def rule(curve: Curve, threshold: Threshold) -> str:
    """Who is called positive. The number is written in full, so that it can be typed back in."""
    if isinstance(threshold, str):
        return threshold
    text = threshold_text(curve.named(threshold))
    return f"score {'≥' if curve.direction == 'higher' else '≤'} {text}"
