"""A column cut into slices: each of its values, or bands if it holds many numbers."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import MOST_GROUPS, Column
from sensspec.data.conditions import ISO_TIME
from sensspec.data.groups import in_order
from sensspec.data.readers.text.cells import marks_missing
from sensspec.data.rows import Coded
from sensspec.errors import InputError, listed, option, quoted
from sensspec.stats.distributions import Floats
from sensspec.values.bands import band_names
from sensspec.values.labels import Label
from sensspec.values.spelling import read_numeral

_FEW_VALUES = 20
_BANDS = 5
_LEEWAY = 0.05  # the share of the cases by which a round cut may miss its quantile
_CODE = re.compile(r"0\d+")  # such as a postcode, which is no amount


def slices_of(column: Column, coded: Coded, cases: NDArray[np.int64]) -> Coded:
    """`cases` are those of each entry. The missing values are a slice too."""
    codes, values = coded.codes, [None if x == "" else x for x in coded.values]
    sizes = np.bincount(codes, cases, len(values))
    values = [value if size else None for value, size in zip(values, sizes.tolist(), strict=True)]
    distinct = [value for value in dict.fromkeys(values) if value is not None]
    if len(distinct) <= _FEW_VALUES:
        return in_order(Coded(codes, values))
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
    values, index = np.unique(numbers[finite], return_inverse=True)
    below = np.concatenate([[0], np.cumsum(np.bincount(index, sizes[finite]))])
    shares = below / below[-1]
    quantiles = np.searchsorted(shares, np.arange(1, _BANDS) / _BANDS - 1e-12)
    # A cut lies above the value that reaches the quantile, so a mass of zeros is a band of its own.
    places = np.unique(np.minimum(quantiles, len(values) - 1)).tolist()
    cuts = sorted({_round_cut(values, shares, place) for place in places})
    bands = np.where(np.isnan(numbers), len(cuts) + 1, np.searchsorted(cuts, numbers, "right"))
    names = [*band_names(cuts), None]
    return in_order(Coded(bands[codes], names), names)


def _round_cut(values: Floats, shares: Floats, place: int) -> float:
    """`shares[i]` of the cases lie below `values[i]`."""
    exact = float(values[place])
    size = math.floor(math.log10(max(abs(values[0]), abs(values[-1]), 1e-300)))
    for digits in range(-size, 17 - size):
        at = int(np.searchsorted(values, cut := round(exact, digits)))
        if 0 < at < len(values) and abs(shares[at] - shares[place]) <= _LEEWAY:
            return cut + 0.0  # not -0
    return exact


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
