"""Whether the preferred model owes its lead to the thresholds that were given."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sensspec.jobs.compare.preference import Preference
from sensspec.jobs.threshold.search import Search
from sensspec.tables.measure import FN, FP, TN, TP
from sensspec.tables.operating import corner_threshold, slack
from sensspec.tables.roc import Threshold
from sensspec.tables.two_by_two import TwoByTwo


class Alternative(NamedTuple):
    """A `model` at another `threshold`; or with neither, flagging everyone or nobody."""

    table: TwoByTwo
    model: str | None = None
    threshold: Threshold | None = None


def better_alternatives(preference: Preference) -> list[Alternative]:
    """What beats the preferred model in this sample: using no model, and the best threshold."""
    winner = preference.models[preference.name].table if preference.name else None
    if winner is None or preference.goal == "auc":
        return []
    terms = preference.terms
    goal = terms.measures[preference.goal] if preference.goal else None
    # On its own, a rate is best at some absurd threshold, so a rival must be better on both.
    if goal is None or goal.powers or (len(goal.within) == 2 and not terms.limits):
        return list(_better_on_both(preference, winner))[:1]
    search = Search(terms, goal.name, 1e-12)

    def merit(each: Alternative) -> float:
        return float(search.merit(each.table._cells))

    tp, fp, fn, tn = winner._cells
    extremes = np.array([[0, 0, tp + fn, fp + tn], [tp + fn, fp + tn, 0, 0]]).T
    trivial = [Alternative(_flagging(winner, everyone=bool(i))) for i in search.best(extremes)[:1]]
    tuned = sorted(_best_thresholds(preference, goal.name), key=merit, reverse=True)[:1]
    found = [Alternative(winner)]
    for each in (*trivial, *tuned):
        if merit(each) > merit(found[-1]) + 1e-9 * abs(merit(found[-1])):
            found.append(each)
    return found[1:]


def _flagging(table: TwoByTwo, *, everyone: bool) -> TwoByTwo:
    cell = np.array([TP, FP, TP, FP] if everyone else [FN, TN, FN, TN])[table._entries.cell]
    return TwoByTwo._of(cell, table._entries.sample)


def _best_thresholds(preference: Preference, goal: str) -> Iterator[Alternative]:
    for name, model in preference.models.items():
        if (curve := model.curve) is not None:
            search = Search(preference.terms, goal, slack(curve))
            for index in search.best(curve._corners.cells())[-1:]:
                threshold = corner_threshold(curve, index)
                yield Alternative(curve.at(threshold), name, threshold)


def _better_on_both(preference: Preference, winner: TwoByTwo) -> Iterator[Alternative]:
    tp, fp, fn, tn = winner._cells
    for name, model in preference.models.items():
        if (curve := model.curve) is not None and name != preference.name:
            found, alarms, _, _ = curve._corners.cells()
            gain = found / curve._classes[0].mass - tp / (tp + fn)
            saving = fp / (fp + tn) - alarms / curve._classes[1].mass
            lead = np.where(np.minimum(gain, saving) > -1e-12, gain + saving, 0)
            if lead.max() > 1e-12:
                threshold = corner_threshold(curve, int(lead.argmax()))
                yield Alternative(curve.at(threshold), name, threshold)
