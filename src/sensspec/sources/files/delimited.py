"""CSV, TSV and the like: find the header, then read the rows below it a chunk at a time."""

from collections.abc import Iterator, Sequence
from itertools import islice

from sensspec.errors import InputError, quoted
from sensspec.sources.files.blocks import Block, ListedBlock, Sheet
from sensspec.sources.files.header import HEADER_WITHIN, absent, holds, named_width, positions
from sensspec.sources.files.records import first_row, records, separators
from sensspec.sources.files.regular import split_regular
from sensspec.sources.files.text import Text

_TALLEST_HEADER = 50


def read_delimited(text: Text, wanted: Sequence[str]) -> Sheet:
    line, separator = _find_header(text, wanted)
    _, header = next(records(text, separator))
    found = positions(header, wanted, f"{text.name}, line {line}")
    body = _Body(text, separator, header, ends_wanted=len(header) - 1 in found.values())
    return Sheet(text.name, header, found, body.blocks())


def _find_header(text: Text, wanted: Sequence[str]) -> tuple[int, str]:
    """Leave `text` at the first row that holds the wanted names under some separator."""
    lines: list[str] = []
    tried: list[list[str]] = []
    for start in range(HEADER_WITHIN):
        lines += islice(text.lines(), start + _TALLEST_HEADER - len(lines))
        if start == len(lines):
            break
        # Each line is tried afresh, so that a stray quote in a title hides nothing.
        rows = {mark: first_row(lines[start:], mark) for mark in separators(lines[0])}
        if fitting := [mark for mark, row in rows.items() if holds(row, wanted)]:
            text.put_back("".join(lines[start:]), start + 1)
            return start + 1, max(fitting, key=lambda mark: len(rows[mark]))
        tried += rows.values()
    raise absent(text.name, tried, wanted)


class _Body:
    def __init__(self, text: Text, separator: str, header: list[str], *, ends_wanted: bool) -> None:
        self._text = text
        self._separator = separator
        self._width = len(header)
        self._named = named_width(header)
        self._ends_wanted = ends_wanted
        self._first_width = 0
        self._seen_short = False

    def blocks(self) -> Iterator[Block]:
        text = self._text
        # The first row shows how many cells a row of this file has.
        while not self._first_width and (chunk := text.chunk()):
            yield from self._listed(chunk, lines=1)
        while chunk := text.chunk():
            cells = max(self._first_width, self._named)
            block = split_regular(chunk, self._separator, cells, self._width, text.line)
            if block is None:
                yield from self._listed(chunk, lines=chunk.count(b"\n"))
            else:
                text.line = block.lines[-1] + len(chunk) - len(chunk.rstrip(b"\n"))
                yield block

    def _listed(self, chunk: bytes, *, lines: int) -> Iterator[Block]:
        text = self._text
        end = text.line + lines
        text.put_back(chunk.decode(), text.line)
        rows, starts = [], []
        for line, row in records(text, self._separator):
            if "".join(row).strip():
                self._first_width = self._first_width or len(row)
                rows.append(row if len(row) == self._width else self._fitted(row, line))
                starts.append(line)
            if text.line >= end and (rows or lines > 1):
                break
        if rows:
            yield ListedBlock(rows, starts)

    def _fitted(self, row: list[str], line: int) -> list[str]:
        """A row of another length than the header, unless its cells may have shifted."""
        if len(row) > self._width:
            harmless = self._ends_wanted or len(row) == self._first_width
            if not harmless or "".join(row[self._width :]).strip():
                raise self._ragged(
                    row,
                    line,
                    f"Put quotes around a cell that holds {quoted(self._separator)}, "
                    "or give every column a name.",
                )
        elif len(row) < self._named:
            # Some programs leave out empty cells at the end, but not in the last row alone.
            if line == self._text.unended_line and not self._seen_short:
                raise self._ragged(row, line, "The file ends here, and looks truncated.")
            self._seen_short = True
        return (row + [""] * self._width)[: self._width]

    def _ragged(self, row: list[str], line: int, advice: str) -> InputError:
        cells = "1 cell" if len(row) == 1 else f"{len(row)} cells"
        return InputError(
            f"{self._text.name}, line {line} has {cells} where the header has {self._width}: "
            f"{quoted(self._separator.join(row))}. {advice}"
        )
