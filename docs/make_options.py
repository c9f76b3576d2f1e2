"""Write options.md from the keywords of the jobs, and from the declared clashes."""

import inspect
from pathlib import Path

from sensspec.commands.declarations import COMMANDS
from sensspec.errors import flag_of
from sensspec.options import CLASHES, OPTIONS

PAGE = """# Options by command

Every command also takes `--config`, `--json`, `--out`, `--plot` and `--safe`. The
[reference](reference.md) has the forms of the values.

| Option | {commands} |
| --- | {rule} |
{rows}

## What does not go together

These have no meaning together.

| Any of | With any of | Because |
| --- | --- | --- |
{inherent}

These are limits of the methods in sensspec.

| Any of | With any of | Because |
| --- | --- | --- |
{limits}
"""


def flags(names):
    return " ".join("`FILE`" if name == "data" else f"`{flag_of(name)}`" for name in names.split())


def clashes(*, inherent):
    own = (each for each in CLASHES if each.is_inherent == inherent)
    sentences = ((x, f"{x.reason[0].upper()}{x.reason[1:]}.") for x in own)
    return "\n".join(f"| {flags(x.these)} | {flags(x.those)} | {why} |" for x, why in sentences)


def page():
    taken = [inspect.signature(command.job).parameters for command in COMMANDS.values()]
    rows = (
        f"| {flags(name)} | {' | '.join('yes' if name in own else '' for own in taken)} |"
        for name in OPTIONS
        if any(name in own for own in taken)
    )
    return PAGE.format(
        commands=" | ".join(COMMANDS),
        rule=" | ".join(":-:" for _ in COMMANDS),
        rows="\n".join(rows),
        inherent=clashes(inherent=True),
        limits=clashes(inherent=False),
    )


if __name__ == "__main__":
    Path(__file__).with_name("options.md").write_text(page(), encoding="utf-8")
