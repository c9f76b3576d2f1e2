"""From a curve and the aims to one choice."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from sensspec.counts.curve import Curve
from sensspec.counts.models import at_threshold
from sensspec.errors import Notice, about_each
from sensspec.inference.guarantee import guarantee
from sensspec.inference.search import Search
from sensspec.jobs.point import ChosenPoint, Point
from sensspec.jobs.threshold.result import Choice
from sensspec.prose.cautions import about_constant_calls
from sensspec.prose.wording import rule
from sensspec.tables.two_by_two import table_inside
from sensspec.values.checks import Threshold

_MOST_TIES = 1_000

_Choice = TypeVar("_Choice", bound=Choice)


def choose(kind: type[_Choice], curve: Curve, search: Search, **more: Any) -> _Choice:
    """`more` are the fields that this `kind` of choice adds."""
    if curve.has_both_classes:
        search = replace(search, objective=search.objective.along(curve))
    made = partial(kind, objective=search.objective.name, _curve=curve, _search=search, **more)
    if not curve.has_both_classes:
        lacking = "negatives" if curve.classes[0].cases else "positives"
        return made(guaranteed_note=f"there are no {lacking}")

    def point(threshold: Threshold) -> Point:
        return ChosenPoint(at_threshold(curve, threshold), search.terms)

    cells, notices = curve.corners.cells(), []
    best = search.best(cells)[::-1]
    chosen = [point(curve.corner(index)) for index in best[: _MOST_TIES + 1]]
    if len(best) > len(chosen):
        message = f"{len(best):,} thresholds tie; the {len(chosen):,} most sensitive are listed."
        notices.append(Notice("many_ties", message))
    if chosen:
        notices += about_constant_calls(table_inside(chosen[0].counts))
    sure = guarantee(curve, search)
    if sure.threshold is not None and sure.why_not:
        safe = rule(sure.threshold, curve.direction)
        message = f"The only guarantee is where {safe}, which hardly tells cases apart."
        notices.append(Notice("guarantee_useless", message))
    return made(
        in_sample=chosen[0] if chosen else None,
        ties=tuple(chosen[1:]),
        nearest=None if chosen else point(curve.corner(search.nearest(cells))),
        guaranteed=None if sure.threshold is None else point(sure.threshold),
        guaranteed_note=sure.why_not,
        cases_needed=sure.cases_needed,
        _notices=tuple(notices),
    )


def about_parts(parts: Mapping[str, Choice]) -> Iterator[Notice]:
    """The warnings of the named `parts`."""
    return about_each((name, each) for name, part in parts.items() for each in part._notices)
