"""What foveation costs a classifier: `evaluate` a folder of images, and get a `Report`."""

from foveate.evaluation.classifiers import Classifier, load_classifier
from foveate.evaluation.report import Report
from foveate.evaluation.sweep import evaluate

__all__ = ["Classifier", "Report", "evaluate", "load_classifier"]
