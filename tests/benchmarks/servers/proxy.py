"""A TCP proxy that records each request's method, target and status, and changes no byte."""

import contextlib
import re
import select
import socket
import socketserver
import threading
from collections.abc import Iterator
from dataclasses import dataclass

REQUEST_LINE = re.compile(rb"([A-Z]+) (/\S*)")
STATUS_LINE = re.compile(rb"HTTP/1\.[01] ([2-5]\d\d)")


@dataclass
class Request:
    method: str
    target: str
    status: int = 0  # stays 0 if there is no response


class CountingProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, upstream_port: int) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.upstream_port = upstream_port
        self.origin = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests: list[Request] = []


@contextlib.contextmanager
def counting_proxy(upstream_port: int) -> Iterator[CountingProxy]:
    with CountingProxy(upstream_port) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


class _Relay(socketserver.BaseRequestHandler):
    """One connection. The client does not pipeline, so a request line or status line always starts a chunk."""

    def handle(self) -> None:
        address = ("127.0.0.1", self.server.upstream_port)
        with contextlib.suppress(OSError), socket.create_connection(address) as upstream:
            for side in (self.request, upstream):
                side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._relay(self.request, upstream)

    def _relay(self, client: socket.socket, upstream: socket.socket) -> None:
        pending = None
        while True:
            source = select.select([upstream, client], [], [])[0][0]
            if not (chunk := source.recv(65536)):
                return
            if source is client and not pending and (line := REQUEST_LINE.match(chunk)):
                pending = Request(line[1].decode(), line[2].decode("latin-1"))
                self.server.requests.append(pending)
            elif source is upstream and pending and (line := STATUS_LINE.match(chunk)):
                pending.status = int(line[1])
                pending = None
            (upstream if source is client else client).sendall(chunk)
