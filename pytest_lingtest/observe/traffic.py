"""The responses that tests got, in one form for every client."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from time import perf_counter
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

if TYPE_CHECKING:
    from pytest_lingtest.secrets.redact import Redactor


class Headers(dict[str, str]):
    """By lower-case name, with repeated headers joined."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        for name, value in pairs:
            name = name.lower()
            self[name] = f"{self[name]}, {value}" if name in self else value

    def get(self, name: str, default: Any = None) -> Any:
        return dict.get(self, name.lower(), default)

    def get_list(self, name: str) -> list[str]:
        """Each of a repeated header. Some clients have joined them already, and the comma in a date is no joint."""
        return re.split(r", (?!\d\d?[ -][A-Za-z]{3})", self.get(name)) if name.lower() in self else []


@dataclass(slots=True, eq=False, repr=False)
class Received:
    """One response with its request, not redacted. It holds no client's object, so it keeps no stream open."""

    method: str
    url: str
    request_headers: Sequence[tuple[str | bytes, str | bytes]]
    request_body: bytes
    status: int
    headers: Headers
    duration_ms: float = 0
    content: bytes | None = None
    """None while the body has not been read to its end."""
    is_decoded: bool = True
    """Whether the client has undone the Content-Encoding."""
    in_process: bool = False
    over_network: bool = False
    mount: str = ""
    """The path under which an app in the process says that it is served."""
    base_url: str = ""
    """Set by a client that can reach only the API."""
    redactor: "Redactor | None" = None
    """Knows the credentials that such a client adds."""


class Sending:
    """Around a request that is under way. It is `forwarded` if its transport passed it on through a test client."""

    def __init__(self, current: "ContextVar[Sending | None]", *, in_process: bool) -> None:
        self.in_process, self.forwarded = in_process, False
        self._current, self._started = current, perf_counter()

    def __enter__(self) -> Self:
        self._outer = self._current.get()
        if self._outer and self.in_process:
            self._outer.forwarded = True
        self._current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._current.set(self._outer)  # `reset` raises if a coroutine is closed from another context

    @property
    def duration_ms(self) -> float:
        return (perf_counter() - self._started) * 1000


class _Guard:
    """A fault of ours must not fail a test. Its message is left out, since it may quote a secret."""

    def __init__(self, what: str, faults: set[str]) -> None:
        self._what, self._faults = what, faults

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        if kind is None or not issubclass(kind, Exception):
            return False
        self._faults.add(f"{self._what} could not be observed: {kind.__name__} in pytest-lingtest")
        return True


class Traffic:
    """Collects each response once. `received` is None outside a test."""

    def __init__(self, max_body_bytes: float) -> None:
        self.max_body_bytes = max_body_bytes
        self.received: list[Received] | None = None
        self.faults: set[str] = set()
        self.guarded = cache(partial(_Guard, faults=self.faults))
        self.unread: WeakKeyDictionary[Any, Received] = WeakKeyDictionary()
        # Not a context variable, since the engine may send on another thread or event loop.
        self._engine_requests: list[None] = []
        self._outer: ContextVar[Sending | None] = ContextVar("lingtest_sending", default=None)

    @property
    def is_from_a_test(self) -> bool:
        """False for what our engine sends, and for what an app sends while it answers."""
        outer = self._outer.get()
        return self.received is not None and not self._engine_requests and not (outer and outer.in_process)

    def sending(self, *, in_process: bool) -> Sending:
        return Sending(self._outer, in_process=in_process)

    @contextmanager
    def engine_sending(self) -> Iterator[None]:
        self._engine_requests.append(None)
        try:
            yield
        finally:
            self._engine_requests.pop()

    def add(self, received: Received) -> None:
        if (current := self.received) is not None:
            current.append(received)
