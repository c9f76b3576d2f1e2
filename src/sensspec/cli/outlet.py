"""Standard output and error that never raise, so that a failure to write sets no exit status."""

import errno
import io
import os
from collections.abc import Callable
from typing import Self, TextIO


class Outlet(io.TextIOWrapper):
    """Drops what it cannot write. `fault` is the reason, unless the reader has merely gone."""

    fault: OSError | None = None

    @classmethod
    def of(cls, stream: TextIO | None) -> Self:
        """`stream` is None if it was closed before the start."""
        if stream is None:
            return cls(io.BytesIO(), "utf-8", "backslashreplace")
        return cls(stream.buffer, stream.encoding, "backslashreplace", line_buffering=True)

    def write(self, text: str) -> int:
        self._attempt(super().write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(super().flush)

    def _attempt(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second
                self.fault = error
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
