"""The differences between every two models."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

from sensspec.counts.models import ManyClasses, Readers
from sensspec.counts.pairs import CurvePair, Pair, TablePair
from sensspec.data.evidence import Evidence
from sensspec.inference.own_thresholds import OwnThresholds
from sensspec.inference.terms import Terms
from sensspec.inference.whole_matrix import whole_measure, whole_measures
from sensspec.measures.catalogue import ACCURACY, AUC, MEASURES, OF_ORDER, RATES, Estimates
from sensspec.measures.measure import CurveMeasure, Measure, TableMeasure
from sensspec.measures.over_readers import reader_difference
from sensspec.measures.table_intervals import ONE_CLASS
from sensspec.measures.unseen import no_surer_than_calls, no_surer_than_rates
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
    evidence: Evidence,
    terms: Terms,
    goal: Measure | None,
    cost_prevalence: float | None,
    own: OwnThresholds | None = None,
) -> tuple[Difference, ...]:
    """In the headline measures, the requirements and the `goal`. They are not yet `adjusted`."""
    return tuple(
        Difference(a, b, label, Estimates(measures))
        for a, b in combinations(evidence.models, 2)
        for label, measures in _between(evidence, a, b, terms, goal, cost_prevalence, own)
    )


def adjusted(
    differences: Sequence[Difference], routes: Collection[tuple[str, bool]]
) -> list[Difference]:
    """A family is one measure over all pairs of models, all classes and all groups.

    The `routes` could each settle the choice, so they share one family. Each is a measure's name,
    and whether it is of a whole matrix.
    """
    classes = any(each.label is not None for each in differences)
    found = [dict(each.measures) for each in differences]
    families: dict[tuple[str, bool] | None, list[tuple[str, dict[str, Estimate]]]] = {}
    for difference, measures in zip(differences, found, strict=True):
        for name in measures:
            key = name, classes and difference.label is None
            families.setdefault(None if key in routes else key, []).append((name, measures))
    for family in families.values():
        ps = [math.nan if (p := each[name].p) is None else p for name, each in family]
        for (name, each), p in zip(family, holm(ps), strict=True):
            each[name] = replace(each[name], p_adjusted=p)
    return [replace(d, measures=Estimates(x)) for d, x in zip(differences, found, strict=True)]


def untested(difference: Difference) -> Difference:
    blank: dict[str, Any] = {"p": math.nan, "p_exact": None, "p_adjusted": math.nan}
    measures = {name: replace(found, **blank) for name, found in difference.measures.items()}
    return replace(difference, measures=Estimates(measures))


def _between(
    evidence: Evidence,
    a: str,
    b: str,
    terms: Terms,
    goal: Measure | None,
    cost_prevalence: float | None,
    own: OwnThresholds | None,
) -> Iterator[tuple[Label | None, dict[str, Estimate]]]:
    model, settings = evidence.models[a], terms.settings
    required = (x.measure for x in terms.limits if not whole_measure(x, model))
    aims = [*required, *([goal] if goal else []), *terms.asked]
    wanted = dict.fromkeys([*(m for m in MEASURES.values() if m.headline), *aims])
    other = evidence.models[b]
    wanted = {m: None for m in wanted if m.suits(other)}
    if isinstance(model, Readers) and isinstance(other, Readers):
        rates = {
            m.name: m if isinstance(m, TableMeasure) else None for m in wanted if m.suits(model)
        }
        yield None, {x: reader_difference(m, model, other, settings) for x, m in rates.items()}
        return
    of_tables = [m for m in wanted if isinstance(m, TableMeasure) and m.suits(model)]
    allows_for_unverified = bool(evidence.input.unverified) and not settings.conventional

    def of_pair(measure: Measure, pair: Pair) -> Estimate:
        if isinstance(pair, CurvePair) and not pair.a.has_both_classes:
            return Estimate(math.nan, level=settings.level, note=ONE_CLASS, p=math.nan)
        prevalence = cost_prevalence if measure is terms.cost else terms.prevalence
        found = measure.difference(pair, settings, prevalence)
        if allows_for_unverified and isinstance(measure, TableMeasure):
            assert isinstance(pair, TablePair)
            found = no_surer_than_calls(found, measure.at(prevalence), pair, settings)
        if own and isinstance(measure, TableMeasure):
            found = own.widened(found, measure.at(prevalence), evidence, a, b)
        if measure is terms.cost:
            return found
        if terms.prevalence and measure.depends_on_prevalence and not found.note:
            there = given_percent(round(terms.prevalence, 8))
            return replace(found, note=f"the prevalence is {there}")
        return found

    for label in model.labels if isinstance(model, ManyClasses) else [None]:
        pair = evidence.table_pair(a, b, label) if of_tables else None
        found = {m.name: of_pair(m, pair) for m in of_tables if pair}
        of_curves = (m for m in wanted if isinstance(m, CurveMeasure) and m.suits(model))
        found |= {m.name: of_pair(m, evidence.pair(a, b, m)) for m in of_curves}
        if AUC.name in found and allows_for_unverified:
            found[AUC.name] = no_surer_than_rates(found[AUC.name], [found[m.name] for m in RATES])
        yield label, found
    if isinstance(model, ManyClasses):
        ordered = (m for m in OF_ORDER.values() if m.suits(model))
        limited = whole_measures(terms.limits, model).values()
        overall = dict.fromkeys(
            [ACCURACY, *([goal] if goal else RATES), *ordered, *limited, *terms.asked]
        )
        yield None, {m.name: of_pair(m, evidence.pair(a, b, m)) for m in overall}
