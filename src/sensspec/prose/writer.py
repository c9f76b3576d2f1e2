"""The sentences and grids that results have in common."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal

from sensspec.counts.models import Model, TwoClasses, WithTable
from sensspec.counts.scarce_truth import PartlyVerified
from sensspec.counts.table import CELL_NAMES, NOT_COUNTED, TN, Table
from sensspec.data.evidence import Input
from sensspec.errors import Notice, counted, listed, quoted
from sensspec.inference.analysis import AnalysisSettings
from sensspec.inference.groups import ComparisonWithRest
from sensspec.measures.averages import over_all_classes
from sensspec.measures.catalogue import PPV, RATES, SENSITIVITY, SPECIFICITY, Estimates
from sensspec.measures.measure import Measure, TableMeasure
from sensspec.measures.verification import unchecked_note
from sensspec.output.model import (
    Block,
    Chart,
    Disclosure,
    Document,
    Explorer,
    Footnote,
    Grid,
    Heading,
    Sentence,
    Verdict,
)
from sensspec.output.text import extra_digits, format_interval, format_value, value_text
from sensspec.prose.references import references_in
from sensspec.prose.wording import MOST_ROWS, shortened_names, with_short_names
from sensspec.stats.estimate import Estimate
from sensspec.stats.methods import METHODS
from sensspec.stats.rounding import UNDEFINED, given_percent, percent
from sensspec.values.checks import Direction
from sensspec.values.labels import DisplayName
from sensspec.version import __version__

_Output = Literal["saved", "screen"]

_AGAINST_REST_METHOD = (
    "Each {} was tested against the others taken together, one-sided and with Holm's adjustment: "
    "a rate by Fisher's exact test, and any other measure from the limits of the intervals (a "
    "method of sensspec's own)."
)
_UNSEEN = (
    "An unseen unit is one more heavy case, or part of a cluster, added against each limit in case "
    "the sample has missed one. It is sensspec's own adaptation of the method of Fay and Feuer "
    "(1997)."
)
_AGREEMENT = (
    "The comparator is not a reference standard, so results are given as positive and negative "
    "percent agreement (FDA 2007)."
)


class Writer:
    """A builder of a `Document`, which records each estimate's method for the methods paragraph."""

    def __init__(self, analysis: AnalysisSettings, account: Input) -> None:
        self.analysis, self.input = analysis, account
        self.level = given_percent(analysis.settings.level)
        self._blocks: dict[_Output, list[Block]] = {"saved": [], "screen": []}
        self._outputs = list(self._blocks)
        self.charts: dict[str, Chart] = {}
        self.explorer: Explorer | None = None
        self.methods: list[str] = []
        self.rule: str | None = None  # the decision rule that the results are for, as "score >= 5"
        self.subject: dict[
            str, str
        ] = {}  # further entries for the page's summary of what was judged
        self.people = "people"  # whom the results at a prevalence are about
        self.first_screen: dict[str, Any] = {}  # further fields of the document
        self._uses_by_method: dict[str, dict[str, None]] = {}

    def _add(self, block: Block) -> None:
        for output in self._outputs:
            self._blocks[output].append(block)

    @contextmanager
    def only(self, output: _Output, *, unless: bool = False) -> Iterator[None]:
        """Write only to the terminal, or only to saved documents, `unless` both should have it."""
        before = self._outputs
        self._outputs = before if unless else [output]
        try:
            yield
        finally:
            self._outputs = before

    def say(self, *sentences: str | None) -> None:
        if text := " ".join(filter(None, sentences)):
            self._add(Sentence(text))

    def footnote(self, *sentences: str | None) -> None:
        self._add(Footnote(" ".join(filter(None, sentences))))

    def heading(self, text: str) -> None:
        self._add(Heading(text))

    def grid(
        self,
        header: Sequence[str],
        rows: Iterable[Sequence[str | Estimate]],
        align: str,
        scope: str = "",
        *,
        reveals: bool = False,
    ) -> None:
        align = align.ljust(len(header), align[-1])
        self._add(Grid(header, list(rows), align, scope, reveals))

    def scope(self, measures: Iterable[Measure] = (), prevalence: float | None = None) -> str:
        """Return a caption with the threshold and the prevalence at which these measures hold."""
        parts = [f"where {self.rule}"] if self.rule else []
        if (shown := list(measures)) and not any(isinstance(m, TableMeasure) for m in shown):
            return ""
        if any(measure.depends_on_prevalence for measure in shown):
            given = prevalence and f"at a prevalence of {given_percent(prevalence)}"
            parts.append(given or "at the prevalence in this sample")
        return f"{', '.join(parts)[0].upper()}{', '.join(parts)[1:]}" if parts else ""

    def used(self, what: str, method: str | None) -> None:
        if method is not None:
            self._uses_by_method.setdefault(method, {})[what] = None

    def interval(
        self,
        measure: Measure,
        estimate: Estimate,
        what: str = "{}",
        limit: float | None = None,
        sign: str = "%",
    ) -> str:
        """Format an interval. `what` is a format string that names it in the methods paragraph."""
        self.used(what.format(measure.in_prose), estimate.method)
        if estimate.lower == math.inf:
            return ""
        if math.isnan(estimate.lower):
            return "" if math.isnan(estimate.value) else "none"
        return format_interval(measure, estimate, extra_digits(measure, estimate, limit), sign)

    def cell(self, measure: Measure, estimate: Estimate, what: str = "{}", sign: str = "%") -> str:
        """Format a value with its interval, for a grid or a sentence."""
        if math.isnan(estimate.value):
            return UNDEFINED
        limits = self.interval(measure, estimate, what, sign="")
        value = value_text(measure, estimate, self.analysis.limit_on(measure), sign)
        limits = "no interval" if math.isnan(estimate.lower) else limits
        return f"{value} ({limits})" if limits else value

    def gap(
        self, measure: Measure, difference: Estimate, what: str = "the difference in {}"
    ) -> str:
        """Format a difference with its interval; for proportions, in percentage points."""
        return self.cell(measure, difference, what, " points")

    def judged(self, measure: Measure, models: Iterable[Model]) -> tuple[str, ...]:
        """Return a measure's title and each model's estimate, at any given prevalence."""
        title, what, prevalence = measure.title, "{}", self.analysis.prevalence
        if prevalence and measure.depends_on_prevalence:
            title, what = f"{title} at {prevalence * 100:.3g}%", "{} at the given prevalence"
        settings = self.analysis.settings
        found = (over_all_classes(measure, x).estimate(x, settings, prevalence) for x in models)
        return title, *(self.cell(measure, each, what) for each in found)

    def rates(self, estimates: Estimates) -> str:
        """State sensitivity and specificity, which are never given apart."""
        named = {rate: self.analysis.named(rate) for rate in RATES}
        said = {m: f"{x.in_prose} is {self.cell(x, estimates[m.name])}" for m, x in named.items()}
        if (why := estimates.specificity.note) == NOT_COUNTED[TN,] and not self.analysis.agreement:
            ppv = self.cell(PPV, estimates.ppv)
            return f"{said[SENSITIVITY]} and PPV is {ppv}; {said[SPECIFICITY]}, as {why}"
        return " and ".join(said.values())

    def data(
        self,
        positives: int | None = None,
        direction: Direction | None = None,
        cases: str | None = None,
    ) -> None:
        """Describe the sample and how it was read. `cases` replaces the words for its size."""
        account = self.input
        size = counted(account.cases, "case")
        if account.clusters:
            size += f" in {counted(account.clusters, 'cluster')}"
        if account.strata:
            size += f" from {account.strata:,} {'strata' if account.strata > 1 else 'stratum'}"
        if account.unverified:
            verified = account.cases - account.unverified
            size += f", {verified:,} verified ({percent(verified / account.cases)})"
        elif positives is not None:
            by = " by the comparator" if self.analysis.agreement else ""
            size += f", {positives:,} positive{by} ({percent(positives / account.cases)})"
        sides = [
            f"{side} is {listed(map(quoted, labels), most=5, last='or')}"
            for side, labels in (("Positive", account.positive), ("negative", account.negative))
            if labels
        ]
        weightless = f"Left out: {counted(account.zero_weight, 'row')} of weight or frequency 0."
        excluded = f"Excluded as not eligible: {account.excluded:,} of {account.rows:,} rows."
        is_step = isinstance(account.resolution, int | float)
        bins = f"to steps of {account.resolution}" if is_step else "at their quantiles"
        self.say(
            self._subject(),
            f"{cases or size}.",
            f"{'; '.join(sides)}." if sides else None,
            f"The test is positive where {account.tests[0]}." if len(account.tests) == 1 else None,
            f"{direction.capitalize()} scores mean positive." if direction else None,
            "Measures are weighted; counts are not." if account.weighted else None,
            f"Scores are grouped {bins}." if account.resolution else None,
            weightless if account.zero_weight else None,
            excluded if account.excluded else None,
        )

    def _subject(self) -> str | None:
        """Name the test and the reference standard, if the user gave a display name for either."""
        judged, truths = self.input.judged, self.input.truths
        if len(judged) != 1 or not any(
            isinstance(name, DisplayName) for name in (*judged, *truths)
        ):
            return None
        return f"{judged[0]}, against {listed(truths)}." if truths else f"{judged[0]}."

    @property
    def truly(self) -> str:
        """The word before a class in the head of a table's column."""
        return "Comparator" if self.analysis.agreement else "Truly"

    @property
    def truths(self) -> list[str]:
        """The heads of the two columns of a 2x2 table."""
        return [f"{self.truly} positive", f"{self.truly} negative"]

    def counts(self, table: Table) -> None:
        names = ["" if self.analysis.agreement else f"  {name.upper()}" for name in CELL_NAMES]
        tp, fp, fn, tn = (
            "not counted" if cell in table.uncounted else f"{table.counts[cell]:,}{name}"
            for cell, name in enumerate(names)
        )
        rows = [["", *self.truths], ["Predicted positive", tp, fp], ["Predicted negative", fn, tn]]
        if isinstance(table, PartlyVerified):
            others = "Not verified", *(f"{count:,}" for count in table.unverified)
            rows = [[*row, other] for row, other in zip(rows, others, strict=True)]
        self.grid(rows[0], rows[1:], "lr", self.scope())

    def measures(
        self,
        measures: Iterable[Measure],
        estimates: Mapping[str, Estimate],
        what: str = "{}",
        uncorrected: Mapping[str, Estimate] | None = None,
        prevalence: float | None = None,
    ) -> None:
        rows: list[tuple[str, ...]] = []
        measures = list(measures)
        for measure in measures:
            found = estimates[measure.name]
            title = measure.title + (f" ({measure.also_called})" if measure.also_called else "")
            value = format_value(measure, found.value, extra_digits(measure, found))
            limits = self.interval(measure, found, what)
            if uncorrected is None:
                rows.append((title, value, limits, self._meaning(measure, found)))
                continue
            is_same = found.denominator and found == uncorrected[measure.name]
            counts = f"{found.numerator:,} of {found.denominator:,}" if is_same else ""
            counts += " before weighting" if is_same and self.input.weighted else ""
            plain = format_value(measure, uncorrected[measure.name].value)
            rows.append((title, value, limits, plain, found.note or counts))
        if uncorrected is None:
            self.grid(
                ("", "Value", f"{self.level} interval", ""),
                rows,
                "lrl",
                self.scope(measures, prevalence),
            )
        else:
            header = "", "Corrected", f"{self.level} interval", "Uncorrected", ""
            self.grid(header, rows, "lrlrl", self.scope(measures))

    def _meaning(self, measure: Measure, estimate: Estimate) -> str:
        if estimate.note or not (isinstance(measure, TableMeasure) and measure.within):
            return estimate.note or measure.meaning
        if estimate.denominator is None:
            return f"of {measure.meaning}"
        share = f"{estimate.numerator:,} of {estimate.denominator:,}"
        return f"{share} before weighting" if self.input.weighted else f"{share} {measure.meaning}"

    def effective_sizes(self, model: TwoClasses, whose: str = "") -> None:
        sizes = []
        if isinstance(model, WithTable):
            rates = (rate.estimate(model, self.analysis.settings) for rate in RATES)
            sides = zip(rates, ("positives", "negatives"), strict=True)
            known = [(e, side) for e, side in sides if e.effective_size]
            sizes = [
                f"{e.effective_size:,.0f} for the {e.denominator:,} {side}" for e, side in known
            ]
        elif (model.weighted or model.clustered) and model.has_both_classes:
            area = model.area
            sizes = [f"{area.positives:,.0f} positives", f"{area.negatives:,.0f} negatives"]
        if sizes:
            self.say(f"Effective sample size{whose}: {listed(sizes)}.")

    def partial_range(self) -> None:
        if partial_auc := self.analysis.settings.partial:
            low, high = map(given_percent, partial_auc[1])
            self.say(f"The partial AUC covers {partial_auc[0]} from {low} to {high}.")

    def left_out(self, count: int, things: str, by: str) -> None:
        if count:
            self.say(
                f"The table has the {MOST_ROWS} {things} with {by}; {count:,} more are in the JSON "
                "and CSV outputs."
            )

    def worse_than_rest(
        self, measure: Measure, comparison: ComparisonWithRest, names: Sequence[str], kind: str
    ) -> str:
        """Return a sentence on the groups or classes significantly worse than the rest, if any."""
        if not comparison.worse:
            return ""
        self.methods.append(_AGAINST_REST_METHOD.format(kind))
        shown = partial(format_value, measure)
        worse = (
            f"{names[i]} ({shown(comparison.values[i])} against {shown(test.rest)})"
            for i, test in comparison.worse.items()
        )
        where = listed(worse, most=3)
        return f"{measure.title} is significantly worse in {where} than in the rest."

    def document(
        self,
        title: str,
        finding: str,
        warnings: Sequence[Notice],
        *,
        inconclusive: int = 0,
        limits: str = "two-sided {} intervals",
    ) -> Document:
        """Assemble the document. `inconclusive` counts the cases that the finding leaves out."""
        account = self.input
        flow = [("Rows read", account.rows), ("Dropped for a missing value", account.dropped)]
        if account.is_counts:
            flow = [("Cases counted", account.rows), *flow[1 : 2 if account.dropped else 1]]
        if account.excluded:
            flow.insert(1, ("Excluded as not eligible", account.excluded))
        if account.unmatched:
            flow.append(("Of those, IDs that a source lacks", account.unmatched))
        if account.zero_weight:
            flow.append(("Of weight or frequency 0", account.zero_weight))
        if account.cases != account.used:
            step = "Cases in" if account.cases > account.used else "Distinct cases read in"
            flow.append((f"{step} the remaining rows", account.cases))
        if inconclusive:
            flow.append(("Inconclusive, left out", inconclusive))
        flow.append(("Cases analysed", account.cases - inconclusive))
        if account.unverified:
            flow.append(("Of those, not verified", account.unverified))
        methods = list(dict.fromkeys(self.methods))
        if account.conditions:
            methods.insert(0, f"Cases were eligible if {' and '.join(account.conditions)}.")
        if self.analysis.agreement:
            methods.append(_AGREEMENT)
        if account.weighted:
            methods.append("Estimates use sampling weights.")
        if account.clusters:
            methods.append(f"Variances allow for {account.clusters} clusters.")
        if account.strata:
            methods.append("Linearised variances allow for stratified sampling.")
        if used := [
            f"for {listed(x, most=30)}, {METHODS[how].description}"
            for how, x in self._uses_by_method.items()
        ]:
            kind = limits.format(self.level)
            methods.append(f"Uncertainty is given as {kind}: {'; '.join(used)}.")
        if any(METHODS[how].allows_for_unseen for how in self._uses_by_method):
            methods.append(_UNSEEN)
        paragraph = " ".join([*methods, f"The analysis used sensspec {__version__}."])
        finding = " ".join([finding, *dict.fromkeys(w.headline for w in warnings if w.headline)])
        is_plain_count = account.is_counts and len(flow) == 2
        steps = flow if account.rows and not is_plain_count else []
        interval_note = (
            f"Ranges are {self.level} confidence intervals: the data are consistent with any "
            "value in them."
        )
        first_screen: dict[str, Any] = {
            "subject": self._subject_of_page(),
            "interval_note": interval_note if self._uses_by_method else "",
            "disclosure": Disclosure(
                False,
                account.by,
                account.smallest_group or account.clusters or account.cases or None,
                "cluster" if account.clusters else "case",
            ),
        } | self.first_screen
        first_screen["subject"] |= self.subject
        verdict = first_screen.get("verdict")
        if verdict and verdict.status == "good" and any(w.headline for w in warnings):
            first_screen["verdict"] = Verdict("unsure", f"{verdict.text}, with a warning")
        return Document(
            title,
            with_short_names(finding, account.names),
            self._blocks["saved"],
            warnings,
            steps,
            paragraph,
            self.charts,
            self.explorer,
            references_in(paragraph),
            screen=self._blocks["screen"],
            **first_screen,
        )

    def _subject_of_page(self) -> dict[str, str]:
        account, prevalence = self.input, self.analysis.prevalence
        positive = listed(map(quoted, account.positive), most=3, last="or")
        judged = shortened_names(account.judged)
        subject = {
            "Judged" if len(judged) > 1 else "Model": listed(judged, most=4),
            "Comparator" if self.analysis.agreement else "Truth": listed(account.truths, most=4),
            "Positive": positive if account.positive != (1,) else "",
            "Threshold": self.rule or "",
            "Only where": listed(account.conditions, most=len(account.conditions)),
            "Prevalence": given_percent(round(prevalence, 8)) if prevalence else "",
            "Cases": f"{account.cases:,}" if account.cases else "",
        }
        return {name: text for name, text in subject.items() if text}


def write_correction(writer: Writer, lead: str | None = None) -> None:
    writer.say(
        lead,
        "The verified cases with each test result are weighted to represent all cases with that "
        "result. This is valid only if the choice of cases to verify was random, or depended on "
        "the test result alone.",
    )
    writer.methods.append(
        "Estimates were corrected for partial verification (Begg and Greenes 1983), assuming that "
        "verification depended on the test's result alone."
    )


def what_to_verify(table: PartlyVerified) -> str:
    """Advise what to verify, for a table in which one kind of call has no verified case."""
    (kind,) = table.unchecked_calls
    calls = table.calls.flagged if kind == "positive" else table.calls.cleared
    return f"{unchecked_note(table).capitalize()}: verify a random sample of the {calls:,}."
