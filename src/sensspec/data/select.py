"""Keep the rows that meet every condition, and count the rest."""

import calendar
import re
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sensspec.data.columns import ISO_TIME, Column, Condition, maybe_missing_number
from sensspec.data.rows import Rows
from sensspec.data.uneven_loss import uneven_loss
from sensspec.errors import InputError, Notice, Stop, counted, listed, option, quoted, suggestion
from sensspec.kernels.counting import Mask, has_code
from sensspec.values.labels import (
    Label,
    has_two_values,
    label_order,
    marks_missing,
    normalized,
    spelling_key,
)
from sensspec.values.rules import COMPARISONS

_UPPERCASE_CODE = re.compile(r"(?!(?:YES|NO|TRUE|FALSE|POS|NEG)$)[A-Z]{2,5}")  # as EU is, beside NA


class Selection(NamedTuple):
    """A mask of the `kept` entries, and the record of the exclusions in the fields of `Rows`."""

    kept: Mask
    conditions: frozenset[str]
    excluded: int
    excluded_by: tuple[tuple[str, int], ...]
    warnings: tuple[Notice, ...]

    def noted_in(self, rows: Rows) -> Rows:
        return replace(
            rows,
            warnings=rows.warnings + self.warnings,
            conditions=self.conditions,
            excluded=self.excluded,
            excluded_by=self.excluded_by,
        )


def selected(rows: Rows, conditions: Sequence[Condition]) -> Rows:
    """Return the rows that meet every condition. A missing value excludes a row, with a warning."""
    if not conditions or rows.conditions or not len(rows.counts):
        return rows
    chosen, ids = selection(replace(rows, warnings=()), conditions), rows.id_column
    left = rows.without([each.column for each in conditions]).take(np.flatnonzero(chosen.kept))
    excluded_ids = (
        None if ids is None else rows.numbers[ids][~(chosen.kept | rows.blanks.get(ids, False))]
    )
    return replace(chosen.noted_in(left), excluded_ids=excluded_ids)


def selection(
    rows: Rows, conditions: Sequence[Condition], merged: Container[Column] = ()
) -> Selection:
    """Apply the conditions in turn, and count the rows that each excludes.

    Of the `merged` columns, the rows have only some values, with the least and the greatest.
    """
    kept, warnings = np.ones(len(rows.counts), bool), list(rows.warnings)
    excluded_by, possible = [], kept  # a row is possibly eligible if it only lacks values
    for condition in conditions:
        column = condition.column
        describe = partial(_describe_values, rows, column, is_merged=column in merged)
        if column.is_number:
            meets, lacking = _within_bound(rows, condition), rows.missing(column)
        else:
            codes, values = rows.coded[column]
            values = [None if x == "" else x for x in values]
            if rows.loose:
                values, stops = _without_missing_marks(condition, values)
                warnings += stops
            meets = has_code(codes, _matching(condition, values, loose=rows.loose))
            lacking = has_code(codes, [value is None for value in values])
            warnings += _unused_values(condition, values, describe, loose=rows.loose)
        unknown = 0
        possible = possible & (
            meets | lacking if lacking is not None and condition.values else meets
        )
        if lacking is not None and condition.values:
            meets = meets & ~lacking
            if unknown := int(rows.counts[lacking & kept].sum()):
                message = (
                    f"{column.title} has no value in {counted(unknown, 'row')}, which "
                    f"{option('where', condition.text)} therefore excludes."
                )
                warnings.append(Notice("eligibility_unknown", message))
        excluded_by += [
            (condition.text, int(rows.counts[kept & ~meets].sum()) - unknown),
            (column.name, unknown),
        ]
        if not (kept := kept & meets).any():
            raise _no_rows_error(condition, describe, alone=not meets.any())
    for column in {each.column: None for each in conditions if each.column.is_number}:
        warnings += maybe_missing_number(
            column, rows.numbers[column], rows.counts * kept, rows.missing(column)
        )
    if (lost := possible & ~kept).any():
        others = rows.without([each.column for each in conditions])
        warnings += uneven_loss(others, rows.cases * possible, lost)
    texts, excluded = frozenset(each.text for each in conditions), int(rows.counts[~kept].sum())
    return Selection(kept, texts, excluded, tuple(excluded_by), tuple(warnings))


def _within_bound(rows: Rows, condition: Condition) -> Mask:
    values = rows.numbers[condition.column]
    bound: Any = condition.values[0]
    return np.asarray(COMPARISONS[condition.operator](values, bound))


def _equals(value: Label | None, named: Label, *, loose: bool) -> bool:
    """Return whether a value equals one in a condition, whose text may name a number or a day."""
    if isinstance(value, str) and ISO_TIME.fullmatch(value) and ISO_TIME.fullmatch(str(named)):
        return _truncated_time(value, str(named)) == str(named).replace("T", " ")
    if value is None or (isinstance(value, str) and not loose):
        return value == named
    key = normalized(named)
    if isinstance(value, float) and isinstance(key, float) and abs(key) < 1e38:
        return value in (key, float(np.float32(key)))
    return normalized(value) == key


def _without_missing_marks(
    condition: Condition, values: Sequence[Label | None]
) -> tuple[list[Label | None], list[Notice]]:
    """Turn text such as NA into None, unless the condition names it or it may be a real code."""
    named, column = set(map(normalized, condition.values)), condition.column
    marks = {
        x for x in values if x is not None and marks_missing(str(x)) and normalized(x) not in named
    }
    codes = (x for x in values if x not in marks and _UPPERCASE_CODE.fullmatch(str(x)))
    stops: list[Notice] = []
    if "NA" in marks and condition.operator == "!=" and (code := next(codes, None)):
        marks.remove("NA")
        message = (
            f'{column.title} holds "NA", which may be a code like {quoted(code)} or a missing '
            f"value. If it means missing, give {option('na', f'{column.name}:NA')}."
        )
        stops.append(Stop("maybe_missing", message))
    return [None if x in marks else x for x in values], stops


def _matching(condition: Condition, values: Sequence[Label | None], *, loose: bool) -> list[bool]:
    if condition.operator in COMPARISONS:
        return [x is not None and _meets_date_bound(condition, str(x)) for x in values]
    wanted: set[Label | None] = {None}
    if condition.values:
        wanted = {x for each in _named_values(condition, values, loose=loose) for x in each}
    return [(x in wanted) == (condition.operator == "=") for x in values]


def _named_values(
    condition: Condition, values: Sequence[Label | None], *, loose: bool
) -> Iterator[list[Label | None]]:
    """Yield what each value of a condition matches. 01 matches 1 only if no row has 01."""
    texts = [x for x in values if isinstance(x, str)]
    key = partial(spelling_key, two_values=has_two_values(texts))
    spellings: dict[str, list[Label | None]] = {}
    for text in texts:
        spellings.setdefault(key(text), []).append(text)
    for named in condition.values:
        same = None if ISO_TIME.fullmatch(str(named)) else spellings.get(key(str(named)))
        yield same or [x for x in values if _equals(x, named, loose=loose)]


def _truncated_time(time: str, other: str) -> str:
    """Cut a time to the precision of the `other`, so that a day includes its evening."""
    return (time.replace("T", " ") + " 00:00:00" * (len(time) == 10))[: len(other)]


def _meets_date_bound(condition: Condition, text: str) -> bool:
    if marks_missing(text):
        return False
    if month := re.fullmatch(r"(\d{4})-(0[1-9]|1[0-2])", text):
        days = 1, calendar.monthrange(int(month[1]), int(month[2]))[1]
        first, last = (_meets_date_bound(condition, f"{text}-{day:02}") for day in days)
        if first != last:
            raise InputError(
                f"{option('where', condition.text)} falls inside the month {text}, and "
                f"{quoted(condition.column.name)} has no days. Keep or exclude whole months."
            )
        return first
    if not ISO_TIME.fullmatch(text):
        fault = f"{condition.column.title} holds {quoted(text)}, which is not written as 2026-01-31"
        raise InputError(f"{fault}, so {option('where', condition.text)} cannot place it.")
    bound = str(condition.values[0]).replace("T", " ")
    return bool(COMPARISONS[condition.operator](_truncated_time(text, bound), bound))


def _unused_values(
    condition: Condition,
    values: Sequence[Label | None],
    describe: Callable[[], str],
    *,
    loose: bool,
) -> list[Notice]:
    if condition.operator in COMPARISONS:
        return []
    given, found = option("where", condition.text), list[Notice]()
    matches = zip(condition.values, _named_values(condition, values, loose=loose), strict=True)
    if absent := [named for named, same in matches if not same]:
        message = f"{given} names {listed(map(quoted, absent))}, which no row has."
        near = suggestion(str(absent[0]), (x for x in values if isinstance(x, str)))
        found.append(Stop("label_absent", f"{message}{near} {describe()}"))
    equal = _matching(condition._replace(operator="="), values, loose=loose)
    others = (x for x, is_named in zip(values, equal, strict=True) if not is_named)
    if alike := [x for x in others if any(_equals(x, y, loose=loose) for y in condition.values)]:
        message = f"{given} does not name {listed(map(quoted, alike))}, which is spelled otherwise."
        found.append(Notice("groups_alike", f"{message} List each spelling that you mean."))
    return found


def _describe_values(rows: Rows, column: Column, *, is_merged: bool) -> str:
    if column.is_number:
        lacking = rows.missing(column)
        known = rows.numbers[column][slice(None) if lacking is None else ~lacking]
        span = f"runs from {known.min():g} to {known.max():g}" if len(known) else "is empty"
        return f"{column.title} {span}."
    distinct = dict.fromkeys(x for x in rows.coded[column].values if x is not None and x != "")
    if is_merged and distinct:
        least, greatest = (quoted(end(distinct, key=label_order)) for end in (min, max))
        return f"{column.title} runs from {least} to {greatest}."
    return f"{column.title} holds {listed(map(quoted, distinct)) or 'nothing'}."


def _no_rows_error(condition: Condition, describe: Callable[[], str], *, alone: bool) -> InputError:
    given = option("where", condition.text)
    if not alone:
        return InputError(f"No row meets {given} as well as the conditions before it.")
    return InputError(f"No row meets {given}. {describe()}")
