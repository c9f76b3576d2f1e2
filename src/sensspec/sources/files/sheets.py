"""Choose the sheet of a workbook that has the wanted columns, and read the rows below them."""

from collections.abc import Iterator, Sequence
from itertools import islice

from sensspec.errors import InputError, listed, option, quoted, suggestion
from sensspec.sources.files.blocks import Cell, Sheet, as_text, in_blocks, is_blank
from sensspec.sources.files.header import HEADER_WITHIN, absent, fold_name, holds, positions
from sensspec.sources.files.workbook import Workbook


def read_sheet(book: Workbook, wanted: Sequence[str], chosen: str | None) -> Sheet:
    names = candidates(book, chosen)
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
    return Sheet(title(book, name), header, found, in_blocks(rows), unit="row")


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
