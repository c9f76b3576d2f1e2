"""The sentences and grids that results have in common."""

import math
from collections.abc import Iterable, Mapping, Sequence

from sensspec.documents.model import Block, Chart, Document, Explorer, Grid, Heading, Sentence
from sensspec.errors import Notice, listed, quoted
from sensspec.jobs.aims import Terms, in_prose, title_of
from sensspec.jobs.methods import PHRASES
from sensspec.jobs.point import Point
from sensspec.jobs.standing import Standing
from sensspec.jobs.wording import MOST_ROWS, counted, figure, figures
from sensspec.sources.loading import Input
from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import UNDEFINED, given_percent, percent
from sensspec.tables.measures import MEASURES
from sensspec.tables.roc import Direction, Roc
from sensspec.tables.two_by_two import TwoByTwo
from sensspec.version import __version__

_MEANINGS = {
    "auc": "share of pairs in the right order",
    "average_precision": "mean PPV along the curve",
    "partial_auc": "area over the range",
    "partial_auc_standardized": "0.5 is chance, 1 is perfect",
    "expected_cost": "mean cost of errors for one case",
}
_ALSO_CALLED = {"sensitivity": " (recall)", "ppv": " (precision)"}
_LAG_METHOD = (
    "Each {} was tested against the others taken together, one-sided and with Holm's adjustment: "
    "a rate by Fisher's exact test, and an AUC from the limits of the intervals (a method of "
    "sensspec's own)."
)


class Writer:
    """Collects blocks, and notes the method of each estimate shown for the methods paragraph."""

    def __init__(self, terms: Terms, account: Input) -> None:
        self.terms, self.input = terms, account
        self.level = given_percent(terms.settings.level)
        self.blocks: list[Block] = []
        self.charts: dict[str, Chart] = {}
        self.explorer: Explorer | None = None
        self.methods: list[str] = []
        self._used: dict[str, dict[str, None]] = {}

    def say(self, *sentences: str) -> None:
        if text := " ".join(filter(None, sentences)):
            self.blocks.append(Sentence(text))

    def heading(self, text: str) -> None:
        self.blocks.append(Heading(text))

    def grid(
        self, header: Sequence[str], rows: Iterable[Sequence[str | Estimate]], align: str
    ) -> None:
        self.blocks.append(Grid(header, list(rows), align.ljust(len(header), align[-1])))

    def used(self, what: str, method: str | None) -> None:
        if method is not None:
            self._used.setdefault(PHRASES.get(method, method), {})[what] = None

    def interval(
        self, name: str, estimate: Estimate, what: str = "{}", limit: float | None = None
    ) -> str:
        self.used(what.format(in_prose(name)), estimate.method)
        if math.isnan(estimate.lower):
            return "" if math.isnan(estimate.value) else "none"
        return " to ".join(figures(name, estimate, limit)[1:])

    def cell(self, name: str, estimate: Estimate, what: str = "{}") -> str:
        """A value with its interval, for a grid or a sentence."""
        if math.isnan(estimate.value):
            return UNDEFINED
        limits = self.interval(name, estimate, what).removesuffix("%")
        value = figures(name, estimate)[0]
        if (limit := self.terms.limit_on(name)) is not None:  # which the value is held to
            value = max(value, figures(name, Estimate(estimate.value), limit)[0], key=len)
        return f"{value} ({limits.replace('none', 'no interval')})"

    def gap(self, name: str, difference: Estimate, what: str = "the difference in {}") -> str:
        """A difference with its interval; that of two shares is in percentage points."""
        text = self.cell(name, difference, what)
        return text.replace("%", " points")

    def judged(self, name: str, points: Iterable[Point]) -> tuple[str, ...]:
        """A row of a measure as aims see it: at the given prevalence, if it depends on that."""
        terms, measure = self.terms, self.terms.measures.get(name)
        if not (terms.prevalence and measure and measure.depends_on_prevalence):
            return title_of(name), *(self.cell(name, point.measures[name]) for point in points)
        tables = (point.counts for point in points if point.counts)
        found = (table._estimate(measure, terms.settings, terms.prevalence) for table in tables)
        cells = (self.cell(name, each, "{} at the given prevalence") for each in found)
        return f"{title_of(name)} at {terms.prevalence * 100:.3g}%", *cells

    def rates(self, point: Point) -> str:
        """Sensitivity and specificity, which are never given apart."""
        found, cleared = (self.cell(n, point.measures[n]) for n in ("sensitivity", "specificity"))
        return f"sensitivity is {found} and specificity is {cleared}"

    def data(self, positives: int | None = None, direction: Direction | None = None) -> None:
        """Say what was counted, and all that was not guessed."""
        account = self.input
        size = counted(account.cases, "case")
        if account.clusters:
            size += f" in {counted(account.clusters, 'cluster')}"
        if positives is not None:
            size += f", {positives:,} positive ({percent(positives / account.cases)})"
        sides = [
            f"{side} is {listed(map(quoted, labels), most=5, last='or')}"
            for side, labels in (("Positive", account.positive), ("negative", account.negative))
            if labels
        ]
        weightless = f"Left out: {counted(account.zero_weight, 'row')} of weight or frequency 0."
        self.say(
            f"{size}.",
            "; ".join(sides) + "." * bool(sides),
            f"{str(direction).capitalize()} scores mean positive." * bool(direction),
            "Measures are weighted; counts are not." * account.weighted,
            f"Scores are grouped to steps of {account.resolution}." * bool(account.resolution),
            weightless * bool(account.zero_weight),
        )

    def counts(self, table: TwoByTwo) -> None:
        tp, fp, fn, tn = (
            "not counted" if cell in table._uncounted else f"{count:,}  {name}"
            for cell, (count, name) in enumerate(
                zip(table._counts, ("TP", "FP", "FN", "TN"), strict=True)
            )
        )
        rows = ("Predicted positive", tp, fp), ("Predicted negative", fn, tn)
        self.grid(("", "Truly positive", "Truly negative"), rows, "lr")

    def measures(
        self, estimates: Mapping[str, Estimate], names: Iterable[str], what: str = "{}"
    ) -> None:
        rows = [
            (
                title_of(name) + _ALSO_CALLED.get(name, ""),
                figures(name, estimates[name])[0],
                self.interval(name, estimates[name], what),
                self._meaning(name, estimates[name]),
            )
            for name in names
        ]
        self.grid(("", "Value", f"{self.level} interval", ""), rows, "lrl")

    def _meaning(self, name: str, estimate: Estimate) -> str:
        if estimate.note:
            return estimate.note
        if name not in MEASURES:
            return _MEANINGS[name]
        measure = MEASURES[name]
        if estimate.denominator is None:
            return f"of {measure.phrase}" if measure.phrase else measure.meaning
        share = f"{estimate.numerator:,} of {estimate.denominator:,}"
        return f"{share} before weighting" if self.input.weighted else f"{share} {measure.phrase}"

    def effective_sizes(self, point: Point, whose: str = "") -> None:
        sizes = [
            f"{size:,.0f} of {estimate.denominator:,} {side}"
            for name, side in (("sensitivity", "positives"), ("specificity", "negatives"))
            if (size := (estimate := point.measures[name]).effective_size) is not None
        ]
        if sizes:
            self.say(f"Effective sample size{whose}: {listed(sizes)}.")

    def effective_sizes_of(self, curve: Roc, whose: str = "") -> None:
        if (curve.weighted or curve._clustered) and curve._has_both_classes:
            area = curve._area
            sizes = f"{area.positives:,.0f} positives and {area.negatives:,.0f} negatives"
            self.say(f"Effective sample size{whose}: {sizes}.")

    def left_out(self, count: int, things: str, by: str) -> None:
        if count:
            self.say(
                f"Shown are the {MOST_ROWS} {things} with {by}; {count:,} more are in the JSON "
                "and CSV outputs."
            )

    def lagging(self, name: str, standing: Standing, names: Sequence[str], kind: str) -> str:
        """A sentence on the groups or classes that are shown to be worse than the rest, if any."""
        if not standing.worse:
            return ""
        self.methods.append(_LAG_METHOD.format(kind))
        lags = (
            f"{names[i]} ({figure(name, standing.values[i])} against {figure(name, lag.rest)})"
            for i, lag in standing.worse.items()
        )
        return (
            f"{title_of(name)} is worse in {listed(lags, most=3)} than in the rest, beyond chance."
        )

    def document(
        self,
        title: str,
        finding: str,
        warnings: Sequence[Notice],
        *,
        inconclusive: int = 0,
        limits: str = "two-sided {} intervals",
    ) -> Document:
        """`inconclusive` counts the cases that the headline leaves out."""
        account = self.input
        flow = [
            ("Rows read", account.rows),
            ("Dropped for a missing value", account.dropped),
            *[("Of weight or frequency 0", account.zero_weight)] * bool(account.zero_weight),
            *[("Cases in the remaining rows", account.cases)] * (account.cases != account.used),
            *[("Inconclusive, left out", inconclusive)] * bool(inconclusive),
            ("Cases analysed", account.cases - inconclusive),
        ]
        used = (f"for {listed(what, most=30)}, {phrase}" for phrase, what in self._used.items())
        methods = [
            *dict.fromkeys(self.methods),
            *["Estimates use sampling weights."] * account.weighted,
            *[f"Variances allow for {account.clusters} clusters."] * bool(account.clusters),
            *[f"Uncertainty is given as {limits.format(self.level)}: {'; '.join(used)}."]
            * bool(self._used),
            f"The analysis used sensspec {__version__}.",
        ]
        steps = flow if account.rows else []
        return Document(
            title,
            " ".join([finding, *dict.fromkeys(w.headline for w in warnings if w.headline)]),
            self.blocks,
            warnings,
            steps,
            " ".join(methods),
            self.charts,
            self.explorer,
        )
