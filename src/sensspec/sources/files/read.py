"""Read one or more files as one data set."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from sensspec.errors import InputError, listed
from sensspec.sources.files.blocks import Sheet
from sensspec.sources.files.collector import Collector
from sensspec.sources.files.delimited import read_delimited
from sensspec.sources.files.json_lines import read_json_lines
from sensspec.sources.files.opening import Opened, opened, parquet_files
from sensspec.sources.files.progress import Progress
from sensspec.sources.files.sheets import read_sheet
from sensspec.sources.files.text import decoded
from sensspec.sources.files.workbook import Workbook
from sensspec.sources.request import Request
from sensspec.sources.tally import Tally


def read_files(paths: Sequence[str | os.PathLike[str]], request: Request) -> Tally:
    """The requested columns of all `paths`. A folder stands for its Parquet files."""
    if not paths:
        raise InputError("There are no files to read.")
    parquet = [parquet_files(path) for path in paths]
    if all(parquet):
        from sensspec.sources.parquet import read_parquet

        return read_parquet([file for files in parquet for file in files], request)
    if any(parquet):
        raise _mixture(paths)

    collector = None
    names = []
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
    if collector is None or not collector.rows:
        raise InputError(f"There are no rows below the header in {listed(names)}.")
    return collector.tally()


@contextmanager
def _sheet(file: Opened, request: Request) -> Iterator[Sheet]:
    wanted = list(dict.fromkeys(column.name for column in request.columns))
    if file.format == "parquet":
        raise InputError(f"Parquet cannot be read from a pipe ({file.name}). Give the file's path.")
    if file.format == "workbook":
        yield read_sheet(Workbook(file), wanted, request.sheet)
        return
    with decoded(file, request.encoding) as text:
        yield (read_json_lines if file.format == "json_lines" else read_delimited)(text, wanted)


def _mixture(paths: Sequence[str | os.PathLike[str]]) -> InputError:
    return InputError(
        f"{listed(os.fspath(path) for path in paths)} cannot be read as one data set, as their "
        "labels follow different rules. Give only Parquet, only JSON Lines, or only CSV and "
        "workbooks."
    )
