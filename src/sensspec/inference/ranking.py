"""Many models in order, with the set of those that may be the best."""

import math
from dataclasses import dataclass, replace

from sensspec.counts.models import ManyClasses, ManyLabels, Model, lacks_true_negatives
from sensspec.inference.comparison import Preference
from sensspec.measures.averages import over_all_classes
from sensspec.measures.catalogue import ACCURACY, AUC, OF_TABLE
from sensspec.measures.measure import Measure
from sensspec.stats.distributions import critical_value
from sensspec.stats.estimate import Estimate, negated

FEWEST_RANKED = 3


@dataclass(frozen=True)
class Rank:
    """A model's `estimate` of the deciding measure, and how far it is `behind` the first model.

    The intervals of `behind` hold for every pair of models together. A model is `tied` if it may
    be the best: it meets the requirements, and the first is not significantly better.
    """

    model: str
    estimate: Estimate
    behind: Estimate
    tied: bool


def usual_goal(model: Model) -> Measure | None:
    """Return the measure by which to rank predictions, where the user names none."""
    if isinstance(model, ManyLabels) or lacks_true_negatives(model):
        return OF_TABLE["f1"]
    usual = [ACCURACY] if isinstance(model, ManyClasses) else [OF_TABLE["balanced_accuracy"], AUC]
    return next((measure for measure in usual if measure.suits(model)), None)


def ranking_of(preference: Preference) -> tuple[Rank, ...]:
    """Rank the models, the best first; not two alone, and not without a deciding measure."""
    goal, analysis = preference.goal, preference.analysis
    if goal is None or len(preference.models) < FEWEST_RANKED:
        return ()
    names, level = preference.ranking(goal), analysis.settings.level
    is_doubtful = preference.biased or preference.confounded

    def rank(name: str) -> Rank:
        model = preference.models[name]
        found = over_all_classes(goal, model).estimate(
            model, analysis.settings, analysis.prevalence
        )
        is_eligible = name not in preference.ruled_out
        if name == names[0]:
            return Rank(name, found, Estimate(0.0, level=level, note="it ranks first"), is_eligible)
        gap = preference.difference(names[0], name, goal)
        is_beaten = preference.beats(names[0], name, goal, [None])
        behind = _simultaneous(gap if goal.better == "higher" else negated(gap), len(names), goal)
        if not math.isnan(behind.lower):  # Holm's later steps ask less than Bonferroni's rule
            behind = replace(behind, lower=(max if is_beaten else min)(behind.lower, 0.0))
        return Rank(name, found, behind, is_eligible and (is_doubtful or not is_beaten))

    return tuple(map(rank, names))


def _simultaneous(gap: Estimate, models: int, measure: Measure) -> Estimate:
    """Widen a difference's margins as Bonferroni's rule would widen normal ones, for all pairs."""
    if math.isnan(gap.lower):
        return gap
    pairs, most = math.comb(models, 2), measure.widest_gap
    factor = critical_value(1 - (1 - gap.level) / pairs) / critical_value(gap.level)
    lower, upper = (gap.value + factor * (end - gap.value) for end in (gap.lower, gap.upper))
    note = f"the interval is widened for {pairs:,} pairs of models"
    return replace(gap, lower=max(lower, -most), upper=min(upper, most), note=note)
