"""What commands print. Results go to standard output; progress and errors to standard error."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import typer

from foveate.escaping import for_terminal

_ADDRESS = re.compile(r"\b(rtsps?|https?):/(?!/)\S*", re.IGNORECASE)
"""An address that a command took for a path, which has lost a slash. It may hold a password."""
_JSON_STRING = re.compile(r'"(?:\\.|[^"\\])*"')


def say(line: str, err: bool = False) -> None:
    """Print one line that may hold a file's name."""
    typer.echo(for_terminal(line), err=err)


def print_json(report: object) -> None:
    def hidden(string: re.Match[str]) -> str:
        return json.dumps(_without_addresses(json.loads(string[0])))

    typer.echo(_JSON_STRING.sub(hidden, json.dumps(report, indent=2)))


def print_report(report: Mapping[str, object], line: str, as_json: bool) -> None:
    """Print the report as JSON, or else fill its values into the format string `line`."""
    if as_json:
        print_json(report)
    else:
        say(line.format_map(report))


def warn(message: str) -> None:
    say(f"warning: {message}", err=True)


def complain(message: str) -> None:
    say(f"error: {_without_addresses(message)}", err=True)


def _without_addresses(text: str) -> str:
    return _ADDRESS.sub(r"\1://...", text)


@contextmanager
def skipping() -> Iterator[Callable[[str], None]]:
    """Gives a function that reports a bad input. If it was called, the command fails at the end."""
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


def link_text(report: Mapping[str, Any]) -> str:
    """The frame rate and energy in a report, if `Link.report` has added them."""
    if "energy" not in report:
        return ""
    energy = {part: 1e3 * joules / report["frames"] for part, joules in report["energy"].items()}
    rates = "; {frame_rate:,.1f} frames a second, against {uniform_frame_rate:,.1f} read whole"
    costs = "; {total:.3g} mJ a frame ({networks:.3g} in networks), against {whole_frames:.3g}"
    return rates.format_map(report) + costs.format_map(energy)
