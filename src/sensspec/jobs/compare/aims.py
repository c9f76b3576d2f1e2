"""Whether these models can be compared on these aims, and by what scores get a threshold."""

from sensspec.counts.curve import Curve
from sensspec.counts.models import (
    ManyClasses,
    ManyLabels,
    Model,
    Readers,
    ReadersOfClasses,
    class_sizes,
    first_part,
    has_only_scores,
    lacks_true_negatives,
)
from sensspec.counts.table import NOT_COUNTED, TN
from sensspec.data.evidence import Evidence
from sensspec.errors import InputError, listed, option, quoted
from sensspec.inference.own_thresholds import of_tables
from sensspec.inference.search import check_searchable, objective_of
from sensspec.inference.terms import Limit, Terms
from sensspec.measures.averaged import over_all_classes
from sensspec.measures.catalogue import AUC, RATES
from sensspec.measures.measure import CurveMeasure, Measure, OrderedMeasure, TableMeasure

_NO_THRESHOLD = "Scores have a sensitivity and a specificity only at a threshold."
# Whether each of these grows, by and large, as more cases are flagged.
_GROWS = dict.fromkeys(("sensitivity", "npv", "fpr", "fdr", "flagged_share"), True)
_GROWS |= dict.fromkeys(("specificity", "ppv", "fnr", "false_omission_rate"), False)
_GROWS |= {"lr_positive": False, "lr_negative": False}


def objective_for_scores(
    evidence: Evidence, terms: Terms, goal: Measure | None
) -> TableMeasure | None:
    """What each model's own threshold makes best; None if the aims need none, or have one."""
    terms = of_tables(terms)
    if not all(isinstance(model, Curve) for model in evidence.models.values()):
        return None
    check_searchable(terms)
    if terms.cost and not terms.cost.costs:
        raise InputError(
            f"With a cost for each case, give {option('threshold')}: one for all, or one each. "
            "The threshold command finds each model's cheapest."
        )
    pulls = {_wants_more(limit.measure, limit.is_floor) for limit in terms.limits}
    if not isinstance(goal, TableMeasure):
        return objective_of(terms, None) if pulls else None
    pull = _wants_more(goal, goal.better == "higher")
    if (pull is not None and pulls <= {pull}) or (goal.powers and not pulls):
        against = "min_specificity" if pull else "min_sensitivity"
        raise InputError(
            f"{_NO_THRESHOLD} {option('priority', goal.name)} is best at an extreme one, as no "
            f"requirement opposes it. Give one that does, such as {option(against, 0.9)}; or give "
            f"{option('threshold')}: one for all, or one each."
        )
    return goal


def _wants_more(measure: Measure, higher: bool) -> bool | None:
    """Whether it pulls towards flagging more cases; None if it is best in between."""
    return _GROWS[measure.name] == higher if measure.name in _GROWS else None


def check_comparable(
    evidence: Evidence, terms: Terms, goal: Measure | None, *, combine: bool, own: bool
) -> None:
    """`own` says that the models are to get their own thresholds."""
    models = list(evidence.models.values())
    if len(models) < 2:
        raise InputError(
            f"A comparison needs two or more models. Give several to {option('prediction')}, "
            f"{option('score')} or {option('counts')}, or a file for each with "
            f"{option('truth_data')}; for one, use report."
        )
    for name, model in evidence.models.items():
        empty = [side for side, size in class_sizes(model).items() if not size]
        if empty and not isinstance(model, ManyClasses):
            raise InputError(f"{quoted(name)} has no {empty[0]} cases. Give both classes.")
    if len(classes := {model.labels for model in models if isinstance(model, ManyClasses)}) > 1:
        raise InputError(
            f"The matrices differ in their classes. Give all the same {option('labels')}."
        )
    tableless = list(map(has_only_scores, models))
    of_calls = [*terms.asked, *(limit.measure for limit in terms.limits)]
    needs_calls = isinstance(models[0], ManyLabels) and any(
        isinstance(aim, TableMeasure) for aim in of_calls
    )
    if any(tableless) and not own and (combine or needs_calls or not all(tableless)):
        raise InputError(f"{_NO_THRESHOLD} Give {option('threshold')}: one for all, or one each.")
    for aim in [*terms.asked, *(limit.measure for limit in terms.limits)]:
        if isinstance(aim, CurveMeasure) and aim.needs_range and not terms.settings.partial:
            raise InputError(f"{aim.name} needs its range. Give {option('partial_specificity')}.")
        if isinstance(models[0], Readers) and not all(map(aim.suits, models)):
            shared = (m.name for m in (*RATES, AUC) if all(map(m.suits, models)))
            rates = "" if all(map(RATES[0].suits, models)) else f", or give {option('threshold')}"
            raise InputError(
                f"{aim.title} is not compared over these readers. Name "
                f"{listed(shared, last='or')}{rates}."
            )
    if isinstance(models[0], ReadersOfClasses):
        for aim in [*terms.asked, *(limit.subject for limit in terms.limits)]:
            terms.check_suits_readers(aim, models[0])
    if goal and not (own and isinstance(goal, TableMeasure)):
        _check_suits(goal, models, option("priority", goal.name))
    for measure in terms.asked:
        if isinstance(measure, TableMeasure) and any(tableless) and not own and measure is not goal:
            raise InputError(f"{measure.title} needs calls. Give {option('threshold')}.")
        if not isinstance(measure, TableMeasure):
            _check_suits(measure, models, measure.title)
    for limit in terms.limits:
        _check_limit(limit, models)
    aims = [*([goal] if goal else RATES), *(limit.measure for limit in terms.limits)]
    forms = (aim.at(terms.prevalence) for aim in aims if isinstance(aim, TableMeasure))
    if any(map(lacks_true_negatives, models)) and any(form.needs((TN,)) for form in forms):
        raise InputError(
            f"These aims cannot be judged, as {NOT_COUNTED[TN,]}. Choose by a measure that needs "
            f"none, such as {option('priority', 'f1')}."
        )
    terms.check_capacity(option("weight"), evidence.input.weighted)
    terms.check_capacity(option("verified"), bool(evidence.input.unverified))
    if classes:
        terms.check_suits_classes()


def _check_limit(limit: Limit, models: list[Model]) -> None:
    measure, asked = limit.measure, f"{option('require')} on {quoted(limit.name)}"
    if limit.average and not isinstance(models[0], ManyClasses):
        raise InputError(
            f"{asked} is on an average over classes, and there is one positive class. Require "
            f"{measure.name} instead."
        )
    if not isinstance(measure, TableMeasure):
        _check_suits(measure, models, asked)
    if limit.average and not limit.subject.suits(models[0]):
        raise InputError(f"{asked} has no meaning. Require {measure.name} instead.")


def _check_suits(measure: Measure, models: list[Model], asked: str) -> None:
    if not all(over_all_classes(measure, model).suits(model) for model in models):
        if isinstance(models[0], ManyLabels) and measure.suits(first_part(models[0])):
            raise InputError(f"{asked} has no average over labels. Name another measure.")
        needed = "order" if isinstance(measure, OrderedMeasure) else "score"
        what = "ordered classes" if needed == "order" else "scores"
        raise InputError(f"{asked} needs {what}. Give {option(needed)}.")
