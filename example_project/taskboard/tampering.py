"""How a fault gets between a client and the service, so that the service's own code stays correct."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send


@dataclass
class Call:
    """A request. `body` is parsed JSON, or None. `memory` keeps what faults note from one request to the next."""

    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: Any
    memory: dict[Any, Any] = field(default_factory=dict)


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
    """`in_spec` says whether the spec alone shows the behaviour to be wrong. `also` names further operations."""

    operation: str
    description: str
    behaviour: Behaviour
    in_spec: bool = True
    also: tuple[str, ...] = ()

    def affects(self, method: str, path: str) -> bool:
        operations = (operation.split() for operation in (self.operation, *self.also))
        return any(method == own and compile_path(template)[0].match(path) for own, template in operations)


class Tampering:
    """ASGI middleware that applies the faults in `app.state.faults`."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._start_afresh([])

    def _start_afresh(self, active: list[Fault]) -> None:
        self._active, self._contents = active, list(active)
        self._memory: dict[Any, Any] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        active = scope["app"].state.faults if scope["type"] == "http" else []
        # The memory lasts until the list of faults is replaced or edited, or the app starts again.
        if active is not self._active or list(active) != self._contents:
            self._start_afresh(active)
        memory = self._memory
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
            Call(request.method, scope["path"], dict(request.query_params), dict(request.headers), body, memory)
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

        changed = {"method": call.method, "path": call.path, "headers": _encoded(call.headers)}
        await self.app({**scope, **changed, "query_string": urlencode(call.query).encode()}, receive, send)
        headers = {name.decode(): value.decode() for name, value in sent[0]["headers"]}
        content = b"".join(message["body"] for message in sent[1:])
        return Reply(sent[0]["status"], headers, json.loads(content) if content else b"")


def _encoded(headers: dict[str, str]) -> list[tuple[bytes, bytes]]:
    return [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers.items()]
