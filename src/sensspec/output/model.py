"""A result as a neutral list of sentences, grids and charts.

All text here is plain and may hold users' labels: each output escapes it in its own way. Charts
hold tables, not points, so describing a result costs nothing until a chart is drawn.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self, TypeAlias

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


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Sentence:
    text: str


class Footnote(Sentence):
    """A sentence that belongs to the grid above it."""


Standing: TypeAlias = Literal["good", "unsure", "bad"]


class Subject(str):
    """The head of a first column that says what the whole grid is of, and not what its rows are."""


class Total(str):
    """The name of a row that is over all the others."""


class Flagged(str):
    """The name of a row that must stand out. The `tag` says why, unless a cell does.

    In a forest, it stands out in the `panels` of these titles.
    """

    tag: str
    standing: Standing
    panels: Collection[str]

    def __new__(
        cls, name: str, tag: str = "", standing: Standing = "bad", panels: Collection[str] = ()
    ) -> Self:
        made = super().__new__(cls, name)
        made.tag, made.standing, made.panels = tag, standing, panels
        return made


@dataclass(frozen=True)
class Grid:
    """Rows under a header; the first cell of a row names it.

    `align` has an `l` or an `r` for each column. A cell that is an `Estimate` is drawn as a small
    interval on a scale from 0 to 1; it repeats its neighbours, so an output may leave it out.
    The `scope` says which threshold and prevalence it is for, where controls offer others.
    One that `reveals` scores has a row for a score that only a few cases share.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str | Estimate]]
    align: str
    scope: str = ""
    reveals: bool = False


@dataclass(frozen=True)
class AtThreshold:
    """A chart that may hold `at` one threshold only, given as its rule."""

    at: str | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class MatrixChart(AtThreshold):
    table: Table | Matrix


class AgreementChart(MatrixChart):
    """The table of a test against a comparator, of which neither is known to be right."""


@dataclass(frozen=True)
class Mark:
    """A threshold to point out on the curve called `curve`. The name may say it: `has_rule`."""

    name: str
    curve: str
    threshold: Threshold
    has_rule: bool = False


class Demand(NamedTuple):
    """A requirement or a budget, in words, that a threshold's table meets or breaks."""

    text: str
    is_met: Callable[[Table], bool]


@dataclass(frozen=True)
class Curves:
    """One or more named curves, and the thresholds to point out on them.

    Only `MOST_CURVES` are drawn. `first` says which come first, such as those of "lowest AUC".
    Curves of groups are `by` their columns. `points` are tests that have no curve.
    """

    curves: Mapping[str, Curve]
    marks: Sequence[Mark]
    settings: Settings
    first: str = field(default="", kw_only=True)
    by: str = field(default="", kw_only=True)
    points: Mapping[str, Table] = field(default_factory=dict, kw_only=True)
    demands: Sequence[Demand] = field(default=(), kw_only=True)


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
    """Expected cost against the threshold, at `prevalence` or else the sample's."""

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
    """The share with the event against the risk. Only the first `MOST_CURVES` are drawn."""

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
    """One scale of a forest, with a line at the `limit`. It also spans the estimates `beside` it.

    A difference of two shares is in `points`.
    """

    title: str
    unit: Literal["share", "points", "count", "number"]
    limit: float | None = None
    beside: Sequence[Estimate] = ()

    @classmethod
    def of(cls, measure: Measure, title: str | None = None, limit: float | None = None) -> Self:
        return cls(title or measure.title, "share" if measure.is_share else "number", limit)


@dataclass(frozen=True)
class ForestChart(AtThreshold):
    """A panel for each measure, at most so many `across`, and in it an interval for each row.

    A row has its name and one estimate, or `None`, for each panel. `line` says what limits are.
    """

    panels: Sequence[Panel]
    rows: Sequence[tuple[str, Sequence[Estimate | None]]]
    left_out: int = 0
    line: str = "the limit"
    across: int = 3
    has_key: bool = True

    def bands(self) -> list[Self]:
        """Its panels in even rows, each with the names that it needs. The last has the key."""
        count = -(-len(self.panels) // self.across)
        if count <= 1:
            return [self]
        size, found = -(-len(self.panels) // count), []
        for start in range(0, len(self.panels), size):
            own = [(name, row[start : start + size]) for name, row in self.rows]
            rows = [(name, row) for name, row in own if any(x is not None for x in row)]
            panels, is_last = self.panels[start : start + size], start + size >= len(self.panels)
            found.append(replace(self, panels=panels, rows=rows, has_key=is_last))
        return found


@dataclass(frozen=True)
class Moment:
    """One period of a series: an estimate for each panel, and its cases of each kind."""

    name: str
    ordinal: int
    estimates: Sequence[Estimate]
    cases: Sequence[int]


@dataclass(frozen=True)
class TimeChart(AtThreshold):
    """A panel for each measure with its `overall` value, and under them one for each of `counted`.

    Each of the `series` is a line, with its periods in order. Consecutive periods have consecutive
    ordinals. `notes` say what is left out.
    """

    axis: str
    panels: Sequence[Measure]
    overall: Sequence[float]
    counted: Sequence[str]
    series: Mapping[str, Sequence[Moment]]
    level: float
    notes: Sequence[str] = ()
    is_narrow: bool = False


@dataclass(frozen=True)
class PlanChart:
    """A share (a half-width or a power) against the study's total size, which is pointed out."""

    y_label: str
    totals: Sequence[int]
    lines: Mapping[str, Sequence[float]]
    total: int
    target: float


Box: TypeAlias = Sequence[tuple[str, int | None]]  # lines; one without a count is a heading


@dataclass(frozen=True)
class Step:
    """A `box` of a flow, and those who were `lost` on the way to it."""

    box: Box
    lost: Box = ()


@dataclass(frozen=True)
class FlowChart:
    """Steps one under the other, which then part into `branches`."""

    trunk: Sequence[Step]
    branches: Sequence[Sequence[Step]]
    is_narrow: bool = False


@dataclass(frozen=True)
class Explorer:
    """The controls of a page: prevalence, and for a curve the threshold, starting where given.

    `stops` are the thresholds that the page names. Figures near their `limits` get more digits.
    """

    table: Table | Curve
    threshold: Threshold | None
    prevalence: float | None
    settings: Settings
    stops: Mapping[str, Threshold] = field(default_factory=dict)
    demands: Sequence[Demand] = ()
    limits: Mapping[str, float] = field(default_factory=dict)
    cost: TableMeasure | None = None
    people: str = "people"


@dataclass(frozen=True)
class Weighing:
    """The controls of a comparison: the two costs.

    A curve takes the best of some round thresholds, and of the one that the page has `named`.
    """

    models: Mapping[str, Table | Curve]
    costs: tuple[float, float] | None
    prevalence: float
    note: str = ""
    named: Mapping[str, Threshold] = field(default_factory=dict)


class Verdict(NamedTuple):
    standing: Standing
    text: str


class Disclosure(NamedTuple):
    """What a result gives away: whole `rows`, or values of the columns that it groups `by`.

    Without groups, all the cases are the `smallest_group`. Its size is in cases, or if rows share
    a patient or the like, in that `unit`.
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
    | TimeChart
    | PlanChart
    | FlowChart
)


@dataclass(frozen=True)
class Document:
    """Everything that a result has to say.

    finding: the answer, in a sentence or two. Every output leads with it.
    flow:    where the rows went, as steps and their counts. Not shown in the terminal.
    methods: a paragraph for a paper, with its `references`. Not shown in the terminal.
    charts:  by the kind that `plot` takes; the first is the main one.

    The terminal shows the title only if the user gave it: `is_titled`. The rest is for the
    first screen of a page: the `subject`, such as "Model" with its name, the `verdict`, the
    finding's `gist` in plain numbers, its `sureness`, and the chart to `lead` with.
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
    sureness: str = ""
    lead: str | None = None
    weighing: Weighing | None = None
    disclosure: Disclosure = field(default_factory=Disclosure)
