"""A choice of threshold in words, grids and charts."""

import math
from itertools import islice

from sensspec.counts.curve import Curve
from sensspec.counts.models import TableAndCurve
from sensspec.counts.table import Table
from sensspec.errors import counted, listed
from sensspec.inference.floors import floors_of
from sensspec.inference.guarantee import indiscriminate
from sensspec.inference.resampling import RESAMPLES
from sensspec.inference.search import Search, as_floor
from sensspec.inference.terms import Terms
from sensspec.jobs.point import Point
from sensspec.jobs.threshold.guarantee_text import price_if_costly, write_guarantee
from sensspec.jobs.threshold.part_text import write_parts
from sensspec.jobs.threshold.result import ThresholdChoice
from sensspec.jobs.threshold.zone_text import write_zones, write_zones_by_group
from sensspec.measures.catalogue import NPV, OF_TABLE, PPV, RATES
from sensspec.output.model import Document, Mark, Subject, Verdict
from sensspec.output.text import figure, more_digits, span
from sensspec.prose.charts import add_charts
from sensspec.prose.natural_frequencies import write_prevalence
from sensspec.prose.wording import cost_clause, count_rows, group_name, rule
from sensspec.prose.writer import Writer
from sensspec.stats.logistic import logit
from sensspec.stats.rounding import given_percent, percent, threshold_text
from sensspec.tables.two_by_two import table_inside
from sensspec.values.checks import NOBODY, Threshold

_MOST_TRIED, _MOST_TIES = 100, 5
_FAR_APART = math.log(2)  # of two thresholds, in log odds


def describe(choice: ThresholdChoice) -> Document:
    terms, curve = choice._search.terms, choice._curve
    writer = Writer(terms, choice.input)
    if choice.classes:
        return _describe_labels(writer, choice)
    if choice._zoning:
        finding = write_zones(writer, choice._zoning, curve, choice._name)
        if choice.groups:
            finding += write_zones_by_group(writer, choice.groups)
        return writer.document("A grey zone", finding, choice.warnings)
    sure = choice._sure
    named = {"Guaranteed": sure, "Best in sample": choice.in_sample, "Nearest": choice.nearest}
    points = {name: point for name, point in named.items() if point is not None}
    main = next(iter(points.values()))

    writer.rule = rule(main._cut, curve.direction)
    writer.data(curve.classes[0].cases, curve.direction)
    aim = _aim(choice._search)
    writer.say(f"Aim: {aim}.")
    writer.methods.append(f"The threshold was chosen on this data, for {aim}.")
    tables = [table_inside(point.counts) for point in points.values()]
    objective = choice._search.objective
    measures = dict.fromkeys([*RATES, PPV, NPV, OF_TABLE["flagged_share"], objective])
    rows = [
        ("Threshold", *(threshold_text(point.threshold) for point in points.values())),
        *count_rows(tables),
        *(writer.judged(measure, tables) for measure in measures),
    ]
    scope = "" if terms.prevalence else "PPV and NPV are at the prevalence in this sample"
    writer.grid((Subject("In this sample"), *points), rows, "l", scope)
    writer.say(f"Brackets hold {writer.level} intervals, which take the threshold as given.")
    writer.effective_sizes(tables[0])
    if choice.ties:
        others = listed((threshold_text(tie.threshold) for tie in choice.ties), most=_MOST_TIES)
        writer.say(f"As good in this sample, and less sensitive: {others}.")
    if choice.in_sample is not None:
        writer.say(_implied_by_costs(writer, curve, choice.in_sample))
        if sure is not None:
            write_guarantee(writer, choice, sure)
        elif choice.guaranteed is None and choice.guaranteed_note:
            writer.say(f"No threshold is guaranteed: {choice.guaranteed_note}.")
        _write_new_data(writer, choice, table_inside(choice.in_sample.counts))
    write_prevalence(writer, tables[0])

    marks = [Mark(name, choice._name, point._cut) for name, point in points.items()]
    add_charts(
        writer, choice._name, TableAndCurve(tables[0], curve, main._cut), marks, _stops(choice)
    )
    writer.first_screen["verdict"] = _verdict(choice, tables[0])
    first = "cost" if terms.cost else "threshold"
    writer.charts = {first: writer.charts[first]} | writer.charts
    finding = _finding(writer, choice, main)
    if choice.groups:
        finding = f"For all cases together: {finding} {_write_groups(writer, choice)}"
    return writer.document("Choice of threshold", finding, choice.warnings)


def _stops(choice: ThresholdChoice) -> dict[str, Threshold]:
    """The further thresholds that the text names."""
    found = {f"As good ({n})": tie._cut for n, tie in enumerate(choice.ties[:_MOST_TIES], 1)}
    if choice.guaranteed is not None and choice._sure is None:
        found["Guaranteed, but of no use"] = choice.guaranteed._cut
    if (implied := _implied_threshold(choice._search.terms, choice._curve)) is not None:
        found["Implied by the costs"] = implied
    if choice.in_sample is not None and not choice._curve.priced and choice._resampled is not None:
        _, low, high = choice._resampled.thresholds
        found |= {"Lowest on resampling": low, "Highest on resampling": high}
    return found


def _verdict(choice: ThresholdChoice, main: Table) -> Verdict:
    if choice.in_sample is None:
        return Verdict("bad", "No threshold meets the requirements")
    if flags := indiscriminate(main):
        return Verdict("unsure", f"The best threshold flags {flags}")
    if choice._sure is not None:
        terms = choice._search.terms
        floors, level = listed(map(str, floors_of(terms).values())), terms.settings.level
        return Verdict(
            "good", f"On new cases it keeps {floors}, with {given_percent(level)} confidence"
        )
    return Verdict("unsure", "Best in this sample, with no guarantee")


def _describe_labels(writer: Writer, choice: ThresholdChoice) -> Document:
    aim, parts = _aim(choice._search), [(str(x), part) for x, part in choice.classes.items()]
    ways = {part._curve.direction for _, part in parts}
    lower = listed(name for name, part in parts if part._curve.lower)
    writer.data(direction=ways.pop() if len(ways) == 1 else None)
    writer.say(
        f"Lower scores mean positive for {lower}." if ways else None, f"Aim for each label: {aim}."
    )
    writer.methods.append(f"A threshold was chosen on this data for each label, for {aim}.")
    writer.heading(f"A threshold for each label, with {writer.level} intervals")
    lacking = write_parts(writer, "Label", parts, "label")
    found = sum(part.in_sample is not None for _, part in parts)
    finding = f"There is a threshold for {found:,} of {counted(len(parts), 'label')}"
    if found and any(
        part.guaranteed or part.guaranteed_note for _, part in parts if part.in_sample
    ):
        sure = sum(part._sure is not None for _, part in parts)
        finding += f", and for {sure:,} of them it is guaranteed on new cases"
    return writer.document("Choice of thresholds", f"{finding}. {lacking}".strip(), choice.warnings)


def _write_groups(writer: Writer, choice: ThresholdChoice) -> str:
    columns, advised = " / ".join(choice.groups[0].by), choice._advised
    writer.heading(f"A threshold for each {columns}, with {writer.level} intervals")
    parts = [(group_name(group.by), group) for group in choice.groups]
    lacking = write_parts(writer, columns, parts, "group", advised._cut if advised else None)
    writer.say(
        "The thresholds of small groups differ by chance alone, so one that differs does not show "
        "that its group needs its own.",
        "The overall guarantee is for all cases together, and not for any one group."
        if choice._sure
        else None,
        "Every group is taken to have the given prevalence." if writer.terms.prevalence else None,
    )
    writer.methods.append(f"A threshold was also chosen within each group of {columns}.")
    return lacking or "The threshold for each group is below."


def _aim(search: Search) -> str:
    terms, objective = search.terms, search.objective
    aim = f"the {'highest' if objective.better == 'higher' else 'lowest'} {objective.in_prose}"
    if terms.cost:
        aim += f", where {cost_clause(terms.cost)}"
    if terms.limits:
        aim += f", with {listed(map(str, terms.limits))}"
    if terms.prevalence is not None:
        aim += f", at a prevalence of {given_percent(terms.prevalence)}"
    return aim


def _finding(writer: Writer, choice: ThresholdChoice, main: Point) -> str:
    terms, table = writer.terms, table_inside(main.counts)
    said, rates = rule(main._cut, choice._curve.direction), writer.rates(main.measures)
    if choice.in_sample is None:
        missed = listed(map(str, terms.unmet(table)))
        nearest = f"The nearest is where {said}: {rates}, which falls short of {missed}."
        return f"No threshold meets the requirements. {nearest}"
    flags = indiscriminate(table)
    # A budget or a floor on PPV may rightly flag only a handful.
    on_rates = terms.limits and all(as_floor(limit).measure in RATES for limit in terms.limits)
    is_extreme = terms.limits and flags in ("everyone", "nobody")
    if flags and not terms.cost and (on_rates or is_extreme):
        where = "" if main.threshold == NOBODY else f" ({said})"
        nearest = _next_best(choice._curve, flags) if on_rates else ""
        limits = listed(map(str, terms.limits))
        best = f"the best one flags {flags}{where}"
        return f"No useful threshold meets the requirement of {limits}: {best}.{nearest}"
    advice = "Flag nobody" if main.threshold == NOBODY else f"Flag a case when its {said}"
    if flags == "everyone":
        advice = f"Flag everyone ({said})"
    finding = f"{advice}. In this sample, {rates}."
    if choice.guaranteed is not None and choice.guaranteed_note:
        is_sure = choice.guaranteed.threshold == main.threshold
        these = "These" if is_sure else "On new cases it may well fall short, and these"
        finding += f" {these} data can guarantee nothing useful: {choice.guaranteed_note}."
    return " ".join(filter(None, [finding, price_if_costly(choice)]))


def _implied_threshold(terms: Terms, curve: Curve) -> float | None:
    """True probabilities need no search: it pays to flag where a miss is expected to cost more."""
    cost = terms.cost
    if not (cost and cost.costs and all(cost.costs)) or terms.limits or curve.unlike_risks:
        return None
    miss, alarm = cost.costs
    return alarm / (miss + alarm)


def _implied_by_costs(writer: Writer, curve: Curve, best: Point) -> str | None:
    cost, implied = writer.terms.cost, _implied_threshold(writer.terms, curve)
    if cost is None or implied is None:
        return None
    table, cut = curve.at(implied), 1.0 if isinstance(best._cut, str) else best._cut
    there = figure(cost, writer.terms.value(cost, table))
    text = (
        "If the scores are true probabilities, the costs alone imply a threshold of "
        f"{implied:.3g}, where the expected cost in this sample is {there}."
    )
    is_far = abs(logit(cut) - logit(implied)) > _FAR_APART
    if not is_far or table.counts == table_inside(best.counts).counts:
        return text
    return (
        f"{text} The best in the sample is far from that, by chance or because they are not: "
        "sensspec calibration shows which."
    )


def _next_best(curve: Curve, flags: str) -> str:
    """What the nearest threshold that tells some cases apart would give."""
    inward = range(1, len(curve.corners.cuts) + 1)
    for index in islice(reversed(inward) if "everyone" in flags else inward, _MOST_TRIED):
        if not indiscriminate(table := curve.at(curve.corner(index))):
            rates = (f"{rate.name} is {percent(rate.of_table(table))}" for rate in RATES)
            return f" At {rule(curve.corner(index), curve.direction)}, {' and '.join(rates)}."
    return ""


def _write_new_data(writer: Writer, choice: ThresholdChoice, best: Table) -> None:
    if indiscriminate(best) in ("everyone", "nobody"):
        return  # it does the same on any data, and resamples would describe other thresholds
    if choice._curve.priced:
        writer.say(
            "The threshold was picked for these very amounts, so expect a higher cost on new data."
        )
        return
    writer.heading("How this way of choosing does on new data")
    units = "clusters" if choice._curve.clustered else "cases"
    if choice._resampled is None:
        writer.say(f"This is left out: no resample of so few {units} gave a threshold.")
        return
    terms, (found, (_, low, high)) = writer.terms, choice._resampled
    rows = []
    aims = [*(limit.measure for limit in terms.limits), choice._search.objective]
    for measure in dict.fromkeys([*RATES, *aims]):
        again = found[measure.name]
        more = more_digits(measure, again)
        spread = "" if math.isnan(again.lower) else span(measure, again, more)
        values = (figure(measure, value) for value in (terms.value(measure, best), again.value))
        rows.append((measure.title, *values, spread))
    writer.grid(("", "In sample", "Choosing again", f"{writer.level} spread"), rows, "lrrl")
    shares = (limit for limit in terms.limits if not limit.in_cases)
    if short := [str(x) for x in shares if not x.met_by(found[x.name].value)]:
        writer.say(f"On new data, expect the best in a sample to fall short of {listed(short)}.")
    writer.say(
        f"These are not the figures of any one threshold: {found['threshold'].note}.",
        f"The choices ran from {threshold_text(low)} to {threshold_text(high)}, and each was tried "
        f"on the {units} that its resample left out.",
    )
    writer.methods.append(
        f"Performance on new data was estimated by repeating the choice on "
        f"{counted(RESAMPLES, 'resample')} and measuring it on the {units} left out."
    )
