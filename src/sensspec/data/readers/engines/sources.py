"""Prepare a lazy frame for its group-by: make its columns plain, and apply the conditions."""

import re
from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import narwhals as nw
import numpy as np

from sensspec.data.columns import ISO_TIME, USUAL_CODES, Column, Condition
from sensspec.data.readers.column_names import column_position
from sensspec.data.readers.engines import group_by
from sensspec.data.readers.engines.frames import (
    Frame,
    as_frame,
    column_names,
    column_type,
    fetch,
    has_many_values,
    numpy_type,
    require_lazy_frame,
    select_by_position,
)
from sensspec.data.readers.engines.group_by import (
    ColumnNames,
    GroupBy,
    GroupedCounts,
    NumericColumn,
    TooManyKeysError,
    as_comparable,
    as_floats,
    count_true,
    date_number,
    has_date_as_missing_code,
    in_subset,
    is_among,
    time_number,
)
from sensspec.data.readers.memory.arrays import Decode, read_arrays, values_at
from sensspec.data.readers.memory.containers import group_type_of_dtype
from sensspec.data.readers.memory.values import EXACT_IN_FLOAT, number_of_recoding
from sensspec.data.readers.normalizing import apply_codes
from sensspec.data.request import Request
from sensspec.data.rows import Rows
from sensspec.data.select import Selection, selection
from sensspec.errors import InputError, listed, option, quoted
from sensspec.values.binning import TIME_OF_DAY
from sensspec.values.censored import Censored, read_censored
from sensspec.values.labels import (
    BETWEEN_LABELS,
    LIST_OF_LABELS,
    Label,
    normalized,
    normalized_text,
)

ELIGIBLE = "eligible"
_NUMBER_PADDING = r"^\+|[.,]0*$"
_PLAIN_NUMBER, _MOST_ODD_TEXTS = r"^-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?$", 100
_DAY, _MINUTE, _SECOND = 10, 16, 19  # the length of an ISO time at each precision


@dataclass(frozen=True)
class EngineSource:
    """A lazy frame that is ready to be aggregated.

    The `frame` has plain numbers, under these `names`, and `decode` turns fetched columns into
    rows. It is a user's own frame, or else a relation `of_files`. With a `selection`, the frame
    says which rows are `ELIGIBLE`.
    """

    frame: Frame
    names: ColumnNames
    request: Request
    decode: Decode
    of_files: bool = True
    selection: Selection | None = None

    @classmethod
    def of(cls, data: Any, request: Request, prefix: str = "") -> Self:
        """Wrap a Polars LazyFrame, a DuckDB relation, or a Dask or PySpark DataFrame."""
        require_lazy_frame(data)
        known = column_names(data)
        names = {column: prefix + name for column, name in request.columns.items()}
        places = {column: column_position(column.name, known) for column in names}
        frame = select_by_position(data, {names[column]: at for column, at in places.items()})
        timed = {c: at for c, at in places.items() if c.role in ("by", "match", "slice")}
        types = {column: group_type_of_dtype(column_type(data, at)) for column, at in timed.items()}
        frame = with_plain_numbers(frame, {c: x for c, x in names.items() if c.role != "column"})
        return cls(frame, names, request, partial(read_arrays, types=types), of_files=False)

    def selected(self) -> Self:
        """Apply the conditions in the engine. Otherwise their columns are fetched with the rest."""
        if not (conditions := self.request.conditions):
            return self
        frame, chosen = _mark_eligible(
            self.frame, self.names, conditions, self.decode, of_files=self.of_files
        )
        return self if chosen is None else replace(self, frame=frame, selection=chosen)

    def selected_unless_joined(self) -> Self:
        """Apply the conditions, unless a join in memory follows and needs the excluded IDs too."""
        return self if self.request.with_role("id") else self.selected()

    @cached_property
    def eligible(self) -> Frame:
        """The frame of the rows that meet the conditions."""
        frame = self.frame if self.selection is None else self.frame.filter(nw.col(ELIGIBLE) == 1)
        return _strip_time_from_text(frame, self.names)

    @cached_property
    def counted(self) -> dict[Column, str]:
        """The columns that the group-by aggregates, with their names in the frame."""
        columns = [each.column for each in self.request.wanted] if self.selection else self.names
        return {column: self.names[column] for column in columns if column.role != "column"}

    @property
    def shown(self) -> dict[Column, str]:
        """The display-only columns, with their names in the frame."""
        return {column: name for column, name in self.names.items() if column.role == "column"}

    @property
    def group_by(self) -> GroupBy:
        fields = {name: column for column, name in self.counted.items()}
        return GroupBy(self.eligible, fields, self.request, of_files=self.of_files)

    def rows(self, counts: GroupedCounts, names: Mapping[Column, str] | None = None) -> Rows:
        """Decode a group-by's result as rows, with the account of the excluded rows."""
        rows = counts.rows(self.counted if names is None else names, self.decode)
        rows = rows if self.selection is None else self.selection.noted_in(rows)
        return replace(rows, warnings=rows.warnings + counts.warnings)


def _strip_time_from_text(frame: Frame, names: ColumnNames) -> Frame:
    """Remove the time of day from text that is grouped into periods."""
    schema = frame.collect_schema()
    dates = (
        name
        for column, name in names.items()
        if column.period and not has_date_as_missing_code(column)
    )
    texts = [name for name in dates if schema[name] == nw.String]
    return frame.with_columns(nw.col(texts).str.replace_all(TIME_OF_DAY, "")) if texts else frame


def truncate_to_days(frame: Frame, names: ColumnNames) -> Frame:
    """Truncate times that are grouped into periods to their day.

    An instant with a time zone keeps its minute, as its zone is applied later.
    """
    schema = frame.collect_schema()
    for name in (name for column, name in names.items() if column.period):
        if isinstance(dtype := schema[name], nw.Datetime):
            frame = frame.with_columns(nw.col(name).dt.truncate("1m" if dtype.time_zone else "1d"))
    return _strip_time_from_text(frame, names)


def _label_lists_as_text(frame: Frame, name: str) -> Frame | None:
    """Turn a column of lists of labels into text, in the engines that can join a list."""
    dtype, native = frame.collect_schema()[name], frame.to_native()
    if not (isinstance(dtype, nw.List) and (dtype.inner == nw.String or dtype.inner.is_integer())):
        return None
    if frame.implementation.is_duckdb():
        text = f"'{LIST_OF_LABELS}' || array_to_string({name}, '{BETWEEN_LABELS}')"
        return as_frame(native.project(f"* REPLACE ({text} AS {name})"))
    if not frame.implementation.is_polars():
        return None
    polars = nw.get_native_namespace(frame)
    joined = polars.col(name).cast(polars.List(polars.String)).list.join(BETWEEN_LABELS)
    return as_frame(native.with_columns((LIST_OF_LABELS + joined).alias(name)))


def with_plain_numbers(frame: Frame, names: ColumnNames) -> Frame:
    """Make each column of numbers an integer or a float, or refuse it as an array is refused."""
    schema = frame.collect_schema()
    for column, name in names.items():
        dtype, values = schema[name], nw.col(name)
        if not column.is_number and not dtype.is_nested():
            continue
        if (
            column.role in ("truth", "prediction")
            and (sets := _label_lists_as_text(frame, name)) is not None
        ):
            frame = sets
            continue
        if isinstance(dtype, nw.Decimal) and dtype.scale == 0 and dtype.precision <= 18:
            frame = frame.with_columns(values.cast(nw.Int64))
        elif dtype in (nw.Decimal, nw.Int128, nw.UInt128):
            # Only by way of text does every engine find the nearest float.
            frame = frame.with_columns(values.cast(nw.String).cast(nw.Float64))
        elif dtype == nw.String and (column.na or column.recode):
            frame = _text_as_numbers(frame, column, name)
        elif not dtype.is_numeric():
            if dtype != nw.Boolean:
                first = fetch(frame.select(name).drop_nulls().head(1))[name]
                # Dask calls any column of objects text. Real text is refused, with the best advice.
                if any(isinstance(each, str) for each in values_at(column, first)):
                    _read_odd_texts(frame, column, name)
                read_arrays({column: first})
            frame = frame.with_columns(values.cast(nw.Float64))
        for old, new in column.recode if column.is_number else ():
            if not isinstance(old, str):
                number = nw.lit(_exact_number(column, new), nw.Float64)
                floats = as_floats(values)
                is_old = floats.is_null() if old is None else ~floats.is_null() & (values == old)
                frame = frame.with_columns(
                    nw.when(is_old).then(number).otherwise(floats).alias(name)
                )
    return frame


def _text_as_numbers(frame: Frame, column: Column, name: str) -> Frame:
    """Cast text to floats, after replacing each text that is no plain number with its value."""
    values = nw.col(name)
    found = _read_odd_texts(frame, column, name)
    for number in set(found.values()):
        is_old = is_among(values, [text for text, own in found.items() if own == number])
        new = nw.lit(None if number is None else repr(number), nw.String)
        frame = frame.with_columns(nw.when(is_old).then(new).otherwise(values).alias(name))
    return frame.with_columns(values.cast(nw.Float64))


def _read_odd_texts(frame: Frame, column: Column, name: str) -> dict[str, float | None]:
    """Return the value of each text in a column that an engine would not cast to a number."""
    if frame.collect_schema()[name] != nw.String:
        return {}
    is_odd = ~nw.col(name).cast(nw.String).str.contains(_PLAIN_NUMBER).cast(nw.Boolean)
    some = frame.select(name).drop_nulls().filter(is_odd).unique().head(_MOST_ODD_TEXTS + 1)
    texts = values_at(Column(column.name, "column"), fetch(some)[name])
    rows = read_arrays({column: texts}) if texts else None
    _refuse_censored(column, () if rows is None else rows.censored.get(column, ()))
    if len(texts) > _MOST_ODD_TEXTS:
        raise InputError(f"{column.title} holds numbers as formatted text. Convert it to numbers.")
    if rows is None:
        return {}
    numbers = np.where(rows.blanks.get(column, False), np.nan, rows.numbers[column]).tolist()
    return {str(text): x if x == x else None for text, x in zip(texts, numbers, strict=True)}


def _exact_number(column: Column, new: Label | None) -> float | None:
    censored: set[Censored] = set()
    number = number_of_recoding(new, censored)
    _refuse_censored(column, censored)
    return number


def _refuse_censored(column: Column, censored: Collection[Censored]) -> None:
    """Refuse values such as "<5": an engine merges the rows that their checks need to see."""
    for each in sorted(censored):
        made = (old for old, new in column.recode if read_censored(str(new)) == each)
        text = next(made, each.text)
        raise InputError(
            f"{column.title} holds {quoted(each.text)}, and such values are not read from a lazy "
            "frame, or from Parquet of over a million rows. Give each a number, with "
            f"{option('recode', f'{column.name}:{text}=NUMBER')}."
        )


def _mark_eligible(
    frame: Frame,
    names: ColumnNames,
    conditions: Sequence[Condition],
    decode: Decode,
    *,
    of_files: bool,
) -> tuple[Frame, Selection | None]:
    """Add a column that is 1 for `ELIGIBLE` rows, and return it with the account of exclusions.

    The columns of the conditions are counted first, with the values merged that no condition tells
    apart. The rules of `data/select.py` judge those few entries, and the keys that pass become a
    filter.
    """
    schema, own = frame.collect_schema(), {each.column: names[each.column] for each in conditions}
    merged: dict[Column, nw.Expr] = {}
    for column, name in own.items():
        about = [each for each in conditions if each.column == column]
        key = _condition_key(frame, name, about, of_files=of_files)
        merged |= {} if key is None else {column: key}
    by = {
        f"{x}_key": merged[column] if column in merged else as_comparable(nw.col(x), schema[x])
        for column, x in own.items()
    }
    frame = frame.with_columns(**by)
    found = _count_condition_keys(frame, own, list(merged))
    if not (size := len(found["n_rows"])):
        return frame, None
    chosen = selection(
        apply_codes(_condition_entries(found, own, merged, decode)), conditions, merged
    )
    tests = []
    for column, name in zip(own, by, strict=True):
        key, values = nw.col(name), values_at(column._replace(na=()), found[name])
        passed = {values[at] for at in np.flatnonzero(chosen.kept[:size])}
        tests.append(in_subset(key, passed, set(values)))
    passes = count_true(nw.all_horizontal(*tests, ignore_nulls=False))
    return frame.with_columns(passes.cast(nw.Int64).alias(ELIGIBLE)), chosen


def _count_condition_keys(
    frame: Frame, names: ColumnNames, merged: Sequence[Column]
) -> Mapping[str, Any]:
    """Count the rows of each combination of keys, with the extremes of each `merged` column."""
    made = [f"{name}_key" for name in names.values()]
    spans = [names[column] for column in merged]
    totals = [nw.col(x).min() for x in spans] + [nw.col(x).max().alias(f"{x}_most") for x in spans]
    plain = [name for name in names.values() if name not in spans]
    grouped = frame.select(*names.values(), *made).group_by(*made, *plain)
    found = fetch(grouped.agg(nw.len().alias("n_rows"), *totals).head(group_by.MAX_KEYS + 1))
    if len(found["n_rows"]) > group_by.MAX_KEYS:
        raise TooManyKeysError(
            f"The columns of {option('where')}, {listed(quoted(x.name) for x in names)}, hold over "
            f"{group_by.MAX_KEYS:,} different combinations. Filter the rows in the source."
        )
    return found


def _condition_entries(
    found: Mapping[str, Any], names: ColumnNames, merged: Container[Column], decode: Decode
) -> Rows:
    """Return each entry twice: with its least values and its rows, then its greatest and none."""
    rows = np.asarray(found["n_rows"], np.int64)
    least = decode({column: found[name] for column, name in names.items()})
    most = decode({c: found[f"{x}_most" if c in merged else x] for c, x in names.items()})
    return replace(least.followed_by(most), repeats=np.append(rows, 0 * rows))


def _condition_key(
    frame: Frame, name: str, conditions: Sequence[Condition], *, of_files: bool
) -> nw.Expr | None:
    """Return a key shared by values that the conditions treat alike, or None to fetch them all."""
    column, values, dtype = conditions[0].column, nw.col(name), frame.collect_schema()[name]
    named = [value for each in conditions for value in each.values]
    if column.is_number:
        numbers = NumericColumn(values, as_floats(values), numpy_type(dtype))
        bounds: list[Any] = named
        above = count_true(*map(numbers.reaches, bounds))
        below = count_true(*(numbers.reaches(bound, lower=True) for bound in bounds))
        base = len(bounds) + 1
        return (
            numbers.missing_code_key([*column.na_numbers, *USUAL_CODES]) * base + above
        ) * base + below
    times = [text for text in map(str, named) if ISO_TIME.fullmatch(text)]
    finest = max(map(len, times), default=_DAY)
    if finest > _SECOND or has_date_as_missing_code(column) or column.recode:
        return None
    if isinstance(dtype, nw.Datetime):
        if dtype.time_zone and of_files:
            return values.dt.truncate("1m" if finest <= _MINUTE else "1s").cast(nw.String)
        return _time_condition_key(values, [text for text in times if len(text) > _DAY])
    if not (dtype == nw.String or dtype.is_integer() or dtype.is_float()):
        return None
    if not has_many_values(frame, name):
        return None
    if dtype == nw.String:
        return _text_condition_key(values, conditions, finest)
    codes = [code for code in map(normalized, [*named, *column.na]) if not isinstance(code, str)]
    numbers = NumericColumn(values, as_floats(values), numpy_type(dtype))
    are_exact = all(abs(code) < EXACT_IN_FLOAT for code in codes)
    return numbers.missing_code_key(codes) if are_exact else None


def _time_condition_key(times: nw.Expr, named: Sequence[str]) -> nw.Expr:
    """Key a time by its day and, on the day of a `named` time, by being before, at or after it."""
    day = date_number(times)
    instant = day * 10**6 + time_number(times)
    key = day * (2 * len(named) + 1)
    for text in named:
        digits = "".join(filter(str.isdecimal, text))
        first, last = int(digits.ljust(14, "0")), int(digits.ljust(14, "9"))
        key = key + count_true(instant >= first, instant > last)
    return key


def _text_condition_key(texts: nw.Expr, conditions: Sequence[Condition], finest: int) -> nw.Expr:
    """Key a time as finely as a condition is written, and other text if a condition names it."""
    named = [str(value) for each in conditions for value in each.values]
    days = [text[:_DAY] for text in named if ISO_TIME.fullmatch(text)]
    day, other = texts.str.slice(0, _DAY), texts
    time = nw.when(is_among(day, days)).then(texts.str.slice(0, finest)).otherwise(day)
    if not conditions[0].column.na and all(each.operator in ("=", "!=") for each in conditions):
        # Every spelling of a named value is kept apart, for the rules to judge.
        bare = texts.str.strip_chars().str.to_lowercase().str.replace_all(_NUMBER_PADDING, "")
        wanted = [re.sub(_NUMBER_PADDING, "", normalized_text(text)) for text in named]
        is_unusual = ~texts.is_null() & texts.str.contains("[^ -~]")
        is_told_apart = is_among(bare, [*wanted, "", None]) | is_unusual
        other = nw.when(is_told_apart).then(texts).otherwise(nw.lit("\x1f"))
    is_time = ~texts.is_null() & texts.str.contains(f"^{ISO_TIME.pattern.replace('(', '(?:')}$")
    return nw.when(is_time).then(time).otherwise(other)
