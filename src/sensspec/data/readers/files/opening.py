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

from sensspec.data.readers.copies import STANDARD_INPUT, copy_to_temporary_file, display_name
from sensspec.data.readers.files.unpacking import CORRUPTION_ERRORS, ZIP_SIGNATURE, _decompress
from sensspec.errors import InputError, suggestion

Format = Literal[
    "delimited", "workbook", "json", "parquet", "arrow", "stata", "spss", "sas", "xport"
]

_FORMAT_SIGNATURES: dict[bytes, Format] = {
    ZIP_SIGNATURE: "workbook",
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
_FORMAT_SUFFIXES: dict[str, Format] = {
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
class OpenedFile:
    """The decompressed `stream` of a file, and its `path` if that holds the very same bytes."""

    name: str
    format: Format
    stream: io.BufferedReader
    path: Path | None

    def on_disk(self, stack: ExitStack) -> Path:
        """Return the path of the decompressed bytes, copying them to a file if need be."""
        return self.path or Path(copy_to_temporary_file(self.stream, self.name, stack))


@contextmanager
def open_file(path: str | os.PathLike[str]) -> Iterator[OpenedFile]:
    """Open `path` once, as it may be a pipe. A failure to read it becomes an `InputError`."""
    piped, name = os.fspath(path) == STANDARD_INPUT, display_name(path)
    try:
        with ExitStack() as stack:
            stored = _standard_input(stack) if piped else stack.enter_context(open(path, "rb"))
            stream, inner_name = _decompress(stored, name, stack)
            if not (start := stream.peek(64)):
                raise InputError(f"{name} is empty.")
            is_plain_file = stream is stored and not piped and os.path.isfile(path)
            yield OpenedFile(
                name,
                _detect_format(inner_name, start),
                stream,
                Path(path) if is_plain_file else None,
            )
    except CORRUPTION_ERRORS as error:
        raise InputError(f"{name} is truncated or corrupt: {error}.") from None
    except FileNotFoundError:
        raise InputError(f"There is no file {name}.{_suggest_file(Path(name))}") from None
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


def _detect_format(name: str, start: bytes) -> Format:
    for known, kind in _FORMAT_SIGNATURES.items():
        if start.startswith(known):
            return kind
    if re.match(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"', start):
        return "json"
    return _FORMAT_SUFFIXES.get(Path(name.lower()).suffix, "delimited")


def _suggest_file(path: Path) -> str:
    try:
        return suggestion(path.name, os.listdir(path.parent))
    except OSError:
        return ""
