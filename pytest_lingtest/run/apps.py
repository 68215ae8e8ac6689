"""The ASGI or WSGI app that the `app` setting names, and transports to it."""

import inspect
import threading
from functools import partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import httpx

from pytest_lingtest.errors import InputError
from pytest_lingtest.run.hooks import import_module

if TYPE_CHECKING:
    from pytest_lingtest.run.loops import Loop


class App:
    """`reference` is `module:name`, or `module:factory()`. It is loaded when it is first needed.

    An ASGI app has a lifespan on each loop that it uses.
    """

    def __init__(self, reference: str, root: Path) -> None:
        self.is_from_a_factory = reference.endswith("()")
        self._load = partial(load_app, reference, root)
        self._loaded: tuple[Any, bool] | InputError | None = None
        self._started: dict[Loop | None, httpx.BaseTransport | InputError] = {}

    @property
    def is_asgi(self) -> bool:
        return self._get()[1]

    def _get(self) -> tuple[Any, bool]:
        """An app that failed to load is not loaded again for each case."""
        if self._loaded is None:
            try:
                self._loaded = self._load()
            except InputError as error:
                self._loaded = error
        if isinstance(self._loaded, InputError):
            raise self._loaded.with_traceback(None)
        return self._loaded

    def transport(self, loop: "Loop | None") -> httpx.BaseTransport:
        """`loop` is None for a WSGI app. An app that failed to start is not started again for each case."""
        if loop not in self._started:
            self._started[loop] = self._start(loop)
        if isinstance(started := self._started[loop], InputError):
            raise started.with_traceback(None)
        return started

    def stop(self, loop: "Loop | None") -> None:
        if isinstance(started := self._started.pop(loop, None), httpx.BaseTransport):
            started.close()

    def close(self) -> None:
        for loop in list(self._started):
            self.stop(loop)

    def _start(self, loop: "Loop | None") -> httpx.BaseTransport | InputError:
        app, _ = self._get()
        if loop is None:
            return _WsgiTransport(app)
        from pytest_lingtest.run.asgi import AsgiTransport

        try:
            return AsgiTransport(app, loop)
        except InputError as error:
            return error


def load_app(reference: str, root: Path) -> tuple[Any, bool]:
    """The app, and whether it is an ASGI one."""
    module, _, name = reference.rpartition(":")
    if not module or not name:
        raise InputError(f"the app {reference!r} is not MODULE:NAME", remedy="Write it as main:app.")
    imported = import_module(module, root, "app")
    try:
        app: Any = reduce(getattr, name.removesuffix("()").split("."), imported)
        app = app() if name.endswith("()") else app
        signature = inspect.signature(app)
    except Exception as error:
        raise InputError(f"{reference} is not an app ({type(error).__name__}: {error})") from None
    if _takes(signature, 3) and (not _takes(signature, 2) or _is_async(app)):
        return app, True
    if _takes(signature, 2):
        return app, False
    raise InputError(f"{reference} is not an ASGI or WSGI app", remedy=f"If it makes one, write {reference}().")


def _takes(signature: inspect.Signature, count: int) -> bool:
    try:
        signature.bind(*range(count))
    except TypeError:
        return False
    return True


def _is_async(app: Any) -> bool:
    return inspect.iscoroutinefunction(app) or inspect.iscoroutinefunction(type(app).__call__)


class _WsgiTransport(httpx.WSGITransport):
    """Runs in the caller's thread, where a test's database transaction is."""

    def __init__(self, app: Any) -> None:
        def with_server_environ(environ: dict[str, Any], start_response: Any) -> Any:
            target = self._current.target.decode()
            environ["PATH_INFO"] = unquote(target.partition("?")[0], "latin-1")
            environ.update({"RAW_URI": target, "REQUEST_URI": target})
            return app(environ, start_response)

        super().__init__(with_server_environ, raise_app_exceptions=False)
        self._current = threading.local()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        self._current.target = request.url.raw_path
        return super().handle_request(request)
