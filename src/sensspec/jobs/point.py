"""One model on one set of cases: the parts that results are made of.

An attribute that does not apply is None. Its type is written `X | Any`, as in typeshed, so that a
type checker knows its members and demands no test that the caller knows to be needless.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from sensspec.counts.models import (
    Model,
    TableAndCurve,
    WithTable,
    direction_of,
    has_calls,
    threshold_of,
)
from sensspec.counts.scarce_truth import KnownRates, PartlyVerified
from sensspec.inference.terms import Terms
from sensspec.jobs.plain import keys_of, plain
from sensspec.measures.catalogue import Estimates
from sensspec.output.frame import Row, estimate_rows
from sensspec.stats.estimate import Estimate
from sensspec.tables.two_by_two import TwoByTwo, public_table
from sensspec.values.checks import Direction, Level, Threshold


@dataclass(frozen=True)
class AtPrevalence:
    """What to expect where this share of the cases is positive."""

    prevalence: float
    ppv: Estimate
    npv: Estimate
    flagged_share: Estimate
    expected_cost: Estimate | Any = None


@dataclass(frozen=True, eq=False, repr=False)
class Point:
    """A model's counts and measures."""

    _model: Model
    _terms: Terms

    @cached_property
    def threshold(self) -> Threshold | Any:
        """The threshold on the scores, if there is one; for ratings in words, the level's text."""
        found = threshold_of(self._model)
        return found.text if isinstance(found, Level) else found

    @property
    def _cut(self) -> Threshold:
        """The threshold as a curve takes it."""
        found = threshold_of(self._model)
        assert found is not None
        return found

    @cached_property
    def direction(self) -> Direction | None:
        """Which scores mean positive, if there are scores."""
        return direction_of(self._model)

    @cached_property
    def counts(self) -> TwoByTwo | Any:
        """The 2x2 table of the cases that have a truth; None where there is no such table."""
        model = self._model
        if isinstance(model, KnownRates) or not isinstance(model, WithTable):
            return None
        return public_table(model.verified if isinstance(model, PartlyVerified) else model.table)

    @cached_property
    def measures(self) -> Estimates:
        """Every measure, by name or as an attribute. They describe all the cases as they are."""
        return Estimates(self._measures())

    def _measures(self) -> dict[str, Estimate | Callable[[], Estimate]]:
        measures, settings = self._terms.measures_of(self._model), self._terms.settings
        return {each.name: partial(each.estimate, self._model, settings) for each in measures}

    @cached_property
    def at_prevalence(self) -> AtPrevalence | Any:
        """What to expect at the `prevalence`, if one was given."""
        terms = self._terms
        if terms.prevalence is None or not has_calls(self._model):
            return None
        settings, there = terms.settings, terms.prevalence
        found = (m.estimate(self._model, settings, there) for m in terms.at_prevalence)
        return AtPrevalence(terms.prevalence, *found)

    def _rows(self, **place: Any) -> Iterator[Row]:
        place |= {"threshold": self.threshold}
        yield from estimate_rows(self.measures, **place)
        if self.at_prevalence:
            there = {k: v for k, v in vars(self.at_prevalence).items() if isinstance(v, Estimate)}
            yield from estimate_rows(there, "{}_at_prevalence", **place)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and plain(self) == plain(other)

    def __repr__(self) -> str:
        parts = (f"{name}={getattr(self, name)!r}" for name in keys_of(self))
        return f"{type(self).__name__}({', '.join(parts)})"


@dataclass(frozen=True, eq=False, repr=False)
class ChosenPoint(Point):
    """A threshold that was picked from a curve. It has the measures of its table alone."""

    def _measures(self) -> dict[str, Estimate | Callable[[], Estimate]]:
        assert isinstance(self._model, TableAndCurve)
        return Point(self._model.table, self._terms)._measures()
