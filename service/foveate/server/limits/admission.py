"""Middleware that sheds requests before any work, and ends those that nobody waits for."""

import asyncio
from contextlib import ExitStack

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foveate.errors import FoveateError
from foveate.server.limits.header_limit import MAX_HEADER_BYTES, head_too_large
from foveate.server.limits.interruption import ClientGoneError, Interruptible
from foveate.server.problems import problem, status_of
from foveate.server.service import Service


class Admission:
    """Every POST is work. It is shed here, ahead of routing, which costs several times as much."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
        elif _head_length(scope) > MAX_HEADER_BYTES:
            await head_too_large(scope["path"])(scope, receive, send)
        elif scope["method"] != "POST":
            await self._app(scope, receive, send)
        else:
            try:
                self._service.limits.jobs.check()
                await self._supervise(scope, receive, send)
            except ClientGoneError:
                pass
            except FoveateError as error:
                await problem(scope["path"], status_of(error), str(error))(scope, receive, send)

    async def _supervise(self, scope: Scope, receive: Receive, send: Send) -> None:
        """From the end of the body to the reply, watch the clock and the client."""
        work, watching, reply = Interruptible(self._service.active), ExitStack(), []

        async def await_departure() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            work.interrupt(ClientGoneError())

        async def receive_body() -> Message:
            message = await receive()
            if message["type"] == "http.request" and not message.get("more_body"):
                watching.enter_context(work.deadline(self._service.settings.work_timeout))
                watching.callback(asyncio.create_task(await_departure()).cancel)
            return message

        async def keep(message: Message) -> None:
            reply.append(message)

        async with work:
            with watching:
                await self._app(scope, receive_body, keep)
        for message in reply:  # sent from here, so that no interruption cuts one in half
            await send(message)


def _head_length(scope: Scope) -> int:
    headers = sum(len(name) + len(value) + len(b": \r\n") for name, value in scope["headers"])
    return len(scope["path"]) + len(scope["query_string"]) + headers
