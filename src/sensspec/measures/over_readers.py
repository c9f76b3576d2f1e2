"""The AUC, sensitivity and specificity as means over readers."""

import math
from dataclasses import replace

import numpy as np

from sensspec.counts.models import Model, Readers
from sensspec.measures.settings import Settings
from sensspec.stats.distributions import Floats
from sensspec.stats.estimate import Estimate
from sensspec.stats.logistic import expit, logit
from sensspec.stats.placements import place
from sensspec.stats.proportions import wilson
from sensspec.stats.readers import mean_over_readers
from sensspec.stats.sample import Sample


def is_given(name: str, model: Model) -> bool:
    """Whether this is a model of several readers, and has the measure."""
    if not isinstance(model, Readers):
        return False
    if name == "auc":
        return model.scores is not None
    return name in ("sensitivity", "specificity") and model.flagged is not None


def _jackknifed(name: str, model: Readers) -> tuple[Floats, Floats]:
    """Each reader's value, and how far leaving out each case would move it."""
    truth = model.truth
    sizes = np.where(truth, truth.sum(), (~truth).sum())
    if name == "auc":
        assert model.scores is not None
        placed = [place(scores, truth, Sample.ones(len(truth))) for scores in model.scores]
        deviations = np.array([each.influence for each in placed]) * sizes / (sizes - 1)
        return np.array([each.auc for each in placed]), deviations
    assert model.flagged is not None
    own, right = truth if name == "sensitivity" else ~truth, model.flagged == truth
    values = right[:, own].mean(axis=1)
    return values, (right - values[:, None]) * own / (sizes - 1)


def reader_estimate(name: str, model: Readers, settings: Settings) -> Estimate:
    """On the logit scale, as a symmetric interval is too narrow near 0 and 1."""
    found = mean_over_readers(*_jackknifed(name, model), settings.level)
    if not math.isnan(found.lower):
        value = found.value
        reach = (found.upper - value) / (value * (1 - value))
        lower, upper = expit(logit(value) + np.array([-reach, reach])).tolist()
        return Estimate(value, lower, upper, settings.level, "obuchowski-rockette-logit")
    # With no variance to go by, the readers count as one.
    positives, negatives = int(model.truth.sum()), int((~model.truth).sum())
    cases = {"sensitivity": positives, "specificity": negatives}.get(
        name, min(positives, negatives)
    )
    return Estimate(
        found.value, *wilson(found.value * cases, cases, settings.level), settings.level, "wilson"
    )


def reader_difference(name: str, a: Readers, b: Readers, settings: Settings) -> Estimate:
    (first, own), (second, other) = _jackknifed(name, a), _jackknifed(name, b)
    found = mean_over_readers(first - second, own - other, settings.level)
    return replace(found, lower=max(found.lower, -1.0), upper=min(found.upper, 1.0))
