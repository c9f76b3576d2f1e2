"""Plain float functions with scikit-learn's signatures, for scorers and tuning loops.

They give no intervals: to report an estimate, use `sensspec.report`.

>>> from sensspec import metrics
>>> metrics.specificity_score([0, 0, 0, 0, 1], [0, 0, 0, 1, 1])
0.75
"""

from sensspec.metrics.averaging import UndefinedMetricWarning
from sensspec.metrics.predictions import (
    npv_score,
    ppv_score,
    sensitivity_score,
    specificity_score,
    youden_score,
)
from sensspec.metrics.scores import (
    roc_auc_score,
    sensitivity_at_specificity_score,
    specificity_at_sensitivity_score,
)

__all__ = [
    "UndefinedMetricWarning",
    "npv_score",
    "ppv_score",
    "roc_auc_score",
    "sensitivity_at_specificity_score",
    "sensitivity_score",
    "specificity_at_sensitivity_score",
    "specificity_score",
    "youden_score",
]
