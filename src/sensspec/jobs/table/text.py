"""A table of several tests, with its footnotes and figures."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from sensspec.counts.models import (
    TableWithInconclusive,
    TwoClasses,
    WithCurve,
    WithTable,
    class_sizes,
    positive_cases,
)
from sensspec.counts.table import CELL_NAMES, Table
from sensspec.errors import counted, listed, quoted
from sensspec.inference.search import RESAMPLES
from sensspec.jobs.summary import Summary
from sensspec.jobs.summary_text import is_scale, write_ratings
from sensspec.jobs.table.result import AccuracyTable, TableRow
from sensspec.measures.catalogue import AUC, RATES
from sensspec.measures.measure import CurveMeasure, Measure
from sensspec.output.model import Document, Mark, Medium, Panel, RocChart, RowName
from sensspec.output.short_thresholds import shortest_threshold
from sensspec.prose.flow import MOST_BRANCHES, flow_of_one, flow_of_several
from sensspec.prose.manuscript import abbreviations_in
from sensspec.prose.wording import (
    AGREEMENT_CELLS,
    BEST_IN_SAMPLE,
    SPECIFIED,
    forest,
    group_name,
    marked_if_small,
)
from sensspec.prose.writer import Writer
from sensspec.stats.rounding import given_percent, percent, threshold_text
from sensspec.values.labels import DisplayName, rule_in_words, without_unit
from sensspec.values.rules import split_rule


def label_of(row: TableRow) -> str:
    """Name a test with its cut-off, as in "CRP ≥ 10 mg/L"."""
    if row.rule is None:
        return without_unit(row.name)
    _, sign, value = split_rule(f"test{row.rule}") or ("", "", "")
    if row.is_best:
        assert isinstance(row._model, WithCurve)
        value = threshold_text(shortest_threshold(row._model.curve, row._cut))
    return rule_in_words(row.name, sign, value.replace(",", " or "))


def describe(table: AccuracyTable, medium: Medium) -> Document:
    writer, rows = Writer(table._analysis, table.input, medium), table.tests
    tests = [list(cuts) for _, cuts in groupby(rows, key=lambda row: row._test)]
    is_shared = all(row.used == table.input.used for row in rows)
    against = f" against {without_unit(table._truth)}" if table._truth else ""
    if writer.is_paper and not isinstance(table._truth, DisplayName):
        against = ""
    title = f"{_subject(writer).capitalize()} of each test{against}"
    if medium != "page":  # a page starts with its table
        _write_data(writer, table, is_shared=is_shared)
    writer.heading(title)
    _write_grid(writer, table, tests, title)
    _write_footnotes(writer, table, tests, is_shared=is_shared)
    if medium == "page":
        _write_data(writer, table, is_shared=is_shared)
        writer.first_screen |= {"lead": "table", "interval_note": ""}
    for first, *_ in tests:
        if first.rule is None and is_scale(first):
            write_ratings(writer, first, first.name)
    best = [row for row in rows if row.is_best]
    if any(row.rule and not row.rule.startswith("=") and not row.is_best for row in rows):
        writer.methods.append(f"{'Other' if best else 'The'} cut-offs were {SPECIFIED}.")
    _add_charts(writer, tests)
    finding = _finding(writer, rows, len(tests), is_shared=is_shared)
    if best:
        finding += (
            f" The cut-off{'s' * (len(best) > 1)} {listed(map(label_of, best), most=3)} did best "
            "in these same data, which overstates the accuracy on new cases."
        )
    if not writer.analysis.agreement:
        return writer.document("Diagnostic accuracy", finding, table.warnings)
    finding += " The comparator may be wrong, so this is not accuracy."
    return writer.document("Agreement with a comparator", finding, table.warnings)


def _write_data(writer: Writer, table: AccuracyTable, *, is_shared: bool) -> None:
    if table.input.is_counts and len(table.tests) > 1:
        writer.say(writer.aside("Each row is a table of counts as it was given."))
    elif is_shared:
        writer.data(positive_cases(_model_of(table.tests[0])))
    else:
        writer.data(cases=f"{counted(table.input.cases, 'case')} with a result for some test")


def _write_optimism(writer: Writer, row: TableRow) -> None:
    """Write that a cut-off was chosen on the data, and how such a choice does on other cases."""
    said = f"{label_of(row)} is the cut-off with the highest Youden index in these data."
    writer.methods.append(
        f"For {without_unit(row.name)}, a cut-off was chosen on this data to maximise Youden's "
        "index. Its optimism was assessed by repeating the choice on "
        f"{counted(RESAMPLES, 'bootstrap resample')}, and testing it on the cases left out."
    )
    if row._resampled is None:
        writer.footnote(said, "Its estimates are therefore optimistic.")
        return
    rates = [writer.analysis.named(rate) for rate in RATES]
    again = (f"{m.in_prose} was {percent(row._resampled[m.name].value)}" for m in rates)
    writer.footnote(
        said,
        "Its estimates are therefore optimistic, and its intervals do not allow for the choice.",
        f"In cases that were left out of such a choice, {listed(again)}.",
    )


def _subject(writer: Writer) -> str:
    return "agreement" if writer.analysis.agreement else "accuracy"


def _finding(writer: Writer, rows: Sequence[TableRow], tests: int, *, is_shared: bool) -> str:
    if len(rows) == 1 and rows[0]._has_calls:
        excluded = "with inconclusive results excluded, " if rows[0].inconclusive else ""
        return f"For {label_of(rows[0])}, {excluded}{writer.rates(rows[0].measures)}."
    table = "Table 1" if writer.is_paper else "The table"
    if tests == 1:
        where = " at each cut-off" if rows[0].rule else ""
        return f"{table} has the {_subject(writer)} of {without_unit(rows[0].name)}{where}."
    finding = f"{table} has the {_subject(writer)} of {tests:,} tests"
    if writer.input.is_counts:
        return (
            f"{finding}. Counts do not say if the cases were the same, so rows may not be "
            "comparable."
        )
    if is_shared and not any(row.inconclusive for row in rows):
        return f"{finding} on the same cases. It does not test the differences between them."
    return (
        f"{finding}. They were not all judged on the same cases, so their rows may not be "
        "comparable."
    )


def _write_grid(
    writer: Writer, table: AccuracyTable, tests: Sequence[Sequence[TableRow]], title: str
) -> None:
    measures = [m for m in table._show if any(m.suits(row._model) for row in table.tests)]
    has_cuts, has_groups = any(x._has_calls for x in table.tests), bool(table.tests[0].groups)
    lines = []
    for cuts in tests:
        for row in cuts:
            tag = BEST_IN_SAMPLE if row.is_best else ""
            parts: list[tuple[str, Summary]] = [(RowName.of(label_of(row), tag=tag), row)]
            for group in row.groups[: writer.most_rows]:
                name = f"{label_of(row)}, {group_name(group.by)}"
                parts.append((marked_if_small(name, group._model), group))
            for name, part in parts:
                model = part._model
                assert isinstance(model, WithTable | WithCurve)
                cells = model.table.counts if isinstance(model, WithTable) else ()
                counts = [f"{n:,}" for n in cells] or [""] * (4 if has_cuts else 0)
                estimates = (_cell(writer, m, model, is_first=row is cuts[0]) for m in measures)
                lines.append((name, f"{sum(class_sizes(model).values()):,}", *counts, *estimates))
    first = f"Test, {' / '.join(table.tests[0].groups[0].by)}" if has_groups else "Test"
    cell_titles = AGREEMENT_CELLS if writer.analysis.agreement else map(str.upper, CELL_NAMES)
    counted_columns = ["n", *(cell_titles if has_cuts else ())]
    titles = (writer.judged(measure, [])[0] for measure in measures)
    writer.grid(
        (first, *counted_columns, *titles),
        lines,
        f"l{'r' * len(counted_columns)}{'l' * len(measures)}",
        title=title,
    )
    more = max(len(row.groups) for row in table.tests) - writer.most_rows
    writer.left_out(max(more, 0), "groups", "the first values")
    if not writer.is_paper:  # where every table has such a note
        meanings = abbreviations_in([*counted_columns, *(measure.title for measure in measures)])
        writer.footnote(f"Brackets hold {writer.level} confidence intervals.", meanings)
    for row in (each for each in table.tests if each.is_best):
        _write_optimism(writer, row)


def _cell(writer: Writer, measure: Measure, model: TwoClasses, *, is_first: bool) -> str:
    """Format one estimate. A measure over all cut-offs appears only in a test's first row."""
    if not measure.suits(model) or (isinstance(measure, CurveMeasure) and not is_first):
        return ""
    return writer.judged(measure, [model])[1]


def _write_footnotes(
    writer: Writer, table: AccuracyTable, tests: Sequence[Sequence[TableRow]], *, is_shared: bool
) -> None:
    firsts, prevalence = [cuts[0] for cuts in tests], writer.analysis.prevalence
    if moved := [
        m.in_prose
        for m in table._show
        if m.depends_on_prevalence and any(x._has_calls for x in firsts)
    ]:
        where = (
            "the weighted prevalence" if table.input.weighted else "the prevalence in this sample"
        )
        where = f"a prevalence of {given_percent(prevalence)}" if prevalence else where
        writer.footnote(f"The values of {listed(moved)} hold at {where} only.")
    if AUC in table._show and any(row.rule and AUC.suits(row._model) for row in firsts):
        writer.footnote("A test's AUC is in its first row, and is over all possible cut-offs.")
    if table.input.weighted:
        writer.footnote("The measures use the weights, so they do not follow from the counts.")
    for row in firsts:
        if len(row._negative) > 1:
            negative = listed(map(quoted, writer.input.shown(row._negative)))
            writer.footnote(f"Negative for {without_unit(row.name)}: {negative}.")
    if not (is_shared or table.input.is_counts):
        writer.footnote("Each test is judged on the cases that have its result, so n differs.")
        writer.methods.append("Each test was judged on the cases that had its result.")
    for row in table.tests:
        if row.inconclusive:
            unclear = counted(row._input.cases - sum(class_sizes(row._model).values()), "result")
            name = label_of(row) if row.direction else row.name
            worst = writer.rates(row.inconclusive["as_wrong"].measures)
            writer.footnote(
                f"Inconclusive for {name}, and left out: {unclear}.",
                f"With those counted as wrong, {worst}.",
                "They have no score, so there is no AUC." if row.direction else None,
            )
            writer.methods.append("Inconclusive results were excluded from the table.")
    if lower := [row.name for row in firsts if row.rule is None and row.direction == "lower"]:
        writer.footnote(f"Lower values of {listed(lower)} mean positive.")
    notes: dict[str, dict[str, None]] = {}
    for row in table.tests:
        for found in (row.measures[m.name] for m in table._show if m.suits(row._model)):
            if math.isnan(found.value) and found.note:
                notes.setdefault(found.note, {})[quoted(label_of(row))] = None
    for note, names in notes.items():
        writer.footnote(f"Undefined for {listed(names)}: {note}.")


def _add_charts(writer: Writer, tests: Sequence[Sequence[TableRow]]) -> None:
    curves, marks = {}, []
    names = [str(cuts[0].name) for cuts in tests]
    for name, cuts in zip(names, tests, strict=True):
        if isinstance(model := cuts[0]._model, WithCurve):
            lower = model.curve.lower and any(
                x[0].name == name and x[0].direction == "higher" for x in tests
            )
            key = f"{name}, low values" if lower else name
            curves[key] = model.curve
            marks += [Mark(label_of(row), key, row._cut, has_rule=True) for row in cuts if row.rule]
    if curves and not writer.analysis.agreement:
        firsts = (cuts[0] for cuts in tests)
        calls = {
            label_of(x): x._model.table
            for x in firsts
            if isinstance(x._model, Table | TableWithInconclusive)
        }
        writer.charts["roc"] = RocChart(curves, marks, writer.analysis.settings, points=calls)
    rows = [row for cuts in tests for row in cuts if row._has_calls]
    if rows:
        lines = [(label_of(row), [row.measures[m.name] for m in RATES]) for row in rows]
        panels = [Panel.of(writer.analysis.named(rate)) for rate in RATES]
        writer.charts["forest"] = forest(panels, lines)
    if writer.input.is_counts or writer.analysis.agreement:  # the flow diagram needs a true result
        return
    # The conditions are the same for all tests, and a safe document hides some of their values.
    shared: dict[str, Any] = {x: getattr(writer.input, x) for x in ("conditions", "excluded_by")}
    arms = [
        (name, replace(cuts[0]._input, **shared), {label_of(x): _model_of(x) for x in cuts})
        for name, cuts in zip(names, tests, strict=True)
    ]
    if len(tests) == len(tests[0]) == 1:
        writer.charts["flow"] = flow_of_one(arms[0][1], _model_of(tests[0][0]))
        return
    for number, start in enumerate(range(0, len(arms), MOST_BRANCHES), 1):
        kind = f"flow-{number}" if start else "flow"
        writer.charts[kind] = flow_of_several(arms[start : start + MOST_BRANCHES])


def _model_of(row: TableRow) -> TwoClasses:
    assert isinstance(row._model, WithTable | WithCurve)
    return row._model
