"""Parquet files as one relation, with their columns lined up."""

import base64
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import Any

import duckdb
import nanoarrow
import narwhals as nw
import numpy as np
from nanoarrow.ipc import InputStream

from sensspec.data.columns import UNITS, Column, Role, check_roles_apart
from sensspec.data.readers.copies import shown
from sensspec.data.readers.engines import group_by
from sensspec.data.readers.engines.database import Database, Relation, literal, path_literal
from sensspec.data.readers.engines.group_by import TooManyKeysError, fewer_keys
from sensspec.data.readers.engines.sources import Source, with_plain_numbers
from sensspec.data.readers.engines.streaming import collect
from sensspec.data.readers.files.folders import partition_of
from sensspec.data.readers.files.shown import from_relation
from sensspec.data.readers.memory.arrays import read_arrays
from sensspec.data.readers.memory.group_types import GroupType
from sensspec.data.readers.names import PREVIEWED, position
from sensspec.data.readers.text.header import fold_name
from sensspec.data.request import Request
from sensspec.data.rows import Rows
from sensspec.errors import InputError, Notice, listed, quoted
from sensspec.values.labels import fold

MOST_ROWS = 100_000_000
_FEW_ROWS, _SAMPLE_ROWS = 1 << 20, 100_000

_INTEGERS = {"BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT"}
_INTEGERS |= {"UTINYINT", "USMALLINT", "UINTEGER"}
_FLOATS = {"FLOAT", "DOUBLE"}
_NO_TYPE = '"NULL"'  # of a column that was written with nothing but missing values


@dataclass(frozen=True)
class ParquetFile:
    """A file's size and columns, and which of these are wanted. Its folders add the last ones."""

    name: str
    path: Path
    rows: int
    names: tuple[str, ...]
    types: tuple[str, ...]
    wanted: tuple[int, ...]
    constants: Mapping[int, str]


def read_parquet(database: Database, paths: Sequence[str], request: Request) -> Rows:
    """The rows of all the files together. Needs neither Arrow nor a dataframe library."""
    files = [_describe(database, path, list(request.columns)) for path in paths]
    types, warnings = _group_types(database, files[0], list(request.columns))
    decode, size = partial(read_arrays, types=types), sum(file.rows for file in files)
    with reading(files[0].name if len(paths) == 1 else f"one of the {len(paths):,} files"):
        relation = _scan_all(database, files, request)
        fetch, request = from_relation(relation, request.shown), request.counted
        frame = with_plain_numbers(nw.from_native(relation), request.columns)
        if size > MOST_ROWS and request.position:
            raise InputError(
                f"The data has {size:,} rows, and at most {MOST_ROWS:,} are numbered. Give fewer "
                "files, or in Python a lazy frame of them."
            )
        if size > MOST_ROWS:
            source = Source(frame, request.columns, request, decode).alone()
            check = partial(_check_few_distinct, source, size)
            rows = source.rows(source.group_by.counts_that_fit(check))
        else:
            may_group = size > _FEW_ROWS and not request.position
            grouped = may_group and _repeats_often(frame.to_native(), request)
            rows = collect(database, frame.to_native(), request, decode, grouped=grouped, size=size)

    def place(row: int) -> str:
        ends = np.cumsum([file.rows for file in files])
        index = int(ends.searchsorted(row, "right"))
        return f"{files[index].name}, row {row - ends[index] + files[index].rows + 1}"

    return (
        replace(rows, warnings=warnings + rows.warnings)
        .placed(place)
        .numbered(request.position, fetch)
    )


def _distinct_about(relation: Relation, request: Request) -> int:
    growing = ", ".join(request.columns[column] for column in request.growing)
    count = f"approx_count_distinct(hash({growing}))"
    return int(relation.aggregate(count).fetchall()[0][0]) if growing else 0


def _repeats_often(relation: Relation, request: Request) -> bool:
    """A group-by on scores that hardly repeat costs several times the time and memory of rows."""
    return _distinct_about(relation.limit(_SAMPLE_ROWS), request) < _SAMPLE_ROWS / 2


def _check_few_distinct(source: Source, size: int, request: Request) -> None:
    if _distinct_about(source.eligible.to_native(), request) > 2 * group_by.MOST_KEYS:
        raise TooManyKeysError(
            f"The data has {size:,} rows and few are alike; at most {MOST_ROWS:,} such rows are "
            f"read. {fewer_keys(request, list(source.counted))}"
        )


_NO_FAULT_OF_THE_FILE = (
    duckdb.OutOfMemoryException,
    duckdb.InterruptException,
    duckdb.ParserException,
    duckdb.CatalogException,
)


@contextmanager
def reading(what: object) -> Iterator[None]:
    """Word DuckDB's complaints about a file as ours."""
    try:
        yield
    except _NO_FAULT_OF_THE_FILE:
        raise
    except (duckdb.Error, UnicodeDecodeError) as error:
        reason = str(error).splitlines()[0].rstrip(".")
        raise InputError(
            f"Cannot read {what} as Parquet: it is damaged, cut short or in another format. "
            f"Write or copy it again. ({reason})"
        ) from None


def _describe(database: Database, given: str, columns: Sequence[Column]) -> ParquetFile:
    name, path = shown(given), Path(given)
    with reading(name):
        relation = database.sql(f"FROM {_scan([path])}")
        rows = relation.aggregate("count(*)").fetchall()[0][0]
        names, empty = _stored_columns(database, path)
    types = tuple(_NO_TYPE if at in empty else str(kind) for at, kind in enumerate(relation.types))
    constants = {}
    for key, value in partition_of(name).items():
        if fold_name(key) not in map(fold_name, names):
            roles = {each.role for each in columns if fold_name(each.name) == fold_name(key)}
            kind = _NO_TYPE if value is None else _type_of_folder(value, roles)
            constants[len(names)] = "NULL" if value is None else f"{literal(value)}::{kind}"
            names, types = (*names, key), (*types, kind)
    wanted = tuple(position(column.name, names, name, loose=True) for column in columns)
    check_roles_apart(dict(zip(columns, wanted, strict=True)))
    return ParquetFile(name, path, rows, names, types, wanted, constants)


def _type_of_folder(value: str, roles: set[Role]) -> str:
    """Groups keep their text. Elsewhere what reads as a number is one."""
    if roles <= {*UNITS, "by", "match", "id", "slice", "column"} or isinstance(fold(value), str):
        return "VARCHAR"
    if value.lower() in ("true", "false"):
        return "BOOLEAN"
    return "BIGINT" if value.lstrip("-").isdecimal() else "DOUBLE"


def first_rows(database: Database, given: str) -> dict[str, Sequence[Any]]:
    with reading(shown(given)):
        names, _ = _stored_columns(database, Path(given))
        query = f"SELECT COLUMNS(*)::VARCHAR FROM {_scan([Path(given)])} LIMIT {PREVIEWED}"
        rows = database.fetch(query)
    return {name: [row[at] for row in rows] for at, name in enumerate(names)}


def _stored_columns(database: Database, path: Path) -> tuple[tuple[str, ...], set[int]]:
    """The names as written, and which columns have no type.

    A DuckDB relation renames those that differ only in case, and may call no type INTEGER.
    """
    query = f"SELECT name, num_children, logical_type FROM parquet_schema({path_literal(path)})"
    names: list[str] = []
    empty, nested = set(), 0
    for name, children, kind in database.fetch(query)[1:]:
        if nested:
            nested -= 1
        else:
            if kind == "NullType()":
                empty.add(len(names))
            names.append(name)
        nested += children or 0
    return tuple(names), empty


def _group_types(
    database: Database, file: ParquetFile, columns: Sequence[Column]
) -> tuple[dict[Column, GroupType], tuple[Notice, ...]]:
    """Read the time zone, period or order that the writer declared for each column of groups."""
    places = zip(columns, file.wanted, strict=True)
    groups = {
        c: at for c, at in places if c.role in ("by", "match", "slice") and at not in file.constants
    }
    if not groups:
        return {}, ()
    query = f"SELECT decode(key), value FROM parquet_kv_metadata({path_literal(file.path)})"
    stored = dict(database.fetch(query))
    if "ARROW:schema" not in stored:
        return {}, ()
    stream = InputStream.from_readable(base64.b64decode(stored["ARROW:schema"]))
    try:
        fields = list(nanoarrow.ArrayStream(stream).schema.fields)
    except RuntimeError as error:  # nanoarrow does not know every type, such as a list view
        raise InputError(
            f"The types that {file.name} declares cannot be read, and they may hold the time zone "
            f"or the order of {listed(quoted(x.name) for x in groups)}: {error}. Save the file "
            "with only the columns that you need."
        ) from None
    types, unread = {}, []
    for column, at in groups.items():
        field, marks = fields[at], dict(fields[at].metadata.items())
        types[column] = GroupType(zone=field.timezone or None)
        if marks.get(b"ARROW:extension:name") == b"pandas.period":
            types[column] = GroupType(period=json.loads(marks[b"ARROW:extension:metadata"])["freq"])
        elif field.dictionary_ordered or any(key.startswith(b"_PL_ENUM") for key in marks):
            if find_spec("pyarrow") is None:
                unread.append(quoted(column.name))
            else:
                types[column] = GroupType(order=_categories(file.path, field.name))
    message = (
        f"The categories of {listed(unread)} have an order of their own, and are sorted as text. "
        "Install pyarrow to have the groups follow that order."
    )
    return types, (Notice("group_types_unread", message),) if unread else ()


def _categories(path: Path, name: str) -> Sequence[object]:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        first = next(file.iter_batches(1, columns=[name]), None)
        return first.column(0).dictionary.to_pylist() if first else ()


def _scan(paths: Sequence[Path]) -> str:
    files = ", ".join(map(path_literal, paths))
    return f"read_parquet([{files}], hive_partitioning = false, can_have_nan = true)"


def _projections(files: Sequence[ParquetFile], names: Mapping[Column, str]) -> list[str]:
    """For each file, the SQL that picks its wanted columns, alike in name and type."""
    picks: list[list[str]] = [[] for _ in files]
    for index, (column, name) in enumerate(names.items()):
        first_with: dict[str, Path] = {}
        for file in files:
            first_with.setdefault(file.types[file.wanted[index]], file.path)
        cast = f"::{_common_type(column, first_with)}" if len(first_with) > 1 else ""
        for file, pick in zip(files, picks, strict=True):
            at = file.wanted[index]
            # By way of text, a 32-bit 0.7 becomes 0.7 beside 64-bit ones.
            own = "::VARCHAR" + cast if file.types[at] == "FLOAT" and cast == "::DOUBLE" else cast
            pick.append(f"{file.constants.get(at, f'#{at + 1}')}{own} AS {name}")
    return [", ".join(pick) for pick in picks]


def _common_type(column: Column, first_with: Mapping[str, Path]) -> str:
    types = [kind for kind in first_with if kind != _NO_TYPE]
    if len(types) == 1:
        return types[0]
    if _INTEGERS.issuperset(types):
        return "BIGINT"
    if (_INTEGERS | _FLOATS).issuperset(types):
        return "DOUBLE"
    odd = next(kind for kind in types if kind not in _INTEGERS | _FLOATS)
    other = next(kind for kind in types if kind != odd)
    raise InputError(
        f"Column {quoted(column.name)} has the type {odd} in {first_with[odd]}, but {other} in "
        f"{first_with[other]}. Write it with one type in all the files."
    )


def _scan_all(database: Database, files: Sequence[ParquetFile], request: Request) -> Relation:
    """All rows in order, with one scan for each run of files of the same layout."""
    picks = zip(files, _projections(files, request.columns), strict=True)
    runs = groupby(picks, key=lambda each: (each[1], each[0].names, each[0].types))
    scans = (f"SELECT {key[0]} FROM {_scan([file.path for file, _ in run])}" for key, run in runs)
    return database.sql(" UNION ALL ".join(scans))
