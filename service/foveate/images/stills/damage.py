"""Making Pillow refuse a damaged file, whatever the host program has set, and naming the fault."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image, ImageFile

from foveate.errors import FoveateError, ImageError, ImageWarning, TooLargeError

_lock = threading.Lock()
_strict_threads = set[int]()


class _TrueInOtherThreads:
    """Stands in for the host's `LOAD_TRUNCATED_IMAGES = True` while we decode."""

    def __bool__(self) -> bool:
        return threading.get_ident() not in _strict_threads


@contextmanager
def refusing_damage(kind: str | None) -> Iterator[None]:
    """Wrap all work on a file of the format `kind`. Damage becomes an `ImageError`."""
    try:
        with _strict():
            yield
    except FoveateError, ImageWarning, MemoryError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise TooLargeError(f"the image is too large: {error}") from error
    except Exception as error:  # on damaged data, decoders raise errors of every class
        raise ImageError(f"the {kind or 'given'} image is cut short or damaged: {error}") from error


@contextmanager
def _strict() -> Iterator[None]:
    """Pillow's setting is one global, so to switch it off would upset the host's other threads."""
    if not ImageFile.LOAD_TRUNCATED_IMAGES:
        yield
        return
    with _lock:
        _strict_threads.add(threading.get_ident())
        ImageFile.LOAD_TRUNCATED_IMAGES = _TrueInOtherThreads()  # type: ignore[assignment]
    try:
        yield
    finally:
        with _lock:
            _strict_threads.remove(threading.get_ident())
            if not _strict_threads:
                ImageFile.LOAD_TRUNCATED_IMAGES = bool(ImageFile.LOAD_TRUNCATED_IMAGES)
