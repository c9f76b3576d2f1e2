"""A 2x2 table with all its measures: the unit that results are made of."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sensspec.jobs.aims import FLAGGED, Limit, Terms
from sensspec.stats.estimate import Estimate
from sensspec.tables.measures import MEASURES
from sensspec.tables.roc import Direction, Threshold
from sensspec.tables.two_by_two import TwoByTwo

_ALIASES = {alias: measure.name for measure in MEASURES.values() for alias in measure.aliases}


class Estimates(Mapping[str, Estimate]):
    """Estimates by name or alias, also as attributes.

    Those of a table are worked out on first use, as a screen shows few of a thousand classes'.
    """

    def __init__(self, known: Mapping[str, Estimate], of: tuple[TwoByTwo, Terms] | None = None):
        self._names = dict.fromkeys([*(of[1].measures if of else ()), *known])
        self._known, self._of = dict(known), of

    def __getitem__(self, name: str) -> Estimate:
        name = _ALIASES.get(name, name)
        if name not in self._known and self._of:
            table, terms = self._of
            self._known[name] = table._estimate(terms.measures[name], terms.settings, None)
        return self._known[name]

    def __getattr__(self, name: str) -> Estimate:
        if name.startswith("_") or name not in self:
            raise AttributeError(name)
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return repr(dict(self))


@dataclass(frozen=True)
class AtPrevalence:
    """What to expect where this share of the cases is positive."""

    prevalence: float
    ppv: Estimate
    npv: Estimate
    flagged_share: Estimate
    expected_cost: Estimate | None

    @property
    def _estimates(self) -> dict[str, Estimate]:
        return {name: each for name, each in vars(self).items() if isinstance(each, Estimate)}


@dataclass(frozen=True, kw_only=True)
class Point:
    """The `counts` at a `threshold`, and their `measures`, which always describe the sample."""

    threshold: Threshold | None = None
    direction: Direction | None = None
    counts: TwoByTwo | None = None
    measures: Estimates
    at_prevalence: AtPrevalence | None = None


def point_fields(
    table: TwoByTwo | None,
    terms: Terms,
    threshold: Threshold | None = None,
    direction: Direction | None = None,
    more: Mapping[str, Estimate] | None = None,
) -> dict[str, Any]:
    """The fields of a `Point`, or of a class that extends it, with `more` measures."""
    there = None
    if table is not None and terms.prevalence is not None:
        ppv, npv, flagged, *cost = (
            table._estimate(terms.measures[name], terms.settings, terms.prevalence)
            for name in ("ppv", "npv", "flagged_share", "expected_cost")
            if name in terms.measures
        )
        there = AtPrevalence(terms.prevalence, ppv, npv, flagged, cost[0] if cost else None)
    return {
        "threshold": threshold,
        "direction": direction,
        "counts": table,
        "measures": Estimates(more or {}, None if table is None else (table, terms)),
        "at_prevalence": there,
    }


def unmet(table: TwoByTwo, terms: Terms) -> list[Limit]:
    """The requirements that a table's estimates do not meet."""

    def value(name: str) -> float:
        if name == FLAGGED:
            return table.tp + table.fp
        return table._value(MEASURES[name], terms.prevalence)

    slack = 1e-12 if table.weighted else 1e-14
    return [limit for limit in terms.limits if not limit.met_by(value(limit.measure), slack)]
