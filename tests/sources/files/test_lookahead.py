import pytest

from sensspec import InputError
from sensspec.sources.files.lookahead import with_floats


class Numbered(int):
    def floats(self, index):
        return self, index


@pytest.mark.parametrize("count", [0, 4, 5, 20])
def test_blocks_keep_their_order(count):
    found = list(with_floats(map(Numbered, range(count)), [2, 0]))
    assert found == [(n, [(n, 2), (n, 0)]) for n in range(count)]


def test_every_block_before_a_fault_comes_first():
    def blocks():
        yield from map(Numbered, range(10))
        raise InputError("ragged")

    seen = []
    with pytest.raises(InputError, match="ragged"):
        seen.extend(block for block, _ in with_floats(blocks(), [0]))
    assert seen == list(range(10))
