"""JSON Lines: an object on each line, whose keys are the columns. A cell is a value's JSON text."""

import re
from functools import partial
from itertools import islice

from sensspec.data.columns import Column
from sensspec.data.readers.engines.database import Database, literal, path_literal, writing
from sensspec.data.readers.files.opening import Opened
from sensspec.data.readers.files.text_file import TextFile
from sensspec.data.readers.text.header import absent, holds, positions
from sensspec.data.readers.text.records import LONGEST_LINE
from sensspec.data.readers.text.sheet import Sheet
from sensspec.data.request import Request
from sensspec.errors import InputError, quoted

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
        if text.marks:
            self._path = database.new_file()
            with writing(), self._path.open("w", encoding="utf-8", newline="") as copy:
                for line in text.lines():
                    copy.write(_LONE_SURROGATE.sub(lambda found: found[1] or "\ufffd", line))
        self._keys: dict[Column, dict[str, None]] = {column: {} for column in columns}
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
            present = [column for column in self._keys if holds(names, [column.name])]
            for column, at in positions(names, present, partial(self.place, row)).items():
                self._keys[column][names[at]] = None
        if not all(self._keys.values()):
            raise absent(self.name, [list(seen)], self.header)

    def _not_an_object(self, row: int) -> InputError:
        line = next(islice(self._text.lines(), self.line(row) - 1, None))
        cut = "" if line.endswith("\n") else " The file ends here, and may be truncated."
        return InputError(
            f"{self.place(row)} is not a JSON object: {quoted(line.strip())}.{cut} "
            "JSON Lines has one whole object on each line."
        )

    def scan(self, *, numbered: bool) -> str:
        picks = []
        for (column, keys), cell in zip(self._keys.items(), self.cells, strict=True):
            exact_first = sorted(keys, key=lambda key: key.strip() != column.name.strip())
            escaped = (key.replace("~", "~0").replace("/", "~1") for key in exact_first)
            values = ", ".join(f"json_extract(json, {literal('/' + x)})::VARCHAR" for x in escaped)
            picks.append(f"coalesce({values}, 'null') AS {cell}")
        return f"(SELECT *, {', '.join(picks)} FROM {self._objects(numbered=numbered)})"

    def line(self, row: int) -> int:
        filled = (number for number, line in enumerate(self._text.lines(), 1) if not line.isspace())
        return next(islice(filled, row - 1, None))
