"""The code of every warning, with a sentence on it that holds nothing from the data.

A document that is safe to send prints these sentences in place of the warnings' own messages.
"""

# The input may mean something other than what was read, so the job stops.
STOPS = {
    "columns_may_be_shifted": "The first cell of each row may be a row name.",
    "files_skipped": "A folder holds other files than those that were read.",
    "ids_repeated": "Some rows share an ID, and are counted as separate cases.",
    "label_absent": "A condition or an option names a value that no row has.",
    "label_sets": "A label may be a set of several labels.",
    "labels_merged": "Spellings of a label were merged.",
    "labels_unmatched": "Two labels that may mean one class are read as two classes.",
    "low_confidence": "The confidence in a predicted label is under one half.",
    "maybe_a_total": "A row that may summarise the others is counted as a case.",
    "maybe_background": "A class that is never predicted rightly may stand for no object.",
    "maybe_missing": "A value looks like a code for a missing value, and is used as it stands.",
    "mixed_decimal_marks": "A file has both decimal commas and decimal points.",
    "na_among_values": "A code for a missing value may also be a real value of a column.",
    "negatives_differ": "Columns that share a positive label have different negative labels.",
    "not_probabilities": "Class scores are not probabilities, and are ranked as they stand.",
    "only_zeros": "A column of a workbook is all zeros, as formulas are that were not calculated.",
    "rates_differ": "Groups share one pair of error rates, and their verified cases differ.",
    "rows_added": "The rows of a file of counts were added up.",
    "rows_in_a_cell": "A quoted cell holds lines that look like rows.",
    "rows_reversed": "The labels of a matrix say that it lies the other way round.",
    "total_is_a_class": "A row or column of a matrix that may hold totals is read as a class.",
    "versioned_table": "The files belong to a table with versions, and may hold replaced rows.",
}

# A verdict may rest on a bias, so no check passes and no comparison is conclusive.
BIASES = {
    "coarse_resolution": "The resolution is too coarse, and may hide how good the scores are.",
    "excluded_by_release": "A column that only the new data has excludes some cases.",
    "few_large_costs": "The cost depends on a few large amounts.",
    "groups_verified_unevenly": "The groups were verified at different rates.",
    "only_positives_verified": "No verified case is negative, so an empty truth may mean negative.",
    "uneven_loss": "The rows that were dropped for a missing value are unlike those that are left.",
    "uneven_verification": "The verified cases are not a random sample of each prediction.",
    "unmeasured": "A group has no cases on which to measure a requirement.",
}

# The numbers are right, and easy to misread.
CAUTIONS = {
    "accuracy_misleads": "Accuracy is no better than always predicting the largest class.",
    "alarms_rose": "False positives or false negatives have risen by half against the baseline.",
    "all_verified": "Every case has a truth, so nothing is corrected.",
    "auc_below_half": "An AUC is under one half.",
    "auc_difference_unsure": "A difference in AUC depends on a few cases that are ranked wrongly.",
    "censored_values": "Values beyond the limits of an assay are ranked as ties.",
    "certain_and_wrong": "A predicted risk of exactly 0 or 1 was wrong.",
    "class_never_predicted": "A third class occurs only in the truth, and may mean no result.",
    "constant_prediction": "One class is always predicted.",
    "counts_uncertain": "Several counts fit the rounded rates of some studies.",
    "eligibility_unknown": "Rows that lack the value of a condition were excluded.",
    "few_cases": "A class has fewer than 30 cases, so rely on the intervals.",
    "few_studies": "There are too few studies to say much of how they vary.",
    "few_clusters": "A class lies in few clusters, so the intervals can be too narrow.",
    "group_types_unread": "Without PyArrow, the order of a Parquet file's categories is not read.",
    "groups_alike": "Some values of a column differ only in spelling.",
    "guarantee_useless": "At the guaranteed threshold, nearly all cases get the same result.",
    "ids_respelled": "IDs that the sources spell differently were joined.",
    "ids_unmatched": "IDs that a source lacks were left out of a join.",
    "many_ties": "More thresholds tie than are listed.",
    "not_fully_crossed": "Some readers did not read every case.",
    "option_unused": "An option has no effect on this result.",
    "other_labels": "Some predictions are labels that neither the truth nor an option names.",
    "periods_unjudged": "Some periods lack the truth of too many cases, and are not judged.",
    "prevalence_pooled": "Samples with different mixes of classes were weighed at the pooled mix.",
    "rates_do_not_fit": "The share that tests positive is outside what the test's rates allow.",
    "rates_taken_as_exact": "The interval leaves out the uncertainty of the test's rates.",
    "rows_dropped": "Rows with a missing value, or further rows of headings, were left out.",
    "scores_grouped": "The exact scores were past a limit, and were grouped at their quantiles.",
    "tied_scores": "Several classes share the highest score of a case.",
    "uneven_weights": "The weights vary much within a class, so the intervals can be too narrow.",
    "unpaired_counts": "Tables with equal class totals were compared as unpaired.",
    "values_recoded": "Some values of a column were read as others.",
    "worse_than_chance": "The predictions are worse than guessing.",
}

SUMMARIES = STOPS | BIASES | CAUTIONS
