"""Holding one figure to one limit, with allowance for chance."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from sensspec.jobs.aims import FLAGGED, Limit, Terms
from sensspec.jobs.cautions import FEW_CASES
from sensspec.jobs.contrasts import TablePair
from sensspec.sources.grouping import GroupKey
from sensspec.stats.differences import tango
from sensspec.stats.distributions import stretched
from sensspec.stats.estimate import Estimate
from sensspec.stats.planning import fewest
from sensspec.stats.proportions import clopper_pearson
from sensspec.stats.ratios import recovered_ratio
from sensspec.stats.rounding import given_percent
from sensspec.tables.estimation import PREDICTIVE, through_bayes
from sensspec.tables.labels import Label
from sensspec.tables.measures import MEASURES
from sensspec.tables.roc import Roc
from sensspec.tables.settings import Settings
from sensspec.tables.two_by_two import TwoByTwo

Verdict: TypeAlias = Literal["pass", "fail", "inconclusive"]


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


@dataclass(frozen=True)
class Judge:
    """`places` is the number of groups times classes, among which the risk of failing is split."""

    terms: Terms
    on_estimate: bool
    places: int

    def table(self, table: TwoByTwo, limit: Limit) -> Requirement:
        cases = sum(table._counts)
        measure = MEASURES[limit.share]

        def estimate(settings: Settings) -> Estimate:
            found = table._estimate(measure, settings, self.terms.prevalence)
            if self.terms.prevalence and measure.name in PREDICTIVE and not math.isnan(found.lower):
                return _predictive(
                    table, measure.name, found.value, settings, self.terms.prevalence
                )
            if limit.measure != FLAGGED or math.isnan(found.value):
                return found
            lower, upper = found.lower * cases, found.upper * cases
            return replace(found, value=table.tp + table.fp, lower=lower, upper=upper)

        found = self._bounds(estimate, limit)
        if limit.measure == FLAGGED:  # more cases would flag more, so they settle nothing
            return self._judged(limit, found, lambda: None)
        if found.denominator is None:
            return self._judged(limit, found, lambda: _by_root_law(limit, found, cases))

        def scaled(size: int, level: float) -> Estimate:
            return Estimate(found.value, *clopper_pearson(found.value * size, size, level))

        return self._judged(limit, found, lambda: self._by_scaling(limit, found, scaled))

    def curve(self, curve: Roc, limit: Limit) -> Requirement:
        def estimate(settings: Settings) -> Estimate:
            found = curve.auc(
                level=settings.level, interval=settings.auc_interval, seed=settings.seed
            )
            if settings.auc_interval == "auto" or math.isnan(found.lower):
                return found
            if min(curve._area.positives, curve._area.negatives) >= FEW_CASES:
                return found
            # On few cases the other methods are far too narrow to let a model pass.
            usual = curve.auc(level=settings.level)
            lower, upper = stretched((found.lower, found.upper), usual.lower, usual.upper)
            note = f"under {FEW_CASES} cases in a class, so no narrower than the default bounds"
            return replace(found, lower=lower, upper=upper, note=note)

        found = self._bounds(estimate, limit)
        cases = sum(side.cases for side in curve._classes)
        return self._judged(limit, found, lambda: _by_root_law(limit, found, cases))

    def change(self, pair: TablePair, name: str, margin: float) -> Requirement:
        limit, measure = Limit(name, 0 - margin), MEASURES[name]
        found = self._bounds(lambda settings: pair.difference(measure, settings, None), limit)
        size = sum(pair.a._counts[cell] for cell in measure.within)
        found = replace(found, p=None, p_exact=None)

        def needed() -> int | None:
            gained, lost = pair.discordant_shares(measure)
            sized = replace(found, denominator=size)
            return self._by_scaling(limit, sized, lambda n, at: tango(gained * n, lost * n, n, at))

        new, old = pair.a._value(measure), pair.b._value(measure)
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
        return Requirement(
            limit.measure, limit.limit, "limit", found, verdict, needed() if unsettled else None
        )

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


def _predictive(
    table: TwoByTwo, name: str, value: float, settings: Settings, prevalence: float
) -> Estimate:
    """Bounds at a prevalence that are as cautious as those on the two rates."""
    rates = ("sensitivity", "fpr") if name == "ppv" else ("fnr", "specificity")
    top, bottom = (table._estimate(MEASURES[rate], settings, None) for rate in rates)
    limits = recovered_ratio(
        top.value, (top.lower, top.upper), bottom.value, (bottom.lower, bottom.upper)
    )
    return through_bayes(
        Estimate(math.nan, *limits, settings.level, "mover"), name, value, prevalence
    )
