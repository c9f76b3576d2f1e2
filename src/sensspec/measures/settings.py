"""How estimates are made."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal, TypeAlias, get_args

from sensspec.errors import InputError, option
from sensspec.stats.distributions import Limits
from sensspec.values.checks import checked_choice, checked_share
from sensspec.values.tensors import scalar

Interval: TypeAlias = Literal["wilson", "clopper-pearson", "exact", "jeffreys", "korn-graubard"]
AucInterval: TypeAlias = Literal["auto", "delong", "bootstrap"]


@dataclass(frozen=True)
class Settings:
    """The choices that apply to every interval.

    partial:        the rate over which a partial AUC is taken, and its range.
    is_unweighted:  any weights only carry a design effect, and no case is heavier than another.
    """

    level: float = 0.95
    interval: Interval = "wilson"
    auc_interval: AucInterval = "auto"
    seed: int = 0
    partial: tuple[str, Limits] | None = None
    conventional: bool = False
    is_unweighted: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "level", checked_share("level", self.level))
        object.__setattr__(self, "seed", scalar(self.seed))
        checked_choice("interval", self.interval, get_args(Interval))
        if self.interval == "exact":
            object.__setattr__(self, "interval", "clopper-pearson")
        checked_choice("auc_interval", self.auc_interval, get_args(AucInterval))
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(
                f"{option('seed', self.seed)} cannot be used. Give a whole number, 0 or more."
            )
