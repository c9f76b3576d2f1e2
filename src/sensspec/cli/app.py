"""The `sensspec` command. NumPy is not imported until `main` has prepared the process."""

import sys
import traceback
from collections.abc import Iterable
from typing import Annotated

import typer

from sensspec.cli import process
from sensspec.cli.commands import BAD_INPUT, COMMANDS, OWN_FAULT
from sensspec.cli.outlet import Outlet
from sensspec.version import __version__


def main() -> None:
    """Python and Click both end a failure with status 1, which would read as a failed check."""
    process.prepare()
    out, err = sys.stdout, sys.stderr = Outlet.of(sys.stdout), Outlet.of(sys.stderr)
    status: str | int | None = 0
    try:
        build_app(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="sensspec")
    except SystemExit as stop:
        status = stop.code
    except Exception:
        traceback.print_exc()
        status = OWN_FAULT
    out.flush()
    if fault := out.fault:
        print(f"Error: Cannot write to standard output: {fault.strerror}.", file=err)
        status = BAD_INPUT
    process.finish()
    sys.exit(status)


def build_app(chosen: str | None = None) -> typer.Typer:
    """With the name of a command, that one alone, which saves loading the others."""
    from sensspec.cli.flags import callback_of

    app = typer.Typer(
        help="Judge classifiers and diagnostic tests by sensitivity and specificity.",
        epilog=_examples([f"report {COMMANDS['report'].examples[0]}", "threshold --help"]),
        no_args_is_help=True,
        rich_markup_mode="rich",
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    for name in [chosen] if chosen in COMMANDS else COMMANDS:
        command = COMMANDS[name]
        opening = f"{command.help}\n\n{_examples(f'{name} {each}' for each in command.examples)}"
        app.command(name, help=opening, short_help=command.help)(callback_of(name, command))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"sensspec {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", metavar=" ", callback=_show_version, help="Show the version."),
    ] = False,
) -> None:
    pass


def _examples(examples: Iterable[str]) -> str:
    return "\n\n".join(["[bold]Examples[/bold]", *(f"sensspec {each}" for each in examples)])
