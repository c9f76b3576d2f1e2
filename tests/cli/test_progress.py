"""The line that a slow command shows on a terminal."""

import io
import sys
import threading

from sensspec import progress
from sensspec.cli import flags


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_an_inner_step_takes_over_the_line(monkeypatch):
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    shown = threading.Event()
    with progress.showing(lambda: "Outer"), progress.showing(lambda: shown.set() or "Inner"):
        assert shown.wait(60)
    *lines, last = terminal.getvalue().split("\r\x1b[K")
    assert [*dict.fromkeys(line.split()[0] for line in lines if line)][-2:] == ["Inner", "Outer"]
    assert last == ""


def test_a_command_that_reads_no_file_shows_it_too_and_clears_it_before_an_error(monkeypatch):
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    assert flags._run("sample-size", {"sensitivity": ["0.9"]}) == 2
    *_, working, error = terminal.getvalue().split("\r\x1b[K")
    assert working.startswith("Calculating (") and error.startswith("Error:")


def test_a_terminal_is_told_what_was_saved(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    assert flags._run("report", {"counts": ["tp=4,fp=1,fn=2,tn=9"], "out": ["a.json"]}) == 0
    assert terminal.getvalue().endswith("Saved a.json.\n") and (tmp_path / "a.json").exists()
