"""Errors as RFC 9457 problem documents."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from foveate import errors
from foveate.server.limits.capacity import BusyError
from foveate.server.limits.interruption import DeadlineError
from foveate.server.workers.worker import FAILED, WorkerError

MEDIA_TYPE = "application/problem+json"
RETRY_AFTER = 1
"""The seconds that a busy server asks a client to wait."""


_STATUSES: dict[type[Exception], int] = {
    errors.TooLargeError: 413,
    errors.MissingExtraError: 415,
    errors.OptionError: 422,
    errors.ModelError: 500,
    WorkerError: 500,
    errors.ClassifierError: 502,
    BusyError: 503,
    errors.SlowClassifierError: 504,
    DeadlineError: 504,
}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {
        "description": meaning,
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
    }
    for status, meaning in (("4XX", "The request cannot be served."), ("503", "Busy: try again."))
}


def status_of(error: errors.FoveateError) -> int:
    return next((_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES), 400)


def problem(
    path: str, status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    document = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail).model_dump()
    if "/v2/" in path:  # the Open Inference Protocol's clients look for this key
        document["error"] = detail
    retry = {"Retry-After": str(RETRY_AFTER)} if status == 503 else {}
    return JSONResponse(document, status, {**retry, **(headers or {})}, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    @app.exception_handler(errors.FoveateError)
    async def refused(request: Request, error: errors.FoveateError) -> Response:
        return problem(request.scope["path"], status_of(error), str(error))

    @app.exception_handler(HTTPException)
    async def failed(request: Request, error: HTTPException) -> Response:
        return problem(request.scope["path"], error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        return problem(request.scope["path"], 422, errors.describe_invalid(error.errors()))

    @app.exception_handler(Exception)
    async def crashed(request: Request, _: Exception) -> Response:
        """uvicorn then logs the error and closes the connection."""
        return problem(request.scope["path"], 500, FAILED, {"Connection": "close"})
