"""Cells that hold a set of labels, as a list or as text such as `refund,late`."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from sensspec.data.columns import Column
from sensspec.data.request import LabelOptions, Request, RequestedColumn
from sensspec.data.rows import Coded, Rows
from sensspec.errors import InputError, Notice, Stop, listed, option, quoted
from sensspec.values.labels import (
    BETWEEN_LABELS,
    LIST_OF_LABELS,
    MOST_CLASSES,
    Label,
    alike_spellings,
    label_order,
    normalized,
)

_SEPARATORS = ",", ";", "|"
_WRITTEN_LIST = re.compile(r"""\[\s*(['"].*['"]|\d+(\s*,\s*\d+)*)?\s*\]""", re.DOTALL)
_BRACKETED = re.compile(r"\[(.*)\]|\{(.*)\}|set\(\)", re.DOTALL)
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")


def about_label_sets(
    columns: Mapping[Column, Iterable[Label | None]], naming: LabelOptions
) -> tuple[Notice, ...]:
    """Return a stop if some labels are made of other labels, and so are probably sets."""
    named = set(map(normalized, naming.named))
    texts = {
        x.strip(): column
        for column, values in columns.items()
        for x in values
        if column.is_label and not column.free and isinstance(x, str)
    }
    unnamed = [x for x in texts if not x.startswith(LIST_OF_LABELS)]
    for separator in _SEPARATORS:
        if example := _set_like_text(
            [x for x in unnamed if normalized(x) not in named], texts, separator
        ):
            message = (
                f"{texts[example].title} holds {quoted(example)}, which looks like a set of labels "
                "and not one class. To judge each label, give "
                f"{option('label_separator', separator)}."
            )
            return (Stop("label_sets", message, "Each set of labels is counted as one class."),)
    return ()


def _set_like_text(texts: Sequence[str], labels: Collection[str], separator: str) -> str | None:
    """Return a text that looks like a set of labels, if there is one.

    A name such as "Yes, probably" has parts too, but they neither occur alone nor change places.
    """
    if lists := [x for x in texts if _WRITTEN_LIST.fullmatch(x) and re.search("['\"]|^..$", x)]:
        return max(lists, key=len)
    parts = {x: _split(x, separator) for x in texts if separator in x}
    alone = {y for x in labels if separator not in x for y in _split(x, separator)}
    firsts = {each[0] for each in parts.values() if each}
    first_and_later = firsts & {part for each in parts.values() for part in each[1:]}
    known = alone | first_and_later
    return next((x for x, each in parts.items() if len(each) > 1 and known.issuperset(each)), None)


def _split(cell: Label, separator: str | None) -> list[str]:
    text = str(cell)
    if text.startswith(LIST_OF_LABELS):
        return list(filter(None, text[1:].split(BETWEEN_LABELS)))
    if inside := _BRACKETED.fullmatch(text.strip()):  # as Python, NumPy and JSON write a list
        text = inside[1] or inside[2] or ""
        if text.lstrip().startswith(("'", '"')):
            return [single or double for single, double in _QUOTED.findall(text)]
        separator = " " if re.fullmatch(r"[\d ]+", text) else separator
    return list(filter(None, map(str.strip, text.split(separator) if separator else [text])))


def holds_sets(rows: Rows) -> bool:
    return any(
        column.of_sets or any(isinstance(x, str) and x[:1] == LIST_OF_LABELS for x in values)
        for column, (_, values) in rows.coded.items()
        if column.role in ("truth", "prediction")
    )


class LabelSets:
    """Expands the sets of labels in some `rows` into a 0/1 indicator column for each label.

    If the request names positive labels there is one column, which says whether a set has any.
    """

    def __init__(self, rows: Rows, request: Request, separator: str | None) -> None:
        self._separator, self._naming = separator, request.naming
        cells = {x for c, (_, each) in rows.coded.items() if _is_expanded(c) for x in each} - {None}
        found = sorted({part for x in cells if x is not None for part in _split(x, separator)})
        self._names: dict[str, str] = {
            x: same[0] for same in alike_spellings(found).merged for x in same
        }
        for old, new in self._naming.merge.items():
            self._names |= {x: str(new) for x in found if normalized(x) == normalized(old)}
        self.labels = sorted(
            {self._names.get(x, x) for x in found}, key=lambda x: label_order(normalized(x))
        )
        self._positive = {x for each in self._naming.positive for x in self._matching(each)}
        if self._naming.labels:
            self.labels = [x for each in self._naming.labels for x in self._matching(each)]
        if not 0 < len(self.labels) <= MOST_CLASSES:
            raise InputError(
                f"The sets hold {len(self.labels):,} different labels. From 1 to {MOST_CLASSES:,} "
                "can be judged."
            )

    def _matching(self, given: Label) -> list[str]:
        same = [x for x in self.labels if x == given] or [
            x for x in self.labels if normalized(x) == normalized(given)
        ]
        if not same:
            known = listed(map(quoted, self.labels))
            raise InputError(f"No set holds the label {quoted(given)}. They hold {known}.")
        return same

    @property
    def _sides(self) -> tuple[str, str]:
        name = " or ".join(sorted(self._positive))
        return f"not {name}", name

    def request(self, request: Request) -> Request:
        wanted: list[RequestedColumn] = []
        for each in request.wanted:
            columns = self._columns(each.column) if _is_expanded(each.column) else [each.column]
            wanted += [each._replace(column=column) for column in columns]
        negative, positive = self._sides
        naming = LabelOptions((positive,), (negative,)) if self._positive else LabelOptions()
        found = () if self._positive or self._naming.labels else tuple(self.labels)
        naming = replace(naming, absent=self._naming.absent)
        return replace(request, wanted=wanted, naming=naming, found_labels=found)

    def rows(self, rows: Rows) -> Rows:
        coded = {}
        for column, (codes, values) in rows.coded.items():
            if not _is_expanded(column):
                coded[column] = Coded(codes, values)
                continue
            sets = [
                None if x is None else {self._names.get(y, y) for y in _split(x, self._separator)}
                for x in values
            ]
            sides: Sequence[Label] = self._sides if self._positive else (0, 1)
            for own in self._columns(column):
                wanted = self._positive or {str(own.of_label)}
                coded[own] = Coded(
                    codes, [None if x is None else sides[bool(x & wanted)] for x in sets]
                )
        return replace(rows, coded=coded)

    def _columns(self, column: Column) -> list[Column]:
        plain = column._replace(of_sets=False, free=False)
        return [plain] if self._positive else [plain._replace(of_label=x) for x in self.labels]


def _is_expanded(column: Column) -> bool:
    return column.role in ("truth", "prediction")
