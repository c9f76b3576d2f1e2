"""Costs that differ from case to case."""

import numpy as np

from sensspec.data.clean import Cleaned
from sensspec.data.request import Request
from sensspec.data.rows import CellError
from sensspec.errors import InputError, counted, option
from sensspec.kernels.counting import Mask
from sensspec.stats.distributions import Floats

_MOST = np.float64(1e60)


def costs_of(cleaned: Cleaned, request: Request, truth: Mask) -> Floats | None:
    """The cost of being wrong about each entry. A column matters only for its own class."""
    columns = {each.name: each.column for each in request.with_role("cost")}
    if not columns:
        return None
    found = np.zeros(len(truth))
    for name, side in (("cost_fn", truth), ("cost_fp", ~truth)):
        if (column := columns.get(name)) is None:
            found[side] = request.costs[name]
            continue
        amounts = cleaned.scores[column][side]
        found[side] = amounts
        lacking = np.isnan(found) | (cleaned.blanks.get(column, np.False_) & side)
        if cases := int(cleaned.sample.count[lacking].sum()):
            kind = "positive" if name == "cost_fn" else "negative"
            fix = f"Fill them in, or leave them out with {option('where', column.name + '!=')}."
            raise InputError(f"{column.title} has no value for {counted(cases, kind)}. {fix}")
        if (bad := (amounts < 0) | (amounts > _MOST)).any():
            value = amounts[bad.argmax()].item()
            fix = f"Leave out such rows with {option('where', column.name + '>=0')}."
            raise CellError(
                f"{column.title} holds {value}",
                column,
                value,
                f". A cost is 0 or more, and finite. {fix}",
            )
    return found
