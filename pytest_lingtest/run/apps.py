"""Transports to an ASGI or WSGI app in this process. A crash in the app is a 500, as it would be under a server."""

import inspect
import threading
from functools import reduce
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import httpx

from pytest_lingtest.errors import InputError
from pytest_lingtest.run.hooks import import_module
from pytest_lingtest.run.response import crash_response


def app_transport(reference: str, root: Path) -> httpx.BaseTransport:
    """`reference` is `module:name`, or `module:factory()`."""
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
        from pytest_lingtest.run.asgi import AsgiTransport

        return AsgiTransport(app)
    if _takes(signature, 2):
        return _WsgiTransport(app)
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
        try:
            return super().handle_request(request)
        except Exception as error:
            return crash_response(error)
