"""Parse counts as they are given on a command line: `[NAME:]tp=139,fp=20,fn=32,tn=112`."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from sensspec.counts.table import CELL_NAMES
from sensspec.data.readers.memory.containers import is_frame
from sensspec.errors import InputError, option, quoted
from sensspec.tables.two_by_two import TwoByTwo
from sensspec.values.checks import check_distinct
from sensspec.values.labels import parse_number

EXAMPLE = "tp=139,fp=20,fn=32,tn=112"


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
        parts = (part.partition("=") for part in text.strip().rstrip(",").split(","))
        cells = [(cell, _parse_count(count)) for cell, _, count in parts]
    cells = [(cell.strip().lower(), count) for cell, count in cells]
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
