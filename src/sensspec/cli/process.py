"""Set up the command's own process and its output streams.

The library never changes the process of its caller.
"""

import errno
import gc
import io
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import takewhile
from typing import Self, TextIO

from sensspec.temporary import remove_all

_CPU_INFO = "/proc/cpuinfo"
_ZEN_4 = "AuthenticAMD", "25"  # Zen 3 is of this family too, and has no AVX-512
# NumPy 2.4 has the last name for all of these, and earlier versions have the others.
_UP_TO_AVX2 = "SSE SSE2 SSE3 SSSE3 SSE41 POPCNT SSE42 AVX F16C FMA3 AVX2 X86_V2 X86_V3"
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def prepare() -> None:
    """Set up signal handling, garbage collection and NumPy's environment variables.

    Call this before NumPy is imported, which is when NumPy reads them.
    """
    _tidy_up_on_signals()
    # Collect less often, as imports make many objects and no garbage.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Our matrices are small, and the idle threads of OpenBLAS spin on the cores that read the file.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with suppress(OSError), open(_CPU_INFO, encoding="ascii", errors="replace") as info:
        if is_zen_4(info):
            avoid_avx512()


def _tidy_up_on_signals() -> None:
    """Remove temporary files before SIGTERM or SIGHUP ends the process.

    A thread of its own waits for them, as the main one may be deep in a read or a query.
    """
    if not hasattr(signal, "sigwait"):
        return
    # Under nohup, SIGHUP is ignored and stays so.
    numbers = {x for x in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(x) == signal.SIG_DFL}

    def wait() -> None:
        number = signal.sigwait(numbers)
        remove_all()
        os._exit(128 + number)

    if numbers:
        signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
        threading.Thread(target=wait, daemon=True).start()


def finish() -> None:
    """Skip the garbage collection at exit, which only takes time."""
    gc.freeze()


def is_zen_4(cpu_info: Iterable[str]) -> bool:
    """Return whether the lines of /proc/cpuinfo describe an AMD Zen 4 processor.

    On those, NumPy sorts six times slower with AVX-512 than with AVX2.
    """
    first_core = (line.partition(":") for line in takewhile(str.strip, cpu_info))
    fields = {name.strip(): value.strip() for name, _, value in first_core}
    is_of_family = (fields.get("vendor_id"), fields.get("cpu family")) == _ZEN_4
    return is_of_family and {"avx2", "avx512f"} <= set(fields.get("flags", "").split())


def avoid_avx512() -> None:
    """Keep NumPy to AVX2, unless the user has chosen its features.

    We name the features to keep. Naming those to drop is an error where NumPy was built to need
    them, whereas a name that it does not know only draws a warning.
    """
    if os.environ.get("NPY_ENABLE_CPU_FEATURES") or os.environ.get("NPY_DISABLE_CPU_FEATURES"):
        return
    os.environ["NPY_ENABLE_CPU_FEATURES"] = _UP_TO_AVX2
    # The kind of that warning differs between versions of NumPy.
    warnings.filterwarnings("ignore", "(?s).*NPY_ENABLE_CPU_FEATURES")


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
