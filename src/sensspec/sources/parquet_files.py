"""Parquet files as DuckDB sees them: opening them, and lining up their columns."""

import base64
import glob
import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import duckdb

from sensspec.errors import InputError, Notice, quoted
from sensspec.sources.group_types import GroupType, type_of
from sensspec.sources.names import check_roles_apart, position
from sensspec.sources.request import Column

Connection = duckdb.DuckDBPyConnection
Relation = duckdb.DuckDBPyRelation

INTEGERS = {"BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT"}
INTEGERS |= {"UTINYINT", "USMALLINT", "UINTEGER"}
FLOATS = {"FLOAT", "DOUBLE"}
_NO_TYPE = '"NULL"'  # of a column that was written with nothing but missing values


@dataclass(frozen=True)
class ParquetFile:
    """A file's size and columns, and which of these are wanted."""

    path: Path
    rows: int
    names: tuple[str, ...]
    types: tuple[str, ...]
    wanted: tuple[int, ...]


@contextmanager
def connect() -> Iterator[Connection]:
    """A DuckDB that downloads nothing, prints nothing and leaves nothing behind."""
    try:
        folder = tempfile.TemporaryDirectory(prefix="sensspec-")
    except OSError as error:
        raise InputError(
            f"Cannot make a temporary folder: {error.strerror}. Free some space, or set TMPDIR."
        ) from None
    with folder as spill:
        config = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        with duckdb.connect(config={**config, "temp_directory": spill}) as connection:
            connection.execute("SET enable_progress_bar = false")
            # The cache would keep a copy of each file that is read.
            connection.execute("SET enable_external_file_cache = false")
            yield connection


@contextmanager
def reading(what: object) -> Iterator[None]:
    """Word DuckDB's complaints about a file as ours."""
    try:
        yield
    except (duckdb.OutOfMemoryException, duckdb.InterruptException):
        raise
    except (duckdb.Error, UnicodeDecodeError) as error:
        reason = str(error).splitlines()[0].rstrip(".")
        raise InputError(
            f"Cannot read {what} as Parquet: it is damaged, cut short or in another format. "
            f"Write or copy it again. ({reason})"
        ) from None


def describe(connection: Connection, path: Path, columns: Sequence[Column]) -> ParquetFile:
    if not path.is_file():
        fault = "is a folder. Give the files in it" if path.is_dir() else "is not a file"
        raise InputError(f"{path} {fault}.")
    with reading(path):
        relation = scan(connection, [path])
        rows = relation.aggregate("count(*)").fetchall()[0][0]
        names, empty = _stored_columns(connection, path)
    types = tuple(_NO_TYPE if at in empty else str(kind) for at, kind in enumerate(relation.types))
    wanted = tuple(position(column.name, names, str(path), loose=True) for column in columns)
    check_roles_apart(dict(zip(columns, wanted, strict=True)))
    return ParquetFile(path, rows, names, types, wanted)


def _stored_columns(connection: Connection, path: Path) -> tuple[tuple[str, ...], set[int]]:
    """The names as written, and which columns have no type.

    A DuckDB relation renames those that differ only in case, and may call no type INTEGER.
    """
    query = f"SELECT name, num_children, logical_type FROM parquet_schema({_literal(path)})"
    names: list[str] = []
    empty, nested = set(), 0
    for name, children, kind in connection.sql(query).fetchall()[1:]:
        if nested:
            nested -= 1
        else:
            if kind == "NullType()":
                empty.add(len(names))
            names.append(name)
        nested += children or 0
    return tuple(names), empty


def group_types(
    connection: Connection, file: ParquetFile, columns: Sequence[Column]
) -> tuple[dict[Column, GroupType], tuple[Notice, ...]]:
    """What the writer declared about each column of groups. Only PyArrow reads that."""
    groups = {c: at for c, at in zip(columns, file.wanted, strict=True) if c.role == "by"}
    if not groups:
        return {}, ()
    query = f"SELECT decode(key), value FROM parquet_kv_metadata({_literal(file.path)})"
    stored = dict(connection.sql(query).fetchall())
    if "ARROW:schema" not in stored:
        return {}, ()
    if find_spec("pyarrow") is not None:
        return {column: _group_type(file.path, at) for column, at in groups.items()}, ()
    schema = base64.b64decode(stored["ARROW:schema"])
    marked = any(mark in schema for mark in (b"pandas.period", b"_PL_ENUM", b'"ordered": true'))
    if not (marked or any("TIME ZONE" in file.types[at] for at in groups.values())):
        return {}, ()
    message = (
        f"{file.path} declares time zones, periods or ordered categories. Install pyarrow to have "
        "groups follow them. Without it times are in UTC, periods are numbers, and text is sorted."
    )
    return {}, (Notice("group_types_unread", message),)


def _group_type(path: Path, position: int) -> GroupType:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        field = file.schema_arrow.field(position)
        if (field.metadata or {}).get(b"ARROW:extension:name") == b"pandas.period":
            return GroupType(period=json.loads(field.metadata[b"ARROW:extension:metadata"])["freq"])
        is_enum = any(key.startswith(b"_PL_ENUM") for key in field.metadata or {})
        if not (is_enum or getattr(field.type, "ordered", False)):
            return type_of(field.type)
        first = next(file.iter_batches(1, columns=[field.name]), None)
        return GroupType(order=first.column(0).dictionary.to_pylist() if first else ())


def scan(connection: Connection, paths: Sequence[Path], *, numbered: bool = False) -> Relation:
    options = f"hive_partitioning = false, can_have_nan = true, file_row_number = {numbered}"
    return connection.sql(f"FROM read_parquet([{', '.join(map(_literal, paths))}], {options})")


def _literal(path: Path) -> str:
    """A path in SQL that means this one file: not a pattern, a URL or a home folder."""
    return "'" + glob.escape(str(path.absolute())).replace("'", "''") + "'"


def projections(files: Sequence[ParquetFile], names: Mapping[Column, str]) -> list[str]:
    """For each file, the SQL that picks its wanted columns, alike in name and type."""
    picks: list[list[str]] = [[] for _ in files]
    for index, (column, name) in enumerate(names.items()):
        first_with: dict[str, Path] = {}
        for file in files:
            first_with.setdefault(file.types[file.wanted[index]], file.path)
        cast = f"::{_common_type(column, first_with)}" if len(first_with) > 1 else ""
        for file, pick in zip(files, picks, strict=True):
            pick.append(f"#{file.wanted[index] + 1}{cast} AS {name}")
    return [", ".join(pick) for pick in picks]


def _common_type(column: Column, first_with: Mapping[str, Path]) -> str:
    types = [kind for kind in first_with if kind != _NO_TYPE]
    if len(types) == 1:
        return types[0]
    if INTEGERS.issuperset(types):
        return "BIGINT"
    if (INTEGERS | FLOATS).issuperset(types):
        return "DOUBLE"
    odd = next(kind for kind in types if kind not in INTEGERS | FLOATS)
    other = next(kind for kind in types if kind != odd)
    raise InputError(
        f"Column {quoted(column.name)} has the type {odd} in {first_with[odd]}, but {other} in "
        f"{first_with[other]}. Write it with one type in all the files."
    )


def scan_all(
    connection: Connection, files: Sequence[ParquetFile], picks: Sequence[str]
) -> Relation:
    """All rows as one relation, with one scan for each layout of the files."""
    layouts: dict[tuple[str, tuple[str, ...], tuple[str, ...]], list[Path]] = {}
    for file, pick in zip(files, picks, strict=True):
        layouts.setdefault((pick, file.names, file.types), []).append(file.path)
    whole, *others = (scan(connection, paths).project(key[0]) for key, paths in layouts.items())
    for other in others:
        whole = whole.union(other)
    return whole
