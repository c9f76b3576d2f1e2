"""Partial verification: the options that allow for it, and tests that it was at random."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensspec.counts.scores import area_between, by_class
from sensspec.data.cases import Cases, TwoClassCases
from sensspec.design.sample import Sample
from sensspec.errors import Bias, InputError, Notice, counted, listed, option, quoted
from sensspec.kernels.counting import Codes, Mask
from sensspec.options import Options
from sensspec.stats.distributions import two_sided_p
from sensspec.stats.homogeneity import same_proportion
from sensspec.stats.rounding import percent

_ALPHA = 0.001  # the warning bars a pass, so chance must seldom raise it
# Smaller imbalances raise no warning: an AUC's gap from 1/2, and a total variation distance.
_LEAST_AUC_GAP, _LEAST_DISTANCE = 0.05, 0.05
_FEWEST_FALSE_NEGATIVES = 3
# After these warnings the correction is not valid, so a check neither passes nor fails.
INVALID_CORRECTION = "uneven_verification", "only_positives_verified"


def check_at_random(options: Options) -> None:
    if options.verified == "separately":
        raise InputError(
            f"With {option('verified', 'separately')} the rows with no truth say nothing about the "
            f"test, so there is nothing to correct. Drop it, and give {option('missing', 'drop')}. "
            "To learn how common the condition is in those rows, use prevalence."
        )


def check_options(options: Options, what: str) -> None:
    """Refuse what a correction cannot allow for, beyond the options that are declared to clash."""
    if options.has_inconclusive:
        raise InputError(
            f"{what} needs every result to be positive or negative. Name the unclear ones with "
            f"{option('positive')} or {option('negative')}, as you act on them; or leave them out "
            f"with {option('na')} and {option('missing', 'drop')}. An unclear truth that "
            f"{option('na')} names counts as not verified."
        )
    if options.cost_columns:
        raise InputError(
            f"{what} cannot allow for costs that differ by case. Give one number each."
        )
    if options.score is not None and options.threshold is None:
        raise InputError(
            f"{what} needs the calls of a score, and cannot use its whole curve. Give "
            f"{option('threshold')}; if the calls decided which cases were verified, give theirs."
        )


def about_verification(cases: Cases | None) -> Iterator[Notice]:
    """Warn of signs that more than the test result decided which cases were verified."""
    assert isinstance(cases, TwoClassCases)
    if (verified := cases.verified) is None:
        yield Notice(
            "all_verified",
            "Every case has a truth, so nothing is corrected. If other cases were tested but not "
            "verified, add their rows with the truth left empty. If a code stands for no truth, "
            f"name it with {option('na')}.",
            "Nothing is corrected, as the data hold no case without a truth.",
        )
        return
    if cases.truth[verified].all():
        yield Bias(
            "only_positives_verified",
            f"All {int(cases.sample.count[verified].sum()):,} cases with a truth are positive. If "
            "a case that was checked and found negative is left empty too, it is taken as not "
            "checked. Write the negative label in those rows.",
            "These estimates may be badly biased: no verified case is negative, so an empty truth "
            "may mean negative here.",
        )
    pattern, patterns = _result_patterns(cases)
    if not cases.truth[verified].all():
        yield from _depends_on_truth(cases, np.any([cases.flagged(x) for x in cases.names], axis=0))
    calls = ((name, pattern == code) for code, name in patterns.items())
    mixed = [(x, name) for name, x in calls if (x & verified).any() and (x & ~verified).any()]
    checks = [partial(_depends_on_score, cases, name) for name in cases.scores]
    checks.append(partial(_depends_on_weight, cases))
    if len(cases.names) == 1:  # a comparison weighs up each group on its own
        checks.append(partial(_depends_on_group, cases))
    for check in checks:
        yield from islice(filter(None, (check(*each) for each in mixed)), 1)


def _result_patterns(cases: TwoClassCases) -> tuple[Codes, dict[int, str]]:
    """Return a code for each entry's pattern of results by all models, and each code's name."""
    negative = np.array([~cases.flagged(name) for name in cases.names])
    if len(negative) == 1:
        return negative[0].view(np.uint8), {0: "positive", 1: "negative"}
    found, pattern = np.unique(negative, axis=1, return_inverse=True)
    words = ("/".join("negative" if x else "positive" for x in each) for each in found.T)
    return pattern.ravel(), dict(enumerate(words))


def reweighted_for_comparison(cases: TwoClassCases) -> TwoClassCases:
    """Return the verified cases, weighted to stand for all with the same results and group.

    Any of the models may have decided which cases were verified.
    """
    if cases.verified is None:
        return cases
    pattern, names = _result_patterns(cases)
    group = 0 if cases.groups is None else cases.groups.codes.astype(np.int64)
    found, stratum = np.unique(group * len(names) + pattern, return_inverse=True)
    every, checked = (np.bincount(stratum, cases.sample.count * x) for x in (1, cases.verified))
    if not checked.all():
        first = int(checked.argmin())
        fewer = "" if cases.groups is None else f", or drop {option('by')}"
        raise InputError(
            f"Of the {counted(int(every[first]), 'case')}{fewer and ' in one group'} that "
            f"{listed(map(quoted, cases.names))} call {names[found[first] % len(names)]}, none has "
            f"a truth, so the rates are unknown. Verify a random sample of those cases{fewer}."
        )
    return cases.reweighted(stratum)


def _depends_on_truth(cases: TwoClassCases, flagged: Mask) -> Iterator[Notice]:
    """Warn if verified negative results are mostly false, as when complaints reveal the truth."""
    assert cases.verified is not None
    count, verified = cases.sample.count, cases.verified
    (tp, fp), (fn, tn) = (
        (int(count[x & cases.truth].sum()), int(count[x & ~cases.truth].sum()))
        for x in (verified & flagged, verified & ~flagged)
    )
    is_as_likely = fn * (tp + fp) >= tp * (fn + tn) and tp + fp
    is_mostly = fn > tn and (is_as_likely or not tn)
    if fn >= _FEWEST_FALSE_NEGATIVES and is_mostly and (~verified & ~flagged).any():
        yield Bias(
            "uneven_verification",
            f"Of the {fn + tn:,} negative calls that have a truth, {fn:,} are "
            "positive. That is what happens when a case gets its label because it is positive, as "
            "after a complaint, and the correction is then wrong. Keep only the dates whose labels "
            f"are complete, with {option('where')}; or verify a random sample of each call.",
            "These estimates may be badly biased: the truth itself seems to have decided which "
            "cases were verified.",
        )


def _verified_auc(cases: TwoClassCases, values: NDArray[Any], called: Mask) -> float | None:
    """Return the chance that a verified case has a higher value than an unverified one.

    It is None unless it differs from 1/2 materially and by the Mann-Whitney test, which ties make
    conservative. Only the `called` entries count: m verified cases and n unverified.
    """
    assert cases.verified is not None
    sample = Sample(cases.sample.take(called).count)
    sides = by_class(cases.verified[called], values[called], sample, False)
    (m, n), above = (side.cases for side in sides), area_between(*sides).value
    z = (above - 0.5) / math.sqrt((m + n + 1) / (12 * m * n))
    return None if abs(above - 0.5) < _LEAST_AUC_GAP or two_sided_p(z) >= _ALPHA else above


def _depends_on_weight(cases: TwoClassCases, called: Mask, kind: str) -> Notice | None:
    weights = cases.sample.heaviest
    if cases.sample.weight is None or (above := _verified_auc(cases, weights, called)) is None:
        return None
    return Bias(
        "uneven_verification",
        f"Among the {kind} calls, the verified cases are the "
        f"{'heavier' if above > 0.5 else 'lighter'} ones, so the call alone did not decide which "
        "were verified. If the weights already allow for the chance of being verified, drop "
        f"{option('verified')} and keep the verified rows with {option('where')}.",
        "These estimates may be badly biased: which cases were verified goes with their weights.",
    )


def _depends_on_score(cases: TwoClassCases, name: str, called: Mask, kind: str) -> Notice | None:
    if (above := _verified_auc(cases, cases.scores[name].values, called)) is None:
        return None
    return Bias(
        "uneven_verification",
        f"Among the {kind} calls, a verified case has the {'higher' if above > 0.5 else 'lower'} "
        f"score than an unverified one {percent(max(above, 1 - above))} of the time, where chance "
        "gives 50%. The correction holds only if the call alone decided which were verified. Give "
        f"the {option('threshold')} that decided it, or verify a random sample of each call.",
        "These estimates may be badly biased: the score, and not the call alone, decided which "
        "cases were verified.",
    )


def _depends_on_group(cases: TwoClassCases, called: Mask, kind: str) -> Notice | None:
    if cases.groups is None or len(cases.groups.keys) < 2:
        return None
    assert cases.verified is not None
    codes, size = cases.groups.codes, len(cases.groups.keys)
    hits, sizes = (
        np.bincount(codes[each], cases.sample.count[each], size)
        for each in (called & cases.verified, called)
    )
    hits, sizes = hits[sizes > 0], sizes[sizes > 0]
    distance = np.abs(hits / hits.sum() - sizes / sizes.sum()).sum() / 2
    if distance < _LEAST_DISTANCE or same_proportion(hits, sizes, whole=True, seed=0)[0] >= _ALPHA:
        return None
    return Bias(
        "groups_verified_unevenly",
        f"Of the {kind} calls, from {percent((hits / sizes).min())} to "
        f"{percent((hits / sizes).max())} were verified, by group. The estimates for all cases "
        "lean towards the groups that were verified most. Each group's own estimates allow for "
        "this.",
        "The groups were verified at different rates, so go by each group's own estimates.",
    )
