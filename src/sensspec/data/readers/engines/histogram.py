"""A column of numbers counted between edges, in its engine."""

import narwhals as nw
import numpy as np

from sensspec.counts.quantile_bins import Counter, Histogram, counter_of
from sensspec.data.columns import Column
from sensspec.data.readers.engines.database import arrow_batches, arrow_values
from sensspec.data.readers.engines.frames import Frame, fetch
from sensspec.data.readers.engines.keys import numpy_type
from sensspec.data.readers.engines.ranking import with_bin_index
from sensspec.data.readers.memory.arrays import read_arrays
from sensspec.stats.distributions import Floats


def histogram_in_engine(frame: Frame, name: str, floats: str, times: str | None = None) -> Counter:
    """Return a function that counts a column of numbers between edges, in its engine.

    `floats` names the same numbers as 64-bit floats, with null for each missing one.

    A row counts once, or so many `times`.
    """
    columns = dict.fromkeys(filter(None, (name, floats, times)))
    frame = frame.filter(~nw.col(floats).is_null()).select(*columns)
    size = nw.len() if times is None else nw.col(times).sum()
    as_number = Column(name, "bound")

    def count(edges: Floats) -> Histogram:
        ends = nw.col(name).min().alias("least"), nw.col(name).max().alias("greatest")
        bins = with_bin_index(frame, floats, edges, "bin").group_by("bin")
        found = fetch(bins.agg(size.alias("n_rows"), *ends))
        least, greatest = (
            read_arrays({as_number: found[end]}).numbers[as_number] + 0  # not -0.0
            for end in ("least", "greatest")
        )
        order = least.argsort()
        return Histogram(
            np.asarray(found["n_rows"], np.int64)[order], least[order], greatest[order]
        )

    return count


def histogram_in_batches(frame: Frame, name: str, floats: str) -> Counter:
    """Return such a function for the DuckDB that reads files, counting its batches in NumPy.

    NumPy sorts them several times as fast as DuckDB bins them.
    """
    frame = frame.filter(~nw.col(floats).is_null()).select(name)
    dtype = numpy_type(frame.collect_schema()[name])

    def count(edges: Floats) -> Histogram:
        sizes = np.zeros(len(edges) + 1, np.int64)
        least, greatest = np.zeros((2, len(sizes)), dtype)
        for (column,) in arrow_batches(frame.to_native()):
            own = counter_of(arrow_values(column, dtype), None)(edges)
            at = edges.searchsorted(own.least.astype(np.float64), "right")
            is_new = sizes[at] == 0
            least[at] = np.where(is_new, own.least, np.minimum(least[at], own.least))
            greatest[at] = np.where(is_new, own.greatest, np.maximum(greatest[at], own.greatest))
            sizes[at] += own.sizes
        return Histogram(*(each[sizes > 0] for each in (sizes, least, greatest)))

    return count
