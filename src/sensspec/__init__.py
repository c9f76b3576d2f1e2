"""Judge classifiers and diagnostic tests by sensitivity and specificity.

>>> import sensspec
>>> result = sensspec.report([1, 1, 1, 0, 0], [1, 1, 0, 0, 1])
>>> result.counts
TwoByTwo(tp=2, fp=1, fn=1, tn=1)
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from sensspec.version import __version__ as __version__

if TYPE_CHECKING:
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

# A name is imported on first use. So the command can set NumPy up first, and loads one job only.
_MODULE_OF = {
    "AccuracyTable": "jobs.table.result",
    "Calibration": "jobs.calibration.result",
    "Check": "jobs.check.result",
    "Comparison": "jobs.compare.result",
    "ConfusionMatrix": "tables.confusion_matrix",
    "ErrorList": "jobs.errors.result",
    "Estimate": "stats.estimate",
    "InputError": "errors",
    "PrevalenceEstimate": "jobs.prevalence.result",
    "Report": "jobs.report.result",
    "Roc": "tables.roc",
    "SampleSize": "jobs.sample_size.result",
    "ThresholdChoice": "jobs.threshold.result",
    "TwoByTwo": "tables.two_by_two",
    "accuracy_table": "jobs.table.job",
    "calibration": "jobs.calibration.job",
    "check": "jobs.check.job",
    "choose_threshold": "jobs.threshold.job",
    "compare": "jobs.compare.job",
    "confusion_matrix": "jobs.builders",
    "estimate_prevalence": "jobs.prevalence.job",
    "list_errors": "jobs.errors.job",
    "report": "jobs.report.job",
    "roc": "jobs.builders",
    "sample_size": "jobs.sample_size.job",
    "two_by_two": "jobs.builders",
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        if name == "metrics":
            return _import_module("sensspec.metrics")
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'sensspec' has no attribute {name!r}")
        found = globals()[name] = getattr(_import_module(f"sensspec.{_MODULE_OF[name]}"), name)
        return found


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, "metrics"} - {"TYPE_CHECKING"})
