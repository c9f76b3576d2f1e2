import math
from collections import Counter

import pytest

import sensspec


def test_strings_mean_what_cells_of_csv_do(read, refusal):
    lines = [
        '{"y": "Ill", "s": 1, "more": {"a": [1]}}',
        "",
        '{"s": 0.1, "y": "well "}',
        '{"y": "NA", "s": null}',
        '{"S": -Infinity}',
        '{"y": NaN, "s": NaN}',
    ]
    content = "\r\n".join(lines)
    expected = [("Ill", 1), ("well", 0.1), (None, None), (None, -math.inf), (None, None)]
    assert read(content, "a.jsonl") == Counter(expected)
    assert '"y" has no value in 3 of 5 rows (first at a.jsonl, line 4)' in refusal(
        content, "a.jsonl"
    )
    assert sensspec.roc("y", "s", data="a.jsonl", positive="ILL", missing="drop").auc().value == 1
    assert read('{"y": 1, "s": "2"}\n{"y": "1", "s": "50%"}', "b.jsonl") == {(1, 2): 1, (1, 0.5): 1}
    assert "thousands" in refusal('{"y": 1, "s": "1,200"}\n{"y": 0, "s": 3}', "c.jsonl")


def test_known_by_its_content(read):
    assert read('\ufeff{"y": true, "s": 9007199254740993}', "log") == {(1, 9007199254740993): 1}


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ('{"y": 1, "s": "two"}', ['"two" in column "s" is not a number']),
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
