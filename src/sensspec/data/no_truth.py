"""Rows that have a test's results and no truth at all."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from sensspec.data.clean import clean
from sensspec.data.codes import decoded
from sensspec.data.columns import Column
from sensspec.data.evidence import Evidence, Input
from sensspec.data.gather import eligible_rows
from sensspec.data.label import label
from sensspec.data.load import _counted, _evidence
from sensspec.data.readers.read import preview
from sensspec.data.request import Wanted, columns_wanted, request_of
from sensspec.data.rows import Coded, locating
from sensspec.errors import InputError, listed, option, quoted
from sensspec.options import Options
from sensspec.values.labels import fold

_NO_TRUTH = Column("truth", "truth", partial=True)


def load_without_truth(options: Options, checked: Input, stack: ExitStack) -> Evidence:
    """Rows with no truth, whose labels mean what they do in the rows that were `checked`."""
    if options.judged is None and options.data is not None:
        names = listed(map(quoted, column_names(options)), most=20)
        raise InputError(
            f"Name the test's column with {option('prediction')}, or with {option('score')} and "
            f"{option('threshold')}. The columns are {names}."
        )
    request = request_of(
        options,
        columns_wanted(options),
        lambda: [] if options.data is None else column_names(options),
    )
    naming = replace(
        request.naming,
        positive=request.naming.positive or checked.positive,
        negative=[*request.naming.negative, *checked.negative],
    )
    rows = eligible_rows(options.data, replace(request, calls_only=True), stack)
    nothing = Coded(np.zeros(len(rows.counts), np.uint8), [None])
    rows = replace(rows, coded={_NO_TRUTH: nothing, **rows.coded})
    request = replace(request, wanted=[Wanted("truth", _NO_TRUTH), *request.wanted], naming=naming)
    with locating(rows):
        rows = decoded(rows, naming)
        cleaned = clean(rows, options.missing)
        found = _evidence(rows, cleaned, label(cleaned, rows, request, "two"), request)
    known = set(map(fold, naming.negative))
    new = [x for x in found.input.negative if fold(x) not in known]
    if new and checked.negative and not naming.one_vs_rest:
        raise InputError(
            f"The population holds {listed(map(quoted, new))}, which the rows with a truth do not. "
            f"Name it with {option('negative')} or {option('positive')}, or mend the data."
        )
    return _counted(found, "as_wrong")


def column_names(options: Options) -> list[str]:
    judged = options.judged
    anchor = judged[0] if isinstance(judged, list | tuple) and judged else judged
    return list(preview(options.data, anchor, options.sheet, options.encoding))
