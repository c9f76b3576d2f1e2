"""The part of a report that is about several classes."""

from collections.abc import Mapping

from sensspec.documents.model import ForestChart, MatrixChart, PrecisionRecallChart, RocChart
from sensspec.errors import quoted
from sensspec.jobs.aims import in_prose, title_of
from sensspec.jobs.point import Estimates, Point
from sensspec.jobs.summary import Summary
from sensspec.jobs.wording import counted, worst
from sensspec.jobs.writer import Writer
from sensspec.tables.confusion_matrix import ConfusionMatrix
from sensspec.tables.labels import Label
from sensspec.tables.measures import MEASURES

_MOST_IN_GRID = 10
_MOST_CURVES = 8
_GRIDS = ("sensitivity", "specificity"), ("ppv", "npv", "f1"), ("auc", "average_precision")


def write_classes(writer: Writer, summary: Summary, everything: bool) -> str:
    assert summary.classes is not None and summary.averages is not None
    matrix, classes = summary.matrix, summary.classes
    lead = "auc" if matrix is None else "sensitivity"
    labels = list(classes)
    values = [classes[label].measures[lead].value for label in labels]
    shown, left_out = worst(labels, values)

    writer.data(direction=classes[labels[0]].direction)
    if matrix is not None and len(labels) <= _MOST_IN_GRID:
        _write_matrix(writer, matrix)
    writer.heading(f"Each class against the rest, with {writer.level} intervals")
    writer.left_out(left_out, "classes", f"the lowest {in_prose(lead)}")
    _write_each(writer, {label: classes[label] for label in shown}, summary.averages, everything)

    writer.heading("Over all classes")
    writer.measures(summary.measures, summary.measures)
    if "auc" in summary.measures:
        writer.say("This AUC is Hand and Till's: the mean over all pairs of classes.")
    if (size := summary.measures.get("accuracy")) and size.effective_size is not None:
        writer.say(f"Effective sample size: {size.effective_size:,.0f} of {size.denominator:,}.")
    if summary.confusions:
        writer.heading("Most common confusions")
        mistakes = [(str(c.truth), str(c.prediction), f"{c.count:,}") for c in summary.confusions]
        writer.grid(("Truly", "Predicted as", "Cases"), mistakes[:5], "llr")
    writer.methods.append("Each class was judged against all the others taken together.")

    if matrix is not None:
        writer.charts["matrix"] = MatrixChart(matrix)
    if summary._curves:
        curves = {str(label): summary._curves[str(label)] for label in shown[:_MOST_CURVES]}
        writer.charts["roc"] = RocChart(curves, [], writer.terms.settings)
        writer.charts["precision-recall"] = PrecisionRecallChart(curves, [], writer.terms.settings)
    panels = ["auc"] if matrix is None else list(_GRIDS[0])
    forest = [(str(label), [classes[label].measures[name] for name in panels]) for label in shown]
    writer.charts["forest"] = ForestChart([title_of(n) for n in panels], forest, left_out=left_out)

    macro = summary.averages["macro"]
    averaged = [f"{in_prose(n)} is {writer.cell(n, macro[n], 'macro averages')}" for n in panels]
    finding = f"Averaged over {counted(len(labels), 'class')}, {' and '.join(averaged)}."
    defined = [(value, index) for index, value in enumerate(values) if value == value]
    if len({value for value, _ in defined}) > 1:
        finding += f" The lowest {in_prose(lead)} is in class {quoted(labels[min(defined)[1]])}."
    return finding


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
