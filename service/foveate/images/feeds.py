"""Naming video that is no file: standard input, a webcam or an address. This needs no PyAV."""

import re
from dataclasses import dataclass, field
from typing import Literal

from foveate.errors import OptionError

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_SCHEME = re.compile(r"[a-z][a-z\d+.-]+://", re.IGNORECASE)
_ADDRESS = re.compile(
    r"(?P<scheme>[^:]+)://(?:[^/?#]*@)?(?P<host>[\w.-]+|\[[\da-fA-F:.]+\])(?P<port>:\d+)?"
    r"(?P<path>[/?#][^@]*)?"
)
"""With an @ in its path, what looks like the host may be a user's name and half a password."""
_WEBCAM = re.compile(r"(?:webcam:|/dev/video)(?P<number>\d+)")


@dataclass(frozen=True, repr=False)
class Feed:
    """Video from `-` (standard input), `webcam:N`, or an RTSP or HTTP address.

    A `live` feed drops frames rather than fall behind, and reconnects. By default webcams are
    live, and so are addresses that state no length.

    As text, an address is only its scheme, host and port. Cameras put passwords and tokens in
    every other part.
    """

    location: str
    live: bool | None = None
    kind: Literal["stdin", "webcam", "address"] = field(init=False)
    name: str = field(init=False)

    def __post_init__(self) -> None:
        address = _ADDRESS.fullmatch(self.location)
        if self.location == "-":
            kind, name = "stdin", "standard input"
        elif webcam := _WEBCAM.fullmatch(self.location):
            kind, name = "webcam", f"webcam:{int(webcam['number'])}"
        elif address and address["scheme"] in _SCHEMES:
            kind, name = "address", address.expand(r"\g<scheme>://\g<host>\g<port>")
        else:
            raise OptionError(
                f"expected -, webcam:N, or SCHEME://USER:PASSWORD@HOST/PATH with one of "
                f"{', '.join(_SCHEMES)}. In a password or path, write / ? # @ as %2F %3F %23 %40"
            )
        object.__setattr__(self, "kind", kind)
        object.__setattr__(self, "name", name)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<Feed {self.name}>"


def names_feed(text: str) -> bool:
    """Whether the text is meant as a feed, and not as a file's path."""
    return text == "-" or bool(_WEBCAM.fullmatch(text) or _SCHEME.match(text))
