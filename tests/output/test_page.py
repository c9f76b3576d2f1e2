"""What a page and its figures say, and what they give away."""

import base64
import html
import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import sensspec
from sensspec import InputError, TwoByTwo
from sensspec.output.figures import size
from sensspec.output.text import abbreviate
from tests.answers.screens import finding, screen
from tests.output.pages import CANCER, INTENTS, RESULTS, page, text_page, text_page_of

SHOP = "electronics/computers/laptop_accessories"
PATHS = [f"{SHOP}/{x}/{y}" for x in ("chargers", "docks") for y in ("replacement_parts", "cables")]
MODELS = [f"gradient_boosting_fraud_model_tuned_on_all_the_data_v{n}_probability" for n in (1, 2)]


def words(markup):
    body = re.sub(r"(?s)<(style|script).*?</\1>|</?(span|wbr|bdi)[^>]*>", "", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def head(markup):
    return words(re.search(r"(?s)<header>.*</header>", markup)[0])


def footer(markup):
    return words(re.search(r"(?s)<footer>.*</footer>", markup)[0])


def in_figures(markup):
    return "".join(base64.b64decode(x).decode() for x in re.findall(r'base64,([^"]+)', markup))


def axes(result, kind):
    ax = result.plot(kind, ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    return ax


def test_the_first_screen_says_what_was_judged_and_what_a_positive_means():
    said = head(text_page("report"))
    assert "Data breast_cancer.csv Model logistic Truth diagnosis" in said
    assert "Threshold score ≥ 0.5 Prevalence 1%" in said
    # 100 x 203/212 are found, and 9,900 x 4/357 falsely alarmed.
    assert "at a prevalence of 1%, of 207 who test positive, 96 have the condition" in said


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("check", "✕ FAIL The model does not meet"),
        ("compare", "? The lead may be due to chance"),
        ("threshold", "✓ On new cases it has sensitivity at least 95%, with 95% confidence"),
    ],
)
def test_a_verdict_is_in_words_and_a_sign(name, verdict):
    assert verdict in head(text_page(name))


def test_a_pass_on_the_estimates_alone_gets_no_tick():
    result = sensspec.check(
        TwoByTwo(tp=10, fn=0, fp=1, tn=9), min_sensitivity=0.9, on_estimate=True
    )
    assert "? PASS on the estimates alone" in head(text_page_of(result))


def test_each_table_and_figure_says_which_state_it_is_for():
    tables = [words(each) for each in re.findall(r"(?s)<table.*?</table>", text_page("report"))]
    sample, given = ([each for each in tables if x in each] for x in (" 98.1% ", " 46.3% "))
    assert sample[0].startswith("Where score ≥ 0.5, at the prevalence in this sample")
    assert given[0].startswith("Where score ≥ 0.5, at a prevalence of 1%")
    assert "Confusion matrix, where score ≥ 0.5." in words(text_page("report"))


def test_of_many_classes_the_worst_and_the_commonest_confusion_come_first():
    markup = text_page("forty classes")
    assert f'error is "{INTENTS[7]}" predicted as "{INTENTS[8]}"' in head(markup)
    assert words(markup).count("Most common confusions Truly") == 1
    assert markup.index("<h2>Most common") < markup.index("<h2>Each class")
    first = re.search(r"(?s)<h2>Each class.*?<tbody>\s*(<tr.*?</th>)", markup)[1]
    assert 'class="bad"' in first and words(first) == f"{INTENTS[7]} worse"


def test_requirements_that_are_not_met_stand_out():
    rows = re.findall(r'(?s)<tr class="(bad|unsure)">(.*?)</tr>', text_page("check"))
    assert [(kind, words(row).split()[-1]) for kind, row in rows] == [
        ("bad", "FAIL"),
        ("unsure", "INCONCLUSIVE"),
    ]


def test_a_count_is_drawn_as_a_count():
    check = sensspec.check(TwoByTwo(tp=188, fn=12, fp=20, tn=380), max_flagged=250)
    (panel,) = axes(check, "forest").child_axes
    left, right = panel.get_xlim()
    assert 150 < left < 208 < 250 < right < 300
    assert all(label.get_text().isdigit() for label in panel.get_xticklabels())


def test_a_fall_from_a_baseline_is_drawn_in_points_below_zero():
    old = {"id": range(200), "y": [1] * 100 + [0] * 100, "p": [1] * 100 + [0] * 100}
    new = old | {"p": [1] * 80 + [0] * 120}
    check = sensspec.check("y", "p", data=new, baseline=old, id="id", margin=0.02)
    panel = axes(check, "forest").child_axes[0]
    assert "-20" in [label.get_text() for label in panel.get_xticklabels()]


def test_eight_requirements_wrap():
    width, height = size(RESULTS["check"]()._document().charts["forest"])
    assert width < 7.2 and height > 4


def test_a_comparison_has_a_panel_for_what_decides_it():
    assert "(decides)" in in_figures(re.search(r"(?s)<header>.*</header>", page("compare"))[0])
    tables = {"a": TwoByTwo(tp=9, fn=1, fp=2, tn=8), "b": TwoByTwo(tp=6, fn=4, fp=1, tn=9)}
    first = sensspec.compare(tables, priority="f1")._document().charts["forest"]
    assert (first.panels[0].title, first.rows[0][1][0].value) == (
        "F1 (decides)",
        pytest.approx(18 / 21),
    )


@pytest.mark.parametrize(
    "names", [PATHS, MODELS, ["x" * 50 + tail for tail in ("", "1", "12", "2")]]
)
@pytest.mark.parametrize("width", [12, 22, 44])
def test_a_short_label_fits_only_its_own_name(names, width):
    for name in names:
        pattern = ".*".join(map(re.escape, abbreviate(name, names, width).split("…")))
        assert [each for each in names if re.fullmatch(pattern, each)] == [name]


def test_long_names_are_told_apart_in_the_finding_and_the_legend(study):
    truth, score = study
    result = sensspec.compare(
        truth, score={MODELS[0]: score + np.arange(200) % 5, MODELS[1]: score}
    )
    assert re.search(r'Choose "\S*…\S*v2_probability"', finding(result))
    keys = [each.get_text() for each in axes(result, "roc").get_legend().get_texts()]
    assert ["v1_" in keys[0], "v2_" in keys[1]] == [True, True]


@pytest.mark.slow
def test_other_outputs_isolate_arabic_but_the_terminal_can_be_copied(tmp_path):
    result = RESULTS["groups"]()
    result.save(tmp_path / "x.md")
    for text in (tmp_path / "x.md").read_text("utf-8"), in_figures(page("groups")):
        assert "\u202b" + "القاهرة" + "\u202c\u200e / 18-39" in text
    assert "\u200e" not in str(result)


@pytest.mark.parametrize("mirrored", [False, True])
def test_thresholds_among_crowded_probabilities_stand_clear_of_the_axis(mirrored):
    rng = np.random.default_rng(0)
    truth = rng.random(20_000) < 0.01
    risk = 1 / (1 + np.exp(9 - 1.5 * rng.normal(size=len(truth)) - 4 * truth))
    risk[:3] = 0, 1, 0.9
    given = {"score": 1 - risk, "direction": "lower"} if mirrored else {"score": risk}
    ax = axes(sensspec.choose_threshold(truth, min_sensitivity=0.9, **given), "threshold")
    left, right = ax.get_xlim()
    sure, best = ((line.get_xdata()[0] - left) / (right - left) for line in ax.lines[-2:])
    assert 0.1 < sure < 0.9 and 0.1 < best < 0.9 and abs(sure - best) > 0.005
    assert "log-odds" in ax.get_xlabel()


def test_the_figure_hatches_the_thresholds_that_break_a_requirement():
    choice = RESULTS["threshold"]()
    (outline,) = axes(choice, "threshold").collections[-1].get_paths()
    assert outline.vertices[:, 0].min() == 0.52  # as printed, for the exact 0.523219


def test_a_group_called_all_is_not_the_total():
    shown = screen(sensspec.report([1, 0] * 20, [1, 0] * 20, by=["All"] * 20 + ["Some"] * 20))
    assert "(every group) 100.0% (83.9 to 100.0) 20 of 20" in shown


def test_typed_counts_have_no_rows():
    assert "Rows read" not in text_page("check") and "Rows read" in text_page("report")


@pytest.mark.slow
def test_a_safe_page_holds_no_score_but_the_threshold(tmp_path):
    scores = [0.11731, 0.23417, 0.35713, 0.47129, 0.59371, 0.61793, 0.73919, 0.85137]
    result = sensspec.report([0, 0, 1, 0, 1, 0, 1, 1] * 2, score=scores * 2, threshold=0.5)
    assert "in the order of their scores" in footer(text_page_of(result))
    result.save(tmp_path / "x.html", safe=True)
    markup = (tmp_path / "x.html").read_text("utf-8")
    assert [score for score in scores if str(score) in markup + in_figures(markup)] == []
    assert "ROC curve" not in words(markup) and "Try other settings" in words(markup)
    assert "Called positive: score ≥ 0.5." in words(markup) and "can show" not in footer(markup)


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("name", [name for name in RESULTS if name != "errors"])
def test_any_other_result_can_be_safe(name, tmp_path):
    RESULTS[name]().save(tmp_path / "x.html", safe=True)
    markup = (tmp_path / "x.html").read_text("utf-8")
    assert '"rule":' not in markup and "can show" not in footer(markup)


@pytest.mark.usefixtures("no_figures")
def test_a_level_that_few_share_is_left_out_of_a_safe_page(tmp_path):
    rows = {"score": [1, 2, 3, 1, 2], "frequency": [10, 30, 1, 30, 10]}
    sensspec.report([1, 1, 1, 0, 0], **rows).save(tmp_path / "x.html", safe=True)
    assert "LR of the level" not in words((tmp_path / "x.html").read_text("utf-8"))


@pytest.mark.usefixtures("no_figures")
def test_a_page_by_an_id_says_so_and_cannot_be_safe(run):
    rows = "ill,test,patient\n1,1,Ann\n0,1,Bo\n0,0,Cy\n"
    command = "report FILE --truth ill --prediction test --by patient --out x.html"
    assert "only 1 case" in run(f"{command} --safe", csv=rows).err and not Path("x.html").exists()
    run(command)
    said = footer(Path("x.html").read_text("utf-8"))
    assert 'names values of "patient"' in said and "can show a person's result" in said


def test_a_page_of_errors_says_that_it_holds_rows(tmp_path):
    assert "holds rows of the data" in footer(text_page("errors")) and "rows" in head(
        text_page("errors")
    )
    with pytest.raises(InputError, match="single rows"):
        RESULTS["errors"]().save(tmp_path / "x.html", safe=True)


def test_no_other_file_passes_for_safe(tmp_path):
    with pytest.raises(InputError, match="is for documents"):
        sensspec.report("diagnosis", score="logistic", **CANCER).save(
            tmp_path / "x.json", safe=True
        )


def test_one_case_cannot_be_safe(tmp_path):
    result = sensspec.report(
        "diagnosis", score="logistic", threshold=0.5, where="case=298", **CANCER
    )
    assert "only 1 case" in footer(text_page_of(result))
    with pytest.raises(InputError, match="only 1 case"):
        result.save(tmp_path / "x.html", safe=True)


@pytest.mark.usefixtures("no_figures")
def test_a_safe_page_has_no_amount_of_one_case(tmp_path):
    data = {"y": [1, 0] * 20, "x": [1, 0] * 20, "amount": [98765] + [5] * 39}
    result = sensspec.report("y", "x", data=data, cost_fn="amount", cost_fp=1)
    result.save(tmp_path / "x.html", safe=True)
    assert "98,765" in text_page_of(result) and "98,765" not in (tmp_path / "x.html").read_text(
        "utf-8"
    )


@pytest.mark.usefixtures("no_figures")
def test_a_check_names_its_rows_and_its_baseline(run):
    run(
        "check examples/candidate.csv --truth-file examples/payments.csv --id payment --truth fraud"
        " --score risk --threshold 0.5 --baseline examples/released.csv --baseline-threshold 0.7"
        " --margin 5% --where channel=app --out x.html"
    )
    said = head(Path("x.html").read_text("utf-8"))
    assert "Only where channel=app" in said and "Baseline released.csv, at score ≥ 0.7" in said


def test_a_crowd_owns_up_to_leaving_out_inconclusive_results():
    result = sensspec.report([1, 1, 1, 0, 0, 0], [1, 0, 9, 1, 0, 9], inconclusive=9, prevalence=0.1)
    assert "1,000 people with a conclusive result" in head(text_page_of(result))
    assert "1,000 people with a conclusive result" in screen(result)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("check", "Specificity is 95.0% (95% bounds: 92.8 to 96.7%)."),
        ("prevalence", "would halve the interval"),
        ("sample-size", "To estimate a sensitivity of 90% to within 5 percentage points"),
    ],
)
def test_the_first_screen_has_the_number(name, said):
    assert said in head(text_page(name))


@pytest.mark.parametrize("name", RESULTS)
def test_a_page_sends_nobody_to_an_option_or_another_file(name):
    assert re.findall(r"JSON|CSV|\b\w+=(?!alert|x )|command", words(text_page(name))) == []


def test_a_warning_on_a_page_keeps_its_fact_and_drops_its_advice():
    result = sensspec.report([1, 0] * 20, score=[0, 1] * 20)
    [advised] = [x.message for x in result.warnings if x.code == "auc_below_half"]
    said = head(text_page_of(result))
    assert "direction=" in advised and "direction=" not in said and advised[:30] in said


def rows_in(markup, heading):
    table = re.search(rf"(?s)<h2>{heading}.*?<tbody>(.*?)</tbody>", markup)[1]
    return [words(row) for row in re.findall(r"(?s)<tr.*?</tr>", table)]


def test_a_page_holds_every_row_up_to_its_limit():
    truth = np.arange(2400) % 2
    assert len(rows_in(text_page("forty classes"), "Each class")) == 40 + 3
    for top, listed in (None, 1_000), (45, 45), (1_100, 1_100):
        markup = text_page_of(sensspec.list_errors(truth, 1 - truth, top=top))
        assert len(rows_in(markup, "False negatives")) == listed


@pytest.mark.parametrize("groups", [4, 60])
def test_requirements_are_worst_first_at_any_number(groups):
    found = np.random.default_rng(0).permutation(groups) + 10
    called = [int(at < n) for n in found for at in range(100)]
    by = [f"g{n}" for n in np.repeat(found, 100)]
    check = sensspec.check([1] * len(by), called, by=by, min_sensitivity=0.99)
    names = re.findall(r"\(g(\d+)\)", " ".join(rows_in(text_page_of(check), "Results")))
    assert list(map(int, names)) == sorted(found)


def test_the_matrix_of_many_classes_has_the_confusion_that_the_headline_names():
    counts = np.diag([5] * 30 + [900] * 10) + np.diag([4] * 30 + [0] * 9, 1)
    counts[35, 38] = 60
    report = sensspec.report(sensspec.ConfusionMatrix(counts, rows="truth"))
    assert "error is 35 predicted as 38" in head(text_page_of(report))
    assert "60" in [text.get_text() for text in axes(report, "matrix").texts]


def test_a_list_of_errors_shows_the_column_that_was_sliced():
    rows = {"y": [1] * 60 + [0] * 20, "p": [0] * 25 + [1] * 35 + [0] * 20}
    rows["site"] = ["north"] * 25 + ["south"] * 55
    markup = text_page_of(sensspec.list_errors("y", "p", data=rows, slice="site"))
    assert rows_in(markup, "False negatives")[0] == "1 north"


def test_a_tiny_group_is_marked_in_the_table_and_the_figure():
    report = sensspec.report([1, 0] * 32, [1, 0] * 32, by=["large"] * 60 + ["tiny"] * 4)
    assert [row.split(" 100")[0] for row in rows_in(text_page_of(report), "By ")] == [
        "All",
        "large",
        "tiny few cases",
    ]
    dots = [x for x in axes(report, "forest").child_axes[0].lines if x.get_marker() == "o"]
    assert [x.get_markerfacecolor() == x.get_color() for x in dots] == [True, False]


@pytest.mark.parametrize("name", ["מחלקה 3 (צפון)", "קבוצה, 12", "جناح 2 [أ]"])
def test_a_right_to_left_name_is_isolated_as_a_whole(name):
    by = [name] * 80 + ["other"] * 80
    report = sensspec.report([1, 0] * 80, [0, 0] * 40 + [1, 0] * 40, by=by)
    markup = text_page_of(report)
    assert markup.count(f"<bdi>{name}</bdi>") == markup.count(name[:4]) > 2
    assert f"\u202b{name}\u202c" in axes(report, "forest").get_yticklabels()[-1].get_text() + (
        axes(report, "forest").get_yticklabels()[-2].get_text()
    )
