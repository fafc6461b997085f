"""The stream's route: it drives one session over one WebSocket, within the server's limits."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from fastapi import APIRouter, WebSocket
from fastapi.security.utils import get_authorization_scheme_param

from foveate.errors import FoveateError
from foveate.protocol import wire
from foveate.protocol.replies import Reply
from foveate.protocol.requests import Advance, Open, Request, SceneSize
from foveate.protocol.session import FATAL, Session, State
from foveate.server.limits.message_socket import (
    ClientGoneError,
    FatalStreamError,
    MessageSocket,
    error_message,
)
from foveate.server.limits.workers import memory_cost, time_cost
from foveate.server.problems import BusyError, status_of
from foveate.server.service import Service, service_of

router = APIRouter(prefix="/v1")


@router.websocket("/stream")
async def stream(socket: WebSocket) -> None:
    """One session of glimpses."""
    service, offered = service_of(socket), socket.scope["subprotocols"]
    await socket.accept(wire.SUBPROTOCOL if wire.SUBPROTOCOL in offered else None)
    with MessageSocket(socket, service.settings, service.limits.bytes_in_flight) as messages:
        # A browser hides a failed handshake's reason from its page, so refusals come as messages.
        if not _has_key(socket, service):
            return await messages.close(
                FatalStreamError(1008, 401, "this server needs its API key")
            )
        return await SessionDriver(messages, service).serve()


def _has_key(socket: WebSocket, service: Service) -> bool:
    scheme, key = get_authorization_scheme_param(socket.headers.get("authorization"))
    if service.accepts_key(key if scheme.lower() == "bearer" else None):
        return True
    expected = wire.key_subprotocol(service.settings.api_key or "").encode()
    return any(
        secrets.compare_digest(offer.encode(), expected) for offer in socket.scope["subprotocols"]
    )


class SessionDriver:
    """Does one piece of work at a time, and starts none until the last reply has been sent."""

    def __init__(self, socket: MessageSocket, service: Service) -> None:
        self._socket, self._service = socket, service
        self._session = Session(service.options, service.meter.add, service.settings.max_pixels)
        self._held = ExitStack()
        self._cost = 0
        self._clock = asyncio.get_running_loop().time
        self._start = self._link_free = self._clock()

    async def serve(self) -> None:
        fatal = None
        try:
            with self._held:
                self._held.enter_context(self._service.limits.open_streams.hold())
                await self._answer_requests()
        except ClientGoneError:
            return
        except FatalStreamError as error:
            fatal = error.with_traceback(None)  # or a cycle would keep the scene alive
        except BusyError as error:
            fatal = FatalStreamError(1013, 503, str(error))
        except FATAL as error:
            fatal = FatalStreamError(1008, 400, str(error))
        except Exception:
            await self._close(FatalStreamError(1011, 500, "the server failed; its log says why"))
            raise
        await self._close(fatal)

    async def _close(self, fatal: FatalStreamError | None) -> None:
        await self._socket.close(fatal, self._session.summary(self._clock() - self._start))

    async def _answer_requests(self) -> None:
        stopping = asyncio.create_task(self._service.stopping.wait())
        self._held.callback(stopping.cancel)
        while self._session.state is not State.CLOSED:
            try:
                replies = await self._next_replies(stopping)
            except FATAL:
                raise
            except FoveateError as error:
                if isinstance(error, BusyError) and self._session.state is State.NEW:
                    raise
                replies = [error_message(status_of(error), str(error), fatal=False)]
            for reply in replies:
                if delay := self._session.delay(reply):
                    self._link_free += delay
                    await self._socket.pause(self._link_free)
                await self._socket.send(reply)

    async def _next_replies(self, stopping: asyncio.Task[bool]) -> list[Reply]:
        state = self._session.state
        if state is State.RUNNING and not self._socket.has_message:
            return await self._work("step", self._session.step, self._cost)
        interrupts = [stopping] if state in (State.NEW, State.IDLE) else []
        request = await self._socket.receive(interrupts)
        if request is None or (interrupts and stopping.done() and request.type != "close"):
            raise FatalStreamError(1012, 503, "the server is shutting down")
        self._link_free = self._clock()  # idle time on the link cannot be used later
        if isinstance(request, Open | Advance):
            return await self._take_scene(request)
        return await self._answer(request, self._cost)

    async def _take_scene(self, request: Open | Advance) -> list[Reply]:
        """Reserve memory for a scene before it is decoded, and then answer."""
        service, limits = self._service, self._service.limits
        measure = partial(self._session.scene_size, request)
        length = len(request.payload or b"")
        size = await service.workers.parse(measure, length) if length else measure()
        with limits.pixels_in_flight.hold(size.decoded), ExitStack() as kept:
            if isinstance(request, Open):
                options = request.amend(service.options)
                kept.enter_context(limits.stream_pixels.hold(memory_cost(size, options.preset)))
                self._cost = time_cost(SceneSize(0, size.kept), options)
            replies = await self._answer(request, max(size.decoded, self._cost))
            if isinstance(request, Open):  # it succeeded, so the memory stays reserved
                self._held.push(kept.pop_all())
            return replies

    async def _answer(self, request: Request, cost: int) -> list[Reply]:
        return await self._work(request.type, lambda: self._session.receive(request), cost)

    async def _work(self, name: str, work: Callable[[], list[Reply]], cost: int) -> list[Reply]:
        with self._service.metrics.steps.labels(name).time():
            return await self._service.workers.run(work, cost)
