"""The part of a report that is about groups."""

import math
from collections.abc import Mapping, Sequence

from sensspec.documents.model import ForestChart
from sensspec.jobs.aims import in_prose, title_of
from sensspec.jobs.report.groups import Group, GroupDifference
from sensspec.jobs.rows import group_name
from sensspec.jobs.summary import Summary
from sensspec.jobs.wording import p_clause, worst
from sensspec.jobs.writer import Writer
from sensspec.stats.estimate import Estimate


def write_groups(
    writer: Writer,
    total: Summary,
    groups: Sequence[Group],
    differences: Mapping[str, GroupDifference],
) -> None:
    names = list(differences) or ["auc"]
    shown, left_out = worst(groups, [_lowest(group, names[:2]) for group in groups])
    rows = [("All", total), *((group_name(group.by) or "", group) for group in shown)]
    columns = " / ".join(groups[0].by)
    writer.heading(f"By {columns}, with {writer.level} intervals")
    writer.left_out(left_out, "groups", f"the lowest {' or '.join(map(in_prose, names[:2]))}")
    for name in names:
        lines = [_line(writer, label, name, summary.measures[name]) for label, summary in rows]
        writer.grid((columns, title_of(name), "Cases" * (name != "auc"), ""), lines, "llrl")
        if name in differences:
            _write_difference(writer, name, differences[name])
    if any(difference.gap for difference in differences.values()):
        writer.methods.append(
            "The interval of the largest gap between groups was widened for the number of pairs "
            "of groups (Bonferroni)."
        )
    forest = [(label, [summary.measures[name] for name in names]) for label, summary in rows]
    chart = ForestChart([title_of(name) for name in names], forest, left_out=left_out)
    others = {"classes" if kind == "forest" else kind: each for kind, each in writer.charts.items()}
    writer.charts = {"forest": chart, **others}


def _lowest(group: Group, names: Sequence[str]) -> float:
    values = (group.measures[name].value for name in names)
    return min((value for value in values if not math.isnan(value)), default=math.nan)


def _line(writer: Writer, label: str, name: str, estimate: Estimate) -> list[str | Estimate]:
    counts = "" if name == "auc" else f"{estimate.numerator:,} of {estimate.denominator:,}"
    return [label, writer.cell(name, estimate), counts, estimate]


def _write_difference(writer: Writer, name: str, difference: GroupDifference) -> None:
    if difference.gap is None:
        writer.say(f"{title_of(name)} is not compared between groups: {difference.note}.")
        return
    differs = difference.p < 1 - writer.terms.settings.level
    verdict = "differs between groups" if differs else "is not shown to differ between groups"
    writer.used(f"the test of equal {in_prose(name)} in all groups", difference.method)
    writer.say(
        f"{title_of(name)} {verdict} ({p_clause(difference.p)}).",
        f"The largest gap, {group_name(difference.highest)} minus {group_name(difference.lowest)},",
        f"is {writer.gap(name, difference.gap, 'the largest gap in {}')}.",
        f"The test {difference.note}." * bool(difference.note),
    )
