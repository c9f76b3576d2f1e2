"""One JSON document that holds a table, written out as JSON Lines."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

from sensspec.data.readers.files.text_file import TextFile
from sensspec.data.readers.names import PREVIEW_ROWS
from sensspec.data.readers.nested import MAX_DEPTH, flatten_record, too_deep_error
from sensspec.data.readers.text.header import has_names
from sensspec.data.readers.text.records import MAX_LINE_LENGTH
from sensspec.errors import InputError, listed, quoted

_MAX_DOCUMENT_BYTES = 200_000_000
_Record: TypeAlias = dict[str, Any]


def _is_document(text: TextFile) -> bool:
    """Tell one JSON document from JSON Lines, which has a whole object on a line and then more."""
    with text.path.open(encoding="utf-8-sig") as stream:
        first = next(
            (x for x in iter(partial(stream.readline, MAX_LINE_LENGTH), "") if x.strip()), ""
        )
        first, more = first.strip(), bool(stream.read(1 << 16).strip())
    if first.endswith("}") and first.startswith("{"):
        return not more
    is_cut_line = more and re.fullmatch(r'\{\s*"[^\[{]*[^,]', first)
    return first.startswith(("[", "{")) and not is_cut_line


def _document_records(text: TextFile, wanted: Sequence[str]) -> list[_Record] | None:
    """Return the records of the one table in a JSON document that has the wanted names.

    With no names, take the longest table. Return None if the file is to be read as JSON Lines.
    """
    if not _is_document(text):
        return None
    if text.path.stat().st_size > _MAX_DOCUMENT_BYTES:
        raise InputError(
            f"{text.name} is one JSON document of over {_MAX_DOCUMENT_BYTES:,} bytes, the most "
            "that is read. Save it as JSON Lines, which has no limit."
        )
    try:
        document = json.loads(text.path.read_text("utf-8-sig"))
    except RecursionError:
        raise too_deep_error(text.name) from None
    except ValueError as error:
        if not text.name.lower().endswith((".jsonl", ".ndjson")) and "Extra data" not in str(error):
            fault = f"{text.name} is not valid JSON, and may be truncated"
            raise InputError(f"{fault}: {error}.") from None
        return None
    _check_document_depth(document, text.name)
    tables = dict(_candidate_tables(document, ""))
    if isinstance(document, list) and document and not tables:
        raise InputError(f"{text.name} has no names for its columns. Save each row as an object.")
    fitting = {
        path: table for path, table in tables.items() if table and _table_has_names(table, wanted)
    }
    if len(fitting) > 1 and wanted:
        raise InputError(
            f"{text.name} has these columns in the tables {listed(map(quoted, fitting))}. Save "
            "the one to read as a file of its own."
        )
    if (
        not fitting
        and isinstance(document, dict)
        and (not tables or _table_has_names([document], wanted))
    ):
        return None
    return max((fitting or tables).values(), key=len, default=[])


def _check_document_depth(document: Any, name: str) -> None:
    level = [document] if isinstance(document, dict | list) else []
    for _ in range(MAX_DEPTH):
        inner = (each.values() if isinstance(each, dict) else each for each in level)
        if not (level := [x for values in inner for x in values if isinstance(x, dict | list)]):
            return
    raise too_deep_error(name)


def _table_has_names(table: Sequence[_Record], wanted: Sequence[str]) -> bool:
    return has_names(
        [path for record in table[:PREVIEW_ROWS] for path in flatten_record(record)], wanted
    )


def _candidate_tables(value: Any, path: str) -> Iterator[tuple[str, list[_Record]]]:
    """Yield the path and records of each way to read a value, or a value under it, as a table.

    These are an array of objects, an object of equally long arrays, and the "split", "columns" and
    "index" orients of pandas' `to_json`.
    """
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        yield path, value
    if not isinstance(value, dict) or not value:
        return
    columns: Any = value.get("columns")
    rows: Any = value.get("data")
    is_split = isinstance(columns, list) and isinstance(rows, list)  # one of pandas' forms
    if is_split and all(isinstance(row, list) and len(row) == len(columns) for row in rows):
        yield path, [dict(zip(map(str, columns), row, strict=True)) for row in rows]
        return
    parts = list(value.values())
    lists = {key: part for key, part in value.items() if isinstance(part, list)}
    if len(lists) > 1 and len(set(map(len, lists.values()))) == 1:
        if not any(isinstance(cell, dict) for part in lists.values() for cell in part[:1]):
            rows = zip(*lists.values(), strict=True)
            yield path, [dict(zip(lists, row, strict=True)) for row in rows]
    elif all(isinstance(part, dict) for part in parts):
        keys = dict.fromkeys(key for part in parts for key in part)
        if len(keys) * len(parts) <= 10 * sum(map(len, parts)):  # pandas' "columns"
            table = [{"index": k, **{c: x.get(k) for c, x in value.items()}} for k in keys]
            yield f"{path} by column", table
        yield f"{path} by row", [{"index": key, **part} for key, part in value.items()]
    for key, part in value.items():
        if isinstance(part, list) or (isinstance(part, dict) and len(value) <= 100):
            yield from _candidate_tables(part, f"{path}.{key}".lstrip("."))
