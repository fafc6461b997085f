"""Settling a classifier's preprocessing and class order on the originals, before it is measured.

What the model or its user states is kept. For the rest, the usual conventions are tried on a sample
that doubles until one of them clearly fits. Where none does, or two do, the run stops.
"""

import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from foveate.arrays import Picture
from foveate.camera.camera import load_scene
from foveate.errors import FoveateError, ImageError, ModelError
from foveate.evaluation import choosing, refusals
from foveate.evaluation.labels import Example, class_orders, find_labels
from foveate.evaluation.trials import FIRST, Sample
from foveate.images.folders import find_images
from foveate.options import DEFAULTS, Options
from foveate.tasks.class_names import fitted
from foveate.tasks.classifiers import Classifier, Origin
from foveate.tasks.conventions import note, unstated
from foveate.tasks.protocol import Answer


@dataclass(frozen=True)
class Settled:
    """A classifier that is ready to be measured, and the output of each label.

    `class_order` names the way in which the labels were matched, and `images` counts those tried.
    That took `passes` through the model, and gave these `answers`, by each picture's `digest`.
    """

    classifier: Classifier
    outputs: Mapping[str, int]
    class_order: str | None
    images: int
    passes: int
    answers: Mapping[bytes, Answer]

    def record(self) -> dict[str, Any]:
        """What was settled and how, as JSON values. A callable has no normalisation."""
        own = self.classifier
        normalisation = asdict(own.normalisation) if own.normalisation else {}
        framing = {"crop": own.crop, "squash": own.squash, "resampling": own.resampling}
        return {
            "size": list(own.shape),
            **({"framing": "the model's own transform"} if own.framing else framing),
            **{k: list(v) if isinstance(v, tuple) else v for k, v in normalisation.items()},
            "class_order": self.class_order,
            "origins": {part: str(origin) for part, origin in own.origins.items()},
            "images_tried": self.images,
        }


def settle_folder(
    classifier: Classifier, folder: Path, options: Options = DEFAULTS, unlabelled: bool = False
) -> tuple[Settled, list[Example]]:
    """Settle a classifier on a folder's images, and give each image its label's output."""
    labels = dict.fromkeys(find_images(folder)) if unlabelled else find_labels(folder)
    settled = settle(classifier, originals_of(labels, options), set(filter(None, labels.values())))
    return settled, [
        Example(path, settled.outputs.get(name or "")) for path, name in labels.items()
    ]


def originals_of(
    labels: Mapping[Path, str | None], options: Options = DEFAULTS, first: Iterable[Path] = ()
) -> Iterator[tuple[Picture, str | None]]:
    """The images that can be read, shuffled, since a folder's order follows its classes."""
    failures, early = [], set(first)
    shuffled = random.Random(0).sample(list(labels), len(labels))
    for path in sorted(shuffled, key=lambda path: path not in early):
        try:
            yield load_scene(path, replace(options, size=None)), labels[path]
        except FoveateError as error:
            failures.append(f"{path}: {error}")
    if len(failures) == len(labels):
        raise ImageError(f"no image could be read; the first: {min(failures)}")


def settle(
    classifier: Classifier,
    originals: Iterable[tuple[Picture, str | None]],
    labels: set[str] | None = None,
) -> Settled:
    """`originals` are scenes with their labels, in no order. `labels` has all that may occur."""
    sample = Sample(originals, max(classifier.shape))
    if not sample.grow(FIRST):
        raise ImageError(f"there is no image to try {classifier.name} on")
    outputs = sample.answers(classifier).outputs
    orders = class_orders(labels, classifier.classes, outputs) if labels else {}
    names = fitted(classifier.classes, outputs) if outputs else classifier.classes
    stated = replace(classifier, classes=names or ())

    classifier, contenders = choosing.normalisation(stated, sample, orders)
    order_name = choosing.class_order(classifier, sample, orders)
    order = orders[order_name] if order_name else None
    refusals.check_size(classifier, sample, order)
    classifier = choosing.framing(classifier, sample, order)
    classifier = choosing.channel_order(classifier, sample, order)
    if classifier.is_bgr and not stated.is_bgr:  # nearly all normalisations were tried as RGB
        again = classifier.with_origin("channel order", Origin.TRIED)
        again = again.with_origin("normalisation", stated.origins["normalisation"])
        classifier, contenders = choosing.normalisation(again, sample, orders)

    refusals.check_varies(classifier, sample, order)
    if order_name:
        refusals.check_order(classifier, sample, orders, order_name)
    refusals.check_usual_normalisation(classifier, sample, order)
    if contenders:
        choices = "; ".join(f"{way}: {each.flags()}" for way, each in contenders.items())
        raise ModelError(
            f"{classifier.name} does not state how its input is normalised, and {len(sample)} "
            f"images cannot tell which way fits. Give the one that it was trained with. {choices}"
        )

    for text in unstated(classifier):
        note(text)
    if order_name and (order_name != next(iter(orders)) or "sorted" in order_name):
        note(f"the outputs of {classifier.name} follow {order_name}")
    known = sample.known(classifier)
    return Settled(classifier, order or {}, order_name, len(sample), sample.passes, known)
