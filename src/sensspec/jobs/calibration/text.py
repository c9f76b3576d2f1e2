"""Calibration and net benefit in words, grids and charts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

from sensspec.counts.models import WithCurve, class_sizes
from sensspec.counts.risks import Risks
from sensspec.errors import counted, listed, option, quoted
from sensspec.inference.groups import is_named
from sensspec.jobs.calibration.result import Calibration, CalibrationDifference, ModelCalibration
from sensspec.measures.calibration import BINS, CalibrationPoint, binned_points, certain_and_wrong
from sensspec.measures.catalogue import AUC, OF_RISKS
from sensspec.measures.measure import Measure
from sensspec.output.model import (
    MOST_CURVES,
    CalibrationChart,
    DecisionChart,
    Document,
    Medium,
    Panel,
    RocChart,
)
from sensspec.output.numbers import Numbers
from sensspec.prose.wording import (
    AHEAD,
    ahead,
    columns_in_prose,
    forest,
    group_in_prose,
    group_name,
    marked_if_small,
    p_clause,
    total_row_name,
)
from sensspec.prose.writer import Writer, write_differences
from sensspec.stats.distributions import Limits
from sensspec.stats.estimate import Estimate, negated
from sensspec.stats.rounding import UNDEFINED, given_percent, number, p_value

RATIO, SLOPE = OF_RISKS["observed_expected"], OF_RISKS["calibration_slope"]
ENOUGH_EVENTS = 100  # of each outcome, to say that nothing is amiss
_ENOUGH_FOR_A_SLOPE, _SLIGHT_RATIO, _DOWNSAMPLING_RATIO = 10, 1.1, 2
_SHAPES = {
    "too extreme": "the high ones are too high and the low ones too low",
    "too close to the average": "the high ones are too low and the low ones too high",
}
_REVERSED = "reversed"
TOP_LABEL = "top label"
_MEASURES: list[Measure] = [AUC, *OF_RISKS.values()]
_BRIER = OF_RISKS["brier"]
_MOST_IN_FULL = 2


def _smaller_class_size(risks: Risks) -> float:
    """Return the effective sample size of the smaller class."""
    return min(side.effective_cases if side.cases else 0 for side in risks.classes)


def _side_of_one(
    found: Estimate, above: str, below: str, *, may_be_slight: bool = True
) -> str | None:
    if not (found.lower > 1 or found.upper < 1):
        return None
    is_slight = may_be_slight and found.lower > 1 / _SLIGHT_RATIO and found.upper < _SLIGHT_RATIO
    return f"{'slightly ' if is_slight else ''}{above if found.lower > 1 else below}"


def miscalibration(model: ModelCalibration, among: int = 1) -> tuple[str | None, str | None]:
    """Name any significant miscalibration in the large and in slope, adjusted for `among` tests."""
    risks, settings = model._risks, model._analysis.settings
    assert risks is not None
    settings = replace(settings, level=1 - (1 - settings.level) / among)
    ratio, slope = (each.estimated(risks, settings) for each in (RATIO, SLOPE))
    # Where most cases have the event, a ratio near 1 can hide twice the expected non-events.
    seen, expected = 1 - risks.observed, 1 - risks.expected
    is_near = max(seen, expected) < _SLIGHT_RATIO * min(seen, expected)
    level = _side_of_one(ratio, "too low", "too high", may_be_slight=is_near)
    if _smaller_class_size(risks) < _ENOUGH_FOR_A_SLOPE:
        return level, None
    return level, _REVERSED if slope.upper < 0 else _side_of_one(
        slope, "too close to the average", "too extreme"
    )


def precise_percent(value: float) -> str:
    """Format a proportion as a percentage with three significant digits, however small."""
    return given_percent(float(f"{value:.3g}") if value < 0.999 else round(value, 6))


def _events_text(risks: Risks) -> str:
    if risks.sample.weight is not None:
        seen, predicted = precise_percent(risks.observed), precise_percent(risks.expected)
        return f"{seen} have the event where {predicted} were expected"
    observed, expected = risks.classes[0].cases, risks.expected * risks.total
    digits = 1 if expected < 20 or round(expected) == observed != expected else 0
    return f"{counted(observed, 'event')} where {expected:,.{digits}f} were expected"


def _span(found: Estimate) -> str:
    digits = next((n for n in range(2, 6) if round(found.lower, n) != round(found.upper, n)), 2)
    return f"{found.lower:,.{digits}f} to {found.upper:,.{digits}f}"


def verdict(writer: Writer, model: ModelCalibration) -> str:
    """Describe a model's calibration. The O/E ratio and the slope share the type I error rate."""
    risks, found = model._risks, model.measures
    assert risks is not None
    if math.isnan(found.observed_expected.lower):
        why = found.observed_expected.note
        return f"Calibration cannot be judged, as {why}: {_events_text(risks)}."
    verb, (level, spread) = "are", miscalibration(model, among=2)
    if not (level or spread):
        verb, (level, spread) = "may be", miscalibration(model)
    if spread == _REVERSED:
        return (
            f"Risks {verb} {spread}: cases with higher risks have fewer events. Check the "
            "positive label."
        )
    sentences = []
    exception = _opposite_bin(model, level) if level else None
    if level:
        overall = " overall" if spread or exception else ""
        sentences.append(f"Risks {verb} {level}{overall}: {_events_text(risks)}.")
    if spread:
        shape = f"{spread} (slope {number(found.calibration_slope.value)})"
        meaning = _SHAPES[spread.removeprefix("slightly ")]
        sentences.append(
            f"They {verb} {shape} too." if level else f"Risks {verb} {shape}: {meaning}."
        )
    sentences += [exception] if exception else []
    if found.observed_expected.lower > _DOWNSAMPLING_RATIO and risks.sample.weight is None:
        advice = writer.advice(f"If the negatives were down-sampled, give {option('prevalence')}.")
        sentences.append(advice or "That is also what down-sampling the negatives would give.")
    sentences = sentences or [_with_no_fault(model, risks)]
    if wrong := certain_and_wrong(risks):  # a few cases do not speak for the model as a whole
        sentences.append(f"A risk of exactly 0 or 1 is wrong in {counted(wrong, 'case')}.")
    return " ".join(sentences)


def _opposite_bin(model: ModelCalibration, level: str) -> str | None:
    """Name the bin whose risks are most surely off in the other direction than the total."""
    assert model._risks is not None
    settings, too_low = model._analysis.settings, level.endswith("too high")
    settings = replace(settings, level=1 - 2 * (1 - settings.level) / BINS)

    def excess(point: CalibrationPoint) -> float:
        seen = point.observed
        return seen.lower - point.predicted if too_low else point.predicted - seen.upper

    points = (each for each in binned_points(model._risks, settings) if excess(each) > 0)
    if (worst := max(points, key=excess, default=None)) is None:
        return None
    return (
        f"But risks of about {precise_percent(round(worst.predicted, 12))} are too "
        f"{'low' if too_low else 'high'}: {precise_percent(worst.observed.value)} of those cases "
        "have the event."
    )


def too_few(risks: Risks, kinds: tuple[str, str] = ("event", "non-event")) -> str | None:
    """Describe the smaller class, if it is too small to say that calibration is adequate."""
    if _smaller_class_size(risks) >= ENOUGH_EVENTS:
        return None
    sizes = [side.cases for side in risks.classes]
    few = counted(min(sizes), kinds[sizes[0] > sizes[1]])
    return (
        f"{few}, with an effective sample size of {_smaller_class_size(risks):.0f}"
        if min(sizes) >= ENOUGH_EVENTS
        else few
    )


def _with_no_fault(model: ModelCalibration, risks: Risks) -> str:
    found, settings = model.measures, model._analysis.settings
    allowed = f"{_span(found.observed_expected)} times the expected events"
    if few := too_few(risks):
        return f"Calibration cannot be judged on {few}: the data are consistent with {allowed}."
    settings = replace(settings, level=1 - (1 - settings.level) / 4)
    if any(OF_RISKS[name].estimated(risks, settings).lower > 0 for name in ("ici", "ece")):
        return (
            "Risks are miscalibrated in part of their range, though not in total: "
            f"{_events_text(risks)}."
        )
    if (intercept := found.calibration_intercept).lower > 0 or intercept.upper < 0:
        side = "low" if intercept.lower > 0 else "high"
        return f"Risks may be too {side}: {_events_text(risks)}."
    if not math.isnan(found.calibration_slope.lower):
        allowed += f", and a slope of {_span(found.calibration_slope)}"
    return (
        f"There is no statistically significant miscalibration: {_events_text(risks)}. The data "
        f"are consistent with {allowed}."
    )


def top_label_verdict(model: ModelCalibration) -> str:
    risks, (level, spread) = model._risks, miscalibration(model)
    assert risks is not None
    right, score = precise_percent(risks.observed), precise_percent(risks.expected)
    said = f"it is right {right} of the time, at a mean score of {score}"
    if level:
        fault = level.replace("too high", "overconfident").replace("too low", "underconfident")
        return f"The top label is {fault}: {said}."
    if spread or certain_and_wrong(risks) or model.measures.ece.lower > 0:
        return (
            "The top label's scores are miscalibrated in part of their range, though in total "
            f"{said}."
        )
    if few := too_few(risks, ("correct prediction", "error")):
        return f"The top label's scores cannot be judged on {few}: {said}."
    return f"The top label is not significantly overconfident or underconfident: {said}."


def verdicts(models: Mapping[str, ModelCalibration], kind: str, *, adjust: bool) -> str:
    """Summarise the calibration of many groups, classes or models, keyed by their printed names.

    If it must `adjust`, the risk of a false finding is split among them too.
    """
    off: dict[str, list[str]] = {}
    few, judged = list[str](), list[str]()
    for name, model in models.items():
        if (risks := model._risks) is None:
            continue
        found = list(filter(None, miscalibration(model, among=2 * (len(models) if adjust else 1))))
        found += ["exactly 0 or 1 and yet wrong"] if certain_and_wrong(risks) else []
        for fault in found:
            off.setdefault(fault, []).append(name)
        if not found:
            (few if _smaller_class_size(risks) < ENOUGH_EVENTS else judged).append(name)
    said = (f"{fault} for {listed(names, most=3)}" for fault, names in off.items())
    sentences = [f"Risks are {'; '.join(said)}."] if off else []
    if judged and not off:
        sentences.append(
            f"In no {kind} is the mean risk or the calibration slope significantly wrong."
        )
    if few:
        which = listed(few, most=3) if len(few) < len(models) else f"any {kind}"
        sentences.append(f"There are too few events to judge {which}.")
    return " ".join(sentences)


def _widest_range(ranges: Sequence[Limits]) -> str:
    low, high = max(ranges, key=lambda ends: ends[1] / (1 - ends[1]) * (1 - ends[0]) / ends[0])
    span = f"at risk thresholds from {given_percent(low)} to {given_percent(high)}"
    return f"at a risk threshold of {given_percent(low)}" if low == high else span


def usefulness(model: ModelCalibration) -> str:
    best, sure = model.useful.in_sample, model.useful.established
    both = "both treating everyone and treating no one"
    if not best:
        return f"At no risk threshold does the model have a higher net benefit than {both}."
    found = f"In this sample, the model has a higher net benefit than {both} {_widest_range(best)}."
    found += " It also does at some other thresholds." if len(best) > 1 else ""
    if not sure:
        return f"{found} This advantage is not statistically significant."
    return f"{found} This advantage is statistically significant {_widest_range(sure)}."


def describe(result: Calibration, medium: Medium) -> Document:
    models = result.models
    first = next(iter(models.values()))
    writer, of_classes = Writer(first._analysis, result.input, medium), first.label is not None
    writer.data(None if of_classes else class_sizes(first._model)["positive"])
    if result.prevalence is not None:
        weighed = f"The classes are weighted to a prevalence of {given_percent(result.prevalence)}."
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


def _with_risks(models: Mapping[str, ModelCalibration]) -> dict[str, ModelCalibration]:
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
        return " ".join([*(verdict(writer, x) for x in scored.values()), usefulness(model)])
    if len(scored) > _MOST_IN_FULL:
        finding = verdicts({quoted(name): x for name, x in scored.items()}, "model", adjust=False)
    else:
        finding = " ".join(
            f"{quoted(name)}: {verdict(writer, each)}" for name, each in scored.items()
        )
    finding = f"{finding} {_write_differences(writer, result)}".strip()
    writer.heading("Do the models improve decisions?")
    _write_net_benefit_method(writer)
    sentences = [f"{quoted(name)}: {usefulness(each)}" for name, each in models.items()]
    for sentence in sentences:
        writer.say(sentence)
    if len(scored) == 1:
        return f"{finding} {usefulness(next(iter(scored.values())))}"
    return finding or " ".join(sentences[:_MOST_IN_FULL])


def _write_net_benefit_method(writer: Writer) -> None:
    writer.methods.append(
        "Net benefit (Vickers and Elkin 2006) was compared with treating all and treating none, at "
        "each threshold on its own."
    )


def _write_measures(writer: Writer, models: Mapping[str, ModelCalibration]) -> None:
    if len(models) == 1:
        title = f"Discrimination and calibration{writer.of_test}"
        writer.measures(_MEASURES, next(iter(models.values())).measures, title=title)
    else:
        rows = [
            (m.title, *(writer.cell(m, x.measures[m.name]) for x in models.values()))
            for m in _MEASURES
        ]
        first = "Measure" if writer.is_paper else f"With {writer.level} intervals"
        writer.grid(
            (first, *models), rows, "l", title="Discrimination and calibration of each model"
        )
        for name, each in models.items():
            notes: dict[str, list[str]] = {}
            for measure in _MEASURES:
                if note := each.measures[measure.name].note:
                    notes.setdefault(note, []).append(measure.in_prose)
            writer.say(
                *(f"For {listed(x)} of {quoted(name)}: {note}." for note, x in notes.items())
            )
    bias = "ICI and ECE are biased upward, especially in a small sample: rely on their intervals."
    writer.say(writer.aside(bias))
    writer.methods.append(
        "Calibration was assessed by logistic regression on the logit of the risk: with it as an "
        "offset for the intercept, and with a restricted cubic spline for the curve and the ICI. "
        "The ECE used ten bins of equal size."
    )


def _write_differences(writer: Writer, result: Calibration) -> str:
    """Write the paired differences, and return the sentence to add to the finding."""
    pairs, risk = [x for x in result.differences if x.measures], 1 - writer.analysis.settings.level
    if not pairs:
        return ""
    writer.heading(f"Paired differences, with {writer.level} intervals")
    measures, tests = (_MEASURES, ["p"]) if len(pairs) == 1 else ([_BRIER], ["Adjusted p"])
    ps, rows = [], []
    for pair, measure in product(pairs, measures):
        found = pair.measures[measure.name]
        ps.append(math.nan if found.p_adjusted is None else found.p_adjusted)
        gap = negated(found)
        better = ahead(measure.better, gap, pair.b, pair.a)
        name = measure.title if len(pairs) == 1 else f"{pair.b} minus {pair.a}"
        rows.append((name, writer.gap(measure, gap), p_value(ps[-1], risk), better))
    shown, left_out = writer.rows(rows, sorted(range(len(rows)), key=ps.__getitem__))
    if len(pairs) == 1:
        write_differences(writer, {(pairs[0].a, pairs[0].b): shown}, tests)
    else:
        header = "Models", "Difference in Brier score", *tests, AHEAD
        writer.grid(header, shown, "llrl", title="Differences in Brier score between the models")
    writer.left_out(left_out, "pairs", "the lowest p")
    writer.say(
        "ICI and ECE are compared as if unpaired, which is conservative."
        if len(pairs) == 1
        else None
    )
    scored = _with_risks(result.models)
    best = min(scored, key=lambda name: scored[name].measures.brier.value)
    against = [x.measures.brier.p_adjusted for x in pairs if best in (x.a, x.b)]
    if not all(p is not None and p < risk for p in against):
        return (
            "No model has a significantly lower Brier score (mean squared error) than every other."
        )
    p = p_clause(max(filter(None, against), default=0), risk)
    return (
        f"{quoted(best)} has the lowest Brier score, and its lead is statistically significant "
        f"({p})."
    )


def _write_classes(writer: Writer, models: Mapping[str, ModelCalibration]) -> str:
    top = models[TOP_LABEL]
    classes = {str(each.label): each for each in models.values() if each is not top}
    writer.heading("The top label: is it right as often as its score says?")
    _write_measures(writer, {TOP_LABEL: top})
    writer.heading(f"Each class against the rest, with {writer.level} intervals")
    _write_parts(writer, "Class", classes, "classes")
    named = {f"class {quoted(each.label)}": each for each in classes.values()}
    return f"{top_label_verdict(top)} {verdicts(named, 'class', adjust=True)}"


def _worst_first(models: Mapping[str, ModelCalibration]) -> dict[str, ModelCalibration]:
    """Sort the models by miscalibration, unless there is room to draw them all."""
    if len(models) <= MOST_CURVES:
        return dict(models)
    return dict(sorted(models.items(), key=lambda each: -_shown_miscalibration(each[1])))


def _shown_miscalibration(model: ModelCalibration) -> float:
    """Return the most by which the interval of the O/E ratio or of the slope excludes 1."""
    found = (model.measures[each.name] for each in (RATIO, SLOPE))
    return max(
        (x for e in found for x in (e.lower - 1, 1 - e.upper) if not math.isnan(x)), default=-9
    )


def _write_parts(
    writer: Writer, title: str, parts: Mapping[str, ModelCalibration], kinds: str
) -> list[tuple[str, ModelCalibration]]:
    """Write a row for each class or group, and return those that there was room for."""
    items = list(parts.items())
    shown, left_out = writer.rows(
        items, sorted(range(len(items)), key=lambda i: -_shown_miscalibration(items[i][1]))
    )
    shown = [(marked_if_small(name, each._model), each) for name, each in shown]
    rows = [
        (
            name,
            f"{class_sizes(each._model)['positive']:,}",
            *(writer.cell(m, each.measures[m.name]) for m in (RATIO, SLOPE)),
        )
        for name, each in shown
    ]
    header = title, "Events", RATIO.title, "Slope"
    writer.grid(header, rows, "lrl", title=f"Calibration in each of the {kinds}")
    writer.left_out(left_out, kinds, "the strongest evidence of miscalibration")
    writer.say(
        f"These intervals are not adjusted for the number of {kinds}, but the conclusion at the "
        "top is."
        if len(items) > 1
        else None
    )
    return shown


def _write_groups(writer: Writer, result: Calibration, main: Mapping[str, ModelCalibration]) -> str:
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
            for x, each in [(total_row_name(parts), overall), *shown]
        ]
        chart = forest(
            [Panel.of(m, limit=None if m is AUC else 1) for m in panels],
            rows,
            len(parts) - len(shown),
            line="perfect calibration",
        )
        if "forest" not in writer.charts:
            writer.charts["forest"] = chart
            by_group = _calibration_chart(writer, _worst_first(parts))
            writer.charts["groups"] = replace(by_group, title=f"By {columns}{whose}")
    if result.prevalence is not None:
        writer.say(
            "The classes are weighted alike in every group, so each keeps its own prevalence."
        )
    if not _with_risks(main) or next(iter(main.values())).decision:
        _write_benefit_in_groups(writer, result)
    return " ".join(sentences[:_MOST_IN_FULL])


def _write_benefit_in_groups(writer: Writer, result: Calibration) -> None:
    parts = {
        group_name(group.by) + (f", {name}" if len(result.models) > 1 else ""): model
        for group in result.groups
        for name, model in group.models.items()
    }
    thresholds = [each.threshold for each in next(iter(parts.values())).decision]
    if writer.medium == "terminal" or not thresholds:
        writer.say(writer.advice("The net benefit in each group is in the JSON and CSV outputs."))
        return
    names, left_out = writer.rows(list(parts), range(len(parts)))
    rows = (
        (name, *(_per_100(writer, x.net_benefit, "net benefit") for x in parts[name].decision))
        for name in names
    )
    heads = (f"Net benefit at {given_percent(each)}" for each in thresholds)
    title = f"Net benefit for 100 people, by {columns_in_prose(result.groups[0].by)}"
    writer.grid((" / ".join(result.groups[0].by), *heads), rows, "l", title=title)
    writer.left_out(left_out, "groups", "the first names")


def _write_decisions(
    writer: Writer,
    models: Mapping[str, ModelCalibration],
    differences: Sequence[CalibrationDifference],
) -> None:
    if not models:
        return
    writer.heading(f"Net benefit for 100 people, with {writer.level} intervals")
    rows = [
        (
            given_percent(each.threshold) + (f", {name}" if len(models) > 1 else ""),
            _per_100(writer, each.net_benefit, "net benefit"),
            _per_100(writer, Estimate(each.treat_all), "", like=each.net_benefit),
            _per_100(writer, each.avoided, "interventions avoided"),
        )
        for index in range(len(next(iter(models.values())).decision))
        for name, model in models.items()
        for each in [model.decision[index]]
    ]
    header = "Threshold", "Net benefit", "Treat all", "Interventions avoided"
    writer.grid(header, rows, "llrl", title="Net benefit for 100 people")
    writer.footnote(
        "Net benefit is the true positives minus the false positives, which are weighted by the "
        "odds of the threshold. Treating no one has a net benefit of 0. Interventions avoided "
        "are compared with treating everyone, after a penalty for the false negatives."
    )
    if len(differences) == 1:
        (pair,) = differences
        gains = [
            (
                given_percent(x.threshold),
                _per_100(writer, gain, "the difference in net benefit"),
                ahead("higher", gain, pair.b, pair.a),
            )
            for x in pair.decision
            for gain in [negated(x.net_benefit)]
        ]
        title = "Difference in net benefit for 100 people"
        writer.grid(("Threshold", f"{pair.b} minus {pair.a}", AHEAD), gains, "l", title=title)


def _per_100(writer: Writer, found: Estimate, what: str, like: Estimate | None = None) -> str:
    """Format per 100 people, to two digits of its interval's width, or of that of `like`."""
    if math.isnan(found.value):
        return UNDEFINED
    writer.used(what, found.method)
    width = 100 * ((like or found).upper - (like or found).lower)
    digits = min(max(1 - math.floor(math.log10(width)), 1), 8) if width > 0 else 1
    value, lower, upper = (
        Numbers.of(f"{round(100 * x, digits) + 0:,.{digits}f}", 100 * x)
        for x in (found.value, found.lower, found.upper)
    )
    is_bare = math.isnan(found.lower)
    return value if is_bare else Numbers.joined("{} ({} to {})", value, lower, upper)


def _calibration_chart(writer: Writer, models: Mapping[str, ModelCalibration]) -> CalibrationChart:
    risks = {name: each._risks for name, each in models.items() if each._risks}
    return CalibrationChart(risks, writer.analysis.settings)


def _add_charts(writer: Writer, models: Mapping[str, ModelCalibration]) -> None:
    analysis, scored = writer.analysis, _with_risks(models)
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
        own, first._thresholds, analysis.prevalence, analysis.settings
    )
    if curves := {name: x for name in scored if isinstance(x := own[name], WithCurve)}:
        writer.charts["roc"] = RocChart(
            {name: x.curve for name, x in curves.items()}, [], analysis.settings
        )
