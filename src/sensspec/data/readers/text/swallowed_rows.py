"""Rows that have vanished into a cell, between two lone quotes such as ditto marks."""

import re
from collections.abc import Mapping

from sensspec.data.columns import Column
from sensspec.data.readers.engines.database import literal
from sensspec.data.readers.text.labels import TextColumn
from sensspec.data.readers.text.sheet import Sheet
from sensspec.errors import Notice, Stop, counted, quoted
from sensspec.values.labels import fold


def rows_in_a_cell(sheet: Sheet, labels: Mapping[Column, TextColumn]) -> list[Notice]:
    """A quoted cell whose lines, with their neighbours, each make a whole row with known labels."""
    if not sheet.has_quotes:
        return []
    width, mark = len(sheet.cells) - len(sheet.constants), sheet.separator
    tests = (
        f"(contains({cell}, chr(10)) AND len(string_split({cell}, {literal(mark)})) >= {width})"
        for cell in sheet.cells[:width]
    )
    where = " OR ".join(tests)
    rows = sheet.rows(numbered=False)
    if not sheet.database.fetch(f"SELECT 1 FROM {rows} WHERE {where} LIMIT 1"):
        return []
    known = {fold(text) for found in labels.values() for text in found.texts}
    places = [at for column in labels if (at := sheet.positions[column]) < width]
    query = f"SELECT row, {', '.join(sheet.cells[:width])} FROM {sheet.rows()} WHERE {where}"
    for row, *cells in sheet.database.fetch(f"{query} LIMIT 10000"):
        for at, cell in enumerate(cells):
            lines = [line.split(mark) for line in re.split(r"\r?\n", cell or "")]
            if len(lines) < 2:
                continue
            lines[0], lines[-1] = cells[:at] + lines[0], lines[-1] + cells[at + 1 :]
            whole = all(len(line) == width for line in lines)
            if whole and {fold(line[index]) for line in lines for index in places} <= known:
                return [_notice(sheet, row, at, len(lines) - 1)]
    return []


def _notice(sheet: Sheet, row: int, at: int, lost: int) -> Notice:
    return Stop(
        "rows_in_a_cell",
        f"{sheet.place(row)}: a quote in column {quoted(sheet.column(at))} runs over "
        f"{counted(lost, 'more line')} that look like rows, so they were read as one cell. If it "
        "is a ditto mark or a stray quote, replace it.",
        "Some rows may have been lost inside a quoted cell.",
    )
