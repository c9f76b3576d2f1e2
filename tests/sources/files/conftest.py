import pytest

from sensspec.errors import InputError, command_line_wording
from sensspec.sources.files import delimited, text
from sensspec.sources.files.read import read_files
from sensspec.sources.request import Column, Request
from tests.sources.files.saving import entries


@pytest.fixture(params=["as it comes", "csv module alone", "small chunks"])
def any_reader(request, monkeypatch):
    """Neither the reader nor where its chunks end may change a result or a message."""
    if request.param == "csv module alone":
        monkeypatch.setattr(delimited, "split_regular", lambda *_: None)
    if request.param == "small chunks":
        monkeypatch.setattr(text, "CHUNK", 16)
        monkeypatch.setattr(delimited, "_TALLEST_HEADER", 2)


@pytest.fixture
def tally(tmp_path, monkeypatch):
    """Read text, bytes or a list of paths. Columns are given as `role="name"`."""
    monkeypatch.chdir(tmp_path)

    def tally(content, file="a.csv", **keywords):
        if not isinstance(content, list):
            (tmp_path / file).write_bytes(content.encode() if isinstance(content, str) else content)
            content = [file]
        options = ("named", "apart", "sheet", "encoding", "resolution")
        given = {name: keywords.pop(name) for name in options if name in keywords}
        roles = keywords or {"truth": "y", "score": "s"}
        columns = tuple(Column(name, role) for role, name in roles.items())
        with command_line_wording():
            return read_files(content, Request(columns, **given))

    return tally


@pytest.fixture
def read(tally):
    return lambda *arguments, **keywords: entries(tally(*arguments, **keywords))


@pytest.fixture
def refusal(tally):
    def refusal(*arguments, **keywords):
        with pytest.raises(InputError) as caught:
            tally(*arguments, **keywords)
        return str(caught.value)

    return refusal
