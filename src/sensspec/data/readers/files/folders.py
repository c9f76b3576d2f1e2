"""Which files the given paths stand for. None is left out quietly, and none is read twice."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from sensspec.data.readers.copies import STANDARD_INPUT, without_compression_suffix
from sensspec.data.readers.files.opening import open_file
from sensspec.errors import InputError, Notice, Stop, listed
from sensspec.values.checks import FilePath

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
            raise InputError(f"{path} is a link that leads nowhere. Mend it, or remove it.")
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
