"""Sends our requests through the test clients of Django, Django REST Framework and Flask.

Each request goes through a copy of the client that has no cookies or default headers, and keeps none.
"""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from http.cookies import SimpleCookie
from typing import Any
from urllib.parse import parse_qsl

import httpx

from pytest_lingtest.run.client import UserClient
from pytest_lingtest.run.fields import Field

_AS_THE_CLIENTS_USER = "lingtest_as_the_clients_user"


class DjangoClient(UserClient):
    """Also DRF's `APIClient`, which has no public way to read what `credentials` and `force_authenticate` set."""

    @property
    def base_url(self) -> str:
        defaults = self.client.defaults
        host = defaults.get("HTTP_HOST") or defaults.get("SERVER_NAME", "testserver")
        return f"{defaults.get('wsgi.url_scheme', 'http')}://{host}"

    @property
    def auth(self) -> Any:
        if self._is_forced or _without_headers(self._credentials):
            return self._sign
        return {field.name: field.value for field in _headers_in(self._credentials)} or None

    def fields(self) -> list[Field]:
        client = self.client
        return [
            *_headers_in(client.defaults),
            *(Field("query", *pair) for pair in parse_qsl(client.defaults.get("QUERY_STRING", ""))),
            *(Field("cookie", name, cookie.coded_value) for name, cookie in client.cookies.items() if cookie.value),
        ]

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        environ = {_environ_name(name.decode()): value.decode("latin-1") for name, value in request.headers.raw}
        response = self._bare_copy(as_its_user=_AS_THE_CLIENTS_USER in request.extensions).generic(
            request.method,
            str(request.url),
            request.content,
            environ.get("CONTENT_TYPE", ""),
            secure=request.url.scheme == "https",
            **environ,
        )
        headers = [*response.items(), *(("Set-Cookie", cookie.OutputString()) for cookie in response.cookies.values())]
        body = _Body(response, response.close) if response.streaming else httpx.ByteStream(response.content)
        return httpx.Response(response.status_code, headers=_encoded(headers), stream=body)

    @property
    def _credentials(self) -> Mapping[str, Any]:
        return getattr(self.client, "_credentials", {})

    @property
    def _is_forced(self) -> bool:
        return any(getattr(self.client.handler, name, None) is not None for name in ("_force_user", "_force_token"))

    def _sign(self, request: httpx.Request) -> None:
        """The default identity, where that is more than headers."""
        request.extensions[_AS_THE_CLIENTS_USER] = True
        for field in _headers_in(self._credentials):
            request.headers.setdefault(field.name, field.value)

    def _bare_copy(self, *, as_its_user: bool) -> Any:
        client = copy.copy(self.client)
        client.cookies, client.defaults = SimpleCookie(), _without_headers(client.defaults)
        client._credentials = _without_headers(self._credentials) if as_its_user else {}
        if self._is_forced and not as_its_user:
            client.handler = copy.copy(client.handler)
            client.handler._force_user = client.handler._force_token = None
        return client


class FlaskClient(UserClient):
    """Also Werkzeug's `Client`, which has no public way to list its cookies."""

    @property
    def base_url(self) -> str:
        config = getattr(self.client.application, "config", {})
        return f"{config.get('PREFERRED_URL_SCHEME', 'http')}://{config.get('SERVER_NAME') or 'localhost'}"

    def fields(self) -> list[Field]:
        cookies = (self.client._cookies or {}).values()
        return [*_headers_in(self._environ), *(Field("cookie", cookie.key, cookie.value) for cookie in cookies)]

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        client, url = copy.copy(self.client), request.url
        client._cookies, client.environ_base = None, _without_headers(self._environ)
        client.preserve_context = False  # in a `with` block, it would keep our request pushed
        response = client.open(
            url.raw_path.decode().partition("?")[0],
            base_url=f"{url.scheme}://{url.netloc.decode()}",
            method=request.method,
            query_string=url.query.decode(),
            headers=[(name.decode(), value.decode("latin-1")) for name, value in request.headers.raw],
            data=request.content,
        )
        body = _Body(response.iter_encoded(), response.close)
        return httpx.Response(response.status_code, headers=_encoded(response.headers), stream=body)

    @property
    def _environ(self) -> Mapping[str, Any]:
        return getattr(self.client, "environ_base", {})


class _Body(httpx.SyncByteStream):
    def __init__(self, chunks: Iterable[bytes], close: Callable[[], object]) -> None:
        self._chunks, self._close = chunks, close

    def __iter__(self) -> Iterator[bytes]:
        yield from self._chunks

    def close(self) -> None:
        self._close()


def _headers_in(environ: Mapping[str, Any]) -> list[Field]:
    return [
        Field("header", name.removeprefix("HTTP_").replace("_", "-").title(), _as_text(value))
        for name, value in environ.items()
        if name.startswith("HTTP_")
    ]


def _as_text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _without_headers(environ: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in environ.items() if not name.startswith("HTTP_") and name != "QUERY_STRING"}


def _environ_name(header: str) -> str:
    name = header.upper().replace("-", "_")
    return name if name in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{name}"


def _encoded(headers: Iterable[tuple[str, str]]) -> list[tuple[bytes, bytes]]:
    return [(name.encode(), value.encode("latin-1", "replace")) for name, value in headers]
