"""Values as a training loop holds them."""

import numpy as np
import pytest

from sensspec import ConfusionMatrix, TwoByTwo, metrics, report, roc


class Tensor:
    """What PyTorch's tensors do and refuse, for machines without it."""

    def __init__(self, values, requires_grad=False, bfloat16=False):
        self.values, self.requires_grad, self.bfloat16 = np.array(values), requires_grad, bfloat16
        self.ndim, self.shape = self.values.ndim, self.values.shape

    def __array__(self, dtype=None, copy=None):
        if self.requires_grad:
            raise RuntimeError("Can't call numpy() on Tensor that requires grad.")
        if self.bfloat16:
            raise TypeError("Got unsupported ScalarType BFloat16")
        return self.values

    def __len__(self):
        return len(self.values)

    def __iter__(self):
        return (Tensor(value, self.requires_grad, self.bfloat16) for value in self.values)

    def detach(self):
        return Tensor(self.values, bfloat16=self.bfloat16)

    def cpu(self):
        return self

    def float(self):
        return Tensor(self.values, self.requires_grad)

    def is_floating_point(self):
        return self.values.dtype.kind == "f"

    def element_size(self):
        return 2 if self.bfloat16 else self.values.itemsize


@pytest.fixture(params=["stand-in", "torch"])
def tensor(request):
    if request.param == "stand-in":
        return Tensor
    torch = pytest.importorskip("torch")
    return lambda values, requires_grad=False, bfloat16=False: torch.tensor(
        values, requires_grad=requires_grad, dtype=torch.bfloat16 if bfloat16 else None
    )


TRUTH, SCORE = [1, 1, 0, 0], [0.75, 0.25, 0.5, 0.125]
COUNTS = TwoByTwo(tp=1, fp=1, fn=1, tn=1)


@pytest.mark.parametrize("gather", [lambda whole: whole, list], ids=["whole", "list"])
@pytest.mark.parametrize("kind", [{}, {"requires_grad": True}, {"bfloat16": True}], ids=str)
def test_columns(tensor, kind, gather):
    truth, score = gather(tensor(TRUTH)), gather(tensor(SCORE, **kind))
    assert report(truth, score=score, threshold=0.5).counts == COUNTS
    assert metrics.roc_auc_score(truth, score) == 0.75
    by_class = gather(tensor([[0.75, 0.25, 0.0], [0.25, 0.5, 0.25], [0.0, 0.25, 0.75]], **kind))
    assert metrics.roc_auc_score([0, 1, 2], by_class, multi_class="ovr") == 1
    counts = gather(tensor([[8.0, 2.0], [1.0, 9.0]], **kind))
    assert ConfusionMatrix(counts, rows="truth")[tensor(0)] == TwoByTwo(tp=8, fp=1, fn=2, tn=9)


@pytest.mark.parametrize("numpy", [False, True])
def test_single_values(tensor, numpy):
    one = np.array if numpy else tensor
    assert TwoByTwo(tp=one(1), fp=one(1), fn=one(1.0), tn=one(1)) == COUNTS
    given = {"threshold": 0.5, "positive": 1, "level": 0.75, "prevalence": 0.25, "seed": 3}
    found = report(TRUTH, score=SCORE, **{name: one(value) for name, value in given.items()})
    assert found.to_dict() == report(TRUTH, score=SCORE, **given).to_dict()
    assert roc(TRUTH, SCORE).at(one(0.5)) == COUNTS
    assert metrics.ppv_score(TRUTH, [1, 0, 1, 0], pos_label=one(0)) == 0.5
