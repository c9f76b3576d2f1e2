"""The margins of counted rows, which would count every case twice.

R's `addmargins` and pandas' `margins=True` add rows whose site, truth or prediction is `Sum` or
`All`. A word is no proof, since ALL is also a leukaemia. What gives a margin away is that its rows
are fewer than the others, and count exactly as many cases for each combination of labels.
"""

from collections import Counter
from collections.abc import Sequence

from sensspec.data.readers.text.header import fold_name, named_width
from sensspec.data.readers.text.sheet import Sheet, among_texts
from sensspec.data.readers.text.spellings import Spellings
from sensspec.data.readers.text.subtotals import SUM_WORDS, TOTAL, advice_for_a_label
from sensspec.errors import InputError, quoted
from sensspec.values.labels import Label, fold


def names_a_margin(word: str) -> bool:
    return word in ("all", "overall") or bool(TOTAL.fullmatch(word))


def refuse_margins(
    sheet: Sheet, labels: Sequence[int], frequency: str, spellings: Spellings
) -> None:
    """Search every column, since the one that says `Total` may not be asked for."""
    named = sheet.cells[: named_width(sheet.header)]
    picks = f"unnest(range({len(named)})) AS at_, unnest([{', '.join(named)}]) AS cell, row"
    cells = f"SELECT {picks} FROM {sheet.rows()}"
    may_name = f"length(cell) < 100 AND regexp_matches(lower(cell), 'all|{SUM_WORDS}')"
    query = f"SELECT at_, cell, min(row) FROM ({cells}) WHERE {may_name} GROUP BY ALL ORDER BY 3, 1"
    for index, text, row in sheet.database.fetch(query):
        if names_a_margin(fold_name(text)) and not spellings.is_named(text):
            others = [sheet.cells[at] for at in dict.fromkeys(labels) if at != index]
            where = among_texts(sheet.cells[index], [text])
            if count := _rows_if_margin(sheet, where, others, frequency):
                advice = advice_for_a_label() if index in labels else ""
                raise InputError(
                    f"{sheet.place(row)} is the first of {count:,} rows of totals, with "
                    f"{quoted(text)} in column {quoted(sheet.column(index))}. They add up the "
                    f"other rows, so every case would count twice. Delete them.{advice}"
                )


def _rows_if_margin(sheet: Sheet, where: str, labels: Sequence[str], frequency: str) -> int:
    """How many rows meet the condition, if they are a margin by these `labels`; else 0."""
    picks = [f"coalesce({where}, false)", "count(*)", f"coalesce(sum({frequency}), 0)", *labels]
    query = f"SELECT {', '.join(picks)} FROM {sheet.rows(numbered=False)} GROUP BY ALL"
    rows: Counter[bool] = Counter()
    cases: dict[bool, Counter[tuple[Label, ...]]] = {True: Counter(), False: Counter()}
    for inside, count, total, *texts in sheet.database.fetch(query):
        rows[inside] += count
        cases[inside][tuple(fold(text or "") for text in texts)] += total
    adds_up = len(+cases[True]) > 1 and +cases[True] == +cases[False]
    return rows[True] if adds_up and rows[True] < rows[False] else 0
