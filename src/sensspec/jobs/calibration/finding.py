"""Which way a model's probabilities err, as far as their intervals show it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sensspec.counts.risks import Risks
from sensspec.errors import counted, listed, option
from sensspec.jobs.calibration.result import Calibrated
from sensspec.measures.calibration_curve import BINS, CalibrationPoint, binned_points
from sensspec.measures.catalogue import OF_RISKS
from sensspec.measures.risk_figures import certain_and_wrong
from sensspec.stats.distributions import Limits
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import given_percent, number

RATIO, SLOPE = OF_RISKS["observed_expected"], OF_RISKS["calibration_slope"]
ENOUGH_EVENTS = 100  # of each outcome, to say that nothing is amiss
_ENOUGH_FOR_A_SLOPE, _SLIGHT, _FAR_TOO_LOW = 10, 1.1, 2
_SHAPES = {
    "too extreme": "the high ones are too high and the low ones too low",
    "too moderate": "the high ones are too low and the low ones too high",
}
_REVERSED = "the wrong way round"


def _fewest(risks: Risks) -> float:
    """The effective size of the smaller class."""
    return min(side.effective_cases if side.cases else 0 for side in risks.classes)


def _side(found: Estimate, above: str, below: str, *, may_be_slight: bool = True) -> str | None:
    if not (found.lower > 1 or found.upper < 1):
        return None
    is_slight = may_be_slight and found.lower > 1 / _SLIGHT and found.upper < _SLIGHT
    return f"{'slightly ' if is_slight else ''}{above if found.lower > 1 else below}"


def faults(model: Calibrated, among: int = 1) -> tuple[str | None, str | None]:
    """What is shown of the level of the risks and of their spread, if `among` so many claims."""
    risks, settings = model._risks, model._terms.settings
    assert risks is not None
    settings = replace(settings, level=1 - (1 - settings.level) / among)
    ratio, slope = (each.estimated(risks, settings) for each in (RATIO, SLOPE))
    # Where most cases have the event, a ratio near 1 can hide twice the expected non-events.
    seen, expected = 1 - risks.observed, 1 - risks.expected
    is_near = max(seen, expected) < _SLIGHT * min(seen, expected)
    level = _side(ratio, "too low", "too high", may_be_slight=is_near)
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
    """A sentence or two on a model that has risks. Two measures share the risk of a false claim."""
    risks, found = model._risks, model.measures
    assert risks is not None
    if math.isnan(found.observed_expected.lower):
        return f"Calibration cannot be judged, as {found.observed_expected.note}: {events(risks)}."
    verb, (level, spread) = "are", faults(model, among=2)
    if not (level or spread):
        verb, (level, spread) = "may be", faults(model)
    if spread == _REVERSED:
        return f"Risks {verb} {spread}: higher ones go with fewer events. Check the positive label."
    sentences = []
    exception = _against_the_level(model, level) if level else None
    if level:
        overall = " overall" if spread or exception else ""
        sentences.append(f"Risks {verb} {level}{overall}: {events(risks)}.")
    if spread:
        shape = f"{spread} (slope {number(found.calibration_slope.value)})"
        meaning = _SHAPES[spread.removeprefix("slightly ")]
        sentences.append(
            f"They {verb} {shape} too." if level else f"Risks {verb} {shape}: {meaning}."
        )
    sentences += [exception] if exception else []
    if found.observed_expected.lower > _FAR_TOO_LOW and risks.sample.weight is None:
        sentences.append(f"If the negatives were down-sampled, give {option('prevalence')}.")
    sentences = sentences or [_with_no_fault(model, risks)]
    if wrong := certain_and_wrong(risks):  # a few cases do not speak for the model as a whole
        sentences.append(f"A risk of exactly 0 or 1 is wrong in {counted(wrong, 'case')}.")
    return " ".join(sentences)


def _against_the_level(model: Calibrated, level: str) -> str | None:
    """Name the bin whose risks are most surely off in the other direction than the total."""
    assert model._risks is not None
    settings, too_low = model._terms.settings, level.endswith("too high")
    settings = replace(settings, level=1 - 2 * (1 - settings.level) / BINS)

    def excess(point: CalibrationPoint) -> float:
        seen = point.observed
        return seen.lower - point.predicted if too_low else point.predicted - seen.upper

    points = (each for each in binned_points(model._risks, settings) if excess(each) > 0)
    if (worst := max(points, key=excess, default=None)) is None:
        return None
    return (
        f"But risks of about {share(round(worst.predicted, 12))} are too "
        f"{'low' if too_low else 'high'}: {share(worst.observed.value)} of those cases have the "
        "event."
    )


def too_few(risks: Risks, kinds: tuple[str, str] = ("event", "non-event")) -> str | None:
    """The cases of the smaller class in words, if they are too few to say that nothing is amiss."""
    if _fewest(risks) >= ENOUGH_EVENTS:
        return None
    sizes = [side.cases for side in risks.classes]
    few = counted(min(sizes), kinds[sizes[0] > sizes[1]])
    return f"{few}, which count as {_fewest(risks):.0f}" if min(sizes) >= ENOUGH_EVENTS else few


def _with_no_fault(model: Calibrated, risks: Risks) -> str:
    found, settings = model.measures, model._terms.settings
    allowed = f"{_span(found.observed_expected)} times the expected events"
    if few := too_few(risks):
        return f"Calibration cannot be judged on {few}: the data allow {allowed}."
    settings = replace(settings, level=1 - (1 - settings.level) / 4)
    if any(OF_RISKS[name].estimated(risks, settings).lower > 0 for name in ("ici", "ece")):
        return f"Risks are off in part of their range, though not in total: {events(risks)}."
    if (intercept := found.calibration_intercept).lower > 0 or intercept.upper < 0:
        return f"Risks may be too {'low' if intercept.lower > 0 else 'high'}: {events(risks)}."
    if not math.isnan(found.calibration_slope.lower):
        allowed += f", and a slope of {_span(found.calibration_slope)}"
    return f"Risks are not shown to be off: {events(risks)}. The data allow {allowed}."


def top_label_verdict(model: Calibrated) -> str:
    risks, (level, spread) = model._risks, faults(model)
    assert risks is not None
    right, score = share(risks.observed), share(risks.expected)
    said = f"it is right {right} of the time, at a mean score of {score}"
    if level:
        return f"The top label is {level.replace('high', 'sure').replace('low', 'unsure')}: {said}."
    if spread or certain_and_wrong(risks) or model.measures.ece.lower > 0:
        return f"The top label's scores are off in part of their range, though in total {said}."
    if few := too_few(risks, ("right call", "error")):
        return f"The top label's scores cannot be judged on {few}: {said}."
    return f"The top label is not shown to be too sure or unsure: {said}."


def verdicts(models: Mapping[str, Calibrated], kind: str, *, adjust: bool) -> str:
    """For many groups, classes or models, by their names in prose.

    If it must `adjust`, the risk of a false finding is split among them too.
    """
    off: dict[str, list[str]] = {}
    few, judged = list[str](), list[str]()
    for name, model in models.items():
        if (risks := model._risks) is None:
            continue
        found = list(filter(None, faults(model, among=2 * (len(models) if adjust else 1))))
        found += ["exactly 0 or 1 and yet wrong"] if certain_and_wrong(risks) else []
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
