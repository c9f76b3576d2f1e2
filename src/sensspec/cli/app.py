"""The `sensspec` command. NumPy is not imported until `main` has prepared the process."""

import sys
import traceback
from typing import Annotated

import typer

from sensspec.cli import process
from sensspec.cli.arguments import Commands, Subcommand
from sensspec.cli.process import NonRaisingStream
from sensspec.commands.declarations import APP_HELP, BAD_INPUT, COMMANDS, INTERNAL_ERROR
from sensspec.errors import InputError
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
        build_app(sys.argv[1] if len(sys.argv) > 1 else None)(
            prog_name="sensspec",
            windows_expand_args=False,  # or it takes every argument for a wildcard there
        )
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
    from sensspec.cli.flags import callback_of

    app = typer.Typer(
        cls=Commands,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_global_options)
    app.command("app", help=APP_HELP)(_serve_app)
    for name in [chosen] if chosen in COMMANDS else COMMANDS:
        app.command(name, cls=Subcommand, help=COMMANDS[name].help)(callback_of(name))
    return app


def _serve_app(
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 takes a free one.")
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address, and open nothing.")
    ] = False,
) -> None:
    from sensspec.app.server import serve

    try:
        serve(port, opens_browser=not no_browser)
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        raise typer.Exit(BAD_INPUT) from None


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
