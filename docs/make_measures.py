"""Write measures.md from the declarations of the measures."""

from pathlib import Path

from sensspec.tables.measures import MEASURES

PAGE = """# Measures

TP and FN are the positives that are found and missed. FP and TN are the negatives that are flagged
and cleared, and N is all four. An undefined measure is NaN (`null` in JSON) with a note, and never
zero. [Methods](methods.md) has the intervals.

## Of a 2x2 table

Each is a method of `TwoByTwo` and a key of `measures`. Other names work wherever a name is typed.

| Name | Meaning | Formula | Better | Undefined when |
| --- | --- | --- | --- | --- |
{rows}

With costs, `expected_cost` is (cost_fn FN + cost_fp FP) / N, the mean cost for one case.

## Of a score

All are undefined unless both classes have cases.

| Name | Meaning |
| --- | --- |
| `auc` | The chance that a positive outscores a negative. Ties count one half. |
| `average_precision` | The mean PPV at the positives' scores: a step sum, with no interpolation. |
| `partial_auc` | The area over a range of specificity or sensitivity; at most the range's width. |
| `partial_auc_standardized` | The same on McClish's scale, where chance is 0.5 and perfect is 1. |

## Of several classes

Each class has the measures above, taken against all the others.

| Name | Meaning |
| --- | --- |
| `macro` average | The plain mean over the classes where the measure is defined. |
| `weighted` average | The same mean, weighted by the size of each true class. |
| `micro` average | The measure of all the classes' counts added up. |
| `accuracy`, `kappa`, `mcc` | Of the whole matrix. |
| `balanced_accuracy` | The macro average of sensitivity. |
| `auc` | Overall, Hand and Till's mean over pairs of classes. In averages, one against the rest. |
"""


def page():
    rows = (
        f"| {', '.join(f'`{name}`' for name in (m.name, *m.aliases))} | {m.title}: {m.meaning} "
        f"| {m.written} | {m.better or 'neither'} | {m.undefined} |"
        for m in MEASURES.values()
    )
    return PAGE.format(rows="\n".join(rows))


if __name__ == "__main__":
    Path(__file__).with_name("measures.md").write_text(page(), encoding="utf-8")
