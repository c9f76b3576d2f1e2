"""Groups that are made from a column: `when:month` for periods, and `age:40,65` for bands."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sensspec.data.columns import Column
from sensspec.data.missing_codes import maybe_missing_number
from sensspec.data.request import Request
from sensspec.data.rows import CellError, Coded, Rows
from sensspec.errors import quoted
from sensspec.kernels.counting import codes_in_use
from sensspec.values.binning import (
    DAY_FIRST,
    MONTH_FIRST,
    Period,
    Unit,
    band_names,
    check_not_one_number,
    formats_for,
    read_date,
)
from sensspec.values.labels import Label, marks_missing

_AS_ISO = "Write the dates year first, as 2026-01-31."


def ungrouped(request: Request) -> Request:
    """For a reader, to which these are columns of any dates or numbers."""
    return replace(request, wanted=[x._replace(column=_as_read(x.column)) for x in request.wanted])


def _as_read(column: Column) -> Column:
    if column.period or column.cuts:
        return column._replace(role="match" if column.period else "bound")
    return column


def grouped(rows: Rows, request: Request) -> Rows:
    """The rows of an `ungrouped` request, with their periods and bands."""
    for column in request.columns:
        if (read := _as_read(column)) == column:
            continue
        if column.period:
            made = _periods(read, rows.coded[read], column.period)
            order: Sequence[Label | None] = sorted(filter(None, made.values))
        else:
            made = _bands(read, rows)
            order = made.values
            doubts = maybe_missing_number(read, rows.numbers[read], rows.counts, rows.missing(read))
            rows = replace(rows, warnings=(*rows.warnings, *doubts))
        rest = rows.without([read])
        coded, orders = {**rest.coded, column: made}, {**rest.orders, column: order}
        rows = replace(rest, coded=coded, orders=orders)
    return rows


def _bands(column: Column, rows: Rows) -> Coded:
    values, names = rows.numbers[column], band_names(column.cuts)
    typed = f"{column.name}:{column.cuts_as_typed}"
    check_not_one_number("by", typed, values, decimal_commas=rows.decimal_commas)
    codes = np.zeros(len(values), np.min_scalar_type(len(names)))
    for cut in column.cuts:  # compared in the column's own precision, as a threshold is
        codes += values >= cut
    if (missing := rows.missing(column)) is not None:
        codes[missing] = len(names)
    return Coded(codes, [*names, None])


def _periods(column: Column, dates: Coded, unit: Unit) -> Coded:
    used = (dates.values[code] for code in codes_in_use(dates.codes, len(dates.values)))
    known = [x for x in used if x is not None and not marks_missing(str(x))]
    days = {x: read_date(str(x), formats_for(unit)) for x in known}
    if others := [x for x, day in days.items() if day is None]:
        days |= _with_the_year_last(column, others, unit)
    periods = {day: Period.of(day, unit) for day in set(days.values()) if day}
    by_value: dict[Label | None, Period] = {x: periods[day] for x, day in days.items() if day}
    return Coded(dates.codes, [by_value.get(x) for x in dates.values])


def _with_the_year_last(
    column: Column, values: Sequence[Label], unit: Unit
) -> Mapping[Label, datetime.date | None]:
    """The order of day and month is taken from the dates that can be read only one way."""
    day_first, month_first = (
        {x: read_date(str(x), [order]) for x in values} for order in (DAY_FIRST, MONTH_FIRST)
    )

    def refusal(value: Label, fault: str) -> CellError:
        return CellError(f"{column.title} holds {quoted(value)}", column, value, f", {fault}")

    for value in values:
        if not (day_first[value] or month_first[value]):
            what = "a day" if unit in ("day", "week") else f"a day or a {unit}"
            raise refusal(value, f"which does not name {what} with its full year. {_AS_ISO}")
    only_day_first = [x for x in values if not month_first[x]]
    only_month_first = [x for x in values if not day_first[x]]
    if only_day_first and only_month_first:
        other = f"{quoted(only_month_first[0])}, which is month-first"
        raise refusal(only_day_first[0], f"which is day-first, and {other}. {_AS_ISO}")
    if only_day_first or only_month_first:
        return day_first if only_day_first else month_first
    for value in values:
        if len({Period.of(x, unit) for x in (day_first[value], month_first[value]) if x}) > 1:
            doubt = "which could be day-first or month-first, and no other date says which"
            raise refusal(value, f"{doubt}. {_AS_ISO}")
    return day_first
