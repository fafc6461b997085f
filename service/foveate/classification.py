"""The loop, and then a classifier."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foveate.arrays import Picture
from foveate.camera.camera import Camera
from foveate.episode import Result
from foveate.errors import ModelError, OptionError
from foveate.images import ImageSource, read_scene
from foveate.inference.failures import ClassifierError
from foveate.observer.models import ModelSource
from foveate.observer.observer import Observer
from foveate.observer.policies import Policy
from foveate.observer.presets import PresetSource
from foveate.stopping import Inquiry

if TYPE_CHECKING:
    from foveate.evaluation.classifiers import Classifier, ClassifierSource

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


def classify(
    image: ImageSource,
    classifier: ClassifierSource,
    budget: float | None = None,
    preset: PresetSource = "default",
    seed: int = 0,
    *,
    top: int = TOP,
    early_stop: bool = False,
    models: ModelSource = None,
    policy: Policy | None = None,
    noise: float = 0.0,
    shake: int = 0,
) -> Classification:
    """Frame an image as the classifier would, read `budget` of that, and label the reconstruction.

    With `early_stop`, reading ends once the classifier has given the same label twice in a row,
    with a confidence above 0.5. A classifier given by name is loaded on every call;
    `load_classifier` loads it once.
    """
    from foveate.evaluation.classifiers import load_classifier  # too slow for `import foveate`

    if top < 1:
        raise OptionError(f"top must be 1 or more, got {top}")
    judge = load_classifier(classifier)
    camera = Camera(judge.frame(read_scene(image)), noise, shake, seed)
    observer = Observer(camera.height, camera.width, budget, preset, seed, models, policy)
    inquiry = Inquiry(camera, observer, early_stop)
    while (picture := inquiry.next_picture()) is not None:
        labels = top_labels(judge, picture, top)
        inquiry.hear(labels[0].index, labels[0].confidence)
    return Classification(inquiry.result.image, inquiry.result.glimpses, labels)


def top_labels(classifier: Classifier, picture: Picture, top: int) -> tuple[Label, ...]:
    try:
        indices, chances = classifier.chances(picture)
    except ClassifierError:
        raise
    except ModelError as error:
        raise ClassifierError(str(error)) from error
    names = classifier.classes
    if names and indices[-1] >= len(names):
        raise ClassifierError(
            f"{classifier.name} scored class {indices[-1]}, but only {len(names)} classes are named"
        )
    return tuple(
        Label(int(indices[n]), names[indices[n]][0] if names else None, float(chances[n]))
        for n in np.argsort(-chances, kind="stable")[:top]
    )
