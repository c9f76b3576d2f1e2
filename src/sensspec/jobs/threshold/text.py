"""A choice of threshold in words, grids and charts."""

import math
from collections.abc import Sequence
from itertools import islice

from sensspec.counts.curve import Curve
from sensspec.counts.models import Model, TableAndCurve
from sensspec.counts.table import Table
from sensspec.errors import counted, listed, quoted
from sensspec.inference.analysis import AnalysisSettings
from sensspec.inference.guarantee import floors_of, indiscriminate, rests_on_sample_prevalence
from sensspec.inference.search import FLAGGED_SHARE, RESAMPLES, Search, as_floor
from sensspec.jobs.summary import Point
from sensspec.jobs.threshold.result import Choice, ThresholdChoice
from sensspec.jobs.threshold.zone_text import write_zones, write_zones_by_group
from sensspec.measures.catalogue import NPV, PPV, RATES
from sensspec.measures.measure import Measure
from sensspec.output.model import Document, Mark, Medium, Panel, Subject, Verdict, highlighted
from sensspec.output.numbers import extra_digits, format_interval, format_value
from sensspec.output.short_thresholds import shortest_threshold
from sensspec.prose.charts import add_charts
from sensspec.prose.natural_frequencies import write_prevalence
from sensspec.prose.wording import (
    cost_clause,
    count_rows,
    forest,
    group_name,
    marked_if_small,
    rule,
)
from sensspec.prose.writer import Writer
from sensspec.stats.distributions import logit
from sensspec.stats.rounding import given_percent, percent, threshold_text
from sensspec.tables.two_by_two import unwrap_table
from sensspec.values.checks import NOBODY, Threshold

_MOST_TRIED, _MOST_TIES = 100, 5
_FAR_APART = math.log(2)  # of two thresholds, in log odds
_COSTLY = 0.5  # the share of a rate that a guarantee leaves
_MOST_REASONS = 3
_BASES_WORST_FIRST = ("falls short", "in sample", "guaranteed", "one class")
Parts = Sequence[tuple[str, Choice]]


def _printed(choice: Choice, threshold: Threshold) -> Threshold:
    """Shorten a threshold, unless it guarantees PPV or NPV: those are tested at that very score."""
    is_guaranteed = choice.guaranteed is not None and threshold == choice.guaranteed._cut
    if is_guaranteed and floors_of(choice._search.analysis).keys() & {PPV, NPV}:
        return threshold
    return shortest_threshold(choice._curve, threshold)


def describe(choice: ThresholdChoice, medium: Medium) -> Document:
    analysis, curve = choice._search.analysis, choice._curve
    writer = Writer(analysis, choice.input, medium)
    if choice.classes:
        return _describe_labels(writer, choice)
    if choice._zoning:
        finding = write_zones(writer, choice._zoning, curve, choice._name)
        if choice.groups:
            finding += write_zones_by_group(writer, choice.groups)
        return writer.document("A grey zone", finding, choice.warnings)
    sure = choice._useful_guarantee
    named = {"Guaranteed": sure, "Best in sample": choice.in_sample, "Nearest": choice.nearest}
    points = {name: point for name, point in named.items() if point is not None}
    main = next(iter(points.values()))
    cuts = {name: _printed(choice, point._cut) for name, point in points.items()}
    main_cut = next(iter(cuts.values()))

    writer.rule = rule(main_cut, curve.direction, writer.test)
    writer.data(curve.classes[0].cases, curve.direction)
    aim = _aim(choice._search)
    writer.say(None if writer.is_paper else f"Aim: {aim}.")
    writer.methods.append(f"The threshold was chosen on this data, for {aim}.")
    tables = [unwrap_table(point.counts) for point in points.values()]
    objective = choice._search.objective
    measures = dict.fromkeys([*writer.wanted([*RATES, PPV, NPV, FLAGGED_SHARE]), objective])
    rows = [
        ("Threshold", *map(threshold_text, cuts.values())),
        *count_rows(tables),
        *(writer.judged(measure, tables) for measure in measures),
    ]
    scope = "" if analysis.prevalence else "PPV and NPV are at the prevalence in this sample"
    title = f"Accuracy{writer.of_test} at the chosen threshold{'s' * (len(points) > 1)}"
    writer.grid((Subject("In this sample"), *points), rows, "l", scope, title=title)
    intervals = (
        "The intervals" if writer.is_paper else f"Brackets hold {writer.level} intervals, which"
    )
    writer.footnote(f"{intervals} do not allow for choosing the threshold on this data.")
    writer.effective_sizes(tables[0])
    if choice.ties:
        ties = (threshold_text(_printed(choice, tie._cut)) for tie in choice.ties)
        others = listed(ties, most=_MOST_TIES)
        writer.say(
            f"These thresholds are equally good in this sample, with a lower sensitivity: {others}."
        )
    if choice.in_sample is not None:
        writer.say(_implied_by_costs(writer, curve, choice.in_sample))
        if sure is not None:
            write_guarantee(writer, choice, sure)
        elif choice.guaranteed is None and choice.guaranteed_note:
            writer.say(f"No threshold is guaranteed: {choice.guaranteed_note}.")
        _write_new_data(writer, choice, unwrap_table(choice.in_sample.counts))
    write_prevalence(writer, tables[0])

    marks = [Mark(name, choice._name, cut) for name, cut in cuts.items()]
    add_charts(
        writer,
        choice._name,
        TableAndCurve(tables[0], curve, main_cut),
        marks,
        _named_thresholds(choice),
    )
    writer.first_screen["verdict"] = _verdict(choice, tables[0])
    first = "cost" if analysis.cost else "threshold"
    writer.charts = {first: writer.charts[first]} | writer.charts
    finding = _finding(writer, choice, main)
    if choice.groups:
        finding = f"For all cases together: {finding} {_write_groups(writer, choice)}"
    return writer.document("Choice of threshold", finding, choice.warnings)


def _named_thresholds(choice: ThresholdChoice) -> dict[str, Threshold]:
    """Return the further thresholds that the text names, for the page's slider to mark."""
    found = {f"As good ({n})": tie._cut for n, tie in enumerate(choice.ties[:_MOST_TIES], 1)}
    if choice.guaranteed is not None and choice._useful_guarantee is None:
        found["Guaranteed, but of no use"] = choice.guaranteed._cut
    found = {name: _printed(choice, cut) for name, cut in found.items()}
    if (implied := _implied_threshold(choice._search.analysis, choice._curve)) is not None:
        found["Implied by the costs"] = implied
    if choice.in_sample is not None and not choice._curve.priced and choice._resampled is not None:
        _, low, high = (_printed(choice, x) for x in choice._resampled.thresholds)
        found |= {"Lowest on resampling": low, "Highest on resampling": high}
    return found


def _verdict(choice: ThresholdChoice, main: Table) -> Verdict:
    if choice.in_sample is None:
        return Verdict("bad", "No threshold meets the requirements")
    if flags := indiscriminate(main):
        return Verdict("unsure", f"The best threshold gives a positive result for {flags}")
    if choice._useful_guarantee is not None:
        analysis = choice._search.analysis
        floors, level = listed(map(str, floors_of(analysis).values())), analysis.settings.level
        return Verdict(
            "good", f"On new cases it has {floors}, with {given_percent(level)} confidence"
        )
    return Verdict("unsure", "Best in this sample, with no guarantee")


def _describe_labels(writer: Writer, choice: ThresholdChoice) -> Document:
    aim, parts = _aim(choice._search), [(str(x), part) for x, part in choice.classes.items()]
    aims = {name: _aim(part._search) for name, part in parts}
    if len(set(aims.values())) > 1:
        aim = "; ".join(f"for {name}, {own}" for name, own in aims.items())
    ways = {part._curve.direction for _, part in parts}
    lower = listed(name for name, part in parts if part._curve.lower)
    writer.data(direction=ways.pop() if len(ways) == 1 else None)
    writer.say(
        f"Lower scores mean positive for {lower}." if ways else None, f"Aim for each label: {aim}."
    )
    writer.methods.append(f"A threshold was chosen on this data for each label. Aim: {aim}.")
    writer.heading(f"A threshold for each label, with {writer.level} intervals")
    lacking = write_parts(writer, "Label", parts, "label")
    found = sum(part.in_sample is not None for _, part in parts)
    finding = f"There is a threshold for {found:,} of {counted(len(parts), 'label')}"
    if found and any(
        part.guaranteed or part.guaranteed_note for _, part in parts if part.in_sample
    ):
        sure = sum(part._useful_guarantee is not None for _, part in parts)
        finding += f", and for {sure:,} of them it is guaranteed on new cases"
    return writer.document("Choice of thresholds", f"{finding}. {lacking}".strip(), choice.warnings)


def _write_groups(writer: Writer, choice: ThresholdChoice) -> str:
    columns, advised = " / ".join(choice.groups[0].by), choice._advised
    writer.heading(f"A threshold for each {columns}, with {writer.level} intervals")
    parts = [(group_name(group.by), group) for group in choice.groups]
    overall = _printed(choice, advised._cut) if advised else None
    lacking = write_parts(writer, columns, parts, "group", overall)
    writer.say(
        "The thresholds of small groups vary by chance, so a different threshold does not show "
        "that a group needs its own.",
        "The overall guarantee is for all cases together, and not for any one group."
        if choice._useful_guarantee
        else None,
        "Every group is taken to have the given prevalence."
        if writer.analysis.prevalence
        else None,
    )
    writer.methods.append(f"A threshold was also chosen within each group of {columns}.")
    return lacking or "The threshold for each group is below."


def _aim(search: Search) -> str:
    analysis, objective = search.analysis, search.objective
    aim = f"the {'highest' if objective.better == 'higher' else 'lowest'} {objective.in_prose}"
    if analysis.cost:
        aim += f", where {cost_clause(analysis.cost)}"
    if analysis.limits:
        aim += f", with {listed(map(str, analysis.limits))}"
    if analysis.prevalence is not None:
        aim += f", at a prevalence of {given_percent(analysis.prevalence)}"
    return aim


def _finding(writer: Writer, choice: ThresholdChoice, main: Point) -> str:
    analysis, table = writer.analysis, unwrap_table(main.counts)
    said, rates = writer.rule, writer.rates(main.measures)
    if choice.in_sample is None:
        missed = listed(map(str, analysis.unmet(table)))
        nearest = (
            f"The nearest is where {said}: {rates}, which does not meet the requirement of "
            f"{missed}."
        )
        return f"No threshold meets the requirements. {nearest}"
    flags = indiscriminate(table)
    # A budget or a floor on PPV may rightly flag only a handful.
    on_rates = analysis.limits and all(
        as_floor(limit).measure in RATES for limit in analysis.limits
    )
    is_extreme = analysis.limits and flags in ("everyone", "nobody")
    if flags and not analysis.cost and (on_rates or is_extreme):
        where = "" if main.threshold == NOBODY else f" ({said})"
        nearest = _next_best(choice._curve, flags) if on_rates else ""
        limits = listed(map(str, analysis.limits))
        best = f"the best one gives a positive result for {flags}{where}"
        return f"No useful threshold meets the requirement of {limits}: {best}.{nearest}"
    advice = f"Call a case positive when its {said}"
    if writer.is_paper:
        advice = f"The chosen threshold is {said}"
    if main.threshold == NOBODY:
        advice = "Call no case positive"
    if flags == "everyone":
        advice = f"Call every case positive ({said})"
    finding = f"{advice}. In this sample, {rates}."
    if choice.guaranteed is not None and choice.guaranteed_note:
        is_sure = choice.guaranteed.threshold == main.threshold
        finding += "" if is_sure else " On new cases it may not meet the requirements."
        finding += f" These data give no useful guarantee: {choice.guaranteed_note}."
    elif choice.guaranteed is None and analysis.limits:
        finding += " It is not guaranteed to meet the requirements on new cases."
    return " ".join(filter(None, [finding, costly_guarantee_note(choice, writer.test)]))


def _implied_threshold(analysis: AnalysisSettings, curve: Curve) -> float | None:
    """Return cost_fp / (cost_fn + cost_fp), the best threshold if scores are true probabilities."""
    cost = analysis.cost
    if not (cost and cost.costs and all(cost.costs)) or analysis.limits or curve.unlike_risks:
        return None
    miss, alarm = cost.costs
    return alarm / (miss + alarm)


def _implied_by_costs(writer: Writer, curve: Curve, best: Point) -> str | None:
    cost, implied = writer.analysis.cost, _implied_threshold(writer.analysis, curve)
    if cost is None or implied is None:
        return None
    table, cut = curve.at(implied), 1.0 if isinstance(best._cut, str) else best._cut
    implied_cost = format_value(cost, writer.analysis.value(cost, table))
    text = (
        "If the scores are true probabilities, the costs alone imply a threshold of "
        f"{implied:.3g}, where the expected cost in this sample is {implied_cost}."
    )
    is_far = abs(logit(cut) - logit(implied)) > _FAR_APART
    if not is_far or table.counts == unwrap_table(best.counts).counts:
        return text
    how = ": sensspec calibration shows which" if writer.is_for_author else ""
    return (
        f"{text} The best threshold in the sample is far from that, either by chance or because "
        f"the scores are not true probabilities{how}."
    )


def _next_best(curve: Curve, flags: str) -> str:
    """Describe the nearest threshold that tells some cases apart."""
    inward = range(1, len(curve.corners.cuts) + 1)
    for index in islice(reversed(inward) if "everyone" in flags else inward, _MOST_TRIED):
        if not indiscriminate(table := curve.at(curve.corner(index))):
            rates = (f"{rate.name} is {percent(rate.of_table(table))}" for rate in RATES)
            cut = shortest_threshold(curve, curve.corner(index))
            return f" At {rule(cut, curve.direction)}, {' and '.join(rates)}."
    return ""


def _write_new_data(writer: Writer, choice: ThresholdChoice, best: Table) -> None:
    if indiscriminate(best) in ("everyone", "nobody"):
        return  # it does the same on any data, and resamples would describe other thresholds
    if choice._curve.priced:
        writer.say(
            "The threshold was chosen for the costs of these same cases, so expect a higher cost "
            "on new data."
        )
        return
    writer.heading("Expected performance of the best-in-sample method on new data")
    units = "clusters" if choice._curve.clustered else "cases"
    if choice._resampled is None:
        writer.say(f"This is left out: no resample of so few {units} gave a threshold.")
        return
    analysis, (found, thresholds) = writer.analysis, choice._resampled
    _, low, high = (_printed(choice, x) for x in thresholds)
    rows = []
    aims = [*(limit.measure for limit in analysis.limits), choice._search.objective]
    for measure in dict.fromkeys([*RATES, *aims]):
        again = found[measure.name]
        more = extra_digits(measure, again)
        spread = "" if math.isnan(again.lower) else format_interval(measure, again, more)
        values = (
            format_value(measure, value) for value in (analysis.value(measure, best), again.value)
        )
        rows.append((measure.title, *values, spread))
    header = "", "In sample", "On resampling", f"{writer.level} range"
    title = "Internal validation, by bootstrap, of choosing the best threshold in the sample"
    writer.grid(header, rows, "lrrl", title=title)
    shares = (limit for limit in analysis.limits if not limit.in_cases)
    if short := [str(x) for x in shares if not x.met_by(found[x.name].value)]:
        writer.say(
            "On new data, the best threshold of a sample is expected to fail the requirement of "
            f"{listed(short)}."
        )
    writer.say(
        f"These estimates are not for any one threshold: {found['threshold'].note}.",
        f"The chosen thresholds ranged from {threshold_text(low)} to {threshold_text(high)}, and "
        f"each was tested on the {units} that its resample left out.",
    )
    writer.methods.append(
        f"Performance on new data was estimated by repeating the choice on "
        f"{counted(RESAMPLES, 'resample')} and measuring it on the {units} left out."
    )


def write_guarantee(writer: Writer, choice: Choice, sure: Point) -> None:
    analysis, best = writer.analysis, choice.in_sample
    losses = {m.name: best.measures[m.name].value - sure.measures[m.name].value for m in RATES}
    loser = max(losses, key=losses.__getitem__)
    points = f"{percent(losses[loser], sign='')} points of {loser}"
    use = "If the requirements must hold, use" if costly_rate(choice) else "Use"
    lead = f"{use} the guaranteed threshold: on new cases it has"
    lead = "On new cases, the guaranteed threshold has" if writer.is_paper else lead
    writer.say(
        f"{lead} {listed(map(str, floors_of(analysis).values()))}, with {writer.level} "
        "confidence (one-sided).",
        None
        if sure.threshold == best.threshold
        else "The best threshold in the sample has no such guarantee.",
        f"In this sample the guarantee costs {points if losses[loser] > 0 else 'nothing'}.",
        assumption(analysis),
        unguaranteed_note(analysis),
    )
    note_methods(writer)


def note_methods(writer: Writer) -> None:
    floors, prevalence = floors_of(writer.analysis), writer.analysis.prevalence
    said = [f"The guaranteed threshold holds with {writer.level} one-sided confidence."]
    if len(floors) > 1:
        said.append("Alpha was split equally between the requirements (Bonferroni).")
    if ranked := [
        m.in_prose for m in floors if m in RATES or (m is FLAGGED_SHARE and not prevalence)
    ]:
        said.append(
            f"For {listed(ranked)} it lies at, or on the safe side of, the order statistic that "
            "keeps the limit (Tong, Feng and Li 2018)."
        )
    if tested := [m.in_prose for m in floors if m in (PPV, NPV)]:
        said.append(
            f"For {listed(tested)} it passed exact binomial tests along the thresholds, with the "
            "family-wise error rate controlled (Angelopoulos et al. 2021), in fixed sequences from "
            "several starting points, each passing on its unspent alpha (an unpublished "
            "ordering of sensspec)."
        )
    if prevalence and (carried := [m.in_prose for m in floors if m.depends_on_prevalence]):
        said.append(
            f"For {listed(carried)}, exact bounds on sensitivity and specificity were carried to "
            "the given prevalence."
        )
    writer.methods += said


def assumption(analysis: AnalysisSettings) -> str | None:
    if rests_on_sample_prevalence(analysis):
        return (
            "The guarantee holds only if these cases are a random sample, and the prevalence "
            "stays the same."
        )
    if any(measure.depends_on_prevalence for measure in floors_of(analysis)):
        return "The guarantee holds only at the given prevalence."
    return None


def unguaranteed_note(analysis: AnalysisSettings) -> str | None:
    """Return a sentence on the requirements that a guarantee does not cover."""
    floors = floors_of(analysis)
    others = [str(x) for x in analysis.limits if x.in_cases or as_floor(x).measure not in floors]
    return f"Met in this sample, but not guaranteed: {listed(others)}." if others else None


def costly_rate(choice: Choice) -> str | None:
    """Return the name of the rate of which the guarantee gives up more than half, if any."""
    if (sure := choice._useful_guarantee) is None or (best := choice.in_sample) is None:
        return None
    names = (rate.name for rate in RATES)
    lost = (x for x in names if sure.measures[x].value < _COSTLY * best.measures[x].value)
    return next(lost, None)


def costly_guarantee_note(choice: Choice, name: str = "") -> str | None:
    if (rate := costly_rate(choice)) is None:
        return None
    best = choice.in_sample
    where = rule(_printed(choice, best._cut), choice._curve.direction, name)
    return (
        f"This guarantee has a high cost: where {where}, {rate} is "
        f"{percent(best.measures[rate].value)} and this sample still meets the requirements, "
        "though new cases may not. A larger sample would reduce this cost."
    )


def write_parts(
    writer: Writer, title: str, parts: Parts, kind: str, overall: Threshold | None = None
) -> str:
    """Write a row for each group or label, and return the sentences to add to the finding.

    `title` heads the names, and `kind` is the noun for one part. A second grid shows how one
    `overall` threshold does in each.
    """
    analysis = writer.analysis
    aims = [as_floor(limit).measure for limit in analysis.limits]
    measures = list(dict.fromkeys([*RATES, *aims, *filter(None, [analysis.cost])]))
    by_trouble = sorted(
        range(len(parts)), key=lambda index: _BASES_WORST_FIRST.index(_basis(parts[index][1]))
    )
    shown, left_out = writer.rows(parts, by_trouble)

    points = [part._advised or part.nearest for _, part in shown]
    own = [unwrap_table(point.counts) if point else None for point in points]
    marked = [marked_if_small(name, part._curve) for name, part in shown]
    pairs = zip(marked, shown, strict=True)
    names = (title, *(highlighted(x) if part.in_sample is None else x for x, (_, part) in pairs))
    columns = [_column(writer, measure, own) for measure in measures]
    columns.insert(len(RATES), ("Basis", *(_basis(part) for _, part in shown)))
    thresholds = ("Threshold", *(_threshold(part) for _, part in shown))
    _write_columns(writer, [names, thresholds, *columns], f"Threshold for each {kind}")
    if overall is not None:
        writer.say(f"At the overall threshold, {threshold_text(overall)}:")
        tables = [part._curve.at(overall) for _, part in shown]
        columns = [names, *(_column(writer, m, tables) for m in measures)]
        _write_columns(writer, columns, f"Accuracy in each {kind} at the overall threshold")
    writer.left_out(left_out, f"{kind}s", "the weakest basis for a threshold")
    _write_notes(writer, parts, kind)

    lines = [
        (name, [rate.estimate(table, analysis.settings) if table else None for rate in RATES])
        for name, table in zip(marked, own, strict=True)
    ]
    panels = [Panel.of(rate, f"{rate.title} at its own threshold") for rate in RATES]
    writer.charts["forest"] = forest(panels, lines, left_out=left_out)
    return _without_threshold(parts, kind)


def _write_columns(writer: Writer, columns: Sequence[Sequence[str]], title: str) -> None:
    header, *rows = zip(*columns, strict=True)
    writer.grid(header, rows, "l", title=title)


def _threshold(part: Choice) -> str:
    if (point := part._advised or part.nearest) is None:
        return "none"
    text = threshold_text(_printed(part, point._cut))
    return text if part._advised else f"none; nearest {text}"


def _column(writer: Writer, measure: Measure, tables: Sequence[Model | None]) -> tuple[str, ...]:
    title, *cells = writer.judged(measure, filter(None, tables))
    each = iter(cells)
    return title, *(next(each) if table else "" for table in tables)


def _basis(part: Choice) -> str:
    if part.in_sample is None:
        return "falls short" if part.nearest else "one class"
    return "guaranteed" if part._useful_guarantee else "in sample"


def _write_notes(writer: Writer, parts: Parts, kind: str) -> None:
    analysis = writer.analysis
    floors = listed(map(str, floors_of(analysis).values()))
    costly = [quoted(name) for name, part in parts if costly_rate(part)]
    sure = (
        f"A guaranteed threshold has {floors} on new cases, with {writer.level} confidence for "
        f"one {kind} at a time, and not for all {kind}s at once."
    )
    bases = {_basis(part) for _, part in parts}
    writer.say(
        *(
            [sure, assumption(analysis), unguaranteed_note(analysis)]
            if "guaranteed" in bases
            else []
        ),
        f"For {listed(costly, most=5)} the guarantee costs over half of the sensitivity or "
        "specificity that the best in the sample has."
        if costly
        else None,
        "The estimates are optimistic for a threshold that is only the best in the sample."
        if "in sample" in bases
        else None,
    )
    if "guaranteed" in bases:
        note_methods(writer)
    reasons: dict[str, list[str]] = {}
    for name, part in parts:
        if part.in_sample is not None and part.guaranteed_note:
            reasons.setdefault(part.guaranteed_note, []).append(quoted(name))
    most = _MOST_REASONS if writer.medium == "terminal" else writer.most_rows
    for why, names in list(reasons.items())[:most]:
        writer.say(f"No useful guarantee for {listed(names, most=5)}: {why}.")
    if len(reasons) > most:
        writer.say(writer.advice(f"The JSON output gives the reason for each other {kind}."))


def _without_threshold(parts: Parts, kind: str) -> str:
    lacking: dict[str, list[str]] = {}
    for name, part in parts:
        if part.in_sample is None:
            why = "none meets the requirements" if part.nearest else str(part.guaranteed_note)
            lacking.setdefault(why, []).append(quoted(name))
    return " ".join(
        f"There is no threshold for the {kind}{'s' if len(names) > 1 else ''} "
        f"{listed(names, most=5)}: {why}."
        for why, names in lacking.items()
    )
