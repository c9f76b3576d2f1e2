"""A study's size in words, and as a chart."""

import numpy as np

from sensspec.errors import counted, listed
from sensspec.jobs.sample_size.result import EXACT, HALF_WIDTHS, SampleSize
from sensspec.output.model import Document, Medium, PlanChart
from sensspec.prose.writer import Writer
from sensspec.stats import planning
from sensspec.stats.rounding import given_percent

_CLASS_OF = {"sensitivity": "positive", "specificity": "negative"}
_METHODS = {
    "wilson": "the width of Wilson's score interval, two-sided at {}",
    "buderer": "Buderer's (1996) normal approximation, two-sided at {}",
    EXACT: "the power of the exact binomial test, one-sided at {}, for each measure on its own",
}


def describe(plan: SampleSize, medium: Medium) -> Document:
    writer, prevalence = Writer(plan._analysis, plan.input, medium), plan._analysis.prevalence
    rows = [
        (
            need.measure.capitalize(),
            given_percent(need.rate),
            f"within {100 * plan._target:g} points"
            if need.floor is None
            else f"above {given_percent(need.floor)}, power {given_percent(plan._target)}",
            counted(need.whole, _CLASS_OF[need.measure]),
        )
        for need in plan._needs
    ]
    writer.grid(("", "Expected", "To show", "Needs"), rows, "lrlr", title="Cases needed")
    writer.methods.append(f"The size follows from {_METHODS[plan.method].format(writer.level)}.")
    writer.say(None if writer.is_paper else writer.methods[0])
    for need in (need for need in plan._needs if need.first not in (None, need.cases)):
        writer.say(
            f"{need.first:,} {_CLASS_OF[need.measure]}s reach this power too, but some larger "
            f"numbers do not. Every number from {need.cases:,.0f} upward does."
        )
    classes, aims = listed(row[-1] for row in rows), _aims(plan)
    if prevalence is None:
        finding = f"To {aims}, the study needs {classes}."
    else:
        finding = (
            f"To {aims}, the study needs {classes}: about {counted(plan.total, 'case')} in all at "
            f"a prevalence of {given_percent(prevalence)}."
        )
        advice = "That total gives these numbers on average; enrol until you have them."
        writer.say(writer.aside(advice))
    writer.charts["plan"] = _chart(plan)
    return writer.document("Sample size", finding, plan.warnings)


def _aims(plan: SampleSize) -> str:
    """Say what the study is for, after the word "to"."""
    rates = [f"a {need.measure} of {given_percent(need.rate)}" for need in plan._needs]
    if plan.method != EXACT:
        return f"estimate {listed(rates)} to within {100 * plan._target:g} percentage points"
    claims = (
        f"{rate} is above {given_percent(need.floor or 0)}"
        for rate, need in zip(rates, plan._needs, strict=True)
    )
    return f"show that {listed(claims)}, with {given_percent(plan._target)} power"


def _chart(plan: SampleSize) -> PlanChart:
    level, lines = plan._analysis.settings.level, {}
    totals = np.unique(np.linspace(plan.total / 5, 2 * plan.total, 200).round().astype(np.int64))
    for need in plan._needs:
        share = need.share or need.cases / plan.total
        cases = np.maximum(totals * share, 1)
        if need.floor is None:
            line = [HALF_WIDTHS[plan.method](need.rate, n, level) for n in cases]
        else:
            whole = cases.round().astype(np.int64)
            line = planning.power_of(need.rate, need.floor, whole, 1 - level).tolist()
        lines[need.measure.capitalize()] = line
    label = "Power" if plan.method == EXACT else "Half-width of the interval"
    return PlanChart(label, totals.tolist(), lines, plan.total, plan._target)
