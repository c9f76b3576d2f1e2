"""Errors and warnings, and the helpers that word them for the command line or for Python."""

import difflib
import json
import re
import shlex
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TypeAlias

Mentions: TypeAlias = dict[str, tuple[str, object]]  # each option's name and value, by its wording
_ON_COMMAND_LINE: ContextVar[Mentions | None] = ContextVar("on_command_line", default=None)
_LONGEST_QUOTE, _MOST_STOPS = 150, 3


class InputError(ValueError):
    """Input that cannot be used. The message gives the fault, the value and the fix."""


class IncompleteCallError(InputError):
    """A call that names too few columns.

    `lines` describe the columns that the data have, and `options` are those to add to the call. If
    the data are no rows of cases, `source` is the option under which to give them.
    """

    def __init__(self, lines: Sequence[str], options: Sequence[str], source: str = "data") -> None:
        moved = [] if source == "data" else [f"{source}= in place of data="]
        super().__init__("\n".join([*lines, f"  {', '.join([*moved, *options])}"]))
        self.lines, self.options, self.source = lines, options, source


@dataclass(frozen=True)
class Notice:
    """A warning that travels with a result: a `code` for programs and a `message` for people.

    A warning that changes how the finding should be read also has a `headline`, a sentence that is
    appended to the finding.
    """

    code: str
    message: str
    headline: str = field(default="", repr=False, compare=False)

    def about(self, subject: str) -> "Notice":
        """Return this warning prefixed with the model, class or file that it concerns."""
        headline = self.headline and f"{subject}: {self.headline}"
        return replace(self, message=f"{subject}: {self.message}", headline=headline)


class Stop(Notice):
    """A warning that the input may mean something else. It ends the job unless it is accepted."""


class Bias(Notice):
    """A warning that a verdict may rest on a bias. It prevents a pass unless it is accepted."""


def stop_unless_accepted(warnings: Iterable[Notice], accepted: Collection[str]) -> None:
    """Raise `InputError` if any `Stop` has a code that is not in `accepted`.

    All of them are refused at once, so that following the advice leads to no second refusal.
    """
    stops = [x for x in dict.fromkeys(warnings) if isinstance(x, Stop) and x.code not in accepted]
    if stops:
        messages = " ".join(each.message for each in stops[:_MOST_STOPS])
        raise InputError(
            f"{messages} If you have looked and the input is right as it stands, give "
            f"{accept_option(stops)}."
        )


def unaccepted_biases(warnings: Iterable[Notice], accepted: Collection[str]) -> list[Notice]:
    return [each for each in warnings if isinstance(each, Bias) and each.code not in accepted]


def accept_option(warnings: Iterable[Notice]) -> str:
    """Return the `accept` option, as the user would type it, that accepts these warnings."""
    codes = list(dict.fromkeys(each.code for each in warnings))
    return option("accept", codes if len(codes) > 1 else codes[0])


def warnings_by_subject(warnings: Iterable[tuple[str, Notice]]) -> Iterator[Notice]:
    """Prefix each warning with its subject, such as a model's name.

    A code that three or more subjects share is given in full only once, with a list of the others.
    """
    kinds: dict[str, list[tuple[str, Notice]]] = {}
    for subject, warning in warnings:
        kinds.setdefault(warning.code, []).append((subject, warning))
    for (subject, first), *others in kinds.values():
        if len(others) < 2:
            yield from (warning.about(name) for name, warning in [(subject, first), *others])
            continue
        same = f"The same warning holds for {listed(dict.fromkeys(name for name, _ in others))}."
        marked = {name: x.headline for name, x in [(subject, first), *others] if x.headline}
        headline = f"{listed(marked, most=3)}: {next(iter(marked.values()))}" if marked else ""
        yield replace(first, message=f"{subject}: {first.message} {same}", headline=headline)


@contextmanager
def command_line_wording() -> Iterator[None]:
    """Make `option` write flags instead of keywords, inside this context."""
    token = _ON_COMMAND_LINE.set({})
    try:
        yield
    finally:
        _ON_COMMAND_LINE.reset(token)


def mentioned_options() -> Mentions:
    """Return the flags that `option` has written, by which a form finds a message's fields."""
    return _ON_COMMAND_LINE.get() or {}


def option(name: str, value: object = None, *, typed: object = None) -> str:
    """Format an option as the user would type it: `--positive Poor` or `positive="Poor"`.

    `typed` is the flag's text, where that differs from the keyword's value.
    """
    if (mentions := _ON_COMMAND_LINE.get()) is None:
        return f"{name}=" if value is None else f"{name}={quoted(value)}"
    value = typed or value
    if isinstance(value, list) and name != "data":
        return " ".join(option(name, each) for each in value)
    text = "FILE" if name == "data" else flag_of(name)
    if not (name == "data" or value is None or value is True):
        text += f" {shell_quoted(_abbreviated(str(value)))}"
    mentions[text] = name, value
    return text


def shell_quoted(text: str) -> str:
    """Quote an argument for a shell: in double quotes if that is safe, as Windows needs those.

    >>> print(shell_quoted("age>=18"), shell_quoted("a.csv"))
    "age>=18" a.csv
    """
    if shlex.quote(text) == text:
        return text
    if is_windows():
        return '"' + text.replace('"', '""') + '"'
    return shlex.quote(text) if re.search(r'["$`\\!]', text) else f'"{text}"'


def is_windows() -> bool:
    return sys.platform == "win32"


def flag_of(name: str) -> str:
    """Return the command-line flag for a keyword."""
    return "--truth-file" if name == "truth_data" else "--" + name.replace("_", "-")


def quoted(value: object) -> str:
    """Format a user's value for a message: text in quotes, with control characters escaped."""
    return (
        json.dumps(_abbreviated(value), ensure_ascii=False)
        if isinstance(value, str)
        else str(value)
    )


def listed(items: Iterable[str], *, most: int = 8, last: str = "and") -> str:
    """Join items as "a, b and c". Those past the first `most` are only counted: "and 3 more"."""
    rest = iter(items)
    words = list(islice(rest, most))
    if more := sum(1 for _ in rest):
        words.append(f"{more:,} more")
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def suggestion(typed: str, known: Iterable[str]) -> str:
    """Return " Did you mean ...?" with the closest known name, or "" if none is close."""
    folded = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(typed.casefold(), folded, n=1)
    return f" Did you mean {quoted(folded[nearest[0]])}?" if nearest else ""


def _abbreviated(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:40]}...{text[-20:]}"


def counted(count: int, noun: str) -> str:
    """Format a count with its noun in the singular or plural: "1 case", "2 classes"."""
    plural = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{'' if count == 1 else plural}"
