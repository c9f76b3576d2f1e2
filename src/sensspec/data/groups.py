"""Groups of rows: by the values of columns, by periods of dates, or by bands of numbers."""

import datetime
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import ISO_TIME, MOST_GROUPS, USUAL_CODES, Column, maybe_missing_number
from sensspec.data.rows import CellError, Coded, Rows
from sensspec.errors import InputError, Notice, listed, option, quoted
from sensspec.kernels.counting import Codes, codes_in_use, count_combinations
from sensspec.stats.distributions import Floats
from sensspec.values.binning import (
    DAY_FIRST,
    MONTH_FIRST,
    Band,
    Period,
    Unit,
    band_names,
    check_not_one_number,
    read_date,
    read_period_start,
    round_quantiles,
)
from sensspec.values.censored import read_censored
from sensspec.values.labels import Label, label_order, marks_missing, read_numeral

GroupKey: TypeAlias = Mapping[str, Label | None]
_ISO_ADVICE = "Write the dates year first, as 2026-01-31."
_FEW_VALUES = 20
_ZERO_PADDED = re.compile(r"0\d+")  # such as a postcode, which is no amount


class Groups(NamedTuple):
    """The group of each entry: `codes` index the `keys`, which give each `by` column's value."""

    codes: Codes
    keys: list[GroupKey]


def in_order(column: Coded, order: Sequence[Label | None] = ()) -> Coded:
    """Recode a column so that it lists each used value once: in this `order`, or sorted."""
    codes, values = column
    used = np.flatnonzero(count_combinations([codes], [len(values)])).tolist()
    ordered = sorted({values[code] for code in used}, key=_natural_order)
    rank: dict[object, int] = {x: index for index, x in enumerate(order) if x is not None}
    ordered.sort(key=lambda value: rank.get(value, len(order)))
    position = {value: index for index, value in enumerate(ordered)}
    lookup = np.array([position.get(x, 0) for x in values], np.min_scalar_type(len(ordered)))
    return Coded(lookup[codes], ordered)


def groups_of(columns: Mapping[str, Coded]) -> Groups:
    """Make a group of each combination of values that occurs. The columns come from `in_order`."""
    keys: list[GroupKey] = [{}]
    codes: Codes = np.zeros(1, np.int64)
    for name, (more, values) in columns.items():
        found, codes = _renumbered(codes.astype(np.int64) * len(values) + more)
        if len(found) > MOST_GROUPS:
            raise InputError(
                f"{listed(map(quoted, columns))} make over {MOST_GROUPS:,} groups, which is the "
                f"limit. Give {option('by')} fewer or coarser columns."
            )
        pairs = (divmod(code, len(values)) for code in found.tolist())
        keys = [{**keys[earlier], name: values[value]} for earlier, value in pairs]
    return Groups(codes, keys)


def period_of(key: GroupKey) -> Period | None:
    return next((value for value in key.values() if isinstance(value, Period)), None)


def _renumbered(codes: Codes) -> tuple[Codes, Codes]:
    found = np.unique(codes)
    return found, np.searchsorted(found, codes).astype(np.min_scalar_type(len(found)))


def _natural_order(value: Label | None) -> tuple[tuple[int, float | str], str]:
    """Return a sort key under which numerals sort as numbers, so 2 comes before 10."""
    numeric = isinstance(value, str) and value.removeprefix("-").replace(".", "", 1).isdecimal()
    return label_order(float(str(value)) if numeric else value), str(value)


def bands_of(column: Column, rows: Rows) -> Coded:
    """Put the numbers of a column into the bands between its cuts."""
    values, names = rows.numbers[column], band_names(column.cuts)
    typed = f"{column.name}:{column.cuts_as_typed}"
    check_not_one_number("by", typed, values, decimal_commas=rows.decimal_commas)
    codes = np.zeros(len(values), np.min_scalar_type(len(names)))
    for cut in column.cuts:  # compared in the column's own precision, as a threshold is
        codes += values >= cut
    if (missing := rows.missing(column)) is not None:
        codes[missing] = len(names)
    return Coded(codes, [*names, None])


def periods_of(column: Column, dates: Coded, unit: Unit) -> Coded:
    """Put the dates of a column into periods."""
    used = (dates.values[code] for code in codes_in_use(dates.codes, len(dates.values)))
    known = [x for x in used if x is not None and not marks_missing(str(x))]
    days = {x: read_period_start(str(x), unit) for x in known}
    if others := [x for x, day in days.items() if day is None]:
        days |= _parse_year_last(column, others, unit)
    periods = {day: Period.of(day, unit) for day in sorted(set(filter(None, days.values())))}
    latest = {str(period): period for period in periods.values()}
    by_value: dict[Label | None, Period] = {
        x: latest[periods[day]] for x, day in days.items() if day
    }
    return Coded(dates.codes, [by_value.get(x) for x in dates.values])


def _parse_year_last(
    column: Column, values: Sequence[Label], unit: Unit
) -> Mapping[Label, datetime.date | None]:
    """Parse dates that end in the year, taking the day-month order from the unambiguous ones."""
    day_first, month_first = (
        {x: read_date(str(x), [order]) for x in values} for order in (DAY_FIRST, MONTH_FIRST)
    )

    def refusal(value: Label, fault: str) -> CellError:
        return CellError(f"{column.title} holds {quoted(value)}", column, value, f", {fault}")

    for value in values:
        if not (day_first[value] or month_first[value]):
            what = "a day" if unit in ("day", "week") else f"a day or a {unit}"
            raise refusal(value, f"which does not name {what} with its full year. {_ISO_ADVICE}")
    only_day_first = [x for x in values if not month_first[x]]
    only_month_first = [x for x in values if not day_first[x]]
    if only_day_first and only_month_first:
        other = f"{quoted(only_month_first[0])}, which is month-first"
        raise refusal(only_day_first[0], f"which is day-first, and {other}. {_ISO_ADVICE}")
    if only_day_first or only_month_first:
        return day_first if only_day_first else month_first
    for value in values:
        if len({Period.of(x, unit) for x in (day_first[value], month_first[value]) if x}) > 1:
            doubt = "which could be day-first or month-first, and no other date says which"
            raise refusal(value, f"{doubt}. {_ISO_ADVICE}")
    return day_first


def slices_of(
    column: Column, coded: Coded, cases: NDArray[np.int64], order: Sequence[Label | None]
) -> Coded:
    """Divide a column into slices: its values, or quantile bands of many numbers.

    `cases` is the number of cases in each entry. The missing values are a slice too.
    """
    if column.period or column.cuts:
        return in_order(coded, order)
    codes, values = coded.codes, [None if x == "" else x for x in coded.values]
    sizes = np.bincount(codes, cases, len(values))
    values = [value if size else None for value, size in zip(values, sizes.tolist(), strict=True)]
    distinct = [value for value in dict.fromkeys(values) if value is not None]
    if len(distinct) <= _FEW_VALUES:
        return in_order(Coded(codes, values), [x for x in order if isinstance(x, Band)])
    if (numbers := _as_numbers(values)) is not None:
        return _quantile_bands(codes, numbers, sizes)
    if len(distinct) > min(MOST_GROUPS, sizes[[x is not None for x in values]].sum() / 2):
        raise _no_slices(column, distinct)
    return in_order(Coded(codes, values))


def _as_numbers(values: Sequence[Label | None]) -> Floats | None:
    """Parse values as numbers, with NaN for missing; or return None if any is not a number."""
    numbers, commas = np.full(len(values), np.nan), set()
    for at, value in enumerate(values):
        if not isinstance(value, str):
            numbers[at] = np.nan if value is None else value
        elif (numeral := read_numeral(value)) and not _ZERO_PADDED.fullmatch(value):
            numbers[at] = numeral.value
            commas.add((numeral.mark, numeral.unsure))
        elif not marks_missing(value):
            return None
    marks = {mark for mark, _ in commas if mark}
    is_clear = marks <= {"."} or (marks == {","} and (",", False) in commas)
    return numbers if is_clear and np.isfinite(numbers).any() else None


def _quantile_bands(codes: NDArray[Any], numbers: Floats, sizes: NDArray[Any]) -> Coded:
    """Band numbers at rounded quantiles, which never depend on where the errors are."""
    finite = np.isfinite(numbers)
    cuts = round_quantiles(numbers[finite], sizes[finite])
    bands = np.where(np.isnan(numbers), len(cuts) + 1, np.searchsorted(cuts, numbers, "right"))
    names = [*band_names(cuts), None]
    return in_order(Coded(bands[codes], names), names)


def _no_slices(column: Column, values: Sequence[Label]) -> InputError:
    fault = (
        f"{column.title} has {len(values):,} different values, such as "
        f"{listed(map(quoted, values[:3]))}, so it makes no slices."
    )
    odd = [x for x in values if isinstance(x, str) and not (read_numeral(x) or marks_missing(x))]
    if ISO_TIME.fullmatch(str(values[0])):
        periods = option("slice", f"{column.name}:month")
        return InputError(f"{fault} To search its periods, give {periods}.")
    if any(map(read_censored, odd)):
        bands = option("slice", f"{column.name}:10,50")
        return InputError(f"{fault} Give the cut-offs of its bands, as in {bands}.")
    if 0 < len(odd) <= 3:
        codes = " ".join(option("na", code) for code in odd)
        return InputError(f"{fault} If the text among its numbers means missing, give {codes}.")
    return InputError(
        f"{fault} Give {option('slice')} a column of groups or of numbers. To read free text or "
        f"IDs beside the errors, give {option('column', column.name)} instead."
    )


def about_na_codes(column: Column, rows: Rows) -> list[Notice]:
    """Return a stop if numbers that are cut into bands hold a code for missing, such as 999."""
    codes, values = rows.coded[column]
    marks = {*USUAL_CODES, *map(str, USUAL_CODES), *(f"{code}.0" for code in USUAL_CODES)}
    if len(values) <= _FEW_VALUES or marks.isdisjoint(values):
        return []
    if (numbers := _as_numbers([None if x == "" else x for x in values])) is None:
        return []
    sizes = np.bincount(codes, rows.counts, len(values))
    return maybe_missing_number(column, numbers, sizes, np.isnan(numbers))
