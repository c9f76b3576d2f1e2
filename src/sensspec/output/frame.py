"""A result as one row for each estimate: a frame, or a CSV file."""

import csv
import io
import math
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import Any, TypeAlias

from sensspec.errors import InputError
from sensspec.stats.estimate import Estimate
from sensspec.values.checks import checked_choice

Row: TypeAlias = dict[str, Any]

_TEXT = ("model", "group", "label")
_FIGURES = ("value", "lower", "upper", "numerator", "denominator")
_COLUMNS = (*_TEXT, "threshold", "measure", *_FIGURES)
_FORMULA_STARTS = ("=", "+", "-", "@")


def estimate_rows(estimates: Mapping[str, Estimate], name: str = "{}", **place: Any) -> list[Row]:
    """`name` is a pattern for the measures' names, and `place` fills the other columns."""
    return [
        place | {"measure": name.format(measure)} | {f: getattr(estimate, f) for f in _FIGURES}
        for measure, estimate in estimates.items()
    ]


def as_frame(rows: Iterable[Row], backend: str) -> Any:
    import narwhals as nw

    checked_choice("backend", backend, ("pandas", "polars", "pyarrow"))
    if find_spec(backend) is None:
        raise InputError(f"{backend} is not installed. Install it, or name another backend.")
    columns = _columns(rows)
    # A threshold column of floats could hold neither "nobody" nor a very large integer.
    exact = all(
        t is None or (not isinstance(t, str) and float(t) == t) for t in columns["threshold"]
    )
    numbers = {*_FIGURES, *["threshold"] * exact}
    for name, values in columns.items():
        if name in numbers:
            values[:] = [None if v is None or math.isnan(v) else float(v) for v in values]
        else:
            values[:] = [None if v is None else str(v) for v in values]
    library: Any = backend
    frame = nw.from_dict(columns, backend=library)
    return frame.with_columns(nw.col(*numbers).cast(nw.Float64)).to_native()


def as_csv(rows: Iterable[Row]) -> str:
    columns, text = _columns(rows), io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows(map(_cell, row) for row in zip(*columns.values(), strict=True))
    return text.getvalue()


def _columns(rows: Iterable[Row]) -> dict[str, list[Any]]:
    listed = list(rows)
    names = dict.fromkeys(_COLUMNS) | {name: None for row in listed for name in row}
    return {name: [row.get(name) for row in listed] for name in names}


def _cell(value: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running users' text as a formula."""
    if isinstance(value, str):
        risky = value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))
        return "'" + value if risky else value
    return None if isinstance(value, float) and math.isnan(value) else value
