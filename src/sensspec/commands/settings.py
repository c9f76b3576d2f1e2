"""Settings files: the keywords of a job in TOML, which are read as data and never run."""

import inspect
import os
import tomllib
from collections.abc import Callable, Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from sensspec.commands.declarations import COMMANDS
from sensspec.data.readers.typed_counts import are_literal_counts
from sensspec.errors import InputError, flag_of, option, quoted, suggestion
from sensspec.options import OPTIONS
from sensspec.values.checks import Threshold, as_amounts, as_margins

FORMAT = 1
OF_COMMAND_LINE = ("config", "json", "out", "plot", "safe")  # flags that are no job's keywords
FILE_OPTIONS = ("counts", *(x for x in OPTIONS if str(OPTIONS[x].placeholder).startswith("FILE")))
_USAGE = "# Use these settings with: sensspec {} --config THIS_FILE\n"
_MOST_BYTES = 1_000_000


@cache
def keywords_of(command: str) -> Collection[str]:
    return inspect.signature(COMMANDS[command].job).parameters


def read_settings(path: str, command: str) -> dict[str, Any]:
    """Return the keywords that a file gives a command, with paths relative to the file."""
    given = written_settings(path, command)
    try:
        found = {key: _keyword(key, value) for key, value in given.items()}
    except InputError as error:
        raise InputError(f"In {path}: {error}") from None
    found = {key: value for key, value in found.items() if value is not False}
    return _with_paths(found, lambda each: os.path.join(os.path.dirname(path), each))


def written_settings(path: str, command: str) -> dict[str, Any]:
    """Return a command's settings as they are written: those at the top, then its own table's."""
    shared = _parsed(path)
    if (version := shared.pop("format", FORMAT)) != FORMAT:
        raise InputError(
            f"{path} has format = {quoted(version)}, and this release reads format {FORMAT}. "
            "Upgrade sensspec."
        )
    tables = {name: shared.pop(name) for name in COMMANDS if isinstance(shared.get(name), dict)}
    _check_keys(shared, path)
    for name, table in tables.items():
        _check_keys(table, f"[{name}] in {path}", name)
    # An option that says how the cases were sampled is refused where it would be passed over.
    given = {
        key: value
        for key, value in shared.items()
        if key in keywords_of(command) or OPTIONS[key].elsewhere
    }
    own: dict[str, Any] = tables.get(command, {})
    return given | own


def command_of(path: str) -> str | None:
    """Return the command that a settings file is for, by its only table or its first line."""
    tables = [name for name, x in _parsed(path).items() if name in COMMANDS and isinstance(x, dict)]
    text = Path(path).read_text("utf-8-sig")
    names = tables or [name for name in COMMANDS if text.startswith(_USAGE.format(name))]
    return names[0] if len(names) == 1 else None


def as_flag_texts(key: str, value: Any) -> list[str]:
    """Return what would be typed after each use of a flag, to give a written setting."""
    if isinstance(value, dict) and key == "recode":
        return [f"{name}:{x}" for name, own in value.items() for x in as_flag_texts("", own)]
    if isinstance(value, dict):
        between = ":" if key in FILE_OPTIONS else "="
        return [f"{name}{between}{_with_commas(each)}" for name, each in value.items()]
    is_repeated = isinstance(value, list) and _list_repeats_flag(key)
    return list(map(_with_commas, value if is_repeated else [value]))


def _with_commas(value: Any) -> str:
    if not isinstance(value, list):
        return str(value)
    return ",".join(f'"{each}"' if "," in str(each) else str(each) for each in value)


def _parsed(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            if len(content := file.read(_MOST_BYTES + 1)) > _MOST_BYTES:
                raise InputError(f"{path} is too large for a settings file. Give data as FILE.")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Put text and percentages in quotes, as in "
            'min_sensitivity = "90%", and write paths with /.'
        ) from None


def _check_keys(table: Mapping[str, Any], place: str, command: str | None = None) -> None:
    for key in table:
        if key in OF_COMMAND_LINE:
            raise InputError(f"{place} has {quoted(key)}. Give that as the flag {flag_of(key)}.")
        if key not in OPTIONS:
            known = ["truth_data"] if key == "truth_file" else [*OPTIONS, *COMMANDS]
            raise InputError(f"{place} has the unknown key {quoted(key)}.{suggestion(key, known)}")
        if command is not None and key not in keywords_of(command):
            raise InputError(f"{place} has {quoted(key)}, which {command} does not take.")


def _keyword(key: str, value: Any) -> Any:
    """Read a setting as its flag would be read. A list or a table is the keyword's own value."""
    declared = OPTIONS[key]
    if declared.placeholder is None:
        if not isinstance(value, bool):
            raise InputError(f"{key} is {quoted(value)}. Write true or false, with no quotes.")
        return value
    if isinstance(value, dict) and declared.gather in (as_amounts, as_margins):
        return declared.value(key, [f"{name}={amount}" for name, amount in value.items()])
    items = value if isinstance(value, list) and _list_repeats_flag(key) else [value]
    if not items:
        raise InputError(f"{key} is an empty list. Give a value, or delete the line.")
    if any(isinstance(each, list | dict) for each in items):
        return value
    return declared.value(key, [str(each) for each in items])


def _list_repeats_flag(key: str) -> bool:
    """Return whether a list stands for a repeated flag. That of `order` is one scale's levels."""
    return str(OPTIONS[key].placeholder).endswith("...") and key != "order"


def _with_paths(keywords: Mapping[str, Any], moved: Callable[[str], str]) -> dict[str, Any]:
    """Return the keywords with each path `moved`. Typed counts and matrices stay as they are."""

    def visit(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [visit(key, each) for each in value]
        if isinstance(value, dict):
            return {name: visit(key, each) for name, each in value.items()}
        if not isinstance(value, str) or value == "-" or value.startswith("~"):
            return value
        if key == "matrix":
            from sensspec.data.readers.files.printed_matrix import is_typed_matrix

            name, colon, rest = value.partition(":")
            if colon and not os.path.splitdrive(value)[0]:
                return f"{name}:{rest if is_typed_matrix(rest) else moved(rest)}"
            return value if is_typed_matrix(value) else moved(value)
        return value if key == "counts" and are_literal_counts(value) else moved(value)

    return {key: visit(key, x) if key in FILE_OPTIONS else x for key, x in keywords.items()}


def check_gate_can_be_saved(keywords: Mapping[str, Any]) -> None:
    """Refuse to save a choice of thresholds that `check` could not hold a model to."""
    if "by" in keywords or {"rule_out", "rule_in"} <= keywords.keys():
        raise InputError(
            "A settings file holds one threshold for each score, and this job chooses several. "
            f"Choose them one at a time: for a group with {option('where')}, and for a grey zone "
            f"with {option('rule_out')} or {option('rule_in')} alone."
        )


def gate_of(keywords: Mapping[str, Any], thresholds: list[Threshold]) -> dict[str, Any]:
    """Return the settings of a `check` of the thresholds that these keywords led to."""
    renamed = {"rule_out": "min_sensitivity", "rule_in": "min_specificity"}
    gate = {renamed.get(key, key): value for key, value in keywords.items() if key != "optimize"}
    if not any("expected_cost" in rule for rule in gate.get("require", ())):
        gate = {key: value for key, value in gate.items() if key not in ("cost_fn", "cost_fp")}
    if "class_score" in gate:  # the aim was for the answers; a check counts abstentions as wrong
        gate["require"] = [f"answered_accuracy>={x.partition('>=')[2]}" for x in gate["require"]]
    exact = [getattr(each, "text", each) for each in thresholds]  # a rating is saved as its level
    return gate | {"threshold": exact}


def settings_text(keywords: Mapping[str, Any], path: str, command: str) -> str:
    """Write keywords as a settings file that will be saved at this `path`."""
    import tomli_w

    def relative(each: str) -> str:
        try:
            return Path(
                os.path.relpath(Path(each).resolve(), Path(path).resolve().parent)
            ).as_posix()
        except ValueError:  # on Windows, it is on another drive
            return Path(each).resolve().as_posix()

    found = _with_paths({key: keywords[key] for key in OPTIONS if key in keywords}, relative)
    table = {key: _shortest(key, value) for key, value in found.items()}
    return _USAGE.format(command) + tomli_w.dumps({"format": FORMAT, **table})


def _shortest(key: str, value: Any) -> Any:
    """Return a list of one value as that value, where a setting reads both alike."""
    is_one = _list_repeats_flag(key) and isinstance(value, list) and len(value) == 1
    return value[0] if is_one and not isinstance(value[0], list) else value
