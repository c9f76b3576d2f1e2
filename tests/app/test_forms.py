"""Forms, from the declarations; and choices, to flags and back."""

import io
import tomllib
from urllib.parse import parse_qs

import pytest

from sensspec.app import tasks
from sensspec.app.choices import ChoiceError, Choices, command_line
from sensspec.app.forms import fields_of, in_words_of_form
from sensspec.app.uploads import Uploads
from sensspec.commands.declarations import COMMANDS
from sensspec.commands.settings import keywords_of
from sensspec.options import OPTIONS
from tests.conftest import ROOT

STUDY = (ROOT / "examples" / "study.csv").read_bytes()


@pytest.fixture
def chosen(tmp_path, monkeypatch):
    """Make choices from the query of an address, in which FILE stands for an upload."""
    monkeypatch.chdir(tmp_path)
    uploads = Uploads(tmp_path)

    def chosen(query, content=STUDY):
        reference = uploads.add("study.csv", io.BytesIO(content))
        return Choices(parse_qs(query.replace("FILE", reference), keep_blank_values=True), uploads)

    return chosen


@pytest.mark.parametrize("name", ["study.csv", "breast_cancer.csv"])
def test_the_examples_in_the_package_are_those_of_the_manual(name):
    shipped = ROOT / "src" / "sensspec" / "app" / "examples" / name
    assert shipped.read_bytes() == (ROOT / "examples" / name).read_bytes()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_has_an_empty_field(chosen, command):
    main, more = fields_of(command, chosen("file=FILE"), [])
    fields = [*main, *(field for own in more.values() for field in own)]
    sources = {"data", "counts", "matrix", *["rows"] * ("costs" not in keywords_of(command))}
    assert sorted(x.name for x in fields) == sorted({*keywords_of(command)} - sources)
    assert len(main) <= 12 and not any(x.texts for x in fields)


@pytest.mark.parametrize(
    ("command", "query", "line"),
    [
        ("report", "tp=1,200&fp=2&fn=3&tn=4&truth=y", "--counts tp=1200,fp=2,fn=3,tn=4"),
        (
            "compare",
            "tp=1&fp=2&fn=3&tn=4&test_name=/etc:x&tp=5&fp=6&fn=7&tn=8&test_name=",
            '--counts "etc x:tp=1,fp=2,fn=3,tn=4" --counts "Test 2:tp=5,fp=6,fn=7,tn=8"',
        ),
        (
            "report",
            "source=classes&classes=2&cell=1&cell=2&cell=3&cell=4&class_name=cat",
            '--matrix "1,2;3,4" --rows prediction --labels "cat,Class 2"',
        ),
        (
            "report",
            "source=pasted&pasted=1%092%0A3%094&rows=truth",
            '--matrix "1 2;3 4" --rows truth',
        ),
        ("report", "source=pasted&pasted=/etc/passwd", "--matrix matrix.txt"),
        (
            "threshold",
            "file=FILE&truth=y&top=3&tp=1&one_vs_rest=on",
            "study.csv --truth y --one-vs-rest",
        ),
    ],
)
def test_choices_become_the_flags_that_the_command_takes(chosen, command, query, line):
    assert command_line(command, chosen(query).flags(command)) == f"sensspec {command} {line}"


@pytest.mark.parametrize(
    ("command", "query", "field"),
    [
        ("report", "tp=1&fp=2&fn=&tn=4", "fn"),
        ("report", "tp=1&fp=2.5&fn=3&tn=4", "fp"),
        ("report", "file=/etc/passwd", "file"),
        ("report", "file=FILE&truth_data=FILE/../../x.csv", "truth_data"),
        ("check", "file=FILE&baseline=-", "baseline"),
        ("threshold", "file=FILE&reader=r", "reader"),
    ],
)
def test_a_form_refuses_what_it_cannot_pass_on(chosen, command, query, field):
    with pytest.raises(ChoiceError) as refusal:
        chosen(query).flags(command)
    assert refusal.value.name == field


@pytest.mark.usefixtures("no_figures")
def test_an_error_is_at_the_field_that_mends_it(chosen):
    choices = chosen("file=FILE&truth=y&prediction=p", b"y,p\n1,1\n0,\n0,0\n")
    shown = in_words_of_form(tasks.answer("report", choices.flags("report")), "report", choices)
    assert (shown.name, shown.fixes[0].words) == ("missing", "Set “Missing values” to drop")
    assert "--" not in shown.text
    assert shown.fixes[0].changes == {"missing": ["drop"]}
    mended = choices.changed(**shown.fixes[0].changes)
    assert isinstance(tasks.answer("report", mended.flags("report")), tasks.Answer)


def test_no_button_guesses_the_positive_label(chosen):
    choices = chosen("file=FILE&truth=y&score=s", b"y,s\nill,2\nwell,1\n")
    shown = in_words_of_form(tasks.answer("report", choices.flags("report")), "report", choices)
    assert (shown.name, shown.fixes) == ("positive", [])
    assert all(OPTIONS[name].is_fact for name in ("positive", "rows", "direction", "threshold"))


@pytest.mark.usefixtures("no_figures")
def test_a_stop_can_be_accepted_but_not_for_other_data(chosen):
    rows = "y,s\n" + "".join(f"{n % 2},{n / 10}\n" for n in range(40)) + "1,-999\n0,-999\n"
    choices = chosen("file=FILE&truth=y&score=s", rows.encode())
    shown = in_words_of_form(tasks.answer("report", choices.flags("report")), "report", choices)
    accepted = choices.changed(**shown.fixes[-1].changes)
    assert accepted["accept"] == ["maybe_missing"] and "--" not in shown.text
    assert isinstance(tasks.answer("report", accepted.flags("report")), tasks.Answer)
    assert accepted.with_files(choices["file"])["accept"] == []


@pytest.mark.parametrize(
    ("command", "query"),
    [
        ("table", "file=FILE&truth=y&test=a>=1,2&test=b=yes&name=a=A, mg/L&show=ppv,npv&level=0.9"),
        (
            "report",
            "file=FILE&truth=y&merge=ill=a,b&order=x,y&recode=s:no=4&partial_specificity=0.8,1.0",
        ),
        (
            "check",
            "file=FILE&baseline=FILE&id=n&by=g&max_gap=fpr=0.05&margin=0.02&on_estimate=True",
        ),
        ("compare", "tp=1&fp=2&fn=3&tn=4&test_name=A&tp=5&fp=6&fn=7&tn=8&test_name=B&cost_fn=5"),
    ],
)
def test_a_settings_file_gives_the_same_choices_again(chosen, command, query):
    flags = chosen(query).flags(command)
    written = tomllib.loads(tasks.download(command, flags, "toml", None).decode())
    again, lacking = chosen("").with_settings({x: y for x, y in written.items() if x != "format"})
    assert (again.flags(command), lacking) == (flags, {})


def test_a_path_in_a_settings_file_is_never_opened(chosen):
    path = str(ROOT / "examples" / "clinic.csv")
    choices, lacking = chosen("").with_settings({"data": path, "truth_data": path, "truth": "y"})
    assert choices["file"] == choices["truth_data"] == []
    assert lacking == {"file": "clinic.csv", "truth_data": "clinic.csv"}


def test_other_data_start_afresh_and_a_new_version_keeps_its_choices(chosen):
    choices = chosen(
        "file=FILE&truth=y&where=sex=male&rows=truth&accept=rows_added&truth_data=FILE"
    )
    assert choices.with_files(["0/other.csv"]).query == "file=0%2Fother.csv&source=data"
    again = choices.with_files(["0/study.csv"])
    assert (again["truth"], again["where"], again["accept"]) == (["y"], ["sex=male"], [])


def test_settings_never_run_on_other_data_unasked_and_prefer_the_tabs_own_file(chosen):
    own = chosen("file=FILE")
    chosen("file=FILE", b"y,s\n1,2\n")  # another tab's file of the same name
    assert own.with_settings({"data": "study.csv"})[0]["file"] == own["file"]
    written = {"data": "gone.csv", "truth": "y", "accept": "rows_added", "sheet": "Pilot"}
    waiting = own.with_settings(written)[0]
    assert (waiting["file"], waiting["sheet"]) == ([], ["Pilot"])
    moved = waiting.applied_to(own["file"])
    assert (moved["truth"], moved["accept"], moved["sheet"]) == (["y"], [], [])


def test_every_choice_in_use_is_in_sight_and_those_not_used_are_named(chosen):
    choices = chosen("file=FILE&min_sensitivity=0.9&threshold=5")
    assert "min_sensitivity" in [x.name for x in fields_of("compare", choices, [])[0]]
    assert choices.unused("table") == ["threshold", "min_sensitivity"]
