"""Parquet rows into arrays, in little more memory than the arrays themselves.

Fetching a whole file holds three copies of it at once, and makes a Python string of each label.
So the arrays are filled batch by batch, and DuckDB turns labels into one-byte codes.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import duckdb
import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from sensspec.sources.arrays import first_entry, read_arrays
from sensspec.sources.containers import Dense, Dictionary
from sensspec.sources.engines import Names, with_plain_numbers
from sensspec.sources.group_types import GroupType
from sensspec.sources.handles import fetch_relation
from sensspec.sources.parquet_files import (
    FLOATS,
    INTEGERS,
    Connection,
    ParquetFile,
    Relation,
    reading,
    scan,
)
from sensspec.sources.request import Column
from sensspec.sources.tally import Tally
from sensspec.tables.labels import Label

BATCH_ROWS = 1 << 20
_FEW_LABELS = 32
_COMPARABLE = {"VARCHAR", *INTEGERS, *FLOATS}
_ROW_NUMBER = "file_row_number"


def read_rows(
    connection: Connection,
    whole: Relation,
    files: Sequence[tuple[ParquetFile, str]],
    names: Names,
    types: Mapping[Column, GroupType],
) -> Tally:
    """Read each file through its projection. `whole` is all of them as one relation."""
    rows = sum(file.rows for file, _ in files)
    labels = _few_labels(whole, names)
    picks = [_coded(name, labels.get(name)) for name in names.values()]
    arrays = {name: _Filling(rows) for name in names.values()}
    for file, projection in files:
        with reading(file.path):
            for batch in _batches(connection, file):
                frame = with_plain_numbers(nw.from_native(batch.project(projection)), names)
                for name, values in fetch_relation(frame.to_native().project(*picks)).items():
                    arrays[name].extend(values)
    tally = read_arrays(
        {c: arrays[name].result(labels.get(name)) for c, name in names.items()}, types
    )

    def locate(column: Column, value: Label | None) -> str | None:
        if (row := first_entry(tally, column, value)) is None:
            return None
        for file, _ in files:
            if row < file.rows:
                return f"{file.path}, row {row + 1}"
            row -= file.rows
        return None

    return replace(tally, locate=locate)


def _few_labels(whole: Relation, names: Names) -> dict[str, list[object]]:
    """The values of each column of labels or groups that has only a few."""
    types = dict(zip(whole.columns, map(str, whole.types), strict=True))
    labels = {}
    for column, name in names.items():
        if column.role in ("truth", "prediction", "by") and types[name] in _COMPARABLE:
            values = whole.project(name)
            # The first rows give away a column of scores, whose distinct values would fill memory.
            if len(_distinct(values.limit(10_000))) <= _FEW_LABELS:
                found = _distinct(values)
                if len(found) <= _FEW_LABELS:
                    labels[name] = found
    return labels


def _distinct(values: Relation) -> list[object]:
    return [value for (value,) in values.distinct().order("1").limit(_FEW_LABELS + 1).fetchall()]


def _coded(name: str, labels: Sequence[object] | None) -> duckdb.Expression:
    column = duckdb.ColumnExpression(name)
    if labels is None:
        return column
    constant = duckdb.ConstantExpression
    code = duckdb.CaseExpression(column.isnull(), constant(-1))
    for index, label in enumerate(labels):
        code = code.when(column == constant(label), constant(index))
    return code.otherwise(constant(-1)).cast(duckdb.dtype("TINYINT")).alias(name)


def _batches(connection: Connection, file: ParquetFile) -> Iterator[Relation]:
    if file.rows <= BATCH_ROWS or _ROW_NUMBER in map(str.lower, file.names):
        yield scan(connection, [file.path])
        return
    numbered = scan(connection, [file.path], numbered=True)
    for start in range(0, file.rows, BATCH_ROWS):
        yield numbered.filter(f"{_ROW_NUMBER} >= {start} AND {_ROW_NUMBER} < {start + BATCH_ROWS}")


class _Filling:
    """An array of known length, whose type the first batch tells."""

    def __init__(self, size: int) -> None:
        self.array: NDArray[Any] = np.empty(0)
        self.blank = np.zeros(size, dtype=bool)  # takes no memory until it is written to
        self.filled = 0

    def extend(self, values: Any) -> None:
        values = np.asanyarray(values)
        if not self.filled:
            self.array = np.empty(len(self.blank), values.dtype)
        rows = slice(self.filled, self.filled + len(values))
        self.array[rows] = values
        if isinstance(values, np.ma.MaskedArray):
            self.blank[rows] = np.ma.getmaskarray(values)
        self.filled = rows.stop

    def result(self, labels: Sequence[object] | None) -> Dense | Dictionary:
        array, blank = self.array[: self.filled], self.blank[: self.filled]
        return Dense(array, blank) if labels is None else Dictionary(array, labels)
