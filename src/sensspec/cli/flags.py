"""Run a job as a command: its keywords become flags, and its result is printed and saved."""

import inspect
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from sensspec.cli.commands import BAD_INPUT, Command
from sensspec.counts.table import CELL_NAMES
from sensspec.errors import IncompleteCallError, InputError, command_line_wording, flag_of
from sensspec.jobs.result import exit_status, rendered, save_all
from sensspec.options import OPTIONS
from sensspec.output.saving import checked_format
from sensspec.output.text import escape_controls

_OUTPUT_FLAGS = ("json", "out", "plot", "safe")

_FILES = typer.Argument(
    metavar="FILE",
    help="CSV, workbook, Parquet, JSON or the like. Give it alone to see its columns.",
    show_default=False,
)


_CELL_FLAG = re.compile(r"--(tp|fp|fn|tn)(?:=(.*))?", re.IGNORECASE)
_PART_OF_COUNTS = re.compile(r"(?:tp|fp|fn|tn|none|[\d=,;])+", re.IGNORECASE)


class CommandWithCounts(TyperCommand):
    """A command that reads counts as people type them."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if any(map(_CELL_FLAG.fullmatch, args)) and any(x.name == "counts" for x in self.params):
            command = escape_controls(shlex.join(_with_cells_as_counts(args)))
            print(
                f"Error: The four counts go in one flag:\n\n  sensspec {self.name} {command}",
                file=sys.stderr,
            )
            raise typer.Exit(BAD_INPUT)
        return super().parse_args(ctx, _with_counts_joined(args))


def _with_counts_joined(args: Sequence[str]) -> list[str]:
    """Join the words into which a shell splits `--counts tp=1, fp=2, fn=3, tn=4`."""
    joined: list[str] = []
    for word in args:
        after_counts = joined[-2:-1] == ["--counts"] or "".join(joined[-1:]).startswith("--counts=")
        if after_counts and _PART_OF_COUNTS.fullmatch(word) and not os.path.exists(word):
            joined[-1] += f" {word}"
        else:
            joined.append(word)
    return joined


def _with_cells_as_counts(args: Sequence[str]) -> list[str]:
    """Rewrite flags such as `--tp 139` as `--counts`, with a capital N for a count not given."""
    counts, others, words = dict.fromkeys(CELL_NAMES, "N"), [], iter(args)
    for word in words:
        if found := _CELL_FLAG.fullmatch(word):
            counts[found[1].lower()] = found[2] or next(words, "N")
        else:
            others.append(word)
    return ["--counts", ",".join(map("=".join, counts.items())), *others]


def callback_of(command_name: str, command: Command) -> Callable[..., None]:
    """Build the Typer callback of a command, with a flag for each keyword of its job."""
    keywords = inspect.signature(command.job).parameters
    annotations: dict[str, Any] = {}
    if "data" in keywords:
        annotations["data"] = Annotated[list[str] | None, _FILES]
    for name, flag in sorted(
        OPTIONS.items(), key=lambda each: not each[1].is_basic_in(command_name)
    ):
        is_taken = name in keywords or name in _OUTPUT_FLAGS
        if name != "data" and (is_taken or flag.elsewhere):
            default = keywords[name].default if name in keywords and flag.placeholder else None
            words = flag.help_in.get(command_name, flag.help)
            declared = typer.Option(
                flag_of(name),
                metavar=flag.placeholder or " ",
                help=words if default is None else f"{words} Default: {default}.",
                rich_help_panel=None if flag.is_basic_in(command_name) else flag.panel,
                show_default=False,
                hidden=not is_taken,
            )
            kind = list[str] | None if flag.placeholder else bool | None
            annotations[name] = Annotated[kind, declared]

    def callback(**given: Any) -> None:
        raise typer.Exit(_run(command_name, command, given))

    callback.__annotations__ = annotations
    callback.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=each)
            for name, each in annotations.items()
        ]
    )
    return callback


def _run(command_name: str, command: Command, given: Mapping[str, Any]) -> int:
    """Parse the `given` flags, run the job, save and print its result, and return a status."""
    with command_line_wording():
        try:
            keywords: dict[str, Any] = {
                name: OPTIONS[name].value(name, value) for name, value in given.items() if value
            }
            as_json, out, plot, safe = (keywords.pop(name, None) for name in _OUTPUT_FLAGS)
            for name in keywords.keys() - inspect.signature(command.job).parameters:
                raise InputError(
                    f"{command_name} cannot take {flag_of(name)}. {OPTIONS[name].elsewhere}"
                )
            for path in out or ():  # before a long read, not after it
                checked_format(path, keywords.get("data", ()))
            result = command.job(**keywords)
            save_all(result, out or (), plot, safe=bool(safe))
            styled = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
            text = rendered(result, "json" if as_json else "styled" if styled else "plain")
        except IncompleteCallError as error:
            takes_it = error.source in inspect.signature(command.job).parameters
            name = command_name if takes_it else "report"
            rows_are_models = name in ("compare", "table") and error.source == "counts"
            added = () if rows_are_models else error.options
            start = " ".join(["  sensspec", name, *_quoted_arguments(given, error.source), *added])
            lines = map(escape_controls, [*error.lines, start])
            print("Error:", "\n".join(lines), file=sys.stderr)
            return BAD_INPUT
        except InputError as error:
            print(f"Error: {escape_controls(str(error))}", file=sys.stderr)
            return BAD_INPUT
    print(text.rstrip("\n"))
    return exit_status(result)


def _quoted_arguments(given: Mapping[str, Any], source: str) -> Iterator[str]:
    """Yield the `given` arguments again, quoted for a shell, with the files as this `source`."""
    flag = "" if source == "data" else f"{flag_of(source)} "
    yield from (flag + shlex.quote(path) for path in given["data"])
    for name, values in given.items():
        if values is True:
            yield flag_of(name)
        elif values and name != "data":
            yield from (f"{flag_of(name)} {shlex.quote(value)}" for value in values)
