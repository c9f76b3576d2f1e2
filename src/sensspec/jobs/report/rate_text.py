"""A report on published rates: what a result means, with no table and so no interval."""

import math

from sensspec.counts.scarce_truth import KnownRates
from sensspec.errors import option
from sensspec.jobs.report.result import Report
from sensspec.measures.catalogue import NPV, OF_TABLE, PPV, RATES
from sensspec.output.model import Explorer, PrevalenceChart
from sensspec.output.text import figure
from sensspec.prose.natural_frequencies import meaning_of_a_positive, write_people
from sensspec.prose.writer import Writer
from sensspec.stats.rounding import given_percent, number, percent

_AFTER = {"positive": PPV, "negative": OF_TABLE["false_omission_rate"]}
_RATIOS = OF_TABLE["lr_positive"], OF_TABLE["lr_negative"]
_SOME_PREVALENCES = 0.001, 0.01, 0.05, 0.1, 0.25, 0.5


def write_known_rates(writer: Writer, report: Report, rates: KnownRates) -> str:
    terms, there = writer.terms, rates.prevalence
    if there:
        write_people(writer, rates, there)
    rows = [
        (given_percent(share), *(_chance(m.of_table(rates, share)) for m in _AFTER.values()))
        for share in ([there] if there else _SOME_PREVALENCES)
    ]
    header = "Probability before the test", *(f"After a {result} result" for result in _AFTER)
    writer.grid(header, rows, "lr")
    _write_measures(writer, report, rates)
    writer.say(
        "There are no intervals, as the rates came without counts. They are taken as exact, and as "
        "true of these people, who may differ from those studied. If you have the study's table, "
        f"give it as {option('counts')}."
    )
    writer.methods.append(
        f"A sensitivity of {given_percent(rates.sensitivity)} and a specificity of "
        f"{given_percent(rates.specificity)} were taken as known, and probabilities after the test "
        "follow from Bayes' rule."
    )
    writer.first_screen["interval_note"] = (
        "The rates are taken as exact, so there are no intervals."
    )
    writer.charts["prevalence"] = PrevalenceChart(rates, there, terms.settings)
    if not there:
        raised, lowered = (number(report.measures[each.name].value) for each in _RATIOS)
        return (
            f"A positive result multiplies the odds of the condition by {raised}, and a negative "
            f"one by {lowered}. The probability depends on how common it is: give "
            f"{option('prevalence')}."
        )
    writer.explorer = Explorer(rates, None, there, terms.settings)
    writer.first_screen["gist"] = meaning_of_a_positive(rates, there, terms.settings)
    _, positive, negative = rows[0]
    return (
        f"At a prevalence of {given_percent(there)}, the probability of the condition is "
        f"{positive} after a positive result, and {negative} after a negative one."
    )


def _chance(value: float) -> str:
    """A small chance keeps two digits, as 0.1% could be anything from 1 in 2,000 to 1 in 670."""
    small = 0 < value < 0.01
    return percent(value, digits=min(-1 - math.floor(math.log10(value)), 6) if small else 1)


def _write_measures(writer: Writer, report: Report, rates: KnownRates) -> None:
    terms = writer.terms
    wanted = [*RATES, PPV, NPV, OF_TABLE["flagged_share"], *_RATIOS]
    wanted += [each for each in OF_TABLE.values() if report._all]
    wanted += [terms.cost] if terms.cost else []
    rows = []
    for measure in dict.fromkeys(wanted):
        if rates.prevalence or not measure.depends_on_prevalence or measure is terms.cost:
            found = report.measures[measure.name]
            meaning = f"of {measure.meaning}" if measure.within else measure.meaning
            note = found.note if math.isnan(found.value) else None
            rows.append((measure.title, figure(measure, found.value), note or meaning))
    writer.grid(
        ("", "Value", ""),
        rows,
        "lrl",
        writer.scope(wanted, rates.prevalence) if rates.prevalence else "",
    )
