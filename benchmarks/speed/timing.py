"""Timing contenders against each other, and the lines of the table that come of it."""

import gc
import math
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

OURS, SKLEARN = "sensspec", "scikit-learn"
ROUNDS = 3
_ENOUGH_SECONDS = 15  # a contender that has had this long is not run again
_LEAST_SECONDS = 0.3  # a quick one is repeated within its turn


class Run(NamedTuple):
    answer: Any
    seconds: float
    memory: float = math.nan


class Table(NamedTuple):
    """A table of results. The last column is a ratio, of which `at_most` says that low is good."""

    title: str
    columns: tuple[str, ...]
    at_most: bool = False


PEERS = Table("Against other libraries", ("Work", OURS, "Peer", "Its time", "Times as fast"))
MEMORY = Table("Memory", ("Work", OURS, "Peer", "Its memory", "Times as much as ours"))
SIMPLER = Table(
    "Against simpler work", ("Work", "Time", "Simpler work", "Its time", "Times as long"), True
)
GROWTH = Table("Ten times the data", ("Work", "Time", "Time on a tenth", "Times as long"), True)
BILLION = Table("A billion rows of Parquet", ("Input", "Time", "Peak memory in MB"), True)
TABLES = PEERS, MEMORY, SIMPLER, GROWTH, BILLION


@dataclass(frozen=True)
class Line:
    """A row of a table: its first `cells`, and a last `figure` that has a `target`."""

    table: Table
    cells: tuple[str, ...]
    figure: float
    target: float

    @property
    def missed(self) -> bool:
        return self.figure > self.target if self.table.at_most else self.figure < self.target


def timed(work: Callable[[], Any]) -> Callable[[], Run]:
    def run() -> Run:
        gc.collect()
        times = []
        while sum(times) < _LEAST_SECONDS:
            start = time.perf_counter()
            answer = work()
            times.append(time.perf_counter() - start)
        return Run(answer, min(times))

    return run


def best_runs(contenders: Mapping[str, Callable[[], Run]]) -> dict[str, Run]:
    """Each contender's fastest run. They take turns, so a busy spell slows them all."""
    runs: dict[str, list[Run]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, run in contenders.items():
            if sum(each.seconds for each in runs[name]) < _ENOUGH_SECONDS:
                runs[name].append(run())
    best = {name: min(found, key=lambda run: run.seconds) for name, found in runs.items()}
    print(*(f"  {name} {duration(run.seconds)}" for name, run in best.items()), file=sys.stderr)
    return best


def race(contenders: Mapping[str, Callable[[], Any]], tolerance: float = 1e-9) -> dict[str, Run]:
    runs = best_runs({name: timed(work) for name, work in contenders.items()})
    check_agreement(runs, tolerance)
    return runs


def check_agreement(runs: Mapping[str, Run], tolerance: float) -> None:
    for name, run in runs.items():
        check(runs[OURS].answer, run.answer, name, tolerance)


def check(ours: Any, theirs: Any, source: str, tolerance: float = 0) -> None:
    if np.shape(ours) != np.shape(theirs) or not np.allclose(ours, theirs, 0, tolerance):
        raise SystemExit(f"The answers differ: {OURS} gives {ours}, and {source} {theirs}.")


def speed_lines(
    work: str, runs: Mapping[str, Run], sklearn: float | None = None, others: float | None = None
) -> Iterator[Line]:
    """Against scikit-learn and against the fastest other peer, where there is a target."""
    rest = [name for name in runs if name not in (OURS, SKLEARN)]
    for names, target in (([SKLEARN], sklearn), (rest, others)):
        if target is not None:
            name = min(names, key=lambda each: runs[each].seconds)
            ours, theirs = runs[OURS].seconds, runs[name].seconds
            yield Line(PEERS, (work, duration(ours), name, duration(theirs)), theirs / ours, target)


def memory_line(work: str, ours: float, name: str, theirs: float, target: float) -> Line:
    return Line(MEMORY, (work, size(ours), name, size(theirs)), theirs / ours, target)


def cost_line(work: str, own: float, simpler: str, its: float, target: float) -> Line:
    return Line(SIMPLER, (work, duration(own), simpler, duration(its)), own / its, target)


def extra_memory(work: Callable[[], Any]) -> int:
    """The most that Python and NumPy hold at once during `work`, beyond its input."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def duration(seconds: float) -> str:
    if seconds < 0.9995e-3:
        return f"{seconds * 1e6:.3g} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def size(memory: float) -> str:
    return f"{memory / 1e6:,.0f} MB"
