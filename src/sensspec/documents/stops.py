"""The thresholds at which a curve is worked out in full, intervals included."""

from collections.abc import Iterable

from sensspec.tables.roc import Roc, Threshold
from sensspec.tables.sweep import Sweep

_MOST, _FEWEST = 400, 32
_ROWS_TO_VISIT = 20_000_000


def stops(curve: Roc, keep: Iterable[Threshold] = ()) -> Sweep:
    """Real thresholds from the strictest to the loosest, few enough to call `curve.at` on each."""
    most = _MOST
    if curve._clustered:  # With clusters, each table takes a pass over the rows.
        cases = sum(side.cases for side in curve._classes)
        most = max(min(most, _ROWS_TO_VISIT // cases), _FEWEST)
    return curve._thinned(most, keep=list(keep))


def rule(curve: Roc, threshold: Threshold) -> str:
    """Who is called positive. The number is written in full, so that it can be typed back in."""
    if isinstance(threshold, str):
        return threshold
    return f"score {'≥' if curve.direction == 'higher' else '≤'} {threshold}".removesuffix(".0")
