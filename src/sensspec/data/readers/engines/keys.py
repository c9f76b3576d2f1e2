"""What tells rows apart for a job, as expressions that every engine works out alike.

Rows that agree in every key become one entry. A column that is not itself a key comes back as one
of the entry's own values, so the rules for rows in memory then apply unchanged.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from sensspec.counts.bins import Bins, in_precision
from sensspec.data.columns import USUAL_CODES, Column
from sensspec.data.conditions import ISO_TIME
from sensspec.data.readers.memory.values import EXACT_IN_FLOAT
from sensspec.values.labels import Label

_ROUNDING_TOLERANCE = 1e-9  # more than the rounding error of 1 - confidence


class Merge(NamedTuple):
    """How to aggregate a column: rows with equal `keys` give their least or `greatest` value."""

    keys: Sequence[nw.Expr]
    value: nw.Expr
    greatest: nw.Expr | bool = False


def as_floats(values: nw.Expr) -> nw.Expr:
    """Cast values to floats with null for NaN, which each engine compares in its own way.

    DuckDB even settles comparisons by a Parquet file's statistics, which leave NaN out.
    """
    floats = values.cast(nw.Float64)
    return nw.when(~floats.is_nan()).then(floats)


def as_comparable(values: nw.Expr, dtype: Any) -> nw.Expr:
    """Cast values to numbers or text, which can be fetched and then looked for again."""
    if dtype.is_integer():
        return values
    if isinstance(dtype, nw.Duration):  # of which Polars makes no text
        return values.dt.total_microseconds()
    return as_floats(values) if dtype.is_float() else values.cast(nw.String)


def is_among(column: nw.Expr, values: Collection[Label | None]) -> nw.Expr:
    """Test whether a column's value is one of these, giving true or false and never null."""
    known = [value for value in values if value is not None]
    if not known:
        return column.is_null() if values else column.is_null() & ~column.is_null()
    test = ~column.is_null() & column.is_in(known)
    return test | column.is_null() if None in values else test


def in_subset(column: nw.Expr, subset: set[Any], everything: set[Any]) -> nw.Expr:
    """Test for a subset of a column's values, by listing the shorter of it and its complement."""
    others = everything - subset
    return is_among(column, subset) if len(subset) <= len(others) else ~is_among(column, others)


def count_true(first: nw.Expr, *others: nw.Expr) -> nw.Expr:
    """Count the conditions that hold in each row, taking null as false."""
    return sum(map(count_true, others), start=nw.when(first).then(1).otherwise(0))


def numpy_type(dtype: Any) -> np.dtype[Any]:
    return np.dtype(str(dtype).lower())


class NumericColumn(NamedTuple):
    """A column's `values` in their own `dtype`, and as `floats` with null for NaN."""

    values: nw.Expr
    floats: nw.Expr
    dtype: np.dtype[Any]

    def reaches(self, bound: float, *, lower: bool = False) -> nw.Expr:
        """Test `values >= bound` (`<=` with `lower`) in the column's precision, as NumPy does."""
        if self.dtype.kind == "f" and abs(bound) <= float(np.finfo(self.dtype).max):
            bound = float(self.dtype.type(bound))
        exact = Bins(1, lower, (bound,)).flags(self.values, self.floats, self.dtype)
        if exact and isinstance(bound, int):
            return exact[0]  # type: ignore[no-any-return]
        return self.floats <= float(bound) if lower else self.floats >= float(bound)

    def missing_code_key(self, codes: Iterable[float]) -> nw.Expr:
        """Return a key: 0 if missing, 1 for an ordinary value, and more for each of the `codes`."""
        known = sorted({*map(float, codes)})
        if self.dtype == np.float32:
            known += [float(np.float32(x)) for x in known if abs(x) < 1e38]
        tests = (n * count_true(self.floats == x) for n, x in enumerate(dict.fromkeys(known), 1))
        return sum(tests, start=count_true(~self.floats.is_null()))


def merge_by_band(numbers: NumericColumn, column: Column) -> Merge:
    """Merge the numbers that fall between the same two of a column's cuts."""
    passed = count_true(*map(numbers.reaches, column.cuts))
    keys = [passed, numbers.missing_code_key([*column.na_numbers, *USUAL_CODES])]
    return Merge(keys, numbers.values, numbers.reaches(column.cuts[0]))


def merge_by_bin(numbers: NumericColumn, column: Column, step: float) -> Merge:
    """Merge the scores that fall in the same bin of width `step`."""
    bins, floats = column.bins(step), numbers.floats
    near = floats.abs() < bins.reach
    multiple, short = bins.nearest_edge(floats, lambda steps: steps.floor().cast(nw.Float64))
    side = count_true(near)
    if flags := bins.flags(numbers.values, floats, numbers.dtype):
        side = side + 2 * count_true(*flags)
    number = nw.when(near).then(multiple - count_true(short)).otherwise(floats)
    return Merge([number, side], numbers.values, column.lower)


def merge_by_threshold(numbers: NumericColumn, column: Column) -> Merge:
    """Merge the scores that are on the same side of every threshold, keeping the most confident."""
    floats, cuts = numbers.floats, [float(cut) for cut in column.thresholds]
    flags = column.bins(1).flags(numbers.values, floats, numbers.dtype)
    flags += [floats == cut for cut in cuts if math.isinf(cut)]
    usual = nw.when(floats.is_in([float(code) for code in (*USUAL_CODES, *range(-8, 0))])).then(
        floats
    )
    keys = [
        numbers.missing_code_key(column.na_numbers),
        usual.otherwise(0.0),
        *map(count_true, flags),
    ]
    if not cuts:
        return Merge(keys, numbers.values, column.lower)
    cut = in_precision(cuts[0], numbers.dtype)
    return Merge(keys, numbers.values, floats > cut if column.lower else floats >= cut)


def merge_by_predicted_class(numbers: NumericColumn, column: Column, best: nw.Expr | None) -> Merge:
    """Merge a class's scores by whether each is its row's `best` score, if that matters."""
    key = numbers.missing_code_key(column.na_numbers)
    key = key if best is None else 2 * key + count_true(numbers.floats == best)
    return Merge([key], numbers.values, not column.lower)


def merge_by_confidence(numbers: NumericColumn, column: Column) -> Merge:
    """Merge the confidences that pass the same range checks and predict alike for either label."""
    floats, cuts = numbers.floats, [float(cut) for cut in column.thresholds]
    sides = [floats >= 0, floats >= 0.5, floats > 1]
    keys = [numbers.missing_code_key(column.na_numbers)]
    for cut in cuts:
        sides += [floats >= cut, floats > 1 - cut]
        keys.append(
            nw.when((floats - (1 - cut)).abs() < _ROUNDING_TOLERANCE).then(floats).otherwise(-1.0)
        )
    return Merge([count_true(*sides), *keys], numbers.values, True)


def is_usable(floats: nw.Expr, column: Column) -> nw.Expr:
    """Test for a positive finite weight, or a positive whole frequency."""
    if column.role == "weight":
        return (floats > 0) & (floats < math.inf)
    return (floats > 0) & (floats <= float(EXACT_IN_FLOAT)) & (floats.floor() == floats)


def merge_by_usability(floats: nw.Expr, column: Column, first: nw.Expr | None = None) -> Merge:
    """Merge frequencies or weights: a usable one yields 1, or 2 if the `first` source has another.

    Zeros and missing values stay apart from faults, of which one example is enough.
    """
    usable = is_usable(floats, column)
    state, mark = count_true(~floats.is_null(), floats == 0) + 2 * count_true(usable), nw.lit(1.0)
    if first is not None:
        differs = count_true((first - floats).abs() > 1e-6 * floats.abs())
        state, mark = state + 4 * differs, differs + 1.0
    return Merge([state], nw.when(usable).then(mark).otherwise(floats))


def has_date_as_missing_code(column: Column) -> bool:
    """Return whether some date means missing, so that it must not be merged with others."""
    return any(ISO_TIME.fullmatch(str(code)) for code in column.na)


def date_number(times: nw.Expr) -> nw.Expr:
    """Return the date as a number such as 20260131, in the column's time zone."""
    return _join_digits(times.dt.year(), times.dt.month(), times.dt.day())


def time_number(times: nw.Expr) -> nw.Expr:
    """Return the time of day as a number such as 235959."""
    return _join_digits(times.dt.hour(), times.dt.minute(), times.dt.second())


def _join_digits(*parts: nw.Expr) -> nw.Expr:
    """Join three numbers as pairs of digits, in a float: Dask has no integer for a missing time."""
    first, second, third = (part.cast(nw.Float64) for part in parts)
    return first * 10_000 + second * 100 + third
