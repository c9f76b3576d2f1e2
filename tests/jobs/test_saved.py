"""`load` gives back what a result held, from this release and from earlier ones."""

import json
import math
import pickle
from dataclasses import is_dataclass
from pathlib import Path

import numpy as np
import pytest

import sensspec
from sensspec import InputError, TwoByTwo
from sensspec.jobs.result import plain

TRUTH, SITE = np.arange(80) % 2, np.where(np.arange(80) < 40, "north", "south")
A, B = (TRUTH + np.sin(np.arange(80) * step) for step in (1, 2))
RISK, BY = 1 / (1 + np.exp(1 - 2 * A)), {"site": SITE}
DATA = {"y": TRUTH, "a": A, "b": B, "site": SITE, "n": 1 + np.arange(80) % 3}
WORDS = ["low", "mid", "high"]
QUICK = {
    "report": lambda: sensspec.report(
        TRUTH, A > 0.5, prevalence=0.1, by=BY, reference_group="north"
    ),
    "check": lambda: sensspec.check(TRUTH, A > 0.5, min_sensitivity=0.5, by=BY),
    "errors": lambda: sensspec.list_errors(
        "y", score="a", data=DATA, threshold=0.5, column="site", frequency="n"
    ),
    "sample-size": lambda: sensspec.sample_size(sensitivity=0.9, half_width=0.05),
    "perfect": lambda: sensspec.report(counts="tp=5,fn=0,fp=0,tn=5"),
    "detector": lambda: sensspec.report(counts="tp=5,fn=1,fp=2,tn=none"),
}
SLOW = {
    "scores": lambda: sensspec.report(TRUTH, score=A.round()),
    "classes": lambda: sensspec.report(np.arange(80) % 3, np.arange(80) % 4, by=BY),
    "digits as text": lambda: sensspec.report(list("1231"), list("1232")),
    "weighted": lambda: sensspec.report(np.arange(80) % 3, np.arange(80) % 4, weight=DATA["n"]),
    "threshold": lambda: sensspec.choose_threshold(TRUTH, A, min_sensitivity=0.8, by=BY),
    "nobody": lambda: sensspec.choose_threshold(TRUTH, A, direction="lower", cost_fn=1, cost_fp=99),
    "zones": lambda: sensspec.choose_threshold(TRUTH, A, rule_out=0.8, rule_in=0.8),
    "compare": lambda: sensspec.compare(
        TRUTH, score={"a": A, "b": B}, threshold=0.5, combine=True, by=BY
    ),
    "table": lambda: sensspec.accuracy_table("y", test=["a>=0,1", "b>1"], data=DATA, by="site"),
    "calibration": lambda: sensspec.calibration(
        TRUTH, {"a": RISK, "b": RISK**2}, threshold=0.3, by=BY
    ),
    "prevalence": lambda: sensspec.estimate_prevalence(
        counts="tp=90,fp=10,fn=10,tn=190", flagged=(300, 2000), verified="separately"
    ),
}
RELEASED = [
    x for x in sorted(Path(__file__).parents[1].glob("release/*/*.json")) if x.stem != "surface"
]


def reloaded(result, folder):
    result.save(folder / "result.json")
    return sensspec.load(folder / "result.json")


def types_in(value):
    if isinstance(value, sensspec.Estimate):
        return
    if is_dataclass(value):
        yield type(value)
        value = [getattr(value, key) for key in plain(value)]
    for each in (
        value.values()
        if isinstance(value, dict)
        else value
        if isinstance(value, tuple | list)
        else ()
    ):
        yield from types_in(each)


@pytest.mark.parametrize(
    "name", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW)]
)
def test_a_loaded_result_is_the_saved_one(name, tmp_path):
    live = (QUICK | SLOW)[name]()
    loaded = reloaded(live, tmp_path)
    assert type(loaded) is type(live)
    assert loaded.to_dict() == live.to_dict() == pickle.loads(pickle.dumps(loaded)).to_dict()
    assert plain(loaded) == plain(live)
    assert loaded.to_frame().equals(live.to_frame())
    assert list(getattr(loaded, "classes", None) or ()) == list(
        getattr(live, "classes", None) or ()
    )
    assert {kind.__name__ for kind in types_in(loaded)} <= set(sensspec.__all__)


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_the_json_of_each_release_opens(path, tmp_path):
    pinned = json.loads(path.read_text())
    (tmp_path / "old.json").write_text(json.dumps(pinned["json"]))
    loaded = sensspec.load(tmp_path / "old.json")
    assert loaded.to_dict() == pinned["json"]
    assert [key for key in pinned["json"] if not hasattr(loaded, key)] == []
    frame = loaded.to_frame()
    assert list(frame)[: len(pinned["csv_columns"])] == pinned["csv_columns"]
    assert set(frame.get("measure", ())) >= set(pinned["csv_measures"])


def test_null_is_nan_and_infinity_is_a_number(tmp_path):
    loaded = reloaded(sensspec.report(counts="tp=0,fn=0,fp=0,tn=5"), tmp_path)
    assert math.isnan(loaded.measures.recall.value)
    assert (loaded.threshold, loaded.counts) == (None, TwoByTwo(tp=0, fn=0, fp=0, tn=5))
    assert reloaded(QUICK["perfect"](), tmp_path).measures.lr_positive.value == math.inf


def test_what_needs_the_rows_says_so(tmp_path):
    loaded = reloaded(sensspec.report(TRUTH, A > 0.5, weight=DATA["n"]), tmp_path)
    for call in (loaded.plot, loaded.to_html, lambda: loaded.to_markdown(safe=True)):
        with pytest.raises(InputError, match="need the rows"):
            call()
    with pytest.raises(InputError, match="without the weights"):
        loaded.counts.recall()
    assert loaded.counts.tp == ((A > 0.5) & (TRUTH == 1)).sum()
    assert "Report" in repr(loaded)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "Cannot read"),
        ("a,b\n", "is not JSON"),
        ("[1]", "not a result"),
        ('{"format": 2, "command": "report"}', "Upgrade"),
        ('{"format": 1, "command": "report"}', "lacks the key 'input'"),
        ('{"format": 1, "command": "check", "input": {}, "warnings": 3}', "damaged"),
    ],
)
def test_a_bad_file_is_refused(text, message, tmp_path):
    if text is not None:
        (tmp_path / "x.json").write_text(text)
    with pytest.raises(InputError, match=message):
        sensspec.load(tmp_path / "x.json")


@pytest.mark.slow
def test_a_threshold_in_words_stays_in_words(tmp_path):
    live = sensspec.choose_threshold(
        TRUTH, np.array(WORDS)[np.digitize(A, [0.2, 0.8])], order=WORDS
    )
    loaded = reloaded(live, tmp_path)
    assert loaded.in_sample.threshold == live.in_sample.threshold
    assert loaded.to_dict()["out_of_sample"]["threshold"]["value"] in WORDS
    assert math.isnan(loaded.out_of_sample.threshold.value)
