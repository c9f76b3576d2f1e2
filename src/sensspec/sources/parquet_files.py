"""Parquet files as DuckDB sees them: opening them, and lining up their columns."""

import glob
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb

from sensspec.errors import InputError, quoted
from sensspec.sources.names import position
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
    with tempfile.TemporaryDirectory(prefix="sensspec-") as spill:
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
