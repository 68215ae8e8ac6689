"""An exception in an in-process app is the API's 500, as it would be under a server, with its traceback as the body."""

import sys
from contextlib import ExitStack
from time import monotonic
from typing import Self

import httpx

from pytest_lingtest.errors import LingtestError
from pytest_lingtest.run.response import SetupError, crash_response, is_timeout

_OTHER_LOOP = (
    "the app used something that belongs to another event loop",
    "Make the engine or pool in a fixture, give all async fixtures one asyncio loop (loop_scope), and send with "
    "an httpx.AsyncClient or --lingtest-app.",
)
# RuntimeErrors that come from the tests' set-up, by a part of their text: (the problem, the remedy).
_SETUP_FAULTS = {
    "Database access not allowed": (
        "pytest-django blocked the app's access to the database",
        'Request its db fixture in conftest.py, as in "def lingtest_client(db, client): return client", '
        "or from an autouse fixture.",
    ),
    "attached to a different loop": _OTHER_LOOP,
    "bound to a different event loop": _OTHER_LOOP,
    "must be called from async context": _OTHER_LOOP,  # trio's wording
}


class AppWatch:
    """Around one request to an app and the reading of its response. It catches what the app raises."""

    def __init__(self, request: httpx.Request) -> None:
        self._request = request
        self._raised: Exception | None = None
        self._handled: list[Exception] = []
        self._django = ExitStack()

    def __enter__(self) -> Self:
        if "django.core.handlers.base" in sys.modules:
            from pytest_lingtest.run.django_requests import django_request

            self._django.enter_context(django_request(self._request.url, self._handled.append))
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        self._django.close()
        if isinstance(error, Exception) and not self._is_ours(error):
            self._raised = error
        return self._raised is not None

    def crash_instead_of(self, response: httpx.Response | None) -> httpx.Response | None:
        """The 500 to report, if any. Raises SetupError if the tests' set-up is at fault."""
        error = self._raised or next(iter(self._handled), None)
        if error is None:
            return None
        for text, (problem, remedy) in _SETUP_FAULTS.items():
            if isinstance(error, RuntimeError) and text in str(error):
                raise SetupError(problem, remedy=remedy)
        if self._raised is None and response is not None and _is_own_answer(response):
            return None
        return crash_response(error)

    def _is_ours(self, error: Exception) -> bool:
        """An app may raise a timeout too, such as its database's."""
        is_late = is_timeout(error) and monotonic() >= self._request.extensions["deadline"].at
        return is_late or isinstance(error, LingtestError)


def _is_own_answer(response: httpx.Response) -> bool:
    """Whether the app answered its exception with more than the framework's error page. A case may check that."""
    return response.status_code != 500 or "json" in response.headers.get("content-type", "")
