"""Display names, which the user gives for columns with the `name` option."""

from collections.abc import Mapping
from typing import Any, Self

from sensspec.values.spelling import fold_text


class Named(str):
    """A display name that compares and hashes as its `column`, which JSON and CSV also show.

    >>> name = Named("C-reactive protein", "crp")
    >>> print(name, {name: 1}["crp"])
    C-reactive protein 1
    """

    column: str

    def __new__(cls, words: str, column: str) -> Self:
        made = super().__new__(cls, words)
        made.column = column
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        return Named, (str.__str__(self), self.column)

    def __str__(self) -> str:
        return self

    def __repr__(self) -> str:
        return repr(self.column)

    def __eq__(self, other: object) -> bool:
        return bool(self.column == unnamed(other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.column)


def unnamed(value: Any) -> Any:
    """Return the column behind a display name. Any other value is returned as it is."""
    return value.column if isinstance(value, Named) else value


def _display_name(column: str, names: Mapping[str, str] | None) -> str | None:
    """Look up a column in `names`, ignoring letter case and outer spaces."""
    key = fold_text(column)
    return next((words for x, words in (names or {}).items() if fold_text(x) == key), None)


def named(key: Any, column: str, names: Mapping[str, str] | None) -> Any:
    """Give a result's `key` its display name from `names`, if it has one.

    The key may have an entry of its own. Or it may start with the name of `column`, as "crp>=20"
    does, and then that part is replaced.
    """
    if not isinstance(key, str) or not names:
        return key
    if words := _display_name(key, names):
        return Named(words, key)
    words = _display_name(column, names)
    return Named(words + key.removeprefix(column), key) if words and key.startswith(column) else key
