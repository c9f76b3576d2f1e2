import pytest

from sensspec import InputError, TwoByTwo, confusion_matrix, report, roc, two_by_two

ONE_OF_EACH = TwoByTwo(tp=1, fp=1, fn=1, tn=1)


@pytest.mark.parametrize(
    ("truth", "said", "keywords"),
    [
        ([1, 0, 1, 0], [1.0, 1.0, 0.0, 0.0], {}),
        ([1, -1, 1, -1], [1, 1, -1, -1], {}),
        ([True, False, True, False], [1, 1, 0, 0], {}),
        ([0, 1, 0, 1], [0, 0, 1, 1], {"positive": 0}),
        ([2, 1, 2, 1], [2, 2, 1, 1], {"positive": "2"}),
        (list("abab"), list("xxyy"), {"positive": ["a", "x"]}),
        (list("abac"), list("aabc"), {"positive": "a", "one_vs_rest": True}),
        (list("abac"), list("aabc"), {"positive": "a", "negative": ["b", "c"]}),
        (list("acbc"), list("bacc"), {"positive": "x", "merge": {"x": ["a", "b"]}}),
    ],
)
def test_ways_to_say_what_is_positive(truth, said, keywords):
    assert two_by_two(truth, said, **keywords) == ONE_OF_EACH


def test_a_batch_without_positives():
    none = TwoByTwo(tp=0, fp=0, fn=0, tn=1)
    assert two_by_two([0], [0], positive=1) == none
    assert two_by_two(["ham"], ["ham"], positive="spam", negative="ham") == none
    assert two_by_two(["spam", "ham"], ["ham", "ham"], positive="spam").fn == 1


@pytest.mark.parametrize(
    ("truth", "said", "keywords", "message"),
    [
        ([1, 2], [1, 2], {}, "positive=2"),
        (["0", "1"], ["0", "1"], {}, "Say which is positive"),
        (["Ill", "well"], ["Ill", "well"], {"positive": "ill"}, "no row has"),
        (["ham"], ["ham"], {"positive": "spam"}, "negative="),
        ([0, 1, 1], [-1, 1, 1], {}, "differently"),
        ([0, 1], ["0", "1"], {}, "differently"),
        (list("ab"), list("xy"), {}, "differently"),
        (
            list("ab"),
            list("xy"),
            {"positive": "a", "one_vs_rest": True},
            "None is named as positive",
        ),
        (list("abbc"), list("aaab"), {"positive": "a"}, r'"b" \(2\).*"c" \(1\)'),
        (list("ab"), list("ab"), {"positive": "a", "negative": "a"}, "two meanings"),
        (list("ab"), list("ab"), {"negative": "a"}, "needs positive="),
        (list("abc"), list("abc"), {"labels": ["a", "b"]}, 'holds "c"'),
        (list("abc"), list("abc"), {"merge": {"x": ["a", "z"]}}, 'names "z"'),
        (list("a?"), list("ab"), {"positive": "a", "negative": "b", "inconclusive": "?"}, "truth"),
        ([0, 1], [0.25, 1], {"positive": 1}, "score="),
    ],
)
def test_nothing_is_guessed(truth, said, keywords, message):
    with pytest.raises(InputError, match=message):
        report(truth, said, **keywords)


def test_two_negatives_under_one_positive_get_a_warning():
    result = report(["ill", "well"], ["ill", "unsure"], positive="ill", accept="negatives_differ")
    assert "negatives_differ" in [warning.code for warning in result.warnings]


def test_scores_need_a_positive_among_three_classes():
    with pytest.raises(InputError, match="one_vs_rest=True"):
        roc(list("abc"), [1, 2, 3])


def test_labels_set_the_order_and_keep_empty_classes():
    assert confusion_matrix([10, 2], [2, 2]).labels == (2, 10)
    assert confusion_matrix(list("ab"), list("ab"), labels=list("cba")).labels == tuple("cba")
    assert list(report([0, 1], [0, 1], labels=[1, 0]).classes) == [1, 0]


def test_flags_match_labels_in_a_text_file_in_any_spelling(run):
    text = "y,p\nIll,ill\nNA,NA\nILL,NA\n"
    ran = run("report FILE --truth y --prediction p --positive ' iLL' --negative NA --json", text)
    assert ran.json["counts"] == {"tp": 1, "fp": 0, "fn": 1, "tn": 1}
    ran = run("report FILE --truth y --prediction p --labels 3,2.0,1 --json", "y,p\n1,2\n2,2\n")
    assert ran.json["matrix"]["labels"] == [3, 2, 1]
