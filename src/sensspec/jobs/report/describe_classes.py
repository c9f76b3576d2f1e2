"""The part of a report that is about several classes."""

import math
from collections.abc import Mapping, Sequence

from sensspec.documents.model import (
    MOST_CURVES,
    ForestChart,
    MatrixChart,
    PrecisionRecallChart,
    RocChart,
)
from sensspec.errors import listed, quoted
from sensspec.jobs.aims import in_prose, title_of
from sensspec.jobs.point import Estimates, Point
from sensspec.jobs.standing import Area, Rate, Standing, standings
from sensspec.jobs.summary import Confusion, Summary
from sensspec.jobs.wording import counted, first_of, lowest_first
from sensspec.jobs.writer import Writer
from sensspec.stats.rounding import percent
from sensspec.tables.confusion_matrix import ConfusionMatrix
from sensspec.tables.labels import Label
from sensspec.tables.measures import MEASURES

_MOST_IN_GRID = 10
_MOST_CONFUSIONS = 5
_GRIDS = ("sensitivity", "specificity"), ("ppv", "npv", "f1"), ("auc", "average_precision")


def write_classes(writer: Writer, summary: Summary, everything: bool) -> str:
    assert summary.classes is not None and summary.averages is not None
    matrix, classes = summary.matrix, summary.classes
    labels, points = list(classes), list(classes.values())
    lead = "auc" if matrix is None else "sensitivity"
    standing = _standing(summary, lead, writer.terms.settings.level)
    ranked = [] if matrix is None else ["specificity", "ppv"]
    orders = [
        lowest_first(MEASURES[n].of(matrix._margins.cells).tolist()) for n in ranked if matrix
    ]
    by_auc = lowest_first([point.measures["auc"].value for point in points if summary._curves])
    if matrix is not None and by_auc:
        ranked, orders = [*ranked, "auc"], [*orders, by_auc]
    shown, left_out = first_of(labels, standing.worst_first, *orders)

    writer.data(direction=classes[labels[0]].direction)
    if matrix is not None and len(labels) <= _MOST_IN_GRID:
        _write_matrix(writer, matrix)
    writer.heading(f"Each class against the rest, with {writer.level} intervals")
    writer.left_out(
        left_out, "classes", f"the lowest {listed(map(in_prose, [lead, *ranked]), last='or')}"
    )
    _write_each(writer, {label: classes[label] for label in shown}, summary.averages, everything)

    writer.heading("Over all classes")
    writer.measures(summary.measures, summary.measures)
    if "auc" in summary.measures:
        writer.say("This AUC is Hand and Till's: the mean over all pairs of classes.")
    if (size := summary.measures.get("accuracy")) and size.effective_size is not None:
        writer.say(f"Effective sample size: {size.effective_size:,.0f} of {size.denominator:,}.")
    if summary.confusions and matrix is not None:
        _write_confusions(writer, summary.confusions, matrix)
    writer.methods.append("Each class was judged against all the others taken together.")

    if matrix is not None:
        writer.charts["matrix"] = MatrixChart(matrix)
    if summary._curves:
        order = by_auc if len(labels) > MOST_CURVES else range(len(labels))
        curves = {str(labels[i]): summary._curves[str(labels[i])] for i in order}
        for kind, chart in (("roc", RocChart), ("precision-recall", PrecisionRecallChart)):
            writer.charts[kind] = chart(curves, [], writer.terms.settings, first="lowest AUC")
    panels = ["auc"] if matrix is None else list(_GRIDS[0])
    forest = [(str(label), [classes[label].measures[name] for name in panels]) for label in shown]
    writer.charts["forest"] = ForestChart([title_of(n) for n in panels], forest, left_out=left_out)

    names = [f"class {quoted(label)}" for label in labels]
    lags = writer.lagging(lead, standing, names, "class")
    sentences = _averages(writer, summary, panels), lags, _lowest(lead, standing, labels)
    return " ".join(filter(None, sentences))


def _standing(summary: Summary, name: str, level: float) -> Standing:
    members = [
        Area(summary._curves[str(label)], point.measures[name])
        if point.counts is None
        else Rate(point.counts, MEASURES[name], point.measures[name])
        for label, point in (summary.classes or {}).items()
    ]
    return standings({name: members}, level)[name]


def _averages(writer: Writer, summary: Summary, names: list[str]) -> str:
    """The macro averages, each with the number of classes that it is really over."""
    assert summary.classes is not None and summary.averages is not None
    macro = summary.averages["macro"]
    means = [f"{in_prose(n)} is {writer.cell(n, macro[n], 'macro averages')}" for n in names]
    if summary.matrix is None:
        sizes = [sum(not math.isnan(p.measures["auc"].value) for p in summary.classes.values())]
    else:
        sizes = [int(summary.matrix._margins.averaged(MEASURES[name]).sum()) for name in names]
    if sizes[-1] <= sizes[0]:
        return f"Averaged over {counted(sizes[0], 'class')}, {' and '.join(means)}."
    return (
        f"Averaged over the {counted(sizes[0], 'true class')}, {means[0]}. Over these and "
        f"{counted(sizes[1] - sizes[0], 'label')} found only among the predictions, {means[1]}."
    )


def _lowest(name: str, standing: Standing, labels: list[Label]) -> str:
    """Which classes are lowest, unless they are already named as worse than the rest."""
    values = standing.values
    defined = [i for i in standing.worst_first if not math.isnan(values[i])]
    judged = [i for i in defined if i not in standing.too_small] or defined
    if len({values[i] for i in defined}) < 2:
        return ""
    least = min(values[i] for i in judged)
    sentences = []
    lowest = [i for i in judged if math.isclose(values[i], least) and i not in standing.worse]
    if lowest and least < max(values[i] for i in judged):
        which = "class" if len(lowest) == 1 else "classes"
        sentences.append(
            f"The lowest {in_prose(name)} is in {which} "
            f"{listed((quoted(labels[i]) for i in lowest), most=3)}, which may be chance."
        )
    if small := [quoted(labels[i]) for i in defined if values[i] <= least and i not in judged]:
        sentences.append(f"Low, but too small to judge: {listed(small, most=3)}.")
    return " ".join(sentences)


def _write_confusions(
    writer: Writer, confusions: Sequence[Confusion], matrix: ConfusionMatrix
) -> None:
    writer.heading("Most common confusions")
    shown = confusions[:_MOST_CONFUSIONS]
    header = ["Truly", "Predicted as", "Cases"]
    rows = [[str(each.truth), str(each.prediction), f"{each.count:,}"] for each in shown]
    if matrix.weighted:
        header.append("Weighted share of all")
        rows = [[*row, percent(each.share)] for row, each in zip(rows, shown, strict=True)]
    writer.grid(header, rows, "llr")
    wrong = int(matrix._sample.count[matrix._truth != matrix._prediction].sum())
    if rest := wrong - sum(each.count for each in shown):
        writer.say(f"Other confusions account for {counted(rest, 'more error')}.")


def _write_each(
    writer: Writer,
    classes: Mapping[Label, Point],
    averages: Mapping[str, Estimates],
    everything: bool,
) -> None:
    available = list(next(iter(classes.values())).measures)
    usual = [name for names in _GRIDS for name in names]
    rest = [n for n in available if n not in usual and (everything or n not in MEASURES)]
    for names in (*_GRIDS, *(rest[i : i + 2] for i in range(0, len(rest), 2))):
        if names[0] not in available:
            continue
        rows = [
            [str(label), *(writer.cell(name, point.measures[name]) for name in names)]
            for label, point in classes.items()
        ]
        for kind, means in averages.items():
            if names[0] in means:
                what = f"{kind} averages"
                cells = (writer.cell(n, means[n], what) if n in means else "" for n in names)
                rows.append([f"{kind.capitalize()} average", *cells])
        header = ["Class", *map(title_of, names)]
        if names == _GRIDS[0]:
            sizes = (f"{point.measures['sensitivity'].denominator:,}" for point in classes.values())
            rows = [[*row, next(sizes, "")] for row in rows]
            writer.grid([*header, "Cases"], rows, "lllr")
        else:
            writer.grid(header, rows, "l")
    partial = {n: mean for n, mean in averages["macro"].items() if mean.note and mean.method}
    writer.say(*(f"The average {in_prose(n)} {partial[n].note}." for n in usual if n in partial))


def _write_matrix(writer: Writer, matrix: ConfusionMatrix) -> None:
    counts = matrix.to_numpy(rows="prediction").tolist()
    rows = [
        (f"Predicted {label}", *(f"{count:,}" for count in row))
        for label, row in zip(matrix.labels, counts, strict=True)
    ]
    writer.grid(("", *(f"Truly {label}" for label in matrix.labels)), rows, "lr")
