"""The result of choosing a threshold."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sensspec.counts.curve import Curve
from sensspec.inference.resampling import Resampled, resampled
from sensspec.inference.search import Search
from sensspec.jobs.plain import plain
from sensspec.jobs.point import Point
from sensspec.jobs.result import Result
from sensspec.measures.catalogue import Estimates
from sensspec.output.frame import Row, estimate_rows


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ThresholdChoice(Result):
    """Where the threshold should go. The attributes are the keys of its JSON.

    `in_sample` is the best threshold for these cases by the `objective`, and `ties` are as good.
    If none qualifies, `nearest` comes closest. `guaranteed` meets the floors on sensitivity and
    specificity on new data too; if there is none, or none of use, `guaranteed_note` says why.
    """

    command = "threshold"

    objective: str
    in_sample: Point | Any
    ties: tuple[Point, ...]
    nearest: Point | Any
    guaranteed: Point | Any
    guaranteed_note: str | None
    cases_needed: Mapping[str, int] | Any
    _name: str
    _curve: Curve
    _search: Search

    @property
    def out_of_sample(self) -> Estimates | Any:
        """How this way of choosing does on new data, and not the threshold `in_sample` itself.

        Each resample chooses its own threshold. It is worked out on first use.
        """
        return None if self._resampled is None else Estimates(self._resampled.estimates)

    @cached_property
    def _resampled(self) -> Resampled | None:
        if self.in_sample is None:
            return None
        return resampled(self._curve, self._search, self.in_sample._cut)

    @property
    def _exit_status(self) -> int:
        return int(self.in_sample is None)

    def to_dict(self) -> dict[str, Any]:
        found = plain(self.out_of_sample)
        if self._resampled is not None:
            exact = plain(self._resampled.thresholds)
            found["threshold"].update(zip(("value", "lower", "upper"), exact, strict=True))
        return super().to_dict() | {"out_of_sample": found}

    def _rows(self) -> Iterator[Row]:
        named = [(name, getattr(self, name)) for name in ("in_sample", "guaranteed", "nearest")]
        for name, point in (*named, *(("tie", tie) for tie in self.ties)):
            yield from point._rows(model=name) if point else ()
        yield from estimate_rows(self.out_of_sample or {}, model="out_of_sample")
