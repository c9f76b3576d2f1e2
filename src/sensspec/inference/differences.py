"""The differences between every two models."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from sensspec.counts.models import ManyClasses
from sensspec.counts.pairs import Pair
from sensspec.data.evidence import Evidence
from sensspec.inference.terms import Terms
from sensspec.measures.catalogue import ACCURACY, MEASURES, OF_ORDER, RATES, Estimates
from sensspec.measures.measure import CurveMeasure, Measure, TableMeasure
from sensspec.stats.differences import holm
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import given_percent
from sensspec.values.labels import Label


@dataclass(frozen=True)
class Difference:
    """Measures of model `a` minus those of `b`; for the class `label`, if there are several."""

    a: str
    b: str
    label: Label | None
    measures: Estimates


def all_differences(
    evidence: Evidence, terms: Terms, goal: Measure | None, cost_prevalence: float | None
) -> tuple[Difference, ...]:
    """In the headline measures, the requirements and the `goal`."""
    found = [
        (a, b, label, measures)
        for a, b in combinations(evidence.models, 2)
        for label, measures in _between(evidence, a, b, terms, goal, cost_prevalence)
    ]
    # A family is one measure over all pairs of models, and over all classes. With requirements, a
    # lead in any of them or in the goal can settle the choice, so these share one family.
    routes = {(x.measure.name, False) for x in terms.limits} if terms.limits else set()
    classes = any(label is not None for _, _, label, _ in found)
    routes |= {(m.name, bool(goal) and classes) for m in ([goal] if goal else RATES) if routes}
    families: dict[tuple[str, bool] | None, list[tuple[str, dict[str, Estimate]]]] = {}
    for _, _, label, measures in found:
        for name in measures:
            key = name, classes and label is None
            families.setdefault(None if key in routes else key, []).append((name, measures))
    for family in families.values():
        ps = [math.nan if (p := each[name].p) is None else p for name, each in family]
        for (name, each), p in zip(family, holm(ps), strict=True):
            each[name] = replace(each[name], p_adjusted=p)
    return tuple(Difference(a, b, label, Estimates(each)) for a, b, label, each in found)


def _between(
    evidence: Evidence,
    a: str,
    b: str,
    terms: Terms,
    goal: Measure | None,
    cost_prevalence: float | None,
) -> Iterator[tuple[Label | None, dict[str, Estimate]]]:
    model, settings = evidence.models[a], terms.settings
    aims = [*(limit.measure for limit in terms.limits), *([goal] if goal else [])]
    wanted = dict.fromkeys([*(m for m in MEASURES.values() if m.headline), *aims])
    of_tables = [m for m in wanted if isinstance(m, TableMeasure) and m.suits(model)]

    def of_pair(measure: Measure, pair: Pair) -> Estimate:
        if measure is terms.cost:
            return measure.difference(pair, settings, cost_prevalence)
        found = measure.difference(pair, settings, terms.prevalence)
        if terms.prevalence and measure.depends_on_prevalence and not found.note:
            there = given_percent(round(terms.prevalence, 8))
            return replace(found, note=f"the prevalence is {there}")
        return found

    for label in model.labels if isinstance(model, ManyClasses) else [None]:
        pair = evidence.table_pair(a, b, label) if of_tables else None
        found = {m.name: of_pair(m, pair) for m in of_tables if pair}
        of_curves = (m for m in wanted if isinstance(m, CurveMeasure) and m.suits(model))
        yield label, found | {m.name: of_pair(m, evidence.pair(a, b, m)) for m in of_curves}
    if isinstance(model, ManyClasses):
        ordered = (m for m in OF_ORDER.values() if m.suits(model))
        overall = dict.fromkeys([ACCURACY, *([goal] if goal else RATES), *ordered])
        yield None, {m.name: of_pair(m, evidence.pair(a, b, m)) for m in overall}
