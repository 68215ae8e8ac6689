"""A scriptable HTTP server on loopback.

with serve({"GET /users/*": {"id": 1}, "POST /users": Reply(201, {"id": 1})}) as server:
    ...  # use server.url, then look at server.seen or server.lines
"""

import json
import ssl
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socket import SHUT_RDWR, socket
from typing import Any
from urllib.parse import parse_qs


@dataclass(frozen=True)
class Seen:
    """A request as it arrived. `port` is the client's, which tells connections apart."""

    method: str
    target: str
    headers: Message
    body: bytes
    port: int

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def query(self) -> dict[str, list[str]]:
        return parse_qs(self.target.partition("?")[2], keep_blank_values=True)

    @property
    def json(self) -> Any:
        return json.loads(self.body)


@dataclass(frozen=True)
class Reply:
    """Bytes and text are sent as they are, None is no body, and anything else is JSON."""

    status: int = 200
    body: Any = None
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Raw:
    """Bytes for the socket, status line included; then the connection is closed. `Raw([])` just drops it."""

    chunks: Iterable[bytes]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Server"

    def __getattr__(self, name: str) -> Callable[[], None]:
        if name.startswith("do_"):
            return self._answer
        raise AttributeError(name)

    def handle(self) -> None:
        self.server.connections.append(self.connection)
        with suppress(OSError):  # clients hang up on purpose
            super().handle()

    def log_message(self, *_: Any) -> None:
        pass

    def _answer(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length") or 0))
        target = self.requestline.split()[1]
        reply = self.server.reply_to(Seen(self.command, target, self.headers, body, self.client_address[1]))
        if isinstance(reply, Raw):
            self.close_connection = True
            for chunk in reply.chunks:
                self.wfile.write(chunk)
            return
        headers = {name.lower(): value for name, value in reply.headers.items()}
        payload = reply.body.encode() if isinstance(reply.body, str) else b"" if reply.body is None else reply.body
        if not isinstance(payload, bytes):
            payload = json.dumps(payload).encode()
            headers.setdefault("content-type", "application/json")
        self.send_response(reply.status)
        for name, value in ({"content-length": str(len(payload))} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(payload)


class Server(ThreadingHTTPServer):
    """`routes` maps "METHOD /path" patterns to a Reply, a Raw, a JSON body, or a function from Seen to one of those.

    The first pattern that matches wins, `*` matches anything, and the rest is 404. Routes may be changed at any time.
    """

    request_queue_size = 128

    def __init__(self, routes: Mapping[str, Any], tls: ssl.SSLContext | None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.routes = dict(routes)
        self.seen: list[Seen] = []
        self.connections: list[socket] = []

    @property
    def lines(self) -> list[str]:
        """The requests so far, as "METHOD /target"."""
        return [f"{seen.method} {seen.target}" for seen in self.seen]

    def reply_to(self, seen: Seen) -> Reply | Raw:
        self.seen.append(seen)
        line = f"{seen.method} {seen.path}"
        route = next((route for pattern, route in self.routes.items() if fnmatchcase(line, pattern)), Reply(404))
        reply = route(seen) if callable(route) else route
        return reply if isinstance(reply, Reply | Raw) else Reply(200, reply)


def drip(start: bytes, piece: bytes) -> Iterator[bytes]:
    """Chunks for `Raw` that come slowly and never end."""
    yield start
    while True:
        time.sleep(0.01)
        yield piece


def roundrobin(*replies: Any) -> Callable[[Seen], Any]:
    """A route that gives these replies one after another, and then repeats the last."""
    waiting = list(replies)
    return lambda _: waiting.pop(0) if len(waiting) > 1 else waiting[0]


@contextmanager
def serve(
    routes: Mapping[str, Any] | Callable[[Seen], Any] | None = None, tls: ssl.SSLContext | None = None
) -> Iterator[Server]:
    """Run a server for the length of a block. A function in place of the routes answers every request."""
    with Server({"*": routes} if callable(routes) else routes or {}, tls) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
            for connection in server.connections:
                with suppress(OSError):
                    connection.shutdown(SHUT_RDWR)
