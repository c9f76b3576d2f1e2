"""The order of scores, for the cases where rows must travel with them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def sort_order(values: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """The positions that sort `values`, and the sorted values."""
    order = np.argsort(values)
    return order, values[order]
