"""Render the tables of a document as an Excel workbook, with a sheet for each."""

import datetime
import io
import re
from typing import Any

import xlsxwriter
from rich.cells import cell_len

from sensspec.output.model import NOTES_HEADING, Document, Footnote, Grid
from sensspec.output.text import escape_controls, text_columns

_NUMBER = re.compile(r"\N{MINUS SIGN}?(?:0|[1-9][\d,]{0,14})(?:\.(\d+))?(%?)")
_UNDATED = datetime.datetime(1980, 1, 1)
_WIDEST_COLUMN, _WIDTH_OF_NOTES = 60, 110  # letters
_FIRST_ROW = 2  # of a table, under its title


def render(document: Document) -> bytes:
    """Write each table with its title and footnotes, and a last sheet with the rest.

    Only the cells of a column of plain numbers are numbers. All others are text, never a formula.
    """
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"title": escape_controls(document.title), "created": _UNDATED})
        sheets, sentences, row = list[Any](), [document.finding], 0
        for block in document.blocks:
            if isinstance(block, Grid):
                sheets.append(book.add_worksheet(f"Table {len(sheets) + 1}"))
                row = _write_table(book, sheets[-1], block)
            elif isinstance(block, Footnote) and sheets:
                sheets[-1].write_string(row := row + 1, 0, escape_controls(block.text))
            else:
                sentences.append(block.text)
        parts = {
            document.title: sentences,
            "Methods": [document.methods, *document.references],
            NOTES_HEADING: [*(f"Warning: {x.message}" for x in document.warnings), *document.notes],
        }
        _write_text(book, book.add_worksheet("Text and methods"), parts)
    return file.getvalue()


def _write_table(book: Any, sheet: Any, grid: Grid) -> int:
    """Write a table, and return the row after it."""
    sheet.write_string(0, 0, escape_controls(grid.title), book.add_format({"bold": True}))
    formats: dict[tuple[str, str], Any] = {}

    def look(align: str, number_format: str) -> Any:
        if (align, number_format) not in formats:
            traits = {"align": align, "num_format": number_format, "valign": "top"}
            formats[align, number_format] = book.add_format(traits | {"text_wrap": True})
        return formats[align, number_format]

    for column, (side, (header, *cells)) in enumerate(text_columns(grid)):
        align = "right" if side == "r" else "left"
        head = book.add_format({"align": align, "bold": True, "top": 1, "bottom": 1})
        sheet.write_string(_FIRST_ROW, column, header, head)
        widest = max(map(cell_len, [header, *cells]))
        sheet.set_column(column, column, min(widest + 2, _WIDEST_COLUMN))
        for row, cell in enumerate(cells, _FIRST_ROW + 1):
            if side == "r" and (found := _NUMBER.fullmatch(cell)):
                decimals, sign = found.groups("")
                plain = cell.rstrip("%").replace(",", "").replace("\N{MINUS SIGN}", "-")
                shown = f"#,##0{'.' * bool(decimals)}{'0' * len(decimals)}{sign}"
                value = float(f"{plain}e{-2 if sign else 0}")
                sheet.write_number(row, column, value, look(align, shown))
            else:
                sheet.write_string(row, column, cell, look(align, "@"))
    sheet.freeze_panes(_FIRST_ROW + 1, 1)
    return _FIRST_ROW + len(grid.rows) + 1


def _write_text(book: Any, sheet: Any, parts: dict[str, list[str]]) -> None:
    bold, wrapped = (book.add_format({name: True}) for name in ("bold", "text_wrap"))
    sheet.set_column(0, 0, _WIDTH_OF_NOTES)
    lines = (
        line
        for heading, texts in parts.items()
        if any(texts)
        for line in [(heading, bold), *((text, wrapped) for text in texts if text), ("", None)]
    )
    for row, (text, look) in enumerate(lines):
        sheet.write_string(row, 0, escape_controls(text), look)
