"""What a monitor saw, in words, grids and a chart."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from sensspec.counts.models import CallsAlone, CallsOfClasses, ManyClasses
from sensspec.data.groups import period_of
from sensspec.errors import counted, listed, option, quoted
from sensspec.inference.over_time import RECENT, Aim, Alarm, Course, Watch
from sensspec.jobs.monitor.result import MonitoredPeriod, Monitoring
from sensspec.output.model import (
    Document,
    Medium,
    Shift,
    TimeChart,
    TimePoint,
    Verdict,
    highlighted,
)
from sensspec.output.numbers import format_value
from sensspec.prose.wording import NOT_ACCURACY, group_in_prose, group_name, place_name
from sensspec.prose.writer import Writer
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import given_percent
from sensspec.values.binning import Period

_MOST_NAMED, _MOST_PANELS, _PERIODS_ON_SCREEN = 2, 3, 8
_VERDICTS = {
    "ok": Verdict("good", "No alarm"),
    "alarm": Verdict("bad", "ALARM"),
    "inconclusive": Verdict("unsure", "The latest periods cannot be judged"),
}
_METHODS = {
    "limit": "Limits were watched by a mixture Shiryaev-Roberts statistic (Shin et al. 2024).",
    "earlier": (
        "Changes from the earlier level were watched by a self-starting Shiryaev-Roberts statistic "
        "(Pollak and Siegmund 1991)."
    ),
}
_WOBBLE = (
    "Each period was weighted for the variation between earlier periods (an unpublished method of "
    "sensspec), and the risk of a false alarm was split among the measures, classes and groups."
)


def describe(result: Monitoring, medium: Medium) -> Document:
    writer = Writer(result._analysis, result.input, medium)
    whole = [each for each in result.periods if len(each.by) == 1 and period_of(each.by)]
    dates = [cast(Period, period_of(each.by)) for each in whole]
    unit, judged = dates[0].unit, [x for x, own in zip(dates, whole, strict=True) if own.judged]
    span = f"in {counted(len(dates), unit)}, from {dates[0]} to {dates[-1]}"
    writer.data(cases=f"{counted(result.input.cases, 'case')} {span}")
    order = sorted(range(len(result.watched)), key=lambda at: _urgency(result.watched[at]))
    watched = [(result.watched[at], result._courses[at]) for at in order]
    _write_watched(writer, [each for each, _ in watched], unit)
    drawn = _of_different_courses(watched)[:_MOST_PANELS]
    _write_periods(writer, whole, drawn)
    risk = given_percent(round(1 - writer.analysis.settings.level, 10))
    within = counted(result.horizon, unit)
    chance = f"A healthy model's chance of any alarm within {within} is at most {risk}."
    writer.say(chance, "That does not allow for seasons, which need a margin.")
    if result.alarms:
        since = option("where", f"{next(iter(whole[0].by))}>=DATE")
        writer.say(writer.advice(f"An alarm stays on. After a repair, start afresh with {since}."))
    writer.methods += [*(_METHODS[each.against] for each in result.watched), _WOBBLE, chance]
    writer.charts["time"] = _chart(result, whole, drawn)
    writer.first_screen["verdict"] = _VERDICTS[result.verdict]
    if result.verdict == "ok" and _is_past_its_aim(watched[0][0]):
        writer.first_screen["verdict"] = Verdict("unsure", "No alarm yet")
    sentences = _finding(writer, result, watched[0][0], judged)
    sentences += [] if _has_truth(result) else [NOT_ACCURACY]
    return writer.document("Monitoring", " ".join(sentences), result.warnings)


def _has_truth(result: Monitoring) -> bool:
    return not isinstance(result.periods[0]._model, CallsAlone | CallsOfClasses)


def _urgency(watch: Watch) -> tuple[bool, bool, bool, float]:
    """Return a sort key: alarms and near ones, all cases before groups, then what could hide."""
    hidden = 0 if math.isnan(watch.could_hide) else watch.could_hide / watch.rule.measure.widest_gap
    return watch.alarm is None, not _is_past_its_aim(watch), watch.by is not None, -hidden


def _is_past_its_aim(watch: Watch) -> bool:
    """Return whether even the most favourable bound of the recent level is on the wrong side."""
    best = watch.recent.upper if watch.rule.is_floor else watch.recent.lower
    start = watch.earlier.value if watch.against == "earlier" else 0.0
    return bool(watch.rule.shortfall(best - start) > 0)


def _of_different_courses(watched: Sequence[tuple[Watch, Course]]) -> list[tuple[Watch, Course]]:
    found: dict[str, tuple[Watch, Course]] = {}
    for watch, course in watched:
        found.setdefault(_title(watch), (watch, course))
    return list(found.values())


def _title(aim: Aim) -> str:
    place = place_name(aim.by, aim.label)
    return aim.rule.subject.title + (f" ({place})" if place else "")


def _amount(aim: Aim, amount: float) -> str:
    return format_value(aim.rule.measure, amount, sign=" points")


def _limit(aim: Aim) -> str:
    return given_percent(aim.limit) if aim.rule.measure.is_share else f"{aim.limit:g}"


def _alarm_if(aim: Aim) -> str:
    if aim.against == "limit":
        return f"{'under' if aim.rule.is_floor else 'over'} {_limit(aim)}"
    size = f"{100 * aim.limit:g} points" if aim.rule.measure.is_share else f"{aim.limit:g}"
    return ("down" if aim.rule.is_floor else "up") + (f" by over {size}" if aim.limit else "")


def _subject(aim: Aim) -> str:
    places = [f"class {quoted(aim.label)}"] if aim.label is not None else []
    places += [group_in_prose(aim.by)] if aim.by else []
    return aim.rule.in_prose + (f" in {' of '.join(places)}" if places else "")


def _finding(
    writer: Writer, result: Monitoring, first: Watch, judged: Sequence[Period]
) -> list[str]:
    if result.alarms:
        said = [_alarm(writer, each, judged[-1]) for each in result.alarms[:_MOST_NAMED]]
        more = len(result.alarms) - len(said)
        said += [f"The table has {counted(more, 'more alarm')}."] if more else []
        return [f"ALARM: {said[0]}", *(f"{x[0].upper()}{x[1:]}" for x in said[1:])]
    if result._why_inconclusive:
        return [f"INCONCLUSIVE: {result._why_inconclusive}, so there is no all-clear."]
    said = [f"No alarm, in {counted(len(judged), judged[0].unit)} up to {judged[-1]}."]
    if not first.could_hide > 0:
        return [*said, "For all cases together, the latest periods are within every aim."]
    way, side = ("fall", "under") if first.rule.is_floor else ("rise", "over")
    line = f"its limit of {_limit(first)}" if first.against == "limit" else "its earlier level"
    recent = writer.cell(first.rule.subject, first.recent, "means of {} over periods")
    hidden = f"as much as {_amount(first, first.could_hide)} {side} {line}"
    if _is_past_its_aim(first):
        return [
            *said,
            f"But {_subject(first)} has lately been {_alarm_if(first)}, at {recent}. That is "
            f"not yet enough for an alarm. It may be {hidden}.",
        ]
    return [
        *said,
        f"A {way} could still be hiding: {_subject(first)} has lately been {recent}, so it may be "
        f"{hidden}.",
    ]


def _alarm(writer: Writer, alarm: Alarm, latest: Period) -> str:
    measure, before, after = alarm.rule.subject, alarm.before, alarm.after
    old, new = (writer.cell(measure, each, "means of {} over periods") for each in (before, after))
    text = f"{_subject(alarm)} has been {_alarm_if(alarm)} since {alarm.since}"
    if math.isnan(before.value):
        text += f", the first period, at {new}."
    else:
        way, size = (
            "fell" if after.value < before.value else "rose",
            abs(after.value - before.value),
        )
        text += f": it {way} by {_amount(alarm, size)}, from {old} to {new}."
    if alarm.at != alarm.since:
        text += f" The alarm first sounded in {alarm.at}."
    return text + (
        f" The evidence has weakened since {alarm.until}." if alarm.until != latest else ""
    )


def _write_watched(writer: Writer, watched: Sequence[Watch], unit: str) -> None:
    shown, left_out = writer.rows(watched, range(len(watched)))
    rows = []
    for each in shown:
        measure, name = each.rule.subject, _title(each)
        hidden = "not measured" if math.isnan(each.could_hide) else _amount(each, each.could_hide)
        recent = writer.cell(measure, each.recent, "means of {} over periods")
        state = f"ALARM since {each.alarm.since}" if each.alarm else hidden
        rows.append(
            (
                highlighted(name, status="bad") if each.alarm else name,
                _alarm_if(each),
                recent,
                state,
            )
        )
    writer.grid(
        ("Watched", "Alarm if", "Lately", "Could be hiding"), rows, "l", title="What is watched"
    )
    writer.left_out(left_out, "aims", "an alarm or the most that could be hiding")
    writer.footnote(
        f"Lately is up to {RECENT} of the latest judged {unit}s, with its "
        f"{writer.level} interval. The last column is how far that may be past its limit, or worse "
        "than the earlier level."
    )


def _values(course: Course) -> dict[Period, Estimate]:
    return {x: course.estimate(at, at + 1, 0.0) for at, x in enumerate(course.periods)}


def _write_periods(
    writer: Writer,
    whole: Sequence[MonitoredPeriod],
    drawn: Sequence[tuple[Watch, Course]],
) -> None:
    shown = whole[-(_PERIODS_ON_SCREEN if writer.is_brief else writer.most_rows) :]
    columns = [(watch.rule.subject, _values(course)) for watch, course in drawn[:_MOST_NAMED]]
    rows, unjudged = [], dict[str, list[str]]()
    for each in shown:
        period = cast(Period, period_of(each.by))
        lacking = "" if each.judged else "not judged"
        cells = (
            writer.cell(measure, own[period], "{} in a period") if period in own else lacking
            for measure, own in columns
        )
        rows.append((group_name(each.by), f"{each.cases:,}", *cells))
        if each.note:
            unjudged.setdefault(each.note, []).append(period)
    writer.heading(f"{'The latest' if len(shown) < len(whole) else 'All'} {period.unit}s")
    header = period.unit.capitalize(), "Cases", *(_title(x) for x, _ in drawn[:_MOST_NAMED])
    writer.grid(header, rows, "lrl", title=f"Each {period.unit}")
    writer.footnote(
        *(f"Not judged, as {why}: {listed(own, most=3)}." for why, own in unjudged.items())
    )
    last = next((each for each in reversed(whole) if each.judged), None)
    if last and last.counts and not isinstance(last._model, ManyClasses):
        writer.say(f"In {group_name(last.by)}, {writer.rates(last.measures)}.")


def _chart(
    result: Monitoring, whole: Sequence[MonitoredPeriod], drawn: Sequence[tuple[Watch, Course]]
) -> TimeChart:
    values, nothing, points = [_values(course) for _, course in drawn], Estimate(math.nan), []
    for each in whole:
        period = cast(Period, period_of(each.by))
        estimates = [own.get(period, nothing) for own in values]
        points.append(TimePoint(period, period.ordinal, estimates, [each.cases]))
    unjudged = sum(not each.judged for each in whole)
    return TimeChart(
        f"{next(iter(whole[0].by))}, by {period.unit}",
        [replace(watch.rule.subject, title=_title(watch)) for watch, _ in drawn],
        [_line(watch) for watch, _ in drawn],
        ["Cases"],
        {"": points},
        result._analysis.settings.level,
        [f"No dot: {counted(unjudged, period.unit)} not judged."] if unjudged else [],
        [_shift(watch.alarm) if watch.alarm else None for watch, _ in drawn],
        "The limit, or the earlier level less the margin",
    )


def _line(watch: Watch) -> float:
    if watch.against == "limit":
        return watch.limit
    return (watch.alarm.before if watch.alarm else watch.earlier).value + watch.rule.limit


def _shift(alarm: Alarm) -> Shift:
    since = cast(Period, alarm.since).ordinal
    return Shift(alarm.before.value, alarm.after.value, since, since, since)
