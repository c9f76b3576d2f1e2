"""What a worker does for the app. Paths are references to uploads, in its working folder."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, wraps
from typing import Any, NamedTuple, ParamSpec, TypeAlias, TypeVar

import sensspec
from sensspec.app.uploads import without_digests
from sensspec.commands.declarations import COMMANDS
from sensspec.commands.settings import FILE_OPTIONS, settings_text
from sensspec.errors import (
    IncompleteCallError,
    InputError,
    Mentions,
    command_line_wording,
    mentioned_options,
)
from sensspec.jobs import preview
from sensspec.jobs.result import Result, as_bytes, figure_kinds
from sensspec.options import OPTIONS

Flags: TypeAlias = Mapping[str, bool | Sequence[str]]
_P = ParamSpec("_P")
_T = TypeVar("_T")


class Message(NamedTuple):
    """An error or a warning as the command words it, and the options that it mentions."""

    text: str
    mentions: Mentions

    @classmethod
    def of(cls, text: str) -> "Message":
        """Return a message that was worded in the present context."""
        own: Mentions = {
            words: (name, value if value is None or value is True else str(value))
            for words, (name, value) in mentioned_options().items()
            if words in text
        }
        return cls(without_digests(text), own)


class Answer(NamedTuple):
    """A result's page, its kinds of figure, and the warnings that advise on an option."""

    page: bytes
    figures: list[str]
    advice: list[Message]


def _or_message(task: Callable[_P, _T]) -> Callable[_P, _T | Message]:
    """Make a task return the message of an error in its input."""

    @wraps(task)
    def guarded(*given: _P.args, **named: _P.kwargs) -> _T | Message:
        with command_line_wording():
            try:
                return task(*given, **named)
            except InputError as error:
                is_long = isinstance(error, IncompleteCallError)  # the form lists the columns
                return Message.of(str(error).splitlines()[0] if is_long else str(error))

    return guarded


def warm_up() -> None:
    sensspec.report(sensspec.TwoByTwo(tp=1, fp=1, fn=1, tn=1)).to_html()


def _keywords(flags: Flags) -> dict[str, Any]:
    return {name: OPTIONS[name].value(name, given) for name, given in flags.items()}


@lru_cache(maxsize=1)
def _result(command: str, flags: str) -> Result:
    """Run a job. The latest result is kept, as its downloads are likely to follow."""
    return COMMANDS[command].job(**_keywords(json.loads(flags)))


@_or_message
def answer(command: str, flags: Flags) -> Answer:
    _result.cache_clear()
    result = _result(command, json.dumps(flags))
    warnings = (Message.of(each.message) for each in result.warnings)
    return Answer(
        as_bytes(result, "html"), figure_kinds(result), [x for x in warnings if x.mentions]
    )


@_or_message
def download(command: str, flags: Flags, ending: str, figure: str | None) -> bytes:
    if ending != "toml":
        return as_bytes(_result(command, json.dumps(flags)), ending, figure)
    named = {
        name: list(map(without_digests, texts))
        for name, texts in flags.items()
        if name in FILE_OPTIONS and not isinstance(texts, bool)
    }
    return settings_text(_keywords({**flags, **named}), "settings.toml", command).encode()


@_or_message
def first_rows(path: str, sheet: str | None, encoding: str | None) -> preview.Preview:
    return preview.preview(path, sheet, encoding)


@_or_message
def labels(path: str, column: str, sheet: str | None, encoding: str | None) -> list[str]:
    return preview.labels_in(path, column, sheet, encoding)


@_or_message
def sheets(path: str) -> list[str]:
    return preview.sheets_of(path)
