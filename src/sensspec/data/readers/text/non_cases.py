"""Detect rows that are not one case each: headers, units, totals, and rows lost in a cell.

A header, a unit or a total would pass for a class of its own or a missing value. Each is judged
with care, because "Total" can be a real label: a label that the user names, or that other rows
share, is left alone. The sheet is searched only where its labels or its last lines give cause.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from sensspec.data.columns import Column
from sensspec.data.readers.column_names import named_width, normalized_name
from sensspec.data.readers.engines.database import sql_literal
from sensspec.data.readers.text.cells import Spellings, TextColumn, is_number
from sensspec.data.readers.text.sheet import NumberedRow, Sheet, sql_is_in
from sensspec.errors import InputError, Notice, Stop, counted, option, quoted
from sensspec.values.labels import Label, marks_missing, normalized

# How many of a sheet's first or last rows a suspect row is compared with.
CONTEXT_ROWS = 200
_FOOTER_ROWS = 5
_BRACKETED = re.compile(r"\(.*\)|\[.*\]")

_TOTAL_WORD = re.compile(
    r"((grand|sub|row|col|column)[ -]?)?"
    r"(totals?|totale|totaal|totalt|sum|summe|summa|somme|suma|gesamt|итого|合計|合计|总计)"
    r" ?(\(.*\))?:?"
)
_AVERAGE_WORD = re.compile(r"(mean|average|median|mittelwert|moyenne):?")
_SUMMARY_WORD = re.compile(
    rf"(?<!\S)({_TOTAL_WORD.pattern}|{_AVERAGE_WORD.pattern}|count|ergebnis)(?!\S)"
)
# A substring of each of these words, by which DuckDB finds the rows worth checking.
_SUMMARY_STEMS = (
    "tot|sum|som|gesamt|итого|合計|合计|总计|mean|average|median|mittel|moyenne|count|ergebnis"
)


def refuse_repeated_header(
    sheet: Sheet, labels: Mapping[Column, TextColumn], spellings: Spellings
) -> None:
    """Refuse a copy of the header among the rows, as is left where files were concatenated."""
    names, (column, found) = _sorted_names(sheet.header), next(iter(labels.items()))
    texts = [
        t for t in found.texts if t and normalized_name(t) in names and not spellings.is_named(t)
    ]
    for line in sheet.select(sql_is_in(sheet.cell(column), texts), most=10_000) if texts else ():
        refuse_if_header(sheet, line)


def refuse_if_header(sheet: Sheet, line: NumberedRow) -> None:
    if _sorted_names(line[1]) == _sorted_names(sheet.header):
        raise InputError(
            f"{sheet.place(line[0])} repeats the header: {quoted(', '.join(line[1]))}. "
            "Delete it, or give the files that were joined here one by one."
        )


def refuse_non_cases(
    sheet: Sheet,
    head: Sequence[NumberedRow],
    labels: Mapping[Column, TextColumn],
    spellings: Spellings,
    frequency: str | None,
) -> None:
    """Refuse a row of totals, subtotals, units or further headings.

    `head` holds the first rows, and `frequency` is the SQL for a row's number of cases.
    """
    if len(head) < 2:
        return
    if frequency is not None:
        refuse_margins(sheet, [sheet.positions[column] for column in labels], frequency, spellings)
    classifier = _RowClassifier(sheet, labels, spellings)
    sums = {sheet.positions[c]: n for c, x in labels.items() if (n := classifier.sum_of_ones(c, x))}
    tail = head
    if len(head) == CONTEXT_ROWS:
        last_lines = [line for line in sheet.tail_text().splitlines() if re.search(r"\w", line)]
        foot = normalized_name(" ".join(last_lines[-2 * _FOOTER_ROWS :]))
        suspect = sums or _TOTAL_WORD.search(foot) or _AVERAGE_WORD.search(foot)
        tail = sheet.select(order="ORDER BY row DESC", most=CONTEXT_ROWS)[::-1] if suspect else []
    for rows, suspects in (head, head[:1]), (tail, tail[-_FOOTER_ROWS:]):
        for line in suspects:
            others = [row[1] for row in rows if row is not line]
            if not (text := classifier.total_cell(line[1], others, sums)):
                continue
            is_sum = frequency is not None and _TOTAL_WORD.fullmatch(normalized_name(text))
            if is_sum or not classifier.has_ordinary_labels(line[1], others):
                raise classifier.error(line, text, "totals")
            classifier.warn_of_possible_total(line, text)
    for below in (1, 2):  # a survey's export has up to two more rows of headings
        if text := classifier.units_cell(head[0][1], [row for _, row in head[below:]]):
            raise classifier.error(head[0], text, "units or headings")
    refuse_subtotals(sheet, head, labels, spellings)


class _RowClassifier:
    """Decides whether a row holds totals or units, by comparing it with the rows around it."""

    def __init__(self, sheet: Sheet, labels: Collection[Column], spellings: Spellings) -> None:
        self._sheet, self._spellings = sheet, spellings
        self._labels = sorted({sheet.positions[column] for column in labels if not column.free})
        self._columns = list(labels)

    def sum_of_ones(self, column: Column, found: TextColumn) -> Label | None:
        """Return the one label beside 0 and 1, if it occurs once and equals the number of ones."""
        # A lone 2 is as likely a third class.
        if not any(isinstance(key, int) and key > 2 for key in found.keys):
            return None
        # Each of the sheets that are read together may have its own sum.
        if len(set(found.keys) - {0, 1, None}) > self._sheet.siblings:
            return None
        counts: Counter[Label | None] = Counter()
        cell, rows = self._sheet.cell(column), self._sheet.rows(numbered=False)
        query = f"SELECT {cell}, count(*) FROM {rows} GROUP BY 1"
        for text, count in self._sheet.database.fetch(query):
            counts[self._spellings.key(text or "")] += count
        ones = counts[1]
        is_sum = counts.keys() - {0, 1, None} == {ones} and counts[ones] == 1 and ones > 2
        return ones if is_sum and not self._spellings.is_named(str(ones)) else None

    def units_cell(self, row: list[str], others: list[list[str]]) -> str | None:
        """Return the cell that marks a row as one of units or headings, or None if it is a case."""
        labels = [row[index] for index in self._labels if not marks_missing(row[index])]
        labels = [text for text in labels if not any(c.is_na(text) for c in self._columns)]
        if not labels or any(self._is_known_label(text, others) for text in labels):
            return None
        if all(map(_BRACKETED.fullmatch, labels)):
            shaped_alike = any(_BRACKETED.fullmatch(other[self._labels[0]]) for other in others)
            return None if shaped_alike else labels[0]
        is_question = all(len(text.split()) > 3 or text.endswith("?") for text in labels)
        said = [other[index] for other in others for index in self._labels]
        if is_question and len(labels) == len(self._labels) and len(set(said)) < len(said) / 2:
            return labels[0] if all(len(text.split()) <= 3 for text in said) else None
        above_numbers = [
            text
            for text, *column in zip(row, *others, strict=False)
            if not marks_missing(text) and _all_numbers(column)
        ]
        return labels[0] if above_numbers and not any(map(is_number, above_numbers)) else None

    def total_cell(
        self, row: list[str], others: list[list[str]], sums: Mapping[int, Label]
    ) -> str | None:
        """Return the cell that marks a row as one of totals, or None if it is a case."""
        lead = next((index for index, text in enumerate(row) if text), 0)
        for index in (lead, *self._labels):
            word = normalized_name(row[index])
            is_label = index in self._labels
            if not (
                _TOTAL_WORD.fullmatch(word) or (_AVERAGE_WORD.fullmatch(word) and not is_label)
            ):
                continue
            if any(normalized_name(other[index]) == word for other in others):
                continue
            if not is_label or not any(
                self._is_known_label(row[at], others) for at in self._labels
            ):
                return row[index]
        return next((row[at] for at, total in sums.items() if normalized(row[at]) == total), None)

    def has_ordinary_labels(self, row: list[str], others: list[list[str]]) -> bool:
        return bool(self._labels) and all(
            self._is_known_label(row[at], others) for at in self._labels
        )

    def warn_of_possible_total(self, line: NumberedRow, text: str) -> None:
        """Add a stop if the row's labels are numbers: the median of 0s and 1s is also a label."""
        message = (
            f"{self._sheet.place(line[0])} says {quoted(text)}, and has ordinary labels. If the "
            "row summarises the others and is not a case, delete it."
        )
        notice = Stop("maybe_a_total", message)
        numeric = all(is_number(line[1][at]) for at in self._labels)
        if numeric and notice not in self._sheet.warnings:
            self._sheet.warnings.append(notice)

    def _is_known_label(self, text: str, others: list[list[str]]) -> bool:
        """Return whether the user named this label, or one of the other rows has it."""
        seen = (normalized(other[index]) for other in others for index in self._labels)
        return self._spellings.is_named(text) or (
            not marks_missing(text) and normalized(text) in seen
        )

    def error(self, line: NumberedRow, text: str, kind: str) -> InputError:
        index = line[1].index(text)
        return _not_a_case_error(self._sheet, line, index, kind, is_label=index in self._labels)


def _sorted_names(row: Sequence[str]) -> list[str]:
    return sorted(normalized_name(cell).strip('"') for cell in row if cell.strip())


def _all_numbers(column: list[str]) -> bool:
    present = [text for text in column if not marks_missing(text)]
    return len(present) > 1 and all(map(is_number, present))


def refuse_subtotals(
    sheet: Sheet,
    head: Sequence[NumberedRow],
    labels: Mapping[Column, TextColumn],
    spellings: Spellings,
) -> None:
    """Refuse rows such as `North Total,15,10` among the cases, whose sums would pass for classes.

    A word is no proof, since an assay can be called `PSA total`. What gives a sum away is a number
    that occurs only in rows that start with such a word and follow a case.
    """
    indexes = [sheet.positions[column] for column in labels]
    genuine = {0, 1} | {
        normalized(row[at])
        for _, row in head
        if not _starts_with_summary_word(row)
        for at in indexes
    }
    texts = {t for found in labels.values() for t in found.texts}
    numbers = {text for text in texts if is_number(text) and not spellings.is_named(text)}
    suspects = [text for text in numbers if normalized(text) not in genuine]
    if not suspects:
        return
    filled = (f"nullif(trim({cell}), '')" for cell in sheet.cells)
    lead = f"coalesce({', '.join(filled)})"
    cells = [sheet.cells[at] for at in indexes]
    others = (
        f"{sheet.rows(numbered=False)} WHERE NOT regexp_matches(lower({lead}), '{_SUMMARY_STEMS}')"
    )
    query = f"SELECT DISTINCT unnest([{', '.join(cells)}]) FROM {others}"
    genuine |= {normalized(text or "") for (text,) in sheet.database.fetch(query)}
    if not (suspects := [text for text in suspects if normalized(text) not in genuine]):
        return
    where = " OR ".join(sql_is_in(cell, suspects) for cell in cells)
    query = f"SELECT row, lag({lead}) OVER (ORDER BY row) FROM {sheet.rows()} QUALIFY {where}"
    above = dict(sheet.database.fetch(query))
    sums = []
    for row, line in sheet.select(where, most=len(above)):
        if (
            _starts_with_summary_word(line)
            and above[row] is not None
            and not _starts_with_summary_word([above[row]])
        ):
            odd = (at for at in indexes if is_number(line[at]) and not spellings.is_named(line[at]))
            sums += [((row, line), at) for at in odd]
        else:
            genuine |= {normalized(line[at]) for at in indexes}
    if sums := [(line, at) for line, at in sums if normalized(line[1][at]) not in genuine]:
        raise _not_a_case_error(sheet, *min(sums), "totals", is_label=True)


def _starts_with_summary_word(cells: Sequence[str]) -> bool:
    return bool(_SUMMARY_WORD.search(normalized_name(next(filter(None, cells), ""))))


def _not_a_case_error(
    sheet: Sheet, line: NumberedRow, index: int, kind: str, *, is_label: bool
) -> InputError:
    row, cells = line
    advice = _advice_for_a_label() if is_label else ""
    return InputError(
        f"{sheet.place(row)} looks like a row of {kind}, with {quoted(cells[index])} in column "
        f"{quoted(sheet.column_name(index))}. Delete the row.{advice}"
    )


def _advice_for_a_label() -> str:
    return f" If it is a label, name it in {option('labels')}."


def is_margin_name(word: str) -> bool:
    return word in ("all", "overall") or bool(_TOTAL_WORD.fullmatch(word))


def refuse_margins(
    sheet: Sheet, labels: Sequence[int], frequency: str, spellings: Spellings
) -> None:
    """Refuse marginal totals among rows of counts, which would count every case twice.

    R's `addmargins` and pandas' `margins=True` add rows whose site, truth or prediction is `Sum` or
    `All`. A word is no proof, since ALL is also a leukaemia. What gives a margin away is that its
    rows are fewer than the others, and count exactly as many cases for each combination of labels.

    Every column is searched, since the one that says `Total` may not be asked for.
    """
    named = sheet.cells[: named_width(sheet.header)]
    picks = f"unnest(range({len(named)})) AS at_, unnest([{', '.join(named)}]) AS cell, row"
    cells = f"SELECT {picks} FROM {sheet.rows()}"
    may_name = f"length(cell) < 100 AND regexp_matches(lower(cell), 'all|{_SUMMARY_STEMS}')"
    query = f"SELECT at_, cell, min(row) FROM ({cells}) WHERE {may_name} GROUP BY ALL ORDER BY 3, 1"
    for index, text, row in sheet.database.fetch(query):
        if is_margin_name(normalized_name(text)) and not spellings.is_named(text):
            others = [sheet.cells[at] for at in dict.fromkeys(labels) if at != index]
            where = sql_is_in(sheet.cells[index], [text])
            if count := _count_margin_rows(sheet, where, others, frequency):
                advice = _advice_for_a_label() if index in labels else ""
                raise InputError(
                    f"{sheet.place(row)} is the first of {count:,} rows of totals, with "
                    f"{quoted(text)} in column {quoted(sheet.column_name(index))}. They add up the "
                    f"other rows, so every case would count twice. Delete them.{advice}"
                )


def _count_margin_rows(sheet: Sheet, where: str, labels: Sequence[str], frequency: str) -> int:
    """Count the rows that meet the condition if they are a margin by these `labels`; else 0."""
    picks = [f"coalesce({where}, false)", "count(*)", f"coalesce(sum({frequency}), 0)", *labels]
    query = f"SELECT {', '.join(picks)} FROM {sheet.rows(numbered=False)} GROUP BY ALL"
    rows: Counter[bool] = Counter()
    cases: dict[bool, Counter[tuple[Label, ...]]] = {True: Counter(), False: Counter()}
    for inside, count, total, *texts in sheet.database.fetch(query):
        rows[inside] += count
        cases[inside][tuple(normalized(text or "") for text in texts)] += total
    adds_up = len(+cases[True]) > 1 and +cases[True] == +cases[False]
    return rows[True] if adds_up and rows[True] < rows[False] else 0


def find_rows_in_a_cell(sheet: Sheet, labels: Mapping[Column, TextColumn]) -> list[Notice]:
    """Return a stop if rows have vanished into a cell, between lone quotes such as ditto marks.

    The sign is a quoted cell whose lines, with the neighbouring cells, each make a whole row with
    known labels.
    """
    if not sheet.has_quotes:
        return []
    width, mark = len(sheet.cells) - len(sheet.constants), sheet.separator
    tests = (
        f"(contains({cell}, chr(10)) AND len(string_split({cell}, {sql_literal(mark)})) >= {width})"
        for cell in sheet.cells[:width]
    )
    where = " OR ".join(tests)
    rows = sheet.rows(numbered=False)
    if not sheet.database.fetch(f"SELECT 1 FROM {rows} WHERE {where} LIMIT 1"):
        return []
    known = {normalized(text) for found in labels.values() for text in found.texts}
    places = [at for column in labels if (at := sheet.positions[column]) < width]
    query = f"SELECT row, {', '.join(sheet.cells[:width])} FROM {sheet.rows()} WHERE {where}"
    for row, *cells in sheet.database.fetch(f"{query} LIMIT 10000"):
        for at, cell in enumerate(cells):
            lines = [line.split(mark) for line in re.split(r"\r?\n", cell or "")]
            if len(lines) < 2:
                continue
            lines[0], lines[-1] = cells[:at] + lines[0], lines[-1] + cells[at + 1 :]
            whole = all(len(line) == width for line in lines)
            if whole and {normalized(line[index]) for line in lines for index in places} <= known:
                return [_rows_in_a_cell_stop(sheet, row, at, len(lines) - 1)]
    return []


def _rows_in_a_cell_stop(sheet: Sheet, row: int, at: int, lost: int) -> Notice:
    return Stop(
        "rows_in_a_cell",
        f"{sheet.place(row)}: a quote in column {quoted(sheet.column_name(at))} runs over "
        f"{counted(lost, 'more line')} that look like rows, so they were read as one cell. If it "
        "is a ditto mark or a stray quote, replace it.",
        "Some rows may have been lost inside a quoted cell.",
    )
