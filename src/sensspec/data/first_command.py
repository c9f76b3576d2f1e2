"""The error for a call that names too few columns: it lists them, and suggests options."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from sensspec.counts.table import CELL_NAMES
from sensspec.data.readers.memory.values import is_missing
from sensspec.data.readers.typed_counts import columns_of_cells
from sensspec.data.request import LabelOptions, Request, paths_in
from sensspec.errors import IncompleteCallError, listed, option, quoted
from sensspec.options import Options
from sensspec.values.labels import Label, are_conventional, marks_missing, normalized
from sensspec.values.rules import is_rule

_MOST_COLUMNS, _WIDTH = 40, 78
_MOST_UNIQUE_BY_CHANCE = 30  # more whole numbers than this that never repeat are IDs, not scores
_START = "Start from this command. Check each name, and replace any word in capitals:", ""
_ID_WORDS = {"no", "nr", "number", "id", "date"}
_OUTPUT_WORDS = {"p", "pred", "predicted", "prediction", "prob", "probability", "risk", "score"}
_TRUTH_WORDS = {"truth", "true", "actual", "outcome", "diagnosis", "gold", "target", "reference"}


def first_command(
    data: Any,
    preview: Callable[[Any], Mapping[str, Iterable[Any]]],
    truths: Mapping[str, Iterable[Any]],
    options: Options,
) -> IncompleteCallError:
    """Return an error that says what kind of data these are, and suggests options to start from.

    A column is filled in only where just one could be meant. The positive label never is. `truths`
    has the columns of a separate source of the truth.
    """
    is_alone = not (truths or options.has_truth or options.has_output)
    if is_alone and (start := _as_matrix(data, options)):
        lines = [
            "This file looks like a confusion matrix.",
            f"{option('rows')} says what its rows are: prediction or truth.",
        ]
        return IncompleteCallError([*lines, *_START], start, source="matrix")
    columns = preview(data)
    if is_alone and len(cells := columns_of_cells(columns)) == len(CELL_NAMES):
        return _as_counts({x: list(v) for x, v in columns.items()}, cells.values())
    columns = {**truths, **columns}
    seen = {
        name.strip(): _distinct_values(values) for name, values in columns.items() if name.strip()
    }
    fault = (
        f"Name the column to evaluate, with {option('prediction')} or {option('score')}"
        if options.has_truth
        else f"Name the column that holds the true result, with {option('truth')}"
    )
    lines = [f"{fault}.", "These are the columns, by their first rows:", ""]
    width = min(max(map(len, seen), default=0), 24)
    for name, values in islice(seen.items(), _MOST_COLUMNS):
        line = f"  {name:{width}}  {_describe_values(values)}"
        lines.append(line if len(line) <= _WIDTH else line[: _WIDTH - 3] + "...")
    if len(seen) > _MOST_COLUMNS:
        lines.append(f"  and {len(seen) - _MOST_COLUMNS:,} more")
    usable = {name: values for name, values in seen.items() if name not in options.id_columns}
    rows = {name.strip(): len(list(values)) for name, values in columns.items()}
    candidates = [
        name
        for name in usable
        if (not truths or name in map(str.strip, truths)) and _may_be_labels(seen[name], rows[name])
    ]
    ids = [x for x in usable if len(seen[x]) == rows[x] > 1 and not _has_fractions(seen[x])]
    sure_ids = [
        name for name in ids if rows[name] > _MOST_UNIQUE_BY_CHANCE or _words(name) & _ID_WORDS
    ]
    usable = {name: values for name, values in usable.items() if name not in sure_ids}
    start = _starting_options(usable, candidates, options)
    lines += [
        "",
        f"{option('truth')} names the true result, and {option('positive')} its positive label.",
        f"The test's result is a label ({option('prediction')}) or a number ({option('score')}).",
    ]
    if not (options.has_truth or truths or candidates) and ids:
        lines.append(f"No column here holds true labels. Join them with {option('truth_data')}.")
        others = {name: values for name, values in usable.items() if name != _only(ids)}
        join = [option("truth_data", "TRUTH_FILE"), option("id", _only(ids) or "COLUMN")]
        start = [*join, *_starting_options(others, [], options, positive=False)]
    elif not (options.has_truth or truths):
        lines.append(f"If the truth is in another file, join it with {option('truth_data')}.")
    by_name = {name.lower(): name for name in seen}
    if "model" in by_name and len(seen[by_name["model"]]) > 1 and options.model is None:
        lines.append(
            f"It has several models. Give {option('by')}, or in compare {option('model')}."
        )
    if options.reader is options.id is None and "reader" in by_name and "case" in by_name:
        start += [option("reader", by_name["reader"]), option("id", by_name["case"])]
    return IncompleteCallError([*lines, *_START], start)


def _as_matrix(data: Any, options: Options) -> list[str] | None:
    from sensspec.data.readers.files.matrix import CELLS, options_for_matrix

    paths, request = paths_in(data), Request(CELLS, LabelOptions(), options.sheet, options.encoding)
    return options_for_matrix(paths[0], request) if len(paths) == 1 else None


def _as_counts(columns: Mapping[str, list[Any]], cells: Collection[str]) -> IncompleteCallError:
    size = max(len(columns[name]) for name in cells)
    lines = [f"This file holds counts, in the columns {listed(map(quoted, cells))}."]
    names = [x for x, own in columns.items() if x not in cells and len(set(own)) == size and x]
    named = [name for name in names if re.search("study|author|name|model|site", name.lower())]
    if size > 1:
        lines.append(f"{option('by')} names its rows, which are shown apart and not added up.")
        lines.append("For a meta-analysis of studies, use pool in place of report.")
    by = [option("by", _only(named) or _only(names) or "COLUMN")] * (size > 1)
    return IncompleteCallError([*lines, *_START], by, source="counts")


def _has_fractions(values: Sequence[Label]) -> bool:
    return any(isinstance(value, float) for value in values)


def _may_be_labels(values: Sequence[Label], rows: int) -> bool:
    """Return whether a column's distinct values could be classes, and not IDs or measurements."""
    return not _has_fractions(values) and 0 < len(values) <= max(rows / 2, min(rows - 1, 3), 2)


def _starting_options(
    seen: Mapping[str, list[Label]],
    truths: Sequence[str],
    options: Options,
    *,
    positive: bool = True,
) -> list[str]:
    """Return the options for the truth and the output. A lone column of 0 and 1 may be either."""
    patterns = {name: found for name in truths if (found := _pattern_of_scores(seen[name], seen))}
    named = [name for name in truths if _is_named_as_truth(name)]
    given = options.truth if isinstance(options.truth, str) else None
    only_one = _only(truths) if options.truth_data is not None else None
    truth = given or _only(named) or _only(list(patterns)) or only_one
    start = [] if options.has_truth else [option("truth", truth or "COLUMN")]
    has_output = options.has_output
    if truth in patterns and not has_output and options.positive is None:
        return [*start, option("class_score", patterns[truth])]
    classes = set(seen.get(truth or "", ())) or _shared_labels(seen[name] for name in truths)
    of_two = [classes] if classes else [seen[name] for name in truths if len(seen[name]) == 2]
    is_known = options.positive is not None or options.events is not None or is_rule(given)
    is_known |= not positive or (bool(of_two) and all(map(are_conventional, of_two)))
    if len(classes) <= 2 and not is_known:
        start.append(option("positive", "LABEL"))
    others = {name: values for name, values in seen.items() if name != truth}
    is_found = truth is not None or not truths  # or else it is one of the others
    return start if has_output else [*start, _output_option(others, classes, is_found=is_found)]


def _shared_labels(columns: Iterable[Sequence[Label]]) -> set[Label]:
    """Return the words that two columns both hold, as a truth and a prediction do."""
    times = Counter(frozenset(labels) for labels in columns if not are_conventional(labels))
    shared = [labels for labels, count in times.items() if count > 1]
    return (
        set(shared[0]) if len(shared) == 1 and isinstance(min(shared[0], key=str), str) else set()
    )


def _output_option(
    others: Mapping[str, list[Label]], classes: set[Label], *, is_found: bool
) -> str:
    """Return the option for what is judged, with its column only if nothing else could be it."""
    calls, scores = [], []
    for name, values in others.items():
        numbers = {value for value in values if not isinstance(value, str)}
        if classes and numbers <= classes <= set(values):
            calls.append(name)
        elif len(numbers) > 2:
            scores.append(name)
    kind, fitting = ("prediction", calls) if calls or not scores else ("score", scores)
    named = [name for name in fitting if _words(name) & _OUTPUT_WORDS]
    is_alone = len(others) == (1 if is_found else 2)
    return option(kind, _only(fitting if is_alone else named) or "COLUMN")


def _words(name: str) -> set[str]:
    return set(re.split(r"[\W_]+", name.lower()))


def _is_named_as_truth(name: str) -> bool:
    return bool(_words(name) & _TRUTH_WORDS) and not _words(name) & (_ID_WORDS | _OUTPUT_WORDS)


def _pattern_of_scores(labels: Sequence[Label], names: Collection[str]) -> str | None:
    """Return a pattern such as `p_*`, if there is a column for each of three or more labels."""
    if not 2 < len(labels) < len(names):
        return None
    starts = (name.removesuffix(str(labels[0])) for name in names if name.endswith(str(labels[0])))
    return next((f"{x}*" for x in starts if x and all(f"{x}{y}" in names for y in labels)), None)


def _only(names: Sequence[str]) -> str | None:
    return names[0] if len(names) == 1 else None


def _distinct_values(values: Iterable[Any]) -> list[Label]:
    """Return the distinct values that are not missing, with numerals as numbers."""
    texts = (str(value).strip() for value in values if not is_missing(value))
    distinct = dict.fromkeys(text for text in texts if not marks_missing(text))
    return list(
        dict.fromkeys(x if isinstance(key := normalized(x), str) else key for x in distinct)
    )


def _describe_values(values: Sequence[Label]) -> str:
    numbers = [value for value in values if not isinstance(value, str)]
    texts = [quoted(value) for value in values if isinstance(value, str)]
    if len(numbers) <= 6:
        return listed([*map(str, sorted(numbers)), *texts], most=6) or "empty"
    span = f"numbers from {min(numbers):g} to {max(numbers):g}"
    return f"{span}, and {listed(texts, most=2)}" if texts else span
