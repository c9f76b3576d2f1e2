"""Which typed labels are one label, and what it is called."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from sensspec.data.request import Naming
from sensspec.errors import Notice, listed, option, quoted
from sensspec.values.labels import Label
from sensspec.values.spelling import fold, marks_missing

_PLAIN_NUMBER = re.compile(r"(?:true|false|[+-]?(?:0|[1-9]\d*)(?:[.,]0*)?)\s*", re.IGNORECASE)


class Spellings:
    """A label that the user named is never a missing value, and those listed apart stay apart."""

    def __init__(self, naming: Naming) -> None:
        self._named = set(map(fold, naming.named))
        alike = Counter(map(fold, set(naming.labels)))
        self._apart = {key for key, count in alike.items() if count > 1}
        self._listed = {_composed(str(label)): label for label in naming.labels}
        self._listed |= {str(label): label for label in naming.labels}

    def key(self, text: str) -> Label | None:
        """What is the same for all spellings of a label; `None` for a missing value."""
        key = fold(text)
        if key in self._apart:
            return self._listed.get(text.strip(), self._listed.get(_composed(text), text.strip()))
        return None if marks_missing(text) and key not in self._named else key

    def is_named(self, text: str) -> bool:
        return fold(text) in self._named

    def settle(
        self, columns: Iterable[Mapping[str, int]]
    ) -> tuple[dict[Label | None, Label | None], tuple[Notice, ...]]:
        """The label for each key, given the rows of each spelling in each column."""
        spellings: defaultdict[Label, Counter[str]] = defaultdict(Counter)
        merged: defaultdict[Label, set[str]] = defaultdict(set)
        for column in columns:
            here = defaultdict(set)
            for text, rows in column.items():
                if (key := self.key(text)) is not None:
                    spellings[key][text.strip()] += rows
                    here[key].add(text)
            for key, texts in here.items():
                # `1.0` is `1` without saying; `1.10` and `1.1` might have been two codes.
                if len(texts) > 1 and not all(map(_PLAIN_NUMBER.fullmatch, texts)):
                    merged[key] |= texts
        labels: dict[Label | None, Label | None] = {None: None}
        for key, counts in spellings.items():
            labels[key] = key
            if isinstance(key, str) and fold(key) not in self._apart:
                labels[key] = min(counts, key=lambda text: (-counts[text], text))
                if len(counts) > 1:
                    merged[key] |= counts.keys()
        return labels, _notices({labels[key]: texts for key, texts in merged.items()})


def _notices(merged: Mapping[Label | None, set[str]]) -> tuple[Notice, ...]:
    if not merged:
        return ()
    readings = sorted(
        f"{listed(map(quoted, sorted(texts - {str(label)})))} as {quoted(label)}"
        for label, texts in merged.items()
    )
    message = (
        f"Labels that differ only in spelling were merged, reading {listed(readings)}. "
        f"To keep labels apart, list them in {option('labels')}."
    )
    return (Notice("labels_merged", message),)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())
