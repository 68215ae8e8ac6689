"""Runs a user's `httpx.Auth`, so that what it adds is redacted and what it sends obeys our limits."""

from collections.abc import Callable, Iterator
from typing import Any

import httpx

from pytest_lingtest.errors import CaseError
from pytest_lingtest.run.request import Field
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.secrets import learn_fields
from pytest_lingtest.secrets.redact import Redactor


def run_auth_flow(
    auth: Any, request: httpx.Request, send: Callable[[httpx.Request], Response], redactor: Redactor
) -> Response:
    """Send each request that the Auth asks for; the last response is the step's."""
    plain = _fields(request)
    flow: Any = auth.sync_auth_flow(request) if hasattr(auth, "sync_auth_flow") else _signed(auth, request)
    response = None
    while True:
        try:
            request = flow.send(response.as_httpx) if response else next(flow)
        except StopIteration:
            if response is None:
                raise CaseError("the httpx.Auth sent no request") from None
            return response
        except Exception as error:
            raise CaseError(f"the httpx.Auth raised {type(error).__name__}: {error}") from None
        learn_fields(_fields(request) - plain, redactor)
        response = send(request)


def _signed(sign: Callable[[httpx.Request], httpx.Request | None], request: httpx.Request) -> Iterator[httpx.Request]:
    """The flow of a function that signs a request, as httpx accepts in place of an Auth."""
    yield sign(request) or request


def _fields(request: httpx.Request) -> set[Field]:
    headers = {Field("header", *pair) for pair in request.headers.items()}
    return headers | {Field("query", *pair) for pair in request.url.params.multi_items()}
