"""The card beside each saccadic model: what it is, and the runs that made it."""

from foveate_training.saccadic.actor import Actor
from foveate_training.saccadic.convlstm import ConvLSTM
from foveate_training.saccadic.signs import SIDE
from foveate_training.saccadic.stored import Network, Trained


def card(name: str, trained: Trained[Network]) -> str:
    history = "\n".join(
        f"{n}. `{run.command}`\n"
        f"   - Data: {run.photos:,} pictures. Terms: {run.terms or 'not stated'}\n"
        f"   - Steps: {run.steps:,}, on {run.device}. {run.result}"
        for n, run in enumerate(trained.runs, 1)
    )
    parameters = sum(parameter.numel() for parameter in trained.network.parameters())
    return (
        f"# {name}\n\n{_purpose(trained.network)}\n\nIt has {parameters:,} parameters.\n\n"
        f"## Training\n\n{history}\n\n"
        "Those figures are on training pictures. `foveate saccadic experiment` uses others.\n"
    )


def _purpose(network: Network) -> str:
    if isinstance(network, ConvLSTM):
        channels = "→".join(map(str, (3, *network.widths, 3)))
        return f"The saccadic presets' reconstructor: a ConvLSTM of {channels} channels."
    if isinstance(network, Actor):
        return (
            f"An actor for a {network.grid}×{network.grid} grid: a ResNet-18 of width "
            f"{network.width}. It fits only the ConvLSTM that it was trained with."
        )
    return f"A classifier of {network.classes} kinds of traffic sign, at {SIDE}×{SIDE}."
