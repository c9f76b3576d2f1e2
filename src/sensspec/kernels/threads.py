"""Share work on long arrays among a few threads, which run at once as NumPy releases the GIL.

Threads last for one call, so a process that forks inherits none. How work is cut up never depends
on their number where that could change a result.
"""

import os
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

LEAST_ROWS = 1 << 20  # below this, starting a thread costs more than it saves
_MOST_THREADS = 4  # the work is bound by memory, which more threads only compete for
_IS_WORKER = ContextVar("is_worker", default=False)  # a worker starts no threads of its own


def thread_count(rows: int) -> int:
    """Return the number of threads to use for this many rows.

    `OMP_NUM_THREADS` lowers it; joblib and Dask set that in their worker processes.
    """
    if rows < LEAST_ROWS or _IS_WORKER.get():
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(
        min(cores or 1, _MOST_THREADS, int(asked) if asked.isdecimal() else _MOST_THREADS), 1
    )


def in_threads(
    work: Callable[[_Item], _Result], items: Sequence[_Item], rows: int
) -> list[_Result]:
    """Return `[work(x) for x in items]`, using threads if `rows`, the total work, is large."""
    threads = min(thread_count(rows), len(items))
    if threads < 2:
        return [work(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads, initializer=_IS_WORKER.set, initargs=(True,)) as pool:
        return list(pool.map(work, items))


def in_blocks(
    work: Callable[[slice], _Result], rows: int, block: int, effort: int = 1
) -> list[_Result]:
    """Call `work` on each slice of `block` rows, in threads, and return the results in order.

    `effort` is the cost of one row relative to copying it. The higher it is, the fewer rows are
    worth a thread.
    """
    if rows <= block:
        return [work(slice(0, rows))] if rows else []
    blocks = [slice(start, min(start + block, rows)) for start in range(0, rows, block)]
    share = -(-len(blocks) // thread_count(rows * effort))
    shares = [blocks[start : start + share] for start in range(0, len(blocks), share)]
    done = in_threads(lambda some: [work(each) for each in some], shares, rows * effort)
    return [result for results in done for result in results]
