"""A table of text cells that DuckDB can query: a CSV file, a worksheet or JSON Lines."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from sensspec.data.columns import Column
from sensspec.data.readers.engines.database import Database, path_literal, sql_literal
from sensspec.errors import InputError, Notice
from sensspec.values.labels import MISSING_TEXTS

NumberedRow: TypeAlias = tuple[int, list[str]]
"""A row's number in its sheet, counting from 1, and its cells."""

_FIRST_COLUMNS, _MAX_UNWANTED_COLUMNS = 20, 1_000
# The characters that Python's `strip` removes.
_SPACES = r"[\s\x0b\x1c-\x1f\x85\pZ]*"

MAX_LINE_LENGTH = 10_000_000
# DuckDB's threads each read a block of a CSV file, of the size of the longest line that it allows.
CSV_BLOCK_BYTES = 2_000_000


class ColumnSubset:
    """The columns of a sheet that DuckDB is given, as it needs much memory for each.

    Of a wide sheet these are the first and the wanted ones, and a last cell that stands for the
    rest, so that a row is blank only if it was.
    """

    def __init__(self, width: int, wanted: Iterable[int]) -> None:
        self._kept = sorted({*range(min(width, _FIRST_COLUMNS)), *(x for x in wanted if x < width)})
        self._width, self.is_needed = width, width - len(self._kept) > _MAX_UNWANTED_COLUMNS

    def cells(self, row: Sequence[str]) -> list[str]:
        """Return the cells of a row that DuckDB is given."""
        if not self.is_needed:
            return list(row)
        return [*(row[at] for at in self._kept), "..." if "".join(row).strip() else ""]

    def positions(self, wanted: Mapping[Column, int]) -> Mapping[Column, int]:
        """Translate positions in the whole sheet to positions in the subset.

        A position past the width is that of a constant, which follows the cells.
        """
        if not self.is_needed:
            return wanted
        places = {at: n for n, at in enumerate(self._kept)}
        shift = len(self._kept) + 1 - self._width
        return {column: places.get(at, at + shift) for column, at in wanted.items()}


class Sheet:
    """A table of text cells below a `header`, which DuckDB can query.

    In SQL the cells are `c0`, `c1`, ... and the row's number is `row`.

    positions:        the index of each wanted column.
    uses_text_rules:  people typed the cells, so they follow the rules for text; else they are JSON.
    size:             in bytes, if it may be large.
    siblings:         how many sheets are read together, including this one.
    constants:        the values of its last columns, which come from the names of its folders.
    fault:            what cut the rows short. It is raised once the rows before it are checked.
    """

    uses_text_rules = True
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
        """Return the SQL for every row, including blank ones."""
        raise NotImplementedError

    def line(self, row: int) -> int:
        """Return the number of the line or row at which an editor shows a row."""
        raise NotImplementedError

    def tail_text(self) -> str:
        """Return some text from the end of the sheet that includes its last rows."""
        raise NotImplementedError

    def rewrite(self) -> bool:
        """Rewrite the source in a form that DuckDB accepts. Return False if it already was."""
        return False

    def rows(self, *, numbered: bool = True) -> str:
        """Return the SQL for the rows that are not blank. One character settles that for most."""
        own = self.cells[: len(self.cells) - len(self.constants)]
        first = own[min(min(self.positions.values()), len(own) - 1)]
        filled = f"NOT regexp_full_match(concat({', '.join(own)}), '{_SPACES}')"
        condition = f"CASE WHEN ascii({first}) BETWEEN 33 AND 126 THEN true ELSE {filled} END"
        if len({at for column, at in self.positions.items() if column.of_sets}) == len(own) > 1:
            condition = "true"  # a row of empty sets is a case
        pairs = zip(self.cells[len(own) :], self.constants, strict=True)
        more = "".join(f", {sql_literal(value or '')} AS {cell}" for cell, value in pairs)
        return f"(SELECT *{more} FROM {self.scan(numbered=numbered)} WHERE {condition})"

    def cell(self, column: Column) -> str:
        """Return the name of a wanted column in SQL."""
        return self.cells[self.positions[column]]

    def select(self, where: str = "true", order: str = "", most: int = 1) -> list[NumberedRow]:
        """Return the first rows that meet a condition, with their cells stripped."""
        return strip_cells(self.select_unstripped(where, order, most))

    def select_unstripped(
        self, where: str = "true", order: str = "", most: int = 1
    ) -> list[NumberedRow]:
        query = f"SELECT row, {', '.join(self.cells)} FROM {self.rows()} WHERE {where} {order}"
        return [(row, cells) for row, *cells in self.database.fetch(f"{query} LIMIT {most}")]

    def place(self, row: int) -> str:
        """Name the file and line of a row, for a message."""
        return f"{self.name}, {self.unit} {self.line(row)}"

    def id_text(self, column: Column) -> str:
        """Return the SQL for an ID, stripped as by `str.strip`, and null if it is missing."""
        cell = self.cell(column)
        ends = " AND ".join(f"ascii({x}) BETWEEN 33 AND 126" for x in (cell, f"right({cell}, 1)"))
        bare = f"regexp_replace({cell}, '^{_SPACES}|{_SPACES}$', '', 'g')"
        is_plain = f"{ends} AND ascii({cell}) NOT IN (35, 78, 110)"  # "#", "N", "n", as in NA
        missing = sql_is_in(f"lower({bare})", MISSING_TEXTS)
        return f"CASE WHEN {is_plain} THEN {cell} WHEN NOT {missing} THEN {bare} END"

    def column_name(self, index: int) -> str | int:
        """Return a column's name for a message, or its number if it has no name."""
        return self.header[index].strip() or index + 1


def strip_cells(lines: Iterable[NumberedRow]) -> list[NumberedRow]:
    return [(row, [(cell or "").strip() for cell in cells]) for row, cells in lines]


def sql_is_in(cell: str, texts: Iterable[str]) -> str:
    """Return the SQL that tests whether a cell is one of these texts."""
    listing = ", ".join(map(sql_literal, texts))
    return f"{cell} IN ({listing})" if listing else "false"


def read_csv_sql(
    path: Path, separator: str, width: int, skip: int, *, numbered: bool, long_lines: bool
) -> str:
    """Return the SQL for DuckDB's CSV reader, with nothing left to guess.

    It refuses any row of another `width`. `long_lines` allows lines of over 2,000,000 bytes.

    Its sniffer, `null_padding` and `strict_mode=false` each lose rows silently. If an empty cell
    were null, it would overlook one too many at the end of a row. With `parallel=false` it would
    drop every row after an unclosed quote.
    """
    columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(width))
    longest = 4 * MAX_LINE_LENGTH if long_lines else CSV_BLOCK_BYTES
    scan = (
        f"read_csv({path_literal(path)}, columns = {{{columns}}}, skip = {skip}, "
        f"delim = {sql_literal(separator)}, auto_detect = false, header = false, "
        "quote = '\"', escape = '\"', "
        "nullstr = chr(1), compression = 'none', hive_partitioning = false, "
        f"max_line_size = {longest}, buffer_size = {2 * longest})"
    )
    return f"(SELECT *, ordinality AS row FROM {scan} WITH ORDINALITY)" if numbered else scan
