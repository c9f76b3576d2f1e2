"""The user's choices, which an address holds in full, and the flags that they stand for.

The server keeps none of them. So Back, a reload and a second tab each have their own.
"""

import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any, Self
from urllib.parse import urlencode

from sensspec.app.tasks import Flags
from sensspec.app.uploads import Uploads, name_of, without_digests
from sensspec.commands.settings import FILE_OPTIONS, as_flag_texts, keywords_of
from sensspec.errors import flag_of, shell_quoted
from sensspec.options import OPTIONS, label_of

CELLS = {
    "tp": "True positives",
    "fp": "False positives",
    "fn": "False negatives",
    "tn": "True negatives",
}
OF_SEVERAL_TESTS = "compare", "table"
MOST_CLASSES = 10  # of a matrix that is typed cell by cell
# Beside the options, an address may hold these. `source` is the option that the `file` is for; or
# with no file, "counts", "classes" or "pasted". `go` asks for the answer as soon as it is opened.
TYPED = (*CELLS, "test_name", "classes", "class_name", "cell", "pasted")
_KEYS = {"file", "source", "go", *TYPED, *OPTIONS} - {"data", "counts", "matrix"}
_OF_ONE_FILE = "accept", "sheet", "encoding", "rows"
_OF_CLASSES = "rows", "costs", "top_k"
_SOURCES = "data", "counts", "matrix"
_BARE_MATRIX = re.compile(r"(.*:)?[0-9\s,;]+")
_WHOLE_NUMBER = re.compile(r"[0-9]+|[1-9][0-9]{0,2}(?:[, ][0-9]{3})+")
# The options about data that apply to each other source, by name or by panel.
_OPTIONS_OF = {
    "file of counts": {"by", "where", "id", "cluster", "Reading the data"},
    "matrix": {"rows", "costs", "Labels", "accept"},
    "classes": {"positive", "one_vs_rest", "background", "order", "merge", "accept"},
    "counts": set[str](),
}


class ChoiceError(Exception):
    """A choice that the form itself can refuse, at the field of this `name`."""

    def __init__(self, name: str, text: str) -> None:
        super().__init__(text)
        self.name = name


class Choices:
    """The texts of each field, by its name."""

    def __init__(self, texts: Mapping[str, Iterable[str]], uploads: Uploads) -> None:
        self._uploads = uploads
        self._texts = {
            name: kept
            for name, own in texts.items()
            if name in _KEYS and (kept := [x for x in own if name in TYPED or x.strip()])
        }

    def __getitem__(self, name: str) -> list[str]:
        return self._texts.get(name, [])

    def one(self, name: str) -> str | None:
        return next(iter(self[name]), None)

    def changed(self, **texts: Iterable[str]) -> Self:
        return type(self)(self._texts | {"go": []} | texts, self._uploads)

    def with_files(self, references: Sequence[str]) -> Self:
        """Take other data, and start afresh. Only a new version of a file keeps its choices."""
        if list(map(name_of, references)) == list(map(name_of, self["file"])):
            return self.changed(file=references, accept=[])
        return type(self)({"file": references, "source": ["data"]}, self._uploads)

    def applied_to(self, references: Sequence[str]) -> Self:
        """Take other data for the same analysis, without what was said of one file alone."""
        return self.changed(file=references, **dict.fromkeys(_OF_ONE_FILE, ()))

    def unused(self, command: str) -> list[str]:
        """Return the options that were chosen for another question, and that this one lacks."""
        return [x for x in OPTIONS if self[x] and x not in self.options(command)]

    @property
    def query(self) -> str:
        return urlencode(self._texts, doseq=True)

    def apart_from(self, names: Iterable[str]) -> list[tuple[str, str]]:
        """Return the choices that a form has no field for, and carries on to the next."""
        shown = {*names, "go"}
        return [(x, text) for x, own in self._texts.items() if x not in shown for text in own]

    def files(self, name: str = "file") -> list[str]:
        """Return the uploads in a field. Any other text there is never taken for a path."""
        if any(each not in self._uploads for each in self[name]):
            raise ChoiceError(name, "That file is not among the uploads. Choose it again.")
        return self[name]

    def source(self, command: str) -> str:
        """Return what this command is to be asked about, or "" if it takes no data."""
        takes, source = keywords_of(command), self.one("source")
        if "data" not in takes:
            return ""
        if self["file"]:
            source = source if source in ("counts", "matrix") and source in takes else "data"
            return "file of counts" if source == "counts" else source
        source = "pasted" if (source, command) == ("classes", "compare") else source
        is_matrix = source in ("classes", "pasted") and "matrix" in takes
        return str(source) if is_matrix else "counts" if "counts" in takes else "data"

    def options(self, command: str) -> list[str]:
        """Return the options that have a field in this command's form."""
        source = self.source(command)
        allowed = _OPTIONS_OF.get("matrix" if source == "pasted" else source)
        return [
            name
            for name, declared in OPTIONS.items()
            if name in keywords_of(command) and name in _KEYS
            if (
                name != "rows" or "costs" in keywords_of(command)
                if allowed is None
                else {name, declared.panel} & allowed
                or not (declared.of_data or name in _OF_CLASSES)
            )
        ]

    def flags(self, command: str) -> Flags:
        """Return the flags of the command that these choices stand for."""
        found: dict[str, bool | Sequence[str]] = dict(self._source_flags(command))
        for name in OPTIONS:
            # Passing over one that says how the cases were sampled would give a wrong answer.
            is_unfit = OPTIONS[name].elsewhere and name not in keywords_of(command)
            if self[name] and is_unfit and self.source(command) == "data":
                text = f"This question cannot allow for “{label_of(name)}”, which you chose before."
                raise ChoiceError(name, text)
        for name in filter(self.__getitem__, self.options(command)):
            texts = self.files(name) if name in FILE_OPTIONS else self[name]
            found[name] = texts if OPTIONS[name].placeholder else True
        return found

    def _source_flags(self, command: str) -> Iterator[tuple[str, Sequence[str]]]:
        source = self.source(command)
        if source == "data" and not self["file"]:
            raise ChoiceError("file", "This question needs a file with a row for each case.")
        if source and self["file"]:
            yield source.removeprefix("file of "), self.files()
        elif source == "counts" and (tables := self._tables(command)):
            yield "counts", tables
        elif source == "classes":
            size = self.class_count
            cells = [_count("cell", text) for text in _padded(self["cell"], size * size)]
            yield (
                "matrix",
                [";".join(",".join(cells[x : x + size]) for x in range(0, size**2, size))],
            )
            yield "rows", ["prediction"]
            names = enumerate(_padded(self["class_name"], size), 1)
            names_given = [name.strip() or f"Class {number}" for number, name in names]
            yield "labels", as_flag_texts("labels", names_given)
        elif source == "pasted":
            texts = [each for each in self["pasted"] if each.strip()]
            if not texts:
                raise ChoiceError("pasted", "Paste the rows of the matrix here.")
            several = command == "compare"
            texts = texts if several else texts[:1]
            yield (
                "matrix",
                [f"Test {n}:" * several + self._matrix(x) for n, x in enumerate(texts, 1)],
            )

    @property
    def class_count(self) -> int:
        given = self.one("classes") or ""
        return min(max(int(given), 2), MOST_CLASSES) if re.fullmatch("[0-9]{1,3}", given) else 3

    def tables(self, command: str) -> list[dict[str, str]]:
        """Return the name and the cells of each typed table. A comparison has two or more."""
        keys = "test_name", *CELLS
        rows = list(zip_longest(*(self[key] for key in keys), fillvalue=""))
        rows += [("",) * len(keys)] * ((2 if command == "compare" else 1) - len(rows))
        return [dict(zip(keys, row, strict=True)) for row in rows]

    def _tables(self, command: str) -> list[str]:
        tables = self.tables(command)[: None if command in OF_SEVERAL_TESTS else 1]
        typed = [x for x in tables if any(x[cell].strip() for cell in CELLS)]
        if not typed and not any(map(self.__getitem__, self.options(command))):
            raise ChoiceError("tp", "Type the four counts, or bring a file.")
        found = []
        for number, table in enumerate(typed, 1):
            counts = ",".join(f"{cell}={_count(cell, table[cell])}" for cell in CELLS)
            name = re.sub(r"[:=/\\~\x00-\x1f]", " ", table["test_name"]).strip() or f"Test {number}"
            found.append(f"{name}:{counts}" if typed[1:] else counts)
        return found

    def _matrix(self, text: str) -> str:
        """Return a pasted matrix for the flag: in one line if it is bare, or else as a file."""
        if re.fullmatch(r"[0-9\s,;\[\]]+", text):
            return ";".join(" ".join(x.split()) for x in text.splitlines() if x.strip())
        return self._uploads.add("matrix.txt", io.BytesIO(text.encode(errors="replace")))

    def with_settings(self, written: Mapping[str, Any]) -> tuple[Self, dict[str, str]]:
        """Return the choices of a settings file, and by field the names of the files that we lack.

        A path only picks the upload of the same name. Settings that name no data keep the present.
        """
        texts: dict[str, list[str]] = {x: self[x] for x in ("file", "source", *TYPED)}
        lacking, present = {}, [x for name in ("file", *FILE_OPTIONS) for x in self[name]]
        for name, value in written.items():
            given = [] if value is False else as_flag_texts(name, value)
            if name == "counts" and given and "=" in given[0]:
                texts |= _typed_tables(given)
            elif name == "matrix" and given and all(map(_BARE_MATRIX.fullmatch, given)):
                pasted = [x.rpartition(":")[2].replace(";", "\n") for x in given]
                texts |= {"file": [], "source": ["pasted"], "pasted": pasted}
            elif name in FILE_OPTIONS:
                field = "file" if name in _SOURCES else name
                found = [self._uploads.named(path, present) for path in given]
                texts[field] = [] if None in found else list(filter(None, found))
                texts |= {"source": [name]} if name in _SOURCES else {}
                if None in found:
                    lacking[field] = " and ".join(re.split(r"[/\\]", x)[-1] for x in given)
            else:
                texts[name] = given
        return type(self)(texts, self._uploads), lacking


def _typed_tables(counts: Sequence[str]) -> dict[str, list[str]]:
    cells = [dict(re.findall(r"([tf][pn])\s*=\s*(\w+)", each.lower())) for each in counts]
    found = {cell: [each.get(cell, "") for each in cells] for cell in CELLS}
    names = [each.rpartition(":")[0] for each in counts]
    return found | {"test_name": names, "file": [], "source": ["counts"]}


def _padded(texts: Sequence[str], size: int) -> list[str]:
    return [*texts, *[""] * size][:size]


def _count(name: str, text: str) -> str:
    if not _WHOLE_NUMBER.fullmatch(text.strip()):
        fault = f"“{text}” is not a whole number." if text.strip() else "A cell is empty."
        raise ChoiceError(name, f"{fault} Give the number of cases in each cell, or 0 for none.")
    return re.sub("[, ]", "", text.strip())


def command_line(command: str, flags: Flags) -> str:
    """Return the command that gives the same result, in a folder that has the files."""
    words = ["sensspec", command]
    for name, texts in flags.items():
        if isinstance(texts, bool):
            words.append(flag_of(name))
            continue
        for text in map(without_digests, texts) if name in FILE_OPTIONS else texts:
            words += [*([] if name == "data" else [flag_of(name)]), shell_quoted(text)]
    return " ".join(words)
