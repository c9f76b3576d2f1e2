"""The names of a file's columns, with their first values."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import islice
from typing import Any

from sensspec.data.readers.copies import copy_to_temporary_file, display_name
from sensspec.data.readers.engines.database import Database
from sensspec.data.readers.files.delimited_header import find_header
from sensspec.data.readers.files.folders import list_files, partition_columns
from sensspec.data.readers.files.json_lines import first_json_records
from sensspec.data.readers.files.opening import open_file
from sensspec.data.readers.files.sheets import candidate_sheets, nonblank_rows
from sensspec.data.readers.files.text_file import TextFile
from sensspec.data.readers.files.typed import TYPED_FORMATS, open_typed
from sensspec.data.readers.files.workbook import Workbook
from sensspec.data.readers.names import PREVIEW_ROWS
from sensspec.data.readers.text.cells import as_text
from sensspec.data.readers.text.header import (
    HEADER_SEARCH_ROWS,
    has_names,
    likeliest_header,
    missing_column_error,
)
from sensspec.values.checks import FilePath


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
    return found | {
        x: [value] for x, value in partition_columns(display_name(path)).items() if x not in found
    }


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
        raise missing_column_error(
            book.name, [row for each in sheets for row in each[:HEADER_SEARCH_ROWS]], anchors
        )
    at = likeliest_header(rows)
    return rows[at], rows[at + 1 :]
