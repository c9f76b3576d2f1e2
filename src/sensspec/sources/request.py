"""What a job asks of a source."""

from dataclasses import dataclass
from typing import Literal

from sensspec.tables.labels import Label

Role = Literal["truth", "prediction", "score", "by", "cluster", "id", "frequency", "weight"]


@dataclass(frozen=True)
class Column:
    """A column in one role; the same name may be asked for in several.

    A score also says whether `lower` values mean positive, and at which `thresholds` its counts
    must stay exact when it is grouped to a resolution.
    """

    name: str
    role: Role
    lower: bool = False
    thresholds: tuple[float, ...] = ()

    @property
    def is_label(self) -> bool:
        return self.role in ("truth", "prediction")

    @property
    def is_number(self) -> bool:
        return self.role in ("score", "frequency", "weight")


@dataclass(frozen=True)
class Request:
    """The columns to read, and how.

    `named` holds every label that the user named: in a text file it is never a missing value.
    Labels in `apart` were listed apart, and stay so even if they differ only in spelling.
    """

    columns: tuple[Column, ...]
    named: tuple[Label, ...] = ()
    apart: tuple[Label, ...] = ()
    sheet: str | None = None
    encoding: str | None = None
    resolution: float | None = None
