"""Run a job as a command: its keywords become flags, and its result is printed and saved."""

import inspect
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, cast

import typer

from sensspec.cli.arguments import with_wildcards_expanded
from sensspec.commands.declarations import BAD_INPUT, COMMANDS
from sensspec.commands.settings import (
    OF_COMMAND_LINE,
    check_gate_can_be_saved,
    gate_of,
    keywords_of,
    read_settings,
    settings_text,
)
from sensspec.errors import (
    IncompleteCallError,
    InputError,
    command_line_wording,
    flag_of,
    listed,
    shell_quoted,
)
from sensspec.jobs.result import Result, exit_status, rendered, save_all
from sensspec.options import OPTIONS
from sensspec.output.saving import FORMATS, checked_format, write_all
from sensspec.output.text import escape_controls
from sensspec.progress import showing


def callback_of(command_name: str) -> Callable[..., None]:
    """Build the Typer callback of a command, with a flag for each keyword of its job."""
    keywords = keywords_of(command_name)
    annotations: dict[str, Any] = {}
    if "data" in keywords:
        annotations["data"] = Annotated[list[str] | None, typer.Argument(metavar="FILE")]
    for name, flag in OPTIONS.items():
        is_taken = name in keywords or name in OF_COMMAND_LINE
        if name != "data" and (is_taken or flag.elsewhere):
            declared = typer.Option(flag_of(name), help=flag.help, hidden=not is_taken)
            kind = list[str] | None if flag.placeholder else bool | None
            annotations[name] = Annotated[kind, declared]

    def callback(**given: Any) -> None:
        raise typer.Exit(_run(command_name, given))

    callback.__annotations__ = annotations
    callback.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=each)
            for name, each in annotations.items()
        ]
    )
    return callback


def _run(command_name: str, given: Mapping[str, Any]) -> int:
    """Parse the `given` flags, run the job, save and print its result, and return a status."""
    with command_line_wording():
        try:
            keywords: dict[str, Any] = {
                name: OPTIONS[name].value(name, value) for name, value in given.items() if value
            }
            with showing(lambda: "Calculating"):
                result, as_json, note = _run_and_save(command_name, keywords)
                styled = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
                kind = "json" if as_json else "styled" if styled else "plain"
                text = rendered(result, kind, encoding=sys.stdout.encoding or "utf-8")
        except IncompleteCallError as error:
            takes_it = error.source in keywords_of(command_name)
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
    if note:
        print(note, file=sys.stderr)
    return exit_status(result)


def _run_and_save(command_name: str, flags: dict[str, Any]) -> tuple[Result, bool, str | None]:
    """Run a job on the flags and any settings file, and save it.

    Also return whether JSON is wanted, and any note on what was or was not saved.
    """
    config, as_json, out, plot, safe = (flags.pop(name, None) for name in OF_COMMAND_LINE)
    if "data" in flags:
        flags["data"] = with_wildcards_expanded(flags["data"])
    keywords = flags if config is None else read_settings(config, command_name) | flags
    for name in keywords.keys() - keywords_of(command_name):
        raise InputError(f"{command_name} cannot take {flag_of(name)}. {OPTIONS[name].elsewhere}")
    data = keywords.get("data", [])
    inputs = [*(data if isinstance(data, list) else []), *filter(None, [config])]
    kinds = {path: checked_format(path, inputs, (*FORMATS, "toml")) for path in out or ()}
    settings = [path for path, kind in kinds.items() if kind == "toml"]
    if settings and command_name == "threshold":
        check_gate_can_be_saved(keywords)
    result = COMMANDS[command_name].job(**keywords)
    with showing(lambda: "Calculating and saving"):
        save_all(result, [path for path in kinds if path not in settings], plot, safe=bool(safe))
    if settings and command_name == "threshold":
        from sensspec.jobs.threshold.result import advised_thresholds

        if (thresholds := advised_thresholds(cast(Any, result))) is None:
            names = escape_controls(listed(settings))
            note = f"Not saved: {names}, as no threshold meets the requirements."
            return result, bool(as_json), note
        keywords, command_name = gate_of(keywords, thresholds), "check"
    write_all({path: settings_text(keywords, path, command_name).encode() for path in settings})
    is_watched = kinds and not plot and sys.stderr.isatty()  # a plot may add to a file's name
    return result, bool(as_json), f"Saved {escape_controls(listed(kinds))}." if is_watched else None


def _quoted_arguments(given: Mapping[str, Any], source: str) -> Iterator[str]:
    """Yield the `given` arguments again, quoted for a shell, with the files as this `source`."""
    flag = "" if source == "data" else f"{flag_of(source)} "
    yield from (flag + shell_quoted(path) for path in given["data"] or ())
    for name, values in given.items():
        if values is True:
            yield flag_of(name)
        elif values and name != "data":
            yield from (f"{flag_of(name)} {shell_quoted(value)}" for value in values)
