"""Copy sources that can be read only once, such as open files and pipes, to temporary files."""

import errno
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from sensspec.errors import InputError
from sensspec.temporary import temporary_folder
from sensspec.values.checks import FilePath

STANDARD_INPUT = "-"


class TemporaryCopy(str):
    """The path of a temporary copy. Messages call it by the `name` of what was copied."""

    name: str


def display_name(path: FilePath) -> str:
    """Return the name by which messages refer to a path."""
    if isinstance(path, TemporaryCopy):
        return path.name
    return "standard input" if os.fspath(path) == STANDARD_INPUT else os.fspath(path)


def rereadable(data: Any, stack: ExitStack, *, pipes: bool) -> Any:
    """Replace each open file in `data` with a temporary copy, and with `pipes` each pipe too."""
    if hasattr(data, "read"):
        name = getattr(data, "name", None)
        return copy_to_temporary_file(
            data, name if isinstance(name, str) else "the open file", stack
        )
    if isinstance(data, list | tuple) and data and not isinstance(data[0], Mapping):
        return [rereadable(each, stack, pipes=pipes) for each in data]
    if not (pipes and isinstance(data, str | os.PathLike)):
        return data
    if os.fspath(data) == STANDARD_INPUT and sys.stdin is not None:
        return copy_to_temporary_file(sys.stdin.buffer, display_name(data), stack)
    if Path(data).is_fifo():
        with open(data, "rb") as pipe:
            return copy_to_temporary_file(pipe, display_name(data), stack)
    return data


def copy_to_temporary_file(stream: IO[Any], name: str, stack: ExitStack) -> TemporaryCopy:
    with explaining_write_errors():
        path = TemporaryCopy(Path(stack.enter_context(temporary_folder()), "copy"))
        with open(path, "wb") as copy:
            try:
                while chunk := stream.read(1 << 20):
                    copy.write(chunk.encode() if isinstance(chunk, str) else chunk)
            except InputError:
                raise
            except ValueError as error:  # closed, or opened with the wrong encoding
                raise InputError(f"Cannot read {name}: {error}. Give its path instead.") from None
    path.name = name
    return path


@contextmanager
def explaining_write_errors() -> Iterator[None]:
    """Turn a full disk or a missing temporary folder into an `InputError`."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.ENOENT):
            raise
        raise InputError(
            f"Cannot write a temporary file: {error.strerror}. Free some space, or set TMPDIR."
        ) from None


def without_compression_suffix(name: str) -> str:
    return re.sub(r"\.(gz|bz2|xz|zst|zip)$", "", name, flags=re.IGNORECASE)
