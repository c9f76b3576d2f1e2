"""The columns to read, each in its role."""

import sys
from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

from sensspec.counts.bins import Bins
from sensspec.errors import InputError, quoted
from sensspec.values.checks import Direction
from sensspec.values.labels import MOST_CLASSES

Role: TypeAlias = Literal[
    "truth", "prediction", "score", "by", "cluster", "id", "frequency", "weight"
]

MOST_GROUPS = 10_000
_JUDGES = ("truth",)


class _Traits(NamedTuple):
    """`holds` labels (classes), numbers, or text that is only told apart.

    most:       how many distinct values it may have.
    may_lack:   a missing value is a value of its own, and no reason to drop the row.
    is_amount:  a row in which it is 0 does not count.
    is_judged:  it is the model's output.
    """

    holds: Literal["label", "number", "text"]
    most: int = sys.maxsize
    may_lack: bool = False
    is_amount: bool = False
    is_judged: bool = False


_TRAITS: dict[Role, _Traits] = {
    "truth": _Traits("label", MOST_CLASSES),
    "prediction": _Traits("label", MOST_CLASSES, is_judged=True),
    "score": _Traits("number", is_judged=True),
    "by": _Traits("text", MOST_GROUPS, may_lack=True),
    "cluster": _Traits("text"),
    "id": _Traits("text"),
    "frequency": _Traits("number", is_amount=True),
    "weight": _Traits("number", is_amount=True),
}


class Column(NamedTuple):
    """A column in one role; the same name may be asked for in several.

    A score says whether `lower` values mean positive, and at which `thresholds` its counts must
    stay exact when it is grouped to a resolution.
    """

    name: str
    role: Role
    lower: bool = False
    thresholds: tuple[float, ...] = ()
    of_baseline: bool = False

    @property
    def traits(self) -> _Traits:
        return _TRAITS[self.role]

    @property
    def is_label(self) -> bool:
        return _TRAITS[self.role].holds == "label"

    @property
    def is_number(self) -> bool:
        return _TRAITS[self.role].holds == "number"

    @property
    def title(self) -> str:
        """How a message that starts with this column names it."""
        return f"Column {quoted(self.name)}" + (" of the baseline" if self.of_baseline else "")

    @property
    def direction(self) -> Direction:
        return "lower" if self.lower else "higher"

    def bins(self, step: float) -> Bins:
        return Bins(step, self.lower, self.thresholds)


def check_roles_apart(places: Mapping[Column, object]) -> None:
    """Refuse a column that is both the truth and what is judged, however its name was spelled."""
    truths = {place for column, place in places.items() if column.role in _JUDGES}
    for column, place in places.items():
        if column.traits.is_judged and place in truths:
            raise InputError(
                f"Column {quoted(column.name)} is given as both the truth and the {column.role}, "
                "so it would be judged against itself. Name two different columns. Several files "
                "are read one below the other, and are not joined: if the truth is in another "
                "file, first join the two by ID, with a name for each column."
            )
