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

_ROUNDING = 1e-9  # more than that of 1 - confidence


class Merge(NamedTuple):
    """Rows with the same `keys` come back as their least `value`, or their `greatest`."""

    keys: Sequence[nw.Expr]
    value: nw.Expr
    greatest: nw.Expr | bool = False


def floats_of(values: nw.Expr) -> nw.Expr:
    """The values with null for NaN, which each engine compares in its own way.

    DuckDB even settles comparisons by a Parquet file's statistics, which leave NaN out.
    """
    floats = values.cast(nw.Float64)
    return nw.when(~floats.is_nan()).then(floats)


def comparable(values: nw.Expr, dtype: Any) -> nw.Expr:
    """As numbers or as text, which can be fetched and then looked for again."""
    if dtype.is_integer():
        return values
    if isinstance(dtype, nw.Duration):  # of which Polars makes no text
        return values.dt.total_microseconds()
    return floats_of(values) if dtype.is_float() else values.cast(nw.String)


def among(column: nw.Expr, values: Collection[Label | None]) -> nw.Expr:
    """True or false, and never null."""
    known = [value for value in values if value is not None]
    if not known:
        return column.is_null() if values else column.is_null() & ~column.is_null()
    test = ~column.is_null() & column.is_in(known)
    return test | column.is_null() if None in values else test


def in_subset(column: nw.Expr, subset: set[Any], everything: set[Any]) -> nw.Expr:
    """Test for a subset of a column's values, by listing the shorter of it and its complement."""
    others = everything - subset
    return among(column, subset) if len(subset) <= len(others) else ~among(column, others)


def count_true(first: nw.Expr, *others: nw.Expr) -> nw.Expr:
    return sum(map(count_true, others), start=nw.when(first).then(1).otherwise(0))


def numpy_type(dtype: Any) -> np.dtype[Any]:
    return np.dtype(str(dtype).lower())


class Numbers(NamedTuple):
    """A column's `values` in their own `dtype`, and as `floats` with null for NaN."""

    values: nw.Expr
    floats: nw.Expr
    dtype: np.dtype[Any]

    def reaches(self, bound: float, *, lower: bool = False) -> nw.Expr:
        """`values >= bound`, or with `lower` `<=`, as NumPy has it: in the column's precision."""
        if self.dtype.kind == "f" and abs(bound) <= float(np.finfo(self.dtype).max):
            bound = float(self.dtype.type(bound))
        exact = Bins(1, lower, (bound,)).flags(self.values, self.floats, self.dtype)
        if exact and isinstance(bound, int):
            return exact[0]  # type: ignore[no-any-return]
        return self.floats <= float(bound) if lower else self.floats >= float(bound)

    def code(self, codes: Iterable[float]) -> nw.Expr:
        """0 for a missing value and 1 for any other, but more for each of these `codes`."""
        known = sorted({*map(float, codes)})
        if self.dtype == np.float32:
            known += [float(np.float32(x)) for x in known if abs(x) < 1e38]
        tests = (n * count_true(self.floats == x) for n, x in enumerate(dict.fromkeys(known), 1))
        return sum(tests, start=count_true(~self.floats.is_null()))


def in_bands(numbers: Numbers, column: Column) -> Merge:
    passed = count_true(*map(numbers.reaches, column.cuts))
    keys = [passed, numbers.code([*column.na_numbers, *USUAL_CODES])]
    return Merge(keys, numbers.values, numbers.reaches(column.cuts[0]))


def in_steps(numbers: Numbers, column: Column, step: float) -> Merge:
    bins, floats = column.bins(step), numbers.floats
    near = floats.abs() < bins.reach
    multiple, short = bins.nearest_edge(floats, lambda steps: steps.floor().cast(nw.Float64))
    side = count_true(near)
    if flags := bins.flags(numbers.values, floats, numbers.dtype):
        side = side + 2 * count_true(*flags)
    number = nw.when(near).then(multiple - count_true(short)).otherwise(floats)
    return Merge([number, side], numbers.values, column.lower)


def by_call(numbers: Numbers, column: Column) -> Merge:
    """A score, told apart only by whether it is flagged. Its most confident value comes back."""
    floats, cuts = numbers.floats, [float(cut) for cut in column.thresholds]
    flags = column.bins(1).flags(numbers.values, floats, numbers.dtype)
    flags += [floats == cut for cut in cuts if math.isinf(cut)]
    usual = nw.when(floats.is_in([float(code) for code in (*USUAL_CODES, *range(-8, 0))])).then(
        floats
    )
    keys = [numbers.code(column.na_numbers), usual.otherwise(0.0), *map(count_true, flags)]
    if not cuts:
        return Merge(keys, numbers.values, column.lower)
    cut = in_precision(cuts[0], numbers.dtype)
    return Merge(keys, numbers.values, floats > cut if column.lower else floats >= cut)


def by_class_called(numbers: Numbers, column: Column, best: nw.Expr | None) -> Merge:
    """A class's score, told apart only by whether it is the row's `best`, if that matters."""
    key = numbers.code(column.na_numbers)
    key = key if best is None else 2 * key + count_true(numbers.floats == best)
    return Merge([key], numbers.values, not column.lower)


def by_confidence(numbers: Numbers, column: Column) -> Merge:
    """Told apart by what is checked of a confidence, and by the call for either label."""
    floats, cuts = numbers.floats, [float(cut) for cut in column.thresholds]
    sides = [floats >= 0, floats >= 0.5, floats > 1]
    keys = [numbers.code(column.na_numbers)]
    for cut in cuts:
        sides += [floats >= cut, floats > 1 - cut]
        keys.append(nw.when((floats - (1 - cut)).abs() < _ROUNDING).then(floats).otherwise(-1.0))
    return Merge([count_true(*sides), *keys], numbers.values, True)


def is_usable(floats: nw.Expr, column: Column) -> nw.Expr:
    if column.role == "weight":
        return (floats > 0) & (floats < math.inf)
    return (floats > 0) & (floats <= float(EXACT_IN_FLOAT)) & (floats.floor() == floats)


def of_amount(floats: nw.Expr, column: Column, first: nw.Expr | None = None) -> Merge:
    """A usable frequency or weight comes back as 1; or as 2, if the `first` source has another.

    Zeros and missing values stay apart from faults, of which one example is enough.
    """
    usable = is_usable(floats, column)
    state, mark = count_true(~floats.is_null(), floats == 0) + 2 * count_true(usable), nw.lit(1.0)
    if first is not None:
        differs = count_true((first - floats).abs() > 1e-6 * floats.abs())
        state, mark = state + 4 * differs, differs + 1.0
    return Merge([state], nw.when(usable).then(mark).otherwise(floats))


def has_time_as_code(column: Column) -> bool:
    """Whether some date means missing, so that it must not be merged with others."""
    return any(ISO_TIME.fullmatch(str(code)) for code in column.na)


def day_of(times: nw.Expr) -> nw.Expr:
    """As a number such as 20260131, on the clock of the column's zone."""
    return _digits(times.dt.year(), times.dt.month(), times.dt.day())


def clock_of(times: nw.Expr) -> nw.Expr:
    """As a number such as 235959."""
    return _digits(times.dt.hour(), times.dt.minute(), times.dt.second())


def _digits(*parts: nw.Expr) -> nw.Expr:
    """A float, as Dask has no integer for a missing time."""
    first, second, third = (part.cast(nw.Float64) for part in parts)
    return first * 10_000 + second * 100 + third
