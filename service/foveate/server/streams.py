"""The stream's route, and who may use it."""

import secrets

from fastapi import APIRouter, WebSocket
from fastapi.security.utils import get_authorization_scheme_param

from foveate.protocol import wire
from foveate.server.connection import Connection
from foveate.server.line import Ending, Line
from foveate.server.service import Service, TheService

router = APIRouter(prefix="/v1")


@router.websocket("/stream")
async def stream(socket: WebSocket, service: TheService) -> None:
    """One session of glimpses."""
    offered = socket.scope["subprotocols"]
    await socket.accept(wire.SUBPROTOCOL if wire.SUBPROTOCOL in offered else None)
    with Line(socket, service.settings, service.bytes) as line:
        # A browser hides a failed handshake's reason from its page, so refusals come as messages.
        if not _has_key(socket, service):
            return await line.close(Ending(1008, 401, "this server needs its API key"))
        return await Connection(line, service).serve()


def _has_key(socket: WebSocket, service: Service) -> bool:
    scheme, key = get_authorization_scheme_param(socket.headers.get("authorization"))
    if service.admits(key if scheme.lower() == "bearer" else None):
        return True
    expected = wire.key_subprotocol(service.settings.api_key or "").encode()
    return any(
        secrets.compare_digest(offer.encode(), expected) for offer in socket.scope["subprotocols"]
    )
