"""The client of the tests. It is configured by the environment:

LINGTEST_BASE_URL      where the API is
LINGTEST_HEADER        headers for every request, as NAME:VALUE, one a line
LINGTEST_HEADER_NAME   the credentials of the identity NAME, in the same form
LINGTEST_TIMEOUT       seconds to wait (10)
LINGTEST_ALLOW_WRITES  1 to send writes to a host that is not loopback
LINGTEST_READ_ONLY     1 to skip the tests that write
"""

import base64
import json
import os
import re
import secrets
import string
import time
import uuid
import warnings
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime
from functools import partialmethod
from typing import Any
from urllib.parse import parse_qsl, quote

import httpx
import pytest

from pytest_lingtest.run.encoding import encode_fields, encode_multipart, encode_text

Field = tuple[str, str, str]  # "header", "query" or "cookie"; a name; a value

READS = ("GET", "HEAD", "OPTIONS", "TRACE", "QUERY")
METHOD_OVERRIDE = re.compile(r"(?i)x-http-method(-override)?|x-method-override|_method")
LOOPBACK = re.compile(r"(.+\.)?localhost\.?|127(\.\d+){3}|::1?|0\.0\.0\.0")
CREDENTIAL = re.compile(r"auth|(?<!idempotency-)key|token|secret|session|cookie|jwt")
STATE_REFUSALS = (400, 403, 409, 412, 422, 423)
INVALID = "lingtest-invalid-credential"


def env(name: str) -> str:
    if not os.environ.get(name):
        raise RuntimeError(f"the environment variable {name} is not set")
    return os.environ[name]


def unique() -> str:
    rest = (secrets.choice(string.ascii_lowercase + string.digits) for _ in range(11))
    return secrets.choice(string.ascii_lowercase) + "".join(rest)


def new_uuid() -> str:
    return str(uuid.uuid4())


def random_digits(length: int) -> str:
    return "".join(secrets.choice(string.digits) for _ in range(length))


def random_number(length: int) -> int:
    return secrets.choice(range(10 ** (length - 1), 10**length))


def random_lower(length: int) -> str:
    return "".join(secrets.choice(string.ascii_lowercase) for _ in range(length))


def random_upper(length: int) -> str:
    return random_lower(length).upper()


def random_date(millennium: int) -> str:
    """A Tuesday, Wednesday or Thursday that nobody is likely to have booked."""
    year, week = 1000 * millennium + secrets.randbelow(1000), 2 + secrets.randbelow(50)
    return str(date.fromisocalendar(year, week, 2 + secrets.randbelow(3)))


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def text(value: Any) -> str:
    """A string unchanged, and any other value as JSON."""
    return value if isinstance(value, str) else compact(value)


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def segment(value: Any) -> str:
    """A value as one percent-encoded path segment."""
    if value in (None, "", ".", ".."):
        raise RuntimeError(f"{value!r} in a path would name something else")
    return quote(text(value), safe="", errors="replace")


def basic(username: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


class Api:
    """Requests are independent: no cookie is kept, and no redirect is followed."""

    def __init__(
        self,
        identities: Mapping[str, Callable[["Api", Any], list[Field]]],
        variables: Mapping[str, Any],
        default: str,
    ) -> None:
        self.base_url = env("LINGTEST_BASE_URL").rstrip("/")
        self.client = httpx.Client(timeout=float(os.getenv("LINGTEST_TIMEOUT") or 10))
        self._identities, self._default = identities, default
        self._variables = variables
        self._logins: dict[str, tuple[float, list[Field]]] = {}
        self._last_deleted: tuple[str, str | bool | None] | None = None
        self._undoing = False

    def request(self, method: str, path: str, **keys: Any) -> httpx.Response:
        """Takes what `send` does. `auth` names an identity, "invalid" or False.

        A `public` operation gets LINGTEST_HEADER, and nobody is logged in for it.
        Invalid credentials have the form of those of the identity that they are `like`.
        """
        auth, like = self._named(keys.pop("auth", None)), keys.pop("like", None)
        if keys.pop("writes", False) or _is_write(method, path, keys):
            self._require_write_permission()
            is_deleted = method == "DELETE" and (path, auth) == self._last_deleted
            if self._undoing and is_deleted:
                return httpx.Response(204)  # the API may have reused its id
        if keys.pop("public", False):
            return self.send(method, path, _headers_in("LINGTEST_HEADER"), **keys)
        response = self.send(method, path, self._fields(auth, like), **keys)
        name = self._default if auth is None else str(auth)
        logged_in_at = self._logins.get(name, (time.monotonic(),))[0]
        if response.status_code == 401 and time.monotonic() - logged_in_at > 30:
            del self._logins[name]
            response = self.send(method, path, self._fields(auth), **keys)
        if method not in READS and not self._undoing:
            gone = method == "DELETE" and response.status_code in (200, 204)
            others = {*keys, *keys.get("headers", ())} - {"headers", "Accept"}
            self._last_deleted = (path, auth) if gone and not others else None
        return response

    get = partialmethod(request, "GET")
    post = partialmethod(request, "POST")
    put = partialmethod(request, "PUT")
    patch = partialmethod(request, "PATCH")
    delete = partialmethod(request, "DELETE")

    def log_in(self, method: str, place: str, **keys: Any) -> httpx.Response:
        """A request for a token, at a path or a whole URL."""
        fields = self._fields(False) if place.startswith("/") else []
        response = self.send(method, place, fields, **keys)
        if response.is_error:
            raise RuntimeError(f"cannot log in: {place} gave {response.status_code}")
        return response

    def send(
        self, method: str, place: str, fields: list[Field], **keys: Any
    ) -> httpx.Response:
        """Takes params, headers, cookies, content_type, and one kind of body."""
        if re.search(r"/(\.|%2e){1,2}(/|$)", place.partition("?")[0], re.IGNORECASE):
            raise RuntimeError(f"{place} would leave the base URL")
        url = self.base_url + place if place.startswith("/") else place
        params, cookies = dict(keys.get("params", {})), dict(keys.get("cookies", {}))
        headers = httpx.Headers(encoding="utf-8")
        for name, value in keys.get("headers", {}).items():
            headers[name] = text(value).strip()
        for location, name, value in fields:
            holder = {"header": headers, "query": params, "cookie": cookies}[location]
            if location != "query" or name not in dict(_query_of(url)):
                holder.setdefault(name, value)
        if query := encode_fields(params):
            url += ("&" if "?" in url else "?") + query
        if cookies:
            own = re.findall(r"[^;\s][^;]*", headers.get("Cookie", ""))
            by_name: dict[str, str] = {}
            for pair in (*own, *map(_cookie, cookies.items())):
                by_name.setdefault(pair.partition("=")[0], pair.strip())
            headers["Cookie"] = "; ".join(by_name.values())
        declared = keys.get("content_type") or headers.get("Content-Type")
        content_type, content = _body(keys, declared)
        if content_type:
            headers["Content-Type"] = content_type
        headers.setdefault("Accept", "*/*")
        headers.setdefault("User-Agent", "pytest-lingtest")
        request = httpx.Request(method, url, headers=headers, content=content or None)
        return self.client.send(request)

    def undo(
        self,
        made: httpx.Response,
        send: Callable[[], httpx.Response],
        when: bool = True,
        if_refused: Callable[[], httpx.Response] | None = None,
    ) -> None:
        """Remove what a request may have made. A failure here is only a warning."""
        is_refused = made.is_client_error and "accepted" not in made.extensions
        if is_refused or not when:  # a task that failed may still have made it
            return
        self._undoing = True
        try:
            status = send().status_code
            is_refused = made.is_success and status in STATE_REFUSALS
            if is_refused and if_refused and if_refused().is_success:
                status = send().status_code
            problem = "" if status // 100 == 2 or status in (404, 410) else str(status)
        except (httpx.HTTPError, RuntimeError, TypeError) as error:
            problem = str(error) if made.is_success else ""
        finally:
            self._undoing = False
        if problem:
            origin = f"{made.request.method} {made.request.url.path}"
            with warnings.catch_warnings(action="always"):
                warnings.warn(f"could not undo {origin}: {problem}", stacklevel=2)

    def _require_write_permission(self) -> None:
        if _is_on("LINGTEST_READ_ONLY"):
            pytest.skip("it writes, and this run is read-only")
        host = httpx.URL(self.base_url).host
        if not LOOPBACK.fullmatch(host) and not _is_on("LINGTEST_ALLOW_WRITES"):
            choice = "set LINGTEST_ALLOW_WRITES=1 or LINGTEST_READ_ONLY=1"
            raise RuntimeError(f"this would write to {host}; {choice}")

    def _named(self, auth: str | bool | None) -> str | bool | None:
        """None if a request names nobody, or names a default that has no login."""
        is_default = auth in ("default", self._default)
        return None if is_default and auth not in self._identities else auth

    def _fields(self, auth: str | bool | None, like: str | None = None) -> list[Field]:
        given = _headers_in("LINGTEST_HEADER")
        own = [field for field in given if CREDENTIAL.search(field[1].lower())]
        plain = [field for field in given if field not in own]
        if auth is None:
            return given if own else self._credentials(self._default) + plain
        if not isinstance(auth, str):
            return plain
        if auth == "invalid":
            forms = own + self._credentials(like) if like and self._named(like) else own
            forms = forms or self._credentials(self._default)
            forms = forms or [("header", "Authorization", "Bearer x")]
            return [*map(_invalidated, forms), *plain]
        return self._credentials(auth) + plain

    def _credentials(self, name: str) -> list[Field]:
        variable = "LINGTEST_HEADER_" + re.sub(r"\W", "_", name).upper()
        if name != "default" and name not in self._identities:
            env(variable)
        if variable in os.environ or name not in self._identities:
            return _headers_in(variable)
        if name not in self._logins:
            fields = self._identities[name](self, self._variables)
            self._logins[name] = time.monotonic(), fields
        return self._logins[name][1]


def _is_write(method: str, path: str, keys: Mapping[str, Any]) -> bool:
    """Many frameworks let a header or a parameter turn a GET into another method."""
    pairs = _query_of(path) + [
        (name, item)
        for place in ("headers", "params")
        for name, value in keys.get(place, {}).items()
        for item in _each(value)
    ]
    overrides = [value for name, value in pairs if METHOD_OVERRIDE.fullmatch(name)]
    return any(str(one).strip().upper() not in READS for one in (method, *overrides))


def _query_of(url: str) -> list[tuple[str, str]]:
    return parse_qsl(url.partition("?")[2], keep_blank_values=True)


def _is_on(variable: str) -> bool:
    return os.getenv(variable, "").lower() in ("1", "true", "yes", "on")


def _headers_in(variable: str) -> list[Field]:
    pairs = [line.partition(":") for line in os.getenv(variable, "").splitlines()]
    return [("header", name.strip(), rest.strip()) for name, _, rest in pairs if name]


def _invalidated(field: Field) -> Field:
    location, name, value = field
    if name.lower() == "cookie":
        return location, name, re.sub("=[^;]*", f"={INVALID}", value)
    if value.lower().startswith("basic "):
        return location, name, basic(INVALID, INVALID)
    return location, name, re.sub("^([A-Za-z]+ )?.+", rf"\1{INVALID}", value)


def _each(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _cookie(pair: tuple[str, Any]) -> str:
    return "=".join(quote(text(side), "!#$%&'()*+,/:<=>?@[]^`{|}\"") for side in pair)


def _body(keys: Mapping[str, Any], declared: str | None) -> tuple[str | None, bytes]:
    if "json" in keys:
        content = compact(keys["json"]).encode(errors="backslashreplace")
        return declared or "application/json", content
    if "data" in keys:
        content = encode_fields(keys["data"]).encode()
        return declared or "application/x-www-form-urlencoded", content
    if "files" in keys:
        return encode_multipart(keys["files"], declared or "multipart/form-data")
    if isinstance(keys.get("content"), bytes):
        return declared or "application/octet-stream", keys["content"]
    if "content" in keys:
        content = encode_text(keys["content"], declared)
        return declared or "text/plain; charset=utf-8", content
    return declared, b""
