"""Read one or more files as one data set."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from sensspec.data.readers.engines.database import Database
from sensspec.data.readers.files.delimited import DelimitedSheet
from sensspec.data.readers.files.folders import list_files
from sensspec.data.readers.files.json_lines import JsonSheet
from sensspec.data.readers.files.opening import Format, Opened, opened
from sensspec.data.readers.files.sheets import Worksheet
from sensspec.data.readers.files.workbook import only_zeros
from sensspec.data.readers.text.read import SheetReader
from sensspec.data.readers.text.sheet import Sheet
from sensspec.data.request import Request
from sensspec.data.rows import Locate, Rows
from sensspec.errors import InputError, Notice, listed, quoted
from sensspec.values.checks import FilePath

_SHEETS: dict[Format, Callable[[Database, Opened, Request], Sheet]] = {
    "delimited": DelimitedSheet,
    "workbook": Worksheet,
    "json_lines": JsonSheet,
}


def read_files(
    paths: Sequence[FilePath], request: Request, stack: ExitStack
) -> tuple[Rows, Locate]:
    """The requested columns of all `paths`. A folder stands for its Parquet files."""
    listing, database = list_files(paths), Database(stack)
    with database.progress():
        if len(listing.parquet) == len(listing.files):
            from sensspec.data.readers.files.parquet import read_parquet

            rows, locate = read_parquet(database, list(map(Path, listing.files)), request)
            return replace(rows, warnings=listing.warnings + rows.warnings), locate
        others = [] if listing.parquet else listing.files
        sheets = [_sheet(database, path, request) for path in others]
        if len({sheet.loose for sheet in sheets}) != 1:
            raise InputError(
                f"{listed(map(str, paths))} cannot be read as one data set, as their labels follow "
                "different rules. Give only Parquet, only JSON Lines, or only CSV and workbooks."
            )
        for sheet in sheets:
            sheet.siblings = len(sheets)
        reader = SheetReader(database, sheets, request)
        rows = reader.read()
    if any(isinstance(sheet, Worksheet) for sheet in sheets):
        rows = replace(rows, warnings=rows.warnings + _about_zeros(rows))
    return rows, reader.locate


def _sheet(database: Database, path: str, request: Request) -> Sheet:
    with opened(path) as file:
        if file.format == "parquet":
            fault = f"Parquet cannot be read from a pipe ({file.name})."
            raise InputError(f"{fault} Give the file's path.")
        return _SHEETS[file.format](database, file, request)


def _about_zeros(rows: Rows) -> tuple[Notice, ...]:
    zeros = [c for c, (_, values) in rows.coded.items() if c.is_label and set(values) <= {0, None}]
    zeros += [column for column, values in rows.numbers.items() if not np.nan_to_num(values).any()]
    if not zeros:
        return ()
    notice = only_zeros(f"Column {listed(quoted(column.name) for column in zeros)}")
    # A study of negatives alone has a truth of zeros too.
    return (notice if any(c.role != "truth" for c in zeros) else replace(notice, headline=""),)
