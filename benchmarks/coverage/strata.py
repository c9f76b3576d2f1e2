"""Reviews of a log that is stratified by the score, with the high scores sampled most densely."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
from scipy.special import ndtr

import sensspec
from benchmarks.coverage.scoring import Coverage, Interval, ours, simulated

LOG, PREVALENCE, THRESHOLD, CUTS = 100_000, 0.1, 1.0, (0.0, 1.5)


def _intervals(each: int, shift: float, seed: int) -> Iterator[Interval]:
    rng = np.random.default_rng(seed)
    truth = rng.random(LOG) < PREVALENCE
    score = rng.normal(size=LOG) + shift * truth
    stratum = np.digitize(score, CUTS)
    kept = np.concatenate([np.flatnonzero(stratum == h)[:each] for h in range(3)])
    weight = np.bincount(stratum)[stratum[kept]] / each
    design = {"weight": weight, "strata": stratum[kept], "threshold": THRESHOLD}
    found = sensspec.report(truth[kept], score=score[kept], **design).measures
    for name in ("sensitivity", "specificity", "ppv", "f1", "auc"):
        yield ours("Stratified by the score", name, found[name])


def study(effort: float) -> Iterator[Coverage]:
    settings = list(product((50, 300), (1.0, 2.5)))
    for each, shift in settings if effort >= 0.1 else settings[:1]:
        tp, fp = PREVALENCE * ndtr(shift - THRESHOLD), (1 - PREVALENCE) * ndtr(-THRESHOLD)
        true = {"sensitivity": tp / PREVALENCE, "specificity": ndtr(THRESHOLD)}
        true |= {"ppv": tp / (tp + fp), "f1": 2 * tp / (tp + fp + PREVALENCE)}
        true["auc"] = ndtr(shift / 2**0.5)
        name = f"{each} cases of each of 3 strata, shift {shift}"
        yield from simulated(name, true, partial(_intervals, each, shift), effort, most=2)
