"""The job that lists errors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sensspec.counts.matrix import Matrix
from sensspec.counts.models import ManyLabels, WithMatrix, WithTable
from sensspec.counts.table import Table
from sensspec.data.mistakes import Mistakes, load_mistakes
from sensspec.errors import InputError, Notice, option, quoted
from sensspec.inference.analysis import AnalysisSettings
from sensspec.inference.slices import Outcomes, SliceSearch, search_slices
from sensspec.jobs.errors.result import ErrorList
from sensspec.jobs.errors.text import describe
from sensspec.jobs.result import paths_read
from sensspec.jobs.summary import Point
from sensspec.measures.averages import Averaged
from sensspec.measures.catalogue import RATES, Estimates
from sensspec.measures.settings import Interval
from sensspec.options import Conditions, Labels, Missing, Options, OtherLabels, Recodings
from sensspec.prose.cautions import cautions
from sensspec.values.checks import Direction, Threshold
from sensspec.values.labels import Label


def list_errors(
    truth: Any = None,
    prediction: Any = None,
    *,
    score: Any = None,
    test: Conditions = None,
    class_score: Any = None,
    softmax: bool = False,
    label_confidence: Any = None,
    data: Any = None,
    events: Any = None,
    truth_data: Any = None,
    id: str | Sequence[str] | None = None,
    where: Conditions = None,
    threshold: Threshold | str | Sequence[Threshold | str] | None = None,
    direction: Direction | Sequence[Direction] | None = None,
    positive: Labels = None,
    negative: Labels = None,
    one_vs_rest: bool = False,
    inconclusive: Labels = None,
    labels: Labels = None,
    order: Labels | Mapping[str, Labels] = None,
    background: Label | None = None,
    other_labels: OtherLabels = "error",
    merge: Mapping[Any, Iterable[Label]] | None = None,
    label_separator: str | None = None,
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
    column: Any = None,
    top: int | None = None,
    slice: Any = None,
    level: float = 0.95,
    interval: Interval = "wilson",
    conventional: bool = False,
    name: Mapping[str, str] | None = None,
    title: str | None = None,
) -> ErrorList:
    """List the cases that a model gets wrong, and search for the slices in which it does worse.

    Misses come first, then false alarms, and each kind the most confident first. An inconclusive
    result counts as wrong. A slice is named only if it is worse than the rest after Holm's (1979)
    adjustment for all that were tried.

    Args:
        truth: The true labels: an array, or with `data` a column name or a rule such as "ct<30".
        prediction: The predicted labels: an array, or with `data` a column name.
        score: The scores: an array, or with `data` a column name.
        test: A test with its cut-offs or label, such as "crp>=5,10" or "scan=yes", or a list of
            them.
        class_score: An array with a column for each class, or a mapping of labels to scores; or
            with `data` a pattern of column names such as "p_*", where * is the label.
        softmax: The class scores are logits or log-likelihoods: turn them into probabilities.
        label_confidence: The confidence in each predicted label, from 0 to 1.
        data: Paths, an open file, a frame, records or a mapping; else columns are arrays.
        events: In place of a truth: how many of a row's cases are positive.
        truth_data: Another source that holds the truth, joined by ID.
        id: The column, or columns, by which the rows of one case are paired.
        where: Keep the rows that meet a rule such as "age>=18" or "site=N,S", or a list of rules.
        threshold: Call a case positive when its score is at least this.
        direction: Whether "higher" (the default) or "lower" scores mean positive.
        positive: The label that means positive. It is not needed for 0 and 1.
        negative: A label that counts as negative.
        one_vs_rest: Count every other label as negative.
        inconclusive: A result that is neither positive nor negative.
        labels: The names of all the classes, in order.
        order: A list of the levels of a rating or of ordered classes, lowest first; or a mapping of
            columns to such lists.
        background: A detector's label for nothing; true negatives are then undefined.
        other_labels: What a prediction with an unnamed label is: an "error", "missing" or
            "inconclusive".
        merge: A mapping of each new label to the labels that it joins: {"ill": ["mild", "severe"]}.
        label_separator: Each cell holds a set of labels, with this text between them.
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
        column: A column to show beside each error.
        top: List at most this many errors of each kind.
        slice: Search this column for where the model does worse.
        level: The confidence level.
        interval: For proportions: "wilson", "clopper-pearson" (or "exact"), "jeffreys" or
            "korn-graubard".
        conventional: Use published methods only, with no allowance for cases that the sample lacks.
        name: A mapping of column names to the words to print: {"crp": "CRP, mg/L"}.
        title: The title to print.

    Returns:
        An `ErrorList`, with the `errors` and the `slices` in which the model does worse.

    Raises:
        InputError: The input cannot be used. The message gives the fault and the fix.

    >>> words = {"text": ["one", "two", "three", "four"]}
    >>> result = list_errors([1, 1, 0, 0], score=[4, 1, 9, 2], threshold=5, column=words)
    >>> [(each.kind, each.row, each.columns["text"]) for each in result.errors]
    [('miss', 2, 'two'), ('miss', 1, 'one'), ('false_alarm', 3, 'three')]
    """
    if data is None and truth is None:
        raise InputError(
            f"Errors are rows. Give {option('data')} and {option('truth')}, with "
            f"{option('prediction')} or {option('score')}."
        )
    if id is not None and truth_data is None:
        raise InputError(
            f"{option('id')} joins the rows to {option('truth_data')}. To show the ID beside each "
            f"error, give {option('column', id)} instead."
        )
    options = Options(**locals())
    analysis, mistakes = AnalysisSettings.of(options), load_mistakes(options)
    evidence = mistakes.evidence
    [(column, model)] = evidence.models.items()
    tasks = {x: (Outcomes.of(own.cases, column), own.slices) for x, own in mistakes.tasks.items()}
    search, point, settings = (
        search_slices(tasks, analysis.settings),
        Point(model, analysis),
        analysis.settings,
    )
    counts: Table | Matrix
    if isinstance(model, ManyLabels):
        pooled = (Averaged.of(rate, "micro") for rate in RATES)
        measures, counts = {m.name: m.estimate(model, settings) for m in pooled}, model.pooled_table
    else:
        assert isinstance(model, WithTable | WithMatrix)
        outcomes, counts = (
            tasks[None][0],
            model.table if isinstance(model, WithTable) else model.matrix,
        )
        table = Table(outcomes.cell, outcomes.sample, outcomes.uncounted)
        measures = {m.name: m.estimate(table, settings) for m in outcomes.measures}
    warnings = [each for each in cautions(evidence) if each.code != "accuracy_misleads"]
    if not mistakes.has_curve:
        warnings = [each for each in warnings if each.code != "auc_below_half"]
    return ErrorList(
        threshold=point.threshold,
        direction=point.direction,
        measures=Estimates(measures),
        totals=mistakes.totals,
        labels={x: own.totals for x, own in mistakes.tasks.items() if x is not None} or None,
        errors=mistakes.errors(options.top),
        slices=search.found,
        slices_tried=search.tried,
        input=evidence.input,
        warnings=(*warnings, *_not_searched(mistakes, search)),
        _describe=describe,
        _paths=paths_read(options),
        _title=title,
        _analysis=analysis,
        _counts=counts,
        _model=model,
        _columns=next(iter(mistakes.tasks.values())).columns,
        _too_small=search.too_small,
        _top=options.top,
        _has_frequency=frequency is not None,
        _from_confidence=label_confidence is not None,
    )


def _not_searched(mistakes: Mistakes, search: SliceSearch) -> Iterator[Notice]:
    for name in (name for name, tried in search.tried.items() if not tried):
        why = "no slice of it has enough cases or clusters of a class to compare with the rest"
        if all(len(task.slices[name].values) == 1 for task in mistakes.tasks.values()):
            why = "it holds only one value"
        yield Notice("option_unused", f"Column {quoted(name)} was not searched: {why}.")
