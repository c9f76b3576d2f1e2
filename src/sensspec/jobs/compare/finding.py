"""A recommendation in words, which claims no more than was tested."""

from collections.abc import Sequence

from sensspec.counts.models import ManyClasses, ManyLabels, WithCurve
from sensspec.counts.table import FP, TP
from sensspec.errors import listed, quoted
from sensspec.inference.other_thresholds import Alternative
from sensspec.inference.preference import Preference
from sensspec.measures.catalogue import RATES
from sensspec.measures.measure import CurveMeasure, Measure, TableMeasure
from sensspec.output.model import Verdict
from sensspec.output.text import figure
from sensspec.prose.wording import cost_clause, rule, rule_of
from sensspec.stats.rounding import given_percent

_UNSURE = "The data do not establish this: the difference may be chance."
_BIASED = "The data do not establish this: the difference may come from a bias."


def finding(preference: Preference, alternatives: Sequence[Alternative]) -> str:
    choice = _agreement(preference) if preference.terms.agreement else _choice(preference)
    at_thresholds = any(map(rule_of, preference.models.values()))
    if at_thresholds and not isinstance(preference.goal, CurveMeasure):
        own = preference.own_thresholds
        where = "With each model at its own best threshold" if own else "At these thresholds"
        choice = f"{where}, {choice[0].lower()}{choice[1:]}"
    sentences = [choice]
    noun = (
        "label" if any(isinstance(x, ManyLabels) for x in preference.models.values()) else "class"
    )
    for name, missed in preference.ruled_out.items():
        limits = (f"{x}" if at is None else f"{x} in {noun} {quoted(at)}" for x, at in missed)
        misses = f"misses the requirement of {listed(limits, most=3)}"
        of_table = any(isinstance(limit.measure, TableMeasure) for limit, _ in missed)
        if preference.own_thresholds and of_table:
            misses = f"has no threshold that qualifies, and at the nearest {misses}"
        sentences.append(f"{quoted(name)} {misses}.")
    sentences += [_alternative(preference, each) for each in alternatives]
    return " ".join(sentences)


def verdict(preference: Preference, alternatives: Sequence[Alternative]) -> Verdict:
    if not preference.rivals:
        return Verdict("bad", "No model meets the requirements")
    if preference.name is None:
        return Verdict("unsure", "No one model is best")
    if not preference.conclusive:
        return Verdict("unsure", f"The lead may be {'a bias' if preference.biased else 'chance'}")
    if preference.terms.agreement:
        return Verdict("unsure", "A clear lead in agreement, which is not accuracy")
    if alternatives:
        return Verdict("unsure", "A clear lead, at these thresholds only")
    if preference.terms.limits:
        return Verdict("unsure", "A clear lead; requirements are checked in this sample only")
    return Verdict("good", "A clear lead")


def _alternative(preference: Preference, alternative: Alternative) -> str:
    terms, (table, name, threshold) = preference.terms, alternative
    winner, goal = preference.models[str(preference.name)], preference.goal
    values = []
    for measure in RATES if goal is None or goal in RATES else [goal]:
        own, best = (figure(measure, terms.value(measure, x)) for x in (table, winner))
        values.append(f"{measure.in_prose} {own} against {best}")
    if threshold is None or not isinstance(model := preference.models.get(name or ""), WithCurve):
        whom = "everyone" if table.cases_in((TP, FP)) else "nobody"
        return f"But flagging {whom} does better than that: {listed(values)}."
    where = rule(threshold, model.curve.direction)
    return (
        f"But in this sample {quoted(name)} does better at another threshold, {where}: "
        f"{listed(values)}."
    )


def names_of(names: list[str]) -> str:
    return listed(map(quoted, names), last="or")


def _agreement(preference: Preference) -> str:
    """Say which test is closer to the comparator, which is no reason to call it better."""
    name, caveat = preference.name, "The comparator may be wrong, so this is not accuracy."
    if not preference.rivals:
        return f"No test meets the requirements. {caveat}"
    if name is None:
        return f"No one test agrees best with the comparator on every count. {caveat}"
    lead = "agrees best with the comparator"
    if len(preference.rivals) == 1:
        lead = "alone meets the requirements"
    elif preference.goal:
        lead = f"has {_goal(preference, preference.goal)}"
    doubt = _BIASED if preference.biased else _UNSURE
    shown = "The data establish this." if preference.conclusive else doubt
    return f"In this sample, {quoted(name)} {lead}. {shown} {caveat}"


def _choice(preference: Preference) -> str:
    name, sure = preference.name, preference.conclusive
    if not preference.rivals:
        return "No model meets the requirements."
    if len(preference.rivals) == 1:
        shown = "The data establish that it does better where the others fall short."
        reason = "it is the only model that meets the requirements in this sample"
    elif preference.goal is None:
        if name is None:
            return _by_priority(preference)
        shown = "The data establish that it beats each of the others on at least one."
        reason = "it is no worse on sensitivity and specificity, and better on at least one"
    else:
        shown, goal = "The data establish this.", _goal(preference, preference.goal)
        if name is None:
            return f"No one model has {goal}."
        if len(preference.best) > 1:
            return (
                f"Choose {quoted(name)}: it ties for {goal}, and is no worse on sensitivity and "
                "specificity, and better on one. The data do not establish a lead in the first."
            )
        reason = f"it has {goal}"
    doubt = _BIASED if preference.biased else _UNSURE
    return f"Choose {quoted(name)}: {reason}. {shown if sure else doubt}"


def _goal(preference: Preference, goal: Measure) -> str:
    terms, side = preference.terms, "highest" if goal.better == "higher" else "lowest"
    model = next(iter(preference.models.values()))
    is_macro = isinstance(model, ManyClasses) and (is_averaged(goal) or not goal.suits(model))
    text = f"the {side} {'macro-average ' if is_macro else ''}{goal.in_prose}"
    if terms.cost:
        text += f" when {cost_clause(terms.cost)}"
    if terms.prevalence and isinstance(goal, TableMeasure):
        text += f", at a prevalence of {given_percent(round(terms.prevalence, 8))}"
    return text


def is_averaged(measure: Measure) -> bool:
    """Whether its form over several classes is the macro average."""
    return isinstance(measure, TableMeasure) and not measure.of_matrix


def _by_priority(preference: Preference) -> str:
    leaders = {rate: preference.leaders(rate, preference.rivals) for rate in RATES}
    sensitive, specific = map(names_of, leaders.values())
    if sensitive == specific:
        return "Sensitivity and specificity do not single out one model."
    shown = [
        f"that {quoted(names[0])} has the highest {rate.name}"
        for rate, names in leaders.items()
        if names and not preference.biased and preference.beats_rivals(names[0], rate)
    ]
    return (
        "No model is better on both sensitivity and specificity. If misses matter most, choose "
        f"{sensitive}; if false alarms do, {specific}. The data establish "
        f"{listed(shown) or 'neither difference'}."
    )
