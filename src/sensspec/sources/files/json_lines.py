"""JSON Lines: an object on each line, whose keys are the columns."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from sensspec.errors import InputError, quoted
from sensspec.sources.files.blocks import Cell, Sheet, in_blocks
from sensspec.sources.files.header import absent, holds, positions
from sensspec.sources.files.text import Text
from sensspec.sources.names import check_roles_apart
from sensspec.sources.request import Column

_MOST_KEYS_LISTED = 1_000


def read_json_lines(text: Text, columns: Sequence[Column]) -> Sheet:
    wanted = list(dict.fromkeys(column.name for column in columns))
    found = {name: index for index, name in enumerate(wanted)}
    return Sheet(text.name, wanted, found, in_blocks(_rows(text, wanted, columns)))


def _rows(
    text: Text, wanted: Sequence[str], columns: Sequence[Column]
) -> Iterator[tuple[int, list[Cell]]]:
    """A key that a line lacks is a missing value; one that every line lacks is an error."""
    seen: dict[str, None] = {}

    @lru_cache(maxsize=256)
    def matching(keys: tuple[str, ...]) -> list[str | None]:
        present = [name for name in wanted if holds(keys, [name])]
        seen.update(dict.fromkeys(keys if len(seen) < _MOST_KEYS_LISTED else present))
        found = positions(keys, present, _place(text))
        check_roles_apart({c: found[c.name] for c in columns if c.name in found})
        return [keys[found[name]] if name in found else None for name in wanted]

    for line in text.lines():
        if line.isspace():
            continue
        record = _record(line, text)
        row = [None if key is None else record[key] for key in matching(tuple(record))]
        for name, cell in zip(wanted, row, strict=True):
            if isinstance(cell, (list, dict)):
                raise InputError(
                    f"{_place(text)}: column {quoted(name)} holds {quoted(json.dumps(cell))}, "
                    "where a single label or number is needed."
                )
        yield text.line - 1, row
    if not holds(list(seen), wanted):
        raise absent(text.name, [list(seen)], wanted)


def _record(line: str, text: Text) -> dict[str, Any]:
    fault = ""
    try:
        record = json.loads(line)
        if isinstance(record, dict):
            return record
    except (ValueError, RecursionError):
        if text.line - 1 == text.unended_line:
            fault = " The file ends here, and may be truncated."
    raise InputError(
        f"{_place(text)} is not a JSON object: {quoted(line.strip())}.{fault} "
        "JSON Lines has one whole object on each line."
    )


def _place(text: Text) -> str:
    return f"{text.name}, line {text.line - 1}"
