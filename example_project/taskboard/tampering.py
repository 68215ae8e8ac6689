"""How a fault gets between a client and the service, so that the service's own code stays correct."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send


@dataclass
class Call:
    """A request. `body` is parsed JSON, or None."""

    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: Any


@dataclass
class Reply:
    """A response. `body` is parsed JSON, or bytes to send as they are."""

    status: int
    headers: dict[str, str]
    body: Any


Serve = Callable[[Call], Awaitable[Reply]]
Behaviour = Callable[[Call, Serve], Awaitable[Reply]]


@dataclass(frozen=True)
class Fault:
    """`in_spec` says whether the spec alone shows the behaviour to be wrong."""

    operation: str
    description: str
    behaviour: Behaviour
    in_spec: bool = True

    def affects(self, method: str, path: str) -> bool:
        own_method, template = self.operation.split()
        return method == own_method and compile_path(template)[0].match(path) is not None


class Tampering:
    """ASGI middleware that applies the faults in `app.state.faults`."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        active = scope["app"].state.faults if scope["type"] == "http" else []
        faults = [fault for fault in active if fault.affects(scope["method"], scope["path"])]
        if not faults:
            await self.app(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            body = await request.json()
        except ValueError:
            body = None
        serve: Serve = partial(self._serve, scope)
        for fault in faults:
            serve = partial(fault.behaviour, serve=serve)
        reply = await serve(
            Call(request.method, scope["path"], dict(request.query_params), dict(request.headers), body)
        )
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        headers = reply.headers | ({"content-length": str(len(content))} if content else {})
        await send({"type": "http.response.start", "status": reply.status, "headers": _encoded(headers)})
        await send({"type": "http.response.body", "body": content})

    async def _serve(self, scope: Scope, call: Call) -> Reply:
        sent: list[Message] = []

        async def receive() -> Message:
            return {"type": "http.request", "body": b"" if call.body is None else json.dumps(call.body).encode()}

        async def send(message: Message) -> None:
            sent.append(message)

        changed = {"method": call.method, "headers": _encoded(call.headers)}
        await self.app({**scope, **changed, "query_string": urlencode(call.query).encode()}, receive, send)
        headers = {name.decode(): value.decode() for name, value in sent[0]["headers"]}
        content = b"".join(message["body"] for message in sent[1:])
        return Reply(sent[0]["status"], headers, json.loads(content) if content else b"")


def _encoded(headers: dict[str, str]) -> list[tuple[bytes, bytes]]:
    return [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers.items()]
