"""Whole jobs in Chromium. Each result is checked against the command that the app shows."""

import json
import os
import shutil
from importlib import resources
from pathlib import Path

import docx
import pandas as pd
import pytest

from sensspec.commands.declarations import COMMANDS
from tests.conftest import ROOT
from tests.output.browsers import QUIET, Chromium

pytestmark = pytest.mark.browser
EXAMPLES = ROOT / "examples"


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    if (program := next(filter(None, map(shutil.which, Chromium.programs)), None)) is None:
        stop = pytest.fail if os.environ.get("SENSSPEC_REQUIRE_BROWSER") else pytest.skip
        stop("the app was not tested, as Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def new_tab(app, chromium):
    """Open the app. A script's error, or a request for any other address, fails the test."""
    faults, tabs = [], []

    def new_tab(**options):
        tabs.append(tab := chromium.new_page(**options))
        tab.on("response", lambda x: x.status < 500 or faults.append(x.url))
        tab.on("pageerror", lambda error: faults.append(str(error)))
        tab.on(
            "request", lambda x: x.url.startswith((app.address, "data:")) or faults.append(x.url)
        )
        tab.goto(app.address)
        return tab

    yield new_tab
    for tab in tabs:
        tab.close()
    assert faults == []


def type_counts(tab, *counts, table=0):
    for cell, count in zip(
        ("True positives", "False positives", "False negatives", "True negatives"),
        counts,
        strict=True,
    ):
        tab.get_by_label(cell).nth(table).fill(str(count))


def bring(tab, path):
    tab.get_by_role("link", name="Bring data").first.click()
    tab.set_input_files("[data-upload=file]", path)
    tab.wait_for_selector(".cards")


def ask(tab, command, **fields):
    tab.locator(".questions").get_by_text(COMMANDS[command].question).click()
    tab.wait_for_url(f"**/ask/{command}?*")
    for name, values in fields.items():
        for number, value in enumerate(values if isinstance(values, list) else [values]):
            if number:
                tab.click(f"[data-field={name}] button.add")
            field = tab.locator(f"[data-field={name}] [name={name}]").nth(number)
            is_list = field.evaluate("(each) => each.tagName") == "SELECT"
            (field.select_option if is_list else field.fill)(value)


def submit(tab):
    tab.get_by_role("button", name="Show the answer").click()


def finding(tab):
    return tab.frame_locator("#answer:not(.stale) iframe").locator(".finding").inner_text()


def download(tab, words):
    with tab.expect_download() as started:
        tab.locator("#answer").get_by_role("link", name=words, exact=True).click()
    return started.value.path()


def assert_same_as_command(tab, run, *files):
    """Run the command that the app shows, in a folder with the files, and return its JSON."""
    finding(tab)
    for file in files:
        shutil.copy(file, Path(file).name)
    ran = run(tab.text_content("#command").removeprefix("sensspec ") + " --json --out page.html")
    assert json.loads(download(tab, "JSON").read_text("utf-8")) == ran.json
    shown = tab.request.get(tab.evaluate("document.querySelector('iframe').src")).text()
    assert shown == Path("page.html").read_text("utf-8")
    return ran.json


def test_four_counts_are_answered_as_they_are_typed_and_then_a_second_test(new_tab, run):
    tab = new_tab()
    type_counts(tab, 45, 15, 5, 135)
    assert finding(tab).startswith("Sensitivity is 90.0%")
    tab.fill("[name=prevalence]", "1%")
    assert assert_same_as_command(tab, run)["at_prevalence"]["ppv"]["value"] == pytest.approx(
        9 / 108
    )
    tab.get_by_text("Compare with a second test").click()
    tab.wait_for_url("**/compare?*")
    type_counts(tab, 48, 12, 2, 138, table=1)
    assert assert_same_as_command(tab, run)["preferred"] == "Test 2"


def test_more_classes_are_typed_or_pasted(new_tab, run):
    tab = new_tab()
    tab.get_by_text("More than two classes").click()
    tab.wait_for_selector("[name=cell]")
    for at, count in enumerate([9, 2, 0, 1, 7, 3, 0, 1, 8]):
        tab.locator("[name=cell]").nth(at).fill(str(count))
    typed = assert_same_as_command(tab, run)["matrix"]["counts"]
    tab.get_by_text("Paste a matrix").click()
    tab.fill("textarea[name=pasted]", "\ta\tb\tc\na\t9\t1\t0\nb\t2\t7\t1\nc\t0\t3\t8")
    submit(tab)
    tab.wait_for_selector("[data-field=rows] .fault")
    tab.select_option("[name=rows]", "truth")
    submit(tab)
    finding(tab)
    assert json.loads(download(tab, "JSON").read_text("utf-8"))["matrix"]["counts"] == typed


def test_a_workbook_becomes_a_word_table_and_its_settings_open_again(
    new_tab, run, tmp_path_factory
):
    book = tmp_path_factory.mktemp("files") / "my study.xlsx"
    pd.read_csv(EXAMPLES / "study.csv").to_excel(book, index=False)
    bring(tab := new_tab(), book)
    assert "appendicitis" in tab.inner_text(".rows")
    ask(tab, "table", truth="appendicitis", missing="drop")
    tab.get_by_label("Test: column").select_option("crp")
    tab.get_by_label("Test: sign").select_option(">=")
    tab.get_by_label("Test: value").fill("20")
    submit(tab)
    counts = assert_same_as_command(tab, run, book)["tests"][0]["counts"]
    row = [cell.text for cell in docx.Document(download(tab, "Word")).tables[0].rows[1].cells]
    assert row[2:6] == [str(counts[cell]) for cell in ("tp", "fp", "fn", "tn")]
    shutil.copy(download(tab, "Settings"), "kept.toml")
    other = new_tab()
    other.set_input_files("[data-upload=settings]", "kept.toml")
    other.wait_for_url("**/ask/table?*")
    submit(other)
    assert finding(other) == finding(tab)
    assert run("table --config kept.toml --json").json["tests"][0]["counts"] == counts


def test_two_files_give_a_threshold(new_tab, run):
    files = EXAMPLES / "candidate.csv", EXAMPLES / "payments.csv"
    bring(tab := new_tab(), files[0])
    tab.set_input_files("[data-upload=truth_data]", files[1])
    tab.wait_for_selector("text=The true results:")
    ask(tab, "threshold", truth="fraud", score="risk", id="payment", min_sensitivity="80%")
    submit(tab)
    assert assert_same_as_command(tab, run, *files)["guaranteed"]["threshold"] > 0


def test_a_bad_file_is_mended_from_its_messages(new_tab, run, tmp_path_factory):
    file = tmp_path_factory.mktemp("files") / "bad.csv"
    file.write_text("state,marker\n" + "well,1.5\n" * 1_100 + "ill,2.5\nill,?\nill,1\n")
    bring(tab := new_tab(), file)
    ask(tab, "report", truth="state", score="marker", positive="ill", threshold="2")
    submit(tab)
    assert "--" not in tab.inner_text("#fault")
    tab.click("#fault .button")
    assert assert_same_as_command(tab, run, file)["counts"] == {
        "tp": 1,
        "fp": 0,
        "fn": 1,
        "tn": 1100,
    }


SCORED = {"truth": "diagnosis", "positive": "malignant", "score": "logistic"}
FORMS = {
    "report": SCORED,
    "threshold": SCORED,
    "compare": SCORED | {"score": ["logistic", "forest"]},
    "check": SCORED | {"threshold": "0.5", "min_sensitivity": "90%"},
    "monitor": {"truth": "fraud", "prediction": "flagged", "by": "day:week", "margin": "0.03"},
    "errors": SCORED | {"threshold": "0.5"},
    "calibration": SCORED,
    "table": SCORED,
    "prevalence": {"sensitivity": "90%", "specificity": "95%", "flagged": "220/1000"},
    "pool": {"by": "setting"},
    "sample-size": {"sensitivity": "90%", "half_width": "5%"},
}
OWN_FILES = {"monitor": "log.csv", "pool": "review.csv"}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_form_gives_its_commands_answer(new_tab, run, command):
    tab, file = new_tab(), EXAMPLES / OWN_FILES.get(command, "breast_cancer.csv")
    if command in OWN_FILES:
        bring(tab, file)
    elif "truth" in FORMS[command]:
        tab.get_by_role("link", name="Bring data").click()
        tab.click("[data-example='breast_cancer.csv']")
        tab.wait_for_selector(".cards")
    ask(tab, command, **FORMS[command])
    submit(tab)
    assert assert_same_as_command(tab, run, file)["command"] == command


def test_a_sweep_is_ranked_and_classes_get_their_costs(new_tab, run, tmp_path_factory):
    bring(tab := new_tab(), EXAMPLES / "sweep.csv")
    ask(tab, "compare", truth="churned")
    tab.select_option("[name=score]", label="Type something else…")
    tab.fill("input[name=score]", "p_*")
    submit(tab)
    assert len(assert_same_as_command(tab, run, EXAMPLES / "sweep.csv")["ranking"]) == 6
    costs = tmp_path_factory.mktemp("files") / "costs.csv"
    costs.write_text(",low,mid,high\nlow,0,1,2\nmid,5,0,1\nhigh,20,5,0\n")
    bring(tab := new_tab(), EXAMPLES / "tickets.csv")
    ask(tab, "report", truth="urgency")
    tab.set_input_files("[data-upload=costs]", costs)
    tab.select_option("[name=rows]:visible", "truth")
    tab.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    tab.fill("[name=class_score]", "p_*")
    tab.select_option("[name=fold]", "fold")
    submit(tab)
    found = assert_same_as_command(tab, run, EXAMPLES / "tickets.csv", costs)
    assert len(found["folds"]) == 5 and "cheapest_class_cost" in found["measures"]


def test_a_fix_applies_to_the_form_as_it_now_stands(new_tab):
    bring(tab := new_tab(), EXAMPLES / "study.csv")
    ask(tab, "report", truth="appendicitis", score="crp")
    submit(tab)
    tab.wait_for_selector("#fault .button")
    tab.select_option("[name=score]", "wbc")
    tab.click("#fault .button")
    finding(tab)
    assert "--score wbc --missing drop" in tab.text_content("#command")


def test_a_sheet_is_chosen_from_a_list_and_settings_wait_for_their_file(new_tab, tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("files"), pd.read_csv(EXAMPLES / "breast_cancer.csv")
    with pd.ExcelWriter(folder / "two sheets.xlsx") as book:
        rows.to_excel(book, sheet_name="Data")
        rows[:60].to_excel(book, sheet_name="Pilot")
    settings = {"data": "two sheets.xlsx", "sheet": "Pilot"} | SCORED
    (folder / "s.toml").write_text("".join(f'{x} = "{y}"\n' for x, y in settings.items()))
    (tab := new_tab()).set_input_files("[data-upload=settings]", folder / "s.toml")
    tab.set_input_files("[data-for-settings]", folder / "two sheets.xlsx")
    tab.wait_for_selector("text=See or change them")
    submit(tab)
    finding(tab)
    assert json.loads(download(tab, "JSON").read_text("utf-8"))["input"]["cases"] == 60
    tab.click("text=See or change them")
    tab.select_option("[name=sheet]", "Data")
    tab.wait_for_url("**sheet=Data**")


def test_choices_survive_a_reload_back_and_another_tab(new_tab):
    first, second = new_tab(), new_tab()
    bring(first, EXAMPLES / "breast_cancer.csv")
    ask(first, "report", **SCORED, threshold="0.25")
    type_counts(second, 1, 2, 3, 4)
    first.reload()
    ask(first, "errors")
    assert first.input_value("[name=threshold]") == "0.25"
    first.go_back()
    submit(first)
    assert "0.25" in finding(first) and finding(second).startswith("Sensitivity is 25.0%")


def test_pasted_cells_survive_a_reload_and_become_data(new_tab):
    tab = new_tab()
    tab.get_by_role("link", name="Bring data").click()
    tab.get_by_text("Paste cells").click()
    tab.fill("#cells", "ill\ttest result\n1\t1\n0\t1\n")
    tab.reload()
    tab.get_by_text("Use these cells").click()
    assert tab.wait_for_selector(".rows thead").inner_text().strip().split("\t") == [
        "ill",
        "test result",
    ]


def test_work_shows_progress_and_can_be_cancelled(new_tab):
    tab, held = new_tab(), []
    tab.route("**/answer/*", lambda route: held.append(route))
    type_counts(tab, 1, 2, 3, 4)
    tab.keyboard.press("Enter")
    with tab.expect_event("requestfailed"):
        tab.locator("#progress").get_by_text("Cancel").click()
    tab.wait_for_selector("#progress", state="hidden")
    assert tab.input_value("[name=tn]") == "4" and not tab.query_selector("#fault, iframe")


@pytest.mark.parametrize(("width", "theme"), [(1280, "light"), (390, "dark")])
def test_every_screen_fits_and_axe_finds_no_serious_fault(new_tab, width, theme):
    axe = resources.files("axe_playwright_python").joinpath("axe.min.js").read_text("utf-8")
    tab = new_tab(viewport={"width": width, "height": 800}, color_scheme=theme)

    def check():
        tab.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        tab.evaluate(axe)
        found = tab.evaluate("axe.run({preload: false, iframes: false})")["violations"]
        serious = [x for x in found if x["impact"] in ("serious", "critical")]
        assert [(x["id"], x["nodes"][0]["html"][:200]) for x in serious] == []
        assert tab.evaluate("document.documentElement.scrollWidth") <= width

    type_counts(tab, 45, 15, 5, 135)
    finding(tab)
    check()
    tab.get_by_text("More than two classes").click()
    tab.wait_for_selector("[name=cell]")
    check()
    bring(tab, EXAMPLES / "study.csv")
    check()
    ask(tab, "table", truth="appendicitis", score="crp")
    submit(tab)
    tab.wait_for_selector("#fault")
    check()
