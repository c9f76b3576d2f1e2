"""Edit a document for those who have nothing else: a page's readers, and a journal."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from sensspec.counts.table import Table
from sensspec.data.evidence import Input
from sensspec.errors import Notice, flag_of, listed, option, quoted
from sensspec.inference.groups import FEWEST_TO_JUDGE
from sensspec.options import OPTIONS
from sensspec.output import model
from sensspec.output.model import Block, Chart, Document, Footnote, Grid, RowName, Sentence
from sensspec.output.numbers import Numbers
from sensspec.prose.flow import trunk_only
from sensspec.prose.wording import BEST_IN_SAMPLE
from sensspec.values.labels import DisplayName, without_unit
from sensspec.warning_codes import SUMMARIES

_ABBREVIATIONS = {
    "AUC": "area under the receiver operating characteristic curve",
    "CI": "confidence interval",
    "ECE": "expected calibration error",
    "FN": "false negatives",
    "FP": "false positives",
    "ICI": "integrated calibration index",
    "LR+": "positive likelihood ratio",
    "LR-": "negative likelihood ratio",
    "MCC": "Matthews correlation coefficient",
    "NPV": "negative predictive value",
    "O/E": "observed over expected",
    "PPV": "positive predictive value",
    "TN": "true negatives",
    "TP": "true positives",
}
_TAGS = {
    "worse": ("*", "Significantly worse than the rest."),
    BEST_IN_SAMPLE: ("‡", "Chosen in these data."),
    model.FEW_CASES: ("†", f"Too few cases to judge (under {FEWEST_TO_JUDGE})."),
}
# A paper has these figures only as the main one, or if its authors ask for everything.
_TEACHING_CHARTS = (
    model.PrecisionRecallChart,
    model.ThresholdChart,
    model.DistributionChart,
    model.PrevalenceChart,
    model.MatrixChart,
)
_END_OF_SENTENCE = re.compile(r'(?<=[.?]) (?=[A-Z"-])')


def for_readers(warnings: Iterable[Notice]) -> list[Notice]:
    """Return the warnings without their advice on options, which a reader cannot follow."""
    found = []
    for each in (x for x in warnings if x.code != "option_unused" or x.headline):
        first, *rest = _END_OF_SENTENCE.split(each.message)
        if _option_pattern().search(first):
            first = SUMMARIES.get(each.code, first)
        kept = [first, *(x for x in rest if not _option_pattern().search(x))]
        found.append(replace(each, message=" ".join(kept)))
    return found


@cache
def _option_pattern() -> re.Pattern[str]:
    """Match the name of any option, as a flag or as a keyword."""
    names = "|".join(f"{flag_of(name)}\\b|{name}=" for name in OPTIONS)
    return re.compile(rf'(?<![\w"-])(?:{names})')


def abbreviations_in(cells: Iterable[object]) -> str:
    """Return a footnote that spells out the abbreviations among these heads and names."""
    words = {word.strip("(),") for cell in cells for word in str(cell).split()}
    meanings = [f"{short}, {full}" for short, full in _ABBREVIATIONS.items() if short in words]
    return f"{'; '.join(meanings)}." if meanings else ""


def as_manuscript(
    document: Document, account: Input, level: str, everything: bool, is_conventional: bool
) -> Document:
    """Set a document's tables and text as a journal prints them, and add the authors' notes."""
    names = [x for x in (*account.names, *account.truths) if isinstance(x, DisplayName)]
    typeset, blocks = partial(_typeset, names=names), list[Block]()
    for block in document.blocks:
        if isinstance(block, Grid):
            blocks += _as_printed(block, level)
        elif isinstance(block, Sentence):
            blocks.append(replace(block, text=typeset(block.text)))
    charts = document.charts if everything else _usual_charts(document)
    if "flow" not in charts and (flow := trunk_only(account)):
        charts = {**charts, "flow": flow}
    notes = [*document.notes, *_notes(account, is_conventional)]
    if left_out := [kind for kind in document.charts if kind not in charts]:
        notes.append(f"Further figures can be saved with {option('plot')}: {listed(left_out)}.")
    return replace(
        document,
        finding=typeset(document.finding),
        blocks=blocks,
        methods=typeset(document.methods),
        charts={kind: _with_signs(charts[kind]) for kind in sorted(charts, key=_is_not_flow)},
        notes=notes,
    )


def _is_not_flow(kind: str) -> bool:
    return not kind.startswith("flow")


def _usual_charts(document: Document) -> dict[str, Chart]:
    main = document.lead or next(iter(document.charts), "")
    if isinstance(getattr(document.charts.get(main), "table", None), Table):
        main = ""  # it only draws a 2x2 table that the paper has
    return {
        kind: chart
        for kind, chart in document.charts.items()
        if kind == main or not isinstance(chart, _TEACHING_CHARTS)
    }


def _with_signs(chart: Chart) -> Chart:
    if isinstance(chart, model.AtThreshold) and chart.at:
        return replace(chart, at=_signs(chart.at))
    return chart


def _notes(account: Input, is_conventional: bool) -> Iterator[str]:
    columns = *account.judged, *account.truths, *account.by
    raw = [x for x in dict.fromkeys(columns) if not isinstance(x, DisplayName)]
    if raw and not account.is_counts:
        yield (
            f"These columns have no name to print: {listed(map(quoted, raw))}. Give each its "
            f"words, and any unit after a comma, with {option('name')}."
        )
    if not is_conventional:
        yield (
            "The methods paragraph says which methods, if any, are sensspec's own and have not "
            f"been published. With {option('conventional', True)}, a published method is used "
            "wherever there is one."
        )


def _signs(text: str) -> str:
    return text.replace(">=", "≥").replace("<=", "≤")


def _typeset(text: str, names: Sequence[str]) -> str:
    """Give prose its proper signs. A display name needs neither quotes nor its unit there."""
    for name in names:
        text = text.replace(quoted(name), without_unit(name))
    return re.sub(r"(?<=[ (])-(?=\d)", "\N{MINUS SIGN}", _signs(text))


def _as_printed(grid: Grid, level: str) -> Iterator[Block]:
    """Yield a table with its proper signs, and its footnote."""
    names = [row[0] for row in grid.rows]
    tags = [tag for name in names if isinstance(name, RowName) for tag in name.tags]
    columns = [
        (align, _signs(head), [x if isinstance(x, str) else "" for x in cells])
        for align, head, *cells in zip(grid.align, grid.header, *grid.rows, strict=True)
    ]
    columns[0] = (*columns[0][:2], [_marked(name) for name in columns[0][2]])
    aligns, header, cells = zip(*(x for x in columns if any(x[2]) or not grid.rows), strict=True)
    rows = [[_printed_cell(x) for x in row] for row in zip(*cells, strict=True)]
    yield replace(grid, header=header, rows=rows, align="".join(aligns), title=_signs(grid.title))
    has_intervals = any(
        isinstance(x, Numbers) and len(x.values) == 3 for row in grid.rows for x in row
    )
    notes = [
        f"{_signs(grid.scope)}." if grid.scope else "",
        f"Values in parentheses are {level} confidence intervals."
        if has_intervals and not any("CI)" in head for head in header)
        else "",
        abbreviations_in([*header, *names]),
        *(f"{sign} {meaning}" for tag, (sign, meaning) in _TAGS.items() if tag in tags),
    ]
    if any(notes):
        yield Footnote(" ".join(filter(None, notes)))


def _printed_cell(cell: str) -> str:
    if isinstance(cell, Numbers):
        return cell.replace("-", "\N{MINUS SIGN}")
    return _signs(cell) if isinstance(cell, RowName) or cell.startswith("score ") else cell


def _marked(name: str) -> str:
    tags = name.tags if isinstance(name, RowName) else []
    text = _signs(name) if isinstance(name, RowName) or "score " in name else name
    return text + "".join(_TAGS[tag][0] for tag in tags)
