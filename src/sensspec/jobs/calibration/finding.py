"""Which way a model's probabilities err, as far as their intervals show it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sensspec.counts.risks import Risks
from sensspec.errors import counted, listed
from sensspec.jobs.calibration.result import Calibrated
from sensspec.measures.catalogue import OF_RISKS
from sensspec.measures.risk_figures import certain_and_wrong
from sensspec.stats.distributions import Limits
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import given_percent, number

RATIO, SLOPE = OF_RISKS["observed_expected"], OF_RISKS["calibration_slope"]
ENOUGH_EVENTS = 100  # of each outcome, to say that nothing is amiss
_ENOUGH_FOR_A_SLOPE, _SLIGHT = 10, 1.1
_SHAPES = {
    "too extreme": "the high ones are too high and the low ones too low",
    "too moderate": "the high ones are too low and the low ones too high",
}
_REVERSED = "the wrong way round"


def _fewest(risks: Risks) -> float:
    """The effective size of the smaller class."""
    return min(side.effective_cases if side.cases else 0 for side in risks.classes)


def _side(found: Estimate, above: str, below: str) -> str | None:
    if not (found.lower > 1 or found.upper < 1):
        return None
    slightly = "slightly " if found.lower > 1 / _SLIGHT and found.upper < _SLIGHT else ""
    return slightly + (above if found.lower > 1 else below)


def faults(risks: Risks, ratio: Estimate, slope: Estimate) -> tuple[str | None, str | None]:
    """What is shown of the level of the risks, and of their spread."""
    level = _side(ratio, "too low", "too high")
    if _fewest(risks) < _ENOUGH_FOR_A_SLOPE:
        return level, None
    return level, _REVERSED if slope.upper < 0 else _side(slope, "too moderate", "too extreme")


def share(value: float) -> str:
    """With three digits, however rare."""
    return given_percent(float(f"{value:.3g}") if value < 0.999 else round(value, 6))


def events(risks: Risks) -> str:
    if risks.sample.weight is not None:
        return f"{share(risks.observed)} have the event where {share(risks.expected)} were expected"
    observed, expected = risks.classes[0].cases, risks.expected * risks.total
    digits = 1 if expected < 20 or round(expected) == observed != expected else 0
    return f"{counted(observed, 'event')} where {expected:,.{digits}f} were expected"


def _span(found: Estimate) -> str:
    digits = next((n for n in range(2, 6) if round(found.lower, n) != round(found.upper, n)), 2)
    return f"{found.lower:,.{digits}f} to {found.upper:,.{digits}f}"


def verdict(model: Calibrated) -> str:
    """A sentence or two on a model that has risks."""
    risks, found = model._risks, model.measures
    assert risks is not None
    ratio, slope = found.observed_expected, found.calibration_slope
    level, spread = faults(risks, ratio, slope)
    if math.isnan(ratio.lower):
        return f"Calibration cannot be judged, as {ratio.note}: {events(risks)}."
    if spread == _REVERSED:
        return f"Risks are {spread}: higher ones go with fewer events. Check the positive label."
    sentences = [f"Risks are {level}: {events(risks)}."] if level else []
    if spread:
        shape = f"{spread} (slope {number(slope.value)})"
        meaning = _SHAPES[spread.removeprefix("slightly ")]
        sentences.append(f"They are also {shape}." if level else f"Risks are {shape}: {meaning}.")
    if sentences:
        return " ".join(sentences)
    if wrong := certain_and_wrong(risks):
        return f"Risks are too sure: one of exactly 0 or 1 is wrong in {counted(wrong, 'case')}."
    allowed = f"{_span(ratio)} times the expected events"
    if _fewest(risks) < ENOUGH_EVENTS:
        event, sizes = "event", [side.cases for side in risks.classes]
        few = counted(min(sizes), event if sizes[0] <= sizes[1] else "non-event")
        few += f", which count as {_fewest(risks):.0f}" if min(sizes) >= ENOUGH_EVENTS else ""
        return f"Calibration cannot be judged on {few}: the data allow {allowed}."
    if (intercept := found.calibration_intercept).lower > 0 or intercept.upper < 0:
        return f"Risks may be too {'low' if intercept.lower > 0 else 'high'}: {events(risks)}."
    if found.ici.lower > 0 or found.ece.lower > 0:
        return f"Risks are off in part of their range, though not in total: {events(risks)}."
    allowed += "" if math.isnan(slope.lower) else f", and a slope of {_span(slope)}"
    return f"Risks are not shown to be off: {events(risks)}. The data allow {allowed}."


def verdicts(models: Mapping[str, Calibrated], kind: str, *, adjust: bool) -> str:
    """For many groups, classes or models, by their names in prose.

    If it must `adjust`, the risk of a false finding is split among them and the two measures.
    """
    off: dict[str, list[str]] = {}
    few, judged = list[str](), list[str]()
    for name, model in models.items():
        if (risks := model._risks) is None:
            continue
        settings = model._terms.settings
        if adjust:
            settings = replace(settings, level=1 - (1 - settings.level) / 2 / len(models))
        found = list(
            filter(None, faults(risks, *(m.estimated(risks, settings) for m in (RATIO, SLOPE))))
        )
        for fault in found:
            off.setdefault(fault, []).append(name)
        if not found:
            (few if _fewest(risks) < ENOUGH_EVENTS else judged).append(name)
    said = (f"{fault} for {listed(names, most=3)}" for fault, names in off.items())
    sentences = [f"Risks are {'; '.join(said)}."] if off else []
    if judged and not off:
        sentences.append(f"In no {kind} are the level or the slope of the risks shown to be off.")
    if few:
        which = listed(few, most=3) if len(few) < len(models) else f"any {kind}"
        sentences.append(f"There are too few events to judge {which}.")
    return " ".join(sentences)


def _longest(ranges: Sequence[Limits]) -> str:
    low, high = max(ranges, key=lambda ends: ends[1] / (1 - ends[1]) * (1 - ends[0]) / ends[0])
    span = f"from {given_percent(low)} to {given_percent(high)}"
    return f"at {given_percent(low)}" if low == high else span


def usefulness(model: Calibrated) -> str:
    best, sure = model.useful.in_sample, model.useful.established
    both = "both treating everyone and treating no one"
    if not best:
        return f"At no threshold does acting on it beat {both}."
    others = ", and at some others" if len(best) > 1 else ""
    found = f"In this sample, acting on it beats {both} for thresholds {_longest(best)}{others}"
    if not sure:
        return f"{found}; but that may be chance."
    return f"{found}; beyond chance, {_longest(sure)}."
