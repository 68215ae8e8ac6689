"""The API under test: where it is, what requests carry, and what may be sent to it."""

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import httpx

from pytest_lingtest.cases.steps import READ_METHODS, ExpectedStatus, status_matches
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import CaseError, InputError, LingtestError, SafetyError
from pytest_lingtest.http.address import Address, parse_address, token_url
from pytest_lingtest.http.transport import NetworkTransport
from pytest_lingtest.run.auth.authenticator import Authentication, Authenticator, StepAuth, run_auth_flow
from pytest_lingtest.run.auth.tokens import LoginUnavailable, TokenCache
from pytest_lingtest.run.client import TargetClient, TargetTransport, UserClient, serves_in_process
from pytest_lingtest.run.fields import Field
from pytest_lingtest.run.hooks import Hooks
from pytest_lingtest.run.journal import Journal
from pytest_lingtest.run.pace import max_retries, retry_wait
from pytest_lingtest.run.request import Request
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.routes import Routes
from pytest_lingtest.run.secrets import LogMask, learn_fields, redactor_for, runtime_headers
from pytest_lingtest.run.wire import NoResponse, Stopped, Wire
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import Operation

if TYPE_CHECKING:
    from pytest_lingtest.run.loops import BorrowedLoop

_IN_PROCESS_URL = "http://localhost"
_DEFAULT_HEADERS = [
    Field("header", "Accept", "*/*"),
    Field("header", "Accept-Encoding", "gzip, deflate"),
    Field("header", "User-Agent", "pytest-lingtest"),
]


@dataclass(frozen=True, slots=True)
class SendOptions:
    """What sending needs to know beyond the bytes. A status that is `expected` is never a reason to try again."""

    auth: StepAuth = None
    operation: Operation | None = None
    spec: Spec | None = None
    expected: ExpectedStatus = "2XX"
    cleanup: bool = False
    whole_stream: bool = False
    maker: str | None = None
    """For a proof or a cleanup, the identity that made the thing."""
    prepares: bool = False
    """Whether it makes a resource."""


class Target:
    """Safe to share between threads. `process` is this process's index among those that share the rate limit.

    Without `start_app`, an app is loaded and started at its first request, on the loop of the view that sends it.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        hooks: Any = None,
        transport: httpx.BaseTransport | None = None,
        process: tuple[int, int] = (0, 1),
        start_app: bool = True,
    ) -> None:
        _check_numbers(settings)
        self.settings, self.hooks, self.redactor = settings, Hooks(hooks), redactor_for(settings)
        self.wire = Wire(settings, process)
        self.journal = Journal(settings)
        self.variables: Mapping[str, Any] = settings.variables
        self.is_rolled_back = False  # whether a test's teardown is known to remove what this view makes
        self.stalled_queues: set[str] = set()  # those whose last task did not end in time
        self._headers = runtime_headers(settings)
        self._token_caches: dict[tuple[object, ...], TokenCache] = {}
        self._network = NetworkTransport(settings)
        self._address: Address | None = None
        self._auth: Any = None
        self._send_through: Callable[[Request, SendOptions], Response] | None = None
        self._client: UserClient | None = None
        self._defaults_from: UserClient | None = None  # the client whose headers, cookies and auth are added
        self._loop: BorrowedLoop | None = None
        self._in_process = bool(settings.app and transport is None) or serves_in_process(transport)
        self._set_address(settings.base_url or (_IN_PROCESS_URL if self._in_process else None))
        # Last, since an app that has started must be shut down.
        self.routes = Routes(settings, transport or self._network, has_app=bool(settings.app and transport is None))
        if start_app:
            try:
                self.start_app()
            except InputError:
                self.routes.close()
                raise
        self._log_mask = LogMask(self.redactor)

    def using(
        self,
        base_url: str | None = None,
        client: Any = None,
        auth: Any = None,
        variables: Mapping[str, Any] | None = None,
        loop: "BorrowedLoop | None" = None,
    ) -> Self:
        """A view with these overrides. It shares connections, tokens, rate limit and secrets; do not close it.

        `loop` is the event loop for an async client or an ASGI app, and runs while any other request waits.
        """
        view = copy.copy(self)
        view.__dict__.pop("_authenticator", None)
        view._loop = loop or self._loop
        if client is not None:
            view._defaults_from = adapter = self.routes.adapter_for(client, view._loop)
            if not isinstance(client, TargetClient):
                view._client, view._in_process = adapter, adapter.in_process
            base_url = base_url or self.base_url or adapter.base_url or None
            base_url = base_url or (_IN_PROCESS_URL if view._in_process else None)
        view._set_address(base_url)
        if auth is not None:
            view._auth = auth
        if variables:
            view.variables = {**self.variables, **variables}
            self.redactor.learn(variables)
        return view

    def start_app(self) -> None:
        """Now, if this view needs the app. Raises InputError if it does not start."""
        self.routes.start_app(self._client)

    def through(self, send: Callable[[Request, SendOptions], Response]) -> Self:
        """A view that hands each request to `send`, which may send it with this target."""
        view = copy.copy(self)
        view._send_through = send
        return view

    def _set_address(self, base_url: str | None) -> None:
        if base_url:
            self._address = parse_address(str(base_url), () if self._in_process else tuple(self.settings.allow_hosts))
            self.redactor.add(self._address.userinfo[1] if self._address.userinfo else "", "password")

    def __repr__(self) -> str:
        return f"<Target {self.base_url}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._network.close()
        self.journal.close()
        self._log_mask.remove()
        self.routes.close()

    def forget_tokens(self) -> None:
        """Log in afresh to an API on this machine, whose database may have lost the user or the token."""
        for key in [key for key, cache in self._token_caches.items() if cache.is_local]:
            del self._token_caches[key]

    def doubt_tokens(self) -> None:
        """The same, but only once that API refuses a request."""
        for cache in self._token_caches.values():
            if cache.is_local:
                cache.doubt()

    def stop(self) -> None:
        """From any thread: send nothing more but cleanups."""
        self.wire.stopping.set()
        self._network.abort_reads()

    @property
    def base_url(self) -> str:
        return self._address.text if self._address else ""

    @property
    def address(self) -> Address:
        if self._address is None:
            remedy = "Give --base-url (in pytest, --lingtest-base-url), or set LINGTEST_BASE_URL or base_url."
            raise InputError("there is no base URL to send requests to", remedy=remedy)
        return self._address

    @property
    def is_in_process(self) -> bool:
        return self._in_process

    def earlier_leftovers(self) -> list[str]:
        """A warning, if runs that have ended left something on this server."""
        return [] if self._in_process else self.journal.earlier_leftovers(self.redactor.text(self.base_url))

    @property
    def sent(self) -> int:
        return self.wire.sent

    @property
    def down(self) -> str | None:
        """Once the server has stopped answering, the one message that says so."""
        return self.wire.down.get(self._address.url.netloc) if self.wire.down and self._address else None

    @property
    def given_up(self) -> bool:
        """Whether a further request got no response after the server was found to be down."""
        return self.down is not None and self.wire.is_failing(self.address.url.netloc)

    @property
    def context(self) -> tuple[Any, ...]:
        """Equal for views that would make the same resources."""
        extras = (self._defaults_from.fields(), self._defaults_from.auth) if self._defaults_from else ([], None)
        plugins = self.hooks.implementations("auth"), self.hooks.implementations("before_request")
        return self._address, self._client and self._client.client, extras, plugins, self._auth, self.variables

    @property
    def _is_local(self) -> bool:
        return self._in_process or (self._address is not None and self._address.is_loopback)

    @property
    def may_write(self) -> bool:
        return not self.settings.read_only and (self._is_local or self.settings.allows_writes_to(self.base_url))

    def refuse_writes(self, what: str) -> None:
        """Raise SafetyError, naming `what`, unless writes are allowed."""
        if self.settings.read_only:
            raise SafetyError(f"{what} would write, and this run is read-only")
        if not self.may_write:
            remedy = (
                "Choose --allow-writes or --read-only (in pytest, --lingtest-allow-writes or --lingtest-read-only)."
            )
            raise SafetyError(f"{what} would write to {self.address.url.host}, which is not loopback", remedy=remedy)

    def check_identity_pins(self) -> None:
        """Raise InputError if `identity_for` names an identity that nothing provides."""
        self._authenticator.check_pins()

    def send(self, request: Request, options: SendOptions = SendOptions()) -> Response:
        """Send with credentials, hooks and retries. Raises CaseError, or SafetyError if a rule forbids it."""
        if self._send_through:
            return self._send_through(request, options)
        if request.writes:
            self.refuse_writes(f"{request.method} {self.redactor.text(request.path)}")
        if self.settings.dry_run:
            raise SafetyError("nothing is sent in a dry run")
        return self._with_retries(partial(self._send_authenticated, request, options), options, writes=request.writes)

    def _with_retries(self, send: Callable[[], Response], options: SendOptions, *, writes: bool) -> Response:
        retries, allowed = 0, self.settings.retries
        while True:
            try:
                response = send()
            except NoResponse as error:
                error.retries = retries
                safe_to_retry = not error.reached or (not writes and error.status is None)
                if retries >= allowed or not safe_to_retry or error.request.url.netloc in self.wire.down:
                    raise
                wait = retry_wait(self.settings.backoff, retries, None)
            else:
                response.retries += retries
                again = retries < max_retries(
                    response, allowed, writes=writes, cleanup=options.cleanup, prepares=options.prepares
                )
                again = again and not status_matches(options.expected, response.status)
                if (wait := retry_wait(self.settings.backoff, retries, response) if again else None) is None:
                    return response
            self.wire.pause(wait or 0, cleanup=options.cleanup)
            retries += 1

    def client(self) -> httpx.Client:
        """An ordinary client for hand-written tests, with this view's credentials and rules. Closing it is optional."""
        return TargetClient(TargetTransport(self.base_url, self.send, self.redactor))

    def has_credentials(self, options: SendOptions) -> bool:
        """Whether a request carries more than it would with `"auth": false`."""
        given, bare = self._authenticate(options), self._authenticate(replace(options, auth=False))
        return given.flow is not None or given.fields != bare.fields

    def preview(self, request: Request, options: SendOptions) -> httpx.Request:
        """What `send` would put on the wire, before hooks."""
        return self._outgoing(request, self._authenticate(options).fields)

    def _send_authenticated(self, request: Request, options: SendOptions) -> Response:
        auth = self._authenticate(options)
        response = self._send_with(request, auth, options)
        refusal_expected = response.status == 401 and status_matches(options.expected, 401)
        if auth.cached and (auth.is_in_doubt or not refusal_expected) and auth.record_status(response.status):
            auth = self._authenticate(options)
            response = self._send_with(request, auth, options)
            auth.record_status(response.status)
        return response

    def _authenticate(self, options: SendOptions) -> Authentication:
        schemes = options.spec.security_schemes if options.spec else {}
        runtime = self._runtime_fields()
        return self._authenticator.authenticate(options.auth, runtime, options.operation, schemes, options.maker)

    def _runtime_fields(self) -> list[Field]:
        if self._defaults_from is None:
            return self._headers
        learn_fields(fields := self._defaults_from.fields(), self.redactor)
        return self._headers + fields

    @cached_property
    def _authenticator(self) -> Authenticator:
        given = self._auth if self._auth is not None else (self._defaults_from and self._defaults_from.auth)
        given = given if given is not None else self.address.userinfo
        shared = (self.settings, self.hooks, self.redactor, self._token_caches)
        return Authenticator(*shared, self.base_url, self.variables, given, self._log_in, self._is_local)

    def _log_in(self, method: str, place: str, headers: dict[str, str], content: bytes) -> Response:
        """`place` is a path under the base URL, or a token URL."""
        request = Request(method, place, headers, content)
        if place.startswith("/"):
            return self._request_token(self._outgoing(request, self._authenticate(SendOptions(auth=False)).fields))
        headers = request.with_defaults(_DEFAULT_HEADERS).headers
        return self._request_token(httpx.Request(method, token_url(place), headers=headers, content=content))

    def _request_token(self, request: httpx.Request) -> Response:
        """It does not count as a write, and is sent even after a stop, since cleanups need a token."""
        if down := self.wire.down.get(request.url.netloc):
            raise CaseError(f"cannot log in: {down}")
        transport = self._transport() if self.address.holds(request.url) else self._network
        options = SendOptions(cleanup=self.wire.stopping.is_set())
        send = partial(self.wire.send, request, transport, cleanup=options.cleanup)
        try:
            return self._with_retries(send, options, writes=False)
        except Stopped:  # while it waited to try again
            return self._request_token(request)
        except NoResponse as error:  # the step itself was never sent, so it must not be cleaned up
            raise LoginUnavailable(f"cannot log in: {error}") from None

    def _transport(self) -> httpx.BaseTransport:
        is_open = self._loop and not self._loop.loop.is_closed()  # a shared thing may outlast its test's loop
        self.wire.loop = loop = self._loop if is_open else None
        return self.routes.transport(self._client, loop)

    def _outgoing(self, request: Request, fields: list[Field]) -> httpx.Request:
        request = request.with_defaults(fields + _DEFAULT_HEADERS)
        url = self.address.join(request.target)
        return httpx.Request(request.method, url, headers=request.raw_headers(), content=request.content or None)

    def _send_with(self, request: Request, auth: Authentication, options: SendOptions) -> Response:
        outgoing = self._outgoing(request, auth.fields)
        own_credentials = any(name.lower() == "authorization" for name in request.headers)
        if auth.flow is None or own_credentials:
            return self._dispatch(outgoing, options)
        return run_auth_flow(auth.flow, outgoing, partial(self._dispatch_for_flow, options), self.redactor)

    def _dispatch_for_flow(self, options: SendOptions, request: httpx.Request) -> Response:
        return self._dispatch(request, options) if self.address.holds(request.url) else self._request_token(request)

    def _dispatch(self, request: httpx.Request, options: SendOptions) -> Response:
        if self.hooks.has("before_request"):
            before = dict(request.headers)
            self.hooks.call("before_request", request=request)
            self.redactor.learn({name: value for name, value in request.headers.items() if before.get(name) != value})
            if not self.address.holds(request.url):
                raise CaseError(f"a hook pointed the request at {request.url.host}, away from the base URL")
            if request.method.upper() not in READ_METHODS and not self.may_write:
                raise CaseError(f"a hook made the request a {request.method}, and this run may not write")
        response = self.wire.send(
            request, self._transport(), cleanup=options.cleanup, whole_stream=options.whole_stream
        )
        if self.hooks.has("after_response"):
            try:
                self.hooks.call("after_response", request=request, response=response.as_httpx)
            except LingtestError as error:  # not raised yet: what the request made must still be cleaned up
                response.hook_error = error
        return response


def _check_numbers(settings: Settings) -> None:
    for name in ("timeout", "workers", "rate_limit", "max_response_mb"):
        value = getattr(settings, name)
        if value is not None and not (0 < value < math.inf and (name != "timeout" or value <= 1e6)):
            raise InputError(f"{name} is {value:g}", remedy="Set it to a number above 0.")
