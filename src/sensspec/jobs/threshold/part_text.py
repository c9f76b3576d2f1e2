"""The choices of several named parts, such as groups, in one grid."""

from collections.abc import Sequence

from sensspec.counts.models import Model
from sensspec.errors import listed, quoted
from sensspec.inference.floors import floors_of
from sensspec.inference.search import as_floor
from sensspec.jobs.threshold.guarantee_text import (
    assumption,
    costly_rate,
    note_methods,
    only_in_sample,
)
from sensspec.jobs.threshold.result import Choice
from sensspec.measures.catalogue import RATES
from sensspec.measures.measure import Measure
from sensspec.output.model import Flagged, ForestChart, Panel
from sensspec.prose.wording import first_of
from sensspec.prose.writer import Writer
from sensspec.stats.rounding import threshold_text
from sensspec.tables.two_by_two import table_inside
from sensspec.values.checks import Threshold

_MOST_REASONS = 3
_BASES = ("falls short", "in sample", "guaranteed", "one class")

Parts = Sequence[tuple[str, Choice]]


def write_parts(
    writer: Writer, title: str, parts: Parts, kind: str, overall: Threshold | None = None
) -> str:
    """Write a row for each part, and give what the finding must say about them.

    `title` heads the names, and `kind` is the noun for one part. A second grid shows how one
    `overall` threshold does in each.
    """
    terms = writer.terms
    aims = [as_floor(limit).measure for limit in terms.limits]
    measures = list(dict.fromkeys([*RATES, *aims, *filter(None, [terms.cost])]))
    by_trouble = sorted(range(len(parts)), key=lambda index: _BASES.index(_basis(parts[index][1])))
    shown, left_out = first_of(parts, by_trouble)

    points = [part._advised or part.nearest for _, part in shown]
    own = [table_inside(point.counts) if point else None for point in points]
    names = (title, *(Flagged(x) if part.in_sample is None else x for x, part in shown))
    columns = [_column(writer, measure, own) for measure in measures]
    columns.insert(len(RATES), ("Basis", *(_basis(part) for _, part in shown)))
    thresholds = ("Threshold", *(_threshold(part) for _, part in shown))
    _write_columns(writer, [names, thresholds, *columns])
    if overall is not None:
        writer.say(f"At the overall threshold, {threshold_text(overall)}:")
        tables = [part._curve.at(overall) for _, part in shown]
        _write_columns(writer, [names, *(_column(writer, m, tables) for m in measures)])
    writer.left_out(left_out, f"{kind}s", "the weakest basis for a threshold")
    _write_notes(writer, parts, kind)

    forest = [
        (name, [rate.estimate(table, terms.settings) if table else None for rate in RATES])
        for (name, _), table in zip(shown, own, strict=True)
    ]
    panels = [Panel.of(rate, f"{rate.title} at its own threshold") for rate in RATES]
    writer.charts["forest"] = ForestChart(panels, forest, left_out=left_out)
    return _without_threshold(parts, kind)


def _write_columns(writer: Writer, columns: Sequence[Sequence[str]]) -> None:
    header, *rows = zip(*columns, strict=True)
    writer.grid(header, rows, "l")


def _threshold(part: Choice) -> str:
    if part._advised is not None:
        return threshold_text(part._advised.threshold)
    return f"none; nearest {threshold_text(part.nearest.threshold)}" if part.nearest else "none"


def _column(writer: Writer, measure: Measure, tables: Sequence[Model | None]) -> tuple[str, ...]:
    title, *cells = writer.judged(measure, filter(None, tables))
    each = iter(cells)
    return title, *(next(each) if table else "" for table in tables)


def _basis(part: Choice) -> str:
    if part.in_sample is None:
        return "falls short" if part.nearest else "one class"
    return "guaranteed" if part._sure else "in sample"


def _write_notes(writer: Writer, parts: Parts, kind: str) -> None:
    terms = writer.terms
    floors = listed(map(str, floors_of(terms).values()))
    costly = [quoted(name) for name, part in parts if costly_rate(part)]
    sure = (
        f"A guaranteed threshold keeps {floors} on new cases, with {writer.level} confidence for "
        f"one {kind} at a time, and not for all {kind}s at once."
    )
    bases = {_basis(part) for _, part in parts}
    writer.say(
        *([sure, assumption(terms), only_in_sample(terms)] if "guaranteed" in bases else []),
        f"For {listed(costly, most=5)} the guarantee costs over half of the sensitivity or "
        "specificity that the best in the sample has."
        if costly
        else None,
        "A threshold that is only the best in the sample has figures that flatter it."
        if "in sample" in bases
        else None,
    )
    if "guaranteed" in bases:
        note_methods(writer)
    reasons: dict[str, list[str]] = {}
    for name, part in parts:
        if part.in_sample is not None and part.guaranteed_note:
            reasons.setdefault(part.guaranteed_note, []).append(quoted(name))
    for why, names in list(reasons.items())[:_MOST_REASONS]:
        writer.say(f"No useful guarantee for {listed(names, most=5)}: {why}.")
    if len(reasons) > _MOST_REASONS:
        writer.say(f"The JSON output gives the reason for each other {kind}.")


def _without_threshold(parts: Parts, kind: str) -> str:
    lacking: dict[str, list[str]] = {}
    for name, part in parts:
        if part.in_sample is None:
            why = "none meets the requirements" if part.nearest else str(part.guaranteed_note)
            lacking.setdefault(why, []).append(quoted(name))
    return " ".join(
        f"There is no threshold for the {kind}{'s' if len(names) > 1 else ''} "
        f"{listed(names, most=5)}: {why}."
        for why, names in lacking.items()
    )
