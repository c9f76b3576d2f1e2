"""What a matrix's own labels say about which way round it lies.

The user always says which way. This serves only to stop when the matrix disagrees.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias

from sensspec.errors import Notice, Stop, option

RowsAre: TypeAlias = Literal["prediction", "truth"]

_WORDS: dict[RowsAre, frozenset[str]] = {
    "truth": frozenset(
        {"actual", "actually", "true", "truly", "truth", "observed", "obs", "reference", "gold"}
    ),
    "prediction": frozenset({"predicted", "prediction", "predictions", "pred", "called"}),
}
_OTHER: dict[RowsAre, RowsAre] = {"truth": "prediction", "prediction": "truth"}


def stated_rows(
    down: Sequence[str], across: Sequence[str], left: Iterable[str], above: Iterable[str]
) -> RowsAre | None:
    """What the rows are by their labels, or by the titles `left` of them and `above` the columns.

    None if nothing says, or if the signs disagree.
    """
    rows = {_shared_side(down), *map(_side, left)}
    columns = {_shared_side(across), *map(_side, above)}
    stated = {side for side in rows if side} | {_OTHER[side] for side in columns if side}
    return stated.pop() if len(stated) == 1 else None


def without_side(labels: Sequence[str]) -> list[str]:
    """`Pred A` as `A`, if every label says which side it is on."""
    if (side := _shared_side(labels)) is None:
        return list(labels)
    word = f"(?:{'|'.join(_WORDS[side])})"
    affix = re.compile(rf"^{word}[\s_:=.]+|^{word}-|[\s_:-]+\(?{word}\)?$", re.IGNORECASE)
    return [affix.sub("", label, count=1) for label in labels]


def rows_of_frame(counts: Any) -> RowsAre | None:
    """What the rows of a pandas frame are, by its labels and the names of its axes."""
    if not (hasattr(counts, "index") and hasattr(counts, "columns")):
        return None
    down, across = ([str(label) for label in axis] for axis in (counts.index, counts.columns))
    return stated_rows(down, across, [str(counts.index.name)], [str(counts.columns.name)])


def rows_reversed(name: str, stated: RowsAre | None, given: RowsAre) -> Notice:
    return Stop(
        "rows_reversed",
        f"{name} labels its rows as the {stated}, but is given with {option('rows', given)}. If "
        "its labels are right, misses and false alarms are swapped: give "
        f"{option('rows', stated)}.",
        "The matrix's own labels say that it lies the other way round, so these figures are "
        "probably wrong.",
    )


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def _side(text: str) -> RowsAre | None:
    sides = [side for side, words in _WORDS.items() if words.intersection(_words(text))]
    return sides[0] if len(sides) == 1 else None


def _shared_side(labels: Sequence[str]) -> RowsAre | None:
    """The side that every label names beside its class. `True` alone is a class."""
    sides = {_side(label) if len(_words(label)) > 1 else None for label in labels}
    return sides.pop() if len(sides) == 1 else None
