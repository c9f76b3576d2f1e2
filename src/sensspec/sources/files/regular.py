"""Split a chunk of regular CSV with NumPy, making no Python object for each cell.

The `csv` module and `float` take over a microsecond a row. This takes a tenth of that, but only
where each line is one full row and quotes enclose whole cells; it declines any other chunk.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import numpy as np
from numpy.typing import NDArray

from sensspec.sources.files.blocks import Distinct, Floats, distinct, is_blank
from sensspec.sources.files.decimals import WIDEST, read_decimals, windows

_NEWLINE, _SPACE, _QUOTE = b'\n "'
_MARGIN = b"\n" * 64
_FEW = 12
_LAST_BYTES = np.array([2**64 - 2 ** (64 - 8 * count) for count in range(9)], dtype="<u8")


@dataclass(frozen=True)
class RegularBlock:
    """Cell `j` of row `i` lies between `bounds[i * cells + j]` and the next bound."""

    data: bytes
    bounds: NDArray[np.intp]
    cells: int
    lines: Sequence[int]
    has_quotes: bool

    def row(self, row: int) -> list[str]:
        bounds = self.bounds[row * self.cells : (row + 1) * self.cells + 1].tolist()
        return [_unquoted(self.data[start + 1 : end]) for start, end in pairwise(bounds)]

    def distinct(self, index: int, rows: NDArray[np.intp] | None = None) -> Distinct:
        starts, ends = self.spans(index)
        if rows is not None:
            starts, ends = starts[rows], ends[rows]
        lengths = ends - starts
        longest = int(lengths.max())
        if longest <= len(_MARGIN):
            words = [
                windows(self.data, ends - skip, 8).view("<u8")[:, 0]
                & _LAST_BYTES.take(lengths - skip, mode="clip")
                for skip in range(0, max(longest, 1), 8)
            ]
            if few := _few_distinct(words):
                return Distinct(few[0], [_unquoted(self.data[starts[i] : ends[i]]) for i in few[1]])
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        codes, cells = distinct([self.data[start:end] for start, end in spans])
        return Distinct(codes, [_unquoted(cast("bytes", cell)) for cell in cells])

    def floats(self, index: int) -> Floats:
        return read_decimals(self.data, *self.contents(index))

    def contents(self, index: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The spans of a column's cells inside their quotes and spaces."""
        starts, ends = self.spans(index)
        data = np.frombuffer(self.data, np.uint8)
        if self.has_quotes:
            enclosed = data[starts] == _QUOTE
            starts, ends = starts + enclosed, ends - enclosed
        if b" " in self.data:
            for _ in range(WIDEST):
                before, after = data[starts] == _SPACE, data[ends - 1] == _SPACE
                if not (before.any() or after.any()):
                    break
                starts = np.minimum(starts + before, ends)
                ends = np.maximum(ends - after, starts)
        return starts, ends

    def spans(self, index: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        return self.bounds[index : -1 : self.cells] + 1, self.bounds[index + 1 :: self.cells]


def split_regular(
    chunk: bytes, separator: str, cells: int, width: int, line: int
) -> RegularBlock | None:
    """Rows of `cells` cells each, of which those past `width` are empty, starting on `line`."""
    if separator == " ":
        return None
    padded, lines = _without_empty_lines(_MARGIN + chunk, line)
    data = np.frombuffer(padded, np.uint8)
    ends_line = data == _NEWLINE
    ends_cell = ends_line | (data == ord(separator))
    bounds = np.flatnonzero(ends_cell)[len(_MARGIN) - 1 :]
    if has_quotes := b'"' in chunk:
        is_quote = data == _QUOTE
        quotes = np.flatnonzero(is_quote)
        beside = ends_cell | is_quote
        if not (beside[quotes[::2] - 1].all() and beside[quotes[1::2] + 1].all()):
            return None
        bounds = bounds[~np.logical_xor.accumulate(is_quote)[bounds]]
    if not lines or len(bounds) != len(lines) * cells + 1 or not ends_line[bounds[::cells]].all():
        return None
    block = RegularBlock(padded, bounds, cells, lines, has_quotes)
    if any(np.not_equal(*block.spans(index)).any() for index in range(width, cells)):
        return None
    return None if _has_empty_row(block, data) else block


def _without_empty_lines(padded: bytes, first: int) -> tuple[bytes, Sequence[int]]:
    """The lines that hold something, and their numbers."""
    data = np.frombuffer(padded, np.uint8)[len(_MARGIN) - 1 :]
    ends_line = data == _NEWLINE
    empty = ends_line[1:] & ends_line[:-1]
    if not empty.any():
        return padded, range(first, first + int(np.count_nonzero(ends_line[1:])))
    lines = first + np.flatnonzero(~empty[ends_line[1:]])
    return _MARGIN + data[1:][~empty].tobytes(), lines.tolist()


def _has_empty_row(block: RegularBlock, data: NDArray[np.uint8]) -> bool:
    doubtful = np.ones(len(block.lines), dtype=np.bool_)
    for index in range(block.cells):
        starts, ends = block.contents(index)
        last = data[ends - 1]
        doubtful &= (starts == ends) | (last <= _SPACE) | (last > 127)
        if not doubtful.any():
            return False
    rows = np.flatnonzero(doubtful)
    for index in range(block.cells):
        codes, cells = block.distinct(index, rows)
        rows = rows[np.array([is_blank(cell) for cell in cells])[codes]]
        if not len(rows):
            return False
    return True


def _few_distinct(words: list[NDArray[np.uint64]]) -> tuple[NDArray[np.uint8], list[int]] | None:
    """Codes and first rows, by one comparison for each value: faster than sorting or hashing."""
    codes = np.zeros(len(words[0]), dtype=np.uint8)
    left = np.ones(len(codes), dtype=np.bool_)
    firsts = [0]
    while len(firsts) <= _FEW:
        left &= np.logical_or.reduce([word != word[firsts[-1]] for word in words])
        if not left.any():
            return codes, firsts
        codes += left
        firsts.append(int(left.argmax()))
    return None


def _unquoted(cell: bytes) -> str:
    text = cell.decode()
    return text[1:-1].replace('""', '"') if text.startswith('"') else text.lstrip(" ")
