"""Read a file that has a 2x2 table in each row."""

import os
import re
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.table import CELL_NAMES, TN, Cells, Table, row_of_totals
from sensspec.data.clean import check_amounts
from sensspec.data.columns import Column, Role, conditions_of
from sensspec.data.gather import eligible_rows
from sensspec.data.readers.column_names import MissingColumnError
from sensspec.data.readers.copies import rereadable
from sensspec.data.readers.read import preview
from sensspec.data.readers.typed_counts import EXAMPLE, columns_of_cells
from sensspec.data.request import Request, RequestedColumn, paths_in, request_of
from sensspec.data.rows import CellError, Coded, Rows, locating
from sensspec.design.sample import Sample
from sensspec.errors import InputError, Notice, Stop, listed, option, quoted
from sensspec.options import Options
from sensspec.tables.two_by_two import TwoByTwo, public_table
from sensspec.values.checks import checked_total
from sensspec.values.labels import as_labels

_LABELS_OF_CELLS: dict[Role, list[int]] = {"truth": [1, 0, 1, 0], "prediction": [1, 1, 0, 0]}


@dataclass(frozen=True)
class CountRows:
    """A file with a 2x2 table in each of its `rows`. `counts` has their TP, FP, FN and TN."""

    rows: Rows
    request: Request
    counts: NDArray[np.int64]
    uncounted: Cells

    def tables(self) -> dict[str, TwoByTwo]:
        """Return each row as one model's table, named by the `by` column or else numbered."""
        names = [f"model {number}" for number in range(1, len(self.counts) + 1)]
        for codes, values in self.rows.coded.values():
            names = [str(values[code]) for code in codes]
        if len(set(names)) < len(names):
            raise InputError(
                f"The rows of counts are called {listed(map(quoted, names))}, and each is taken as "
                f"a model. Keep one row for each, with {option('where')}."
            )
        tables = (Table(np.arange(4), Sample(row), self.uncounted) for row in self.counts)
        return dict(zip(names, map(public_table, tables), strict=True))

    def as_cases(self) -> tuple[Rows, Request]:
        """Expand each row into four entries, one for each cell, with its count as the frequency."""
        size = len(self.counts)
        rows = self.rows.without(list(self.rows.numbers)).take(np.arange(size).repeat(4))
        coded = {
            Column(role, role): Coded(np.tile(codes, size), [0, 1])
            for role, codes in _LABELS_OF_CELLS.items()
        }
        wanted = [*(RequestedColumn("model", c) for c in coded), *self.request.with_role("by")]
        wanted += (clusters := self.request.with_role("cluster"))
        warnings = rows.warnings if clusters else rows.warnings + self._about_adding()
        numbers = {Column("count", "frequency"): self.counts.ravel()}
        rows = replace(rows, coded={**coded, **rows.coded}, numbers=numbers, warnings=warnings)
        return rows, replace(self.request, wanted=wanted)

    def _about_adding(self) -> tuple[Notice, ...]:
        """Return a stop if rows are summed: for studies or models, the interval is too narrow."""
        columns = ([values[code] for code in codes] for codes, values in self.rows.coded.values())
        size, groups = len(self.counts), len(set(zip(*columns, strict=True))) or 1
        if size == groups and (size == 1 or "rows_added" not in self.request.accepted):
            return ()
        within = " within their groups" if 1 < groups < size else ""
        message = (
            f"Adding up the {size:,} rows of counts{within} takes them as parts of one sample, "
            f"which studies and models are not. To see each row, give {option('by')} the column "
            f"that names it; to keep one, give {option('where')}; for a meta-analysis of "
            "studies, use pool; for models, use compare."
        )
        headline = f"This adds up {size:,} rows as one sample, and is not a meta-analysis."
        return (Stop("rows_added", message, headline),)


def read_counts(options: Options, *, named: bool) -> CountRows:
    """Read a file of 2x2 tables. With `named`, also find the column that names each model."""
    with ExitStack() as stack:
        data = rereadable(_one_source(options.counts), stack, pipes=True)
        by = [str(name) for name in as_labels("by", options.by)]
        first_values = preview_of_counts(data, options)
        cell_names, names = columns_of_cells(first_values), first_values.keys
        if named:
            others = {x: v for x, v in first_values.items() if x and x not in cell_names.values()}
            varied = [name for name, values in others.items() if len(set(values)) > 1]
            varied.sort(key=lambda name: not re.search("model|test|name|method", name.lower()))
            by = [name for name in varied if not _is_condition_on(name, options)][:1]
        columns = [Column(cell_names.get(x, x), "count", na=("none",)) for x in CELL_NAMES]
        columns += (Column(name, "by") for name in by)
        columns += (Column(str(name), "cluster") for name in as_labels("cluster", options.cluster))
        request = request_of(
            options, [RequestedColumn(column.name, column) for column in columns], names
        )
        rows = eligible_rows(data, request, stack)
        if rows.repeats is not None:
            each = np.arange(len(rows.repeats)).repeat(rows.repeats)
            rows = replace(rows.take(each), repeats=None)
        *_, last = cells = [each.column for each in request.with_role("count")]
        lacking = rows.missing(last)
        uncounted = (TN,) if lacking is not None and lacking.all() else ()
        counts = np.zeros((len(rows.counts), 4))
        with locating(rows):
            for cell, column in enumerate(cells[: 4 - len(uncounted)]):
                if (lacking := rows.missing(column)) is not None and lacking.any():
                    fix = (
                        ". Give every count; or for no true negatives, none in every row. To leave "
                        f"out such rows, give {option('where')}. For studies that give only their "
                        "rates, use pool."
                    )
                    raise CellError(f"{column.title} lacks a count", column, None, fix)
                check_amounts(column, rows.numbers[column])
                counts[:, cell] = rows.numbers[column]
        checked_total(counts.sum())
        if (total := row_of_totals(counts)) is not None and not named:
            place = rows.origin[last](total) if rows.origin else None
            raise InputError(
                f"{place or 'One row'} is the sum of the other rows, so every case would count "
                f"twice. Delete it, or leave it out with {option('where')}."
            )
    return CountRows(rows, request, counts.astype(np.int64), uncounted)


def preview_of_counts(data: Any, options: Options, *others: str) -> dict[str, Any]:
    """Return the first values of each column.

    The header may lie under a title. It names the true positives, or else one of the `others`.
    """
    first_values = partial(preview, data, sheet=options.sheet, encoding=options.encoding)
    try:
        return first_values("tp")
    except MissingColumnError as error:
        for name in filter(None, (columns_of_cells(error.header).get("tp"), *others)):
            with suppress(MissingColumnError):
                return first_values(name)
        if columns_of_cells(found := first_values(None)) or others:
            return found
        raise


def _is_condition_on(name: str, options: Options) -> bool:
    """Return whether a condition holds a column to one value, so that it cannot name models."""
    conditions = conditions_of(options.where, list)
    return any(x.column.name == name and x.operator == "=" and not x.values[1:] for x in conditions)


def _one_source(counts: Any) -> Any:
    for path in paths_in(counts):
        if path != "-" and not os.path.exists(os.path.expanduser(path)):
            raise InputError(
                f"{option('counts', str(path))} is neither a file nor counts. Write them as "
                f"{option('counts', EXAMPLE)}."
            )
    return [os.path.expanduser(path) for path in paths_in(counts)] or counts
