"""Every study by name. Each takes an `effort`, which is 1 for the published table."""

from benchmarks.coverage import (
    classes,
    costs,
    curves,
    designs,
    differences,
    labels,
    readers,
    risks,
    scarce,
    strata,
    tables,
)

STUDIES = {
    "proportions": tables.proportions,
    "tables": tables.tables,
    "curves": curves.curves,
    "matrices": classes.matrices,
    "class-scores": classes.class_scores,
    "labels": labels.study,
    "label-differences": labels.differences,
    "strata": strata.study,
    "costs": costs.study,
    "table-differences": differences.of_tables,
    "macro-differences": differences.of_matrices,
}
SCARCE = {
    "at-random": scarce.at_random,
    "separately": scarce.separately,
    "scarce-designs": scarce.designs,
}
RISKS = {"risks": risks.independent, "risk-designs": risks.designs}
READERS = {
    "readers": readers.crossed,
    "reader-designs": readers.other_designs,
    "reader-classes": readers.several_classes,
}
# Methods were tuned on these, and are reported on the untuned populations.
FOR_TUNING = {
    "auc-differences": differences.of_curves,
    "weights": designs.weights,
    "clusters": designs.clusters,
}
