"""A recommendation in words, overall and in each group, which claims no more than was tested."""

from collections.abc import Mapping, Sequence

from sensspec.counts.models import (
    ManyClasses,
    ManyLabels,
    WithCurve,
    WithTable,
    lacks_true_negatives,
)
from sensspec.counts.table import FP, TP
from sensspec.errors import counted, listed, quoted
from sensspec.inference.comparison import FLAGGED_SHARE, Alternative, Preference
from sensspec.inference.groups import is_named, lowest_first
from sensspec.jobs.compare.result import Comparison, GroupComparison, ModelComparison
from sensspec.measures.catalogue import OF_TABLE, RATES
from sensspec.measures.measure import CurveMeasure, Measure, TableMeasure
from sensspec.output.model import Verdict, highlighted
from sensspec.output.numbers import format_value
from sensspec.output.short_thresholds import shortest_threshold
from sensspec.prose.wording import (
    columns_in_prose,
    cost_clause,
    group_name,
    marked_if_small,
    rule,
    rule_of,
    total_row_name,
)
from sensspec.prose.writer import Writer
from sensspec.stats.rounding import given_percent

_UNSURE = "Its lead is not statistically significant, and may be due to chance."
_BIASED = "Its lead is not conclusive: the difference may come from a bias."


def finding(preference: Preference, alternatives: Sequence[Alternative], *, is_paper: bool) -> str:
    choose = "This sample favours" if is_paper else "Choose"
    is_agreement = preference.analysis.agreement
    choice = _agreement(preference) if is_agreement else _choice(preference, choose)
    at_thresholds = any(map(rule_of, preference.models.values()))
    if at_thresholds and not isinstance(preference.goal, CurveMeasure):
        own = preference.own_thresholds
        where = "With each model at its own best threshold" if own else "At these thresholds"
        choice = f"{where}, {choice[0].lower()}{choice[1:]}"
    sentences = [choice, *_about_constant_calls(preference)]
    noun = (
        "label" if any(isinstance(x, ManyLabels) for x in preference.models.values()) else "class"
    )
    for name, missed in preference.ruled_out.items():
        limits = (f"{x}" if at is None else f"{x} in {noun} {quoted(at)}" for x, at in missed)
        misses = f"does not meet the requirement of {listed(limits, most=3)}"
        of_table = any(isinstance(limit.measure, TableMeasure) for limit, _ in missed)
        if preference.own_thresholds and of_table:
            misses = f"has no threshold that qualifies, and at the nearest one it {misses}"
        sentences.append(f"{quoted(name)} {misses}.")
    sentences += [_alternative(preference, each) for each in alternatives]
    return " ".join(sentences)


def _about_constant_calls(preference: Preference) -> list[str]:
    """Name the models that give every case one result, as they lead in one rate all the same."""
    tables = {x: y.table for x, y in preference.models.items() if isinstance(y, WithTable)}
    sentences = []
    for side in "positive", "negative":
        if names := [x for x, y in tables.items() if y.has_both_classes and y.only_call == side]:
            calls = f"{listed(map(quoted, names), most=3)} {'call' if names[1:] else 'calls'}"
            sentences.append(f"But {calls} every case {side}, which tells no cases apart.")
    return sentences


def verdict(preference: Preference, alternatives: Sequence[Alternative]) -> Verdict:
    if not preference.eligible:
        return Verdict("bad", "No model meets the requirements")
    if preference.name is None:
        return Verdict("unsure", "No single model is best")
    if not preference.conclusive:
        return Verdict(
            "unsure", f"The lead may be {'due to bias' if preference.biased else 'due to chance'}"
        )
    if preference.analysis.agreement:
        return Verdict("unsure", "A clear lead in agreement, which is not accuracy")
    if alternatives:
        return Verdict("unsure", "A clear lead, at these thresholds only")
    if preference.analysis.limits:
        return Verdict("unsure", "A clear lead; requirements are checked in this sample only")
    return Verdict("good", "A clear lead")


def _alternative(preference: Preference, alternative: Alternative) -> str:
    analysis, (table, name, threshold) = preference.analysis, alternative
    winner, goal = preference.models[str(preference.name)], preference.goal
    values = []
    for measure in RATES if goal is None or goal in RATES else [goal]:
        own, best = (format_value(measure, analysis.value(measure, x)) for x in (table, winner))
        values.append(f"{measure.in_prose} {own} against {best}")
    if threshold is None or not isinstance(model := preference.models.get(name or ""), WithCurve):
        whom = "every" if table.cases_in((TP, FP)) else "no"
        return f"But calling {whom} case positive does better than that: {listed(values)}."
    where = rule(shortest_threshold(model.curve, threshold), model.curve.direction, name or "")
    return (
        f"But in this sample {quoted(name)} does better at another threshold, {where}: "
        f"{listed(values)}."
    )


def names_of(names: list[str]) -> str:
    return listed(map(quoted, names), last="or")


def _agreement(preference: Preference) -> str:
    """Say which test is closer to the comparator, which is no reason to call it better."""
    name, caveat = preference.name, "The comparator may be wrong, so this is not accuracy."
    if not preference.eligible:
        return f"No test meets the requirements. {caveat}"
    if name is None:
        return f"No single test agrees best with the comparator on every measure. {caveat}"
    lead = "agrees best with the comparator"
    if len(preference.eligible) == 1:
        lead = "alone meets the requirements"
    elif preference.goal:
        lead = f"has {goal_in_prose(preference, preference.goal)}"
    doubt = _BIASED if preference.biased else _UNSURE
    shown = "Its lead is statistically significant." if preference.conclusive else doubt
    return f"In this sample, {quoted(name)} {lead}. {shown} {caveat}"


def _choice(preference: Preference, choose: str) -> str:
    name, sure = preference.name, preference.conclusive
    if not preference.eligible:
        return "No model meets the requirements."
    if len(preference.eligible) == 1:
        shown = (
            "It is significantly better than each other model on a requirement that the other "
            "does not meet."
        )
        reason = "it is the only model that meets the requirements in this sample"
    elif preference.goal is None:
        if name is None:
            return _by_priority(preference, choose.lower())
        shown = "It is significantly better than each other model on at least one of the two."
        reason = "it is no worse on sensitivity and specificity, and better on at least one"
    else:
        shown, goal = (
            "Its lead is statistically significant.",
            goal_in_prose(preference, preference.goal),
        )
        if name is None:
            return f"No single model has {goal}."
        if len(preference.best) > 1:
            return (
                f"{choose} {quoted(name)}: it ties for {goal}, and is no worse on sensitivity and "
                "specificity, and better on one. It has no statistically significant lead in the "
                "measure on which it ties."
            )
        reason = f"it has {goal}"
    doubt = _BIASED if preference.biased else _UNSURE
    return f"{choose} {quoted(name)}: {reason}. {shown if sure else doubt}"


def goal_in_prose(preference: Preference, goal: Measure) -> str:
    analysis, side = preference.analysis, "highest" if goal.better == "higher" else "lowest"
    model = next(iter(preference.models.values()))
    is_macro = isinstance(model, ManyClasses) and (is_averaged(goal) or not goal.suits(model))
    text = f"the {side} {'macro-average ' if is_macro else ''}{goal.in_prose}"
    if analysis.cost:
        text += f" when {cost_clause(analysis.cost)}"
    if analysis.prevalence and isinstance(goal, TableMeasure):
        text += f", at a prevalence of {given_percent(round(analysis.prevalence, 8))}"
    return text


def is_averaged(measure: Measure) -> bool:
    """Return whether the measure's form over several classes is the macro average."""
    return isinstance(measure, TableMeasure) and not measure.of_matrix


def _by_priority(preference: Preference, choose: str) -> str:
    leaders = {rate: preference.leaders(rate, preference.eligible) for rate in RATES}
    sensitive, specific = map(names_of, leaders.values())
    if sensitive == specific:
        return "Sensitivity and specificity do not single out one model."
    shown = [
        f"of {quoted(names[0])} in {rate.name}"
        for rate, names in leaders.items()
        if names and not preference.biased and preference.beats_rivals(names[0], rate)
    ]
    tested = "Neither lead is statistically significant."
    if preference.biased:
        tested = "Neither lead is conclusive: the differences may come from a bias."
    elif shown:
        tested = "Both leads are statistically significant."
        tested = tested if shown[1:] else f"Only the lead {shown[0]} is statistically significant."
    return (
        "No model is better on both sensitivity and specificity. If false negatives matter most, "
        f"{choose} {sensitive}. If false positives matter most, {choose} {specific}. {tested}"
    )


def write_groups(writer: Writer, comparison: Comparison) -> str:
    """Write the comparison in each group, and return the sentences to add to the finding."""
    groups, preference = comparison.groups, comparison._preference
    goal, columns = preference.goal, " / ".join(groups[0].by)
    leader, *others = preference.ranking(goal or OF_TABLE["youden"])
    # A model that is ruled out on all the cases is no rival, unless there is no other.
    others = [name for name in others if name in preference.eligible] or others
    measures = deciding = [goal] if goal else list(map(writer.analysis.named, RATES))
    is_binary = not isinstance(comparison._first, ManyClasses)
    if goal in RATES and is_binary and not lacks_true_negatives(comparison._first):
        measures = sorted(RATES, key=lambda rate: rate is not goal)

    # Of two models, the one that was given first is the reference, as in the table of all cases.
    is_reference = not others[1:] and leader == next(
        name for name in preference.models if name in (leader, *others)
    )

    def lead(contest: ModelComparison, other: str) -> float:
        gaps = ((m, contest._preference.difference(leader, other, m).value) for m in deciding)
        return sum(gap if m.better == "higher" else -gap for m, gap in gaps)

    def row(name: str, contest: ModelComparison) -> list[str]:
        other = others[lowest_first([lead(contest, each) for each in others])[0]]
        pair = (other, leader) if is_reference else (leader, other)
        gaps = ((m, contest._preference.difference(*pair, m)) for m in measures)
        cells = (writer.cell(m, gap, "the difference in {}", "") for m, gap in gaps)
        return [name, *([other] if others[1:] else []), *cells, _verdict(contest)]

    against = [x for x in groups if x.conclusive and x.preferred != comparison.preferred]
    beaten = {
        m: [x for x in groups if any(x._preference.beats(y, leader, m, [None]) for y in others)]
        for m in deciding
    }
    named = {x for x in against if x.preferred != leader}.union(*beaten.values())
    order = lowest_first([min(lead(group, other) for other in others) for group in groups])
    ordered = sorted((groups[index] for index in order), key=lambda group: group not in named)
    shown, left_out = writer.rows(ordered, range(len(groups)))
    # Rows with no group value are in no test, so they are never cut from view.
    hidden = [x for x in groups if not is_named(x.by) and x not in shown][:3]
    shown[len(shown) - len(hidden) :] = hidden

    writer.heading(f"By {columns}")
    rival = "the best other model in each group" if others[1:] else quoted(others[0])
    terms = (rival, quoted(leader)) if is_reference else (quoted(leader), rival)
    what = "Differences"
    if isinstance(comparison._first, ManyClasses) and is_averaged(measures[0]):
        what = "Differences in macro averages"
    writer.say(
        f"{what} are {' minus '.join(terms)}"
        f"{', in percentage points' if measures[0].is_share else ''}.",
        f"The groups where {quoted(leader)} does worst come first.",
    )
    names = {x: marked_if_small(group_name(x.by), x._first) for x in shown}
    header = columns, *(["Against"] if others[1:] else []), *(m.title for m in measures)
    rows = [
        row(total_row_name(group_name(x.by) for x in groups), comparison),
        *(row(highlighted(names[x]) if x in named else names[x], x) for x in shown),
    ]
    title = f"Differences between the tests, by {columns_in_prose(groups[0].by)}"
    writer.grid((*header, "Preferred"), rows, "l", title=title)
    writer.left_out(left_out, "groups", f"the worst results for {quoted(leader)}")
    _write_notes(writer, comparison)
    return _finding(comparison, leader, against, beaten)


def _verdict(contest: ModelComparison) -> str:
    if side := contest._preference.empty_class:
        return f"no {side} cases"
    if contest.preferred is None:
        return "none" if contest._preference.eligible else "none qualifies"
    name = contest.preferred
    if len(contest._preference.eligible) == 1:  # the differences beside it may favour another
        name = f"only {name} qualifies"
    if isinstance(contest, GroupComparison) and not is_named(contest.by):
        return f"{name}, not tested"
    doubt = "may be biased" if contest._preference.biased else "not significant"
    return f"{name}, {'significant' if contest.conclusive else doubt}"


def _write_notes(writer: Writer, comparison: Comparison) -> None:
    notes = [
        "The tests of significance are adjusted for the number of groups; the intervals are not."
    ]
    budgets = [limit.measure is FLAGGED_SHARE for limit in writer.analysis.limits]
    if comparison._preference.own_thresholds:
        notes.append("The thresholds were chosen once, on all the cases, as they would be used.")
    if not all(budgets):
        notes.append(
            "The requirements are checked on each group's own estimates, so a model that is near "
            "a limit will fail it in some groups by chance."
        )
    if any(budgets):
        notes.append("The limit on flagged cases is on all the groups together.")
    writer.say(*notes)
    writer.methods.append(
        "The models were also compared in each group, with Holm's adjustment over the groups."
    )


def _finding(
    comparison: Comparison,
    leader: str,
    against: Sequence[GroupComparison],
    beaten: Mapping[Measure, Sequence[GroupComparison]],
) -> str:
    """Summarise the groups. One can show the `leader` to be `beaten` and not settle the best."""
    groups, winner = comparison.groups, comparison.preferred
    tested = [x for x in groups if is_named(x.by) and not x._preference.empty_class]
    places: dict[str | None, list[GroupComparison]] = {}
    for group in against:
        places.setdefault(group.preferred, []).append(group)
    claims = [f"{quoted(name)} is better in {_where(some)}" for name, some in places.items()]
    said = set(against)
    for measure, some in beaten.items():
        if rest := [group for group in some if group not in said]:
            claims.append(
                f"{quoted(leader)} has a worse {measure.in_prose} than another model in "
                f"{_where(rest)}"
            )
    sentences = []
    if claims:
        these = "These differences are" if len(claims) > 1 else "This difference is"
        sentences.append(
            f"{'But' if winner else 'By group,'} {listed(claims)}. {these} statistically "
            "significant."
        )
    elif tested:
        sentences.append(
            f"In no group is {'another' if winner else 'one'} model significantly better."
        )
    if winner and (missed := sum(winner in x.ruled_out for x in tested)):
        sentences.append(
            f"By its estimates, {quoted(winner)} does not meet a requirement in {missed:,} of "
            f"{counted(len(tested), 'group')}."
        )
    if lacking := [x for x in groups if x._preference.empty_class]:
        sentences.append(f"Not tested, because one class has no cases: {_where(lacking)}.")
    if not all(is_named(x.by) for x in groups):
        sentences.append("The rows with no group value are not tested: see (empty) below.")
    return " ".join(sentences)


def _where(groups: Sequence[GroupComparison]) -> str:
    names = listed((quoted(group_name(group.by)) for group in groups), most=3)
    return f"{' / '.join(groups[0].by)} {names}"
