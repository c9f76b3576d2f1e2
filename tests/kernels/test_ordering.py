"""Each tuned way of splitting, sorting and searching, against the one NumPy call it stands for."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sensspec.kernels import ordering, threads

ROWS = 70_001

VALUES = {
    "normal": lambda rng: rng.normal(size=ROWS),
    "three decimals": lambda rng: rng.random(ROWS).round(3),
    "last bits only": lambda rng: np.append(
        1 + rng.integers(0, 2**20, ROWS - 1) * 2.0**-52, -1e300
    ),
    "ends and zeros": lambda rng: rng.choice([-np.inf, -1.0, -0.0, 0.0, 5e-324, np.inf], ROWS),
    "constant": lambda rng: np.full(ROWS, 0.5),
    "descending": lambda rng: np.linspace(1, 0, ROWS),
    "strided": lambda rng: rng.random((ROWS, 2))[:, 1],
    "float32": lambda rng: rng.normal(size=ROWS).astype(np.float32),
    "float16": lambda rng: rng.normal(size=ROWS).astype(np.float16),
    "int8": lambda rng: rng.integers(-128, 128, ROWS, np.int8),
    "int64": lambda rng: rng.choice([-(2**63), 0, 2**63 - 9], ROWS) + rng.integers(0, 9, ROWS),
    "uint64": lambda rng: rng.integers(0, 2**64, ROWS, np.uint64),
    "few": lambda rng: rng.normal(size=9),
    "none": lambda rng: np.zeros(0),
}


@pytest.fixture(params=VALUES)
def values(request):
    return VALUES[request.param](np.random.default_rng(0))


@pytest.mark.parametrize("share", [0, 0.1, 1])
def test_split_is_two_masks(values, share, cores):
    chosen = np.random.default_rng(1).random(len(values)) < share
    inside, outside = ordering.split_by_mask(values, chosen)
    assert_array_equal(inside, values[chosen], strict=True)
    assert_array_equal(outside, values[~chosen], strict=True)


def test_a_product_in_blocks_is_the_product(cores):
    a, b = np.random.default_rng(0).normal(size=(2, ROWS))
    assert_array_equal(ordering.multiply_in_threads(a, b), a * b, strict=True)


def test_sorting_in_place_is_sorting(values, cores):
    expected = np.sort(values)
    ordering.sort_in_place(values)
    assert_array_equal(values, expected)


def test_the_order_is_that_of_a_stable_sort(values, cores):
    before = values.copy()
    order, ordered = ordering.sort_order(values)
    assert_array_equal(order, np.argsort(before, kind="stable"))
    assert_array_equal(ordered, np.sort(before), strict=True)
    assert_array_equal(values, before)


@pytest.mark.parametrize("share", [0, 0.1, 1])
def test_rows_that_go_last_are_in_order_after_the_others(values, share, cores):
    last = np.random.default_rng(1).random(len(values)) < share
    order, ordered = ordering.sort_order(values, last)
    assert_array_equal(order, np.lexsort([values, last]))
    assert_array_equal(ordered, values[order], strict=True)


@pytest.mark.parametrize("cut", [0, 5, ROWS // 10, ROWS // 2])
def test_several_arrays_are_each_sorted_in_place(values, cut, cores):
    parts = np.split(values, [cut])
    expected = [np.sort(part) for part in parts]
    ordering.sort_in_place(*parts)
    assert_array_equal(values, np.concatenate(expected))


def test_ranks_are_those_of_a_binary_search(values, cores):
    some, probes = np.sort(values[::3]), np.sort(values)
    assert_array_equal(ordering.ranks_among(some, probes), np.searchsorted(some, probes))
    assert not ordering.ranks_among(some[:0], probes).any()


@pytest.mark.parametrize(("setting", "expected"), [("1", 1), ("0", 1), ("3", 3), ("", 4), ("x", 4)])
def test_the_environment_limits_the_threads(monkeypatch, setting, expected):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert threads.thread_count(10**7) == expected
    assert threads.thread_count(1_000) == 1


def as_bytes(number):
    return b"case-%d" % number**3


class Colliding(str):
    def __hash__(self):
        return len(self)


@pytest.mark.parametrize("size", [1, 50, 10_000])
@pytest.mark.parametrize("kind", [int, str, Colliding, as_bytes])
def test_positions_among_others(size, kind):
    rng = np.random.default_rng(size)
    known, wanted = (
        np.array([kind(n) for n in rng.integers(-size, size, count).tolist()], dtype)
        for count in (min(size, 500) if kind is Colliding else size, 300)
        for dtype in [{int: np.int64, as_bytes: "S"}.get(kind, object)]
    )
    listing = known.tolist()
    expected = [listing.index(each) if each in listing else -1 for each in wanted.tolist()]
    assert ordering.positions_among(known, wanted).tolist() == expected
