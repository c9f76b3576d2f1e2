"""Which model the aims prefer, and whether the data establish it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sensspec.jobs.aims import Limit, Terms
from sensspec.jobs.compare.differences import Difference, limited_measure
from sensspec.jobs.point import unmet
from sensspec.sources.models import Model
from sensspec.stats.distributions import Floats
from sensspec.tables.measure import Measure
from sensspec.tables.measures import MEASURES
from sensspec.tables.two_by_two import TwoByTwo

RATES = ("sensitivity", "specificity")
_SLACK = 1e-13


@dataclass(frozen=True)
class Preference:
    """`basis` is a measure's name, `both` for no worse on either rate, or `requirements`."""

    name: str | None
    basis: str
    conclusive: bool
    ruled_out: Mapping[str, Sequence[Limit]]


def prefer(
    models: Mapping[str, Model],
    differences: Sequence[Difference],
    terms: Terms,
    goal: Measure | None,
    prevalence: float | None,
    by_auc: bool,
) -> Preference:
    """`goal` is the cost or the priority, which is weighed at `prevalence`."""
    failed = {
        name: list(dict.fromkeys(x for table in _tables(model) for x in unmet(table, terms)))
        for name, model in models.items()
        if terms.limits
    }
    ruled_out = {name: limits for name, limits in failed.items() if limits}
    rivals = {name: model for name, model in models.items() if name not in ruled_out}

    def beats(name: str, other: str, measures: Sequence[str], by_class: bool) -> bool:
        return any(
            _establishes(difference, measure, name, terms)
            for difference in differences
            if {difference.a, difference.b} == {name, other}
            and (by_class or difference.label is None)
            for measure in measures
            if measure in difference.measures
        )

    if len(rivals) < 2:
        name = next(iter(rivals), None)
        sure = name is not None and all(
            beats(name, other, [limited_measure(limit.measure) for limit in limits], True)
            for other, limits in ruled_out.items()
        )
        return Preference(name, "requirements", sure, ruled_out)

    curves = {name: m.curve for name, m in rivals.items() if m.curve and (by_auc or not m.table)}
    if curves:
        basis, best = "auc", leaders({name: curve._area.value for name, curve in curves.items()})
    elif goal is not None:
        merits = {name: merit(model, goal, prevalence) for name, model in rivals.items()}
        basis, best = goal.name, leaders(merits)
    else:
        basis, best = "both", list(rivals)
    name = best[0] if len(best) == 1 else None
    if len(best) > 1 and not curves:
        name = _better_on_both({each: rivals[each] for each in best})
    deciding = RATES if basis == "both" else (basis,)
    sure = name is not None and all(
        beats(name, other, deciding, basis == "both") for other in rivals if other != name
    )
    return Preference(name, basis, sure, ruled_out)


def merit(model: Model, measure: Measure, prevalence: float | None) -> float:
    """The measure, with its sign turned if lower is better; of several classes, their mean."""
    if model.matrix is not None and measure.name == "accuracy":
        return model.matrix._right_and_wrong()._value(measure)
    values = [
        v for table in _tables(model) if not math.isnan(v := table._value(measure, prevalence))
    ]
    mean = sum(values) / len(values) if values else math.nan
    return mean if measure.better == "higher" else -mean


def leaders(merits: Mapping[str, float]) -> list[str]:
    top = max((value for value in merits.values() if not math.isnan(value)), default=math.nan)
    return [name for name, value in merits.items() if math.isclose(value, top, rel_tol=_SLACK)]


def break_even(a: TwoByTwo, b: TwoByTwo, prevalence: float) -> float | None:
    """The cost of a miss, in false alarms, at which two models cost the same."""
    misses, alarms = (a._value(MEASURES[n]) - b._value(MEASURES[n]) for n in ("fnr", "fpr"))
    if misses * alarms >= 0 or min(abs(misses), abs(alarms)) < _SLACK:
        return None
    return -(1 - prevalence) * alarms / (prevalence * misses)


def _tables(model: Model) -> list[TwoByTwo]:
    if model.matrix is None:
        return [] if model.table is None else [model.table]
    # A class that is neither true nor predicted has nothing to be judged by.
    tables = (model.matrix[label] for label in model.matrix.labels)
    return [table for table in tables if table.tp + table.fn or table.fp]


def _better_on_both(models: Mapping[str, Model]) -> str | None:
    rates = {name: _rates(model) for name, model in models.items()}
    for name, own in rates.items():
        gaps = [np.nan_to_num(own - theirs) for other, theirs in rates.items() if other != name]
        if all(gap.min() > -_SLACK and gap.max() > _SLACK for gap in gaps):
            return name
    return None


def _rates(model: Model) -> Floats:
    cells = model.table._cells if model.table else model.matrix and model.matrix._margins.cells
    return np.array([MEASURES[name].of(cells) for name in RATES])


def _establishes(difference: Difference, measure: str, winner: str, terms: Terms) -> bool:
    estimate = difference.measures[measure]
    higher = measure == "auc" or terms.measures[measure].better == "higher"
    favoured = estimate.lower > 0 if higher == (winner == difference.a) else estimate.upper < 0
    p = estimate.p_adjusted
    return favoured and p is not None and p < 1 - terms.settings.level
