"""Find the wanted columns by name: in a schema, in a header row, or by path in nested records."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from sensspec.data.columns import Column, check_roles_apart
from sensspec.errors import InputError, listed, quoted, suggestion
from sensspec.values.labels import normalized_text, read_numeral

PREVIEW_ROWS = 1_000

HEADER_SEARCH_ROWS = 200

MAX_DEPTH = 100
_MAX_LIST_ITEMS = 1_000  # so that an embedding does not become thousands of columns


def column_position(
    name: str, names: Sequence[object], where: str = "The data", *, loose: bool = False
) -> int:
    """Return the index of the one column with this name. A name that is a number matches as text.

    If no name is the same, `loose` lets letter case and outer spaces differ.
    """
    texts, name = [str(known) for known in names], str(name)
    found = [at for at, text in enumerate(texts) if text == name]
    if loose and not found:
        found = [at for at, text in enumerate(texts) if _caseless(text) == _caseless(name)]
    if len(found) > 1:
        raise InputError(
            f"{where} has {len(found)} columns called {quoted(name)}. Rename or drop all but one."
        )
    if not found:
        known = f" Its columns are {listed(map(quoted, texts), most=12)}." if texts else ""
        raise InputError(f"{where} has no column {quoted(name)}.{suggestion(name, texts)}{known}")
    return found[0]


def _caseless(name: str) -> str:
    return name.strip().casefold()


def normalized_name(name: str) -> str:
    """Normalise a column name: drop case, stray spaces and the line break of a wrapped heading."""
    return " ".join(normalized_text(name).lstrip("\ufeff").split())


def named_width(header: Sequence[str]) -> int:
    """Count the columns up to the last that has a name. Rows may lack the cells after it."""
    return max((at + 1 for at, name in enumerate(header) if name.strip()), default=1)


def has_names(row: Sequence[str], wanted: Iterable[str]) -> bool:
    """Return whether a row contains every wanted name, in any spelling that normalizes alike."""
    return set(map(normalized_name, wanted)) <= set(map(normalized_name, row))


def likeliest_header(rows: Sequence[Sequence[str]]) -> int:
    """Guess the index of the header with no name to go by: the first row about as full as most."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = sorted(filled)[len(filled) // 2]
    return next(at for at, count in enumerate(filled) if count >= max(usual - 1, min(usual, 2)))


def header_positions(
    header: Sequence[str], columns: Iterable[Column], place: Callable[[], str]
) -> dict[Column, int]:
    """Return the index of each wanted column. An exact name is preferred to another spelling."""
    found: dict[Column, int] = {}
    folded: dict[str, list[int]] = {}
    for index, cell in enumerate(header):
        folded.setdefault(normalized_name(cell), []).append(index)
    for column in columns:
        name = column.name
        alike = folded[normalized_name(name)]
        exact = [index for index in alike if header[index].strip() == name.strip()]
        found[column], *others = exact or alike
        if others:
            numbers = listed(str(index + 1) for index in exact or alike)
            raise InputError(
                f"{place()}: the column {quoted(name)} appears more than once, as columns "
                f"{numbers}. Give each its own name."
            )
    check_roles_apart(found)
    return found


class MissingColumnError(InputError):
    """A file lacks a wanted column. `header` has the names in its likeliest row of names."""

    header: Sequence[str] = ()


def missing_column_error(
    name: str, rows: Iterable[Sequence[str]], wanted: Sequence[str]
) -> InputError:
    """Build the error for a file in which none of `rows` holds every wanted column."""
    named = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    header = max(named, key=lambda row: _header_likeness(row, wanted), default=[])
    if not header:
        return InputError(f"{name} is empty.")
    lacking = next(column for column in wanted if not has_names(header, [column]))
    error = MissingColumnError(
        f"{name} has no column {quoted(lacking)}.{suggestion(lacking, header)} "
        f"Its columns are {listed(map(quoted, header), most=20)}."
    )
    error.header = header
    return error


def _header_likeness(row: Sequence[str], wanted: Sequence[str]) -> tuple[int, bool, int, int]:
    """Return a sort key that is greatest for the row that most resembles the wanted header."""
    found = sum(has_names(row, [name]) for name in wanted)
    words = [cell for cell in row[:200] if not read_numeral(cell)]
    is_of_names = len(words) == len(row[:200])  # or it may be a case, which no message should show
    near = is_of_names * sum(bool(suggestion(name, words)) for name in wanted)
    return found, len(row) > 1, near, len(row)


def flatten_record(record: Mapping[Any, Any]) -> dict[str, Any]:
    """Map the path of each scalar in a nested record, such as `out.0.label`, to its value.

    A key that itself contains the dots takes precedence over a nested path.
    """
    found: dict[str, Any] = {}
    level: list[tuple[str, Any]] = [(str(key), value) for key, value in record.items()]
    for _ in range(MAX_DEPTH):
        deeper: list[tuple[str, Any]] = []
        for path, value in level:
            if isinstance(value, Mapping):
                deeper += [(f"{path}.{key}", inner) for key, inner in value.items()]
            elif isinstance(value, list | tuple):
                deeper += [(f"{path}.{at}", x) for at, x in enumerate(value[:_MAX_LIST_ITEMS])]
            else:
                found.setdefault(path, value)
        if not (level := deeper):
            return found
    raise too_deep_error("A record")


def too_deep_error(what: str) -> InputError:
    return InputError(f"{what} is nested more than {MAX_DEPTH} levels deep, the most that is read.")
