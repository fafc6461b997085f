"""A bound on a request's head, all of which httptools would keep however long it grew."""

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from foveate.server.problems import problem_at

MAX_HEADER_BYTES = 1 << 16


class HeaderLimit(HttpToolsProtocol):
    """Counts what has come since the parser last gave anything up, so trailers are bound too."""

    _kept = 0

    def data_received(self, data: bytes | memoryview) -> None:
        self._kept += len(data)
        super().data_received(data)
        if self._kept > MAX_HEADER_BYTES and not self.transport.is_closing():
            detail = f"the request's headers are too large: the limit is {MAX_HEADER_BYTES:,} bytes"
            reply = problem_at("", 431, detail, {"Connection": "close"})
            headers = (b"%s: %s\r\n" % header for header in reply.raw_headers)
            self.transport.write(b"".join((STATUS_LINE[431], *headers, b"\r\n", reply.body)))
            self.transport.close()

    def on_headers_complete(self) -> None:
        self._kept = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._kept = 0
        super().on_body(body)
