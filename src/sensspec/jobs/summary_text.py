"""What several commands print of a rating scale, and of several readers, runs or folds."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any, cast

from sensspec.counts.models import (
    ManyClasses,
    OverReaders,
    OverRuns,
    Readers,
    Replicated,
    Replicates,
    WithCurve,
    is_cross_validated,
)
from sensspec.counts.table import POSITIVES
from sensspec.errors import counted
from sensspec.jobs.summary import Summary
from sensspec.measures.catalogue import ACCURACY, AUC, OF_TABLE, PPV, RATES
from sensspec.output.model import Panel, RocChart, Total
from sensspec.prose.wording import forest, in_own_order
from sensspec.prose.writer import Writer
from sensspec.stats.rounding import given_percent, percent, threshold_text
from sensspec.values.labels import SMALLEST_SAFE_GROUP

_FEWEST_LEVELS, _CASES_FOR_EACH = 3, 4
_WHAT_INTERVALS_ARE_FOR = {
    "reader": "Their intervals allow for variation between readers and between cases.",
    "run": (
        "Their intervals are for the recipe, and not for one fitted model: they allow for "
        "variation between runs and between cases."
    ),
    "fold": (
        "Their intervals are for how the folds' models do on new cases, on average, and not for "
        "one fitted model. They allow for the training cases that the folds share."
    ),
}
_OF_EACH_REPLICATE = *RATES, AUC, ACCURACY, OF_TABLE["balanced_accuracy"]


def is_scale(summary: Summary) -> bool:
    """Return whether the scores are a rating scale, not just few because the sample is small."""
    if not (isinstance(summary._model, WithCurve) and summary._model.curve.has_both_classes):
        return False
    curve, levels = summary._model.curve, len(summary.levels or ())
    return levels >= _FEWEST_LEVELS and (
        bool(curve.levels) or curve.cases >= _CASES_FOR_EACH * levels
    )


def write_ratings(writer: Writer, summary: Summary, name: str) -> None:
    assert isinstance(summary._model, WithCurve)
    curve, settings, prevalence = (
        summary._model.curve,
        writer.analysis.settings,
        writer.analysis.prevalence,
    )
    ties: Mapping[Any, str] = writer.input.censored.get(name, {})
    levels = in_own_order(ties.get(x.score) or threshold_text(x.score) for x in summary.levels)
    rows = [
        (
            level,
            f"{each.positives:,}",
            f"{each.negatives:,}",
            writer.cell(OF_TABLE["lr_positive"], each.lr, "the likelihood ratio of each level"),
            writer.cell(PPV, each.probability, "the probability at each level"),
            *(writer.cell(m, m.estimate(curve.at(each._cut), settings)) for m in RATES),
        )
        for level, each in zip(levels, summary.levels, strict=True)
    ]
    writer.heading(f"Each level of {name}, with {writer.level} intervals")
    probability = "Probability, weighted" if curve.weighted else "Probability in the sample"
    probability = f"Probability at {given_percent(prevalence)}" if prevalence else probability
    is_thin = any(each.positives + each.negatives < SMALLEST_SAFE_GROUP for each in summary.levels)
    header: tuple[str, ...] = "Level", "Positives", "Negatives", "LR of the level", probability
    title = f"Likelihood ratio and accuracy at each level of {name}"
    header = *header, *(rate.title for rate in RATES)
    writer.grid(header, rows, "lrrl", title=title, reveals=is_thin)
    writer.footnote(
        "The likelihood ratio (LR) and the probability of the condition are for that level alone. "
        "Sensitivity and specificity are with that level and all "
        f"{'lower' if curve.lower else 'higher'} ones called positive."
    )


def write_design(writer: Writer, model: Replicated) -> None:
    cases = model.cases.cases
    clusters = f" in {counted(writer.input.clusters, 'cluster')}" if writer.input.clusters else ""
    size = f"{cases:,} cases{clusters}"
    if isinstance(model, Replicates):
        positives = model.cases.cases_in(POSITIVES)
        size += f", {positives:,} positive ({percent(positives / cases)})"
    kind = "fold" if is_cross_validated(model) else model.noun
    writer.data(cases=f"{size}, {_how_replicated(model)}")
    writer.say(f"Estimates are means over the {kind}s.", _WHAT_INTERVALS_ARE_FOR[kind])
    random = "" if kind == "fold" else f", with {kind}s and cases taken as random"
    writer.methods.append(f"Estimates are means over {kind}s{random}.")


def _how_replicated(model: Replicated) -> str:
    number = counted(len(model.each), model.noun)
    if isinstance(model, OverReaders):
        readings = sum(len(x.truth) for x in model.design.readings)
        is_crossed = readings == len(model.each) * model.cases.cases
        return f"each read by {number}" if is_crossed else f"with {readings:,} readings by {number}"
    if isinstance(folds := next(iter(model.each.values())), OverRuns):
        return f"in {counted(len(folds.each), 'fold')}, repeated in {number}"
    return f"in {number}"


def over_replicates(model: Replicated) -> str:
    """Return the words that open a finding on means over readers, runs or folds."""
    is_repeated = is_cross_validated(model) and model.noun == "run"
    return f"Over the {'folds of ' * is_repeated}{counted(len(model.each), model.noun)}, on average"


def _write_at_prevalence(writer: Writer, models: Mapping[str, Summary]) -> None:
    analysis = writer.analysis
    if analysis.prevalence is None or not all(each.at_prevalence for each in models.values()):
        return
    writer.heading(f"At a prevalence of {given_percent(analysis.prevalence)}")
    measures = writer.wanted(analysis.at_prevalence)
    rows = (writer.judged(m, [x._model for x in models.values()]) for m in measures)
    title = f"Predictive values at a prevalence of {given_percent(analysis.prevalence)}"
    writer.grid(("", *models), rows, "l", title=title)
    if isinstance(next(iter(models.values()))._model, Readers):
        writer.say("These estimates are for a reader who has the mean sensitivity and specificity.")


def write_replicates(writer: Writer, models: Mapping[str, Summary]) -> None:
    """Write each reader, run or fold, for every model."""
    _write_at_prevalence(writer, models)
    noun = cast(Replicated, next(iter(models.values()))._model).noun
    parts = {name: getattr(each, f"{noun}s") for name, each in models.items()}
    every, word = list(next(iter(parts.values()))), noun.capitalize()
    names, left_out = writer.rows(every, range(len(every)))
    columns = [
        (name, measure)
        for measure in writer.wanted(_OF_EACH_REPLICATE)
        for name, each in models.items()
        if measure.name in each.measures
        if measure.headline or isinstance(each._model, ManyClasses)
    ]
    titles = [f"{m.title}, {name}" if len(models) > 1 else m.title for name, m in columns]
    found = {str(x): [parts[name][x].measures[m.name] for name, m in columns] for x in names}
    measures, title = [measure for _, measure in columns], f"Accuracy of each {noun}"
    writer.heading(f"Each {noun}, with {writer.level} intervals")
    cell = partial(writer.cell, what=f"each {noun}'s {{}}")
    rows = ((name, *map(cell, measures, own)) for name, own in found.items())
    writer.grid((word, *titles), rows, "l", title=title)
    writer.left_out(left_out, f"{noun}s", "the first names")
    means = [models[name].measures[m.name] for name, m in columns]
    lines = [*((f"{word} {name}", own) for name, own in found.items()), (Total("Mean"), means)]
    panels = []
    for name, measure in zip(titles, measures, strict=True):  # a measure keeps its scale
        is_alike = [each is measure for each in measures]
        alike = [x for own in found.values() for x in compress(own, is_alike)]
        panels.append(replace(Panel.of(measure, name), also_spans=alike))
    across = min(len(models), 3) if len(models) > 1 else 3
    writer.charts[f"{noun}s"] = forest(panels, lines, left_out, title=title, across=across)
    for name, each in parts.items():
        scored = ((x, y._model) for x, y in each.items() if isinstance(y._model, WithCurve))
        if curves := {f"{word} {x}": model.curve for x, model in scored}:
            by = f"{noun}, for {name}" if len(models) > 1 else noun
            kind = f"roc-{sum(x.startswith('roc') for x in writer.charts) + 1}".removesuffix("-1")
            writer.charts[kind] = RocChart(curves, [], writer.analysis.settings, by=by)
