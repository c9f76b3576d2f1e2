"""Keep the rows that meet every condition, and count the rest."""

import operator
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sensspec.data.columns import Column
from sensspec.data.conditions import ISO_TIME, Condition
from sensspec.data.rows import Rows
from sensspec.errors import InputError, Notice, counted, listed, option, quoted
from sensspec.kernels.counting import Mask, has_code
from sensspec.values.labels import Label, label_order
from sensspec.values.spelling import fold, marks_missing

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Selection(NamedTuple):
    """The entries that are `kept`, and the account of the others as `Rows` has it."""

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
    """A row that lacks the value is not shown to be eligible, so it goes too, with a warning."""
    if not conditions or rows.conditions or not len(rows.counts):
        return rows
    chosen, ids = selection(replace(rows, warnings=()), conditions), rows.id_column
    left = rows.without([each.column for each in conditions]).take(np.flatnonzero(chosen.kept))
    aside = None if ids is None else rows.numbers[ids][~(chosen.kept | rows.blanks.get(ids, False))]
    return replace(chosen.noted_in(left), aside=aside)


def selection(
    rows: Rows, conditions: Sequence[Condition], merged: Container[Column] = ()
) -> Selection:
    """Of the `merged` columns, the rows have only some values, with the least and the greatest."""
    kept, warnings = np.ones(len(rows.counts), bool), list(rows.warnings)
    excluded_by = []
    for condition in conditions:
        column = condition.column
        holdings = partial(_holdings, rows, column, is_merged=column in merged)
        if column.is_number:
            meets, lacking = _within_bound(rows, condition), rows.missing(column)
        else:
            codes, values = rows.coded[column]
            values = [None if x is None or x == "" else x for x in values]
            meets = has_code(codes, _matching(condition, values, loose=rows.loose))
            lacking = has_code(codes, [value is None for value in values])
            warnings += _unused_values(condition, values, holdings, loose=rows.loose)
        unknown = 0
        if lacking is not None and condition.values:
            meets = meets & ~lacking
            if unknown := int(rows.counts[lacking & kept].sum()):
                message = (
                    f"{column.title} has no value in {counted(unknown, 'row')}, which "
                    f"{option('where', condition.text)} therefore excludes."
                )
                warnings.append(Notice("eligibility_unknown", message))
        excluded_by += [
            (f"Did not meet {condition.text}", int(rows.counts[kept & ~meets].sum()) - unknown),
            (f"No {column.name}", unknown),
        ]
        if not (kept := kept & meets).any():
            raise _none_left(condition, holdings, alone=not meets.any())
    texts, excluded = frozenset(each.text for each in conditions), int(rows.counts[~kept].sum())
    return Selection(kept, texts, excluded, tuple(excluded_by), tuple(warnings))


def _within_bound(rows: Rows, condition: Condition) -> Mask:
    values = rows.numbers[condition.column]
    bound: Any = condition.values[0]
    return np.asarray(_COMPARISONS[condition.operator](values, bound))


def _is(value: Label | None, named: Label, *, loose: bool) -> bool:
    """A condition is always text, so it must be able to name a number or a day in typed data."""
    if isinstance(value, str) and ISO_TIME.fullmatch(value) and ISO_TIME.fullmatch(str(named)):
        return _as_fine_as(value, str(named)) == str(named).replace("T", " ")
    if value is None or (isinstance(value, str) and not loose):
        return value == named
    key = fold(named)
    if isinstance(value, float) and isinstance(key, float) and abs(key) < 1e38:
        return value in (key, float(np.float32(key)))
    return fold(value) == key


def _matching(condition: Condition, values: Sequence[Label | None], *, loose: bool) -> list[bool]:
    """A value that some row spells exactly names no other spelling: site 01 is not site 1."""
    if condition.operator in _COMPARISONS:
        return [x is not None and _on_the_right_date(condition, str(x)) for x in values]
    if condition.values:
        exact = {x for x in condition.values if x in values and not ISO_TIME.fullmatch(str(x))}
        others = [named for named in condition.values if named not in exact]
        found = [x in exact or any(_is(x, named, loose=loose) for named in others) for x in values]
    else:
        found = [x is None or (loose and marks_missing(str(x))) for x in values]
    return [each == (condition.operator == "=") for each in found]


def _as_fine_as(time: str, other: str) -> str:
    """Times are compared as finely as the condition is written, so a day includes its evening."""
    return (time.replace("T", " ") + " 00:00:00" * (len(time) == 10))[: len(other)]


def _on_the_right_date(condition: Condition, text: str) -> bool:
    if marks_missing(text):
        return False
    if not ISO_TIME.fullmatch(text):
        fault = f"{condition.column.title} holds {quoted(text)}, which is not written as 2026-01-31"
        raise InputError(f"{fault}, so {option('where', condition.text)} cannot place it.")
    bound = str(condition.values[0]).replace("T", " ")
    return bool(_COMPARISONS[condition.operator](_as_fine_as(text, bound), bound))


def _unused_values(
    condition: Condition,
    values: Sequence[Label | None],
    holdings: Callable[[], str],
    *,
    loose: bool,
) -> list[Notice]:
    if condition.operator in _COMPARISONS:
        return []
    given, found = option("where", condition.text), []
    if absent := [x for x in condition.values if not any(_is(v, x, loose=loose) for v in values)]:
        message = f"{given} names {listed(map(quoted, absent))}, which no row has."
        found.append(Notice("label_absent", f"{message} {holdings()}"))
    equal = _matching(condition._replace(operator="="), values, loose=loose)
    others = (x for x, is_named in zip(values, equal, strict=True) if not is_named)
    if alike := [x for x in others if any(_is(x, y, loose=loose) for y in condition.values)]:
        message = f"{given} does not name {listed(map(quoted, alike))}, which is spelled otherwise."
        found.append(Notice("groups_alike", f"{message} List each spelling that you mean."))
    return found


def _holdings(rows: Rows, column: Column, *, is_merged: bool) -> str:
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


def _none_left(condition: Condition, holdings: Callable[[], str], *, alone: bool) -> InputError:
    given = option("where", condition.text)
    if not alone:
        return InputError(f"No row meets {given} as well as the conditions before it.")
    return InputError(f"No row meets {given}. {holdings()}")
