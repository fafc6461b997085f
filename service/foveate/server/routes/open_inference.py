"""The Open Inference Protocol's routes, which serve the loop as the model `foveate`."""

from functools import partial
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Depends, HTTPException, Path, Request, Response
from numpy.typing import NDArray
from pydantic import ValidationError

import foveate
from foveate.errors import ImageError, OptionError, TooLargeError, describe_invalid
from foveate.images.reader import check_limits
from foveate.protocol.requests import LoopRequest, SceneSize
from foveate.server.problems import RESPONSES
from foveate.server.routes.uploads import Upload
from foveate.server.settings import Settings
from foveate.server.workers import jobs
from foveate.server.workers.costs import time_cost
from foveate.server.workers.jobs import INPUT, OUTPUT
from foveate.tasks import inference_protocol
from foveate.tasks.inference_protocol import Message

NAME, VERSION = jobs.MODEL, "1"
MAX_BATCH = 1024
SHORT_JSON_DIGITS = 3
"""JSON whose length has so few digits is parsed in less time than a worker takes to be asked."""
MODEL, VERSIONED = "/v2/models/{model}", "/v2/models/{model}/versions/{version}"

_IGNORED = {"binary_data_output", "content_type", "headers", "priority", "timeout"}
"""Parameters that Triton's, KServe's and MLServer's clients add by themselves."""
_OUTPUT_PARAMETERS = {"binary_data", "content_type", "headers"}
_TENSOR = {
    "type": "object",
    "required": ["name", "datatype", "shape"],
    "properties": {
        "name": {"const": INPUT},
        "datatype": {"const": "UINT8"},
        "shape": {"type": "array", "items": {"type": "integer"}, "minItems": 4, "maxItems": 4},
        "data": {"type": "array", "description": "N×H×W×3 values, flat or nested."},
    },
}
_REQUEST = {
    "type": "object",
    "required": ["inputs"],
    "properties": {
        "id": {"type": ["string", "null"]},
        "parameters": {"type": ["object", "null"]},
        "inputs": {"type": "array", "items": _TENSOR, "minItems": 1, "maxItems": 1},
    },
}
_PIXEL = {"name": INPUT, "datatype": "UINT8", "shape": [1, 1, 1, 3], "data": [255, 128, 0]}
_JSON = {"schema": _REQUEST, "example": {"inputs": [_PIXEL], "parameters": {"budget": 0.1}}}
_BODY = {"requestBody": {"required": True, "content": {"application/json": _JSON}}}


async def _check_model(request: Request, model: Annotated[str, Path(examples=[NAME])]) -> None:
    version = request.path_params.get("version", VERSION)
    if (model, version) != (NAME, VERSION):
        detail = f"no model {model!r} of version {version}; there is {NAME!r}, of version {VERSION}"
        raise HTTPException(404, detail)


public = APIRouter(tags=["Open Inference Protocol"], responses={"4XX": RESPONSES["4XX"]})
router = APIRouter(tags=public.tags, dependencies=[Depends(_check_model)])


@public.get("/v2")
async def server_metadata() -> dict[str, Any]:
    return {"name": NAME, "version": foveate.__version__, "extensions": [inference_protocol.BINARY]}


@public.get("/v2/health/live")
async def live() -> dict[str, bool]:
    return {"live": True}


@public.get("/v2/health/ready")
async def ready() -> dict[str, bool]:
    """Models are loaded before the server listens, so it is ready whenever it answers."""
    return {"ready": True}


@public.get(MODEL, dependencies=router.dependencies)
@public.get(VERSIONED, dependencies=router.dependencies, include_in_schema=False)
async def model_metadata() -> dict[str, Any]:
    pictures = {"datatype": "UINT8", "shape": [-1, -1, -1, 3]}
    return {
        "name": NAME,
        "versions": [VERSION],
        "platform": NAME,
        "inputs": [{"name": INPUT, **pictures}],
        "outputs": [{"name": OUTPUT, **pictures}],
    }


@public.get(f"{MODEL}/ready", dependencies=router.dependencies)
@public.get(f"{VERSIONED}/ready", dependencies=router.dependencies, include_in_schema=False)
async def model_ready() -> dict[str, Any]:
    return {"name": NAME, "ready": True}


@router.post(f"{MODEL}/infer", openapi_extra=_BODY)
@router.post(f"{VERSIONED}/infer", include_in_schema=False)
async def infer(request: Request) -> Response:
    """Reconstruct a batch. The request's parameters are the options of `/v1/reconstruct`."""
    json_length = request.headers.get(inference_protocol.JSON_LENGTH)
    service = (upload := Upload(request)).service
    async with upload.body() as body:
        decode = partial(inference_protocol.decode, body, json_length, "inputs")
        if json_length and len(json_length) <= SHORT_JSON_DIGITS:
            message = decode()
        else:
            message = await service.workers.run(decode, len(body))
        scenes, options = _scenes(message), _options(message).amend(service.options)
        size = _scene_size(scenes, options.size, service.settings)
        cost = len(scenes) * time_cost(size, options)
        with service.limits.pixels_in_flight.hold(len(scenes) * max(size)):
            answer = await service.workers.run(partial(jobs.infer, options, message), cost)
    return await upload.reply(answer)


def _scenes(message: Message) -> NDArray[np.uint8]:
    if list(message.tensors) != [INPUT]:
        raise OptionError(f"expected the one input {INPUT!r}, got {list(message.tensors)!r:.200}")
    if message.wanted.keys() - {OUTPUT}:
        raise OptionError(f"the one output is {OUTPUT!r}, got {list(message.wanted)!r:.200}")
    if unknown := message.wanted.get(OUTPUT, {}).keys() - _OUTPUT_PARAMETERS:
        raise OptionError(
            f"the output {OUTPUT!r} is a picture, and takes no parameter {min(unknown)!r:.60}; "
            "for labels, use /v1/classify"
        )
    scenes = message.tensors[INPUT]
    if scenes.dtype != np.uint8 or scenes.shape[3:] != (3,):
        found = f"{inference_protocol.datatype_of(scenes)} {list(scenes.shape)}"
        raise ImageError(f"expected {INPUT!r} to be UINT8 of N×H×W×3, got {found}")
    return scenes


def _options(message: Message) -> LoopRequest:
    ours = {name: value for name, value in message.parameters.items() if name not in _IGNORED}
    try:
        return LoopRequest.model_validate(ours)
    except ValidationError as error:
        raise OptionError(describe_invalid(error.errors())) from None


def _scene_size(scenes: NDArray[np.uint8], size: int | None, settings: Settings) -> SceneSize:
    """The size of each scene. A batch that is past a limit is refused."""
    count, height, width, _ = scenes.shape
    check_limits(height, width, settings.max_pixels)
    scene_size = SceneSize.of(height * width, size, settings.max_pixels)
    if count > MAX_BATCH:
        raise TooLargeError(f"the batch is too large: {count:,} is past the limit of {MAX_BATCH:,}")
    if 3 * count * max(scene_size) > settings.max_body:
        raise TooLargeError(f"the reply would be past the limit of {settings.max_body:,} bytes")
    return scene_size
