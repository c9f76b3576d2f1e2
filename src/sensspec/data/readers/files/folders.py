"""Which files the given paths stand for. None is left out quietly, and none is read twice."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from sensspec.data.readers.copies import STANDARD_INPUT, unpacked_name
from sensspec.data.readers.files.opening import opened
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
class Listing:
    """The `files` to read, of which these are `parquet`."""

    files: list[str]
    parquet: list[str]
    warnings: tuple[Notice, ...]


def list_files(paths: Sequence[str | os.PathLike[str]]) -> Listing:
    """A folder stands for the Parquet files under it, or else for its parts in text."""
    seen: dict[object, str] = {}
    files: list[str] = []
    parquet: list[str] = []
    skipped: list[str] = []
    named: list[str] = []
    for path in [os.fspath(each) for each in paths]:
        if path == STANDARD_INPUT or not os.path.isdir(path):
            _check_new(path, seen)
            files.append(path)
            if path != STANDARD_INPUT and os.path.isfile(path) and _is_parquet(path):
                named.append(path)
            continue
        if table := _table_around(Path(path)):
            raise InputError(table)
        every = list(_walk(path, seen))
        inside = [x for x in every if not os.path.isfile(x) or os.path.getsize(x)]
        own = [x for x in every if Path(x).suffix.lower() in _PARQUET_SUFFIXES or _is_unnamed(x)]
        parquet += own
        if not (own := own or [file for file in inside if _is_text_part(file, path)]):
            raise InputError(
                f"The folder {path} has no Parquet files, and no parts such as Spark writes. Name "
                "other files one by one."
            )
        for file in own:
            _check_new(file, seen)
        files += own
        skipped += sorted(set(inside).difference(own))
    warnings = []
    if skipped:
        warnings.append(_about_skipped(skipped))
    folders = dict.fromkeys(Path(path).parent for path in named)
    if table := next(filter(None, map(_table_around, folders)), None):
        headline = (
            "These files belong to a table with versions, and may hold rows that it replaced."
        )
        warnings.append(Stop("versioned_table", table, headline))
    return Listing(files, named + parquet, tuple(warnings))


def _about_skipped(files: Sequence[str]) -> Notice:
    """Only a file that may hold rows is a reason to stop."""
    data = [x for x in files if Path(unpacked_name(x)).suffix.lower() in _DATA_SUFFIXES]
    names = listed(data or files, most=3)
    message = f"A folder stands for its Parquet files, or else its parts, and not for {names}."
    if not data:
        return Notice("files_skipped", message)
    advice = "If those hold cases too, save all the files in one format and name them one by one."
    return Stop("files_skipped", f"{message} {advice}")


def _walk(folder: str, seen: dict[object, str]) -> Iterator[str]:
    """The files under a folder in order, through links too."""
    _check_new(folder, seen)
    if table := _table_at(Path(folder)):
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


def _check_new(path: str, seen: dict[object, str]) -> None:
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
    with opened(path) as file:
        return file.format == "parquet" and file.path is not None


def _is_unnamed(path: str) -> bool:
    """Hive gives its files no suffix. One with another, such as `.bak`, may be a stale copy."""
    with suppress(InputError):
        return not Path(path).suffix and os.path.isfile(path) and _is_parquet(path)
    return False


def _is_text_part(path: str, folder: str) -> bool:
    name = Path(unpacked_name(path))
    is_part = name.name.startswith("part") or partition_of(os.path.relpath(path, folder))
    return bool(is_part) and name.suffix.lower() in _TEXT_SUFFIXES


def partition_of(path: FilePath) -> dict[str, str | None]:
    """The columns that a file's folders give it, such as `country=NL`."""
    pairs = (part.partition("=") for part in Path(path).parts[:-1] if "=" in part[1:])
    return {
        unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, _, value in pairs
    }


def _table_around(folder: Path) -> str | None:
    folder = folder.resolve()
    return next(filter(None, map(_table_at, [folder, *folder.parents])), None)


def _table_at(folder: Path) -> str | None:
    """What to tell the user, if this is the folder of a table with versions."""
    for mark, (kind, reader) in _VERSIONED_TABLES.items():
        if any(folder.glob(mark)):
            return (
                f"{folder} is {kind}, whose files also hold the rows that were overwritten or "
                f"deleted. Read its current version with {reader}, and write that to a Parquet "
                "file, or in Python give the frame as data=."
            )
    return None
