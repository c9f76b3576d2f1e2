import math
from collections import Counter

import pytest

import sensspec
from tests.reading.observing import fault


def test_values_are_taken_as_they_are(read, refusal):
    lines = [
        '{"y": "Ill", "s": 1, "more": {"a": [1]}}',
        "",
        '{"s": 0.1, "y": "well "}',
        '{"y": "NA", "s": null}',
        '{"S": -Infinity}',
        '{"y": NaN, "s": NaN}',
    ]
    content = "\r\n".join(lines)
    expected = [("Ill", 1), ("well ", 0.1), ("NA", None), (None, -math.inf), (None, None)]
    assert read(content, "a.jsonl") == Counter(expected)
    assert '"y" has no value in 2 of 5 rows (first at a.jsonl, line 5)' in refusal(
        content, "a.jsonl"
    )
    message = fault(sensspec.roc, "y", "s", data="a.jsonl", positive="ILL", missing="drop")
    assert 'names "ILL", which no row has' in message


def test_known_by_its_content(read):
    assert read('\ufeff{"y": true, "s": 9007199254740993}', "log") == {(1, 9007199254740993): 1}


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ('{"y": "1", "s": 2}', ['mixes text, such as "1", with numbers']),
        ('{"y": 1, "s": "2"}', ['"2" in column "s" is not a number']),
        ('{"y": [0.5], "s": 2}', ['column "y" holds "[0.5]"']),
        ('{"y": 1, "s"', ["not a JSON object", "truncated"]),
        ("[1, 2]\n", ["not a JSON object"]),
    ],
)
def test_messages(refusal, second, words):
    message = refusal('{"y": 1, "s": 2}\n' + second, "a.jsonl")
    assert all(word in message for word in ["a.jsonl, line 2", *words]), message


def test_a_key_that_no_line_has(refusal):
    assert 'no column "s". Did you mean "ss"?' in refusal('{"y": 1, "ss": 2}\n', "a.jsonl")
