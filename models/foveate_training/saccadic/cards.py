"""The card beside each saccadic model: what it is, and the runs that made it."""

from foveate_training.cards import introduction
from foveate_training.saccadic.actor import Actor
from foveate_training.saccadic.convlstm import ConvLSTM
from foveate_training.saccadic.signs import SIDE
from foveate_training.saccadic.stored import Network, Trained


def card(name: str, trained: Trained[Network]) -> str:
    return (
        f"{introduction(name, _purpose(trained.network), trained.network, trained.runs)}"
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
