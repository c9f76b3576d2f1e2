"""Lazy frames: one group-by runs in their engine, and only its counts come back."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np

from sensspec.counts.bins import Bins
from sensspec.data.columns import Column
from sensspec.data.readers.engines.frames import (
    Frame,
    column_names,
    column_type,
    fetch,
    require_lazy_frame,
    select,
)
from sensspec.data.readers.memory.arrays import read_arrays
from sensspec.data.readers.memory.group_types import type_of
from sensspec.data.readers.memory.values import EXACT_IN_FLOAT
from sensspec.data.readers.names import position
from sensspec.data.request import Request
from sensspec.data.rows import Rows
from sensspec.errors import InputError, listed, option, quoted
from sensspec.stats.sample import Sample
from sensspec.values.periods import TIME_OF_DAY

MOST_KEYS = 10_000_000
_FEW_KEYS = 200_000

Names = Mapping[Column, str]
Decode = Callable[[Mapping[Column, Any]], Rows]


class TooManyKeysError(InputError):
    """The group-by has more rows than we are willing to collect."""


def count_lazy_frame(data: Any, request: Request) -> Rows:
    """Count a Polars LazyFrame, a DuckDB relation, or a Dask or PySpark DataFrame."""
    frame, decode = _opened(data, request)
    return group(frame, request, decode)


def _opened(data: Any, request: Request) -> tuple[Frame, Decode]:
    """The frame under the request's names, and what turns its fetched columns into rows."""
    require_lazy_frame(data)
    known, names = column_names(data), request.columns
    places = {column: position(column.name, known) for column in names}
    frame = select(data, {names[column]: at for column, at in places.items()})
    timed = {c: at for c, at in places.items() if c.role in ("by", "match", "slice")}
    types = {column: type_of(column_type(data, at)) for column, at in timed.items()}
    frame = with_plain_numbers(without_times(frame, names), request.counted.columns)
    return frame, partial(read_arrays, types=types)


def without_times(frame: Frame, names: Names) -> Frame:
    """A period needs only the day. An instant keeps its minute, as its zone is applied later."""
    schema = frame.collect_schema()
    for name in (name for column, name in names.items() if column.period):
        if isinstance(dtype := schema[name], nw.Datetime):
            frame = frame.with_columns(nw.col(name).dt.truncate("1m" if dtype.time_zone else "1d"))
        elif dtype == nw.String:
            frame = frame.with_columns(nw.col(name).str.replace_all(TIME_OF_DAY, ""))
    return frame


def with_plain_numbers(frame: Frame, names: Names) -> Frame:
    """Make each column of numbers an integer or a float, or refuse it as an array is refused."""
    schema = frame.collect_schema()
    for column, name in names.items():
        dtype, values = schema[name], nw.col(name)
        if not column.is_number and not dtype.is_nested():
            continue
        if isinstance(dtype, nw.Decimal) and dtype.scale == 0 and dtype.precision <= 18:
            frame = frame.with_columns(values.cast(nw.Int64))
        elif dtype in (nw.Decimal, nw.Int128, nw.UInt128):
            # Only by way of text does every engine find the nearest float.
            frame = frame.with_columns(values.cast(nw.String).cast(nw.Float64))
        elif dtype == nw.String and column.na:
            some = frame.select(name).drop_nulls().unique().head(_FEW_KEYS)
            texts = fetch(some)[name]
            read_arrays({column: texts})
            codes = [str(x) for x in (*column.na, *texts) if column.is_na(str(x))]
            frame = frame.with_columns(nw.when(~values.is_in(codes)).then(values).alias(name))
            frame = frame.with_columns(values.cast(nw.Float64))
        elif not dtype.is_numeric():
            if dtype != nw.Boolean:
                read_arrays({column: fetch(frame.select(name).drop_nulls().head(1))[name]})
            frame = frame.with_columns(values.cast(nw.Float64))
    return frame


def group(frame: Frame, request: Request, decode: Decode) -> Rows:
    """Count a frame whose columns have the request's names and plain numbers."""
    names = request.columns
    counts = _collect(_group(frame, names, request.resolution), names, request)
    return _as_rows(counts, names, decode)


def _as_rows(counts: Mapping[str, Any], names: Names, decode: Decode) -> Rows:
    entries = decode({column: counts[name] for column, name in names.items()})
    rows = np.asarray(counts["n_rows"], np.int64)
    sums = None
    if any(column.traits.is_amount for column in names):
        cases = np.asarray(counts["n_cases"], np.int64) if "n_cases" in counts else rows
        weight, square, largest = (
            np.asarray(counts[name], np.float64) if name in counts else None
            for name in ("weight", "square", "largest")
        )
        sums = Sample(cases, weight, square, largest=largest)
    return replace(entries, repeats=rows, sums=sums, origin={})


def _group(frame: Frame, names: Names, resolution: float | None) -> Frame:
    """The group-by. A column that is not itself a key comes back as its least or greatest value."""
    schema = frame.collect_schema()
    keys: dict[str, nw.Expr] = {}
    kept: dict[str, nw.Expr] = {}
    factors: dict[str, nw.Expr] = {}
    for column, name in names.items():
        values, floats = nw.col(name), nw.col(f"{name}_float")
        is_merged = column.traits.is_amount or (column.role == "score" and resolution)
        for code in column.na_numbers if is_merged else ():
            frame = frame.with_columns(nw.when(values != code).then(values).alias(name))
        if column.is_number:
            frame = frame.with_columns(_floats(values).alias(f"{name}_float"))
        if column.traits.is_amount:
            usable = _is_usable(floats, column)
            # Zeros and missing values stay apart from faults, of which one example is enough.
            present = ~floats.is_null()
            keys[f"{name}_state"] = _count_true(present, floats == 0) + 2 * _count_true(usable)
            kept[name] = nw.when(usable).then(1.0).otherwise(floats)
            factors[column.role] = nw.when(usable).then(floats).otherwise(0.0)
        elif column.role == "score" and resolution is not None:
            bins, dtype = column.bins(resolution), np.dtype(str(schema[name]).lower())
            keys[f"{name}_bin"], keys[f"{name}_side"] = _bin_keys(values, floats, bins, dtype)
            kept[name] = values
        else:
            keys[name] = values
    addends = _addends(factors)
    if "weight" in factors:
        kept["largest"] = factors["weight"]
    greatest = {"largest", *(name for column, name in names.items() if column.lower)}
    totals = [nw.col(name).max() if name in greatest else nw.col(name).min() for name in kept]
    totals += [nw.col(name).sum() for name in addends]
    grouped = frame.select(**keys, **kept, **addends).group_by(*keys)
    counts = grouped.agg(nw.len().alias("n_rows"), *totals)
    return counts.select(*dict.fromkeys([*names.values(), *kept]), "n_rows", *addends)


def _floats(values: nw.Expr) -> nw.Expr:
    """The values with null for NaN, which each engine compares in its own way.

    DuckDB even settles comparisons by a Parquet file's statistics, which leave NaN out.
    """
    floats = values.cast(nw.Float64)
    return nw.when(~floats.is_nan()).then(floats)


def _is_usable(floats: nw.Expr, column: Column) -> nw.Expr:
    if column.role == "weight":
        return (floats > 0) & (floats < math.inf)
    return (floats > 0) & (floats <= float(EXACT_IN_FLOAT)) & (floats.floor() == floats)


def _addends(factors: Mapping[str, nw.Expr]) -> dict[str, nw.Expr]:
    frequency, weight = factors.get("frequency"), factors.get("weight")
    addends = {} if frequency is None else {"n_cases": frequency.cast(nw.Int64)}
    if weight is not None:
        addends["weight"] = weight if frequency is None else frequency * weight
        addends["square"] = addends["weight"] * weight
    return addends


def _bin_keys(
    scores: nw.Expr, floats: nw.Expr, bins: Bins, dtype: np.dtype[Any]
) -> tuple[nw.Expr, nw.Expr]:
    near = floats.abs() < bins.reach
    multiple, short = bins.nearest_edge(floats, lambda steps: steps.floor().cast(nw.Float64))
    side = _count_true(near)
    if flags := bins.flags(scores, floats, dtype):
        side = side + 2 * _count_true(*flags)
    return nw.when(near).then(multiple - _count_true(short)).otherwise(floats), side


def _count_true(first: nw.Expr, *others: nw.Expr) -> nw.Expr:
    return sum(map(_count_true, others), start=nw.when(first).then(1).otherwise(0))


def _collect(counts: Frame, names: Names, request: Request) -> Mapping[str, Any]:
    """Fetch the counts in one pass if they are likely to be few; else first ask how many."""
    if not request.growing:
        first = fetch(counts.head(_FEW_KEYS + 1))
        if len(first["n_rows"]) <= min(_FEW_KEYS, MOST_KEYS):
            return first
    size = int(np.asarray(fetch(counts.select(nw.len().alias("n_keys")))["n_keys"])[0])
    if size <= MOST_KEYS:
        return fetch(counts)
    first = fetch(counts.head(_FEW_KEYS))
    read_arrays({column: first[name] for column, name in names.items()})  # scores given as labels?
    columns = listed(dict.fromkeys(quoted(column.name) for column in names))
    raise TooManyKeysError(
        f"The columns {columns} hold {size:,} different combinations, and at most "
        f"{MOST_KEYS:,} are collected. {fewer_keys(request)}"
    )


def fewer_keys(request: Request) -> str:
    """The fix for data with too many distinct rows."""
    if request.position:
        return "To make them fewer, filter the frame first."
    roles = {column.role for column in request.columns}
    fixes = [f"leave out {option(role)}" for role in ("cluster", "id", "by") if role in roles]
    if "score" in roles:
        step = 0.0001 if request.resolution is None else float(f"{request.resolution * 10:g}")
        fixes.insert(0, f"group the scores to a step with {option('resolution', step)}")
        if request.are_risks:  # grouping would shift them
            fixes[0] = "round the probabilities to four significant digits in the source"
    return f"To make them fewer, {listed(fixes or ['use fewer columns'], last='or')}."
