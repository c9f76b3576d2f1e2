"""Read Parquet files as one relation, with their columns matched by name and type."""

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
from nanoarrow.ipc import InputStream

from sensspec.data.columns import SAMPLING_UNIT_ROLES, Column, Role, check_roles_apart
from sensspec.data.readers.column_names import PREVIEW_ROWS, column_position, normalized_name
from sensspec.data.readers.copies import display_name
from sensspec.data.readers.engines import group_by
from sensspec.data.readers.engines.database import Database, Relation, path_literal, sql_literal
from sensspec.data.readers.engines.group_by import TooManyKeysError, advice_for_fewer_keys
from sensspec.data.readers.engines.sources import EngineSource, with_plain_numbers
from sensspec.data.readers.engines.streaming import fetcher_for_relation, read_relation
from sensspec.data.readers.files.opening import partition_columns, place_in_files
from sensspec.data.readers.memory.arrays import read_arrays
from sensspec.data.readers.memory.containers import GroupType
from sensspec.data.request import Request
from sensspec.data.rows import Rows
from sensspec.errors import InputError, Notice, listed, quoted
from sensspec.values.labels import normalized

MAX_ROWS = 100_000_000
# A group-by is considered above the first size, and judged on a sample of the second.
_FEW_ROWS, _SAMPLE_ROWS = 1 << 20, 100_000

_INTEGERS = {"BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT"}
_INTEGERS |= {"UTINYINT", "USMALLINT", "UINTEGER"}
_FLOATS = {"FLOAT", "DOUBLE"}
_NO_TYPE = '"NULL"'  # of a column that was written with nothing but missing values


@dataclass(frozen=True)
class ParquetFile:
    """A file's row count and schema, and the positions of the `wanted` columns.

    Its last columns come from partition folders, and `constants` holds the SQL for their values.
    """

    name: str
    path: Path
    rows: int
    names: tuple[str, ...]
    types: tuple[str, ...]
    wanted: tuple[int, ...]
    constants: Mapping[int, str]


def read_parquet(database: Database, paths: Sequence[str], request: Request) -> Rows:
    """Read Parquet files as one data set. This needs neither PyArrow nor a data frame library."""
    files = [_read_schema(database, path, list(request.columns)) for path in paths]
    types, warnings = _group_types(database, files[0], list(request.columns))
    decode, size = partial(read_arrays, types=types), sum(file.rows for file in files)
    with _explaining_parquet_errors(
        files[0].name if len(paths) == 1 else f"one of the {len(paths):,} files"
    ):
        relation = _scan_all(database, files, request)
        fetch, request = fetcher_for_relation(relation, request.shown), request.counted
        # In a smaller file, text among numbers is read by the rules for arrays.
        kinds = dict(zip(relation.columns, map(str, relation.types), strict=True))
        in_engine = {
            column: name
            for column, name in request.columns.items()
            if size > _FEW_ROWS or kinds[name] != "VARCHAR"
        }
        frame = with_plain_numbers(nw.from_native(relation), in_engine)
        if size > MAX_ROWS and request.position:
            raise InputError(
                f"The data has {size:,} rows, and at most {MAX_ROWS:,} are numbered. Give fewer "
                "files, or in Python a lazy frame of them."
            )
        if size > MAX_ROWS:
            source = EngineSource(frame, request.columns, request, decode).selected_unless_joined()
            check = partial(_check_few_distinct, source, size)
            rows = source.rows(source.group_by.counts_that_fit(check))
        else:
            may_group = size > _FEW_ROWS and not request.position
            grouped = may_group and _repeats_often(frame.to_native(), request)
            rows = read_relation(
                database, frame.to_native(), request, decode, grouped=grouped, size=size
            )
    place = partial(place_in_files, [file.name for file in files], [file.rows for file in files])
    rows = replace(rows, warnings=warnings + rows.warnings)
    return rows.placed(place).numbered(request.position, fetch)


def _estimate_distinct(relation: Relation, request: Request) -> int:
    """Estimate the distinct combinations of the columns, such as scores, that may have many."""
    unbounded_columns = ", ".join(request.columns[column] for column in request.unbounded_columns)
    count = f"approx_count_distinct(hash({unbounded_columns}))"
    return int(relation.aggregate(count).fetchall()[0][0]) if unbounded_columns else 0


def _repeats_often(relation: Relation, request: Request) -> bool:
    """Return whether the first rows repeat often enough for a group-by to pay.

    A group-by on scores that hardly repeat costs several times the time and memory of rows.
    """
    return _estimate_distinct(relation.limit(_SAMPLE_ROWS), request) < _SAMPLE_ROWS / 2


def _check_few_distinct(source: EngineSource, size: int, request: Request) -> None:
    """Refuse data whose group-by would clearly have too many rows, before running it."""
    if _estimate_distinct(source.eligible.to_native(), request) > 2 * group_by.MAX_KEYS:
        raise TooManyKeysError(
            f"The data has {size:,} rows and few are alike; at most {MAX_ROWS:,} such rows are "
            f"read. {advice_for_fewer_keys(request, list(source.counted))}"
        )


_NO_FAULT_OF_THE_FILE = (
    duckdb.OutOfMemoryException,
    duckdb.InterruptException,
    duckdb.ParserException,
    duckdb.CatalogException,
)


@contextmanager
def _explaining_parquet_errors(what: object) -> Iterator[None]:
    """Turn DuckDB's complaints about a file into an `InputError`."""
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


def _read_schema(database: Database, given: str, columns: Sequence[Column]) -> ParquetFile:
    """Read a file's size and schema, add its partition columns, and find the wanted columns."""
    name, path = display_name(given), Path(given)
    with _explaining_parquet_errors(name):
        relation = database.sql(f"FROM {_read_parquet_sql([path])}")
        rows = relation.aggregate("count(*)").fetchall()[0][0]
        names, empty = _stored_columns(database, path)
    types = tuple(_NO_TYPE if at in empty else str(kind) for at, kind in enumerate(relation.types))
    constants = {}
    for key, value in partition_columns(name).items():
        if normalized_name(key) not in map(normalized_name, names):
            roles = {
                each.role for each in columns if normalized_name(each.name) == normalized_name(key)
            }
            kind = _NO_TYPE if value is None else _partition_type(value, roles)
            constants[len(names)] = "NULL" if value is None else f"{sql_literal(value)}::{kind}"
            names, types = (*names, key), (*types, kind)
    wanted = tuple(column_position(column.name, names, name, loose=True) for column in columns)
    check_roles_apart(dict(zip(columns, wanted, strict=True)))
    return ParquetFile(name, path, rows, names, types, wanted, constants)


def _partition_type(value: str, roles: set[Role]) -> str:
    """Choose the SQL type of a partition value: text for groups, else what it reads as."""
    if roles <= {*SAMPLING_UNIT_ROLES, "by", "match", "id", "slice", "column"} or isinstance(
        normalized(value), str
    ):
        return "VARCHAR"
    if value.lower() in ("true", "false"):
        return "BOOLEAN"
    return "BIGINT" if value.lstrip("-").isdecimal() else "DOUBLE"


def preview_parquet(database: Database, given: str) -> dict[str, Sequence[Any]]:
    """Return the first values of each column, as text."""
    with _explaining_parquet_errors(display_name(given)):
        names, _ = _stored_columns(database, Path(given))
        scan = _read_parquet_sql([Path(given)])
        rows = database.fetch(f"SELECT COLUMNS(*)::VARCHAR FROM {scan} LIMIT {PREVIEW_ROWS}")
    return {name: [row[at] for row in rows] for at, name in enumerate(names)}


def _stored_columns(database: Database, path: Path) -> tuple[tuple[str, ...], set[int]]:
    """Return the column names as the file stores them, and the positions of those with no type.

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
                types[column] = GroupType(order=_ordered_categories(file.path, field.name))
    message = (
        f"The categories of {listed(unread)} have an order of their own, and are sorted as text. "
        "Install pyarrow to have the groups follow that order."
    )
    return types, (Notice("group_types_unread", message),) if unread else ()


def _ordered_categories(path: Path, name: str) -> Sequence[object]:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        first = next(file.iter_batches(1, columns=[name]), None)
        return first.column(0).dictionary.to_pylist() if first else ()


def _read_parquet_sql(paths: Sequence[Path]) -> str:
    files = ", ".join(map(path_literal, paths))
    return f"read_parquet([{files}], hive_partitioning = false, can_have_nan = true)"


def _projections(files: Sequence[ParquetFile], names: Mapping[Column, str]) -> list[str]:
    """Return for each file the SQL that selects its wanted columns, with common names and types."""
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
    """Return the type that holds a column in every file. `first_with` has a file of each type."""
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
    """Return a relation of all rows in order, with one scan for each run of files of one schema."""
    picks = zip(files, _projections(files, request.columns), strict=True)
    runs = groupby(picks, key=lambda each: (each[1], each[0].names, each[0].types))
    scans = (
        f"SELECT {key[0]} FROM {_read_parquet_sql([file.path for file, _ in run])}"
        for key, run in runs
    )
    return database.sql(" UNION ALL ".join(scans))
