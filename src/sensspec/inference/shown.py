"""The measures that groups are shown and tested on."""

from collections.abc import Collection, Iterable

from sensspec.counts.models import Model, WithClassCurves, WithCurve, WithTable
from sensspec.errors import InputError, listed, option, quoted
from sensspec.inference.terms import Terms, averaged_measure
from sensspec.measures.averaged import Averaged
from sensspec.measures.catalogue import MEASURES, OF_CURVE
from sensspec.measures.measure import (
    EXPECTED_COST,
    CurveMeasure,
    Measure,
    OrderedMeasure,
    TableMeasure,
)
from sensspec.values.checks import as_listing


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
