"""Read a matrix with the cost of each confusion of classes."""

import math
import os
from collections.abc import Mapping
from itertools import product
from numbers import Real
from typing import Any

from sensspec.data.readers.files.matrix import CELLS, Grid, check_labels, read_grid
from sensspec.data.readers.text.cells import DecimalMarks, Spellings, as_text
from sensspec.data.request import LabelOptions, Request
from sensspec.errors import InputError, option, quoted
from sensspec.options import Options
from sensspec.tables.matrix_input import checked_rows, stated_rows, without_side
from sensspec.values.labels import Label, as_labels, normalized, read_numeral
from sensspec.values.tensors import as_array, scalar

_LARGEST_COST = 1e60


def read_costs(options: Options) -> dict[tuple[Label, Label], float]:
    """Return the cost of each pair of a truth and a prediction, by their normalized labels."""
    rows, given = checked_rows(options.rows), options.costs
    scored = options.class_score if isinstance(options.class_score, Mapping) else ()
    naming = LabelOptions(labels=as_labels("labels", options.labels) or list(scored))
    if isinstance(given, str | os.PathLike):
        grid = read_grid(given, Request(CELLS, naming, encoding=options.encoding))
        if (stated := stated_rows(grid.down, grid.across, grid.left, grid.above)) not in (
            None,
            rows,
        ):
            raise InputError(
                f"The labels of {grid.name} say that its rows are the {stated}. Give "
                f"{option('rows', stated)}, and lay any confusion matrix the same way round."
            )
        cells = _costs_of_grid(grid, Spellings(naming))
    else:
        cells = _costs_in_memory(given, naming)
    if not any(cells.values()):
        raise InputError(f"{option('costs')} holds no cost above 0. Give the cost of each error.")
    pairs = ((normalized(row), normalized(column), x) for (row, column), x in cells.items())
    return {(a, b) if rows == "truth" else (b, a): cost for a, b, cost in pairs}


def _costs_of_grid(grid: Grid, spellings: Spellings) -> dict[tuple[Label, Label], float]:
    down, across = without_side(grid.down), without_side(grid.across)
    check_labels(down, [grid.place(line) for line in grid.lines], spellings)
    check_labels(across, [grid.place(grid.header_line)] * len(across), spellings)
    marks, found = DecimalMarks(counts=False), dict[tuple[Label, Label], float]()
    for line, name, row in zip(grid.lines, down, grid.cells, strict=True):
        for label, cell in zip(across, row, strict=True):
            numeral = read_numeral(text := as_text(cell).strip())
            if numeral and isinstance(cell, str):
                marks.note(numeral, text, line)
            where = f"{grid.place(line)}: column {quoted(label)}"
            found[name, label] = _checked_cost(numeral.value if numeral else text, where)
    marks.refuse_ambiguous(grid.place, "in the costs")
    return found


def _costs_in_memory(given: Any, naming: LabelOptions) -> dict[tuple[Label, Label], float]:
    """Read a pandas frame, a mapping of rows to their cells, or an array in the order of labels."""
    given = given.to_dict("index") if hasattr(given, "iloc") else given
    if isinstance(given, Mapping) and all(isinstance(x, Mapping) for x in given.values()):
        columns = dict.fromkeys(x for row in given.values() for x in row)
        cells = {(a, b): given[a].get(b, "") for a, b in product(given, columns)}
    else:
        labels, array = naming.labels, as_array(given)
        if array.shape != (len(labels),) * 2:
            raise InputError(
                f"{option('costs')} is a file, a pandas frame or a mapping of rows to their cells; "
                f"or an array with a row and a column for each class in {option('labels')}."
            )
        cells = dict(zip(product(labels, labels), array.ravel(), strict=True))
    return {
        (scalar(a), scalar(b)): _checked_cost(scalar(x), f"Row {quoted(a)}, column {quoted(b)}")
        for (a, b), x in cells.items()
    }


def _checked_cost(value: object, where: str) -> float:
    cost = float(value) if isinstance(value, Real) else math.nan
    if not 0 <= cost <= _LARGEST_COST:
        raise InputError(
            f"{where} holds {'nothing' if value == '' else quoted(value)}, which is no cost. Give "
            "a number, 0 or more; for gains, add the largest gain to every cell."
        )
    return cost
