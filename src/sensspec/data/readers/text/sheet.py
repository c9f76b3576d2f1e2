"""A table of text cells that DuckDB can query: a CSV file, a worksheet or JSON Lines."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from sensspec.data.columns import Column
from sensspec.data.readers.engines.database import Database, literal, path_literal
from sensspec.data.readers.text.records import LONGEST_LINE
from sensspec.errors import InputError, Notice
from sensspec.values.labels import MISSING_TEXTS

Line: TypeAlias = tuple[int, list[str]]
"""A row's number in its sheet, counting from 1, and its cells."""

_FIRST_COLUMNS, _MOST_UNWANTED = 20, 1_000
# What Python's `strip` takes away.
_SPACES = r"[\s\x0b\x1c-\x1f\x85\pZ]*"


class Narrowing:
    """The columns of a sheet that DuckDB is given, as it needs much memory for each.

    Of a wide sheet these are the first and the wanted ones, and a last cell that stands for the
    rest, so that a row is blank only if it was.
    """

    def __init__(self, width: int, wanted: Iterable[int]) -> None:
        self._kept = sorted({*range(min(width, _FIRST_COLUMNS)), *(x for x in wanted if x < width)})
        self._width, self.is_needed = width, width - len(self._kept) > _MOST_UNWANTED

    def cells(self, row: Sequence[str]) -> list[str]:
        if not self.is_needed:
            return list(row)
        return [*(row[at] for at in self._kept), "..." if "".join(row).strip() else ""]

    def positions(self, wanted: Mapping[Column, int]) -> Mapping[Column, int]:
        """A position past the width is that of a constant, which follows the cells."""
        if not self.is_needed:
            return wanted
        places, shift = (
            {at: n for n, at in enumerate(self._kept)},
            len(self._kept) + 1 - self._width,
        )
        return {column: places.get(at, at + shift) for column, at in wanted.items()}


class Sheet:
    """The rows below a `header`. In SQL the cells are `c0`, `c1`, ... and the row's number `row`.

    positions:  the index of each wanted column.
    loose:      people typed the cells, so they follow the rules for text; else they are JSON.
    size:       in bytes, if it may be large. `siblings` counts the sheets that are read together.
    constants:  the values of its last columns, which come from the names of its folders.
    fault:      what cut the rows short. It is raised once the rows before it have been judged.
    """

    loose = True
    unit = "line"
    separator, has_quotes, has_percents = ",", False, True
    has_number_format = False  # true where all its numbers were written as text by one program

    def __init__(
        self,
        database: Database,
        name: str,
        header: Sequence[str],
        positions: Mapping[Column, int],
        constants: Sequence[str | None] = (),
    ) -> None:
        self.database, self.name, self.header, self.positions = database, name, header, positions
        self.cells = [f"c{index}" for index in range(len(header))]
        self.fault: InputError | None = None
        self.size, self.siblings, self.constants = 0, 1, constants
        self.warnings: list[Notice] = []

    def scan(self, *, numbered: bool) -> str:
        """The SQL for every row, blank ones too."""
        raise NotImplementedError

    def line(self, row: int) -> int:
        """Where an editor shows a row."""
        raise NotImplementedError

    def ending(self) -> str:
        """Some text that holds the last rows."""
        raise NotImplementedError

    def mend(self) -> bool:
        """Rewrite the source in a form that DuckDB takes. False if that was already done."""
        return False

    def rows(self, *, numbered: bool = True) -> str:
        """The SQL for the rows that hold something. Most are known by one letter."""
        own = self.cells[: len(self.cells) - len(self.constants)]
        first = own[min(min(self.positions.values()), len(own) - 1)]
        filled = f"NOT regexp_full_match(concat({', '.join(own)}), '{_SPACES}')"
        condition = f"CASE WHEN ascii({first}) BETWEEN 33 AND 126 THEN true ELSE {filled} END"
        if len({at for column, at in self.positions.items() if column.of_sets}) == len(own) > 1:
            condition = "true"  # a row of empty sets is a case
        pairs = zip(self.cells[len(own) :], self.constants, strict=True)
        more = "".join(f", {literal(value or '')} AS {cell}" for cell, value in pairs)
        return f"(SELECT *{more} FROM {self.scan(numbered=numbered)} WHERE {condition})"

    def cell(self, column: Column) -> str:
        return self.cells[self.positions[column]]

    def select(self, where: str = "true", order: str = "", most: int = 1) -> list[Line]:
        """The first rows that meet a condition, with their cells stripped."""
        return stripped(self.select_as_typed(where, order, most))

    def select_as_typed(self, where: str = "true", order: str = "", most: int = 1) -> list[Line]:
        query = f"SELECT row, {', '.join(self.cells)} FROM {self.rows()} WHERE {where} {order}"
        return [(row, cells) for row, *cells in self.database.fetch(f"{query} LIMIT {most}")]

    def place(self, row: int) -> str:
        return f"{self.name}, {self.unit} {self.line(row)}"

    def id_text(self, column: Column) -> str:
        """The SQL for an ID as Python would strip it, and empty if it is missing."""
        cell = self.cell(column)
        ends = " AND ".join(f"ascii({x}) BETWEEN 33 AND 126" for x in (cell, f"right({cell}, 1)"))
        bare = f"regexp_replace({cell}, '^{_SPACES}|{_SPACES}$', '', 'g')"
        is_plain = f"{ends} AND ascii({cell}) NOT IN (35, 78, 110)"  # which may start NA or null
        missing = among_texts(f"lower({bare})", MISSING_TEXTS)
        return f"CASE WHEN {is_plain} THEN {cell} WHEN NOT {missing} THEN {bare} END"

    def column(self, index: int) -> str | int:
        return self.header[index].strip() or index + 1


def stripped(lines: Iterable[Line]) -> list[Line]:
    return [(row, [(cell or "").strip() for cell in cells]) for row, cells in lines]


def among_texts(cell: str, texts: Iterable[str]) -> str:
    listing = ", ".join(map(literal, texts))
    return f"{cell} IN ({listing})" if listing else "false"


def read_csv(
    path: Path, separator: str, width: int, skip: int, *, numbered: bool, roomy: bool
) -> str:
    """DuckDB's reader with nothing left to guess. It refuses any row of another `width`.

    Its sniffer, `null_padding` and `strict_mode=false` each lose rows silently. If an empty cell
    were null, it would overlook one too many at the end of a row.
    """
    columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(width))
    longest = 4 * LONGEST_LINE if roomy else 2_000_000
    scan = (
        f"read_csv({path_literal(path)}, columns = {{{columns}}}, delim = {literal(separator)}, "
        f"skip = {skip}, auto_detect = false, header = false, quote = '\"', escape = '\"', "
        "nullstr = chr(1), compression = 'none', hive_partitioning = false, "
        f"max_line_size = {longest}, buffer_size = {2 * longest})"
    )
    return f"(SELECT *, ordinality AS row FROM {scan} WITH ORDINALITY)" if numbered else scan
