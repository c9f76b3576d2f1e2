"""A list of errors in words, grids and charts."""

from collections.abc import Sequence
from itertools import islice

from sensspec.counts.models import ManyLabels, against_rest, class_sizes, threshold_of
from sensspec.counts.table import NEGATIVES, POSITIVES, Cells, Table
from sensspec.data.mistakes import Kind, Misclassification
from sensspec.errors import counted, listed, option, quoted
from sensspec.inference.groups import lowest_first
from sensspec.inference.slices import Slice
from sensspec.jobs.errors.result import ErrorList
from sensspec.measures.averages import Averaged
from sensspec.measures.catalogue import MEASURES, OF_TABLE, RATES
from sensspec.output.model import Disclosure, Document, MatrixChart, Medium, Panel
from sensspec.output.numbers import Numbers, format_value
from sensspec.prose.wording import MOST_UNRANKED, forest, group_name, rule, rule_of
from sensspec.prose.writer import Writer
from sensspec.stats.estimate import Estimate
from sensspec.values.labels import DisplayName, Label

_LONGEST_ON_SCREEN = 100  # letters of a cell
_SHOWN = 10  # errors in all, unless so many of each kind are asked for
_NOUNS: dict[Kind, str] = {
    "miss": "false negative",
    "false_alarm": "false positive",
    "confusion": "misclassification",
}
_AMONG: dict[Cells, str] = {POSITIVES: "Positives", NEGATIVES: "Negatives"}
_SLICE_METHOD = (
    "Each slice was tested against the other cases, one-sided and with Holm's adjustment over all "
    "slices and measures: by Fisher's exact test, or under weights or clusters by a z test whose "
    "standard errors were recovered from the confidence limits (an unpublished method of "
    "sensspec). The intervals of slices are not adjusted."
)


def describe(result: ErrorList, medium: Medium) -> Document:
    writer, counts = Writer(result._analysis, result.input, medium), result._counts
    is_whole = isinstance(counts, Table) and not counts.uncounted and not result.labels
    writer.data(class_sizes(counts)["positive"] if is_whole else None, result.direction)
    if result.threshold is not None and result.direction is not None:
        writer.rule = rule(result.threshold, result.direction, writer.test)
    writer.first_screen["disclosure"] = Disclosure(rows=True)
    writer.first_screen["gist"] = "This page lists single rows of the data."
    _write_measures(writer, result)
    if isinstance(result._model, ManyLabels):
        _write_labels(writer, result, result._model)
    finding = [_totals(result, writer.rule)]
    if unclear := sum(total.inconclusive for total in result.totals.values()):
        finding.append(f"That counts {counted(unclear, 'inconclusive result')} as wrong.")
    if result.slices_tried:
        finding.append(_write_slices(writer, result))
    _write_errors(writer, result)
    writer.charts["matrix"] = MatrixChart(
        counts if isinstance(counts, Table) else counts.whole, at=writer.rule
    )
    return writer.document("Errors", " ".join(finding), result.warnings)


def _totals(result: ErrorList, given: str | None) -> str:
    counts = result._counts
    parts = [counted(total.cases, _NOUNS[kind]) for kind, total in result.totals.items()]
    if isinstance(counts, Table) and not counts.uncounted:
        parts[0] += f" among {counted(counts.cases_in(POSITIVES), 'positive')}"
        parts[1] += f" among {counted(counts.cases_in(NEGATIVES), 'negative')}"
    else:
        parts[-1] += f" among {counted(counts.cases, 'case')}"
    if result.labels:
        return (
            f"Over {counted(len(result.labels), 'label')} together, the model makes "
            f"{listed(parts)}."
        )
    if given is None:
        return f"The model makes {listed(parts)}."
    return f"At the threshold given ({given}), the model makes {listed(parts)}."


def _write_measures(writer: Writer, result: ErrorList) -> None:
    known = MEASURES | {m.name: m for m in (Averaged.of(rate, "micro") for rate in RATES)}
    pairs = ((known[name], estimate) for name, estimate in result.measures.items())
    text = listed(f"{measure.in_prose} is {writer.cell(measure, x)}" for measure, x in pairs)
    writer.say(f"{text[0].upper()}{text[1:]}.", writer.brackets)


def _write_labels(writer: Writer, result: ErrorList, model: ManyLabels) -> None:
    rows, totals = [], list(result.labels.values())
    for label, own in result.labels.items():
        part = model.against_rest(label)
        sizes = zip(own.values(), class_sizes(part).values(), strict=True)
        cells = (f"{total.cases:,} of {size:,}" for total, size in sizes)
        rows.append((str(label), *cells, rule_of(part) or ""))
    orders = (lowest_first([-own[kind].cases for own in totals]) for kind in result.totals)
    shown, left_out = writer.rows(rows, *orders, unranked=MOST_UNRANKED)
    writer.grid(
        ("Label", "False negatives", "False positives", "Positive when" if rows[0][3] else ""),
        shown,
        "lrrl",
        title="Errors in each label",
    )
    writer.left_out(left_out, "labels", "the most errors")


def _write_errors(writer: Writer, result: ErrorList) -> None:
    most = _SHOWN // len(result.totals) if writer.medium == "terminal" else writer.most_rows
    most = most if result._top is None else result._top
    drawn = 0
    for kind, total in result.totals.items():
        if shown := list(islice((each for each in result.errors if each.kind == kind), most)):
            scored, drawn = shown[0].score is not None, drawn + len(shown)
            which = ", the most confident first" if scored else ""
            which += " in each label" if scored and result.labels else ""
            part = f"{len(shown):,} of {total.rows:,}" if len(shown) < total.rows else "all"
            part += " rows" * result._has_frequency
            plural = counted(2, _NOUNS[kind]).removeprefix("2 ")
            writer.heading(title := f"{plural.capitalize()}{which} ({part})")
            _write_grid(writer, result, shown, title)
    if not drawn:
        return
    everything = sum(total.rows for total in result.totals.values())
    kept = "all" if len(result.errors) == everything else "the first"
    writer.say(
        "The score is the probability of the positive class." if result._from_confidence else None,
        None if result.errors[0].row is None else "Row 1 is the first row of data.",
        writer.advice(f"The JSON and CSV outputs hold {kept} {len(result.errors):,}.")
        if drawn < len(result.errors)
        else None,
        None
        if result._columns
        else writer.advice(f"To see more of each row, add {option('column')}."),
    )


def _write_grid(
    writer: Writer, result: ErrorList, errors: Sequence[Misclassification], title: str
) -> None:
    """Write a row for each error, without the labels where its kind implies them."""
    account = result.input
    if errors[0].row is None:
        columns = [("No.", "r", [str(number) for number in range(1, len(errors) + 1)])]
    else:
        columns = [("Row", "r", [str(each.row) for each in errors])]
    if result.labels:
        columns.append(("Label", "l", [_text(each.label) for each in errors]))
    is_plain = len(account.positive) == len(account.negative) == 1
    if not is_plain or result.totals[errors[0].kind].inconclusive:
        columns.append(("Truth", "l", [_text(each.truth) for each in errors]))
        columns.append(("Prediction", "l", [_text(each.prediction) for each in errors]))
    if errors[0].score is not None:
        parts = against_rest(result._model) if result.labels else {}
        cuts = (threshold_of(parts[x.label]) if parts else result.threshold for x in errors)
        columns.append(
            (
                writer.test if isinstance(writer.test, DisplayName) else "Score",
                "r",
                [_score(x.score, cut) for x, cut in zip(errors, cuts, strict=True)],
            )
        )
    if result._has_frequency:
        columns.append(("Cases", "r", [f"{each.cases:,}" for each in errors]))
    longest = _LONGEST_ON_SCREEN if writer.medium == "terminal" else None
    for name in (x for x in errors[0]._slices if x not in result._columns):
        columns.append((name, "l", [group_name({name: x._slices[name]}) for x in errors]))
    for name in result._columns:
        columns.append((name, "l", [_text(each.columns[name], longest) for each in errors]))
    header, align, cells = zip(*columns, strict=True)
    writer.grid(header, zip(*cells, strict=True), "".join(align), title=title)


def _text(value: Label | None, longest: int | None = None) -> str:
    text = "" if value is None else " ".join(str(value).split())
    return text if longest is None or len(text) <= longest else text[: longest - 3] + "..."


def _score(score: Label | None, threshold: object) -> str:
    """Format to four digits, or as many as tell the score from the threshold and from 1."""
    if not isinstance(score, float):
        return _text(score)
    marks = [1, threshold] if isinstance(threshold, int | float) else [1]
    for digits in range(4, 17):
        near = float(f"{score:.{digits}g}")
        if all((near < x, near > x) == (score < x, score > x) for x in marks):
            return Numbers.of(f"{near:.15g}", score)
    return repr(score)


def _write_slices(writer: Writer, result: ErrorList) -> str:
    """Write the table of slices, and return the sentence to add to the finding."""
    slices, tried = result.slices, sum(result.slices_tried.values())
    searched = [quoted(name) for name, count in result.slices_tried.items() if count]
    if not tried:
        return "No slice could be tested."
    writer.methods.append(_SLICE_METHOD)
    writer.heading("Slices where the model does worse than in the rest")
    if slices:
        _write_found(writer, slices)
    small = result._too_small
    writer.say(
        f"Tested: {counted(tried, 'slice')} of {listed(searched)}.",
        f"Too small to test: {small:,} more." if small else None,
        "The slices above are significantly worse, after adjusting for the number of tests. A "
        "column may not be the cause, and slices of two columns may hold the same cases."
        if slices
        else "None is significantly worse.",
        "A slice that is not named may still be worse: a difference is hard to detect in a small "
        "slice.",
    )
    if not slices:
        return (
            f"None of {counted(tried, 'slice')} is significantly worse, though a real difference "
            "may have gone undetected."
        )
    first, measure = slices[0], MEASURES[slices[0].measure]
    where = "is empty" if first.value is None else f"is {quoted(first.value)}"
    values = " against ".join(format_value(measure, x.value) for x in (first.estimate, first.rest))
    more = f" See {len(slices) - 1:,} more below." if len(slices) > 1 else ""
    title = measure.title + ("" if first.label is None else f" for {quoted(first.label)}")
    return f"{title} is worse where {first.column} {where} than in the rest ({values}).{more}"


def _write_found(writer: Writer, slices: Sequence[Slice]) -> None:
    shown = slices[: _SHOWN if writer.medium == "terminal" else writer.most_rows]
    panels = list(dict.fromkeys(each.measure for each in shown))
    lines: list[tuple[str, list[Estimate | None]]] = []
    for name in panels:
        measure, rows = OF_TABLE[name], []
        for each in (each for each in shown if each.measure == name):
            cells = (writer.cell(measure, x, "{} in slices") for x in (each.estimate, each.rest))
            title = f"{each.column}: {group_name({each.column: each.value})}"
            title += "" if each.label is None else f", for {each.label}"
            rows.append((title, f"{each.estimate.denominator:,}", *cells))
            for label, estimate in ((title, each.estimate), (f"not {title}", each.rest)):
                lines.append((label, [estimate if x == name else None for x in panels]))
        among = _AMONG.get(measure.within, "Cases")
        title = f"Subgroups with a significantly lower {measure.in_prose}"
        writer.grid(("Slice", among, measure.title, "In the rest"), rows, "lrl", title=title)
    if left_out := len(slices) - len(shown):
        where = "in the JSON" if writer.is_for_author else "left out"
        writer.say(f"The table has the {len(shown):,} largest gaps; {left_out:,} more are {where}.")
    writer.charts["forest"] = forest([Panel.of(MEASURES[x]) for x in panels], lines)
