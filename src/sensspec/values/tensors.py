"""Convert tensors from PyTorch, JAX and the like, without ever importing those libraries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def scalar(value: Any) -> Any:
    """Unwrap a NumPy scalar, or a 0-D array or tensor. Any other value is returned as it is."""
    if getattr(value, "ndim", None) != 0 or isinstance(value, np.datetime64 | np.timedelta64):
        return value
    return as_array(value).item()


def as_array(data: Any) -> NDArray[Any]:
    """Do `np.asarray`, also for tensors that need gradients, lie on a GPU or hold bfloat16."""
    if hasattr(data, "detach"):
        data = data.detach().cpu()
        if data.is_floating_point() and data.element_size() < 4:
            data = data.float()  # exact
    elif isinstance(data, list | tuple) and data and _holds_tensors(data):
        data = [as_array(item) for item in data]
    array = np.asarray(data)
    return array.astype(np.float32) if array.dtype.type.__name__ == "bfloat16" else array


def is_in_batches(data: Any, dimensions: int) -> bool:
    """Return whether this is a list of arrays or tensors that each have so many dimensions."""
    return (
        isinstance(data, list | tuple) and bool(data) and getattr(data[0], "ndim", 0) == dimensions
    )


def joined_batches(data: Any, dimensions: int) -> NDArray[Any]:
    """Return the data as one array, with any batches one below the other."""
    is_split = is_in_batches(data, dimensions)
    return np.concatenate(list(map(as_array, data))) if is_split else as_array(data)


def _holds_tensors(items: list[Any] | tuple[Any, ...]) -> bool:
    first = items[0]
    return hasattr(first, "detach") or getattr(getattr(first, "dtype", None), "kind", "") == "V"
