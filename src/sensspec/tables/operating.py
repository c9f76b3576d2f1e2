"""The best of one rate that a curve offers at a floor on the other."""

from bisect import bisect_left

from sensspec.tables.roc import NOBODY, Roc, Threshold


def slack(curve: Roc) -> float:
    """How far apart two shares may lie and still count as equal: rounding decides nothing."""
    return 1e-12 if curve.weighted else 1e-14


def corner_threshold(curve: Roc, index: int) -> Threshold:
    """The threshold at a position in `curve._corners.cells()`."""
    return NOBODY if index == 0 else curve._threshold_of(curve._corners.cuts[index - 1])


def threshold_at_floor(curve: Roc, fixed: str, floor: float) -> Threshold:
    """The most sensitive threshold at a floor on specificity, or the reverse.

    Both rates are monotone, so a few binary searches find it without building the curve.
    """
    positives, negatives = curve._classes
    cuts, least = positives.values, floor - slack(curve)

    def cleared(position: int) -> float:
        if position == len(cuts):
            return negatives.mass
        return float(negatives.mass_below(int(negatives.values.searchsorted(cuts[position]))))

    if fixed == "specificity":
        needed = least * negatives.mass
    else:
        allowed = (1 - least) * positives.mass
        positions = range(len(cuts) + 1)
        beyond = bisect_left(positions, True, key=lambda i: positives.mass_below(i) > allowed)
        needed = cleared(beyond - 1)
    best = bisect_left(range(len(cuts)), needed, key=cleared)
    return NOBODY if best == len(cuts) else curve._threshold_of(cuts[best])
