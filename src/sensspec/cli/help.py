"""The help screens, as plain text of 80 columns."""

import inspect
from collections.abc import Iterable, Iterator
from itertools import groupby
from textwrap import wrap

from sensspec.commands.declarations import APP_HELP, COMMANDS
from sensspec.errors import flag_of

_WIDTH = 80
_FILE = "A CSV, Excel, Parquet or JSON file of cases. Give it alone to see its columns."


def overview() -> str:
    """Return the list of commands, grouped by what people come to do."""
    lines = [
        "Usage: sensspec COMMAND [FILE] [OPTIONS]",
        "",
        "Judge classifiers and diagnostic tests by sensitivity and specificity.",
    ]
    for purpose in dict.fromkeys(command.purpose for command in COMMANDS.values()):
        own = ((name, x.help) for name, x in COMMANDS.items() if x.purpose == purpose)
        lines += ["", purpose, *_two_columns(own, 15)]
    others = {
        "sensspec app": APP_HELP,
        "sensspec help COMMAND": "Show a command's examples and main options.",
        "--version": "Show the version.",
        "--install-completion": "Let your shell complete commands and options.",
    }
    example = f"  sensspec report {COMMANDS['report'].examples[0]}"
    return "\n".join([*lines, "", "To begin", example, "", *_two_columns(others.items(), 25)])


def command_help(name: str, *, everything: bool) -> str:
    """Return a command's examples with its main options, or else every option by subject."""
    from sensspec.commands.settings import OF_COMMAND_LINE
    from sensspec.options import OPTIONS

    command = COMMANDS[name]
    parameters = inspect.signature(command.job).parameters

    def described(key: str) -> tuple[str, str]:
        declared = OPTIONS[key]
        if key == "data":
            return "FILE...", _FILE
        words = declared.help_in.get(name, declared.help)
        default = parameters[key].default if key in parameters and declared.placeholder else None
        suffix = f" Default: {default}." if everything and default is not None else ""
        return f"{flag_of(key)} {declared.placeholder or ''}".strip(), words + suffix

    lines = [f"Usage: sensspec {name}{' [FILE]' * ('data' in parameters)} [OPTIONS]", ""]
    lines += wrap(f"{command.help} {command.statuses}", _WIDTH)
    if not everything:
        lines += ["", "Examples", *(f"  sensspec {name} {each}" for each in command.examples)]
        main = [*map(described, command.main_options.split()), ("--help-all", "Show every option.")]
        return "\n".join([*lines, "", "Main options", *_two_columns(main, 24)])
    taken = [key for key in OPTIONS if key in parameters or key in OF_COMMAND_LINE]
    panels = list(dict.fromkeys(OPTIONS[key].panel for key in taken))
    taken.sort(key=lambda key: panels.index(OPTIONS[key].panel))
    for panel, keys in groupby(taken, lambda key: OPTIONS[key].panel):
        lines += ["", panel, *_two_columns(map(described, keys), 28)]
    ending = "An option with ... may be repeated. A share P may be written as 0.95 or 95%."
    return "\n".join([*lines, "", ending])


def _two_columns(pairs: Iterable[tuple[str, str]], indent: int) -> Iterator[str]:
    for term, words in pairs:
        first, *rest = wrap(words, _WIDTH - indent, break_on_hyphens=False)
        if len(term) + 3 > indent:
            yield f"  {term}"
            term = ""
        yield f"  {term:{indent - 2}}{first}"
        yield from (" " * indent + line for line in rest)
