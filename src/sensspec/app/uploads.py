"""The files that the user has brought, which are the only ones that the app reads."""

import hashlib
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

MOST_BYTES = 500_000_000
_LONGEST_NAME = 50  # letters, which may take four bytes each


class Uploads:
    """Files in a private `folder`. Each is known by a reference: its digest, a slash, its name.

    A file never changes, so an address that holds its reference always means the same data.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._references: list[str] = []

    def add(self, name: str, content: IO[bytes]) -> str:
        """Store a file, and return its reference."""
        draft = self.folder / f"{uuid.uuid4().hex}.part"
        with draft.open("w+b") as file:
            shutil.copyfileobj(content, file)
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        reference = f"{digest}/{_plain_name(name)}"
        (self.folder / digest).mkdir(exist_ok=True)
        if reference in self:
            draft.unlink()
        else:
            draft.replace(self.folder / reference)
        self._references.append(reference)
        return reference

    def __contains__(self, reference: str) -> bool:
        return reference in self._references

    def __iter__(self) -> Iterator[str]:
        """Yield each reference once, the latest first."""
        return iter(dict.fromkeys(reversed(self._references)))

    def named(self, path: str, preferred: Iterable[str]) -> str | None:
        """Return the `preferred` or else the latest upload of a path's name. No path is opened."""
        every = (*(x for x in preferred if x in self), *self)
        return next((x for x in every if name_of(x) == _plain_name(path)), None)


def name_of(reference: str) -> str:
    return reference.partition("/")[2]


def without_digests(text: str) -> str:
    """Call each file in a text by its name alone, as the user knows it."""
    return re.sub(r"\b[0-9a-f]{16}[/\\]+", "", text)


def _plain_name(path: str) -> str:
    """Return the last part of a path, without what a file system, a glob or a flag would act on."""
    name = re.sub(r'[\x00-\x1f\x7f<>:"|?*\[\]=]', "_", PurePosixPath(path.replace("\\", "/")).name)
    name = name.encode(errors="replace").decode()
    return name[-_LONGEST_NAME:].lstrip("-.~ ").rstrip(". ") or "data"
