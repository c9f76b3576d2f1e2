"""True prevalence among cases that only an imperfect test has judged."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from sensspec.counts.scarce_truth import Calls, KnownRates, PartlyVerified, calls_in
from sensspec.counts.table import FN, FP, NEGATIVES, POSITIVES, TN, TP, Table
from sensspec.measures.catalogue import OF_TABLE, RATES
from sensspec.measures.settings import Settings
from sensspec.measures.verification import corrected_limits, verification_counts
from sensspec.stats.distributions import Floats, Limits, bisect_boundary, interval_hull
from sensspec.stats.estimate import Estimate
from sensspec.stats.proportions import lang_reiczigel, rogan_gladen, wilson

NO_BETTER_THAN_CHANCE = "the test is not significantly better than chance"
DOES_NOT_FIT = "the flagged share does not fit the test's rates"
_PREVALENCE, _YOUDEN = OF_TABLE["prevalence"], OF_TABLE["youden"]
_CERTAIN = 1e12  # so many verified cases leave no doubt about a share
_MOST_GROWTH = 16  # of one sample alone; past it, growing both is the better advice


@dataclass(frozen=True)
class CasesToNarrow:
    """What would narrow the interval, if the rates stay as they are.

    `more` names the cases that tell more, `verified` or `judged`. The interval is about half as
    wide with `verified` and `judged` cases in all; they are None if no such study is in reach.
    """

    more: Literal["verified", "judged"]
    verified: int | None
    judged: int | None


@dataclass(frozen=True)
class PrevalenceStudy:
    """The test results on the `judged` cases, those of interest, and the `test`'s validation."""

    test: Table
    judged: Table
    settings: Settings

    @property
    def calls(self) -> Calls:
        return calls_in(self.judged)

    @cached_property
    def flagged_share(self) -> Estimate:
        return OF_TABLE["flagged_share"].estimate(self.judged, self.settings)

    @property
    def prevalence(self) -> Estimate:
        raise NotImplementedError

    def limits(self, verified: Floats, judged: float) -> Limits:
        """Return the limits if each verified cell and the judged cases grew by these factors."""
        raise NotImplementedError

    def is_possible(self, verified: float, judged: float) -> bool:
        return True

    @property
    def kinds(self) -> dict[str, tuple[int, int]]:
        """The kinds of case among which one can choose what to verify, with their cells."""
        raise NotImplementedError

    def width(self, verified: float | Floats = 1.0, judged: float = 1.0) -> float:
        lower, upper = np.clip(self.limits(np.ones(4) * verified, judged), 0, 1)
        return float(upper - lower)

    def narrowing(self) -> CasesToNarrow | None:
        if math.isnan(self.prevalence.lower) or not self.fits:
            return None
        half = self.width() / 2
        more_verified = self.is_possible(2, 1) and self.width(2, 1) < self.width(1, 2)
        plans: list[Callable[[float], tuple[float, float]]] = [
            (lambda times: (times, 1)) if more_verified else (lambda times: (1, times)),
            lambda times: (times, times),
        ]
        more: Literal["verified", "judged"] = "verified" if more_verified else "judged"
        for plan in plans:
            if found := self._growth_to_halve(plan, half):
                sizes = zip((self.test.cases, sum(self.calls)), found, strict=True)
                verified, judged = (n if x == 1 else _round_up(n * x) for n, x in sizes)
                return CasesToNarrow(more, verified or None, judged)
        return CasesToNarrow(more, None, None)

    def _growth_to_halve(
        self, plan: Callable[[float], tuple[float, float]], half: float
    ) -> tuple[float, float] | None:
        most = float(_MOST_GROWTH)
        if not self.is_possible(*plan(most)):
            most = bisect_boundary(lambda x: self.is_possible(*plan(x)), 1, most, 20) * 0.999
        if self.width(*plan(most)) > half:
            return None
        return plan(bisect_boundary(lambda x: self.width(*plan(x)) <= half, most, 1, 9))

    def best_to_verify(self) -> str | None:
        """Return the kind of case whose verification would clearly narrow the interval more."""
        (first, gain), (second, other) = self._gains()
        if gain > 1.5 * max(other, 0):
            return first
        return second if other > 1.5 * max(gain, 0) else None

    def _gains(self) -> Iterator[tuple[str, float]]:
        """Yield the fall in width from 50% more verified cases, if they were all of one kind."""
        for kind, cells in self.kinds.items():
            times = np.ones(4)
            times[list(cells)] += self.test.cases / 2 / max(self.test.cases_in(cells), 1)
            yield kind, self.width() - self.width(times)

    @property
    def fits(self) -> bool:
        return True


class ValidatedSeparately(PrevalenceStudy):
    """A study whose test's sensitivity and specificity are known, or come from other cases."""

    @cached_property
    def unbounded(self) -> float:
        """The Rogan-Gladen estimate, before it is clipped to the range 0 to 1."""
        rates = [rate.of_table(self.test) for rate in RATES]
        return round(rogan_gladen(self.flagged_share.value, *rates), 14)

    @property
    def fits(self) -> bool:
        return math.isnan(self.prevalence.value) or 0 <= self.unbounded <= 1

    @cached_property
    def prevalence(self) -> Estimate:
        level, known = self.settings.level, isinstance(self.test, KnownRates)
        youden = _YOUDEN.estimate(self.test, self.settings)
        if not sum(self.calls):
            return Estimate(math.nan, level=level, note="every case has a truth")
        if math.isnan(self.flagged_share.lower):
            return Estimate(math.nan, level=level, note=self.flagged_share.note)
        if math.isnan(youden.value):
            return Estimate(math.nan, level=level, note="the verified cases are all of one class")
        if not (youden.value if known else youden.lower) > 1e-12:
            return Estimate(math.nan, level=level, note=NO_BETTER_THAN_CHANCE)
        value, (lower, upper) = min(max(self.unbounded, 0), 1), self.limits(np.ones(4), 1)
        if upper < 0 or lower > 1:
            return Estimate(value, level=level, note=DOES_NOT_FIT)
        limits = interval_hull((max(lower, 0), min(upper, 1)), value)
        of_known = "rogan-gladen-wilson" if self.judged.sample.plain else "rogan-gladen"
        return Estimate(value, *limits, level, of_known if known else "lang-reiczigel")

    def limits(self, verified: Floats, judged: float) -> Limits:
        level, test = self.settings.level, self.test
        flagged = _effective(self.judged, TP, level, judged)
        if isinstance(test, KnownRates):
            limits = wilson(*flagged, level)
            if judged == 1 and not self.judged.sample.plain:
                limits = self.flagged_share.lower, self.flagged_share.upper
            lower, upper = (rogan_gladen(x, test.sensitivity, test.specificity) for x in limits)
            return lower, upper
        rates = (_effective(test, cell, level, verified[cell]) for cell in (TP, TN))
        return lang_reiczigel(flagged, next(rates), next(rates), level)

    @property
    def kinds(self) -> dict[str, tuple[int, int]]:
        return {"truly positive cases": (TP, FN), "truly negative cases": (FP, TN)}


class VerifiedAtRandom(PrevalenceStudy):
    """A study that verified some of the cases of interest. Its test need not beat chance."""

    test: PartlyVerified

    @cached_property
    def _cells(self) -> Floats:
        return verification_counts(self.test, _PREVALENCE, self.settings.level)

    @cached_property
    def prevalence(self) -> Estimate:
        """The corrected prevalence. A call with no verified case may hold any share positive."""
        found = _PREVALENCE.estimate(self.test, self.settings)
        if len(self.test.unchecked_calls) != 1 or not self.test.cases:
            return found
        cells, row = self._cells.copy(), 1 if self.test.checked.cleared else 2
        ends = []
        for end, certain in enumerate([(0, _CERTAIN), (_CERTAIN, 0)]):
            cells[row] = certain
            ends.append(corrected_limits(_PREVALENCE, cells, self.settings)[end])
        return replace(found, lower=ends[0], upper=ends[1], method="begg-greenes-bounds")

    def narrowing(self) -> CasesToNarrow | None:
        """Plan to halve the interval, verifying existing cases before finding new ones."""
        if math.isnan(self.prevalence.value):
            return None
        half, most = self.width() / 2, float(sum(self.calls))
        if self.width(self._growth_from_existing(most)) > half:
            return super().narrowing()
        logs = bisect_boundary(
            lambda x: self.width(self._growth_from_existing(math.exp(x))) <= half,
            math.log(most),
            0,
            12,
        )
        verified = _round_up(float(self._growth_from_existing(math.exp(logs)) @ self.test.counts))
        return CasesToNarrow("verified", min(verified, sum(self.calls)), sum(self.calls))

    def _growth_from_existing(self, times: float) -> Floats:
        """Return the factor, up to `times`, by which existing cases let each verified cell grow."""
        room = np.array(self.calls) / np.maximum(self.test.checked, 1)
        return np.asarray(np.repeat(np.minimum(room, times), 2))

    @property
    def gain_from_verifying_all(self) -> float:
        """The share by which verifying every case would narrow the interval."""
        return 1 - self.width(self._growth_from_existing(math.inf)) / self.width()

    def limits(self, verified: Floats, judged: float) -> Limits:
        times = np.array([[judged, judged], verified[:2], verified[2:]])
        return corrected_limits(_PREVALENCE, self._cells * times, self.settings)

    def is_possible(self, verified: float, judged: float) -> bool:
        return self.test.cases * verified <= sum(self.calls) * judged

    @property
    def kinds(self) -> dict[str, tuple[int, int]]:
        return {"cases that test positive": (TP, FP), "cases that test negative": (FN, TN)}

    def best_to_verify(self) -> str | None:
        return super().best_to_verify() if all(self.test.unverified) else None


def _effective(table: Table, cell: int, level: float, times: float) -> tuple[float, float]:
    """Return a cell's effective hits and the cases of its class, for so many `times` the data."""
    hits, cases = table.effective((cell,), POSITIVES if cell in POSITIVES else NEGATIVES, level)
    return hits * times, cases * times


def _round_up(cases: float) -> int:
    """Round up to two significant digits."""
    step = 10 ** max(len(str(int(cases))) - 2, 0)
    return int(math.ceil(cases / step) * step)
