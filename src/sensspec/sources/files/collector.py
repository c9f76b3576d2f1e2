"""Gather the wanted columns of one sheet after another into a tally."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sensspec.sources.files.blocks import Sheet, as_text
from sensspec.sources.files.coded import CodedColumn
from sensspec.sources.files.compaction import compacted
from sensspec.sources.files.lookahead import with_floats
from sensspec.sources.files.margins import Margins
from sensspec.sources.files.numbers import NumberColumn
from sensspec.sources.files.strays import Strays, sum_of_ones
from sensspec.sources.files.subtotals import Subtotals
from sensspec.sources.files.vocabulary import Vocabulary
from sensspec.sources.names import check_roles_apart
from sensspec.sources.request import Column, Request
from sensspec.sources.resolution import coarsen
from sensspec.sources.tally import Coded, Tally
from sensspec.tables.labels import Label

BATCH_ROWS = 1_000_000


class Collector:
    """`loose` is for cells that people type, in CSV and workbooks; else they are typed data."""

    def __init__(self, request: Request, *, loose: bool) -> None:
        self.loose = loose
        self.rows = 0
        self._request = request
        self._merged: NDArray[np.int64] | None = None  # the rows of each compacted entry
        self._fresh = 0
        self._vocabulary = Vocabulary(request)
        self._numbers = {
            column: NumberColumn(column, loose=loose)
            for column in request.columns
            if column.is_number
        }
        self._coded = {
            column: CodedColumn(column, self._vocabulary if loose else None)
            for column in request.columns
            if not column.is_number
        }
        self._labelled = [coded for column, coded in self._coded.items() if column.is_label]

    def read(self, sheet: Sheet) -> Iterator[int]:
        """Take in a sheet, yielding the number of rows so far after each block."""
        check_roles_apart({c: sheet.positions[c.name] for c in self._request.columns})
        strays = Strays(sheet, self._request.columns, self._vocabulary)
        subtotals, margins = Subtotals(sheet, self._vocabulary), Margins(sheet, self._vocabulary)
        before = [_counts(coded) for coded in self._labelled]
        indexes = [sheet.positions[column.name] for column in self._numbers]
        for block, floats in with_floats(sheet.blocks, indexes):
            found = {column: block.distinct(sheet.positions[column.name]) for column in self._coded}
            labels = {sheet.positions[c.name]: cells for c, cells in found.items() if c.is_label}
            if self.loose:
                strays.watch(block, next(iter(labels.values()), None))
            for column, coded in self._coded.items():
                coded.add(sheet, block.lines, found[column])
            if self.loose:  # only now, when a column of IDs has been refused as labels
                subtotals.watch(block, labels)
            for numbers, read in zip(self._numbers.values(), floats, strict=True):
                numbers.add(sheet, block, read)
                if self.loose and labels and numbers.column.role == "frequency":
                    margins.watch(block, labels, read.values)
            self.rows += len(block.lines)
            self._fresh += len(block.lines)
            # Waiting for as many rows as are kept makes the work linear, even if none are alike.
            kept = 0 if self._merged is None else len(self._merged)
            if self._request.resolution and self._fresh >= max(BATCH_ROWS, kept):
                self._compact()
            yield self.rows
        sums = {
            sheet.positions[coded.column.name]: total
            for coded, earlier in zip(self._labelled, before, strict=True)
            if (total := sum_of_ones(_counts(coded) - earlier))
            and not self._vocabulary.is_named(str(total))
        }
        margins.finish()
        strays.finish(sums)
        subtotals.finish()
        for numbers in self._numbers.values():
            numbers.end_sheet(sheet)

    def tally(self) -> Tally:
        if self._merged is not None:
            self._compact()
        tally = replace(self._take(), loose=self.loose, locate=self._locate)
        if not self.loose:
            return tally
        labels, warnings = self._vocabulary.settle(map(_spellings, self._labelled))
        named = {
            column: Coded(codes, [labels[key] for key in keys] if column.is_label else keys)
            for column, (codes, keys) in tally.coded.items()
        }
        return replace(tally, coded=named, warnings=warnings)

    def _take(self) -> Tally:
        taken = {column: numbers.take() for column, numbers in self._numbers.items()}
        return Tally(
            {column: Coded(coded.take(), coded.keys) for column, coded in self._coded.items()},
            {column: numbers for column, (numbers, _) in taken.items()},
            {column: blanks for column, (_, blanks) in taken.items() if blanks is not None},
            None
            if self._merged is None
            else np.pad(self._merged, (0, self._fresh), constant_values=1),
        )

    def _compact(self) -> None:
        """Group the scores so far to the resolution, and keep only the distinct entries."""
        if not all(numbers.all_floats for numbers in self._numbers.values()):
            return
        tally = compacted(coarsen(self._take(), self._request))
        for column, coded in self._coded.items():
            coded.put_back(tally.coded[column].codes)
        for column, numbers in self._numbers.items():
            numbers.put_back(tally.numbers[column])
        self._merged, self._fresh = tally.rows, 0

    def _locate(self, column: Column, value: Label | None) -> str | None:
        if column in self._numbers:
            return self._numbers[column].place_of(value)
        if self.loose and column.is_label and value is not None:
            value = self._vocabulary.key(as_text(value))
        return self._coded[column].place_of(value)


def _counts(coded: CodedColumn) -> Counter[Label | None]:
    counts: Counter[Label | None] = Counter()
    for key, rows in zip(coded.keys, coded.counts.tolist(), strict=True):
        counts[key] += rows
    return counts


def _spellings(coded: CodedColumn) -> Counter[str]:
    counts: Counter[str] = Counter()
    for cell, rows in zip(coded.cells, coded.counts.tolist(), strict=True):
        counts[as_text(cell)] += rows
    return counts
