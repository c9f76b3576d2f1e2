"""A check in words, grids and charts. It counts changed cases, and never names them."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from sensspec.counts.models import (
    Model,
    Replicated,
    TableWithInconclusive,
    WithMatrix,
    WithTable,
    against_rest,
    first_replicate,
    is_cross_validated,
)
from sensspec.counts.scarce_truth import CALLS, PartlyVerified
from sensspec.counts.table import FN, FP, NEGATIVES, POSITIVES, TN, TP, Cells, Table
from sensspec.data.evidence import Input
from sensspec.design.diagnostics import EXTREME_SHARE, FEWEST_TO_PASS
from sensspec.errors import Notice, counted, listed
from sensspec.inference.analysis import AnalysisSettings
from sensspec.inference.gaps import NO_GROUP
from sensspec.inference.requirements import WORST_FIRST, Requirement
from sensspec.jobs.check.result import Check
from sensspec.jobs.summary import Point
from sensspec.jobs.summary_text import write_design
from sensspec.measures.measure import CurveMeasure, TableMeasure
from sensspec.output.model import (
    Document,
    ForestChart,
    Medium,
    Panel,
    RowName,
    Status,
    Verdict,
    highlighted,
)
from sensspec.output.numbers import Numbers, extra_digits, format_interval, format_value
from sensspec.prose.charts import add_table_chart
from sensspec.prose.wording import (
    MOST_ROWS,
    SPECIFIED,
    abstention_rule,
    ahead,
    forest,
    group_name,
    place_name,
    rows_to_show,
    rule_of,
    total_row_name,
)
from sensspec.prose.writer import Writer, how_to_accept, write_correction
from sensspec.stats.rounding import given_percent

_DENOMINATOR_NOUNS: dict[Cells, str] = {
    POSITIVES: "positive",
    NEGATIVES: "negative",
    (TP, FP): "positive result",
    (FN, TN): "negative result",
}
_OBSTACLES = {
    "few_clusters": "There are too few clusters.",
    "extreme_weights": "A few cases carry too much of the weight.",
    "verification": "The verified cases may not represent the rest.",
    "bias": "A pass could be due to a bias.",
}
_PANELS = {"limit": "", "baseline": " minus baseline", "groups": ", widest gap"}
_STATUSES: dict[str, Status] = {"pass": "good", "inconclusive": "unsure", "fail": "bad"}
_TALLIED = {"fail": "not met", "inconclusive": "inconclusive", "pass": "met"}
_MOST_EXPLAINED, _MOST_NAMED = 5, 3


def describe(check: Check, medium: Medium) -> Document:
    overall, requirements = check._overall, check.requirements
    writer, model = Writer(overall._analysis, check.input, medium), overall._model
    worst_first = sorted(requirements, key=_sort_key)
    writer.rule, is_comment = rule_of(model, writer.test), medium == "comment"
    table = model.table if isinstance(model, WithTable) and check.input.has_total else None
    if not is_comment:
        _write_setting(writer, check, table)
    shown, left_out = writer.rows(worst_first, range(len(requirements)))
    is_short_pass = check.verdict == "pass" and len(requirements) <= _MOST_NAMED
    if medium in ("terminal", "comment") and not is_short_pass:
        writer.most_rows = MOST_ROWS
        _write_folded(writer, worst_first)
    else:
        _write_grids(writer, shown, left_out)
    if any(NO_GROUP in str(each.estimate.note) for each in requirements):
        writer.say("The rows with no group value are left out of the gaps.")
    writer.methods.append(_decision_rule(writer, check))
    writer.say(None if is_comment or writer.is_paper else writer.methods[-1])
    _write_explanations(writer, check, worst_first)
    if table is not None and not is_comment:
        writer.heading("All cases")
        writer.counts(table)
        rates = writer.rates(Point(model, _as_in_a_report(overall._analysis)).measures)
        writer.say(f"With two-sided {writer.level} intervals, {rates}.")
        writer.effective_sizes(table)
    writer.say(_one_sided_note(writer, check))
    writer.charts["forest"] = _forest(*rows_to_show(worst_first, range(len(requirements))))
    if table is not None:
        add_table_chart(writer, table)
    writer.first_screen |= _first_screen(writer, check, worst_first)
    limits = "{} confidence bounds, one-sided where they decide a requirement"
    finding = _finding(check)
    if writer.analysis.agreement:
        finding += " The comparator may be wrong, so this is not accuracy."
    return writer.document("Release check", finding, check.warnings, limits=limits)


def _as_in_a_report(analysis: AnalysisSettings) -> AnalysisSettings:
    """Return the settings with a report's default intervals, in place of a check's exact ones."""
    return replace(analysis, settings=replace(analysis.settings, interval="wilson"))


def _write_setting(writer: Writer, check: Check, table: Table | None) -> None:
    """Write what was checked: the cases, the thresholds and the prevalence."""
    overall, model = check._overall, check._overall._model
    positives = table.cases_in(POSITIVES) if table and not table.uncounted else None
    if isinstance(model, Replicated):
        write_design(writer, model)
    else:
        writer.data(positives, overall.direction)
    if given := writer.rule:
        writer.say(f"Threshold: {given}.")
        writer.methods.append(f"The threshold was {SPECIFIED}.")
    writer.say(abstains := abstention_rule(model))
    if abstains and any(x.measure == "accuracy" for x in check.requirements):
        other = "For the answered cases alone, require answered_accuracy."
        writer.say("Accuracy counts an abstention as wrong.", writer.advice(other))
    if check._baseline_name_and_rule:
        name, called = check._baseline_name_and_rule
        writer.subject["Baseline"] = ", at ".join(
            filter(None, [name or "the last release", called])
        )
        writer.say(
            f"The baseline's threshold: {called}." if called and called != rule_of(model) else None
        )
    if isinstance(first_replicate(model), TableWithInconclusive):
        writer.say("Inconclusive test results are counted as wrong.")
    if isinstance(model, PartlyVerified):
        write_correction(writer, "Values and bounds are corrected for partial verification.")
    if (prevalence := writer.analysis.prevalence) is not None:
        writer.say(f"Requirements are held at a prevalence of {given_percent(prevalence)}.")
    writer.partial_range()


def _write_explanations(writer: Writer, check: Check, worst_first: Sequence[Requirement]) -> None:
    """Write why requirements are not settled, and what changed since the baseline."""
    model, prevalence = check._overall._model, writer.analysis.prevalence
    reasons = (_explanation(each, prevalence, check.input, model) for each in worst_first)
    explained = list(filter(None, reasons))
    most = _MOST_EXPLAINED if writer.medium in ("terminal", "comment") else MOST_ROWS
    for text in explained[:most]:
        writer.say(text)
    if more := explained[most:]:
        writer.say(writer.advice(f"The JSON output has the same for {len(more):,} more."))
    if check.verdict == "inconclusive" and (biases := _deciding_biases(check)):
        writer.say(how_to_accept(writer, biases))
    writer.say(_who_is_ahead(check.requirements))
    if check.baseline is not None:
        missed, flagged = len(check.baseline.newly_missed), len(check.baseline.newly_flagged)
        new = (
            f"{counted(missed, 'new false negative')} and {counted(flagged, 'new false positive')}"
        )
        new = counted(missed, "new error") if isinstance(model, WithMatrix) else new
        where = writer.advice("The JSON and CSV outputs list their IDs.")
        writer.say(f"Against the baseline: {new}.", where)


def _deciding_biases(check: Check) -> list[Notice]:
    is_withheld = any(x.limited_by in ("bias", "verification") for x in check.requirements)
    return [x for x in check._biases if is_withheld or x.code == "unmeasured"]


def _one_sided_note(writer: Writer, check: Check) -> str | None:
    """Explain a pass whose limit lies inside the interval that a report would print."""
    analysis, model = writer.analysis, check._overall._model
    if check.on_estimate or check.verdict != "pass":
        return None
    settings, inside = _as_in_a_report(analysis).settings, []
    nearest = sorted((x for x in check.requirements if x.against == "limit"), key=_sort_key)
    for each in nearest[:_MOST_EXPLAINED]:
        limit, own = each.rule, check._groups.get(group_name(each.by), model)
        part = own if each.label is None else against_rest(own)[each.label]
        measure = limit.measure
        is_shown = limit.subject.suits(part) and not limit.in_cases
        found = limit.subject.estimate(part, settings, analysis.prevalence) if is_shown else None
        if found is None:
            continue
        if limit.shortfall(found.lower if limit.is_floor else found.upper) > 0:
            limits = format_interval(measure, found, extra_digits(measure, found, limit.limit))
            inside.append(f"{_name(each)}: {limits}")
    if not inside:
        return None
    return (
        f"This passes on one-sided {writer.level} bounds. The two-sided {writer.level} interval of "
        f"a report is wider, and crosses the limit for {'; '.join(inside)}."
    )


def _first_screen(
    writer: Writer, check: Check, worst_first: Sequence[Requirement]
) -> dict[str, object]:
    word, status = check.verdict.upper(), _STATUSES[check.verdict]
    tally = Counter[str](each.verdict for each in check.requirements)
    parts = (f"{tally[x]:,} {_TALLIED[x]}" for x in _TALLIED if tally[x])
    decisive = [x for x in worst_first if x.verdict == check.verdict][:_MOST_NAMED]
    sentences = [_measured(writer, each) for each in decisive]
    sentences += [f"Of {tally.total():,} requirements: {listed(parts)}."] if len(tally) > 1 else []
    gist = " ".join(sentences)
    if check.on_estimate:
        verdict = Verdict(
            "unsure" if status == "good" else status, f"{word} on the estimates alone"
        )
        return {"verdict": verdict, "gist": gist, "interval_note": ""}
    interval_note = (
        f"A requirement passes or fails only where the data show it with {writer.level} confidence."
    )
    return {"verdict": Verdict(status, word), "gist": gist, "interval_note": interval_note}


def _measured(writer: Writer, each: Requirement) -> str:
    """State the value that a requirement was judged on, with its bounds."""
    name, place = each.rule.in_prose, f" ({_place(each)})" if _place(each) else ""
    points = " points" if each.rule.measure.is_share else ""
    if each.against == "limit":
        _, value, bounds, _ = _limit_row(writer, each)
        name = "the number of cases flagged" if each.rule.in_cases else name
    elif each.against == "baseline":
        _, old, new, value, bounds, _ = _change_row(writer, each)
        name, value = f"the change in {name}", f"{value}{points}, from {old} to {new}"
    else:
        _, value, _, bounds, _ = _gap_row(writer, each)
        name, value = f"the widest gap in {name}", value + points
    within = f" ({writer.level} bounds: {bounds})" if bounds not in ("", "none") else ""
    return f"{name[0].upper()}{name[1:]}{place} is {value}{within}."


def _sort_key(each: Requirement) -> tuple[int, float]:
    """Return a sort key: the worst verdict, then the surest failure or the largest shortfall."""
    limit, found = each.rule, each.estimate
    best_bound = found.upper if limit.is_floor else found.lower
    is_sure = each.verdict == "fail" and not math.isnan(best_bound)
    short = limit.shortfall(best_bound if is_sure else found.value)
    short /= max(limit.limit, 1)  # a number of flagged cases is not on the scale of a share
    return WORST_FIRST.index(each.verdict), math.inf if math.isnan(short) else -short


def _finding(check: Check) -> str:
    total, verdict = len(check.requirements), check.verdict.upper()
    decisive = sorted((r for r in check.requirements if r.verdict == check.verdict), key=_sort_key)
    names = listed((_name(each) + _where(each) for each in decisive), most=3)
    if check.verdict == "inconclusive":
        obstacles = sorted({_OBSTACLES[r.limited_by] for r in decisive if r.limited_by})
        finding = (
            f"{verdict}: the data do not show whether the model meets the requirement of {names}."
        )
        return " ".join([finding, *obstacles])
    which = "the requirement is" if total == 1 else f"the {total:,} requirements are"
    missed = f"the model does not meet the requirement of {names}"
    said = f"{which} met" if check.verdict == "pass" else missed
    if not check.on_estimate:
        return f"{verdict}: {said}."
    finding = f"{verdict} on the estimates alone: {said} in this sample"
    finding += ", with no allowance for chance."
    if unsure := sum(bool(r.limited_by) or not _bounds_agree(r) for r in decisive):
        part = "that" if unsure == len(decisive) else f"{unsure:,} of them"
        finding += f" Allowing for chance, {part} would be inconclusive."
    return finding


def _where(each: Requirement) -> str:
    """Return the clause that follows a requirement's name in the finding."""
    if math.isnan(each.estimate.value):
        return f", where it is {'undefined' if each.verdict == 'fail' else 'not measured'}"
    if each.unmeasured and each.verdict == "inconclusive":
        return f" (not measured in {_unmeasured(each, most=2)})"
    return f" ({_between(each)})" if each.between and each.limited_by != "bias" else ""


def _unmeasured(each: Requirement, most: int) -> str:
    names = listed(map(group_name, each.unmeasured), most=most)
    return f"{'group' if len(each.unmeasured) == 1 else 'groups'} {names}"


def _between(each: Requirement) -> str:
    """Name the pair of groups that the verdict turns on, with their values and their gap."""
    assert each.between and each.between_values
    measure, (high, low) = each.rule.measure, each.between_values
    pairs = zip(each.between, each.between_values, strict=True)
    values = " against ".join(
        f"{format_value(measure, x)} in {group_name(key)}" for key, x in pairs
    )
    return f"{values}, a gap of {format_value(measure, abs(high - low), sign=' points')}"


def _bounds_agree(each: Requirement) -> bool:
    """Return whether both bounds lie on the same side of the limit."""
    limit, found = each.rule, each.estimate
    if math.isnan(found.lower):
        return math.isnan(found.value)
    return bool(limit.met_by(found.lower, 0) == limit.met_by(found.upper, 0))


def _place(each: Requirement) -> str:
    return place_name(each.by, each.label)


def _name(each: Requirement) -> str:
    return f"{_aim(each)} ({_place(each)})" if _place(each) else _aim(each)


def _row_name(each: Requirement) -> str:
    status = _STATUSES[each.verdict]
    return _name(each) if status == "good" else highlighted(_name(each), status=status)


def _aim(each: Requirement) -> str:
    limit, size = each.rule, abs(each.limit)
    amount = f"{size:.10g}"
    if limit.measure.is_share:
        amount = f"{100 * size:.10g} {'point' if size == 0.01 else 'points'}"
    if each.against == "baseline":
        return f"{limit.in_prose} {'down' if limit.is_floor else 'up'} by at most {amount}"
    if each.against == "groups":
        return f"{limit.in_prose} gap at most {amount}"
    return str(limit)


def _write_folded(writer: Writer, worst_first: list[Requirement]) -> None:
    """Write a row for each requirement that did not pass, and one sentence for those that did."""
    others = [each for each in worst_first if each.verdict != "pass"]
    _write_grids(writer, *writer.rows(others, range(len(others))))
    if passes := worst_first[len(others) :]:
        names = listed(map(_name, passes), most=_MOST_NAMED)
        writer.say(f"{counted(len(passes), 'requirement')} passed: {names}.")


def _write_grids(writer: Writer, requirements: list[Requirement], left_out: int) -> None:
    """Write a grid for each kind of requirement, given the worst first."""
    bounds, kinds = f"{writer.level} bounds", dict[str, list[Requirement]]()
    for each in requirements:
        kinds.setdefault(each.against, []).append(each)
    for kind, own in kinds.items():
        if kind == "limit":
            rows = (_limit_row(writer, each) for each in own)
            header: tuple[str, ...] = "Requirement", "Value", bounds, "Verdict"
            writer.grid(header, rows, "lrl", title="Requirements and their verdicts")
        elif kind == "baseline":
            rows = (_change_row(writer, each) for each in own)
            header = "Requirement", "Old", "New", "Change", bounds, "Verdict"
            writer.grid(header, rows, "lrrrl", title="Changes from the baseline")
            writer.footnote(f"A change is the new value minus the baseline's{_units(own)}.")
        else:
            rows = (_gap_row(writer, each) for each in own)
            header = "Requirement", "Widest gap", "Between", bounds, "Verdict"
            writer.grid(header, rows, "lrl", title="Gaps between groups")
            writer.footnote(f"A gap is the highest group's value minus the lowest's{_units(own)}.")
    first = "the worst verdicts, farthest from their limits first"
    writer.left_out(left_out, "requirements", first)


def _who_is_ahead(requirements: Sequence[Requirement]) -> str | None:
    """Say in which measures the new model has the better estimate, and in which the baseline."""
    leads: dict[str, dict[str, None]] = {}
    for each in (each for each in requirements if each.against == "baseline"):
        name = each.rule.in_prose + (f" ({_place(each)})" if _place(each) else "")
        if model := ahead(each.rule.measure.better, each.estimate, "the new model", "the baseline"):
            leads.setdefault(model, {})[name] = None
    said = [f"{x} is ahead in {listed(names, most=_MOST_NAMED)}" for x, names in leads.items()]
    return f"In this sample, {'; '.join(said)}." if said else None


def _units(requirements: list[Requirement]) -> str:
    shares = [each.rule.measure.is_share for each in requirements]
    if all(shares):
        return ", in percentage points"
    return "; for a percentage, in points" if any(shares) else ""


def _limit_row(writer: Writer, each: Requirement) -> tuple[str, ...]:
    measure, found = each.rule.measure, each.estimate
    if each.rule.in_cases:
        measure = replace(measure, title="Flagged cases", is_share=False)
    value = format_value(measure, found.value, extra_digits(measure, found, each.limit))
    value = f"{found.value:,.0f}" if each.rule.in_cases else value
    bounds = writer.interval(measure, found, _averaged(each), each.limit)
    return _row_name(each), value, bounds, each.verdict.upper()


def _change_row(writer: Writer, each: Requirement) -> tuple[str, ...]:
    assert each.old is not None and each.new is not None
    measure, found = each.rule.measure, each.estimate
    more = extra_digits(measure, found, each.limit)
    bounds = writer.interval(measure, found, f"the change in {_averaged(each)}")
    change, lower, upper = (
        Numbers.joined("+{}" if x > 0 else "{}", format_value(measure, x, more, ""))
        for x in (found.value, found.lower, found.upper)
    )
    bounds = bounds if math.isnan(found.lower) else Numbers.joined("{} to {}", lower, upper)
    old, new = format_value(measure, each.old), format_value(measure, each.new)
    return _row_name(each), old, new, change, bounds, each.verdict.upper()


def _gap_row(writer: Writer, each: Requirement) -> tuple[str, ...]:
    measure, found = each.rule.measure, each.estimate
    value = format_value(measure, found.value, extra_digits(measure, found, each.limit), "")
    bounds = writer.interval(measure, found, f"the gap in {_averaged(each)}", each.limit, "")
    pair = " and ".join(map(group_name, each.widest or ()))
    return _row_name(each), value, pair, bounds, each.verdict.upper()


def _averaged(each: Requirement) -> str:
    """Return a format string that puts the kind of average before the measure's name."""
    return f"{each.rule.average} {{}}" if each.rule.average else "{}"


def _decision_rule(writer: Writer, check: Check) -> str:
    if check.on_estimate:
        text = "Each requirement is judged by its value alone, with no allowance for chance."
    else:
        text = (
            f"Each bound is one-sided. A requirement passes when its {writer.level} confidence "
            "bound meets the limit, and fails when even the more favourable bound does not."
        )
        held = {(r.rule, r.against, _place(r)) for r in check.requirements if r.against != "groups"}
        if counts := sorted({*Counter(each[:2] for each in held).values()} - {1}):
            places = " or ".join(f"{count:,}" for count in counts)
            text += (
                f" The more favourable bound is widened for {places} groups or classes "
                "(Bonferroni)."
            )
        if any(each.against == "groups" for each in check.requirements):
            text += (
                " A limit on the gap passes only if it passes for every pair of groups. The "
                "gap's lower bound is widened for the number of pairs (Bonferroni)."
            )
    return text


def _explanation(
    each: Requirement, prevalence: float | None, account: Input, model: Model
) -> str | None:
    lead = f"For {_name(each)}"
    if each.limited_by == "verification":
        why = each.estimate.note or "the verified cases are not a representative sample"
        return f"{lead}: {why}. Verify a random sample of the cases with each test result."
    if each.limited_by == "bias":
        return None
    if each.unmeasured and each.verdict == "inconclusive" and "unmeasured" not in account.accepted:
        groups = _unmeasured(each, most=5)
        return (
            f"{lead}: there is no finite value in {groups}. Add cases there, or leave those rows "
            "out."
        )
    if math.isnan(each.estimate.value) and each.verdict == "inconclusive":
        return f"{lead}: not measured, as {each.estimate.note}{' there' if each.by else ''}."
    if math.isnan(each.estimate.lower) and each.verdict != "pass":
        return f"{lead}: {each.estimate.note}."
    if each.verdict == "fail" and each.between != each.widest:
        return f"{lead}: the pair with the strongest evidence is {_between(each)}."
    if each.verdict != "inconclusive":
        return None
    if each.between and not _bounds_agree(each):
        lead += f", where the most uncertain pair is {_between(each)}"
    if each.limited_by == "extreme_weights":
        return (
            f"{lead}: one case has over {given_percent(EXTREME_SHARE)} of the total weight behind "
            "this estimate. Bounds can then be too narrow, so no model passes. Sample more of "
            "the cases that have large weights."
        )
    if each.limited_by and _bounds_agree(each):
        lead += ": the bounds meet the limit, but are not reliable with so few clusters"
        more = counted(each.clusters_needed or FEWEST_TO_PASS, "cluster")
        return f"{lead}. A pass needs about {more} like these in all, or more."
    if each.rule.in_cases:
        return f"{lead}: another sample of this size could fall on either side of the limit."
    if isinstance(measure := each.rule.measure, CurveMeasure) and account.resolution:
        return f"{lead}: the bounds allow for the resolution, so try a finer one, or more cases."
    if each.cases_needed is None and math.isclose(each.estimate.value, each.limit, abs_tol=1e-5):
        return (
            f"{lead}: the value lies at the limit, so more cases like these would not give a "
            "verdict."
        )
    if each.cases_needed is None:
        is_sampled = isinstance(model, Replicated) and not is_cross_validated(model)
        more = f"{cast(Replicated, model).noun}s, or more cases," if is_sampled else "cases"
        return f"{lead}: more {'clusters' if each.limited_by else more} are needed for a verdict."
    within = measure.at(prevalence).within if isinstance(measure, TableMeasure) else ()
    kind = _DENOMINATOR_NOUNS.get(() if each.rule.average else within, "case")
    cases = counted(each.cases_needed, kind)
    in_all = "in that group" if each.by else "in all"
    in_all = in_all if each.label is None or each.by else "for that class"
    if account.unverified and each.measure != "flagged_share":
        cases = counted(each.cases_needed, f"verified {kind if within in CALLS else 'case'}")
        more = "" if within in CALLS else ", with unverified ones in proportion,"
        return (
            f"{lead}: at these rates, about {cases} {in_all}{more} would be needed for a verdict."
        )
    if each.clusters_needed:
        cases = f"{counted(each.clusters_needed, 'cluster')} like these ({cases})"
    text = f"{lead}: at these rates, about {cases} {in_all} would be needed for a verdict."
    if each.limited_by:
        text += " The same number of independent cases would have given a verdict."
    if each.against == "baseline":
        text += " On few cases, even an unchanged model is inconclusive."
    return text


def _forest(requirements: list[Requirement], left_out: int) -> ForestChart:
    panels: dict[str, Panel] = {}
    rows: dict[str, dict[str, Requirement]] = {}
    for each in requirements:
        panel = _panel(each)
        if panels.setdefault(panel.title, panel) != panel:  # a second limit on one measure
            panel = panels[_aim(each)] = replace(panel, title=_aim(each))
        rows.setdefault(_place(each), {})[panel.title] = each
    lines = []
    for place, own in rows.items():
        failed = [title for title, each in own.items() if each.verdict == "fail"]
        name = place or total_row_name(rows, "All cases")
        estimates = [own[title].estimate if title in own else None for title in panels]
        lines.append((RowName.of(name, panels=failed) if failed else name, estimates))
    return forest(list(panels.values()), lines, left_out, title="Each requirement and its limit")


def _panel(each: Requirement) -> Panel:
    measure = each.rule.measure
    if each.rule.in_cases:
        return Panel("Flagged cases", "count", each.limit)
    title = ", ".join(filter(None, [measure.title, each.rule.average])) + _PANELS[each.against]
    if measure.is_share and each.against != "limit":
        return Panel(f"{title}, in points", "points", each.limit)
    return Panel.of(measure, title, each.limit)
