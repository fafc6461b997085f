"""A command's video input, and how it ends.

A file can be read again, so a run that is stopped or fails leaves no result of it. A feed cannot,
so whatever ends it, the results so far are finished and kept.
"""

import os
import re
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from foveate.errors import FoveateError, ImageError, OptionError
from foveate.images.clips import open_clip, open_feed
from foveate.images.feeds import Feed, names_feed
from foveate.images.stills.raster import Warn
from foveate.images.video.frames import Clip
from foveate.options import Options

if TYPE_CHECKING:
    from foveate.images.video.live import FeedClip

FEEDS = "- for standard input, webcam:N, or an RTSP or HTTP address"
Live = Annotated[
    bool | None,
    Option(
        help="Drop frames rather than fall behind, and reconnect.",
        show_default="for webcams, and addresses that state no length",
    ),
]


def source_of(text: str, live: bool | None = None) -> Path | Feed:
    if names_feed(text):
        return Feed(text, live)
    if live:
        raise OptionError(f"--live does not apply to a file, only to {FEEDS}")
    return Path(text)


def stem_of(source: Path | Feed) -> str:
    """How its results are named. Each run on a feed has a new name, so none replaces another's."""
    if isinstance(source, Path):
        return source.resolve().name if source.is_dir() else source.stem
    name = re.sub(r"\W+", "-", source.name.rpartition("//")[2]).strip("-")
    return f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"


@dataclass
class VideoInput:
    """An open clip. `feed` is the same clip, if it comes from a feed."""

    clip: Clip
    feed: FeedClip | None = None
    fault: FoveateError | None = None

    def results[T](self, results: Iterator[T]) -> Iterator[T]:
        """Each frame's result. On a feed, a fault after the first waits until files are closed."""
        yield next(results)
        try:
            yield from results
        except FoveateError as error:
            if not self.feed:
                raise
            self.fault = error

    def report(self) -> dict[str, Any]:
        if not (self.feed and self.feed.live):
            return {}
        return {"dropped": self.feed.dropped, "reconnected": self.feed.reconnected}

    def stop(self, *_: object) -> None:
        assert self.feed
        self.feed.stop()
        if not self.feed.live:
            self.fault = ImageError("stopped before the video's end")


@contextmanager
def open_input(source: Path | Feed, options: Options, warn: Warn) -> Iterator[VideoInput]:
    """Open the results' files inside this context. In it, SIGINT and SIGTERM end a feed."""
    with ExitStack() as held:
        if isinstance(source, Path):
            video = VideoInput(held.enter_context(open_clip(source, options, warn)))
        else:
            video = VideoInput(feed := held.enter_context(open_feed(source, options, warn)), feed)
            for number in (signal.SIGINT, signal.SIGTERM):
                held.callback(signal.signal, number, signal.signal(number, video.stop))
        yield video
    if video.fault:
        raise type(video.fault)(f"{video.fault}. The results so far are kept")


def drops_text(report: dict[str, Any]) -> str:
    text = "; frames dropped: {dropped:,}, reconnections: {reconnected:,}"
    return text.format_map(report) if "dropped" in report else ""
