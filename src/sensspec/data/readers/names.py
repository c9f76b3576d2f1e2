"""Finding a column of typed data by its name."""

from collections.abc import Sequence

from sensspec.errors import InputError, listed, quoted, suggestion

PREVIEW_ROWS = 1_000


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
