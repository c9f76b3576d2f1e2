"""Write measures.md from the declarations of the measures."""

from pathlib import Path

from sensspec.measures.catalogue import OF_CURVE, OF_ORDER, OF_RISKS, OF_TABLE
from sensspec.measures.measure import ALIASES

PAGE = """# Measures

TP and FN are the positives that test positive and negative. FP and TN are the negatives that test
positive and negative, and N is all four. An undefined measure is NaN (`null` in JSON) with a note,
and never zero. [Methods](methods.md) has the intervals.

## Of a 2x2 table

Each is a method of `TwoByTwo` and a key of `measures`. Other names work wherever a name is typed.

| Name | Title | Meaning | Better | Undefined when |
| --- | --- | --- | --- | --- |
{rows}

With costs, `expected_cost` is (cost_fn FN + cost_fp FP) / N, the mean cost for one case.

## Of a score

All are undefined unless both classes have cases.

| Name | Meaning |
| --- | --- |
{curve_rows}

## Of probabilities

[`calibration`](calibration.md) gives them all. Other commands give one where `--require`,
`--margin`, `--max-gap`, `--show` or `--priority` names it.

| Name | Meaning | Better |
| --- | --- | --- |
{risk_rows}

## Of several classes

Each class has the measures above, taken against all the others.

| Name | Meaning |
| --- | --- |
| `macro` average | The plain mean over the classes. [Methods](methods.md) says which count. |
| `weighted` average | The same mean, weighted by the size of each true class. |
| `micro` average | The measure of all the classes' counts added up. |
| `accuracy`, `kappa`, `mcc` | Of the whole matrix. |
{order_rows}
| `balanced_accuracy` | The macro average of sensitivity. |
| `auc` | Overall, Hand and Till's mean over pairs of classes. In averages, one against the rest. |
| `top_k_accuracy` | With `--top-k`. The share of cases whose class is among the K highest. |
| `expected_cost` | With [`--costs`](classes.md#a-cost-for-each-confusion). The mean cost. |
| `cheapest_class_cost` | The same, had each case been given its cheapest class. |
| `answered_share` | Where a model may abstain. The share of cases that get a class. |
| `answered_accuracy` | The share of those that are right. |
| `exact_match` | Of several labels. The share of cases in which every known label is right. |
| `hamming_loss` | Of several labels. The mean share of a case's known labels that are wrong. |
"""


def names(measure):
    aliases = (alias for alias, name in ALIASES.items() if name == measure.name)
    return ", ".join(f"`{name}`" for name in (measure.name, *aliases))


def page():
    rows = (
        f"| {names(m)} | {m.title} | {m.doc} | {m.better or 'neither'} | {m.undefined} |"
        for m in OF_TABLE.values()
    )
    curve_rows = (f"| {names(m)} | {m.doc} |" for m in OF_CURVE.values())
    order_rows = (f"| {names(m)} | With `--order`. {m.doc} |" for m in OF_ORDER.values())
    risk_rows = (f"| {names(m)} | {m.doc} | {m.better or 'neither'} |" for m in OF_RISKS.values())
    parts = {
        "risk_rows": risk_rows,
        "rows": rows,
        "curve_rows": curve_rows,
        "order_rows": order_rows,
    }
    return PAGE.format(**{name: "\n".join(lines) for name, lines in parts.items()})


if __name__ == "__main__":
    Path(__file__).with_name("measures.md").write_text(page(), encoding="utf-8")
