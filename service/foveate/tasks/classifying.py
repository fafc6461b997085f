"""`classify`: run the loop on an image, and label the picture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foveate.arrays import Picture
from foveate.camera.camera import load_scene
from foveate.episode import Result
from foveate.errors import ClassifierError, ModelError, check_range
from foveate.images import ImageSource
from foveate.options import Options, Part, takes_options
from foveate.stopping import RIVALS, Inquiry, certainty
from foveate.tasks.class_names import fitted
from foveate.tasks.classifiers import Classifier, ClassifierSource, load_classifier
from foveate.tasks.conventions import with_normalisation

TOP = 5


@dataclass(frozen=True)
class Label:
    """One of a classifier's outputs. It has a `name` if the classifier's classes are known."""

    index: int
    name: str | None
    confidence: float


@dataclass(frozen=True, eq=False)
class Classification(Result):
    """A result, and what the classifier makes of its picture: the likeliest label first."""

    labels: tuple[Label, ...]


@takes_options("budget", "preset", "seed", parts=Part.ALL, without=["size"])
def classify(
    image: ImageSource, classifier: ClassifierSource, options: Options, *, top: int = TOP
) -> Classification:
    """Frame an image as the classifier would, read `budget` of that, and label the reconstruction.

    With `early_stop`, reading ends once the classifier is sure of its label. A classifier given by
    name is loaded on every call; `load_classifier` loads it once.
    """
    check_range("top", top, 1, math.inf)
    judge = with_normalisation(load_classifier(classifier, provider=options.provider))
    inquiry = Inquiry.begin(judge.frame(load_scene(image, options)), options)
    while (picture := inquiry.next_picture()) is not None:
        labels = top_labels(judge, picture, max(top, RIVALS))
        tell(inquiry, labels)
    result = inquiry.result
    return Classification(result.image, result.glimpses, labels[:top], operations=result.operations)


def tell(inquiry: Inquiry, labels: Sequence[Label]) -> None:
    """Give the inquiry the `RIVALS` likeliest labels for its latest picture."""
    inquiry.hear(labels[0].index, certainty(label.confidence for label in labels))


def top_labels(classifier: Classifier, picture: Picture, top: int) -> tuple[Label, ...]:
    try:
        indices, chances = classifier.chances(picture)
    except ClassifierError:
        raise
    except ModelError as error:
        raise ClassifierError(str(error)) from error
    named = len(classifier.classes)
    names = fitted(classifier.classes, len(indices)) if len(indices) > 1 else classifier.classes
    if names is None or (names and indices[-1] >= len(names)):
        raise ClassifierError(
            f"{classifier.name} scored the classes up to {indices[-1]}, counting from 0, but "
            f"{named} are named. Give a name for each output, also for a background"
        )
    return tuple(
        Label(int(indices[n]), names[indices[n]][0] if names else None, float(chances[n]))
        for n in np.argsort(-chances, kind="stable")[:top]
    )
