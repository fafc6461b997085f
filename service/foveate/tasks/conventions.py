"""Choosing a normalisation for a model that states none, when there are no originals to try it on.

A wrong one gives wrong labels that look right. Our own photographs can tell only for a model of
ImageNet's classes: on pictures from outside its field, a model is surest under the wrong one.
"""

import hashlib
import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from foveate.errors import ModelError
from foveate.escaping import for_terminal
from foveate.tasks.classifiers import Classifier, Origin
from foveate.tasks.preprocessing import IMAGENET, Normalisation, Pictures, usual_normalisations
from foveate.tasks.samples import IMAGENET_CLASSES, sample_pictures

RECOGNISES, MARGIN = 0.2, 0.05
"""The least mean probability of the right classes, and the least lead on every rival."""

_by_scores: dict[bytes, Normalisation] = {}
_by_model: WeakKeyDictionary[object, Normalisation] = WeakKeyDictionary()


def with_normalisation(classifier: Classifier, flags: str = "--") -> Classifier:
    """The classifier with a normalisation that is known to fit. `flags` begins a flag's name."""
    if classifier.origins.get("normalisation") == Origin.ASSUMED:
        if classifier.predict not in _by_model:
            _by_model[classifier.predict] = _remembered(classifier, flags)
        classifier = classifier.normalised_by(_by_model[classifier.predict])
        classifier = classifier.with_origin("normalisation", Origin.TRIED)
    for text in unstated(classifier, flags):
        note_once(text)
    return classifier


def unstated(classifier: Classifier, flags: str = "--") -> Iterator[str]:
    """Lines that say what was tried or assumed, as the flags that would state it."""
    own = classifier.normalisation
    parts = {
        "size": f"{flags}size {classifier.size}",
        "framing": f"{flags}crop {classifier.crop:g}" + f" {flags}squash" * classifier.squash,
        "normalisation": own.flags(flags) if own else "",
    }
    origins = dict(classifier.origins)
    if origins.get("channel order") == Origin.TRIED:
        origins["normalisation"] = Origin.TRIED
    for origin in (Origin.TRIED, Origin.ASSUMED):
        if said := [text for part, text in parts.items() if origins.get(part) == origin]:
            yield f"for {classifier.name}, {origin}: {' '.join(said)}"


def _remembered(classifier: Classifier, flags: str) -> Normalisation:
    """A model that is loaded for each image is known again by its scores, and is tried once."""
    samples = sample_pictures(classifier.shape)
    scores = classifier.scores(samples[0, :1])
    key = hashlib.sha256(
        f"{classifier.name}{classifier.origins}".encode() + scores.tobytes()
    ).digest()
    if key not in _by_scores:
        if not (found := fit_on_samples(classifier) or _immaterial(classifier, samples[:, 0])):
            usual = usual_normalisations(len(_own(classifier).mean))
            raise ModelError(
                f"{classifier.name} does not state how its input is normalised. Give its mean and "
                "std, as flags or to load_classifier. `foveate evaluate` finds them from your "
                "images. The usual ones are "
                + "; ".join(f"{name}: {each.flags(flags)}" for name, each in usual.items())
            )
        _by_scores[key] = found
    return _by_scores[key]


def note(text: str) -> None:
    logging.getLogger(__name__).warning("note: %s", for_terminal(text))


note_once = cache(note)


def candidates(classifier: Classifier) -> dict[str, Normalisation]:
    """The normalisations to try, by name. The present one comes first."""
    own = _own(classifier)
    usual = usual_normalisations(len(own.mean))
    if classifier.origins.get("channel order") in (Origin.GIVEN, Origin.TRIED):
        usual = {name: replace(each, bgr=own.bgr) for name, each in usual.items()}
    name = next((name for name, each in usual.items() if each == own), "its first model's")
    return {name: own} | usual


def fit_on_samples(classifier: Classifier) -> Normalisation | None:
    """The one normalisation under which it gives our photographs their ImageNet classes."""
    samples = sample_pictures(classifier.shape)

    def fit(normalisation: Normalisation, views: slice) -> float:
        trial = classifier.normalised_by(normalisation)
        chances = [
            _chance_of(trial, picture, classes)
            for own, classes in zip(samples, IMAGENET_CLASSES, strict=True)
            for picture in own[views]
        ]
        return float(np.mean(chances))

    def whole_fit(normalisation: Normalisation, first: float) -> float:
        return (first + 3 * fit(normalisation, np.s_[1:])) / 4

    firsts = {each: fit(each, np.s_[:1]) for each in candidates(classifier).values()}
    if max(firsts.values()) < RECOGNISES:
        return None
    likely = (each for each, first in firsts.items() if first > max(firsts.values()) / 3)
    fits = {each: whole_fit(each, firsts[each]) for each in likely}
    best = max(fits, key=fits.__getitem__)
    if classifier.is_unsure("channel order") and len(best.mean) == 3:
        reversed_ = replace(best, bgr=not best.bgr)
        if fit(reversed_, np.s_[:]) > fits[best] + MARGIN:
            return reversed_
    close = [each for each in fits if fits[each] > fits[best] - MARGIN]
    return IMAGENET if IMAGENET in close else best if len(close) == 1 else None


def _chance_of(classifier: Classifier, picture: Pictures, classes: tuple[int, ...]) -> float:
    numbers, chances = classifier.chances(picture)
    background = len(numbers) == 1001
    return float(chances[np.isin(numbers - background, classes)].sum())


def _immaterial(classifier: Classifier, pictures: Pictures) -> Normalisation | None:
    """The present normalisation, if every usual one gives the same probabilities."""

    def chances(normalisation: Normalisation) -> NDArray[np.float64]:
        trial = classifier.normalised_by(normalisation)
        return np.concatenate([np.concatenate(trial.chances(each)) for each in pictures])

    first, *others = map(chances, candidates(classifier).values())
    return _own(classifier) if all(np.allclose(first, each, 0, 1e-6) for each in others) else None


def _own(classifier: Classifier) -> Normalisation:
    return classifier.normalisation or IMAGENET
