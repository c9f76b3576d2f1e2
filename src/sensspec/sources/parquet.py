"""Parquet files, read by DuckDB: counted there if that makes them small, else row by row."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import narwhals as nw

from sensspec.errors import InputError
from sensspec.sources import engines
from sensspec.sources.parquet_files import (
    Relation,
    connect,
    describe,
    group_types,
    projections,
    reading,
    scan_all,
)
from sensspec.sources.parquet_rows import BATCH_ROWS, read_rows
from sensspec.sources.request import Request
from sensspec.sources.tally import Tally

MOST_ROWS = 100_000_000
_SAMPLE_ROWS = 100_000


def read_parquet(paths: Sequence[Path], request: Request) -> Tally:
    """The rows of all the files together. Needs neither Arrow nor a dataframe library."""
    names = engines.short_names(request)
    with connect() as connection:
        files = [describe(connection, Path(path), list(names)) for path in paths]
        picks = projections(files, names)
        types, warnings = group_types(connection, files[0], list(names))
        rows = sum(file.rows for file in files)
        with reading(paths[0] if len(paths) == 1 else f"one of the {len(paths):,} files"):
            whole = scan_all(connection, files, picks)
            frame = engines.with_plain_numbers(nw.from_native(whole), names)
            if _is_worth_grouping(whole, rows, request):
                try:
                    return replace(engines.tally_columns(frame, request, types), warnings=warnings)
                except engines.TooManyKeysError:
                    if rows > MOST_ROWS:
                        raise
            tally = read_rows(connection, whole, list(zip(files, picks, strict=True)), names, types)
            return replace(tally, warnings=warnings)


def _is_worth_grouping(whole: Relation, rows: int, request: Request) -> bool:
    """A group-by on scores that hardly repeat costs several times the time and memory of rows."""
    if rows <= BATCH_ROWS:
        return False
    names = engines.short_names(request)
    growing = ", ".join(names[column] for column in engines.growing_columns(request))
    if not growing:
        return True
    about = f"approx_count_distinct(hash({growing}))"
    if rows <= MOST_ROWS:
        return bool(whole.limit(_SAMPLE_ROWS).aggregate(about).fetchall()[0][0] < _SAMPLE_ROWS / 2)
    if whole.aggregate(about).fetchall()[0][0] > 2 * engines.MOST_KEYS:
        raise InputError(
            f"The data has {rows:,} rows and few are alike; at most {MOST_ROWS:,} such rows are "
            f"read. {engines.fewer_keys(request)}"
        )
    return True
