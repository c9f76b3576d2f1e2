"""Results whose pages are hard to lay out, and ways to read a page."""

from functools import cache

import numpy as np

import sensspec
from sensspec.jobs.result import rendered
from tests.conftest import ROOT, blank_figures

CANCER = {"data": ROOT / "examples" / "breast_cancer.csv", "positive": "malignant"}
STUDY = {"data": ROOT / "examples" / "study.csv", "missing": "drop"}
LABEL = "</script><img src=x onerror=alert(1)> $x$ &amp; {{ 1 }}"
FAULTS = ["fee_charged", "not_recognised", "wrong_exchange_rate", "pending", "declined"]
PLACES = [
    "card_payment",
    "top_up",
    "cash_withdrawal",
    "transfer",
    "direct_debit",
    "refund",
    "atm",
    "app",
]
INTENTS = np.array([f"{place}_{fault}" for place in PLACES for fault in FAULTS])


def classes(count):
    """Class 7 is often taken for class 8."""
    rng = np.random.default_rng(0)
    truth = np.arange(60 * count) % count
    wrong = rng.random(len(truth)) < np.where(truth == 7, 0.7, 0.1)
    return sensspec.report(INTENTS[truth], INTENTS[(truth + wrong) % count])


def groups():
    rng = np.random.default_rng(0)
    truth, names = rng.random(900) < 0.4, ["القاهرة", "תל אביב", LABEL]
    by = {"city": rng.choice(names, 900), "age": rng.choice(["18-39", "40-64"], 900)}
    return sensspec.report(truth, score=rng.normal(size=900) + truth, threshold=0.5, by=by)


RESULTS = {
    "report": lambda: sensspec.report(
        "diagnosis", score="logistic", threshold=0.5, prevalence=0.01, **CANCER
    ),
    "threshold": lambda: sensspec.choose_threshold(
        "diagnosis", "logistic", min_sensitivity=0.95, **CANCER
    ),
    "compare": lambda: sensspec.compare(
        "diagnosis", score=["logistic", "forest"], cost_fn=5, cost_fp=1, **CANCER
    ),
    "check": lambda: sensspec.check(
        sensspec.TwoByTwo(tp=188, fn=12, fp=20, tn=380),
        max_flagged=250,
        min_sensitivity=0.9,
        min_specificity=0.98,
        min_ppv=0.85,
        min_npv=0.95,
        require=["f1>=0.9", "mcc>=0.7", "lr_positive>=10"],
    ),
    "pool": lambda: sensspec.pool(ROOT / "examples" / "review.csv", by="setting", prevalence=0.1),
    "monitor": lambda: sensspec.monitor(
        "fraud",
        "flagged",
        data=ROOT / "examples" / "log.csv",
        frequency="payments",
        by="day:week",
        margin=0.03,
        wait=14,
    ),
    "table": lambda: sensspec.accuracy_table(
        "appendicitis", test=["crp>=20,50", "wbc>11", "scan=yes"], by="sex", **STUDY
    ),
    "errors": lambda: sensspec.list_errors(
        "diagnosis", score="logistic", threshold=0.5, column="case", **CANCER
    ),
    "calibration": lambda: sensspec.calibration("diagnosis", ["logistic", "forest"], **CANCER),
    "prevalence": lambda: sensspec.estimate_prevalence(
        sensitivity=0.9, specificity=0.95, flagged=(100, 1000)
    ),
    "sample-size": lambda: sensspec.sample_size(sensitivity=0.9, half_width=0.05),
    "ten classes": lambda: classes(10),
    "forty classes": lambda: classes(40),
    "groups": groups,
    "sweep": lambda: sensspec.compare("churned", score="p_*", data=ROOT / "examples" / "sweep.csv"),
    "net benefit": lambda: sensspec.calibration(
        "diagnosis", ["logistic", "forest"], threshold=[0.2, 0.5], **CANCER
    ),
}


def page_of(result):
    return rendered(result, "html")


def text_page_of(result):
    with blank_figures():
        return page_of(result)


@cache
def result(name):
    return RESULTS[name]()


@cache
def page(name):
    return page_of(result(name))


@cache
def text_page(name):
    """The page without its figures, which take most of the time."""
    return text_page_of(result(name))


def each(tab, selector, value="each.textContent"):
    return tab.run(
        f"return [...document.querySelectorAll(arguments[0])].map((each) => {value})", selector
    )


def visible(tab, selector):
    return [
        text
        for text, seen in each(tab, selector, "[each.textContent, each.checkVisibility()]")
        if seen
    ]


def shown(tab):
    return dict(each(tab, "[data-show]", "[each.dataset.show, each.textContent]"))


def slide(tab, selector, position):
    tab.run(
        "const slider = document.querySelector(arguments[0]); slider.value = arguments[1];"
        "slider.dispatchEvent(new Event('input'))",
        selector,
        position,
    )
