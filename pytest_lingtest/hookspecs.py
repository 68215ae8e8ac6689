"""The hooks that a plugin may implement, in a conftest.py, a module of the `plugins` setting, or an entry point.

pytest imports this module at start-up, so it loads nothing but pluggy.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from pathlib import Path

    import httpx

    from pytest_lingtest.artifacts.report import RunReport

# pytest's own project name, so that `@pytest.hookimpl` orders these hooks under the CLI too.
hookspec = pluggy.HookspecMarker("pytest")


@hookspec(firstresult=True)
def pytest_lingtest_parse_spec(path: Path) -> Mapping[str, Any] | None:
    """Read an API description in a format of your own. Return an OpenAPI document, or None if the file is not yours."""


@hookspec(firstresult=True)
def pytest_lingtest_parse_document(path: Path) -> str | None:
    """Read a requirements document in a format of your own. Return its text, or None if the file is not yours."""


@hookspec(firstresult=True)
def pytest_lingtest_check(
    name: str, args: Any, response: httpx.Response, getfixturevalue: Callable[[str], Any]
) -> bool | str | None:
    """Judge the assertion `{"check": name, "args": args}`.

    Return True if it holds, False or a message if it does not, and None if the name is not yours.
    `getfixturevalue` gives a pytest fixture by its name. Outside pytest, calling it skips the case.
    """


@hookspec(firstresult=True)
def pytest_lingtest_auth(identity: str, base_url: str) -> Any:
    """Give the credentials of an identity that the configuration does not define, or None if it is not yours.

    Return a bearer token, a (username, password) pair, a mapping of headers, or an `httpx.Auth`.
    It is asked once a process, and again when credentials that worked are answered 401.
    """


@hookspec
def pytest_lingtest_before_request(request: httpx.Request) -> None:
    """Change a request in place, after credentials are added. It must stay on the base URL's origin."""


@hookspec
def pytest_lingtest_after_response(request: httpx.Request, response: httpx.Response) -> None:
    """See a response, not redacted, before it is judged."""


@hookspec
def pytest_lingtest_report(report: RunReport) -> None:
    """Receive the redacted report once, when a run ends."""
