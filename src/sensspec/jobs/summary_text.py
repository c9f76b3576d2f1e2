"""What several commands print of a rating scale, and of a study with several readers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sensspec.counts.models import OverReaders, Readers, WithCurve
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
_OF_EACH_READER = *RATES, AUC, ACCURACY, OF_TABLE["balanced_accuracy"]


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


def write_design(writer: Writer, model: OverReaders) -> None:
    cases = model.cases.cases
    clusters = f" in {counted(writer.input.clusters, 'cluster')}" if writer.input.clusters else ""
    size = f"{cases:,} cases{clusters}"
    if isinstance(model, Readers):
        positives = model.cases.cases_in(POSITIVES)
        size += f", {positives:,} positive ({percent(positives / cases)})"
    readings, readers = sum(len(x.truth) for x in model.design.readings), len(model.each)
    read = f"each read by {counted(readers, 'reader')}"
    if readings < readers * cases:
        read = f"with {readings:,} readings by {counted(readers, 'reader')}"
    writer.data(cases=f"{size}, {read}")
    writer.say(
        "Estimates are means over the readers. Their intervals allow for variation between "
        "readers and between cases."
    )
    writer.methods.append(
        "Estimates are means over readers, with readers and cases taken as random."
    )


def _write_at_prevalence(writer: Writer, models: Mapping[str, Summary]) -> None:
    analysis = writer.analysis
    if analysis.prevalence is None or not all(each.at_prevalence for each in models.values()):
        return
    writer.heading(f"At a prevalence of {given_percent(analysis.prevalence)}")
    measures = writer.wanted(analysis.at_prevalence)
    rows = (writer.judged(m, [x._model for x in models.values()]) for m in measures)
    title = f"Predictive values at a prevalence of {given_percent(analysis.prevalence)}"
    writer.grid(("", *models), rows, "l", title=title)
    writer.say("These estimates are for a reader who has the mean sensitivity and specificity.")


def write_readers(writer: Writer, models: Mapping[str, Summary]) -> None:
    _write_at_prevalence(writer, models)
    first = next(iter(models.values()))
    names, left_out = writer.rows(list(first.readers), range(len(first.readers)))
    usual = writer.wanted(_OF_EACH_READER)
    shown = [m for m in usual if any(m.name in x.measures for x in models.values())]
    columns = [(name, m) for m in shown for name, each in models.items() if m.name in each.measures]
    titles = [f"{m.title}, {name}" if len(models) > 1 else m.title for name, m in columns]
    found = {
        str(x): [models[name].readers[x].measures[m.name] for name, m in columns] for x in names
    }
    writer.heading(f"Each reader, with {writer.level} intervals")
    rows = (
        (
            reader,
            *(
                writer.cell(m, x, "each reader's {}")
                for (_, m), x in zip(columns, own, strict=True)
            ),
        )
        for reader, own in found.items()
    )
    writer.grid(("Reader", *titles), rows, "l", title="Accuracy of each reader")
    writer.left_out(left_out, "readers", "the first names")
    means = [models[name].measures[m.name] for name, m in columns]
    lines = [*((f"Reader {name}", own) for name, own in found.items()), (Total("Mean"), means)]
    panels = []
    for title, (_, measure) in zip(titles, columns, strict=True):  # a measure keeps its scale
        alike = [
            x
            for own in found.values()
            for (_, m), x in zip(columns, own, strict=True)
            if m is measure
        ]
        panels.append(replace(Panel.of(measure, title), also_spans=alike))
    writer.charts["readers"] = forest(
        panels,
        lines,
        left_out,
        title="Accuracy of each reader",
        across=min(len(models), 3) if len(models) > 1 else 3,
    )
    for name, each in models.items():
        curves = {
            f"Reader {x}": y._model.curve
            for x, y in each.readers.items()
            if isinstance(y._model, WithCurve)
        }
        if curves:
            by = f"reader, for {name}" if len(models) > 1 else "reader"
            kind = f"roc-{sum(x.startswith('roc') for x in writer.charts) + 1}".removesuffix("-1")
            writer.charts[kind] = RocChart(curves, [], writer.analysis.settings, by=by)
