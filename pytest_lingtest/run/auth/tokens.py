"""Credentials that must be fetched: by OAuth2, a login request or a command. Each is kept until it expires."""

import base64
import json
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic, time
from typing import Any
from urllib.parse import quote

import httpx

from pytest_lingtest.config.identities import Credential
from pytest_lingtest.errors import CaseError
from pytest_lingtest.run.checks.jsonpath import captured
from pytest_lingtest.run.encoding import encode_fields
from pytest_lingtest.run.expansion import as_text
from pytest_lingtest.run.response import Response
from pytest_lingtest.secrets.redact import Redactor
from pytest_lingtest.text.record import ABSENT

_RENEW_EARLY_S = 30.0
_LOGIN_PAUSE_S = 60.0
_OUTAGES_BEFORE_PAUSE = 3
_AS_FOR_A_LOST_USER = (401, 403, 404)
_FORM = {"Content-Type": "application/x-www-form-urlencoded"}


class LoginUnavailable(CaseError):
    """The endpoint did not judge the credentials: it was busy, broken or out of reach."""


@dataclass(frozen=True, repr=False)
class Token:
    """`type` is the `token_type` that came with it, whatever the server wrote there."""

    value: Any
    lifetime: float | None = None
    refresh: str | None = None
    type: object = None


class TokenCache:
    """Holds one token for all threads, and fetches the next when it expires or gets a 401.

    `is_local` says that an API on this machine gave it, so it may be gone when a fixture resets the database.
    """

    def __init__(self, *, is_local: bool = False) -> None:
        self.is_local = is_local
        self._lock = threading.Lock()
        self._token: Token | None = None
        self._login_error: str | None = None
        self._fetched_at = self._valid_until = float("-inf")
        self._has_worked = False
        self._outages = 0
        self.is_in_doubt = False
        self._refusal: int | None = None  # what a token in doubt got, while the request is sent again
        self._was_lost: bool | None = None
        self._has_worked_in_doubt = False

    def doubt(self) -> None:
        """A fixture may reset the database. If a token was lost that way before, the next request logs in afresh.

        The doubts end once a kept token has worked, and a new one has been refused just as a kept one was.
        """
        self.is_in_doubt = not (self._has_worked_in_doubt and self._was_lost is False)
        if self._was_lost or self._login_error:
            self._token, self._valid_until, self.is_in_doubt = None, float("-inf"), False

    def current(self, fetch: Callable[[Token | None], Token]) -> Token:
        with self._lock:
            if monotonic() >= self._valid_until:
                self._renew(fetch)
            if self._login_error or self._token is None:
                raise CaseError(self._login_error or "there is no token")
            return self._token

    def record_status(self, token: Token, status: int) -> bool:
        """Record the status that a request with this token got. True if it should be retried with a new token."""
        with self._lock:
            if token is not self._token:
                return status == 401
            if self.is_in_doubt and status in _AS_FOR_A_LOST_USER:
                self._refusal, self._valid_until = status, float("-inf")
                return True
            if self._refusal:
                self._was_lost, self._refusal = status != self._refusal, None
            self._has_worked_in_doubt |= self.is_in_doubt and status < 300
            if status != 401:
                self._has_worked = True
            elif self._has_worked or monotonic() - self._fetched_at > _LOGIN_PAUSE_S:
                self._valid_until = float("-inf")
                return True
            return False

    def _renew(self, fetch: Callable[[Token | None], Token]) -> None:
        self._fetched_at, self._has_worked, self._login_error = monotonic(), False, None
        self.is_in_doubt = False
        try:
            self._token = fetch(self._token)
        except CaseError as error:
            self._login_error, self._valid_until = str(error), monotonic() + self._pause_after(error)
            return
        self._outages = 0
        lifetime = self._token.lifetime or _lifetime_of_jwt(self._token.value)
        usable_for = lifetime - min(_RENEW_EARLY_S, lifetime / 10) if lifetime else float("inf")
        self._valid_until = self._fetched_at + usable_for

    def _pause_after(self, error: CaseError) -> float:
        """A wrong password tried once for each case would lock the account. An outage may be over by the next case."""
        if not isinstance(error, LoginUnavailable):
            return _LOGIN_PAUSE_S
        self._outages += 1
        beyond = self._outages - _OUTAGES_BEFORE_PAUSE
        return 0 if beyond < 0 else min(2.0 ** min(beyond, 16), _LOGIN_PAUSE_S)


@dataclass(frozen=True)
class TokenFetcher:
    """`send` takes a method, a URL or a path under the base URL, headers and a body."""

    identity: str
    credential: Credential
    send: Callable[[str, str, dict[str, str], bytes], Response]
    redactor: Redactor

    def __call__(self, previous: Token | None) -> Token:
        if self.credential.type == "oauth2":
            token = self._oauth2(previous)
        else:
            token = self._login() if self.credential.type == "login" else self._command()
        self.redactor.add(token.value, "token" if self.identity == "default" else f"{self.identity}_token")
        self.redactor.add(token.refresh or "", "refresh_token")
        return token

    def _oauth2(self, previous: Token | None) -> Token:
        credential = self.credential
        if previous and previous.refresh:
            with suppress(CaseError):
                return self._grant({"grant_type": "refresh_token", "refresh_token": previous.refresh}, previous.refresh)
        grant = {"grant_type": "client_credentials"}
        if credential.username:
            grant = {"grant_type": "password", "username": credential.username, "password": credential.password}
        scope = {"scope": credential.scope} if credential.scope else {}
        return self._grant(grant | scope | dict(credential.form or {}))

    def _grant(self, form: dict[str, Any], refresh: str | None = None) -> Token:
        credential, headers = self.credential, {"Accept": "application/json", **_FORM}
        if credential.client_secret and credential.client_auth == "basic":
            # RFC 6749, 2.3.1: each half is form-encoded first. Not every server reads + as a space, and all read %20.
            headers["Authorization"] = basic(quote(credential.client_id, ""), quote(credential.client_secret, ""))
            self.redactor.add(headers["Authorization"], "client_secret")
        else:
            secret = {"client_secret": credential.client_secret} if credential.client_secret else {}
            form = form | {"client_id": credential.client_id} | secret
        response = self.send("POST", credential.token_url, headers, encode_fields(form).encode())
        value = self._token_in(response, "$.access_token")
        refresh = as_text(response.json.get("refresh_token") or refresh or "") or None
        return Token(value, _expires_in(response), refresh, self._type_in(response))

    def _login(self) -> Token:
        credential = self.credential
        self.redactor.learn([credential.body, credential.form, credential.headers])
        default, content = {}, b""
        if credential.form is not None:
            default, content = _FORM, encode_fields(credential.form).encode()
        elif credential.body is not None:
            default, content = {"Content-Type": "application/json"}, json.dumps(credential.body, default=str).encode()
        headers = httpx.Headers(default)
        headers.update({name: as_text(value) for name, value in (credential.headers or {}).items()})
        response = self.send(credential.method.upper(), credential.path, dict(headers), content)
        value = self._token_in(response, credential.capture)
        return Token(value, credential.expires_in or _expires_in(response), type=self._type_in(response))

    def _type_in(self, response: Response) -> object:
        source = token_type_source(self.credential)
        return captured(source, response) if source else None

    def _token_in(self, response: Response, source: str) -> str:
        if source.startswith("cookie:"):
            from http.cookies import SimpleCookie  # few logins need it

            jars = [SimpleCookie(line.partition(";")[0]) for line in response.headers.get_list("set-cookie")]
            name = source.removeprefix("cookie:").strip()
            value = next((jar[name].coded_value for jar in jars if name in jar), ABSENT)
        else:
            value = captured(source, response)
        if response.status < 400 and value not in (ABSENT, None, ""):
            return as_text(value)
        request_line = f"{response.request.method} {response.request.url.path}"
        if response.status < 300:  # the body is not shown: the token is probably in it, under another name
            keys = f"; it has {', '.join(response.json)}" if isinstance(response.json, dict) else ""
            raise self._error(f"the answer to {request_line} has nothing at {source}{keys}")
        detail = " ".join(self.redactor.text(response.text[:100_000]).split())[:200]
        answer = f"{request_line} was answered {response.status} {detail}".strip()
        if response.status in (408, 429) or response.status >= 500:
            raise LoginUnavailable(f"cannot log in as {self.identity}: {answer}")
        raise self._error(answer)

    def _command(self) -> Token:
        from pytest_lingtest.run.auth.commands import TokenCommandError, printed_token

        try:
            return Token(printed_token(self.credential.command), self.credential.expires_in)
        except TokenCommandError as error:
            self.redactor.add(error.printed)
            raise self._error(str(error)) from None

    def _error(self, problem: str) -> CaseError:
        return CaseError(f"cannot log in as {self.identity}: {problem}", remedy=f"Check [identities.{self.identity}].")


def token_type_source(credential: Credential) -> str | None:
    """The JSONPath of the `token_type` beside a token that comes in a JSON object."""
    capture = "$.access_token" if credential.type == "oauth2" else credential.capture
    found = re.fullmatch(r"""(\$.*)(\.\w+|\['[^']*'\]|\["[^"]*"\])""", capture)
    return f"{found[1]}.token_type" if found else None


def basic(username: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


def _expires_in(response: Response) -> float | None:
    try:
        return float(response.json["expires_in"])
    except (TypeError, KeyError, ValueError):
        return None


def _lifetime_of_jwt(value: Any) -> float | None:
    try:
        claims = json.loads(base64.urlsafe_b64decode(value.split(".")[1] + "=="))
        left = float(claims["exp"]) - time()
    except (AttributeError, LookupError, TypeError, ValueError):
        return None
    return left if left > 0 else None  # already expired means a wrong clock, so wait for a 401
