"""Which model the aims prefer, and whether the data establish it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sensspec.jobs.aims import FLAGGED, Limit, Terms
from sensspec.jobs.compare.differences import RATES, Difference
from sensspec.jobs.point import unmet
from sensspec.sources.models import Model
from sensspec.stats.distributions import Floats
from sensspec.tables.labels import Label
from sensspec.tables.measures import MEASURES
from sensspec.tables.two_by_two import TwoByTwo

_SLACK = 1e-13


@dataclass(frozen=True)
class Preference:
    """The choice among models.

    `goal` is the measure that decides, which is weighed at `prevalence`. With none, a model is
    preferred only if it is no worse on both rates and better on one.
    """

    models: Mapping[str, Model]
    differences: Sequence[Difference]
    terms: Terms
    goal: str | None
    prevalence: float | None
    confounded: bool = False  # whether a lead may come from the samples' mixes of classes

    @cached_property
    def ruled_out(self) -> dict[str, list[tuple[Limit, Label | None]]]:
        """The requirements that each model misses, and in which class."""
        missed = {
            name: [(x, label) for label, table in _tables(model) for x in unmet(table, self.terms)]
            for name, model in self.models.items()
            if self.terms.limits
        }
        for name, limits in missed.items():
            tables = dict(_tables(self.models[name]))
            limits.sort(key=lambda each: -self._shortfall(each[0], tables[each[1]]))
        return {name: limits for name, limits in missed.items() if limits}

    def _shortfall(self, limit: Limit, table: TwoByTwo) -> float:
        short = limit.shortfall(table._value(MEASURES[limit.share], self.prevalence))
        return 0.0 if limit.measure == FLAGGED or math.isnan(short) else float(short)

    @property
    def rivals(self) -> list[str]:
        return [name for name in self.models if name not in self.ruled_out]

    @cached_property
    def best(self) -> list[str]:
        """The rivals that the goal does not tell apart."""
        if self.goal is None or len(self.rivals) < 2:
            return self.rivals
        return self.leaders(self.goal, self.rivals)

    @cached_property
    def name(self) -> str | None:
        if len(self.best) < 2 or self.goal == "auc":
            return self.best[0] if len(self.best) == 1 else None
        rates = {name: _rates(self.models[name]) for name in self.best}
        for name, own in rates.items():
            gaps = [np.nan_to_num(own - theirs) for other, theirs in rates.items() if other != name]
            if all(gap.min() > -_SLACK and gap.max() > _SLACK for gap in gaps):
                return name
        return None

    @property
    def conclusive(self) -> bool:
        if (name := self.name) is None or self.confounded:
            return False
        if len(self.rivals) == 1:
            return all(
                any(self._beats(name, other, x.share, [at]) for x, at in missed)
                for other, missed in self.ruled_out.items()
            )
        if self.goal is not None:
            return self.beats_rivals(name, self.goal)
        labels = [label for label, _ in _tables(self.models[name])]
        return all(
            any(self._beats(name, other, rate, labels) for rate in RATES)
            for other in self.rivals
            if other != name
        )

    def leaders(self, measure: str, names: Iterable[str]) -> list[str]:
        merits = {name: self._merit(self.models[name], measure) for name in names}
        top = max((value for value in merits.values() if not math.isnan(value)), default=math.nan)
        return [name for name, value in merits.items() if math.isclose(value, top, rel_tol=_SLACK)]

    def ranking(self, measure: str) -> list[str]:
        """All the models from the best down, those that meet the requirements first."""
        merits = {name: self._merit(model, measure) for name, model in self.models.items()}
        ranks = {name: math.inf if math.isnan(merit) else -merit for name, merit in merits.items()}
        return sorted(
            ranks, key=lambda name: (name != self.name, name in self.ruled_out, ranks[name])
        )

    def beats_rivals(self, name: str, measure: str) -> bool:
        return all(self._beats(name, x, measure, [None]) for x in self.rivals if x != name)

    def higher_is_better(self, measure: str) -> bool:
        return measure == "auc" or self.terms.measures[measure].better == "higher"

    def _merit(self, model: Model, name: str) -> float:
        if model.matrix is not None:
            value = model.matrix._margins.overall_value(MEASURES[name])
        elif model.table is not None and name != "auc":
            value = model.table._value(self.terms.measures[name], self.prevalence)
        else:
            value = model.curve._area.value if model.curve else math.nan
        return value if self.higher_is_better(name) else -value

    def _beats(self, name: str, other: str, measure: str, labels: Sequence[Label | None]) -> bool:
        """Whether an adjusted difference in one of these classes leaves out zero in its favour."""
        wanted = set(labels)
        for each in self.differences:
            if {each.a, each.b} == {name, other} and each.label in wanted:
                found = each.measures.get(measure)
                if found is None or not (found.p_adjusted or 0) < 1 - self.terms.settings.level:
                    continue
                above = self.higher_is_better(measure) == (name == each.a)
                if found.lower > 0 if above else found.upper < 0:
                    return True
        return False


def break_even(a: TwoByTwo, b: TwoByTwo, prevalence: float) -> float | None:
    """The cost of a miss, in false alarms, at which two models cost the same."""
    misses, alarms = (a._value(MEASURES[n]) - b._value(MEASURES[n]) for n in ("fnr", "fpr"))
    if misses * alarms >= 0 or min(abs(misses), abs(alarms)) < _SLACK:
        return None
    return -(1 - prevalence) * alarms / (prevalence * misses)


def _tables(model: Model) -> list[tuple[Label | None, TwoByTwo]]:
    if model.matrix is None:
        return [] if model.table is None else [(None, model.table)]
    # A class that is neither true nor predicted has nothing to be judged by.
    tables = ((label, model.matrix[label]) for label in model.matrix.labels)
    return [(label, table) for label, table in tables if table.tp + table.fn + table.fp]


def _rates(model: Model) -> Floats:
    cells = model.table._cells if model.table else model.matrix and model.matrix._margins.cells
    return np.array([MEASURES[name].of(cells) for name in RATES])
