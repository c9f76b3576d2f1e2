"""The part of a report that is about several classes, or several labels of each case."""

import math
from collections.abc import Mapping, Sequence

from sensspec.counts.matrix import Confusion, Matrix
from sensspec.counts.models import (
    ManyClasses,
    ManyLabels,
    WithClassCurves,
    WithCurve,
    WithMatrix,
    WithTable,
    class_sizes,
    lacks_true_negatives,
    threshold_of,
)
from sensspec.counts.table import FN, NOT_COUNTED, TN
from sensspec.data.label import HIGHEST_SCORE
from sensspec.errors import counted, listed, option, quoted
from sensspec.inference.groups import (
    ComparisonWithRest,
    compare_with_rest,
    group_estimate,
    lowest_first,
)
from sensspec.jobs.report.result import Report
from sensspec.jobs.summary import Point
from sensspec.measures.catalogue import (
    AGREEMENTS,
    AUC,
    MEASURES,
    NPV,
    OF_CURVE,
    OF_ORDER,
    OF_TABLE,
    PPV,
    RATES,
    SENSITIVITY,
)
from sensspec.measures.measure import EXPECTED_COST, CurveMeasure, Measure
from sensspec.measures.of_cases import (
    ANSWERED_ACCURACY,
    ANSWERED_SHARE,
    CHEAPEST_CLASS_COST,
    TOP_K_ACCURACY,
)
from sensspec.output.model import (
    MOST_CURVES,
    Mark,
    MatrixChart,
    Panel,
    PrecisionRecallChart,
    RocChart,
    RowName,
    Total,
    highlighted,
)
from sensspec.output.numbers import format_value
from sensspec.prose.wording import (
    MOST_ROWS,
    MOST_UNRANKED,
    abstention_rule,
    forest,
    in_own_order,
    measures_in_title,
    rule_of,
    with_short_names,
)
from sensspec.prose.writer import Writer
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import percent
from sensspec.values.labels import Label

_MOST_IN_GRID, _MOST_CONFUSIONS, _MOST_TIED = 10, 5, 3
_TIES = "Among the top classes, a class that ties with the true one is counted as above it."
_CHEAPEST = (
    "The cheapest class has the lowest expected cost under a case's scores, which are taken as "
    "probabilities."
)
_GRIDS: list[Sequence[Measure]] = [
    RATES,
    (PPV, NPV, OF_TABLE["f1"]),
    (AUC, OF_CURVE["average_precision"]),
]


def write_classes(writer: Writer, report: Report, model: ManyClasses) -> str:
    settings, labels, classes = writer.analysis.settings, list(model.labels), report.classes
    matrix = model.matrix if isinstance(model, WithMatrix) else None
    curves = model.class_curves.curves if isinstance(model, WithClassCurves) else {}
    rates = [SENSITIVITY, PPV] if lacks_true_negatives(model) else [*RATES]
    panels: Sequence[Measure] = [AUC] if matrix is None else rates
    lead = panels[0]
    members = [
        group_estimate(lead, point._model, point.measures[lead.name], writer.analysis.settings)
        for point in classes.values()
    ]
    against_rest = compare_with_rest({lead: members}, settings.level)[lead]
    orders = {lead: against_rest.worst_first}
    if matrix is not None:
        orders |= {m: lowest_first(m.of(matrix.masses).tolist()) for m in (rates[1], PPV)}
    by_auc = lowest_first([point.measures.auc.value for point in classes.values() if curves])
    if curves:
        orders.setdefault(AUC, by_auc)
    is_ordered = matrix is not None and matrix.classes.ordered
    ranked = ([*against_rest.worse, *order] for order in orders.values())
    shown, left_out = writer.rows(
        labels, *ranked, unranked=MOST_ROWS if is_ordered else MOST_UNRANKED
    )
    names = _row_names(labels, against_rest, is_ordered=is_ordered)

    writer.data(direction=classes[labels[0]].direction)
    if matrix is not None:
        _write_matrix(writer, matrix)
    if matrix is not None and matrix.classes.background:
        writer.say(
            f"{quoted(matrix.classes.outside[0])} is not a class, and {NOT_COUNTED[TN,]}, so "
            "specificity and every other measure that needs them is undefined."
        )
    elif matrix is not None and matrix.classes.outside:
        writer.say(
            "An inconclusive result counts as a false negative for its true class, and as wrong in "
            "every measure but the accuracy on answered cases."
        )
    if report._name == HIGHEST_SCORE:
        writer.say("Each case is predicted as the class of its highest score.")
    if matrix is not None and len(labels) > _MOST_IN_GRID:
        _write_confusions(writer, report.confusions[:_MOST_CONFUSIONS], matrix)
    writer.heading(f"Each class against the rest, with {writer.level} intervals")
    lowest = listed((measure.in_prose for measure in orders), last="or")
    write_class_tables(writer, {names[label]: classes[label] for label in shown}, report)
    writer.left_out(left_out, "classes", f"the lowest {lowest}")

    write_over_all_classes(writer, report)
    if curves:
        writer.say("This AUC is Hand and Till's: the mean over all pairs of classes.")
    if matrix is not None:
        if (accuracy := report.measures.accuracy).effective_size is not None:
            size = f"{accuracy.effective_size:,.0f} for the {accuracy.denominator:,} cases"
            writer.say(f"Effective sample size: {size}.")
        if len(labels) <= _MOST_IN_GRID and not (writer.is_brief or writer.is_paper):
            _write_confusions(writer, report.confusions[:_MOST_CONFUSIONS], matrix)
        writer.charts["matrix"] = MatrixChart(matrix.whole)
    if writer.is_brief:
        is_unlisted = len(labels) <= _MOST_IN_GRID and report.confusions
        writer.say(
            _commonest(matrix) if matrix and is_unlisted and not report.answered else None,
            f"For more measures of each class, add {option('all', True)}.",
        )
    writer.methods.append("Each class was judged against all the others taken together.")
    if curves:
        order = by_auc if len(labels) > MOST_CURVES else range(len(labels))
        drawn = {str(labels[i]): curves[labels[i]] for i in order}
        for kind, chart in (("roc", RocChart), ("precision-recall", PrecisionRecallChart)):
            writer.charts[kind] = chart(drawn, [], settings, first="lowest AUC")
    lines = [
        (
            RowName.of(names[x], panels=[lead.title] if names[x].status else []),
            [classes[x].measures[m.name] for m in panels],
        )
        for x in shown
    ]
    title = f"{measures_in_title(panels)} in each class"
    writer.charts["forest"] = forest(list(map(Panel.of, panels)), lines, left_out, title=title)
    if len(labels) > _MOST_IN_GRID:
        writer.first_screen["lead"] = "forest"

    if matrix is None:
        averaged, strays = sum(curve.has_both_classes for curve in curves.values()), 0
    else:
        averaged, strays = int(matrix.has_cases.sum()), matrix.strays
    worse_sentence = writer.worse_than_rest(
        lead, against_rest, [f"class {quoted(label)}" for label in labels], "class"
    )
    means = _averages(writer, report, panels, averaged, strays)
    if (kappa := OF_ORDER["kappa_quadratic"]).suits(model):
        means += f" Quadratic weighted kappa is {writer.cell(kappa, report.measures[kappa.name])}."
    sentences = (
        *means_over_cases(writer, report),
        means,
        worse_sentence,
        _lowest(lead, against_rest, labels),
    )
    return " ".join(filter(None, sentences))


def _row_names(
    labels: Sequence[Label], against_rest: ComparisonWithRest, *, is_ordered: bool
) -> dict[Label, RowName]:
    """Name each class, marking those that are worse than the rest or too small to judge."""
    names = in_own_order(map(str, labels)) if is_ordered else list(map(str, labels))
    for at in against_rest.worse:
        names[at] = highlighted(names[at], "worse")
    return {
        label: RowName.of(name, is_small=at in against_rest.too_small)
        for at, (label, name) in enumerate(zip(labels, names, strict=True))
    }


def write_over_all_classes(writer: Writer, report: Report) -> None:
    """Write the measures over all classes. A brief screen adds the macro averages that it lacks."""
    known = MEASURES | writer.analysis.own_measures
    if not writer.is_brief:
        writer.heading("Over all classes")
        overall = writer.wanted(known[name] for name in report.measures)
        writer.measures(overall, report.measures, title="Accuracy over all classes")
        return
    macro, own = report.averages["macro"], report.measures.items()
    found = [(MEASURES[x].in_prose, MEASURES[x], each) for x, each in own if x in MEASURES]
    found += [
        (f"macro-average {m.in_prose}", m, macro[m.name])
        for m in (PPV, OF_TABLE["f1"])
        if m.name in macro
    ]
    said = (
        f"{name} is {writer.cell(m, x)}" + (f" [{x.note}]" if x.note else "")
        for name, m, x in found
        if m is not OF_TABLE["balanced_accuracy"]  # it is the macro-average sensitivity
    )
    writer.say(f"Over all classes, {listed(said, most=len(found))}.")


def means_over_cases(writer: Writer, report: Report) -> list[str]:
    """Return a sentence each on any abstentions, top classes and costs, and write their rules."""
    known, sentences = writer.analysis.of_cases, []
    said = {x: writer.cell(known[x], each) for x, each in report.measures.items() if x in known}
    if report.answered:
        sentences.append(
            f"The model answers {said[ANSWERED_SHARE.name]} of the cases, and its accuracy on "
            f"those is {said[ANSWERED_ACCURACY.name]}."
        )
        writer.say(abstention_rule(report._model))
    if TOP_K_ACCURACY in said:
        sentences.append(f"{known[TOP_K_ACCURACY].title} is {said[TOP_K_ACCURACY]}.")
        writer.say(_TIES)
        writer.methods.append(_TIES)
    if EXPECTED_COST in said:
        sentences.append(f"The expected cost of a case is {said[EXPECTED_COST]}.")
    if CHEAPEST_CLASS_COST in said and not math.isnan(report.measures[CHEAPEST_CLASS_COST].value):
        sentences.append(f"Choosing the cheapest class would make it {said[CHEAPEST_CLASS_COST]}.")
        writer.say(_CHEAPEST)
        writer.methods.append(_CHEAPEST)
    return sentences


def _write_matrix(writer: Writer, matrix: Matrix) -> None:
    if len(matrix.labels) > _MOST_IN_GRID:
        return
    grid, every = ([f"{count:,}" for count in row] for row in matrix.grid()), matrix.whole.labels
    truths = every if matrix.classes.background else matrix.labels
    rows = [(f"Predicted {x}", *row[: len(truths)]) for x, row in zip(every, grid, strict=True)]
    writer.grid(
        ("", *(f"{writer.truly} {label}" for label in truths)), rows, "lr", title="Confusion matrix"
    )


def write_agreement(writer: Writer, report: Report, matrix: Matrix) -> str:
    """Write how two tests agree on grades or other classes, and return the finding."""
    writer.data()
    _write_matrix(writer, matrix)
    if matrix.classes.outside:
        writer.say("An inconclusive result counts as a disagreement.")
    kappas = [AGREEMENTS["kappa"], *(m for m in OF_ORDER.values() if m.suits(matrix))]
    overall = AGREEMENTS["accuracy"]
    writer.measures([overall, *kappas], report.measures, title="Agreement over all classes")
    labels, rates = list(matrix.labels), writer.analysis.headline
    lowest = lowest_first(SENSITIVITY.of(matrix.masses).tolist())
    shown, left_out = writer.rows(labels, lowest, unranked=MOST_ROWS)
    found = [(str(x), [report.classes[x].measures[m.name] for m in rates]) for x in shown]
    writer.heading(f"Each class against the rest, with {writer.level} intervals")
    writer.left_out(left_out, "classes", f"the lowest {rates[0].in_prose}")
    rows = ((name, *map(writer.cell, rates, own)) for name, own in found)
    header = "Class", *(rate.title for rate in rates)
    writer.grid(header, rows, "l", title="Agreement on each class against the rest")
    writer.charts["forest"] = forest(list(map(Panel.of, rates)), found, left_out)
    said = [writer.cell(m, report.measures[m.name]) for m in (overall, kappas[-1])]
    kappa = "quadratic weighted kappa" if matrix.classes.ordered else "kappa"
    return (
        f"{overall.title} is {said[0]} and {kappa} is {said[1]}. Neither test is a reference "
        "standard, so this is agreement and not accuracy."
    )


def _averages(
    writer: Writer, report: Report, measures: Sequence[Measure], classes: int, strays: int
) -> str:
    """State the macro averages over the true `classes`. The `strays` are only predicted."""
    macro = report.averages["macro"]
    means = [f"{m.in_prose} is {writer.cell(m, macro[m.name], 'macro averages')}" for m in measures]
    if not strays:
        return f"Averaged over {counted(classes, 'class')}, {' and '.join(means)}."
    return (
        f"Averaged over the {counted(classes, 'true class')}, {' and '.join(means)}. The averages "
        f"leave out {counted(strays, 'label')} found only among the predictions, where each such "
        "prediction is a false negative for its true class."
    )


def _lowest(measure: Measure, against_rest: ComparisonWithRest, labels: list[Label]) -> str:
    """Name the lowest classes, unless they are already named as worse than the rest."""
    values = against_rest.values
    defined = [i for i in against_rest.worst_first if not math.isnan(values[i])]
    judged = [i for i in defined if i not in against_rest.too_small] or defined
    if len({values[i] for i in defined}) < 2:
        return ""
    least = min(values[i] for i in judged)
    sentences = []
    lowest = [i for i in judged if math.isclose(values[i], least) and i not in against_rest.worse]
    if lowest and least < max(values[i] for i in judged):
        which = "class" if len(lowest) == 1 else "classes"
        sentences.append(
            f"The lowest {measure.in_prose} is in {which} "
            f"{listed((quoted(labels[i]) for i in lowest), most=3)}, but this may be due to chance."
        )
    if small := [quoted(labels[i]) for i in defined if values[i] <= least and i not in judged]:
        sentences.append(f"Also low, but with too few cases to judge: {listed(small, most=3)}.")
    return " ".join(sentences)


def _commonest(matrix: Matrix) -> str:
    """Name the commonest confusion, by weight if there are weights, with all that tie with it."""
    first, *others = matrix.whole.confusions(_MOST_TIED + 1)
    tied = [first, *(x for x in others if math.isclose(x.share, first.share))]
    size = f"{percent(first.share)} of all cases by weight"
    size = size if matrix.weighted else counted(first.count, "case")
    pairs = [f"{quoted(x.truth)} predicted as {quoted(x.prediction)}" for x in tied]
    if len(tied) == 1:
        return f"The most common error is {pairs[0]}, in {size}."
    if len(tied) > _MOST_TIED:
        return f"More than {_MOST_TIED} errors tie as the most common, each in {size}."
    return f"The most common errors tie, each in {size}: {listed(pairs)}."


def _write_confusions(writer: Writer, shown: Sequence[Confusion], matrix: Matrix) -> None:
    if not shown:
        return
    writer.first_screen["gist"] = with_short_names(_commonest(matrix), matrix.labels)
    writer.heading("Most common confusions")
    header = ["Truly", "Predicted as", "Cases"]
    rows = [[str(each.truth), str(each.prediction), f"{each.count:,}"] for each in shown]
    if matrix.weighted:
        header.append("Weighted share of all")
        rows = [[*row, percent(each.share)] for row, each in zip(rows, shown, strict=True)]
    writer.grid(header, rows, "llr", title="Most common confusions")
    wrong = int(matrix.whole.counts[FN].sum())
    if rest := wrong - sum(each.count for each in shown):
        writer.say(f"Other confusions account for {counted(rest, 'more error')}.")


def write_class_tables(writer: Writer, classes: Mapping[str, Point], report: Report) -> None:
    """Write the measures of each class, by its name. A default screen has one table of them."""
    grids = _grids(writer, classes, report)
    if writer.is_brief:
        main = (SENSITIVITY, PPV) if lacks_true_negatives(report._model) else grids[0]
        grids = [main, *(grid for grid in grids if grid not in _GRIDS)]
    _write_grids(writer, grids, classes, report, "Class")


def _grids(writer: Writer, classes: Mapping[str, Point], report: Report) -> list[Sequence[Measure]]:
    """Return the measures of each class, in groups that fit side by side."""
    available = writer.analysis.measures_of(next(iter(classes.values()))._model)
    usual = [measure for grid in _GRIDS for measure in grid]
    rest = [m for m in available if m not in usual and (report._all or isinstance(m, CurveMeasure))]
    grids = *_GRIDS, *(rest[i : i + 2] for i in range(0, len(rest), 2))
    found = [grid for grid in grids if grid[0] in available]
    if writer.is_paper and not writer.everything:  # a paper has them in one table
        return [writer.wanted(measure for grid in found for measure in grid)]
    return found


def _write_grids(
    writer: Writer,
    grids: Sequence[Sequence[Measure]],
    classes: Mapping[str, Point],
    report: Report,
    noun: str,
) -> None:
    """Write the measures of each class. The first grid has the marks on their names.

    A brief screen leaves out a micro or weighted average that reads the same as the macro one.
    """
    macro, brief = report.averages["macro"], writer.is_brief
    averages = {"macro": macro} if writer.is_paper and not writer.everything else report.averages
    for grid in grids:
        rows = [
            [
                name if grid is grids[0] else RowName.of(name, tag="", status=None),
                *(writer.cell(m, point.measures[m.name]) for m in grid),
            ]
            for name, point in classes.items()
        ]
        for kind, means in averages.items():
            is_repeat = kind != "macro" and _values(grid, means) == _values(grid, macro)
            if grid[0].name in means and not (brief and is_repeat):
                what = f"{kind} averages"
                cells = (
                    writer.cell(m, means[m.name], what) if m.name in means else "" for m in grid
                )
                rows.append([Total(f"{kind.capitalize()} average"), *cells])
        header = [noun, *(measure.title for measure in grid)]
        align, title = "l" * len(header), f"{measures_in_title(grid)} in each {noun.lower()}"
        if grid[0] is SENSITIVITY and report.matrix is not None:
            sizes = (f"{point.measures.sensitivity.denominator:,}" for point in classes.values())
            header, rows = [*header, "Cases"], [[*row, next(sizes, "")] for row in rows]
        writer.grid(header, rows, f"{align}r"[: len(header)], title=title)
    shown = {
        m: macro.get(m.name)
        for grid in (grids if brief or writer.is_paper else _GRIDS)
        for m in grid
    }
    noted = {m: e.note for m, e in shown.items() if e and e.note and e.method}
    writer.say(*(f"The average {m.in_prose} {note}." for m, note in noted.items()))


def _values(measures: Sequence[Measure], estimates: Mapping[str, Estimate]) -> list[str]:
    return [format_value(m, estimates[m.name].value) for m in measures if m.name in estimates]


def write_labels(writer: Writer, report: Report, model: ManyLabels) -> str:
    labels, points, parts = list(model.labels), report.classes, model.rows
    has_tables = isinstance(parts[labels[0]].model, WithTable)
    panels: Sequence[Measure] = RATES if has_tables else [AUC]
    orders = {
        m: lowest_first([point.measures[m.name].value for point in points.values()])
        for m in (*panels, *([PPV] if has_tables else []))
    }
    shown, left_out = writer.rows(labels, *orders.values(), unranked=MOST_UNRANKED)

    writer.data()
    writer.left_out(
        left_out, "labels", f"the lowest {listed((m.in_prose for m in orders), last='or')}"
    )
    rows = []
    for label in shown:
        own, sizes = parts[label].model, class_sizes(parts[label].model)
        called = rule_of(own) or (f"{points[label].direction} scores" if not has_tables else "")
        rows.append([str(label), f"{sum(sizes.values()):,}", f"{sizes['positive']:,}", called])
    header = "Label", "Cases", "Positive", "Positive when" if rows[0][3] else ""
    writer.grid(header, rows, "lrrl", title="Cases of each label")
    writer.heading(f"Each label, with {writer.level} intervals")
    each = {str(label): points[label] for label in shown}
    _write_grids(writer, _grids(writer, each, report), each, report, "Label")
    averages = (
        "A macro average gives each label the same weight. A weighted average weights each label "
        "by its number of positives. A micro average pools the rows of all labels."
    )
    writer.say(writer.aside(averages), "The intervals allow for labels that share rows.")
    writer.methods.append("Each label was judged on the rows that have it.")
    if of_cases := [m for m in writer.analysis.of_cases.values() if m.name in report.measures]:
        writer.measures(of_cases, report.measures, title="Accuracy over all labels of a case")

    lines = [(str(x), [points[x].measures[m.name] for m in panels]) for x in shown]
    writer.charts["forest"] = forest(list(map(Panel.of, panels)), lines, left_out)
    curves = {str(x): p.model.curve for x, p in parts.items() if isinstance(p.model, WithCurve)}
    if len(curves) > MOST_CURVES:
        by_auc = lowest_first([point.measures.auc.value for point in points.values()])
        curves = {str(labels[i]): curves[str(labels[i])] for i in by_auc}
    cuts = ((str(label), threshold_of(part.model)) for label, part in parts.items())
    marks = [Mark("Threshold", name, cut) for name, cut in cuts if cut is not None]
    for kind, chart in (("roc", RocChart), ("precision-recall", PrecisionRecallChart)):
        if curves:
            writer.charts[kind] = chart(curves, marks, writer.analysis.settings, first="lowest AUC")

    macro, lead = report.averages["macro"], panels[0]
    means = (f"{m.in_prose} is {writer.cell(m, macro[m.name], 'macro averages')}" for m in panels)
    finding = f"Averaged over {counted(len(labels), 'label')}, {' and '.join(means)}."
    if macro[lead.name].note:
        finding += f" That {lead.in_prose} {macro[lead.name].note}."
    lowest = labels[orders[lead][0]]
    least = writer.cell(lead, points[lowest].measures[lead.name])
    return f"{finding} In this sample {quoted(lowest)} has the lowest {lead.in_prose}, {least}."
