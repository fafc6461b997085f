"""From a decoded frame to the picture that a player shows."""

import struct
from fractions import Fraction
from typing import Any

import numpy as np
from av import VideoFrame, VideoStream
from av.video.reformatter import Interpolation, VideoReformatter
from numpy.typing import NDArray

from foveate.arrays import Picture
from foveate.images import hdr
from foveate.images.reader import read_scene
from foveate.images.video.frames import is_high_definition

_TAGS = ("colorspace", "color_primaries", "color_trc")
_ACCURATE = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_QUICK_FORMATS = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p")
"""FFmpeg has a quick and good conversion for these at even heights. For others, white is 253."""


class Converter:
    """Converts the frames of one stream. The container's tags apply where a frame has none."""

    def __init__(self, stream: VideoStream) -> None:
        self._reformatter = VideoReformatter()
        self._tags = {name: getattr(stream.cctx, name) for name in _TAGS}
        side_data = stream.cctx.coded_side_data
        self._matrix = self._container_matrix = side_data.get("display_matrix")
        self._crop = struct.unpack("<4I", side_data.get("frame_cropping", bytes(16)))

    def shown(self, frame: VideoFrame, aspect: Fraction) -> tuple[Picture, Fraction]:
        """The frame in sRGB on white, cropped, turned and mirrored, and its pixels' aspect then."""
        top, bottom, left, right = self._crop
        pixels = self._srgb(frame)[top : -bottom or None, left : -right or None]
        if stated := frame.side_data.get("DISPLAYMATRIX"):
            self._matrix = bytes(stated)
        elif frame.key_frame:  # what one frame states holds until the next key frame
            self._matrix = self._container_matrix
        if self._matrix:
            # The pixel at (x, y) is shown at (a·x + c·y, b·x + d·y).
            a, b, _, c, d = struct.unpack_from("5i", self._matrix)
            if abs(b) > abs(a):
                pixels, aspect, a, d = pixels.swapaxes(0, 1), 1 / aspect, c, b
            pixels = pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
        return read_scene(pixels), aspect

    def _srgb(self, frame: VideoFrame) -> NDArray[Any]:
        """H×W×3, or H×W×4 with alpha."""
        for name, value in self._tags.items():
            if getattr(frame, name) == hdr.UNSPECIFIED:
                setattr(frame, name, value)
        if frame.colorspace == hdr.UNSPECIFIED and is_high_definition(frame.height, frame.width):
            frame.colorspace = hdr.BT709

        clear = frame.format.has_palette or any(part.is_alpha for part in frame.format.components)
        if not hdr.differs_from_srgb(frame.color_trc, frame.color_primaries):
            return self._converted(frame, "rgba" if clear else "rgb24")
        deep = self._converted(frame, "rgba64le" if clear else "rgb48le")
        rgb = hdr.to_sdr(deep[..., :3], frame.color_trc, frame.color_primaries)
        return np.dstack((rgb, (deep[..., 3] >> 8).astype(np.uint8))) if clear else rgb

    def _converted(self, frame: VideoFrame, to: str) -> NDArray[Any]:
        quick = to == "rgb24" and frame.format.name in _QUICK_FORMATS and frame.height % 2 == 0
        how = Interpolation.BILINEAR if quick else _ACCURATE
        return self._reformatter.reformat(frame, format=to, interpolation=how).to_ndarray()
