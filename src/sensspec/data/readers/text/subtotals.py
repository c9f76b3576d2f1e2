"""Rows such as `North Total,15,10` among the cases, whose sums would pass for classes.

A word is no proof, since an assay can be called `PSA total`. What gives a sum away is a number that
occurs only in rows that start with such a word and follow a case.
"""

import re
from collections.abc import Mapping, Sequence

from sensspec.data.columns import Column
from sensspec.data.readers.text.cells import is_number
from sensspec.data.readers.text.header import fold_name
from sensspec.data.readers.text.labels import TextColumn
from sensspec.data.readers.text.sheet import Line, Sheet, among_texts
from sensspec.data.readers.text.spellings import Spellings
from sensspec.errors import InputError, option, quoted
from sensspec.values.labels import fold

TOTAL = re.compile(
    r"((grand|sub|row|col|column)[ -]?)?"
    r"(totals?|totale|totaal|totalt|sum|summe|summa|somme|suma|gesamt|итого|合計|合计|总计)"
    r" ?(\(.*\))?:?"
)
AVERAGE = re.compile(r"(mean|average|median|mittelwert|moyenne):?")
_SUMMARY = re.compile(rf"(?<!\S)({TOTAL.pattern}|{AVERAGE.pattern}|count|ergebnis)(?!\S)")
# For DuckDB, something that each of these words holds.
SUM_WORDS = (
    "tot|sum|som|gesamt|итого|合計|合计|总计|mean|average|median|mittel|moyenne|count|ergebnis"
)


def refuse_subtotals(
    sheet: Sheet, head: Sequence[Line], labels: Mapping[Column, TextColumn], spellings: Spellings
) -> None:
    indexes = [sheet.positions[column] for column in labels]
    genuine = {0, 1} | {fold(row[at]) for _, row in head if not _says_sum(row) for at in indexes}
    texts = {t for found in labels.values() for t in found.texts}
    numbers = {text for text in texts if is_number(text) and not spellings.is_named(text)}
    suspects = [text for text in numbers if fold(text) not in genuine]
    if not suspects:
        return
    filled = (f"nullif(trim({cell}), '')" for cell in sheet.cells)
    lead = f"coalesce({', '.join(filled)})"
    cells = [sheet.cells[at] for at in indexes]
    others = f"{sheet.rows(numbered=False)} WHERE NOT regexp_matches(lower({lead}), '{SUM_WORDS}')"
    query = f"SELECT DISTINCT unnest([{', '.join(cells)}]) FROM {others}"
    genuine |= {fold(text or "") for (text,) in sheet.database.fetch(query)}
    if not (suspects := [text for text in suspects if fold(text) not in genuine]):
        return
    where = " OR ".join(among_texts(cell, suspects) for cell in cells)
    query = f"SELECT row, lag({lead}) OVER (ORDER BY row) FROM {sheet.rows()} QUALIFY {where}"
    above = dict(sheet.database.fetch(query))
    sums = []
    for row, line in sheet.select(where, most=len(above)):
        if _says_sum(line) and above[row] is not None and not _says_sum([above[row]]):
            odd = (at for at in indexes if is_number(line[at]) and not spellings.is_named(line[at]))
            sums += [((row, line), at) for at in odd]
        else:
            genuine |= {fold(line[at]) for at in indexes}
    if sums := [(line, at) for line, at in sums if fold(line[1][at]) not in genuine]:
        raise not_a_case(sheet, *min(sums), "totals", is_label=True)


def _says_sum(cells: Sequence[str]) -> bool:
    return bool(_SUMMARY.search(fold_name(next(filter(None, cells), ""))))


def not_a_case(sheet: Sheet, line: Line, index: int, kind: str, *, is_label: bool) -> InputError:
    row, cells = line
    return InputError(
        f"{sheet.place(row)} looks like a row of {kind}, with {quoted(cells[index])} in column "
        f"{quoted(sheet.column(index))}. Delete the row.{advice_for_a_label() if is_label else ''}"
    )


def advice_for_a_label() -> str:
    return f" If it is a label, name it in {option('labels')}."
