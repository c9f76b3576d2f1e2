"""The calibration job."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from sensspec.counts.bins import AUTO
from sensspec.counts.curve import Score
from sensspec.counts.models import Model, WithCurve, WithTable
from sensspec.data.cases import Cases, ManyClassCases, TwoClassCases
from sensspec.data.evidence import Evidence
from sensspec.data.label import HIGHEST_SCORE
from sensspec.data.load import load
from sensspec.errors import InputError, Notice, option, quoted
from sensspec.inference.analysis import AnalysisSettings
from sensspec.jobs.calibration.result import Calibration, GroupCalibration, ModelCalibration
from sensspec.jobs.calibration.text import TOP_LABEL, describe
from sensspec.jobs.result import paths_read
from sensspec.options import (
    Conditions,
    Labels,
    Missing,
    Options,
    OtherLabels,
    Recodings,
    Resolution,
)
from sensspec.prose.cautions import about_certainties, about_design
from sensspec.values.checks import Threshold, checked_share
from sensspec.values.labels import Label
from sensspec.values.tensors import scalar


def calibration(
    truth: Any = None,
    score: Any = None,
    *,
    prediction: Any = None,
    class_score: Any = None,
    softmax: bool = False,
    label_confidence: Any = None,
    data: Any = None,
    model: str | None = None,
    events: Any = None,
    truth_data: Any = None,
    id: str | Sequence[str] | None = None,
    where: Conditions = None,
    threshold: Threshold | str | Sequence[Threshold | str] | None = None,
    positive: Labels = None,
    negative: Labels = None,
    one_vs_rest: bool = False,
    other_labels: OtherLabels = "error",
    merge: Mapping[Any, Iterable[Label]] | None = None,
    label_separator: str | None = None,
    missing: Missing = "error",
    na: Labels = None,
    recode: Recodings = None,
    sheet: str | None = None,
    encoding: str | None = None,
    accept: str | Sequence[str] | None = None,
    resolution: Resolution = None,
    frequency: Any = None,
    weight: Any = None,
    cluster: Any = None,
    strata: Any = None,
    by: Any = None,
    prevalence: float | None = None,
    level: float = 0.95,
    conventional: bool = False,
    seed: int = 0,
    name: Mapping[str, str] | None = None,
    title: str | None = None,
) -> Calibration:
    """Judge whether probabilities can be trusted, and whether acting on them helps.

    Each `score` is a model's probability of the positive class, and each `prediction` a yes/no
    test to set beside them on the decision curve. Every `threshold` is a risk at which one would
    act, and holds for all of them. With `prevalence`, the two classes are weighed to it, as is
    right where the negatives were down-sampled; the probabilities are left as they are.

    Args:
        truth: The true labels: an array, or with `data` a column name or a rule such as "ct<30".
        score: The scores: an array, or with `data` a column name.
        prediction: The predicted labels: an array, or with `data` a column name.
        class_score: An array with a column for each class, or a mapping of labels to scores; or
            with `data` a pattern of column names such as "p_*", where * is the label.
        softmax: The class scores are logits or log-likelihoods: turn them into probabilities.
        label_confidence: The confidence in each predicted label, from 0 to 1.
        data: Paths, an open file, a frame, records or a mapping; else columns are arrays.
        model: The column that names the model of each row; the ID pairs their rows.
        events: In place of a truth: how many of a row's cases are positive.
        truth_data: Another source that holds the truth, joined by ID.
        id: The column, or columns, by which the rows of one case are paired.
        where: Keep the rows that meet a rule such as "age>=18" or "site=N,S", or a list of rules.
        threshold: Call a case positive when its score is at least this.
        positive: The label that means positive. It is not needed for 0 and 1.
        negative: A label that counts as negative.
        one_vs_rest: Count every other label as negative.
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
        resolution: Group the scores to this step, or with "auto" at their quantiles, to bound
            memory.
        frequency: The column that says how many cases each row stands for.
        weight: The column of sampling weights.
        cluster: The patient, site or other unit that rows share.
        strata: The strata within which cases, or clusters, were sampled.
        by: Judge each group too: an array, or with `data` column names. "day:month" groups dates,
            and "age:40,65" makes bands.
        prevalence: The share of positive cases where the test will be used.
        level: The confidence level.
        conventional: Use published methods only, with no allowance for cases that the sample lacks.
        seed: The seed for random numbers.
        name: A mapping of column names to the words to print: {"crp": "CRP, mg/L"}.
        title: The title to print.

    Returns:
        A `Calibration`, whose `models` have the measures, curve and net benefit of each.

    Raises:
        InputError: The input cannot be used. The message gives the fault and the fix.

    >>> result = calibration([1, 1, 0, 0], [0.4, 0.2, 0.3, 0.1], threshold=0.2)
    >>> model = result.models["score"]
    >>> round(model.measures.observed_expected.value, 3), model.decision[0].net_benefit.value
    (2.0, 0.4375)
    """
    options = Options(**locals())
    analysis, thresholds = AnalysisSettings.of(options), _thresholds(options.threshold)
    if options.has_inconclusive:
        raise InputError(
            "Calibration needs a result for every case. Leave out the others with "
            f"{option('missing', 'drop')}, and free text with {option('other_labels', 'missing')}."
        )
    if options.resolution not in (None, AUTO):
        raise InputError(
            f"{option('resolution', options.resolution)} would move every probability down to its "
            f"step, and so make it look too low. Give {option('resolution', AUTO)}, whose bins "
            "keep their place."
        )
    if class_score is not None:
        options.keep_apart("class_score", "prediction")
        options.keep_apart("class_score", "model", "class scores are judged for one model")
        analysis.check_suits_classes()
    options = replace(options, threshold=None)
    evidence = load(
        options, "two" if class_score is None else "many", side_by_side=True, risks_at=thresholds
    )
    cases, columns = evidence.cases, None if data is None else evidence.input.judged
    models = _models(evidence.models, cases, analysis, thresholds, columns)
    for column, each in models.items():
        _check_model(column, each, analysis)
    groups = []
    in_group = replace(analysis, prevalence=None)
    for key, part in _reweighted(cases, prevalence).by_group() if cases else ():
        own = _models({x: part.model(x) for x in part.names}, part, in_group, thresholds, columns)
        groups.append(GroupCalibration(by=key, models=own, _cases=_paired(part)))
    return Calibration(
        models=models,
        prevalence=analysis.prevalence,
        groups=tuple(groups),
        input=evidence.input,
        warnings=tuple(_cautions(evidence, models)),
        _cases=_paired(cases),
        _describe=describe,
        _paths=paths_read(options),
        _title=title,
    )


def _thresholds(given: Any) -> tuple[float, ...]:
    given = scalar(given)
    several = isinstance(given, Iterable) and not isinstance(given, str)
    values = list(given) if several else [] if given is None else [given]
    return tuple(dict.fromkeys(checked_share("threshold", each) for each in values))


def _paired(cases: Cases | None) -> TwoClassCases | None:
    return cases if isinstance(cases, TwoClassCases) and len(cases.names) > 1 else None


def _models(
    found: Mapping[str, Model],
    cases: Cases | None,
    analysis: AnalysisSettings,
    thresholds: tuple[float, ...],
    columns: Sequence[str] | None,
) -> dict[str, ModelCalibration]:
    """Wrap each model or class. Classes are named by their `columns` if any, else by label."""
    if not isinstance(cases, ManyClassCases):
        if not all(isinstance(model, WithCurve | WithTable) for model in found.values()):
            raise InputError(f"A matrix has no probabilities. Give {option('class_score')}.")
        two: Mapping[str, Any] = found
        return {name: ModelCalibration(model, analysis, thresholds) for name, model in two.items()}
    model: Any = found[HIGHEST_SCORE]
    names = columns if columns and len(columns) == len(cases.scores) else map(str, cases.scores)
    models = {
        name: ModelCalibration(model.class_curves.curves[label], analysis, thresholds, label)
        for name, label in zip(names, cases.scores, strict=True)
    }
    highest = Score(reduce(np.maximum, (each.values for each in cases.scores.values())))
    top = highest.curve(cases.right(HIGHEST_SCORE), cases.sample)
    return models | {TOP_LABEL: ModelCalibration(top, analysis, thresholds)}


def _check_model(name: str, each: ModelCalibration, analysis: AnalysisSettings) -> None:
    model = each._model
    if isinstance(model, WithCurve) and (fault := model.curve.unlike_risks):
        raise InputError(
            f"Calibration is judged on probabilities, and those of {quoted(name)} {fault}"
        )
    counts = model.curve if isinstance(model, WithCurve) else model.table
    if analysis.prevalence is not None and not counts.has_both_classes:
        raise InputError(
            f"{option('prevalence')} weighs two classes, and one has no cases. Drop it."
        )


def _reweighted(cases: Cases, prevalence: float | None) -> Cases:
    """Reweight to the prevalence, by the same factors in every group so that each keeps its own."""
    if prevalence is None or cases.groups is None:
        return cases
    share = cases.sample.mass @ cases.truth / cases.sample.mass.sum()
    factors = np.where(cases.truth, prevalence / share, (1 - prevalence) / (1 - share))
    return replace(cases, sample=cases.sample.scaled(factors))


def _cautions(evidence: Evidence, models: Mapping[str, ModelCalibration]) -> Iterator[Notice]:
    yield from evidence.warnings
    if cases := evidence.cases:
        yield from about_design(cases.truth, cases.sample)
    yield from about_certainties({name: x._model for name, x in models.items()}, in_finding=False)
