"""Chooses the transport of a request: the user's client, the app, or the network; and the event loop for it."""

from typing import TYPE_CHECKING, Any

import httpx

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.run.apps import App
from pytest_lingtest.run.client import HttpxClient, UserClient, serves_in_process

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

    from pytest_lingtest.run.loops import BorrowedLoop, OwnLoop


class Routes:
    """Shared by all views of a target. asyncio is slow to import, so only what needs a loop imports it."""

    def __init__(self, settings: Settings, default: httpx.BaseTransport, *, has_app: bool) -> None:
        self._default = default
        self._app = App(settings.app or "", settings.root) if has_app else None
        self._own: OwnLoop | None = None
        self._thread: ThreadPoolExecutor | None = None

    def adapter_for(self, client: Any, loop: "BorrowedLoop | None") -> UserClient:
        """Clients are known by their shape or their class's name, so that no framework is imported for it."""
        kinds = {f"{kind.__module__}.{kind.__name__}" for kind in type(client).__mro__}
        if "django.test.client.Client" in kinds:
            from pytest_lingtest.run.framework_clients import DjangoClient

            return DjangoClient(client)
        if "werkzeug.test.Client" in kinds:
            from pytest_lingtest.run.framework_clients import FlaskClient

            return FlaskClient(client)
        if not hasattr(client, "build_request"):
            remedy = (
                "Give an httpx.Client or AsyncClient, or the synchronous test client of Starlette, Django or Flask."
            )
            raise InputError(f"the client cannot be a {type(client).__module__}.{type(client).__name__}", remedy=remedy)
        if not is_async_client(client):
            return HttpxClient(client)
        from pytest_lingtest.run.async_client import AsyncHttpxClient

        return AsyncHttpxClient(client, loop or self._own_loop())

    def transport(self, client: UserClient | None, loop: "BorrowedLoop | None") -> httpx.BaseTransport:
        """Raises InputError if the app does not start."""
        if loop:
            loop.require_idle()
        if client is None and self._app:
            return self._app.transport((loop or self._own_loop()) if self._app.is_asgi else None)
        transport = client or self._default
        if loop is None or serves_in_process(transport) or (client and is_async_client(client.client)):
            return transport
        from concurrent.futures import ThreadPoolExecutor

        from pytest_lingtest.run.loops import BesideLoop

        self._thread = self._thread or ThreadPoolExecutor(1, "lingtest-send")
        return BesideLoop(transport, loop, self._thread)

    def start_app(self, client: UserClient | None = None) -> None:
        """On a loop of our own, and now. Raises InputError if it does not start.

        A user's client may rely on the app's lifespan, unless it runs one itself or cannot have the same app.
        """
        runs_a_lifespan = client and getattr(client.client, "portal", None)  # Starlette's, inside its `with`
        if self._app and not (runs_a_lifespan or (client and self._app.is_from_a_factory)):
            self.transport(None, None)

    def release(self, loop: "BorrowedLoop") -> None:
        """End the app's lifespan on a loop that is about to be closed."""
        if self._app:
            self._app.stop(loop)

    def close(self) -> None:
        if self._app:
            self._app.close()
        if self._own:
            self._own.close()
        if self._thread:
            self._thread.shutdown(wait=False)

    def _own_loop(self) -> "OwnLoop":
        if self._own is None:
            from pytest_lingtest.run.loops import OwnLoop

            self._own = OwnLoop()
        return self._own


def is_async_client(client: Any) -> bool:
    return hasattr(client, "aclose")
