"""The sample-size job."""

import math
from collections.abc import Mapping
from typing import Literal

from sensspec.data.evidence import Input
from sensspec.errors import InputError, option
from sensspec.inference import plans
from sensspec.inference.analysis import AnalysisSettings, Limit
from sensspec.inference.plans import CLASS_OF, Need
from sensspec.jobs.sample_size.result import SampleSize, rounded_up
from sensspec.jobs.sample_size.text import describe
from sensspec.options import Options
from sensspec.prose.cautions import unused
from sensspec.stats.rounding import percent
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
    auc: float | None = None,
    min_auc: float | None = None,
    against: float | None = None,
    disagree: float | None = None,
    margin: float | Mapping[str, float] | None = None,
    power: float | None = None,
    dropout: float | None = None,
    level: float = 0.95,
    title: str | None = None,
) -> SampleSize:
    """Plan a study, from the `sensitivity` and `specificity` that you expect.

    Give `half_width` for intervals that narrow: Wilson's, or with `method="buderer"` the number
    that papers quote. Or give a floor (`min_sensitivity`, `min_specificity`) to be shown by the
    exact binomial test, one-sided at `level`, with this `power` (0.8 by default). An `auc` takes a
    `half_width` or `min_auc` alike. To compare two tests in one rate, give the other's as
    `against`; with `disagree` if they share their cases, and `margin` for non-inferiority.

    Args:
        sensitivity: The sensitivity that is known or expected.
        specificity: The specificity that is known or expected.
        prevalence: The share of positive cases where the test will be used.
        half_width: Half the width of the interval that you want.
        method: For a half-width: "wilson" (the default) or "buderer".
        min_sensitivity: The lowest sensitivity that you accept.
        min_specificity: The lowest specificity that you accept.
        auc: The AUC that is expected.
        min_auc: The lowest area under the ROC curve that you accept.
        against: The sensitivity, or the specificity, that is expected of the other test.
        disagree: If both tests are run on the same cases: the share on which they differ.
        margin: How far sensitivity and specificity may fall; or a mapping of any measures to
            margins: {"auc": 0.01}.
        power: The chance that the study shows what it is meant to; 0.8 by default.
        dropout: The share of the cases that will be lost.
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
    given = {name: getattr(options, name) for name in ("sensitivity", "specificity", "auc")}
    expected = {name: value for name, value in given.items() if value is not None}
    is_comparison = bool({"against", "disagree", "margin"} & {*options.given})
    _check_aim(
        options, expected, aims=bool(analysis.limits) + (half_width is not None) + is_comparison
    )
    target = options.half_width or options.power or 0.8
    if is_comparison:
        how, needs = (
            "tango" if disagree else "miettinen-nurminen",
            [_for_two(options, expected, target)],
        )
    elif options.half_width is None:
        how = "exact-binomial" if auc is None or len(analysis.limits) > 1 else "hanley-mcneil"
        needs = [_for_floor(limit, expected, analysis, target) for limit in analysis.limits]
    else:
        how = "hanley-mcneil" if list(expected) == ["auc"] else method or "wilson"
        needs = [
            _for_width(*each, analysis, target, method or "wilson") for each in expected.items()
        ]
    kept, samples = 1 - (options.dropout or 0), 1 + (is_comparison and disagree is None)
    sizes = {
        side: max(x.cases * x.shares.get(side, 0) for x in needs) / kept
        for side in CLASS_OF.values()
    }
    total = sum(map(rounded_up, sizes.values()))
    if share := analysis.prevalence:
        total = max(
            total, rounded_up(max(sizes["positive"] / share, sizes["negative"] / (1 - share)))
        )
    checked_total(total)
    idle = sorted(expected.keys() - {need.measure for need in needs})
    return SampleSize(
        positives=rounded_up(sizes["positive"]) or None,
        negatives=rounded_up(sizes["negative"]) or None,
        total=samples * total,
        method=how,
        input=Input(0, 0, 0),
        warnings=tuple(unused(name, f"it has no floor, {option('min_' + name)}") for name in idle),
        _describe=describe,
        _title=title,
        _analysis=analysis,
        _needs=tuple(needs),
        _target=target,
        _options=options,
    )


def _check_aim(options: Options, expected: Mapping[str, float], *, aims: int) -> None:
    if aims != 1 or not expected:
        raise InputError(
            f"Give the {option('sensitivity')}, {option('specificity')} or {option('auc')} that "
            f"you expect, and one aim: {option('half_width')}, a minimum such as "
            f"{option('min_sensitivity')}, or another test's rate as {option('against')}."
        )
    is_of_rate = options.half_width is not None and list(expected) != ["auc"]
    for stray, applies in ("method", is_of_rate), ("power", options.half_width is None):
        if stray in options.given and not applies:
            raise InputError(f"{option(stray)} does not apply to this aim. Drop it.")
    if options.dropout == 1:
        raise InputError(f"With {option('dropout', 1)}, no case is left. Give a smaller share.")
    if options.level <= 0.5 and (options.margin or options.min_auc is not None):
        raise InputError(f"Here {option('level')} is one-sided. Give one above 0.5.")


def _for_width(
    measure: str, value: float, analysis: AnalysisSettings, half_width: float, method: str
) -> Need:
    level = analysis.settings.level
    if not 1e-6 <= half_width < 0.5:
        raise InputError(
            f"{option('half_width', half_width)} is out of range. Give 1e-6 up to 0.5."
        )
    if method == "buderer" and value in (0, 1):
        raise InputError(f"Buderer's method fails at a {measure} of {value:g}. Use Wilson's.")
    if measure != "auc":
        return plans.for_width(measure, value, half_width, level, method)
    if found := plans.for_auc(value, analysis.prevalence or 0.5, None, half_width, level):
        return found
    raise InputError(f"No study is large enough for that {option('half_width')}. Give a wider one.")


def _for_floor(
    limit: Limit, expected: Mapping[str, float], analysis: AnalysisSettings, power: float
) -> Need:
    measure, floor, level = limit.name, limit.limit, analysis.settings.level
    value = expected.get(measure, math.nan)
    if measure == "auc":
        found = plans.for_auc(value, analysis.prevalence or 0.5, floor, power, level)
    else:
        found = plans.for_floor(measure, value, floor, power, level)
    if found is None:
        raise InputError(
            f"No study can show {option(f'min_{measure}', floor)} unless the true value is higher. "
            f"Give the {option(measure)} that you expect, well above the minimum."
        )
    return found


def _for_two(options: Options, expected: Mapping[str, float], power: float) -> Need:
    if len(expected) > 1 or "auc" in expected:
        raise InputError(
            f"Two tests are compared in one rate at a time. Give {option('sensitivity')} or "
            f"{option('specificity')} alone, and then plan for the other."
        )
    ((measure, rate),) = expected.items()
    against, margin = rate if options.against is None else options.against, options.margin or 0.0
    if isinstance(margin, Mapping) or margin >= 1:
        raise InputError(f"Here {option('margin')} is one number under 1, such as 0.05.")
    least, most = abs(rate - against), min(rate + against, 2 - rate - against)
    if options.disagree is not None and not least - 1e-9 <= options.disagree <= most + 1e-9:
        raise InputError(
            f"Tests with these rates differ on {percent(least)} to {percent(most)} of the "
            f"{CLASS_OF[measure]}s. Give a {option('disagree')} in that range."
        )
    found = plans.for_two_tests(
        measure, (rate, against), options.disagree, margin, power, options.level
    )
    if found is None:
        raise InputError(
            f"No study can show that, unless the {option(measure)} that you expect is well above "
            f"{option('against')}, less any {option('margin')} of non-inferiority."
        )
    return found
