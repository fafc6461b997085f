"""What a scene costs the server, in time and in memory, counted in pixels of the default preset."""

from foveate.observer.presets import SACCADIC, PresetSource
from foveate.observer.saccadic.gaze import WHOLE
from foveate.protocol.requests import SceneSize

SACCADIC_EFFORT = 15
"""A pixel of a saccadic preset takes about as long as so many of `default`."""

STATE_ROOM = 10
"""A pixel of the ConvLSTM's state takes about as much memory as so many of `default`."""

LEAST_EFFORT = 10_000
"""However small a scene is, its episode takes about as long as so many pixels."""


def effort_of(weight: SceneSize, preset: PresetSource) -> int:
    """How long a scene keeps a thread."""
    each = SACCADIC_EFFORT if preset in SACCADIC else 1
    return max(weight.decoded, each * weight.kept, LEAST_EFFORT)


def room_of(weight: SceneSize, preset: PresetSource) -> int:
    """What a stream holds between its messages."""
    return weight.kept + (STATE_ROOM * min(weight.kept, WHOLE) if preset in SACCADIC else 0)
