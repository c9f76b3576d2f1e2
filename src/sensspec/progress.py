"""One line on a terminal that says what a slow step is doing, and for how long."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

Step: TypeAlias = Callable[[], str]

_DELAY_SECONDS, _INTERVAL_SECONDS = 1.0, 0.2
_CLEAR_LINE = "\r\x1b[K"
_STEPS: ContextVar[list[Step]] = ContextVar("steps")


@contextmanager
def showing(step: Step) -> Iterator[None]:
    """Show the words of a `step` on standard error after a second, if that is a terminal.

    A step within another takes over its line, which is cleared when the outermost one ends.
    """
    if steps := _STEPS.get(None):
        steps.append(step)
        try:
            yield
        finally:
            steps.pop()
    elif sys.stderr is not None and sys.stderr.isatty():
        with _line_of([step]):
            yield
    else:
        yield


@contextmanager
def _line_of(steps: list[Step]) -> Iterator[None]:
    start, done, token = time.monotonic(), threading.Event(), _STEPS.set(steps)

    def show() -> bool:
        if is_due := (seconds := time.monotonic() - start) >= _DELAY_SECONDS:
            text = f"{_CLEAR_LINE}{steps[-1]()} ({seconds:.0f} s)"
            print(text, end="", file=sys.stderr, flush=True)
        return is_due

    def watch() -> None:
        while not done.wait(_INTERVAL_SECONDS):
            show()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
        _STEPS.reset(token)
        if show():
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
