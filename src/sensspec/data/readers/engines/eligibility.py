"""Conditions on rows, applied in the engine.

The columns of the conditions are counted first, with the values merged that no condition tells
apart. The rules of `select` judge those few entries, and the keys that pass become a filter.
"""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from sensspec.data.columns import USUAL_CODES, Column
from sensspec.data.conditions import ISO_TIME, Condition
from sensspec.data.readers.engines import group_by, keys
from sensspec.data.readers.engines.frames import Frame, fetch, has_many_values
from sensspec.data.readers.engines.group_by import Decode, Names, TooManyKeysError
from sensspec.data.readers.engines.keys import Numbers, among, count_true, floats_of
from sensspec.data.readers.memory.shown import values_at
from sensspec.data.readers.memory.values import EXACT_IN_FLOAT
from sensspec.data.readers.named_missing import blanked
from sensspec.data.rows import Rows
from sensspec.data.select import Selection, selection
from sensspec.errors import listed, option, quoted
from sensspec.values.labels import fold, fold_text

ELIGIBLE = "eligible"
_PADDING = r"^\+|[.,]0*$"
_DAY, _MINUTE, _SECOND = 10, 16, 19  # the length of a time that is written so finely


def eligibility(
    frame: Frame,
    names: Names,
    conditions: Sequence[Condition],
    decode: Decode,
    *,
    of_files: bool,
) -> tuple[Frame, Selection | None]:
    """The frame with a column that is 1 for the `ELIGIBLE` rows, and the account of the rest."""
    schema, own = frame.collect_schema(), {each.column: names[each.column] for each in conditions}
    merged: dict[Column, nw.Expr] = {}
    for column, name in own.items():
        about = [each for each in conditions if each.column == column]
        key = _merged_key(frame, name, about, of_files=of_files)
        merged |= {} if key is None else {column: key}
    by = {
        f"{x}_key": merged[column] if column in merged else keys.comparable(nw.col(x), schema[x])
        for column, x in own.items()
    }
    frame = frame.with_columns(**by)
    found = _counted(frame, own, list(merged))
    if not (size := len(found["n_rows"])):
        return frame, None
    chosen = selection(blanked(_entries(found, own, merged, decode)), conditions, merged)
    tests = []
    for column, name in zip(own, by, strict=True):
        key, values = nw.col(name), values_at(column._replace(na=()), found[name])
        passed = {values[at] for at in np.flatnonzero(chosen.kept[:size])}
        failed = set(values) - passed
        tests.append(among(key, passed) if len(passed) <= len(failed) else ~among(key, failed))
    passes = count_true(nw.all_horizontal(*tests, ignore_nulls=False))
    return frame.with_columns(passes.cast(nw.Int64).alias(ELIGIBLE)), chosen


def _counted(frame: Frame, names: Names, merged: Sequence[Column]) -> Mapping[str, Any]:
    """A merged column comes back as its least and its greatest value."""
    made = [f"{name}_key" for name in names.values()]
    spans = [names[column] for column in merged]
    totals = [nw.col(x).min() for x in spans] + [nw.col(x).max().alias(f"{x}_most") for x in spans]
    plain = [name for name in names.values() if name not in spans]
    grouped = frame.select(*names.values(), *made).group_by(*made, *plain)
    found = fetch(grouped.agg(nw.len().alias("n_rows"), *totals).head(group_by.MOST_KEYS + 1))
    if len(found["n_rows"]) > group_by.MOST_KEYS:
        raise TooManyKeysError(
            f"The columns of {option('where')}, {listed(quoted(x.name) for x in names)}, hold over "
            f"{group_by.MOST_KEYS:,} different combinations. Filter the rows in the source."
        )
    return found


def _entries(
    found: Mapping[str, Any], names: Names, merged: Container[Column], decode: Decode
) -> Rows:
    """Each entry twice: with its least values and its rows, then with its greatest and none."""
    rows = np.asarray(found["n_rows"], np.int64)
    least = decode({column: found[name] for column, name in names.items()})
    most = decode({c: found[f"{x}_most" if c in merged else x] for c, x in names.items()})
    return replace(least.followed_by(most), repeats=np.append(rows, 0 * rows))


def _merged_key(
    frame: Frame, name: str, conditions: Sequence[Condition], *, of_files: bool
) -> nw.Expr | None:
    """None if the column's own values are to come back."""
    column, values, dtype = conditions[0].column, nw.col(name), frame.collect_schema()[name]
    named = [value for each in conditions for value in each.values]
    if column.is_number:
        numbers = Numbers(values, floats_of(values), keys.numpy_type(dtype))
        bounds: list[Any] = named
        above = count_true(*map(numbers.reaches, bounds))
        below = count_true(*(numbers.reaches(bound, lower=True) for bound in bounds))
        base = len(bounds) + 1
        return (numbers.code([*column.na_numbers, *USUAL_CODES]) * base + above) * base + below
    times = [text for text in map(str, named) if ISO_TIME.fullmatch(text)]
    finest = max(map(len, times), default=_DAY)
    if finest > _SECOND or keys.has_time_as_code(column):
        return None
    if isinstance(dtype, nw.Datetime):
        if dtype.time_zone and of_files:
            return values.dt.truncate("1m" if finest <= _MINUTE else "1s").cast(nw.String)
        return _key_of_times(values, [text for text in times if len(text) > _DAY])
    if not (dtype == nw.String or dtype.is_integer() or dtype.is_float()):
        return None
    if not has_many_values(frame, name):
        return None
    if dtype == nw.String:
        return _key_of_texts(values, conditions, finest)
    codes = [code for code in map(fold, [*named, *column.na]) if not isinstance(code, str)]
    numbers = Numbers(values, floats_of(values), keys.numpy_type(dtype))
    are_exact = all(abs(code) < EXACT_IN_FLOAT for code in codes)
    return numbers.code(codes) if are_exact else None


def _key_of_times(times: nw.Expr, named: Sequence[str]) -> nw.Expr:
    """The day; and on the days of these `named` times, whether it is before, at or after each."""
    day = keys.day_of(times)
    instant = day * 10**6 + keys.clock_of(times)
    key = day * (2 * len(named) + 1)
    for text in named:
        digits = "".join(filter(str.isdecimal, text))
        first, last = int(digits.ljust(14, "0")), int(digits.ljust(14, "9"))
        key = key + count_true(instant >= first, instant > last)
    return key


def _key_of_texts(texts: nw.Expr, conditions: Sequence[Condition], finest: int) -> nw.Expr:
    """A time counts as finely as a condition is written, and other text if a condition names it."""
    named = [str(value) for each in conditions for value in each.values]
    days = [text[:_DAY] for text in named if ISO_TIME.fullmatch(text)]
    day, other = texts.str.slice(0, _DAY), texts
    time = nw.when(among(day, days)).then(texts.str.slice(0, finest)).otherwise(day)
    if not conditions[0].column.na and all(each.operator in ("=", "!=") for each in conditions):
        # Every spelling of a named value is kept apart, for the rules to judge.
        bare = texts.str.strip_chars().str.to_lowercase().str.replace_all(_PADDING, "")
        wanted = [re.sub(_PADDING, "", fold_text(text)) for text in named]
        is_unusual = ~texts.is_null() & texts.str.contains("[^ -~]")
        is_told_apart = among(bare, [*wanted, "", None]) | is_unusual
        other = nw.when(is_told_apart).then(texts).otherwise(nw.lit("\x1f"))
    is_time = ~texts.is_null() & texts.str.contains(f"^{ISO_TIME.pattern.replace('(', '(?:')}$")
    return nw.when(is_time).then(time).otherwise(other)
