"""Split a log into its periods, and say which of them can be judged."""

import datetime
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np

from sensspec.counts.models import Model
from sensspec.counts.table import Table
from sensspec.data.cases import SingleTruthCases
from sensspec.data.groups import GroupKey, Groups, period_of
from sensspec.design.sample import Sample
from sensspec.errors import InputError, option
from sensspec.inference.analysis import AnalysisSettings
from sensspec.jobs.monitor.result import MonitoredPeriod
from sensspec.options import Options
from sensspec.values.binning import Period

MOST_UNLABELLED = 0.1  # of the cases of a period that is judged
NOT_OVER, TOO_YOUNG = "the period is not over", "labels are still coming"
TOO_OLD, UNDATED = "the horizon has moved on", "the cases have no date"
UNLABELLED = "too many cases lack a truth"


def no_periods() -> InputError:
    return InputError(
        f"Give {option('by')} a column of dates and a period, as in {option('by', 'day:week')}."
    )


def periods_of_log(
    cases: SingleTruthCases, options: Options, analysis: AnalysisSettings
) -> list[MonitoredPeriod]:
    """Return each period as a whole, in order, and then each group in each period."""
    keys = cases.groups.keys if cases.groups else []
    dated = {name for key in keys for name, value in key.items() if isinstance(value, Period)}
    if len(dated) != 1:
        raise no_periods()
    every = {period.ordinal: period for period in filter(None, map(period_of, keys))}
    last_date = max(each.last_seen for each in every.values())
    cut = datetime.date.fromordinal(max(last_date.toordinal() - options.wait, 1))
    first = max((x for x, period in every.items() if period.last_day <= cut), default=0)
    first -= options.horizon - 1

    def summary(key: GroupKey, own: SingleTruthCases) -> MonitoredPeriod:
        period, total = period_of(key), own.sample.cases
        lacking = 0 if own.verified is None else int(own.sample.count[~own.verified].sum())
        lacking *= options.has_truth
        most = total - 1 if options.verified else MOST_UNLABELLED * total
        reasons = [UNDATED]
        if period is not None:
            ages = period.last_day > last_date, period.last_day > cut, period.ordinal < first
            why = NOT_OVER, TOO_YOUNG, TOO_OLD, UNLABELLED
            reasons = [x for x, holds in zip(why, (*ages, lacking > most), strict=True) if holds]
        model, note = _model(own, options), next(iter(reasons), None)
        return MonitoredPeriod(
            model, analysis, key, total, lacking, not reasons, note, _is_part=True
        )

    return [summary(*each) for each in _parts(cases, dated.pop())]


def _parts(cases: SingleTruthCases, column: str) -> Iterator[tuple[GroupKey, SingleTruthCases]]:
    codes, keys = cast(Groups, cases.groups)
    periods: list[Any] = sorted(
        {key[column] for key in keys}, key=lambda x: getattr(x, "ordinal", -1)
    )
    position = {period: at for at, period in enumerate(periods)}
    of_entry = np.array([position[key[column]] for key in keys])[codes]
    yield from replace(cases, groups=Groups(of_entry, [{column: x} for x in periods])).by_group()
    if len(keys[0]) > 1:
        yield from cases.by_group()


def _model(cases: SingleTruthCases, options: Options) -> Model:
    """Count the cases that have a truth; or with `verified`, correct for the others."""
    name = cases.names[0]
    if not options.has_truth:
        return cases.calls(name)
    if cases.verified is None or (options.verified and cases.verified.any()):
        return cases.model(name)
    if not cases.verified.any():
        return Table(np.arange(4), Sample(np.zeros(4, np.int64)))
    return replace(cases.take(np.flatnonzero(cases.verified)), verified=None).model(name)
