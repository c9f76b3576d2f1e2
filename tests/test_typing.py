"""What a type checker and an editor see, without running the code."""

import re

import pytest

api = pytest.importorskip("mypy.api")

PROGRAM = """
import sensspec

result = sensspec.report([1, 0], [1, 0], prevalence=0.1)
found: int = result.counts.tp
share: float = result.measures.sensitivity.value + result.measures["auc"].lower
share = result.measures.recall.upper + result.at_prevalence.ppv.value
share = result.classes["a"].measures.f1.value + result.averages["macro"].ppv.value
share = sensspec.TwoByTwo(tp=1, fp=1, fn=1, tn=1).mcc(level=0.9).value
share = sensspec.choose_threshold([1, 0], [2, 1]).in_sample.measures.specificity.value

result.measures.sensitivty  # attr-defined
result.counts.tpp  # union-attr
result.measures.sensitivity.valeu  # attr-defined
sensspec.report([1], [1], interval="wilsn")  # arg-type
sensspec.report([1], [1], missing="dorp")  # arg-type
sensspec.report([1], [1], prevalance=0.1)  # call-arg
sensspec.roc([1], [1], direction="up")  # arg-type
sensspec.TwoByTwo(tp=1, fn=1).sensitivity(interval="wilsn")  # arg-type
"""


@pytest.mark.slow
def test_ordinary_use_passes_and_slips_are_caught(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    out, _, _ = api.run([str(program), "--no-pretty"])
    found = {int(n): code for n, code in re.findall(r"py:(\d+): error: .*\[(.*)\]", out)}
    lines = enumerate(PROGRAM.splitlines(), 1)
    assert found == {n: line.partition("  # ")[2] for n, line in lines if "  # " in line}
