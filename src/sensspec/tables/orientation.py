"""Infer from a matrix's own labels whether its rows are the truth or the predictions.

The user always states the orientation. This serves only to stop when the labels disagree.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias

from sensspec.errors import Notice, Stop, option

RowsAre: TypeAlias = Literal["prediction", "truth"]

_AXIS_WORDS: dict[RowsAre, frozenset[str]] = {
    "truth": frozenset(
        {"actual", "actually", "true", "truly", "truth", "observed", "obs", "reference", "gold"}
    ),
    "prediction": frozenset({"predicted", "prediction", "predictions", "pred", "called"}),
}
_OTHER_AXIS: dict[RowsAre, RowsAre] = {"truth": "prediction", "prediction": "truth"}


def stated_rows(
    down: Sequence[str], across: Sequence[str], left: Iterable[str], above: Iterable[str]
) -> RowsAre | None:
    """Infer whether the rows are the truth or the predictions, from labels and titles.

    `down` and `across` are the row and column labels, `left` the titles beside the rows, and
    `above` those over the columns. Return None if none of them tells, or if they disagree.
    """
    rows = {_axis_named_by_all(down), *map(_axis_named, left)}
    columns = {_axis_named_by_all(across), *map(_axis_named, above)}
    stated = {side for side in rows if side} | {_OTHER_AXIS[side] for side in columns if side}
    return stated.pop() if len(stated) == 1 else None


def without_side(labels: Sequence[str]) -> list[str]:
    """Strip an affix such as `Pred` from `Pred A`, if every label has one for the same axis."""
    if (side := _axis_named_by_all(labels)) is None:
        return list(labels)
    word = f"(?:{'|'.join(_AXIS_WORDS[side])})"
    affix = re.compile(rf"^{word}[\s_:=.]+|^{word}-|[\s_:-]+\(?{word}\)?$", re.IGNORECASE)
    return [affix.sub("", label, count=1) for label in labels]


def rows_of_frame(counts: Any) -> RowsAre | None:
    """Infer what the rows of a pandas frame are, from its labels and the names of its axes."""
    if not (hasattr(counts, "index") and hasattr(counts, "columns")):
        return None
    down, across = ([str(label) for label in axis] for axis in (counts.index, counts.columns))
    return stated_rows(down, across, [str(counts.index.name)], [str(counts.columns.name)])


def rows_reversed(name: str, stated: RowsAre | None, given: RowsAre) -> Notice:
    """Return the warning that a matrix's labels contradict the orientation that was given."""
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


def _axis_named(text: str) -> RowsAre | None:
    """Return "truth" or "prediction" if the text has words for just one of them."""
    sides = [side for side, words in _AXIS_WORDS.items() if words.intersection(_words(text))]
    return sides[0] if len(sides) == 1 else None


def _axis_named_by_all(labels: Sequence[str]) -> RowsAre | None:
    """Return the axis that every label names beside its class. `True` alone is only a class."""
    sides = {_axis_named(label) if len(_words(label)) > 1 else None for label in labels}
    return sides.pop() if len(sides) == 1 else None
