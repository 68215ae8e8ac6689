"""A stand-in for a Docker engine, on a Unix socket.

It answers the SDK's calls as the Engine API describes them, and records them. A container's command really runs,
under bubblewrap, so the stand-in shows that our calls and streams are right and says nothing of Docker's isolation.
"""

import json
import re
import socket
import socketserver
import struct
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qs, unquote

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.sandbox.bubblewrap import Bubblewrap


class Container:
    def __init__(self, config):
        self.config = config
        self.started = threading.Event()
        self.stack = ExitStack()
        self.channel = None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_GET(self):
        path, _, query = self.path.partition("?")
        self.query = {name: values[0] for name, values in parse_qs(query).items()}
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        line = f"{self.command} {re.sub(r'^/v[0-9.]+/', '/', unquote(path))}"
        for pattern, answer in _ROUTES.items():
            if found := re.fullmatch(pattern, line):
                self.server.calls.append(answer.__name__)
                if answer.__name__ in self.server.failing:
                    return self.reply(500, {"message": "the engine is out of order"})
                return answer(self, *found.groups())
        return self.reply(404, {"message": "page not found"})

    do_POST = do_DELETE = do_GET

    def reply(self, status, value=None):
        body = b"" if value is None else json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def version(self):
        self.reply(200, {"ApiVersion": "1.47"})

    def info(self):
        self.reply(200, self.server.info)

    def prune(self):
        self.reply(200, {"ContainersDeleted": None})

    def list_containers(self):
        self.reply(200, [{"Names": [f"/{name}"]} for name in list(self.server.containers)])

    def inspect_image(self, name):
        if name in self.server.images:
            self.reply(200, {"Id": "sha256:abc123"})
        else:
            self.reply(404, {"message": f"No such image: {name}"})

    def build(self):
        """Streams `build_events`. A None among them drops the connection."""
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in self.server.build_events:
            if event is None:
                self.close_connection = True
                return
            line = json.dumps(event).encode()
            self.wfile.write(b"%x\r\n%b\r\n" % (len(line), line))
        self.server.images[self.query["t"]] = self.body
        self.wfile.write(b"0\r\n\r\n")

    def create(self):
        self.server.created.append(json.loads(self.body))
        self.server.containers[self.query["name"]] = Container(json.loads(self.body))
        self.reply(201, {"Id": self.query["name"], "Warnings": self.server.warnings})

    def attach(self, name):
        container = self.server.containers[name]
        self.close_connection = True
        self.wfile.write(b"HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n")
        container.started.wait(30)
        if container.channel:
            threading.Thread(target=self.feed, args=(container.channel,), daemon=True).start()
            with suppress(OSError, ValueError):
                for chunk in container.channel.output:
                    self.wfile.write(struct.pack(">BxxxL", 1, len(chunk)) + chunk)
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)

    def feed(self, channel):
        with suppress(OSError, ValueError):
            while data := self.connection.recv(65536):
                channel.send(data)

    def start(self, name):
        container = self.server.containers[name]
        container.channel = container.stack.enter_context(Bubblewrap().start(container.config["Cmd"][1:], Settings()))
        container.started.set()
        self.reply(204)

    def remove(self, name):
        container = self.server.containers.get(name)
        if container is None:
            return self.reply(404, {"message": f"No such container: {name}"})
        if container.channel and self.query.get("force") != "True":
            return self.reply(409, {"message": "cannot remove a running container"})
        container.started.set()
        container.stack.close()
        self.server.containers.pop(name, None)
        return self.reply(204)


_ROUTES = {
    "GET /version": _Handler.version,
    "GET /info": _Handler.info,
    "GET /containers/json": _Handler.list_containers,
    "POST /containers/prune": _Handler.prune,
    "GET /images/(.+)/json": _Handler.inspect_image,
    "POST /build": _Handler.build,
    "POST /containers/create": _Handler.create,
    "POST /containers/([^/]+)/attach": _Handler.attach,
    "POST /containers/([^/]+)/start": _Handler.start,
    "DELETE /containers/([^/]+)": _Handler.remove,
}


def eventually(condition):
    """Whether it comes true, for what an engine or another process does in the background."""
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@contextmanager
def stand_in_engine():
    """Gives the server: `host` is for DOCKER_HOST, and calls named in `failing` are answered 500."""
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are too long for a socket's name
        path = Path(folder, "engine.sock")
        with socketserver.ThreadingUnixStreamServer(str(path), _Handler) as engine:
            engine.daemon_threads = True
            engine.host = f"unix://{path}"
            engine.info = {"OSType": "linux", "CgroupDriver": "systemd"}
            engine.info |= dict.fromkeys(("MemoryLimit", "PidsLimit", "CpuCfsQuota"), True)
            engine.build_events, engine.warnings = [{"stream": "Successfully built abc123"}], []
            engine.calls, engine.created, engine.failing = [], [], set()
            engine.images, engine.containers = {}, {}
            threading.Thread(target=engine.serve_forever, args=(0.01,), daemon=True).start()
            try:
                yield engine
            finally:
                engine.shutdown()
                for container in list(engine.containers.values()):
                    container.stack.close()
