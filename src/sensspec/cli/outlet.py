"""Standard output and error that never raise, so that a failure to write sets no exit status."""

import errno
import io
import os
from collections.abc import Callable
from typing import Self, TextIO


class NonRaisingStream(io.TextIOWrapper):
    """A text stream that drops what it cannot write.

    `error` records why a write failed, unless the reader has only closed the pipe.
    """

    error: OSError | None = None

    @classmethod
    def of(cls, stream: TextIO | None) -> Self:
        """Wrap a standard stream, which is None if it was closed before the process started."""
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
                self.error = error
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
