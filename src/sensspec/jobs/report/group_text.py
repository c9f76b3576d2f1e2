"""The part of a report that is about groups."""

import math
from collections.abc import Sequence

from sensspec.counts.models import WithCurve, WithTable
from sensspec.errors import listed, option, quoted
from sensspec.inference.groups import GroupDifference, group_difference, is_named
from sensspec.inference.shown import moves_with_prevalence
from sensspec.inference.standing import member, standings
from sensspec.jobs.report.group_charts import add_group_charts, period_of
from sensspec.jobs.report.reference_text import against_the_reference, differing, write_contrasts
from sensspec.jobs.report.result import Report, estimate_of
from sensspec.measures.catalogue import NPV, OF_TABLE, PPV
from sensspec.measures.measure import Measure
from sensspec.output.model import Flagged
from sensspec.output.text import figure
from sensspec.prose.wording import (
    MOST_ROWS,
    MOST_UNRANKED,
    first_of,
    group_in_prose,
    group_name,
    p_clause,
    total_among,
)
from sensspec.prose.writer import Writer
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import given_percent, percent
from sensspec.values.binning import Band, Period
from sensspec.values.checks import NOBODY

_PREVALENCE = OF_TABLE["prevalence"]


def write_groups(writer: Writer, report: Report) -> str:
    """Write the tables, and give what the finding must say about the groups."""
    groups, differences = report.groups, report.group_differences
    writer.heading(f"By {' / '.join(groups[0].by)}, with {writer.level} intervals")
    mix = _write_prevalences(writer, report)
    total = total_among(group_name(each.by) for each in groups)
    for measure in report._standings:
        shown = _to_show(report, [measure])
        _write_values(writer, report, measure, shown, total)
        writer.left_out(len(groups) - len(shown), "groups", _chosen_by(report, measure))
        _write_difference(writer, measure, differences[measure.name])
        write_contrasts(writer, report, measure, shown)
    if tested := any(each.gap for each in differences.values()):
        writer.methods.append(
            "The interval of the largest gap between groups was widened for the number of pairs "
            "of groups (Bonferroni)."
        )
    add_group_charts(writer, report, _to_show(report, list(report._standings)), total)
    sentences = [*_findings(writer, report), mix]
    if tested and not all(is_named(group.by) for group in groups):
        sentences.append("The rows with no group value are not tested: see (empty) below.")
    return " ".join(filter(None, sentences))


def write_without_total(writer: Writer, report: Report) -> str:
    """For rows of counts, which may be studies or models. Return the finding."""
    groups, shown = report.groups, _to_show(report, list(report._standings))
    writer.data(cases=f"{len(groups):,} rows of counts")
    writer.heading(f"By {' / '.join(groups[0].by)}, with {writer.level} intervals")
    ranges = []
    for measure, standing in report._standings.items():
        _write_values(writer, report, measure, _to_show(report, [measure]), None)
        write_contrasts(writer, report, measure, _to_show(report, [measure]))
        if known := [x for x in standing.values if not math.isnan(x)]:
            ends = f"{figure(measure, min(known))} to {figure(measure, max(known))}"
            ranges.append(f"{measure.in_prose} runs from {ends}")
    writer.left_out(len(groups) - len(shown), "groups", "the worst values")
    if writer.terms.prevalence:
        writer.heading(f"At a prevalence of {given_percent(writer.terms.prevalence)}")
        models = [groups[index]._model for index in shown]
        columns = [("", *(group_name(groups[index].by) for index in shown))]
        header, *rows = zip(*columns, *(writer.judged(m, models) for m in (PPV, NPV)), strict=True)
        writer.grid(header, rows, "l")
    writer.say(
        "If the rows are parts of one sample, such as the sites of a study, add their total with "
        f"{option('accept', 'rows_added')}."
    )
    add_group_charts(writer, report, shown, None)
    return (
        f"Over the {len(groups):,} groups, {listed(ranges) or 'no measure is defined'}. They have "
        "no total, as adding up studies or models would give intervals that are too narrow."
    )


def _to_show(report: Report, measures: Sequence[Measure]) -> list[int]:
    """The positions of the groups that there is room for."""
    keys = [group.by for group in report.groups]
    if len(keys) <= (MOST_ROWS if _are_ordered(report) else MOST_UNRANKED):
        return list(range(len(keys)))
    orders = []
    for measure in measures:
        standing = report._standings[measure]
        orders.append(standing.worst_first)
        if measure.better is None:
            values, small = standing.values, standing.too_small
            highest = sorted(
                orders[-1], key=lambda i: (math.isnan(values[i]), i in small, -values[i])
            )
            orders.append(highest)
        if apart := differing(report, measure):
            orders.append(list(dict.fromkeys([*apart, *standing.worst_first])))
    if ordinals := {i: x.ordinal for i, key in enumerate(keys) if (x := period_of(key))}:
        orders.append(sorted(range(len(keys)), key=lambda i: -ordinals.get(i, 0)))
    # Rows with no group value are in no test, so they are never cut from view. Nor is a reference.
    kept = [index for index, key in enumerate(keys) if not is_named(key)][:3]
    kept += [index for index, key in enumerate(keys) if key is report.reference_group]
    shown, _ = first_of(range(len(keys)), *([*kept, *order] for order in orders), unranked=0)
    return sorted(shown) if _are_ordered(report) else shown


def _are_ordered(report: Report) -> bool:
    return any(isinstance(x, Period | Band) for group in report.groups for x in group.by.values())


def _chosen_by(report: Report, measure: Measure) -> str:
    end = {"higher": "lowest", "lower": "highest", None: "lowest or highest"}[measure.better]
    reasons = [f"the {end} {measure.in_prose}"]
    if differing(report, measure):
        reasons.append("the largest difference from the reference")
    if any(period_of(group.by) for group in report.groups):
        reasons.append("the latest dates")
    text = listed(reasons, last="or")
    if report._standings[measure].too_small and not _are_ordered(report):
        return f"{text}, any that are too small to judge coming last"
    return text


def _write_values(
    writer: Writer, report: Report, measure: Measure, shown: Sequence[int], total: str | None
) -> None:
    worse, own = (
        report._standings[measure].worse,
        {i: group_name(report.groups[i].by) for i in shown},
    )
    names = [Flagged(name, "worse") if total and i in worse else name for i, name in own.items()]
    found = [estimate_of(measure, report.groups[i]) for i in shown]
    if total is not None:
        names, found = [total, *names], [estimate_of(measure, report), *found]
    # The small drawings run from 0 to 1.
    fits = not any(x < 0 or x > 1 for e in found for x in (e.value, e.lower, e.upper))
    drawn = fits and measure.widest_gap <= 2 and measure is not writer.terms.cost
    rows: list[list[str | Estimate]] = []
    for name, estimate in zip(names, found, strict=True):
        has_counts = estimate.denominator is not None
        counts = f"{estimate.numerator:,} of {estimate.denominator:,}" if has_counts else ""
        rows.append([name, writer.cell(measure, estimate), counts, estimate if drawn else ""])
    columns = " / ".join(report.groups[0].by)
    writer.grid(
        (columns, measure.title, "Cases" if rows[0][2] else "", ""),
        rows,
        "llrl",
        writer.scope([measure]),
    )


def _findings(writer: Writer, report: Report) -> list[str]:
    differences, risk = report.group_differences, 1 - writer.terms.settings.level
    names = [group_in_prose(group.by) for group in report.groups]
    tested = [m for m in report._standings if differences[m.name].gap]
    differ = [m for m in tested if differences[m.name].p < risk]
    said = dict(against_the_reference(writer, report)) if report.reference_group else {}
    for measure, standing in report._standings.items():
        lagging = writer.lagging(measure, standing, names, "group")
        if measure.better is None and measure in differ:
            lagging = f"The groups differ in {measure.in_prose}, {_range(report, measure)}."
        if lagging:
            said.setdefault(measure, lagging)
    sentences = list(said.values())
    if not any(m and m.better for m in said):
        if unplaced := [m.in_prose for m in differ if m.better]:
            text = (
                f"The groups differ in {listed(unplaced)}, though no one group stands out as worse."
            )
            sentences.append(text)
        elif not report.reference_group and (rest := [m.in_prose for m in tested if m.better]):
            sentences.append(
                f"No group is shown to be worse than the rest in {listed(rest, last='or')}."
            )
    if not sentences and tested:
        measures = listed((m.in_prose for m in tested), last="or")
        return [f"The groups are not shown to differ in {measures}."]
    return sentences


def _range(report: Report, measure: Measure) -> str:
    found = report.group_differences[measure.name]
    values = report._standings[measure].values
    low, high = (
        f"{figure(measure, values[index])} in {quoted(group_name(end))}"
        for end in (found.lowest, found.highest)
        for index, group in enumerate(report.groups)
        if group.by is end
    )
    return f"from {low} to {high}"


def _write_prevalences(writer: Writer, report: Report) -> str:
    """Warn that prevalence alone moves some measures, and give what the finding must add."""
    moved = [measure for measure in report._show if moves_with_prevalence(measure)]
    if not moved:
        return ""
    names, settings = listed(m.in_prose for m in moved), writer.terms.settings
    if not isinstance(report._model, WithTable | WithCurve):
        writer.say(f"A different mix of classes in a group is enough to move its {names}.")
        return ""
    if there := writer.terms.prevalence:
        writer.say(
            f"The values of {names} below are at each group's own prevalence in this data, and "
            f"not at the {given_percent(there)} that was given."
        )
    keys, members = [group.by for group in report.groups], []
    for group in report.groups:
        model = group._model
        assert isinstance(model, WithTable | WithCurve)
        table = model.table if isinstance(model, WithTable) else model.at(NOBODY)
        estimate = _PREVALENCE.estimate(table, settings)
        members.append(
            member(_PREVALENCE, table, estimate, writer.terms.settings)
            if is_named(group.by)
            else None
        )
    standing = standings({_PREVALENCE: members}, settings.level)[_PREVALENCE]
    found = group_difference(keys, members, standing, settings)
    known = [i for i in standing.worst_first if not math.isnan(standing.values[i])]
    judged = [i for i in known if i not in standing.too_small]
    ends = sorted(judged if len(judged) > 1 else known, key=standing.values.__getitem__)
    shares = [percent(standing.values[index]) for index in ends]
    if len(set(shares)) < 2:
        return ""
    low, high = (f"{shares[end]} in {group_name(keys[ends[end]])}" for end in (0, -1))
    writer.say(
        f"Prevalence runs from {low} to {high}. That alone moves {names}, even if the model finds "
        "positives and clears negatives equally well in every group."
    )
    if found.p < 1 - settings.level:
        between = f"between the groups ({shares[0]} to {shares[-1]})"
        return f"Prevalence differs {between}, and that alone can move {names}."
    return ""


def _write_difference(writer: Writer, measure: Measure, difference: GroupDifference) -> None:
    if difference.gap is None:
        writer.say(f"{measure.title} is not compared between groups: {difference.note}.")
        return
    risk = 1 - writer.terms.settings.level
    p = p_clause(difference.p, risk)
    if difference.p < risk:
        verdict = f"{measure.title} differs between groups ({p})."
    elif difference.worse:
        verdict = f"A test of all groups at once does not pick up the difference ({p})."
    else:
        verdict = f"{measure.title} is not shown to differ between groups ({p})."
    writer.used(f"the test of equal {measure.in_prose} in all groups", difference.method)
    ends = f"{group_name(difference.highest)} minus {group_name(difference.lowest)}"
    gap = writer.gap(measure, difference.gap, "the largest gap in {}")
    sentences = [verdict, f"The largest gap, {ends}, is {gap}."]
    if difference.worse:
        worse = listed(group_name(each.by) for each in difference.worse)
        sentences.append(f"Worse than the rest, beyond chance: {worse}.")
    if difference.too_small:
        small = listed((group_name(key) for key in difference.too_small), most=5)
        in_gap = any(end in difference.too_small for end in (difference.lowest, difference.highest))
        left_out = "" if in_gap else ", and left out of the gap"
        sentences.append(f"Too small to judge{left_out}: {small}.")
    if difference.note:
        sentences.append(f"The test {difference.note}.")
    writer.say(*sentences)
