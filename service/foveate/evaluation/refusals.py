"""The signs, on a sample of the originals, that a classifier would give a wrong table."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from foveate.errors import LabelError, ModelError
from foveate.evaluation.labels import BY_NAME
from foveate.evaluation.trials import LIKELY, MOST, Order, Sample, lead
from foveate.tasks.classifiers import Classifier, Origin
from foveate.tasks.preprocessing import UNIT, Normalisation, usual_normalisations
from foveate.tasks.samples import sample_pictures

FEW = 8
"""With fewer originals than this, one answer for all of them may be right."""
SUSPECT, NEARLY_ALL = 0.8, 0.95
"""Without labels, the shares of one class at which the sample grows, and at which the run stops:
a blank picture might keep that much of the score."""
LEAST_LUCK = 0.002
"""A score that luck gives this often is taken for luck. A small sample is allowed more."""
POOR = 0.25
"""A lower top-1 is believed only if the normalisation and the classes' names are stated."""
SIZES = (32, 64, 128)
"""The other sides at which a model that states none is tried."""

_GIVE_CLASSES = "Give the labels in the order of its outputs with --classes"


def check_size(classifier: Classifier, sample: Sample, order: Order | None) -> None:
    """A model that pools its features takes any size, and only does worse at a wrong one."""
    if not classifier.is_unsure("size"):
        return
    whole = replace(classifier, framing=None, width=None, crop=1, squash=True)
    rivals = [replace(whole, size=side) for side in SIZES]
    if better := sample.better(classifier, rivals, order, gain=0.2, margin=LIKELY):
        raise ModelError(
            f"{classifier.name} does not state its input's size, and does far better at "
            f"{better.size} than at {classifier.size}. Give the size that it was trained at "
            "with --size"
        )


def check_usual_normalisation(classifier: Classifier, sample: Sample, order: Order | None) -> None:
    """Many a model is trained on its data's own mean and std, which a sample only comes near."""
    if not (usual := _tried(classifier)):
        return
    values = UNIT.with_channels(len(usual.mean))(np.stack(sample.framed(classifier))[:, ::4, ::4])
    mean, std = (
        tuple(each((0, 1, 2), float).round(3).clip(0.001).tolist())
        for each in (values.mean, values.std)
    )
    own = Normalisation(mean, std, usual.bgr)
    if sample.better(classifier, [classifier.normalised_by(own)], order, most=MOST):
        raise ModelError(
            f"{classifier.name} does not state how its input is normalised, and no usual way fits: "
            f"it does better with these images' own {own.flags()} than with {usual.flags()}. "
            "Give the ones that it was trained with"
        )


def check_varies(classifier: Classifier, sample: Sample, order: Order | None) -> None:
    """A model that gives one class to everything would keep all of its score on any picture."""
    while True:
        ((answer, count),) = Counter(sample.answers(classifier).top.tolist()).most_common(1)
        if count < len(sample) * (1 if order else SUSPECT) or not sample.double():
            break
    if count < len(sample) * (1 if order else NEARLY_ALL):
        return
    if len(sample) < FEW or (order and set(order.values()) == {answer}):
        others = list(sample_pictures(classifier.shape)[:, 0])
        others += np.zeros_like(others[0]), ~others[0]
        if any(each.value != answer for each in classifier.answers(others)):
            return
    raise ModelError(
        f"{classifier.name} gives class {answer} to {count} of the {len(sample)} images that were "
        "tried, so there is nothing to measure. If that is right, add images of other classes. "
        + _advice(classifier)
    )


def check_order(
    classifier: Classifier, sample: Sample, orders: Mapping[str, Order], name: str
) -> None:
    """Refuse the best of the usual orders if it is wrong, no better than chance, or in doubt."""
    hits = sample.fit(classifier, order := orders[name]).hits
    tried, readings = _tried(classifier), [classifier]
    if tried and hits.mean() < 0.5:  # under a wrong order, a wrong normalisation may have won
        readings += map(classifier.normalised_by, usual_normalisations(len(tried.mean)).values())
    for reading in readings if name != BY_NAME else ():
        if moved := _moved(reading, sample, order):
            examples = ", ".join(f"{label!r} as {moved[label]}" for label in sorted(moved)[:3])
            raise LabelError(
                f"{classifier.name} has its classes in an order of its own: it answers {examples}. "
                + _GIVE_CLASSES
            )
    at_chance = _is_at_chance(classifier, sample, order)
    if at_chance or (hits.mean() < POOR and (tried or not classifier.classes)):
        verdict = "no better than chance" if at_chance else "too few to show that it is set up well"
        raise ModelError(
            f"{classifier.name} is right on {hits.sum():.0f} of {len(sample)} originals, which is "
            f"{verdict}. {_advice(classifier)}; --classes gives its classes' order, and "
            "--unlabelled ignores the labels"
        )
    if name == next(iter(orders)):
        return
    for rival, other in orders.items():
        theirs = sample.fit(classifier, other).hits
        if rival != name and theirs.any() and lead(hits, theirs) < LIKELY:
            raise LabelError(
                f"{len(sample)} images cannot tell whether the outputs of {classifier.name} follow "
                f"{name} or {rival}. {_GIVE_CLASSES}"
            )


def _is_at_chance(classifier: Classifier, sample: Sample, order: Order) -> bool:
    hits, commonest = sample.fit(classifier, order).hits, max(Counter(sample.labels).values())
    if hits.all() or hits.sum() > max(commonest, 0.9 * len(sample)):
        return False
    allowed = max(LEAST_LUCK, FEW / len(sample) ** 2)
    return not hits.any() or sample.luck(classifier, order) > allowed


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


def _tried(classifier: Classifier) -> Normalisation | None:
    """Its normalisation, if that was found by trial."""
    is_tried = classifier.origins.get("normalisation") == Origin.TRIED
    return classifier.normalisation if is_tried else None


def _advice(classifier: Classifier) -> str:
    if not classifier.normalisation:
        return f"It is given {classifier.shape[0]}×{classifier.shape[1]} RGB pictures of uint8"
    return "No usual normalisation helps. " * bool(_tried(classifier)) + (
        "--size, --crop, --squash, --mean, --std and --bgr give its preprocessing"
    )
