"""What a release does worse than the last one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sensspec.errors import Notice, listed
from sensspec.jobs.contrasts import TablePair
from sensspec.sources.baseline import BASELINE, NEW, ids_of
from sensspec.sources.cases import Cases
from sensspec.stats.rounding import percent
from sensspec.tables.labels import Label
from sensspec.tables.measures import MEASURES
from sensspec.tables.settings import Settings

_ERRORS = {"fpr": "false alarms", "fnr": "misses"}
_NOTABLE_RISE = 1.5


@dataclass(frozen=True)
class Changes:
    """The IDs of the cases that the last release got right and this one gets wrong.

    With several classes every such case is `newly_missed`.
    """

    newly_missed: tuple[Label, ...]
    newly_flagged: tuple[Label, ...]


def changes(cases: Cases) -> Changes:
    said = cases.flagged if cases.labels is None else cases.predictions.__getitem__
    worse = (said(BASELINE) == cases.truth) & (said(NEW) != cases.truth)
    missed = worse & cases.truth if cases.labels is None else worse
    ids = ids_of(cases)
    return Changes(*(tuple(ids[i] for i in np.flatnonzero(m)) for m in (missed, worse & ~missed)))


def alarms_rose(pairs: Sequence[tuple[str, TablePair]], settings: Settings) -> tuple[Notice, ...]:
    """A warning if errors have clearly risen by half in any of these places.

    A margin is in points of a rate, so where errors are rare it lets them multiply.
    """
    risk = (1 - settings.level) / len(pairs)
    rises = sorted(rise for place, pair in pairs for rise in _rises(place, pair, settings, risk))
    if not rises:
        return ()
    said = listed((text for _, text in rises), most=3)
    message = (
        f"Against the baseline, {said}. A margin is in points of sensitivity or specificity, so it "
        "can let rare errors multiply. If that matters, give a smaller one."
    )
    return (Notice("alarms_rose", message, f"Against the baseline, {said}."),)


def _rises(
    place: str, pair: TablePair, settings: Settings, risk: float
) -> Iterator[tuple[tuple[bool, int], str]]:
    """Each rise in words, after a key that puts all cases first and then the largest."""
    for name, errors in _ERRORS.items():
        measure = MEASURES[name]
        new, old = pair.a._value(measure), pair.b._value(measure)
        if not (new > 0 and new >= _NOTABLE_RISE * old * (1 - 1e-12)):
            continue
        difference = pair.difference(measure, settings, None)
        if (difference.p_exact or difference.p or 0) < risk:
            now, before = (table._counts[measure.hits[0]] for table in (pair.a, pair.b))
            text = f"{errors} rose from {before:,} to {now:,}"
            if pair.a.weighted:
                text = f"the weighted rate of {errors} rose from {percent(old)} to {percent(new)}"
            yield (bool(place), before - now), f"{text} ({place})" if place else text
