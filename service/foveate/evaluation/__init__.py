"""What foveation costs a model: `evaluate` a folder of images or a video, and get a `Report`."""

from foveate.evaluation.detection import DetectorTask
from foveate.evaluation.reading import ReaderTask
from foveate.evaluation.report import Report
from foveate.evaluation.sweep import evaluate
from foveate.tasks.classifiers import Classifier, load_classifier
from foveate.tasks.detectors import load_detector
from foveate.tasks.protocol import Answer, Task

__all__ = [
    "Answer",
    "Classifier",
    "DetectorTask",
    "ReaderTask",
    "Report",
    "Task",
    "evaluate",
    "load_classifier",
    "load_detector",
]
