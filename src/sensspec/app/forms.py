"""The fields of a form, from the declarations of its options, and the messages beside them."""

import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple
from urllib.parse import urlencode

from sensspec.app.choices import Choices
from sensspec.app.tasks import Message
from sensspec.commands.declarations import COMMANDS
from sensspec.commands.settings import FILE_OPTIONS
from sensspec.jobs.preview import Preview
from sensspec.options import OPTIONS, label_of
from sensspec.values.rules import split_rule

_PERIODS = "week", "month", "quarter", "year"
_EXAMPLE = re.compile(r"(?:such as|as in) (?:--[^.;]* or )?$")
_TO_REPLACE = re.compile(r"\b(?:NUMBER|COLUMN|COL|LABEL|NAME|TEXT|FILE)\b")
_COMMAND = re.compile(rf"\b([Uu]se) ({'|'.join(COMMANDS)})\b")
_LISTS = "Labels", "Reading the data"  # the panels in which a further value adds to the others
_ENCODINGS = {
    "cp1252": "Western European (Windows, Excel)",
    "cp1250": "Central European (Windows)",
    "cp1251": "Cyrillic (Windows)",
    "mac_roman": "Western European (older Macs)",
    "gb18030": "Chinese, simplified",
    "cp932": "Japanese",
    "cp949": "Korean",
}
_HINTS = {
    "P": "such as 10% or 0.1",
    "K/N": "such as 50/3330",
    "LOW,HIGH": "such as 0.9,1",
}


class Field(NamedTuple):
    """One option in a form, with its present `texts`.

    A list has `entries`: the words for each value. A list of labels gets them in the browser, as
    they depend on the columns that are chosen. A rule has a column, one of the `signs` and a value.
    """

    name: str
    label: str
    help: str
    kind: Literal["switch", "file", "list", "labels", "rule", "text"]
    texts: Sequence[str]
    repeats: bool
    hint: str
    entries: Mapping[str, str]
    may_be_typed: bool
    signs: Sequence[str]

    def parts(self, text: str) -> tuple[str, str, str]:
        """Split a rule into what its three inputs hold."""
        return split_rule(text, lambda: self.entries) or (text, "", "")


def fields_of(
    command: str, choices: Choices, previews: Sequence[Preview]
) -> tuple[list[Field], dict[str, list[Field]]]:
    """Return a form's main fields, and the others by the name of their panel."""
    names, source = choices.options(command), choices.source(command)
    main = COMMANDS[command].main_options.split()
    if source == "data":
        main = [*(x for x in main if x != "labels"), "missing"]
    elif source == "classes":
        main = [x for x in main if x not in ("positive", "prevalence")]
    elif (source, command) == ("counts", "report"):
        main += ["cost_fn", "cost_fp"]
    needed = [OPTIONS[x].needs for x in names if choices[x]] + ["id"] * (len(choices["file"]) > 1)
    needed += ["rows"] * bool(choices["costs"])
    main = [x for x in main if x != "rows" or source != "data"]
    chosen = (name for name in names if choices[name])  # nothing in use is out of sight
    main = [x for x in dict.fromkeys([*main, *chosen, *filter(None, needed)]) if x in names]
    more: dict[str, list[Field]] = {}
    for name in (each for each in names if each not in main):
        more.setdefault(OPTIONS[name].panel, []).append(_field(command, name, choices, previews))
    return [_field(command, name, choices, previews) for name in main], more


def _field(command: str, name: str, choices: Choices, previews: Sequence[Preview]) -> Field:
    declared = OPTIONS[name]
    placeholder = (declared.placeholder or "").removesuffix("...")
    columns = {column: column for each in previews for column in each.columns}
    default = inspect.signature(COMMANDS[command].job).parameters[name].default
    field = Field(
        name=name,
        label=label_of(name),
        help=declared.help_in.get(command, declared.help),
        kind="text",
        texts=choices[name],
        repeats=placeholder != (declared.placeholder or ""),
        hint=_HINTS.get(placeholder, "") if default is None else f"{default} (the default)",
        entries={},
        may_be_typed=False,
        signs=(),
    )
    if not placeholder or name in FILE_OPTIONS:
        return field._replace(kind="file" if placeholder else "switch")
    if name == "encoding":
        return field._replace(kind="list", entries=_ENCODINGS, may_be_typed=True)
    if declared.choices:
        return field._replace(kind="list", entries={each: each for each in declared.choices})
    if placeholder == "COL" and columns:
        periods = dict(_periods(previews)) if name in ("by", "slice") else {}
        return field._replace(kind="list", entries=columns | periods, may_be_typed=True)
    if placeholder == "LABEL" and columns:
        return field._replace(kind="labels", may_be_typed=True)
    if columns and (placeholder == "COL=TEXT" or (placeholder == "RULE" and declared.of_data)):
        signs = ("=",) if "=" in placeholder else (">=", ">", "<=", "<", "=", "!=")
        return field._replace(
            kind="rule", entries=columns, signs=signs[: 5 if name == "test" else 6]
        )
    return field


def _periods(previews: Sequence[Preview]) -> Iterator[tuple[str, str]]:
    for each in previews:
        for column in filter(each.has_dates, each.columns):
            yield from ((f"{column}:{unit}", f"{column}, by {unit}") for unit in _PERIODS)


class Fix(NamedTuple):
    """A button that makes these changes to the form as it then stands, and asks again."""

    words: str
    changes: Mapping[str, Sequence[str]]

    @property
    def query(self) -> str:
        return urlencode({x: own or [""] for x, own in self.changes.items()} | {"go": ["1"]}, True)


class Shown(NamedTuple):
    """A message in the form's words, at the field of this `name` if it has one."""

    name: str | None
    text: str
    fixes: Sequence[Fix] = ()


def in_words_of_form(message: Message, command: str, choices: Choices) -> Shown:
    """Call each option by its label, and offer each change that the message spells out.

    Options that it gives side by side are one change. An example is none, nor is a value that has a
    word in capitals to replace, or a fact that only the user knows.
    """
    fields, names, fixes = choices.options(command), list[str](), list[Fix]()
    longest_first = sorted(message.mentions, key=len, reverse=True)
    one = "|".join(rf"(?<![\w-]){re.escape(words)}(?![\w-])" for words in longest_first) or "(?!)"

    def worded(found: re.Match[str]) -> str:
        run = [message.mentions[words] for words in re.findall(one, found[0])]
        if codes := [str(value) for name, value in run if name == "accept" and value]:
            again = {"accept": [*choices["accept"], *codes]}
            fixes.append(Fix("The data are right: go ahead", again))
            return "the go-ahead below"
        names.extend(name for name, _ in run)
        is_example = _EXAMPLE.search(message.text[: found.start()])
        if not is_example and all(x in fields and _is_certain(x, y) for x, y in run):
            fixes.append(_fix(choices, run))
        labels = ((f"“{label_of(name)}”", value) for name, value in run)
        return " and ".join(x if y in (None, True) else f"{x} set to {y}" for x, y in labels)

    text = re.sub(f"(?:{one})(?: (?:{one}))*", worded, message.text)
    text = _COMMAND.sub(lambda x: f"{x[1]} the question “{COMMANDS[x[2]].question}”", text)
    text = re.sub(r"[;.] [Aa] shell needs the quotes", "", text)
    text = re.sub(r"\b(?:(G|W|A)|g|w|a)(?:ive|rite|dd) (“[^”]+”) set to", _set_to, text)
    quoted = (x for x in fields for own in choices[x] if f'"{own}"' in message.text)
    source = ("file",) if {"data", "counts", "matrix"} & {*names} else ()
    named = [x for x in names if x in fields]
    needed = (x for x in named if not choices[x] and x in (OPTIONS[y].needs for y in named))
    name = next(iter([*needed, *named, *quoted, *source]), None)
    useful = (x for x in fixes if any(choices[y] != own for y, own in x.changes.items()))
    return Shown(name, text, [*{x.words: x for x in useful}.values()])


def _set_to(found: re.Match[str]) -> str:
    return f"{'Set' if found[1] else 'set'} {found[2]} to"


def _is_certain(name: str, value: object) -> bool:
    is_open = value is None or _TO_REPLACE.search(str(value))
    return not (is_open or OPTIONS[name].is_fact or name in FILE_OPTIONS)


def _fix(choices: Choices, changes: Sequence[tuple[str, object]]) -> Fix:
    words, texts = [], dict[str, list[str]]()
    for name, value in changes:
        declared, label = OPTIONS[name], f"“{label_of(name)}”"
        adds = str(declared.placeholder).endswith("...") and declared.panel in _LISTS
        texts[name] = [*dict.fromkeys([*texts.get(name, choices[name] * adds), str(value)])]
        words.append(f"tick {label}" if value is True else f"set {label} to {value}")
    said = " and ".join(words)
    return Fix(said[0].upper() + said[1:], texts)
