"""What commands print. Results go to standard output; progress and errors to standard error."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from foveate.errors import OptionError


def complain(message: str) -> None:
    typer.echo(f"error: {message}", err=True)


@contextmanager
def skipping() -> Iterator[Callable[[str], None]]:
    """A way to report an input and go on. If any is reported, the command fails at its end."""
    skipped = []

    def skip(message: str) -> None:
        complain(message)
        skipped.append(message)

    yield skip
    if skipped:
        raise typer.Exit(1)


def progress[T](items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """The items, behind a progress bar where standard error is a terminal."""
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    return track(
        items, description, total, console=console, transient=True, disable=not console.is_terminal
    )


def protect(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Refuse outputs that would overwrite an input, or each other."""

    def identity(path: Path) -> object:
        return (
            (status.st_dev, status.st_ino)
            if path.exists() and (status := path.stat())
            else path.resolve()
        )

    taken = {identity(path): f"the input {path}" for path in inputs}
    for path in outputs:
        if (key := identity(path)) in taken:
            raise OptionError(f"writing {path} would overwrite {taken[key]}; choose another output")
        taken[key] = "another result"
