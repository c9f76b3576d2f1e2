"""A lazy frame or a relation, made ready to be counted: plain columns, and its eligible rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self, cast

import narwhals as nw

from sensspec.data.columns import Column
from sensspec.data.readers.engines.eligibility import ELIGIBLE, eligibility
from sensspec.data.readers.engines.frames import (
    Frame,
    column_names,
    column_type,
    fetch,
    require_lazy_frame,
    select,
)
from sensspec.data.readers.engines.group_by import FEW_KEYS, Counts, Decode, GroupBy, Names
from sensspec.data.readers.engines.keys import has_time_as_code
from sensspec.data.readers.memory.arrays import read_arrays
from sensspec.data.readers.memory.group_types import type_of
from sensspec.data.readers.names import position
from sensspec.data.request import Request
from sensspec.data.rows import Rows
from sensspec.data.select import Selection
from sensspec.values.binning import TIME_OF_DAY
from sensspec.values.labels import BETWEEN_LABELS, LIST_OF_LABELS


@dataclass(frozen=True)
class Source:
    """The `frame` has plain numbers, under these `names`. `decode` turns fetched columns into rows.

    It is a user's own frame, or else a relation `of_files`.
    With a `selection`, the frame says which rows are `ELIGIBLE`.
    """

    frame: Frame
    names: Names
    request: Request
    decode: Decode
    of_files: bool = True
    selection: Selection | None = None

    @classmethod
    def of(cls, data: Any, request: Request, prefix: str = "") -> Self:
        """From a Polars LazyFrame, a DuckDB relation, or a Dask or PySpark DataFrame."""
        require_lazy_frame(data)
        known = column_names(data)
        names = {column: prefix + name for column, name in request.columns.items()}
        places = {column: position(column.name, known) for column in names}
        frame = select(data, {names[column]: at for column, at in places.items()})
        timed = {c: at for c, at in places.items() if c.role in ("by", "match", "slice")}
        types = {column: type_of(column_type(data, at)) for column, at in timed.items()}
        frame = with_plain_numbers(frame, {c: x for c, x in names.items() if c.role != "column"})
        return cls(frame, names, request, partial(read_arrays, types=types), of_files=False)

    def selected(self) -> Self:
        """With its conditions applied in the engine. Else their columns come back with the rest."""
        if not (conditions := self.request.conditions):
            return self
        frame, chosen = eligibility(
            self.frame, self.names, conditions, self.decode, of_files=self.of_files
        )
        return self if chosen is None else replace(self, frame=frame, selection=chosen)

    def alone(self) -> Self:
        """Ready to be counted by itself. A join in memory needs the IDs that are excluded too."""
        return self if self.request.with_role("id") else self.selected()

    @cached_property
    def eligible(self) -> Frame:
        frame = self.frame if self.selection is None else self.frame.filter(nw.col(ELIGIBLE) == 1)
        return as_dates(frame, self.names)

    @cached_property
    def counted(self) -> dict[Column, str]:
        """The columns that the job works with."""
        columns = [each.column for each in self.request.wanted] if self.selection else self.names
        return {column: self.names[column] for column in columns if column.role != "column"}

    @property
    def shown(self) -> dict[Column, str]:
        return {column: name for column, name in self.names.items() if column.role == "column"}

    @property
    def group_by(self) -> GroupBy:
        fields = {name: column for column, name in self.counted.items()}
        return GroupBy(self.eligible, fields, self.request, of_files=self.of_files)

    def rows(self, counts: Counts, names: Mapping[Column, str] | None = None) -> Rows:
        rows = counts.rows(self.counted if names is None else names, self.decode)
        rows = rows if self.selection is None else self.selection.noted_in(rows)
        return replace(rows, warnings=rows.warnings + counts.warnings)


def as_dates(frame: Frame, names: Names) -> Frame:
    """Text that is grouped into periods, without its time of day."""
    schema = frame.collect_schema()
    dates = (
        name for column, name in names.items() if column.period and not has_time_as_code(column)
    )
    texts = [name for name in dates if schema[name] == nw.String]
    return frame.with_columns(nw.col(texts).str.replace_all(TIME_OF_DAY, "")) if texts else frame


def without_times(frame: Frame, names: Names) -> Frame:
    """A period needs only the day. An instant keeps its minute, as its zone is applied later."""
    schema = frame.collect_schema()
    for name in (name for column, name in names.items() if column.period):
        if isinstance(dtype := schema[name], nw.Datetime):
            frame = frame.with_columns(nw.col(name).dt.truncate("1m" if dtype.time_zone else "1d"))
    return as_dates(frame, names)


def _as_sets(frame: Frame, name: str) -> Frame | None:
    """Turn a column of lists of labels into text, in the engines that can join a list."""
    dtype, native = frame.collect_schema()[name], frame.to_native()
    if not (isinstance(dtype, nw.List) and (dtype.inner == nw.String or dtype.inner.is_integer())):
        return None
    if frame.implementation.is_duckdb():
        text = f"'{LIST_OF_LABELS}' || array_to_string({name}, '{BETWEEN_LABELS}')"
        return cast(Frame, nw.from_native(native.project(f"* REPLACE ({text} AS {name})")))
    if not frame.implementation.is_polars():
        return None
    polars = nw.get_native_namespace(frame)
    joined = polars.col(name).cast(polars.List(polars.String)).list.join(BETWEEN_LABELS)
    return cast(Frame, nw.from_native(native.with_columns((LIST_OF_LABELS + joined).alias(name))))


def with_plain_numbers(frame: Frame, names: Names) -> Frame:
    """Make each column of numbers an integer or a float, or refuse it as an array is refused."""
    schema = frame.collect_schema()
    for column, name in names.items():
        dtype, values = schema[name], nw.col(name)
        if not column.is_number and not dtype.is_nested():
            continue
        if column.role in ("truth", "prediction") and (sets := _as_sets(frame, name)) is not None:
            frame = sets
            continue
        if isinstance(dtype, nw.Decimal) and dtype.scale == 0 and dtype.precision <= 18:
            frame = frame.with_columns(values.cast(nw.Int64))
        elif dtype in (nw.Decimal, nw.Int128, nw.UInt128):
            # Only by way of text does every engine find the nearest float.
            frame = frame.with_columns(values.cast(nw.String).cast(nw.Float64))
        elif dtype == nw.String and column.na:
            some = frame.select(name).drop_nulls().unique().head(FEW_KEYS)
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
