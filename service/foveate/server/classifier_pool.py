"""The operator's classifier, on threads of its own, so that a slow one holds up nothing else."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from foveate.arrays import Picture
from foveate.errors import ClassifierError, SlowClassifierError
from foveate.server.limits.capacity import Capacity
from foveate.server.settings import Settings
from foveate.tasks.classifiers import Classifier, is_address, load_classifier
from foveate.tasks.classifying import Label, top_labels
from foveate.tasks.conventions import with_normalisation


class ClassifierPool:
    def __init__(self, source: str, settings: Settings) -> None:
        self._source, self._settings = source, settings
        self._waiting = Capacity("requests waiting for the classifier", settings.max_jobs)
        threads = settings.max_jobs if is_address(source) else settings.workers
        self._pool = ThreadPoolExecutor(threads, "foveate-classifier")
        self._classifier: Classifier | None = None
        with suppress(ClassifierError):  # its server may start after ours; requests try again
            self._load()

    async def classifier(self) -> Classifier:
        return self._classifier or await self._run(self._load)

    async def labels(self, picture: Picture, top: int) -> tuple[Label, ...]:
        classifier = await self.classifier()
        return await self._run(lambda: top_labels(classifier, picture, top))

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    async def _run[T](self, work: Callable[[], T]) -> T:
        timeout = self._settings.classifier_timeout
        try:
            with self._waiting.hold():
                return await asyncio.wait_for(asyncio.wrap_future(self._pool.submit(work)), timeout)
        except TimeoutError:
            raise SlowClassifierError.after(timeout) from None

    def _load(self) -> Classifier:
        settings = self._settings
        loaded = load_classifier(
            self._source,
            settings.classifier_size,
            settings.classifier_mean,
            settings.classifier_std,
            provider=settings.provider,
            timeout=settings.classifier_timeout,
            crop=settings.classifier_crop,
            classes=settings.classes,
            squash=settings.classifier_squash,
            bgr=settings.classifier_bgr,
        )
        self._classifier = with_normalisation(loaded, "--classifier-")
        return self._classifier
