"""The stream's route, and who may use it."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import ExitStack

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
    refusal,
)
from foveate.server.limits.workers import memory_cost, time_cost
from foveate.server.problems import BusyError, status_of
from foveate.server.service import Service, TheService

router = APIRouter(prefix="/v1")


@router.websocket("/stream")
async def stream(socket: WebSocket, service: TheService) -> None:
    """One session of glimpses."""
    offered = socket.scope["subprotocols"]
    await socket.accept(wire.SUBPROTOCOL if wire.SUBPROTOCOL in offered else None)
    with MessageSocket(socket, service.settings, service.bytes) as line:
        # A browser hides a failed handshake's reason from its page, so refusals come as messages.
        if not _has_key(socket, service):
            return await line.close(FatalStreamError(1008, 401, "this server needs its API key"))
        return await Connection(line, service).serve()


def _has_key(socket: WebSocket, service: Service) -> bool:
    scheme, key = get_authorization_scheme_param(socket.headers.get("authorization"))
    if service.admits(key if scheme.lower() == "bearer" else None):
        return True
    expected = wire.key_subprotocol(service.settings.api_key or "").encode()
    return any(
        secrets.compare_digest(offer.encode(), expected) for offer in socket.scope["subprotocols"]
    )


class Connection:
    """It has one piece of work at a time, and starts none until the last reply has been taken."""

    def __init__(self, line: MessageSocket, service: Service) -> None:
        self._line, self._service = line, service
        self._session = Session(service.options, service.meter.add, service.settings.max_pixels)
        self._held = ExitStack()
        self._effort = 0
        self._clock = asyncio.get_running_loop().time
        self._start = self._link_free = self._clock()

    async def serve(self) -> None:
        ending = None
        try:
            with self._held:
                self._held.enter_context(self._service.streams.hold())
                await self._converse()
        except ClientGoneError:
            return
        except FatalStreamError as error:
            ending = error.with_traceback(None)  # or a cycle would keep the scene alive
        except BusyError as error:
            ending = FatalStreamError(1013, 503, str(error))
        except FATAL as error:
            ending = FatalStreamError(1008, 400, str(error))
        except Exception:
            await self._close(FatalStreamError(1011, 500, "the server failed; its log says why"))
            raise
        await self._close(ending)

    async def _close(self, ending: FatalStreamError | None) -> None:
        await self._line.close(ending, self._session.summary(self._clock() - self._start))

    async def _converse(self) -> None:
        stopping = asyncio.create_task(self._service.stopping.wait())
        self._held.callback(stopping.cancel)
        while self._session.state is not State.CLOSED:
            try:
                replies = await self._turn(stopping)
            except FATAL:
                raise
            except FoveateError as error:
                if isinstance(error, BusyError) and self._session.state is State.NEW:
                    raise
                replies = [refusal(status_of(error), str(error), fatal=False)]
            for reply in replies:
                if delay := self._session.delay(reply):
                    self._link_free += delay
                    await self._line.pause(self._link_free)
                await self._line.send(reply)

    async def _turn(self, stopping: asyncio.Task[bool]) -> list[Reply]:
        state = self._session.state
        if state is State.RUNNING and not self._line.has_message:
            return await self._work("step", self._session.step, self._effort)
        unless = [stopping] if state in (State.NEW, State.IDLE) else []
        request = await self._line.receive(unless)
        if request is None or (unless and stopping.done() and request.type != "close"):
            raise FatalStreamError(1012, 503, "the server is shutting down")
        self._link_free = self._clock()  # a link that stood idle has saved nothing up
        if isinstance(request, Open | Advance):
            return await self._take_scene(request)
        return await self._answer(request, self._effort)

    async def _take_scene(self, request: Open | Advance) -> list[Reply]:
        """Make room for a scene before it is decoded."""
        service = self._service
        if request.payload is None:
            weight = self._session.scene_size(request)
        else:
            weight = await service.workers.parse(
                lambda: self._session.scene_size(request), len(request.payload)
            )
        with service.pixels.hold(weight.decoded), ExitStack() as room:
            if isinstance(request, Open):
                room.enter_context(service.stream_pixels.hold(memory_cost(weight, request.preset)))
                self._effort = time_cost(SceneSize(0, weight.kept), request.preset)
            replies = await self._answer(request, max(weight.decoded, self._effort))
            if isinstance(request, Open):
                self._held.push(room.pop_all())
            return replies

    async def _answer(self, request: Request, effort: int) -> list[Reply]:
        return await self._work(request.type, lambda: self._session.receive(request), effort)

    async def _work(self, name: str, work: Callable[[], list[Reply]], effort: int) -> list[Reply]:
        with self._service.metrics.steps.labels(name).time():
            return await self._service.workers.run(work, effort)
