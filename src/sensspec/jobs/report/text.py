"""A report in words, grids and charts."""

import math
from collections.abc import Iterable, Sequence

from sensspec.counts.curve import Curve
from sensspec.counts.models import (
    CallsAlone,
    ManyClasses,
    ManyLabels,
    Replicates,
    ReplicatesOfClasses,
    Runs,
    RunsOfClasses,
    TableWithInconclusive,
    TwoClasses,
    WithCurve,
    WithMatrix,
    WithTable,
    first_replicate,
    has_calls,
    lacks_true_negatives,
    positive_cases,
)
from sensspec.counts.scarce_truth import KnownRates, PartlyVerified, lacks_a_call
from sensspec.counts.table import FP, TP, Table
from sensspec.errors import option, quoted
from sensspec.inference.groups import lowest_first
from sensspec.jobs.report.class_text import (
    means_over_cases,
    write_agreement,
    write_class_tables,
    write_classes,
    write_labels,
    write_over_all_classes,
)
from sensspec.jobs.report.group_text import write_groups, write_without_total
from sensspec.jobs.report.result import Report, estimate_of
from sensspec.jobs.summary import OperatingPoint
from sensspec.jobs.summary_text import (
    is_scale,
    over_replicates,
    write_design,
    write_ratings,
    write_replicates,
)
from sensspec.measures.averages import Averaged
from sensspec.measures.catalogue import (
    ACCURACY,
    AGREEMENTS,
    AUC,
    NPV,
    OF_TABLE,
    PPV,
    RATES,
    SENSITIVITY,
)
from sensspec.measures.measure import Measure
from sensspec.output.model import Document, Explorer, Medium, Panel, PrevalenceChart, Total
from sensspec.output.numbers import format_value
from sensspec.output.short_thresholds import shortest_threshold
from sensspec.prose.charts import add_charts
from sensspec.prose.flow import flow_of_one
from sensspec.prose.natural_frequencies import meaning_of_a_positive, write_people, write_prevalence
from sensspec.prose.wording import MOST_UNRANKED, NOT_ACCURACY, SPECIFIED, forest, rule_of
from sensspec.prose.writer import Writer, what_to_verify, write_correction
from sensspec.stats.rounding import given_percent, number, percent, threshold_text
from sensspec.values.checks import Threshold

_SHOWN = [*RATES, PPV, NPV, OF_TABLE["fpr"], OF_TABLE["f1"], ACCURACY]
_POLICIES = {
    "excluded": "Excluded",
    "as_wrong": "Counted as wrong",
    "as_positive": "Counted as positive",
    "as_negative": "Counted as negative",
}
_POST_TEST_PROBABILITIES = {"positive": PPV, "negative": OF_TABLE["false_omission_rate"]}
_RATIOS = OF_TABLE["lr_positive"], OF_TABLE["lr_negative"]
_SOME_PREVALENCES = 0.001, 0.01, 0.05, 0.1, 0.25, 0.5


def describe(report: Report, medium: Medium) -> Document:
    writer, model = Writer(report._analysis, report.input, medium, report._all), report._model
    writer.rule = None if isinstance(model, ManyClasses) else rule_of(model, writer.test)
    if not report.input.has_total:
        finding = write_without_total(writer, report)
    elif isinstance(model, ManyLabels):
        finding = write_labels(writer, report, model)
    elif isinstance(model, Replicates):
        finding = _write_means(writer, report, model)
    elif isinstance(model, ReplicatesOfClasses):
        finding = _write_means_of_classes(writer, report, model)
    elif isinstance(model, CallsAlone):
        finding = _write_calls(writer, report)
    elif isinstance(model, KnownRates):
        finding = write_known_rates(writer, report, model)
    elif isinstance(model, WithMatrix) and writer.analysis.agreement:
        finding = write_agreement(writer, report, model.matrix)
    elif isinstance(model, ManyClasses):
        finding = write_classes(writer, report, model)
    else:
        finding = _write_two_classes(writer, report, model)
    if report.auc_error_bound is not None and not writer.analysis.agreement:
        whose = "the AUC of a class" if isinstance(model, ManyClasses) else "the AUC"
        bound = number(report.auc_error_bound)
        moved = f"Grouping the scores has moved {whose} by at most {bound}."
        writer.say(moved, "The intervals allow for that error.")
    if report._show and not report.groups:
        writer.heading("The measures asked for")
        asked = {m.name: estimate_of(m, report) for m in report._show}
        writer.measures(report._show, asked, title=f"Further measures{writer.of_test}")
    if report.groups and report.input.has_total:
        finding = f"{finding} {write_groups(writer, report)}".strip()
    unclear = model.unclear.cases_in((TP, FP)) if isinstance(model, TableWithInconclusive) else 0
    title = "Agreement of two tests" if writer.analysis.agreement else "Sensitivity and specificity"
    return writer.document(title, finding, report.warnings, inconclusive=unclear)


def _write_calls(writer: Writer, report: Report) -> str:
    writer.data()
    (measure,), share = report._show, report.measures.flagged_share
    writer.charts["forest"] = forest([Panel.of(measure)], [(Total("All cases"), [share])])
    return f"{writer.cell(measure, share)} of the cases test positive. {NOT_ACCURACY}"


def _write_means(writer: Writer, report: Report, model: Replicates) -> str:
    write_design(writer, model)
    writer.say(writer.rule and f"Threshold: {writer.rule}.")
    if isinstance(model, Runs):
        every = writer.analysis.measures_of(model)
        usual = *_SHOWN, writer.analysis.cost, *writer.analysis.of_curves
        shown = writer.wanted(each for each in every if report._all or each in usual)
        writer.measures(shown, report.measures, title=f"Mean accuracy{writer.of_test}")
        writer.partial_range()
    if isinstance(first_replicate(model), TableWithInconclusive):
        writer.say("Inconclusive results are excluded.")
    write_replicates(writer, {report._name: report})
    said = [writer.rates(report.measures)] if has_calls(model) else []
    said += [f"the AUC is {writer.cell(AUC, report.measures.auc)}"] if AUC.suits(model) else []
    return f"{over_replicates(model)}, {'; '.join(said)}."


def _write_means_of_classes(writer: Writer, report: Report, model: ReplicatesOfClasses) -> str:
    write_design(writer, model)
    labels, has_matrix = list(model.labels), ACCURACY.suits(model)
    lead: Measure = SENSITIVITY if has_matrix else AUC
    lowest = lowest_first([report.classes[x].measures[lead.name].value for x in labels])
    shown, left_out = writer.rows(labels, lowest, unranked=MOST_UNRANKED)
    writer.heading(f"Each class against the rest, with {writer.level} intervals")
    writer.left_out(left_out, "classes", f"the lowest {lead.in_prose}")
    write_class_tables(writer, {str(label): report.classes[label] for label in shown}, report)
    writer.methods.append("Each class was judged against all the others taken together.")
    if has_matrix and isinstance(model, RunsOfClasses):
        write_over_all_classes(writer, report)
    if has_matrix:
        write_replicates(writer, {report._name: report})
    overall = ACCURACY if has_matrix else Averaged.of(AUC, "macro")
    mean, worst = writer.cell(overall, estimate_of(overall, report)), labels[lowest[0]]
    least = writer.cell(lead, report.classes[worst].measures[lead.name])
    sentences = (
        f"{over_replicates(model)}, {overall.in_prose} is {mean}.",
        *means_over_cases(writer, report),
        f"In this sample, class {quoted(worst)} has the lowest {lead.in_prose}, {least}.",
    )
    return " ".join(sentences)


def _write_two_classes(writer: Writer, report: Report, model: TwoClasses) -> str:
    typed_in_part = isinstance(model, Table) and model.uncounted
    writer.data(None if typed_in_part else positive_cases(model), report.direction)
    finding = []
    if report.inconclusive:
        writer.people = "people with a conclusive result"
    if isinstance(model, WithTable):
        lead = "With inconclusive results excluded, " if report.inconclusive else ""
        if isinstance(model, PartlyVerified):
            lead = "Corrected for partial verification, "
        if given := writer.rule:
            which = "a cut-off of" if writer.is_paper else "the threshold given"
            lead = f"At {which} {given if writer.is_paper else f'({given})'}, {lead.lower()}"
            writer.methods.append(f"The threshold, {given}, was {SPECIFIED}.")
        text = f"{lead}{writer.rates(report.measures)}."
        finding.append(text[0].upper() + text[1:])
        writer.counts(model.table)
        uncorrected = None if lacks_a_call(model.table) else report.uncorrected
        shown = _shown(writer, report, model.table)
        kind = "Agreement" if writer.analysis.agreement else "Diagnostic accuracy"
        writer.measures(shown, report.measures, "{}", uncorrected, title=kind + writer.of_test)
        if isinstance(model, PartlyVerified):
            finding += _write_verification(writer, report, model)
        if writer.analysis.agreement:
            finding.append(
                "Neither test is a reference standard, so this is agreement and not accuracy."
            )
        writer.effective_sizes(model)
        write_prevalence(writer, model.table)
        finding += _at_prevalence(writer, report)
    if isinstance(model, WithCurve) and not writer.analysis.agreement:
        finding.append(f"The AUC is {writer.cell(AUC, report.measures.auc)}.")
        _write_over_thresholds(writer, report, writer.analysis.measures_of(model.curve))
        writer.partial_range()
    if isinstance(model, Curve):
        writer.effective_sizes(model)
    stops: dict[str, Threshold] = {}
    if is_scale(report) and not writer.analysis.agreement:
        write_ratings(writer, report, report._name)
    elif isinstance(model, Curve):
        stops = _write_operating_points(writer, report.operating_points, model)
    if isinstance(model, TableWithInconclusive):
        _write_inconclusive(writer, report, model)
    add_charts(writer, report._name, model, stops=stops)
    if report.input.positive and not (writer.analysis.agreement or lacks_true_negatives(model)):
        writer.charts["flow"] = flow_of_one(report.input, model)
    return " ".join(finding)


def _at_prevalence(writer: Writer, report: Report) -> list[str]:
    """Return the sentence on predictive values at a given prevalence, if both are defined."""
    found = report.at_prevalence
    if found is None or math.isnan(found.ppv.value + found.npv.value):
        return []
    return [
        f"At a prevalence of {given_percent(found.prevalence)}, PPV is "
        f"{writer.cell(PPV, found.ppv)} and NPV is {writer.cell(NPV, found.npv)}."
    ]


def _write_over_thresholds(writer: Writer, report: Report, measures: Iterable[Measure]) -> None:
    """Write the measures of the whole curve. In a paper, the AUC alone needs no table."""
    measures = writer.wanted(measures)
    if measures == [AUC] and writer.is_paper:
        return
    writer.heading("Over all thresholds")
    title = f"Discrimination{writer.of_test} over all thresholds"
    writer.measures(measures, report.measures, title=title)


def _shown(writer: Writer, report: Report, table: Table) -> Iterable[Measure]:
    analysis = report._analysis
    if analysis.agreement:
        return AGREEMENTS.values()
    if lacks_a_call(table):
        return [*RATES, PPV, NPV, OF_TABLE["flagged_share"]]
    of_table = (each for each in analysis.measures_of(table) if each is not AUC)
    more = [each for each in of_table if report._all or each is analysis.cost]
    corrected = [OF_TABLE["prevalence"]] if isinstance(table, PartlyVerified) else []
    ratios = _RATIOS if writer.is_paper else ()
    return dict.fromkeys([*writer.wanted(_SHOWN), *ratios, *corrected, *more])


def _write_verification(writer: Writer, report: Report, table: PartlyVerified) -> list[str]:
    """Write the correction for partial verification, and return sentences for the finding."""
    beside = "The uncorrected estimates are those of the verified cases alone."
    write_correction(writer, None if table.unchecked_calls else beside)
    if table.direction and not writer.analysis.agreement:
        _write_over_thresholds(writer, report, [AUC])
    if not table.unchecked_calls:
        has_area = table.direction and not writer.analysis.agreement
        return [f"The AUC is {writer.cell(AUC, report.measures.auc)}."] if has_area else []
    known = NPV if table.checked.cleared else PPV
    value = f"The {known.title} is {writer.cell(known, report.measures[known.name])}."
    return [what_to_verify(table), *([] if writer.analysis.agreement else [value])]


def _write_operating_points(
    writer: Writer, points: Sequence[OperatingPoint], curve: Curve
) -> dict[str, Threshold]:
    """Write the table of operating points, and return their thresholds by name."""
    if not points:
        return {}
    cuts = {
        f"{p.fixed.capitalize()} {given_percent(p.floor)}": shortest_threshold(curve, p._cut)
        for p in points
    }
    what, analysis = "{} at these thresholds", writer.analysis
    judged = [*([PPV] if analysis.prevalence else []), *([analysis.cost] if analysis.cost else [])]
    columns = [
        ("At least", *cuts),
        *((m.title, *(writer.cell(m, p.measures[m.name], what) for p in points)) for m in RATES),
        ("Threshold", *map(threshold_text, cuts.values())),
        *(writer.judged(measure, [point._model for point in points]) for measure in judged),
    ]
    header, *rows = zip(*columns, strict=True)
    title = f"Accuracy{writer.of_test} at fixed values of specificity and sensitivity"
    writer.grid(header, rows, "l", title=title)
    writer.footnote(writer.brackets, "These thresholds were chosen on this data.")
    writer.methods.append(
        "The thresholds at fixed sensitivity and specificity were chosen on this data."
    )
    return cuts


def _write_inconclusive(writer: Writer, report: Report, model: TableWithInconclusive) -> None:
    writer.heading(title := "Inconclusive results")
    counts = {
        writer.calls[0]: model.table.counts[:2],
        "Inconclusive": model.unclear.counts[:2],
        writer.calls[1]: model.table.counts[2:],
    }
    rows = [(name, *(f"{n:,}" for n in pair)) for name, pair in counts.items()]
    found = report.inconclusive_shares.values()
    shares = (writer.cell(SENSITIVITY, each, "the share inconclusive") for each in found)
    rows.append(("Share inconclusive", *shares))
    writer.grid(("", *writer.truths), rows, "lr", writer.scope(), title=title)
    rates = [writer.analysis.named(rate) for rate in RATES]
    policies = [
        (_POLICIES[policy], *(writer.cell(rate, point.measures[rate.name]) for rate in rates))
        for policy, point in report.inconclusive.items()
    ]
    header = "If they are", *(rate.title for rate in rates)
    title = "Accuracy under each treatment of inconclusive results"
    writer.grid(header, policies, "l", writer.scope(), title=title)
    writer.methods.append("Inconclusive results were excluded from the main estimates.")


def write_known_rates(writer: Writer, report: Report, rates: KnownRates) -> str:
    analysis, prevalence = writer.analysis, rates.prevalence
    if prevalence:
        write_people(writer, rates, prevalence)
    rows = [
        (
            given_percent(share),
            *(
                _probability_text(m.of_table(rates, share))
                for m in _POST_TEST_PROBABILITIES.values()
            ),
        )
        for share in ([prevalence] if prevalence else _SOME_PREVALENCES)
    ]
    header = (
        "Probability before the test",
        *(f"After a {result} result" for result in _POST_TEST_PROBABILITIES),
    )
    writer.grid(header, rows, "lr", title="Probability of the condition before and after the test")
    _write_measures(writer, report, rates)
    writer.say(
        "There are no intervals, as the rates came without counts. The rates are taken as exact, "
        "and are assumed to hold for these people, who may differ from those studied.",
        writer.advice(f"If you have the study's table, give it as {option('counts')}."),
    )
    writer.methods.append(
        f"A sensitivity of {given_percent(rates.sensitivity)} and a specificity of "
        f"{given_percent(rates.specificity)} were taken as known, and probabilities after the test "
        "follow from Bayes' rule."
    )
    writer.first_screen["interval_note"] = (
        "The rates are taken as exact, so there are no intervals."
    )
    writer.charts["prevalence"] = PrevalenceChart(rates, prevalence, analysis.settings)
    if not prevalence:
        raised, lowered = (number(report.measures[each.name].value) for each in _RATIOS)
        how = f": give {option('prevalence')}" if writer.is_for_author else ""
        return (
            f"A positive result multiplies the odds of the condition by {raised}, and a negative "
            f"one by {lowered}. The probability depends on how common the condition is{how}."
        )
    writer.explorer = Explorer(rates, None, prevalence, analysis.settings)
    writer.first_screen["gist"] = meaning_of_a_positive(rates, prevalence, analysis.settings)
    _, positive, negative = rows[0]
    return (
        f"At a prevalence of {given_percent(prevalence)}, the probability of the condition is "
        f"{positive} after a positive result, and {negative} after a negative one."
    )


def _probability_text(value: float) -> str:
    """Format a probability; a small one keeps two digits, as 0.1% spans 1/2,000 to 1/670."""
    small = 0 < value < 0.01
    return percent(value, digits=min(-1 - math.floor(math.log10(value)), 6) if small else 1)


def _write_measures(writer: Writer, report: Report, rates: KnownRates) -> None:
    analysis = writer.analysis
    wanted = [*RATES, PPV, NPV, OF_TABLE["flagged_share"], *_RATIOS]
    wanted += [each for each in OF_TABLE.values() if report._all]
    wanted += [analysis.cost] if analysis.cost else []
    rows = []
    for measure in dict.fromkeys(writer.wanted(wanted)):
        if rates.prevalence or not measure.depends_on_prevalence or measure is analysis.cost:
            found = report.measures[measure.name]
            meaning = f"of {measure.meaning}" if measure.within else measure.meaning
            meaning = "" if writer.is_paper else meaning
            note = found.note if math.isnan(found.value) else None
            rows.append((measure.title, format_value(measure, found.value), note or meaning))
    writer.grid(
        ("", "Value", ""),
        rows,
        "lrl",
        writer.scope(wanted, rates.prevalence) if rates.prevalence else "",
        title="Diagnostic accuracy",
    )
