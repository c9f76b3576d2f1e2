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


@dataclass(frozen=True)
class Line:
    """A `figure` that should be at least its `target`, or with `at_most` no more than it."""

    work: str
    ours: str
    against: str
    figure: float
    target: float
    at_most: bool = False

    @property
    def missed(self) -> bool:
        return self.figure > self.target if self.at_most else self.figure < self.target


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
            yield Line(work, duration(ours), f"{name}, {duration(theirs)}", theirs / ours, target)


def memory_line(work: str, ours: float, name: str, theirs: float, target: float) -> Line:
    return Line(work, size(ours), f"{name}, {size(theirs)}", theirs / ours, target)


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
