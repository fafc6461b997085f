"""The measurements behind every figure in the docs: `python -m benchmarks COMMAND --help`."""

import sys
from importlib import import_module

import typer

COMMANDS = {
    "accuracy": "accuracy.study",
    "spending": "accuracy.spending",
    "cameras": "accuracy.cameras",
    "windows": "windows.study",
    "detection": "detection.study",
    "sign-finder": "detection.sign_finder",
    "video": "accuracy.video",
    "speed": "speed.suite",
    "load": "load.suite",
    "saccadic": "papers.saccadic",
    "saccadic-speed": "papers.saccadic_speed",
    "templates": "papers.templates",
    "tracking": "papers.tracking",
    "pictures": "pictures",
    "tables": "tables",
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or (name := sys.argv.pop(1)) not in COMMANDS:
        raise SystemExit(f"usage: python -m benchmarks {{{','.join(COMMANDS)}}} [--help]")
    # Only this command's module is imported, so that others' libraries add nothing to its memory.
    app = typer.Typer(add_completion=False)
    app.command()(import_module(f"benchmarks.{COMMANDS[name]}").main)
    app(prog_name=f"python -m benchmarks {name}")
