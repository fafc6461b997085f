"""The `foveate` command."""

import io
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

import foveate
from foveate.cli import acquire, detect, evaluate, reconstruct, saccadic, serve, track, train
from foveate.cli.console import complain
from foveate.errors import FoveateError, OptionError

app = typer.Typer(
    help=foveate.__doc__, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
for command in (
    serve.serve,
    reconstruct.reconstruct,
    detect.detect,
    evaluate.evaluate,
    train.train,
    acquire.acquire,
    track.track,
):
    app.command()(command)
app.add_typer(saccadic.app, name="saccadic")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(foveate.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None: ...


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may not hold a file's name
        sys.stdout.reconfigure(errors="backslashreplace")
    # By default SIGTERM ends Python at once, and a file's hidden draft would stay.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.path.append(str(Path.cwd()))  # for a module that a flag names, such as --policy
    try:
        app()
    except (FoveateError, OSError) as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, OptionError) else 1)
