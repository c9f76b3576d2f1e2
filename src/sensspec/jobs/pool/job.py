"""The pool job."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from sensspec.counts.table import Table
from sensspec.data.groups import GroupKey
from sensspec.data.studies import read_studies
from sensspec.design.sample import Sample
from sensspec.errors import InputError, Notice, option
from sensspec.inference.analysis import AnalysisSettings
from sensspec.inference.groups import is_named
from sensspec.inference.pooling import Pool, same_in_subgroups
from sensspec.jobs.pool.result import Pooled, PooledGroup, Study
from sensspec.jobs.pool.text import describe
from sensspec.jobs.result import paths_read
from sensspec.measures.catalogue import RATES
from sensspec.options import Conditions, Labels, Options, Recodings
from sensspec.stats.differences import holm

_FEW_STUDIES, _MOST_SUBGROUPS = 5, 20


def pool(
    data: Any = None,
    *,
    id: str | Sequence[str] | None = None,
    by: Any = None,
    where: Conditions = None,
    prevalence: float | None = None,
    na: Labels = None,
    recode: Recodings = None,
    sheet: str | None = None,
    encoding: str | None = None,
    accept: str | Sequence[str] | None = None,
    level: float = 0.95,
    conventional: bool = False,
    name: Mapping[str, str] | None = None,
    title: str | None = None,
) -> Pooled:
    """Pool studies of one test by the bivariate model, and say what to expect in a new setting.

    The `data` have a row for each study, which `id` names. Its columns are TP, FP, FN and TN; or
    sensitivity, specificity, positives and negatives. `by` adds a summary for each subgroup.

    Args:
        data: Paths, an open file, a frame, records or a mapping; else columns are arrays.
        id: The column, or columns, by which the rows of one case are paired.
        by: Judge each group too: an array, or with `data` column names. "day:month" groups dates,
            and "age:40,65" makes bands.
        where: Keep the rows that meet a rule such as "age>=18" or "site=N,S", or a list of rules.
        prevalence: The share of positive cases where the test will be used.
        na: A code for a missing value, such as "?" or -99, or a list of them. "age:-99" is for the
            column age alone.
        recode: Values to read as others, by column: {"ct": {"Undetermined": 45}}.
        sheet: The sheet of a workbook.
        encoding: The encoding of text that is not UTF-8, such as cp1252.
        accept: The code of a stop to go on past and keep as a warning, or a list of codes.
        level: The confidence level.
        conventional: Use published methods only, with no allowance for cases that the sample lacks.
        name: A mapping of column names to the words to print: {"crp": "CRP, mg/L"}.
        title: The title to print.

    Returns:
        A `Pooled`, with the summary `measures` and the range in a `new_study`.

    Raises:
        InputError: The input cannot be used. The message gives the fault and the fix.

    >>> studies = {"tp": [40, 15, 27], "fp": [5, 5, 9], "fn": [7, 5, 3], "tn": [58, 45, 36]}
    >>> f"{pool(studies).measures.sensitivity:.0%}"
    '85%'
    """
    options = Options(**locals())
    analysis = AnalysisSettings.of(options)
    rows, account, warnings = read_studies(options)
    if len(rows) < 2:
        raise InputError(
            f"Pooling needs two or more studies, and there is {len(rows) or 'none'}. For one, use "
            f"report with {option('counts')}."
        )
    counts = np.array([row.counts for row in rows])
    tables = (Table(np.arange(4), Sample(each)) for each in counts)
    studies = [
        Study(x, analysis, y.name, y.by, y.rebuilt) for x, y in zip(tables, rows, strict=True)
    ]

    def summary(members: Sequence[int]) -> dict[str, Any]:
        own, found = tuple(studies[at] for at in members), Pool(counts[members], analysis.settings)
        return {"studies": own, "_pool": found, "_analysis": analysis}

    whole = summary(range(len(studies)))
    if not whole["_pool"].has_converged:
        raise InputError(
            "The model does not converge, so there is no summary. That happens where most studies "
            "have a rate of exactly 0 or 100%, and others do not. To see each study, use report "
            f"with {option('counts')} and {option('by')}."
        )
    groups = tuple(PooledGroup(by=key, **summary(own)) for key, own in _subgroups(studies))
    tested = [group._pool for group in groups if is_named(group.by)]
    ps = holm([same_in_subgroups(tested, at) for at in range(len(RATES))])
    return Pooled(
        **whole,
        groups=groups,
        group_differences={rate.name: p for rate, p in zip(RATES, ps, strict=True)} if by else None,
        input=account,
        warnings=(*warnings, *_about_few(len(studies))),
        _describe=describe,
        _paths=paths_read(options),
        _title=title,
    )


def _subgroups(studies: Sequence[Study]) -> list[tuple[GroupKey, list[int]]]:
    found: dict[tuple[Any, ...], list[int]] = {}
    for at, study in enumerate(studies):
        found.setdefault(tuple(study.by.items()), []).append(at)
    if len(found) > _MOST_SUBGROUPS:
        raise InputError(
            f"{option('by')} makes {len(found):,} subgroups, and the limit is {_MOST_SUBGROUPS}. "
            f"The column that names the studies is the {option('id')}."
        )
    return [(dict(key), members) for key, members in found.items() if key]


def _about_few(studies: int) -> Iterator[Notice]:
    if studies < _FEW_STUDIES:
        yield Notice(
            "few_studies",
            f"With {studies} studies, how far settings differ is hardly known. Rely on "
            "the intervals, and not on the point estimates alone.",
        )
