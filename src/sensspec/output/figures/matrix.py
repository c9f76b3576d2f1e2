"""The confusion matrix, with predictions as rows, as in the tables."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from numpy.typing import NDArray
from rich.cells import cell_len

from sensspec.counts.matrix import Matrix
from sensspec.counts.scarce_truth import PartlyVerified
from sensspec.counts.table import FN, TP, Table
from sensspec.measures.catalogue import SENSITIVITY
from sensspec.output.figures import style
from sensspec.output.figures.style import tick_labels
from sensspec.output.model import AgreementChart, MatrixChart
from sensspec.stats.distributions import Floats
from sensspec.stats.rounding import percent

_MOST_CLASSES, _MOST_KEPT, _MOST_CONFUSIONS = 20, 15, 3
_MOST_WITH_SHARES = 5
_LABEL_WIDTH = 22  # letters
_LETTER = 0.075  # inches
_SHADES = LinearSegmentedColormap.from_list("share", ["#f3f6f9", "#7db4d6", "#004c78"])
_DARK = 0.62  # Past this share a cell is dark enough to need white text.
_OUTCOMES = ("True positives", "False positives", "False negatives", "True negatives")
_AGREEMENTS = ("Both positive", "They differ", "They differ", "Both negative")


@dataclass(frozen=True)
class _Cells:
    """The grid that is drawn: the classes' names, and each cell's count and weighted count."""

    names: list[str]
    counts: NDArray[np.int64]
    masses: Floats
    left_out: int = 0

    @property
    def label_letters(self) -> int:
        return min(max(map(cell_len, self.names)), _LABEL_WIDTH)

    @property
    def cell_inches(self) -> float:
        needed = _LETTER * len(f"{self.counts.max():,}") + 0.12
        return max(needed, 0.32, (style.WIDTH - 1.8) / len(self.names))

    @property
    def slanted(self) -> bool:
        return _LETTER * self.label_letters > 0.95 * self.cell_inches


def matrix_size(chart: MatrixChart) -> tuple[float, float]:
    cells = _cells(chart.table)
    labels = _LETTER * cells.label_letters
    width = cells.cell_inches * len(cells.names) + labels + 0.6
    height = 0.3 * len(cells.names) + 1 + 0.7 * labels * cells.slanted
    return max(width, style.WIDTH), max(height, style.HEIGHT + 0.4)


def paint_matrix(chart: MatrixChart, ax: Axes) -> None:
    table, cells = chart.table, _cells(chart.table)
    totals = cells.masses.sum(axis=0)
    shares = cells.masses / np.where(totals > 0, totals, np.nan)
    places = np.arange(len(cells.names))
    agreement = isinstance(chart, AgreementChart)
    outcomes = _AGREEMENTS if agreement else _OUTCOMES
    whose = ["the column"] * 2 if agreement else ["positives", "negatives"]
    ax.grid(False)
    ax.pcolormesh(
        *[np.arange(len(places) + 1) - 0.5] * 2,
        np.nan_to_num(shares),
        cmap=_SHADES,
        vmin=0,
        vmax=1,
        edgecolors=ax.get_facecolor(),
        linewidth=1.2,
    )
    for (row, column), count in np.ndenumerate(cells.counts):
        share = float(shares[row, column])
        lines = [(f"{count:,}", 0.0, style.SMALL_FONT - 1)] if count else []
        of_class = "" if np.isnan(share) else percent(share)
        if isinstance(table, Table):
            counted = 2 * row + column not in table.uncounted
            lines = [
                (outcomes[2 * row + column], 22, style.SMALL_FONT),
                (
                    f"{count:,}" if counted else "not counted",
                    0,
                    16 if counted else style.SMALL_FONT,
                ),
                (of_class and f"{of_class} of {whose[column]}", -20, style.SMALL_FONT),
            ]
        elif len(places) <= _MOST_WITH_SHARES:
            lines = [(f"{count:,}", 6, 11), (of_class, -8, style.SMALL_FONT - 1)]
        for text, rise, points in lines:
            ax.annotate(
                text,
                (column, row),
                (0, rise),
                textcoords="offset points",
                ha="center",
                va="center",
                size=points,
                color="white" if share > _DARK else "black",
                in_layout=False,
            )
    _name_axes(ax, cells)
    if agreement:
        ax.set(xlabel="Comparator", ylabel="Prediction")
    if isinstance(table, PartlyVerified):
        note = f"Estimated for all {sum(table.calls):,} cases, from {table.cases:,} verified"
        ax.set_title(note, fontsize=style.SMALL_FONT, loc="right")


def _name_axes(ax: Axes, cells: _Cells) -> None:
    names = tick_labels(cells.names, _LABEL_WIDTH)
    ax.set_xticks(range(len(names)), names, fontsize=style.SMALL_FONT)
    if cells.slanted:
        for label in ax.get_xticklabels():
            label.set(rotation=40, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(len(names)), names, fontsize=style.SMALL_FONT)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.set_xlabel("Truth")
    ax.set_ylabel("Prediction")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    if cells.left_out:
        note = f"The most confused and least sensitive classes; {cells.left_out:,} more are pooled"
        ax.set_title(note, fontsize=style.SMALL_FONT, loc="right")


def _cells(table: Table | Matrix) -> _Cells:
    """Build the grid. Of many classes, it keeps the worst and pools the rest."""
    if isinstance(table, Table):
        shown = table.masses.round() if isinstance(table, PartlyVerified) else table.counts
        counts = np.array(shown, np.int64).reshape(2, 2)
        return _Cells(["Positive", "Negative"], counts, table.masses.reshape(2, 2))
    classes, sample = len(table.labels), table.sample
    kept = np.arange(classes) if classes <= _MOST_CLASSES else _worst_classes(table)
    names = [str(table.labels[index]) for index in kept]
    if left_out := classes - len(kept):
        names.append("(all others)")
    place = np.full(classes, len(kept))
    place[kept] = np.arange(len(kept))
    counts, masses = np.zeros((len(names),) * 2, np.int64), np.zeros((len(names),) * 2)
    cell = place[table.prediction], place[table.truth]
    np.add.at(counts, cell, sample.count)
    np.add.at(masses, cell, sample.mass)
    if left_out:  # This corner mixes right calls with wrong ones, and would pass for right.
        counts[-1, -1], masses[:, -1] = 0, 0
    return _Cells(names, counts, masses, left_out)


def _worst_classes(table: Matrix) -> NDArray[np.intp]:
    """Return the classes of the commonest confusions, and then those of lowest sensitivity."""
    cases = table.masses[TP] + table.masses[FN]
    lowest = np.lexsort((-cases, SENSITIVITY.of(table.masses)))[:_MOST_KEPT].tolist()
    pairs = ((each.truth, each.prediction) for each in table.confusions(_MOST_CONFUSIONS))
    confused = [table.labels.index(label) for pair in pairs for label in pair]
    return np.array([*dict.fromkeys([*confused, *lowest])][:_MOST_KEPT])
