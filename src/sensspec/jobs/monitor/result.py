"""The result of watching a model in use."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from sensspec.data.groups import GroupKey
from sensspec.inference.analysis import AnalysisSettings
from sensspec.inference.over_time import Alarm, Course, Watch
from sensspec.jobs.result import Result
from sensspec.jobs.summary import Summary
from sensspec.output.frame import Row, estimate_rows
from sensspec.prose.wording import group_name


@dataclass(frozen=True, eq=False, repr=False)
class MonitoredPeriod(Summary):
    """One period, or one group in it, whose values in the columns are `by`.

    Of its `cases`, so many are `unlabelled`, and its measures are those of the others. If it is not
    `judged`, the `note` says why.
    """

    by: GroupKey
    cases: int
    unlabelled: int
    judged: bool
    note: str | None


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Monitoring(Result):
    """Whether a model in use has got worse. The attributes are the keys of its JSON.

    The `verdict` is "inconclusive" if there is no alarm, but the latest periods cannot be judged.
    """

    command = "monitor"

    verdict: Literal["ok", "alarm", "inconclusive"]
    alarms: tuple[Alarm, ...]
    watched: tuple[Watch, ...]
    periods: tuple[MonitoredPeriod, ...]
    horizon: int
    _analysis: AnalysisSettings
    _courses: Sequence[Course]
    _why_inconclusive: str | None

    @property
    def _exit_status(self) -> int:
        return {"ok": 0, "alarm": 1, "inconclusive": 3}[self.verdict]

    def _rows(self) -> Iterator[Row]:
        for each in self.alarms:
            sides = {"before": each.before, "after": each.after}
            place = {"group": group_name(each.by) or None, "by": each.by, "label": each.label}
            yield from estimate_rows(
                sides, f"{each.measure}_{{}}_change", since=each.since, **place
            )
        for period in self.periods:
            yield from period._rows(group=group_name(period.by), by=period.by, judged=period.judged)
