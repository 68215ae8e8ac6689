"""Chooses the credentials of a request: from code, runtime headers, identities or a plugin."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, Literal

import httpx

from pytest_lingtest.cases.placeholders import Placeholder
from pytest_lingtest.config.identities import Credential
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import CaseError, InputError
from pytest_lingtest.run.auth.schemes import carry, choose, invalid_credentials, invalid_like
from pytest_lingtest.run.auth.token_types import authorization
from pytest_lingtest.run.auth.tokens import Token, TokenCache, TokenFetcher, basic
from pytest_lingtest.run.expansion import environment_variable, expand, expand_text, fresh_value, variable
from pytest_lingtest.run.fields import Field
from pytest_lingtest.run.hooks import Hooks
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.secrets import learn_fields
from pytest_lingtest.secrets.redact import Redactor, looks_sensitive
from pytest_lingtest.spec.model import Operation, SecurityScheme
from pytest_lingtest.text.wording import suggestion

StepAuth = str | Literal[False] | None

_DRY_RUN_TOKEN = "not-fetched-in-a-dry-run"


def sender(settings: Settings, named: StepAuth, operation: Operation | None, maker: str | None = None) -> StepAuth:
    """Who sends a request: whom its step names, or else its operation's pin, or else the `maker` of its thing.

    None is the default identity. Of several pins, one without `*` wins, and then the longest.
    """
    if named is not None:
        return named
    pins = settings.identity_for
    fitting = [pin for pin in pins if pin_fits(pin, operation.key, operation.operation_id)] if operation else ()
    return pins[max(fitting, key=lambda pin: ("*" not in pin, len(pin)))] if fitting else maker


def pin_fits(pin: str, key: str, operation_id: str | None) -> bool:
    """Whether a key of `identity_for` is for an operation. Only `*` is a wildcard, since a path may hold the others."""
    pattern = pin.replace("[", "[[]").replace("?", "[?]")
    return any(name and fnmatchcase(name, pattern) for name in (key, operation_id))


@dataclass(repr=False)
class Authentication:
    """`fields` go into a request, highest priority first; `flow` is what httpx takes as `auth`; `cached` may expire."""

    fields: list[Field] = field(default_factory=list)
    flow: Any = None
    cached: list[tuple[TokenCache, Token]] = field(default_factory=list)

    @property
    def is_in_doubt(self) -> bool:
        return any(cache.is_in_doubt for cache, _ in self.cached)

    def record_status(self, status: int) -> bool:
        """Report the response's status to each token cache. True if the request should be retried with new tokens."""
        return any([cache.record_status(token, status) for cache, token in self.cached])  # noqa: C419  (no short circuit)


@dataclass(frozen=True, repr=False)
class Authenticator:
    """The credentials of one view of a target. `given` came from code, and `token_caches` is shared by all views."""

    settings: Settings
    hooks: Hooks
    redactor: Redactor
    token_caches: dict[tuple[object, ...], TokenCache]
    base_url: str
    variables: Mapping[str, Any]
    given: Any
    send: Callable[[str, str, dict[str, str], bytes], Response]
    is_local: bool = False
    _filled: dict[Credential, Credential] = field(default_factory=dict)

    def authenticate(
        self,
        identity: StepAuth,
        runtime: list[Field],
        operation: Operation | None,
        schemes: Mapping[str, SecurityScheme],
        maker: str | None = None,
    ) -> Authentication:
        """`runtime` is what every request would carry. Its credentials belong to the default identity alone."""
        self.check_pins()
        identity = sender(self.settings, identity, operation, maker)
        if identity is None or self._is_the_default(identity):
            auth = self._from_code(self.given) if self.given is not None else Authentication()
            auth.fields += runtime
            # Some frameworks write `security: []` everywhere, in a spec that knows nothing of their credentials.
            is_public = identity is None and operation is not None and operation.public and bool(schemes)
            if self.given is None and not is_public:
                self._add_identity(auth, self.settings.identity, operation, schemes, needed=False)
            return auth
        runtime_credentials = [one for one in runtime if self._is_credential(one, schemes)]
        auth = Authentication()
        if identity == "invalid":
            forms = [*(self._from_code(self.given).fields if self.given is not None else ()), *runtime_credentials]
            usual = sender(self.settings, None, operation) or self.settings.identity
            credentials = self.settings.identities.get(usual, ())
            forms += [carry(*match, "x") for match in choose(credentials, operation, schemes)]
            auth.fields = [invalid_like(form) for form in forms] or invalid_credentials(operation, schemes)
        elif identity:
            self._add_identity(auth, identity, operation, schemes, needed=True)
        auth.fields += [one for one in runtime if one not in runtime_credentials]
        return auth

    def check_pins(self) -> None:
        """All of them, before any request: a wrong name that only a cleanup met would leave things behind."""
        for pin, name in self.settings.identity_for.items():
            if not (name in self.settings.identities or self._is_the_default(name) or self.hooks.has("auth")):
                raise InputError(
                    f'no identity is called "{name}"', where=f'identity_for."{pin}"', remedy=self._remedy(name)
                )

    def _is_the_default(self, name: StepAuth) -> bool:
        """Whether a name that has no credentials of its own stands for those of a step without `auth`."""
        return name in ("default", self.settings.identity) and name not in self.settings.identities

    def _remedy(self, name: str) -> str:
        return suggestion(name, self.settings.identities) or f"Add [identities.{name}] to lingtest.toml."

    def _is_credential(self, given: Field, schemes: Mapping[str, SecurityScheme]) -> bool:
        name = given.name.lower()
        if given.location == "cookie" or looks_sensitive(name) or name in map(str.lower, self.settings.redact):
            return True
        if any(word in name for word in ("auth", "key", "token", "secret", "session")):
            return name != "idempotency-key"
        return any((scheme.location, scheme.parameter.lower()) == (given.location, name) for scheme in schemes.values())

    def _add_identity(
        self,
        auth: Authentication,
        name: str,
        operation: Operation | None,
        schemes: Mapping[str, SecurityScheme],
        *,
        needed: bool,
    ) -> None:
        if name in self.settings.identities:
            for credential, scheme in choose(self.settings.identities[name], operation, schemes):
                self._add_credential(auth, name, credential, scheme)
            return
        plugins = self.hooks.implementations("auth")
        from_hook = (
            self._cached_token(auth, (name, *plugins), lambda _: self._ask_hook(name)).value if plugins else None
        )
        if from_hook is not None:
            auth.fields += from_hook.fields
            auth.flow = from_hook.flow
        elif needed or name != "default":
            raise CaseError(f'no identity is called "{name}"', remedy=self._remedy(name))

    def _add_credential(
        self, auth: Authentication, name: str, written: Credential, scheme: SecurityScheme | None
    ) -> None:
        place = carry(written, scheme, "")
        if any((one.location, one.name.lower()) == (place.location, place.name.lower()) for one in auth.fields):
            return  # a source of higher priority has set this field, so there is no need to log in
        if written not in self._filled:
            self._filled[written] = self._fill(written)
        credential = self._filled[written]
        if credential.type in ("bearer", "api_key", "basic"):
            token = Token(credential.token or credential.key or credential.password)
        elif self.settings.dry_run:
            token = Token(_DRY_RUN_TOKEN)
        else:
            key = (name, repr(vars(written)), repr(self.variables) if "${var." in repr(vars(written)) else "")
            fetch = TokenFetcher(name, credential, self.send, self.redactor)
            is_foreign = credential.type == "oauth2" and not credential.token_url.startswith(("/", self.base_url))
            token = self._cached_token(auth, key, fetch, is_foreign=is_foreign)
        sent = carry(credential, scheme, token.value, token.type)
        self.redactor.add(token.value, sent.name)
        learn_fields([sent], self.redactor)
        auth.fields.append(sent)

    def _cached_token(
        self,
        auth: Authentication,
        key: tuple[object, ...],
        fetch: Callable[[Token | None], Token],
        *,
        is_foreign: bool = False,
    ) -> Token:
        """`is_foreign` says that another server than the API gives the token."""
        cache = self.token_caches.setdefault(
            (self.base_url, *key), TokenCache(is_local=self.is_local and not is_foreign)
        )
        token = cache.current(fetch)
        if token.value is not None:
            auth.cached.append((cache, token))
        return token

    def _fill(self, credential: Credential) -> Credential:
        def lookup(placeholder: Placeholder) -> Any:
            if placeholder.owner == "env":
                return environment_variable(placeholder.name).strip("\r\n")
            if placeholder.owner == "var":
                return variable(placeholder.name, self.variables)
            if placeholder.owner is None:
                return fresh_value(placeholder.name)
            raise CaseError(f"an identity cannot use {placeholder}", remedy="It may use ${env.NAME} and ${var.NAME}.")

        keys: dict[str, Any] = {
            key: expand_text(value, lookup) for key, value in vars(credential).items() if isinstance(value, str)
        }
        keys |= {key: expand(getattr(credential, key), lookup) for key in ("body", "form", "headers")}
        keys["command"] = tuple(expand_text(word, lookup) for word in credential.command)
        filled = replace(credential, **keys)
        self.redactor.add(filled.password, "password")
        self.redactor.add(filled.client_secret, "client_secret")
        return filled

    def _ask_hook(self, name: str) -> Token:
        if self.settings.dry_run:  # the hook may log in
            return Token(None if name == "default" else self._from_code(_DRY_RUN_TOKEN))
        given = self.hooks.call("auth", identity=name, base_url=self.base_url)
        return Token(None if given is None else self._from_code(given))

    def _from_code(self, given: Any) -> Authentication:
        if hasattr(given, "sync_auth_flow") or callable(given):
            _require_sync_flow(given)
            return Authentication(flow=given)
        if isinstance(given, str):
            given = {"Authorization": authorization(given.strip())}
        elif isinstance(given, tuple | list) and len(given) == 2:
            given = {"Authorization": basic(*given)}
        if not isinstance(given, Mapping):
            remedy = "Give a token, a (username, password) pair, a mapping of headers, or an httpx.Auth."
            raise CaseError(f"credentials cannot be of type {type(given).__name__}", remedy=remedy)
        fields = [Field("header", str(name), str(value)) for name, value in given.items()]
        learn_fields(fields, self.redactor)
        return Authentication(fields)


def _require_sync_flow(auth: Any) -> None:
    """httpx's base class would send the request without credentials."""
    own = {name for kind in type(auth).__mro__ if not kind.__module__.startswith("httpx") for name in vars(kind)}
    if "async_auth_flow" in own and not own & {"auth_flow", "sync_auth_flow"}:
        remedy = "Give it an auth_flow, or return the token from an async lingtest_auth fixture."
        raise CaseError(f"{type(auth).__name__} has only an async_auth_flow", remedy=remedy)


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
