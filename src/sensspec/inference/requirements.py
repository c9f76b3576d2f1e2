"""Holding one figure to one limit, with allowance for chance."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, TypeAlias

from sensspec.counts.models import TwoClasses, WithTable
from sensspec.counts.pairs import TablePair
from sensspec.data.groups import GroupKey
from sensspec.inference.terms import Limit, Terms
from sensspec.measures.differences import paired_hits
from sensspec.measures.measure import Measure, TableMeasure
from sensspec.measures.settings import Settings
from sensspec.measures.table_intervals import cautious_estimate
from sensspec.stats.differences import tango
from sensspec.stats.distributions import stretched
from sensspec.stats.estimate import Estimate
from sensspec.stats.planning import fewest
from sensspec.stats.proportions import clopper_pearson, share_of
from sensspec.stats.rounding import given_percent
from sensspec.values.labels import Label

Verdict: TypeAlias = Literal["pass", "fail", "inconclusive"]

WORST_FIRST: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")
FEW_CASES = 30


@dataclass(frozen=True)
class Requirement:
    """One limit, held against one group and class.

    Against the `baseline`, the estimate is the new value minus the old, and the limit is minus the
    margin. `cases_needed` is about how many cases of the kind that the measure counts would settle
    an inconclusive verdict, if the rates stay as they are.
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
    rule: Limit = field(kw_only=True, repr=False, compare=False)


@dataclass(frozen=True)
class Judge:
    """`places` is the number of groups times classes, among which the risk of failing is split."""

    terms: Terms
    on_estimate: bool
    places: int

    def hold(self, model: TwoClasses, limit: Limit) -> Requirement:
        measure = limit.measure
        cases = model.table.cases if isinstance(model, WithTable) else model.cases
        if isinstance(measure, TableMeasure) and isinstance(model, WithTable):
            there = self.terms.prevalence
            estimate = partial(cautious_estimate, measure, model.table, prevalence=there)
        else:
            estimate = partial(_of_curve, measure, model)
        found = self._bounds(estimate, limit)
        if limit.in_cases:  # more cases would flag more, so they settle nothing
            value = found.value if math.isnan(found.value) else self.terms.held(limit, model)
            lower, upper = found.lower * cases, found.upper * cases
            found = replace(found, value=value, lower=lower, upper=upper)
            return self._judged(limit, found, lambda: None)
        if found.denominator is None:
            return self._judged(limit, found, lambda: _by_root_law(limit, found, cases))

        def scaled(size: int, level: float) -> Estimate:
            return Estimate(found.value, *clopper_pearson(found.value * size, size, level))

        return self._judged(limit, found, lambda: self._by_scaling(limit, found, scaled))

    def change(self, pair: TablePair, rate: TableMeasure, margin: float) -> Requirement:
        limit = Limit(rate, 0 - margin)
        found = self._bounds(lambda settings: rate.difference(pair, settings, None), limit)
        found = replace(found, p=None, p_exact=None)

        def needed() -> int | None:
            sample, a, b, within = paired_hits(rate, pair)
            gained, lost = share_of(sample, a & ~b, within), share_of(sample, b & ~a, within)
            sized = replace(found, denominator=pair.a.cases_in(rate.within))
            return self._by_scaling(limit, sized, lambda n, at: tango(gained * n, lost * n, n, at))

        new, old = rate.of_table(pair.a), rate.of_table(pair.b)
        return replace(self._judged(limit, found, needed), against="baseline", old=old, new=new)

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
        self, limit: Limit, found: Estimate, needed: Callable[[], int | None]
    ) -> Requirement:
        verdict = self._verdict(limit, found)
        unsettled = verdict == "inconclusive" and not math.isnan(found.lower)
        cases = needed() if unsettled else None
        return Requirement(limit.name, limit.limit, "limit", found, verdict, cases, rule=limit)

    def _verdict(self, limit: Limit, found: Estimate) -> Verdict:
        if math.isnan(found.value):
            return "fail"
        if self.on_estimate:
            return "pass" if limit.met_by(found.value, 1e-12) else "fail"
        worst, best = (found.lower, found.upper) if limit.is_floor else (found.upper, found.lower)
        if limit.shortfall(worst) <= 0:
            return "pass"
        return "fail" if limit.shortfall(best) > 0 else "inconclusive"

    def _by_scaling(
        self, limit: Limit, found: Estimate, scaled: Callable[[int, float], Estimate]
    ) -> int | None:
        """The size at which the same rates would give a verdict."""
        if abs(limit.shortfall(found.value)) < 1e-12:
            return None
        cases, level = found.denominator or 1, self._levels()[not limit.met_by(found.value)]
        now = found.effective_size or cases
        size = fewest(lambda n: self._verdict(limit, scaled(n, level)) != "inconclusive")
        return None if size is None else max(math.ceil(size * cases / now), cases + 1)


def _by_root_law(limit: Limit, found: Estimate, cases: int) -> int | None:
    """Bounds close in as the square root of the number of cases."""
    gap = limit.limit - found.value
    reach = (found.upper if gap > 0 else found.lower) - found.value
    return max(math.ceil(cases * (reach / gap) ** 2), cases + 1) if abs(gap) > 1e-12 else None


def _of_curve(measure: Measure, model: Any, settings: Settings) -> Estimate:
    """On few cases, an AUC's other methods are far too narrow to let a model pass."""
    found = measure.estimate(model, settings)
    if settings.auc_interval == "auto" or math.isnan(found.lower):
        return found
    if min(model.curve.area.positives, model.curve.area.negatives) >= FEW_CASES:
        return found
    usual = measure.estimate(model, replace(settings, auc_interval="auto"))
    lower, upper = stretched((found.lower, found.upper), usual.lower, usual.upper)
    note = f"under {FEW_CASES} cases in a class, so no narrower than the default bounds"
    return replace(found, lower=lower, upper=upper, note=note)
