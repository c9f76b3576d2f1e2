"""What differs on Windows, as far as it can be imitated."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from sensspec.errors import shell_quoted
from tests.conftest import ROOT

ROWS = "y,p_a,p_b\na,0.9,0.1\nb,0.2,0.8\n"


@pytest.fixture
def on_windows(monkeypatch):
    for module in ("sensspec.errors", "sensspec.cli.arguments"):
        monkeypatch.setattr(f"{module}.is_windows", lambda: True)


def test_typer_is_told_to_expand_nothing():
    script = (
        "from sensspec.cli import app; app.build_app = lambda _: lambda **x: print(x); app.main()"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "'windows_expand_args': False" in ran.stdout


@pytest.mark.usefixtures("on_windows")
def test_only_the_names_of_files_are_wildcards(run):
    for name, times in {"a[1].csv": 1, "a1.csv": 2, "p_x": 1}.items():
        Path(name).write_text(ROWS + ROWS.partition("\n")[2] * (times - 1))
    flags = """--truth y --class-score "'p_*'" --json"""
    assert run(f"report a[1].csv {flags}").json["input"]["rows"] == 2
    assert run(f"report a[1]*.csv {flags}").json["input"]["rows"] == 2
    assert run(f"report a*.csv {flags}").json["input"]["rows"] == 6


@pytest.mark.parametrize(
    "text", ["age>=18", "two words", "it's", "$HOME", "a`b", 'a"b', "a\\b", "!"]
)
def test_quoted_advice_comes_through_a_shell_unchanged(text):
    echoed = subprocess.run(f"printf %s {shell_quoted(text)}", shell=True, capture_output=True)
    assert echoed.stdout.decode() == text


@pytest.mark.usefixtures("on_windows")
def test_advice_on_windows_never_has_single_quotes():
    assert [*map(shell_quoted, [r"C:\my data.csv", "cost>$5"])] == [
        r'"C:\my data.csv"',
        '"cost>$5"',
    ]


@pytest.mark.slow
def test_columns_line_up_in_cp1252():
    command = (
        "table examples/study.csv --truth appendicitis --missing drop --test crp>=20 --test wbc>10"
    )
    printed = [
        subprocess.run(
            [sys.executable, "-m", "sensspec", *command.split()],
            env=os.environ | {"PYTHONIOENCODING": encoding},
            cwd=ROOT,
            capture_output=True,
        ).stdout.decode(encoding)
        for encoding in ("cp1252", "utf-8")
    ]
    assert printed[0].split() == printed[1].replace("≥", ">=").split()
    first, second = [x for x in printed[0].splitlines() if x.startswith(("crp", "wbc"))][:2]
    assert first.index("(") == second.index("(")
