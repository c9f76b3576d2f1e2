"""One line on a terminal that shows how far a long read has come."""

import sys
import time

_QUIET_SECONDS = 1.0
_SECONDS_BETWEEN = 0.2
_CLEAR_LINE = "\r\x1b[K"


class Progress:
    """Silent in a pipe, and for a read that ends within a second."""

    def __init__(self) -> None:
        self._terminal = sys.stderr is not None and sys.stderr.isatty()
        self._due = time.monotonic() + _QUIET_SECONDS
        self._shown = False

    def show(self, rows: int, share: float | None) -> None:
        if self._terminal and time.monotonic() >= self._due:
            self._due = time.monotonic() + _SECONDS_BETWEEN
            self._shown = True
            done = "" if share is None else f" ({share:.0%} of this file)"
            print(f"{_CLEAR_LINE}Read {rows:,} rows{done}", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._shown:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
