"""The `sensspec` command. NumPy is not imported until `main` has prepared the process."""

import sys
import traceback
from collections.abc import Iterable
from typing import Annotated

import typer

from sensspec.cli import process
from sensspec.cli.commands import BAD_INPUT, COMMANDS, INTERNAL_ERROR
from sensspec.cli.process import NonRaisingStream
from sensspec.version import __version__


def main() -> None:
    """Run the command line and exit with its status.

    Python and Click both end a crash with status 1, which would read as a failed check, so a crash
    gets a status of its own.
    """
    process.prepare()
    out, err = sys.stdout, sys.stderr = (
        NonRaisingStream.of(sys.stdout),
        NonRaisingStream.of(sys.stderr),
    )
    status: str | int | None = 0
    try:
        build_app(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="sensspec")
    except SystemExit as stop:
        status = stop.code
    except Exception:
        traceback.print_exc()
        status = INTERNAL_ERROR
    out.flush()
    if error := out.error:
        print(f"Error: Cannot write to standard output: {error.strerror}.", file=err)
        status = BAD_INPUT
    process.finish()
    sys.exit(status)


def build_app(chosen: str | None = None) -> typer.Typer:
    """Build the Typer app: with only the `chosen` command if it is one, which starts faster."""
    from sensspec.cli.flags import CommandWithCounts, callback_of

    app = typer.Typer(
        help="Judge classifiers and diagnostic tests by sensitivity and specificity.",
        epilog=_examples_help([f"report {COMMANDS['report'].examples[0]}", "threshold --help"]),
        no_args_is_help=True,
        rich_markup_mode="rich",
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_global_options)
    for name in [chosen] if chosen in COMMANDS else COMMANDS:
        command = COMMANDS[name]
        examples = _examples_help(f"{name} {each}" for each in command.examples)
        opening = f"{command.help}\n\n{examples}"
        register = app.command(name, cls=CommandWithCounts, help=opening, short_help=command.help)
        register(callback_of(name, command))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"sensspec {__version__}")
        raise typer.Exit


def _global_options(
    version: Annotated[
        bool,
        typer.Option("--version", metavar=" ", callback=_show_version, help="Show the version."),
    ] = False,
) -> None:
    pass


def _examples_help(examples: Iterable[str]) -> str:
    return "\n\n".join(["[bold]Examples[/bold]", *(f"sensspec {each}" for each in examples)])
