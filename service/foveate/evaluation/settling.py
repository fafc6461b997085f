"""Settling a classifier's preprocessing and class order on the originals, before it is measured.

What the model or its user states is kept. For the rest, the usual conventions are tried on a sample
that doubles until one of them clearly fits. Where none does, or two do, the run stops.
"""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from foveate.arrays import Picture
from foveate.camera.camera import load_scene
from foveate.errors import FoveateError, ImageError, LabelError, ModelError
from foveate.evaluation.labels import BY_NAME, Example, class_orders, find_labels
from foveate.evaluation.trials import Fit, Sample, lead
from foveate.images.folders import find_images
from foveate.options import DEFAULTS, Options
from foveate.tasks.class_names import fitted
from foveate.tasks.classifiers import Classifier, Origin
from foveate.tasks.conventions import candidates, fit_on_samples, note
from foveate.tasks.protocol import Answer
from foveate.tasks.samples import sample_pictures

FIRST, ENOUGH, MOST = 16, 128, 256
"""The sample's sizes: at first, for a second look at a default, and at most."""
CLEAR, LIKELY = 3.0, 2.0
"""Leads, in standard errors: one that ends a trial early, and one that decides it at the end."""
FAR_BEHIND = 0.25
"""A rival that has this much less of the answers right is out, however few the images."""
FEW = 8
"""With fewer originals than this, one answer for all of them may be right."""
SIZES = (32, 64, 128)
"""The other sides at which a model that states none is tried."""

type Order = dict[str, int]
"""The output of each label."""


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
    classifier = replace(classifier, classes=names or ())

    classifier, contenders = _race(classifier, sample, orders)
    name = _best_order(classifier, sample, orders)
    order = orders[name] if name else None
    classifier = _second_look(classifier, sample, order)
    _check_varies(classifier, sample, order)
    if name:
        _check_order(classifier, sample, orders, name)
    if len(contenders) > 1:
        choices = "; ".join(f"{way}: {_flags(each)}" for way, each in contenders.items())
        raise ModelError(
            f"{classifier.name} does not state how its input is normalised, and {len(sample)} "
            f"images cannot tell which way fits. Give the one that it was trained with. {choices}"
        )
    settled = Settled(
        classifier, order or {}, name, len(sample), sample.passes, sample.known(classifier)
    )
    _tell(settled, plain=name == next(iter(orders), None) and "sorted" not in (name or ""))
    return settled


def _race(
    classifier: Classifier, sample: Sample, orders: Mapping[str, Order]
) -> tuple[Classifier, dict[str, Classifier]]:
    """The classifier under its best normalisation, and under each that is not clearly worse."""
    if not classifier.is_unsure("normalisation"):
        return classifier, {}
    tried = classifier.with_origin("normalisation", Origin.TRIED)
    rivals = {name: tried.normalised_by(each) for name, each in candidates(classifier).items()}
    while True:
        order = max(
            orders.values(),
            key=lambda order: max(sample.fit(each, order).hits.sum() for each in rivals.values()),
            default=None,
        )
        fits = {name: sample.fit(each, order) for name, each in rivals.items()}
        best = fits[leader := max(fits, key=lambda name: fits[name].merit.sum())]
        ahead = _not_behind(best, fits, CLEAR)
        if len(ahead) == 1 or len(sample) >= MOST or not sample.grow(2 * len(sample)):
            break
        rivals = {name: rivals[name] for name in ahead}
    least = best.hits.mean() - FAR_BEHIND
    ahead = [name for name in _not_behind(best, fits, LIKELY) if fits[name].hits.mean() > least]
    leader, *same = (name for name in ahead if not best.differs(fits[name]))
    if len(same) + 1 == len(ahead):
        return rivals[leader], {}
    inherited = classifier.origins["normalisation"] == Origin.INHERITED
    if (first := next(iter(candidates(classifier)))) in ahead and inherited:
        return rivals[first], {}
    known = fit_on_samples(classifier)
    if known and known in (rivals[name].normalisation for name in ahead):
        return tried.normalised_by(known), {}
    return rivals[leader], {} if leader == first else {name: rivals[name] for name in ahead}


def _not_behind(best: Fit, fits: Mapping[str, Fit], margin: float) -> list[str]:
    """One that gives the leader's answers stays: the leader may only be the more confident."""
    return [name for name, fit in fits.items() if best.lead(fit) < margin or not best.differs(fit)]


def _best_order(classifier: Classifier, sample: Sample, orders: Mapping[str, Order]) -> str | None:
    """The order with the most right answers, on as many images as it takes to tell."""
    while orders:
        hits = {name: sample.fit(classifier, order).hits for name, order in orders.items()}
        best = max(hits, key=lambda name: hits[name].sum())
        leads = [lead(hits[best], each) for name, each in hits.items() if name != best]
        # Without names, swapped classes are looked for too, which takes a few images of each.
        wanted = FIRST if classifier.classes else FEW * len(orders[best])
        clear = min(leads, default=CLEAR) >= CLEAR and hits[best].mean() > 0.5
        sure = clear and len(sample) >= wanted and _beats_chance(classifier, sample, orders[best])
        if sure or len(sample) >= MOST or not sample.grow(2 * len(sample)):
            return best
    return None


def _second_look(classifier: Classifier, sample: Sample, order: Order | None) -> Classifier:
    """The assumed framing, channel order and size each stay, unless another is clearly better."""

    def better(rivals: list[Classifier], gain: float) -> Classifier | None:
        while True:
            own = sample.fit(classifier, order)
            fits = [(rival, fit) for rival in rivals if (fit := _fit_or_none(sample, rival, order))]
            fits = [each for each in fits if own.differs(each[1]) and own.lead(each[1]) < LIKELY]
            for rival, fit in sorted(fits, key=lambda each: -each[1].merit.sum()):
                if fit.lead(own) >= CLEAR and (fit.hits - own.hits).mean() >= gain:
                    return rival
            if not fits or len(sample) >= ENOUGH or not sample.grow(2 * len(sample)):
                return None
            rivals = [rival for rival, _ in fits]

    plain = replace(classifier, framing=None)
    if classifier.is_unsure("size"):
        sized = [replace(plain, size=side, width=None, crop=1, squash=True) for side in SIZES]
        if rival := better(sized, gain=0.2):
            raise ModelError(
                f"{classifier.name} does not state its input's size, and does far better at "
                f"{rival.size} than at {classifier.size}. Give the size that it was trained at "
                "with --size"
            )
    if order and classifier.is_unsure("framing"):
        ways = (Classifier.crop, False), (1, False), (1, True)
        if rival := better([replace(plain, crop=crop, squash=on) for crop, on in ways], 0.02):
            classifier = rival.with_origin("framing", Origin.TRIED)
    own = classifier.normalisation
    if own and len(own.mean) == 3 and classifier.is_unsure("channel order"):
        swapped = classifier.normalised_by(replace(own, bgr=not own.bgr))
        if order and better([swapped], gain=0.02):
            classifier = swapped.with_origin("channel order", Origin.TRIED)
    return classifier


def _fit_or_none(sample: Sample, classifier: Classifier, order: Order | None) -> Fit | None:
    """None if the model cannot take pictures of that size."""
    try:
        return sample.fit(classifier, order)
    except ModelError:
        return None


def _check_varies(classifier: Classifier, sample: Sample, order: Order | None) -> None:
    """A model that gives one class to everything would keep all of its score on any picture."""
    while len(answers := set(sample.answers(classifier).top)) == 1:
        if len(sample) >= MOST or not sample.grow(2 * len(sample)):
            one_class = order is not None and set(order.values()) == answers
            if one_class or len(sample) < FEW:
                others = list(sample_pictures(classifier.shape)[:, 0])
                others += np.zeros_like(others[0]), ~others[0]
                if {answer.value for answer in classifier.answers(others)} != answers:
                    return
            raise ModelError(
                f"{classifier.name} gives class {answers.pop()} to all {len(sample)} images that "
                f"were tried, so there is nothing to measure. {_advice(classifier)}"
            )


def _beats_chance(
    classifier: Classifier, sample: Sample, order: Order, margin: float = CLEAR
) -> bool:
    """Whether it is right more often than with the same answers, shuffled."""
    matches = sample.answers(classifier).top[:, None] == sample.truths(order)
    chance, right = matches.mean(), np.trace(matches)
    return bool(
        right > len(sample) * chance + margin * np.sqrt(len(sample) * chance * (1 - chance))
    )


def _check_order(
    classifier: Classifier, sample: Sample, orders: Mapping[str, Order], name: str
) -> None:
    hits = sample.fit(classifier, order := orders[name]).hits
    if name != BY_NAME and (moved := _moved(classifier, sample, order)):
        examples = ", ".join(
            f"{label!r} as {output}" for label, output in sorted(moved.items())[:3]
        )
        raise LabelError(
            f"{classifier.name} has its classes in an order of its own: it answers {examples}. "
            "Give the labels in the order of its outputs with --classes"
        )
    # A few images cannot be far above chance, and one class cannot be above it at all.
    margin = min(LIKELY, len(sample) / FIRST)
    if (
        hits.mean() < 0.9
        and not _beats_chance(classifier, sample, order, margin)
        and (len(order) > 1 or not hits.any())
    ):
        raise ModelError(
            f"{classifier.name} is right on {hits.sum():.0f} of {len(sample)} originals, which is "
            f"no better than chance. {_advice(classifier)}; --classes gives its classes' order, "
            "and --unlabelled ignores the labels"
        )
    first = next(iter(orders))
    for rival, other in orders.items():
        close = lead(hits, theirs := sample.fit(classifier, other).hits) < LIKELY
        if rival != name and close and name != first and theirs.any():
            raise LabelError(
                f"{len(sample)} images cannot tell whether the outputs of {classifier.name} follow "
                f"{name} or {rival}. Give the labels in the order of its outputs with --classes"
            )


def _moved(classifier: Classifier, sample: Sample, order: Order) -> dict[str, int]:
    """The labels that steadily get each other's outputs, each with the output that it gets."""
    top = sample.answers(classifier).top.tolist()
    labels, answers = Counter(sample.labels), Counter(top)
    moved = {
        str(label): output
        for (label, output), count in Counter(zip(sample.labels, top, strict=True)).items()
        if count >= max(3, 0.75 * labels[label], 0.75 * answers[output])
        and output != order[str(label)]
    }
    freed = {order[label] for label in moved}
    return {label: output for label, output in moved.items() if output in freed}


def _flags(classifier: Classifier) -> str:
    return classifier.normalisation.flags() if classifier.normalisation else ""


def _advice(classifier: Classifier) -> str:
    if not classifier.normalisation:
        return f"It is given {classifier.shape[0]}×{classifier.shape[1]} RGB pictures of uint8"
    tried = classifier.origins.get("normalisation") == Origin.TRIED
    return "No usual normalisation helps. " * tried + (
        "--size, --crop, --squash, --mean, --std and --bgr give its preprocessing"
    )


def _tell(settled: Settled, plain: bool) -> None:
    """Say what was not stated, as the flags that would state it."""
    own = settled.classifier
    flags = {
        "size": f"--size {own.size}",
        "framing": f"--crop {own.crop:g}" + " --squash" * own.squash,
        "normalisation": _flags(own).removesuffix(" --bgr"),
        "channel order": "--bgr" * bool(own.normalisation and own.normalisation.bgr),
    }
    for origin in (Origin.TRIED, Origin.ASSUMED):
        said = [text for part, text in flags.items() if text and own.origins.get(part) == origin]
        if said:
            note(f"for {own.name}, {origin}: {' '.join(said)}")
    if not plain:
        note(f"the outputs of {own.name} follow {settled.class_order}")
