"""Read sheets of text cells as one data set."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from sensspec.data.columns import Column
from sensspec.data.label_sets import about_label_sets
from sensspec.data.readers.engines.database import Database
from sensspec.data.readers.engines.streaming import fetcher_for_relation, read_relation
from sensspec.data.readers.memory.arrays import read_arrays
from sensspec.data.readers.memory.containers import Dictionary, EncodedIds
from sensspec.data.readers.text.cells import (
    NumberCells,
    Spellings,
    TextColumn,
    TextError,
    as_text,
    decimal_mark_examples,
    exact_sql_type,
    parse_text_column,
)
from sensspec.data.readers.text.non_cases import (
    CONTEXT_ROWS,
    find_rows_in_a_cell,
    refuse_if_header,
    refuse_non_cases,
    refuse_repeated_header,
)
from sensspec.data.readers.text.sheet import Sheet, sql_is_in, strip_cells
from sensspec.data.request import Request
from sensspec.data.rows import Cells, Coded, Fetch, Rows
from sensspec.errors import InputError, listed
from sensspec.kernels.counting import count_combinations
from sensspec.values.censored import Censored
from sensspec.values.labels import Label

_LARGE_BYTES, _FIRST_ROWS, _MANY_COLUMNS = 16_000_000, 100_000, 50
_MAX_ESTIMATED_ROWS = 30_000_000  # the first rows may be far shorter than the rest


class SheetReader:
    """Reads one or more sheets as one data set, and locates the cells that later steps refuse."""

    def __init__(self, database: Database, sheets: Sequence[Sheet], request: Request) -> None:
        self._database, self._sheets, self._request = database, sheets, request
        self._uses_text_rules = sheets[0].uses_text_rules
        self._spellings = Spellings(request.naming)
        self._numbers: dict[tuple[Sheet, Column], NumberCells] = {}
        self._types = dict.fromkeys(request.columns, "DOUBLE")
        self._texts: dict[Column, TextColumn] = {}
        self._by_key: list[NumberCells] = []
        special: Any = {"null_handling": "special", "side_effects": True}
        types: Any = ["INTEGER", "VARCHAR"], "VARCHAR"
        database.connection.create_function("read_number", self._read_number, *types, **special)

    def _read_number(self, key: int, text: str) -> str | None:
        return self._by_key[key].read(text)

    def read(self) -> Rows:
        """Read the rows. If DuckDB refuses a sheet, rewrite it in regular form and try again."""
        try:
            rows = self._read_with_located_errors()
        except (duckdb.InvalidInputException, duckdb.ConversionException):
            if not [sheet for sheet in self._sheets if sheet.rewrite()]:
                raise
            rows = self._read_with_located_errors()
        labels = {c: texts for c, texts in self._texts.items() if c.is_label}
        for sheet in self._sheets:
            if sheet.uses_text_rules and labels:
                refuse_repeated_header(sheet, labels, self._spellings)
            if sheet.fault:
                raise sheet.fault
            if sheet.uses_text_rules:
                head, frequency = self._heads[sheet], self._frequency_sql(sheet)
                refuse_non_cases(sheet, head, labels, self._spellings, frequency)
                sheet.warnings += find_rows_in_a_cell(sheet, labels)
        has_commas = self._check_number_formats()
        if not len(rows.counts):
            names = listed(sheet.name for sheet in self._sheets)
            raise InputError(f"There are no rows below the header in {names}.")
        rows = self._merge_label_spellings(rows, labels)
        censored: dict[Column, set[Censored]] = {}
        for (_, column), cells in self._numbers.items():
            censored |= (
                {column: cells.censored | censored.get(column, set())} if cells.censored else {}
            )
        warnings = (*(each for sheet in self._sheets for each in sheet.warnings), *rows.warnings)
        rows = replace(rows, warnings=warnings, decimal_commas=has_commas, censored=censored)
        return rows.placed(self._place)

    def _check_number_formats(self) -> bool:
        """Check that the columns write numbers alike. Return whether they use decimal commas."""
        examples = {sheet: self._decimal_marks(sheet) for sheet in dict(self._numbers.keys())}
        anywhere = {mark for each in examples.values() for marks in each.values() for mark in marks}
        percents = {
            c: x for (_, c), cells in self._numbers.items() if (x := cells.first_percentage())
        }
        for (sheet, column), cells in self._numbers.items():
            if column in percents:
                cells.refuse_missing_percent_sign(percents[column])
            others = (x for at, x in examples[sheet].items() if at != sheet.positions[column])
            elsewhere = {mark: text for each in others for mark, text in each.items()}
            if sheet.separator == ",":  # a quoted "1,2" in another column is more likely a list
                elsewhere.pop(",", None)
            cells.check_decimal_marks(
                elsewhere, anywhere if len(examples) > 1 and sheet.separator != "," else ()
            )
        return "," in anywhere or any(cells.has_commas for cells in self._numbers.values())

    def _decimal_marks(self, sheet: Sheet) -> dict[int, dict[str, str]]:
        """Return examples of the decimal marks in a sheet's first rows, by column position."""
        first = [(row, cells[:_MANY_COLUMNS]) for row, cells in self._heads[sheet]]
        return decimal_mark_examples(first) if sheet.has_number_format else {}

    def _place(self, entry: int) -> str | None:
        """Name the file and line of the row with this index among the rows of all the sheets."""
        for sheet in self._sheets:
            rows, fetch = sheet.rows(), self._database.fetch
            if found := fetch(f"SELECT row FROM {rows} LIMIT 1 OFFSET {entry}"):
                return sheet.place(found[0][0])
            entry -= fetch(f"SELECT count(*) FROM {rows}")[0][0]
        return None

    def locate(self, column: Column, value: Label | None) -> str | None:
        """Name the first file and line at which a column holds a value (None: a missing one)."""
        if column.is_number:
            test = "IS NULL" if value is None else f"= '{value!r}'"
            return self._first_place(lambda sheet: f"{self._numbers[sheet, column].sql()} {test}")
        if column not in self._texts:
            return None
        _, texts, keys, _ = self._texts[column]
        if column.is_label and value is not None:
            value = self._spellings.key(as_text(value))
        spelled = [text for text, key in zip(texts, keys, strict=True) if key == value]
        return self._first_place(lambda sheet: sql_is_in(sheet.cell(column), spelled))

    def _first_place(self, where: Callable[[Sheet], str]) -> str | None:
        found = (each.place(row) for each in self._sheets for row, _ in each.select(where(each)))
        return next(found, None)

    def _read_with_located_errors(self) -> Rows:
        """Read the rows, and turn a failure on a cell into an error that names its line."""
        heads = {sheet: sheet.select_unstripped(most=CONTEXT_ROWS) for sheet in self._sheets}
        self._heads = {sheet: strip_cells(head) for sheet, head in heads.items()}
        self._first = {
            column: [row[each.positions[column]] for each in heads for _, row in heads[each]]
            for column in self._request.columns
        }
        pairs = [(s, c) for s in self._sheets for c in self._request.columns if c.is_number]
        self._by_key = [NumberCells(s, c, key, self._heads[s]) for key, (s, c) in enumerate(pairs)]
        self._numbers = dict(zip(pairs, self._by_key, strict=True))
        try:
            return self._collect()
        except TextError as error:
            column, text = error.column, error.text
            place = self._first_place(lambda sheet: sql_is_in(sheet.cell(column), [text]))
            raise InputError(f"{place}: {error}") from None
        except duckdb.Error:
            for sheet in self._sheets:
                own = (cells for (of, _), cells in self._numbers.items() if of is sheet)
                if faults := [cells.first_fault() for cells in own if cells.refused]:
                    line, fault = min(faults, key=lambda each: each[0])
                    refuse_if_header(sheet, line)
                    raise fault from None
            raise

    def _collect(self) -> Rows:
        """Run the query, and again with integer types if a column has integers past 2**53."""
        request, database = self._request, self._database
        read = partial(read_relation, database, decode=self._decode, first=self._first)
        read = partial(read, text_ids=self._uses_text_rules)
        texts = request.part(lambda column: not column.is_number and column.role != "id")
        is_wide = len(request.columns) > _MANY_COLUMNS
        large = sum(sheet.size for sheet in self._sheets) > _LARGE_BYTES and not is_wide
        if large and texts.columns:  # IDs given as labels are refused before all is read
            read(database.sql(self._query(texts)).limit(_FIRST_ROWS), texts, grouped=False)
        grouped = large and not (
            request.unbounded_columns or request.position or _needs_every_row(request)
        )
        while True:
            query = self._query(request)
            rows = read(database.sql(query), request, grouped=grouped, size=self._estimate_rows())
            huge: dict[Column, list[int | float]] = {column: [] for column in request.columns}
            for (_, column), cells in self._numbers.items():
                huge[column] += cells.huge
            types = {
                c: exact_sql_type(database, query, x, huge[c]) for c, x in request.columns.items()
            }
            if types == self._types:
                return rows
            self._types = types

    def _estimate_rows(self) -> int:
        """Estimate the number of rows, a little high, from the length of the first ones."""
        lengths = {
            sheet: sum(len(cell) + 1 for _, cells in head for cell in cells) / len(head)
            for sheet, head in self._heads.items()
            if head
        }
        rows = sum(sheet.size / length for sheet, length in lengths.items())
        return min(int(1.1 * rows), _MAX_ESTIMATED_ROWS)

    def _query(self, request: Request) -> str:
        """Return the SQL for the requested columns of all the sheets, one below the other."""
        is_wide = len(request.columns) > _MANY_COLUMNS

        def picks(sheet: Sheet) -> Iterator[str]:
            for column, name in request.columns.items():
                numbers = self._numbers.get((sheet, column))
                value = (
                    numbers.sql(self._types[column], brief=is_wide)
                    if numbers
                    else sheet.cell(column)
                )
                if column.role == "id" and sheet.uses_text_rules:
                    value = sheet.id_text(column)
                yield f"{value} AS {name}"

        scans = (
            f"SELECT {', '.join(picks(s))} FROM {s.rows(numbered=False)}" for s in self._sheets
        )
        return " UNION ALL ".join(scans)

    def _decode(self, arrays: Mapping[Column, Any]) -> Rows:
        """Turn the arrays that DuckDB returned into rows, by the rules for text or for JSON."""
        parse = partial(parse_text_column, spellings=self._spellings)
        texts = {c: x for c, x in arrays.items() if not (c.is_number or isinstance(x, EncodedIds))}
        self._texts = {c: parse(c, x, is_json=not self._uses_text_rules) for c, x in texts.items()}
        coded = {column: Coded(x.codes, x.keys) for column, x in self._texts.items()}
        others = {column: x for column, x in arrays.items() if column not in texts}
        for column in [column for column in coded if column.role == "id"]:  # only JSON has these
            codes, keys = coded.pop(column)
            is_text = any(isinstance(key, str) for key in keys)
            alike = [str(key) if is_text and key is not None else key for key in keys]
            others[column] = Dictionary(codes, alike)
        rows = read_arrays(others)
        return replace(rows, coded=coded, loose=True)

    def _frequency_sql(self, sheet: Sheet) -> str | None:
        counts = (
            n.sql() for (s, c), n in self._numbers.items() if s is sheet and c.role == "frequency"
        )
        return next(counts, None)

    def _merge_label_spellings(self, rows: Rows, labels: Mapping[Column, TextColumn]) -> Rows:
        """Return the rows with each label in its commonest spelling."""
        counted = []
        for codes, texts, _, spelled in labels.values():
            counts = (
                count_combinations([codes], [len(texts)])
                if rows.repeats is None
                else np.bincount(codes, rows.repeats, len(texts))
            )
            counted.append(Counter[str]())
            for text, count in zip(spelled, counts.tolist(), strict=True):
                counted[-1][(text or "").lstrip(" ")] += int(count)
        names, warnings = self._spellings.choose_labels(+each for each in counted)
        named = {
            column: Coded(x.codes, [names.get(key, key) for key in x.keys])
            for column, x in labels.items()
        }
        warnings += about_label_sets(
            {c: x.spelled for c, x in labels.items()}, self._request.naming
        )
        return replace(rows, coded={**rows.coded, **named}, warnings=warnings)


def _needs_every_row(request: Request) -> bool:
    """Return whether a condition or a recoding names a column, which is judged once all is read."""
    return any(column.role in ("match", "bound") or column.recode for column in request.columns)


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
