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
    from sensspec.counts.matrix import Confusion
    from sensspec.data.evidence import DroppedRowsOfColumn, Input
    from sensspec.data.mistakes import ErrorTotal, Misclassification
    from sensspec.errors import InputError, Notice
    from sensspec.inference.comparison import Difference
    from sensspec.inference.decision import Decision, UsefulThresholds
    from sensspec.inference.groups import Contrast, GroupDifference, WorseGroup
    from sensspec.inference.non_inferiority import NonInferiority
    from sensspec.inference.over_time import Alarm, Change, Watch
    from sensspec.inference.pooling import BetweenStudies, Range
    from sensspec.inference.prevalence import CasesToNarrow
    from sensspec.inference.ranking import Rank
    from sensspec.inference.requirements import Requirement
    from sensspec.inference.slices import Slice
    from sensspec.jobs.builders import confusion_matrix, roc, two_by_two
    from sensspec.jobs.calibration.job import calibration
    from sensspec.jobs.calibration.result import (
        Calibration,
        CalibrationDifference,
        GroupCalibration,
        ModelCalibration,
        NetBenefitGain,
    )
    from sensspec.jobs.check.job import check
    from sensspec.jobs.check.result import ChangedCases, Check
    from sensspec.jobs.compare.job import compare
    from sensspec.jobs.compare.result import Comparison, GroupComparison
    from sensspec.jobs.errors.job import list_errors
    from sensspec.jobs.errors.result import ErrorList
    from sensspec.jobs.monitor.job import monitor
    from sensspec.jobs.monitor.result import MonitoredPeriod, Monitoring
    from sensspec.jobs.pool.job import pool
    from sensspec.jobs.pool.result import Pooled, PooledGroup, Study
    from sensspec.jobs.prevalence.job import estimate_prevalence
    from sensspec.jobs.prevalence.result import GroupPrevalence, PrevalenceEstimate
    from sensspec.jobs.report.job import report
    from sensspec.jobs.report.result import Group, Report
    from sensspec.jobs.result import Result
    from sensspec.jobs.sample_size.job import sample_size
    from sensspec.jobs.sample_size.result import SampleSize
    from sensspec.jobs.saved import load
    from sensspec.jobs.summary import Answered, AtPrevalence, OperatingPoint, Point, Rating, Summary
    from sensspec.jobs.table.job import accuracy_table
    from sensspec.jobs.table.result import AccuracyTable, Subgroup, TableRow
    from sensspec.jobs.threshold.abstention import Abstention
    from sensspec.jobs.threshold.job import choose_threshold
    from sensspec.jobs.threshold.result import (
        Choice,
        GreyZoneCases,
        GroupChoice,
        ThresholdChoice,
        Zones,
    )
    from sensspec.measures.calibration import CalibrationPoint
    from sensspec.measures.catalogue import Estimates
    from sensspec.stats.estimate import Estimate
    from sensspec.tables.confusion_matrix import ConfusionMatrix
    from sensspec.tables.roc import Points, Roc
    from sensspec.tables.two_by_two import TwoByTwo

__all__ = [
    "Abstention",
    "AccuracyTable",
    "Alarm",
    "Answered",
    "AtPrevalence",
    "BetweenStudies",
    "Calibration",
    "CalibrationDifference",
    "CalibrationPoint",
    "CasesToNarrow",
    "Change",
    "ChangedCases",
    "Check",
    "Choice",
    "Comparison",
    "Confusion",
    "ConfusionMatrix",
    "Contrast",
    "Decision",
    "Difference",
    "DroppedRowsOfColumn",
    "ErrorList",
    "ErrorTotal",
    "Estimate",
    "Estimates",
    "GreyZoneCases",
    "Group",
    "GroupCalibration",
    "GroupChoice",
    "GroupComparison",
    "GroupDifference",
    "GroupPrevalence",
    "Input",
    "InputError",
    "Misclassification",
    "ModelCalibration",
    "MonitoredPeriod",
    "Monitoring",
    "NetBenefitGain",
    "NonInferiority",
    "Notice",
    "OperatingPoint",
    "Point",
    "Points",
    "Pooled",
    "PooledGroup",
    "PrevalenceEstimate",
    "Range",
    "Rank",
    "Rating",
    "Report",
    "Requirement",
    "Result",
    "Roc",
    "SampleSize",
    "Slice",
    "Study",
    "Subgroup",
    "Summary",
    "TableRow",
    "ThresholdChoice",
    "TwoByTwo",
    "UsefulThresholds",
    "Watch",
    "WorseGroup",
    "Zones",
    "accuracy_table",
    "calibration",
    "check",
    "choose_threshold",
    "compare",
    "confusion_matrix",
    "estimate_prevalence",
    "list_errors",
    "load",
    "monitor",
    "pool",
    "report",
    "roc",
    "sample_size",
    "two_by_two",
]

# A name is imported on first use. So the command can set NumPy up first, and loads one job only.
_NAMES_IN = {
    "counts.matrix": "Confusion",
    "data.evidence": "DroppedRowsOfColumn Input",
    "data.mistakes": "ErrorTotal Misclassification",
    "errors": "InputError Notice",
    "inference.comparison": "Difference",
    "inference.decision": "Decision UsefulThresholds",
    "inference.groups": "Contrast GroupDifference WorseGroup",
    "inference.non_inferiority": "NonInferiority",
    "inference.over_time": "Alarm Change Watch",
    "inference.pooling": "BetweenStudies Range",
    "inference.prevalence": "CasesToNarrow",
    "inference.ranking": "Rank",
    "inference.requirements": "Requirement",
    "inference.slices": "Slice",
    "jobs.builders": "confusion_matrix roc two_by_two",
    "jobs.calibration.job": "calibration",
    "jobs.calibration.result": (
        "Calibration CalibrationDifference GroupCalibration ModelCalibration NetBenefitGain"
    ),
    "jobs.check.job": "check",
    "jobs.check.result": "ChangedCases Check",
    "jobs.compare.job": "compare",
    "jobs.compare.result": "Comparison GroupComparison",
    "jobs.errors.job": "list_errors",
    "jobs.errors.result": "ErrorList",
    "jobs.monitor.job": "monitor",
    "jobs.monitor.result": "MonitoredPeriod Monitoring",
    "jobs.pool.job": "pool",
    "jobs.pool.result": "Pooled PooledGroup Study",
    "jobs.prevalence.job": "estimate_prevalence",
    "jobs.prevalence.result": "GroupPrevalence PrevalenceEstimate",
    "jobs.report.job": "report",
    "jobs.report.result": "Group Report",
    "jobs.result": "Result",
    "jobs.sample_size.job": "sample_size",
    "jobs.sample_size.result": "SampleSize",
    "jobs.saved": "load",
    "jobs.summary": "Answered AtPrevalence OperatingPoint Point Rating Summary",
    "jobs.table.job": "accuracy_table",
    "jobs.table.result": "AccuracyTable Subgroup TableRow",
    "jobs.threshold.abstention": "Abstention",
    "jobs.threshold.job": "choose_threshold",
    "jobs.threshold.result": "Choice GreyZoneCases GroupChoice ThresholdChoice Zones",
    "measures.calibration": "CalibrationPoint",
    "measures.catalogue": "Estimates",
    "stats.estimate": "Estimate",
    "tables.confusion_matrix": "ConfusionMatrix",
    "tables.roc": "Points Roc",
    "tables.two_by_two": "TwoByTwo",
}
_MODULE_OF = {name: module for module, names in _NAMES_IN.items() for name in names.split()}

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
