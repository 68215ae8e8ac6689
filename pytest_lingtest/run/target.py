"""The API under test: where it is, what requests carry, and what may be sent to it."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import httpx

from pytest_lingtest.artifacts.steps import READ_METHODS, ExpectedStatus, status_matches
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import CaseError, InputError, LingtestError, SafetyError
from pytest_lingtest.run.address import Address, parse_address
from pytest_lingtest.run.apps import app_transport
from pytest_lingtest.run.auth import Keyring, Proof, Who
from pytest_lingtest.run.client import ClientTransport, serves_in_process
from pytest_lingtest.run.hooks import Hooks
from pytest_lingtest.run.network import NetworkTransport
from pytest_lingtest.run.pace import may_repeat, retry_wait
from pytest_lingtest.run.request import Field, Request
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.secrets import learn_fields, redactor_for, runtime_headers
from pytest_lingtest.run.tokens import Lease
from pytest_lingtest.run.wire import NoResponse, Wire
from pytest_lingtest.spec.model import Operation

if TYPE_CHECKING:
    from pytest_lingtest.spec.api import Spec

_IN_PROCESS_URL = "http://localhost"
_SET_ON_SENDING = frozenset({"host", "content-length", "transfer-encoding"})
_USUAL_HEADERS = [
    Field("header", "Accept", "*/*"),
    Field("header", "Accept-Encoding", "gzip, deflate"),
    Field("header", "User-Agent", "pytest-lingtest"),
]


@dataclass(frozen=True, slots=True)
class Errand:
    """What sending needs to know beyond the bytes. A status that is `expected` is never a reason to try again."""

    auth: Who = None
    operation: Operation | None = None
    spec: "Spec | None" = None
    expected: ExpectedStatus = "2XX"
    cleanup: bool = False
    patient: bool = False


class Target:
    """Safe to share between threads. `process` is this process's index among those that share the rate limit."""

    def __init__(
        self,
        settings: Settings,
        *,
        hooks: Any = None,
        transport: httpx.BaseTransport | None = None,
        client: Any = None,
        auth: Any = None,
        variables: Mapping[str, Any] | None = None,
        process: tuple[int, int] = (0, 1),
    ) -> None:
        _check_numbers(settings)
        self.settings, self.hooks, self.redactor = settings, Hooks(hooks), redactor_for(settings)
        self.wire = Wire(settings, process)
        self.variables: Mapping[str, Any] = settings.variables
        self._headers = runtime_headers(settings)
        self._leases: dict[tuple[str, ...], Lease] = {}
        self._network = NetworkTransport(settings)
        self._address: Address | None = None
        self._auth = self._client = None
        self._in_process = bool(settings.app and transport is None) or serves_in_process(transport)
        self._vary(settings.base_url or (_IN_PROCESS_URL if self._in_process else None), client, auth, variables)
        # Last, since an app that has started must be shut down.
        self._app = app_transport(settings.app, settings.root) if settings.app and transport is None else None
        self._transport = transport or self._app or self._network

    def using(
        self,
        base_url: str | None = None,
        client: Any = None,
        auth: Any = None,
        variables: Mapping[str, Any] | None = None,
    ) -> Self:
        """A view that differs in what is given. It shares connections, logins, pace and secrets, and needs no closing."""
        view = copy.copy(self)
        view.__dict__.pop("_keyring", None)
        view._vary(base_url, client, auth, variables)
        return view

    def _vary(self, base_url: str | None, client: Any, auth: Any, variables: Mapping[str, Any] | None) -> None:
        if isinstance(getattr(client, "_transport", None), TargetTransport):
            client = None  # one of our own, which adds nothing
        if client is not None:
            if not hasattr(client, "build_request") or hasattr(client, "aclose"):
                raise InputError(f"the client must be an httpx.Client, not {type(client).__name__}")
            self._client, self._in_process = ClientTransport(client), serves_in_process(client)
            base_url = base_url or self.base_url or str(client.base_url) or None
            base_url = base_url or (_IN_PROCESS_URL if self._in_process else None)
        if base_url:
            self._address = parse_address(str(base_url), () if self._in_process else tuple(self.settings.allow_hosts))
            self.redactor.add(self._address.userinfo[1] if self._address.userinfo else "", "password")
        if auth is not None:
            self._auth = auth
        if variables:
            self.variables = {**self.variables, **variables}
            self.redactor.learn(variables)

    def __repr__(self) -> str:
        return f"<Target {self.base_url}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._network.close()
        if self._app is not None:
            self._app.close()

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
    def sent(self) -> int:
        return self.wire.sent

    @property
    def down(self) -> str | None:
        """Once the server has stopped answering, the one message that says so."""
        return self.wire.down.get(self._address.url.netloc) if self.wire.down and self._address else None

    @property
    def context(self) -> tuple[Any, ...]:
        """Equal for views that would make the same resources."""
        return self._address, self._client and self._client.client, self._auth, self.variables

    @property
    def may_write(self) -> bool:
        is_local = self._in_process or (self._address is not None and self._address.is_loopback)
        return not self.settings.read_only and (is_local or self.settings.allows_writes_to(self.base_url))

    def refuse_writes(self, what: str) -> None:
        """Raise SafetyError, naming `what`, unless writes are allowed."""
        if self.settings.read_only:
            raise SafetyError(f"{what} would write, and this run is read-only")
        if not self.may_write:
            remedy = (
                "Choose --allow-writes or --read-only (in pytest, --lingtest-allow-writes or --lingtest-read-only)."
            )
            raise SafetyError(f"{what} would write to {self.address.url.host}, which is not loopback", remedy=remedy)

    def send(self, request: Request, errand: Errand = Errand()) -> Response:
        """Send with credentials, hooks and retries. Raises CaseError, or SafetyError if a rule forbids it."""
        if request.method.upper() not in READ_METHODS:
            self.refuse_writes(f"{request.method} {self.redactor.text(request.path)}")
        if self.settings.dry_run:
            raise SafetyError("nothing is sent in a dry run")
        retries = 0
        while True:
            try:
                response = self._send_as_someone(request, errand)
            except NoResponse as error:
                error.retries = retries
                harmless = not error.reached or (request.method in READ_METHODS and error.status is None)
                if retries >= self.settings.retries or not harmless or self.down:
                    raise
                wait = retry_wait(self.settings.backoff, retries, None)
            else:
                response.retries = retries
                again = retries < self.settings.retries and not status_matches(errand.expected, response.status)
                again = again and may_repeat(request.method, response)
                if (wait := retry_wait(self.settings.backoff, retries, response) if again else None) is None:
                    return response
            self.wire.pause(wait or 0, cleanup=errand.cleanup)
            retries += 1

    def client(self) -> httpx.Client:
        """An ordinary client for hand-written tests, with this view's credentials and rules. Closing it is optional."""
        client = httpx.Client(base_url=self.base_url, transport=TargetTransport(self), trust_env=False)
        client.headers.clear()
        return client

    def preview(self, request: Request, errand: Errand) -> httpx.Request:
        """What `send` would put on the wire, before hooks."""
        return self._outgoing(request, self._prove(errand).fields)

    def _send_as_someone(self, request: Request, errand: Errand) -> Response:
        proof = self._prove(errand)
        response = self._send_with(request, proof, errand)
        refusal_expected = response.status == 401 and status_matches(errand.expected, 401)
        if proof.leased and not refusal_expected and proof.is_stale(response.status):
            proof = self._prove(errand)
            response = self._send_with(request, proof, errand)
            proof.is_stale(response.status)
        return response

    def _prove(self, errand: Errand) -> Proof:
        schemes = errand.spec.security_schemes if errand.spec else {}
        try:
            return self._keyring.prove(errand.auth, self._runtime_fields(), errand.operation, schemes)
        except NoResponse as error:  # the step itself was never sent, so it must not be cleaned up
            raise CaseError(f"cannot log in: {error}") from None

    def _runtime_fields(self) -> list[Field]:
        if self._client is None:
            return self._headers
        learn_fields(fields := self._client.fields(), self.redactor)
        return self._headers + fields

    @cached_property
    def _keyring(self) -> Keyring:
        given = self._auth if self._auth is not None else (self._client and self._client.client.auth)
        given = given if given is not None else self.address.userinfo
        shared = (self.settings, self.hooks, self.redactor, self._leases)
        return Keyring(*shared, self.base_url, self.variables, given, self._log_in)

    def _log_in(self, method: str, place: str, headers: dict[str, str], content: bytes) -> Response:
        """Not a write to the API's data, and due even while a stopped run cleans up."""
        request = Request(method, place, headers, content)
        if not place.startswith("/"):
            try:
                outgoing = httpx.Request(
                    method, place, headers=request.filled_with(_USUAL_HEADERS).headers, content=content
                )
            except httpx.InvalidURL:
                outgoing = None
            if outgoing is None or outgoing.url.scheme not in ("http", "https"):
                raise CaseError("token_url is neither an http or https URL nor a path under the base URL")
            if not self.address.holds(outgoing.url):
                return self.wire.send(outgoing, self._network, cleanup=self.wire.stopping.is_set())
        else:
            outgoing = self._outgoing(request, self._prove(Errand(auth=False)).fields)
        return self.wire.send(outgoing, self._client or self._transport, cleanup=self.wire.stopping.is_set())

    def _outgoing(self, request: Request, fields: list[Field]) -> httpx.Request:
        request = request.filled_with(fields + _USUAL_HEADERS)
        url = self.address.join(request.target)
        return httpx.Request(request.method, url, headers=request.raw_headers(), content=request.content or None)

    def _send_with(self, request: Request, proof: Proof, errand: Errand) -> Response:
        outgoing = self._outgoing(request, proof.fields)
        own_credentials = any(name.lower() == "authorization" for name in request.headers)
        if proof.flow is None or own_credentials:
            return self._dispatch(outgoing, errand)
        plain_headers, plain_query = dict(outgoing.headers), set(outgoing.url.params.multi_items())
        flow, response = proof.flow.sync_auth_flow(outgoing), None
        while True:
            try:
                outgoing = flow.send(response.for_hooks) if response else next(flow)
            except StopIteration:
                if response is None:
                    raise CaseError("the httpx.Auth sent no request") from None
                return response
            except Exception as error:
                raise CaseError(f"the httpx.Auth raised {type(error).__name__}: {error}") from None
            added = [Field("header", *pair) for pair in outgoing.headers.items() if pair not in plain_headers.items()]
            added += [Field("query", *pair) for pair in set(outgoing.url.params.multi_items()) - plain_query]
            learn_fields(added, self.redactor)
            if self.address.holds(outgoing.url):
                response = self._dispatch(outgoing, errand)
            else:  # the token URL of the user's own Auth
                response = self.wire.send(outgoing, self._network, cleanup=errand.cleanup)

    def _dispatch(self, request: httpx.Request, errand: Errand) -> Response:
        if self.hooks.has("before_request"):
            before = dict(request.headers)
            self.hooks.call("before_request", request=request)
            self.redactor.learn({name: value for name, value in request.headers.items() if before.get(name) != value})
            if not self.address.holds(request.url):
                raise CaseError(f"a hook pointed the request at {request.url.host}, away from the base URL")
            if request.method.upper() not in READ_METHODS and not self.may_write:
                raise CaseError(f"a hook made the request a {request.method}, and this run may not write")
        transport = self._client or self._transport
        response = self.wire.send(request, transport, cleanup=errand.cleanup, patient=errand.patient)
        if self.hooks.has("after_response"):
            try:
                self.hooks.call("after_response", request=request, response=response.for_hooks)
            except LingtestError as error:  # not raised yet: what the request made must still be cleaned up
                response.hook_error = error
        return response


class TargetTransport(httpx.BaseTransport):
    def __init__(self, target: Target) -> None:
        self.target = target

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        address, url = self.target.address, str(request.url)
        if not address.holds(request.url) or not f"{url}/".startswith(f"{address.text}/"):
            raise SafetyError(f"{self.target.redactor.url(url)} is not under the base URL", remedy="Give a path.")
        given = {name.decode(): value.decode() for name, value in request.headers.raw}
        headers = {name: value for name, value in given.items() if name.lower() not in _SET_ON_SENDING}
        place = url.removeprefix(address.text) or "/"
        response = self.target.send(Request(request.method, place, headers, request.read()))
        kept = [pair for pair in response.headers.raw if pair[0].lower() != b"content-encoding"]
        return httpx.Response(response.status, headers=kept, stream=httpx.ByteStream(response.content))


def _check_numbers(settings: Settings) -> None:
    for name in ("timeout", "workers", "rate_limit", "max_response_mb"):
        value = getattr(settings, name)
        if value is not None and not (0 < value < math.inf and (name != "timeout" or value <= 1e6)):
            raise InputError(f"{name} is {value:g}", remedy="Set it to a number above 0.")
