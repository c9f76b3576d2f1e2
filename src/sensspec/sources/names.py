"""Finding a column of typed data by its name."""

from collections.abc import Mapping, Sequence

from sensspec.errors import InputError, listed, quoted, suggestion
from sensspec.sources.request import Column

_JUDGED = ("prediction", "score")


def position(
    name: str, names: Sequence[object], where: str = "The data", *, loose: bool = False
) -> int:
    """Where the one column of this name is. A name that is a number matches as text.

    If no name is the same, `loose` lets letter case and outer spaces differ.
    """
    texts, name = [str(known) for known in names], str(name)
    found = [at for at, text in enumerate(texts) if text == name]
    if loose and not found:
        found = [at for at, text in enumerate(texts) if _folded(text) == _folded(name)]
    if len(found) > 1:
        raise InputError(
            f"{where} has {len(found)} columns called {quoted(name)}. Rename or drop all but one."
        )
    if not found:
        known = f" Its columns are {listed(map(quoted, texts), most=12)}." if texts else ""
        raise InputError(f"{where} has no column {quoted(name)}.{suggestion(name, texts)}{known}")
    return found[0]


def _folded(name: str) -> str:
    return name.strip().casefold()


def check_roles_apart(places: Mapping[Column, object]) -> None:
    """Refuse a column that is both the truth and what is judged, however its name was spelled."""
    truths = {place for column, place in places.items() if column.role == "truth"}
    for column, place in places.items():
        if column.role in _JUDGED and place in truths:
            raise InputError(
                f"Column {quoted(column.name)} is given as both the truth and the {column.role}, "
                "so it would be judged against itself. Name two different columns. Several files "
                "are read one below the other, and are not joined: if the truth is in another "
                "file, first join the two by ID, with a name for each column."
            )
