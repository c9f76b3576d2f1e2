"""Read one or more files as one data set, or preview their columns."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from sensspec.data.readers.column_names import (
    HEADER_SEARCH_ROWS,
    PREVIEW_ROWS,
    has_names,
    likeliest_header,
    missing_column_error,
)
from sensspec.data.readers.copies import copy_to_temporary_file, display_name
from sensspec.data.readers.engines.database import Database
from sensspec.data.readers.files.delimited import DelimitedSheet, find_header
from sensspec.data.readers.files.json_records import JsonSheet, first_json_records
from sensspec.data.readers.files.opening import (
    Format,
    OpenedFile,
    TextFile,
    list_files,
    open_file,
    partition_columns,
)
from sensspec.data.readers.files.typed import TYPED_FORMATS, TypedFile, open_typed, read_typed
from sensspec.data.readers.files.workbook import (
    Workbook,
    Worksheet,
    candidate_sheets,
    nonblank_rows,
    only_zeros_stop,
)
from sensspec.data.readers.text.cells import as_text
from sensspec.data.readers.text.read import SheetReader, fetcher_for_sheets
from sensspec.data.readers.text.sheet import Sheet
from sensspec.data.request import Request
from sensspec.data.rows import Locate, Rows
from sensspec.errors import InputError, Notice, listed, option, quoted
from sensspec.progress import showing
from sensspec.values.checks import FilePath

_SHEET_CLASSES: dict[Format, Callable[[Database, OpenedFile, Request], Sheet]] = {
    "delimited": DelimitedSheet,
    "workbook": Worksheet,
    "json": JsonSheet,
}


def read_files(
    paths: Sequence[FilePath], request: Request, stack: ExitStack
) -> tuple[Rows, Locate]:
    """Read the requested columns of all `paths`, which may include folders, as one data set."""
    listing, database = list_files(paths), Database(stack)
    with showing(database.progress):
        known = set(listing.parquet)
        sources = [
            x if x in known else _open_source(database, x, request, stack) for x in listing.files
        ]
        parquet = [each for each in sources if isinstance(each, str)]
        typed = [each for each in sources if isinstance(each, TypedFile)]
        sheets = [each for each in sources if isinstance(each, Sheet)]
        if bool(parquet) + bool(typed) + len({sheet.uses_text_rules for sheet in sheets}) != 1:
            raise InputError(
                f"{listed(map(display_name, paths))} cannot be read as one data set, as their "
                "labels follow different rules. Give only Parquet, only JSON Lines, or only CSV "
                f"and workbooks; or to join two by ID, give one as {option('truth_data')}."
            )
        locate: Locate | None = None
        if parquet:
            from sensspec.data.readers.files.parquet import read_parquet

            rows = read_parquet(database, parquet, request)
        elif typed:
            rows = read_typed(typed, request)
        else:
            for sheet in sheets:
                sheet.siblings = len(sheets)
            reader = SheetReader(database, sheets, request.counted)
            rows, locate = reader.read(), reader.locate
            rows = rows.numbered(request.position, fetcher_for_sheets(sheets, request.shown))
    has_workbook = any(isinstance(each, Worksheet) for each in sheets)
    zeros = _check_for_only_zeros(rows) if has_workbook else ()
    rows = replace(rows, warnings=listing.warnings + rows.warnings + zeros)
    return rows, locate or rows.locate


def _open_source(
    database: Database, path: str, request: Request, stack: ExitStack
) -> Sheet | TypedFile | str:
    """Open a file for its reader. DuckDB reads Parquet by path, so return that of a plain copy."""
    with open_file(path) as file:
        if file.format == "parquet":
            return copy_to_temporary_file(file.stream, file.name, stack)
        if file.format in TYPED_FORMATS:
            return open_typed(file, stack, request.encoding)
        return _SHEET_CLASSES[file.format](database, file, request)


def _check_for_only_zeros(rows: Rows) -> tuple[Notice, ...]:
    """Return a stop for columns of only zeros, which in a workbook may be uncalculated formulas."""
    zeros = [c for c, (_, values) in rows.coded.items() if c.is_label and set(values) <= {0, None}]
    judged = {
        c: v for c, v in rows.numbers.items() if c.traits.is_model_output or c.traits.is_amount
    }
    zeros += [column for column, values in judged.items() if not np.nan_to_num(values).any()]
    if not zeros:
        return ()
    return (only_zeros_stop(f"Column {listed(quoted(column.name) for column in zeros)}"),)


def preview_files(
    paths: Sequence[FilePath], anchors: Sequence[str], sheet: str | None, encoding: str | None
) -> dict[str, Any]:
    """Return the first values of each column of the first file.

    The header is the row that has the `anchors` among its names, or else the likeliest one.
    """
    path = list_files(paths).files[0]
    with ExitStack() as stack, open_file(path) as file:
        found: dict[str, Any]
        if file.format in TYPED_FORMATS:
            _, (names, column_at), words = open_typed(file, stack, encoding)
            found = {
                x: _first_values(column_at(at), words.get(x, {})) for at, x in enumerate(names)
            }
        elif file.format == "parquet":
            from sensspec.data.readers.files.parquet import preview_parquet

            on_disk = path if file.path else copy_to_temporary_file(file.stream, file.name, stack)
            found = preview_parquet(Database(stack), on_disk)
        elif file.format == "workbook":
            found = _columns_by_name(*_preview_workbook(Workbook(file), anchors, sheet))
        elif file.format == "json":
            records = first_json_records(Database(stack), file, encoding, anchors)
            keys = dict.fromkeys(key for record in records for key in record)
            found = {key: [record.get(key) for record in records] for key in keys}
        else:
            text = TextFile(Database(stack), file, encoding)
            header = find_header(text, anchors)
            found = _columns_by_name(header.names, header.first_rows)
    partition = partition_columns(display_name(path))
    return found | {name: [value] for name, value in partition.items() if name not in found}


def _first_values(values: Any, words: Mapping[Any, str]) -> list[Any]:
    first = values[:PREVIEW_ROWS]
    return first.to_pylist() if hasattr(first, "to_pylist") else [words.get(x, x) for x in first]


def _columns_by_name(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> dict[str, Any]:
    return {name: [row[at] for row in rows if at < len(row)] for at, name in enumerate(header)}


def _preview_workbook(
    book: Workbook, anchors: Sequence[str], chosen: str | None
) -> tuple[list[str], list[list[str]]]:
    """Return the header and first rows of the sheet with the `anchors`, or else of the longest."""
    names = sorted(candidate_sheets(book, chosen), key=book.hidden.__contains__)
    sheets = [
        [[*map(as_text, row)] for _, row in islice(nonblank_rows(book, name), PREVIEW_ROWS)]
        for name in names
    ]
    for rows in sheets if anchors else ():
        for at, row in enumerate(rows[:HEADER_SEARCH_ROWS]):
            if has_names(row, anchors):
                return row, rows[at + 1 :]
    rows = max(sheets, key=len, default=[])
    if anchors or not rows:
        searched = [row for each in sheets for row in each[:HEADER_SEARCH_ROWS]]
        raise missing_column_error(book.name, searched, anchors)
    at = likeliest_header(rows)
    return rows[at], rows[at + 1 :]
