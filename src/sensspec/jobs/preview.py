"""A first look at a file, from which someone can choose its columns and labels."""

import re
from itertools import islice
from typing import NamedTuple

from sensspec.data.columns import Column
from sensspec.data.readers.files.opening import open_file
from sensspec.data.readers.files.workbook import Workbook
from sensspec.data.readers.read import preview as first_values
from sensspec.data.readers.read import read
from sensspec.data.request import LabelOptions, Request, RequestedColumn
from sensspec.errors import IncompleteCallError
from sensspec.jobs.report.job import report
from sensspec.values.labels import label_order, marks_missing

MOST_LABELS = 100
_FEW_LABELS = 6
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class Preview(NamedTuple):
    """The option that a file is for (data, counts or matrix), and its columns' first values."""

    kind: str
    columns: dict[str, list[str]]

    def few_values(self, column: str) -> list[str]:
        """Return a column's values, if in the first rows it has only a few."""
        found = dict.fromkeys(x.strip() for x in self.columns[column] if not marks_missing(x))
        return sorted(found) if len(found) <= _FEW_LABELS else []

    def has_dates(self, column: str) -> bool:
        return any(map(_DATE.match, self.columns[column][:10]))


def preview(path: str, sheet: str | None, encoding: str | None) -> Preview:
    """Read the first rows of a file. Raises `InputError` if that cannot be done."""
    try:
        report(data=path, sheet=sheet, encoding=encoding)
    except IncompleteCallError as error:
        kind = error.source
    if kind == "matrix":
        return Preview(kind, {})
    found = first_values(path, None, sheet, encoding).items()
    texts = {name.strip(): ["" if x is None else str(x) for x in own] for name, own in found}
    return Preview(kind, {name: own for name, own in texts.items() if name})


def labels_in(path: str, name: str, sheet: str | None, encoding: str | None) -> list[str]:
    """Return the labels in all the rows of a column, up to `MOST_LABELS`."""
    column = Column(name, "by", free=True)
    request = Request([RequestedColumn(name, column, None)], LabelOptions(), sheet, encoding)
    with read(path, request) as rows:
        found = sorted({*rows.coded[column].values} - {None, ""}, key=label_order)
    return list(islice(map(str, found), MOST_LABELS))


def sheets_of(path: str) -> list[str]:
    """Return the names of a workbook's sheets. Any other kind of file has none."""
    with open_file(path) as file:
        return Workbook(file).sheets if file.format == "workbook" else []
