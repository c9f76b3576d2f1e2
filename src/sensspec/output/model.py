"""The document model: a result as sentences, grids and charts, in no particular format.

All text here is plain and may hold users' labels: each output escapes it in its own way. Charts
hold tables, not points, so describing a result costs nothing until a chart is drawn.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self, TypeAlias

from sensspec.counts.curve import Curve
from sensspec.counts.matrix import Matrix
from sensspec.counts.models import TwoClasses
from sensspec.counts.risks import Risks
from sensspec.counts.table import Table
from sensspec.errors import Notice
from sensspec.measures.measure import Measure, TableMeasure
from sensspec.measures.settings import Settings
from sensspec.stats.estimate import Estimate
from sensspec.values.checks import Threshold

MOST_CURVES, MOST_SERIES = 8, 4
FEW_CASES, NOTES_HEADING = "few cases", "Notes to the authors"

# What a document is written for. Its author sees the terminal and the notebook. A page, a paper (in
# Word or a workbook) and a comment (in Markdown) go to readers who have nothing else.
Medium: TypeAlias = Literal["terminal", "notebook", "page", "paper", "comment"]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Sentence:
    text: str


class Footnote(Sentence):
    """A sentence that belongs to the grid above it."""


Status: TypeAlias = Literal["good", "unsure", "bad"]


class Subject(str):
    """A first column's header that names what the whole grid is about, and not its rows."""


class Total(str):
    """The name of a row that sums or averages all the other rows."""


class RowName(str):
    """The name of a row, with what is known of the row beyond its cells.

    rank:     its place among rows that have an order of their own, such as bands of age.
    period:   the ordinal of its period, if it has one.
    status:   why it is highlighted, which the `tag` says in words unless a cell does.
    panels:   the titles of the panels of a forest plot in which it is highlighted.
    is_small: it has too few cases to be judged.
    """

    rank: tuple[Any, ...] | None = None
    period: int | None = None
    status: Status | None = None
    tag = ""
    panels: Collection[str] = ()
    is_small = False

    @classmethod
    def of(cls, name: str, **traits: Any) -> Self:
        """Return a name with these traits, besides any that it has already."""
        made = cls(name)
        vars(made).update(vars(name) if isinstance(name, RowName) else {}, **traits)
        return made

    @property
    def tags(self) -> list[str]:
        return [*filter(None, [self.tag]), *[FEW_CASES] * self.is_small]


def highlighted(name: str, tag: str = "", status: Status = "bad") -> RowName:
    return RowName.of(name, tag=tag, status=status)


@dataclass(frozen=True)
class Grid:
    """A table of rows under a header. The first cell of a row is its name.

    `align` has an `l` or an `r` for each column. A cell that is an `Estimate` is drawn as a small
    interval on a scale from 0 to 1; it repeats its neighbours, so an output may leave it out.
    `scope` says which threshold and prevalence the table is for, where controls offer others.
    `reveals_scores` is set if it has a row for a score that only a few cases share. The `title` is
    its caption where it stands alone, as in a paper.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str | Estimate]]
    align: str
    scope: str = ""
    reveals_scores: bool = False
    title: str = ""


@dataclass(frozen=True)
class AtThreshold:
    """A chart that may be valid at one threshold only. `at` is that threshold's rule, as text."""

    at: str | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class MatrixChart(AtThreshold):
    """A confusion matrix, of two classes or more."""

    table: Table | Matrix


class AgreementChart(MatrixChart):
    """The table of a test against a comparator, neither of which is a reference standard."""


@dataclass(frozen=True)
class Mark:
    """A threshold to mark on the curve named `curve`. With `has_rule`, `name` states its value."""

    name: str
    curve: str
    threshold: Threshold
    has_rule: bool = False


class Constraint(NamedTuple):
    """A requirement or a budget: its wording, and a test of the 2x2 table at a threshold."""

    text: str
    is_met: Callable[[Table], bool]


@dataclass(frozen=True)
class Curves:
    """The base of the charts that show named curves, with thresholds marked on them.

    Only the first `MOST_CURVES` are drawn; `first` says how those were chosen, such as "lowest
    AUC". For curves of groups, `by` names the grouping columns. `points` are binary tests, which
    have no curve.
    """

    curves: Mapping[str, Curve]
    marks: Sequence[Mark]
    settings: Settings
    first: str = field(default="", kw_only=True)
    by: str = field(default="", kw_only=True)
    points: Mapping[str, Table] = field(default_factory=dict, kw_only=True)
    constraints: Sequence[Constraint] = field(default=(), kw_only=True)


class RocChart(Curves):
    """Sensitivity against specificity; marks show their intervals."""


class PrecisionRecallChart(Curves):
    """PPV against sensitivity."""


class ThresholdChart(Curves):
    """Sensitivity and specificity of one curve against the threshold, with bands."""


class DistributionChart(Curves):
    """The scores of the two classes of one curve."""


@dataclass(frozen=True)
class CostChart(Curves):
    """Expected cost against the threshold, at `prevalence` or else the sample's.

    `terms` states the costs in words.
    """

    cost: TableMeasure
    terms: str
    prevalence: float | None


@dataclass(frozen=True)
class PrevalenceChart(AtThreshold):
    """PPV and NPV against prevalence; `prevalence`, or else the sample's, is pointed out."""

    table: Table
    prevalence: float | None
    settings: Settings


@dataclass(frozen=True)
class CalibrationChart:
    """The observed event rate against predicted risk, for the first `MOST_CURVES` models."""

    risks: Mapping[str, Risks]
    settings: Settings
    title: str = ""
    of_top_label: bool = False


@dataclass(frozen=True)
class DecisionChart:
    """Net benefit against the threshold, at `prevalence` or else the sample's."""

    models: Mapping[str, TwoClasses]
    thresholds: Sequence[float]
    prevalence: float | None
    settings: Settings


@dataclass(frozen=True)
class Panel:
    """One axis of a forest plot, with a reference line at `limit`.

    The unit "points" is percentage points, for a difference of two proportions. The axis is also
    wide enough for the estimates in `also_spans`, so that panels can share a scale.
    """

    title: str
    unit: Literal["share", "points", "count", "number"]
    limit: float | None = None
    also_spans: Sequence[Estimate] = ()

    @classmethod
    def of(cls, measure: Measure, title: str | None = None, limit: float | None = None) -> Self:
        return cls(title or measure.title, "share" if measure.is_share else "number", limit)


@dataclass(frozen=True)
class ForestChart(AtThreshold):
    """A forest plot, with a panel for each measure and at most `across` panels side by side.

    A row has its name and one estimate, or None, for each panel. `line` says what the reference
    lines stand for, and `left_out` counts the rows that are not shown.
    """

    panels: Sequence[Panel]
    rows: Sequence[tuple[str, Sequence[Estimate | None]]]
    left_out: int = 0
    line: str = "the limit"
    across: int = 3
    has_legend: bool = True
    title: str = ""  # if the titles of the panels do not say what it shows
    beside: Sequence[Sequence[str]] = ()  # columns of text after the names: their heads, then rows

    def panel_rows(self) -> list[Self]:
        """Split the chart into evenly filled rows of panels, each a chart of its own.

        Each keeps only the rows that have an estimate in it. The last one has the legend.
        """
        count = -(-len(self.panels) // self.across)
        if count <= 1:
            return [self]
        size, found = -(-len(self.panels) // count), []
        for start in range(0, len(self.panels), size):
            own = [(name, row[start : start + size]) for name, row in self.rows]
            rows = [(name, row) for name, row in own if any(x is not None for x in row)]
            panels, is_last = self.panels[start : start + size], start + size >= len(self.panels)
            found.append(replace(self, panels=panels, rows=rows, has_legend=is_last))
        return found


@dataclass(frozen=True)
class SummaryRocChart:
    """Studies in ROC space. Each of the `groups` has its studies' counts, and its summary rates.

    `curve` has specificity and sensitivity along the summary curve, and `new_study` the ranges of
    sensitivity and specificity in a new setting. Either may be empty.
    """

    groups: Mapping[str, tuple[Sequence[Sequence[int]], Sequence[Estimate]]]
    curve: Sequence[tuple[float, float]]
    new_study: Sequence[tuple[float, float]]
    settings: Settings


@dataclass(frozen=True)
class TimePoint:
    """One period of a time series: an estimate for each panel, and its case counts."""

    name: str
    ordinal: int
    estimates: Sequence[Estimate]
    cases: Sequence[int]


class Shift(NamedTuple):
    """A measure's two levels, with the ordinals of its change and of the periods that fit."""

    before: float
    after: float
    since: int
    earliest: int
    latest: int


@dataclass(frozen=True)
class TimeChart(AtThreshold):
    """Measures over time: a panel for each, and under them a bar chart for each of `counted`.

    `overall` has each measure's value in all the data. Each of the `series` is a line, with its
    periods in order. Consecutive periods have consecutive ordinals. `notes` say what is left out.
    A panel may have one of the `shifts`, and `line` says what else `overall` stands for.
    """

    axis: str
    panels: Sequence[Measure]
    overall: Sequence[float]
    counted: Sequence[str]
    series: Mapping[str, Sequence[TimePoint]]
    level: float
    notes: Sequence[str] = ()
    shifts: Sequence[Shift | None] = ()
    line: str = "All the data"
    is_narrow: bool = False


@dataclass(frozen=True)
class PlanChart:
    """The half-width or power against sample size, marked where `total` reaches the `target`."""

    y_label: str
    totals: Sequence[int]
    lines: Mapping[str, Sequence[float]]
    total: int
    target: float


Box: TypeAlias = Sequence[tuple[str, int | None]]  # lines; one without a count is a heading


@dataclass(frozen=True)
class Step:
    """One `box` of a participant flow diagram, and a box for those `lost` on the way to it."""

    box: Box
    lost: Box = ()


@dataclass(frozen=True)
class FlowChart:
    """A participant flow diagram: a `trunk` of steps, which then splits into `branches`."""

    trunk: Sequence[Step]
    branches: Sequence[Sequence[Step]]
    is_narrow: bool = False


@dataclass(frozen=True)
class Explorer:
    """A page's sliders for prevalence and, given a curve, the threshold, with starting values.

    `stops` are the thresholds that the page names. A measure that is close to its required value in
    `limits` is shown with more digits.
    """

    table: Table | Curve
    threshold: Threshold | None
    prevalence: float | None
    settings: Settings
    stops: Mapping[str, Threshold] = field(default_factory=dict)
    constraints: Sequence[Constraint] = ()
    limits: Mapping[str, float] = field(default_factory=dict)
    cost: TableMeasure | None = None
    people: str = "people"


@dataclass(frozen=True)
class CostExplorer:
    """A comparison page's controls for the costs of a false negative and a false positive.

    Each model has the false negative and false positive rates of every rule that is its cheapest
    at some costs, from the strictest to the loosest. Only with `has_curves` are there several.
    """

    models: Mapping[str, Sequence[tuple[float, float]]]
    costs: tuple[float, float] | None
    prevalence: float
    has_curves: bool
    note: str = ""


class Verdict(NamedTuple):
    """The badge at the top of a page, such as a pass or a failure."""

    status: Status
    text: str


class Disclosure(NamedTuple):
    """What a result discloses: whole `rows` of data, or values of the columns it groups `by`.

    Without groups, all the cases are the `smallest_group`. Its size is in cases, or in clusters if
    rows share a patient or the like; `unit` says which.
    """

    rows: bool = False
    by: Sequence[str] = ()
    smallest_group: int | None = None
    unit: Literal["case", "cluster"] = "case"


Block: TypeAlias = Heading | Sentence | Grid
Chart: TypeAlias = (
    MatrixChart
    | Curves
    | CalibrationChart
    | DecisionChart
    | PrevalenceChart
    | ForestChart
    | SummaryRocChart
    | TimeChart
    | PlanChart
    | FlowChart
)


@dataclass(frozen=True)
class Document:
    """Everything that the outputs show of a result.

    finding: the answer, in a sentence or two. Every output leads with it.
    flow:    where the rows went, as steps and their counts. Not shown in the terminal.
    methods: a paragraph for a paper, with its `references`. Not shown in the terminal.
    notes:   what a paper's authors should know, and its readers need not see.
    charts:  by the kind that `plot` takes; the first is the main one.

    The terminal shows the title only if the user gave it: `is_titled`. The rest is for the
    first screen of a page: the `subject`, such as "Model" with its name, the `verdict`, the
    `gist` of the finding in everyday numbers, an `interval_note` on how to read its uncertainty,
    and the kind of chart to `lead` with, or else "table".
    """

    title: str
    finding: str
    blocks: Sequence[Block]
    warnings: Sequence[Notice] = ()
    flow: Sequence[tuple[str, int]] = ()
    methods: str = ""
    charts: Mapping[str, Chart] = field(default_factory=dict)
    explorer: Explorer | None = None
    references: Sequence[str] = ()
    is_titled: bool = False
    subject: Mapping[str, str] = field(default_factory=dict)
    verdict: Verdict | None = None
    gist: str = ""
    interval_note: str = ""
    lead: str | None = None
    cost_explorer: CostExplorer | None = None
    disclosure: Disclosure = field(default_factory=Disclosure)
    notes: Sequence[str] = ()


# The title of each chart, and a caption that tells a newcomer how to read it.
