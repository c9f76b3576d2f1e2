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
from sensspec.output.model import ForestChart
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

    `title` heads the names, and `kind` is the noun for one part. Further columns show how one
    `overall` threshold does in each.
    """
    terms = writer.terms
    aims = [as_floor(limit).measure for limit in terms.limits]
    measures = list(dict.fromkeys([*RATES, *aims, *filter(None, [terms.cost])]))
    by_trouble = sorted(range(len(parts)), key=lambda index: _BASES.index(_basis(parts[index][1])))
    shown, left_out = first_of(parts, by_trouble)

    points = [part._advised or part.nearest for _, part in shown]
    own = [table_inside(point.counts) if point else None for point in points]
    columns = [
        (title, *(name for name, _ in shown)),
        ("Threshold", *(threshold_text(x.threshold) if x else "none" for x in points)),
        ("Basis", *(_basis(part) for _, part in shown)),
        *(_column(writer, measure, own) for measure in measures),
    ]
    if overall is not None:
        tables = [part._curve.at(overall) for _, part in shown]
        for what, *cells in (_column(writer, measure, tables) for measure in measures):
            columns.append((f"{what} at the overall threshold", *cells))
    header, *rows = zip(*columns, strict=True)
    writer.grid(header, rows, "l")
    writer.left_out(left_out, f"{kind}s", "the weakest basis for a threshold")
    _write_notes(writer, parts, kind)

    forest = [
        (name, [rate.estimate(table, terms.settings) if table else None for rate in RATES])
        for (name, _), table in zip(shown, own, strict=True)
    ]
    panels = [f"{rate.title} at its own threshold" for rate in RATES]
    writer.charts["forest"] = ForestChart(panels, forest, left_out=left_out)
    return _without_threshold(parts, kind)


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
        "Where none qualifies, the nearest is shown." if "falls short" in bases else None,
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
