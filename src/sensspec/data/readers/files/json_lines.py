"""JSON Lines: an object on each line, whose paths are columns. A cell is a value's JSON text."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from typing import Any

from sensspec.data.columns import Column
from sensspec.data.readers.copies import writing
from sensspec.data.readers.engines.database import Database, literal, path_literal
from sensspec.data.readers.files.folders import partition_of
from sensspec.data.readers.files.json_documents import is_document, records_of
from sensspec.data.readers.files.opening import Opened
from sensspec.data.readers.files.text_file import TextFile
from sensspec.data.readers.names import PREVIEWED
from sensspec.data.readers.nested import DEEPEST, flattened, too_deep
from sensspec.data.readers.text.cells import is_number
from sensspec.data.readers.text.header import absent, fold_name, holds, positions
from sensspec.data.readers.text.records import LONGEST_LINE
from sensspec.data.readers.text.sheet import Sheet
from sensspec.data.request import Request
from sensspec.errors import InputError, quoted
from sensspec.values.labels import fold

_MOST_LAYOUTS = 10_000
_LONGEST = 4 * LONGEST_LINE  # in bytes
# Half of a character, as is left where text was cut through an emoji. DuckDB refuses it.
_LONE_SURROGATE = re.compile(
    r"(\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\[^u])|\\u[dD][89a-fA-F]\w\w"
)


class JsonSheet(Sheet):
    """A key that a line lacks is a missing value; one that every line lacks is an error."""

    loose = False

    def __init__(self, database: Database, file: Opened, request: Request) -> None:
        marks = [b"\xef\xbb\xbf", b"\r", b"\\ud", b"\\uD"]
        self._text = text = TextFile(database, file, request.encoding, marks)
        columns = list(request.columns)
        places = {column: at for at, column in enumerate(columns)}
        super().__init__(database, text.name, [column.name for column in columns], places)
        self._path, self.size = text.path, text.path.stat().st_size
        self._folders = {fold_name(key): value for key, value in partition_of(file.name).items()}
        wanted = [column.name for column in columns if fold_name(column.name) not in self._folders]
        lines: Iterable[str] | None = text.lines() if text.marks else None
        if is_document(text) and (table := records_of(text, wanted)) is not None:
            self.unit, lines = "record", (json.dumps(record) + "\n" for record in table)
        else:
            _check_depth(text)
        if lines is not None:
            self._path = database.new_file()
            with writing(), self._path.open("w", encoding="utf-8", newline="") as copy:
                for line in lines:
                    copy.write(_LONE_SURROGATE.sub(lambda found: found[1] or "\ufffd", line))
        self._pointers: dict[Column, dict[str, bool]] = {column: {} for column in columns}
        self._find_keys()

    def _objects(self, *, numbered: bool) -> str:
        scan = (
            f"read_ndjson_objects({path_literal(self._path)}, compression = 'uncompressed', "
            f"ignore_errors = true, hive_partitioning = false, maximum_object_size = {_LONGEST})"
        )
        return f"(SELECT json, ordinality AS row FROM {scan} WITH ORDINALITY)" if numbered else scan

    def _find_keys(self) -> None:
        """Each line may spell the names in its own way."""
        keys = "CASE WHEN json_type(json) = 'OBJECT' THEN json_keys(json) END"
        query = f"SELECT {keys}, min(row) FROM {self._objects(numbered=True)} GROUP BY 1 ORDER BY 2"
        seen: dict[str, None] = {}
        for names, row in self.database.fetch(query):
            if names is None:
                raise self._not_an_object(row)
            seen |= dict.fromkeys(names if len(seen) < _MOST_LAYOUTS else ())
            present = [column for column in self._pointers if holds(names, [column.name])]
            for column, at in positions(names, present, partial(self.place, row)).items():
                self._pointers[column][_pointer([names[at]])] = names[at].strip() == column.name
        for column, pointers in self._pointers.items():
            steps = column.name.split(".")
            # A key may hold dots too, so the path is tried with its first steps as one key.
            for cut in () if pointers else range(1, len(steps)):
                pointer = _pointer([".".join(steps[:cut]), *steps[cut:]])
                query = f"FROM {self._objects(numbered=False)} WHERE json_exists(json, {pointer})"
                if self.database.fetch(f"SELECT 1 {query} LIMIT 1"):
                    pointers[pointer] = True
            if not pointers and fold_name(column.name) not in self._folders:
                query = f"SELECT json::VARCHAR FROM {self._objects(numbered=False)} LIMIT 20"
                first = (_flat(line, self.name) for (line,) in self.database.fetch(query))
                paths = [path for record in first for path in record]
                known = [name for name in dict.fromkeys([*paths, *seen]) if name != column.name]
                raise absent(self.name, [known], [column.name])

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
            folder = self._folders.get(fold_name(column.name))
            is_typed = (column.is_label or column.is_number) and is_number(folder)
            otherwise = json.dumps(fold(str(folder)) if is_typed else folder)
            picks.append(f"coalesce({', '.join([*values, literal(otherwise)])}) AS {cell}")
        return f"(SELECT *, {', '.join(picks)} FROM {self._objects(numbered=numbered)})"

    def line(self, row: int) -> int:
        if self.unit == "record":
            return row
        filled = (number for number, line in enumerate(self._text.lines(), 1) if not line.isspace())
        return next(islice(filled, row - 1, None))


def _check_depth(text: TextFile) -> None:
    """Look for a run of opening brackets, before DuckDB spends memory on each level."""
    alike, others = bytes.maketrans(b"{}", b"[]"), bytes(set(range(256)) - set(b"[]{}\n"))
    with text.path.open("rb") as stream:
        for chunk in iter(partial(stream.read, 1 << 22), b""):
            if b"[" * (DEEPEST + 1) in chunk.translate(alike, others):
                raise too_deep(text.name)


def _pointer(steps: Sequence[str]) -> str:
    return literal("".join("/" + step.replace("~", "~0").replace("/", "~1") for step in steps))


def _flat(line: str, name: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except RecursionError:
        raise too_deep(name) from None
    except ValueError:
        return {}  # the reader will name the line
    return flattened(record) if isinstance(record, dict) else {}


def first_records(
    database: Database, file: Opened, encoding: str | None, wanted: Sequence[str]
) -> list[dict[str, Any]]:
    text = TextFile(database, file, encoding)
    if is_document(text) and (table := records_of(text, wanted)) is not None:
        return [flattened(record) for record in table[:PREVIEWED]]
    return [_flat(line, text.name) for line in islice(text.lines(), PREVIEWED)]
