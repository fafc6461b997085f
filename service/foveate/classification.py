"""The loop, and then a classifier."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foveate.arrays import Picture
from foveate.episode import Result, reconstruct
from foveate.errors import ModelError, OptionError
from foveate.images import ImageSource, read_scene
from foveate.inference.failures import ClassifierError
from foveate.observer.models import ModelSource
from foveate.observer.policies import Policy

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
    classifier: "ClassifierSource",
    budget: float | None = None,
    preset: str = "default",
    seed: int = 0,
    *,
    top: int = TOP,
    models: ModelSource = None,
    policy: Policy | None = None,
    noise: float = 0.0,
    shake: int = 0,
) -> Classification:
    """Frame an image as the classifier would, read `budget` of that, and label the reconstruction.

    A classifier given by name is loaded on every call; `load_classifier` loads it once.
    """
    from foveate.evaluation.classifiers import load_classifier  # too slow for `import foveate`

    if top < 1:
        raise OptionError(f"top must be 1 or more, got {top}")
    judge = load_classifier(classifier)
    scene = judge.frame(read_scene(image))
    result = reconstruct(
        scene, budget, preset, seed, models=models, policy=policy, noise=noise, shake=shake
    )
    return Classification(result.image, result.glimpses, top_labels(judge, result.image, top))


def top_labels(classifier: "Classifier", picture: Picture, top: int) -> tuple[Label, ...]:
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
