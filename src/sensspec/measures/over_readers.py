"""The AUC and the rates as means over readers, and what those rates imply at a prevalence."""

import math
from dataclasses import replace
from itertools import compress

import numpy as np

from sensspec.counts.models import OverReaders, Readers, ReadersOfClasses, ReadersPair
from sensspec.counts.table import EVERYONE, FP, NEGATIVES, POSITIVES, TN, TP, cell_of
from sensspec.design.readers import Mean, Reading
from sensspec.measures.formula import Formula, share_of_class
from sensspec.measures.settings import Settings
from sensspec.measures.table_intervals import predictive_value
from sensspec.measures.unseen import Unseen
from sensspec.stats.auc import auc_statistic
from sensspec.stats.differences import mover_limits
from sensspec.stats.distributions import Floats, expit, logit, two_sided_p
from sensspec.stats.estimate import Estimate, Statistic
from sensspec.stats.proportions import wilson


def follows_from_rates(formula: Formula) -> bool:
    """Whether the mean rates give this measure at a stated prevalence."""
    return formula.is_predictive or formula.hits == (TP, FP)


def _statistics(rate: Formula | None, model: OverReaders) -> list[Statistic]:
    """Return each reader's value of a rate, or with no rate the AUC.

    Over several classes, accuracy is the share of cases that are right. Any other rate is its macro
    average, which a reader has only if it is defined in every class.
    """
    if isinstance(model, ReadersOfClasses):
        assert rate is not None
        if rate.within == EVERYONE:
            return _statistics(share_of_class(TP), model.right)
        base = rate.of_matrix if isinstance(rate.of_matrix, Formula) else rate
        by_class = (_statistics(base, each) for each in _classes_with_cases(model))
        return [Statistic.mean(own) for own in zip(*by_class, strict=True)]

    def of_reader(index: int, reading: Reading) -> Statistic:
        truth, mass = reading.truth, reading.sample.mass
        if rate is not None:
            assert model.flagged is not None
            return rate.statistic(cell_of(truth, model.flagged[index]), mass)
        assert model.scores is not None
        if truth.all() or not truth.any():
            return Statistic(math.nan, np.zeros(len(truth)))
        return auc_statistic(model.scores[index], truth, mass)

    return [of_reader(*each) for each in enumerate(model.design.readings)]


def _classes_with_cases(model: ReadersOfClasses) -> list[Readers]:
    return list(compress(model.by_class.values(), model.cases.has_cases))


def cells_at_mean_rates(model: Readers) -> Floats:
    """Return the masses of the four cells for a reader who has the mean rates."""
    rates = [model.design.mean(_statistics(share_of_class(x), model)).value for x in range(4)]
    return np.asarray(np.nan_to_num(rates) * np.tile(model.cases.masses[[TP, TN]], 2))


def _cases_of_a_reader(rate: Formula | None, model: OverReaders) -> float:
    """Return the effective number of cases on which one reader's value rests, on average."""
    if isinstance(model, ReadersOfClasses):
        everyone = _cases_of_a_reader(share_of_class(TP), model.right)
        if rate is None or rate.within in (EVERYONE, NEGATIVES):
            return everyone
        each = [_cases_of_a_reader(share_of_class(TP), x) for x in _classes_with_cases(model)]
        return len(each) ** 2 / sum(1 / size for size in each)

    def size(reading: Reading) -> float:
        sides = {POSITIVES: reading.truth, NEGATIVES: ~reading.truth}
        own = sides.values() if rate is None else [sides[rate.within]]  # type: ignore[index]
        return min(reading.sample.kish_size(side) if side.any() else 0.0 for side in own)

    return float(np.mean([*filter(None, map(size, model.design.readings))]))


def _without_interval(mean: Mean, model: OverReaders, level: float) -> Estimate:
    notes = [f"{some} {model.design.noun} has the cases for it" for some in ("no", "only one")]
    unit = "cluster" if model.design.are_clusters else "case"
    note = notes[mean.readers] if mean.readers < 2 else f"it rests on one {unit}"
    return Estimate(mean.value, level=level, note=note)


def _note_on_left_out(mean: Mean, model: OverReaders) -> str | None:
    lacking = len(model.each) - mean.readers
    note = f"leaves out {lacking} of {len(model.each)} {model.design.noun}s, for lack of cases"
    return note if lacking else None


def _margin(mean: Mean, settings: Settings, method: str) -> tuple[float, str]:
    """Return the margin of error and its method.

    A few readers can agree by chance so closely that the published margin is under that of wholly
    independent readings. Ours is then the latter.
    """
    own, least = mean.margin(settings.level), mean.least_margin(settings.level)
    return (
        (own, method) if settings.conventional or own >= least else (least, "independent-readings")
    )


def reader_estimate(
    rate: Formula | None, model: OverReaders, settings: Settings, *, for_gate: bool = False
) -> Estimate:
    """Return the mean of a rate, or with no rate the mean AUC.

    The interval is on the logit scale, as a symmetric one is too narrow near 0 and 1. The bounds
    of a gate also allow for a case that the sample lacks, and that every reader would get wrong.
    """
    mean, level = model.design.mean(_statistics(rate, model)), settings.level
    if math.isnan(mean.variance):
        return _without_interval(mean, model, level)
    value, cases = mean.value, _cases_of_a_reader(rate, model)
    if mean.variance:
        margin, method = _margin(mean, settings, "obuchowski-rockette-logit")
        margin /= value * (1 - value)
        lower, upper = expit(logit(value) + np.array([-margin, margin])).tolist()
        found = Estimate(value, lower, upper, level, method, _note_on_left_out(mean, model))
    else:  # with no variance to go by, the readers count as one
        lower, upper = wilson(value * cases, cases, level)
        found = Estimate(value, lower, upper, level, "wilson", _note_on_left_out(mean, model))
    is_plain = all(each.sample.plain for each in model.design.readings)
    if not settings.conventional and (for_gate or not is_plain):
        return Unseen(1 / cases, 1 / cases).widen(found, mean.variance)
    return found


def rate_over_readers(
    formula: Formula,
    model: OverReaders,
    settings: Settings,
    prevalence: float | None,
    *,
    for_gate: bool = False,
) -> Estimate:
    """Return the mean of a rate over readers, or what the mean rates imply at a prevalence."""
    if formula.of_one_class or isinstance(model, ReadersOfClasses):
        return reader_estimate(formula, model, settings, for_gate=for_gate)
    assert prevalence is not None
    return _at_prevalence(formula, model, settings, prevalence, for_gate=for_gate)


def _at_prevalence(
    formula: Formula, model: Readers, settings: Settings, prevalence: float, *, for_gate: bool
) -> Estimate:
    """Return a predictive value or the share flagged, for a reader who has the mean rates."""
    cells = formula.within if formula.is_predictive else formula.hits
    rates = [reader_estimate(share_of_class(x), model, settings, for_gate=for_gate) for x in cells]
    value, level = float(formula.at(prevalence).of(cells_at_mean_rates(model))), settings.level
    if lacking := [rate.note for rate in rates if math.isnan(rate.lower)]:
        return Estimate(value, level=level, note=lacking[0])
    if math.isnan(value):
        return Estimate(value, level=level, note=formula.undefined)
    if formula.is_predictive:
        return predictive_value(formula, rates[0], rates[1], value, prevalence)
    return Estimate(value, *mover_limits(rates, (prevalence, 1 - prevalence)), level, "mover")


def reader_difference(rate: Formula | None, pair: ReadersPair, settings: Settings) -> Estimate:
    """Return the mean of each reader's difference in a rate, or with no rate in the AUC."""
    a, b = pair
    pairs, level = zip(_statistics(rate, a), _statistics(rate, b), strict=True), settings.level
    mean = a.design.mean([first.minus(second) for first, second in pairs])
    value, error, df = mean.value, math.sqrt(mean.variance), mean.degrees_of_freedom
    if math.isnan(error):
        return replace(_without_interval(mean, a, level), p=math.nan)
    if not error:
        p = 1.0 if abs(value) < 1e-12 else math.nan
        note = f"neither the {a.design.noun}s nor the cases vary"
        return Estimate(value, level=level, note=note, p=p)
    margin, method = _margin(mean, settings, "obuchowski-rockette")
    lower, upper = max(value - margin, -1.0), min(value + margin, 1.0)
    p = two_sided_p(value / error, df)
    if not settings.conventional and mean.least_variance:
        p = max(p, two_sided_p(value / math.sqrt(mean.least_variance)))
    return Estimate(value, lower, upper, level, method, _note_on_left_out(mean, a), p=p)
