"""A column's name with the words that the user wants printed for it."""

from collections.abc import Mapping
from typing import Any, Self

from sensspec.values.spelling import fold_text


class Named(str):
    """Its text is the words to print. As a key, and in the JSON and the CSV, it is the `column`.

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
    return value.column if isinstance(value, Named) else value


def words_for(column: str, names: Mapping[str, str] | None) -> str | None:
    key = fold_text(column)
    return next((words for x, words in (names or {}).items() if fold_text(x) == key), None)


def named(key: Any, column: str, names: Mapping[str, str] | None) -> Any:
    """The `key` of a result, which may be a `column`'s name with more after it, or its own."""
    if not isinstance(key, str) or not names:
        return key
    if words := words_for(key, names):
        return Named(words, key)
    words = words_for(column, names)
    return Named(words + key.removeprefix(column), key) if words and key.startswith(column) else key
