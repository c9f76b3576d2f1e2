"""What several studies say together: summary measures, a new study's range, and subgroups."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.table import FN, FP, TN, TP
from sensspec.measures.catalogue import NPV, OF_TABLE, PPV, RATES
from sensspec.measures.measure import TableMeasure
from sensspec.measures.settings import Settings
from sensspec.stats.bivariate import Fit, range_of_a_new_study, varies
from sensspec.stats.distributions import Floats, critical_value, expit, logit
from sensspec.stats.estimate import Estimate
from sensspec.stats.proportions import clopper_pearson

SUMMARY_MEASURES = *RATES, *(OF_TABLE[x] for x in ("lr_positive", "lr_negative", "dor"))
AT_PREVALENCE = PPV, NPV, OF_TABLE["flagged_share"]
NOT_CONVERGED = "the model does not converge"


@dataclass(frozen=True)
class Range:
    """The limits within which a true rate is expected to lie in a new setting."""

    lower: float
    upper: float


@dataclass(frozen=True)
class BetweenStudies:
    """The standard deviations of the studies' true logits, and their correlation, or NaN."""

    sd_sensitivity: float
    sd_specificity: float
    correlation: float


@dataclass(frozen=True, eq=False)
class Pool:
    """The studies whose `counts` are the rows, with TP, FP, FN and TN.

    A rate is modelled if two studies have it, and it has both hits and misses. Any other has the
    exact interval of its sum.
    """

    counts: NDArray[np.int64]
    settings: Settings

    @cached_property
    def _hits(self) -> Floats:
        return self.counts[:, [TP, TN]].astype(np.float64)

    @cached_property
    def _cases(self) -> Floats:
        return np.asarray(self._hits + self.counts[:, [FN, FP]])

    @cached_property
    def studies(self) -> list[int]:
        """The number of studies that have each rate."""
        return [int(x) for x in np.count_nonzero(self._cases, axis=0)]

    @cached_property
    def modelled(self) -> list[int]:
        can_vary = varies(self._hits, self._cases)
        return [at for at in (0, 1) if can_vary[at] and self.studies[at] > 1]

    @cached_property
    def fit(self) -> Fit | None:
        at = self.modelled
        return Fit.of(self._hits[:, at], self._cases[:, at]) if at else None

    @property
    def has_converged(self) -> bool:
        return self.fit is not None or not self.modelled

    def _multiplier(self, studies: int) -> float:
        """Return the number of standard errors in a margin."""
        if self.settings.conventional:
            return critical_value(self.settings.level)
        return critical_value(self.settings.level, studies - 1) * math.sqrt(studies / (studies - 1))

    def logit_of(self, rate: int) -> tuple[float, float] | None:
        """Return a modelled rate's mean logit and its variance."""
        if self.fit is None or rate not in self.modelled:
            return None
        at = self.modelled.index(rate)
        return float(self.fit.means[at]), float(self.fit.covariance[at, at])

    @property
    def _method(self) -> str:
        return "bivariate" if self.settings.conventional else "bivariate-t"

    @cached_property
    def rates(self) -> list[Estimate]:
        return [self._rate(at) for at in (0, 1)]

    def _rate(self, at: int) -> Estimate:
        level, hits, cases = self.settings.level, self._hits[:, at].sum(), self._cases[:, at].sum()
        if found := self.logit_of(at):
            margin = self._multiplier(self.studies[at]) * math.sqrt(found[1])
            value, lower, upper = expit(found[0] + margin * np.array([0, -1, 1])).tolist()
            return Estimate(value, lower, upper, level, self._method)
        if at in self.modelled or not cases:
            return Estimate(
                math.nan, level=level, note=NOT_CONVERGED if cases else "no study has it"
            )
        note = f"it is the same in every study, so the interval is that of their {cases:,.0f} cases"
        note = note if self.studies[at] > 1 else "it rests on one study"
        return Estimate(
            hits / cases, *clopper_pearson(hits, cases, level), level, "clopper-pearson", note
        )

    def estimate(self, measure: TableMeasure, prevalence: float | None = None) -> Estimate:
        """Estimate a measure at the summary point, by the delta method on a log or logit scale."""
        if measure in RATES:
            return self.rates[RATES.index(measure)]

        def at(sensitivity: float, specificity: float) -> float:
            cells = sensitivity, 1 - specificity, 1 - sensitivity, specificity
            return float(measure.at(prevalence).of(cells))

        value, level = at(*(rate.value for rate in self.rates)), self.settings.level
        if math.isnan(value):
            return Estimate(value, level=level, note=self.rates[0].note or self.rates[1].note)
        if self.fit is None or len(self.modelled) < 2:
            corners = [at(*x) for x in product(*((x.lower, x.upper) for x in self.rates))]
            return Estimate(value, np.nanmin(corners), np.nanmax(corners), level, "corners")
        scaled, back = (np.log, np.exp) if measure.powers else (logit, expit)
        moved = [scaled(at(*expit(self.fit.means + step))) for step in 1e-5 * np.eye(2)]
        slopes = (np.array(moved) - scaled(value)) / 1e-5
        margin = self._multiplier(min(self.studies)) * math.sqrt(
            slopes @ self.fit.covariance @ slopes
        )
        with np.errstate(over="ignore"):
            lower, upper = back(scaled(value) + np.array([-margin, margin])).tolist()
        return Estimate(value, lower, upper, level, self._method)

    @cached_property
    def between_studies(self) -> BetweenStudies:
        spreads = (
            dict(zip(self.modelled, self.fit.spreads.tolist(), strict=True)) if self.fit else {}
        )
        correlation = self.fit.correlation if self.fit else math.nan
        return BetweenStudies(spreads.get(0, math.nan), spreads.get(1, math.nan), correlation)

    def new_study(self, at: int) -> Range:
        """Return a rate's range in a new setting, which is never narrower than its interval."""
        rate, level, studies = self.rates[at], self.settings.level, self.studies[at]
        found = self.logit_of(at)
        if studies < 2 or math.isnan(rate.value):
            return Range(math.nan, math.nan)
        if not self.settings.conventional:
            has_it = self._cases[:, at] > 0
            lower, upper = range_of_a_new_study(
                self._hits[has_it, at], self._cases[has_it, at], level
            )
            return Range(min(lower, rate.lower), max(upper, rate.upper))
        if found is None or studies < 3:
            return Range(math.nan, math.nan)
        spread = (self.between_studies.sd_sensitivity, self.between_studies.sd_specificity)[at]
        margin = critical_value(level, studies - 2) * math.sqrt(spread**2 + found[1])
        return Range(*expit(found[0] + np.array([-margin, margin])).tolist())

    @cached_property
    def without_each(self) -> Floats:
        """The summary sensitivity and specificity (columns) without each study; NaN if none."""
        with np.errstate(invalid="ignore"):
            found = (self._hits.sum(axis=0) - self._hits) / (self._cases.sum(axis=0) - self._cases)
        if self.modelled and len(self.counts) > 2:
            found[:, self.modelled] = expit(self.fit.means_without_each()) if self.fit else np.nan
        return np.asarray(found)

    def summary_curve(self) -> list[tuple[float, float]]:
        """Return specificity and sensitivity along the summary curve, as far as the studies go."""
        between = self.between_studies
        if self.fit is None or math.isnan(between.correlation):
            return []
        has_both = self._cases.all(axis=1)
        observed = self._hits[has_both] / self._cases[has_both]
        if not len(observed):
            return []
        x = np.linspace(observed[:, 1].min(), min(observed[:, 1].max(), 1 - 1e-4), 200)
        slope = between.sd_sensitivity / between.sd_specificity
        y = expit(self.fit.means[0] - slope * (logit(x) - self.fit.means[1]))
        within = (y >= observed[:, 0].min()) & (y <= observed[:, 0].max())
        return list(zip(x[within].tolist(), y[within].tolist(), strict=True))


def same_in_subgroups(pools: Sequence[Pool], rate: int) -> float:
    """Return the p-value that subgroups share a mean logit, or NaN if fewer than two have one.

    It is Welch's (1951) test with the variances of our intervals, or if conventional Wald's.
    """
    from scipy.special import chdtrc, fdtrc

    known = [(*found, x.studies[rate]) for x in pools if (found := x.logit_of(rate))]
    if len(known) < 2:
        return math.nan
    means, variances, studies = np.array(known).T
    is_wald, groups = pools[0].settings.conventional, len(known)
    weights = 1 / variances if is_wald else (studies - 1) / studies / variances
    statistic = weights @ (means - np.average(means, weights=weights)) ** 2
    if is_wald:
        return float(chdtrc(groups - 1, statistic))
    doubt = ((1 - weights / weights.sum()) ** 2 / (studies - 1)).sum() / (groups**2 - 1)
    return float(
        fdtrc(
            groups - 1, 1 / (3 * doubt), statistic / (groups - 1) / (1 + 2 * (groups - 2) * doubt)
        )
    )
