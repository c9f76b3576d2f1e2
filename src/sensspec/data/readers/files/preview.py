"""The names of a file's columns, with their first values."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import islice
from typing import Any

from sensspec.data.readers.copies import copied, shown
from sensspec.data.readers.engines.database import Database
from sensspec.data.readers.files.delimited_header import find_header
from sensspec.data.readers.files.folders import list_files, partition_of
from sensspec.data.readers.files.json_lines import first_records
from sensspec.data.readers.files.opening import opened
from sensspec.data.readers.files.sheets import candidates, filled_rows
from sensspec.data.readers.files.text_file import TextFile
from sensspec.data.readers.files.typed import TYPED_FORMATS, open_typed
from sensspec.data.readers.files.workbook import Workbook
from sensspec.data.readers.names import PREVIEWED
from sensspec.data.readers.text.cells import as_text
from sensspec.data.readers.text.header import HEADER_WITHIN, absent, holds, likeliest_header
from sensspec.values.checks import FilePath


def preview_files(
    paths: Sequence[FilePath], anchors: Sequence[str], sheet: str | None, encoding: str | None
) -> dict[str, Any]:
    """Of the first file. The header is the row with the `anchors`, or else the likeliest one."""
    path = list_files(paths).files[0]
    with ExitStack() as stack, opened(path) as file:
        found: dict[str, Any]
        if file.format in TYPED_FORMATS:
            _, (names, column_at), words = open_typed(file, stack, encoding)
            found = {x: _first(column_at(at), words.get(x, {})) for at, x in enumerate(names)}
        elif file.format == "parquet":
            from sensspec.data.readers.files.parquet import first_rows

            on_disk = path if file.path else copied(file.stream, file.name, stack)
            found = first_rows(Database(stack), on_disk)
        elif file.format == "workbook":
            found = _by_header(*_of_workbook(Workbook(file), anchors, sheet))
        elif file.format == "json":
            records = first_records(Database(stack), file, encoding, anchors)
            keys = dict.fromkeys(key for record in records for key in record)
            found = {key: [record.get(key) for record in records] for key in keys}
        else:
            text = TextFile(Database(stack), file, encoding)
            header = find_header(text, anchors)
            found = _by_header(header.names, header.first_rows)
    return found | {x: [value] for x, value in partition_of(shown(path)).items() if x not in found}


def _first(values: Any, words: Mapping[Any, str]) -> list[Any]:
    first = values[:PREVIEWED]
    return first.to_pylist() if hasattr(first, "to_pylist") else [words.get(x, x) for x in first]


def _by_header(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> dict[str, Any]:
    return {name: [row[at] for row in rows if at < len(row)] for at, name in enumerate(header)}


def _of_workbook(
    book: Workbook, anchors: Sequence[str], chosen: str | None
) -> tuple[list[str], list[list[str]]]:
    names = sorted(candidates(book, chosen), key=book.hidden.__contains__)
    sheets = [
        [[*map(as_text, row)] for _, row in islice(filled_rows(book, name), PREVIEWED)]
        for name in names
    ]
    for rows in sheets if anchors else ():
        for at, row in enumerate(rows[:HEADER_WITHIN]):
            if holds(row, anchors):
                return row, rows[at + 1 :]
    rows = max(sheets, key=len, default=[])
    if anchors or not rows:
        raise absent(book.name, [row for each in sheets for row in each[:HEADER_WITHIN]], anchors)
    at = likeliest_header(rows)
    return rows[at], rows[at + 1 :]
