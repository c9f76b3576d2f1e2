"""Holding one figure to one limit, with allowance for chance."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, TypeAlias

from sensspec.counts.area import area_between
from sensspec.counts.curve import Curve
from sensspec.counts.models import TwoClasses, WithTable
from sensspec.counts.pairs import TablePair
from sensspec.counts.table import Cells, Table, among
from sensspec.data.groups import GroupKey
from sensspec.inference.terms import Limit, Terms
from sensspec.measures.catalogue import AUC
from sensspec.measures.curve_intervals import unseen_in_ranks
from sensspec.measures.differences import paired_hits
from sensspec.measures.measure import Measure, TableMeasure
from sensspec.measures.settings import Settings
from sensspec.measures.table_intervals import cautious_estimate
from sensspec.stats.auc import Area, cautious_auc
from sensspec.stats.differences import Change, paired_difference, tango
from sensspec.stats.distributions import stretched
from sensspec.stats.estimate import Estimate
from sensspec.stats.planning import fewest
from sensspec.stats.proportions import clopper_pearson, share
from sensspec.stats.rounding import given_percent
from sensspec.stats.unseen import IN_RATES, WITH_UNSEEN, Unseen, with_limits
from sensspec.values.checks import NOBODY
from sensspec.values.labels import Label

Verdict: TypeAlias = Literal["pass", "fail", "inconclusive"]
Obstacle: TypeAlias = Literal["few_clusters", "extreme_weights"]
# The bounds at a level that so many times the data would give, if it were all like this.
Scaled: TypeAlias = Callable[[float, float], Estimate]

WORST_FIRST: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")
FEW_CASES = 30
_UNSEEN_CASE = 0.75


@dataclass(frozen=True)
class Requirement:
    """One limit, held against one group and class.

    Against the `baseline`, the estimate is the new value minus the old, and the limit is minus the
    margin. `cases_needed` is about how many cases of the kind that the measure counts would settle
    an inconclusive verdict, if the rates stay as they are. Under clusters they must come as whole
    clusters, `clusters_needed` in all. `limited_by` is `few_clusters` or `extreme_weights` where
    that, and not the number of cases, is what prevents a verdict, or would if chance were allowed
    for.
    """

    measure: str
    limit: float
    against: Literal["limit", "baseline"]
    estimate: Estimate
    verdict: Verdict
    cases_needed: int | None = None
    by: GroupKey | None = None
    label: Label | None = None
    old: float | None = None
    new: float | None = None
    clusters_needed: int | None = None
    limited_by: Obstacle | None = None
    rule: Limit = field(kw_only=True, repr=False, compare=False)


@dataclass(frozen=True)
class Judge:
    """`places` is the number of groups times classes, among which the risk of failing is split."""

    terms: Terms
    on_estimate: bool
    places: int

    def hold(self, model: TwoClasses, limit: Limit) -> Requirement:
        measure, settings, there = limit.measure, self.terms.settings, self.terms.prevalence
        if not (isinstance(measure, TableMeasure) and isinstance(model, WithTable)):
            return self._hold_curve(model, limit)
        table, formula = model.table, measure.at(there)
        found = self._bounds(partial(cautious_estimate, measure, table, prevalence=there), limit)
        judged = partial(self._judged, limit, table, formula.within)
        if limit.in_cases:  # more cases would flag more, so they settle nothing
            value = found.value if math.isnan(found.value) else self.terms.held(limit, model)
            lower, upper = found.lower * table.cases, found.upper * table.cases
            found = replace(found, value=value, lower=lower, upper=upper)
            return judged(found, None)
        if not found.denominator:
            return judged(found, _by_root_law(found))
        cases = found.denominator

        def independent(times: float, level: float) -> Estimate:
            size = round(cases * times)
            return Estimate(found.value, *clopper_pearson(found.value * size, size, level))

        if table.sample.plain:
            return judged(found, independent)
        unseen = table.unseen(IN_RATES, formula.hits, formula.within).times(
            settings.allows_for_unseen
        )
        hit, within = among(table.cell, formula.hits), among(table.cell, formula.within)
        own = share(table.sample, hit, within, unseen)
        return judged(found, lambda k, at: own.times(k).estimate(at), independent)

    def _hold_curve(self, model: Any, limit: Limit) -> Requirement:
        curve: Curve = model.curve
        found = self._bounds(partial(_of_curve, limit.measure, model), limit)
        scaled, independent = _by_root_law(found), None
        if limit.measure is AUC and curve.clustered and not curve.step and curve.has_both_classes:
            unseen = unseen_in_ranks(curve, self.terms.settings)
            scaled = partial(_scaled_auc, curve.area, unseen)
            independent = partial(_scaled_auc, area_between(*curve.classes), Unseen())
        return self._judged(limit, curve.at(NOBODY), (), found, scaled, independent)

    def change(self, pair: TablePair, rate: TableMeasure, margin: float) -> Requirement:
        """Tango's bounds are corrected for continuity, as a margin rests on few changed cases."""
        limit, cases = Limit(rate, 0 - margin), pair.a.cases_in(rate.within)
        new, old = rate.of_table(pair.a), rate.of_table(pair.b)
        if math.isnan(new):
            found = self._bounds(lambda settings: rate.difference(pair, settings, None), limit)
            judged = self._judged(limit, pair.a, rate.within, replace(found, p=None), None)
            return replace(judged, against="baseline", old=old, new=new)
        hits = paired_hits(rate, pair, self.terms.settings)
        found = self._bounds(lambda at: paired_difference(*hits, at.level, corrected=True), limit)
        own = Change.of(*hits)

        def independent(times: float, level: float) -> Estimate:
            size = round(cases * times)
            return tango(own.gained * size, own.lost * size, size, level, corrected=True)

        def scaled(times: float, level: float) -> Estimate:
            return own.times(times).estimate(level, corrected=True)

        found = replace(found, p=None, p_exact=None)
        judged = self._judged(limit, pair.a, rate.within, found, scaled, independent)
        return replace(judged, against="baseline", old=old, new=new)

    def _levels(self) -> tuple[float, float]:
        """The two-sided levels whose limits are the one-sided bounds to pass and to fail by."""
        risk = 1 - self.terms.settings.level
        return 1 - 2 * risk, 1 - 2 * risk / self.places

    def _bounds(self, estimate: Callable[[Settings], Estimate], limit: Limit) -> Estimate:
        settings, (passing, failing) = self.terms.settings, self._levels()
        found = replace(estimate(replace(settings, level=passing)), level=settings.level, sides=1)
        if self.places == 1 or math.isnan(found.lower):
            return found
        wide = estimate(replace(settings, level=failing))
        note = f"the bound to fail by is at {given_percent(round((1 + failing) / 2, 8))}"
        if limit.is_floor:
            return replace(found, upper=wide.upper, note=note)
        return replace(found, lower=wide.lower, note=note)

    def _judged(
        self,
        limit: Limit,
        table: Table,
        within: Cells,
        found: Estimate,
        scaled: Scaled | None,
        independent: Scaled | None = None,
    ) -> Requirement:
        """It counts the cases `within`, or all. `independent` is `scaled` without clusters."""
        verdict = self._verdict(limit, found)
        judged = Requirement(limit.name, limit.limit, "limit", found, verdict, rule=limit)
        if verdict == "fail" or math.isnan(found.lower):
            return judged
        meets, footings = limit.met_by(found.value), table.footings(within)
        extreme = meets and any(each.has_extreme_weights for each in footings)
        growth = max(each.growth_to_pass for each in footings) if meets else 0.0
        if self.on_estimate:
            few: Obstacle | None = "few_clusters" if growth > 1 else None
            return replace(judged, limited_by="extreme_weights" if extreme else few)
        if extreme:
            return replace(judged, verdict="inconclusive", limited_by="extreme_weights")
        if verdict == "pass" and growth <= 1:
            return judged
        clustered, level = table.sample.cluster is not None, self._levels()[not meets]

        def settles(bounds: Scaled, times: float) -> bool:
            return self._verdict(limit, bounds(times, level)) != "inconclusive"

        if growth > 1 or (clustered and independent and settles(independent, 1)):
            judged = replace(judged, verdict="inconclusive", limited_by="few_clusters")
        if scaled is None or abs(limit.shortfall(found.value)) < 1e-12:
            return judged
        cases = table.cases_in(within) if within else table.cases
        now = table.sample.units() if clustered else cases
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


def _by_root_law(found: Estimate) -> Scaled:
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


def _of_curve(measure: Measure, model: Any, settings: Settings) -> Estimate:
    """A gate is more cautious than a report, and an AUC's other methods are far too narrow."""
    found = measure.estimate(model, settings)
    if math.isnan(found.lower):
        return found
    area = model.curve.area
    if settings.auc_interval == "auto":
        if str(found.method).endswith(WITH_UNSEEN) or not settings.allows_for_unseen:
            return found
        unseen = Unseen(below=_UNSEEN_CASE / min(area.positives, area.negatives))
        return with_limits(found, unseen.limits(found.value, area.variance, found.level)[0])
    if min(area.positives, area.negatives) >= FEW_CASES:
        return found
    usual = measure.estimate(model, replace(settings, auc_interval="auto"))
    lower, upper = stretched((found.lower, found.upper), usual.lower, usual.upper)
    note = f"under {FEW_CASES} cases in a class, so no narrower than the default bounds"
    return replace(found, lower=lower, upper=upper, note=note)
