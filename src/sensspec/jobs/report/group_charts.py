"""The figures of a report that are about groups."""

import math
from collections.abc import Sequence
from dataclasses import replace

from sensspec.counts.models import ManyLabels, WithCurve, WithTable, class_sizes, threshold_of
from sensspec.counts.scarce_truth import PartlyVerified
from sensspec.data.groups import GroupKey
from sensspec.errors import counted
from sensspec.inference.standing import lowest_first
from sensspec.jobs.report.result import Report, estimate_of
from sensspec.jobs.summary import Summary
from sensspec.output.model import (
    MOST_CURVES,
    MOST_SERIES,
    Flagged,
    ForestChart,
    Mark,
    Panel,
    RocChart,
    TimeChart,
    TimePoint,
)
from sensspec.prose.wording import group_name
from sensspec.prose.writer import Writer
from sensspec.values.binning import Period


def period_of(key: GroupKey) -> Period | None:
    return next((value for value in key.values() if isinstance(value, Period)), None)


def add_group_charts(
    writer: Writer, report: Report, shown: Sequence[int], total: str | None
) -> None:
    """`shown` has the positions of the groups that the forest has room for, under the `total`."""
    groups, measures = report.groups, list(report._standings)
    named: list[tuple[str, Summary]] = [] if total is None else [(total, report)]
    for index in shown:
        worse = [m.title for m in measures if total and index in report._standings[m].worse]
        named.append((Flagged(group_name(groups[index].by), panels=worse), groups[index]))
    rows = [(name, [estimate_of(m, each) for m in measures]) for name, each in named]
    panels = list(map(Panel.of, measures))
    forest = ForestChart(panels, rows, len(groups) - len(shown), at=writer.rule)
    if isinstance(report._model, PartlyVerified):
        writer.charts.pop("forest", None)
    others = {"classes" if kind == "forest" else kind: each for kind, each in writer.charts.items()}
    writer.charts = {"forest": forest, **others}
    if not writer.terms.agreement and (roc := _roc(report)):
        writer.charts["roc"] = roc
    if time := _over_time(report):
        writer.charts = {"time": replace(time, at=writer.rule), **writer.charts}


def _roc(report: Report) -> RocChart | None:
    models = ((group_name(group.by), group._model) for group in report.groups)
    curves = [(name, model.curve) for name, model in models if isinstance(model, WithCurve)]
    drawn = [(name, curve) for name, curve in curves if curve.has_both_classes]
    if not drawn:
        return None
    if too_many := len(drawn) > MOST_CURVES:
        drawn = [drawn[i] for i in lowest_first([curve.area.value for _, curve in drawn])]
    at = threshold_of(report._model)
    marks = [] if at is None else [Mark("Threshold", name, at) for name, _ in drawn[:MOST_CURVES]]
    first, by = "lowest AUC" if too_many else "", " / ".join(report.groups[0].by)
    return RocChart(dict(drawn + curves), marks, report._terms.settings, first=first, by=by)


def _over_time(report: Report) -> TimeChart | None:
    """Along the first column of periods, with a line for each value of the other columns."""
    groups, measures = report.groups, list(report._standings)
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
        report._terms.settings.level,
        notes,
    )
