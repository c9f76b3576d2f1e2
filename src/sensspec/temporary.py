"""Temporary files, which can hold a user's rows and so must not outlive the process."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_IN_USE: set[Path] = set()


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """Make a folder that only its owner can read."""
    with tempfile.TemporaryDirectory(prefix="sensspec-") as name, temporary(Path(name)) as folder:
        yield folder


@contextmanager
def temporary(path: Path) -> Iterator[Path]:
    """Remove this file or folder at the end, if it is still there."""
    _IN_USE.add(path)
    try:
        yield path
    finally:
        _remove(path)
        _IN_USE.discard(path)


def remove_all() -> None:
    """Remove every temporary file and folder now, as the process is about to be killed."""
    for path in list(_IN_USE):
        _remove(path)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
