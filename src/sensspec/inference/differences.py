"""The differences between every two models."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

from sensspec.counts.models import ManyClasses, Model, first_part
from sensspec.counts.pairs import CurvePair, Pair, TablePair
from sensspec.data.evidence import Evidence
from sensspec.inference.own_thresholds import OwnThresholds
from sensspec.inference.terms import Terms
from sensspec.measures.averaged import over_all_classes
from sensspec.measures.catalogue import ACCURACY, AUC, OF_ORDER, RATES, Estimates
from sensspec.measures.measure import CurveMeasure, Measure, TableMeasure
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
    """Yield the differences in each class, and then those over all classes."""
    model, settings = evidence.models[a], terms.settings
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

    required = (x.measure for x in terms.limits if not x.is_over_all_classes(model))
    wanted = dict.fromkeys([*terms.headline, *required, *([goal] if goal else []), *terms.asked])
    parts = first_part(model), first_part(evidence.models[b])
    shared = [measure for measure in wanted if all(map(measure.suits, parts))]
    of_tables = [measure for measure in shared if isinstance(measure, TableMeasure)]
    for label in model.labels if isinstance(model, ManyClasses) else [None]:
        tables = evidence.pair(a, b, of_tables[0], label) if of_tables else None
        found = {m.name: of_pair(m, tables) for m in of_tables if tables}
        of_curves = (measure for measure in shared if isinstance(measure, CurveMeasure))
        found |= {m.name: of_pair(m, evidence.pair(a, b, m, label)) for m in of_curves}
        if AUC.name in found and allows_for_unverified:
            found[AUC.name] = no_surer_than_rates(found[AUC.name], [found[m.name] for m in RATES])
        yield label, found
    if isinstance(model, ManyClasses):
        overall = measures_over_all_classes(model, terms, goal)
        yield None, {m.name: of_pair(m, evidence.pair(a, b, m)) for m in overall}


def measures_over_all_classes(model: Model, terms: Terms, goal: Measure | None) -> list[Measure]:
    """Return the measures in which two models of several classes are compared as a whole."""
    usual: list[Measure] = [ACCURACY] if ACCURACY.suits(model) else []
    usual += [goal] if goal else RATES
    usual += (measure for measure in OF_ORDER.values() if measure.suits(model))
    aims = [*usual, *terms.whole_measures(model).values(), *terms.asked]
    found = {each.name: each for each in (over_all_classes(aim, model) for aim in aims)}
    return [measure for measure in found.values() if measure.suits(model)]
