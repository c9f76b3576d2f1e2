import math
import os
import re
import signal
import subprocess
import sys

import pytest

import sensspec
from sensspec.commands.declarations import COMMANDS
from sensspec.commands.settings import OF_COMMAND_LINE, keywords_of
from sensspec.errors import flag_of

COUNTS = "--counts tp=139,fp=20,fn=32,tn=112"
PROGRAM = [sys.executable, "-m", "sensspec"]


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.usefixtures("no_figures")
def test_help_fits_a_screen_and_its_examples_run(run, name):
    text = run(f"{name} --help").out
    assert text == run(f"help {name}").out
    assert sum(max(math.ceil(len(line) / 80), 1) for line in text.splitlines()) <= 45
    examples = re.findall(r"(?m)^  sensspec (.*)", text)
    assert len(examples) == 3
    for example in examples:
        ran = run(example)
        assert (ran.status, ran.err) == (0, "")


@pytest.mark.parametrize("name", COMMANDS)
def test_the_long_help_has_every_flag(run, name):
    text, taken = run(f"{name} --help-all").out, keywords_of(name)
    expected = {flag_of(key) for key in [*taken, *OF_COMMAND_LINE] if key != "data"}
    assert set(re.findall(r"(?m)^  (--[\w-]+)", text)) == expected
    assert set(COMMANDS[name].main_options.split()) <= {*taken, *OF_COMMAND_LINE}
    assert max(map(len, text.splitlines())) <= 80 and not re.search("<(bool|list)", text)


def test_help_lists_the_commands_by_purpose(run):
    text = run("help").out
    assert text == run("--help").out == run("").out
    assert all(f"\n  {name} " in text for name in COMMANDS) and len(text.splitlines()) <= 45
    assert text.index("Make a decision") < text.index("  check") < text.index("Plan or write")


def test_version_and_completion():
    version = subprocess.run([*PROGRAM, "--version"], capture_output=True, text=True)
    assert version.stdout == f"sensspec {sensspec.__version__}\n"
    typed = {
        "_SENSSPEC_COMPLETE": "complete_bash",
        "COMP_WORDS": "sensspec check --min-s",
        "COMP_CWORD": "2",
    }
    offered = subprocess.run(PROGRAM, env=os.environ | typed, capture_output=True, text=True)
    assert offered.stdout.split() == ["--min-sensitivity", "--min-specificity"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "--counts"),
        ("--truth y --prediction p", "FILE"),
        ("--counts tp=1,fp=2,fn=3", "lack tn"),
        ("--counts tp=1,fp=-2,fn=3,tn=4", "fp is -2"),
        ("--counts tp=1.5,fp=2,fn=3,tn=4", "tp is 1.5"),
        ("--counts tp=1,000,fp=2,fn=3,tn=4", "no commas"),
        ("--counts tp=1,tp=2,fn=3", "twice"),
        ("--counts tp=0,fp=0,fn=0,tn=0", "all zero"),
        (f"{COUNTS} --level high", "--level high is not a number"),
        (f"{COUNTS} --level 0.9 --level 0.8", "Give one"),
        (f"{COUNTS} --prevalence 5", "--prevalence 0.05"),
        (f"{COUNTS} --interval wald", "wilson"),
        (f"{COUNTS} --positive a", "does not apply"),
        (f"{COUNTS} FILE", "does not apply"),
        (f"{COUNTS} --out r.odt", ".json"),
        (f"{COUNTS} --out nowhere/r.json", "folder that exists"),
        (f"{COUNTS} --plot roc", ".png"),
        ("absent.csv --truth y --prediction p", "absent.csv"),
        ("FILE --truth y --prediction p --merge a", "then ="),
        ("FILE --truth y --score p --partial-specificity 0.9", "two shares"),
    ],
)
def test_bad_input_names_the_fault_and_exits_with_2(run, arguments, words):
    ran = run(f"report {arguments}", "y,p\n0,0\n1,1\n")
    assert (ran.status, ran.out) == (2, "")
    assert words in ran.err


def test_labels_stay_text_in_a_terminal(run):
    text = "y,p\n[red]a,[red]a\n\x1b[2Jb,\x1b[2Jb\nc,c\n"
    shown, refused = (
        run(f"report FILE --truth y --prediction p {more}", text) for more in ("", "--positive z")
    )
    for output in (shown.out, refused.err):
        assert "[red]a" in output
        assert "\x1b" not in output


def test_standard_input_in_an_ascii_locale():
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    ran = subprocess.run(
        [*PROGRAM, "report", "-", "--truth", "y", "--prediction", "p"],
        input="y,p\n良,良\nb,b\nc,b\n".encode(),
        env=os.environ | ascii_only,
        capture_output=True,
    )
    assert (ran.returncode, ran.stderr) == (0, b"")
    assert b"3 cases" in ran.stdout


def test_a_closed_pipe_ends_quietly_and_keeps_the_verdict():
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [*PROGRAM, "check", *COUNTS.split(), "--min-sensitivity", "0.8"]
    ran = subprocess.run(arguments, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ran.returncode, ran.stderr) == (3, b"")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_quietly():
    with subprocess.Popen(
        [*PROGRAM, "report", "-", "--truth", "y", "--prediction", "p"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A job in the background would pass on that the signal is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        # No pipe holds so much, so the command is reading by the time that all is written.
        process.stdin.write(b"y,p\n" + b"1,0\n" * 500_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=60)
    assert (process.returncode, out, err) == (130, b"", b"")


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_bold_unless_no_color(no_color):
    pty = pytest.importorskip("pty")
    screen, device = pty.openpty()
    subprocess.run(
        [*PROGRAM, "report", *COUNTS.split()],
        stdout=device,
        env=os.environ | {"NO_COLOR": no_color},
    )
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(device)
    assert b"Sensitivity" in shown
    assert (b"\x1b[" in shown) == (not no_color)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [("report absent.csv --truth y --score s", 2), ("report --no-such", 2), ("--help", 0)],
)
def test_a_closed_pipe_is_never_a_failed_requirement(arguments, status):
    reader, writer = os.pipe()
    os.close(reader)
    ran = subprocess.run([*PROGRAM, *arguments.split()], stdout=writer, stderr=writer)
    os.close(writer)
    assert ran.returncode == status


def with_no_room(*arguments, **streams):
    """Run the program where no file may grow."""
    resource = pytest.importorskip("resource")
    return subprocess.run(
        [*PROGRAM, "report", *COUNTS.split(), *arguments],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
        stderr=subprocess.PIPE,
        text=True,
        **streams,
    )


def test_output_that_cannot_be_written_is_named(tmp_path):
    with (tmp_path / "out.txt").open("w") as out:
        ran = with_no_room(stdout=out)
    assert ran.returncode == 2
    assert ran.stderr == "Error: Cannot write to standard output: File too large.\n"


def test_a_file_that_cannot_be_written_keeps_what_it_held(tmp_path):
    (old := tmp_path / "old.json").write_text("earlier")
    ran = with_no_room("--out", old)
    assert ran.returncode == 2 and "File too large" in ran.stderr
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [
        ("old.json", "earlier")
    ]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_only_an_ordinary_file_is_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    (link := tmp_path / "link.json").symlink_to(pipe)
    ran = subprocess.run([*PROGRAM, "report", *COUNTS.split(), "--out", link], capture_output=True)
    assert ran.returncode == 2 and b"ordinary file" in ran.stderr
    assert pipe.is_fifo()


def test_a_figure_needs_no_backend(tmp_path):
    jupyter = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    figure = tmp_path / "x.png"
    subprocess.run(
        [*PROGRAM, "report", *COUNTS.split(), "--out", figure], env=os.environ | jupyter, check=True
    )
    assert figure.read_bytes().startswith(b"\x89PNG")
