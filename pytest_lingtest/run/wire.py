"""One request over a transport: the access policy, the rate limit, the deadline, and every lower error made ours."""

import threading
from time import monotonic

import httpx

from pytest_lingtest.cases.steps import READ_METHODS
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import LingtestError, SafetyError, TransportError
from pytest_lingtest.http.transport import Deadline
from pytest_lingtest.run.pace import RateLimit
from pytest_lingtest.run.response import Response, is_timeout, read_body
from pytest_lingtest.text.access import access_policy

_SILENCES_BEFORE_DOWN = 3
# By name, since httpx, httpcore and a user's client each have their own classes.
_NEVER_SENT = frozenset({"ConnectError", "ConnectTimeout", "ProxyError", "PoolTimeout", "UnsupportedProtocol"})
_DROPPED = frozenset({"ReadError", "WriteError", "RemoteProtocolError"})


class Stopped(SafetyError):
    """The run was told to stop, so nothing but cleanups is sent."""


class NoResponse(TransportError):
    """`reached` says whether the server may have acted; `status` is set if the response broke off after its start."""

    def __init__(self, problem: str, request: httpx.Request, *, reached: bool, status: int | None, remedy: str | None):
        super().__init__(problem, remedy=remedy)
        self.request, self.reached, self.status = request, reached, status
        self.retries = 0


class Wire:
    """Shared by all threads and all views of a target."""

    def __init__(self, settings: Settings, process: tuple[int, int]) -> None:
        self.sent = 0
        self.down: dict[bytes, str] = {}
        self.stopping = threading.Event()
        self._settings = settings
        self._policy = access_policy.get()  # kept, so that it holds on whichever thread sends
        self._rate = RateLimit(settings.rate_limit, process) if settings.rate_limit else None
        self._silences: dict[bytes, int] = {}
        self._lock = threading.Lock()

    def pause(self, seconds: float, *, cleanup: bool = False) -> None:
        """Wait, unless the run is told to stop meanwhile."""
        if cleanup:
            threading.Event().wait(seconds)
        elif self.stopping.wait(seconds) if seconds > 0 else self.stopping.is_set():
            raise Stopped("the run was stopped")

    def send(
        self, request: httpx.Request, transport: httpx.BaseTransport, *, cleanup: bool = False, patient: bool = False
    ) -> Response:
        try:
            response = self._exchange(request, transport, cleanup=cleanup, patient=patient)
        except NoResponse as error:
            if not cleanup and request.method in READ_METHODS:
                self.pause(0)
            if error.status is None:
                self._note_silence(error, transport, cleanup=cleanup)
            raise
        if self._silences:
            self._note_life(request.url.netloc)
        return response

    def _exchange(
        self, request: httpx.Request, transport: httpx.BaseTransport, *, cleanup: bool, patient: bool
    ) -> Response:
        settings = self._settings
        if self._rate or not cleanup:
            self.pause(self._rate.reserve() if self._rate else 0, cleanup=cleanup)
        self._policy.before_send(str(request.url), cleanup=cleanup)
        with self._lock:
            self.sent += 1
        started = monotonic()
        deadline = Deadline(started + settings.timeout)
        request.extensions |= {"deadline": deadline, "abortable": request.method in READ_METHODS and not cleanup}
        answer = None
        try:
            request.read()
            answer = transport.handle_request(request)
            try:
                content = read_body(answer, deadline, settings.max_response_mb, patient=patient)
            finally:
                answer.close()
        except Exception as error:
            problem, remedy = self._explain(error, request.url)
            reached, status = type(error).__name__ not in _NEVER_SENT, answer.status_code if answer else None
            raise NoResponse(problem, request, reached=reached, status=status, remedy=remedy) from None
        headers = answer.headers if isinstance(answer.headers, httpx.Headers) else httpx.Headers(answer.headers.raw)
        took = (monotonic() - started) * 1000
        return Response(answer.status_code, headers, content, request, took, max_depth=settings.max_depth)

    def _explain(self, error: Exception, url: httpx.URL) -> tuple[str, str | None]:
        kind, origin = type(error).__name__, f"{url.scheme}://{url.netloc.decode()}"
        if isinstance(error, LingtestError):
            return error.problem, error.remedy
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return f"cannot connect to {origin}: {error}", "If a private authority signed it, set ca_bundle."
        if kind in _NEVER_SENT:
            return f"cannot connect to {origin}: {error or kind}", "Is the server running, and is the URL right?"
        if is_timeout(error):
            return (
                f"timed out: no complete response within {self._settings.timeout:g} s",
                "Raise timeout to wait longer.",
            )
        if kind in _DROPPED:
            return f"the connection was dropped or garbled: {error or kind}", None
        return f"the request failed: {kind}: {error}", None

    def has_ignored_more(self, host: bytes) -> bool:
        return self._silences.get(host, 0) > 0

    def _note_life(self, host: bytes) -> None:
        self._silences.pop(host, None)
        self.down.pop(host, None)

    def _note_silence(self, error: NoResponse, transport: httpx.BaseTransport, *, cleanup: bool) -> None:
        url = error.request.url
        with self._lock:
            count = self._silences[url.netloc] = self._silences.get(url.netloc, 0) + 1
        if count < _SILENCES_BEFORE_DOWN * (self._settings.retries + 1) or url.netloc in self.down:
            return
        if error.reached and self._answers_at_all(url, transport, cleanup=cleanup):
            self._note_life(url.netloc)
        else:
            self._silences[url.netloc] = 0
            self.down[url.netloc] = f"the server is down: {error}"

    def _answers_at_all(self, url: httpx.URL, transport: httpx.BaseTransport, *, cleanup: bool) -> bool:
        """A few endpoints that hang are not a server that is down."""
        try:
            self._exchange(
                httpx.Request("HEAD", url.copy_with(raw_path=b"/")), transport, cleanup=cleanup, patient=False
            )
        except NoResponse:
            return False
        except SafetyError:  # the run is ending anyway
            pass
        return True
