"""A threshold that meets its requirements on new data, and not just in this sample.

The requirements split the risk. Each is sure of some thresholds all at once, so the best of those
that all are sure of may be picked freely.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.table import Table
from sensspec.errors import listed
from sensspec.inference.floors import Sure, class_of, floors_of, share_right, sure_of
from sensspec.inference.search import Search
from sensspec.inference.terms import Limit
from sensspec.measures.catalogue import RATES, SENSITIVITY, SPECIFICITY
from sensspec.measures.measure import Measure
from sensspec.stats.differences import fisher_p
from sensspec.stats.planning import fewest, hits_to_show
from sensspec.stats.rounding import given_percent, percent
from sensspec.values.checks import Threshold

_LEAST_USE = 0.05  # of the rate that has no floor


class Guarantee(NamedTuple):
    """A threshold; and why there is none, or none of use, with the cases of each kind needed."""

    threshold: Threshold | None = None
    why_not: str | None = None
    cases_needed: dict[str, int] | None = None


def guarantee(curve: Curve, search: Search) -> Guarantee:
    terms, limits = search.terms, floors_of(search.terms)
    floors = {measure: share_right(limit) for measure, limit in limits.items()}
    if not floors:
        return Guarantee()
    if curve.weighted or curve.clustered:
        design = "weighted" if curve.weighted else "clustered"
        return Guarantee(why_not=f"it needs independent cases that count alike, not {design} ones")
    if perfect := [limits[measure] for measure, floor in floors.items() if floor == 1]:
        rate = given_percent(perfect[0].limit)
        return Guarantee(why_not=f"no number of cases can show a rate of {rate}")

    risk = (1 - terms.settings.level) / len(floors)
    sure = {limits[m]: sure_of(curve, m, f, risk, terms.prevalence) for m, f in floors.items()}
    if unsure := {limit: each for limit, each in sure.items() if not each.spans}:
        return _not_shown(unsure)

    def is_sure(cells: Any) -> Any:
        return np.all([each.holds(cells) for each in sure.values()], axis=0)

    # Of equals the first wins: the best in the sample if it is sure, and then an order statistic.
    cells = curve.corners.cells()
    overall, among_sure = search.best(cells)[-1:], search.best(cells, is_sure(cells))[-1:]
    edges = [edge for each in sure.values() for edge in each.edges]
    loosest = np.flatnonzero(is_sure(cells))[-1:]  # in case every sure one breaks another limit
    tried = [*map(curve.corner, overall), *edges, *map(curve.corner, [*among_sure, *loosest])]
    tables = {t: table for t in tried if is_sure((table := curve.at(t)).counts)}
    if not tables:
        every = "both requirements" if len(floors) == 2 else "all the requirements"
        return Guarantee(why_not=f"no one threshold is sure enough of {every}")
    if not (usable := [t for t, table in tables.items() if not terms.unmet(table)]):
        broken = listed(map(str, terms.unmet(next(iter(tables.values())))))
        why = f"the threshold that would give it breaks the requirement of {broken}"
        return Guarantee(why_not=why)
    best = max(usable, key=lambda t: float(search.merit(tables[t].masses)))
    flags, on_rates = indiscriminate(tables[best]), floors.keys() <= {*RATES}
    if flags and not on_rates:
        kept = listed(map(str, limits.values()))
        return Guarantee(best, f"the threshold sure to keep {kept} flags {flags}")
    if flags and len(floors) == 1:
        return _of_no_use(curve, best, flags, *floors.popitem(), risk)
    return Guarantee(best)


def _not_shown(unsure: Mapping[Limit, Sure]) -> Guarantee:
    reasons, needed = [], dict[str, int]()
    for limit, each in unsure.items():
        wanted = f"{limit.measure.in_prose} of {given_percent(limit.limit)}"
        if each.lacking is None:
            reasons.append(f"these cases are too few, or too near the limit, to show {wanted}")
            continue
        kind, least, cases = each.lacking
        reasons.append(f"{wanted} takes at least {least:,} {kind} to show, and there are {cases:,}")
        needed[kind] = max(needed.get(kind, 0), least)
    return Guarantee(None, "; ".join(reasons), needed or None)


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
    more = f"about {needed:,} {class_of(measure)} like these would guarantee {gain}"
    return Guarantee(threshold, f"{why}; {more}", {class_of(measure): needed})
