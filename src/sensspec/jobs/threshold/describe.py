"""A choice of threshold in words, grids and charts."""

import math
from itertools import islice
from typing import TYPE_CHECKING

from sensspec.documents.model import Document, Mark
from sensspec.errors import listed
from sensspec.jobs.aims import in_prose, title_of
from sensspec.jobs.people import write_prevalence
from sensspec.jobs.point import Point, unmet
from sensspec.jobs.report.describe import add_charts
from sensspec.jobs.summary import Summary
from sensspec.jobs.threshold.guarantee import indiscriminate
from sensspec.jobs.threshold.resampling import RESAMPLES
from sensspec.jobs.wording import count_rows, counted, figure, figures, rule, threshold_text
from sensspec.jobs.writer import Writer
from sensspec.stats.rounding import given_percent, percent
from sensspec.tables.measures import MEASURES
from sensspec.tables.operating import corner_threshold
from sensspec.tables.roc import NOBODY

if TYPE_CHECKING:
    from sensspec.jobs.threshold.job import ThresholdChoice

_RATES = ("sensitivity", "specificity")
_MOST_TRIED = 100


def describe(choice: "ThresholdChoice") -> Document:
    terms, curve = choice._terms, choice._curve
    writer = Writer(terms, choice.input)
    named = {
        "Guaranteed": choice.guaranteed,
        "Best in sample": choice.in_sample,
        "Nearest": choice.nearest,
    }
    points = {name: point for name, point in named.items() if point is not None}
    if choice.guaranteed_note:  # a guarantee of no use is no advice
        points.pop("Guaranteed", None)
    main = next(iter(points.values()))

    writer.data(curve._classes[0].cases, curve.direction)
    aim = _aim(choice)
    writer.say(f"Aim: {aim}.")
    writer.methods.append(f"The threshold was chosen on this data, for {aim}.")
    _write_points(writer, points, choice.objective)
    writer.effective_sizes(main)
    if choice.ties:
        others = listed((threshold_text(tie.threshold) for tie in choice.ties), most=5)
        writer.say(f"As good in this sample, and less sensitive: {others}.")
    if choice.in_sample is not None:
        _write_guarantee(writer, choice, choice.in_sample)
        _write_new_data(writer, choice, choice.in_sample)
    write_prevalence(writer, main)

    marks = [
        Mark(name, choice._name, p.threshold)
        for name, p in points.items()
        if p.threshold is not None
    ]
    add_charts(writer, Summary(**vars(main), _curves={choice._name: curve}), marks)
    first = "cost" if terms.costs else "threshold"
    writer.charts = {first: writer.charts[first]} | writer.charts
    return writer.document("Choice of threshold", _finding(writer, choice, main), choice.warnings)


def _aim(choice: "ThresholdChoice") -> str:
    terms, objective = choice._terms, choice._search.objective
    aim = (
        f"the {'highest' if objective.better == 'higher' else 'lowest'} {in_prose(objective.name)}"
    )
    if terms.costs:
        aim += f", where a miss costs {terms.costs[0]:g} and a false alarm {terms.costs[1]:g}"
    if terms.limits:
        aim += f", with {listed(map(str, terms.limits))}"
    if terms.prevalence is not None:
        aim += f", at a prevalence of {given_percent(terms.prevalence)}"
    return aim


def _finding(writer: Writer, choice: "ThresholdChoice", main: Point) -> str:
    assert main.threshold is not None and main.counts is not None
    said = rule(main.threshold, main.direction)
    if choice.in_sample is None:
        missed = listed(map(str, unmet(main.counts, choice._terms)))
        return (
            f"No threshold meets the requirements. The nearest is where {said}: "
            f"{writer.rates(main)}, which falls short of {missed}."
        )
    flags = indiscriminate(main.counts)
    if flags and choice._terms.limits and not choice._terms.costs:
        limits = listed(map(str, choice._terms.limits))
        return (
            f"No useful threshold meets the requirement of {limits}: the best one flags {flags}"
            f"{'' if main.threshold == NOBODY else f' ({said})'}. {_next_best(choice, flags)}"
        ).strip()
    advice = "Flag nobody" if main.threshold == NOBODY else f"Flag a case when its {said}"
    if flags == "everyone":
        advice = f"Flag everyone ({said})"
    finding = f"{advice}. In this sample, {writer.rates(main)}."
    if choice.guaranteed is not None and choice.guaranteed_note:
        finding += (
            " On new cases it may well fall short, and these data can guarantee nothing useful: "
            f"{choice.guaranteed_note}."
        )
    return finding


def _next_best(choice: "ThresholdChoice", flags: str) -> str:
    """What the nearest threshold that tells some cases apart would give."""
    curve = choice._curve
    inward = range(1, len(curve._corners.cuts) + 1)
    for index in islice(reversed(inward) if "everyone" in flags else inward, _MOST_TRIED):
        table = curve.at(threshold := corner_threshold(curve, index))
        if not indiscriminate(table):
            rates = (f"{name} is {percent(table._value(MEASURES[name]))}" for name in _RATES)
            return f"At {rule(threshold, curve.direction)}, {' and '.join(rates)}."
    return ""


def _write_points(writer: Writer, points: dict[str, Point], objective: str) -> None:
    names = dict.fromkeys([*_RATES, "ppv", "npv", "flagged_share", objective])
    tables = [point.counts for point in points.values() if point.counts is not None]
    rows = [
        ("Threshold", *(threshold_text(point.threshold) for point in points.values())),
        *count_rows(tables),
        *(writer.judged(name, points.values()) for name in names),
    ]
    writer.grid(("In this sample", *points), rows, "l")
    writer.say(f"Brackets hold {writer.level} intervals, which take the threshold as given.")


def _write_guarantee(writer: Writer, choice: "ThresholdChoice", best: Point) -> None:
    if (sure := choice.guaranteed) is None and choice.guaranteed_note:
        writer.say(f"No threshold is guaranteed: {choice.guaranteed_note}.")
    if sure is None or choice.guaranteed_note:
        return
    floors = [limit for limit in choice._terms.limits if limit.measure in _RATES]
    changes = {name: sure.measures[name].value - best.measures[name].value for name in _RATES}
    loser = min(changes, key=changes.__getitem__)
    price = (
        f"{percent(-changes[loser], sign='')} points of {loser}"
        if changes[loser] < 0
        else "nothing"
    )
    writer.say(
        f"Use the guaranteed threshold: on new cases it keeps {listed(map(str, floors))}, with "
        f"{writer.level} confidence (one-sided).",
        "The best in the sample has no such margin." * (sure.threshold != best.threshold),
        f"In this sample the guarantee costs {price}.",
    )
    writer.methods.append(
        f"The guaranteed threshold is the order statistic that holds its floor with {writer.level} "
        "one-sided confidence (Tong, Feng and Li 2018)"
        + ", the risk being split between the two floors" * (len(floors) > 1)
        + "."
    )


def _write_new_data(writer: Writer, choice: "ThresholdChoice", best: Point) -> None:
    assert best.counts is not None
    if indiscriminate(best.counts) in ("everyone", "nobody"):
        return  # it does the same on any data, and resamples would describe other thresholds
    writer.heading("How this way of choosing does on new data")
    if choice._resampled is None:
        clustered = choice._curve._clustered
        why = "resampling would treat clustered cases as independent" if clustered else None
        writer.say(f"This is left out: {why or 'no resample of so few cases gave a threshold'}.")
        return
    table, terms, (found, (_, low, high)) = best.counts, choice._terms, choice._resampled
    limited = [limit.share for limit in terms.limits]
    rows = [
        (
            title_of(name),
            figure(name, table._value(terms.measures[name], terms.prevalence)),
            figure(name, found[name].value),
            "" if math.isnan(found[name].lower) else " to ".join(figures(name, found[name])[1:]),
        )
        for name in dict.fromkeys([*_RATES, *limited, choice.objective])
    ]
    writer.grid(("", "In sample", "Choosing again", f"{writer.level} spread"), rows, "lrrl")
    shares = (x for x in terms.limits if x.measure in found)
    if short := [str(x) for x in shares if not x.met_by(found[x.measure].value)]:
        writer.say(f"On new data, expect the best in a sample to fall short of {listed(short)}.")
    writer.say(
        "Each resample chose its own best threshold, and tried it on the cases that it left out.",
        f"The choices ran from {threshold_text(low)} to {threshold_text(high)}, so these are not "
        "the figures of any one threshold.",
        f"Here {found['threshold'].note}.",
    )
    writer.methods.append(
        f"Performance on new data was estimated by repeating the choice on "
        f"{counted(RESAMPLES, 'resample')} and measuring it on the cases left out."
    )
