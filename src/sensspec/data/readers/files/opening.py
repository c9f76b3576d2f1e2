"""Find and open the input files: expand folders, decompress, detect the format, and decode text."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import shutil
import sys
import zipfile
import zlib
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal, cast
from urllib.parse import unquote

from sensspec.data.readers.copies import (
    STANDARD_INPUT,
    copy_to_temporary_file,
    display_name,
    explaining_write_errors,
    without_compression_suffix,
)
from sensspec.data.readers.engines.database import Database
from sensspec.data.readers.text.sheet import MAX_LINE_LENGTH
from sensspec.errors import InputError, Notice, Stop, listed, option, quoted, suggestion
from sensspec.values.checks import FilePath

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


_PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")

_TEXT_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")
_DATA_SUFFIXES = (
    *(".csv", ".tsv", ".jsonl", ".ndjson", ".xlsx", ".xls", ".ods", ".arrow", ".feather"),
    *(".orc", ".avro", ".dta", ".sav", ".sas7bdat", ".xpt", ".json", *_PARQUET_SUFFIXES),
)
# Formats that keep replaced and deleted rows in their files, by what marks a table's folder.
_VERSIONED_TABLES = {
    "_delta_log": ("a Delta table", "polars.scan_delta"),
    "metadata/*.metadata.json*": ("an Iceberg table", "polars.scan_iceberg"),
    ".hoodie": ("a Hudi table", "Spark"),
    "snapshot/snapshot-*": ("a Paimon table", "Spark"),
}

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

_CHUNK_BYTES = 1 << 20
# R, NumPy, pickle, HDF5, SQLite, Avro, PDF, PNG and 7-Zip.
_BINARY_SIGNATURES = (
    *(b"X\n\0\0", b"RDX3\n", b"\x93NUMPY", b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"),
    *(b"\x89HDF", b"SQLite format", b"Obj\x01", b"%PDF-", b"\x89PNG", b"7z\xbc\xaf"),
)


@dataclass(frozen=True)
class FileListing:
    """The `files` to read, and those of them that are `parquet`."""

    files: list[str]
    parquet: list[str]
    warnings: tuple[Notice, ...]


def list_files(paths: Sequence[str | os.PathLike[str]]) -> FileListing:
    """Expand paths into the files to read. None is left out quietly, and none is read twice.

    A folder stands for the Parquet files under it, or else for its part files in CSV or JSON.
    """
    seen: dict[object, str] = {}
    files: list[str] = []
    parquet: list[str] = []
    skipped: list[str] = []
    named: list[str] = []
    for path in [os.fspath(each) for each in paths]:
        if path == STANDARD_INPUT or not os.path.isdir(path):
            _refuse_duplicate_path(path, seen)
            files.append(path)
            if path != STANDARD_INPUT and os.path.isfile(path) and _is_parquet(path):
                named.append(path)
            continue
        if table := _enclosing_versioned_table(Path(path)):
            raise InputError(table)
        every = list(_walk(path, seen))
        inside = [x for x in every if not os.path.isfile(x) or os.path.getsize(x)]
        own = [
            x
            for x in every
            if Path(x).suffix.lower() in _PARQUET_SUFFIXES or _is_parquet_without_suffix(x)
        ]
        parquet += own
        if not (own := own or [file for file in inside if _is_text_part(file, path)]):
            raise InputError(
                f"The folder {path} has no Parquet files, and no parts such as Spark writes. Name "
                "other files one by one."
            )
        for file in own:
            _refuse_duplicate_path(file, seen)
        files += own
        skipped += sorted(set(inside).difference(own))
    warnings = []
    if skipped:
        warnings.append(_skipped_files_notice(skipped))
    folders = dict.fromkeys(Path(path).parent for path in named)
    if table := next(filter(None, map(_enclosing_versioned_table, folders)), None):
        headline = (
            "These files belong to a table with versions, and may hold rows that it replaced."
        )
        warnings.append(Stop("versioned_table", table, headline))
    return FileListing(files, named + parquet, tuple(warnings))


def _skipped_files_notice(files: Sequence[str]) -> Notice:
    """Warn of a folder's files that are not read. It is a stop only if one may hold rows."""
    data = [
        x for x in files if Path(without_compression_suffix(x)).suffix.lower() in _DATA_SUFFIXES
    ]
    names = listed(data or files, most=3)
    message = f"A folder stands for its Parquet files, or else its parts, and not for {names}."
    if not data:
        return Notice("files_skipped", message)
    advice = "If those hold cases too, save all the files in one format and name them one by one."
    return Stop("files_skipped", f"{message} {advice}")


def _walk(folder: str, seen: dict[object, str]) -> Iterator[str]:
    """Yield the files under a folder in order, following links."""
    _refuse_duplicate_path(folder, seen)
    if table := _versioned_table_message(Path(folder)):
        raise InputError(table)
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}.") from None
    for name in names:
        path = os.path.join(folder, name)
        # Spark and others keep unfinished output and logs under such names; `_day=1` is data.
        if name.startswith(".") or (name.startswith("_") and "=" not in name):
            continue
        if not os.path.exists(path):
            raise InputError(f"{path} is a link that leads nowhere. Correct it, or remove it.")
        yield from _walk(path, seen) if os.path.isdir(path) else [path]


def _refuse_duplicate_path(path: str, seen: dict[object, str]) -> None:
    """Refuse a file or folder that was `seen` already under any name, and record it."""
    try:
        status = os.fstat(0) if path == STANDARD_INPUT else os.stat(path)
    except OSError:
        return  # opening it will say what is wrong
    # Some network file systems number no file.
    identity = (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)
    if identity in seen:
        also = "" if seen[identity] == path else f", also as {seen[identity]}"
        raise InputError(
            f"{path} is given twice{also}, so its rows would count twice. Give it once."
        )
    seen[identity] = path


def _is_parquet(path: str) -> bool:
    with open_file(path) as file:
        return file.format == "parquet" and file.path is not None


def _is_parquet_without_suffix(path: str) -> bool:
    """Recognise Hive's files, which have no suffix. One with a suffix may be a stale `.bak`."""
    with suppress(InputError):
        return not Path(path).suffix and os.path.isfile(path) and _is_parquet(path)
    return False


def _is_text_part(path: str, folder: str) -> bool:
    """Return whether a file is one part of a data set in CSV or JSON, as Spark writes them."""
    name = Path(without_compression_suffix(path))
    is_part = name.name.startswith("part") or partition_columns(os.path.relpath(path, folder))
    return bool(is_part) and name.suffix.lower() in _TEXT_SUFFIXES


def partition_columns(path: FilePath) -> dict[str, str | None]:
    """Return the columns that Hive-style folders, such as `country=NL`, give a file."""
    pairs = (part.partition("=") for part in Path(path).parts[:-1] if "=" in part[1:])
    return {
        unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, _, value in pairs
    }


def _enclosing_versioned_table(folder: Path) -> str | None:
    """Return the message for a versioned table at or above this folder, or None."""
    folder = folder.resolve()
    return next(filter(None, map(_versioned_table_message, [folder, *folder.parents])), None)


def _versioned_table_message(folder: Path) -> str | None:
    """Return what to tell the user if this is the folder of a versioned table, or None."""
    for mark, (kind, reader) in _VERSIONED_TABLES.items():
        if any(folder.glob(mark)):
            return (
                f"{folder} is {kind}, whose files also hold the rows that were overwritten or "
                f"deleted. Read its current version with {reader}, and write that to a Parquet "
                "file, or in Python give the frame as data=."
            )
    return None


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

    def tail_text(self, size: int = 1 << 16) -> str:
        """Return the text of the last `size` bytes of the file."""
        with self.path.open("rb") as stream:
            stream.seek(max(self.path.stat().st_size - size, 0))
            return stream.read().decode(errors="ignore")

    def _copy_as_utf8(self, database: Database, file: OpenedFile) -> Path:
        """Decode the file from its encoding, and return the path of a copy in UTF-8."""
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
