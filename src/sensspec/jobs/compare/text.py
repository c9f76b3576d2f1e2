"""A comparison in words, grids and charts."""

import math
from collections.abc import Iterable, Mapping

from sensspec.counts.models import (
    ManyClasses,
    ManyLabels,
    Model,
    OverReaders,
    Readers,
    TableWithInconclusive,
    WithTable,
    direction_of,
    first_part,
)
from sensspec.errors import accept_option, counted, listed
from sensspec.inference.differences import measures_over_all_classes
from sensspec.inference.other_thresholds import better_alternatives
from sensspec.inference.pooling import class_masses, mixes_differ
from sensspec.inference.standing import lowest_first
from sensspec.jobs.compare.charts import COMBINED, add_charts
from sensspec.jobs.compare.finding import finding, is_averaged, names_of, verdict
from sensspec.jobs.compare.group_text import write_groups
from sensspec.jobs.compare.result import Comparison
from sensspec.jobs.point import Point
from sensspec.jobs.reader_text import write_design, write_readers
from sensspec.measures.agreement import AGREEMENTS
from sensspec.measures.averaged import Averaged
from sensspec.measures.catalogue import MEASURES, NPV, OF_TABLE, PPV, RATES
from sensspec.measures.measure import Measure
from sensspec.output.model import (
    Document,
    Subject,
    Total,
)
from sensspec.prose.verification import write_correction
from sensspec.prose.wording import count_rows, first_of, rule_of
from sensspec.prose.writer import Writer
from sensspec.stats.rounding import number, p_value, percent
from sensspec.values.labels import Label


def describe(comparison: Comparison) -> Document:
    preference = comparison._preference
    writer = Writer(preference.terms, comparison.input)
    first = next(iter(preference.models.values()))
    rules = {rule_of(x) for x in preference.models.values() if not isinstance(x, ManyClasses)}
    writer.rule = rules.pop() if len(rules) == 1 else None
    if isinstance(first, OverReaders):
        write_design(writer, first)
    elif comparison.paired:
        writer.data()
    elif excluded := comparison.input.excluded:
        writer.say(f"Excluded as not eligible: {counted(excluded, 'row')}.")
    pairing = (
        "on the same cases (paired)" if comparison.paired else "as independent samples (unpaired)"
    )
    writer.say(f"The models are compared {pairing}. Brackets hold {writer.level} intervals.")
    writer.methods.append(f"The models were compared {pairing}.")
    if comparison.input.unverified:
        lead = (
            "The counts are of the verified cases. A call here is that of all the models together."
        )
        write_correction(writer, lead)
    masses = class_masses(preference.models.values())
    is_in_sample = writer.terms.prevalence is None and not writer.terms.agreement
    if isinstance(first, WithTable) and is_in_sample and mixes_differ(masses):
        shares = listed(percent(row[0] / row.sum()) for row in masses)
        writer.say(f"They differ in prevalence ({shares}), so their PPV and NPV do not compare.")
    if unclear := [x for x in preference.models.values() if isinstance(x, TableWithInconclusive)]:
        no_area = "They have no score, so there is no AUC." if any(map(rule_of, unclear)) else None
        writer.say("Inconclusive results are counted as wrong.", no_area)
        writer.methods.append("Inconclusive results were counted as wrong.")
    if not preference.own_thresholds and rule_of(first):
        writer.methods.append("The thresholds were given, not chosen on this data by the software.")
    if isinstance(first, ManyClasses):
        _write_classes(writer, comparison)
    else:
        every = [m for m in OF_TABLE.values() if comparison._all]
        _write_points(writer, comparison.models, [preference.goal, *writer.terms.asked, *every])
    writer.partial_range()
    if preference.own_thresholds:
        _write_own_thresholds(writer)
    _write_differences(writer, comparison, classes=isinstance(first, ManyClasses))
    if (ratio := comparison.break_even_cost_ratio) is not None:
        sensitive, specific = (names_of(preference.leaders(m, comparison.models)) for m in RATES)
        writer.say(
            f"At a prevalence of {percent(comparison._prevalence or 0)}, the choice flips where a "
            f"miss costs {number(ratio)} times as much as a false alarm: above that {sensitive} "
            f"is cheaper, and below it {specific}."
        )
    if comparison.combined:
        writer.heading("The two tests together")
        _write_points(writer, {COMBINED[k]: p for k, p in comparison.combined.items()}, [])
        writer.say("To need both positive is to screen with one and confirm with the other.")
    if biases := comparison._biases:
        writer.say(
            f"To judge the data as they are, despite the warning, give {accept_option(biases)}."
        )
    add_charts(writer, comparison)
    alternatives = better_alternatives(preference)
    writer.first_screen["verdict"] = verdict(preference, alternatives)
    if isinstance(first, OverReaders):
        write_readers(writer, comparison.models)
    sentences = [
        finding(preference, alternatives),
        write_groups(writer, comparison) if comparison.groups else "",
    ]
    return writer.document("Comparison", " ".join(filter(None, sentences)), comparison.warnings)


def _write_own_thresholds(writer: Writer) -> None:
    writer.say(
        "The thresholds were chosen on this data, so each model's figures flatter it. The "
        "differences below allow for that choice. For a threshold that is guaranteed to keep a "
        "requirement on new cases, use the threshold command on the model that you choose."
    )
    writer.methods.append("Each model's threshold was chosen on this data, for the same aims.")


def _write_points(
    writer: Writer, points: Mapping[str, Point], more: Iterable[Measure | None]
) -> None:
    models = {name: p._model for name, p in points.items() if not isinstance(p._model, ManyClasses)}
    first, rows = next(iter(models.values())), []
    if direction_of(first):
        rules = (_called_positive(model) for model in models.values())
        rows.append(("Positive", *rules))
    if tables := [model.table for model in models.values() if isinstance(model, WithTable)]:
        rows += count_rows(tables, agreement=writer.terms.agreement)
    of_curves = writer.terms.of_curves
    aims = [*filter(None, more), *(limit.measure for limit in writer.terms.limits)]
    measures = [*RATES, PPV, NPV, *(aim for aim in aims if aim not in of_curves), *of_curves]
    if writer.terms.agreement:
        measures = list(AGREEMENTS.values())
    for measure in (m for m in dict.fromkeys(measures) if m.suits(first)):
        cells = (
            writer.judged(measure, [x])[1] if measure.suits(x) else "" for x in models.values()
        )
        rows.append((*writer.judged(measure, []), *cells))
    scope = "PPV and NPV are at the prevalence in the sample" if tables else ""
    writer.grid(
        ("", *points), rows, "l", "" if writer.terms.prevalence or writer.terms.agreement else scope
    )
    for name, model in models.items():
        if not isinstance(model, Readers):
            writer.effective_sizes(model, f" for {name}")


def _called_positive(model: Model) -> str:
    direction = direction_of(model)
    return rule_of(model) or (f"{direction} scores" if direction else "as called")


def _write_classes(writer: Writer, comparison: Comparison) -> None:
    models, summaries, terms = (
        comparison._preference.models,
        comparison.models.values(),
        writer.terms,
    )
    first = comparison._first
    labels, noun = (
        list(next(iter(summaries)).classes),
        "labels" if isinstance(first, ManyLabels) else "classes",
    )
    in_each = [m for m in terms.headline if all(m.suits(first_part(x)) for x in models.values())]
    for measure in in_each:
        found = [[x.classes[label].measures[measure.name] for label in labels] for x in summaries]
        cells = ([writer.cell(measure, estimate) for estimate in each] for each in found)
        rows = list(zip(map(str, labels), *cells, strict=True))
        shown, left_out = first_of(rows, *(lowest_first([e.value for e in each]) for each in found))
        macro = (each.averages["macro"][measure.name] for each in summaries)
        means = (writer.cell(measure, each, "macro averages") for each in macro)
        writer.grid((measure.title, *models), [*shown, (Total("Macro average"), *means)], "l")
        writer.left_out(left_out, noun, f"the lowest {measure.in_prose} in some model")
    every = [m for m in OF_TABLE.values() if comparison._all and m.of_matrix and m.suits(first)]
    wanted = [*measures_over_all_classes(first, terms, comparison._preference.goal), *every]
    named = {m.name: terms.named(m) if m.name in AGREEMENTS else m for m in wanted}
    overall = [
        (_row_name(m, None, classes=True), *writer.judged(m, models.values())[1:])
        for name, m in named.items()
        if name not in (each.name for each in in_each)
    ]
    if overall:
        writer.grid(("", *models), overall, "l")


def _row_name(measure: Measure, label: Label | None, *, classes: bool) -> str:
    base, kind = (
        (measure.base, measure.kind) if isinstance(measure, Averaged) else (measure, "macro")
    )
    if label is not None:
        return f"{base.title}, {label}"
    is_average = base is not measure or (classes and is_averaged(measure))
    return f"{base.title}, {kind} average" if is_average else measure.title


def _write_differences(writer: Writer, comparison: Comparison, *, classes: bool) -> None:
    terms = writer.terms
    known = MEASURES | ({terms.cost.name: terms.cost} if terms.cost else {})
    known |= AGREEMENTS if terms.agreement else {}
    first, goal = comparison._first, comparison._preference.goal
    overall = {m.name: m for m in measures_over_all_classes(first, terms, goal)} if classes else {}
    overall |= AGREEMENTS if terms.agreement else {}
    listing = [
        (d, (known | overall if d.label is None else known)[x], e)
        for d in comparison.differences
        for x, e in d.measures.items()
    ]
    shown, left_out = first_of(listing, lowest_first([_p(e.p) for _, _, e in listing]))
    adjusted = len(comparison.differences) > 1 or any(
        _p(e.p_adjusted) > _p(e.p) for *_, e in listing
    )
    grids: dict[tuple[str, str], list[list[str]]] = {}
    for each, measure, found in shown:
        ps = [found.p, found.p_adjusted] if adjusted else [found.p]
        row = [_row_name(measure, each.label, classes=classes), writer.gap(measure, found)]
        row += [p_value(_p(p), 1 - terms.settings.level) for p in ps]
        grids.setdefault((each.a, each.b), []).append(row)
    for (a, b), rows in grids.items():
        header = Subject(f"{a} minus {b}"), "Difference", "p"
        writer.grid((*header, "Adjusted p") if adjusted else header, rows, "llr")
    writer.left_out(left_out, "differences", "the lowest p")
    writer.say(*sorted({f"Difference in {m.in_prose}: {e.note}." for _, m, e in shown if e.note}))
    if adjusted and comparison._preference.routes:
        writer.say(
            "A lead in any required measure, or in the aim, could settle the choice, so their "
            "p-values are adjusted together."
        )
    if adjusted:
        writer.methods.append("P-values were adjusted for their number by Holm's method.")


def _p(p: float | None) -> float:
    return math.nan if p is None else p
