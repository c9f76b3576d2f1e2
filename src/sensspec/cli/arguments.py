"""Read the command line as people type it, before the parser sees it."""

import glob
import os
import re
import sys
from collections.abc import Sequence
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from sensspec.cli.help import command_help, overview
from sensspec.commands.declarations import BAD_INPUT
from sensspec.errors import is_windows, shell_quoted

_CELL_FLAG = re.compile(r"--(tp|fp|fn|tn)(?:=(.*))?", re.IGNORECASE)
_PART_OF_COUNTS = re.compile(r"(?:tp|fp|fn|tn|none|[\d=,;])+", re.IGNORECASE)


class Commands(TyperGroup):
    """The list of commands, which also answers to `sensspec help`."""

    def get_help(self, ctx: Any) -> str:
        return overview()

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args and not ctx.resilient_parsing:
            print(overview())
            raise typer.Exit(BAD_INPUT)
        if args[:1] in (["help"], ["--help-all"]):
            args = [*args[1:], "--help"]
        return super().parse_args(ctx, args)


class Subcommand(TyperCommand):
    """A command with a short and a long help, which reads counts as people type them."""

    def get_help(self, ctx: Any) -> str:
        return command_help(str(self.name), everything=False)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if ctx.resilient_parsing:  # the shell is asking for completions
            return super().parse_args(ctx, args)
        if "--help-all" in args:
            print(command_help(str(self.name), everything=True))
            raise typer.Exit
        if is_windows():  # cmd passes single quotes on, where other shells remove them
            args = [re.sub(r"^'(.*)'$", r"\1", word) for word in args]
        if any(map(_CELL_FLAG.fullmatch, args)) and any(x.name == "counts" for x in self.params):
            from sensspec.output.text import escape_controls

            command = escape_controls(" ".join(map(shell_quoted, _with_cells_as_counts(args))))
            print(
                f"Error: The four counts go in one flag:\n\n  sensspec {self.name} {command}",
                file=sys.stderr,
            )
            raise typer.Exit(BAD_INPUT)
        return super().parse_args(ctx, _with_counts_joined(args))


def with_wildcards_expanded(paths: Sequence[str]) -> list[str]:
    """Expand * and ? in the names of files on Windows, whose shells leave that to the program."""
    found: list[str] = []
    for path in paths:
        is_pattern = is_windows() and re.search(r"[*?]", path)
        found += (sorted(glob.glob(path.replace("[", "[[]"))) if is_pattern else []) or [path]
    return found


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
    counts, others, words = dict.fromkeys(["tp", "fp", "fn", "tn"], "N"), [], iter(args)
    for word in words:
        if found := _CELL_FLAG.fullmatch(word):
            counts[found[1].lower()] = found[2] or next(words, "N")
        else:
            others.append(word)
    return ["--counts", ",".join(map("=".join, counts.items())), *others]
