"""Rows such as `North Total,15,10` among the cases, whose sums would pass for classes.

A word is no proof, since an assay can be called `PSA total`. What gives a sum away is a number that
occurs only in rows that start with such a word and follow a case.
"""

import re
from collections.abc import Mapping
from functools import partial

import numpy as np

from sensspec.sources.files.blocks import Block, Cell, Distinct, Sheet, as_text, is_blank, is_number
from sensspec.sources.files.header import fold_name
from sensspec.sources.files.strays import AVERAGE, TOTAL, Row, rows_of, stray
from sensspec.sources.files.vocabulary import Vocabulary
from sensspec.sources.spelling import fold
from sensspec.tables.labels import Label

_SUMMARY = re.compile(rf"(?<!\S)({TOTAL.pattern}|{AVERAGE.pattern}|count|ergebnis)(?!\S)")


class Subtotals:
    """Watches the blocks of one sheet."""

    def __init__(self, sheet: Sheet, vocabulary: Vocabulary) -> None:
        self._sheet = sheet
        self._vocabulary = vocabulary
        self._genuine: set[Cell] = {0, 1}  # both as written and folded
        self._suspects: list[tuple[Row, int, Label]] = []
        self._after_a_case = False  # whether the next block starts after one

    def watch(self, block: Block, labels: Mapping[int, Distinct]) -> None:
        """`labels` holds the label columns of the block, by position."""
        ends_a_section = partial(self._ends_a_section, block)
        for index, (codes, cells) in labels.items():
            unsure = [code for code, cell in enumerate(cells) if cell not in self._genuine]
            firsts = np.unique(codes, return_index=True)[1].tolist() if unsure else []
            for code in unsure:
                text, first = as_text(cells[code]), firsts[code]
                if (
                    is_number(text)
                    and not self._vocabulary.is_named(text)
                    and ends_a_section(first)
                    and all(map(ends_a_section, np.flatnonzero(codes == code).tolist()))
                ):
                    self._suspects.append((next(rows_of(block, [first])), index, fold(text)))
                else:
                    self._genuine |= {cells[code], fold(text)}
        self._after_a_case = not _says_sum(block, len(block.lines) - 1)

    def finish(self) -> None:
        if sums := [(row, at) for row, at, label in self._suspects if label not in self._genuine]:
            row, index = min(sums)
            raise stray(self._sheet, row, index, "totals", is_label=True)

    def _ends_a_section(self, block: Block, row: int) -> bool:
        follows_a_case = not _says_sum(block, row - 1) if row else self._after_a_case
        return follows_a_case and _says_sum(block, row)


def _says_sum(block: Block, row: int) -> bool:
    lead = next((cell for cell in block.row(row) if not is_blank(cell)), "")
    return bool(_SUMMARY.search(fold_name(as_text(lead))))
