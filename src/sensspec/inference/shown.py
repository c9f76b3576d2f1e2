"""The measures that groups are shown and tested on."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Self

from sensspec.counts.models import Model, WithClassCurves, WithCurve, WithTable
from sensspec.errors import InputError, listed, option, quoted
from sensspec.inference.terms import Terms, averaged_measure
from sensspec.measures.averages import Average
from sensspec.measures.catalogue import MEASURES, OF_CURVE
from sensspec.measures.measure import (
    EXPECTED_COST,
    CurveMeasure,
    Measure,
    OrderedMeasure,
    TableMeasure,
)
from sensspec.values.checks import as_listing

_ALL_WRONG, _ALL_RIGHT = (0, 1, 1, 0), (1, 0, 0, 1)


@dataclass(frozen=True, kw_only=True)
class Averaged(Measure):
    """One `kind` of average of the `base` measure over several classes."""

    base: Measure
    kind: Average

    @classmethod
    def of(cls, base: Measure, kind: Average) -> Self:
        name, title = f"{kind}_{base.name}", f"{kind.capitalize()} {base.in_prose}"
        traits: dict[str, Any] = {x: getattr(base, x) for x in ("meaning", "better", "is_share")}
        return cls(name=name, title=title, base=base, kind=kind, **traits)

    @property
    def in_prose(self) -> str:
        return f"{self.kind} {self.base.in_prose}"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.of, (self.base, self.kind)


def widest_gap(measure: Measure) -> float:
    """How far apart two values of the measure can be."""
    if isinstance(measure, Averaged):
        return widest_gap(measure.base)
    if isinstance(measure, CurveMeasure):
        return math.inf if measure.needs_range else measure.possible[1] - measure.possible[0]
    if not isinstance(measure, TableMeasure):
        return 2.0
    if measure.name == EXPECTED_COST:
        return max(measure.costs or [math.inf])
    return 1.0 if measure.is_share else abs(float(measure.of(_ALL_RIGHT) - measure.of(_ALL_WRONG)))


def moves_with_prevalence(measure: Measure) -> bool:
    """Whether groups with the same error rates can differ in it."""
    if isinstance(measure, Averaged):
        return measure.kind != "macro" or moves_with_prevalence(measure.base)
    if isinstance(measure, OrderedMeasure) or measure is OF_CURVE["average_precision"]:
        return True
    return measure.depends_on_prevalence and measure.name != "prevalence"


def measures_to_show(
    given: object, model: Model, terms: Terms, known: Collection[str]
) -> tuple[Measure, ...]:
    """The measures that `show` names. `known` has the names of those that the model has."""
    if not (names := names_in(given)):
        raise InputError(f"{option('show')} names no measure. Give {option('show', 'ppv,fpr')}.")
    found = []
    for name in names:
        base, kind = averaged_measure(name, terms.cost)
        measure = Averaged.of(base, kind) if kind else base
        if measure.name not in known:
            fix = _fix(measure, model, known)
            raise InputError(f"{option('show')} holds {quoted(name)}, which {fix}.")
        found.append(terms.named(measure))
    return tuple(dict.fromkeys(found))


def names_in(given: object) -> list[str]:
    """A flag that is repeated gives a list of lists."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        return as_listing("show", str(given))
    return [name for each in given for name in names_in(each)]


def _fix(measure: Measure, model: Model, known: Collection[str]) -> str:
    if isinstance(measure, Averaged) and measure.base.name in known:
        return f"is not an average that is given here. Give {option('show', measure.base.name)}"
    if (macro := f"macro_{measure.name}") in known:
        return f"differs from class to class. Name an average, as in {option('show', macro)}"
    is_one_model = isinstance(model, WithTable | WithCurve)
    if isinstance(measure, TableMeasure) and is_one_model and not isinstance(model, WithTable):
        return f"needs a threshold. Give {option('threshold')}, or {option('show', 'auc')}"
    if isinstance(measure, CurveMeasure) and measure.needs_range and isinstance(model, WithCurve):
        return f"needs a range. Give {option('partial_specificity')}, or name another measure"
    needs_scores = isinstance(measure, CurveMeasure) and not isinstance(
        model, WithCurve | WithClassCurves
    )
    own = [name for name in known if name in MEASURES or name == EXPECTED_COST]
    if averages := [name for name in known if name not in own]:
        own.append(f"averages such as {averages[0]}")
    why = "needs scores" if needs_scores else "has no value here"
    return f"{why}. The measures here are {listed(own, most=len(own))}"
