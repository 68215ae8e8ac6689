"""A loopback server that does as little as it can, so that its time hides nobody's."""

import asyncio
import json
import threading

USER = {"id": 1, "name": "Ann", "email": "ann@example.com", "roles": ["admin", "editor"]}
DELAY = 0.05


def _reply(value: object) -> bytes:
    body = json.dumps(value).encode()
    return b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)


class _Answerer(asyncio.Protocol):
    """A user under /fast/, the same after a delay under /slow/, and an empty list anywhere else."""

    user, nothing = _reply(USER), _reply([])

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        if data.startswith(b"GET /slow/"):
            asyncio.get_running_loop().call_later(DELAY, self.transport.write, self.user)
        else:
            self.transport.write(self.user if data.startswith(b"GET /fast/") else self.nothing)


def start_server() -> str:
    """The URL of a server that lasts as long as this process."""
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(loop.create_server(_Answerer, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
