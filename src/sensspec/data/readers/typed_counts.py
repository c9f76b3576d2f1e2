"""Counts as they are typed on a command line: `[NAME:]tp=139,fp=20,fn=32,tn=112`."""

from collections.abc import Mapping
from typing import Any

from sensspec.counts.table import CELL_NAMES
from sensspec.errors import InputError, option, quoted
from sensspec.tables.two_by_two import TwoByTwo
from sensspec.values.checks import check_distinct
from sensspec.values.spelling import parse_number

_EXAMPLE = "tp=139,fp=20,fn=32,tn=112"


def tables_of_counts(counts: Any) -> dict[str, TwoByTwo]:
    """A table for each text, or mapping of the four counts, in `counts`."""
    given = counts if isinstance(counts, list | tuple) else [counts]
    named = [_named_table(each, f"model {number}") for number, each in enumerate(given, 1)]
    check_distinct(name for name, _ in named)
    return dict(named)


def _named_table(given: object, fallback: str) -> tuple[str, TwoByTwo]:
    name, _, text = str(given).rpartition(":")
    cells: list[tuple[str, Any]]
    if isinstance(given, Mapping):
        name, cells = "", [(str(cell), count) for cell, count in given.items()]
    else:
        parts = (part.partition("=") for part in text.strip().rstrip(",").split(","))
        cells = [(cell, _number(count)) for cell, _, count in parts]
    cells = [(cell.strip().lower(), count) for cell, count in cells]
    if unknown := [cell for cell, _ in cells if cell not in CELL_NAMES]:
        raise InputError(
            f"{option('counts')} holds {quoted(unknown[0])}, which is none of tp, fp, fn and tn. "
            f"Write it as {option('counts', _EXAMPLE)}, with no commas inside numbers."
        )
    check_distinct(cell for cell, _ in cells)
    return name.strip() or fallback, TwoByTwo(**dict(cells))


def _number(text: str) -> float | str:
    """Text that is no count is passed on, for the table to refuse by name."""
    try:
        return text if "%" in text else parse_number(text)
    except ValueError:
        return text
