"""Open a file or standard input, unpack it, and tell its format."""

import io
import os
import re
import sys
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Literal, cast

from sensspec.data.readers.copies import STANDARD_INPUT, copied, shown
from sensspec.data.readers.files.unpacking import CORRUPT, ZIP_START, unpacked
from sensspec.errors import InputError, suggestion

Format = Literal[
    "delimited", "workbook", "json", "parquet", "arrow", "stata", "spss", "sas", "xport"
]

_STARTS: dict[bytes, Format] = {
    ZIP_START: "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PAR1\x15": "parquet",
    b"ARROW1": "arrow",
    b"<stata_dta>": "stata",
    b"$FL2": "spss",
    b"$FL3": "spss",
    b"HEADER RECORD*******LIB": "xport",
    bytes(12) + b"\xc2\xea\x81\x60": "sas",
}
# Not .xls: many programs give that name to tab-separated text.
_SUFFIXES: dict[str, Format] = {
    ".xlsx": "workbook",
    ".ods": "workbook",
    ".parquet": "parquet",
    ".feather": "arrow",
    ".arrow": "arrow",
    ".arrows": "arrow",
    ".dta": "stata",
    ".jsonl": "json",
    ".ndjson": "json",
    ".json": "json",
}


@dataclass(frozen=True)
class Opened:
    """The unpacked `stream` of a file, and its `path` if that holds the very same bytes."""

    name: str
    format: Format
    stream: io.BufferedReader
    path: Path | None

    def on_disk(self, stack: ExitStack) -> Path:
        return self.path or Path(copied(self.stream, self.name, stack))


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[Opened]:
    """Open `path` once, as it may be a pipe. A failure to read it becomes an `InputError`."""
    piped, name = os.fspath(path) == STANDARD_INPUT, shown(path)
    try:
        with ExitStack() as stack:
            stored = _standard_input(stack) if piped else stack.enter_context(open(path, "rb"))
            stream, inner_name = unpacked(stored, name, stack)
            if not (start := stream.peek(64)):
                raise InputError(f"{name} is empty.")
            as_it_is = stream is stored and not piped and os.path.isfile(path)
            yield Opened(name, _format(inner_name, start), stream, Path(path) if as_it_is else None)
    except CORRUPT as error:
        raise InputError(f"{name} is truncated or corrupt: {error}.") from None
    except FileNotFoundError:
        raise InputError(f"There is no file {name}.{_nearest_file(Path(name))}") from None
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from None


def place_in_files(names: Sequence[str], sizes: Sequence[int], row: int) -> str:
    """Name the file and row at an index into the stacked rows of files of these `sizes`."""
    starts = [0, *accumulate(sizes)]
    index = bisect_right(starts, row) - 1
    return f"{names[index]}, row {row - starts[index] + 1}"


def _standard_input(stack: ExitStack) -> "io.BufferedReader":
    if sys.stdin is None:
        raise InputError("standard input is closed.")
    reader: io.BufferedReader = io.BufferedReader(cast("io.RawIOBase", sys.stdin.buffer))
    stack.callback(reader.detach)  # closing it would close standard input
    return reader


def _format(name: str, start: bytes) -> Format:
    for known, kind in _STARTS.items():
        if start.startswith(known):
            return kind
    if re.match(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"', start):
        return "json"
    return _SUFFIXES.get(Path(name.lower()).suffix, "delimited")


def _nearest_file(path: Path) -> str:
    try:
        return suggestion(path.name, os.listdir(path.parent))
    except OSError:
        return ""
