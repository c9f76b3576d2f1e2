"""Load several index tests against one truth, each on the cases that have its result."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np

from sensspec.counts.curve import Curve, Score, flagged_at
from sensspec.data.cases import INCONCLUSIVE, TEST_NEGATIVE, TEST_POSITIVE, TwoClassCases
from sensspec.data.clean import Cleaned, clean
from sensspec.data.columns import maybe_missing_number
from sensspec.data.evidence import Evidence, Input
from sensspec.data.gather import gather
from sensspec.data.label import Labelled, label
from sensspec.data.load import _evidence_of
from sensspec.data.request import NO_RESULT, Request, RequestedColumn, columns_wanted, levels_of
from sensspec.data.rows import CellError, Rows, locating
from sensspec.data.several_labels import with_label_columns
from sensspec.errors import InputError, Notice, listed, option, quoted, warnings_by_subject
from sensspec.kernels.counting import Codes, Mask
from sensspec.options import Options
from sensspec.values.binning import check_not_one_number
from sensspec.values.checks import NOBODY, Direction, Threshold, as_comma_list
from sensspec.values.labels import SMALLEST_SAFE_GROUP, Label, named, normalized, parse_number

_TEST_RULE = re.compile(r"(.*[^<>!=])(>=|<=|==|[<>=≥≤])([^<>=]+)", re.DOTALL)
_SPELLINGS = {"==": "=", "≥": ">=", "≤": "<="}
RESULT = "result"  # the name of the one model in each test's cases


class IndexTest(NamedTuple):
    """One parsed `test` rule: a column, and its `cuts` (cut-offs or positive labels) as typed.

    A score may have none. `values` are the cuts as numbers, or if it `is_rated` as ranks.
    """

    column: Any
    operator: str = ""
    cuts: tuple[str, ...] = ()
    values: tuple[float, ...] = ()
    is_rated: bool = False
    text: str = ""

    @property
    def direction(self) -> Direction:
        return "lower" if self.operator.startswith("<") else "higher"

    def threshold(self, curve: Curve, cut: float) -> Threshold:
        """Return the inclusive threshold that selects the same scores as the rule at this cut."""
        if self.operator.endswith("="):
            return cut
        beyond = curve.next_score(cut)
        return NOBODY if beyond is None else beyond


def index_test(text: object, levels_of: Callable[[str], Sequence[Label]]) -> IndexTest:
    """Read a test as it was typed. `levels_of` gives a column's ratings in words, if it has any."""
    if not (parts := _TEST_RULE.fullmatch(text.strip()) if isinstance(text, str) else None):
        raise InputError(
            f"{option('test')} holds {quoted(text)}. Write a column, one of >= > <= < =, and its "
            f"cut-offs or positive label, as in {option('test', 'crp>=5,10')}; a shell needs the "
            f"quotes. For a score with no cut-off, give {option('score')}."
        )
    column, operator = parts[1].strip(), _SPELLINGS.get(parts[2], parts[2])
    cuts = tuple(as_comma_list("test", parts[3]))
    if operator == "=":
        return IndexTest(column, operator, cuts)
    ranks = {normalized(level): rank for rank, level in enumerate(levels_of(column))}
    is_rated = all(normalized(cut) in ranks for cut in cuts) and any(
        isinstance(x, str) for x in ranks
    )
    values = tuple(ranks[normalized(cut)] if is_rated else _number(cut, str(text)) for cut in cuts)
    if any(a >= b for a, b in pairwise(values)) or any(re.match(r"0\d", cut) for cut in cuts[1:]):
        raise InputError(
            f"{option('test', text)} has cut-offs that do not rise. A comma parts two of them: "
            "write the lowest first, each like 1200.5."
        )
    return IndexTest(column, operator, cuts, values, is_rated, str(text))


def _number(cut: str, text: str) -> float:
    try:
        return parse_number(cut)
    except ValueError:
        raise InputError(
            f"{option('test', text)} compares with {quoted(cut)}. Give a number without its unit; "
            f"or for a rating in words, list its levels with {option('order')}."
        ) from None


class LoadedTest(NamedTuple):
    """A test, its `name`, and the `evidence` of its own cases, which has no models yet.

    For a test given by labels, `negative` and `unclear` are the negative and inconclusive labels
    found. For a score, `blanks` masks the missing values, which are inconclusive.
    """

    name: str
    test: IndexTest
    evidence: Evidence
    negative: Sequence[Label] = ()
    unclear: Sequence[Label] = ()
    blanks: Mask | None = None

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
        wanted = (
            x._replace(column=x.column._replace(levels=())) if _is_numeric(tests.get(x.name)) else x
            for x in request.wanted
        )
        naming = replace(request.naming, labels=(), ordered=False)
        cuts = [value for test in tests.values() for value in test.values]
        return replace(request, wanted=list(wanted), naming=naming, cuts=tuple(cuts))

    with ExitStack() as sources:
        rows, request = gather(options, sources, compared=False, adapt=with_own_levels)
        judged = {x.name: x for x in request.wanted if x.column.traits.is_model_output}
        order = [*tests, *(name for name in judged if name not in tests)]
        with locating(rows):
            found = [_load_test(rows, request, judged[x], tests.get(x), options) for x in order]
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


def _is_numeric(test: IndexTest | None) -> bool:
    return test is not None and not test.is_rated


def _as_columns(options: Options) -> tuple[Options, dict[str, IndexTest]]:
    """Return the options with each test as a score or a prediction, and the tests by their keys."""
    texts = [options.test] if isinstance(options.test, str) else options.test or []
    if texts and options.data is None:
        raise InputError(f"{option('test')} names columns, so it needs {option('data')}.")
    levels = partial(levels_of, options)
    tests = {f"\0{number}": index_test(text, levels) for number, text in enumerate(texts)}
    if not tests:
        return options, tests
    if options.score is None and options.direction is not None:
        raise InputError(
            f"{option('direction')} is for {option('score')}. A test has its own sign."
        )
    alone = replace(options, truth=None, by=None, order=None)
    plain = [] if options.score is None else columns_wanted(alone)
    score_columns = {x.name: x.column for x in plain if x.column.role == "score"}
    scores = {key: (x.column, x.direction) for key, x in tests.items() if x.operator != "="}
    scores |= {key: (column.name, column.direction) for key, column in score_columns.items()}
    changes: dict[str, Any] = {
        "score": {key: column for key, (column, _) in scores.items()} or None,
        "direction": [direction for _, direction in scores.values()] or None,
        "prediction": {key: x.column for key, x in tests.items() if x.operator == "="} or None,
    }
    return replace(options, **changes), tests


def _load_test(
    rows: Rows, request: Request, own: RequestedColumn, test: IndexTest | None, options: Options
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
        if blanks is not None and test is None:
            raise InputError(
                f"{column.title} lacks some scores, and a missing score is an inconclusive result "
                f"only at a cut-off. Give a {option('test')}, or {option('missing', 'drop')}."
            )
        score = Score(values, column.direction, step=rows.steps.get(column), levels=levels)
        cases = replace(cases, scores={RESULT: score})
        stops = () if levels else maybe_missing_number(column, values, cleaned.sample.count, blanks)
        sides = replace(sides, warnings=(*sides.warnings, *stops))
    name = own.name if test is None else named(test.column, test.column, options.name)
    evidence = _evidence_of(rows, cleaned, Labelled(cases, sides), request)
    test = test or IndexTest(column.name)
    return LoadedTest(name, test, evidence, negative, unclear, blanks), cleaned.kept


def _results_of_labels(
    cleaned: Cleaned, own: RequestedColumn, test: IndexTest, request: Request, *, loose: bool
) -> tuple[Codes, list[Label], list[Label]]:
    """Return a labelled test's result codes, its negative labels and its inconclusive labels.

    Only one label may be negative without being named.
    """
    column, naming, (codes, values) = own.column, request.naming, cleaned.coded[own.column]
    sizes: Counter[Any] = Counter()
    for value, size in zip(values, np.bincount(codes, cleaned.sample.count).tolist(), strict=False):
        if size and value not in (None, NO_RESULT):
            sizes[value] += int(size)

    def among(labels: Sequence[Label]) -> set[Label]:
        exact, keys = set(labels), set(map(normalized, labels))
        return {
            x for x in sizes if x in exact or ((loose or x != str(x)) and normalized(x) in keys)
        }

    positive, unclear = among(test.cuts), among(naming.inconclusive)
    rest = sizes.keys() - positive - unclear
    holds = listed(f"{quoted(x)} ({n:,})" for x, n in sizes.most_common())
    unnamed = rest - among(naming.negative)
    if absent := [x for x in test.cuts if not among([x]) and (unnamed or positive)]:
        raise InputError(
            f"{option('test')} names {listed(map(quoted, absent))}, which no case has. "
            f"{column.title} has the labels {holds}."
        )
    if len(rest) > 1 and unnamed and not naming.one_vs_rest:
        rarest = min(unnamed, key=lambda x: (sizes[x], str(x)))
        with_positive = (
            "" if naming.positive else f" (beside {option('positive', 1)} for the truth)"
        )
        raise CellError(
            f"{column.title} has the labels {holds}. More than one is not positive, such as "
            f"{quoted(rarest)}",
            column,
            rarest,
            f". List each positive after the =, and name an unclear result with "
            f"{option('inconclusive')}, or a code for missing with {option('na')}. If all the rest "
            f"are negative, give {option('one_vs_rest', True)}{with_positive}.",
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
        each = listed(f"{count:,} for {name}" for name, count in lacking.items())
        shared.append(Notice("rows_dropped", f"Rows that lack a value are left out: {each}."))
    said = ((name, x) for name, x in apart if x.code != "rows_dropped")
    return [*rows.warnings, *shared, *warnings_by_subject(said)]
