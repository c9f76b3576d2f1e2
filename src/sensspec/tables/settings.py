"""How intervals are made, and the checks on numbers that users type."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TypedDict

from sensspec.errors import InputError, listed, option, quoted
from sensspec.stats.proportions import INTERVALS
from sensspec.tables.tensors import scalar

AUC_INTERVALS = ("auto", "delong", "bootstrap")


class MeasureKeywords(TypedDict):
    level: float
    interval: str
    seed: int


@dataclass(frozen=True)
class Settings:
    level: float = 0.95
    interval: str = "wilson"
    auc_interval: str = "auto"
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "level", checked_share("level", self.level))
        object.__setattr__(self, "seed", scalar(self.seed))
        checked_choice("interval", self.interval, INTERVALS)
        checked_choice("auc_interval", self.auc_interval, AUC_INTERVALS)
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(
                f"{option('seed', self.seed)} cannot be used. Give a whole number, 0 or more."
            )

    @property
    def keywords(self) -> MeasureKeywords:
        return {"level": self.level, "interval": self.interval, "seed": self.seed}


def checked_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        known = listed(map(quoted, choices), most=len(choices), last="or")
        raise InputError(f"{option(name, value)} is not known. Give {known}.")
    return value


def checked_number(name: str, value: object) -> float:
    value = scalar(value)
    if isinstance(value, bool) or not isinstance(value, Real) or math.isnan(value):
        raise InputError(f"{option(name, value)} is not a number. Give a number.")
    return float(value)


def checked_amount(name: str, value: object) -> float:
    amount = checked_number(name, value)
    if not 0 <= amount < math.inf:
        raise InputError(f"{option(name, value)} is out of range. Give a finite number, 0 or more.")
    return amount


def checked_share(name: str, value: object, *, ends: bool = False) -> float:
    """A number between 0 and 1, which may be 0 or 1 itself only with `ends`."""
    share = checked_number(name, value)
    if 0 < share < 1 or (ends and share in (0, 1)):
        return share
    span = "from 0 to 1" if ends else "above 0 and below 1"
    hint = f" For {share:g}%, write {option(name, round(share / 100, 12))}." * (1 < share < 100)
    raise InputError(f"{option(name, value)} is out of range. Give a share {span}.{hint}")
