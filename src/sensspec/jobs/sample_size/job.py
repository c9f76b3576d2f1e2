"""The sample-size job."""

import math
from typing import Literal

from sensspec.data.evidence import Input
from sensspec.errors import InputError, option
from sensspec.inference.analysis import AnalysisSettings
from sensspec.jobs.sample_size.result import EXACT, HALF_WIDTHS, Need, SampleSize, rounded_up
from sensspec.jobs.sample_size.text import describe
from sensspec.options import Options
from sensspec.prose.cautions import unused
from sensspec.stats import planning
from sensspec.values.checks import checked_total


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
    title: str | None = None,
) -> SampleSize:
    """Plan a study, from the `sensitivity` and `specificity` that you expect.

    Give `half_width` for intervals that narrow: Wilson's, or with `method="buderer"` the number
    that papers quote. Or give a floor (`min_sensitivity`, `min_specificity`) to be shown by the
    exact binomial test, one-sided at `level`, with this `power` (0.8 by default).

    Args:
        sensitivity: The sensitivity that is known or expected.
        specificity: The specificity that is known or expected.
        prevalence: The share of positive cases where the test will be used.
        half_width: Half the width of the interval that you want.
        method: For a half-width: "wilson" (the default) or "buderer".
        min_sensitivity: The lowest sensitivity that you accept.
        min_specificity: The lowest specificity that you accept.
        power: The chance that the study shows the minimum to be met; 0.8 by default.
        level: The confidence level.
        title: The title to print.

    Returns:
        A `SampleSize`, with the `positives`, `negatives` and `total` that are needed.

    Raises:
        InputError: The input cannot be used. The message gives the fault and the fix.

    >>> plan = sample_size(sensitivity=0.9, prevalence=0.1, half_width=0.05, method="buderer")
    >>> plan.positives, plan.total
    (139, 1383)
    """
    options = Options(**locals())
    analysis = AnalysisSettings.of(options)
    given = {"sensitivity": options.sensitivity, "specificity": options.specificity}
    rates = {name: rate for name, rate in given.items() if rate is not None}
    prevalence, level = analysis.prevalence, analysis.settings.level
    shares = dict(zip(given, (prevalence, prevalence and 1 - prevalence), strict=True))
    if bool(analysis.limits) == (half_width is not None) or not rates:
        raise InputError(
            f"Give the {option('sensitivity')} or {option('specificity')} that you expect, and one "
            f"aim: {option('half_width')}, or a minimum such as {option('min_sensitivity')}."
        )
    if (stray := "method" if analysis.limits else "power") in options.given:
        raise InputError(f"{option(stray)} does not apply to this aim. Drop it.")

    if options.half_width is None:
        how, target = EXACT, options.power or 0.8
        needs = [
            _size_for_power(x.name, x.limit, rates, shares, target, level) for x in analysis.limits
        ]
    else:
        how, target = method or "wilson", options.half_width
        needs = [
            _size_for_precision(k, rate, shares[k], target, level, how) for k, rate in rates.items()
        ]
    cases = {need.measure: rounded_up(need.cases) for need in needs}
    totals = [rounded_up(need.cases / need.share) for need in needs if need.share]
    checked_total(max(totals, default=0))
    idle = sorted(rates.keys() - cases.keys())
    return SampleSize(
        positives=cases.get("sensitivity"),
        negatives=cases.get("specificity"),
        total=max(*totals, sum(cases.values())) if totals else sum(cases.values()),
        method=how,
        input=Input(0, 0, 0),
        warnings=tuple(unused(name, f"it has no floor, {option('min_' + name)}") for name in idle),
        _describe=describe,
        _title=title,
        _analysis=analysis,
        _needs=tuple(needs),
        _target=target,
    )


def _size_for_precision(
    measure: str, rate: float, share: float | None, half_width: float, level: float, method: str
) -> Need:
    if not 1e-6 <= half_width < 0.5:
        raise InputError(
            f"{option('half_width', half_width)} is out of range. Give 1e-6 up to 0.5."
        )
    if method == "buderer" and rate in (0, 1):
        raise InputError(f"Buderer's method fails at a {measure} of {rate:g}. Use Wilson's.")
    cases = planning.cases_for_width(lambda n: HALF_WIDTHS[method](rate, n, level), half_width)
    return Need(measure, rate, share, cases)


def _size_for_power(
    measure: str,
    floor: float,
    rates: dict[str, float],
    shares: dict[str, float | None],
    power: float,
    level: float,
) -> Need:
    rate = rates.get(measure, math.nan)
    sizes = planning.cases_for_power(rate, floor, power, 1 - level) if rate > floor else None
    if sizes is None:
        raise InputError(
            f"No study can show {option(f'min_{measure}', floor)} unless the true value is higher. "
            f"Give the {option(measure)} that you expect, well above the minimum."
        )
    return Need(measure, rate, shares[measure], sizes[1], floor, sizes[0])
