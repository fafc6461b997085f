"""Optional dependencies: a missing one gives the command that installs it."""

from collections.abc import Iterator
from contextlib import contextmanager

from foveate.errors import MissingExtraError


@contextmanager
def needs(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the imports that an extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{purpose} needs {error.name}, from foveate's {extra!r} extra. "
            f'In a clone of foveate, run: pip install ".[{extra}]"'
        ) from error
