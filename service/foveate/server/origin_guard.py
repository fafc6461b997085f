"""Which web pages may use the service, over HTTP and streams alike.

A browser lets any page send requests to any address, loopback included. Two headers, which a page
cannot forge, show such a request:

- `Origin` names the page's site. A browser sends it with every POST and every stream. A GET may
  have only `Sec-Fetch-Site`, which says whether the page is the server's own.
- `Host` shows DNS rebinding. There a site points its own name at this server, so its page counts
  as the server's own. So the server answers only to names that strangers cannot control.
"""

import ipaddress
import re
import socket
from fnmatch import fnmatchcase

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from foveate.protocol.documents import GLIMPSES_HEADER, PIXELS_HEADER, WARNING_HEADER
from foveate.server.problems import problem
from foveate.server.settings import Settings, listed
from foveate.tasks.inference_protocol import JSON_LENGTH

_EXPOSED = (PIXELS_HEADER, GLIMPSES_HEADER, WARNING_HEADER, JSON_LENGTH, "Retry-After")
_CLUSTER_SUFFIXES = (".internal", ".svc", ".cluster.local")


def install(app: FastAPI, settings: Settings) -> None:
    if "*" not in settings.allowed_origins:
        app.add_middleware(OriginGuard, settings)
    if settings.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.allowed_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],  # the site is trusted, and clients add headers of their own
            expose_headers=_EXPOSED,
        )


class OriginGuard:
    """Middleware that answers 403 to a page of a site that the operator did not name."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._origins = settings.allowed_origins
        machine = socket.gethostname()
        hosts = [
            *("localhost", "*.localhost", settings.host),
            *(machine, f"{machine.partition('.')[0]}.local"),
            *(origin.partition("://")[2] for origin in self._origins if origin != "null"),
            *listed(settings.allowed_hosts),
        ]
        # A page gains nothing by rebinding if it also needs the key.
        self._hosts = ["*"] if settings.api_key else [_name(host) for host in hosts]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and (cause := self._refusal(scope)):
            await problem(scope["path"], 403, cause)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        origin, host = headers.get("origin", "").lower(), headers.get("host", "").lower()
        if origin in self._origins:
            return None
        foreign = origin.partition("://")[2] != host if origin else _is_embedded_elsewhere(headers)
        if foreign:
            return "pages of another site may not use this server; the setting `origins` lets them"

        name = _name(host)
        if not origin:
            if scope.get("method") not in ("GET", "HEAD"):
                return None  # a browser would have sent `Origin`
            # Probes and Prometheus use these names. Public DNS does not hold them, but a stranger
            # on the same network can answer for them, so they do not serve a browser.
            is_local = "." not in name or name.endswith(_CLUSTER_SUFFIXES)
            if is_local and not _is_browser(headers):
                return None
        if _is_address(name) or any(fnmatchcase(name, known) for known in self._hosts):
            return None
        return f"{name!r:.100} is not a name of this server; the setting `allowed_hosts` adds it"


def _is_browser(headers: Headers) -> bool:
    """A page can change `Accept-Language`, but not remove it.

    Node.js sends it too. Unlike a browser, it sends `Sec-Fetch-Mode` without `Sec-Fetch-Site`.
    """
    is_node = "sec-fetch-mode" in headers and "sec-fetch-site" not in headers
    return "accept-language" in headers and not is_node


def _is_embedded_elsewhere(headers: Headers) -> bool:
    """Whether another site loads this as an image, a script or a frame. A link may be followed."""
    elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    return elsewhere and headers.get("sec-fetch-dest") != "document"


def _name(host: str) -> str:
    return re.sub(r":\d+$", "", host).removesuffix(".").lower()


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return False
    return True
