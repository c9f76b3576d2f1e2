"""What every file format is read into: blocks of rows, whose cells have no meaning yet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sensspec.sources.spelling import fold, fold_text, read_numeral

Cell: TypeAlias = str | int | float | bool | None

_ROWS_PER_BLOCK = 20_000

_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null"})


class Distinct(NamedTuple):
    """Cells of one column: row `i` holds `cells[codes[i]]`."""

    codes: NDArray[np.integer[Any]]
    cells: Sequence[Cell]


class Floats(NamedTuple):
    """The plain numbers of one column, and the rows left `unread` for the rules to judge.

    `samples` are rows among those read, at least the first of each layout of digits and marks.
    """

    values: NDArray[np.float64]
    unread: NDArray[np.intp]
    samples: Sequence[int] = ()


class Block(Protocol):
    """Some rows of one file, none of them empty, and the line on which each starts."""

    @property
    def lines(self) -> Sequence[int]: ...

    def row(self, row: int) -> Sequence[Cell]: ...

    def distinct(self, index: int, rows: NDArray[np.intp] | None = None) -> Distinct: ...

    def floats(self, index: int) -> Floats: ...


@dataclass(frozen=True)
class Sheet:
    """A file, or one sheet of it, from below its header.

    `positions` gives the index of each wanted column, and `unit` is what its editor counts in.
    """

    name: str
    header: Sequence[str]
    positions: dict[str, int]
    blocks: Iterator[Block]
    unit: str = "line"

    def place(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line}"

    def column(self, index: int) -> str | int:
        return self.header[index].strip() or index + 1


@dataclass(frozen=True)
class ListedBlock:
    """Rows as Python lists, each at least as long as the header."""

    rows: Sequence[Sequence[Cell]]
    lines: Sequence[int]

    def row(self, row: int) -> Sequence[Cell]:
        return self.rows[row]

    def distinct(self, index: int, rows: NDArray[np.intp] | None = None) -> Distinct:
        chosen = self.rows if rows is None else [self.rows[row] for row in rows.tolist()]
        return distinct([row[index] for row in chosen])

    def floats(self, index: int) -> Floats:
        cells = (row[index] for row in self.rows)
        values = np.array([cell if isinstance(cell, float) else np.nan for cell in cells])
        return Floats(values, np.flatnonzero(np.isnan(values)))


def in_blocks(rows: Iterator[tuple[int, list[Cell]]]) -> Iterator[Block]:
    """Blocks from rows that come with their lines."""
    while batch := list(islice(rows, _ROWS_PER_BLOCK)):
        yield ListedBlock([row for _, row in batch], [line for line, _ in batch])


def distinct(cells: Sequence[Any]) -> Distinct:
    seen: dict[Any, int] = {}
    codes = [seen.setdefault(cell, len(seen)) for cell in cells]
    return Distinct(np.array(codes, dtype=np.intp), list(seen))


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


def marks_missing(text: str) -> bool:
    return fold_text(text) in _MISSING
