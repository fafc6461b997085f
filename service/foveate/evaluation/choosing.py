"""Choosing among the usual conventions, by how a classifier does under each on a sample."""

import math
from collections.abc import Mapping
from dataclasses import replace

from foveate.evaluation.trials import CLEAR, FIRST, LIKELY, Fit, Order, Sample, lead
from foveate.tasks.classifiers import Classifier, Origin
from foveate.tasks.conventions import candidates, fit_on_samples
from foveate.tasks.preprocessing import Normalisation

FAR_BEHIND = 0.25
"""A rival that gets this much less of the labels right is out, however few the images."""
PER_CLASS = 8
"""The images of each class that it takes to see that two have changed places."""


def normalisation(
    classifier: Classifier, sample: Sample, orders: Mapping[str, Order]
) -> tuple[Classifier, dict[str, Normalisation]]:
    """The classifier under its best normalisation. If that is unclear, also all that may be it."""
    if not classifier.is_unsure("normalisation"):
        return classifier, {}
    usual, tried = candidates(classifier), classifier.with_origin("normalisation", Origin.TRIED)
    fits = _race({name: tried.normalised_by(each) for name, each in usual.items()}, sample, orders)
    best = fits[leader := _leader(fits)]
    least = best.hits.mean() - FAR_BEHIND if orders else -math.inf
    close = {name: usual[name] for name in _level(fits, LIKELY) if fits[name].hits.mean() > least}
    default, most_usual = next(iter(usual)), next(iter(close))

    if not any(best.differs(fits[name]) for name in close):
        return tried.normalised_by(usual[most_usual]), {}
    if default in close and classifier.origins["normalisation"] == Origin.INHERITED:
        return tried, {}
    if (recognised := fit_on_samples(classifier)) and recognised in close.values():
        return tried.normalised_by(recognised), {}
    # Labels bound what a wrong choice can cost, so with them the default need only lead.
    most_right = all(best.hits.sum() >= fit.hits.sum() for fit in fits.values())
    is_settled = orders and leader == default and most_right
    return tried.normalised_by(usual[leader]), {} if is_settled else close


def _race(
    rivals: Mapping[str, Classifier], sample: Sample, orders: Mapping[str, Order]
) -> dict[str, Fit]:
    """The last round's fits. Those that fall clearly behind drop out as the sample doubles."""

    def most_hits(order: Order) -> float:
        return max(sample.fit(each, order).hits.sum() for each in rivals.values())

    while True:
        order = max(orders.values(), key=most_hits, default=None)
        fits = {name: sample.fit(each, order) for name, each in rivals.items()}
        rivals = {name: rivals[name] for name in _level(fits, CLEAR)}
        if len(rivals) == 1 or not sample.double():
            return fits


def _leader(fits: Mapping[str, Fit]) -> str:
    return max(fits, key=lambda name: fits[name].merit.sum())


def _level(fits: Mapping[str, Fit], margin: float) -> list[str]:
    """Those within a margin of the leader, or with its answers: it may only be the surer."""
    best = fits[_leader(fits)]
    return [name for name, fit in fits.items() if best.lead(fit) < margin or not best.differs(fit)]


def class_order(classifier: Classifier, sample: Sample, orders: Mapping[str, Order]) -> str | None:
    """The name of the order with the most right answers, on as many images as it takes to tell."""
    while orders:
        hits = {name: sample.fit(classifier, order).hits for name, order in orders.items()}
        best = max(hits, key=lambda name: hits[name].sum())
        clear = (
            all(lead(hits[best], each) >= CLEAR for name, each in hits.items() if name != best)
            and hits[best].mean() > 0.5
            and len(sample) >= (FIRST if classifier.classes else PER_CLASS * len(orders[best]))
            and sample.luck(classifier, orders[best]) == 0
        )
        if clear or not sample.double():
            return best
    return None


def framing(classifier: Classifier, sample: Sample, order: Order | None) -> Classifier:
    """The assumed framing stays, unless labels show that another is clearly better."""
    if not (order and classifier.is_unsure("framing")):
        return classifier
    ways = (Classifier.crop, False), (1, False), (1, True)
    rivals = [replace(classifier, framing=None, crop=crop, squash=on) for crop, on in ways]
    better = sample.better(classifier, rivals, order)
    return better.with_origin("framing", Origin.TRIED) if better else classifier


def channel_order(classifier: Classifier, sample: Sample, order: Order | None) -> Classifier:
    """RGB stays, unless BGR is clearly better: on the sample, or without labels on our own."""
    own = classifier.normalisation
    if not (own and len(own.mean) == 3 and classifier.is_unsure("channel order")):
        return classifier
    swapped = classifier.normalised_by(replace(own, bgr=not own.bgr))
    if not order and (recognised := fit_on_samples(classifier)):
        is_better = recognised.bgr != own.bgr
    else:
        is_better = bool(sample.better(classifier, [swapped], order))
    return swapped.with_origin("channel order", Origin.TRIED) if is_better else classifier
