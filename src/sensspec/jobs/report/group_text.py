"""The part of a report that is about groups, with its figures."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sensspec.counts.models import CallsAlone, WithCurve, WithTable, threshold_of
from sensspec.counts.scarce_truth import PartlyVerified
from sensspec.data.groups import period_of
from sensspec.errors import listed, option, quoted
from sensspec.inference.analysis import moves_with_prevalence
from sensspec.inference.groups import (
    Contrast,
    GroupDifference,
    compare_with_rest,
    group_difference,
    group_estimate,
    is_named,
    lowest_first,
)
from sensspec.jobs.report.result import Report, estimate_of
from sensspec.jobs.report.time_text import lasting_change, time_chart, write_changes
from sensspec.jobs.summary import Summary
from sensspec.measures.catalogue import NPV, OF_TABLE, PPV, RATES
from sensspec.measures.measure import Measure
from sensspec.output.disclosure import threshold_rule
from sensspec.output.model import (
    MOST_CURVES,
    ForestChart,
    Mark,
    Panel,
    RocChart,
    RowName,
    highlighted,
)
from sensspec.output.numbers import format_value
from sensspec.prose.wording import (
    MOST_ROWS,
    MOST_UNRANKED,
    columns_in_prose,
    group_in_prose,
    group_name,
    measures_in_title,
    p_clause,
    rows_to_show,
    total_row_name,
)
from sensspec.prose.writer import Writer
from sensspec.stats.rounding import given_percent, p_value, percent
from sensspec.values.binning import Band, Period
from sensspec.values.checks import NOBODY
from sensspec.values.labels import DisplayName

_PREVALENCE = OF_TABLE["prevalence"]
_METHOD = (
    "Each group was compared with the reference group, {}, with Holm's adjustment over groups and "
    "measures. Where an expected count was under 5, the larger of the score test's p-value and "
    "Fisher's was adjusted. The intervals of these comparisons were not adjusted."
)
_ADJUSTMENT_NOTE = (
    "The p-values are adjusted for the number of groups and measures. The intervals are not, so "
    "some of them may show a difference by chance."
)
_UNTESTED = "A difference is not tested where either group has too few cases for the measure."


def write_groups(writer: Writer, report: Report) -> str:
    """Write the tables of groups, and return the sentences to add to the finding."""
    groups, differences = report.groups, report.group_differences
    writer.heading(f"By {' / '.join(groups[0].by)}, with {writer.level} intervals")
    mix = _write_prevalences(writer, report)
    total = total_row_name(group_name(each.by) for each in groups)
    for measures in _tables(writer, report):
        shown = _to_show(report, measures, writer.most_rows)
        _write_values(writer, report, measures, shown, total)
        chosen_by = _chosen_by(report, measures[0])
        writer.left_out(len(groups) - len(shown), "groups", chosen_by)
        if MOST_ROWS < len(shown) == len(groups) and not _are_ordered(report):
            writer.footnote(f"The table starts with the groups that have {chosen_by}.")
        for measure in measures:
            _write_difference(writer, report, measure)
            write_contrasts(writer, report, measure, shown)
    if tested := any(each.gap for each in differences.values()):
        writer.methods.append(
            "The interval of the largest gap between groups was widened for the number of pairs "
            "of groups (Bonferroni)."
        )
    write_changes(writer, report)
    add_group_charts(writer, report, _to_show(report, list(report._against_rest)), total)
    sentences = [*_findings(writer, report), mix]
    if tested and not all(is_named(group.by) for group in groups):
        sentences.append("The rows with no group value are not tested: see (empty) below.")
    return " ".join(filter(None, sentences))


def _tables(writer: Writer, report: Report) -> list[list[Measure]]:
    """Return the measures of each table of groups. A paper has them side by side."""
    measures = list(report._against_rest)
    return [measures] if writer.is_paper else [[each] for each in measures]


def write_without_total(writer: Writer, report: Report) -> str:
    """Write rows of counts (studies or models) that are not pooled, and return the finding."""
    groups, shown = report.groups, _to_show(report, list(report._against_rest), writer.most_rows)
    writer.data(cases=f"{len(groups):,} rows of counts")
    writer.heading(f"By {' / '.join(groups[0].by)}, with {writer.level} intervals")
    ranges = []
    for measures in _tables(writer, report):
        own = _to_show(report, measures, writer.most_rows)
        _write_values(writer, report, measures, own, None)
        for measure in measures:
            write_contrasts(writer, report, measure, own)
    for measure, comparison in report._against_rest.items():
        if known := [x for x in comparison.values if not math.isnan(x)]:
            ends = f"{format_value(measure, min(known))} to {format_value(measure, max(known))}"
            ranges.append(f"{measure.in_prose} ranges from {ends}")
    writer.left_out(len(groups) - len(shown), "groups", "the worst values")
    if writer.analysis.prevalence:
        writer.heading(f"At a prevalence of {given_percent(writer.analysis.prevalence)}")
        models = [groups[index]._model for index in shown]
        columns = [("", *(group_name(groups[index].by) for index in shown))]
        header, *rows = zip(*columns, *(writer.judged(m, models) for m in (PPV, NPV)), strict=True)
        writer.grid(header, rows, "l", title="Predictive values in each group")
    advice = (
        "If the rows are parts of one sample, such as the sites of a study, add their total with "
        f"{option('accept', 'rows_added')}."
    )
    writer.say(writer.advice(f"For a meta-analysis of studies, use pool. {advice}"))
    add_group_charts(writer, report, _to_show(report, list(report._against_rest)), None)
    return (
        f"Over the {len(groups):,} groups, {listed(ranges) or 'no measure is defined'}. They have "
        "no total, as adding up studies or models would give intervals that are too narrow."
    )


def _to_show(report: Report, measures: Sequence[Measure], most: int = MOST_ROWS) -> list[int]:
    """Return the indices of the groups that there is room for."""
    keys = [group.by for group in report.groups]
    if len(keys) <= (MOST_ROWS if _are_ordered(report) else MOST_UNRANKED):
        return list(range(len(keys)))
    orders = []
    for measure in measures:
        comparison = report._against_rest[measure]
        orders.append(comparison.worst_first)
        if measure.better is None:
            values, small = comparison.values, comparison.too_small
            highest = sorted(
                orders[-1], key=lambda i: (math.isnan(values[i]), i in small, -values[i])
            )
            orders.append(highest)
        if apart := differing(report, measure):
            orders.append(list(dict.fromkeys([*apart, *comparison.worst_first])))
    if ordinals := {i: x.ordinal for i, key in enumerate(keys) if (x := period_of(key))}:
        orders.append(sorted(range(len(keys)), key=lambda i: -ordinals.get(i, 0)))
    # Rows with no group value are in no test, so they are never cut from view. Nor is a reference.
    kept = [index for index, key in enumerate(keys) if not is_named(key)][:3]
    kept += [index for index, key in enumerate(keys) if key is report.reference_group]
    ranked = ([*kept, *order] for order in orders)
    shown, _ = rows_to_show(range(len(keys)), *ranked, unranked=0, most=most)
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
    if report._against_rest[measure].too_small and not _are_ordered(report):
        return f"{text}, any that are too small to judge coming last"
    return text


def _row_name(report: Report, index: int, measures: Sequence[Measure], *, tested: bool) -> RowName:
    """Name a group, marked if in some of these measures it is worse, or too small to judge."""
    found = {measure.title: report._against_rest[measure] for measure in measures}
    worse = [title for title, each in found.items() if tested and index in each.worse]
    name = group_name(report.groups[index].by)
    is_small = any(index in each.too_small for each in found.values())
    return RowName.of(
        highlighted(name, "worse") if worse else name, panels=worse, is_small=is_small
    )


def _write_values(
    writer: Writer,
    report: Report,
    measures: Sequence[Measure],
    shown: Sequence[int],
    total: str | None,
) -> None:
    key, parts = report.groups[0].by, [report.groups[index] for index in shown]
    names: list[str] = [_row_name(report, i, measures, tested=bool(total)) for i in shown]
    columns: list[Sequence[Any]] = [[" / ".join(key), *([total] if total else []), *names]]
    for measure in measures:
        found = [estimate_of(measure, x) for x in (*([report] if total else []), *parts)]
        between, head = ("/", "n/N") if writer.is_paper else (" of ", "Cases")
        counts = [
            "" if x.denominator is None else f"{x.numerator:,}{between}{x.denominator:,}"
            for x in found
        ]
        # The small drawings run from 0 to 1.
        fits = not any(x < 0 or x > 1 for e in found for x in (e.value, e.lower, e.upper))
        drawn = fits and measure.widest_gap <= 2 and measure is not writer.analysis.cost
        columns += [
            [measure.title, *(writer.cell(measure, each) for each in found)],
            [head if counts[0] else "", *counts],
            ["", *(each if drawn else "" for each in found)],
        ]
    header, *rows = zip(*columns, strict=True)
    title = f"{measures_in_title(measures)}{writer.of_test}, by {columns_in_prose(key)}"
    writer.grid(header, rows, "l" + "lrl" * len(measures), writer.scope(measures), title=title)


def _findings(writer: Writer, report: Report) -> list[str]:
    differences, risk = report.group_differences, 1 - writer.analysis.settings.level
    names = [group_in_prose(group.by) for group in report.groups]
    tested = [m for m in report._against_rest if differences[m.name].gap]
    differ = [m for m in tested if differences[m.name].p < risk]
    said = dict(against_the_reference(writer, report)) if report.reference_group else {}
    for measure, comparison in report._against_rest.items():
        sentence = writer.worse_than_rest(measure, comparison, names, "group")
        if changed := lasting_change(writer, report, measure, names):
            said[measure] = " ".join(filter(None, [changed, said.get(measure)]))
        if measure.better is None and measure in differ:
            sentence = f"The groups differ in {measure.in_prose}, {_range(report, measure)}."
        if sentence:
            said.setdefault(measure, sentence)
    sentences = list(said.values())
    if not any(m and m.better for m in said):
        if unplaced := [m.in_prose for m in differ if m.better]:
            text = (
                f"The groups differ in {listed(unplaced)}, but no single group is significantly "
                "worse than the rest."
            )
            sentences.append(text)
        elif not report.reference_group and (rest := [m.in_prose for m in tested if m.better]):
            sentences.append(
                f"No group is significantly worse than the rest in {listed(rest, last='or')}."
            )
    if not sentences and tested:
        measures = listed((m.in_prose for m in tested), last="or")
        sentences = [f"The groups do not differ significantly in {measures}."]
    return sentences


def _range(report: Report, measure: Measure) -> str:
    found = report.group_differences[measure.name]
    values = report._against_rest[measure].values
    low, high = (
        f"{format_value(measure, values[index])} in {quoted(group_name(end))}"
        for end in (found.lowest, found.highest)
        for index, group in enumerate(report.groups)
        if group.by is end
    )
    return f"from {low} to {high}"


def _write_prevalences(writer: Writer, report: Report) -> str:
    """Warn that prevalence alone moves some measures; return the sentence for the finding."""
    moved = [measure for measure in report._show if moves_with_prevalence(measure)]
    if not moved or isinstance(report._model, CallsAlone):
        return ""
    names, settings = listed(m.in_prose for m in moved), writer.analysis.settings
    if not isinstance(report._model, WithTable | WithCurve):
        writer.say(f"A different mix of classes in a group is enough to change its {names}.")
        return ""
    if prevalence := writer.analysis.prevalence:
        writer.say(
            f"The values of {names} below are at each group's own prevalence in this data, and "
            f"not at the {given_percent(prevalence)} that was given."
        )
    keys, members = [group.by for group in report.groups], []
    for group in report.groups:
        model = group._model
        assert isinstance(model, WithTable | WithCurve)
        table = model.table if isinstance(model, WithTable) else model.at(NOBODY)
        estimate = _PREVALENCE.estimate(table, settings)
        members.append(
            group_estimate(_PREVALENCE, table, estimate, writer.analysis.settings)
            if is_named(group.by)
            else None
        )
    comparison = compare_with_rest({_PREVALENCE: members}, settings.level)[_PREVALENCE]
    found = group_difference(keys, members, comparison, settings)
    known = [i for i in comparison.worst_first if not math.isnan(comparison.values[i])]
    judged = [i for i in known if i not in comparison.too_small]
    ends = sorted(judged if len(judged) > 1 else known, key=comparison.values.__getitem__)
    shares = [percent(comparison.values[index]) for index in ends]
    if len(set(shares)) < 2:
        return ""
    low, high = (f"{shares[end]} in {group_name(keys[ends[end]])}" for end in (0, -1))
    rates = listed(writer.analysis.named(rate).in_prose for rate in RATES)
    writer.say(
        f"Prevalence ranges from {low} to {high}. That alone changes {names}, even if {rates} are "
        "the same in every group."
    )
    if found.p < 1 - settings.level:
        between = f"between the groups ({shares[0]} to {shares[-1]})"
        return f"Prevalence differs {between}, and that alone can change {names}."
    return ""


def _write_difference(writer: Writer, report: Report, measure: Measure) -> None:
    difference = report.group_differences[measure.name]
    if difference.gap is None:
        writer.say(f"{measure.title} is not compared between groups: {difference.note}.")
        return
    risk = 1 - writer.analysis.settings.level
    p = p_clause(difference.p, risk)
    if difference.p < risk:
        verdict = f"{measure.title} differs significantly between groups ({p})."
    elif difference.worse:
        verdict = f"A test of all groups at once is not statistically significant ({p})."
    else:
        verdict = f"{measure.title} does not differ significantly between groups ({p})."
    writer.used(f"the test of equal {measure.in_prose} in all groups", difference.method)
    ends = f"{group_name(difference.highest)} minus {group_name(difference.lowest)}"
    if writer.is_brief and not (difference.p < risk or difference.worse):
        writer.say(verdict, *_caveats(difference, of_gap=False))
        return
    gap = writer.gap(measure, difference.gap, "the largest gap in {}")
    writer.say(verdict, f"The largest gap, {ends}, is {gap}.", *_caveats(difference))


def _caveats(difference: GroupDifference, *, of_gap: bool = True) -> list[str]:
    """Name the groups that are worse, too small to judge, or left out of the test."""
    sentences = []
    if difference.worse:
        worse = listed(group_name(each.by) for each in difference.worse)
        sentences.append(f"Significantly worse than the rest: {worse}.")
    if difference.too_small:
        small = listed((group_name(key) for key in difference.too_small), most=5)
        in_gap = any(end in difference.too_small for end in (difference.lowest, difference.highest))
        left_out = ", and left out of the gap" if of_gap and not in_gap else ""
        sentences.append(f"Too few cases to judge{left_out}: {small}.")
    if difference.note:
        sentences.append(f"The test {difference.note}.")
    return sentences


def _contrasts(report: Report, measure: Measure) -> dict[int, Contrast]:
    found = enumerate(group.against_reference for group in report.groups)
    return {index: each[measure.name] for index, each in found if each}


def _adjusted(contrast: Contrast) -> float:
    p = contrast.difference.p_adjusted
    return math.nan if p is None else p


def differing(report: Report, measure: Measure) -> list[int]:
    """Return the indices of groups that differ significantly from the reference, farthest first."""
    risk, found = 1 - report._analysis.settings.level, _contrasts(report, measure)
    shown = [index for index, each in found.items() if _adjusted(each) < risk]
    return sorted(shown, key=lambda index: -abs(found[index].difference.value))


def write_contrasts(writer: Writer, report: Report, measure: Measure, shown: Sequence[int]) -> None:
    found, risk = _contrasts(report, measure), 1 - writer.analysis.settings.level
    as_ratio = replace(measure, is_share=False)
    rows = [
        (
            group_name(report.groups[index].by),
            writer.cell(measure, found[index].difference, "differences in {} between groups", ""),
            writer.cell(as_ratio, found[index].ratio, "ratios of {} between groups"),
            "not tested" if math.isnan(p := _adjusted(found[index])) else p_value(p, risk),
        )
        for index in shown
        if index in found
    ]
    if rows:
        name = group_name(report.reference_group)
        difference = "Difference in points" if measure.is_share else "Difference"
        title = f"{measure.title} of each group, compared with {name}"
        writer.grid(
            (f"Against {name}", difference, "Ratio", "Adjusted p"), rows, "lllr", title=title
        )
        writer.methods.append(_METHOD.format(name))


def against_the_reference(writer: Writer, report: Report) -> Mapping[Measure | None, str]:
    """Return a sentence per measure in which groups differ from the reference, or one for all."""
    groups, name = report.groups, group_in_prose(report.reference_group)
    reference = next(group for group in groups if group.by is report.reference_group)
    sentences: dict[Measure | None, str] = {}
    for measure in report._against_rest:
        base, sides = estimate_of(measure, reference).value, dict[str, list[str]]()
        for group in (groups[index] for index in differing(report, measure)):
            value = estimate_of(measure, group).value
            where = f"{quoted(group_name(group.by))} ({format_value(measure, value)})"
            sides.setdefault("lower" if value < base else "higher", []).append(where)
        if sides:
            found = ", and ".join(f"{side} in {listed(x, most=3)}" for side, x in sides.items())
            sentences[measure] = (
                f"Compared with {name} ({format_value(measure, base)}), {measure.in_prose} is "
                f"significantly {found}."
            )
    ps = [(m, _adjusted(x)) for m in report._against_rest for x in _contrasts(report, m).values()]
    tested = [measure.in_prose for measure, p in ps if not math.isnan(p)]
    writer.say(
        _ADJUSTMENT_NOTE if len(tested) > 1 else None, _UNTESTED if len(tested) < len(ps) else None
    )
    if not tested:
        return {None: f"No group can be tested against {name}: there are too few cases or groups."}
    measures = listed(dict.fromkeys(tested), last="or")
    return sentences or {None: f"No group differs significantly from {name} in {measures}."}


def add_group_charts(
    writer: Writer, report: Report, shown: Sequence[int], total: str | None
) -> None:
    """Add the plots by group. The forest plot has the `total`, then the indices `shown`."""
    groups, measures = report.groups, list(report._against_rest)
    named: list[tuple[str, Summary]] = [] if total is None else [(total, report)]
    named += ((_row_name(report, i, measures, tested=bool(total)), groups[i]) for i in shown)
    rows = [(name, [estimate_of(m, each) for m in measures]) for name, each in named]
    panels = list(map(Panel.of, measures))
    title = f"{measures_in_title(measures)}{writer.of_test}, by {columns_in_prose(groups[0].by)}"
    chart = ForestChart(panels, rows, len(groups) - len(shown), at=writer.rule, title=title)
    if isinstance(report._model, PartlyVerified):
        writer.charts.pop("forest", None)
    others = {"classes" if kind == "forest" else kind: each for kind, each in writer.charts.items()}
    writer.charts = {"forest": chart, **others}
    if not writer.analysis.agreement and (roc := _roc(report, writer.test)):
        writer.charts["roc"] = roc
    if time := time_chart(report):
        writer.charts = {"time": replace(time, at=writer.rule), **writer.charts}


def _roc(report: Report, test: str) -> RocChart | None:
    models = ((group_name(group.by), group._model) for group in report.groups)
    curves = [(name, model.curve) for name, model in models if isinstance(model, WithCurve)]
    drawn = [(name, curve) for name, curve in curves if curve.has_both_classes]
    if not drawn:
        return None
    if too_many := len(drawn) > MOST_CURVES:
        drawn = [drawn[i] for i in lowest_first([curve.area.value for _, curve in drawn])]
    at = threshold_of(report._model)
    marks = []
    if at is not None:
        rule = threshold_rule(drawn[0][1], at, test if isinstance(test, DisplayName) else "score")
        marks = [Mark(f"Threshold: {rule}", name, at, True) for name, _ in drawn[:MOST_CURVES]]
    first, by = "lowest AUC" if too_many else "", " / ".join(report.groups[0].by)
    return RocChart(dict(drawn + curves), marks, report._analysis.settings, first=first, by=by)
