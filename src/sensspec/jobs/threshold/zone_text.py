"""A grey zone in words, grids and charts."""

from collections.abc import Sequence

from sensspec.counts.curve import Curve
from sensspec.counts.table import FN, FP, TN, TP, Table
from sensspec.inference.search import FLAGGED_SHARE
from sensspec.jobs.threshold.result import GroupChoice, Zones, Zoning
from sensspec.measures.catalogue import OF_TABLE, PPV, SENSITIVITY, SPECIFICITY
from sensspec.output.model import (
    DistributionChart,
    Explorer,
    Mark,
    RocChart,
    ThresholdChart,
    Verdict,
)
from sensspec.output.short_thresholds import shortest_threshold
from sensspec.prose.wording import columns_in_prose, group_name, rule, score_rule
from sensspec.prose.writer import Writer
from sensspec.stats.rounding import given_percent, percent
from sensspec.values.checks import NOBODY, Threshold

_FALSE_OMISSION_RATE = OF_TABLE["false_omission_rate"]


def _printed(zones: Zones, curve: Curve) -> list[Threshold]:
    """Return the rule-out and the rule-in threshold, each with the fewest digits."""
    return [shortest_threshold(curve, point._cut) for point in (zones.rule_out, zones.rule_in)]


def write_zones(writer: Writer, found: Zoning, curve: Curve, name: str) -> str:
    """Write the grey zone and its plots, and return the finding."""
    floors = f"sensitivity at least {given_percent(found.floors[0])}"
    floors += f" and specificity at least {given_percent(found.floors[1])}"
    writer.data(curve.classes[0].cases, curve.direction)
    writer.methods.append(
        f"Two thresholds were chosen on this data, to rule out and in with {floors}."
    )
    if found.guaranteed is not None:
        _write_zones(writer, "Guaranteed", found.guaranteed, curve)
        said = (
            f"On new cases the guaranteed thresholds have {floors}, both together with "
            f"{writer.level} confidence (one-sided)."
        )
        writer.say(said, "The best thresholds in the sample have no such guarantee.")
        writer.methods.append(f"{said} They are order statistics (Tong, Feng and Li 2018).")
    _write_zones(writer, "Best in sample", found.in_sample, curve)
    main = found.guaranteed or found.in_sample
    low, high = _printed(main, curve)
    rules = {
        f"Rule out: {_rule_out_text(low, curve, name)}": low,
        f"Rule in: {rule(high, curve.direction, name)}": high,
    }
    if main._is_one_enough:
        rules = {f"Threshold: {rule(low, curve.direction, name)}": low}
    marks = [Mark(x.replace(">=", "≥").replace("<=", "≤"), name, rules[x], True) for x in rules]
    drawn = {name: curve}, marks, writer.analysis.settings
    writer.charts |= {
        "distribution": DistributionChart(*drawn),
        "threshold": ThresholdChart(*drawn),
        "roc": RocChart(*drawn),
    }
    stops = {
        f"{side}{kind}": cut
        for kind, zones in ((", guaranteed", found.guaranteed), (" in sample", found.in_sample))
        if zones is not None
        for side, cut in zip(("Rule out", "Rule in"), _printed(zones, curve), strict=True)
    }
    writer.explorer = Explorer(
        curve, low, writer.analysis.prevalence, writer.analysis.settings, stops
    )
    kept = f"On new cases the thresholds have {floors}, with {writer.level} confidence"
    writer.first_screen["verdict"] = Verdict("good", kept)
    if found.guaranteed is None:
        writer.first_screen["verdict"] = Verdict("unsure", "Best in this sample, with no guarantee")
        unsure = f"That holds in this sample, and is not guaranteed on new cases: {found.why_not}."
        return f"{_advice(main, curve, floors, name)} {unsure}"
    finding = _advice(main, curve, floors, name)
    if found.in_sample._is_one_enough and not main._is_one_enough:
        return (
            f"{finding} In this sample one threshold is enough, but that is not guaranteed on new "
            "cases."
        )
    if main.between != found.in_sample.between:
        finding += f" Without the guarantee it would be {percent(found.in_sample.between.share)}."
    return finding


def write_zones_by_group(writer: Writer, groups: Sequence[GroupChoice]) -> str:
    """Write each group's own thresholds, and return what the finding must add."""
    columns = " / ".join(groups[0].by)
    shown, left_out = writer.rows(groups, range(len(groups)))
    writer.heading(f"By {columns}")
    header = columns, "Rule out", "Rule in", "Between", "Basis"
    rows = (_row_of_group(group, writer.test) for group in shown)
    writer.grid(header, rows, "lllrl", title=f"Grey zone, by {columns_in_prose(groups[0].by)}")
    writer.left_out(left_out, "groups", "the first names")
    if any(group.guaranteed_zones for group in shown):
        writer.say(f"Each guarantee holds for its own group with {writer.level} confidence.")
    return (
        " That is for all cases together, and may not hold in each group. Each group's own "
        "thresholds are below."
    )


def _row_of_group(group: GroupChoice, name: str) -> tuple[str, ...]:
    zones, curve = group.guaranteed_zones or group.zones, group._curve
    if zones is None:
        return group_name(group.by), "", "", "", str(group.guaranteed_note)
    low, high = _printed(zones, curve)
    high = low if zones._is_one_enough else high
    basis = "guaranteed" if group.guaranteed_zones else "in this sample only"
    rules = _rule_out_text(low, curve, name), rule(high, curve.direction, name)
    return group_name(group.by), *rules, percent(zones.between.share), basis


def _rule_out_text(threshold: Threshold, curve: Curve, name: str) -> str:
    if threshold == NOBODY:
        return "any score"
    return score_rule(">" if curve.lower else "<", threshold, name)


def _advice(zones: Zones, curve: Curve, floors: str, name: str) -> str:
    low, high = _printed(zones, curve)
    if zones._is_one_enough:
        advice = f"call a case positive when its {rule(low, curve.direction, name)}"
        return f"One threshold is enough: {advice}, which gives {floors}."
    counts = zones.rule_out.counts
    out = (
        f"Rule out where {_rule_out_text(low, curve, name)}"
        if counts.fn + counts.tn
        else "No score rules out"
    )
    into = (
        "no score rules in"
        if high == NOBODY
        else f"rule in where {rule(high, curve.direction, name)}"
    )
    return (
        f"{out}, and {into}. That leaves {percent(zones.between.share)} of the cases in the grey "
        "zone."
    )


def _write_zones(writer: Writer, title: str, zones: Zones, curve: Curve) -> None:
    (low, high), prevalence = _printed(zones, curve), writer.analysis.prevalence
    high, name = low if zones._is_one_enough else high, writer.test
    writer.heading(f"{title}, with {writer.level} intervals")
    rows = [
        _row(writer, f"Ruled out: {_rule_out_text(low, curve, name)}", curve.at(low), flagged=False)
    ]
    if not zones._is_one_enough:
        rows.append(_row(writer, "Between", curve.between(low, high), flagged=True))
    rows.append(
        _row(writer, f"Ruled in: {rule(high, curve.direction, name)}", curve.at(high), flagged=True)
    )
    header = "Zone", "Positives", "Negatives", "Share", "Probability of the condition"
    kind = "guaranteed on new cases" if title == "Guaranteed" else "best in this sample"
    writer.grid(
        header, rows, "lrrrl", title=f"Zones{writer.of_test} at the thresholds that are {kind}"
    )
    first, second = (
        writer.cell(rate, rate.estimate(curve.at(cut), writer.analysis.settings))
        for rate, cut in ((SENSITIVITY, low), (SPECIFICITY, high))
    )
    writer.footnote(
        f"The rule-out threshold has a sensitivity of {first}, and the rule-in threshold a "
        f"specificity of {second}.",
        f"Shares and probabilities are at a prevalence of {given_percent(prevalence)}."
        if prevalence
        else None,
    )


def _row(writer: Writer, name: str, table: Table, *, flagged: bool) -> tuple[str, ...]:
    settings, prevalence = writer.analysis.settings, writer.analysis.prevalence
    measure, cells = (PPV, (TP, FP)) if flagged else (_FALSE_OMISSION_RATE, (FN, TN))
    share = FLAGGED_SHARE.of_table(table, prevalence)
    chance = writer.cell(
        measure, measure.estimate(table, settings, prevalence), "the probability in each zone"
    )
    counts = (f"{table.counts[cell]:,}" for cell in cells)
    return name, *counts, percent(share if flagged else 1 - share), chance
