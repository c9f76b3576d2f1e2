"""The part of a report that is about change over periods, with its figure."""

import math
from collections.abc import Sequence
from typing import cast

from sensspec.counts.models import ManyLabels, WithCurve, WithTable, class_sizes
from sensspec.counts.scarce_truth import PartlyVerified
from sensspec.data.groups import period_of
from sensspec.errors import counted, listed
from sensspec.inference.groups import compare_with_rest
from sensspec.jobs.report.result import Report, estimate_of
from sensspec.measures.measure import Measure
from sensspec.output.model import MOST_SERIES, Shift, TimeChart, TimePoint
from sensspec.prose.wording import group_name, p_clause
from sensspec.prose.writer import Writer
from sensspec.values.binning import Period

_FEWEST_PERIODS = 10  # with fewer, few orders of them are rare enough
_METHOD = (
    "A lasting change was sought by the largest binomial deviance between earlier and later "
    "periods (Worsley 1983), and tested by permuting whole periods, with Holm's adjustment over "
    "measures. The periods that fit are those within 7.35 of that deviance (Siegmund 1988), after "
    "allowing for variation between periods."
)


def lasting_change(writer: Writer, report: Report, measure: Measure, names: Sequence[str]) -> str:
    """State a measure's change, if it has one, and name any period worse than those on its side."""
    change = (report.changes or {}).get(measure.name)
    if change is None or change.since is None:
        return ""
    before, after = (
        writer.cell(measure, x, "{} around a change") for x in (change.before, change.after)
    )
    way = "fell" if change.after.value < change.before.value else "rose"
    text = f"{measure.title} {way} from {before} to {after}, starting in {change.since}"
    if change.earliest != change.latest:
        text += f"; any start from {change.earliest} to {change.latest} fits the data"
    sentences, level = [f"{text}."], (1 + writer.analysis.settings.level) / 2
    periods = [period_of(group.by) for group in report.groups]
    for is_later in (False, True):
        members = zip(periods, report._group_estimates[measure], strict=True)
        side = [
            y if x and (x.ordinal >= cast(Period, change.since).ordinal) == is_later else None
            for x, y in members
        ]
        found = compare_with_rest({measure: side}, level)[measure]
        if worse := writer.worse_than_rest(measure, found, names, "group"):
            sentences.append(f"{worse[:-1]} {'since' if is_later else 'before'} the change.")
    return " ".join(sentences)


def write_changes(writer: Writer, report: Report) -> None:
    """Give the test of a lasting change in each measure."""
    if not report.changes:
        return
    risk, measures = 1 - writer.analysis.settings.level, {m.name: m for m in report._against_rest}
    said: dict[bool, list[str]] = {True: [], False: []}
    for name, change in report.changes.items():
        said[bool(change.since)].append(f"{measures[name].in_prose} ({p_clause(change.p, risk)})")
    periods = len({*filter(None, (period_of(group.by) for group in report.groups))})
    is_short = said[False] and periods < _FEWEST_PERIODS
    writer.say(
        f"A lasting change is shown in {listed(said[True])}." if said[True] else None,
        f"No lasting change is shown in {listed(said[False], last='or')}." if said[False] else None,
        f"With only {periods} periods, even a large one may not be." if is_short else None,
    )
    writer.methods.append(_METHOD)


def _shift(report: Report, measure: Measure) -> Shift | None:
    change = (report.changes or {}).get(measure.name)
    if change is None or change.since is None:
        return None
    ordinals = (
        cast(Period, each).ordinal for each in (change.since, change.earliest, change.latest)
    )
    return Shift(change.before.value, change.after.value, *ordinals)


def time_chart(report: Report) -> TimeChart | None:
    """Return a plot along the first column of periods, with a line per value of the others."""
    groups, measures = report.groups, list(report._against_rest)
    found = {name: x for group in groups for name, x in group.by.items() if isinstance(x, Period)}
    column = next((name for name in groups[0].by if name in found), None)
    if column is None:
        return None
    two_classes = isinstance(report._model, WithTable | WithCurve)
    series: dict[str, list[TimePoint]] = {}
    undated = 0
    for group in groups:
        model = group._model
        sizes = (
            [model.sample.cases]
            if isinstance(model, ManyLabels)
            else list(class_sizes(model).values())
        )
        if not isinstance(period := group.by[column], Period):
            undated += sum(sizes)
            continue
        estimates = [estimate_of(measure, group) for measure in measures]
        moment = TimePoint(
            period, period.ordinal, estimates, sizes if two_classes else [sum(sizes)]
        )
        rest = {name: value for name, value in group.by.items() if name != column}
        name = f"{' / '.join(rest)} {group_name(rest)}" if rest else ""
        series.setdefault(name, []).append(moment)

    largest = sorted(series, key=lambda name: -sum(sum(x.cases) for x in series[name]))
    kept = set(largest[:MOST_SERIES])
    notes = [f"Not drawn: {counted(undated, 'case')} with no date."] if undated else []
    if more := len(series) - len(kept):
        notes.append(f"The {MOST_SERIES} lines with the most cases; {more:,} more left out.")
    verified = "verified " if isinstance(report._model, PartlyVerified) else ""
    kinds = [
        f"{verified}{kind}s".capitalize() for kind in class_sizes(report._model) if two_classes
    ]
    return TimeChart(
        f"{column}, by {found[column].unit}",
        measures,
        [estimate_of(m, report).value if report.input.has_total else math.nan for m in measures],
        kinds or ["Cases"],
        {x: sorted(line, key=lambda each: each.ordinal) for x, line in series.items() if x in kept},
        report._analysis.settings.level,
        notes,
        [_shift(report, measure) for measure in measures],
    )
