"""The four counts of a 2x2 table as people type them: `tp=139, fp=20, ...`, or in column names."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from sensspec.counts.table import CELL_NAMES
from sensspec.data.readers.memory.containers import is_frame
from sensspec.errors import InputError, option, quoted
from sensspec.tables.two_by_two import TwoByTwo
from sensspec.values.checks import check_distinct
from sensspec.values.labels import normalized_text, parse_number

EXAMPLE = "tp=139,fp=20,fn=32,tn=112"


_IN_WORDS = re.compile(
    r"(?:n|number of|no of)? ?(t|f)(?:rue|alse)? ?(p|n)(?:os|eg|ositives?|egatives?)?"
)


def cell_named(name: str) -> str | None:
    """Return the cell of a 2x2 table that a name stands for, if any.

    >>> [cell_named(x) for x in ("True Positive (TP)", "false_negatives", "TPR", "FP (%)")]
    ['tp', 'fn', None, None]
    """
    parts = (re.sub(r"[\s_.-]+", " ", x).strip() for x in re.split(r"[()]", normalized_text(name)))
    found = [_IN_WORDS.fullmatch(part) for part in parts if part not in ("", "n")]
    cells = {each[1] + each[2] if each else None for each in found}
    return cells.pop() if len(cells) == 1 else None


def columns_of_cells(names: Iterable[str]) -> dict[str, str]:
    """Return the column of each cell that has one. A name such as `TP` goes before a longer one."""
    found: dict[str, str] = {}
    for name in sorted(names, key=lambda name: normalized_text(name) not in CELL_NAMES):
        if (cell := cell_named(name)) is None:
            continue
        if (first := found.setdefault(cell, name)) != name and normalized_text(first) != cell:
            raise InputError(
                f"The columns {quoted(first)} and {quoted(name)} may each hold {cell.upper()}. "
                "Rename the one that does not."
            )
    return found


def are_literal_counts(counts: Any) -> bool:
    """Return whether these are the counts themselves, and not a file or frame that holds them."""
    first = counts[0] if isinstance(counts, list | tuple) and counts else counts
    if isinstance(first, Mapping):
        return not any(np.ndim(count) for count in first.values())
    if isinstance(first, str):
        return "=" in first and not os.path.exists(first)
    return not (isinstance(first, os.PathLike) or hasattr(first, "read") or is_frame(first))


def tables_of_counts(counts: Any) -> dict[str, TwoByTwo]:
    """Return a named 2x2 table for each text, or mapping of the four counts, in `counts`."""
    given = counts if isinstance(counts, list | tuple) else [counts]
    named = [_named_table(each, f"model {number}") for number, each in enumerate(given, 1)]
    check_distinct(name for name, _ in named)
    return dict(named)


def _named_table(given: object, fallback: str) -> tuple[str, TwoByTwo]:
    """Parse one text or mapping of counts. Return its name, or the `fallback`, and its table."""
    name, _, text = str(given).rpartition(":")
    cells: list[tuple[str, Any]]
    if isinstance(given, Mapping):
        name, cells = "", [(str(cell), count) for cell, count in given.items()]
    else:
        items = re.split(r"\s*[,;]\s*|(?<=[\de])\s+(?=[tTfF][pPnN]\s*=)", text.strip().rstrip(",;"))
        parts = (item.partition("=") for item in items)
        cells = [(cell, _parse_count(count)) for cell, _, count in parts]
    cells = [(cell_named(cell) or cell.strip().lower(), count) for cell, count in cells]
    if unknown := [cell for cell, _ in cells if cell not in CELL_NAMES]:
        raise InputError(
            f"{option('counts')} holds {quoted(unknown[0])}, which is none of tp, fp, fn and tn. "
            f"Write it as {option('counts', EXAMPLE)}, with no commas inside numbers."
        )
    check_distinct(cell for cell, _ in cells)
    return name.strip() or fallback, TwoByTwo(**dict(cells))


def _parse_count(text: str) -> float | str:
    """Parse a count. Other text is returned as it is, for the table to refuse by name."""
    if text.strip().lower() == "none":
        return "none"
    try:
        return text if "%" in text else parse_number(text)
    except ValueError:
        return text
