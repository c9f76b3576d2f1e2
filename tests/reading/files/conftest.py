import shlex

import pytest

from tests.reading.observing import scored

LONG_FILE = 1_200_000


def with_notes(content, note):
    lines = content.split("\n")
    separator = ";" if ";" in lines[0] else ","
    header = max(lines, key=lambda line: line.count(separator))

    def names(line):
        return sorted(line.lower().removeprefix("\ufeff").split(separator))

    def noted(line):
        if not line or line.count(separator) != header.count(separator) or line.count('"') % 2:
            return line
        return line + separator + ("note" if names(line) == names(header) else note)

    return "\n".join(map(noted, lines))


@pytest.fixture(params=["as it is", "inch marks", "long notes"])
def any_layout(request):
    """A column that nobody asks for may change no result and no message.

    Inch marks in it make the file irregular. Long notes put the rows so far apart that a reader
    meets them in different chunks. The line numbers stay as they were.
    """

    def laid_out(content):
        long = "x" * (LONG_FILE // content.count("\n"))
        note = {"inch marks": '5" nail', "long notes": long}.get(request.param)
        return with_notes(content, note) if note else content

    return laid_out


@pytest.fixture
def saved(request, tmp_path, monkeypatch):
    """Save text or bytes in the working folder, and give the paths. A list is paths already."""
    monkeypatch.chdir(tmp_path)

    def saved(content, file="a.csv"):
        if isinstance(content, list):
            return content
        if "any_layout" in request.fixturenames:
            content = request.getfixturevalue("any_layout")(content)
        (tmp_path / file).write_bytes(content.encode() if isinstance(content, str) else content)
        return [file]

    return saved


@pytest.fixture
def read(saved):
    """The rows of each (label, score) in a file."""
    return lambda content, file="a.csv", **how: scored(saved(content, file), **how)


@pytest.fixture
def refusal(saved, run):
    """What `sensspec report` says against a file. Keywords are flags; by default, y against s."""

    def refusal(content, file="a.csv", **flags):
        flags = ({} if "truth" in flags else {"truth": "y", "score": "s"}) | flags
        words = [f"--{name}={value}" for name, value in flags.items()]
        status, out, err = run(shlex.join(["report", *saved(content, file), *words]))
        assert (status, out) == (2, "")
        return err.removeprefix("Error: ").removesuffix("\n")

    return refusal
