"""What the text of a cell means: a label in one of its spellings, a number or a missing value."""

import json
import math
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from sensspec.data.columns import Column
from sensspec.data.readers.engines.database import Database
from sensspec.data.readers.memory.containers import Dictionary
from sensspec.data.readers.memory.values import (
    EXACT_IN_FLOAT,
    advice_for_text_in_numbers,
    is_list_of_labels,
    number_in_text,
    plain_value,
    too_many_values_error,
)
from sensspec.data.readers.text.sheet import NumberedRow, Sheet, sql_is_in
from sensspec.data.request import LabelOptions
from sensspec.errors import InputError, Notice, Stop, listed, option, quoted
from sensspec.kernels.counting import Codes
from sensspec.values.censored import Censored
from sensspec.values.labels import (
    LIST_OF_LABELS,
    MISSING_TEXTS,
    Label,
    Numeral,
    marks_missing,
    normalized,
    read_numeral,
    spelling_key,
)

Cell: TypeAlias = str | int | float | bool | None

_MAX_LABELS_IN_ADVICE = 12
_MANY_CLASSES = 100  # so many are a model's vocabulary, which nobody types by hand

_FORMULA_ERRORS = frozenset({"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!"})

_PLAIN_NUMBER = r"-?\d{1,15}(\.\d*)?([eE](-\d\d?|\+00))?"
# Such as 1,234 or 1.234, whose mark could be a decimal mark or a thousands separator.
_AMBIGUOUS_NUMBER = r"\s*[+-]?[1-9]\d{0,2}[.,]\d{3}\s*%?\s*"


def as_text(cell: Cell) -> str:
    """Return a cell as a spreadsheet shows it, where 7.0 is 7."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell)


def is_blank(cell: Cell) -> bool:
    return not as_text(cell).strip()


def is_number(cell: Cell) -> bool:
    text = as_text(cell)
    return read_numeral(text) is not None or not isinstance(normalized(text), str)


class Spellings:
    """The rules for which spellings are one label, and which of them names it.

    A label that the user named is never a missing value, and labels that the user listed separately
    stay separate.
    """

    def __init__(self, naming: LabelOptions) -> None:
        self._named = set(map(normalized, naming.named))
        alike = Counter(map(normalized, set(naming.labels)))
        self._apart = {key for key, count in alike.items() if count > 1}
        self._listed = {_nfc(str(label)): label for label in naming.labels}
        self._listed |= {str(label): label for label in naming.labels}

    def key(self, text: str) -> Label | None:
        """Return the key that all spellings of a label share, or None for a missing value."""
        key = normalized(text)
        if key in self._apart:
            return self._listed.get(text.strip(), self._listed.get(_nfc(text), text.strip()))
        return None if marks_missing(text) and key not in self._named else key

    def is_named(self, text: str) -> bool:
        """Return whether the user named this label in an option."""
        return normalized(text) in self._named

    def choose_labels(
        self, columns: Iterable[Mapping[str, int]]
    ) -> tuple[dict[Label | None, Label | None], tuple[Notice, ...]]:
        """Return the label for each key, and warnings about merged spellings.

        `columns` gives the number of rows of each spelling in each column.
        """
        spellings: defaultdict[Label, Counter[str]] = defaultdict(Counter)
        merged: defaultdict[Label, set[str]] = defaultdict(set)
        doubtful: dict[Label, set[str]] = {}
        mixed: list[dict[Label, set[str]]] = []
        for column in columns:
            here = defaultdict(set)
            for text, rows in column.items():
                if (key := self.key(text)) is not None:
                    spellings[key][text.strip()] += rows
                    here[key].add(text)
            for key, texts in here.items():
                if len({spelling_key(text, two_values=len(here) == 2) for text in texts}) > 1:
                    doubtful[key] = texts
                if len(texts) > 1 and (isinstance(key, str) or key in doubtful):
                    merged[key] |= texts
            stripped = {key: set(map(_nfc, texts)) for key, texts in here.items()}
            for earlier in mixed if len(here) > 2 else ():
                doubtful |= _distinct_in_both_columns(earlier, stripped)
            mixed.append(stripped)
        labels: dict[Label | None, Label | None] = {None: None}
        for key, counts in spellings.items():
            labels[key] = key
            if isinstance(key, str) and normalized(key) not in self._apart:
                labels[key] = min(counts, key=lambda text: (-counts[text], text))
                if len(counts) > 1:
                    merged[key] |= counts.keys()
        if doubtful:
            return labels, (_may_be_classes_stop(doubtful, spellings),)
        return labels, _merged_labels_notices({labels[key]: texts for key, texts in merged.items()})


def _distinct_in_both_columns(
    first: Mapping[Label, set[str]], second: Mapping[Label, set[str]]
) -> dict[Label, set[str]]:
    """Find the spellings that two columns seem to use for different classes."""
    keys = first.keys() & second.keys()
    fractions = [key for key in keys if isinstance(key, float)]
    found: dict[Label, set[str]] = {}
    if any(first[key] == second[key] for key in fractions):  # so 1.10 is not just another format
        found |= {x: first[x] | second[x] for x in fractions if first[x] != second[x]}
    for key in keys:
        # Co and CO are two substances, and a model's Cardigan and cardigan two classes.
        may_be_codes = isinstance(key, str) and (len(key) == 2 or len(keys) >= _MANY_CLASSES)
        if may_be_codes and key != "no" and len(shared := first[key] & second[key]) > 1:
            found[key] = shared
    return found


def _may_be_classes_stop(
    doubtful: Mapping[Label, set[str]], spellings: Mapping[Label, Counter[str]]
) -> Notice:
    """Build the stop for spellings that were merged but may be different classes."""
    sets = sorted(listed(map(quoted, sorted(texts))) for texts in doubtful.values())
    every = sorted(
        text
        for key, texts in spellings.items()
        for text in (texts if key in doubtful else [texts.most_common(1)[0][0]])
    )
    example = every if len(every) <= _MAX_LABELS_IN_ADVICE else None
    return Stop(
        "labels_merged",
        f"These labels may be different classes, though they differ only in spelling: "
        f"{'; '.join(sets[:3])}. To keep them apart, list every class with "
        f"{option('labels', example, typed=example and ','.join(example))}. Otherwise they are "
        "read as one class.",
    )


def _merged_labels_notices(merged: Mapping[Label | None, set[str]]) -> tuple[Notice, ...]:
    if not merged:
        return ()
    readings = sorted(
        f"{listed(map(quoted, sorted(texts - {str(label)})))} as {quoted(label)}"
        for label, texts in merged.items()
    )
    message = (
        f"Labels that differ only in spelling were merged, reading {listed(readings)}. "
        f"To keep labels apart, list them in {option('labels')}."
    )
    return (Notice("labels_merged", message),)


def _nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


class TextColumn(NamedTuple):
    """A dictionary-encoded column of text, with the meaning of each distinct text.

    Entry `i` holds `texts[codes[i]]`, which means `keys[codes[i]]`: None for a missing value.
    `spelled` has the texts that the rules for spelling apply to: of JSON, only its strings.
    """

    codes: Codes
    texts: Sequence[str]
    keys: Sequence[Label | None]
    spelled: Sequence[str | None]


class TextError(Exception):
    """A fault in the cells of a `column` that hold this `text`. The reader adds their location."""

    def __init__(self, column: Column, text: str, error: object) -> None:
        super().__init__(error)
        self.column, self.text = column, text


def parse_text_column(
    column: Column, data: Any, spellings: Spellings, *, is_json: bool
) -> TextColumn:
    """Interpret a column of labels, groups or IDs. A string in JSON is read as a cell of CSV is."""
    if isinstance(data, Dictionary):
        codes, texts = data.codes, [text or "" for text in cast(list[str], data.values)]
    else:
        known: dict[str, int] = {}
        codes = np.array([known.setdefault(x or "", len(known)) for x in data.tolist()], np.intp)
        texts = list(known)
    cells = [_parse_json_label(column, x) if is_json else x.replace("\r\n", "\n") for x in texts]
    spelled = [x if isinstance(x, str) and x[:1] != LIST_OF_LABELS else None for x in cells]
    keys = [
        cell if text is None else _meaning(column, text, spellings)
        for cell, text in zip(cells, spelled, strict=True)
    ]
    if column.traits.most < sys.maxsize:
        _check_text_values(column, texts, keys, spellings)
    return TextColumn(codes, texts, keys, spelled)


def _meaning(column: Column, text: str, spellings: Spellings) -> Label | None:
    if column.is_label:
        return spellings.key(text)
    is_empty_set = column.of_sets and not column.partial and not text.strip()
    lacks = marks_missing(text) and not (column.traits.may_lack or is_empty_set)
    return None if lacks else text.strip()


def _parse_json_label(column: Column, text: str) -> Label | None:
    if text.startswith("[") and is_list_of_labels(column, json.loads(text)):
        return plain_value(column, json.loads(text))
    if text.startswith(("[", "{")):
        held = f"column {quoted(column.name)} holds {quoted(text)}"
        fix = "where a single label or number is needed. Name the path to it, with dots."
        raise TextError(column, text, f"{held}, {fix}")
    return plain_value(column, json.loads(text or "null"))


def _check_text_values(
    column: Column, texts: Sequence[str], keys: Sequence[Label | None], spellings: Spellings
) -> None:
    """Refuse too many distinct values, and formula errors as labels."""
    seen: dict[Label, None] = {}
    for text, key in zip(texts, keys, strict=True):
        if key is None or key in seen or not text:
            continue
        seen[key] = None
        if len(seen) > column.traits.most:
            raise TextError(column, text, too_many_values_error(column, seen))
        if not (column.is_label and key in _FORMULA_ERRORS):
            continue
        if not (spellings.is_named(str(key)) or column.is_na(key) or column.recoded(key) != key):
            subject = f"{quoted(text)} in column {quoted(column.name)}"
            fault = "is a formula's error, not a label. Correct it, or empty the cell."
            raise TextError(column, text, f"{subject} {fault}")


class DecimalMarks:
    """The evidence on whether a point or a comma is the decimal mark of a column.

    `1,234` is read as a decimal only beside a cell such as `0,75`; `1.234` unless beside one. That
    cell is in the same column, or else in another column of the file. In a column of `counts`,
    where `1.000` may well be a thousand, the point needs proof from the column itself.
    """

    def __init__(self, *, counts: bool) -> None:
        self._counts = counts
        self.proven: dict[str, str] = {}  # a cell that shows each mark
        self._unsure: dict[str, tuple[Any, str]] = {}

    def note(self, numeral: Numeral, text: str, where: Any) -> None:
        """Record the mark that a number shows, or the first place where that mark is ambiguous."""
        if numeral.unsure:
            here = where, text.strip()
            self._unsure[numeral.mark] = min(self._unsure.get(numeral.mark, here), here)
        elif numeral.mark:
            self.proven.setdefault(numeral.mark, text.strip())

    @property
    def seen(self) -> set[str]:
        return {*self.proven, *self._unsure}

    def refuse_ambiguous(
        self, place: Callable[[Any], str], subject: str, elsewhere: Collection[str] = ()
    ) -> None:
        """Refuse a number whose mark neither this column nor the marks seen `elsewhere` settle."""
        proven = set(self.proven) or (set() if self._counts else set(elsewhere) or {"."})
        for mark, (where, text) in sorted(self._unsure.items(), key=lambda item: item[1]):
            if proven != {mark}:
                raise InputError(
                    f"{place(where)}: the {'comma' if mark == ',' else 'point'} in "
                    f"{quoted(text)}, {subject}, could mean thousands or decimals. Save the "
                    "numbers with decimal points and no thousands separators."
                )


class NumberCells:
    """A parser for one column of scores, frequencies or weights in one sheet.

    DuckDB casts the cells that are plain numbers. For any other it calls the SQL function
    `read_number` with this column's `key`, which leads to `read`.
    """

    def __init__(self, sheet: Sheet, column: Column, key: int, head: Sequence[NumberedRow]) -> None:
        self._sheet, self._column, self._cell = sheet, column, sheet.cell(column)
        self._marks = DecimalMarks(counts=column.role in ("frequency", "count"))
        self.refused = False
        self.censored: set[Censored] = set()
        self.huge: list[int | float] = []  # the numbers too large for a float to hold exactly
        first = (cells[sheet.positions[column]] for _, cells in head)
        numerals = (read_numeral(text.lstrip("<>=≤≥")) for text in first if "," in text)
        commas = any(each and each.mark == "," and not each.unsure for each in numerals)
        self._mark = "," if commas and sheet.uses_text_rules else "."
        cell = self._cell
        text = cell if self._mark == "." else f"replace(replace({cell}, '.', 'x'), ',', '.')"
        shifted = f"TRY_CAST(replace({text}, '%', 'e-2') AS DOUBLE)"
        percent = f"CASE WHEN suffix({cell}, '%') THEN {shifted} END"
        self._cast = f"coalesce(TRY_CAST({text} AS DOUBLE), {percent})"
        # DuckDB also takes 1_0 and +-1, and reads a code such as 10E-22425514 as 0.
        unmarked = f"NOT contains({cell}, '_') AND NOT contains({cell}, '+-')"
        self._is_plain = (
            f"abs({self._cast}) < {EXACT_IN_FLOAT} AND {unmarked} AND "
            f"({self._cast} <> 0 OR NOT contains(lower({cell}), 'e'))"
        )
        # Nearly every plain cell passes this test, which is quicker.
        self._is_usual = f"abs({self._cast}) BETWEEN 1e-300 AND 1e15 AND {unmarked}"
        self._is_missing = sql_is_in(f"lower({cell})", MISSING_TEXTS)
        self._call = f"read_number({key}, {cell})"

    @property
    def has_commas(self) -> bool:
        return self._mark == "," or "," in self._marks.proven

    def sql(self, kind: str = "DOUBLE", *, brief: bool = False) -> str:
        """Return the SQL that parses the column as numbers of this `kind`.

        The `brief` form is slower for each cell, but far quicker to plan for many columns.
        """
        if brief and self._mark == ".":
            is_plain = f"regexp_full_match({self._cell}, '{_PLAIN_NUMBER}')"
            return f"(CASE WHEN {is_plain} THEN {self._cell} ELSE {self._call} END::{kind} + 0)"
        return (
            f"CASE WHEN {self._is_usual} THEN {self._cast}::{kind} "
            f"WHEN {self._is_plain} THEN ({self._cast} + 0)::{kind} "
            f"WHEN NOT {self._is_missing} THEN {self._call}::{kind} END"
        )

    def read(self, text: str) -> str | None:
        """Rewrite a number so that DuckDB can cast it. Other text raises, which ends the query."""
        try:
            value = self._parse(text)
        except ValueError:
            self.refused = True
            raise
        if value is None or value != value:
            return None
        if abs(value) > EXACT_IN_FLOAT:
            self.huge.append(value)
        return str(value + 0)

    def _parse(self, text: str) -> int | float | None:
        """Return a cell's number, or None if it is missing. Raise `ValueError` for other text."""
        if not self._sheet.uses_text_rules:
            value = text if text.startswith(("[", "{")) else json.loads(text)
            if not isinstance(value, str):
                return cast(int | float | None, value)
            text = value
        number, numeral = number_in_text(self._column, text, self.censored)
        if numeral:
            self._marks.note(numeral, text, math.inf)
        return number

    def first_fault(self) -> tuple[NumberedRow, InputError]:
        """Return the first row whose cell is not a number, and the error to raise for it."""
        odd = f"NOT coalesce({self._is_plain}, false) AND NOT {self._is_missing}"
        rows = self._sheet.rows(numbered=False)
        texts = self._sheet.database.sql(f"SELECT {self._cell} FROM {rows} WHERE {odd}")
        text = next(text for (text,) in texts.iter_rows() if self._refuses(text))
        (line,) = self._sheet.select(sql_is_in(self._cell, [text]))
        if not self._sheet.uses_text_rules and text.startswith('"'):
            text = json.loads(text)
        advice = advice_for_text_in_numbers(self._column, text.strip())
        if self._sheet.uses_text_rules:
            advice += " If the row holds units or totals, delete it."
        subject = f"{quoted(text.strip())} in column {quoted(self._column.name)}"
        place = self._sheet.place(line[0])
        return line, InputError(f"{place}: {subject} is not a number.{advice}")

    def _refuses(self, text: str) -> bool:
        try:
            self._parse(text)
        except ValueError:
            return True
        return False

    def check_decimal_marks(
        self, elsewhere: Mapping[str, str], in_other_files: Collection[str]
    ) -> None:
        """Check the column's decimal mark against the file's, of which `elsewhere` has examples.

        A file that shows no mark may share those of the files that it is read with.

        The cells that DuckDB cast matter only beside another mark, or among counts.
        """
        sheet, cell = self._sheet, self._cell
        marks = self._marks.seen | set(elsewhere or in_other_files) | {self._mark}
        in_doubt = self._column.role in ("frequency", "count") or len(marks) > 1
        if not sheet.uses_text_rules:  # only numbers in quotes can be in doubt
            subject = f"in column {quoted(self._column.name)}"
            self._marks.refuse_ambiguous(lambda row: sheet.name, subject)
        if not (sheet.uses_text_rules and in_doubt):
            return
        unsure = f"regexp_full_match({cell}, '{_AMBIGUOUS_NUMBER}')"
        sure = f"{self._is_plain} AND contains({cell}, '{self._mark}') AND NOT {unsure}"
        for where in (sure, *(f"{unsure} AND contains({cell}, '{mark}')" for mark in ".,")):
            query = f"SELECT row, {cell} FROM {sheet.rows()} WHERE {where} LIMIT 1"
            for row, text in sheet.database.fetch(query):
                if numeral := read_numeral(text):
                    self._marks.note(numeral, text, row)

        def place(row: float) -> str:
            return sheet.name if math.isinf(row) else sheet.place(int(row))

        subject, own = f"in column {quoted(self._column.name)}", self._marks.proven
        self._marks.refuse_ambiguous(place, subject, elsewhere or {".", *in_other_files})
        point = own.get(".") or (None if "," in elsewhere else elsewhere.get("."))
        if "," in own and point:
            message = (
                f"{sheet.name} has a comma in {quoted(own[','])}, {subject}, and a decimal point "
                f"in {quoted(point)}. If the comma separates two values, keep one value in each "
                "cell."
            )
            headline = f"The comma in {quoted(own[','])} is read as a decimal mark."
            sheet.warnings.append(Stop("mixed_decimal_marks", message, headline))

    def first_percentage(self) -> str | None:
        """Return the first cell that has a percent sign, or None."""
        sheet, cell = self._sheet, self._cell
        if not (sheet.uses_text_rules and sheet.has_percents):
            return None
        found = sheet.database.fetch(
            f"SELECT {cell} FROM {sheet.rows(numbered=False)} WHERE contains({cell}, '%') LIMIT 1"
        )
        return found[0][0] if found else None

    def refuse_missing_percent_sign(self, percent: str) -> None:
        """Refuse a number over 1 with no percent sign, in a column where `percent` has one.

        90% is 0.9, so a bare 80 beside it may be 0.8 with its sign left off.
        """
        sheet = self._sheet
        for row, cells in sheet.select(
            f"NOT contains({self._cell}, '%') AND abs({self.sql()}) > 1"
        ):
            raise InputError(
                f"{sheet.place(row)}: {quoted(cells[sheet.positions[self._column]])} in column "
                f"{quoted(self._column.name)} has no percent sign, and {quoted(percent)} has "
                "one. Write the sign in every cell of the column, or in none."
            )


def decimal_mark_examples(head: Sequence[NumberedRow]) -> dict[int, dict[str, str]]:
    """Map the position of each column of numbers to a cell that shows each of its decimal marks."""
    found = {}
    for at, cells in enumerate(zip(*(cells for _, cells in head), strict=True)):
        marks, texts = DecimalMarks(counts=False), [x for x in set(cells) if not marks_missing(x)]
        if any("." in x or "," in x for x in texts) and all(map(read_numeral, texts)):
            for text in sorted(texts):
                marks.note(cast(Numeral, read_numeral(text)), text, 0)
            found[at] = marks.proven
    return found


def exact_sql_type(database: Database, rows: str, name: str, huge: Sequence[int | float]) -> str:
    """Choose the SQL type for a column with `huge` numbers, past 2**53: an integer if all fit."""
    if not huge or any(isinstance(value, float) for value in huge):
        return "DOUBLE"
    query = f"SELECT bool_and({name} = trunc({name})), min({name}) FROM ({rows})"
    ((whole, least),) = database.fetch(query)
    if whole and max(huge) < 2**63 and min(huge) >= -(2**63):
        return "BIGINT"
    return "UBIGINT" if whole and least >= 0 and max(huge) < 2**64 else "DOUBLE"
