"""Which typed labels are one label, and what it is called."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from sensspec.data.request import Naming
from sensspec.errors import Notice, Stop, listed, option, quoted
from sensspec.values.labels import Label, fold, marks_missing, spelling_key

_MOST_IN_ADVICE = 12
_MANY_CLASSES = 100  # so many are a model's vocabulary, which nobody types by hand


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
        doubtful: dict[Label, set[str]] = {}
        mixed: list[dict[Label, set[str]]] = []
        for column in columns:
            here = defaultdict(set)
            for text, rows in column.items():
                if (key := self.key(text)) is not None:
                    spellings[key][text.strip()] += rows
                    here[key].add(text)
            for key, texts in here.items():
                if len({spelling_key(text, two_values=len(here) == 2) for text in texts}) > 1:
                    doubtful[key] = texts
                if len(texts) > 1 and (isinstance(key, str) or key in doubtful):
                    merged[key] |= texts
            stripped = {key: set(map(_composed, texts)) for key, texts in here.items()}
            for earlier in mixed if len(here) > 2 else ():
                doubtful |= _told_apart_in_both(earlier, stripped)
            mixed.append(stripped)
        labels: dict[Label | None, Label | None] = {None: None}
        for key, counts in spellings.items():
            labels[key] = key
            if isinstance(key, str) and fold(key) not in self._apart:
                labels[key] = min(counts, key=lambda text: (-counts[text], text))
                if len(counts) > 1:
                    merged[key] |= counts.keys()
        if doubtful:
            return labels, (_may_be_classes(doubtful, spellings),)
        return labels, _notices({labels[key]: texts for key, texts in merged.items()})


def _told_apart_in_both(
    first: Mapping[Label, set[str]], second: Mapping[Label, set[str]]
) -> dict[Label, set[str]]:
    """Find the spellings that two columns seem to use for different classes."""
    keys = first.keys() & second.keys()
    fractions = [key for key in keys if isinstance(key, float)]
    found: dict[Label, set[str]] = {}
    if any(first[key] == second[key] for key in fractions):  # so 1.10 is not just another format
        found |= {x: first[x] | second[x] for x in fractions if first[x] != second[x]}
    for key in keys:
        # Co and CO are two substances, and a model's Cardigan and cardigan two classes.
        may_be_codes = isinstance(key, str) and (len(key) == 2 or len(keys) >= _MANY_CLASSES)
        if may_be_codes and key != "no" and len(shared := first[key] & second[key]) > 1:
            found[key] = shared
    return found


def _may_be_classes(
    doubtful: Mapping[Label, set[str]], spellings: Mapping[Label, Counter[str]]
) -> Notice:
    sets = sorted(listed(map(quoted, sorted(texts))) for texts in doubtful.values())
    every = sorted(
        text
        for key, texts in spellings.items()
        for text in (texts if key in doubtful else [texts.most_common(1)[0][0]])
    )
    example = every if len(every) <= _MOST_IN_ADVICE else None
    return Stop(
        "labels_merged",
        f"These labels may be different classes, though they differ only in spelling: "
        f"{'; '.join(sets[:3])}. To keep them apart, list every class with "
        f"{option('labels', example, typed=example and ','.join(example))}. Otherwise they are "
        "read as one class.",
    )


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
