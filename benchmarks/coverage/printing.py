"""The tables of docs/coverage.md, line by line. What falls short is listed on standard error."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from benchmarks.coverage.families import DESIGNS
from benchmarks.coverage.hard import Setting
from benchmarks.coverage.scoring import GOOD, OURS, Coverage, summaries
from benchmarks.coverage.untuned import INTERVAL, POWER, WRONG, Tally

# The targets: the least coverage, and the most wrong verdicts. Where the conventional interval
# holds, ours should be at most 1.1 times as wide, or 1.35 times under weights or clusters.
HELD, MOST_WRONG = 0.93, 0.06
BARRED = "No pass possible"


def _cells(*texts: str) -> str:
    return f"| {' | '.join(texts)} |"


def _head(texts: int, *headings: str) -> list[str]:
    return [_cells(*headings), _cells(*["---"] * texts, *["---:"] * (len(headings) - texts))]


def _percents(*shares: float) -> str:
    return " / ".join(f"{100 * share:.1f}" for share in shares)


def tuning(found: Iterable[Coverage], others: Sequence[str]) -> Iterator[str]:
    yield from _head(1, "Interval", "Settings", "Mean", "Lowest", *others)
    for row, methods in summaries(found).items():
        held = methods[OURS].held
        usual = [
            _percents(each.held.mean(), each.held.min()) if each else ""
            for each in map(methods.get, others)
        ]
        yield _cells(row, f"{len(held):,}", _percents(held.mean()), _percents(held.min()), *usual)
        for _, _, setting, share, warned in methods[OURS].settings:
            if share < GOOD:
                print(f"{share:.1%} held, {warned:.0%} warned: {setting}", file=sys.stderr)


def hard(settings: Sequence[Setting], shares: Iterable[float]) -> Iterator[str]:
    yield from _head(2, "What", "Setting", "Percent")
    last = ""
    for setting, share in zip(settings, shares, strict=True):
        if not setting.least <= share <= setting.most:
            target = f"{setting.least:.0%} to {setting.most:.0%}"
            print(f"{share:.1%}, outside {target}: {setting.name}", file=sys.stderr)
        yield _cells(setting.what * (setting.what != last), setting.name, _percents(share))
        last = setting.what


def untuned(tallies: Iterable[Tally]) -> Iterator[str]:
    """Populations where `check` is barred in most samples stand apart from their design."""
    parts: dict[str, dict[str, list[Tally]]] = {x: defaultdict(list) for x in (*DESIGNS, BARRED)}
    for each in tallies:
        if each.barred > 0.5:
            parts[BARRED]["All estimates"].append(each)
        else:
            parts[each.population.design][each.row].append(each)
        if {INTERVAL: each.shares[0] < HELD, WRONG: each.shares[0] > MOST_WRONG}.get(each.kind):
            flags = f"{each.warned:.0%} warned, {each.barred:.0%} barred"
            what = f"{each.row} ({each.figure}), {each.kind} {each.shares[0]:.1%}"
            print(f"{what}, {flags}: {each.population}", file=sys.stderr)
    kinds = "Coverage", "Wrong verdicts", "Power"
    headings = *(y for x in kinds for y in (x, f"Conventional {x.lower()}")), "Relative width"
    yield from _head(1, "Estimate", *headings)
    for design, rows in parts.items():
        count = len({each.population for found in rows.values() for each in found})
        yield _cells(f"**{design}**, {count} populations", *[""] * len(headings))
        for row, found in rows.items():
            held, wrong, power = (
                [x for x in found if x.kind == kind] for kind in (INTERVAL, WRONG, POWER)
            )
            shares = *_sides(held, np.min), *_sides(wrong, np.max), *_sides(power)
            yield _cells(row, *shares, _width(held))


def _sides(found: list[Tally], *worst: Callable[[np.ndarray], float]) -> list[str]:
    if not found:
        return ["", ""]
    sides = np.array([each.shares for each in found]).T
    return [_percents(*(figure(side) for figure in (np.mean, *worst))) for side in sides]


def _width(found: list[Tally]) -> str:
    """Over the plain interval's, where that holds."""
    ratios = np.array([x.widths[0] / x.widths[1] for x in found if x.shares[1] >= HELD])
    ratios = ratios[np.isfinite(ratios)]
    return f"{ratios.mean():.2f} / {ratios.max():.2f}" if len(ratios) else ""
