"""A column of numbers counted between edges, in its engine."""

import narwhals as nw
import numpy as np

from sensspec.counts.quantile_bins import Counter, Histogram
from sensspec.data.columns import Column
from sensspec.data.readers.engines.frames import Frame, fetch
from sensspec.data.readers.engines.ranking import ranked
from sensspec.data.readers.memory.arrays import read_arrays
from sensspec.stats.distributions import Floats


def counter_in_engine(frame: Frame, column: Column, name: str, floats: str) -> Counter:
    """`floats` names the same numbers as 64-bit floats, with null for each missing one."""
    frame = frame.filter(~nw.col(floats).is_null()).select(name, floats)
    as_number = Column(column.name, "bound")

    def count(edges: Floats) -> Histogram:
        ends = nw.col(name).min().alias("least"), nw.col(name).max().alias("greatest")
        bins = ranked(frame, floats, edges, "bin").group_by("bin")
        found = fetch(bins.agg(nw.len().alias("n_rows"), *ends))
        least, greatest = (
            read_arrays({as_number: found[end]}).numbers[as_number] + 0  # not -0.0
            for end in ("least", "greatest")
        )
        order = least.argsort()
        return Histogram(
            np.asarray(found["n_rows"], np.int64)[order], least[order], greatest[order]
        )

    return count
