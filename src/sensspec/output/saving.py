"""Check the paths that a result is saved to, and write the files atomically."""

import os
import uuid
from collections.abc import Collection, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from sensspec.errors import InputError, listed, quoted
from sensspec.temporary import temporary
from sensspec.values.checks import FilePath

IMAGES = ("png", "svg", "pdf", "tiff")
LAZY_FRAME = "(a lazy frame)"  # stands among the inputs for files whose names are not known
_STARTS_OF_RESULTS = b"model,group,label,", b"kind,row,truth,", b'{\n  "format": '
FORMATS = ("json", "csv", "md", "html", "docx", "xlsx", *IMAGES)


def checked_format(
    path: FilePath, inputs: Collection[FilePath], formats: Collection[str] = FORMATS
) -> str:
    """Return the format that a path's ending names, refusing a path that must not be written."""
    target, name = Path(path), quoted(str(path))
    kind = target.suffix.lower().removeprefix(".")
    kind = "tiff" if kind == "tif" else kind
    if kind not in formats:
        endings = listed((f".{each}" for each in formats), most=len(formats), last="or")
        raise InputError(f"Cannot tell what to write to {name}. End the name in {endings}.")
    if (os.path.exists(target) and not os.path.isfile(target)) or not os.path.isdir(target.parent):
        raise InputError(f"Cannot write {name}. Name an ordinary file, in a folder that exists.")
    if os.path.exists(target) and any(os.path.exists(p) and target.samefile(p) for p in inputs):
        raise InputError(f"{name} is an input, and would be overwritten. Name another file.")
    may_be_read = kind in ("csv", "json") and any(Path(p).name == LAZY_FRAME for p in inputs)
    if may_be_read and os.path.exists(target) and not _is_a_result(target):
        raise InputError(
            f"{name} may be what the lazy frame reads, and would be overwritten. Name another "
            "file, or delete it first."
        )
    return kind


def _is_a_result(path: Path) -> bool:
    """Return whether a file is empty or starts as our own CSV and JSON do."""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(40)
        return not start or start.startswith(_STARTS_OF_RESULTS)
    return False


def write_all(contents: Mapping[FilePath, bytes]) -> None:
    """Write temporary files and then rename them, so that a failure leaves the old files whole."""
    drafts: dict[Path, Path] = {}
    try:
        with ExitStack() as stack:
            for path, content in contents.items():
                target = Path(path).resolve()
                draft = stack.enter_context(
                    temporary(target.with_name(f".{uuid.uuid4().hex}.part"))
                )
                drafts[draft] = target
                # From its first byte, a draft is open to nobody who cannot read its target.
                mode = target.stat().st_mode if target.exists() else None
                draft.touch(0o666 if mode is None else 0o600, exist_ok=False)
                draft.write_bytes(content)
                if mode is not None:
                    draft.chmod(mode)
            for draft, target in drafts.items():
                draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {quoted(str(target))}: {error.strerror}.") from None
