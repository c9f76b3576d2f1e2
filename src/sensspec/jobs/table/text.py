"""A table of several tests, with its footnotes and figures."""

import math
from collections.abc import Sequence
from itertools import groupby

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
from sensspec.jobs.summary import Summary
from sensspec.jobs.summary_text import is_scale, write_ratings
from sensspec.jobs.table.result import AccuracyTable, TableRow
from sensspec.measures.catalogue import AUC, RATES
from sensspec.measures.measure import CurveMeasure, Measure
from sensspec.output.model import Document, ForestChart, Mark, Panel, RocChart
from sensspec.prose.charts import MOST_BRANCHES, flow_of_one, flow_of_several
from sensspec.prose.wording import AGREEMENT_CELLS, MOST_ROWS, group_name
from sensspec.prose.writer import Writer
from sensspec.stats.rounding import given_percent

_SIGNS = {">=": "≥ ", "<=": "≤ ", ">": "> ", "<": "< ", "=": "= "}
_SHORT_FORMS = {
    "TP": "true positives",
    "FP": "false positives",
    "FN": "false negatives",
    "TN": "true negatives",
    "PPV": "positive predictive value",
    "NPV": "negative predictive value",
    "LR+": "positive likelihood ratio",
    "LR-": "negative likelihood ratio",
    "AUC": "area under the ROC curve",
    "MCC": "Matthews correlation coefficient",
}


def _rule(row: TableRow) -> str:
    sign = next((each for each in _SIGNS if str(row.rule).startswith(each)), None)
    return "" if sign is None else _SIGNS[sign] + row.rule.removeprefix(sign)


def label_of(row: TableRow) -> str:
    return f"{row.name} {_rule(row)}".strip()


def describe(table: AccuracyTable) -> Document:
    writer, rows = Writer(table._analysis, table.input), table.tests
    tests = [list(cuts) for _, cuts in groupby(rows, key=lambda row: row._test)]
    is_shared = all(row.used == table.input.used for row in rows)
    if table.input.is_counts and len(rows) > 1:
        writer.say("Each row is a table of counts as it was given.")
    elif is_shared:
        writer.data(positive_cases(_model_of(rows[0])))
    else:
        writer.data(cases=f"{counted(table.input.cases, 'case')} with a result for some test")
    against = f" against {table._truth}" if table._truth else ""
    writer.heading(f"{_subject(writer).capitalize()} of each test{against}")
    _write_grid(writer, table, tests)
    _write_footnotes(writer, table, tests, is_shared=is_shared)
    for first, *_ in tests:
        if first.rule is None and is_scale(first):
            write_ratings(writer, first, first.name)
    if any(row.rule and not row.rule.startswith("=") for row in rows):
        writer.methods.append("The cut-offs were given, not chosen on this data by the software.")
    _add_charts(writer, tests)
    finding = _finding(writer, rows, len(tests), is_shared=is_shared)
    if not writer.analysis.agreement:
        return writer.document("Diagnostic accuracy", finding, table.warnings)
    finding += " The comparator may be wrong, so this is not accuracy."
    return writer.document("Agreement with a comparator", finding, table.warnings)


def _subject(writer: Writer) -> str:
    return "agreement" if writer.analysis.agreement else "accuracy"


def _finding(writer: Writer, rows: Sequence[TableRow], tests: int, *, is_shared: bool) -> str:
    if len(rows) == 1 and rows[0]._has_calls:
        excluded = "with inconclusive results excluded, " if rows[0].inconclusive else ""
        return f"For {label_of(rows[0])}, {excluded}{writer.rates(rows[0].measures)}."
    if tests == 1:
        where = " at each cut-off" if rows[0].rule else ""
        return f"The table has the {_subject(writer)} of {rows[0].name}{where}."
    finding = f"The table has the {_subject(writer)} of {tests:,} tests"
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


def _write_grid(writer: Writer, table: AccuracyTable, tests: Sequence[Sequence[TableRow]]) -> None:
    measures = [m for m in table._show if any(m.suits(row._model) for row in table.tests)]
    has_cuts, has_groups = any(x._has_calls for x in table.tests), bool(table.tests[0].groups)
    lines = []
    for cuts in tests:
        for row in cuts:
            parts: list[tuple[str, Summary]] = [(label_of(row), row)]
            parts += [(f"{label_of(row)}, {group_name(x.by)}", x) for x in row.groups[:MOST_ROWS]]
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
    )
    more = max(len(row.groups) for row in table.tests) - MOST_ROWS
    writer.left_out(max(more, 0), "groups", "the first values")
    shown = [*counted_columns, *(measure.title for measure in measures)]
    meanings = "; ".join(f"{x}, {_SHORT_FORMS[x]}" for x in shown if x in _SHORT_FORMS)
    writer.footnote(
        f"Brackets hold {writer.level} confidence intervals.", meanings and f"{meanings}."
    )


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
            writer.footnote(f"Negative for {row.name}: {negative}.")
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
        lines = [(label_of(row), [row.measures[m.name] for m in RATES]) for row in rows[:MOST_ROWS]]
        left_out = len(rows) - len(lines)
        writer.charts["forest"] = ForestChart(
            [Panel.of(writer.analysis.named(rate)) for rate in RATES], lines, left_out
        )
    if writer.input.is_counts or writer.analysis.agreement:  # the flow diagram needs a true result
        return
    arms = [
        (name, cuts[0]._input, {_rule(x): _model_of(x) for x in cuts})
        for name, cuts in zip(names, tests, strict=True)
    ]
    if len(tests) == len(tests[0]) == 1:
        writer.charts["flow"] = flow_of_one(tests[0][0]._input, _model_of(tests[0][0]))
        return
    for number, start in enumerate(range(0, len(arms), MOST_BRANCHES), 1):
        kind = f"flow-{number}" if start else "flow"
        writer.charts[kind] = flow_of_several(arms[start : start + MOST_BRANCHES])


def _model_of(row: TableRow) -> TwoClasses:
    assert isinstance(row._model, WithTable | WithCurve)
    return row._model
