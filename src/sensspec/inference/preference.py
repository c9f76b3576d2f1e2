"""Which model the aims prefer, and whether the data establish it."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from sensspec.counts.models import (
    ManyClasses,
    ManyLabels,
    Model,
    OnePositiveClass,
    Readers,
    ReadersOfClasses,
    WithMatrix,
    WithTable,
    against_rest,
    class_sizes,
    lacks_true_negatives,
)
from sensspec.counts.table import FN, FP, TN, Table
from sensspec.inference.differences import Difference, adjusted
from sensspec.inference.standing import lowest_first
from sensspec.inference.terms import Limit, Terms
from sensspec.measures.catalogue import OF_TABLE, PPV, RATES, SENSITIVITY
from sensspec.measures.formula import share_of_class
from sensspec.measures.measure import CurveMeasure, Measure
from sensspec.measures.settings import Settings
from sensspec.stats.distributions import Floats
from sensspec.values.labels import Label

FLAGGED_SHARE = OF_TABLE["flagged_share"]
_SLACK = 1e-13


@dataclass(frozen=True)
class Preference:
    """The choice among models.

    `goal` is the measure that decides. With none, a model is preferred only if it is no worse on
    both rates and better on one. `confounded` says that a lead may come from the samples' mixes
    of classes, `biased` that it may come from a bias in the data, and `own_thresholds` that each
    model's was chosen to meet the requirements. A group has the models on all the cases as its
    `whole`, since a budget is spent on them all.
    """

    models: Mapping[str, Model]
    differences: Sequence[Difference]
    terms: Terms
    goal: Measure | None
    confounded: bool = False
    biased: bool = False
    own_thresholds: bool = False
    whole: Mapping[str, Model] | None = None

    @cached_property
    def lacks(self) -> Label | None:
        """The one of two classes that has no cases. Then no model is preferred or ruled out."""
        model = next(iter(self.models.values()))
        sizes = {} if isinstance(model, ManyClasses) else class_sizes(model)
        return next((side for side, size in sizes.items() if not size), None)

    @cached_property
    def ruled_out(self) -> dict[str, list[tuple[Limit, Label | None]]]:
        """The requirements that each model misses and in which class, the worst miss first."""
        found = {}
        for name in self.models if self.terms.limits and not self.lacks else ():
            if missed := list(self._misses(name)):
                order = lowest_first([-shortfall for shortfall, _, _ in missed])
                found[name] = [missed[i][1:] for i in order]
        return found

    def _misses(self, name: str) -> Iterator[tuple[float, Limit, Label | None]]:
        terms, model = self.terms, self.models[name]
        of_classes = []
        for limit in terms.limits:
            if (measure := limit.whole_measure(model)) is None:
                of_classes.append(limit)
            elif not limit.met_by(value := terms.value(measure, model), 1e-12):
                yield limit.shortfall(value), limit, None
        for label, part in _parts(model).items():
            for limit in of_classes:
                held = part
                if self.whole and limit.measure is FLAGGED_SHARE:
                    held = _part(self.whole[name], label)
                if replace(terms, limits=(limit,)).unmet(held):
                    short = 0 if limit.in_cases else limit.shortfall(terms.held(limit, held))
                    yield short, limit, label

    @property
    def routes(self) -> set[tuple[str, bool]]:
        """The measures in which a lead could settle the choice, if there are requirements.

        Where each model has a threshold that meets them, only the goal can.
        """
        if not self.terms.limits or (self.own_thresholds and not (self.whole or self.ruled_out)):
            return set()
        model, goal = next(iter(self.models.values())), self.goal
        wholes = ((x, x.whole_measure(model)) for x in self.terms.limits)
        found = {((whole or x.measure).name, bool(whole)) for x, whole in wholes}
        of_matrix = bool(goal) and isinstance(model, ManyClasses)
        return found | {(m.name, of_matrix) for m in ([goal] if goal else RATES)}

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
        if self.lacks:
            return None
        if len(self.best) < 2 or isinstance(self.goal, CurveMeasure):
            return self.best[0] if len(self.best) == 1 else None
        rates = {name: _rates(self.models[name]) for name in self.best}
        for name, own in rates.items():
            gaps = [np.nan_to_num(own - theirs) for other, theirs in rates.items() if other != name]
            if all(gap.min() > -_SLACK and gap.max() > _SLACK for gap in gaps):
                return name
        return None

    @property
    def conclusive(self) -> bool:
        if (name := self.name) is None or self.confounded or self.biased:
            return False
        if len(self.rivals) == 1:
            return all(
                any(self._beats_on(name, other, x, at) for x, at in missed)
                for other, missed in self.ruled_out.items()
            )
        if self.goal is not None:
            return self.beats_rivals(name, self.goal)
        labels, others = _parts(self.models[name]), set(self.rivals) - {name}
        return all(any(self.beats(name, x, rate, labels) for rate in RATES) for x in others)

    def leaders(self, measure: Measure, names: Iterable[str]) -> list[str]:
        merits = {name: self._merit(name, measure) for name in names}
        top = max((value for value in merits.values() if not math.isnan(value)), default=math.nan)
        return [name for name, value in merits.items() if math.isclose(value, top, rel_tol=_SLACK)]

    def ranking(self, measure: Measure) -> list[str]:
        """All the models from the best down, those that meet the requirements first."""
        names = list(self.models)
        order = [names[i] for i in lowest_first([-self._merit(name, measure) for name in names])]
        return sorted(order, key=lambda name: (name != self.name, name in self.ruled_out))

    def beats_rivals(self, name: str, measure: Measure) -> bool:
        return all(self.beats(name, x, measure, [None]) for x in self.rivals if x != name)

    def _merit(self, name: str, measure: Measure) -> float:
        value = self.terms.value(measure, self.models[name])
        return value if measure.better == "higher" else -value

    def _beats_on(self, name: str, other: str, limit: Limit, label: Label | None) -> bool:
        measure = limit.whole_measure(self.models[name]) or limit.measure
        wanted = replace(measure, better="higher" if limit.is_floor else "lower")
        return self.beats(name, other, wanted, [label])

    def beats(
        self, name: str, other: str, measure: Measure, labels: Collection[Label | None]
    ) -> bool:
        """Whether an adjusted difference in one of these classes leaves out zero in its favour."""
        for each in self.differences:
            if {each.a, each.b} == {name, other} and each.label in labels:
                found = each.measures.get(measure.name)
                if found is None or not (found.p_adjusted or 0) < 1 - self.terms.settings.level:
                    continue
                above = (measure.better == "higher") == (name == each.a)
                if found.lower > 0 if above else found.upper < 0:
                    return True
        return False


def adjusted_together(preferences: Sequence[Preference]) -> list[Preference]:
    """With the p-values adjusted over them all."""
    every = [each for preference in preferences for each in preference.differences]
    found = iter(adjusted(every, preferences[0].routes if preferences else ()))
    return [replace(x, differences=tuple(islice(found, len(x.differences)))) for x in preferences]


def break_even(a: Table, b: Table, prevalence: float) -> float | None:
    """The cost of a miss, in false alarms, at which two models cost the same."""
    misses, alarms = (x.of_table(a) - x.of_table(b) for x in map(share_of_class, (FN, FP)))
    if misses * alarms >= 0 or min(abs(misses), abs(alarms)) < _SLACK:
        return None
    return -(1 - prevalence) * alarms / (prevalence * misses)


def _part(model: Model, label: Label | None) -> OnePositiveClass:
    if isinstance(model, ManyClasses):
        assert label is not None
        return model.against_rest(label)
    return against_rest(model)[None]


def _parts(model: Model) -> dict[Label | None, OnePositiveClass]:
    """A class that is neither true nor predicted has nothing to be judged by."""
    parts = against_rest(model).items()
    return {
        x: p for x, p in parts if not isinstance(p, Table) or x is None or p.cases > p.counts[TN]
    }


def _rates(model: Model) -> Floats:
    """Return sensitivity and specificity; of several classes, those of each."""
    if isinstance(model, ManyLabels | ReadersOfClasses):
        return np.array([_rates(part) for part in against_rest(model).values()])
    if isinstance(model, Readers):
        return np.array([rate.value(model, Settings()) for rate in RATES])
    assert isinstance(model, WithTable | WithMatrix)
    cells = model.table.masses if isinstance(model, WithTable) else model.matrix.masses
    rates = [SENSITIVITY, PPV] if lacks_true_negatives(model) else RATES
    return np.array([rate.of(cells) for rate in rates])
