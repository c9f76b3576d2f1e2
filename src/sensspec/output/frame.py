"""Export a result as a data frame or CSV: one row for each estimate, or a table of its own."""

import csv
import io
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from importlib.util import find_spec
from typing import Any, TypeAlias

from sensspec.errors import InputError
from sensspec.output.text import escape_controls
from sensspec.stats.estimate import Estimate
from sensspec.values.checks import checked_choice
from sensspec.values.labels import unnamed

Row: TypeAlias = dict[str, Any]
Columns: TypeAlias = Mapping[str, list[Any]]

_TEXT_COLUMNS = ("model", "group", "label")
_NUMBER_COLUMNS = ("value", "lower", "upper", "numerator", "denominator")
_COLUMNS = (*_TEXT_COLUMNS, "threshold", "measure", *_NUMBER_COLUMNS)
_FORMULA_STARTS = ("=", "+", "-", "@")
_NEGATIVE_NUMBER = re.compile(r"-\d+([.,]\d+)?(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)


def estimate_rows(estimates: Mapping[str, Estimate], name: str = "{}", **place: Any) -> list[Row]:
    """Make a row for each estimate. `name` formats the measure's name; `place` fills the rest."""
    return [
        place
        | {"measure": name.format(measure)}
        | {f: getattr(estimate, f) for f in _NUMBER_COLUMNS}
        for measure, estimate in estimates.items()
    ]


def as_frame(rows: Iterable[Row], backend: str) -> Any:
    """Build a frame with one row for each estimate, in the library that `backend` names."""
    import narwhals as nw

    columns = _rows_to_columns(rows)
    # A threshold column of floats could hold neither "nobody" nor a very large integer.
    exact = all(
        t is None or (not isinstance(t, str) and float(t) == t) for t in columns["threshold"]
    )
    numbers = {*_NUMBER_COLUMNS, *["threshold"] * exact}
    for name, values in columns.items():
        if name in numbers:
            values[:] = [None if v is None or math.isnan(v) else float(v) for v in values]
        else:
            values[:] = [None if v is None else str(v) for v in values]
    frame = _frame(columns, backend)
    return frame.with_columns(nw.col(*numbers).cast(nw.Float64)).to_native()


def table_as_frame(columns: Columns, backend: str) -> Any:
    """Build a frame from a result's own columns, such as those of a list of errors."""
    return _frame({name: _of_one_type(x) for name, x in columns.items()}, backend).to_native()


def _of_one_type(values: list[Any]) -> list[Any]:
    """Convert a mixed column to floats, or to text if no dtype holds all its values exactly."""
    kinds = set(map(type, values)) - {type(None)}
    largest = max((abs(x) for x in values if type(x) is int), default=0)
    if len(kinds) < 2 and largest < (2**53 if None in values else 2**63):
        return values
    kind = float if kinds == {int, float} and largest < 2**53 else str
    return [None if value is None else kind(value) for value in values]


def arrays_as_frame(columns: Mapping[str, Any], backend: str) -> Any:
    """Build a frame from columns that each have one type already."""
    return _frame(columns, backend).to_native()


def _frame(columns: Columns, backend: str) -> Any:
    import narwhals as nw

    checked_choice("backend", backend, ("pandas", "polars", "pyarrow"))
    if find_spec(backend) is None:
        raise InputError(f"{backend} is not installed. Install it, or name another backend.")
    library: Any = backend
    return nw.from_dict(columns, backend=library)


def as_csv(rows: Iterable[Row]) -> str:
    return _csv(_rows_to_columns(rows), _csv_cell)


def table_as_csv(columns: Columns) -> str:
    """Write columns as CSV. Text that is a negative number is no formula, and is not escaped."""
    return _csv(
        columns,
        lambda x: x if isinstance(x, str) and _NEGATIVE_NUMBER.fullmatch(x) else _csv_cell(x),
    )


def _csv(columns: Columns, cell: Callable[[object], object]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(cell, columns))
    writer.writerows(map(cell, row) for row in zip(*columns.values(), strict=True))
    return text.getvalue()


def _rows_to_columns(rows: Iterable[Row]) -> dict[str, list[Any]]:
    """Turn rows into columns. A row's `by` is its group's key, whose columns come last."""
    listed = list(rows)
    names = dict.fromkeys(_COLUMNS) | {name: None for row in listed for name in row}
    columns = {x: [unnamed(row.get(x)) for row in listed] for x in names if x != "by"}
    keys = [row.get("by") or {} for row in listed]
    grouped_by = dict.fromkeys(name for key in keys for name in key)
    if list(grouped_by) != ["group"]:  # or the column of that name has its values already
        for name in grouped_by:
            title = free_title(name, columns, grouped_by)
            columns[title] = [unnamed(key.get(name)) for key in keys]
    return columns


def free_title(name: str, taken: Collection[str], others: Collection[str]) -> str:
    """Return the title for a user's column: its name, with "_column" added while that is taken.

    A changed name also avoids the names of the user's `others`.
    """
    title: str = unnamed(name)
    while title in taken or (title != name and title in others):
        title += "_column"
    return title


def _csv_cell(value: object) -> object:
    """Escape a value for CSV.

    A leading apostrophe keeps a spreadsheet from running users' text as a formula. Control
    characters, which would act on a terminal that prints the file, are spelled out.
    """
    if isinstance(value, str):
        risky = value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))
        text = "".join(
            x if x in "\r\n\t" else escape_controls(x) for x in re.split("([\r\n\t])", value)
        )
        return "'" + text if risky else text
    return None if isinstance(value, float) and math.isnan(value) else value
