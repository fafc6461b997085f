"""The operator's classifier and detector, on threads of their own, so they hold up no work."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from foveate.errors import ClassifierError, ModelError, SlowClassifierError
from foveate.server.limits.capacity import Capacity
from foveate.server.settings import Settings
from foveate.tasks.classifiers import Classifier, is_address, load_classifier
from foveate.tasks.conventions import with_normalisation
from foveate.tasks.detectors import Detector, load_detector


class ModelPool[M]:
    """`role` is what errors call the model. It gets `timeout` seconds for each piece of work."""

    def __init__(
        self, role: str, load: Callable[[], M], threads: int, max_jobs: int, timeout: float
    ) -> None:
        self._role, self._load, self._timeout = role, load, timeout
        self._waiting = Capacity(f"requests waiting for the {role}", max_jobs)
        self._pool = ThreadPoolExecutor(threads, f"foveate-{role}")
        self._model: M | None = None
        with suppress(ClassifierError):  # its server may start after ours; requests try again
            self._model = load()

    async def model(self) -> M:
        self._model = self._model or await self.run(self._load)
        return self._model

    async def run[T](self, work: Callable[[], T]) -> T:
        try:
            with self._waiting.hold():
                done = asyncio.wrap_future(self._pool.submit(work))
                return await asyncio.wait_for(done, self._timeout)
        except TimeoutError:
            raise SlowClassifierError.after(self._timeout, self._role) from None
        except ClassifierError:
            raise
        except ModelError as error:  # the fault is the operator's model's, and not the server's
            raise ClassifierError(str(error)) from error

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


def classifier_pool(source: str, settings: Settings) -> ModelPool[Classifier]:
    def load() -> Classifier:
        loaded = load_classifier(
            source,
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
        return with_normalisation(loaded, "--classifier-")

    threads = settings.max_jobs if is_address(source) else settings.workers
    return ModelPool("classifier", load, threads, settings.max_jobs, settings.classifier_timeout)


def detector_pool(source: str, settings: Settings) -> ModelPool[Detector]:
    def load() -> Detector:
        return load_detector(
            source,
            size=settings.detector_size,
            mean=settings.detector_mean,
            std=settings.detector_std,
            classes=settings.detector_classes,
            provider=settings.provider,
            timeout=settings.detector_timeout,
        )

    # The operator's own code may not be safe to call from two threads.
    local_threads = settings.workers if source.lower().endswith(".onnx") else 1
    threads = settings.max_jobs if is_address(source) else local_threads
    return ModelPool("detector", load, threads, settings.max_jobs, settings.detector_timeout)
