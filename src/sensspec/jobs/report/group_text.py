"""The part of a report that is about groups."""

from sensspec.errors import listed, quoted
from sensspec.inference.groups import GroupDifference, is_named
from sensspec.jobs.report.result import Report
from sensspec.jobs.summary import Summary
from sensspec.measures.measure import Measure
from sensspec.output.model import ForestChart
from sensspec.prose.wording import first_of, group_name, p_clause
from sensspec.prose.writer import Writer
from sensspec.stats.estimate import Estimate


def write_groups(writer: Writer, report: Report) -> str:
    """Write the tables, and give what the finding must say about the groups."""
    groups, standings, differences = report.groups, report._standings, report.group_differences
    columns, labels = " / ".join(groups[0].by), [group_name(group.by) for group in groups]
    # Rows with no group value are in no test, so they are never cut from view.
    unnamed = [index for index, group in enumerate(groups) if not is_named(group.by)][:3]
    orders = {
        m: [*unnamed, *(i for i in s.worst_first if i not in unnamed)] for m, s in standings.items()
    }
    rows: list[tuple[str, Summary]] = list(zip(labels, groups, strict=True))
    writer.heading(f"By {columns}, with {writer.level} intervals")
    for measure, standing in standings.items():
        shown, left_out = first_of(rows, orders[measure])
        shown.insert(0, ("All", report))
        lines = [_line(writer, x, measure, each.measures[measure.name]) for x, each in shown]
        writer.grid((columns, measure.title, "Cases" if lines[0][2] else "", ""), lines, "llrl")
        small = ", any that are too small to judge coming last" if standing.too_small else ""
        writer.left_out(left_out, "groups", f"the lowest {measure.in_prose}{small}")
        _write_difference(writer, measure, differences[measure.name])
    tested = [m for m in standings if differences[m.name].gap]
    if tested:
        writer.methods.append(
            "The interval of the largest gap between groups was widened for the number of pairs "
            "of groups (Bonferroni)."
        )
    shown, left_out = first_of(rows, *orders.values())
    shown.insert(0, ("All", report))
    forest = [(label, [each.measures[m.name] for m in standings]) for label, each in shown]
    others = {"classes" if kind == "forest" else kind: each for kind, each in writer.charts.items()}
    chart = ForestChart([m.title for m in standings], forest, left_out=left_out)
    writer.charts = {"forest": chart, **others}

    names = [f"{columns} {quoted(label)}" for label in labels]
    lags = (writer.lagging(m, standing, names, "group") for m, standing in standings.items())
    sentences = list(filter(None, lags))
    risk = 1 - writer.terms.settings.level
    if not sentences and (differ := [m.in_prose for m in tested if differences[m.name].p < risk]):
        text = f"The groups differ in {listed(differ)}, though no one group stands out as worse."
        sentences = [text]
    if not sentences and tested:
        measures = listed((m.in_prose for m in tested), last="or")
        sentences = [f"No group is shown to be worse than the rest in {measures}."]
    if unnamed and tested:
        sentences.append("The rows with no group value are not tested: see (empty) below.")
    return " ".join(sentences)


def _line(writer: Writer, label: str, measure: Measure, estimate: Estimate) -> list[str | Estimate]:
    has_counts = estimate.denominator is not None
    counts = f"{estimate.numerator:,} of {estimate.denominator:,}" if has_counts else ""
    return [label, writer.cell(measure, estimate), counts, estimate]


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
