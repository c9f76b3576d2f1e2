"""Read JSON Lines, and JSON documents that hold a table. Each path in a record is a column.

DuckDB reads JSON Lines. A document is parsed by `json`, and its table is written out as JSON Lines.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, TypeAlias

from sensspec.data.columns import Column
from sensspec.data.readers.column_names import (
    MAX_DEPTH,
    PREVIEW_ROWS,
    flatten_record,
    has_names,
    header_positions,
    missing_column_error,
    normalized_name,
    too_deep_error,
)
from sensspec.data.readers.copies import explaining_write_errors
from sensspec.data.readers.engines.database import Database, path_literal, sql_literal
from sensspec.data.readers.files.opening import OpenedFile, TextFile, partition_columns
from sensspec.data.readers.text.cells import is_number
from sensspec.data.readers.text.sheet import MAX_LINE_LENGTH, Sheet
from sensspec.data.request import Request
from sensspec.errors import InputError, listed, quoted
from sensspec.values.labels import normalized

_MAX_KEYS_REMEMBERED = 10_000
_MAX_OBJECT_BYTES = 4 * MAX_LINE_LENGTH
# Half of a character, as is left where text was cut through an emoji. DuckDB refuses it.
_LONE_SURROGATE = re.compile(
    r"(\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\[^u])|\\u[dD][89a-fA-F]\w\w"
)

_MAX_DOCUMENT_BYTES = 200_000_000
_Record: TypeAlias = dict[str, Any]


class JsonSheet(Sheet):
    """The records of a JSON or JSON Lines file. Each cell is the JSON text of a value.

    A key that a record lacks is a missing value; one that every record lacks is an error.
    """

    uses_text_rules = False

    def __init__(self, database: Database, file: OpenedFile, request: Request) -> None:
        # A byte-order mark, carriage returns and escaped surrogates call for a rewritten copy.
        patterns = [b"\xef\xbb\xbf", b"\r", b"\\ud", b"\\uD"]
        self._text = text = TextFile(database, file, request.encoding, patterns)
        columns = list(request.columns)
        places = {column: at for at, column in enumerate(columns)}
        super().__init__(database, text.name, [column.name for column in columns], places)
        self._path, self.size = text.path, text.path.stat().st_size
        self._folders = {
            normalized_name(key): value for key, value in partition_columns(file.name).items()
        }
        wanted = [
            column.name for column in columns if normalized_name(column.name) not in self._folders
        ]
        lines: Iterable[str] | None = text.lines() if text.patterns_found else None
        if (table := _document_records(text, wanted)) is not None:
            self.unit, lines = "record", (json.dumps(record) + "\n" for record in table)
        else:
            _check_line_depth(text)
        if lines is not None:
            self._path = database.new_file()
            with (
                explaining_write_errors(),
                self._path.open("w", encoding="utf-8", newline="") as copy,
            ):
                for line in lines:
                    copy.write(_LONE_SURROGATE.sub(lambda found: found[1] or "\ufffd", line))
        self._pointers: dict[Column, dict[str, bool]] = {column: {} for column in columns}
        self._find_keys()

    def _objects_sql(self, *, numbered: bool) -> str:
        scan = (
            f"read_ndjson_objects({path_literal(self._path)}, compression = 'uncompressed', "
            "ignore_errors = true, hive_partitioning = false, "
            f"maximum_object_size = {_MAX_OBJECT_BYTES})"
        )
        return f"(SELECT json, ordinality AS row FROM {scan} WITH ORDINALITY)" if numbered else scan

    def _find_keys(self) -> None:
        """Find the JSON pointers of each column, as each line may spell the names differently."""
        keys = "CASE WHEN json_type(json) = 'OBJECT' THEN json_keys(json) END"
        query = (
            f"SELECT {keys}, min(row) FROM {self._objects_sql(numbered=True)} GROUP BY 1 ORDER BY 2"
        )
        seen: dict[str, None] = {}
        for names, row in self.database.fetch(query):
            if names is None:
                raise self._not_an_object(row)
            seen |= dict.fromkeys(names if len(seen) < _MAX_KEYS_REMEMBERED else ())
            present = [column for column in self._pointers if has_names(names, [column.name])]
            for column, at in header_positions(names, present, partial(self.place, row)).items():
                self._pointers[column][_json_pointer([names[at]])] = (
                    names[at].strip() == column.name
                )
        for column, pointers in self._pointers.items():
            steps = column.name.split(".")
            # A key may hold dots too, so the path is tried with its first steps as one key.
            for cut in () if pointers else range(1, len(steps)):
                pointer = _json_pointer([".".join(steps[:cut]), *steps[cut:]])
                query = (
                    f"FROM {self._objects_sql(numbered=False)} WHERE json_exists(json, {pointer})"
                )
                if self.database.fetch(f"SELECT 1 {query} LIMIT 1"):
                    pointers[pointer] = True
            if not pointers and normalized_name(column.name) not in self._folders:
                query = f"SELECT json::VARCHAR FROM {self._objects_sql(numbered=False)} LIMIT 20"
                first = (_flatten_line(line, self.name) for (line,) in self.database.fetch(query))
                paths = [path for record in first for path in record]
                known = [name for name in dict.fromkeys([*paths, *seen]) if name != column.name]
                raise missing_column_error(self.name, [known], [column.name])

    def _not_an_object(self, row: int) -> InputError:
        line = next(islice(self._text.lines(), self.line(row) - 1, None))
        cut = "" if line.endswith("\n") else " The file ends here, and may be truncated."
        return InputError(
            f"{self.place(row)} is not a JSON object: {quoted(line.strip())}.{cut} "
            "JSON Lines has one whole object on each line."
        )

    def scan(self, *, numbered: bool) -> str:
        picks = []
        for (column, pointers), cell in zip(self._pointers.items(), self.cells, strict=True):
            exact_first = sorted(pointers, key=lambda pointer: not pointers[pointer])
            values = [f"json_extract(json, {pointer})::VARCHAR" for pointer in exact_first]
            folder = self._folders.get(normalized_name(column.name))
            is_typed = (column.is_label or column.is_number) and is_number(folder)
            otherwise = json.dumps(normalized(str(folder)) if is_typed else folder)
            picks.append(f"coalesce({', '.join([*values, sql_literal(otherwise)])}) AS {cell}")
        return f"(SELECT *, {', '.join(picks)} FROM {self._objects_sql(numbered=numbered)})"

    def line(self, row: int) -> int:
        if self.unit == "record":
            return row
        filled = (number for number, line in enumerate(self._text.lines(), 1) if not line.isspace())
        return next(islice(filled, row - 1, None))


def _check_line_depth(text: TextFile) -> None:
    """Refuse a long run of opening brackets, before DuckDB spends memory on each level."""
    alike, others = bytes.maketrans(b"{}", b"[]"), bytes(set(range(256)) - set(b"[]{}\n"))
    with text.path.open("rb") as stream:
        for chunk in iter(partial(stream.read, 1 << 22), b""):
            if b"[" * (MAX_DEPTH + 1) in chunk.translate(alike, others):
                raise too_deep_error(text.name)


def _json_pointer(steps: Sequence[str]) -> str:
    """Return the JSON Pointer (RFC 6901) of a path, as an SQL literal."""
    return sql_literal("".join("/" + step.replace("~", "~0").replace("/", "~1") for step in steps))


def _flatten_line(line: str, name: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except RecursionError:
        raise too_deep_error(name) from None
    except ValueError:
        return {}  # the reader will name the line
    return flatten_record(record) if isinstance(record, dict) else {}


def first_json_records(
    database: Database, file: OpenedFile, encoding: str | None, wanted: Sequence[str]
) -> list[dict[str, Any]]:
    """Return the first records of a file, flattened."""
    text = TextFile(database, file, encoding)
    if (table := _document_records(text, wanted)) is not None:
        return [flatten_record(record) for record in table[:PREVIEW_ROWS]]
    return [_flatten_line(line, text.name) for line in islice(text.lines(), PREVIEW_ROWS)]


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
