"""Put wrappers on the clients that a suite has imported, and take them off again."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from importlib import import_module
from inspect import unwrap
from types import ModuleType
from typing import Any

from pytest_lingtest.observe.app_clients import django_wrappers, werkzeug_wrappers
from pytest_lingtest.observe.http_clients import Wrapper, httpx_wrappers, requests_wrappers
from pytest_lingtest.observe.traffic import Traffic

_ENGINE = "pytest_lingtest.run.wire"


def _engine_wrappers(wire: Any, traffic: Traffic) -> Iterator[Wrapper]:
    """Cases and their cleanups may go through the user's client. The engine judges those itself."""

    def send(original: Any) -> Any:
        def unobserved(*args: Any, **kwargs: Any) -> Any:
            with traffic.engine_sending():
                return original(*args, **kwargs)

        return unobserved

    yield wire.Wire, "send", send


_WRAPPERS: dict[str, Callable[[Any, Traffic], Iterator[Wrapper]]] = {
    "httpx": httpx_wrappers,
    "httpx2": httpx_wrappers,
    "requests": requests_wrappers,
    "django.test.client": django_wrappers,
    "werkzeug.test": werkzeug_wrappers,
    _ENGINE: _engine_wrappers,
}
# A name in a function's code that shows it may import a client, and the module of that client.
_SIGNS = {
    "httpx": "httpx",
    "httpx2": "httpx2",
    "starlette.testclient": "httpx2",
    "fastapi.testclient": "httpx2",
    "requests": "requests",
    "django.test": "django.test.client",
    "django.test.client": "django.test.client",
    "rest_framework.test": "django.test.client",
    "werkzeug.test": "werkzeug.test",
    "test_client": "werkzeug.test",
}


class Patches:
    def __init__(self, traffic: Traffic) -> None:
        self._traffic = traffic
        self._waiting = dict(_WRAPPERS)
        self._prepared: dict[int, object] = {}
        self._applied: dict[tuple[Any, str], tuple[Any, Any]] = {}

    def apply(self) -> list[str]:
        """Patch the libraries that were imported since the last call, and name them."""
        if sys.modules.keys().isdisjoint(self._waiting):
            return []
        found = [name for name in self._waiting if isinstance(sys.modules.get(name), ModuleType)]
        for name in found:
            with self._traffic.guarded(name):
                for owner, attribute, wrap in self._waiting.pop(name)(sys.modules[name], self._traffic):
                    self._replace(owner, attribute, wrap)
        return [name for name in found if name != _ENGINE]

    def prepare_for(self, function: Any) -> None:
        """Before a test or a fixture runs. A client that it imports in its body is imported now, to be patched."""
        if id(function) not in self._prepared:
            self._prepared[id(function)] = function  # kept, so that its id is not used again
            self._import_for(function)
        self.apply()

    def _import_for(self, function: Any) -> None:
        names: tuple[str, ...] = ()
        with suppress(AttributeError, ValueError):  # it need not be a Python function
            names = unwrap(function).__code__.co_names
        for sign in _SIGNS.keys() & names:
            if _SIGNS[sign] in self._waiting:
                with suppress(Exception):  # the function will meet the same error, or does not need the library
                    import_module(_SIGNS[sign])

    def restore(self) -> None:
        for (owner, attribute), (original, wrapper) in self._applied.items():
            if vars(owner).get(attribute) is wrapper:  # else another patch is on top, and ours only passes calls on
                setattr(owner, attribute, original)
        self._applied.clear()
        self._waiting.clear()

    def _replace(self, owner: Any, attribute: str, wrap: Callable[[Any], Any]) -> None:
        if (owner, attribute) not in self._applied:  # httpx may be an alias of httpx2
            original = vars(owner)[attribute]
            wrapper = wraps(original)(wrap(original)) if callable(original) else wrap(original)
            setattr(owner, attribute, wrapper)
            self._applied[owner, attribute] = original, wrapper
