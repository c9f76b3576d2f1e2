"""The result of a comparison."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sensspec.inference.differences import Difference
from sensspec.inference.preference import Preference
from sensspec.jobs.point import Point
from sensspec.jobs.result import Result
from sensspec.jobs.summary import OperatingPoint, Summary
from sensspec.output.frame import Row, estimate_rows


@dataclass(frozen=True, eq=False, repr=False)
class Contender(Summary):
    """One model of a comparison. No threshold is sought for it."""

    @cached_property
    def operating_points(self) -> tuple[OperatingPoint, ...]:
        return ()


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Comparison(Result):
    """Which model to choose. The attributes are the keys of its JSON.

    `preferred` is the model that the aims favour in this sample, and `conclusive` says whether
    the data establish that. `ruled_out` lists the models that miss a requirement.
    """

    command = "compare"

    models: Mapping[str, Summary]
    paired: bool
    preferred: str | None
    conclusive: bool
    ruled_out: tuple[str, ...]
    break_even_cost_ratio: float | Any
    differences: tuple[Difference, ...]
    combined: Mapping[str, Point] | Any
    _preference: Preference
    _prevalence: float | None

    @property
    def _exit_status(self) -> int:
        return int(len(self.ruled_out) == len(self.models))

    def _rows(self) -> Iterator[Row]:
        for name, summary in self.models.items():
            yield from summary._rows(model=name)
        for each in self.differences:
            pair = f"{each.a} minus {each.b}"
            yield from estimate_rows(each.measures, "{}_difference", model=pair, label=each.label)
        for name, point in (self.combined or {}).items():
            yield from point._rows(model=f"combined: {name}")
