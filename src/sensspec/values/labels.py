"""Labels, numerals and column names as users write them, and when two of them are the same."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple, Self, TypeAlias, cast

from sensspec.errors import InputError, option, quoted
from sensspec.values.tensors import scalar

# Class labels: how they are ordered, validated and merged.

Label: TypeAlias = str | int | float | bool

MOST_CLASSES = 10_000
SMALLEST_SAFE_GROUP = 10  # cases that must share a label or a group, for it to be safe to show
# A cell that holds a list of labels is encoded as text with this prefix and this separator, which
# no label contains.
LIST_OF_LABELS, BETWEEN_LABELS = "\x02", "\x03"


def label_order(label: Label | None) -> tuple[int, float | str]:
    """Return a sort key that puts numbers first, by value, then text, then the missing value."""
    if label is None:
        return 2, 0
    return (1, label) if isinstance(label, str) else (0, label)


def are_conventional(labels: Iterable[Label]) -> bool:
    """Return whether the labels are 0/1, -1/1 or false/true, so that 1 is the positive class."""
    found = set(labels)
    return found <= {0, 1} or found <= {-1, 1}


def as_labels(name: str, given: object) -> list[Label]:
    """Convert an option's value, one label or several, to a list of plain Python labels."""
    if given is None:
        return []
    given = scalar(given)
    several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    items = list(cast(Iterable[object], given)) if several else [given]
    labels: list[Label] = []
    for item in map(scalar, items):
        if not isinstance(item, Label) or item != item:
            raise InputError(f"{option(name)} holds {quoted(item)}. A label is text or a number.")
        labels.append(item)
    return labels


def merged_names(groups: Mapping[Label, Iterable[Label]]) -> dict[Label, Label]:
    """Invert `{new name: old labels}` to `{old label: new name}`, refusing an overlap."""
    if not isinstance(groups, Mapping):
        raise InputError(f"{option('merge')} maps each new name to a list of labels.")
    names: dict[Label, Label] = {}
    for given, members in groups.items():
        name = scalar(given)
        for member in as_labels("merge", members):
            if names.setdefault(member, name) != name:
                raise InputError(
                    f"{option('merge')} puts {quoted(member)} in both {quoted(names[member])} and "
                    f"{quoted(name)}. Give each label one group."
                )
    return names


def named_differently(truth: Collection[Label | None], called: Collection[Label | None]) -> bool:
    """Return whether the truth and the predictions seem to name the same classes differently.

    Every case, or every negative, would then count as an error. With only two labels in all the
    answer is no, unless one is text and one a number: they may be one misclassified case.
    """
    truths, calls = set(truth), set(called)
    if not truths & calls:
        kinds = {isinstance(label, str) for label in truths | calls}
        return len(truths | calls) > 2 or len(kinds) > 1
    return (truths, calls) in (({0, 1}, {-1, 1}), ({-1, 1}, {0, 1}))


def distinct_labels(labels: Iterable[Label]) -> list[Label]:
    """Validate a list of classes: no label twice, and no more than `MOST_CLASSES`."""
    names = as_labels("labels", labels)
    if repeated := [label for label, times in Counter(names).items() if times > 1]:
        raise InputError(f"The label {quoted(repeated[0])} is listed twice. List each class once.")
    if len(names) > MOST_CLASSES:
        raise InputError(f"{len(names):,} classes are too many. The limit is {MOST_CLASSES:,}.")
    return names


# Parse numbers in text, and decide which spellings of a label are the same label.

_NUMERAL = re.compile(
    r"(?P<sign>[+-]?)(?=[.,]?\d)"
    r"(?P<whole>\d*|[1-9]\d{0,2}(?P<gap>[.,'\u2019 \xa0\u202f])\d{3}(?:(?P=gap)\d{3})*)"
    r"(?:(?P<mark>[.,])(?P<decimals>\d*))?"
    r"(?:e(?P<exponent>[+-]?\d{1,4}))?(?P<percent>\s*%)?",
    re.IGNORECASE,
)
_WHOLE_NUMBER = re.compile(r"true|false|[+-]?(?:0|[1-9]\d*)(?:[.,]0*)?")
_INFINITY = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE | re.ASCII)
# Full-width forms and the minus sign; all of NFKC would also turn 10² into 102.
_AS_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x2212: ord("-")}
_OTHER_MARK = {".": ",", ",": "."}
_TRUTH_VALUES = {"true": 1, "false": 0}
_LONGEST_NUMERAL = 1_000
MISSING_TEXTS = ("", "na", "n/a", "#n/a", "nan", "null")


class Numeral(NamedTuple):
    """A parsed number, and the decimal `mark` that its text shows or implies (else "").

    It is `unsure` when that mark could also be a thousands separator, as in `1,234` and `1.234`.
    """

    value: int | float
    mark: str = ""
    unsure: bool = False


def read_numeral(text: str) -> Numeral | None:
    """Parse a number in any usual notation, or return None if `text` is not one."""
    text = (text if text.isascii() else text.translate(_AS_ASCII)).strip()
    if _INFINITY.fullmatch(text):
        return Numeral(float(text))
    found = _NUMERAL.fullmatch(text) if len(text) <= _LONGEST_NUMERAL else None
    if not found:
        return None
    sign, whole, gap, mark, decimals, exponent, percent = found.groups("")
    if gap:
        if gap == mark:
            return None
        whole = whole.replace(gap, "")
    shown = mark or _OTHER_MARK.get(gap, "")
    if not (mark or exponent or percent):
        return Numeral(int(sign + whole), shown)
    # Shifting the exponent, unlike dividing by 100, makes 95% the same float as 0.95.
    power = int(exponent or 0) - 2 * bool(percent)
    unsure = len(decimals) == 3 and 1 <= len(whole) <= 3 and whole[0] != "0" and not exponent
    return Numeral(float(f"{sign}{whole}.{decimals}e{power}"), shown, unsure)


def parse_number(text: str) -> int | float:
    """Parse a number that is typed as an option, raising `ValueError` if it is ambiguous or none.

    >>> parse_number("95%"), parse_number("1e-3"), parse_number("12")
    (0.95, 0.001, 12)
    """
    numeral = read_numeral(text)
    if numeral is None:
        raise ValueError(f"{quoted(text)} is not a number.")
    if numeral.unsure and numeral.mark == ",":
        raise ValueError(f"The comma in {quoted(text)} could mean thousands or decimals.")
    return numeral.value


def normalized(label: Label) -> Label:
    """Normalise a label, so that its different spellings compare equal.

    >>> normalized("POOR "), normalized("1.0"), normalized("true")
    ('poor', 1, 1)
    """
    if isinstance(label, str):
        try:
            number = parse_number(label)
        except ValueError:
            text = normalized_text(label)
            return _TRUTH_VALUES.get(text, text)
        if number in (float("inf"), float("-inf")):
            return normalized_text(label)  # as a label, "Inf" is more likely short for "infected"
        label = number
    return int(label) if not isinstance(label, float) or label.is_integer() else label


def normalized_text(text: str) -> str:
    """Normalise the letter case, outer spaces and Unicode form of text."""
    if text.isascii():
        return text.lower().strip()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).strip()


class SpellingVariants(NamedTuple):
    """Sets of spellings that are `merged` as one value, and `doubtful` sets that may be one."""

    merged: list[list[str]]
    doubtful: list[list[str]]


def spelling_key(text: str, *, two_values: bool) -> str:
    """Return a key that two spellings share only if they are surely one value.

    `1.10` and `01` may be other codes than `1.1` and `1`. `A` and `a` may be two letters, except
    in a column of `two_values`, such as Y and N.

    >>> [spelling_key(x, two_values=False) for x in ("North ", "1.0", "1.10", "A")]
    ['north', '1', '1.10', 'A']
    """
    folded = normalized_text(text)
    if len(folded) == 1 and folded.isalpha() and not two_values:
        return unicodedata.normalize("NFC", text.strip())
    return str(normalized(folded)) if _WHOLE_NUMBER.fullmatch(folded) else folded


def alike_spellings(texts: Iterable[str]) -> SpellingVariants:
    """Find the texts that differ only in spelling, by the rule of `spelling_key`."""
    firsts: dict[str, str] = {}
    similar: dict[str, dict[str, None]] = {}
    for text in texts:
        if (first := firsts.setdefault(key := _similarity_key(text), text)) != text:
            similar.setdefault(key, {first: None})[text] = None
    found, two_values = SpellingVariants([], []), has_two_values(firsts)
    for spellings in similar.values():
        same: dict[str, list[str]] = {}
        for text in spellings:
            same.setdefault(spelling_key(text, two_values=two_values), []).append(text)
        found.merged.extend(each for each in same.values() if len(each) > 1)
        found.doubtful.extend([[each[0] for each in same.values()]] if len(same) > 1 else [])
    return found


def has_two_values(texts: Iterable[str]) -> bool:
    """Return whether the texts hold exactly two values, ignoring spelling and missing values."""
    keys: set[str] = set()
    for text in texts:
        keys |= set() if marks_missing(text) else {_similarity_key(text)}
        if len(keys) > 2:
            break
    return len(keys) == 2


def _similarity_key(text: str) -> str:
    """Normalise text much as `normalized` does, but fast enough for a million cluster names."""
    text = normalized_text(text).removesuffix(".")
    if text[:1] not in "0123456789+-." or (text.isdigit() and text[0] != "0"):
        return text
    return str(normalized(text)) if _NUMERAL.fullmatch(text) else text


def marks_missing(text: str) -> bool:
    """Return whether text stands for a missing value, as "" and "NA" do."""
    return normalized_text(text) in MISSING_TEXTS


# Display names, which the user gives for columns with the `name` option.


class DisplayName(str):
    """A display name that compares and hashes as its `column`, which JSON and CSV also show.

    >>> name = DisplayName("C-reactive protein", "crp")
    >>> print(name, {name: 1}["crp"])
    C-reactive protein 1
    """

    column: str

    def __new__(cls, words: str, column: str) -> Self:
        made = super().__new__(cls, words)
        made.column = column
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        return DisplayName, (str.__str__(self), self.column)

    def __str__(self) -> str:
        return self

    def __repr__(self) -> str:
        return repr(self.column)

    def __eq__(self, other: object) -> bool:
        return bool(self.column == unnamed(other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.column)


def unnamed(value: Any) -> Any:
    """Return the column behind a display name. Any other value is returned as it is."""
    return value.column if isinstance(value, DisplayName) else value


_SIGNS = {">=": "≥", "<=": "≤", "!=": "≠", "==": "="}
_UNIT = re.compile(r"(.+), ([^\s,]{1,6}|mm Hg|[^,]*[/%°][^,]*)")


def name_and_unit(name: str) -> tuple[str, str]:
    """Split a display name at its last comma, if what follows looks like a unit.

    >>> name_and_unit("CRP, mg/L"), name_and_unit("CRP, high-sensitivity")
    (('CRP', 'mg/L'), ('CRP, high-sensitivity', ''))
    """
    found = _UNIT.fullmatch(name)
    return (found[1], found[2]) if found else (str.__str__(name), "")


def rule_in_words(name: str, sign: str, value: str) -> str:
    """Write a rule with its proper sign, and with any unit of the name after the value.

    >>> rule_in_words("CRP, mg/L", ">=", "10"), rule_in_words("HbA1c, %", "<", "6.5")
    ('CRP ≥ 10 mg/L', 'HbA1c < 6.5%')
    """
    words, unit = name_and_unit(name) if value[-1:].isdigit() else (name, "")
    gap = (
        "" if unit in ("", "%", "°") else " \N{MULTIPLICATION SIGN} " if unit[0].isdigit() else " "
    )
    return f"{words} {_SIGNS.get(sign, sign)} {value}{gap}{unit}"


def without_unit(name: str) -> str:
    """Return a display name without its unit. The name of a column or a group stays as it is."""
    return name_and_unit(name)[0] if isinstance(name, DisplayName) else name


def _display_name(column: str, names: Mapping[str, str] | None) -> str | None:
    """Look up a column in `names`, ignoring letter case and outer spaces."""
    key = normalized_text(column)
    return next((words for x, words in (names or {}).items() if normalized_text(x) == key), None)


def named(key: Any, column: str, names: Mapping[str, str] | None) -> Any:
    """Give a result's `key` its display name from `names`, if it has one.

    The key may have an entry of its own. Or it may start with the name of `column`, as "crp>=20"
    does, and then that part is replaced.
    """
    if not isinstance(key, str) or not names:
        return key
    if words := _display_name(key, names):
        return DisplayName(words, key)
    if not ((words := _display_name(column, names)) and key.startswith(column)):
        return key
    rest = key.removeprefix(column)
    rule = re.fullmatch(r"\s*([<>=]=?|[≤≥])\s*(.+)", rest)
    return DisplayName(rule_in_words(words, *rule.groups()) if rule else words + rest, key)
