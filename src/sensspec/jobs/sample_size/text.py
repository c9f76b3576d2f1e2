"""A study's size in words, and as a chart."""

from collections.abc import Iterator, Mapping

import numpy as np

from sensspec.errors import counted, listed, option
from sensspec.inference.plans import CLASS_OF, HALF_WIDTHS, Need
from sensspec.jobs.sample_size.result import SampleSize, rounded_up
from sensspec.output.model import Document, Medium, PlanChart
from sensspec.prose.writer import Writer
from sensspec.stats.rounding import given_percent

_TITLES = {"sensitivity": "Sensitivity", "specificity": "Specificity", "auc": "AUC"}
_METHODS = {
    "wilson": "the width of Wilson's score interval, two-sided at {}",
    "buderer": "Buderer's (1996) normal approximation, two-sided at {}",
    "exact-binomial": (
        "the power of the exact binomial test, one-sided at {}, for each measure on its own"
    ),
    "tango": "the power of Tango's score test for paired data (Tango 1998), {1}-sided at {0}",
    "miettinen-nurminen": (
        "the power of the score test of Miettinen and Nurminen (1985), {1}-sided at {0}"
    ),
    "hanley-mcneil": (
        "the limits of the AUC, {1}-sided at {0}, with the variance of Hanley and McNeil (1982)"
    ),
}


def describe(plan: SampleSize, medium: Medium) -> Document:
    writer, options = Writer(plan._analysis, plan.input, medium), plan._options
    rows = [
        (_TITLES[x.measure], _value(x, x.expected), _to_show(plan, x), _classes(x.cases, x.shares))
        for x in plan._needs
    ]
    head = "Needs, after losses" if options.dropout else "Needs"
    writer.grid(("", "Expected", "To show", head), rows, "lrlr", title="Cases needed")
    sides = "one" if options.margin or plan._analysis.limits else "two"
    used = ("hanley-mcneil" if x.measure == "auc" else plan.method for x in plan._needs)
    methods = listed(_METHODS[each].format(writer.level, sides) for each in dict.fromkeys(used))
    writer.methods.append(f"The size follows from {methods}.")
    writer.methods += _assumptions(plan)
    writer.say(*(() if writer.is_paper else writer.methods))
    for need in (need for need in plan._needs if need.first not in (None, need.cases)):
        writer.say(
            f"{need.first:,} {CLASS_OF[need.measure]}s reach this power too, but some larger "
            f"numbers do not. Every number from {need.cases:,.0f} upward does."
        )
    if _is_comparison(plan):
        writer.say(writer.advice(_how_to_analyse(plan)))
    sizes = {"positive": plan.positives, "negative": plan.negatives}
    needed = listed(counted(size, side) for side, size in sizes.items() if size)
    is_doubled = _is_comparison(plan) and options.disagree is None
    finding = f"To {_aims(plan)}, the study needs {needed}{' for each test' * is_doubled}"
    if options.dropout:
        finding += f", to allow for losses of {given_percent(options.dropout)}"
    if prevalence := plan._analysis.prevalence:
        total = counted(plan.total, "case")
        finding += f": about {total} in all at a prevalence of {given_percent(prevalence)}"
        advice = "That total gives these numbers on average; enrol until you have them."
        writer.say(writer.aside(advice))
    writer.charts["plan"] = _chart(plan)
    return writer.document("Sample size", f"{finding}.", plan.warnings)


def _is_comparison(plan: SampleSize) -> bool:
    return plan.method in ("tango", "miettinen-nurminen")


def _value(need: Need, value: float) -> str:
    return f"{value:g}" if need.measure == "auc" else given_percent(value)


def _amount(need: Need, value: float, unit: str = "points") -> str:
    return f"{value:g}" if need.measure == "auc" else f"{100 * value:g} {unit}"


def _classes(cases: float, shares: Mapping[str, float]) -> str:
    return listed(counted(rounded_up(cases * share), side) for side, share in shares.items())


def _against(plan: SampleSize, need: Need) -> str:
    other = plan._options.against
    rate, margin = given_percent(need.expected if other is None else other), plan._options.margin
    if isinstance(margin, int | float) and margin:
        return f"non-inferior to {rate} within {_amount(need, margin)}"
    return f"higher than {rate}"


def _to_show(plan: SampleSize, need: Need) -> str:
    if plan._options.half_width is not None:
        return f"within {_amount(need, plan._target)}"
    aim = _against(plan, need) if need.floor is None else f"above {_value(need, need.floor)}"
    return f"{aim}, power {given_percent(plan._target)}"


def _assumptions(plan: SampleSize) -> Iterator[str]:
    options, first = plan._options, plan._needs[0]
    if options.disagree is not None:
        share, side = given_percent(options.disagree), CLASS_OF[first.measure]
        yield f"Both tests are run on the same cases, and differ on {share} of the {side}s."
    elif _is_comparison(plan):
        yield "Each test is run on cases of its own."
    if plan._analysis.prevalence is None and any(x.measure == "auc" for x in plan._needs):
        yield "The two classes are taken to be of one size."
    if options.dropout:
        yield f"The numbers to enrol allow for random losses of {given_percent(options.dropout)}."


def _how_to_analyse(plan: SampleSize) -> str:
    measure, margin = plan._needs[0].measure, plan._options.margin
    flag = option("margin", {measure: margin}, typed=f"{measure}={margin}")
    text = f"To analyse it, use compare with {flag if margin else option('priority', measure)}"
    text += ", and give the other test first." if margin else "."
    if plan._options.disagree is None:
        text += f" Running both tests on the same cases needs fewer: give {option('disagree')}."
    return text


def _aims(plan: SampleSize) -> str:
    """Say what the study is for, after the word "to"."""
    needs = plan._needs
    rates = [
        f"{'an AUC' if x.measure == 'auc' else 'a ' + x.measure} of {_value(x, x.expected)}"
        for x in needs
    ]
    if plan._options.half_width is not None:
        width = _amount(needs[-1], plan._target, "percentage points")
        return f"estimate {listed(rates)} to within {width}"
    claims = (
        f"{rate} is {_against(plan, x) if x.floor is None else 'above ' + _value(x, x.floor)}"
        for rate, x in zip(rates, needs, strict=True)
    )
    return f"show that {listed(claims)}, with {given_percent(plan._target)} power"


def _chart(plan: SampleSize) -> PlanChart:
    lines, options, prevalence = {}, plan._options, plan._analysis.prevalence
    points = 200 if plan.method in (*HALF_WIDTHS, "exact-binomial") else 40
    totals = np.unique(np.linspace(plan.total / 5, 2 * plan.total, points).round().astype(np.int64))
    analysed = (1 - (options.dropout or 0)) / (1 + (_is_comparison(plan) and not options.disagree))
    for need in plan._needs:
        share = need.cases / plan.total
        if prevalence and need.measure != "auc":
            share = analysed * (prevalence if need.measure == "sensitivity" else 1 - prevalence)
        elif prevalence:
            share = analysed
        lines[_TITLES[need.measure]] = [need.at(x) for x in np.maximum(totals * share, 1).tolist()]
    label = "Power" if options.half_width is None else "Half-width of the interval"
    return PlanChart(label, totals.tolist(), lines, plan.total, plan._target)
