"""Any bounded measure over periods: whether it has changed, and whether to raise an alarm."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self, TypeAlias

import numpy as np

from sensspec.data.groups import GroupKey
from sensspec.inference.analysis import Limit
from sensspec.measures.measure import Measure
from sensspec.stats.change import Series, below_floor, effective_size, fall_beyond, likeliest_split
from sensspec.stats.differences import holm, mover_limits
from sensspec.stats.estimate import Estimate, negated
from sensspec.values.binning import Period
from sensspec.values.labels import Label

Against: TypeAlias = Literal["limit", "earlier"]
RECENT = 4  # periods


def is_bounded(measure: Measure) -> bool:
    return math.isfinite(measure.widest_gap)


@dataclass(frozen=True)
class Course:
    """A measure in the `periods` that have it, as a `series` of rates from 0 to 1."""

    measure: Measure
    periods: Sequence[Period]
    series: Series
    level: float

    @classmethod
    def of(cls, measure: Measure, found: Iterable[tuple[Period, Estimate]], level: float) -> Self:
        """Collect the estimates. Those of one period, as of its groups, are pooled."""
        totals: dict[Period, list[float]] = {}
        for period, estimate in found:
            if size := effective_size(estimate, measure.possible):
                own = totals.setdefault(period, [0.0, 0.0])
                own[0] += size * (estimate.value - measure.possible[0]) / measure.widest_gap
                own[1] += size
        periods = sorted(totals, key=lambda each: each.ordinal)
        hits, sizes = np.array([totals[each] for each in periods]).reshape(-1, 2).T
        return cls(measure, periods, Series(np.clip(hits / sizes, 0, 1), sizes), level)

    def estimate(self, start: int, stop: int | None, wobble: float) -> Estimate:
        """Estimate the mean over some of the periods."""
        if not len((part := self.series.part(start, stop)).rates):
            return Estimate(math.nan, level=self.level, note="there is no such period")
        rates = part.mean, *part.limits(wobble, self.level)
        value, lower, upper = (
            self.measure.possible[0] + self.measure.widest_gap * x for x in rates
        )
        return Estimate(value, lower, upper, self.level, "wilson-dispersed")


@dataclass(frozen=True)
class Change:
    """Whether a measure changed at some period and stayed so. `p` allows for the other measures.

    `since` is the first period after the change, or None if none is shown. The periods from
    `earliest` to `latest` fit nearly as well. `before` and `after` lie on the two sides of the
    likeliest split, which makes them look farther apart than they are.
    """

    p: float
    since: str | None
    earliest: str | None
    latest: str | None
    before: Estimate
    after: Estimate


def changes_of(courses: Sequence[Course], seed: int) -> dict[str, Change]:
    """Test each measure that has two periods for a change, with Holm's adjustment over them."""
    usable = [each for each in courses if len(each.periods) > 1]
    splits, found = [likeliest_split(each.series, seed) for each in usable], {}
    for course, split, p in zip(usable, splits, holm([x.p for x in splits]), strict=True):
        since, earliest, latest = (
            course.periods[at] if p < 1 - course.level else None
            for at in (split.since, split.earliest, split.latest)
        )
        before = course.estimate(0, split.since, split.wobble)
        after = course.estimate(split.since, None, split.wobble)
        found[course.measure.name] = Change(p, since, earliest, latest, before, after)
    return found


@dataclass(frozen=True, kw_only=True)
class Aim:
    """A measure of one group and class, to hold against a `limit` or its own earlier level."""

    measure: str
    by: GroupKey | None
    label: Label | None
    against: Against
    limit: float
    rule: Limit = field(repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class Alarm(Aim):
    """A measure that is past its `limit`, or that is worse than `earlier` by more than that margin.

    The alarm first sounded `at` one period, for a change `since` another. `before` is the level up
    to then, and `after` that from then `until` the period in which the evidence was strongest.
    """

    at: str
    since: str
    until: str
    before: Estimate
    after: Estimate


@dataclass(frozen=True, kw_only=True)
class Watch(Aim):
    """One thing that is watched, with its level in the `recent` periods and the `earlier` ones.

    `could_hide` is how far past its limit, or worse than earlier, the recent level may yet be.
    """

    earlier: Estimate
    recent: Estimate
    could_hide: float
    alarm: Alarm | None = field(repr=False)


def watch(course: Course, aim: Aim, horizon: int, risk: float) -> Watch:
    """Run the detector of one aim, whose chance of a false alarm is at most the `risk`."""
    series, rule, width = course.series, aim.rule, course.measure.widest_gap
    detected, wobble = None, 0.0
    if course.periods:
        good = series if rule.is_floor else series._replace(rates=1 - series.rates)
        limit = (rule.limit - course.measure.possible[0]) / width
        if aim.against == "limit":
            detected = below_floor(good, limit if rule.is_floor else 1 - limit, horizon, risk)
        else:
            detected = fall_beyond(good, aim.limit / width, horizon, risk)
        wobble = float(series.wobble_so_far(series.mean)[-1])
    alarm = None
    if detected:
        at, since, until = (course.periods[each] for each in detected)
        about = series.part(0, detected.peak + 1).wobble_about_step(detected.since)
        before = course.estimate(0, detected.since, about)
        after = course.estimate(detected.since, detected.peak + 1, about)
        alarm = Alarm(**vars(aim), at=at, since=since, until=until, before=before, after=after)
    count = len(course.periods)
    split = max(count - RECENT, count // 2 if aim.against == "earlier" else 0)
    earlier, recent = course.estimate(0, split, wobble), course.estimate(split, None, wobble)
    hidden = rule.shortfall(recent.lower if rule.is_floor else recent.upper)
    if aim.against == "earlier":
        lower, upper = mover_limits([earlier, negated(recent)], (1, 1))
        hidden = (upper if rule.is_floor else -lower) if split else math.nan
    hidden = hidden if math.isnan(hidden) else max(hidden, 0.0)
    return Watch(**vars(aim), earlier=earlier, recent=recent, could_hide=hidden, alarm=alarm)
