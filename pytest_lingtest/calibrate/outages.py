"""Keeps an outage from being taken for the server's answer to a request: waits for its end, or stops."""

from dataclasses import replace

from pytest_lingtest.errors import SafetyError
from pytest_lingtest.run.pace import retry_wait
from pytest_lingtest.run.request import Request
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.target import SendOptions, Target
from pytest_lingtest.run.wire import NoResponse

BUSY = frozenset({429, 502, 503, 504})

_NOT_AUTHORISED = frozenset({401, 403})
_MAY_HAVE_ACTED = frozenset({502, 504})
_WAITS = 6
_PROBES = 3


class Outage(SafetyError):
    """The server no longer answers what it did."""


class OutageWatch:
    """Tells an outage from one operation's own answer by a probe: a read that worked before."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._probes: dict[object, tuple[Request, SendOptions]] = {}
        self._own_answers: set[tuple[object, int]] = set()
        self._last: str | None = None
        self._has_given_up = False

    def send(self, request: Request, options: SendOptions) -> Response:
        if self._has_given_up:  # only cleanups are left
            return self._target.send(request, options)
        operation = options.operation.key if options.operation else request.path
        response = self._answer(request, options)
        if response.status in BUSY | _NOT_AUTHORISED and (operation, response.status) not in self._own_answers:
            if response.status in BUSY:
                response = self._when_free(request, options, response)
            self._own_answers.add((operation, response.status))
            if response.status in _NOT_AUTHORISED:
                self.check_credentials()
        elif not request.writes and response.status < 300 and not (options.operation and options.operation.public):
            self._probes.pop(operation, None)
            self._probes[operation] = request, replace(options, whole_stream=False)
        self._last = f"{request.method} {request.path}"
        return response

    def check_credentials(self) -> None:
        """Raises if a refusal may have been for the credentials. An identity that can log in again has done so."""
        if not any(status in _NOT_AUTHORISED for _, status in self._own_answers):
            return
        # Where the spec does not say which reads need credentials, one of several may.
        probes = self._best_probes()
        secured = [probe for probe in probes if probe[1].operation and probe[1].operation.security]
        for request, options in secured[:1] or probes[:_PROBES]:
            status = self._probe(request, options)
            if status == 401 or (status == 403 and _is_keyless(options)):  # a deleted thing may be a 403 too
                problem = f"the credentials no longer work: {request.method} {request.path} is now answered {status}"
                raise self._outage(problem, "Give a token that lasts, or an identity that logs in.")

    def _best_probes(self) -> list[tuple[Request, SendOptions]]:
        """The latest first, but for those that read a thing which may be gone."""
        return sorted(self._probes.values(), key=lambda probe: _is_keyless(probe[1]))[::-1]

    def _probe(self, request: Request, options: SendOptions) -> int | None:
        try:
            return self._answer(request, options).status
        except NoResponse:
            return None

    def _when_free(self, request: Request, options: SendOptions, response: Response) -> Response:
        for waited in range(_WAITS):
            self._wait(waited, options, response)
            probe = next(iter(self._best_probes()), None)
            if probe and self._probe(*probe) in BUSY:
                continue
            if request.writes and response.status in _MAY_HAVE_ACTED:
                return response
            response = self._answer(request, options)
            if response.status not in BUSY or (probe and response.status != 429):
                return response
        if not self._probes and response.status != 429:  # the first operations may be the ones at fault
            return response
        remedy = "Set a lower --rate-limit." if response.status == 429 else "Try again when the server is back."
        raise self._outage(f"the server keeps answering {response.status}", remedy)

    def _answer(self, request: Request, options: SendOptions) -> Response:
        """A server that has answered before is given time to come back."""
        suspect = self._last
        for waited in range(_WAITS + 1):
            try:
                return self._target.send(request, options)
            except NoResponse as error:
                if self._last is None or error.reached:
                    self._last = self._last and f"{request.method} {request.path}"
                    raise
                if waited < _WAITS:
                    self._wait(waited, options, None)
        raise self._outage(f"the server died after {suspect}", "Its log may say why.")

    def _wait(self, waited: int, options: SendOptions, response: Response | None) -> None:
        backoff = self._target.settings.backoff
        seconds = max(retry_wait(backoff, waited, answer) or 0 for answer in (None, response))
        self._target.wire.pause(seconds, cleanup=options.cleanup)

    def _outage(self, problem: str, remedy: str) -> Outage:
        self._has_given_up = True
        return Outage(self._target.redactor.text(problem), remedy=remedy)


def _is_keyless(options: SendOptions) -> bool:
    return options.operation is not None and "{" not in options.operation.path
