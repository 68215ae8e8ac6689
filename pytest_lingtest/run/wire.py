"""Sends one request over a transport, with the access policy, rate limit and deadline. Errors become NoResponse."""

import threading
from contextlib import nullcontext
from time import monotonic
from typing import TYPE_CHECKING

import httpx

from pytest_lingtest.cases.steps import READ_METHODS
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import LingtestError, SafetyError, TransportError
from pytest_lingtest.http.transport import Deadline, StaleConnection
from pytest_lingtest.run.client import serves_in_process
from pytest_lingtest.run.crashes import AppWatch
from pytest_lingtest.run.pace import RateLimit
from pytest_lingtest.run.request import is_write
from pytest_lingtest.run.response import Response, SetupError, is_dropped, is_timeout, read_body
from pytest_lingtest.text.access import access_policy

if TYPE_CHECKING:
    from pytest_lingtest.run.loops import BorrowedLoop

_UNWATCHED = nullcontext()
_FAILURES_BEFORE_DOWN = 3
# By name, since httpx, httpcore and a user's client each have their own classes.
_NEVER_SENT = frozenset({"ConnectError", "ConnectTimeout", "ProxyError", "PoolTimeout", "UnsupportedProtocol"})


class Stopped(SafetyError):
    """The run was told to stop, so nothing but cleanups is sent."""


class NoResponse(TransportError):
    """`reached` says whether the server may have acted; `status` is set if the response broke off after its start."""

    def __init__(self, problem: str, request: httpx.Request, *, reached: bool, status: int | None, remedy: str | None):
        super().__init__(problem, remedy=remedy)
        self.request, self.reached, self.status = request, reached, status
        self.retries = 0
        self.timeout_ms: float | None = None  # how long it was waited for, if it timed out


class Wire:
    """Shared by all threads and all views of a target."""

    def __init__(self, settings: Settings, process: tuple[int, int]) -> None:
        self.sent = 0
        self.polls = 0  # those among them that looked at a task
        self.down: dict[bytes, str] = {}
        self.stopping = threading.Event()
        self.loop: BorrowedLoop | None = None  # the fixtures' loop that the last request was sent with
        self._settings = settings
        self._policy = access_policy.get()  # kept, so that it holds on whichever thread sends
        self._rate = RateLimit(settings.rate_limit, process) if settings.rate_limit else None
        self._failures: dict[bytes, int] = {}
        self._suspect: httpx.Request | None = None  # the last that was answered, or the first since that was not
        self._lock = threading.Lock()

    def pause(self, seconds: float, *, cleanup: bool = False) -> None:
        """Wait, unless the run is told to stop meanwhile."""
        if seconds and self.loop and not self.loop.loop.is_closed():  # the app's background tasks must go on
            self.loop.run_until(lambda: not cleanup and self.stopping.is_set(), seconds)
            seconds = 0
        if cleanup:
            threading.Event().wait(seconds)
        elif self.stopping.wait(seconds):
            raise Stopped("the run was stopped")

    def send(
        self, request: httpx.Request, transport: httpx.BaseTransport, *, cleanup: bool, whole_stream: bool = False
    ) -> Response:
        try:
            response = self._exchange(request, transport, cleanup=cleanup, whole_stream=whole_stream)
        except NoResponse as error:
            if not cleanup and request.method in READ_METHODS:
                self.pause(0)
            if error.status is None:
                self._record_failure(error, transport, cleanup=cleanup)
            raise
        self._suspect = request
        if self._failures:
            self._record_success(request.url.netloc)
        return response

    def _exchange(
        self,
        request: httpx.Request,
        transport: httpx.BaseTransport,
        *,
        cleanup: bool,
        whole_stream: bool,
        may_resend: bool = True,
    ) -> Response:
        """A read that meets a stale connection is sent once more, as browsers do, whatever `retries` is."""
        settings = self._settings
        if self._rate or self.stopping.is_set():
            self.pause(self._rate.reserve() if self._rate else 0, cleanup=cleanup)
        self._policy.before_send(str(request.url), cleanup=cleanup)
        with self._lock:
            self.sent += 1
        started = monotonic()
        deadline = Deadline(started + settings.timeout)
        request.extensions |= {"deadline": deadline, "abortable": request.method in READ_METHODS and not cleanup}
        raw = None
        try:
            request.read()
            with AppWatch(request) if serves_in_process(transport) else _UNWATCHED as watch:
                raw = transport.handle_request(request)
                try:
                    content = read_body(raw, deadline, settings.max_response_mb, whole_stream=whole_stream)
                finally:
                    raw.close()
            if watch and (crash := watch.crash_instead_of(raw)):
                raw, content = crash, crash.content
        except SetupError:
            raise
        except Exception as error:
            if isinstance(error, StaleConnection) and may_resend and _is_read(request):
                response = self._exchange(
                    request, transport, cleanup=cleanup, whole_stream=whole_stream, may_resend=False
                )
                response.retries += 1
                return response
            problem, remedy = self._explain(error, request.url)
            reached, status = type(error).__name__ not in _NEVER_SENT, raw.status_code if raw else None
            unanswered = NoResponse(problem, request, reached=reached, status=status, remedy=remedy)
            unanswered.timeout_ms = (monotonic() - started) * 1000 if is_timeout(error) else None
            raise unanswered from None
        headers = raw.headers if isinstance(raw.headers, httpx.Headers) else httpx.Headers(raw.headers.raw)
        duration_ms = (monotonic() - started) * 1000
        return Response(raw.status_code, headers, content, request, duration_ms, max_depth=settings.max_depth)

    def _explain(self, error: Exception, url: httpx.URL) -> tuple[str, str | None]:
        kind, origin = type(error).__name__, f"{url.scheme}://{url.netloc.decode()}"
        if isinstance(error, LingtestError):
            return error.problem, error.remedy
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return f"cannot connect to {origin}: {error}", "If a private authority signed it, set ca_bundle."
        if kind in _NEVER_SENT:
            return f"cannot connect to {origin}: {error or kind}", "Is the server running, and is the URL right?"
        if is_timeout(error):
            problem = f"timed out: no complete response within {self._settings.timeout:g} s"
            return problem, "Raise timeout to wait longer."
        if is_dropped(error):
            return f"the connection was dropped or garbled: {error or kind}", None
        return f"the request failed: {kind}: {error}", None

    def is_failing(self, host: bytes) -> bool:
        return self._failures.get(host, 0) > 0

    def _record_success(self, host: bytes) -> None:
        self._failures.pop(host, None)
        self.down.pop(host, None)

    def _record_failure(self, error: NoResponse, transport: httpx.BaseTransport, *, cleanup: bool) -> None:
        url = error.request.url
        with self._lock:
            count = self._failures[url.netloc] = self._failures.get(url.netloc, 0) + 1
        if count == 1 and error.reached:
            self._suspect = error.request
        if count < _FAILURES_BEFORE_DOWN * (self._settings.retries + 1) or url.netloc in self.down:
            return
        if error.reached and self._is_reachable(url, transport, cleanup=cleanup):
            self._record_success(url.netloc)
        else:
            self._failures[url.netloc] = 0
            last = self._suspect
            since = f" since {last.method} {last.url.path}" if last and last.url.netloc == url.netloc else ""
            self.down[url.netloc] = f"the server is down{since}: {error}"

    def _is_reachable(self, url: httpx.URL, transport: httpx.BaseTransport, *, cleanup: bool) -> bool:
        """A few endpoints that hang are not a server that is down."""
        try:
            probe = httpx.Request("HEAD", url.copy_with(raw_path=b"/"))
            self._exchange(probe, transport, cleanup=cleanup, whole_stream=False)
        except NoResponse:
            return False
        except (SafetyError, SetupError):  # the run is ending anyway, or the app is there
            pass
        return True


def _is_read(request: httpx.Request) -> bool:
    return not is_write(request.method, str(request.url), request.headers)
