"""What commands print. Results go to standard output; progress and errors to standard error."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import typer

from foveate.escaping import for_terminal


def say(line: str, err: bool = False) -> None:
    """Print one line that may hold a file's name."""
    typer.echo(for_terminal(line), err=err)


def warn(message: str) -> None:
    say(f"warning: {message}", err=True)


def complain(message: str) -> None:
    say(f"error: {message}", err=True)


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
