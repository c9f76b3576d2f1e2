"""A report from a sensitivity and a specificity alone."""

import json
import math
import re

import pytest

import sensspec
from tests.answers.screens import finding, screen

RATES = {"sensitivity": 0.9, "specificity": 0.95}


def test_the_probability_after_each_result_is_bayes_rule():
    found = sensspec.report(**RATES, prevalence=0.01)
    assert found.at_prevalence.ppv.value == pytest.approx(0.009 / (0.009 + 0.0495))
    assert found.measures.false_omission_rate.value == pytest.approx(0.001 / (0.001 + 0.9405))
    assert "15.4% after a positive result, and 0.11% after a negative one" in finding(found)
    assert "Of 1,000 people, 10 have the condition: about 9 test positive" in screen(found)


def test_the_page_counts_the_same_people_as_the_screen(tmp_path):
    found = sensspec.report(**RATES, prevalence=0.01)  # 5% of 990 is 49.5
    found.save(tmp_path / "page.html")
    assert "about 9 test positive" in screen(found) and "about 50 test positive (false" in screen(
        found
    )
    said = re.findall(r"of (\d+) who test positive", (tmp_path / "page.html").read_text("utf-8"))
    assert set(said) == {"59"}


@pytest.mark.parametrize("prevalence", [None, 0.01])
def test_no_interval_or_count_is_invented(prevalence, tmp_path):
    found = sensspec.report(**RATES, prevalence=prevalence, all=True)
    assert found.counts is None and found.measures.specificity.value == 0.95
    assert not re.search(r'"(lower|upper|numerator)": \d', json.dumps(found.to_dict()))
    found.save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "% interval" not in page
    assert ("drawn as 1,000 marks" in page) == bool(prevalence)


def test_without_a_prevalence_none_is_assumed():
    found = sensspec.report(**RATES)
    assert math.isnan(found.measures.ppv.value) and math.isnan(found.measures.accuracy.value)
    assert found.measures.lr_negative.value == pytest.approx(0.1 / 0.95)
    assert "10% 66.7% 1.2%" in screen(found)
    assert not any("revalence" in x.get_text() for x in found.plot().get_legend().get_texts())


@pytest.mark.parametrize("rates", [(1, 1), (0, 1), (1, 0), (0, 0)])
def test_rates_at_their_ends(rates, tmp_path):
    found = sensspec.report(sensitivity=rates[0], specificity=rates[1], prevalence=0.3)
    assert found.at_prevalence.flagged_share.value == pytest.approx(
        0.3 * rates[0] + 0.7 * (1 - rates[1])
    )
    assert "nan" not in screen(found).split()
    found.save(tmp_path / "page.html")


def test_they_stand_in_place_of_data():
    with pytest.raises(sensspec.InputError, match="min_sensitivity"):
        sensspec.report([0, 1], score=[0.1, 0.9], sensitivity=0.9)
    with pytest.raises(sensspec.InputError, match="Give both"):
        sensspec.report(sensitivity=0.9, prevalence=0.1)
