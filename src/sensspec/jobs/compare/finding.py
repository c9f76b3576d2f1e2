"""A recommendation in words, which claims no more than was tested."""

from sensspec.errors import listed, quoted
from sensspec.jobs.aims import in_prose
from sensspec.jobs.compare.differences import RATES
from sensspec.jobs.compare.other_thresholds import Alternative, better_alternatives
from sensspec.jobs.compare.preference import Preference
from sensspec.jobs.wording import figure, rule
from sensspec.stats.rounding import given_percent
from sensspec.tables.matrix_measures import OF_WHOLE_MATRIX

_UNSURE = "The data do not establish this: the difference may be chance."


def finding(preference: Preference) -> str:
    choice = _choice(preference)
    if preference.goal != "auc" and any(m.curve and m.table for m in preference.models.values()):
        choice = f"At these thresholds, {choice[0].lower()}{choice[1:]}"
    sentences = [choice]
    for name, missed in preference.ruled_out.items():
        limits = (f"{x}" if at is None else f"{x} in class {quoted(at)}" for x, at in missed)
        sentences.append(f"{quoted(name)} misses the requirement of {listed(limits, most=3)}.")
    sentences += [_alternative(preference, each) for each in better_alternatives(preference)]
    return " ".join(sentences)


def _alternative(preference: Preference, alternative: Alternative) -> str:
    terms, (table, name, threshold) = preference.terms, alternative
    winner = preference.models[str(preference.name)].table
    assert winner is not None
    shown = RATES if preference.goal in (None, *RATES) else [str(preference.goal)]
    values = [
        f"{in_prose(n)} {figure(n, table._value(terms.measures[n], terms.prevalence))} against "
        f"{figure(n, winner._value(terms.measures[n], terms.prevalence))}"
        for n in shown
    ]
    if name is None or threshold is None:
        whom = "everyone" if table.tp + table.fp else "nobody"
        return f"But flagging {whom} does better than that: {listed(values)}."
    curve = preference.models[name].curve
    where = rule(threshold, curve.direction if curve else None)
    return (
        f"But in this sample {quoted(name)} does better at another threshold, {where}: "
        f"{listed(values)}."
    )


def names_of(names: list[str]) -> str:
    return listed(map(quoted, names), last="or")


def _choice(preference: Preference) -> str:
    name, sure = preference.name, preference.conclusive
    if not preference.rivals:
        return "No model meets the requirements."
    if len(preference.rivals) == 1:
        shown = "The data establish that it does better where the others fall short."
        reason = "it is the only model that meets the requirements"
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
    return f"Choose {quoted(name)}: {reason}. {shown if sure else _UNSURE}"


def _goal(preference: Preference, goal: str) -> str:
    terms, side = preference.terms, "highest" if preference.higher_is_better(goal) else "lowest"
    classes = any(model.matrix for model in preference.models.values())
    text = f"the {side} {'macro-average ' * (classes and goal not in OF_WHOLE_MATRIX)}"
    text += in_prose(goal)
    if terms.costs:
        text += f" when a miss costs {terms.costs[0]:g} and a false alarm {terms.costs[1]:g}"
    if terms.prevalence and goal != "auc":
        text += f", at a prevalence of {given_percent(round(terms.prevalence, 8))}"
    return text


def _by_priority(preference: Preference) -> str:
    leaders = {rate: preference.leaders(rate, preference.rivals) for rate in RATES}
    sensitive, specific = map(names_of, leaders.values())
    if sensitive == specific:
        return "Sensitivity and specificity do not single out one model."
    shown = [
        f"that {quoted(names[0])} has the highest {rate}"
        for rate, names in leaders.items()
        if names and preference.beats_rivals(names[0], rate)
    ]
    return (
        "No model is better on both sensitivity and specificity. If misses matter most, choose "
        f"{sensitive}; if false alarms do, {specific}. The data establish "
        f"{listed(shown) or 'neither difference'}."
    )
