"""`foveate saccadic`: the networks and experiments of Liu et al. (2024)."""

import typer

from foveate.cli import saccadic_training as training

app = typer.Typer(
    help="Train the saccadic presets' networks, and run their paper's experiments.",
    no_args_is_help=True,
)
for command in (
    training.train_convlstm,
    training.train_actor,
    training.train_signs,
    training.export,
):
    app.command()(command)
