"""Calibration and net benefit in words, grids and charts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sensspec.counts.models import WithCurve, class_sizes
from sensspec.errors import listed, quoted
from sensspec.inference.groups import is_named
from sensspec.jobs.calibration.finding import (
    RATIO,
    SLOPE,
    top_label_verdict,
    usefulness,
    verdict,
    verdicts,
)
from sensspec.jobs.calibration.result import Calibrated, Calibration, CalibrationDifference
from sensspec.measures.catalogue import AUC, OF_RISKS
from sensspec.measures.measure import Measure
from sensspec.output.model import (
    MOST_CURVES,
    CalibrationChart,
    DecisionChart,
    Document,
    ForestChart,
    Panel,
    RocChart,
    Subject,
)
from sensspec.prose.wording import first_of, group_in_prose, group_name, p_clause, total_among
from sensspec.prose.writer import Writer
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import UNDEFINED, given_percent, p_value

TOP_LABEL = "top label"
_MEASURES: list[Measure] = [AUC, *OF_RISKS.values()]
_BRIER = OF_RISKS["brier"]
_MOST_IN_FULL = 2


def describe(result: Calibration) -> Document:
    models = result.models
    first = next(iter(models.values()))
    writer, of_classes = Writer(first._terms, result.input), first.label is not None
    writer.data(None if of_classes else class_sizes(first._model)["positive"])
    if result.prevalence is not None:
        weighed = f"The classes are weighed to a prevalence of {given_percent(result.prevalence)}."
        writer.say(weighed, "The probabilities are taken as they are.")
        writer.methods.append(weighed)
    if of_classes:
        main, finding = {TOP_LABEL: models[TOP_LABEL]}, _write_classes(writer, models)
    else:
        main, finding = dict(models), _write_models(writer, result)
    _add_charts(writer, main)
    if of_classes:
        classes = {str(x.label): x for x in models.values() if x.label is not None}
        writer.charts["classes"] = _calibration_chart(writer, _worst_first(classes))
    _write_decisions(writer, models if first.decision else {}, result.differences)
    if result.groups:
        finding = f"{finding} {_write_groups(writer, result, main)}".strip()
    return writer.document("Calibration and net benefit", finding, result.warnings)


def _with_risks(models: Mapping[str, Calibrated]) -> dict[str, Calibrated]:
    return {name: each for name, each in models.items() if each._risks}


def _write_models(writer: Writer, result: Calibration) -> str:
    models, scored = result.models, _with_risks(result.models)
    if scored:
        _write_measures(writer, scored)
    for name, test in models.items():
        if name not in scored:
            writer.say(f"{quoted(name)} is a yes/no test: {writer.rates(test.measures)}.")
    if len(models) == 1:
        (model,) = models.values()
        _write_net_benefit_method(writer)
        return " ".join([*map(verdict, scored.values()), usefulness(model)])
    if len(scored) > _MOST_IN_FULL:
        finding = verdicts({quoted(name): x for name, x in scored.items()}, "model", adjust=False)
    else:
        finding = " ".join(f"{quoted(name)}: {verdict(each)}" for name, each in scored.items())
    finding = f"{finding} {_write_differences(writer, result)}".strip()
    writer.heading("Does acting on them help?")
    _write_net_benefit_method(writer)
    sentences = [f"{quoted(name)}: {usefulness(each)}" for name, each in models.items()]
    for sentence in sentences:
        writer.say(sentence)
    if len(scored) == 1:
        return f"{finding} {usefulness(next(iter(scored.values())))}"
    return finding or " ".join(sentences[:_MOST_IN_FULL])


def _write_net_benefit_method(writer: Writer) -> None:
    writer.methods.append(
        "Net benefit (Vickers and Elkin 2006) was set against treating all and treating none, at "
        "each threshold on its own."
    )


def _write_measures(writer: Writer, models: Mapping[str, Calibrated]) -> None:
    if len(models) == 1:
        writer.measures(_MEASURES, next(iter(models.values())).measures)
    else:
        rows = [
            (m.title, *(writer.cell(m, x.measures[m.name]) for x in models.values()))
            for m in _MEASURES
        ]
        writer.grid((f"With {writer.level} intervals", *models), rows, "l")
        for name, each in models.items():
            notes: dict[str, list[str]] = {}
            for measure in _MEASURES:
                if note := each.measures[measure.name].note:
                    notes.setdefault(note, []).append(measure.in_prose)
            writer.say(
                *(f"For {listed(x)} of {quoted(name)}: {note}." for note, x in notes.items())
            )
    writer.say("ICI and ECE lean upward, most of all in a small sample: go by their intervals.")
    writer.methods.append(
        "Calibration was assessed by logistic regression on the logit of the risk: with it as an "
        "offset for the intercept, and with a restricted cubic spline for the curve and the ICI. "
        "The ECE used ten bins of equal size."
    )


def _write_differences(writer: Writer, result: Calibration) -> str:
    """Gives what the finding must add."""
    pairs, risk = [x for x in result.differences if x.measures], 1 - writer.terms.settings.level
    if not pairs:
        return ""
    writer.heading(f"Paired differences, with {writer.level} intervals")
    if len(pairs) == 1:
        rows = [(m.title, pairs[0].measures[m.name], m) for m in _MEASURES]
        header: tuple[str, ...] = Subject(f"{pairs[0].a} minus {pairs[0].b}"), "Difference", "p"
    else:
        rows = [(f"{x.a} minus {x.b}", x.measures.brier, _BRIER) for x in pairs]
        header = "Models", "Difference in Brier score", "Adjusted p"
    ps = [math.nan if x.p_adjusted is None else x.p_adjusted for _, x, _ in rows]
    cells = [
        (name, writer.gap(m, x), p_value(p, risk)) for (name, x, m), p in zip(rows, ps, strict=True)
    ]
    shown, left_out = first_of(cells, sorted(range(len(cells)), key=ps.__getitem__))
    writer.grid(header, shown, "llr")
    writer.left_out(left_out, "pairs", "the lowest p")
    writer.say(
        "ICI and ECE are compared as if unpaired, which is cautious." if len(pairs) == 1 else None
    )
    scored = _with_risks(result.models)
    best = min(scored, key=lambda name: scored[name].measures.brier.value)
    against = [x.measures.brier.p_adjusted for x in pairs if best in (x.a, x.b)]
    if not all(p is not None and p < risk for p in against):
        return "No model is shown to have the lowest Brier score, which weighs all errors."
    p = p_clause(max(filter(None, against), default=0), risk)
    return f"{quoted(best)} has the lowest Brier score, beyond chance ({p})."


def _write_classes(writer: Writer, models: Mapping[str, Calibrated]) -> str:
    top = models[TOP_LABEL]
    classes = {str(each.label): each for each in models.values() if each is not top}
    writer.heading("The top label: is it right as often as its score says?")
    _write_measures(writer, {TOP_LABEL: top})
    writer.heading(f"Each class against the rest, with {writer.level} intervals")
    _write_parts(writer, "Class", classes, "classes")
    named = {f"class {quoted(each.label)}": each for each in classes.values()}
    return f"{top_label_verdict(top)} {verdicts(named, 'class', adjust=True)}"


def _worst_first(models: Mapping[str, Calibrated]) -> dict[str, Calibrated]:
    """In their own order, if all can be drawn."""
    if len(models) <= MOST_CURVES:
        return dict(models)
    return dict(sorted(models.items(), key=lambda each: -_surely_off(each[1])))


def _surely_off(model: Calibrated) -> float:
    """How far the nearer limit of either measure lies from 1."""
    found = (model.measures[each.name] for each in (RATIO, SLOPE))
    return max(
        (x for e in found for x in (e.lower - 1, 1 - e.upper) if not math.isnan(x)), default=-9
    )


def _write_parts(
    writer: Writer, title: str, parts: Mapping[str, Calibrated], kinds: str
) -> list[tuple[str, Calibrated]]:
    """A row for each class or group. Gives those that there was room for."""
    items = list(parts.items())
    shown, left_out = first_of(
        items, sorted(range(len(items)), key=lambda i: -_surely_off(items[i][1]))
    )
    rows = [
        (
            name,
            f"{class_sizes(each._model)['positive']:,}",
            *(writer.cell(m, each.measures[m.name]) for m in (RATIO, SLOPE)),
        )
        for name, each in shown
    ]
    writer.grid((title, "Events", RATIO.title, "Slope"), rows, "lrl")
    writer.left_out(left_out, kinds, "the surest miscalibration")
    writer.say(
        f"These intervals hold one at a time. The finding allows for the number of {kinds}."
        if len(items) > 1
        else None
    )
    return shown


def _write_groups(writer: Writer, result: Calibration, main: Mapping[str, Calibrated]) -> str:
    columns, sentences = " / ".join(result.groups[0].by), []
    for name, overall in _with_risks(main).items():
        whose = f" for {name}" if len(result.models) > 1 else ""
        writer.heading(f"By {columns}{whose}, with {writer.level} intervals")
        parts = {group_name(group.by): group.models[name] for group in result.groups}
        shown = _write_parts(writer, columns, parts, "groups")
        named = {group_in_prose(x.by): x.models[name] for x in result.groups if is_named(x.by)}
        if said := verdicts(named, "group", adjust=True):
            sentences.append(
                f"By group{f', for {quoted(name)}' if whose else ''}: {said[0].lower()}{said[1:]}"
            )
        panels = RATIO, SLOPE, AUC
        rows = [
            (x, [each.measures[m.name] for m in panels])
            for x, each in [(total_among(parts), overall), *shown]
        ]
        forest = ForestChart(
            [Panel.of(m, limit=None if m is AUC else 1) for m in panels],
            rows,
            len(parts) - len(shown),
            line="perfect calibration",
        )
        if "forest" not in writer.charts:
            writer.charts["forest"] = forest
            by_group = _calibration_chart(writer, _worst_first(parts))
            writer.charts["groups"] = replace(by_group, title=f"By {columns}{whose}")
    if result.prevalence is not None:
        writer.say(
            "The classes are weighed alike in every group, so each keeps its own prevalence."
        )
    if not _with_risks(main) or next(iter(main.values())).decision:
        writer.say("The net benefit in each group is in the JSON and CSV outputs.")
    return " ".join(sentences[:_MOST_IN_FULL])


def _write_decisions(
    writer: Writer, models: Mapping[str, Calibrated], differences: Sequence[CalibrationDifference]
) -> None:
    if not models:
        return
    writer.heading(f"Net benefit for 100 people, with {writer.level} intervals")
    rows = [
        (
            given_percent(each.threshold) + (f", {name}" if len(models) > 1 else ""),
            _for_100(writer, each.net_benefit, "net benefit"),
            _for_100(writer, Estimate(each.treat_all), "", like=each.net_benefit),
            _for_100(writer, each.avoided, "interventions avoided"),
        )
        for index in range(len(next(iter(models.values())).decision))
        for name, model in models.items()
        for each in [model.decision[index]]
    ]
    writer.grid(("Threshold", "Net benefit", "Treat all", "Interventions avoided"), rows, "llrl")
    writer.say(
        "Net benefit is the events found, less the false alarms at the worth that the threshold "
        "gives them. Treating no one has 0. Interventions avoided are against treating all, net of "
        "the events missed."
    )
    if len(differences) == 1:
        (pair,) = differences
        gains = [
            (
                given_percent(x.threshold),
                _for_100(writer, x.net_benefit, "the difference in net benefit"),
            )
            for x in pair.decision
        ]
        writer.grid(("Threshold", f"{pair.a} minus {pair.b}"), gains, "l")


def _for_100(writer: Writer, found: Estimate, what: str, like: Estimate | None = None) -> str:
    """With two digits of the interval's width, or of that of a figure `like` it."""
    if math.isnan(found.value):
        return UNDEFINED
    writer.used(what, found.method)
    width = 100 * ((like or found).upper - (like or found).lower)
    digits = min(max(1 - math.floor(math.log10(width)), 1), 8) if width > 0 else 1
    value, lower, upper = (
        f"{round(100 * x, digits) + 0:,.{digits}f}" for x in (found.value, found.lower, found.upper)
    )
    return value if math.isnan(found.lower) else f"{value} ({lower} to {upper})"


def _calibration_chart(writer: Writer, models: Mapping[str, Calibrated]) -> CalibrationChart:
    risks = {name: each._risks for name, each in models.items() if each._risks}
    return CalibrationChart(risks, writer.terms.settings)


def _add_charts(writer: Writer, models: Mapping[str, Calibrated]) -> None:
    terms, scored = writer.terms, _with_risks(models)
    is_top = TOP_LABEL in models and len(models) == 1 and not writer.input.positive
    if scored:
        writer.charts["calibration"] = replace(
            _calibration_chart(writer, scored), of_top_label=is_top
        )
    if is_top:
        return
    first = next(iter(models.values()))
    own = {name: each._model for name, each in models.items()}
    writer.charts["decision"] = DecisionChart(
        own, first._thresholds, terms.prevalence, terms.settings
    )
    if curves := {name: x for name in scored if isinstance(x := own[name], WithCurve)}:
        writer.charts["roc"] = RocChart(
            {name: x.curve for name, x in curves.items()}, [], terms.settings
        )
