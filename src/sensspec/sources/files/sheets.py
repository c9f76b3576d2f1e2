"""Choose the sheet of a workbook that has the wanted columns, and read the rows below them."""

from collections.abc import Iterator, Sequence
from itertools import islice

from sensspec.errors import InputError, listed, option, quoted, suggestion
from sensspec.sources.files.blocks import Cell, Sheet, as_text, in_blocks, is_blank
from sensspec.sources.files.header import HEADER_WITHIN, absent, fold_name, holds, positions
from sensspec.sources.files.workbook import Merged, Workbook
from sensspec.sources.request import Request


def read_sheet(book: Workbook, request: Request) -> Sheet:
    wanted = list(dict.fromkeys(column.name for column in request.columns))
    names = candidates(book, request.sheet)
    tried: list[list[str]] = []
    fitting = {}
    for name in names:
        rows = filled_rows(book, name)
        for line, row in islice(rows, HEADER_WITHIN):
            tried.append([as_text(cell) for cell in row])
            if holds(tried[-1], wanted):
                fitting[name] = line, tried[-1], rows
                break
    if not fitting:
        raise absent(title(book, names[0]) if len(names) == 1 else book.name, tried, wanted)
    name = only(book, list(fitting), "these columns")
    line, header, rows = fitting[name]
    found = positions(header, wanted, f"{title(book, name)}, row {line}")
    # A count that spans rows may be that of each or of all, so it stays missing in the others.
    counts = {found[column.name] for column in request.columns if column.role == "frequency"}
    merged = [area for area in book.merged(name) if area.rows.start >= line]
    rows = _unmerged(rows, merged, set(found.values()) - counts)
    return Sheet(title(book, name), header, found, in_blocks(rows), unit="row")


def _unmerged(
    rows: Iterator[tuple[int, list[Cell]]], merged: Sequence[Merged], columns: set[int]
) -> Iterator[tuple[int, list[Cell]]]:
    """The rows with the value of each merged cell in all the `columns` that it covers."""
    starting: dict[int, list[Merged]] = {}
    for area in merged:
        starting.setdefault(area.rows.start + 1, []).append(area)
    covering: dict[int, tuple[Cell, int]] = {}  # by column: a value, and the last line it covers
    for line, row in rows:
        for area in starting.get(line, ()):
            first = area.columns.start
            is_banner = len(area.columns) > 1 and sum(not is_blank(cell) for cell in row) == 1
            if first < len(row) and not is_banner:
                covering |= {
                    at: (row[first], area.rows.stop) for at in columns if at in area.columns
                }
        for at, (value, last) in list(covering.items()):
            # In an .ods file pandas makes a span too long, so another value ends it too.
            if line > last or not (is_blank(row[at]) or row[at] == value):
                del covering[at]
            else:
                row[at] = value
        yield line, row


def candidates(book: Workbook, chosen: str | None) -> list[str]:
    if chosen is None:
        return book.sheets
    if chosen in book.sheets:
        return [chosen]
    if alike := [name for name in book.sheets if fold_name(name) == fold_name(chosen)]:
        return alike
    raise InputError(
        f"{book.name} has no sheet {quoted(chosen)}.{suggestion(chosen, book.sheets)} "
        f"Its sheets are {listed(map(quoted, book.sheets), most=20)}."
    )


def only(book: Workbook, names: list[str], content: str) -> str:
    """The one sheet among `names`. A hidden sheet counts only if all are hidden."""
    first, *others = shown = [name for name in names if name not in book.hidden] or names
    if others:
        raise InputError(
            f"{book.name} has {content} on the sheets {listed(map(quoted, shown))}. "
            f"Say which to read: {option('sheet', first)}"
        )
    return first


def filled_rows(book: Workbook, name: str) -> Iterator[tuple[int, list[Cell]]]:
    numbered = enumerate(book.rows(name), start=1)
    return ((line, row) for line, row in numbered if not all(map(is_blank, row)))


def title(book: Workbook, name: str) -> str:
    return f"{book.name}, sheet {quoted(name)}" if len(book.sheets) > 1 else book.name
