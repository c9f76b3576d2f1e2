"""Numbers in bands. A cut belongs to the band above it."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np


class Band(str):
    """The name of a band. Groups of these keep their own order."""


def band_names(cuts: Sequence[float]) -> list[str]:
    """For ascending cuts, such as 40 and 65: `<40`, `40 to <65` and `>=65`."""
    texts = [np.format_float_positional(cut, trim="-") for cut in cuts]
    names = [f"<{texts[0]}", *(f"{a} to <{b}" for a, b in pairwise(texts)), f">={texts[-1]}"]
    return [Band(name) for name in names]
