"""The part of a report that is about groups."""

from collections.abc import Mapping, Sequence

from sensspec.documents.model import ForestChart
from sensspec.errors import listed, quoted
from sensspec.jobs.aims import in_prose, title_of
from sensspec.jobs.report.groups import Group, GroupDifference
from sensspec.jobs.rows import group_name
from sensspec.jobs.standing import Standing
from sensspec.jobs.summary import Summary
from sensspec.jobs.wording import first_of, p_clause
from sensspec.jobs.writer import Writer
from sensspec.stats.estimate import Estimate


def write_groups(
    writer: Writer,
    total: Summary,
    groups: Sequence[Group],
    differences: Mapping[str, GroupDifference],
) -> str:
    """Write the tables, and give what the finding must say about the groups."""
    standings = {name: difference._standing for name, difference in differences.items()}
    if not standings:  # class scores alone
        values = [group.measures["auc"].value for group in groups]
        standings = {"auc": Standing(values, {}, frozenset())}
    columns, labels = " / ".join(groups[0].by), [group_name(group.by) or "" for group in groups]
    rows = list(zip(labels, groups, strict=True))
    writer.heading(f"By {columns}, with {writer.level} intervals")
    for name, standing in standings.items():
        shown, left_out = first_of(rows, standing.worst_first)
        lines = [
            _line(writer, x, name, each.measures[name]) for x, each in [("All", total), *shown]
        ]
        writer.grid((columns, title_of(name), "" if name == "auc" else "Cases", ""), lines, "llrl")
        small = ", any that are too small to judge coming last" if standing.too_small else ""
        writer.left_out(left_out, "groups", f"the lowest {in_prose(name)}{small}")
        if name in differences:
            _write_difference(writer, name, differences[name])
    if any(difference.gap for difference in differences.values()):
        writer.methods.append(
            "The interval of the largest gap between groups was widened for the number of pairs "
            "of groups (Bonferroni)."
        )
    shown, left_out = first_of(rows, *(standing.worst_first for standing in standings.values()))
    forest = [
        (x, [each.measures[name] for name in standings]) for x, each in [("All", total), *shown]
    ]
    chart = ForestChart([title_of(name) for name in standings], forest, left_out=left_out)
    others = {"classes" if kind == "forest" else kind: each for kind, each in writer.charts.items()}
    writer.charts = {"forest": chart, **others}

    names = [f"{columns} {quoted(label)}" for label in labels]
    lags = (writer.lagging(name, standing, names, "group") for name, standing in standings.items())
    if found := " ".join(filter(None, lags)):
        return found
    risk = 1 - writer.terms.settings.level
    if differ := [in_prose(name) for name, each in differences.items() if each.p < risk]:
        return f"The groups differ in {listed(differ)}, though no one group stands out as worse."
    tested = any(each.gap for each in differences.values())
    return "The data do not show any group to be worse than the rest." if tested else ""


def _line(writer: Writer, label: str, name: str, estimate: Estimate) -> list[str | Estimate]:
    counts = "" if name == "auc" else f"{estimate.numerator:,} of {estimate.denominator:,}"
    return [label, writer.cell(name, estimate), counts, estimate]


def _write_difference(writer: Writer, name: str, difference: GroupDifference) -> None:
    if difference.gap is None:
        writer.say(f"{title_of(name)} is not compared between groups: {difference.note}.")
        return
    risk = 1 - writer.terms.settings.level
    p = p_clause(difference.p, risk)
    if difference.p < risk:
        verdict = f"{title_of(name)} differs between groups ({p})."
    elif difference.worse:
        verdict = f"A test of all groups at once does not pick up the difference ({p})."
    else:
        verdict = f"{title_of(name)} is not shown to differ between groups ({p})."
    writer.used(f"the test of equal {in_prose(name)} in all groups", difference.method)
    ends = f"{group_name(difference.highest)} minus {group_name(difference.lowest)}"
    gap = writer.gap(name, difference.gap, "the largest gap in {}")
    sentences = [verdict, f"The largest gap, {ends}, is {gap}."]
    if difference.worse:
        worse = listed(group_name(each.by) or "" for each in difference.worse)
        sentences.append(f"Worse than the rest, beyond chance: {worse}.")
    if difference.too_small:
        small = listed((group_name(key) or "" for key in difference.too_small), most=5)
        in_gap = any(end in difference.too_small for end in (difference.lowest, difference.highest))
        left_out = "" if in_gap else ", and left out of the gap"
        sentences.append(f"Too small to judge{left_out}: {small}.")
    if difference.note:
        sentences.append(f"The test {difference.note}.")
    writer.say(*sentences)
