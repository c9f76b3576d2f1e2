"""The differences between models, which one the aims prefer, and whether the data establish it.

PPV, accuracy, cost and the like depend on the class distribution (the "mix") of a model's sample.
So models that were tested on different mixes are compared at the pooled one.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress, islice
from typing import Any, NamedTuple

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.matrix import Matrix
from sensspec.counts.models import (
    ManyClasses,
    ManyLabels,
    Model,
    OnePositiveClass,
    Pair,
    Replicates,
    ReplicatesOfClasses,
    TablePair,
    WithCurve,
    WithMatrix,
    WithTable,
    against_rest,
    class_sizes,
    first_part,
    first_replicate,
    lacks_true_negatives,
)
from sensspec.counts.table import FN, FP, POSITIVES, TN, TP, Table
from sensspec.data.evidence import Evidence
from sensspec.errors import Notice, option, quoted
from sensspec.inference.analysis import AnalysisSettings, Limit
from sensspec.inference.groups import lowest_first
from sensspec.inference.own_thresholds import OwnThresholds, with_table_limits
from sensspec.inference.search import Search
from sensspec.measures.averages import over_all_classes
from sensspec.measures.catalogue import (
    ACCURACY,
    AUC,
    OF_ORDER,
    OF_TABLE,
    PPV,
    RATES,
    SENSITIVITY,
    Estimates,
)
from sensspec.measures.formula import Formula, share_of_class
from sensspec.measures.measure import CurveMeasure, Measure, TableMeasure
from sensspec.measures.of_cases import MeanOfCases
from sensspec.measures.settings import Settings
from sensspec.measures.unseen import widen_for_unverified_calls, widen_for_unverified_rates
from sensspec.stats.differences import holm, with_implied_p
from sensspec.stats.distributions import Floats
from sensspec.stats.estimate import Estimate, negated
from sensspec.stats.methods import method_of
from sensspec.stats.rounding import given_percent, percent
from sensspec.values.checks import Threshold
from sensspec.values.labels import Label

FLAGGED_SHARE = OF_TABLE["flagged_share"]
_TOLERANCE = 1e-13
_COARSE_P = 0.01


@dataclass(frozen=True)
class Difference:
    """The measures of model `a` minus those of `b`; in the class `label`, if there are several."""

    a: str
    b: str
    label: Label | None
    measures: Estimates


def differences_of(
    pairs: Iterable[tuple[str, str]],
    evidence: Evidence,
    analysis: AnalysisSettings,
    goal: Measure | None,
    cost_prevalence: float | None,
    own: OwnThresholds | None = None,
) -> tuple[Difference, ...]:
    """Return unadjusted differences in the headline, required and `goal` measures."""
    return tuple(
        Difference(a, b, label, Estimates(measures))
        for a, b in pairs
        for label, measures in _differences_between(
            evidence, a, b, analysis, goal, cost_prevalence, own
        )
    )


def adjusted(
    differences: Sequence[Difference],
    deciding_measures: Collection[tuple[str, bool]],
    share_tested: float = 1.0,
) -> list[Difference]:
    """Add Holm-adjusted p-values. A family is one measure over all pairs, classes and groups.

    The `deciding_measures` could each settle the choice, so they share one family. Each is a
    measure's name, and whether it is taken over all classes. If only a share of the pairs were
    tested, such as those of the leader, the others count in the family all the same.
    """
    classes = any(each.label is not None for each in differences)
    found = [dict(each.measures) for each in differences]
    families: dict[tuple[str, bool] | None, list[tuple[str, dict[str, Estimate]]]] = {}
    for difference, measures in zip(differences, found, strict=True):
        for name in measures:
            key = name, classes and difference.label is None
            families.setdefault(None if key in deciding_measures else key, []).append(
                (name, measures)
            )
    for family in families.values():
        ps = [math.nan if (p := each[name].p) is None else p for name, each in family]
        more = round(len(ps) / share_tested) - len(ps)
        if more:  # a p-value from draws can be no lower than one over their number
            ps = [_finest_p(each[name], p) for (name, each), p in zip(family, ps, strict=True)]
        for (name, each), p in zip(family, holm(ps, more), strict=True):
            each[name] = replace(each[name], p_adjusted=p)
    return [replace(d, measures=Estimates(x)) for d, x in zip(differences, found, strict=True)]


def _finest_p(difference: Estimate, p: float) -> float:
    is_coarse = method_of(difference).is_drawn and p < _COARSE_P
    return min(p, with_implied_p(difference).p or 0) if is_coarse else p


def untested(difference: Difference) -> Difference:
    """Return the difference with its p-values removed."""
    blank: dict[str, Any] = {"p": math.nan, "p_exact": None, "p_adjusted": math.nan}
    measures = {name: replace(found, **blank) for name, found in difference.measures.items()}
    return replace(difference, measures=Estimates(measures))


def _differences_between(
    evidence: Evidence,
    a: str,
    b: str,
    analysis: AnalysisSettings,
    goal: Measure | None,
    cost_prevalence: float | None,
    own: OwnThresholds | None,
) -> Iterator[tuple[Label | None, dict[str, Estimate]]]:
    """Yield the differences in each class, and then those over all classes."""
    model, settings = evidence.models[a], analysis.settings
    allows_for_unverified = bool(evidence.input.unverified) and not settings.conventional

    def of_pair(measure: Measure, pair: Pair) -> Estimate:
        prevalence = cost_prevalence if measure is analysis.cost else analysis.prevalence
        found = measure.difference(pair, settings, prevalence)
        if allows_for_unverified and isinstance(measure, TableMeasure):
            assert isinstance(pair, TablePair)
            found = widen_for_unverified_calls(found, measure.at(prevalence), pair, settings)
        if own and isinstance(measure, TableMeasure):
            found = own.widened(found, measure.at(prevalence), evidence, a, b)
        if measure is analysis.cost:
            return found
        if analysis.prevalence and measure.depends_on_prevalence and not found.note:
            as_text = given_percent(round(analysis.prevalence, 8))
            return replace(found, note=f"the prevalence is {as_text}")
        return found

    required = (x.measure for x in analysis.limits if not x.is_over_all_classes(model))
    wanted = dict.fromkeys(
        [*analysis.headline, *required, *([goal] if goal else []), *analysis.asked]
    )
    parts = first_part(model), first_part(evidence.models[b])
    shared = [measure for measure in wanted if all(map(measure.suits, parts))]
    if isinstance(
        first_replicate(model), WithMatrix
    ):  # any class scores are the same for every prediction
        shared = [measure for measure in shared if not isinstance(measure, CurveMeasure)]
    table_measures = [measure for measure in shared if isinstance(measure, TableMeasure)]
    for label in model.labels if isinstance(model, ManyClasses) else [None]:
        tables = evidence.pair(a, b, table_measures[0], label) if table_measures else None
        found = {m.name: of_pair(m, tables) for m in table_measures if tables}
        of_curves = (measure for measure in shared if isinstance(measure, CurveMeasure))
        found |= {m.name: of_pair(m, evidence.pair(a, b, m, label)) for m in of_curves}
        if AUC.name in found and allows_for_unverified:
            found[AUC.name] = widen_for_unverified_rates(
                found[AUC.name], [found[m.name] for m in RATES]
            )
        yield label, found
    if isinstance(model, ManyClasses):
        every = measures_over_all_classes(model, analysis, goal)
        overall = [measure for measure in every if measure.suits(evidence.models[b])]
        yield None, {m.name: of_pair(m, evidence.pair(a, b, m)) for m in overall}


def measures_over_all_classes(
    model: Model, analysis: AnalysisSettings, goal: Measure | None
) -> list[Measure]:
    """Return the measures in which two models of several classes are compared as a whole."""
    usual: list[Measure] = [ACCURACY] if ACCURACY.suits(model) else []
    usual += [goal] if goal else RATES
    usual += (*OF_ORDER.values(), *analysis.of_cases.values())
    aims = [*usual, *analysis.whole_measures(model).values(), *analysis.asked]
    found = {each.name: each for each in (over_all_classes(aim, model) for aim in aims)}
    return [measure for measure in found.values() if measure.suits(model)]


@dataclass(frozen=True)
class Preference:
    """Which model the aims prefer, and whether the data establish that.

    `goal` is the measure that decides. With none, a model is preferred only if it is no worse on
    sensitivity and specificity, and better on one. `confounded` says that a lead may come from the
    samples' class distributions, `biased` that it may come from a bias in the data, and
    `own_thresholds` that each model's threshold was chosen to meet the requirements. For a group,
    `whole` has the models on all the cases, since a limit on flagged cases applies to them all.
    """

    models: Mapping[str, Model]
    differences: Sequence[Difference]
    analysis: AnalysisSettings
    goal: Measure | None
    confounded: bool = False
    biased: bool = False
    own_thresholds: bool = False
    whole: Mapping[str, Model] | None = None

    @cached_property
    def empty_class(self) -> Label | None:
        """The one of two classes that has no cases. Then no model is preferred or ruled out."""
        model = next(iter(self.models.values()))
        sizes = {} if isinstance(model, ManyClasses) else class_sizes(model)
        return next((side for side, size in sizes.items() if not size), None)

    @cached_property
    def ruled_out(self) -> dict[str, list[tuple[Limit, Label | None]]]:
        """The requirements that each model misses and in which class, the worst miss first."""
        found = {}
        for name in self.models if self.analysis.limits and not self.empty_class else ():
            if missed := list(self._misses(name)):
                order = lowest_first([-shortfall for shortfall, _, _ in missed])
                found[name] = [missed[i][1:] for i in order]
        return found

    def _misses(self, name: str) -> Iterator[tuple[float, Limit, Label | None]]:
        analysis, model = self.analysis, self.models[name]
        of_classes = []
        for limit in analysis.limits:
            if (measure := limit.whole_measure(model)) is None:
                of_classes.append(limit)
            elif not limit.met_by(value := analysis.value(measure, model), 1e-12):
                yield limit.shortfall(value), limit, None
        for label, part in _one_vs_rest_models(model).items():
            for limit in of_classes:
                if isinstance(model, ManyLabels | ReplicatesOfClasses) and _no_model_has(
                    limit, part
                ):
                    continue
                held = part
                if self.whole and limit.measure is FLAGGED_SHARE:
                    held = _one_vs_rest(self.whole[name], label)
                if replace(analysis, limits=(limit,)).unmet(held):
                    short = 0 if limit.in_cases else limit.shortfall(analysis.held(limit, held))
                    yield short, limit, label

    @property
    def deciding_measures(self) -> set[tuple[str, bool]]:
        """The measures in which a lead could settle the choice, if there are requirements.

        Where each model has a threshold that meets them, only the goal can, and the set is empty.
        """
        if not self.analysis.limits or (self.own_thresholds and not (self.whole or self.ruled_out)):
            return set()
        model, goal = next(iter(self.models.values())), self.goal
        wholes = ((x, x.whole_measure(model)) for x in self.analysis.limits)
        found = {((whole or x.measure).name, bool(whole)) for x, whole in wholes}
        of_matrix = bool(goal) and isinstance(model, ManyClasses)
        return found | {(m.name, of_matrix) for m in ([goal] if goal else RATES)}

    @property
    def eligible(self) -> list[str]:
        return [name for name in self.models if name not in self.ruled_out]

    @cached_property
    def best(self) -> list[str]:
        """The eligible models that tie for best in the goal; with no goal, all of them."""
        if self.goal is None or len(self.eligible) < 2:
            return self.eligible
        return self.leaders(self.goal, self.eligible)

    @cached_property
    def name(self) -> str | None:
        """The preferred model, or None if there is no single one."""
        if self.empty_class:
            return None
        if len(self.best) < 2 or isinstance(self.goal, CurveMeasure):
            return self.best[0] if len(self.best) == 1 else None
        rates = {name: _rates(self.models[name]) for name in self.best}
        for name, own in rates.items():
            gaps = [np.nan_to_num(own - theirs) for other, theirs in rates.items() if other != name]
            if all(gap.min() > -_TOLERANCE and gap.max() > _TOLERANCE for gap in gaps):
                return name
        return None

    @property
    def conclusive(self) -> bool:
        if (name := self.name) is None or self.confounded or self.biased:
            return False
        if len(self.eligible) == 1:
            return all(
                any(self._beats_on(name, other, x, at) for x, at in missed)
                for other, missed in self.ruled_out.items()
            )
        if self.goal is not None:
            return self.beats_rivals(name, self.goal)
        labels, others = _one_vs_rest_models(self.models[name]), set(self.eligible) - {name}
        return all(any(self.beats(name, x, rate, labels) for rate in RATES) for x in others)

    def leaders(self, measure: Measure, names: Iterable[str]) -> list[str]:
        merits = {name: self._merit(name, measure) for name in names}
        top = max((value for value in merits.values() if not math.isnan(value)), default=math.nan)
        return [
            name for name, value in merits.items() if math.isclose(value, top, rel_tol=_TOLERANCE)
        ]

    def ranking(self, measure: Measure) -> list[str]:
        """Return all the models from the best down, those that meet the requirements first."""
        names = list(self.models)
        order = [names[i] for i in lowest_first([-self._merit(name, measure) for name in names])]
        return sorted(order, key=lambda name: (name != self.name, name in self.ruled_out))

    def beats_rivals(self, name: str, measure: Measure) -> bool:
        return all(self.beats(name, x, measure, [None]) for x in self.eligible if x != name)

    def _merit(self, name: str, measure: Measure) -> float:
        if (name, measure.name) not in self._values:
            self._values[name, measure.name] = self.analysis.value(measure, self.models[name])
        return self._values[name, measure.name] * (1 if measure.better == "higher" else -1)

    @cached_property
    def _values(self) -> dict[tuple[str, str], float]:
        return {}

    @cached_property
    def by_pair(self) -> dict[frozenset[str], list[Difference]]:
        found: dict[frozenset[str], list[Difference]] = {}
        for each in self.differences:
            found.setdefault(frozenset((each.a, each.b)), []).append(each)
        return found

    def difference(self, a: str, b: str, measure: Measure) -> Estimate:
        """Return the measure of `a` minus that of `b`; of several classes, over them all."""
        each = next(x for x in self.by_pair[frozenset((a, b))] if x.label is None)
        return each.measures[measure.name] if each.a == a else negated(each.measures[measure.name])

    def _beats_on(self, name: str, other: str, limit: Limit, label: Label | None) -> bool:
        measure = limit.whole_measure(self.models[name]) or limit.measure
        wanted = replace(measure, better="higher" if limit.is_floor else "lower")
        return self.beats(name, other, wanted, [label])

    def beats(
        self, name: str, other: str, measure: Measure, labels: Collection[Label | None]
    ) -> bool:
        """Return whether `name` is significantly better, after adjustment, in one of `labels`."""
        for each in self.by_pair.get(frozenset((name, other)), ()):
            if each.label in labels:
                found = each.measures.get(measure.name)
                if found is None or not (found.p_adjusted or 0) < 1 - self.analysis.settings.level:
                    continue
                above = (measure.better == "higher") == (name == each.a)
                if found.lower > 0 if above else found.upper < 0:
                    return True
        return False


def adjusted_together(preferences: Sequence[Preference]) -> list[Preference]:
    """Return the preferences with their p-values adjusted over all of them together."""
    every = [each for preference in preferences for each in preference.differences]
    if not every:
        return list(preferences)
    tested = sum(len(each.by_pair) for each in preferences)
    share = tested / (len(preferences) * math.comb(len(preferences[0].models), 2))
    found = iter(adjusted(every, preferences[0].deciding_measures, share))
    return [replace(x, differences=tuple(islice(found, len(x.differences)))) for x in preferences]


def break_even(a: Table, b: Table, prevalence: float) -> float | None:
    """Return the cost ratio of a false negative to a false positive at which two models tie."""
    misses, alarms = (x.of_table(a) - x.of_table(b) for x in map(share_of_class, (FN, FP)))
    if misses * alarms >= 0 or min(abs(misses), abs(alarms)) < _TOLERANCE:
        return None
    return -(1 - prevalence) * alarms / (prevalence * misses)


def _no_model_has(limit: Limit, part: OnePositiveClass) -> bool:
    """Say whether a limit is on a measure that needs positives, in a label that has none."""
    measure = limit.measure
    needs_positives = not isinstance(measure, TableMeasure) or measure.hits in (
        (),
        (TP,),
        (FN,),
    )
    return needs_positives and measure is not FLAGGED_SHARE and not class_sizes(part)["positive"]


def _one_vs_rest(model: Model, label: Label | None) -> OnePositiveClass:
    if isinstance(model, ManyClasses):
        assert label is not None
        return model.against_rest(label)
    return against_rest(model)[None]


def _one_vs_rest_models(model: Model) -> dict[Label | None, OnePositiveClass]:
    """Return each class's one-vs-rest model, omitting classes neither true nor predicted."""
    parts = against_rest(model).items()
    return {
        x: p for x, p in parts if not isinstance(p, Table) or x is None or p.cases > p.counts[TN]
    }


def _rates(model: Model) -> Floats:
    """Return sensitivity and specificity; of several classes, those of each."""
    if isinstance(model, ManyLabels | ReplicatesOfClasses):
        return np.array([_rates(part) for part in against_rest(model).values()])
    rates = [SENSITIVITY, PPV] if lacks_true_negatives(model) else RATES
    if isinstance(model, Replicates):
        return np.array([rate.value(model, Settings()) for rate in rates])
    assert isinstance(model, WithTable | WithMatrix)
    cells = model.table.masses if isinstance(model, WithTable) else model.matrix.masses
    return np.array([rate.of(cells) for rate in rates])


def class_masses(models: Iterable[Model]) -> Floats:
    """Return the total weight in each class (columns, positives first) of each table (rows)."""
    cells = [
        m.matrix.masses if isinstance(m, WithMatrix) else m.table.masses
        for m in models
        if isinstance(m, WithMatrix) or (isinstance(m, WithTable) and not m.table.uncounted)
    ]
    return np.array([x[:2] + x[2:] if x.ndim == 1 else x[TP] + x[FN] for x in cells])


def share_positive(masses: Floats) -> float:
    return float(masses[:, 0].sum() / masses.sum())


def mixes_differ(masses: Floats) -> bool:
    if len(masses) < 2:
        return False
    return bool(np.ptp(masses / masses.sum(axis=1, keepdims=True), axis=0).max() > 1e-12)


def depends_on_the_mix(analysis: AnalysisSettings, goal: Measure | None, *, classes: bool) -> bool:
    """Return whether an aim depends on the class mix, as specificity does with several classes."""
    aims = [*([goal] if goal else []), *(limit.measure for limit in analysis.limits)]
    if not classes:
        return any(aim.depends_on_prevalence for aim in aims)
    if any(limit.average in ("micro", "weighted") for limit in analysis.limits):
        return True
    if any(isinstance(aim, MeanOfCases) for aim in aims):
        return True
    forms = (aim.of_matrix or aim for aim in aims if isinstance(aim, TableMeasure))
    return not all(isinstance(form, Formula) and form.within == POSITIVES for form in forms)


def at_pooled_mix(models: Mapping[str, Model], masses: Floats) -> dict[str, Model]:
    """Reweight each matrix to the pooled class mix. `masses` has a row for each matrix."""
    matrices = {name: model for name, model in models.items() if isinstance(model, Matrix)}
    found, pooled = dict(models), masses.sum(axis=0) / masses.sum()
    for own, (name, matrix) in zip(masses, matrices.items(), strict=False):
        sample = matrix.sample.scaled(pooled[matrix.truth] * own.sum() / own[matrix.truth])
        found[name] = Matrix(matrix.classes, matrix.truth, matrix.prediction, sample)
    return found


def pooled_mix(preferred: str | None, when_pooled: str | None) -> Notice:
    choice = "none" if when_pooled is None else quoted(when_pooled)
    reversal = (
        f"The samples differ in their mix of classes; at the same mix the choice is {choice}."
    )
    return Notice(
        "prevalence_pooled",
        "The samples differ in their mix of classes, on which these aims depend. A lead counts "
        "as statistically significant only if it is also significant at the pooled mix.",
        "" if when_pooled == preferred else reversal,
    )


def pooled_prevalence(prevalence: float) -> Notice:
    return Notice(
        "prevalence_pooled",
        "The samples differ in prevalence, so the models are compared at the pooled prevalence, "
        f"{percent(prevalence)}. Give your own with {option('prevalence')}.",
    )


class Alternative(NamedTuple):
    """A `model` at another `threshold`; with neither, the rule that flags everyone or nobody."""

    table: Table
    model: str | None = None
    threshold: Threshold | None = None


def better_alternatives(preference: Preference) -> list[Alternative]:
    """Return the constant rule and the retuned model that beat the preferred one in the sample."""
    analysis, goal = with_table_limits(preference.analysis), preference.goal
    winner = preference.models.get(preference.name or "")
    if (
        not isinstance(winner, WithTable)
        or isinstance(goal, CurveMeasure)
        or preference.own_thresholds
        or analysis.agreement
    ):
        return []
    curves = {name: m.curve for name, m in preference.models.items() if isinstance(m, WithCurve)}
    for name, missed in preference.ruled_out.items():
        if any(isinstance(limit.measure, CurveMeasure) for limit, _ in missed):
            del curves[name]
    # A rate that no requirement opposes is best at some absurd threshold.
    opposed = any(limit.measure is not goal for limit in analysis.limits)
    if not isinstance(goal, TableMeasure) or goal.powers or (len(goal.within) == 2 and not opposed):
        others = {name: curve for name, curve in curves.items() if name != preference.name}
        return list(_better_on_both(others, winner.table, analysis))[:1]
    search, table = Search(analysis, goal, 1e-12), winner.table

    def merit(each: Alternative) -> float:
        value = goal.of_table(each.table, analysis.prevalence)
        return -math.inf if math.isnan(value) else value if goal.better == "higher" else -value

    cells = np.array([[FN, TN, FN, TN], [TP, FP, TP, FP]])[:, table.cell]
    extremes = [Table(each, table.sample) for each in cells]
    for each, flags in zip(extremes, (False, True), strict=True):
        each.losses = table.losses and table.losses._replace(flagged=partial(np.array, flags))
    qualified = search.qualifying(np.array([each.masses for each in extremes]).T)
    trivial = sorted(map(Alternative, compress(extremes, qualified)), key=merit, reverse=True)[:1]
    tuned = [
        Alternative(curve.at(curve.corner(index)), name, curve.corner(index))
        for name, curve in curves.items()
        for index in Search(analysis, goal.along(curve), curve.slack).best(curve.corners.cells())[
            -1:
        ]
    ]
    found = [Alternative(table)]
    for other in (*trivial, *sorted(tuned, key=merit, reverse=True)[:1]):
        if merit(other) > merit(found[-1]) + 1e-9 * abs(merit(found[-1])):
            found.append(other)
    return found[1:]


def _better_on_both(
    curves: Mapping[str, Curve], winner: Table, analysis: AnalysisSettings
) -> Iterator[Alternative]:
    for name, curve in curves.items():
        cells = curve.corners.cells()
        gains = [rate.of(cells) - rate.of_table(winner) for rate in RATES]
        allowed = Search(analysis, SENSITIVITY, curve.slack).qualifying(cells)
        lead = np.where(allowed & (np.minimum(*gains) > -1e-12), gains[0] + gains[1], 0)
        if lead.max() > 1e-12:
            threshold = curve.corner(int(lead.argmax()))
            yield Alternative(curve.at(threshold), name, threshold)
