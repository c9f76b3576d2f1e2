"""Read a confusion matrix, with its labels in the first row and column or else listed apart."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.matrix import Matrix
from sensspec.data.columns import Column
from sensspec.data.readers.column_names import HEADER_SEARCH_ROWS, normalized_name
from sensspec.data.readers.engines.database import Database
from sensspec.data.readers.files.delimited import candidate_separators, first_row, parse_rows
from sensspec.data.readers.files.opening import TextFile, open_file
from sensspec.data.readers.files.printed_matrix import (
    is_printed,
    is_typed_matrix,
    printed_rows,
    table_lines,
    typed_rows,
)
from sensspec.data.readers.files.workbook import (
    Workbook,
    candidate_sheets,
    nonblank_rows,
    only_zeros_stop,
    sheet_title,
    single_sheet,
)
from sensspec.data.readers.memory.values import EXACT_IN_FLOAT
from sensspec.data.readers.text.cells import (
    Cell,
    DecimalMarks,
    Spellings,
    as_text,
    is_blank,
    is_number,
)
from sensspec.data.readers.text.non_cases import is_margin_name
from sensspec.data.request import Request, RequestedColumn
from sensspec.data.rows import Coded, Locate, Rows
from sensspec.design.sample import Sample
from sensspec.errors import InputError, Notice, Stop, counted, listed, option, quoted
from sensspec.tables.matrix_input import RowsAre, rows_reversed, stated_rows, without_side
from sensspec.values.checks import FilePath, check_distinct
from sensspec.values.labels import MOST_CLASSES, Label, are_conventional, normalized, read_numeral

_GridRow = tuple[int, Sequence[Cell]]

_MAX_PRINTED_LINES = 1_000_000
_MAX_ROWS = MOST_CLASSES + HEADER_SEARCH_ROWS

_TRUTH, _PREDICTION = Column("truth", "truth"), Column("prediction", "prediction")
# The columns of the rows that a matrix is read as.
CELLS = [RequestedColumn(column.name, column) for column in (_TRUTH, _PREDICTION)]


class _NoLabelsError(InputError):
    """A square of counts has no labels, and the user listed none for it."""


@dataclass(frozen=True)
class Grid:
    """The cells of a matrix, with its column labels `across` and its row labels `down`.

    `left` and `above` hold any titles that stand beside the row and the column labels.
    """

    name: str
    unit: str
    header_line: int
    across: Sequence[str]
    lines: Sequence[int]
    down: Sequence[str]
    cells: Sequence[Sequence[Cell]]
    left: Sequence[str]
    above: Sequence[str]

    def place(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line}"


def read_grid(path: str | os.PathLike[str], request: Request) -> Grid:
    """Find the matrix in typed text, a text file or a workbook."""
    if is_typed_matrix(path):
        return _find_grid("The matrix", "row", _labelled(typed_rows(str(path)), request))
    with open_file(path) as file:
        if file.format in ("delimited", "json"):
            with ExitStack() as stack:
                text = TextFile(Database(stack), file, request.encoding)
                return _find_grid(file.name, "line", _rows_of_text(text, request))
        if file.format != "workbook":
            raise InputError(f"{file.name}: a matrix is read from CSV, TSV or a workbook.")
        book = Workbook(file)
    sheets = {
        name: list(islice(nonblank_rows(book, name), _MAX_ROWS))
        for name in candidate_sheets(book, request.sheet)
    }
    fitting = [name for name, rows in sheets.items() if _first_numeric_row(rows) is not None]
    name = single_sheet(book, fitting or list(sheets)[:1], "a table of numbers")
    return _find_grid(sheet_title(book, name), "row", _label_bare_counts(sheets[name], request))


def _rows_of_text(text: TextFile, request: Request) -> Sequence[_GridRow]:
    start = "".join(islice(text.lines(), HEADER_SEARCH_ROWS))
    if start.lstrip().startswith(("{", "[{")):
        raise InputError(f"{text.name}: a matrix is read from text or a workbook, and not records.")
    if not is_printed(start):
        return _label_bare_counts(_delimited_rows(text, start), request)
    rows = printed_rows("".join(islice(text.lines(), _MAX_PRINTED_LINES)), text.name)
    return _labelled(rows, request) if is_number(rows[0][1][0]) else rows


def _labelled(rows: Sequence[_GridRow], request: Request) -> Sequence[_GridRow]:
    """Give rows that cannot hold labels those that the user lists, or ask for them."""
    if any(len(row) != len(rows) for _, row in rows):
        raise InputError(
            f"The matrix has {counted(len(rows), 'row')}, of "
            f"{listed(dict.fromkeys(str(len(row)) for _, row in rows), last='or')} counts. Give "
            "each class a row and a column, with no commas inside numbers."
        )
    if len(request.naming.labels) != len(rows):
        two = f"{option('labels', ['ill', 'well'], typed='ill,well')} {option('positive', 'ill')}"
        example = f", as in {two}. From scikit-learn, that order is 0,1" * (len(rows) == 2)
        raise _NoLabelsError(
            f"The matrix has no labels. List its {len(rows):,} classes in the order of its rows "
            f"with {option('labels')}{example}."
        )
    labels = [str(label) for label in request.naming.labels]
    body = ((line, [label, *row]) for label, (line, row) in zip(labels, rows, strict=True))
    return [(rows[0][0], ["", *labels]), *body]


def _delimited_rows(text: TextFile, start: str) -> list[_GridRow]:
    """Return the rows that are not blank, split by the separator that gives the most numbers."""
    lines = list(islice(table_lines(text.lines(), start, text.name), HEADER_SEARCH_ROWS))

    def numbers(separator: str) -> int:
        return sum(sum(map(is_number, first_row([line], separator)[1:50])) for line in lines)

    # The comma goes last, since it also splits `12,0;3,0` into numbers.
    separator = max(candidate_separators("".join(lines[:1]))[::-1], key=numbers)
    separator = separator if numbers(separator) else " "
    found = parse_rows(table_lines(text.lines(), start, text.name), separator, text.name)
    rows = ((line, row) for line, row, _ in found if not all(map(is_blank, row)))
    return list(islice(rows, _MAX_ROWS))


def _label_bare_counts(given: Sequence[_GridRow], request: Request) -> Sequence[_GridRow]:
    """Give a square of bare counts the labels that the user lists, one for each of its rows."""
    rows, labels = given, [str(label) for label in request.naming.labels]
    cells = [[cell for cell in row if not is_blank(cell)] for _, row in rows]
    numbering = [str(number) for number in range(len(labels))]
    if len(cells) == len(labels) + 1 and [*map(as_text, cells[0])] in (labels, numbering):
        rows, cells = rows[1:], cells[1:]  # pandas writes the columns' labels even with no index
    is_square = labels and all(len(row) == len(labels) == len(cells) for row in cells)
    if not (is_square and all(is_number(cell) for row in cells for cell in row)):
        return given
    return _labelled([(line, own) for (line, _), own in zip(rows, cells, strict=True)], request)


def _find_grid(name: str, unit: str, rows: Sequence[_GridRow]) -> Grid:
    """Separate the rows into titles, labels and cells, leaving out any notes below them."""
    start = _first_numeric_row(rows)
    if start is None or len(rows) < 2:
        raise InputError(
            f"{name} holds no matrix. It needs labels in its first row and first column, "
            "and counts between them."
        )
    left = min(_filled_positions(row)[0] for _, row in rows[start:])
    if start and _has_labels_above(rows[start - 1][1], rows[start:], left):
        start -= 1
    (header_line, header), *body = rows[start:]
    across = [
        as_text(cell).strip() for cell in header[left + 1 : _filled_positions(header)[-1] + 1]
    ]
    while body and _is_note(body[-1][1], set(map(normalized, across))):
        body.pop()
    if not body:
        raise InputError(f"{name} has no counts below the labels on {unit} {header_line}.")
    corner = as_text(header[left]).strip() if left < len(header) else ""
    if all(_filled_positions(row)[-1] > left + len(across) for _, row in body):
        # R's write.table leaves out the corner cell, and a column of totals may have no label.
        across.insert(0 if corner else len(across), corner)
    elif is_number(corner):
        are_counts = all(as_text(x).strip().isdecimal() for _, row in rows[start:] for x in row)
        raise (_NoLabelsError if are_counts and len(body) == len(across) else InputError)(
            f"{name}, {unit} {header_line} starts with the number {corner}. A matrix needs labels "
            "in its first row and first column, with an empty cell or a title in the corner; "
            f"or list them in order in {option('labels')}."
        )
    right = left + 1 + len(across)
    for line, row in body:
        if _filled_positions(row)[-1] >= right:
            raise InputError(
                f"{name}, {unit} {line} has more cells than there are labels on {unit} "
                f"{header_line}: {quoted(as_text(row[_filled_positions(row)[-1]]))} has no column."
            )
    cells = [[*row, *[""] * (right - len(row))][left:right] for _, row in body]
    down = [as_text(row[0]).strip() for row in cells]
    lines = [line for line, _ in body]
    titles = _axis_titles(corner, rows[start - 1][1][left + 1 :] if start else [])
    return Grid(name, unit, header_line, across, lines, down, [row[1:] for row in cells], *titles)


def _axis_titles(corner: str, row_above: Sequence[Cell]) -> tuple[list[str], list[str]]:
    """Return the titles of the rows and columns. A corner cell is `rows` or `rows / columns`."""
    above = [as_text(cell) for cell in row_above]
    if "→" in corner or "->" in corner:  # which title the arrow goes with is a matter of style
        return [], above
    first, *second = re.split(r"[\\/|]", corner, maxsplit=1)
    return [first], [*second, *above]


def _first_numeric_row(rows: Sequence[_GridRow]) -> int | None:
    """Return the index of the first row with numbers, skipping narrow notes such as `Cases,200`."""
    widths = {}
    for index, (_, row) in enumerate(rows[:HEADER_SEARCH_ROWS]):
        filled = _filled_positions(row)
        if any(is_number(row[at]) for at in filled[1:]):
            widths[index] = filled[-1] + 1
    enough = min(3, max(widths.values(), default=0))
    return next((index for index, width in widths.items() if width >= enough), None)


def _has_labels_above(above: Sequence[Cell], rows: Sequence[_GridRow], left: int) -> bool:
    """Return whether the labels are in the row `above`, and not the numbers that start `rows`."""
    first = rows[0][1]
    numbers = [as_text(cell) for cell in first[left + 1 :] if is_number(cell)]
    if is_blank(first[left]) or len(_filled_positions(above)) < min(len(numbers), 2):
        return False
    down = {normalized(as_text(row[left])) for _, row in rows[1:] if len(row) > left}
    repeated_down = len({*map(normalized, numbers)} & down) == len(numbers)
    known = down | {normalized(as_text(first[left]))}
    named_above = any(normalized(as_text(above[at])) in known for at in _filled_positions(above))
    return is_number(first[left]) or named_above or not repeated_down


def _is_note(row: Sequence[Cell], labels: set[Label]) -> bool:
    """Return whether a row is a footnote: a single cell that is not one of the labels."""
    first, *others = _filled_positions(row)
    return not others and normalized(as_text(row[first])) not in labels


def _filled_positions(row: Sequence[Cell]) -> list[int]:
    return [index for index, cell in enumerate(row) if not is_blank(cell)]


def named_matrices(given: Any) -> dict[str, Any]:
    """Return each model's matrix by name: the one before a colon, its file's, or its number."""
    if isinstance(given, Mapping):
        return {str(name): matrix for name, matrix in given.items()}
    found = []
    for number, each in enumerate(given, 1):
        name, colon, rest = each.partition(":") if isinstance(each, str) else ("", "", each)
        if not colon or os.path.exists(each):
            is_file = isinstance(each, str | os.PathLike) and not is_typed_matrix(each)
            name, rest = Path(each).name.partition(".")[0] if is_file else f"model {number}", each
        found.append((name.strip(), rest))
    check_distinct(name for name, _ in found)
    return dict(found)


def options_for_matrix(path: FilePath, request: Request) -> list[str] | None:
    """Return the options that a file needs as a matrix, or None if it does not look like one."""
    try:
        grid = read_grid(path, request)
        _parse_counts(grid)
    except _NoLabelsError:
        return [option("rows", "WHAT"), option("labels", "CLASSES")]
    except InputError:
        return None
    down, across = (set(map(normalized, without_side(x))) for x in (grid.down, grid.across))
    if len(classes := {x for x in down & across if not is_margin_name(str(x))}) < 2:
        return None
    rows = stated_rows(grid.down, grid.across, grid.left, grid.above)
    needs_positive = len(classes) == 2 and not are_conventional(classes)
    return [option("rows", rows or "WHAT"), *[option("positive", "LABEL")] * needs_positive]


def rows_of_matrix(matrix: Matrix) -> Rows:
    """Convert a matrix to rows: an empty entry for each class, then one for each nonzero cell."""
    every, sample = np.arange(len(matrix.labels)), matrix.sample
    if sample.cluster is not None:
        raise InputError("A matrix of clustered cases cannot be judged alone. Give its rows.")
    sides = {_TRUTH: matrix.truth, _PREDICTION: matrix.prediction}
    coded = {c: Coded(np.concatenate([every, side]), matrix.labels) for c, side in sides.items()}
    empty = Sample(0 * every, None if sample.weight is None else np.zeros(len(every)))
    sums = Sample.joined([empty, sample])
    return Rows(coded, {}, repeats=sums.count, sums=sums)


def read_matrix(path: FilePath, rows: RowsAre, request: Request) -> tuple[Rows, Locate]:
    """Read a confusion matrix from a file, as an entry for each cell.

    `rows` says whether its rows are the truth or the prediction.
    """
    grid = read_grid(path, request)
    spellings = Spellings(request.naming)
    down, across = list(grid.down), list(grid.across)
    counts = _parse_counts(grid)
    doubts = _check_totals(grid, counts, spellings)
    if _is_margin(down, counts, spellings):
        down, counts = down[:-1], counts[:-1]
    if _is_margin(across, counts.T, spellings):
        across, counts = across[:-1], counts[:, :-1]
    stated = stated_rows(down, across, grid.left, grid.above)
    if not any(map(spellings.is_named, [*down, *across])):
        down, across = without_side(down), without_side(across)
    check_labels(down, [grid.place(line) for line in grid.lines], spellings)
    check_labels(across, [grid.place(grid.header_line)] * len(across), spellings)

    labels, warnings = spellings.choose_labels([Counter(down), Counter(across)])
    doubts += _check_labels_match(grid.name, down, across, spellings)
    if stated not in (None, rows):
        doubts += (rows_reversed(grid.name, stated, rows),)
    if grid.unit == "row" and not counts.any():
        doubts += (only_zeros_stop("The matrix"),)
    row_codes, column_codes = np.indices(counts.shape, dtype=np.int16).reshape(2, -1)
    coded = {}
    for column in request.columns:
        codes, texts = (row_codes, down) if column.role == rows else (column_codes, across)
        coded[column] = Coded(codes, [labels[spellings.key(text)] for text in texts])

    def locate(column: Column, value: Label | None) -> str | None:
        if column not in coded or value not in coded[column].values:
            return None
        index = coded[column].values.index(value)
        return grid.place(grid.lines[index] if column.role == rows else grid.header_line)

    numbers = {Column("count", "frequency"): counts.ravel()}
    return Rows(coded, numbers, loose=True, warnings=warnings + doubts), locate


def _parse_counts(grid: Grid) -> NDArray[np.int64]:
    """Parse the cells as whole numbers, filling in a grand total that was left empty."""
    marks = DecimalMarks(counts=True)
    known: dict[Cell, int | float] = {}
    cells = [list(row) for row in grid.cells]
    no_grand_total = is_blank(cells[-1][-1]) and _are_total_labels(grid.down[-1], grid.across[-1])
    if no_grand_total:
        cells[-1][-1] = 0
    for line, row in zip(grid.lines, cells, strict=True):
        for label, cell in zip(grid.across, row, strict=True):
            if cell in known:
                continue
            text = as_text(cell).strip()
            numeral = None if "%" in text else read_numeral(text)
            if numeral and isinstance(cell, str):
                marks.note(numeral, text, line)
            if not (numeral and 0 <= numeral.value <= EXACT_IN_FLOAT):
                raise _not_a_count_error(grid, line, label, text)
            known[cell] = numeral.value
    marks.refuse_ambiguous(grid.place, "in the matrix")
    counts = np.array([[known[cell] for cell in row] for row in cells])
    if no_grand_total:
        counts[-1, -1] = counts[-1].sum()
    for row_index, index in np.argwhere(counts % 1 != 0)[:1]:
        text = as_text(grid.cells[row_index][index]).strip()
        raise _not_a_count_error(grid, grid.lines[row_index], grid.across[index], text)
    return counts.astype(np.int64)


def _not_a_count_error(grid: Grid, line: int, label: str, text: str) -> InputError:
    return InputError(
        f"{grid.place(line)}: {quoted(text) if text else 'the empty cell'} in column "
        f"{quoted(label)} is not a count. A matrix holds whole numbers of cases, 0 or more."
    )


def _are_total_labels(*labels: str) -> bool:
    """Return whether each label is empty or a word such as `Total`."""
    return all(not word or is_margin_name(word) for word in map(normalized_name, labels))


def _last_row_is_sum(counts: NDArray[np.int64]) -> bool:
    return len(counts) > 1 and np.array_equal(counts[:-1].sum(axis=0), counts[-1])


def _is_margin(labels: Sequence[str], counts: NDArray[np.int64], spellings: Spellings) -> bool:
    """Return whether the last row is called a total and is one. A class can add up by chance."""
    return (
        _are_total_labels(labels[-1])
        and _last_row_is_sum(counts)
        and not spellings.is_named(labels[-1])
    )


def _check_totals(
    grid: Grid, counts: NDArray[np.int64], spellings: Spellings
) -> tuple[Notice, ...]:
    """Stop or refuse where the label of the last row or column disagrees with its numbers."""
    sides = [
        (grid.place(line), labels[-1], _last_row_is_sum(side))
        for line, labels, side in [
            (grid.lines[-1], grid.down, counts),
            (grid.header_line, grid.across, counts.T),
        ]
        if len(labels) > 2 and not spellings.is_named(labels[-1])
    ]
    for place, label, adds_up in sides:
        if _are_total_labels(label) and not adds_up:
            message = (
                f"{place}: {quoted(label)} is not the sum of the others. If it holds totals, a "
                "count is wrong: correct it, or delete the row and the column of totals."
            )
            return (Stop("total_is_a_class", message),)
    if len(sides) == 2 and all(
        adds_up and not _are_total_labels(label) for _, label, adds_up in sides
    ):
        raise InputError(
            f"{sides[0][0]}: the row and column {quoted(sides[0][1])} are the sums of the others. "
            f'If they hold totals, call them "Total"; if a class, list it in {option("labels")}.'
        )
    return ()


def check_labels(labels: Sequence[str], places: Sequence[str], spellings: Spellings) -> None:
    """Refuse the labels of one side if they are too many, or one is empty or repeated."""
    if len(labels) > MOST_CLASSES:
        raise InputError(f"{places[0]}: the matrix has more than {MOST_CLASSES:,} labels.")
    seen = set()
    for text, place in zip(labels, places, strict=False):
        key = spellings.key(text)
        if not text:
            raise InputError(f"{place}: a row or column of the matrix has no label.")
        if key is not None and key in seen:
            raise InputError(f"{place}: the label {quoted(text)} appears twice.")
        seen.add(key)


def _check_labels_match(
    name: str, down: Sequence[str], across: Sequence[str], spellings: Spellings
) -> tuple[Notice, ...]:
    """Stop if each side has a label that the other lacks, as one may be mistyped.

    One side alone may lack a class that never occurs.
    """
    shared = set(map(spellings.key, down)) & set(map(spellings.key, across))
    odd = {x for x in (*down, *across) if not (spellings.key(x) in shared or spellings.is_named(x))}
    rows, columns = (listed(quoted(x) for x in side if x in odd) for side in (down, across))
    fault = f"{name} has rows for {rows} but columns for {columns}."
    if not shared and not any(map(spellings.is_named, [*down, *across])):
        raise InputError(
            f"{fault} Use the same labels in its first row and first column, or name the "
            f"positive one of each with {option('positive')}."
        )
    if shared and rows and columns:
        return (Stop("labels_unmatched", f"{fault} If they are one class, spell them alike."),)
    return ()
