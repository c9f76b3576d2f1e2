"""A text file as valid UTF-8 on a disk, which is what DuckDB reads."""

import codecs
import io
import re
import shutil
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path

from sensspec.data.readers.copies import explaining_write_errors
from sensspec.data.readers.engines.database import Database
from sensspec.data.readers.files.opening import OpenedFile
from sensspec.data.readers.text.records import MAX_LINE_LENGTH
from sensspec.errors import InputError, option, quoted

_CHUNK_BYTES = 1 << 20
# R, NumPy, pickle, HDF5, SQLite, Avro, PDF, PNG and 7-Zip.
_BINARY_SIGNATURES = (
    *(b"X\n\0\0", b"RDX3\n", b"\x93NUMPY", b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"),
    *(b"\x89HDF", b"SQLite format", b"Obj\x01", b"%PDF-", b"\x89PNG", b"7z\xbc\xaf"),
)


class TextFile:
    """A text file as valid UTF-8 on disk, which is what DuckDB reads.

    `patterns_found` holds those of the given byte `patterns` that occur in the file. It
    `has_long_line` if a line may be past the size at which DuckDB silently skips a last row.
    """

    def __init__(
        self,
        database: Database,
        file: OpenedFile,
        encoding: str | None,
        patterns: Sequence[bytes] = (),
    ) -> None:
        self.name, self._encoding = file.name, encoding or "UTF-8"
        self.path = (
            file.path if file.path and encoding is None else self._copy_as_utf8(database, file)
        )
        self.patterns_found: set[bytes] = set()
        self.has_long_line = False
        if encoding is None:
            _refuse_binary(self.name, self.path)
        decoder, start, end = codecs.getincrementaldecoder("utf-8")(), 0, b""
        with self.path.open("rb") as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                try:
                    decoder.decode(chunk, final=not stream.peek(1))
                except UnicodeError as error:
                    place = self._place(start + getattr(error, "start", 0))
                    raise self._encoding_error(place) from None
                if b"\0" in chunk:
                    raise InputError(
                        f"{self._place(start + chunk.index(0))} holds a zero byte: the file is "
                        "corrupt, is not text, or needs an encoding such as "
                        f"{option('encoding', 'utf-16')}."
                    )
                self.patterns_found |= {x for x in patterns if x[-1:] in chunk and x in end + chunk}
                halves = (0, _CHUNK_BYTES // 2) if len(chunk) == _CHUNK_BYTES else ()
                self.has_long_line |= any(
                    chunk.find(b"\n", x, x + _CHUNK_BYTES // 2) < 0 for x in halves
                )
                start, end = start + len(chunk), chunk[-8:]

    def lines(self) -> Iterator[str]:
        """Yield each line, ending in "\\n" however it was saved; the last may have no line end."""
        with self.path.open(encoding="utf-8-sig") as stream:
            for number, line in enumerate(
                iter(partial(stream.readline, MAX_LINE_LENGTH + 1), ""), 1
            ):
                if len(line) > MAX_LINE_LENGTH and not line.endswith("\n"):
                    raise InputError(
                        f"{self.name}, line {number} is longer than {MAX_LINE_LENGTH:,} "
                        "characters, the most that is read. The file needs a line for each row."
                    )
                yield line

    def tail_text(self) -> str:
        """Return the last 64 KiB of the file."""
        with self.path.open("rb") as stream:
            stream.seek(max(self.path.stat().st_size - (1 << 16), 0))
            return stream.read().decode(errors="ignore")

    def _copy_as_utf8(self, database: Database, file: OpenedFile) -> Path:
        try:
            # Bytes that do not decode are kept as surrogates, so that their line can be named.
            text = io.TextIOWrapper(file.stream, self._encoding, "surrogateescape", newline="")
        except LookupError:
            raise InputError(
                f"{quoted(self._encoding)} is not a known text encoding. "
                f"Try {option('encoding', 'cp1252')} or {option('encoding', 'utf-16')}."
            ) from None
        path = database.new_file()
        try:
            with (
                explaining_write_errors(),
                path.open("w", encoding="utf-8", errors="surrogatepass", newline="") as copy,
            ):
                shutil.copyfileobj(text, copy, _CHUNK_BYTES)
        except UnicodeError:
            raise self._encoding_error(self.name) from None
        finally:
            text.detach()
        return path

    def _place(self, offset: int) -> str:
        """Name the file and line of a byte offset."""
        with self.path.open(encoding="latin-1", newline="") as stream:
            ends = accumulate(map(len, stream))
            line = next((n for n, end in enumerate(ends, 1) if end > offset), 1)
        return f"{self.name}, line {line}"

    def _encoding_error(self, place: str) -> InputError:
        return InputError(
            f"{place} is not {self._encoding} text. Name the file's encoding, such as "
            f"{option('encoding', 'cp1252')} or {option('encoding', 'utf-16')}, or save it as "
            "UTF-8."
        )


def _refuse_binary(name: str, path: Path) -> None:
    """Refuse a binary file, known by its signature or by its many control bytes.

    UTF-16 has zero bytes too, but a byte-order mark or few other control bytes.
    """
    with path.open("rb") as stream:
        start = stream.read(4096)
    controls = len(re.findall(rb"[\x01-\x08\x0e-\x19\x1c]", start))
    is_plain = b"\0" not in start and start.isascii()
    is_marked = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF8))
    is_known = start.startswith(_BINARY_SIGNATURES)
    if is_known or (not is_plain and not is_marked and controls > max(len(start) // 100, 2)):
        raise InputError(
            f"{name} is a binary file of a kind that is not read. Save the table as CSV, Parquet "
            "or a workbook; or in Python, load it and give the frame as data=."
        )
