"""Tests between groups: all at once, each against the rest, and each against a reference group."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from sensspec.counts.curve import Curve
from sensspec.counts.models import ManyClasses, Model, WithCurve, WithMatrix, WithTable, class_sizes
from sensspec.counts.scarce_truth import PartlyVerified
from sensspec.counts.table import Table
from sensspec.data.groups import GroupKey
from sensspec.design.shared_clusters import ClusterEffects, variance_factor
from sensspec.errors import InputError, listed, option, quoted, suggestion
from sensspec.measures.case_costs import CaseCost
from sensspec.measures.catalogue import AUC
from sensspec.measures.curve_intervals import auc_as_grouped, auc_error_bound
from sensspec.measures.measure import Measure, TableMeasure
from sensspec.measures.settings import Settings
from sensspec.stats.differences import P_STEPS, fisher_p, holm, miettinen_nurminen, wald_difference
from sensspec.stats.distributions import Limits, boundary, critical_value, stretched, two_sided_p
from sensspec.stats.estimate import Estimate
from sensspec.stats.homogeneity import (
    same_proportion,
    same_value,
    shares_below_the_rest,
    values_below_the_rest,
)
from sensspec.stats.methods import method_of
from sensspec.stats.proportions import koopman
from sensspec.values.labels import Label, as_labels, normalized

FEWEST_TO_JUDGE = 10
_ERROR_OF_NONE = math.sqrt(2)  # of the logarithm of a count of 0, taken as half a case
_MOST_SKEW, _LARGEST_LOG = 4, 300.0


class GroupEstimate:
    """One group or class, as any measure sees it: all is read from the `estimate`'s interval.

    `bias` is the most that the value can be off for a reason other than chance.
    """

    bias, method, test, is_counted = 0.0, "normal", "cochran-q", False
    effects: ClusterEffects | None = None

    def __init__(self, measure: Measure, model: Model, estimate: Estimate) -> None:
        self.measure, self.estimate, self.unbiased = measure, estimate, estimate
        every = class_sizes(model).values()
        sizes = [size for size in every if size]
        self.cases = sum(sizes) if isinstance(model, ManyClasses) else min(every)
        self.weight = 1 / sum(1 / size for size in sizes) if sizes else 0.0

    @property
    def merit(self) -> float:
        return -self.estimate.value if self.measure.better == "lower" else self.estimate.value

    @property
    def errors(self) -> tuple[float, float]:
        """The standard errors that the interval implies, towards worse and towards better."""
        found, z = self.unbiased, critical_value(self.unbiased.level)
        below, above = (found.value - found.lower) / z, (found.upper - found.value) / z
        return (above, below) if self.measure.better == "lower" else (below, above)

    def errors_for_groups(self, settings: Settings) -> tuple[float, float]:
        """Downwards and upwards, for a test of all groups at once and for the gap between two."""
        return max(self.errors), max(self.errors)

    def reach(self, z: float, settings: Settings) -> Limits:
        """How far the limits lie below and above the value, at the critical value `z`."""
        down, up = self.errors_for_groups(settings)
        return z * down, z * up

    def facing(
        self, other: "GroupEstimate", z: float, settings: Settings
    ) -> tuple[float, float, float, float]:
        """This value and its reach down, and the other and its reach up, each at its worst bias."""
        down, up = self.reach(z, settings)[0], other.reach(z, settings)[1]
        return self.estimate.value - self.bias, down, other.estimate.value + other.bias, up

    @property
    def tested(self) -> "GroupEstimate":
        """The member on the scale where it is tested against several others."""
        return self

    def from_tested(self, value: float) -> float:
        return value

    def _own_errors(self) -> tuple[float, float]:
        worse, better = self.errors
        return (better, worse) if self.measure.better == "lower" else (worse, better)


class Rate(GroupEstimate):
    """A proportion. It has exact tests if it `is_counted`: its interval allows for nothing more."""

    method, test = "mover", "cochran-q-mover"

    def __init__(self, measure: TableMeasure, table: Table, estimate: Estimate) -> None:
        self.measure, self.estimate, self.cases = measure, estimate, estimate.denominator or 0
        self.table, self._cells, self.unbiased = table, (measure.hits, measure.within), estimate
        self.weight = sum(map(table.masses.item, measure.within))
        self.is_counted = not method_of(estimate).allows_for_unseen
        self.effects = _cluster_effects(measure, table) if self.cases else None

    def errors_for_groups(self, settings: Settings) -> tuple[float, float]:
        return self._own_errors()

    def effective(self, level: float) -> tuple[float, float]:
        return self.table.effective(*self._cells, level)


class Skewed(GroupEstimate):
    """Any other measure of two classes. Each side of its interval gives the error on that side."""

    method, test = "mover", "cochran-q-mover"

    def errors_for_groups(self, settings: Settings) -> tuple[float, float]:
        """A prior can push drawn limits to one side of the value, which makes neither sure."""
        down, up = self._own_errors()
        return max(down, up / _MOST_SKEW), max(up, down / _MOST_SKEW)


class OfTable(Skewed):
    """One of a 2x2 table, whose slopes say how each cluster moves it."""

    def __init__(self, measure: TableMeasure, table: Table, estimate: Estimate) -> None:
        super().__init__(measure, table, estimate)
        if measure.costs:  # a mean over all the cases
            self.cases, self.weight = table.cases, table.masses.sum()
        self.effects = _cluster_effects(measure, table) if math.isfinite(estimate.value) else None


def _cluster_effects(measure: TableMeasure, table: Table) -> ClusterEffects | None:
    if not table.sample.is_clustered:
        return None
    value, influence, *_ = measure.statistic(table.cell, table.sample.mass)
    is_flat = np.abs(influence).max() * table.masses.sum() <= 1e-6 * abs(value)
    if is_flat and not measure.within:  # a perfect table has no slope but rounding
        return None
    return ClusterEffects.of(table.sample, influence)


class Ratio(OfTable):
    """A likelihood ratio or an odds ratio, whose errors are even on the log scale.

    A value of 0 or infinity is placed by its one finite limit.
    """

    @cached_property
    def tested(self) -> GroupEstimate:
        found = self.estimate
        with np.errstate(divide="ignore"):
            value, lower, upper = np.log([found.value, found.lower, found.upper]).tolist()
        reach = critical_value(found.level) * _ERROR_OF_NONE
        if math.isinf(value):
            value = lower + reach if value > 0 else upper - reach
        lower = value - reach if math.isinf(lower) else lower
        upper = value + reach if math.isinf(upper) else upper
        logged = copy(self)
        logged.estimate = logged.unbiased = Estimate(value, lower, upper, found.level)
        return logged

    def from_tested(self, value: float) -> float:
        return math.exp(value)

    def _limits(self, z: float, settings: Settings) -> Limits:
        centre, (down, up) = self.tested.estimate.value, self.tested.errors_for_groups(settings)
        return math.exp(centre - z * down), math.exp(min(centre + z * up, _LARGEST_LOG))

    def reach(self, z: float, settings: Settings) -> Limits:
        value, (lower, upper) = self.estimate.value, self._limits(z, settings)
        return max(value - lower, 0.0), max(upper - value, 0.0)

    def facing(
        self, other: GroupEstimate, z: float, settings: Settings
    ) -> tuple[float, float, float, float]:
        x, down, y, up = super().facing(other, z, settings)
        return (
            (self._limits(z, settings)[0], 0.0, y + up, 0.0) if math.isinf(x) else (x, down, y, up)
        )


class Auc(GroupEstimate):
    """An AUC counts by the harmonic mean of its classes' sizes."""

    def __init__(self, curve: Curve, estimate: Estimate, settings: Settings) -> None:
        super().__init__(AUC, curve, estimate)
        self._curve, self.method, self.test = curve, "mover", "cochran-q-mover"
        if curve.has_both_classes:
            if curve.step or settings.auc_interval != "auto":
                usual = Settings(estimate.level, conventional=settings.conventional)
                self.unbiased = auc_as_grouped(curve, usual)
            if settings.auc_interval == "delong" and estimate.method:
                self.method, self.test = curve.variance_method, "cochran-q"
            self.bias, self.effects = auc_error_bound(curve), curve.cluster_effects
            self.weight = 1 / (1 / curve.area.positives + 1 / curve.area.negatives)

    def errors_for_groups(self, settings: Settings) -> tuple[float, float]:
        """DeLong's if he is asked for by name."""
        if settings.auc_interval == "delong":
            return (math.sqrt(self._curve.area.variance),) * 2
        return self._own_errors()


def group_estimate(
    measure: Measure, model: Model, estimate: Estimate, settings: Settings
) -> GroupEstimate:
    if measure is AUC and isinstance(model, WithCurve):
        return Auc(model.curve, estimate, settings)
    if isinstance(model, PartlyVerified) and isinstance(measure, TableMeasure):
        plain = model.plain_for(measure.hits, measure.within)
        if plain is not None or not measure.powers:
            return Rate(measure, plain, estimate) if plain else Skewed(measure, model, estimate)
    if isinstance(measure, CaseCost):
        return Skewed(measure, model, estimate)
    if isinstance(measure, TableMeasure) and measure.within:
        if isinstance(model, WithTable):
            return Rate(measure, model.table, estimate)
        if isinstance(model, WithMatrix) and measure.of_matrix:
            return Rate(measure, model.matrix.right_and_wrong(), estimate)
    if isinstance(measure, TableMeasure) and isinstance(model, WithTable):
        return (Ratio if measure.powers else OfTable)(measure, model.table, estimate)
    return (Skewed if isinstance(model, WithCurve) else GroupEstimate)(measure, model, estimate)


def counted_rates(members: Sequence[GroupEstimate]) -> list[Rate]:
    return [each for each in members if isinstance(each, Rate) and each.is_counted]


class TestAgainstRest(NamedTuple):
    """The measure in all the other members together, and the p that this one is worse."""

    rest: float
    p: float


@dataclass(frozen=True)
class ComparisonWithRest:
    """The members by their positions. Those that are `worse` come worst first.

    `worst_first` has these, then the rest from the worst, then the too small and the undefined.
    """

    values: Sequence[float]
    worse: Mapping[int, TestAgainstRest]
    too_small: frozenset[int]
    worst_first: Sequence[int]


def compare_with_rest(
    members: Mapping[Measure, Sequence[GroupEstimate | None]], level: float
) -> dict[Measure, ComparisonWithRest]:
    """The standing in each measure. A member that is None is not tested, and is not in the rest.

    Holm's adjustment runs over all members and measures, so that equal members are called worse
    in at most 1 - `level` of studies. None is worse in a measure that has no better direction.
    """
    lags = {(m, i): lag for m, some in members.items() for i, lag in _lags(some, level).items()}
    adjusted = dict(zip(lags, holm([lag.p for lag in lags.values()]), strict=True))
    found = {}
    for measure, some in members.items():
        order = lowest_first([math.nan if each is None else each.merit for each in some])
        shown = [i for i in order if adjusted.get((measure, i), 1) < 1 - level]
        worse = {i: TestAgainstRest(lags[measure, i].rest, adjusted[measure, i]) for i in shown}
        few = {i for i, each in enumerate(some) if each and 0 < each.cases < FEWEST_TO_JUDGE}
        small = few.difference(shown)
        values = [math.nan if each is None else each.estimate.value for each in some]
        order.sort(key=lambda i: (i not in worse, math.isnan(values[i]), i in small))
        found[measure] = ComparisonWithRest(values, worse, frozenset(small), order)
    return found


def lowest_first(values: Sequence[float]) -> list[int]:
    """The positions of the values from the lowest up, with the undefined ones last."""
    order: list[int] = np.argsort(values, kind="stable").tolist()
    return order


def _lags(members: Sequence[GroupEstimate | None], level: float) -> dict[int, TestAgainstRest]:
    usable = {i: m for i, m in enumerate(members) if m and not math.isnan(m.estimate.lower)}
    # The test of a rate is exact at any size, and the others are not.
    tested = {i: m for i, m in usable.items() if m.is_counted or m.cases >= FEWEST_TO_JUDGE}
    some = [m.tested for m in tested.values()]
    if len(some) < 2 or some[0].measure.better is None:
        return {}
    merits, weights = np.array([(m.merit, m.weight) for m in some]).T
    sign = -1 if some[0].measure.better == "lower" else 1
    shared = variance_factor([m.effects for m in some])
    if rates := counted_rates(some):
        sizes, shift = np.array([rate.effective(level)[1] for rate in rates]) / shared, sign < 0
        rest, ps = shares_below_the_rest(merits + shift, sizes, weights)
        rest -= shift
    else:
        down, up = np.array([m.errors for m in some]).T * math.sqrt(shared)
        biases = np.array([m.bias for m in some])
        rest, ps = values_below_the_rest(merits, (down, up), biases, weights)
    rests = map(some[0].from_tested, (sign * rest).tolist())
    return dict(zip(tested, map(TestAgainstRest, rests, ps.tolist()), strict=True))


_LARGEST_Z = 40.0
_of_rates = lru_cache(maxsize=1 << 12)(miettinen_nurminen)  # many small groups share few tables


@dataclass(frozen=True)
class WorseGroup:
    """A group whose `value` is shown to be worse than that of the `rest` taken together."""

    by: GroupKey
    value: float
    rest: float
    p_adjusted: float


@dataclass(frozen=True, kw_only=True)
class GroupDifference:
    """A test that a measure is the same in all groups, and the `gap` from lowest to highest.

    The gap is the largest of many, so its interval is widened for the number of pairs of groups.
    It leaves out the groups that are `too_small`, if two others remain. Rows with no group value
    take no part in any of this.
    """

    p: float
    method: str | None = None
    gap: Estimate | None = None
    highest: GroupKey | None = None
    lowest: GroupKey | None = None
    note: str | None = None
    worse: tuple[WorseGroup, ...] = ()
    too_small: tuple[GroupKey, ...] = ()


def is_named(key: GroupKey) -> bool:
    return not any(value is None or value == "" for value in key.values())


def group_difference(
    keys: Sequence[GroupKey],
    members: Sequence[GroupEstimate | None],
    standing: ComparisonWithRest,
    settings: Settings,
) -> GroupDifference:
    worse = tuple(WorseGroup(keys[i], standing.values[i], *x) for i, x in standing.worse.items())
    small = tuple(keys[i] for i in sorted(standing.too_small))
    note = "fewer than two groups have an interval for it"
    found = GroupDifference(p=math.nan, note=note, worse=worse, too_small=small)
    tested = {i: m for i, m in enumerate(members) if m and not math.isnan(m.estimate.lower)}
    if len(tested) < 2:
        return found
    order = sorted(tested, key=standing.values.__getitem__)
    large = [i for i in order if i not in standing.too_small]
    judged = large if len(large) > 1 else order
    p, method = _test_all([tested[i].tested for i in order], settings)
    gap_level = 1 - (1 - settings.level) / math.comb(len(judged), 2)
    gap = _gap(tested[judged[-1]], tested[judged[0]], gap_level, settings)
    # Near the line, the gap's method and the test's can disagree. The cautious one then stands.
    if p >= 1 - settings.level:
        gap = replace(gap, lower=min(gap.lower, 0.0))
    elif len(tested) == 2 and gap.lower <= 0:
        p, method = gap.p or 1.0, str(gap.method)

    named = sum(each is not None for each in members)
    notes = ["the rows with no group value"] if named < len(members) else []
    if skipped := named - len(tested):
        notes.append(f"{skipped} of {named} groups, which have no interval for it")
    return replace(
        found,
        p=p,
        method=method,
        gap=replace(gap, level=settings.level, p=None, p_exact=None),
        highest=keys[judged[-1]],
        lowest=keys[judged[0]],
        note=f"leaves out {' and '.join(notes)}" if notes else None,
    )


def _test_all(members: Sequence[GroupEstimate], settings: Settings) -> tuple[float, str]:
    shared = variance_factor([each.effects for each in members])
    if rates := counted_rates(members):
        hits, sizes = np.array([rate.effective(settings.level) for rate in rates]).T / shared
        return same_proportion(hits, sizes, whole=rates[0].table.sample.plain, seed=settings.seed)
    values, biases = np.array([(m.estimate.value, m.bias) for m in members]).T
    down, up = np.array([m.errors_for_groups(settings) for m in members]).T * math.sqrt(shared)
    return same_value(values, (down, up), biases), members[0].test


def _gap(high: GroupEstimate, low: GroupEstimate, level: float, settings: Settings) -> Estimate:
    return difference_between(high, low, level, settings, shared_by(high, low))


def shared_by(a: GroupEstimate, b: GroupEstimate) -> float:
    """The factor by which shared clusters change the variance of a difference."""
    return variance_factor([a.effects, b.effects])


def effective_counts(
    a: GroupEstimate, b: GroupEstimate, level: float, shared: float
) -> list[float]:
    """The hits and cases of each of two counted rates; nothing for any other members."""
    rates = counted_rates([a, b])
    return [x / shared for rate in rates for x in rate.effective(level)] if len(rates) == 2 else []


def difference_between(
    a: GroupEstimate, b: GroupEstimate, level: float, settings: Settings, shared: float
) -> Estimate:
    """`a` minus `b`: Miettinen and Nurminen's for counted rates, and else MOVER."""
    if counts := effective_counts(a, b, level, shared):
        return _of_rates(*counts, level)
    value = a.estimate.value - b.estimate.value
    if math.isnan(value):
        return Estimate(value, level=level, note="both values are infinite", p=math.nan)
    if not any([*a.errors_for_groups(settings), *b.errors_for_groups(settings)]):
        return wald_difference(value, 0.0, level, a.method)

    def least(first: GroupEstimate, second: GroupEstimate, z: float) -> float:
        x, down, y, up = first.facing(second, z * math.sqrt(shared), settings)
        return -math.inf if math.isinf(y) else x - y - math.hypot(down, up)

    def differ(z: float) -> bool:
        return least(a, b, z) > 0 if value > 0 else least(b, a, z) > 0

    z, most = critical_value(level), a.measure.widest_gap
    p = two_sided_p(boundary(differ, *((z, _LARGEST_Z) if differ(z) else (0.0, z)), P_STEPS))
    limits = max(least(a, b, z), -most), min(-least(b, a, z), most)
    return Estimate(value, *limits, level, a.method, p=p if differ(0.0) else 1.0)


_FEWEST_EXPECTED = 5
_MOST_LISTED = 30
_koopman = lru_cache(maxsize=1 << 12)(koopman)  # many small groups share few tables


@dataclass(frozen=True)
class Contrast:
    """A group's value minus that of the reference group, and divided by it. They share one test."""

    difference: Estimate
    ratio: Estimate


def reference_among(keys: Sequence[GroupKey], given: object) -> int:
    """The position of the group that is named by its values, or by them joined with slashes."""
    named = {index: list(key.values()) for index, key in enumerate(keys) if is_named(key)}
    names = {index: " / ".join(map(str, values)) for index, values in named.items()}
    wanted = _values_of(given, list(keys[0]))
    text = " / ".join(map(str, wanted))
    found = [index for index, name in names.items() if name == text]
    if len(found) != 1:
        found = [index for index, values in named.items() if values == wanted] or found
    if not found:
        parts = _parts(wanted)
        found = [index for index, values in named.items() if _parts(values) == parts]
    if len(found) == 1:
        return found[0]
    fault = option("reference_group", text)
    if found:
        fits = listed(quoted(names[index]) for index in found)
        raise InputError(f"{fault} fits {fits}. Spell it exactly as one of them.")
    if not names:
        raise InputError(f"{fault} is not a group: no row has a value in {option('by')}. Drop it.")
    raise InputError(
        f"{fault} is not a group that can be the reference.{suggestion(text, names.values())} "
        f"The groups are {listed(map(quoted, names.values()), most=_MOST_LISTED)}."
    )


def _values_of(given: object, columns: Sequence[str]) -> list[Label]:
    if isinstance(given, Mapping):
        if set(given) != set(columns):
            raise InputError(
                f"{option('reference_group')} is {dict(given)}. Give one value for each of the "
                f"columns {listed(map(quoted, columns))}."
            )
        given = [given[column] for column in columns]
    return as_labels("reference_group", given)


def _parts(values: Sequence[Label | None]) -> list[Label]:
    return [normalized(part) for value in values for part in str(value).split("/")]


def against_reference(
    members: Mapping[Measure, Sequence[GroupEstimate | None]], reference: int, settings: Settings
) -> dict[int, dict[str, Contrast]]:
    """For each other member, by its position. Holm's adjustment runs over members and measures."""
    tests = {
        (index, measure.name): _contrast(each, base, settings)
        for measure, some in members.items()
        for index, each in enumerate(some)
        if each and (base := some[reference]) and index != reference
    }
    adjusted = holm([p for _, _, p in tests.values()])
    found: dict[int, dict[str, Contrast]] = {}
    for ((index, name), (*pair, _)), p in zip(tests.items(), adjusted, strict=True):
        found.setdefault(index, {})[name] = Contrast(*(replace(x, p_adjusted=p) for x in pair))
    return found


def _contrast(
    a: GroupEstimate, b: GroupEstimate, settings: Settings
) -> tuple[Estimate, Estimate, float]:
    """The difference, the ratio, and the p-value to adjust, which holds for few cases too."""
    level, x, y = settings.level, a.estimate.value, b.estimate.value
    if lacking := [each.estimate for each in (a, b) if math.isnan(each.estimate.lower)]:
        whose = "this group" if lacking[0] is a.estimate else "the reference group"
        none = Estimate(x - y, level=level, note=f"in {whose}, {lacking[0].note}", p=math.nan)
        return none, replace(none, value=_divided(x, y)), math.nan
    shared = shared_by(a, b)
    difference = difference_between(a, b, level, settings, shared)
    p = math.nan if difference.p is None else difference.p
    if counts := effective_counts(a, b, level, shared):
        limits, method = _koopman(*counts, level), "koopman"
        x1, n1, x2, n2 = counts
        if min(n1, n2) * min(x1 + x2, n1 + n2 - x1 - x2) < _FEWEST_EXPECTED * (n1 + n2):
            n1, n2 = max(round(n1), 1), max(round(n2), 1)
            p = max(p, fisher_p(round(x * n1), n1, round(y * n2), n2))
    else:
        z = critical_value(level) * math.sqrt(shared)
        limits, method = _ratio_limits(a, b, z, settings), "mover-ratio"
        if min(a.cases, b.cases) < FEWEST_TO_JUDGE:
            p = math.nan
    value = _divided(x, y)
    if min(a.estimate.lower, b.estimate.lower) < 0:
        ratio = Estimate(math.nan, level=level, note="one of the two values may be negative")
    elif math.isnan(value):
        ratio = Estimate(value, level=level, note=f"both values are {'infinite' if x else 0}")
    elif math.isnan(difference.lower):
        ratio = Estimate(value, level=level, note=difference.note)
    else:
        # Koopman's test is a shade bolder than that of the difference, which stands for both.
        holds = [value, 1.0] if difference.lower <= 0 <= difference.upper else [value]
        ratio = Estimate(value, *stretched(limits, *holds), level, method)
    return difference, replace(ratio, p=difference.p), p


def _divided(x: float, y: float) -> float:
    return x / y if y else x * math.inf


def _ratio_limits(a: GroupEstimate, b: GroupEstimate, z: float, settings: Settings) -> Limits:
    """The ratios r at which the MOVER interval of a - r b just holds zero.

    So the ratio's interval holds 1 when that of the difference holds 0.
    """

    def least(top: GroupEstimate, bottom: GroupEstimate) -> float:
        x, down, y, up = top.facing(bottom, z, settings)
        if x <= down or math.isinf(y):
            return 0.0
        root = math.sqrt((y * down) ** 2 + (x * x - down * down) * up * up)
        return _divided(x * x - down * down, x * y + root)

    return least(a, b), _divided(1.0, least(b, a))
