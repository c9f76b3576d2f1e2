"""Judge classifiers and diagnostic tests by sensitivity and specificity."""
