"""Whether the preferred model owes its lead to the thresholds that were given."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.models import WithCurve, WithTable
from sensspec.counts.table import FN, FP, TN, TP, Table
from sensspec.inference.own_thresholds import of_tables
from sensspec.inference.preference import Preference
from sensspec.inference.search import Search
from sensspec.inference.terms import Terms
from sensspec.measures.catalogue import RATES, SENSITIVITY
from sensspec.measures.measure import CurveMeasure, TableMeasure
from sensspec.values.checks import Threshold


class Alternative(NamedTuple):
    """A `model` at another `threshold`; or with neither, flagging everyone or nobody."""

    table: Table
    model: str | None = None
    threshold: Threshold | None = None


def better_alternatives(preference: Preference) -> list[Alternative]:
    """What beats the preferred model in this sample: using no model, and the best threshold."""
    terms, goal = of_tables(preference.terms), preference.goal
    winner = preference.models.get(preference.name or "")
    if (
        not isinstance(winner, WithTable)
        or isinstance(goal, CurveMeasure)
        or preference.own_thresholds
        or terms.agreement
    ):
        return []
    curves = {name: m.curve for name, m in preference.models.items() if isinstance(m, WithCurve)}
    for name, missed in preference.ruled_out.items():
        if any(isinstance(limit.measure, CurveMeasure) for limit, _ in missed):
            del curves[name]
    # A rate that no requirement opposes is best at some absurd threshold.
    opposed = any(limit.measure is not goal for limit in terms.limits)
    if not isinstance(goal, TableMeasure) or goal.powers or (len(goal.within) == 2 and not opposed):
        rivals = {name: curve for name, curve in curves.items() if name != preference.name}
        return list(_better_on_both(rivals, winner.table, terms))[:1]
    search, table = Search(terms, goal, 1e-12), winner.table

    def merit(each: Alternative) -> float:
        value = goal.of_table(each.table, terms.prevalence)
        return -math.inf if math.isnan(value) else value if goal.better == "higher" else -value

    cells = np.array([[FN, TN, FN, TN], [TP, FP, TP, FP]])[:, table.cell]
    extremes = [Table(each, table.sample) for each in cells]
    for each, flags in zip(extremes, (False, True), strict=True):
        each.losses = table.losses and table.losses._replace(flagged=partial(np.array, flags))
    qualified = search.qualifying(np.array([each.masses for each in extremes]).T)
    trivial = sorted(map(Alternative, compress(extremes, qualified)), key=merit, reverse=True)[:1]
    tuned = [
        Alternative(curve.at(curve.corner(index)), name, curve.corner(index))
        for name, curve in curves.items()
        for index in Search(terms, goal.along(curve), curve.slack).best(curve.corners.cells())[-1:]
    ]
    found = [Alternative(table)]
    for other in (*trivial, *sorted(tuned, key=merit, reverse=True)[:1]):
        if merit(other) > merit(found[-1]) + 1e-9 * abs(merit(found[-1])):
            found.append(other)
    return found[1:]


def _better_on_both(
    curves: Mapping[str, Curve], winner: Table, terms: Terms
) -> Iterator[Alternative]:
    for name, curve in curves.items():
        cells = curve.corners.cells()
        gains = [rate.of(cells) - rate.of_table(winner) for rate in RATES]
        allowed = Search(terms, SENSITIVITY, curve.slack).qualifying(cells)
        lead = np.where(allowed & (np.minimum(*gains) > -1e-12), gains[0] + gains[1], 0)
        if lead.max() > 1e-12:
            threshold = curve.corner(int(lead.argmax()))
            yield Alternative(curve.at(threshold), name, threshold)
