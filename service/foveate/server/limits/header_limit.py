"""A limit on the size of a request's headers. httptools has none."""

from starlette.responses import Response
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from foveate.server.problems import problem

MAX_HEADER_BYTES = 1 << 16


def head_too_large(path: str = "") -> Response:
    detail = f"the request's headers are too large: the limit is {MAX_HEADER_BYTES:,} bytes"
    return problem(path, 431, detail, {"Connection": "close"})


class HeaderLimit(HttpToolsProtocol):
    """Refuses a head or trailers that have no end. `Admission` measures a head that is whole."""

    _buffered = 0

    def data_received(self, data: bytes | memoryview) -> None:
        self._buffered += len(data)
        super().data_received(data)
        if self._buffered > MAX_HEADER_BYTES and not self.transport.is_closing():
            reply = head_too_large()
            headers = (b"%s: %s\r\n" % header for header in reply.raw_headers)
            self.transport.write(b"".join((STATUS_LINE[431], *headers, b"\r\n", reply.body)))
            self.transport.close()

    def on_headers_complete(self) -> None:
        self._buffered = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._buffered = 0
        super().on_body(body)
