"""Choose the round thresholds at which a page and its figures evaluate a curve.

The 2x2 tables at two thresholds reveal how many cases of each class lie between them. So
neighbouring thresholds have several cases between them, and none is chosen because it is the score
of a case.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.quantile_bins import QuantileBins
from sensspec.stats.rounding import roundest_between, threshold_text
from sensspec.values.checks import Threshold

FEWEST_CASES_BETWEEN = 5
_MOST_THRESHOLDS, _FEWEST_THRESHOLDS = 400, 32
_ROWS_TO_VISIT = 20_000_000


def round_thresholds(curve: Curve, keep: Iterable[Threshold] = ()) -> list[Any]:
    """Return round thresholds and those to `keep`, from the strictest to one that flags everyone.

    They are few enough to call `curve.at` on each.
    """
    most = _MOST_THRESHOLDS
    if curve.clustered:  # With clusters, each table takes a pass over the rows.
        most = max(min(most, _ROWS_TO_VISIT // curve.cases), _FEWEST_THRESHOLDS)
    scores = _thinned_scores(curve, most)
    found = {each: flagged_by(curve, each) for each in keep if not isinstance(each, str)}
    if curve.cases not in found.values():
        found[_flagging_everyone(curve, scores)] = curve.cases
    counts = sorted({0, *found.values()})
    for threshold in _candidates(curve, scores, most):
        count = flagged_by(curve, threshold)
        at = bisect_left(counts, count)
        if at and min(count - counts[at - 1], counts[at] - count) >= FEWEST_CASES_BETWEEN:
            counts.insert(at, count)
            found[threshold] = count
    return sorted(found, reverse=not curve.lower)


def flagged_by(curve: Curve, threshold: Threshold) -> int:
    """Count the cases that a threshold flags."""
    sides = curve.classes
    return sum(int(x.cases - x.count_below(curve.position(x, threshold))) for x in sides)


def cases_with_score(curve: Curve, score: Any) -> int:
    """Count the cases that a threshold at `score` flags, and the next stricter score does not."""
    beyond = curve.next_score(score)
    return flagged_by(curve, score) - (0 if beyond is None else flagged_by(curve, beyond))


def round_range(curve: Curve) -> tuple[float, float]:
    """Return round numbers at or past the lowest and the highest finite score."""
    finite = sorted(filter(math.isfinite, _thinned_scores(curve, _FEWEST_THRESHOLDS))) or [0]
    low, high = finite[0], finite[-1]
    if curve.levels or low == high:
        return low, high
    ends = []
    for end, sign in (low, -1), (high, 1):
        # A positive end stays positive, so that it has a place on a logarithmic scale.
        room = min(high / 10 - low / 10, abs(end) / 2 if sign * end < 0 else math.inf)
        room = min(room, (1 - end) / 2) if low >= 0 and sign == 1 and 0.5 < end < 1 else room
        outside = (
            roundest_between(*sorted([end, end + sign * room]))
            if math.isfinite(end + sign * room)
            else None
        )
        ends.append(end if outside is None or end in (0, 1) or _is_shared(curve, end) else outside)
    return ends[0], ends[1]


def round_equivalent(curve: Curve, score: Any) -> Any:
    """Return a round threshold that flags the same cases as a case's own score does."""
    sides = ((x, curve.position(x, score)) for x in curve.classes)
    cleared = [curve.threshold_of(side.values[at - 1]) for side, at in sides if at]
    if not cleared or not math.isfinite(score):
        return _flagging_everyone(curve, [score]) if math.isfinite(score) else score
    nearest = min(cleared) if curve.lower else max(cleared)
    if isinstance(curve.step, QuantileBins):
        nearest = curve.step.ends_of(np.array([nearest]))[not curve.lower].item()
    elif curve.step:
        return _bin_edge(curve, score)
    if math.isinf(nearest):
        nearest = score + math.copysign(abs(score) / 10 or 1, nearest)
    found = roundest_between(
        *sorted([_shortest_decimal(curve, nearest), _shortest_decimal(curve, score)])
    )
    return score if found is None else found


def _thinned_scores(curve: Curve, most: int) -> list[Any]:
    """Return about `most` of a curve's scores, from the strictest to the loosest."""
    return [_shortest_decimal(curve, each) for each in curve.thinned(most).threshold.tolist()]


def _shortest_decimal(curve: Curve, score: Any) -> Any:
    """Return a 32-bit score as the shortest decimal that is stored as the same number."""
    dtype = curve.classes[0].values.dtype
    return float(str(dtype.type(score))) if dtype.kind == "f" and dtype.itemsize < 8 else score


def _is_shared(curve: Curve, score: Any) -> bool:
    """Return whether enough cases have exactly this score for it to be shown."""
    return cases_with_score(curve, score) >= FEWEST_CASES_BETWEEN and not curve.step


def _flagging_everyone(curve: Curve, scores: list[Any]) -> Any:
    """Return a round threshold that flags every case. `scores` end with the loosest one."""
    return scores[-1] if math.isinf(scores[-1]) else round_range(curve)[curve.lower]


def _bin_edge(curve: Curve, threshold: float) -> float:
    """Return the multiple of the curve's step at which the bin of a threshold starts."""
    step = Decimal(str(curve.step))
    steps = Decimal(str(_shortest_decimal(curve, threshold))) / step
    return float((math.ceil(steps) if curve.lower else math.floor(steps)) * step)


def _candidates(curve: Curve, scores: list[Any], most: int) -> Iterator[Any]:
    """Yield the numbers that a reader may type, and some among the scores, the roundest first."""
    if curve.levels:
        yield from scores
        return
    finite = sorted(filter(math.isfinite, scores))
    among = (roundest_between(*pair) for pair in zip(finite, finite[2:], strict=False))
    found = {x for x in (*_even_steps(finite, most // 4), *among) if x is not None}
    found |= {x for x in finite if len(finite) <= most // 4 and _is_shared(curve, x)}
    yield from (x for x in scores if math.isinf(x))
    for each in sorted(found, key=_roundness):
        if isinstance(curve.step, QuantileBins) and (ends := curve.step.ends_around(each)):
            yield round_equivalent(curve, ends[curve.lower])
        else:
            yield _bin_edge(curve, each) if isinstance(curve.step, int | float) else each


def _even_steps(scores: list[Any], most: int) -> list[float]:
    """Return at most about `most` evenly spaced round numbers across the sorted `scores`."""
    span = scores[-1] - scores[0] if scores else 0
    if not 1e-9 < span < 1e15 or abs(scores[0]) > 1e12 * span:
        return []
    power = math.floor(math.log10(span / most))
    steps = (Decimal(digit).scaleb(power) for digit in (1, 2, 5, 10))
    step = next(each for each in steps if span / float(each) <= most)
    first, last = (int(Decimal(each) / step) for each in (scores[0], scores[-1]))
    return [float(number * step) for number in range(first, last + 1)]


def _roundness(number: float) -> tuple[float, bool, float]:
    """Return a sort key that puts first the numbers with fewer digits, then those ending in 5."""
    _, digits, exponent = Decimal(str(number)).normalize().as_tuple()
    return -int(exponent) if number else -math.inf, digits[-1] != 5, number


def threshold_rule(curve: Curve, threshold: Threshold) -> str:
    """Format who is called positive, with the number in full so that it can be typed back in."""
    if isinstance(threshold, str):
        return threshold
    text = threshold_text(curve.named(threshold))
    return f"score {'≥' if curve.direction == 'higher' else '≤'} {text}"
