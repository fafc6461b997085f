"""The stream's route: it drives one session over one WebSocket, within the server's limits."""

import asyncio
import secrets
from contextlib import ExitStack
from functools import partial

from fastapi import APIRouter, WebSocket
from fastapi.security.utils import get_authorization_scheme_param

from foveate.errors import FoveateError
from foveate.ledger import Link, Totals
from foveate.protocol import wire
from foveate.protocol.replies import Summary
from foveate.protocol.requests import Advance, Close, Open, Request, SceneSize
from foveate.protocol.session import FATAL, State, check_order, scene_size
from foveate.server.limits.capacity import BusyError, ShutdownError
from foveate.server.limits.interruption import ClientGoneError, Interruptible
from foveate.server.limits.message_socket import FatalStreamError, MessageSocket, error_message
from foveate.server.problems import status_of
from foveate.server.service import Service, service_of
from foveate.server.workers.costs import memory_cost, time_cost
from foveate.server.workers.jobs import Frames, ResidentSession
from foveate.server.workers.pool import Resident
from foveate.server.workers.worker import FAILED, WorkerError

_CLOSE_CODES: dict[type[Exception], int] = {
    **dict.fromkeys(FATAL, 1008),
    ShutdownError: 1012,
    BusyError: 1013,
    FoveateError: 1011,
}
"""The first kind that an error is of gives its code."""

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
    """Does one piece of work at a time, and starts none until the last reply has been sent.

    The session itself is in a worker. Its state, link and totals are mirrored here, so that the
    summary can be sent whatever has become of that worker.
    """

    def __init__(self, socket: MessageSocket, service: Service) -> None:
        self._socket, self._service = socket, service
        self._session: Resident[ResidentSession] | None = None
        self._state, self._totals, self._options = State.NEW, Totals(), service.options
        self._link: Link | None = None
        self._held, self._work = ExitStack(), Interruptible(service.active)
        self._cost = 0
        self._clock = asyncio.get_running_loop().time
        self._start = self._link_free = self._clock()

    async def serve(self) -> None:
        fatal = None
        try:
            async with self._work:
                with self._held:
                    self._held.enter_context(self._service.limits.open_streams.hold())
                    await self._answer_requests()
        except ClientGoneError:
            return
        except FatalStreamError as error:
            fatal = error.with_traceback(None)  # or a cycle would keep the last message alive
        except FoveateError as error:
            code = next(code for kind, code in _CLOSE_CODES.items() if isinstance(error, kind))
            fatal = FatalStreamError(code, status_of(error), str(error))
        except Exception:
            await self._close(FatalStreamError(1011, 500, FAILED))
            raise
        await self._close(fatal)

    async def _close(self, fatal: FatalStreamError | None) -> None:
        seconds = self._clock() - self._start
        summary = Summary.of(self._totals, self._link, seconds) if self._link else None
        await self._socket.close(fatal, summary)

    async def _answer_requests(self) -> None:
        stopping = asyncio.create_task(self._service.stopping.wait())
        self._held.callback(stopping.cancel)
        while self._state is not State.CLOSED:
            try:
                frames = await self._next_frames(stopping)
            except (*FATAL, WorkerError, ShutdownError):
                raise
            except FoveateError as error:
                if isinstance(error, BusyError) and self._state is State.NEW:
                    raise
                frames = [(wire.encode(error_message(status_of(error), str(error), False)), 0)]
            for frame, delay in frames:
                if delay:
                    self._link_free += delay
                    await self._socket.pause(self._link_free)
                await self._socket.send(frame)

    async def _next_frames(self, stopping: asyncio.Task[bool]) -> Frames:
        if self._state is State.RUNNING and not self._socket.has_message:
            return await self._answer(None, self._cost)
        interrupts = [stopping] if self._state in (State.NEW, State.IDLE) else []
        request = await self._socket.receive(interrupts)
        if request is None or (interrupts and stopping.done() and request.type != "close"):
            raise ShutdownError
        check_order(self._state, request)
        self._link_free = self._clock()  # idle time on the link cannot be used later
        if isinstance(request, Open | Advance):
            return await self._take_scene(request)
        if isinstance(request, Close):  # it need not wait for a worker
            self._state = State.CLOSED
            return []
        return await self._answer(request, self._cost)

    async def _take_scene(self, request: Open | Advance) -> Frames:
        """Reserve memory for a scene before it is decoded, and then answer."""
        service, limits = self._service, self._service.limits
        if isinstance(request, Open):
            self._options = request.amend(service.options)
        measure = partial(scene_size, request, self._options, service.settings.max_pixels)
        length = len(request.payload or b"")
        size = await service.parse(measure, length) if length else measure()
        with limits.pixels_in_flight.hold(size.decoded), ExitStack() as kept:
            if isinstance(request, Open):
                memory = memory_cost(size, self._options)
                kept.enter_context(limits.stream_pixels.hold(memory))
                self._cost = time_cost(SceneSize(0, size.kept), self._options)
            frames = await self._answer(request, max(size.decoded, self._cost))
            if isinstance(request, Open):  # it succeeded, so the memory stays reserved
                self._held.push(kept.pop_all())
            return frames

    async def _answer(self, request: Request | None, cost: int) -> Frames:
        """Have the worker answer a request, or without one take a step of the run."""
        service = self._service
        if self._session is None:
            session = ResidentSession(service.options, service.settings.max_pixels)
            self._session = self._held.enter_context(service.workers.resident(session))
        job = self._session.job(ResidentSession.answer, request)
        with (
            service.metrics.steps.labels(request.type if request else "step").time(),
            self._work.deadline(service.settings.work_timeout),
            self._socket.watching(lambda: self._work.interrupt(ClientGoneError())),
        ):
            progress = await service.workers.run(job, cost, self._session.process)
        self._state, self._link = progress.state, self._link or progress.link
        if progress.read != Totals():
            self._totals += progress.read
            await service.meter.add(progress.read)
        if progress.error:
            raise progress.error
        return progress.frames
