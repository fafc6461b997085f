"""What foveation costs a classifier: `evaluate` a folder of images, and get a `Report`."""

from foveate.evaluation.report import Report
from foveate.evaluation.sweep import evaluate
from foveate.tasks.classifiers import Classifier, load_classifier

__all__ = ["Classifier", "Report", "evaluate", "load_classifier"]
