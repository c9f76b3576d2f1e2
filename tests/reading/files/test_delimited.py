import re
from collections import Counter

import pytest

import sensspec

CLEAN = Counter([("ill", 0.5), ("well", 0.25), ("ill", 1.5)])
CLASSES = ["ill", "well"]
LONG_FILE = 1_200_000
FORMS = {
    "comma": "y,s\nill,0.5\nwell,0.25\nill,1.5\n",
    "semicolon": "y;s\nill;0,5\nwell;0,25\nill;1,5\n",
    "tab": "y\ts\nill\t0,5\nwell\t0,25\nill\t1,5\n",
    "bar": "y|s\nill|0.5\nwell|0.25\nill|1.5\n",
    "sep line": "sep=;\ny;s\nill;0.5\nwell;0.25\nill;1.5\n",
    "sep line with an unusual separator": "sep=:\ny:s\nill:0.5\nwell:0.25\nill:1.5\n",
    "byte-order mark": '\ufeff"y",s\nill,0.5\nwell,0.25\nill,1.5\n',
    "spaces": " y , s \n ill , 0.5 \n well ,   0.25\n ill ,1.5  \n",
    "quoted": '"y","s"\n"ill","0.5"\n"well","0.25"\n"ill","1.5"\n',
    "spaces around quotes": '"y" , "s"\n"ill" , "0.5"\n "well" ,0.25\n"ill" , "1.5" \n',
    "quoted decimal commas": 'y,s\nill,"0,5"\nwell,"0,25"\nill,"1,5"\n',
    "quoted separators": 'n,y,s\n"a,b",ill,0.5\n"c,""d"",",well,0.25\n",",ill,1.5\n',
    "quoted line breaks": 'y,n,s\nill,"a\n\nb",0.5\nwell,"c\r\nill,x,9",0.25\nill,"""\n",1.5\n',
    "wrapped heading": '"case\nnumber",y,s\n1,ill,0.5\n2,well,0.25\n3,ill,1.5\n',
    "inch marks": 'n,y,s\n1,ill,0.5\n5" nail,well,0.25\n2",ill,1.5\n',
    "crlf": "y,s\r\nill,0.5\r\nwell,0.25\r\nill,1.5\r\n",
    "cr": "y,s\rill,0.5\rwell,0.25\rill,1.5\r",
    "mixed line ends, none at the end": "y,s\r\r\nill,0.5\nwell,0.25\rill,1.5",
    "empty last column": "y,s,\nill,0.5,\nwell,0.25,\nill,1.5,\n",
    "separator after the header only": "y,s,\nill,0.5\nwell,0.25\nill,1.5",
    "separator after rows only": "y,s,n\nill,0.5,a,\nwell,0.25,b,\nill,1.5,c,\n",
    "separator after one row": "y,s\nill,0.5\nwell,0.25,\nill,1.5\n",
    "empty cells left out": "y,s,n\nill,0.5\nwell,0.25,a\nill,1.5",
    "title": 'Study, "March\nBy;Ann;2024\n\ny,s\nill,0.5\nwell,0.25\nill,1.5\n',
    "empty rows": "\ny,s\n\nill,0.5\n\n  \nwell,0.25\nill,1.5\n\n\n",
    "bare separators": 'y;s\n;\nill;0.5\n ; \nwell;0.25\n"";""\n\xa0;\nill;1.5\n;\n',
    "other order and case": "id, S ,Y\n1,0.5,ill\n2,0.25,well\n3,1.5,ill\n",
    "exact name first": "Y,y,s\na,ill,0.5\nb,well,0.25\nc,ill,1.5\n",
    "unwanted column twice": "n,n,y,s\n1,1,ill,0.5\n2,2,well,0.25\n3,3,ill,1.5\n",
    "exponents": "y,s\nill,5e-1\nwell,2.5E-01\nill,+1.500000000000000000e+00\n",
    "percentages": "y;s\nill;50%\nwell;25,0 %\nill;150%\n",
    "a long cell": f"y,s,n\nill,0.5,\nwell,0.25,{'x' * 200_000}\nill,1.5,\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_file(read, form):
    assert read(FORMS[form], classes=CLASSES) == CLEAN


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_forms_of_a_file_of_several_chunks(saved, form):
    top, rows = re.fullmatch(r"(.*?[\r\n])([^\r\n]*ill.*)", FORMS[form], re.DOTALL).groups()
    times = LONG_FILE // len(rows)
    paths = saved(top + (rows if rows[-1] in "\r\n" else rows + "\n") * (times - 1) + rows)
    expected = sensspec.roc([1, 0, 1], [0.5, 0.25, 1.5], frequency=[times] * 3)
    assert sensspec.roc("y", "s", data=paths, positive="ill") == expected


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("y,s\n1,0.9\n0,0,2\n", ["a.csv, line 3", "3 cells", '"0,0,2"']),
        ("y,s,n\n1,0.9,\n0,0,2,\n", ["line 3", "4 cells"]),
        ("y,s\n1,0.9\n0,0,2\n1\n", ["line 3", "3 cells"]),
        ('t\n\ny,s,n\n1,2,"a\nb"\n\n1,2,3,4\n', ["line 7", "4 cells"]),
        ('y,s\n1,0.9\n"0,0.2\n1,0.3\n', ["line 3", "unclosed quote"]),
        ('y,s\n1,0.9\n0,"0.2', ["line 3", "unclosed quote"]),
        ('y,s,n\n1,0.9,"a\n0,0.2,b\n1,0.3,"c"\n', ["line 2", "unclosed quote"]),
        ("y,s,n\n1,0.9,a\n0,0.", ["line 3", "truncated"]),
        ("y,s,s\n1,2,3\n", ["line 1", '"s"', "columns 2 and 3"]),
        ("Title\nid;y;ss\n1;1;2\n", ['no column "s"', 'Did you mean "ss"?', '"id", "y" and "ss"']),
        ("", ["a.csv is empty"]),
        ("\n \n", ["a.csv is empty"]),
        ("y,s\n,\n", ["no rows", "a.csv"]),
        (b"y,s\n1,2\ncaf\xe9,3\n", ["line 3", "--encoding"]),
        ("y,s\n1,2\n".encode("utf-16"), ["--encoding utf-16"]),
        ("y,s\n1,2\n".encode("utf-16-le"), ["--encoding utf-16"]),
        ("y,s\n1,2\n\0\0\0", ["line 3", "corrupt"]),
    ],
)
def test_messages(refusal, content, words):
    message = refusal(content)
    assert all(word in message for word in words), message


@pytest.mark.parametrize(
    ("top", "rest", "line", "words"),
    [
        ("y,s\n", b"0,0,2\n", 1, "3 cells"),
        ("y,s,n\n", b"0,0,2,\n", 1, "4 cells"),
        ("y,s\n", b"0,0,2\n1\n", 1, "3 cells"),
        ("t\n\ny,s,n\n", b'1,2,"a\nb"\n\n1,2,3,4\n', 4, "4 cells"),
        ("y,s\n", b'"0,0.2\n1,0.3\n', 1, "unclosed quote"),
        ("y,s\n", b'0,"0.2', 1, "unclosed quote"),
        ("y,s,n\n", b'1,0.9,"a\n0,0.2,b\n1,0.3,"c"\n', 1, "unclosed quote"),
        ("y,s,n\n", b"0,0.", 1, "truncated"),
        ("y,s\n", b"caf\xe9,3\n", 1, "--encoding"),
        ("y,s\n", b"\0\0\0", 1, "corrupt"),
    ],
)
@pytest.mark.slow
def test_messages_far_down(refusal, top, rest, line, words):
    above = top + ("1,0.123456789,a\n" if "n" in top else "1,0.123456789\n") * 90_000
    line += above.count("\n")
    message = refusal(above.encode() + rest)
    assert re.search(rf"a\.csv, line {line}\b", message), message
    assert words in message


@pytest.mark.parametrize("odd", ["0,0.25\n", "0,0.25,x\r\n"], ids=["short", "other line end"])
@pytest.mark.parametrize("after", [5, 3_000], ids=["last block", "middle block"])
@pytest.mark.slow
def test_no_row_is_lost_after_an_irregular_row_that_starts_a_block(read, odd, after):
    """DuckDB's parallel reader starts a block every 2,000,000 bytes."""
    row = f"1,0.5,{'x' * 993}\n"  # 1,000 bytes
    content = "y,s,n\n" + row * 2_000 + odd + row * after
    assert read(content) == {(1, 0.5): 2_000 + after, (0, 0.25): 1}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-8-sig"])
def test_a_named_encoding(read, encoding):
    assert read("y,s\ncafé,1\n".encode(encoding), encoding=encoding) == {("café", 1): 1}


def test_a_wrong_encoding(refusal):
    assert '"klingon" is not a known' in refusal("y,s\n1,2\n", encoding="klingon")
    assert "is not utf-16 text" in refusal("y,s\n1,2\n\n", encoding="utf-16")


def test_a_line_past_the_limit(refusal):
    assert "line 3 is longer than 10,000,000" in refusal("y,s\n1,2\n" + "x" * 10_000_500 + "\n")


def test_a_row_with_only_other_columns_is_kept_as_missing(read):
    assert read("id,y,s\n1,1,2\n2,,\n3\n") == {(1, 2): 1, (None, None): 2}
