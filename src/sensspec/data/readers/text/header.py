"""Find the wanted columns among the names in a row."""

from collections.abc import Callable, Iterable, Sequence

from sensspec.data.columns import Column, check_roles_apart
from sensspec.errors import InputError, listed, quoted, suggestion
from sensspec.values.labels import fold_text

HEADER_WITHIN = 200


def fold_name(name: str) -> str:
    """A column's name without case and stray spaces, or the line break of a wrapped heading."""
    return " ".join(fold_text(name).lstrip("\ufeff").split())


def named_width(header: Sequence[str]) -> int:
    """The columns up to the last that has a name. Rows may lack the cells after it."""
    return max((at + 1 for at, name in enumerate(header) if name.strip()), default=1)


def holds(row: Sequence[str], wanted: Iterable[str]) -> bool:
    return set(map(fold_name, wanted)) <= set(map(fold_name, row))


def likeliest_header(rows: Sequence[Sequence[str]]) -> int:
    """With no name to go by: the first row that is about as full as the usual one."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = sorted(filled)[len(filled) // 2]
    return next(at for at, count in enumerate(filled) if count >= max(usual - 1, min(usual, 2)))


def positions(
    header: Sequence[str], columns: Iterable[Column], place: Callable[[], str]
) -> dict[Column, int]:
    """The index of each wanted column. An exact name goes before another spelling of it."""
    found: dict[Column, int] = {}
    folded: dict[str, list[int]] = {}
    for index, cell in enumerate(header):
        folded.setdefault(fold_name(cell), []).append(index)
    for column in columns:
        name = column.name
        alike = folded[fold_name(name)]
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


def absent(name: str, rows: Iterable[Sequence[str]], wanted: Sequence[str]) -> InputError:
    """The error for a file in which none of `rows` holds every wanted column."""
    named = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    header = max(named, key=lambda row: _likeness(row, wanted), default=[])
    if not header:
        return InputError(f"{name} is empty.")
    lacking = next(column for column in wanted if not holds(header, [column]))
    return InputError(
        f"{name} has no column {quoted(lacking)}.{suggestion(lacking, header)} "
        f"Its columns are {listed(map(quoted, header), most=20)}."
    )


def _likeness(row: Sequence[str], wanted: Sequence[str]) -> tuple[int, bool, int, int]:
    found = sum(holds(row, [name]) for name in wanted)
    near = sum(bool(suggestion(name, row[:200])) for name in wanted)
    return found, len(row) > 1, near, len(row)
