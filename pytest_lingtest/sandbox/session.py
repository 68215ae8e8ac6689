"""One sandbox from start to end: send it a test file, serve its requests, and destroy it."""

import base64
import contextlib
import json
import random
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib import resources
from typing import Any, Protocol

from pydantic import ValidationError

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import SandboxError
from pytest_lingtest.sandbox.gateway import Gateway
from pytest_lingtest.sandbox.messages import MESSAGE, End, Event, Output, Request

MB = 1024 * 1024
FILE_NAME = "test_sandboxed.py"

_MAX_BODY = 32 * MB
_MAX_LINE = 2 * _MAX_BODY
_MAX_EVENT_BYTES = 32 * MB
_GRACE_S = 5
_SPARE_UIDS = range(61184, 65520)  # systemd sets these aside for short-lived users, so no account has one


@dataclass(frozen=True)
class Channel:
    """The standard streams of a running sandbox. `kill` may be called from any thread, and ends `output`."""

    output: Iterator[bytes]
    send: Callable[[bytes], None]
    kill: Callable[[], None]


class Backend(Protocol):
    """The constructor raises SandboxError, with a remedy, if the back end cannot work on this machine."""

    name: str
    counted_by_cgroup: bool

    def start(self, arguments: Sequence[str], caps: Settings) -> AbstractContextManager[Channel]:
        """Run Python as process 1, with no network and only /tmp to write to. Leaving the context destroys it."""


def run_isolated(code: str, backend: Backend, caps: Settings, gateway: Gateway) -> tuple[End, str]:
    """Run the text of a test file with pytest: how it ended, and its output. The sandbox is gone afterwards."""
    output = bytearray()
    overdue = threading.Event()
    with backend.start(["-S", "-c", _program("supervisor.py")], caps) as channel:

        def stop() -> None:
            overdue.set()
            channel.kill()

        # The supervisor keeps the deadline itself; this one holds even if the supervisor does not.
        timer = threading.Timer(caps.sandbox_time + _GRACE_S, stop)
        timer.daemon = True
        timer.start()
        try:
            _send(channel, _job(code, backend, caps, gateway.base_path))
            end = _serve(channel, gateway, output, caps.sandbox_output_mb * MB)
        finally:
            timer.cancel()
    text = output.decode(errors="replace")
    if end is None and not overdue.is_set():
        raise SandboxError(f"the {backend.name} sandbox ended without a result: {text[-500:].strip() or 'no output'}")
    return end or End(cap="time"), text


def _program(name: str) -> str:
    return resources.files("pytest_lingtest.sandbox").joinpath("inside", name).read_text("utf-8")


def _job(code: str, backend: Backend, caps: Settings, base_path: str) -> dict[str, Any]:
    options = ["-p", "lingtest_reporter", "-p", "no:cacheprovider", "-qq", "--tb=short", "--capture=no", "--no-summary"]
    return {
        "files": {FILE_NAME: code, "lingtest_reporter.py": _program("reporter.py")},
        "arguments": ["-B", "-u", "-X", "utf8", "-m", "pytest", *options, FILE_NAME],
        # Each of malloc's arenas reserves 64 MB of address space, which the cap on memory would count.
        "environment": {"HOME": "/tmp", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "MALLOC_ARENA_MAX": "1"},
        "base_path": base_path,
        "max_body": _MAX_BODY,
        "time": caps.sandbox_time,
        "cpu": caps.sandbox_cpu,
        "memory_mb": caps.sandbox_memory_mb,
        "disk_mb": caps.sandbox_disk_mb,
        "processes": caps.sandbox_processes,
        "counted_by_cgroup": backend.counted_by_cgroup,
        "spare_uid": random.SystemRandom().choice(_SPARE_UIDS),
    }


def _serve(channel: Channel, gateway: Gateway, output: bytearray, max_output: int) -> End | None:
    event_bytes = 0
    for line in _lines(channel.output):
        try:
            message = MESSAGE.validate_json(line)
        except ValidationError:  # an error message from bubblewrap, or from Python when it cannot start
            output += line + b"\n"
        else:
            match message:
                case End():
                    return message
                case Output():
                    output += message.data
                case Event():
                    event_bytes += len(line)
                    gateway.note(message)
                case Request():
                    reply = gateway.forward(message)
                    body = base64.b64encode(reply.body).decode()
                    _send(channel, {"status": reply.status, "headers": reply.headers, "body": body})
        if len(output) > max_output or event_bytes > _MAX_EVENT_BYTES:
            del output[max_output:]
            return End(cap="output")
    return None


def _send(channel: Channel, message: dict[str, Any]) -> None:
    with contextlib.suppress(OSError):  # the sandbox has ended, and what is left to read says why
        channel.send(json.dumps(message).encode() + b"\n")


def _lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    pending = bytearray()
    for chunk in chunks:
        pending += chunk
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            yield from map(bytes, lines)
        if len(pending) > _MAX_LINE:
            break
    if pending:
        yield bytes(pending)
