"""Read the numbers of one block in a second thread while the next is being split.

Numbers take about half the time of a large CSV file, nearly all of it inside NumPy.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from sensspec.errors import InputError
from sensspec.sources.files.blocks import Block, Floats
from sensspec.stats.threads import LEAST_ROWS, thread_count

_BLOCKS_ALONE = 4  # a small file starts no thread


def with_floats(
    blocks: Iterable[Block], indexes: Sequence[int]
) -> Iterator[tuple[Block, list[Floats]]]:
    """Each block, in order, with the floats of the columns at `indexes`."""

    def read(block: Block) -> tuple[Block, list[Floats]]:
        return block, [block.floats(index) for index in indexes]

    rest = iter(blocks)
    alone = _BLOCKS_ALONE if indexes and thread_count(LEAST_ROWS) > 1 else None
    yield from map(read, islice(rest, alone))
    if (first := next(rest, None)) is None:
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(read, first)
        try:
            for block in rest:
                ready, pending = pending, pool.submit(read, block)
                yield ready.result()
        except InputError:  # a fault in the block before comes first in the file
            yield pending.result()
            raise
        yield pending.result()
