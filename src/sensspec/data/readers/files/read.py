"""Read one or more files as one data set."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from sensspec.data.readers.copies import copy_to_temporary_file, display_name
from sensspec.data.readers.engines.database import Database
from sensspec.data.readers.files.delimited import DelimitedSheet
from sensspec.data.readers.files.folders import list_files
from sensspec.data.readers.files.json_lines import JsonSheet
from sensspec.data.readers.files.opening import Format, OpenedFile, open_file
from sensspec.data.readers.files.sheets import Worksheet
from sensspec.data.readers.files.shown import fetcher_for_sheets
from sensspec.data.readers.files.typed import TYPED_FORMATS, TypedFile, open_typed, read_typed
from sensspec.data.readers.files.workbook import only_zeros_stop
from sensspec.data.readers.text.read import SheetReader
from sensspec.data.readers.text.sheet import Sheet
from sensspec.data.request import Request
from sensspec.data.rows import Locate, Rows
from sensspec.errors import InputError, Notice, listed, option, quoted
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
    with database.progress():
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
    zeros = (
        _check_for_only_zeros(rows) if any(isinstance(each, Worksheet) for each in sheets) else ()
    )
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
    judged = {c: v for c, v in rows.numbers.items() if c.traits.is_judged or c.traits.is_amount}
    zeros += [column for column, values in judged.items() if not np.nan_to_num(values).any()]
    if not zeros:
        return ()
    return (only_zeros_stop(f"Column {listed(quoted(column.name) for column in zeros)}"),)
