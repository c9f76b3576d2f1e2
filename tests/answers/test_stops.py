"""Doubtful input stops the job, and a verdict that may be biased is withheld."""

import numpy as np
import pytest

import sensspec
from sensspec import InputError, TwoByTwo, check, compare, report
from tests.answers.screens import codes, finding, screen

PLAIN = "report FILE --truth y --prediction p"
SCORED = "report FILE --truth y --score s"
AGES = "y,p,age\n" + "".join(f"{n % 2},{n % 2},{20 + n}\n" for n in range(60)) + "1,0,999\n"
# For each stop: a file, the command, and the likely fix as its message words it.
STOPS = {
    "rows_reversed": (
        ",Pred a,Pred b\nTrue a,4,1\nTrue b,2,5\n",
        "report --matrix FILE --positive a --rows prediction",
        None,
    ),
    "total_is_a_class": (
        ",a,b,Total\na,2,1,3\nb,1,2,3\nTotal,3,3,7\n",
        "report --matrix FILE --rows truth",
        None,
    ),
    "labels_unmatched": (
        ",cat,dog,hen\ncat,2,1,0\ndog,1,2,0\nhne,0,0,3\n",
        "report --matrix FILE --rows truth",
        None,
    ),
    "rows_in_a_cell": ('y,p,note\n1,1,a\n0,0,"\n1,0,b\n0,1,"\n0,0,c\n', PLAIN, None),
    "maybe_a_total": ("id,y,p\na,1,1\nb,1,1\nc,0,0\nd,1,0\nMedian,1,1\n", PLAIN, None),
    "rows_added": ("tp,fp,fn,tn\n1,2,3,4\n5,6,7,8\n", "report --counts FILE", None),
    "label_absent": ("y,p,g\n1,1,N\n0,0,S\n", f"{PLAIN} --where g!=W", None),
    "mixed_decimal_marks": ('y,s,x\n1,"2,5",0.5\n0,1,0.7\n', SCORED, None),
    "mixed_decimal_marks in one column": ("y;s\n1;0,5\n0;0.25\n", SCORED, None),
    "low_confidence": ("y,p,c\n1,1,0.9\n0,0,0.1\n", f"{PLAIN} --label-confidence c", None),
    "labels_merged": ("y,p\nA,a\na,A\nB,B\nC,C\n", PLAIN, "--labels A,B,C,a"),
    "maybe_missing": (
        "y,s\n1,0.9\n1,-1\n0,0.2\n0,0.4\n1,0.3\n",
        SCORED,
        "--na s:-1 --missing drop",
    ),
    "maybe_missing in a band": (AGES, f"{PLAIN} --by age:40,65", "--na age:999"),
    "maybe_missing in a condition": (AGES, f"{PLAIN} --where age>=40", "--na age:999"),
    "maybe_missing as a region": (
        "y,p,g\n1,1,NA\n0,0,EU\n1,0,APAC\n",
        f"{PLAIN} --where g!=EU",
        "--na g:NA",
    ),
    "maybe_missing in a slice": (
        AGES,
        "errors FILE --truth y --prediction p --slice age",
        "--na age:999",
    ),
    "maybe_missing twice": ("y,s\n1,0.9\n1,-1\n1,-2\n0,0.2\n0,0.4\n", SCORED, None),
    "labels_merged between columns": ("y,p\n1.1,1.10\n1.2,1.2\n1.3,1.3\n", PLAIN, None),
    "labels_merged of two letters": (
        "y,p\nCo,CO\nCO,Co\nNi,Ni\nFe,Fe\n",
        PLAIN,
        "--labels CO,Co,Fe,Ni",
    ),
    "not_probabilities and small": (
        "y,z_a,z_b\na,2e-9,1e-9\nb,1e-3,4e-3\n",
        "report FILE --truth y --class-score z_*",
        None,
    ),
    "negatives_differ": (
        "y,p\nill,ill\nwell,fine\n",
        f"{PLAIN} --positive ill",
        "--negative well --negative fine",
    ),
    "label_sets": ("y,p\na|b,a\nb,b\na,a|b\n", PLAIN, '--label-separator "|"'),
    "label_sets in brackets": (
        "y;p\n['a', 'b'];['a']\n['b'];[]\n['a'];['a']\n",
        PLAIN,
        "--label-separator ,",
    ),
    "label_sets of numbers": ('y,p\n"1,2",1\n2,2\n1,"1,2"\n', PLAIN, "--label-separator ,"),
    "not_probabilities": (
        "y,z_a,z_b\na,2,-1\nb,5,7\n",
        "report FILE --truth y --class-score z_*",
        "--softmax",
    ),
    "maybe_background": (
        "y,p\ncar,car\nbus,bus\ncar,background\nbackground,bus\n",
        PLAIN,
        "--background background",
    ),
}


@pytest.mark.parametrize("name", STOPS)
def test_a_stop_can_be_accepted_and_its_advice_works(run, name):
    (text, command, fix), code = STOPS[name], name.split()[0]
    stopped = run(command, text)
    assert (stopped.status, stopped.out) == (2, "")
    assert stopped.err.endswith(f"--accept {code}.\n")
    accepted = run(f"{command} --accept {code} --json").json
    assert code in [each["code"] for each in accepted["warnings"]]
    assert accepted["input"]["accepted"] == [code]
    if fix:
        assert fix in stopped.err
        assert code not in [
            each["code"] for each in run(f"{command} {fix} --json").json["warnings"]
        ]


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("y,p\n+,+\n+,+\n+,-\n-,+\n", f"{PLAIN} --positive +"),
        ("y,p\n4,4\n4,4\n4,9\n9,4\n", f"{PLAIN} --positive 4"),
        ("y,p\nY,y\ny,Y\nN,n\nn,N\n", f"{PLAIN} --positive Y"),
        (
            'y,p\n"Yes, surely","Yes, maybe"\n"No, surely","No, maybe"\n"Yes, maybe",No\nNo,No\n',
            PLAIN,
        ),
        ("y,p\nbackground,background\ncar,background\nbackground,car\nbus,bus\n", PLAIN),
        (
            "y,z_a,z_b\na,-0.105,-2.303\nb,-1.609,-0.223\n",
            "report FILE --truth y --class-score z_*",
        ),
        ("y,z_a,z_b\na,90,10\nb,20,80\n", "report FILE --truth y --class-score z_*"),
        ("y,s\n1,1\n1,0\n0,-1\n0,0\n", SCORED),
        ("y,s\n1,99\n1,60\n0,18\n0,40\n", SCORED),
        ("y;s;x\n1;1,250;0,5\n0;0,750;2,25\n", SCORED),
        ("y,s\n1,5\n1,9\n0,1\n0,2\n", f"{SCORED} --na 9 --missing drop"),
        ('y,s,codes\n1,2.875,"1,2"\n0,1.250,3\n', SCORED),
        (AGES, f"{PLAIN} --where age>=40 --where age<999"),
    ],
)
def test_a_clean_file_meets_no_stop(run, text, command):
    assert run(command, text).status == 0


@pytest.mark.parametrize("job", [sensspec.roc, sensspec.choose_threshold, sensspec.calibration])
def test_every_way_in_stops(job):
    with pytest.raises(InputError, match='accept="maybe_missing"'):
        job([1, 1, 0, 0, 1], [0.9, 0.8, 0.1, 0.3, -99])


@pytest.mark.parametrize(
    ("code", "words"), [("few_cases", "stops nothing"), ("row_added", "rows_added")]
)
def test_only_a_stop_can_be_accepted(code, words):
    with pytest.raises(InputError, match=words):
        report([1, 0], [1, 0], accept=code)


def test_a_code_for_a_mistyped_column_is_refused():
    with pytest.raises(InputError, match='Did you mean "score"'):
        report([1, 0], score=[2, 1], na="scroe:9")


def test_rows_of_counts_have_no_total_unless_they_are_one_sample():
    rows = {"site": ["a", "b"], "tp": [18, 30], "fp": [5, 4], "fn": [2, 10], "tn": [25, 56]}
    apart = report(counts=rows, by="site", prevalence=0.1)
    assert (apart.counts, dict(apart.measures), apart.at_prevalence) == (None, {}, None)
    assert "80.0%" not in screen(apart) and len(apart._chart("forest").rows) == 2
    assert set(apart.to_frame()["group"]) == {"a", "b"}
    assert "All cases" not in screen(check(counts=rows, by="site", min_sensitivity=0.5))
    whole = report(counts=rows, by="site", accept="rows_added")
    assert whole.counts == TwoByTwo(tp=48, fp=9, fn=12, tn=81)
    assert "not a meta-analysis" in finding(whole)


def test_a_comparison_on_an_uneven_loss_is_not_conclusive():
    rows = {"a": [1, 1, 0, 0], "b": [1, 0, 0, 0]}
    given = {"frequency": [50, 50, 100, 5000], "missing": "drop", "priority": "sensitivity"}
    result = compare([1, 1, 0, None], rows, **given)
    assert (result.preferred, result.conclusive) == ("a", False)
    assert "may come from a bias" in finding(result)
    assert compare([1, 1, 0, None], rows, **given, accept="uneven_loss").conclusive


def test_a_comparison_of_a_few_large_costs_is_not_conclusive():
    data = {"y": [1] * 400 + [0] * 400, "amount": [900] + [10] * 799}
    data |= {"a": data["y"], "b": [0] * 800}
    given = {"data": data, "cost_fn": "amount", "cost_fp": 1}
    assert not compare("y", ["a", "b"], **given).conclusive
    assert compare("y", ["a", "b"], **given, accept="few_large_costs").conclusive


def test_a_failure_stands_beside_a_bias_and_a_pass_does_not():
    given = {"frequency": [95, 5, 20, 5000], "missing": "drop"}
    rows = [1, 1, 0, None], [1, 0, 1, 0]
    found = check(*rows, **given, min_sensitivity=0.85, min_specificity=0.5).requirements
    assert [(x.verdict, x.limited_by) for x in found] == [("inconclusive", "bias"), ("fail", None)]
    unsettled = check(*rows, **given, min_sensitivity=0.85, on_estimate=True)
    assert unsettled.verdict == "inconclusive" and 'accept="uneven_loss"' in screen(unsettled)


def test_late_labels_get_no_verdict():
    """Every alert is reviewed, and a cleared payment gets a label only by a chargeback."""
    truth, calls = [1, 0, 1, 0, None], [1, 1, 0, 0, 0]
    for honest in 0, 2:
        given = {"frequency": [90, 200, 10, honest, 9700], "verified": "at-random"}
        result = check(truth, calls, **given, min_sensitivity=0.75)
        assert (result.verdict, result.requirements[0].limited_by) == (
            "inconclusive",
            "verification",
        )
    sampled = check(
        truth, calls, **given | {"frequency": [90, 200, 10, 990, 8700]}, min_sensitivity=0.75
    )
    assert sampled.verdict == "fail"


def test_a_gap_waits_for_an_unmeasured_group():
    rows = {
        "frequency": [900, 100, 900, 100, 50],
        "by": [*"aabbc"],
        "max_gap": {"sensitivity": 0.1},
    }
    cases = [1, 1, 1, 1, 0], [1, 0, 1, 0, 0]
    assert check(*cases, **rows).verdict == "inconclusive"
    accepted = check(*cases, **rows, accept="unmeasured")
    assert accepted.verdict == "pass" and "unmeasured" in codes(accepted)


def test_a_coarse_resolution_counts_only_where_no_bound_allows_for_it():
    truth = np.arange(4000) % 2
    score = truth + np.random.default_rng(0).normal(size=4000)
    given = {"score": score, "resolution": 1, "min_auc": 0.55}
    assert "coarse_resolution" in codes(passed := check(truth, **given))
    assert (passed.verdict, check(truth, **given, on_estimate=True).verdict) == (
        "pass",
        "inconclusive",
    )


def test_a_small_loss_of_truths_can_hide_most_misses():
    """1.7% of the negative calls lack a truth. If they are misses, sensitivity is 57%."""
    cases, given = (
        ([1, 1, None, 0, 0], [1, 0, 0, 1, 0]),
        {"missing": "drop", "min_sensitivity": 0.75},
    )
    assert check(*cases, frequency=[1140, 50, 810, 1000, 47_000], **given).verdict == "inconclusive"
    assert check(*cases, frequency=[1140, 50, 81, 1000, 47_000], **given).verdict == "pass"


def test_a_condition_does_not_get_round_an_uneven_loss():
    data = {"y": [1, 1, 1, 0, 0], "s": [0.9, 0.1, None, 0.9, 0.1], "n": [114, 5, 81, 100, 4700]}
    given = {"score": "s", "threshold": 0.5, "frequency": "n", "min_sensitivity": 0.75}
    assert check("y", data=data, where="s>=0", **given).verdict == "inconclusive"


def test_a_code_is_not_offered_as_the_positive_label():
    with pytest.raises(InputError, match='na="truth:9"'):
        report([1, 0, 1, 0, 9], score=[5, 1, 4, 2, 3])
