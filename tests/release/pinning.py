"""What a release offers, in a form that can be saved and compared.

To pin a release, run this file with a checkout of it installed, and its commit as the argument.
"""

import csv
import dataclasses
import inspect
import json
import os
import re
import shlex
import sys
import tempfile
import tomllib
from pathlib import Path

import typer
from typer.testing import CliRunner

import sensspec
import sensspec.estimators
from sensspec.cli.app import build_app

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
THIRD_PARTY = Path(os.environ.get("SENSSPEC_REFERENCE", ROOT.parent / "shared" / "reference"))
RUNS = tomllib.loads((HERE / "runs.toml").read_text())

_SYNTHETIC = ROOT / "tests" / "reference" / "data"
_CANCER = ROOT / "examples" / "breast_cancer.csv"
_WORDS = {
    "CANCER": [_CANCER, "--truth", "diagnosis", "--positive", "malignant"],
    "CLUSTERED": [_SYNTHETIC / "clustered_synthetic.csv", "--truth", "truth"],
    "WEIGHTED": [_SYNTHETIC / "weighted_synthetic.csv", "--truth", "truth"],
}


def outcome(name, flags=""):
    """The exit status, the JSON, and the CSV's columns and row names of one run."""
    words = [
        str(part).replace("DATA/", f"{THIRD_PARTY}/data/")
        for word in shlex.split(f"{RUNS[name]['run']} {flags}")
        for part in _WORDS.get(word, [ROOT / word if word.startswith("examples/") else word])
    ]
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "result.csv"
        ran = CliRunner().invoke(build_app(words[0]), [*words, "--json", "--out", str(table)])
        assert ran.stdout, ran.stderr
        columns, *rows = csv.reader(table.read_text().splitlines())
    measures = {row[columns.index("measure")] for row in rows} if "measure" in columns else set()
    return {
        "status": ran.exit_code,
        "csv_columns": columns,
        "csv_measures": sorted(measures),
        "json": json.loads(ran.stdout),
    }


def surface():
    """Each public callable with its parameters, and each command with its flags."""
    found = {}
    for module in (sensspec, sensspec.metrics, sensspec.estimators):
        for name in module.__all__:
            thing = getattr(module, name)
            path = f"{module.__name__}.{name}"
            built_by_users = name in ("TwoByTwo", "ConfusionMatrix", "ThresholdClassifier")
            found[path] = _parameters(thing) if built_by_users or inspect.isfunction(thing) else {}
            if inspect.isclass(thing) and not issubclass(thing, Exception):
                found |= {f"{path}.{member}": each for member, each in _members(thing)}
    for name, command in typer.main.get_command(build_app()).commands.items():
        found[f"sensspec {name}"] = {
            flag: "switch" if getattr(each, "is_flag", False) else "value"
            for each in command.params
            for flag in each.opts
        }
    return found


def _members(kind):
    fields = [f.name for f in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    for name in sorted({*dir(kind), *fields}):
        member = getattr(kind, name, None)
        inherited = inspect.isfunction(member) and member.__module__.startswith("sklearn")
        if not name.startswith("_") and not inherited:
            yield name, _parameters(member) if inspect.isfunction(member) else {}


def _parameters(function):
    described = {}
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        place = "keyword" if each.kind is each.KEYWORD_ONLY else f"position {position}"
        default = "required" if each.default is each.empty else f"default {each.default!r}"
        described[each.name] = f"{place}, {default}"
    return described


def _in_the_manual(found):
    """The part of a surface whose names the installed release's manual uses."""
    checkout = Path(sensspec.__file__).parents[2]
    pages = [checkout / "README.md", *checkout.glob("docs/**/*.md")]
    words = set(re.findall(r"[\w-]+", " ".join(page.read_text("utf-8") for page in pages)))
    return {name: each for name, each in found.items() if re.split("[. ]", name)[-1] in words}


if __name__ == "__main__":
    folder = HERE / sys.argv[1]
    folder.mkdir(exist_ok=True)
    shown = _in_the_manual(surface())
    lines = (f"{json.dumps(name)}: {json.dumps(each)}" for name, each in shown.items())
    (folder / "surface.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    for run in RUNS:
        (folder / f"{run}.json").write_text(json.dumps(outcome(run), separators=",:") + "\n")
