"""A scripted OpenAI-compatible server on loopback, for the real SDK to talk to."""

import contextlib
import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from pytest_lingtest.config.settings import Settings


@dataclass(frozen=True)
class Raw:
    """A whole HTTP response. With `hang`, none comes until the server stops."""

    status: int = 200
    body: Any = ""
    headers: dict[str, str] = field(default_factory=dict)
    hang: bool = False


def completion(content: str | None, finish_reason: str = "stop", prompt_tokens: int = 100, **message: Any) -> Raw:
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content} | message,
    }
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 20, "total_tokens": prompt_tokens + 20}
    return Raw(body={"id": "1", "object": "chat.completion", "model": "scripted", "choices": [choice], "usage": usage})


@dataclass(frozen=True)
class Received:
    path: str
    headers: dict[str, str]
    json: dict[str, Any]

    @property
    def text(self) -> str:
        return "\n".join(message["content"] for message in self.json["messages"])


class ScriptedProvider(ThreadingHTTPServer):
    """A reply is a dict, a text, a Raw, or a function from the request's JSON to one of them. The last repeats."""

    def __init__(self, replies: tuple[Any, ...]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies = list(replies)
        self.requests: list[Received] = []
        self.stopping = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.flags = ["--provider", "custom", "--provider-url", self.url, "--model", "scripted"]

    def settings(self, **overrides: Any) -> Settings:
        return Settings(**{"provider": "custom", "provider_url": self.url, "model": "scripted"} | overrides)

    def answer(self, request: Received) -> Raw:
        self.requests.append(request)
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        reply = reply(request.json) if callable(reply) else reply
        if isinstance(reply, Raw):
            return reply
        return completion(reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False))


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedProvider

    def do_POST(self) -> None:
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        raw = self.server.answer(
            Received(self.path, {name.lower(): value for name, value in self.headers.items()}, sent)
        )
        if raw.hang:
            self.server.stopping.wait()
            return
        body = (raw.body if isinstance(raw.body, str) else json.dumps(raw.body)).encode()
        kind = "text/html" if isinstance(raw.body, str) else "application/json"
        with contextlib.suppress(ConnectionError):
            self.send_response(raw.status)
            # retry-after-ms keeps the SDK's retries from slowing the tests.
            for name, value in {"Content-Type": kind, "retry-after-ms": "1", **raw.headers}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """Tests read `requests` instead."""


@contextlib.contextmanager
def scripted_provider(*replies: Any) -> Iterator[ScriptedProvider]:
    with ScriptedProvider(replies or ({},)) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.stopping.set()
            server.shutdown()
