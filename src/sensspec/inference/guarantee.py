"""A threshold that meets its floor on new data, and not just in this sample.

It is an order statistic of the scores, at the rank that the binomial distribution gives (Tong,
Feng and Li 2018), or any threshold on its safe side. That holds for any distribution of scores,
tied or not.
"""

from typing import Any, NamedTuple

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.table import TN, TP, Table
from sensspec.errors import listed
from sensspec.inference.search import Search, as_floor
from sensspec.inference.terms import Limit, Terms
from sensspec.measures.catalogue import RATES, SENSITIVITY, SPECIFICITY
from sensspec.measures.measure import Measure
from sensspec.stats.differences import fisher_p
from sensspec.stats.planning import fewest, fewest_to_show, hits_to_show
from sensspec.stats.rounding import given_percent, percent
from sensspec.values.checks import NOBODY, Threshold

_CLASS_OF: dict[Measure, str] = {SENSITIVITY: "positives", SPECIFICITY: "negatives"}
_LEAST_USE = 0.05  # of the rate that has no floor


class Guarantee(NamedTuple):
    """A threshold; and why there is none, or none of use, with the cases of each class needed."""

    threshold: Threshold | None = None
    why_not: str | None = None
    cases_needed: dict[str, int] | None = None


def floors_of(terms: Terms) -> dict[Measure, Limit]:
    """For each rate that a guarantee covers, its strictest requirement as that was given."""
    by_floor = sorted(terms.limits, key=lambda limit: as_floor(limit).limit)
    strictest = {as_floor(limit).measure: limit for limit in by_floor}
    return {measure: strictest[measure] for measure in _CLASS_OF if measure in strictest}


def guarantee(curve: Curve, search: Search) -> Guarantee:
    terms = search.terms
    floors = {measure: as_floor(limit).limit for measure, limit in floors_of(terms).items()}
    if not floors:
        return Guarantee()
    if curve.weighted or curve.clustered:
        design = "weighted" if curve.weighted else "clustered"
        return Guarantee(why_not=f"it needs independent cases that count alike, not {design} ones")
    if 1 in floors.values():
        return Guarantee(why_not="no number of cases can show a rate of 100%")

    risk = (1 - terms.settings.level) / len(floors)
    cases = dict(zip(_CLASS_OF, (side.cases for side in curve.classes), strict=True))
    hits = {m: int(hits_to_show(f, np.array([cases[m]]), risk)[0]) for m, f in floors.items()}
    if short := {m: fewest_to_show(floors[m], risk) for m in floors if hits[m] > cases[m]}:
        reasons = (
            f"{m.name} of {given_percent(floors[m])} takes at least {n:,} {_CLASS_OF[m]} to "
            f"show, and there are {cases[m]:,}"
            for m, n in short.items()
        )
        return Guarantee(None, "; ".join(reasons), {_CLASS_OF[m]: n for m, n in short.items()})

    least_tp, least_tn = (hits.get(measure, 0) for measure in _CLASS_OF)

    def is_sure(cells: Any) -> Any:
        return (cells[TP] >= least_tp) & (cells[TN] >= least_tn)

    # Of equals the first wins: the best in the sample if it is sure, and then an order statistic.
    cells = curve.corners.cells()
    overall, among_sure = search.best(cells)[-1:], search.best(cells, is_sure(cells))[-1:]
    edges = [_order_statistic(curve, measure, hits[measure]) for measure in floors]
    tried = [*map(curve.corner, overall), *edges, *map(curve.corner, among_sure)]
    tables = {t: table for t in tried if is_sure((table := curve.at(t)).counts)}
    if not tables:
        return Guarantee(why_not="no one threshold is sure enough of both floors")
    if usable := [t for t, table in tables.items() if not terms.unmet(table)]:
        best = max(usable, key=lambda t: float(search.merit(tables[t].masses)))
        if len(floors) == 1 and (flags := indiscriminate(tables[best])):
            return _of_no_use(curve, best, flags, *floors.popitem(), risk)
        return Guarantee(best)
    broken = listed(map(str, terms.unmet(next(iter(tables.values())))))
    return Guarantee(why_not=f"the threshold that would give it breaks the requirement of {broken}")


def indiscriminate(table: Table) -> str | None:
    """Whom a table flags, in words, if it treats nearly all cases alike and may be mere chance."""
    tp, fp, fn, tn = table.counts
    if not fn + tn or not tp + fp:
        return "everyone" if tp + fp else "nobody"
    if fisher_p(fp, fp + tn, tp, tp + fn, lower_tail=True) < 0.05:
        return None
    if SPECIFICITY.of_table(table) < _LEAST_USE:
        return "nearly everyone"
    return "nearly nobody" if SENSITIVITY.of_table(table) < _LEAST_USE else None


def _of_no_use(
    curve: Curve, threshold: Threshold, flags: str, measure: Measure, floor: float, risk: float
) -> Guarantee:
    """The cases needed are those at which the safest threshold of any use would be guaranteed."""
    cells = curve.corners.cells()
    own, other = RATES if measure is SENSITIVITY else RATES[::-1]
    rates, others = own.of(cells), other.of(cells)
    safest = int(np.where(others >= _LEAST_USE, rates + 1e-9 * others, -1).argmax())
    why = f"the threshold sure to keep {measure.name} at least {given_percent(floor)} flags {flags}"
    have = curve.classes[measure is SPECIFICITY].cases

    def is_enough(cases: int) -> bool:
        return bool(hits_to_show(floor, np.array([cases]), risk)[0] <= rates[safest] * cases)

    if rates[safest] <= floor or (needed := fewest(is_enough, have + 1)) is None:
        return Guarantee(threshold, f"{why}, and more cases like these would not change that")
    gain = f"one with a {other.name} of {percent(others[safest])}"
    more = f"about {needed:,} {_CLASS_OF[measure]} like these would guarantee {gain}"
    return Guarantee(threshold, f"{why}; {more}", {_CLASS_OF[measure]: needed})


def _order_statistic(curve: Curve, measure: Measure, hits: int) -> Threshold:
    positives, negatives = curve.classes
    if measure is SENSITIVITY:
        cut = positives.at_rank(positives.cases - hits)
    else:
        last = negatives.at_rank(hits - 1)
        beyond = [side.values[side.values.searchsorted(last, "right") :] for side in curve.classes]
        cut = min((values[0] for values in beyond if len(values)), default=None)
    return NOBODY if cut is None else curve.threshold_of(cut)
