"""Read one or more files as one data set."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from sensspec.errors import InputError, listed, quoted
from sensspec.sources.files.blocks import Sheet
from sensspec.sources.files.collector import Collector
from sensspec.sources.files.delimited import read_delimited
from sensspec.sources.files.folders import list_files
from sensspec.sources.files.json_lines import read_json_lines
from sensspec.sources.files.opening import Opened, opened
from sensspec.sources.files.progress import Progress
from sensspec.sources.files.sheets import read_sheet
from sensspec.sources.files.text import decoded
from sensspec.sources.files.workbook import Workbook, only_zeros
from sensspec.sources.request import Column, Request
from sensspec.sources.tally import Tally


def read_files(paths: Sequence[str | os.PathLike[str]], request: Request) -> Tally:
    """The requested columns of all `paths`. A folder stands for its Parquet files."""
    if not paths:
        raise InputError("There are no files to read.")
    listing = list_files(paths)
    if len(listing.parquet) == len(listing.files):
        from sensspec.sources.parquet import read_parquet

        tally = read_parquet([Path(file) for file in listing.files], request)
        return replace(tally, warnings=(*listing.warnings, *tally.warnings))
    if listing.parquet:
        raise _mixture(paths)

    collector = None
    names, workbooks = [], False
    with closing(Progress()) as progress:
        for path in paths:
            with opened(path) as file, _sheet(file, request) as sheet:
                loose = file.format != "json_lines"
                collector = collector or Collector(request, loose=loose)
                if collector.loose != loose:
                    raise _mixture(paths)
                for rows in collector.read(sheet):
                    progress.show(rows, None if file.format == "workbook" else file.share_read())
                names.append(sheet.name)
                workbooks |= file.format == "workbook"
    if collector is None or not collector.rows:
        raise InputError(f"There are no rows below the header in {listed(names)}.")
    tally = collector.tally()
    zeros = [quoted(column.name) for column in request.columns if _all_zero(tally, column)]
    if workbooks and zeros:
        return replace(tally, warnings=(*tally.warnings, only_zeros(f"Column {listed(zeros)}")))
    return tally


def _all_zero(tally: Tally, column: Column) -> bool:
    if column.is_number:
        return not np.nan_to_num(tally.numbers[column]).any()
    return set(tally.coded[column].values) <= {0, "0", "", None}


@contextmanager
def _sheet(file: Opened, request: Request) -> Iterator[Sheet]:
    wanted = list(dict.fromkeys(column.name for column in request.columns))
    if file.format == "parquet":
        raise InputError(f"Parquet cannot be read from a pipe ({file.name}). Give the file's path.")
    if file.format == "workbook":
        yield read_sheet(Workbook(file), request)
        return
    with decoded(file, request.encoding) as text:
        if file.format == "json_lines":
            yield read_json_lines(text, request.columns)
        else:
            yield read_delimited(text, wanted)


def _mixture(paths: Sequence[str | os.PathLike[str]]) -> InputError:
    return InputError(
        f"{listed(os.fspath(path) for path in paths)} cannot be read as one data set, as their "
        "labels follow different rules. Give only Parquet, only JSON Lines, or only CSV and "
        "workbooks."
    )
