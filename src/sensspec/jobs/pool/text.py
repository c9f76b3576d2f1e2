"""Pooled studies in words, grids and charts."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sensspec.counts.table import CELL_NAMES
from sensspec.errors import listed, option, quoted
from sensspec.inference.pooling import SUMMARY_MEASURES, Range
from sensspec.jobs.pool.result import Pooled, PooledStudies, Study
from sensspec.measures.catalogue import NPV, PPV, RATES
from sensspec.output.model import Document, ForestChart, Medium, Panel, SummaryRocChart, Total
from sensspec.output.numbers import format_interval
from sensspec.prose.wording import columns_in_prose, group_name, p_clause
from sensspec.prose.writer import Writer
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import given_percent, percent

_PEOPLE, _ROWS_ON_A_SHEET = 1_000, 28
_MODEL = (
    "Studies were pooled with the bivariate binomial random-effects model (Chu and Cole 2006), "
    "fitted by maximum likelihood with Laplace's approximation and no continuity correction."
)
_NEW_STUDY = {
    False: (
        "The prediction interval of each rate is from its posterior, with Jeffreys' prior on the "
        "mean logit and a half-normal prior of scale 1.5 on the standard deviation, and is no "
        "narrower than the confidence interval (an unpublished method of sensspec)."
    ),
    True: "Prediction intervals use Student's t with k - 2 degrees of freedom for k studies.",
}
_CAVEAT = "Pooling does not remove a bias that the studies share, nor publication bias."
_SUBGROUPS = {
    False: "Welch's test on the mean logits, with the variances of their intervals",
    True: "Wald's test on the mean logits",
}


def describe(result: Pooled, medium: Medium) -> Document:
    writer, is_conventional = (
        Writer(result._analysis, result.input, medium),
        result._analysis.settings.conventional,
    )
    positives = sum(x.counts.tp + x.counts.fn for x in result.studies)
    size = f"{len(result.studies):,} studies of {result.input.cases:,} cases"
    writer.data(cases=f"{size}, {positives:,} of them with the condition")
    writer.first_screen["interval_note"] = (
        f"Brackets hold {writer.level} confidence intervals. The ranges for a new setting are "
        f"{writer.level} prediction intervals."
    )
    writer.methods += [_MODEL, _NEW_STUDY[is_conventional]]
    _write_summary(writer, result)
    _write_people(writer, result)
    sentences = [
        _finding(writer, result),
        *(_write_subgroups(writer, result) if result.groups else []),
    ]
    _write_studies(writer, result)
    writer.say(writer.aside(_CAVEAT))
    _add_charts(writer, result)
    document = writer.document("Meta-analysis", " ".join(sentences), result.warnings)
    charts = {kind: chart for kind, chart in document.charts.items() if kind != "flow"}
    return replace(document, flow=(), charts=charts)  # its rows are studies, and not participants


def _range(found: Range) -> str:
    if math.isnan(found.lower):
        return "not estimable"
    return format_interval(
        RATES[0], Estimate((found.lower + found.upper) / 2, found.lower, found.upper), 0
    )


def _finding(writer: Writer, result: Pooled) -> str:
    text = f"Over {len(result.studies):,} studies, the summary {writer.rates(result.measures)}."
    known = [f"{x} {_range(y)}" for x, y in result.new_study.items() if not math.isnan(y.lower)]
    return f"{text} In a new setting, expect {listed(known)}." if known else text


def _write_summary(writer: Writer, result: Pooled) -> None:
    rows = [
        (
            m.title,
            writer.cell(m, result.measures[m.name]),
            _range(result.new_study[m.name]) if m in RATES else "",
        )
        for m in SUMMARY_MEASURES
    ]
    new = f"{writer.level} prediction interval" if writer.is_paper else "In a new setting"
    writer.grid(("", f"Summary ({writer.level} CI)", new), rows, "l", title="Summary accuracy")
    notes = ((rate, result.measures[rate.name].note) for rate in RATES)
    writer.footnote(
        "The summary is that of the median study. The range for a new setting is a prediction "
        f"interval, which is expected to hold the true rate in {writer.level} of them.",
        *(f"{rate.title}: {note}." for rate, note in notes if note),
    )
    between = result.between_studies
    spreads = zip(RATES, (between.sd_sensitivity, between.sd_specificity), strict=True)
    if said := [f"{x:.2f} for {rate.name}" for rate, x in spreads if not math.isnan(x)]:
        correlation = f"Their correlation is {between.correlation:.2f}."
        if math.isnan(between.correlation):
            correlation = "The fit is on the boundary, so their correlation cannot be estimated."
        writer.say(
            f"Between studies, the logits have a standard deviation of {listed(said)}.", correlation
        )


def _write_people(writer: Writer, result: Pooled) -> None:
    """Write the summary of findings: what the rates mean for a round number of people."""
    if not result.at_prevalence:
        return writer.say(
            writer.advice(f"For what this means for 1,000 people, give {option('prevalence')}.")
        )
    share = result.at_prevalence.prevalence
    people = _PEOPLE * 10 ** max(0, math.ceil(-math.log10(min(share, 1 - share) * 100) - 1e-9))
    ill, rows = round(people * share), []
    kinds = ("True positives", "False negatives"), ("True negatives", "False positives")
    for rate, size, (right, wrong) in zip(RATES, (ill, people - ill), kinds, strict=True):
        found, new = result.measures[rate.name], result.new_study[rate.name]
        counts = np.round(
            size * np.array([found.value, found.lower, found.upper, new.lower, new.upper])
        )
        for name, own in (right, counts), (wrong, size - counts[[0, 2, 1, 4, 3]]):
            summary, in_new = (
                "{:,.0f} ({:,.0f} to {:,.0f})".format(*own),
                "{:,.0f} to {:,.0f}".format(*own[3:]),
            )
            rows.append(
                (name, "" if math.isnan(own[0]) else summary, "" if math.isnan(own[3]) else in_new)
            )
    where = f"{people:,} people at a prevalence of {given_percent(share)}"
    writer.heading(f"Among {where}")
    header = "Result", f"People ({writer.level} CI)", "In a new setting"
    writer.grid(header, rows, "l", title=f"Summary of findings, among {where}")
    values = (writer.cell(m, getattr(result.at_prevalence, m.name)) for m in (PPV, NPV))
    return writer.say("At the summary rates, PPV is {} and NPV is {}.".format(*values))


def _cells(writer: Writer, part: PooledStudies | Study, what: str) -> list[str]:
    return [writer.cell(rate, part.measures[rate.name], what) for rate in RATES]


def _write_subgroups(writer: Writer, result: Pooled) -> list[str]:
    column, risk = columns_in_prose(result.groups[0].by), 1 - writer.analysis.settings.level
    writer.heading(f"By {column}, with {writer.level} intervals")
    rows = [
        (group_name(x.by), f"{len(x.studies):,}", *_cells(writer, x, "{}")) for x in result.groups
    ]
    header = "Subgroup", "Studies", *(rate.title for rate in RATES)
    writer.grid(header, rows, "lrl", title=f"Summary accuracy, by {column}")
    notes = ((x, m, x.measures[m.name].note) for x in result.groups for m in RATES)
    writer.footnote(
        *(f"{m.title} in {group_name(x.by)} is in no test: {note}." for x, m, note in notes if note)
    )
    how = _SUBGROUPS[writer.analysis.settings.conventional]
    writer.methods.append(
        f"Each subgroup had its own model. They were compared by {how}, with Holm's adjustment."
    )
    said: dict[bool, list[str]] = {True: [], False: []}
    for name, p in result.group_differences.items():
        said[p < risk] += [] if math.isnan(p) else [f"{name} ({p_clause(p, risk)})"]
    if said[True]:
        writer.say("Subgroups of studies may differ in other ways too, so this shows no cause.")
        return [
            f"The subgroups differ in {listed(said[True])}.",
            *(f"No difference is shown in {x}." for x in said[False]),
        ]
    if not said[False]:
        return ["The subgroups have too few studies to be compared."]
    return [f"No difference between the subgroups is shown in {listed(said[False], last='or')}."]


def _counts(study: Study) -> list[str]:
    return [f"{getattr(study.counts, cell):,}" for cell in CELL_NAMES]


def _write_studies(writer: Writer, result: Pooled) -> None:
    studies = result.studies
    shown, left_out = writer.rows(studies, range(len(studies)))
    writer.heading(f"Each study, with {writer.level} intervals")
    header = "Study", *map(str.upper, CELL_NAMES), *(rate.title for rate in RATES)
    rows = ((x.name, *_counts(x), *_cells(writer, x, "each study's {}")) for x in shown)
    writer.grid(header, rows, "lrrrrl", title="Counts and accuracy of each study")
    writer.left_out(left_out, "studies", "the first rows")
    if rebuilt := [study.name for study in studies if study.rebuilt]:
        writer.footnote(
            f"Counts were rebuilt from the published rates for {listed(rebuilt, most=10)}."
        )
        writer.methods.append(
            "Where only rates were published, the counts nearest to them were used."
        )
    ranges = [_without_each(name, values, studies) for name, values in result.without_each.items()]
    writer.say(*ranges)
    writer.methods.append("The summary was estimated again without each study in turn.")
    if writer.medium != "terminal":
        values = zip(studies, *result.without_each.values(), strict=True)
        lines = (
            (x.name, *("no fit" if math.isnan(y) else percent(y) for y in own))
            for x, *own in values
        )
        header = "Without", *(rate.title for rate in RATES)
        writer.grid(header, lines, "lr", title="The summary without each study")


def _without_each(rate: str, values: Sequence[float], studies: Sequence[Study]) -> str | None:
    known = sorted((x, y.name) for x, y in zip(values, studies, strict=True) if not math.isnan(x))
    if not known or known[0][0] == known[-1][0]:
        return None
    low, high = (
        f"{percent(value)} (without {quoted(name)})" for value, name in (known[0], known[-1])
    )
    lacking = [quoted(y.name) for x, y in zip(values, studies, strict=True) if math.isnan(x)]
    more = f" There is no fit without {listed(lacking, most=3, last='or')}." if lacking else ""
    return f"Leaving out one study gives a summary {rate} from {low} to {high}.{more}"


def _add_charts(writer: Writer, result: Pooled) -> None:
    """Add the paired forest plot, which a paper has in parts that fit a sheet, and the ROC plot."""
    parts: list[tuple[str, PooledStudies | Study]] = [(x.name, x) for x in result.studies]
    parts += ((Total(f"Summary: {group_name(x.by)}"), x) for x in result.groups)
    parts.append((Total("Summary"), result))
    rows = [(name, [part.measures[rate.name] for rate in RATES]) for name, part in parts]
    counts = [_counts(part) if isinstance(part, Study) else [] for _, part in parts]
    panels = [
        replace(Panel.of(m), also_spans=[x[at] for _, x in rows]) for at, m in enumerate(RATES)
    ]
    step = _ROWS_ON_A_SHEET if writer.is_paper else len(rows)
    for number, start in enumerate(range(0, len(rows), step), 1):
        own = slice(start, start + step)
        title = "Sensitivity and specificity of each study" + ", continued" * bool(start)
        beside = [[cell.upper() for cell in CELL_NAMES], *counts[own]]
        chart = ForestChart(panels, rows[own], title=title, beside=beside)
        writer.charts[f"forest-{number}" if start else "forest"] = chart
    groups: dict[str, PooledStudies] = {group_name(x.by): x for x in result.groups} or {"": result}
    writer.charts["roc"] = SummaryRocChart(
        {name: (x._pool.counts.tolist(), x._pool.rates) for name, x in groups.items()},
        [] if result.groups else result._pool.summary_curve(),
        [] if result.groups else [(x.lower, x.upper) for x in result.new_study.values()],
        writer.analysis.settings,
    )
