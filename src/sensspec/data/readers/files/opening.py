"""Open a file or standard input, unpack it, and tell its format."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal, cast

from sensspec.errors import InputError, suggestion

Format = Literal["delimited", "workbook", "json_lines", "parquet"]

STANDARD_INPUT = "-"
ZIP_START = b"PK\x03\x04"

_GZIP_START = b"\x1f\x8b"
_STARTS: dict[bytes, Format] = {
    ZIP_START: "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PAR1\x15": "parquet",
    b'{"': "json_lines",
}
# Not .xls: many programs give that name to tab-separated text.
_SUFFIXES: dict[str, Format] = {
    ".xlsx": "workbook",
    ".ods": "workbook",
    ".parquet": "parquet",
    ".jsonl": "json_lines",
    ".ndjson": "json_lines",
    ".json": "json_lines",
}


@dataclass(frozen=True)
class Opened:
    """The unpacked `stream` of a file, and its `path` if that holds the very same bytes."""

    name: str
    format: Format
    stream: IO[bytes]
    path: Path | None


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[Opened]:
    """Open `path` once, as it may be a pipe. A failure to read it becomes an `InputError`."""
    piped = os.fspath(path) == STANDARD_INPUT
    name = "standard input" if piped else os.fspath(path)
    try:
        with ExitStack() as stack:
            stored = _standard_input(stack) if piped else stack.enter_context(open(path, "rb"))
            stream = stored
            if stream.peek(2).startswith(_GZIP_START):
                stream = cast("io.BufferedReader", stack.enter_context(gzip.open(stored)))
            start = stream.peek(8)
            if not start:
                raise InputError(f"{name} is empty.")
            as_it_is = stream is stored and not piped and os.path.isfile(path)
            yield Opened(name, _format(name, start), stream, Path(path) if as_it_is else None)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name} is truncated or corrupt: {error}.") from None
    except FileNotFoundError:
        raise InputError(f"There is no file {name}.{_nearest_file(Path(name))}") from None
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from None


def _standard_input(stack: ExitStack) -> "io.BufferedReader":
    if sys.stdin is None:
        raise InputError("standard input is closed.")
    reader: io.BufferedReader = io.BufferedReader(cast("io.RawIOBase", sys.stdin.buffer))
    stack.callback(reader.detach)  # closing it would close standard input
    return reader


def _format(name: str, start: bytes) -> Format:
    for known, kind in _STARTS.items():
        if start.removeprefix(b"\xef\xbb\xbf").startswith(known):
            return kind
    return _SUFFIXES.get(Path(name.lower().removesuffix(".gz")).suffix, "delimited")


def _nearest_file(path: Path) -> str:
    try:
        return suggestion(path.name, os.listdir(path.parent))
    except OSError:
        return ""
