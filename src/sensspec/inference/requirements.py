"""Tests of one measure against one limit, by one-sided confidence bounds."""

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
    Pair,
    ReadersPair,
    Replicated,
    Replicates,
    ReplicatesOfClasses,
    RunsPair,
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
from sensspec.measures.measure import TableMeasure, gate_bounds, gate_change_bounds
from sensspec.measures.of_cases import MeanOfCases
from sensspec.measures.settings import Settings
from sensspec.measures.unseen import (
    Unseen,
    cell_limits,
    unseen_in_gate,
    unseen_in_pair,
    unseen_in_table,
    widened_paired,
)
from sensspec.measures.verification import corrected_limits, verification_counts
from sensspec.stats.auc import AucStatistics, logit_newcombe_auc
from sensspec.stats.differences import tango
from sensspec.stats.estimate import Estimate
from sensspec.stats.planning import fewest
from sensspec.stats.proportions import clopper_pearson
from sensspec.stats.rounding import given_percent
from sensspec.values.checks import NOBODY
from sensspec.values.labels import Label

Verdict: TypeAlias = Literal["pass", "fail", "inconclusive"]
Obstacle: TypeAlias = Literal["few_clusters", "extreme_weights", "verification", "bias"]
# (factor, level) -> the bounds expected from that many times the data, at the same rates.
Projection: TypeAlias = Callable[[float, float], Estimate]

WORST_FIRST: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")
_MOST_COMPARISONS_REDRAWN = 100


@dataclass(frozen=True)
class Requirement:
    """The verdict on one limit, in one group and class.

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


class SampleBasis(NamedTuple):
    """The number of `cases` that a measure counts, of `clusters` if any, and their diagnostics."""

    cases: int
    clusters: int | None
    diagnostics: Callable[[], Sequence[DesignDiagnostics]]

    @classmethod
    def of(cls, limit: Limit, model: Model, prevalence: float | None) -> Self:
        if isinstance(model, ManyClasses):
            return cls.of_classes(limit, model)
        if isinstance(model, Replicates):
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
        """Diagnose every class for a macro average; for kappa and MCC, the largest and the rest."""
        if isinstance(model, ManyLabels):
            each = [(x.sample, x.truth.view(np.uint8)) for x in model.rows.values() if len(x.truth)]
            units = model.sample.clusters_present
            return cls(
                model.sample.cases,
                units,
                lambda: [y for x in each for y in DesignDiagnostics.of_classes(*x)],
            )
        cases: Any = model.cases if isinstance(model, ReplicatesOfClasses) else model
        cases = cases.matrix if isinstance(cases, WithMatrix) else cases
        sides, sample = cases.truth, cases.sample
        if (
            limit.average in ("micro", "weighted")
            or limit.name == ACCURACY.name
            or isinstance(limit.measure, MeanOfCases)
        ):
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
    """Gives requirements their verdicts, by one-sided bounds or else `on_estimate`.

    The risk of a false failure is split among `comparisons`, the groups times the classes
    (Bonferroni).
    """

    analysis: AnalysisSettings
    on_estimate: bool
    comparisons: int

    def hold(self, model: Model, limit: Limit) -> Requirement:
        """Test a model against a limit."""
        measure, prevalence = limit.measure, self.analysis.prevalence
        if isinstance(model, PartlyVerified):
            return self._hold_corrected(model, limit)
        found = self._value_bounds(model, limit)
        judged = partial(self.judged, limit, SampleBasis.of(limit, model, prevalence))
        if isinstance(model, Replicated):  # no number of cases makes up for too few readers or runs
            return judged(found, None)
        if isinstance(measure, MeanOfCases) and measure.is_proportion:
            projections = self._proportion_projections(*measure.of(model).proportion, found)
            return judged(found, *projections)
        if isinstance(model, WithMatrix) and found.denominator:  # the share of calls that are right
            return judged(
                found,
                *self._proportion_projections(ACCURACY, model.matrix.right_and_wrong(), found),
            )
        if isinstance(model, ManyClasses):
            return judged(found, root_n_projection(found))
        if not (isinstance(measure, TableMeasure) and isinstance(model, WithTable)):
            return judged(found, *self._curve_projections(model, limit, found))
        table = model.table
        if limit.in_cases:  # more cases would flag more, so they settle nothing
            value = found.value if math.isnan(found.value) else self.analysis.held(limit, model)
            lower, upper = found.lower * table.cases, found.upper * table.cases
            return judged(replace(found, value=value, lower=lower, upper=upper), None)
        if found.denominator:
            return judged(found, *self._proportion_projections(measure, table, found))
        if measure.has_drawn_bounds(prevalence) and table.sample.plain:
            return judged(found, self._redrawn_projection(measure, table, found))
        return judged(found, root_n_projection(found))

    def _hold_corrected(self, table: PartlyVerified, limit: Limit) -> Requirement:
        """Test under partial verification, where a lack of verified cases is no failure."""
        measure, prevalence = limit.measure, self.analysis.prevalence
        if not isinstance(measure, TableMeasure):
            found = self._value_bounds(table, limit)
            judged = self.judged(
                limit, SampleBasis.of_table(table), found, root_n_projection(found)
            )
            if table.curve is None:
                return replace(judged, verdict="inconclusive", limited_by="verification")
            return judged
        formula = measure.at(prevalence)
        found = self._value_bounds(table, limit)
        if found.denominator and (plain := table.plain_for(formula.hits, formula.within)):
            return self.hold(plain, limit)

        def scaled(times: float, level: float) -> Estimate:
            settings = replace(self.analysis.settings, level=level)
            cells = verification_counts(table, formula, level) * times
            return Estimate(found.value, *corrected_limits(formula, cells, settings))

        projection = (
            root_n_projection(found) if self.comparisons > _MOST_COMPARISONS_REDRAWN else scaled
        )
        judged = self.judged(limit, SampleBasis.of_table(table), found, projection)
        if math.isnan(found.value) and any(table.unverified):
            return replace(judged, verdict="inconclusive", limited_by="verification")
        return judged

    def _proportion_projections(
        self, rate: TableMeasure, table: Table, found: Estimate
    ) -> tuple[Projection, Projection]:
        """Project a proportion's bounds under the design, and as if cases were independent."""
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

    def _curve_projections(
        self, model: Any, limit: Limit, found: Estimate
    ) -> tuple[Projection, Projection | None]:
        curve: Curve = model.curve
        if limit.measure is AUC and curve.clustered and not curve.step and curve.has_both_classes:
            unseen = unseen_in_gate(curve, self.analysis.settings)
            independent = partial(_scaled_auc, area_between(*curve.classes), Unseen())
            return partial(_scaled_auc, curve.area, unseen), independent
        return root_n_projection(found), None

    def _redrawn_projection(
        self, measure: TableMeasure, counts: Table | TablePair, found: Estimate
    ) -> Projection:
        """Project by redrawing, as with few errors the bounds narrow faster than 1/sqrt(n)."""
        is_redrawn = (
            self.comparisons <= _MOST_COMPARISONS_REDRAWN
            and not self.analysis.settings.conventional
        )
        if not is_redrawn or isinstance(measure, CaseCost):
            return root_n_projection(found)

        def scaled(times: float, level: float) -> Estimate:
            settings, prevalence = (
                replace(self.analysis.settings, level=level),
                self.analysis.prevalence,
            )
            return Estimate(found.value, *cell_limits(measure, counts, settings, prevalence, times))

        return scaled

    def change(self, pair: Pair, limit: Limit) -> Requirement:
        """Test the new model, `pair.a`, minus the baseline, `pair.b`, against a margin."""
        measure, settings, prevalence = (
            limit.measure,
            self.analysis.settings,
            self.analysis.prevalence,
        )
        new, old = (limit.subject.value(side, settings, prevalence) for side in (pair.a, pair.b))
        basis = SampleBasis.of(limit, pair.a, prevalence)
        is_paired = not isinstance(pair, ReadersPair) and getattr(pair, "joint", ()) is not None
        if isinstance(pair, MatrixPair) and limit.name == ACCURACY.name and is_paired:
            pair = _right_and_wrong(pair)
        if math.isnan(new - old):
            judged = self._undefined_change(limit, basis, pair, new)
        elif not is_paired:
            found = self._bounds(
                partial(limit.subject.difference, pair, prevalence=prevalence), limit
            )
            judged = self.judged(limit, basis, replace(found, p=None, p_exact=None), None)
        elif isinstance(pair, TablePair) and isinstance(measure, TableMeasure):
            judged = self._change_in_table(limit, basis, pair, measure)
        else:
            found = self._change_bounds(pair, limit)
            projection = None if isinstance(pair, RunsPair) else root_n_projection(found)
            judged = self.judged(limit, basis, found, projection)
        return replace(judged, against="baseline", old=old, new=new)

    def _undefined_change(
        self, limit: Limit, basis: SampleBasis, pair: Pair, new: float
    ) -> Requirement:
        """Judge an undefined change. An undefined baseline is no fault of the new model."""
        if math.isnan(new):
            found = self._value_bounds(pair.a, limit)
            return self.judged(limit, basis, replace(found, numerator=None, denominator=None), None)
        note = "the baseline's value is undefined or infinite"
        found = Estimate(math.nan, level=self.analysis.settings.level, note=note, sides=1)
        return replace(self.judged(limit, basis, found, None), verdict="inconclusive")

    def _change_in_table(
        self, limit: Limit, basis: SampleBasis, pair: TablePair, measure: TableMeasure
    ) -> Requirement:
        """Test a change in calls, with Tango's bounds continuity-corrected as few cases change."""
        rate, cases = measure.at(self.analysis.prevalence), basis.cases
        if not (rate.of_one_class or rate.within == EVERYONE):
            found = self._change_bounds(pair, limit)
            plain = pair.a.sample.plain
            projection = (
                self._redrawn_projection(measure, pair, found)
                if plain
                else root_n_projection(found)
            )
            return self.judged(limit, basis, found, projection)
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
        """Return the two-sided levels that give the one-sided bounds to pass and to fail by."""
        risk = 1 - self.analysis.settings.level
        return 1 - 2 * risk, 1 - 2 * risk / self.comparisons

    def _value_bounds(self, model: Model, limit: Limit) -> Estimate:
        prevalence = self.analysis.prevalence
        return self._bounds(
            partial(gate_bounds, limit.subject, model, prevalence=prevalence), limit
        )

    def _change_bounds(self, pair: Pair, limit: Limit) -> Estimate:
        bounds = partial(
            gate_change_bounds, limit.subject, pair, prevalence=self.analysis.prevalence
        )
        return self._bounds(bounds, limit)

    def _bounds(self, estimate: Callable[[Settings], Estimate], limit: Limit) -> Estimate:
        settings, (passing, failing) = self.analysis.settings, self.levels()
        found = replace(estimate(replace(settings, level=passing)), level=settings.level, sides=1)
        if self.comparisons == 1 or math.isnan(found.lower):
            return found
        wide = estimate(replace(settings, level=failing))
        note = (
            f"the bound that decides a failure is at {given_percent(round((1 + failing) / 2, 8))}"
        )
        if limit.is_floor:
            return replace(found, upper=wide.upper, note=note)
        return replace(found, lower=wide.lower, note=note)

    def judged(
        self,
        limit: Limit,
        basis: SampleBasis,
        found: Estimate,
        scaled: Projection | None,
        independent: Projection | None = None,
    ) -> Requirement:
        """Return the verdict on `found`, and if inconclusive the sample size to settle it.

        `scaled` projects the bounds to a larger sample, and `independent` does so without clusters.
        """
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

        def settles(projection: Projection, times: float) -> bool:
            return self._verdict(limit, projection(times, level)) != "inconclusive"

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


def root_n_projection(found: Estimate) -> Projection:
    """Project bounds whose distance from the value shrinks as 1/sqrt(n) in the sample size n."""

    def scaled(times: float, level: float) -> Estimate:
        ends = (
            found.value + (x - found.value) / math.sqrt(times) for x in (found.lower, found.upper)
        )
        return Estimate(found.value, next(ends), next(ends))

    return scaled


def _scaled_auc(area: AucStatistics, unseen: Unseen, times: float, level: float) -> Estimate:
    area = area.times(times)
    return unseen.times(1 / times).widen(logit_newcombe_auc(area, level, ""), area.variance)


def _right_and_wrong(pair: MatrixPair) -> TablePair:
    """Return 2x2 tables of right and wrong calls, with the same accuracies as the matrices."""
    assert pair.joint is not None
    truth, new, old, sample = pair.joint
    return TablePair.of(np.ones(len(truth), bool), new == truth, old == truth, sample)
