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

from sensspec.data.readers.copies import copy_to_temporary_file, without_compression_suffix
from sensspec.errors import InputError, listed, quoted

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZIP_SIGNATURE = b"PK\x03\x04"
# A file is refused as a decompression bomb only if it passes both of these limits.
ALWAYS_ALLOWED_BYTES, MAX_COMPRESSION_RATIO = 1_000_000_000, 200
CORRUPTION_ERRORS = (
    EOFError,
    zlib.error,
    gzip.BadGzipFile,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
)

# By the signature that starts a file.
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}
_NON_DATA_MEMBER = re.compile(
    r"(?i)(^|/)([._]|readme|licen[cs]e|index$)|\.(md|pdf|html?|names|docx?)$|/$"
)


def _decompress(stored: io.BufferedReader, name: str, stack: ExitStack) -> tuple[Any, str]:
    """Return the decompressed content of a file, and the name that tells its format."""
    start = stored.peek(10)
    if start.startswith(ZIP_SIGNATURE):
        return _open_zip_member(stored, name, stack)
    codec = next((each for mark, each in _DECOMPRESSORS.items() if start.startswith(mark)), None)
    if codec is None:
        return stored, name
    packed = _CountingReader(stored, lambda size: None)
    stream = stack.enter_context(codec(packed))
    content = _CountingReader(
        stream, lambda size: _check_decompressed_size(name, size, packed.size)
    )
    return io.BufferedReader(content, 1 << 20), without_compression_suffix(name)


class _CountingReader(io.RawIOBase):
    """A stream that counts the bytes read, and lets `check` refuse their number."""

    def __init__(self, stream: Any, check: Callable[[int], None]) -> None:
        self._stream, self._check, self.size = stream, check, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.size += (count := int(self._stream.readinto(buffer)))
        self._check(self.size)
        return count


def _check_decompressed_size(name: str, size: int, packed: int) -> None:
    if size > max(ALWAYS_ALLOWED_BYTES, MAX_COMPRESSION_RATIO * packed):
        raise InputError(
            f"{name} unpacks to over {ALWAYS_ALLOWED_BYTES:,} bytes and over "
            f"{MAX_COMPRESSION_RATIO} times its size, the most that is read. If that is as it "
            "should be, unpack it first."
        )


def _open_zip_member(stored: io.BufferedReader, name: str, stack: ExitStack) -> tuple[Any, str]:
    """Return the one data file in a zip archive and its name. A workbook is returned as it is."""
    if not stored.seekable():
        copy = copy_to_temporary_file(stored, name, stack)
        stored = stack.enter_context(open(copy, "rb"))  # noqa: SIM115
    try:
        archive = stack.enter_context(zipfile.ZipFile(stored))
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
        if name.lower().endswith(".zip"):
            raise zipfile.BadZipFile(error) from None
        archive = None
    is_named = name.lower().endswith((".xlsx", ".ods"))
    if archive is None or is_named or _WORKBOOK_MEMBERS & set(archive.namelist()):
        stored.seek(0)
        return stored, name
    tables = [each for each in archive.infolist() if not _NON_DATA_MEMBER.search(each.filename)]
    if len(tables) != 1:
        held = listed((quoted(each.filename) for each in tables), most=5) or "no table"
        raise InputError(f"{name} holds {held}. Unpack it, and give the file to read.")
    (table,) = tables
    _check_decompressed_size(name, table.file_size, table.compress_size)
    try:
        member = stack.enter_context(archive.open(table))
    except (RuntimeError, NotImplementedError) as error:  # a password, or a rare method
        raise InputError(f"Cannot unpack {name}: {error}. Unpack it first.") from None
    return io.BufferedReader(_CountingReader(member, lambda size: None), 1 << 20), table.filename
