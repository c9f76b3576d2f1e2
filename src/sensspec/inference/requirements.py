"""Holding one figure to one limit, with allowance for chance."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple, Self, TypeAlias, cast

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.models import (
    ManyClasses,
    ManyLabels,
    MatrixPair,
    Model,
    OverReaders,
    Pair,
    Readers,
    ReadersOfClasses,
    TablePair,
    WithCurve,
    WithMatrix,
    WithTable,
)
from sensspec.counts.scarce_truth import PartlyVerified
from sensspec.counts.scores import area_between
from sensspec.counts.table import EVERYONE, Cells, Table, among
from sensspec.data.groups import GroupKey
from sensspec.design.diagnostics import DesignDiagnostics
from sensspec.design.proportions import PairedProportions, SampledProportion
from sensspec.inference.analysis import AnalysisSettings, Limit
from sensspec.measures.case_costs import CaseCost
from sensspec.measures.catalogue import ACCURACY, AUC
from sensspec.measures.curve_intervals import FEW_CASES as FEW_CASES
from sensspec.measures.differences import paired_hits, paired_proportions
from sensspec.measures.measure import TableMeasure, far_bounds, far_change_bounds
from sensspec.measures.settings import Settings
from sensspec.measures.unseen import (
    Unseen,
    cell_limits,
    unseen_in_gate,
    unseen_in_pair,
    unseen_in_table,
    widened_paired,
)
from sensspec.measures.verification import cells_of, corrected_limits
from sensspec.stats.auc import Area, cautious_auc
from sensspec.stats.differences import tango
from sensspec.stats.estimate import Estimate
from sensspec.stats.planning import fewest
from sensspec.stats.proportions import clopper_pearson
from sensspec.stats.rounding import given_percent
from sensspec.values.checks import NOBODY
from sensspec.values.labels import Label

Verdict: TypeAlias = Literal["pass", "fail", "inconclusive"]
Obstacle: TypeAlias = Literal["few_clusters", "extreme_weights", "verification", "bias"]
# The bounds at a level that so many times the data would give, if it were all like this.
Scaled: TypeAlias = Callable[[float, float], Estimate]

WORST_FIRST: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")
_MOST_PLACES_REDRAWN = 100


@dataclass(frozen=True)
class Requirement:
    """One limit, held against one group and class.

    Against the `baseline`, the estimate is the new value minus the old, and the limit is minus the
    margin, or the margin itself where lower is better. Against the `groups`, it is the gap of the
    `widest` pair. The verdict turns on the pair `between`, which has the `between_values`. Some
    groups may be `unmeasured`.

    `cases_needed` is about how many cases of the kind that the measure counts would settle
    an inconclusive verdict, if the rates stay as they are. Under clusters they must come as whole
    clusters, `clusters_needed` in all. `limited_by` is `few_clusters` or `extreme_weights` where
    that, and not the number of cases, is what prevents a verdict, or would if chance were allowed
    for. It is `verification` where the verified cases cannot stand for the rest, and `bias` where
    a warning shows that a pass could rest on one.
    """

    measure: str
    limit: float
    against: Literal["limit", "baseline", "groups"]
    estimate: Estimate
    verdict: Verdict
    cases_needed: int | None = None
    by: GroupKey | None = None
    label: Label | None = None
    old: float | None = None
    new: float | None = None
    clusters_needed: int | None = None
    limited_by: Obstacle | None = None
    between: tuple[GroupKey, GroupKey] | None = None
    between_values: tuple[float, float] | None = None
    widest: tuple[GroupKey, GroupKey] | None = None
    unmeasured: tuple[GroupKey, ...] = ()
    rule: Limit = field(kw_only=True, repr=False, compare=False)


class Basis(NamedTuple):
    """The `cases` that a measure counts, the sample's `clusters` if any, and `diagnostics`."""

    cases: int
    clusters: int | None
    diagnostics: Callable[[], Sequence[DesignDiagnostics]]

    @classmethod
    def of(cls, limit: Limit, model: Model, prevalence: float | None) -> Self:
        if isinstance(model, ManyClasses):
            return cls.of_classes(limit, model)
        if isinstance(model, Readers):
            rate = limit.measure
            is_rate = isinstance(rate, TableMeasure) and rate.of_one_class
            return cls.of_table(model.cases, cast(TableMeasure, rate).within if is_rate else ())
        if isinstance(limit.measure, TableMeasure) and isinstance(model, WithTable):
            return cls.of_table(model.table, limit.measure.at(prevalence).within)
        if isinstance(model, PartlyVerified):
            return cls.of_table(model)
        assert isinstance(model, WithCurve)
        return cls.of_table(model.curve.at(NOBODY))

    @classmethod
    def of_table(cls, table: Table, within: Cells = ()) -> Self:
        clusters = table.sample.clusters_present
        return cls(table.cases_in(within or EVERYONE), clusters, partial(table.diagnostics, within))

    @classmethod
    def of_classes(cls, limit: Limit, model: ManyClasses) -> Self:
        """A macro average rests on every class; kappa and MCC on the largest and on the rest."""
        if isinstance(model, ManyLabels):
            each = [(x.sample, x.truth.view(np.uint8)) for x in model.rows.values() if len(x.truth)]
            units = model.sample.clusters_present
            return cls(
                model.sample.cases,
                units,
                lambda: [y for x in each for y in DesignDiagnostics.of_classes(*x)],
            )
        cases = model.cases if isinstance(model, ReadersOfClasses) else model
        cases = cases.matrix if isinstance(cases, WithMatrix) else cases
        sides, sample = cases.truth, cases.sample
        if limit.average in ("micro", "weighted") or limit.name == ACCURACY.name:
            sides = np.zeros_like(sides)
        elif not limit.average and limit.name != "balanced_accuracy":
            sides = (sides == np.bincount(sides, sample.mass).argmax()).astype(np.int8)
        return cls(
            sample.cases,
            sample.clusters_present,
            partial(DesignDiagnostics.of_classes, sample, sides),
        )


@dataclass(frozen=True)
class Judge:
    """`places` is the number of groups times classes, among which the risk of failing is split."""

    analysis: AnalysisSettings
    on_estimate: bool
    places: int

    def hold(self, model: Model, limit: Limit) -> Requirement:
        measure, there = limit.measure, self.analysis.prevalence
        if isinstance(model, PartlyVerified):
            return self._hold_corrected(model, limit)
        found = self._bounds(partial(far_bounds, limit.subject, model, prevalence=there), limit)
        judged = partial(self.judged, limit, Basis.of(limit, model, there))
        if isinstance(model, OverReaders):  # no number of cases makes up for too few readers
            return judged(found, None)
        if isinstance(model, WithMatrix) and found.denominator:  # the share of calls that are right
            return judged(found, *self._of_share(ACCURACY, model.matrix.right_and_wrong(), found))
        if isinstance(model, ManyClasses):
            return judged(found, by_root_law(found))
        if not (isinstance(measure, TableMeasure) and isinstance(model, WithTable)):
            return judged(found, *self._of_curve(model, limit, found))
        table = model.table
        if limit.in_cases:  # more cases would flag more, so they settle nothing
            value = found.value if math.isnan(found.value) else self.analysis.held(limit, model)
            lower, upper = found.lower * table.cases, found.upper * table.cases
            return judged(replace(found, value=value, lower=lower, upper=upper), None)
        if found.denominator:
            return judged(found, *self._of_share(measure, table, found))
        if measure.has_drawn_bounds(there) and table.sample.plain:
            return judged(found, self._redrawn(measure, table, found))
        return judged(found, by_root_law(found))

    def _hold_corrected(self, table: PartlyVerified, limit: Limit) -> Requirement:
        """A measure that is unknown for want of verified cases is no failure."""
        measure, there = limit.measure, self.analysis.prevalence
        if not isinstance(measure, TableMeasure):
            found = self._bounds(partial(far_bounds, limit.subject, table, prevalence=there), limit)
            judged = self.judged(limit, Basis.of_table(table), found, by_root_law(found))
            if table.curve is None:
                return replace(judged, verdict="inconclusive", limited_by="verification")
            return judged
        formula = measure.at(there)
        found = self._bounds(partial(far_bounds, limit.subject, table, prevalence=there), limit)
        if found.denominator and (plain := table.plain_for(formula.hits, formula.within)):
            return self.hold(plain, limit)

        def scaled(times: float, level: float) -> Estimate:
            settings = replace(self.analysis.settings, level=level)
            cells = cells_of(table, formula, level) * times
            return Estimate(found.value, *corrected_limits(formula, cells, settings))

        law = by_root_law(found) if self.places > _MOST_PLACES_REDRAWN else scaled
        judged = self.judged(limit, Basis.of_table(table), found, law)
        if math.isnan(found.value) and any(table.unverified):
            return replace(judged, verdict="inconclusive", limited_by="verification")
        return judged

    def _of_share(self, rate: TableMeasure, table: Table, found: Estimate) -> tuple[Scaled, Scaled]:
        """How a proportion's bounds close in, and how they would without clusters."""
        cases = table.cases_in(rate.within)

        def independent(times: float, level: float) -> Estimate:
            size = round(cases * times)
            return Estimate(found.value, *clopper_pearson(found.value * size, size, level))

        if table.sample.plain:
            return independent, independent
        unseen = unseen_in_table(rate, table, self.analysis.settings)
        hit, within = among(table.cell, rate.hits), among(table.cell, rate.within)
        share = SampledProportion.of(table.sample, hit, within)

        def scaled(times: float, level: float) -> Estimate:
            larger = share.times(times)
            return unseen.times(1 / times).widen(larger.estimate(level), larger.variance(level))

        return scaled, independent

    def _of_curve(self, model: Any, limit: Limit, found: Estimate) -> tuple[Scaled, Scaled | None]:
        curve: Curve = model.curve
        if limit.measure is AUC and curve.clustered and not curve.step and curve.has_both_classes:
            unseen = unseen_in_gate(curve, self.analysis.settings)
            independent = partial(_scaled_auc, area_between(*curve.classes), Unseen())
            return partial(_scaled_auc, curve.area, unseen), independent
        return by_root_law(found), None

    def _redrawn(self, measure: TableMeasure, counts: Table | TablePair, found: Estimate) -> Scaled:
        """For independent cases. Where errors are few, bounds close in faster than the root law."""
        is_redrawn = self.places <= _MOST_PLACES_REDRAWN and not self.analysis.settings.conventional
        if not is_redrawn or isinstance(measure, CaseCost):
            return by_root_law(found)

        def scaled(times: float, level: float) -> Estimate:
            settings, there = replace(self.analysis.settings, level=level), self.analysis.prevalence
            return Estimate(found.value, *cell_limits(measure, counts, settings, there, times))

        return scaled

    def change(self, pair: Pair, limit: Limit) -> Requirement:
        """The new model is the first of the pair, and the baseline the second."""
        measure, settings, there = limit.measure, self.analysis.settings, self.analysis.prevalence
        new, old = (limit.subject.value(side, settings, there) for side in (pair.a, pair.b))
        basis = Basis.of(limit, pair.a, there)
        if isinstance(pair, MatrixPair) and limit.name == ACCURACY.name:
            pair = _right_and_wrong(pair)
        if math.isnan(new - old):
            judged = self._without_change(limit, basis, pair, new)
        elif isinstance(pair, TablePair) and isinstance(measure, TableMeasure):
            judged = self._change_in_table(limit, basis, pair, measure)
        else:
            found = self._bounds(
                partial(far_change_bounds, limit.subject, pair, prevalence=there), limit
            )
            judged = self.judged(limit, basis, found, by_root_law(found))
        return replace(judged, against="baseline", old=old, new=new)

    def _without_change(self, limit: Limit, basis: Basis, pair: Pair, new: float) -> Requirement:
        """That the baseline has no value is no fault of the new model."""
        if math.isnan(new):
            found = self._bounds(
                partial(far_bounds, limit.subject, pair.a, prevalence=self.analysis.prevalence),
                limit,
            )
            return self.judged(limit, basis, replace(found, numerator=None, denominator=None), None)
        note = "the baseline's value is undefined or infinite"
        found = Estimate(math.nan, level=self.analysis.settings.level, note=note, sides=1)
        return replace(self.judged(limit, basis, found, None), verdict="inconclusive")

    def _change_in_table(
        self, limit: Limit, basis: Basis, pair: TablePair, measure: TableMeasure
    ) -> Requirement:
        """Tango's bounds are corrected for continuity, as a margin rests on few changed cases."""
        rate, cases = measure.at(self.analysis.prevalence), basis.cases
        if not (rate.of_one_class or rate.within == EVERYONE):
            found = self._bounds(
                partial(
                    far_change_bounds, limit.subject, pair, prevalence=self.analysis.prevalence
                ),
                limit,
            )
            plain = pair.a.sample.plain
            law = self._redrawn(measure, pair, found) if plain else by_root_law(found)
            return self.judged(limit, basis, found, law)
        found = self._bounds(partial(paired_proportions, rate, pair, corrected=True), limit)
        own = PairedProportions.of(*paired_hits(rate, pair))
        unseen = unseen_in_pair(rate, pair, self.analysis.settings)

        def independent(times: float, level: float) -> Estimate:
            size = round(cases * times)
            return tango(own.gained * size, own.lost * size, size, level, corrected=True)

        def scaled(times: float, level: float) -> Estimate:
            larger = own.times(times)
            found = larger.estimate(level, corrected=True)
            return widened_paired(found, larger, unseen.times(1 / times))

        found = replace(found, p=None, p_exact=None)
        return self.judged(limit, basis, found, scaled, independent)

    def levels(self) -> tuple[float, float]:
        """The two-sided levels whose limits are the one-sided bounds to pass and to fail by."""
        risk = 1 - self.analysis.settings.level
        return 1 - 2 * risk, 1 - 2 * risk / self.places

    def _bounds(self, estimate: Callable[[Settings], Estimate], limit: Limit) -> Estimate:
        settings, (passing, failing) = self.analysis.settings, self.levels()
        found = replace(estimate(replace(settings, level=passing)), level=settings.level, sides=1)
        if self.places == 1 or math.isnan(found.lower):
            return found
        wide = estimate(replace(settings, level=failing))
        note = f"the bound to fail by is at {given_percent(round((1 + failing) / 2, 8))}"
        if limit.is_floor:
            return replace(found, upper=wide.upper, note=note)
        return replace(found, lower=wide.lower, note=note)

    def judged(
        self,
        limit: Limit,
        basis: Basis,
        found: Estimate,
        scaled: Scaled | None,
        independent: Scaled | None = None,
    ) -> Requirement:
        """`independent` is `scaled` without clusters."""
        verdict = self._verdict(limit, found)
        judged = Requirement(limit.name, limit.limit, "limit", found, verdict, rule=limit)
        if verdict == "fail" or math.isnan(found.lower):
            return judged
        meets, diagnostics = limit.met_by(found.value), basis.diagnostics()
        extreme = meets and any(each.has_extreme_weights for each in diagnostics)
        growth = max(each.growth_to_pass for each in diagnostics) if meets else 0.0
        if self.on_estimate:
            few: Obstacle | None = "few_clusters" if growth > 1 else None
            return replace(judged, limited_by="extreme_weights" if extreme else few)
        if extreme:
            return replace(judged, verdict="inconclusive", limited_by="extreme_weights")
        if verdict == "pass" and growth <= 1:
            return judged
        clustered, level = basis.clusters is not None, self.levels()[not meets]

        def settles(law: Scaled, times: float) -> bool:
            return self._verdict(limit, law(times, level)) != "inconclusive"

        if growth > 1 or (clustered and independent and settles(independent, 1)):
            judged = replace(judged, verdict="inconclusive", limited_by="few_clusters")
        if scaled is None or abs(limit.shortfall(found.value)) < 1e-12:
            return judged
        cases, now = basis.cases, basis.clusters or basis.cases
        start = max(now + 1, math.ceil(now * growth - 1e-9))
        if (needed := fewest(lambda units: settles(scaled, units / now), start)) is None:
            return judged
        judged = replace(judged, cases_needed=-(-needed * cases // now))
        return replace(judged, clusters_needed=needed) if clustered else judged

    def _verdict(self, limit: Limit, found: Estimate) -> Verdict:
        if math.isnan(found.value):
            return "fail"
        if self.on_estimate:
            return "pass" if limit.met_by(found.value, 1e-12) else "fail"
        worst, best = (found.lower, found.upper) if limit.is_floor else (found.upper, found.lower)
        if limit.shortfall(worst) <= 0:
            return "pass"
        return "fail" if limit.shortfall(best) > 0 else "inconclusive"


def by_root_law(found: Estimate) -> Scaled:
    """Bounds close in as the square root of the number of cases."""

    def scaled(times: float, level: float) -> Estimate:
        ends = (
            found.value + (x - found.value) / math.sqrt(times) for x in (found.lower, found.upper)
        )
        return Estimate(found.value, next(ends), next(ends))

    return scaled


def _scaled_auc(area: Area, unseen: Unseen, times: float, level: float) -> Estimate:
    area = area.times(times)
    return unseen.times(1 / times).widen(cautious_auc(area, level, ""), area.variance)


def _right_and_wrong(pair: MatrixPair) -> TablePair:
    """Tables with the same accuracies."""
    assert pair.joint is not None
    truth, new, old, sample = pair.joint
    return TablePair.of(np.ones(len(truth), bool), new == truth, old == truth, sample)
