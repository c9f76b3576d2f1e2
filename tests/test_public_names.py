"""Programs are written against these names, so they may grow but never change."""

import dataclasses
import inspect
import re

import pytest

import sensspec
from sensspec.commands.declarations import COMMANDS
from sensspec.options import DEFAULTS, OPTIONS, Options

MEASURES = """sensitivity specificity ppv npv fpr fnr fdr false_omission_rate accuracy
balanced_accuracy prevalence flagged_share f1 f2 iou mcc kappa youden corner_distance lr_positive
lr_negative dor"""
RESULT = "format command input warnings to_dict to_frame to_markdown to_html save plot"
MEMBERS = {
    "TwoByTwo": f"tp fp fn tn weighted recall tpr tnr precision dice {MEASURES}",
    "ConfusionMatrix": """labels weighted merge average accuracy balanced_accuracy kappa mcc
        confusions to_numpy to_frame plot""",
    "Roc": "direction weighted at points auc average_precision partial_auc to_frame plot",
    "Estimate": """value lower upper level method note sides numerator denominator effective_size
        p p_exact p_adjusted""",
    "Report": f"""{RESULT} threshold direction counts measures at_prevalence operating_points
        auc_error_bound inconclusive inconclusive_shares matrix classes averages confusions groups
        group_differences reference_group unverified uncorrected levels readers
        runs folds answered changes""",
    "ThresholdChoice": f"""{RESULT} objective in_sample ties nearest guaranteed guaranteed_note
        cases_needed out_of_sample groups classes zones guaranteed_zones""",
    "Comparison": f"""{RESULT} models paired preferred conclusive ruled_out break_even_cost_ratio
        differences combined groups ranking non_inferiority""",
    "Check": f"{RESULT} verdict requirements on_estimate baseline raise_if_not_passed",
    "Monitoring": f"{RESULT} verdict alarms watched periods horizon",
    "ErrorList": f"{RESULT} threshold direction measures totals labels errors slices slices_tried",
    "Calibration": f"{RESULT} models differences prevalence groups",
    "PrevalenceEstimate": f"""{RESULT} prevalence flagged_share measures verified groups counts
        to_halve threshold direction""",
    "AccuracyTable": f"{RESULT} tests",
    "Pooled": f"""{RESULT} measures new_study at_prevalence between_studies studies without_each
        groups group_differences""",
    "SampleSize": f"{RESULT} positives negatives total method",
}
PARTS = """BetweenStudies NonInferiority PooledGroup Range Study
Abstention Alarm Answered Change MonitoredPeriod Rank Watch
AtPrevalence CalibrationDifference CalibrationPoint CasesToNarrow ChangedCases Choice
Confusion Contrast Decision Difference DroppedRowsOfColumn ErrorTotal Estimates
GreyZoneCases Group GroupCalibration GroupChoice GroupComparison GroupDifference
GroupPrevalence Input Misclassification ModelCalibration NetBenefitGain Notice
OperatingPoint Point Points Rating Requirement Result Slice Subgroup Summary TableRow
UsefulThresholds WorseGroup Zones"""
READING = "data truth_data id where merge missing na recode sheet encoding frequency weight accept"
ROWS = f"""truth {READING} positive negative one_vs_rest labels resolution cluster strata direction
    score events"""
LIMITS = "min_sensitivity min_specificity min_ppv min_npv max_flagged max_flagged_share require"
JOB = f"""{ROWS} prediction label_confidence order other_labels prevalence level interval seed name
    title conventional label_separator"""
TABLES = f"{JOB} class_score background counts threshold inconclusive auc_interval softmax test"
TABLES += " run fold costs top_k"
KEYWORDS = {
    "two_by_two": f"truth prediction {READING} positive negative one_vs_rest",
    "confusion_matrix": f"truth prediction {READING} labels class_score",
    "roc": f"truth score {READING} positive negative one_vs_rest direction resolution",
    "report": f"""{TABLES} class_score matrix rows by cost_fn cost_fp partial_specificity
        partial_sensitivity all show reference_group sensitivity specificity verified agreement
        reader""",
    "choose_threshold": f"""{JOB} {LIMITS} cost_fn cost_fp optimize by rule_out rule_in class_score
        softmax""",
    "compare": f"""{TABLES} {LIMITS} cost_fn cost_fp priority combine by reader verified show all
        agreement model matrix rows partial_specificity partial_sensitivity margin""",
    "accuracy_table": f"""truth test score {READING} direction positive negative one_vs_rest order
        inconclusive cluster strata by show prevalence level interval auc_interval seed name title
        conventional counts agreement events model""",
    "check": f"""{TABLES} {LIMITS} class_score matrix rows by min_auc baseline id margin
        baseline_threshold on_estimate max_gap partial_specificity partial_sensitivity verified
        agreement reader cost_fn cost_fp""",
    "monitor": f"""{ROWS} prediction label_confidence order other_labels prevalence level seed name
        title conventional class_score background threshold inconclusive softmax test costs top_k
        rows by verified cost_fn cost_fp min_sensitivity min_specificity min_ppv min_npv min_auc
        max_flagged_share require margin wait horizon""",
    "list_errors": f"""truth prediction score class_score label_confidence {READING} threshold
        direction positive negative one_vs_rest inconclusive labels order background other_labels
        cluster strata column top slice level interval name title conventional softmax
        label_separator events test""",
    "calibration": f"""truth score prediction class_score label_confidence {READING} threshold
        positive negative one_vs_rest other_labels cluster strata by prevalence level seed name
        title resolution conventional softmax label_separator events model""",
    "estimate_prevalence": """weight cluster strata
        truth prediction score data truth_data id where counts sensitivity
        specificity verified population flagged threshold direction positive negative one_vs_rest
        order other_labels merge missing na sheet encoding frequency by level seed name title
        accept recode events test""",
    "sample_size": """sensitivity specificity prevalence half_width method min_sensitivity
        min_specificity power level title auc min_auc against disagree margin dropout""",
    "pool": """data id by where prevalence na recode sheet encoding accept level conventional name
        title""",
}


def test_exports():
    others = {*PARTS.split(), "InputError", "load"}
    assert set(sensspec.__all__) - {"metrics"} == {*MEMBERS, *KEYWORDS, *others}
    assert all(getattr(sensspec, name).__name__ == name for name in others)
    assert issubclass(sensspec.InputError, ValueError)


@pytest.mark.parametrize("name", MEMBERS)
def test_members(name):
    kind = getattr(sensspec, name)
    fields = [f.name for f in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    public = {member for member in [*dir(kind), *fields] if not member.startswith("_")}
    assert public == set(MEMBERS[name].split())


@pytest.mark.parametrize("name", KEYWORDS)
def test_keywords(name):
    parameters = inspect.signature(getattr(sensspec, name)).parameters
    assert set(parameters) == set(KEYWORDS[name].split())
    positional = [p.name for p in parameters.values() if p.kind is not p.KEYWORD_ONLY]
    second = "score" if name in ("roc", "choose_threshold", "calibration") else "prediction"
    others = {"sample_size": [], "accuracy_table": ["truth"], "pool": ["data"]}
    assert positional == others.get(name, ["truth", second])


def parameters_of(name):
    return inspect.signature(getattr(sensspec, name)).parameters


def test_every_keyword_of_a_job_is_an_option_and_the_reverse():
    keywords = {name for c in COMMANDS.values() for name in inspect.signature(c.job).parameters}
    assert keywords == set(OPTIONS) - {"config", "json", "out", "plot", "safe"}


@pytest.mark.parametrize("name", KEYWORDS)
def test_signatures_agree_with_the_declared_options(name):
    own = {("check", "interval"), ("roc", "direction"), ("choose_threshold", "direction")}
    for keyword, parameter in parameters_of(name).items():
        if (name, keyword) not in own and parameter.default is not parameter.empty:
            assert parameter.default == DEFAULTS[keyword], keyword
            assert parameter.annotation == Options.__annotations__[keyword], keyword


def test_a_keyword_that_is_not_declared_is_never_ignored():
    with pytest.raises(TypeError, match="colour"):
        Options(colour="red")


def public_callables():
    for name in [*KEYWORDS, "load", "TwoByTwo", "ConfusionMatrix"]:
        yield name, getattr(sensspec, name)
    for name, members in MEMBERS.items():
        for member in members.split():
            if callable(found := getattr(getattr(sensspec, name), member, None)):
                yield f"{name}.{member}", found
    yield from inspect.getmembers(sensspec.metrics, inspect.isfunction)


@pytest.mark.parametrize(
    ("name", "function"), list(public_callables()), ids=lambda x: x if isinstance(x, str) else ""
)
def test_every_public_parameter_is_documented(name, function):
    doc = inspect.getdoc(function)
    assert doc
    parameters = set(inspect.signature(function).parameters) - {"self"}
    assert {each for each in parameters if not re.search(rf"`{each}[`=]|\b{each}:", doc)} == set()


@pytest.mark.parametrize("name", [*KEYWORDS, "load"])
def test_a_docstring_speaks_python_and_says_what_is_returned_and_raised(name):
    doc = inspect.getdoc(getattr(sensspec, name))
    assert "\nReturns:\n" in doc
    assert "\nRaises:\n    InputError" in doc
    assert re.findall(r"--[a-z]+|\b(?:COL|FILE|NAME|LABEL)\b", doc) == []
