"""The sentences and grids that results have in common."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from sensspec.counts.models import Model, TwoClasses, WithTable
from sensspec.counts.scarce_truth import PartlyVerified
from sensspec.counts.table import CELL_NAMES, NOT_COUNTED, TN, Table
from sensspec.data.evidence import Input
from sensspec.errors import Notice, accept_option, counted, listed, quoted
from sensspec.inference.analysis import AnalysisSettings
from sensspec.inference.groups import ComparisonWithRest
from sensspec.measures.averages import over_all_classes
from sensspec.measures.catalogue import PPV, RATES, SENSITIVITY, SPECIFICITY, Estimates
from sensspec.measures.measure import Measure, TableMeasure
from sensspec.measures.of_cases import MeanOfCases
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
    Medium,
    Sentence,
    Subject,
    Verdict,
)
from sensspec.output.numbers import (
    Numbers,
    extra_digits,
    format_interval,
    format_value,
    value_text,
    with_one_precision,
)
from sensspec.prose.manuscript import as_manuscript, for_readers
from sensspec.prose.references import references_in
from sensspec.prose.wording import (
    ABSENT,
    AHEAD,
    MOST_ROWS,
    MOST_SAVED_ROWS,
    PRESENT,
    T,
    rows_to_show,
    shortened_names,
    with_short_names,
)
from sensspec.stats.estimate import Estimate
from sensspec.stats.methods import METHODS
from sensspec.stats.rounding import UNDEFINED, given_percent, percent
from sensspec.values.checks import Direction
from sensspec.values.labels import DisplayName, Label, are_conventional, unnamed, without_unit
from sensspec.values.rules import is_rule
from sensspec.version import __version__

_SIDES = "positive", "negative"
_M = TypeVar("_M", bound=Measure)
_AGAINST_REST_METHOD = (
    "Each {} was tested against the others taken together, one-sided and with Holm's adjustment: "
    "a proportion by Fisher's exact test, and any other measure by a z test whose standard errors "
    "were recovered from the confidence limits (an unpublished method of sensspec)."
)
_UNSEEN = (
    "The pseudo-observation allows for a rare error, a heavily weighted case or an error-prone "
    "cluster that the sample may have missed. Each limit was computed again with one more "
    "observation of the unfavourable outcome, weighted as at most the heaviest case or a part of "
    "a large cluster, and the wider limit was reported. This is an unpublished adaptation, in "
    "sensspec, of the method of Fay and Feuer (1997)."
)
# A clinical paper has these measures only if its authors ask for them.
_NOT_CLINICAL = "f1", "fpr", "average_precision", "flagged_share", "mcc", "balanced_accuracy"
_AGREEMENT = (
    "The comparator is not a reference standard, so results are given as positive and negative "
    "percent agreement (FDA 2007)."
)


class Writer:
    """A builder of a `Document`, which records each estimate's method for the methods paragraph.

    It writes for one `medium`. A terminal `is_brief`, and a paper keeps to the measures that are
    usual there, unless the user wants `everything`.
    """

    def __init__(
        self, analysis: AnalysisSettings, account: Input, medium: Medium, everything: bool = False
    ) -> None:
        self.analysis, self.input, self.medium = analysis, account, medium
        self.level, self.everything = given_percent(analysis.settings.level), everything
        self.is_paper, self.is_brief = medium == "paper", medium == "terminal" and not everything
        self.is_for_author = medium in ("terminal", "notebook")
        self.most_rows = MOST_ROWS if medium == "terminal" else MOST_SAVED_ROWS
        self.test = account.judged[0] if len(account.judged) == 1 else ""  # the one model's name
        self._blocks: list[Block] = []
        self._notes: list[str] = []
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

    def say(self, *sentences: str | None) -> None:
        if text := " ".join(filter(None, sentences)):
            self._blocks.append(Sentence(text))

    def footnote(self, *sentences: str | None) -> None:
        if text := " ".join(filter(None, sentences)):
            self._blocks.append(Footnote(text))

    def aside(self, text: str) -> str | None:
        """Return a sentence that teaches or recommends. A paper has it in its notes instead."""
        if not self.is_paper:
            return text
        self._notes.append(text)
        return None

    def advice(self, text: str) -> str | None:
        """Return a sentence on an option or another output, which only the author can use."""
        return self.aside(text) if self.is_for_author or self.is_paper else None

    @property
    def brackets(self) -> str | None:
        """The sentence on what brackets hold. In a paper, each table has its own."""
        return None if self.is_paper else f"Brackets hold {self.level} intervals."

    @property
    def of_test(self) -> str:
        """The words that name the one model in a title, if it has a display name."""
        return f" of {without_unit(self.test)}" if isinstance(self.test, DisplayName) else ""

    def wanted(self, measures: Iterable[_M]) -> list[_M]:
        """Return the measures, in a paper without those that are not usual and not asked for."""
        asked = {x.name for x in (*self.analysis.asked, *(x.measure for x in self.analysis.limits))}
        keeps_all = self.everything or not self.is_paper
        return [m for m in measures if keeps_all or m.name in asked or m.name not in _NOT_CLINICAL]

    def rows(
        self, items: Sequence[T], *orders: Sequence[int], unranked: int = MOST_ROWS
    ) -> tuple[list[T], int]:
        """Return as many items as this medium has room for, and the number omitted."""
        return rows_to_show(items, *orders, unranked=unranked, most=self.most_rows)

    def heading(self, text: str) -> None:
        self._blocks.append(Heading(text))

    def grid(
        self,
        header: Sequence[str],
        rows: Iterable[Sequence[str | Estimate]],
        align: str,
        scope: str = "",
        *,
        title: str,
        reveals: bool = False,
    ) -> None:
        align = align.ljust(len(header), align[-1])
        if self.medium in ("page", "paper"):  # tables from both end up in print
            rows = zip(*map(with_one_precision, zip(*rows, strict=True)), strict=True)
        self._blocks.append(Grid(header, list(rows), align, scope, reveals, title))

    def scope(self, measures: Iterable[Measure] = (), prevalence: float | None = None) -> str:
        """Return a caption with the threshold and the prevalence at which these measures hold."""
        parts = [f"where {self.rule}"] if self.rule else []
        if (shown := list(measures)) and not any(isinstance(m, TableMeasure) for m in shown):
            return ""
        if self.is_paper:  # a footnote, in whole sentences
            is_moved = not prevalence and any(m.name in ("ppv", "npv") for m in shown)
            parts = [f"A result is positive where {self.rule}"] if self.rule else []
            parts += ["Predictive values are at the prevalence in this sample"] if is_moved else []
            return ". ".join(parts)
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
        cell = Numbers.joined("{} ({})", value, limits) if limits else value
        is_ratio = measure.possible[1] == math.inf and measure not in self._of_limits
        if is_ratio and isinstance(cell, Numbers) and min(cell.values) >= 0.1:
            is_clear = len({f"{each:.2f}" for each in cell.values}) == len(cell.values)
            return cell.needing(2) if is_clear else cell
        return cell

    @property
    def _of_limits(self) -> list[Measure]:
        return [limit.measure for limit in self.analysis.limits]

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
        *,
        lead: str | None = None,
    ) -> None:
        """Describe the sample and how it was read.

        `cases` replaces the words for its size, and `lead` the whole sentence on that.
        """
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
        labels = {"Positive": account.positive, "negative": account.negative}
        sides = [
            f"{side} is {listed(map(self._label, own), most=5, last='or')}"
            for side, own in labels.items()
            if own and not (self.is_paper and are_conventional(account.positive + account.negative))
        ]
        tests = account.tests if len(account.tests) == 1 else ()
        weightless = f"Left out: {counted(account.zero_weight, 'row')} of weight or frequency 0."
        excluded = f"Excluded as not eligible: {account.excluded:,} of {account.rows:,} rows."
        if self.is_paper:
            excluded = f"Of {account.rows:,} records, {account.excluded:,} were not eligible."
        is_step = isinstance(account.resolution, int | float)
        bins = f"to steps of {account.resolution}" if is_step else "at their quantiles"
        self.say(
            f"{lead}." if lead else self._subject(cases or size),
            f"{'; '.join(sides)}." if sides else None,
            *(f"The test is positive where {self._rule_as_typed(x)}." for x in tests),
            f"{direction.capitalize()} scores mean positive." if direction else None,
            "Measures are weighted; counts are not." if account.weighted else None,
            f"Scores are grouped {bins}." if account.resolution else None,
            weightless if account.zero_weight else None,
            excluded if account.excluded else None,
        )

    def _subject(self, size: str) -> str:
        """State the sample's size, after the test and the truth if either has a display name."""
        truths = self.input.truths
        is_named = self.test and any(isinstance(x, DisplayName) for x in (self.test, *truths))
        if not self.is_paper:
            against = f", against {listed(truths)}" if truths else ""
            return f"{self.test}{against}. {size}." if is_named else f"{size}."
        named = [without_unit(x) for x in truths if isinstance(x, DisplayName)]
        truth = "comparator" if self.analysis.agreement else "reference standard"
        standard = f" The {truth} was {listed(named)}." if named else ""
        return f"The analysis{self.of_test} included {size}.{standard}"

    def _rule_as_typed(self, text: str) -> str:
        """Return a rule as it was typed, unless this is a paper or columns have display names."""
        return self.input.in_words(text) if self.is_paper or self.input.words else text

    @property
    def _is_truth_a_rule(self) -> bool:
        return any(is_rule(unnamed(each)) for each in self.input.truths)

    def _label(self, label: Label) -> str:
        """Quote a label. One that a rule on the truth made is written as that rule."""
        is_of_rule = is_rule(label) and self._is_truth_a_rule
        words = self._rule_as_typed(str(label)) if is_of_rule else label
        return quoted(label) if words == label else str(words)

    @property
    def truly(self) -> str:
        """The word before a class in the head of a table's column."""
        return "Comparator" if self.analysis.agreement else "Truly"

    @property
    def truths(self) -> list[str]:
        """The heads of the two columns of a 2x2 table."""
        if self.is_paper and not self.analysis.agreement:
            return [PRESENT, ABSENT]
        return [f"{self.truly} positive", f"{self.truly} negative"]

    @property
    def calls(self) -> list[str]:
        """The names of the two rows of a 2x2 table."""
        return [f"{'Index test' if self.is_paper else 'Predicted'} {x}" for x in _SIDES]

    def counts(self, table: Table) -> None:
        is_bare = self.analysis.agreement or self.is_paper
        names = ["" if is_bare else f"  {name.upper()}" for name in CELL_NAMES]
        tp, fp, fn, tn = (
            "not counted" if cell in table.uncounted else f"{table.counts[cell]:,}{name}"
            for cell, name in enumerate(names)
        )
        rows = [["", *self.truths], [self.calls[0], tp, fp], [self.calls[1], fn, tn]]
        if isinstance(table, PartlyVerified):
            others = "Not verified", *(f"{count:,}" for count in table.unverified)
            rows = [[*row, other] for row, other in zip(rows, others, strict=True)]
        truth = "comparator" if self.analysis.agreement else "reference standard"
        title = f"Results{self.of_test or ' of the test'} against the {truth}"
        self.grid(rows[0], rows[1:], "lr", self.scope(), title=title)

    def measures(
        self,
        measures: Iterable[Measure],
        estimates: Mapping[str, Estimate],
        what: str = "{}",
        uncorrected: Mapping[str, Estimate] | None = None,
        prevalence: float | None = None,
        *,
        title: str,
    ) -> None:
        """Write a row for each measure: with what it means, or in a paper with its counts."""
        rows, measures, plain = [], list(measures), uncorrected or {}
        for measure in measures:
            found = estimates[measure.name]
            has_counts = found.denominator and found == plain.get(measure.name, found)
            before = [format_value(measure, plain[measure.name].value)] if plain else []
            if self.is_paper:
                share = f"{found.numerator:,}/{found.denominator:,}" if has_counts else ""
                rows.append([measure.title, self.cell(measure, found, what), share, *before])
                continue
            name = measure.title + (f" ({measure.also_called})" if measure.also_called else "")
            value = format_value(measure, found.value, extra_digits(measure, found))
            meaning: str | None = self._meaning(measure, found)
            if plain:  # the counts stand only beside an estimate that needs no correction
                counts = self._counts(found) if has_counts else ""
                meaning = found.note or counts
            rows.append([name, value, self.interval(measure, found, what), *before, meaning or ""])
        scope, last = self.scope(measures, prevalence), ["Uncorrected"] if plain else []
        if not self.is_paper:
            header = "", "Corrected" if plain else "Value", f"{self.level} interval", *last, ""
            self.grid(header, rows, "lrlrl" if plain else "lrl", scope, title=title)
            return
        counts = "Unweighted n/N" if self.input.weighted else "n/N"
        header = "Measure", f"Estimate ({self.level} CI)", counts, *last
        self.grid(header, rows, "llr", scope, title=title)
        notes = ((m.title, estimates[m.name].note) for m in measures)
        self.footnote(*(f"{name}: {note}." for name, note in notes if note))

    def _meaning(self, measure: Measure, estimate: Estimate) -> str:
        is_proportion = isinstance(measure, TableMeasure) and bool(measure.within)
        is_proportion |= isinstance(measure, MeanOfCases) and measure.is_proportion
        if estimate.note or not is_proportion:
            return estimate.note or measure.meaning
        if estimate.denominator is None:
            return f"of {measure.meaning}"
        return self._counts(estimate) + ("" if self.input.weighted else f" {measure.meaning}")

    def _counts(self, estimate: Estimate) -> str:
        share = f"{estimate.numerator:,} of {estimate.denominator:,}"
        return f"{share} before weighting" if self.input.weighted else share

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
            where = "in the JSON and CSV outputs" if self.is_for_author else "left out"
            shown = f"{self.most_rows:,} {things}"
            self.footnote(f"The table has the {shown} with {by}; {count:,} more are {where}.")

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
        limits: str = "two-sided {} confidence intervals",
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
        if conditions := list(map(self._rule_as_typed, account.conditions)):
            methods.insert(0, f"Cases were eligible if {' and '.join(conditions)}.")
        if self.analysis.agreement:
            methods.append(_AGREEMENT)
        if account.weighted:
            methods.append("Estimates use sampling weights.")
        if account.clusters:
            methods.append(f"Variances allow for {account.clusters} clusters.")
        if account.strata:
            methods.append("Linearised variances allow for stratified sampling.")
        if self._uses_by_method:
            methods.append(f"Uncertainty is given as {limits.format(self.level)}.")
        times = Counter(use for uses in self._uses_by_method.values() for use in uses)
        for how, uses in self._uses_by_method.items():
            own = (f"some estimates of {x}" if times[x] > 1 else x for x in uses)
            methods.append(f"For {listed(own, most=30)}, we used {METHODS[how].description}.")
        if max(times.values(), default=0) > 1:
            methods.append(
                "Where a measure has several methods, the counts behind each estimate decided "
                "among them, by rules that are fixed in the software."
            )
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
        document = Document(
            title,
            with_short_names(finding, account.names),
            self._blocks,
            warnings if self.is_for_author or self.is_paper else for_readers(warnings),
            steps,
            paragraph,
            self.charts,
            self.explorer,
            references_in(paragraph),
            notes=list(dict.fromkeys(self._notes)),
            **first_screen,
        )
        if not self.is_paper:
            return document
        is_conventional = self.analysis.settings.conventional
        return as_manuscript(document, account, self.level, self.everything, is_conventional)

    def _subject_of_page(self) -> dict[str, str]:
        account, prevalence = self.input, self.analysis.prevalence
        positive = listed(map(quoted, account.positive), most=3, last="or")
        judged = shortened_names(list(map(without_unit, account.judged)))
        subject = {
            "Judged" if len(judged) > 1 else "Model": listed(judged, most=4),
            "Comparator" if self.analysis.agreement else "Truth": listed(account.truths, most=4),
            "Positive": "" if account.positive == (1,) or self._is_truth_a_rule else positive,
            "Threshold": self.rule or "",
            "Only where": listed(map(self._rule_as_typed, account.conditions), most=MOST_ROWS),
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


def how_to_accept(writer: Writer, biases: Iterable[Notice]) -> str | None:
    return writer.advice(
        f"To judge the data as they are, despite the warning, give {accept_option(biases)}."
    )


def write_differences(
    writer: Writer, pairs: Mapping[tuple[str, str], Sequence[Sequence[str]]], tests: Sequence[str]
) -> None:
    """Write a table for each pair of models, or for a paper one table of them all.

    A row has the measure, the second model's value minus the first's, the p-values that `tests`
    name, and the model that is ahead.
    """
    align = "r" * len(tests)
    if not writer.is_paper:
        for (a, b), own in pairs.items():
            header = (
                Subject(f"{without_unit(b)} minus {without_unit(a)}"),
                "Difference",
                *tests,
                AHEAD,
            )
            writer.grid(header, own, f"ll{align}l", title=f"Differences between {b} and {a}")
        return
    rows = [
        ("" if at else f"{without_unit(b)} minus {without_unit(a)}", *row[:-1])
        for (a, b), own in pairs.items()
        for at, row in enumerate(own)
    ]
    header = "Comparison", "Measure", f"Difference ({writer.level} CI)", *tests
    writer.grid(header, rows, f"lll{align}", title="Differences between the tests")
