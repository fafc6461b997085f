"""Results and glimpses as the bodies of replies, in each media type."""

from base64 import b64encode

from foveate.camera.glimpse import Glimpse
from foveate.episode import Result
from foveate.errors import TooLargeError
from foveate.images.writer import encode
from foveate.protocol.documents import GlimpseDocument, ResultDocument

JSON, NPY, BINARY = "application/json", "application/x-npy", "application/octet-stream"
_ENCODINGS = {"image/png": "png", "image/jpeg": "jpeg", "image/webp": "webp", NPY: "npy"}

# The first of each is the default.
RESULT_TYPES = (*_ENCODINGS, JSON)
GLIMPSE_TYPES = (JSON, NPY, BINARY)

MAX_JSON_SAMPLES = 1_000_000
"""As Python lists, samples take thirty times as much memory."""


def result_body(result: Result, media_type: str) -> bytes | str:
    if media_type != JSON:
        return encode(result.image, _ENCODINGS[media_type])
    return ResultDocument(
        height=result.image.shape[0],
        width=result.image.shape[1],
        pixels_read=result.pixels_read,
        operations=result.operations,
        image=b64encode(encode(result.image)).decode(),
        glimpses=[b64encode(glimpse.to_bytes()).decode() for glimpse in result.glimpses],
    ).model_dump_json()


def glimpse_body(glimpse: Glimpse, media_type: str) -> bytes | str:
    if media_type != JSON:
        return encode(glimpse.samples, "npy") if media_type == NPY else glimpse.to_bytes()
    if len(glimpse.samples) > MAX_JSON_SAMPLES:
        raise TooLargeError(
            f"{len(glimpse.samples):,} samples are past the limit of {MAX_JSON_SAMPLES:,} "
            f"for JSON; send 'Accept: {NPY}'"
        )
    return GlimpseDocument(
        height=glimpse.readout.height,
        width=glimpse.readout.width,
        pixels_read=glimpse.readout.cost,
        sensor=glimpse.readout.sensor,
        coding=glimpse.coding,
        readout=b64encode(glimpse.readout.to_bytes()).decode(),
        samples=glimpse.samples.tolist(),
    ).model_dump_json()
