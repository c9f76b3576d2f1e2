"""The rules for cells in a column of labels, groups or IDs."""

import json
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from sensspec.data.columns import Column
from sensspec.data.readers.memory.containers import Dictionary
from sensspec.data.readers.memory.values import (
    is_list_of_labels,
    plain,
    plain_labels,
    too_many_values,
)
from sensspec.data.readers.text.spellings import Spellings
from sensspec.errors import InputError, quoted
from sensspec.kernels.counting import Codes
from sensspec.values.labels import Label, marks_missing

_FORMULA_ERRORS = frozenset({"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!"})


class TextColumn(NamedTuple):
    """Entry `i` holds `texts[codes[i]]`, which means `keys[codes[i]]`: None for a missing value."""

    codes: Codes
    texts: Sequence[str]
    keys: Sequence[Label | None]


class TextError(Exception):
    """The cells of a `column` that hold this `text` cannot be used."""

    def __init__(self, column: Column, text: str, error: object) -> None:
        super().__init__(error)
        self.column, self.text = column, text


def text_column(column: Column, data: Any, spellings: Spellings | None) -> TextColumn:
    """Without `spellings`, the cells are JSON and mean just what they are."""
    if isinstance(data, Dictionary):
        codes, texts = data.codes, [text or "" for text in cast(list[str], data.values)]
    else:
        known: dict[str, int] = {}
        codes = np.array([known.setdefault(x or "", len(known)) for x in data.tolist()], np.intp)
        texts = list(known)
    typed = (text.replace("\r\n", "\n") for text in texts)
    if spellings is None:
        keys = [_json_value(column, text) for text in texts]
    elif column.is_label:
        keys = [spellings.key(text) for text in typed]
    else:
        lacks = not column.traits.may_lack
        keys = [None if lacks and marks_missing(text) else text.strip() for text in typed]
        if column.of_sets and not column.partial:  # an empty cell is an empty set
            keys = [key if text.strip() else "" for key, text in zip(keys, texts, strict=True)]
    if column.traits.most < sys.maxsize:
        _check(column, texts, keys, spellings)
    return TextColumn(codes, texts, keys)


def _json_value(column: Column, text: str) -> Label | None:
    if text.startswith("[") and is_list_of_labels(column, json.loads(text)):
        return plain(column, json.loads(text))
    if text.startswith(("[", "{")):
        held = f"column {quoted(column.name)} holds {quoted(text)}"
        fix = "where a single label or number is needed. Name the path to it, with dots."
        raise TextError(column, text, f"{held}, {fix}")
    return plain(column, json.loads(text or "null"))


def _check(
    column: Column, texts: Sequence[str], keys: Sequence[Label | None], spellings: Spellings | None
) -> None:
    seen: dict[Label, None] = {}
    for text, key in zip(texts, keys, strict=True):
        if key is None or key in seen or not text:
            continue
        seen[key] = None
        try:
            if len(seen) > column.traits.most:
                raise too_many_values(column, seen)
            if column.is_label and spellings is None:
                plain_labels(column, [next(iter(seen)), key])
        except InputError as error:
            raise TextError(column, text, error) from None
        is_error = column.is_label and key in _FORMULA_ERRORS
        if is_error and spellings and not spellings.is_named(text) and not column.is_na(text):
            subject = f"{quoted(text)} in column {quoted(column.name)}"
            fault = "is a formula's error, not a label. Correct it, or empty the cell."
            raise TextError(column, text, f"{subject} {fault}")
