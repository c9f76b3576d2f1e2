"""Packed files, each unpacked by its own library, up to a limit."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from sensspec.data.readers.copies import copied, unpacked_name
from sensspec.errors import InputError, listed, quoted

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZIP_START = b"PK\x03\x04"
ALWAYS_UNPACKED, GREATEST_RATIO = 1_000_000_000, 200
CORRUPT = (
    EOFError,
    zlib.error,
    gzip.BadGzipFile,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
)

_CODECS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_OF_WORKBOOKS = {"[Content_Types].xml", "mimetype"}
_NO_TABLE = re.compile(r"(?i)(^|/)([._]|readme|licen[cs]e|index$)|\.(md|pdf|html?|names|docx?)$|/$")


def unpacked(stored: io.BufferedReader, name: str, stack: ExitStack) -> tuple[Any, str]:
    """The content of a file, and the name that tells its format."""
    start = stored.peek(10)
    if start.startswith(ZIP_START):
        return _from_zip(stored, name, stack)
    codec = next((each for mark, each in _CODECS.items() if start.startswith(mark)), None)
    if codec is None:
        return stored, name
    packed = _Metered(stored, lambda size: None)
    stream = stack.enter_context(codec(packed))
    content = _Metered(stream, lambda size: _check_size(name, size, packed.size))
    return io.BufferedReader(content, 1 << 20), unpacked_name(name)


class _Metered(io.RawIOBase):
    """Counts the bytes that are read, and lets `check` refuse their number."""

    def __init__(self, stream: Any, check: Callable[[int], None]) -> None:
        self._stream, self._check, self.size = stream, check, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.size += (count := int(self._stream.readinto(buffer)))
        self._check(self.size)
        return count


def _check_size(name: str, size: int, packed: int) -> None:
    if size > max(ALWAYS_UNPACKED, GREATEST_RATIO * packed):
        raise InputError(
            f"{name} unpacks to over {ALWAYS_UNPACKED:,} bytes and over {GREATEST_RATIO} times its "
            "size, the most that is read. If that is as it should be, unpack it first."
        )


def _from_zip(stored: io.BufferedReader, name: str, stack: ExitStack) -> tuple[Any, str]:
    if not stored.seekable():
        stored = stack.enter_context(open(copied(stored, name, stack), "rb"))  # noqa: SIM115
    try:
        archive = stack.enter_context(zipfile.ZipFile(stored))
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
        if name.lower().endswith(".zip"):
            raise zipfile.BadZipFile(error) from None
        archive = None
    is_named = name.lower().endswith((".xlsx", ".ods"))
    if archive is None or is_named or _OF_WORKBOOKS & set(archive.namelist()):
        stored.seek(0)
        return stored, name
    tables = [each for each in archive.infolist() if not _NO_TABLE.search(each.filename)]
    if len(tables) != 1:
        held = listed((quoted(each.filename) for each in tables), most=5) or "no table"
        raise InputError(f"{name} holds {held}. Unpack it, and give the file to read.")
    (table,) = tables
    _check_size(name, table.file_size, table.compress_size)
    try:
        member = stack.enter_context(archive.open(table))
    except (RuntimeError, NotImplementedError) as error:  # a password, or a rare method
        raise InputError(f"Cannot unpack {name}: {error}. Unpack it first.") from None
    return io.BufferedReader(_Metered(member, lambda size: None), 1 << 20), table.filename
