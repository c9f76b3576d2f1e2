"""The table job."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sensspec.counts.curve import Curve
from sensspec.counts.models import TwoClasses, WithCurve, at_threshold
from sensspec.counts.table import Table
from sensspec.data.cases import TwoClassCases
from sensspec.data.evidence import Input
from sensspec.data.groups import GroupKey
from sensspec.data.load import load
from sensspec.data.several_tests import RESULT, LoadedTest, load_tests
from sensspec.errors import InputError, Notice, option, quoted, warnings_by_subject
from sensspec.inference.analysis import AnalysisSettings, names_in
from sensspec.inference.search import Search, resampled
from sensspec.jobs.result import paths_read
from sensspec.jobs.table.result import AccuracyTable, Subgroup, TableRow
from sensspec.jobs.table.text import describe, label_of
from sensspec.measures.catalogue import AGREEMENTS, AUC, OF_CURVE, OF_TABLE, measure_named
from sensspec.measures.measure import Measure
from sensspec.measures.settings import AucInterval, Interval
from sensspec.options import Conditions, Labels, Missing, Options, Recodings
from sensspec.output.short_thresholds import shortest_threshold
from sensspec.prose.cautions import about_design, few_cases
from sensspec.prose.wording import group_name
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import number, threshold_text
from sensspec.values.checks import Direction, Threshold
from sensspec.values.labels import Label, named

_USUAL = "sensitivity", "specificity", "ppv", "npv", "lr_positive", "lr_negative", "auc"
_COLUMNS: dict[str, Measure] = {
    **OF_TABLE,
    **{x: m for x, m in OF_CURVE.items() if not m.needs_range},
}


def accuracy_table(
    truth: Any = None,
    *,
    test: Conditions = None,
    score: Any = None,
    data: Any = None,
    model: str | None = None,
    events: Any = None,
    truth_data: Any = None,
    id: str | Sequence[str] | None = None,
    where: Conditions = None,
    counts: Any = None,
    direction: Direction | Sequence[Direction] | None = None,
    positive: Labels = None,
    negative: Labels = None,
    one_vs_rest: bool = False,
    inconclusive: Labels = None,
    order: Labels | Mapping[str, Labels] = None,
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
    show: str | Sequence[str] | None = None,
    prevalence: float | None = None,
    agreement: bool = False,
    level: float = 0.95,
    interval: Interval = "wilson",
    auc_interval: AucInterval = "auto",
    conventional: bool = False,
    seed: int = 0,
    name: Mapping[str, str] | None = None,
    title: str | None = None,
) -> AccuracyTable:
    """Judge several tests at their cut-offs, with a row for each, as a paper prints them.

    A `test` is typed as the protocol has it, and names a column of `data`. With `missing="drop"`,
    each is judged on the cases that have it. "crp>=best" takes the cut-off with the highest Youden
    index, and says how much that flatters it.

    Args:
        truth: The true labels: an array, or with `data` a column name or a rule such as "ct<30".
        test: A test with its cut-offs or label, such as "crp>=5,10" or "scan=yes", or a list of
            them.
        score: The scores: an array, or with `data` a column name.
        data: Paths, an open file, a frame, records or a mapping; else columns are arrays.
        model: The column that names the model of each row; the ID pairs their rows.
        events: In place of a truth: how many of a row's cases are positive.
        truth_data: Another source that holds the truth, joined by ID.
        id: The column, or columns, by which the rows of one case are paired.
        where: Keep the rows that meet a rule such as "age>=18" or "site=N,S", or a list of rules.
        counts: Text such as "tp=1,fp=2,fn=3,tn=4", which may start with a name and a colon; or the
            path of a file with those columns.
        direction: Whether "higher" (the default) or "lower" scores mean positive.
        positive: The label that means positive. It is not needed for 0 and 1.
        negative: A label that counts as negative.
        one_vs_rest: Count every other label as negative.
        inconclusive: A result that is neither positive nor negative.
        order: A list of the levels of a rating or of ordered classes, lowest first; or a mapping of
            columns to such lists.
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
        show: The measures to show, such as ["ppv", "fpr"].
        prevalence: The share of positive cases where the test will be used.
        agreement: The truth column is only another test: give percent agreement.
        level: The confidence level.
        interval: For proportions: "wilson", "clopper-pearson" (or "exact"), "jeffreys" or
            "korn-graubard".
        auc_interval: For the AUC: "auto", "delong" or "bootstrap".
        conventional: Use published methods only, with no allowance for cases that the sample lacks.
        seed: The seed for random numbers.
        name: A mapping of column names to the words to print: {"crp": "CRP, mg/L"}.
        title: The title to print.

    Returns:
        An `AccuracyTable`, whose `tests` have a row for each test and cut-off.

    Raises:
        InputError: The input cannot be used. The message gives the fault and the fix.

    >>> study = {"ill": [1, 1, 0, 0], "mm": [8, 6, 6, 4]}
    >>> [row.counts.tp for row in accuracy_table("ill", test=["mm>=6", "mm>6"], data=study).tests]
    [2, 1]
    """
    options = Options(**locals())
    analysis = AnalysisSettings.of(options)
    usual = AGREEMENTS if agreement else _USUAL
    shown = [
        analysis.named(measure_named(x, _COLUMNS))
        for x in (usual if show is None else names_in(show))
    ]
    if counts is not None:
        rows, account, warnings = _of_counts(options, analysis)
    elif test is None and score is None and data is None:
        raise InputError(
            f"Give {option('data')}, {option('truth')} and each {option('test')}; or each test's "
            f"{option('counts')}."
        )
    else:
        tests, account, warnings = load_tests(options)
        rows = tuple(row for number, x in enumerate(tests) for row in _rows(x, number, analysis))
        for cases in filter(None, (each.evidence.cases for each in tests)):
            warnings += about_design(cases.truth, cases.sample)
    for row in rows:
        analysis.check_suits_agreement(row._model)
    if show is not None and (
        idle := [m for m in shown if not any(m.suits(x._model) for x in rows)]
    ):
        needs = "a cut-off" if idle[0].name in OF_TABLE else "a score"
        raise InputError(
            f"{option('show')} names {idle[0].name}, and no test has {needs}. Drop it."
        )
    chosen = (x._model.curve for x in rows if x.is_best and isinstance(x._model, WithCurve))
    names = tuple(dict.fromkeys(row.name for row in rows))
    account = replace(account, curves=tuple(chosen), names=(*account.names, *names))
    column = options.truth if isinstance(options.truth, str) else None
    return AccuracyTable(
        tests=rows,
        input=account,
        warnings=tuple(dict.fromkeys([*warnings, *_cautions(rows)])),
        _describe=describe,
        _paths=paths_read(options),
        _title=title,
        _analysis=analysis,
        _show=tuple(dict.fromkeys(shown)),
        _truth=column and named(column, column, name),
    )


def _rows(tested: LoadedTest, number: int, analysis: AnalysisSettings) -> Iterator[TableRow]:
    cases, test, account = tested.evidence.cases, tested.test, tested.evidence.input
    assert isinstance(cases, TwoClassCases)
    curves = _models(cases)
    whole = curves[0][1]
    cuts: list[tuple[str | None, Threshold | None]] = [(None, None)]
    if test.operator == "=":
        cuts = [(f"={','.join(test.cuts)}", None)]
    elif test.operator and isinstance(whole, Curve):
        pairs = zip(test.cuts, test.values, strict=True)
        cuts = [(f"{test.operator}{text}", tested.threshold(whole, value)) for text, value in pairs]
    best, again, place = None, None, 0
    if test.at_best and isinstance(whole, Curve):
        best, again = _best_cut_off(tested.name, whole, analysis)
        text = threshold_text(shortest_threshold(whole, best))
        place = sum(value < float(best) for value in test.values)
        cuts.insert(place, (f"{'<=' if whole.lower else '>='}{text}", best))
    for at, (rule, threshold) in enumerate(cuts):
        is_best = best is not None and at == place
        if tested.blanks is not None and threshold is not None:
            models = _models(tested.cases_at(threshold))
        else:
            models = [
                (key, at_threshold(x, threshold) if isinstance(x, Curve) else x)
                for key, x in curves
            ]
        yield TableRow(
            models[0][1],
            analysis,
            name=tested.name,
            rule=rule,
            used=account.used,
            dropped=account.dropped,
            groups=tuple(Subgroup(x, analysis, key, _is_part=True) for key, x in models[1:]),
            is_best=is_best,
            _resampled=again if is_best else None,
            _input=account,
            _test=number,
            _negative=tested.negative,
        )


def _best_cut_off(
    name: str, curve: Curve, analysis: AnalysisSettings
) -> tuple[Threshold, Mapping[str, Estimate] | None]:
    """Return the threshold with the highest Youden index, and how such choices do out of bag."""
    search = Search(analysis, OF_TABLE["youden"], curve.slack)
    best = search.best(curve.corners.cells()) if curve.has_both_classes else [0]
    threshold = curve.corner(int(best[-1]))
    if not search.objective.of_table(curve.at(threshold)) > 0:
        raise InputError(
            f"{quoted(name)} has no best cut-off, as none does better than chance. Check the "
            "test's sign, and that there are both positive and negative cases."
        )
    again = resampled(curve, search, threshold)
    return threshold, again and again.estimates


def _models(cases: TwoClassCases) -> list[tuple[GroupKey, TwoClasses]]:
    parts = [({}, cases), *cases.by_group()]
    return [(key, part.model_of_one_reader(RESULT, "excluded")) for key, part in parts]


def _of_counts(
    options: Options, analysis: AnalysisSettings
) -> tuple[tuple[TableRow, ...], Input, list[Notice]]:
    """Return a row for each table of counts."""
    options.keep_apart("counts", "test", "counts have no columns to cut")
    evidence, rows = load(options, compared=True), []
    for index, (name, model) in enumerate(evidence.models.items()):
        assert isinstance(model, Table)
        account = replace(evidence.input, rows=model.cases, used=model.cases, cases=model.cases)
        own: dict[str, Any] = {"used": model.cases, "dropped": 0, "groups": (), "_input": account}
        rows.append(
            TableRow(model, analysis, name=name, rule=None, _test=index, _negative=(), **own)
        )
    return tuple(rows), evidence.input, list(evidence.warnings)


def _cautions(rows: Sequence[TableRow]) -> Iterator[Notice]:
    firsts = {row.name: row for row in reversed(rows)}
    whose = len({row.used for row in rows}) > 1
    places = {f" for {name}" if whose else "": row._model for name, row in firsts.items()}
    places |= {f" in group {group_name(x.by)}": x._model for x in rows[0].groups}
    yield from few_cases(places)
    yield from warnings_by_subject(
        (label_of(row), each) for row in rows for each in _about_row(row)
    )


def _about_row(row: TableRow) -> Iterator[Notice]:
    """Warn of estimates that suggest a sign, a label or a cut-off was typed wrongly."""
    if AUC.name in row.measures and (auc := row.measures.auc).upper < 0.5:
        yield Notice(
            "auc_below_half",
            f"The AUC is {number(auc.value)}, which is worse than chance. Check the test's sign or "
            f"{option('direction')}, and the positive label.",
            "It is worse than guessing.",
        )
    elif row.counts is not None and AUC.name not in row.measures and row.measures.youden.upper < 0:
        yield Notice(
            "auc_below_half",
            "It does worse than chance. Check which label of each is positive.",
            "It is worse than guessing.",
        )
    if row.counts is not None and not (row.counts.tp + row.counts.fp) * (
        row.counts.fn + row.counts.tn
    ):
        side = "positive" if row.counts.tp + row.counts.fp else "negative"
        yield Notice(
            "constant_prediction", f"Every case is called {side}. Check the cut-off and its unit."
        )
