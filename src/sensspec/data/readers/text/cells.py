"""What the text of one cell is."""

from typing import TypeAlias

from sensspec.values.labels import fold, read_numeral

Cell: TypeAlias = str | int | float | bool | None


def as_text(cell: Cell) -> str:
    """A cell as a spreadsheet shows it, where 7.0 is 7."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell)


def is_blank(cell: Cell) -> bool:
    return not as_text(cell).strip()


def is_number(cell: Cell) -> bool:
    text = as_text(cell)
    return read_numeral(text) is not None or not isinstance(fold(text), str)
