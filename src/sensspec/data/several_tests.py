"""Load several index tests against one truth, each on the cases that have its result."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from sensspec.counts.curve import Curve, Score, flagged_at
from sensspec.data.cases import INCONCLUSIVE, TEST_NEGATIVE, TEST_POSITIVE, TwoClassCases
from sensspec.data.clean import Cleaned, clean
from sensspec.data.columns import maybe_missing_number
from sensspec.data.derived import sides_of_labels
from sensspec.data.evidence import Evidence, Input
from sensspec.data.gather import gather
from sensspec.data.label import Labelled, label
from sensspec.data.load import _evidence_of
from sensspec.data.request import NO_RESULT, Request, RequestedColumn, columns_wanted, levels_of
from sensspec.data.rows import Rows, locating
from sensspec.data.several_labels import with_label_columns
from sensspec.errors import InputError, Notice, listed, option, quoted, warnings_by_subject
from sensspec.kernels.counting import Codes, Mask
from sensspec.options import Options
from sensspec.values.binning import check_not_one_number
from sensspec.values.checks import NOBODY, Threshold
from sensspec.values.labels import (
    SMALLEST_SAFE_GROUP,
    Label,
    as_labels,
    named,
    normalized,
    without_unit,
)
from sensspec.values.rules import Rule, parse_rule

RESULT = "result"  # the name of the one model in each test's cases


class LoadedTest(NamedTuple):
    """A test, its `name`, and the `evidence` of its own cases, which has no models yet.

    For a test given by labels, `negative` and `unclear` are the negative and inconclusive labels
    found. For a score, `blanks` masks the missing values, which are inconclusive.
    """

    name: str
    test: Rule
    evidence: Evidence
    negative: Sequence[Label] = ()
    unclear: Sequence[Label] = ()
    blanks: Mask | None = None

    def threshold(self, curve: Curve, cut: float) -> Threshold:
        """Return the inclusive threshold that selects the same scores as the rule at this cut."""
        if self.test.operator.endswith("="):
            return cut
        beyond = curve.next_score(cut)
        return NOBODY if beyond is None else beyond

    def cases_at(self, threshold: Threshold) -> TwoClassCases:
        """Return the cases with their calls at a threshold, where the `blanks` are inconclusive."""
        cases = cast(TwoClassCases, self.evidence.cases)
        score = replace(cases.scores[RESULT], threshold=threshold)
        flagged = flagged_at(score.values, threshold, score.direction)
        calls = np.where(cast(Mask, self.blanks), INCONCLUSIVE, flagged)
        changes: dict[str, Any] = {"scores": {RESULT: score}, "predictions": {RESULT: calls}}
        return replace(cases, has_inconclusive=True, **changes)


def load_tests(options: Options) -> tuple[list[LoadedTest], Input, list[Notice]]:
    """Return the tests, input summary and warnings. A row is used if any test uses it."""
    options = with_label_columns(options, allowed=False)
    options, tests = _as_columns(options)

    def with_own_levels(request: Request) -> Request:
        wanted = (_of_test(x, tests[x.name]) if x.name in tests else x for x in request.wanted)
        naming = replace(request.naming, labels=(), ordered=False)
        cuts = [value for test in tests.values() for value in test.values]
        rules = tuple(test for test in tests.values() if test.is_numeric and test.values)
        return replace(request, wanted=list(wanted), naming=naming, cuts=tuple(cuts), tests=rules)

    with ExitStack() as sources:
        rows, request = gather(options, sources, compared=False, adapt=with_own_levels)
        judged = [x for x in request.wanted if x.column.traits.is_model_output]
        place = {key: at for at, key in enumerate(tests)}
        keyed = [(x.column.test, x) for x in judged]
        keyed.sort(key=lambda each: place.get(each[0], len(place)))
        with locating(rows):
            found = [_load_test(rows, request, x, tests.get(key), options) for key, x in keyed]
    every = [each for each, _ in found]
    _check_inconclusive(every, request.naming.inconclusive)
    kept = [np.ones(len(rows.counts), bool) if x is None else x for _, x in found]
    return every, _input_summary(every, rows, np.logical_or.reduce(kept)), _warnings(every, rows)


def _check_inconclusive(tests: Sequence[LoadedTest], labels: Sequence[Label]) -> None:
    """Refuse an inconclusive label found in no labelled test: a cut-off would misclassify it."""
    found = {normalized(label) for each in tests for label in each.unclear}
    has_scores = any(each.test.operator != "=" for each in tests)
    if has_scores and (idle := [label for label in labels if normalized(label) not in found]):
        raise InputError(
            f"{option('inconclusive')} is for tests that are given by their labels, and none has "
            f"{quoted(idle[0])}. For a rating, list its positive levels in place of a cut-off, as "
            f"in {option('test', 'grade=4,5')}, with {option('one_vs_rest', True)}."
        )


def _of_test(each: RequestedColumn, test: Rule) -> RequestedColumn:
    """Mark a column with the test that it is read for, and keep levels only for a rating."""
    levels = each.column.levels if test.is_rated else ()
    return each._replace(column=each.column._replace(test=each.name, levels=levels))


def _as_columns(options: Options) -> tuple[Options, dict[str, Rule]]:
    """Return the options with each test as a score or a prediction, and the tests by their keys."""
    texts = as_labels("test", options.test)
    if texts and options.data is None:
        raise InputError(f"{option('test')} names columns, so it needs {option('data')}.")
    levels = partial(levels_of, options)
    tests = {f"\0{number}": parse_rule("test", text, levels) for number, text in enumerate(texts)}
    if not tests:
        return options, tests
    if options.score is None and options.direction is not None:
        raise InputError(
            f"{option('direction')} is for {option('score')}. A test has its own sign."
        )
    alone = replace(options, truth=None, events=None, test=None, by=None, order=None)
    plain = [] if options.score is None else columns_wanted(alone)
    score_columns = {x.name: x.column for x in plain if x.column.role == "score"}
    scores = {key: (x.column, x.direction) for key, x in tests.items() if x.operator != "="}
    scores |= {key: (column.name, column.direction) for key, column in score_columns.items()}
    changes: dict[str, Any] = {
        "test": None,
        "score": {key: column for key, (column, _) in scores.items()} or None,
        "direction": [direction for _, direction in scores.values()] or None,
        "prediction": {key: x.column for key, x in tests.items() if x.operator == "="} or None,
    }
    return replace(options, **changes), tests


def _load_test(
    rows: Rows, request: Request, own: RequestedColumn, test: Rule | None, options: Options
) -> tuple[LoadedTest, Mask | None]:
    """Load one test, with a mask of its entries. The truth is labelled apart from its results."""
    column = own.column
    others = {x.column for x in request.wanted if x.column.traits.is_model_output} - {column}
    rows = replace(rows.without(others), warnings=())
    if np.all(rows.missing(column)):
        raise InputError(f"{column.title} has no result in any row. Leave that test out.")
    cleaned = clean(rows, options.missing, collapse=False)
    of_truth = request.part(lambda each: not each.traits.is_model_output)
    of_truth = replace(of_truth, naming=replace(request.naming, inconclusive=(), absent="error"))
    truths = replace(cleaned, coded={c: x for c, x in cleaned.coded.items() if c != column})
    cases, sides = label(truths, rows, of_truth, "two")
    assert isinstance(cases, TwoClassCases)
    negative: list[Label] = []
    unclear: list[Label] = []
    blanks = cleaned.blanks.get(column)
    blanks = blanks if blanks is not None and blanks.any() else None
    if test is not None and test.operator == "=":
        calls, negative, unclear = _results_of_labels(cleaned, own, test, request, loose=rows.loose)
        codes, said = cleaned.coded[column]
        sizes = zip(said, np.bincount(codes, cleaned.sample.count).tolist(), strict=False)
        rare = (x for x, size in sizes if x is not None and size < SMALLEST_SAFE_GROUP)
        sides = replace(sides, rare=(*sides.rare, *rare))
        cases = replace(cases, predictions={RESULT: calls}, has_inconclusive=INCONCLUSIVE in calls)
    else:
        values, levels = cleaned.scores[column], tuple(map(str, column.levels))
        if test is not None and not test.is_rated:
            check_not_one_number("test", test.text, values, decimal_commas=rows.decimal_commas)
        if blanks is not None and (test is None or test.at_best):
            raise InputError(
                f"{column.title} lacks some scores, and a missing score is an inconclusive result "
                f"only at a cut-off. Give its value in {option('test')}, or "
                f"{option('missing', 'drop')}."
            )
        score = Score(values, column.direction, step=rows.steps.get(column), levels=levels)
        cases = replace(cases, scores={RESULT: score})
        stops = () if levels else maybe_missing_number(column, values, cleaned.sample.count, blanks)
        sides = replace(sides, warnings=(*sides.warnings, *stops))
    name = own.name if test is None else named(test.column, test.column, options.name)
    name = f"{column.model} {name}" if column.model and test is not None else name
    evidence = _evidence_of(rows, cleaned, Labelled(cases, sides), request)
    test = test or Rule(column.name)
    return LoadedTest(name, test, evidence, negative, unclear, blanks), cleaned.kept


def _results_of_labels(
    cleaned: Cleaned, own: RequestedColumn, test: Rule, request: Request, *, loose: bool
) -> tuple[Codes, list[Label], list[Label]]:
    """Return a labelled test's result codes, its negative labels and its inconclusive labels."""
    codes, values = coded = cleaned.coded[own.column]
    positive, rest, unclear, _ = sides_of_labels(
        own.column, coded, cleaned.sample.count, test, request.naming, loose=loose
    )
    kinds = [
        TEST_POSITIVE
        if x in positive
        else INCONCLUSIVE
        if x in (*unclear, None, NO_RESULT)
        else TEST_NEGATIVE
        for x in values
    ]
    return np.array(kinds, np.uint8).take(codes), sorted(rest, key=str), list(unclear)


def _input_summary(tests: Sequence[LoadedTest], rows: Rows, used: Mask) -> Input:
    first, count = tests[0].evidence.input, int(rows.counts[used].sum())
    cases = clean(rows.without(_outputs(rows)).take(np.flatnonzero(used)), "drop").sample.cases
    losses = (loss for each in tests for loss in each.evidence.input.dropped_by)
    return replace(
        first,
        used=count,
        rare_labels=tuple(x for each in tests for x in each.evidence.input.rare_labels),
        cases=cases,
        dropped=first.used + first.dropped - count,
        dropped_by=tuple({loss.column: loss for loss in losses}.values()),
    )


def _outputs(rows: Rows) -> set[Any]:
    return {column for column in (*rows.coded, *rows.numbers) if column.traits.is_model_output}


def _warnings(tests: Sequence[LoadedTest], rows: Rows) -> list[Notice]:
    """Combine the tests' warnings, giving once any that every test has."""
    own = {x.name: x.evidence.warnings for x in tests}
    shared = [x for x in tests[0].evidence.warnings if all(x in each for each in own.values())]
    apart = [(name, x) for name, found in own.items() for x in found if x not in shared]
    lacking = {x.name: x.evidence.input.dropped for x in tests if x.evidence.input.dropped}
    if any(x.code == "rows_dropped" for _, x in apart):
        each = listed(f"{count:,} for {without_unit(name)}" for name, count in lacking.items())
        shared.append(Notice("rows_dropped", f"Rows that lack a value are left out: {each}."))
    said = ((name, x) for name, x in apart if x.code != "rows_dropped")
    return [*rows.warnings, *shared, *warnings_by_subject(said)]
