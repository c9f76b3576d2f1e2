"""Columns that are only shown, fetched from files for the listed rows alone."""

import json
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import Column
from sensspec.data.readers.engines.database import Relation, fetch_relation, with_utc_offsets
from sensspec.data.readers.memory.shown import values_at
from sensspec.data.readers.text.sheet import Sheet
from sensspec.data.rows import Cells, Fetch
from sensspec.values.labels import Label


def fetcher_for_relation(relation: Relation, shown: Mapping[Column, str]) -> Fetch:
    """Return a function that fetches the display-only columns of rows of an ordered relation."""

    def fetch(entries: NDArray[np.intp]) -> Cells:
        if not shown or not len(entries):
            return dict.fromkeys(shown, ())
        names = ", ".join(shown.values())
        # One text is far quicker to hand over than a list of numbers.
        wanted = f"SELECT unnest(string_split('{','.join(map(str, entries))}', ','))::BIGINT"
        numbered = relation.project(f"row_number() OVER () - 1 AS entry, {names}")
        found = fetch_relation(
            with_utc_offsets(numbered.filter(f"entry IN ({wanted})")).order("entry")
        )
        places = np.searchsorted(found["entry"], entries)
        return {column: values_at(column, found[name], places) for column, name in shown.items()}

    return fetch


def fetcher_for_sheets(sheets: Sequence[Sheet], shown: Mapping[Column, str]) -> Fetch:
    """Return a function that fetches the display-only columns of some rows of these sheets."""

    def fetch(entries: NDArray[np.intp]) -> Cells:
        if not shown:
            return {}
        scans = []
        for sheet in sheets:
            picks = ", ".join(f"{sheet.cell(column)} AS {name}" for column, name in shown.items())
            scans.append(f"SELECT {picks} FROM {sheet.rows(numbered=False)}")
        relation = sheets[0].database.sql(" UNION ALL ".join(scans))
        read = _displayed_text if sheets[0].uses_text_rules else _displayed_json
        cells = fetcher_for_relation(relation, shown)(entries)
        return {column: [read(str(x or "")) for x in texts] for column, texts in cells.items()}

    return fetch


def _displayed_text(text: str) -> Label | None:
    return text if text.strip() else None


def _displayed_json(text: str) -> Label | None:
    """Parse a JSON scalar. A list or an object stays as its text."""
    value: Label | None = text if text.startswith(("[", "{")) else json.loads(text)
    return value
