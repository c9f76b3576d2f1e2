"""A column cut into slices: each of its values, or bands if it holds many numbers."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import MOST_GROUPS, USUAL_CODES, Column
from sensspec.data.conditions import ISO_TIME
from sensspec.data.groups import in_order
from sensspec.data.missing_codes import maybe_missing_number
from sensspec.data.rows import Coded, Rows
from sensspec.errors import InputError, Notice, listed, option, quoted
from sensspec.stats.distributions import Floats
from sensspec.values.binning import Band, band_names, round_quantiles
from sensspec.values.labels import Label, marks_missing, read_numeral

_FEW_VALUES = 20
_CODE = re.compile(r"0\d+")  # such as a postcode, which is no amount


def slices_of(
    column: Column, coded: Coded, cases: NDArray[np.int64], order: Sequence[Label | None]
) -> Coded:
    """`cases` are those of each entry. The missing values are a slice too."""
    codes, values = coded.codes, [None if x == "" else x for x in coded.values]
    sizes = np.bincount(codes, cases, len(values))
    values = [value if size else None for value, size in zip(values, sizes.tolist(), strict=True)]
    distinct = [value for value in dict.fromkeys(values) if value is not None]
    if len(distinct) <= _FEW_VALUES:
        return in_order(Coded(codes, values), [x for x in order if isinstance(x, Band)])
    if (numbers := _as_numbers(values)) is not None:
        return _in_bands(codes, numbers, sizes)
    if len(distinct) > min(MOST_GROUPS, sizes[[x is not None for x in values]].sum() / 2):
        raise _no_slices(column, distinct)
    return in_order(Coded(codes, values))


def _as_numbers(values: Sequence[Label | None]) -> Floats | None:
    """NaN where a value is missing; None if any is not a number."""
    numbers, commas = np.full(len(values), np.nan), set()
    for at, value in enumerate(values):
        if not isinstance(value, str):
            numbers[at] = np.nan if value is None else value
        elif (numeral := read_numeral(value)) and not _CODE.fullmatch(value):
            numbers[at] = numeral.value
            commas.add((numeral.mark, numeral.unsure))
        elif not marks_missing(value):
            return None
    marks = {mark for mark, _ in commas if mark}
    is_clear = marks <= {"."} or (marks == {","} and (",", False) in commas)
    return numbers if is_clear and np.isfinite(numbers).any() else None


def _in_bands(codes: NDArray[Any], numbers: Floats, sizes: NDArray[Any]) -> Coded:
    """The cuts depend on the column alone, and never on where the errors are."""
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
        periods = option("by", f"{column.name}:month")
        return InputError(f"{fault} To judge periods, give {periods} to report.")
    if 0 < len(odd) <= 3:
        codes = " ".join(option("na", code) for code in odd)
        return InputError(f"{fault} If the text among its numbers means missing, give {codes}.")
    return InputError(
        f"{fault} Give {option('slice')} a column of groups or of numbers. To read free text or "
        f"IDs beside the errors, give {option('column', column.name)} instead."
    )


def about_codes(column: Column, rows: Rows) -> list[Notice]:
    """Return a stop if numbers that are cut into bands hold a code for missing, such as 999."""
    codes, values = rows.coded[column]
    marks = {*USUAL_CODES, *map(str, USUAL_CODES), *(f"{code}.0" for code in USUAL_CODES)}
    if len(values) <= _FEW_VALUES or marks.isdisjoint(values):
        return []
    if (numbers := _as_numbers([None if x == "" else x for x in values])) is None:
        return []
    sizes = np.bincount(codes, rows.counts, len(values))
    return maybe_missing_number(column, numbers, sizes, np.isnan(numbers))
