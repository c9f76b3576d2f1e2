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
    plain_labels,
    plain_value,
    too_many_values_error,
)
from sensspec.data.readers.text.spellings import Spellings
from sensspec.errors import InputError, quoted
from sensspec.kernels.counting import Codes
from sensspec.values.labels import Label
from sensspec.values.spelling import marks_missing

_FORMULA_ERRORS = frozenset({"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!"})


class TextColumn(NamedTuple):
    """A dictionary-encoded column of text, with the meaning of each distinct text.

    Entry `i` holds `texts[codes[i]]`, which means `keys[codes[i]]`: None for a missing value.
    """

    codes: Codes
    texts: Sequence[str]
    keys: Sequence[Label | None]


class TextError(Exception):
    """A fault in the cells of a `column` that hold this `text`. The reader adds their location."""

    def __init__(self, column: Column, text: str, error: object) -> None:
        super().__init__(error)
        self.column, self.text = column, text


def parse_text_column(column: Column, data: Any, spellings: Spellings | None) -> TextColumn:
    """Interpret a column of labels, groups or IDs. Without `spellings`, its cells are JSON."""
    if isinstance(data, Dictionary):
        codes, texts = data.codes, [text or "" for text in cast(list[str], data.values)]
    else:
        known: dict[str, int] = {}
        codes = np.array([known.setdefault(x or "", len(known)) for x in data.tolist()], np.intp)
        texts = list(known)
    typed = (text.replace("\r\n", "\n") for text in texts)
    if spellings is None:
        keys = [_parse_json_label(column, text) for text in texts]
    elif column.is_label:
        keys = [spellings.key(text) for text in typed]
    else:
        lacks = not column.traits.may_lack
        keys = [None if lacks and marks_missing(text) else text.strip() for text in typed]
        if column.of_sets and not column.partial:  # an empty cell is an empty set
            keys = [key if text.strip() else "" for key, text in zip(keys, texts, strict=True)]
    if column.traits.most < sys.maxsize:
        _check_text_values(column, texts, keys, spellings)
    return TextColumn(codes, texts, keys)


def _parse_json_label(column: Column, text: str) -> Label | None:
    if text.startswith("[") and is_list_of_labels(column, json.loads(text)):
        return plain_value(column, json.loads(text))
    if text.startswith(("[", "{")):
        held = f"column {quoted(column.name)} holds {quoted(text)}"
        fix = "where a single label or number is needed. Name the path to it, with dots."
        raise TextError(column, text, f"{held}, {fix}")
    return plain_value(column, json.loads(text or "null"))


def _check_text_values(
    column: Column, texts: Sequence[str], keys: Sequence[Label | None], spellings: Spellings | None
) -> None:
    """Refuse too many distinct values, JSON labels of mixed types, and formula errors as labels."""
    seen: dict[Label, None] = {}
    for text, key in zip(texts, keys, strict=True):
        if key is None or key in seen or not text:
            continue
        seen[key] = None
        try:
            if len(seen) > column.traits.most:
                raise too_many_values_error(column, seen)
            if column.is_label and spellings is None:
                plain_labels(column, [next(iter(seen)), key])
        except InputError as error:
            raise TextError(column, text, error) from None
        is_error = column.is_label and key in _FORMULA_ERRORS
        if is_error and spellings and not spellings.is_named(text) and not column.is_na(text):
            subject = f"{quoted(text)} in column {quoted(column.name)}"
            fault = "is a formula's error, not a label. Correct it, or empty the cell."
            raise TextError(column, text, f"{subject} {fault}")
