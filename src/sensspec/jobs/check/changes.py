"""What a release does worse than the last one."""

from collections.abc import Iterator, Sequence

import numpy as np

from sensspec.counts.pairs import TablePair
from sensspec.counts.table import FN, FP
from sensspec.data.cases import Cases, ManyLabelCases, TwoClassCases
from sensspec.data.ids import every_id
from sensspec.data.request import BASELINE
from sensspec.errors import Notice, listed
from sensspec.jobs.check.result import Changes
from sensspec.kernels.counting import Mask
from sensspec.measures.differences import table_difference
from sensspec.measures.formula import share_of_class
from sensspec.measures.settings import Settings
from sensspec.stats.rounding import percent

_ERRORS = {FP: "false alarms", FN: "misses"}
_NOTABLE_RISE = 1.5


def changes(cases: Cases, name: str) -> Changes:
    assert cases.ids is not None
    kinds = _newly_wrong(cases, name)
    return Changes(*(tuple(every_id(cases.ids[each], cases.paired)) for each in kinds))


def _newly_wrong(cases: Cases, name: str) -> Mask:
    """A row for the entries newly missed, and one for those newly flagged; of labels, in any."""
    if isinstance(cases, ManyLabelCases):
        found = np.zeros((2, len(cases.truth)), bool)
        for label, part in cases.parts.items():
            found[:, cases.known[label]] |= _newly_wrong(part, name)
        return found
    worse = cases.right(BASELINE) & ~cases.right(name)
    missed = worse & cases.truth if isinstance(cases, TwoClassCases) else worse
    return np.array([missed, worse & ~missed])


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
        f"Against the baseline, {said}. A margin is in points, so it can let rare errors "
        "multiply. If that matters, give a smaller one on sensitivity or specificity."
    )
    return (Notice("alarms_rose", message, f"Against the baseline, {said}."),)


def _rises(
    place: str, pair: TablePair, settings: Settings, risk: float
) -> Iterator[tuple[tuple[bool, int], str]]:
    """Each rise in words, after a key that puts all cases first and then the largest."""
    for cell, errors in _ERRORS.items():
        rate = share_of_class(cell)
        new, old = rate.of_table(pair.a), rate.of_table(pair.b)
        if not (new > 0 and new >= _NOTABLE_RISE * old * (1 - 1e-12)):
            continue
        difference = table_difference(rate, pair, settings, None)
        if (difference.p_exact or difference.p or 0) < risk:
            now, before = (table.counts[cell] for table in (pair.a, pair.b))
            text = f"{errors} rose from {before:,} to {now:,}"
            if pair.a.weighted:
                text = f"the weighted rate of {errors} rose from {percent(old)} to {percent(new)}"
            yield (bool(place), before - now), f"{text} ({place})" if place else text
