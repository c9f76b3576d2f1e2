"""Judge classifiers and diagnostic tests by sensitivity and specificity.

>>> import sensspec
>>> result = sensspec.report([1, 1, 1, 0, 0], [1, 1, 0, 0, 1])
>>> result.counts
TwoByTwo(tp=2, fp=1, fn=1, tn=1)
"""

from sensspec import metrics as metrics
from sensspec.errors import InputError
from sensspec.jobs.builders import confusion_matrix, roc, two_by_two
from sensspec.jobs.calibration.job import calibration
from sensspec.jobs.calibration.result import Calibration
from sensspec.jobs.check.job import check
from sensspec.jobs.check.result import Check
from sensspec.jobs.compare.job import compare
from sensspec.jobs.compare.result import Comparison
from sensspec.jobs.errors.job import list_errors
from sensspec.jobs.errors.result import ErrorList
from sensspec.jobs.prevalence.job import estimate_prevalence
from sensspec.jobs.prevalence.result import PrevalenceEstimate
from sensspec.jobs.report.job import report
from sensspec.jobs.report.result import Report
from sensspec.jobs.sample_size.job import sample_size
from sensspec.jobs.sample_size.result import SampleSize
from sensspec.jobs.table.job import accuracy_table
from sensspec.jobs.table.result import AccuracyTable
from sensspec.jobs.threshold.job import choose_threshold
from sensspec.jobs.threshold.result import ThresholdChoice
from sensspec.stats.estimate import Estimate
from sensspec.tables.confusion_matrix import ConfusionMatrix
from sensspec.tables.roc import Roc
from sensspec.tables.two_by_two import TwoByTwo
from sensspec.version import __version__ as __version__

__all__ = [
    "AccuracyTable",
    "Calibration",
    "Check",
    "Comparison",
    "ConfusionMatrix",
    "ErrorList",
    "Estimate",
    "InputError",
    "PrevalenceEstimate",
    "Report",
    "Roc",
    "SampleSize",
    "ThresholdChoice",
    "TwoByTwo",
    "accuracy_table",
    "calibration",
    "check",
    "choose_threshold",
    "compare",
    "confusion_matrix",
    "estimate_prevalence",
    "list_errors",
    "report",
    "roc",
    "sample_size",
    "two_by_two",
]
