"""The result of planning a study."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sensspec.inference.analysis import AnalysisSettings
from sensspec.inference.plans import Need
from sensspec.jobs.result import Result
from sensspec.options import Options
from sensspec.output.frame import Row


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SampleSize(Result):
    """The `positives` and `negatives` that a study needs; None for a class with no aim.

    `total` is how many cases to enrol to expect them at the prevalence, or without one their sum.
    All three allow for any dropout. Where two tests are run on different cases, each test needs the
    `positives` or `negatives`, and `total` is for both.
    """

    command = "sample-size"

    positives: int | Any
    negatives: int | Any
    total: int
    method: str
    _needs: tuple[Need, ...]
    _target: float
    _options: Options
    _analysis: AnalysisSettings

    def _rows(self) -> Iterator[Row]:
        for name in ("positives", "negatives", "total"):
            yield {"measure": name, "value": getattr(self, name)}


def rounded_up(cases: float) -> int:
    return math.ceil(cases * (1 - 1e-12))
