"""Limit what a page or a figure reveals about single cases."""

import math
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from sensspec.counts.bins import QuantileBins
from sensspec.counts.curve import Curve
from sensspec.errors import InputError, Notice, counted, listed, option, quoted
from sensspec.output.model import (
    Block,
    CalibrationChart,
    Chart,
    Curves,
    DecisionChart,
    Document,
    Footnote,
    Grid,
    Sentence,
)
from sensspec.stats.rounding import roundest_between, threshold_text
from sensspec.values.checks import RatingLevel, Threshold
from sensspec.values.labels import SMALLEST_SAFE_GROUP, rule_in_words
from sensspec.warning_codes import SUMMARIES

# Choose the round thresholds at which a page and its figures evaluate a curve.
#
# The 2x2 tables at two thresholds reveal how many cases of each class lie between them. So
# neighbouring thresholds have several cases between them, and none is chosen because it is the
# score of a case.

FEWEST_CASES_BETWEEN = 5
_MOST_THRESHOLDS, _MOST_UNDER_DESIGN, _FEWEST_THRESHOLDS = 400, 80, 32
_ROWS_TO_VISIT = 500_000


def round_thresholds(curve: Curve, keep: Iterable[Threshold] = ()) -> list[Any]:
    """Return round thresholds and those to `keep`, from the strictest to one that flags everyone.

    They are few enough to call `curve.at` on each.
    """
    # An interval takes far longer under weights or clusters, and with clusters each table takes a
    # pass over the rows.
    most = _MOST_UNDER_DESIGN if curve.weighted or curve.rows else _MOST_THRESHOLDS
    most = max(min(most, _ROWS_TO_VISIT // curve.cases), _FEWEST_THRESHOLDS) if curve.rows else most
    scores = _thinned_scores(curve, most)
    found = {each: flagged_by(curve, each) for each in keep if not isinstance(each, str)}
    if curve.cases not in found.values():
        found[_flagging_everyone(curve, scores)] = curve.cases
    counts = sorted({0, *found.values()})
    for threshold in _candidates(curve, scores, most):
        if len(found) >= most:
            break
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
    nearest = _nearest_negative_score(curve, score)
    if nearest is None or not math.isfinite(score):
        return _flagging_everyone(curve, [score]) if math.isfinite(score) else score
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


def _nearest_negative_score(curve: Curve, threshold: Threshold) -> Any:
    """Return the score that comes closest to testing positive, or None if every case does."""
    sides = ((x, curve.position(x, threshold)) for x in curve.classes)
    scores = [curve.threshold_of(side.values[at - 1]) for side, at in sides if at]
    return (min if curve.lower else max)(scores, default=None)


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


def threshold_rule(curve: Curve, threshold: Threshold, name: str = "score") -> str:
    """Format who is called positive, with the number in full so that it can be typed back in."""
    if isinstance(threshold, str):
        return threshold
    sign = "<=" if curve.lower else ">="
    return rule_in_words(name, sign, threshold_text(curve.named(threshold)))


# Say what a document reveals about single cases, and remove that for the `safe` option.

_LEFT_OUT = Sentence("This table is left out, as one of its levels has only a few cases.")


def _shows_scores(chart: Chart) -> bool:
    """Return whether a chart reveals scores. Even an ROC curve shows their order by class."""
    return isinstance(chart, Curves | CalibrationChart | DecisionChart)


def _controls_with_curves(document: Document) -> tuple[bool, bool]:
    """Return whether the threshold explorer, and whether the cost explorer, holds a curve."""
    return (
        document.explorer is not None and isinstance(document.explorer.table, Curve),
        document.cost_explorer is not None and document.cost_explorer.has_curves,
    )


def redacted_warnings(warnings: Iterable[Notice]) -> tuple[Notice, ...]:
    """Replace each warning's text, which may quote data, with the fixed sentence for its code."""
    found: dict[str, Notice] = {}
    for each in sorted(warnings, key=lambda warning: not warning.headline):
        text = SUMMARIES.get(each.code, "The full result has a warning that is left out here.")
        found.setdefault(each.code, replace(each, message=text, headline=each.headline and text))
    return tuple(found.values())


def redacted_threshold(curves: Sequence[Curve], given: Collection[object], threshold: Any) -> Any:
    """Round off a threshold that only a few cases have as their score, unless it was `given`."""
    if isinstance(threshold, str | RatingLevel) or threshold in given:
        return threshold
    found = []
    for curve in curves:
        held = cases_with_score(curve, threshold)
        if held and (held < SMALLEST_SAFE_GROUP or curve.step):
            found.append(round_equivalent(curve, threshold))
    return min(found, key=lambda each: abs(each - threshold), default=threshold)


def safe_to_send(document: Document) -> Document:
    """Leave out the figures, controls and tables that show scores, or refuse the document."""
    rows, by, smallest, unit = document.disclosure
    if rows:
        raise InputError(
            f"A list of errors is made of single rows, so it cannot be {option('safe', True)}. "
            "Send a report instead."
        )
    if smallest is not None and smallest < SMALLEST_SAFE_GROUP:
        few, safe = counted(smallest, unit), option("safe", True)
        if not by:
            raise InputError(
                f"The result is of only {few}, and {safe} needs {SMALLEST_SAFE_GROUP} for one to "
                "be hidden among them. Give it more."
            )
        raise InputError(
            f"A group of {listed(map(quoted, by))} has only {few}, and {safe} needs "
            f"{SMALLEST_SAFE_GROUP} in each. Give {option('by')} wider groups, or leave the small "
            f"ones out with {option('where')}."
        )
    explorer = document.explorer
    if explorer is not None and isinstance(curve := explorer.table, Curve):
        at = explorer.threshold if "Threshold" in document.subject else None  # a grey zone has two
        explorer = (
            None if at is None else replace(explorer, table=curve.at(at), stops={}, constraints=())
        )
    return replace(
        document,
        blocks=list(_without_revealing_grids(document.blocks)),
        charts={kind: x for kind, x in document.charts.items() if not _shows_scores(x)},
        explorer=explorer,
        cost_explorer=None if _controls_with_curves(document)[1] else document.cost_explorer,
    )


def _without_revealing_grids(blocks: Sequence[Block]) -> Iterator[Block]:
    """Replace each grid that reveals scores, and its footnotes, with a sentence that says so."""
    is_left_out = False
    for block in blocks:
        if not isinstance(block, Footnote):
            is_left_out = isinstance(block, Grid) and block.reveals_scores
        if not is_left_out:
            yield block
        elif isinstance(block, Grid):
            yield _LEFT_OUT


def disclosure_statement(document: Document, *, safe: bool) -> str:
    """Return the sentences for a page's footer on what it reveals about the data."""
    rows, by, smallest, unit = document.disclosure
    if rows:
        return "This page holds rows of the data. Treat it as you would the data."
    said = ["This page holds counts and estimates, and no rows of the data."]
    if by:
        said.append(f"It names values of {listed(map(quoted, by))}.")
    if smallest is not None and smallest < SMALLEST_SAFE_GROUP:
        whose = "A group has" if by else "It is of"
        said.append(f"{whose} only {counted(smallest, unit)}, so it can show a person's result.")
    if safe:
        return " ".join([*said, "It has no curves of scores, and its warnings quote no data."])
    if any(_controls_with_curves(document)) or any(map(_shows_scores, document.charts.values())):
        said.append(
            "A threshold that it names may be one case's score, and its curves show the classes "
            "in the order of their scores."
        )
    if any(isinstance(block, Grid) and block.reveals_scores for block in document.blocks):
        said.append("A table has a level that only a few cases share.")
    if document.warnings:
        said.append("A warning may quote a value from the data.")
    return " ".join(said)
