"""How many cases does the study need?"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sensspec.documents.model import Document, PlanChart
from sensspec.errors import InputError, listed, option
from sensspec.jobs.aims import Terms
from sensspec.jobs.cautions import unused
from sensspec.jobs.result import Result
from sensspec.jobs.rows import Row
from sensspec.jobs.wording import counted
from sensspec.jobs.writer import Writer
from sensspec.sources.loading import Input
from sensspec.stats import planning
from sensspec.stats.rounding import given_percent
from sensspec.tables.counts import checked_total
from sensspec.tables.settings import checked_choice, checked_share

_CLASS_OF = {"sensitivity": "positive", "specificity": "negative"}
_HALF_WIDTHS = {"wilson": planning.wilson_half_width, "buderer": planning.wald_half_width}
_EXACT = "exact-binomial"
_METHODS = {
    "wilson": "the width of Wilson's score interval, two-sided at {}",
    "buderer": "Buderer's (1996) normal approximation, two-sided at {}",
    _EXACT: "the power of the exact binomial test, one-sided at {}, for each measure on its own",
}


@dataclass(frozen=True)
class _Need:
    """The `cases` of one class, not rounded, that a measure with this `rate` needs."""

    measure: str
    rate: float
    share: float | None
    cases: float
    floor: float | None = None
    first: int | None = None


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SampleSize(Result):
    """The `positives` and `negatives` that a study needs; None for a class with no aim.

    `total` is how many cases to enrol to expect them at the prevalence, or without one their sum.
    """

    command = "sample-size"

    positives: int | None
    negatives: int | None
    total: int
    method: str
    _needs: tuple[_Need, ...]
    _target: float

    def _rows(self) -> Iterator[Row]:
        for name in ("positives", "negatives", "total"):
            yield {"measure": name, "value": getattr(self, name)}

    def _document(self) -> Document:
        writer, prevalence = Writer(self._terms, self.input), self._terms.prevalence
        rows = [
            (
                need.measure.capitalize(),
                given_percent(need.rate),
                f"within {100 * self._target:g} points"
                if need.floor is None
                else f"above {given_percent(need.floor)}, power {given_percent(self._target)}",
                counted(_whole(need.cases), _CLASS_OF[need.measure]),
            )
            for need in self._needs
        ]
        writer.grid(("", "Expected", "To show", "Needs"), rows, "lrlr")
        writer.methods.append(
            f"The size follows from {_METHODS[self.method].format(writer.level)}."
        )
        writer.say(writer.methods[0])
        for need in (need for need in self._needs if need.first not in (None, need.cases)):
            writer.say(
                f"{need.first:,} {_CLASS_OF[need.measure]}s reach this power too, but some larger "
                f"numbers do not; from {need.cases:,.0f} on, all do."
            )
        classes = listed(row[-1] for row in rows)
        if prevalence is None:
            finding = f"The study needs {classes}."
        else:
            finding = (
                f"The study needs {classes}: about {counted(self.total, 'case')} in all at a "
                f"prevalence of {given_percent(prevalence)}."
            )
            writer.say("That total gives these numbers on average; enrol until you have them.")
        writer.charts["plan"] = self._plan()
        return writer.document("Sample size", finding, self.warnings)

    def _plan(self) -> PlanChart:
        level, lines = self._terms.settings.level, {}
        totals = np.unique(
            np.linspace(self.total / 5, 2 * self.total, 200).round().astype(np.int64)
        )
        for need in self._needs:
            share = need.share or need.cases / self.total
            cases = np.maximum(totals * share, 1)
            if need.floor is None:
                line = [_HALF_WIDTHS[self.method](need.rate, n, level) for n in cases]
            else:
                whole = cases.round().astype(np.int64)
                line = planning.power_of(need.rate, need.floor, whole, 1 - level).tolist()
            lines[need.measure.capitalize()] = line
        label = "Power" if self.method == _EXACT else "Half-width of the interval"
        return PlanChart(label, totals.tolist(), lines, self.total, self._target)


def sample_size(
    *,
    sensitivity: float | None = None,
    specificity: float | None = None,
    prevalence: float | None = None,
    half_width: float | None = None,
    method: Literal["wilson", "buderer"] | None = None,
    min_sensitivity: float | None = None,
    min_specificity: float | None = None,
    power: float | None = None,
    level: float = 0.95,
) -> SampleSize:
    """Plan a study, from the `sensitivity` and `specificity` that you expect.

    Give `half_width` for intervals that narrow: Wilson's, or with `method="buderer"` the figure
    that papers quote. Or give a floor (`min_sensitivity`, `min_specificity`) to be shown by the
    exact binomial test, one-sided at `level`, with this `power` (0.8 by default).

    >>> plan = sample_size(sensitivity=0.9, prevalence=0.1, half_width=0.05, method="buderer")
    >>> plan.positives, plan.total
    (139, 1383)
    """
    terms = Terms.among(locals())
    given = {"sensitivity": sensitivity, "specificity": specificity}
    rates = {k: checked_share(k, v, ends=True) for k, v in given.items() if v is not None}
    prevalence, level = terms.prevalence, terms.settings.level
    shares = dict(zip(given, (prevalence, prevalence and 1 - prevalence), strict=True))
    if bool(terms.limits) == (half_width is not None) or not rates:
        raise InputError(
            f"Give the {option('sensitivity')} or {option('specificity')} that you expect, and one "
            f"aim: {option('half_width')}, or a floor such as {option('min_sensitivity')}."
        )
    if stray := "method" * bool(method and terms.limits) or "power" * bool(power and half_width):
        raise InputError(f"{option(stray)} does not apply to this aim. Drop it.")

    if half_width is None:
        how, target = _EXACT, checked_share("power", 0.8 if power is None else power)
        needs = [_to_show(x.measure, x.limit, rates, shares, target, level) for x in terms.limits]
    else:
        how = checked_choice("method", method or "wilson", _HALF_WIDTHS)
        target = checked_share("half_width", half_width)
        needs = [_to_narrow(k, rate, shares[k], target, level, how) for k, rate in rates.items()]
    cases = {need.measure: _whole(need.cases) for need in needs}
    totals = [_whole(need.cases / need.share) for need in needs if need.share]
    checked_total(max(totals, default=0))
    idle = sorted(rates.keys() - cases.keys())
    return SampleSize(
        positives=cases.get("sensitivity"),
        negatives=cases.get("specificity"),
        total=max(*totals, sum(cases.values())) if totals else sum(cases.values()),
        method=how,
        input=Input(0, 0, 0),
        warnings=tuple(unused(name, f"it has no floor, {option('min_' + name)}") for name in idle),
        _terms=terms,
        _needs=tuple(needs),
        _target=target,
    )


def _to_narrow(
    measure: str, rate: float, share: float | None, half_width: float, level: float, method: str
) -> _Need:
    if not 1e-6 <= half_width < 0.5:
        raise InputError(
            f"{option('half_width', half_width)} is out of range. Give 1e-6 up to 0.5."
        )
    if method == "buderer" and rate in (0, 1):
        raise InputError(f"Buderer's method fails at a {measure} of {rate:g}. Use Wilson's.")
    cases = planning.cases_for_width(lambda n: _HALF_WIDTHS[method](rate, n, level), half_width)
    return _Need(measure, rate, share, cases)


def _to_show(
    measure: str,
    floor: float,
    rates: dict[str, float],
    shares: dict[str, float | None],
    power: float,
    level: float,
) -> _Need:
    rate = rates.get(measure, math.nan)
    sizes = planning.cases_for_power(rate, floor, power, 1 - level) if rate > floor else None
    if sizes is None:
        raise InputError(
            f"No study can show {option(f'min_{measure}', floor)} unless the true value is higher. "
            f"Give the {option(measure)} that you expect, well above the floor."
        )
    return _Need(measure, rate, shares[measure], sizes[1], floor, sizes[0])


def _whole(cases: float) -> int:
    return math.ceil(cases * (1 - 1e-12))
