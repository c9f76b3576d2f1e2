"""Read a sheet with a row for each study: its four counts, or its rates and group sizes."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from sensspec.counts.table import CELL_NAMES, row_of_totals
from sensspec.data.columns import Column
from sensspec.data.count_rows import preview_of_counts
from sensspec.data.evidence import Input
from sensspec.data.gather import eligible_rows
from sensspec.data.groups import GroupKey
from sensspec.data.readers.copies import rereadable
from sensspec.data.readers.typed_counts import columns_of_cells
from sensspec.data.request import RequestedColumn, request_of
from sensspec.data.rows import Rows
from sensspec.errors import InputError, Notice, Stop, listed, option, quoted, stop_unless_accepted
from sensspec.options import Options
from sensspec.values.checks import checked_total
from sensspec.values.labels import as_labels, normalized_text

MOST_STUDIES = 1_000
_HEADINGS = {
    "sensitivity": "sens|sensitivity|se|sn|tpr",
    "specificity": "spec|specificity|sp|tnr",
    "positives": "(n )?(positives|pos|diseased|with (the )?(disease|condition))",
    "negatives": "(n )?(negatives|neg|non ?diseased|controls|without (the )?(disease|condition))",
    "study": "study( id| name)?|studies|(first )?authors?( year)?|name|reference",
}
_RATES = "sensitivity", "specificity"
_ONE_FITS = "only these counts fit"
_SIDES = ("sensitivity", "positives", "tp", "fn"), ("specificity", "negatives", "tn", "fp")


class StudyRow(NamedTuple):
    """A study's TP, FP, FN and TN. If they are `rebuilt` from rates, that says how surely."""

    name: str
    by: GroupKey
    counts: tuple[int, ...]
    rebuilt: str | None


def read_studies(options: Options) -> tuple[list[StudyRow], Input, tuple[Notice, ...]]:
    if options.data is None:
        raise InputError("Give a file with a row for each study, and columns TP, FP, FN and TN.")
    with ExitStack() as stack:
        data = rereadable(options.data, stack, pipes=True)
        names = list(preview_of_counts(data, options, *options.id_columns[:1], "sensitivity"))
        sources = _columns_by_meaning(names)
        study = sources.pop("study", None)
        ids = options.id_columns or [*filter(None, [study])]
        wanted = [RequestedColumn(key, Column(name, "bound")) for key, name in sources.items()]
        wanted += (RequestedColumn(name, Column(name, "match")) for name in ids)
        wanted += (RequestedColumn(x, Column(str(x), "by")) for x in as_labels("by", options.by))
        request = request_of(options, wanted, lambda: names)
        rows = eligible_rows(data, request, stack)
    if (size := int(rows.counts.sum())) > MOST_STUDIES:
        raise InputError(f"There are {size:,} rows, and the limit is {MOST_STUDIES:,} studies.")
    rows = rows.take(np.arange(len(rows.counts)).repeat(rows.counts))
    numbers = {
        x.name: _numbers(rows, x.column, is_rate=x.name in _RATES)
        for x in request.with_role("bound")
    }
    labels = [_values(rows, x.column) for x in request.with_role("match")]
    groups = {str(x.name): _values(rows, x.column) for x in request.with_role("by")}
    found = []
    for at in range(size):
        name = (
            " ".join(str(own[at]) for own in labels if own[at] not in (None, "")) or f"Row {at + 1}"
        )
        counts, rebuilt = _counts(name, {key: own[at] for key, own in numbers.items()})
        found.append(StudyRow(name, {key: own[at] for key, own in groups.items()}, counts, rebuilt))
    cases = sum(sum(each.counts) for each in found)
    checked_total(cases)
    warnings = *rows.warnings, *_about_rows(found)
    stop_unless_accepted(warnings, options.accepted)
    account = Input(
        size + rows.excluded,
        size,
        cases,
        excluded=rows.excluded,
        accepted=options.accepted,
        names=(*(x.name for x in found), *(x for own in groups.values() for x in own)),
        conditions=tuple(each.text for each in request.conditions),
        words=request.words,
    )
    return found, account, warnings


def _columns_by_meaning(names: Sequence[str]) -> dict[str, str]:
    found = columns_of_cells(names)
    for meaning, pattern in _HEADINGS.items():
        words = ((x, re.sub(r"[\W_]+", " ", normalized_text(x)).strip()) for x in names)
        own = [name for name, text in words if re.fullmatch(f"({pattern})( n)?", text)]
        found |= {meaning: own[0]} if len(own) == 1 else {}
    ways = [way for way in (CELL_NAMES, [*_HEADINGS][:4]) if set(way) <= found.keys()]
    if not ways:
        raise InputError(
            "A study needs the columns TP, FP, FN and TN; or sensitivity, specificity, positives "
            "and negatives, of which the last two count those with and without the condition. The "
            f"columns are {listed(map(quoted, names), most=20)}."
        )
    return {key: found[key] for key in (*ways[0], *ways[-1], "study") if key in found}


def _values(rows: Rows, column: Column) -> list[Any]:
    codes, values = rows.coded[column]
    return [values[code] for code in codes.tolist()]


def _numbers(rows: Rows, column: Column, *, is_rate: bool) -> list[float]:
    """Return a column's numbers, with NaN for a blank. Rates that pass 1 are percentages."""
    blank, given = rows.missing(column), rows.numbers[column]
    found = np.where(
        False if blank is None else blank, np.nan, given.astype(str).astype(np.float64)
    )
    if is_rate and (found > 1).any():
        if ((found > 0) & (found <= 1)).any():
            raise InputError(f"{column.title} mixes shares and percentages. Write all in one way.")
        found = found / 100
    numbers: list[float] = found.tolist()
    return numbers


def _counts(name: str, row: Mapping[str, float]) -> tuple[tuple[int, ...], str | None]:
    """Return a study's counts as they are given, or else as its rates and sizes imply."""
    row = {key: value for key, value in row.items() if not math.isnan(value)}
    for key, value in row.items():
        is_rate = key in _RATES
        if not (0 <= value <= 1 if is_rate else value >= 0 and value.is_integer()):
            kind = "a rate from 0 to 100%" if is_rate else "a whole number, 0 or more"
            raise InputError(f"Study {quoted(name)} has {value:g} for {key}. Give {kind}.")
    cells, doubts = dict[str, int](), []
    for rate, size, hit, miss in _SIDES:
        if {hit, miss} <= row.keys():
            cells |= {hit: int(row[hit]), miss: int(row[miss])}
            continue
        if not {rate, size} <= row.keys():
            raise InputError(
                f"Study {quoted(name)} has neither {hit.upper()} and {miss.upper()}, nor its "
                f"{rate} and its {size}. Fill them in, or leave it out with {option('where')}."
            )
        fits = _counts_that_round_to(row[rate], cases := int(row[size]))
        if not fits:
            raise InputError(
                f"In study {quoted(name)}, no count of {cases:,} {size} gives a {rate} of "
                f"{100 * row[rate]:.6g}%. Check both against the paper: it may have left cases out."
            )
        cells[hit] = min(max(round(row[rate] * cases), fits[0]), fits[-1])
        cells[miss] = cases - cells[hit]
        doubts.append(f"{hit.upper()} may be {fits[0]:,} to {fits[-1]:,}" if fits[1:] else "")
    if not any(cells.values()):
        raise InputError(f"Study {quoted(name)} has no cases. Leave it out with {option('where')}.")
    rebuilt = (" and ".join(filter(None, doubts)) or _ONE_FITS) if doubts else None
    return tuple(cells[cell] for cell in CELL_NAMES), rebuilt


def _counts_that_round_to(rate: float, cases: int) -> range:
    """Return the counts that give a rate, to its digits and at least to a whole percent."""
    digits = next((x for x in range(2, 7) if abs(round(rate, x) - rate) < 1e-12), 7)
    slack = (0.5 * 10.0**-digits + 1e-12) * cases
    return range(
        max(math.ceil(rate * cases - slack), 0), min(math.floor(rate * cases + slack), cases) + 1
    )


def _about_rows(studies: Sequence[StudyRow]) -> Iterator[Notice]:
    """Yield a stop for a study that comes twice, and for a row that adds up the others."""
    times = Counter(normalized_text(each.name) for each in studies)
    if name := next((x.name for x in studies if times[normalized_text(x.name)] > 1), None):
        yield Stop(
            "ids_repeated",
            f"Study {quoted(name)} has several rows, as at two cut-offs, so its patients would "
            f"count twice. Keep one row for each study with {option('where')}. If these are "
            f"different studies, give {option('id')} the columns that tell them apart.",
            "A study has several rows, which are counted as separate studies.",
        )
    counts = np.array([each.counts for each in studies]).reshape(-1, 4)
    if (total := row_of_totals(counts)) is not None:
        said = f"{quoted(studies[total].name)} is the sum of the other rows"
        message = f"{said}, so every case would count twice. Leave it out with {option('where')}."
        yield Stop("maybe_a_total", message, f"{said}.")
    if doubtful := [
        f"in {x.name}, {x.rebuilt}" for x in studies if x.rebuilt not in (None, _ONE_FITS)
    ]:
        yield Notice(
            "counts_uncertain",
            "Several counts fit the rounded rates, and the nearest is used: "
            f"{listed(doubtful, most=5)}.",
        )
