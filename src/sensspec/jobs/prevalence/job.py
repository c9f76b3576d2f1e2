"""The prevalence job."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from sensspec.counts.scarce_truth import KnownRates
from sensspec.data.groups import GroupKey
from sensspec.data.population import GroupResults, Population, load_population
from sensspec.errors import Notice, Stop, listed, option, stop_unless_accepted
from sensspec.inference.analysis import AnalysisSettings
from sensspec.inference.prevalence import PrevalenceStudy, ValidatedSeparately, VerifiedAtRandom
from sensspec.jobs.prevalence.result import GroupPrevalence, PrevalenceEstimate
from sensspec.jobs.prevalence.text import describe
from sensspec.jobs.result import paths_read
from sensspec.jobs.summary import Point
from sensspec.measures.catalogue import RATES
from sensspec.measures.settings import Settings
from sensspec.options import Conditions, Labels, Missing, Options, OtherLabels, Recodings, Verified
from sensspec.prose.cautions import about_design, few_cases
from sensspec.prose.wording import group_name
from sensspec.stats.homogeneity import same_proportion
from sensspec.stats.rounding import percent
from sensspec.values.checks import Direction, RatingLevel, Threshold
from sensspec.values.labels import Label

_ALPHA = 0.025  # for each of the two rates


def estimate_prevalence(
    truth: Any = None,
    prediction: Any = None,
    *,
    score: Any = None,
    test: Conditions = None,
    data: Any = None,
    events: Any = None,
    truth_data: Any = None,
    id: str | Sequence[str] | None = None,
    where: Conditions = None,
    counts: Any = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    verified: Verified | None = None,
    population: Any = None,
    flagged: str | tuple[int, int] | None = None,
    threshold: Threshold | str | Sequence[Threshold | str] | None = None,
    direction: Direction | Sequence[Direction] | None = None,
    positive: Labels = None,
    negative: Labels = None,
    one_vs_rest: bool = False,
    order: Labels | Mapping[str, Labels] = None,
    other_labels: OtherLabels = "error",
    merge: Mapping[Any, Iterable[Label]] | None = None,
    missing: Missing = "error",
    na: Labels = None,
    recode: Recodings = None,
    sheet: str | None = None,
    encoding: str | None = None,
    accept: str | Sequence[str] | None = None,
    frequency: Any = None,
    weight: Any = None,
    cluster: Any = None,
    strata: Any = None,
    by: Any = None,
    level: float = 0.95,
    seed: int = 0,
    name: Mapping[str, str] | None = None,
    title: str | None = None,
) -> PrevalenceEstimate:
    """Estimate how common a condition really is, from the share that an imperfect test flags.

    The test's rates come from the rows that have a `truth`, from `counts` (or a `TwoByTwo` in
    place of `truth`), or as a known `sensitivity` and `specificity`. The cases of interest are
    the rows with no truth, a `population`, or so many `flagged`. If `truth` is an array,
    `population` is an array of the test's results, and `by` goes with it.

    Args:
        truth: The true labels: an array, or with `data` a column name or a rule such as "ct<30".
        prediction: The predicted labels: an array, or with `data` a column name.
        score: The scores: an array, or with `data` a column name.
        test: A test with its cut-offs or label, such as "crp>=5,10" or "scan=yes", or a list of
            them.
        data: Paths, an open file, a frame, records or a mapping; else columns are arrays.
        events: In place of a truth: how many of a row's cases are positive.
        truth_data: Another source that holds the truth, joined by ID.
        id: The column, or columns, by which the rows of one case are paired.
        where: Keep the rows that meet a rule such as "age>=18" or "site=N,S", or a list of rules.
        counts: Text such as "tp=1,fp=2,fn=3,tn=4", which may start with a name and a colon; or the
            path of a file with those columns.
        sensitivity: The sensitivity that is known or expected.
        specificity: The specificity that is known or expected.
        verified: Only some rows have a truth. They were picked "at-random" or "separately".
        population: The test's results on the cases of interest, with no truth.
        flagged: A pair (k, n): the test flagged k of the n cases of interest.
        threshold: Call a case positive when its score is at least this.
        direction: Whether "higher" (the default) or "lower" scores mean positive.
        positive: The label that means positive. It is not needed for 0 and 1.
        negative: A label that counts as negative.
        one_vs_rest: Count every other label as negative.
        order: A list of the levels of a rating or of ordered classes, lowest first; or a mapping of
            columns to such lists.
        other_labels: What a prediction with an unnamed label is: an "error", "missing" or
            "inconclusive".
        merge: A mapping of each new label to the labels that it joins: {"ill": ["mild", "severe"]}.
        missing: What a missing value leads to: an "error", a row to "drop", or an "inconclusive"
            result.
        na: A code for a missing value, such as "?" or -99, or a list of them. "age:-99" is for the
            column age alone.
        recode: Values to read as others, by column: {"ct": {"Undetermined": 45}}.
        sheet: The sheet of a workbook.
        encoding: The encoding of text that is not UTF-8, such as cp1252.
        accept: The code of a stop to go on past and keep as a warning, or a list of codes.
        frequency: The column that says how many cases each row stands for.
        weight: The column of sampling weights.
        cluster: The patient, site or other unit that rows share.
        strata: The strata within which cases, or clusters, were sampled.
        by: Judge each group too: an array, or with `data` column names. "day:month" groups dates,
            and "age:40,65" makes bands.
        level: The confidence level.
        seed: The seed for random numbers.
        name: A mapping of column names to the words to print: {"crp": "CRP, mg/L"}.
        title: The title to print.

    Returns:
        A `PrevalenceEstimate`, whose `prevalence` is corrected for the test's errors.

    Raises:
        InputError: The input cannot be used. The message gives the fault and the fix.

    >>> result = estimate_prevalence(counts="tp=90,fn=10,fp=5,tn=95", flagged=(220, 1000))
    >>> round(result.prevalence.value, 3), result.flagged_share.value
    (0.2, 0.22)
    """
    options = Options(**locals())
    analysis, cases = AnalysisSettings.of(options), load_population(options)
    kind = VerifiedAtRandom if cases.verified == "at-random" else ValidatedSeparately
    whole = kind(cases.test, cases.judged, analysis.settings)
    parts = [(key, _study_of(part, cases, analysis.settings)) for key, part in cases.groups]
    at, direction_used = cases.threshold, cases.direction
    warnings = (*cases.warnings, *_cautions(whole, parts), *_about_groups(cases, analysis.settings))
    stop_unless_accepted(warnings, options.accepted)
    return PrevalenceEstimate(
        prevalence=whole.prevalence,
        flagged_share=whole.flagged_share,
        verified=cases.verified,
        groups=tuple(GroupPrevalence(key, x.prevalence, x.flagged_share) for key, x in parts),
        threshold=at.text if isinstance(at, RatingLevel) else at,
        direction=direction_used,
        input=cases.input,
        warnings=warnings,
        _describe=describe,
        _paths=paths_read(options),
        _title=title,
        _study=whole,
        _test=Point(cases.test, analysis),
        _rule=None if at is None or direction_used is None else (at, direction_used),
    )


def _study_of(part: GroupResults, cases: Population, settings: Settings) -> PrevalenceStudy:
    if cases.verified == "at-random" and part.verified is not None:
        return VerifiedAtRandom(part.verified, part.judged, settings)
    return ValidatedSeparately(cases.test, part.judged, settings)


def _cautions(
    whole: PrevalenceStudy, groups: Sequence[tuple[GroupKey, PrevalenceStudy]]
) -> Iterator[Notice]:
    yield from few_cases({" among the verified": whole.test})
    yield from about_design(np.zeros(len(whole.judged.cell), np.uint8), whole.judged.sample)
    unfit = [group_name(key) for key, each in groups if not each.fits]
    if unfit or not whole.fits:
        yield _does_not_fit(whole, unfit)
    if isinstance(whole.test, KnownRates):
        yield Notice(
            "rates_taken_as_exact",
            "The interval allows only for chance in the flagged share. Published rates have "
            "intervals of their own, which often matter more: if you have the table that they "
            f"came from, give it as {option('counts')}.",
            "The test's rates are taken as exact, so any interval is too narrow unless they are.",
        )


def _does_not_fit(whole: PrevalenceStudy, groups: Sequence[str]) -> Notice:
    sensitivity, specificity = (rate.of_table(whole.test) for rate in RATES)
    where = (
        f"In {listed(groups, most=5)} it lies outside"
        if whole.fits
        else f"It is {percent(whole.flagged_share.value)}"
    )
    return Notice(
        "rates_do_not_fit",
        f"At these rates the flagged share runs from {percent(1 - specificity)}, where no case is "
        f"positive, to {percent(sensitivity)}, where all are. {where}. Chance can do that near "
        "either end; otherwise the test has other error rates on these cases than where it was "
        "checked. Verify a random sample of these cases.",
        f"The share flagged{' in some groups' if whole.fits else ''} is outside what the test's "
        "rates allow, so those may not hold for these cases.",
    )


def _about_groups(cases: Population, settings: Settings) -> Iterator[Notice]:
    """Yield a stop if the verified cases show that sensitivity or specificity differs by group."""
    if cases.verified == "at-random":
        return
    tables = [part.verified for _, part in cases.groups if part.verified is not None]
    differ = []
    for rate in RATES:
        known = [x for x in tables if x.cases_in(rate.within)]
        counts = [x.effective(rate.hits, rate.within, settings.level) for x in known]
        hits, sizes = ([x[side] for x in counts if x[1] > 0] for side in (0, 1))
        whole = cases.test.sample.plain
        if (
            len(hits) > 1
            and same_proportion(hits, sizes, whole=whole, seed=settings.seed)[0] < _ALPHA
        ):
            shares = [x / n for x, n in zip(hits, sizes, strict=True)]
            differ.append(
                f"{rate.in_prose} runs from {percent(min(shares))} to {percent(max(shares))}"
            )
    if differ:
        yield Stop(
            "rates_differ",
            f"Among the verified cases of the groups, {listed(differ)}, which is statistically "
            f"significant. Estimate one group at a time, with {option('where')}.",
            "The verified cases show that its rates differ by group, so the groups' estimates "
            "may be badly biased.",
        )
