"""The result of planning a study."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sensspec.inference.analysis import AnalysisSettings
from sensspec.jobs.result import Result
from sensspec.output.frame import Row
from sensspec.stats import planning

HALF_WIDTHS = {"wilson": planning.wilson_half_width, "buderer": planning.wald_half_width}
EXACT = "exact-binomial"


@dataclass(frozen=True)
class Need:
    """The `cases` of one class, not rounded, that a measure with this expected `rate` needs.

    `share` is the class's prevalence. `first` is the smallest size with the power to show `floor`.
    """

    measure: str
    rate: float
    share: float | None
    cases: float
    floor: float | None = None
    first: int | None = None

    @property
    def whole(self) -> int:
        return rounded_up(self.cases)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SampleSize(Result):
    """The `positives` and `negatives` that a study needs; None for a class with no aim.

    `total` is how many cases to enrol to expect them at the prevalence, or without one their sum.
    """

    command = "sample-size"

    positives: int | Any
    negatives: int | Any
    total: int
    method: str
    _needs: tuple[Need, ...]
    _target: float
    _analysis: AnalysisSettings

    def _rows(self) -> Iterator[Row]:
        for name in ("positives", "negatives", "total"):
            yield {"measure": name, "value": getattr(self, name)}


def rounded_up(cases: float) -> int:
    return math.ceil(cases * (1 - 1e-12))
