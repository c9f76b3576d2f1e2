"""Settings files, and floors that differ by label."""

import tomllib
from pathlib import Path

import pytest

import sensspec
from sensspec import InputError
from sensspec.commands.declarations import COMMANDS
from tests.conftest import slow_after

ROWS = "examples/breast_cancer.csv --truth diagnosis --positive malignant --score logistic"
POSTS = "spam,abuse,s,a\n" + "".join(
    f"{n % 2},{int(n % 3 == 0)},{n % 2 + n / 150},{(n % 3 == 0) * 5 + n / 30}\n" for n in range(200)
)
LABELS = "FILE --truth spam --score s --truth abuse --score a"
OTHERS = [
    "report examples/study.csv --truth appendicitis --score rating --order 1,2,3,4,5 --threshold 3 "
    '--where "age>=18" --by age:40,65 --show ppv,fpr --name "rating=Grade, 1 to 5" --all '
    "--missing drop",
    f"check {ROWS} --threshold 0.5 --partial-specificity 0.9,1 --require partial_auc>=0.05",
    "check examples/candidate.csv --baseline examples/released.csv --id payment --truth fraud "
    "--truth-file examples/payments.csv --score risk --threshold 0.5 --margin 2% --margin auc=0.01",
    'compare --matrix "a:4,1;1,4" --matrix "5,0;1,4" --rows truth --labels x,y --positive x',
]
EXAMPLES = [f"{name} {x.examples[0]}" for name, x in COMMANDS.items() if name != "threshold"]


@pytest.mark.parametrize("command", slow_after(5, [*OTHERS, *EXAMPLES]))
def test_saved_settings_give_the_same_result_from_another_folder(run, command):
    Path("sub").mkdir()
    first = run(f"{command.replace(' --out paper.docx', '')} --json --out sub/a.toml")
    again = run(f"{command.split()[0]} --config sub/a.toml --json")
    assert (again.status, again.json) == (first.status, first.json)
    assert str(Path.cwd()) not in Path("sub/a.toml").read_text()


def test_a_chosen_threshold_is_saved_as_a_gate(run):
    chosen = run(f"threshold {ROWS} --rule-out 95% --json --out gate.toml").json["guaranteed"]
    saved = tomllib.loads(Path("gate.toml").read_text())
    assert (saved["format"], saved["threshold"]) == (1, chosen["threshold"])
    gate = run("check --config gate.toml --json")
    assert [(x["measure"], x["limit"]) for x in gate.json["requirements"]] == [
        ("sensitivity", 0.95)
    ]
    assert gate.status == 0
    assert run("report --config gate.toml --json").json["counts"] == chosen["counts"]


def test_each_label_has_its_own_floor_and_threshold(run):
    floors = "--require spam:sensitivity>=90% --require Abuse:specificity>=80%"
    both = run(f"threshold {LABELS} {floors} --json --out gate.toml", POSTS).json["classes"]
    alone = {"spam": "--score s --min-sensitivity 90%", "abuse": "--score a --min-specificity 80%"}
    for label, flags in alone.items():
        own = run(f"threshold FILE --truth {label} {flags} --json").json
        assert both[label]["guaranteed"] == own["guaranteed"]
    said = " ".join(run(f"threshold {LABELS} {floors}").out.split())
    assert "for spam, the highest specificity" in said and "Youden" not in said
    gate = run("check --config gate.toml --json")
    found = [(x["label"], x["measure"], x["limit"]) for x in gate.json["requirements"]]
    assert (gate.status, found) == (
        0,
        [("spam", "sensitivity", 0.9), ("abuse", "specificity", 0.8)],
    )


@pytest.mark.parametrize(
    ("job", "rule", "words"),
    [
        (sensspec.check, "d:ppv>=0.5", 'the labels are "a", "b" and "c"'),
        (sensspec.check, "a:macro_f1>=0.5", "over all the classes"),
        (sensspec.compare, "a:ppv>=0.5", "only check and threshold"),
    ],
)
def test_a_floor_that_no_label_would_meet_is_refused(job, rule, words):
    with pytest.raises(InputError, match=words):
        job(list("abc"), list("abc"), require=rule)


def test_no_gate_is_saved_without_one_threshold(run):
    ran = run(f"threshold {ROWS} --min-sensitivity 1 --min-specificity 1 --out gate.toml")
    assert ran.status == 1 and "Not saved" in ran.err
    assert "chooses several" in run(f"threshold {ROWS} --by forest:0.5 --out gate.toml").err
    assert not Path("gate.toml").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[check]\nmin_sensitivty = 0.9", 'Did you mean "min_sensitivity"'),
        ("[chek]\nmin_sensitivity = 0.9", 'Did you mean "check"'),
        ("min-sensitivity = 0.9", 'Did you mean "min_sensitivity"'),
        ("[errors]\nmin_auc = 0.9", "errors does not take"),
        ('out = "a.csv"', "as the flag --out"),
        ("format = 2", "Upgrade sensspec"),
        ("level = 95%", "not valid TOML"),
        ('level = "high"', "In a.toml: --level high is not a number"),
        ('conventional = "false"', "true or false"),
        ('reader = "r"', "threshold cannot take --reader"),
    ],
)
def test_a_setting_is_never_passed_over_by_mistake(run, text, words):
    Path("a.toml").write_text(text)
    ran = run(f"threshold {ROWS} --config a.toml")
    assert ran.status == 2 and words in ran.err


def test_a_table_overrides_the_top_and_the_file_is_not_overwritten(run):
    text = (
        '\ufeffcounts = "tp=90,fn=10,fp=5,tn=95"\r\nmin_ppv = 0.999\r\n[check]\r\nmin_ppv = "80%"'
    )
    Path("a.toml").write_text(text, encoding="utf-8")
    assert run("check --config a.toml").status == 0
    assert run("check --config a.toml --min-ppv 0.999").status == 1
    assert "would be overwritten" in run("check --config a.toml --out a.toml").err


def test_a_file_in_format_1_is_read(run):
    stored = Path(__file__).parents[1] / "release" / "settings_format_1.toml"
    assert run(f"check --config {stored} --json").json["verdict"] == "pass"


@pytest.mark.parametrize("name", ["accuracy", "answered_accuracy"])
def test_a_threshold_for_abstaining_passes_its_own_check(run, name):
    given = "examples/tickets.csv --truth urgency --class-score 'p_*'"
    assert run(f"threshold {given} --require '{name}>=97%' --out gate.toml").status == 0
    assert run("check --config gate.toml --on-estimate").status == 0
    over_all = run("check --config gate.toml --require 'accuracy>=97%'")
    assert over_all.status == 1 and "answered_accuracy" in over_all.out
