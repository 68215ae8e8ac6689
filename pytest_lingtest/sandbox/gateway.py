"""A sandbox's only way out. The rules on hosts, writes and pace, and the credentials, are the Target's own."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace

from pytest_lingtest.artifacts.report import Exchange, Failure
from pytest_lingtest.cases.steps import READ_METHODS
from pytest_lingtest.errors import CaseError
from pytest_lingtest.model import ApiModel
from pytest_lingtest.run import request as engine
from pytest_lingtest.run.checks.contract import check_contract
from pytest_lingtest.run.evidence import Evidence, Sent
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.target import SendOptions, Target
from pytest_lingtest.run.wire import NoResponse
from pytest_lingtest.sandbox.messages import Event, Reply, Request
from pytest_lingtest.sandbox.ownership import Ownership
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.media import best_media, is_json
from pytest_lingtest.spec.model import Operation

_PER_CONNECTION = frozenset(
    {"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "content-length"}
)
# Besides those: what would change where a request goes or what it does, and what would hide a secret from masking.
_NOT_FORWARDED = re.compile(r"host|proxy-.*|x-(http-)?method(-override)?|accept-encoding|range|expect")


@dataclass(frozen=True)
class RequestRecord:
    """One request that the code sent. `error` says why it got no answer from the API; `faults` are the API's own.

    `valid_body` is whether the spec allows the JSON that was sent, and None where there is nothing to judge.
    """

    exchange: Exchange | None = None
    operation: str | None = None
    faults: tuple[Failure, ...] = ()
    valid_body: bool | None = None
    error: str | None = None
    needs_writes: bool = False
    unreachable: bool = False


@dataclass
class TestLog:
    """All that happened in one test."""

    __test__ = False

    events: list[Event] = field(default_factory=list)
    requests: list[RequestRecord] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)

    @property
    def deciding_event(self) -> Event | None:
        """The first phase that did not pass."""
        return next((event for event in self.events if event.outcome != "passed"), None)


class Gateway:
    """`logs` is the evidence, by test; "" holds what happened outside any.

    With a `model`, each request must pass the safety judge.
    """

    def __init__(self, target: Target, spec: Spec | None = None, *, model: ApiModel | None = None) -> None:
        self.base_path = target.address.url.raw_path.decode().rstrip("/")
        self._target, self._spec = target, spec
        self._current = TestLog()
        self.logs = {"": self._current}
        self._owned = Ownership(model, self._read) if model else None

    def note(self, event: Event) -> None:
        self._current = self.logs.setdefault(event.test, TestLog())
        self._current.events.append(event.model_copy(update={"after": len(self._current.exchanges)}))

    def forward(self, asked: Request) -> Reply:
        """Raises SafetyError for what the user must decide, such as writes off loopback; that ends the sandbox."""
        method, place = asked.method.upper(), asked.path.removeprefix(self.base_path)
        if not asked.path.startswith(self.base_path) or place[:1] not in "/?" or not re.fullmatch("[A-Z]+", method):
            return self._refuse(f"{method} {asked.path} is not under the base URL")
        if method not in READ_METHODS and self._target.settings.read_only:
            return self._refuse(f"{method} {place} would write, and this run is read-only", needs_writes=True)
        request = engine.Request(method, place if place.startswith("/") else f"/{place}", _headers(asked), asked.body)
        operation = self._spec.called(method, request.path) if self._spec else None
        try:
            if self._owned and not (verdict := self._owned.judge(request)).is_allowed:
                return self._refuse(f"{method} {request.path}: {verdict}")
            response = self._target.send(request, SendOptions(operation=operation, spec=self._spec))
        except NoResponse as error:
            evidence = Evidence([Sent(error.request)], self._target.redactor)
            exchange = evidence.exchanges()[0]
            self._log(RequestRecord(exchange, error=evidence.text(str(error)), unreachable=not error.reached))
            return Reply()
        except CaseError as error:
            return self._refuse(str(error))
        if self._owned:
            self._owned.learn(request, response)
        evidence = Evidence([Sent(response.request, response)], self._target.redactor)
        faults = tuple(map(evidence.failure, self._faults(operation, response)))
        key = operation.key if operation else None
        self._log(RequestRecord(evidence.exchanges()[0], key, faults, self._valid_body(operation, response)))
        return self._masked(response, asked)

    def _read(self, path: str) -> Response | None:
        """Before a write. An answer proves nothing where the spec has no GET for the path."""
        self._target.refuse_writes(f"a request to {self._target.redactor.text(path)}")
        read = self._spec.called("GET", path) if self._spec else None
        options = SendOptions(operation=read, spec=self._spec)
        return self._target.send(engine.Request("GET", path), options) if read else None

    def _faults(self, operation: Operation | None, response: Response) -> list[Failure]:
        """What is wrong with a response, whatever was asked. An unlisted status may be the request's fault."""
        if response.status >= 500:
            return [Failure(check="server_error", message=f"got {response.status}", actual=str(response.status))]
        if self._spec and operation and operation.response_for(response.status):
            with suppress(CaseError):
                return check_contract(operation, response, self._spec)
        return []

    def _valid_body(self, operation: Operation | None, response: Response) -> bool | None:
        sent = response.request
        offered = operation.body.media if operation and operation.body else ()
        media = best_media(offered, sent.headers.get("content-type", ""))
        if self._spec and media and is_json(media.media_type):
            with suppress(ValueError, RecursionError, CaseError):
                return self._spec.schemas.is_valid(media.schema, json.loads(sent.content), "request")
        return None

    def _log(self, record: RequestRecord) -> None:
        if record.exchange:  # numbered as the steps of a case are, so that a failure can point at its request
            exchange = record.exchange.model_copy(update={"step": (step := len(self._current.exchanges))})
            faults = tuple(fault.model_copy(update={"step": step}) for fault in record.faults)
            record = replace(record, exchange=exchange, faults=faults)
            self._current.exchanges.append(exchange)
        self._current.requests.append(record)

    def _refuse(self, reason: str, *, needs_writes: bool = False) -> Reply:
        words = f"the gateway refused: {self._target.redactor.text(reason)}"
        self._log(RequestRecord(error=words, needs_writes=needs_writes))
        body = words.encode(errors="replace")
        return Reply(403, (("content-type", "text/plain"), ("content-length", str(len(body)))), body)

    def _masked(self, response: Response, asked: Request) -> Reply:
        mask = self._target.redactor.known
        body = mask(response.content.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        relay = next((value for name, value in asked.headers if name.lower() == "host"), "")
        origin = self._target.base_url.removesuffix(self.base_path)
        headers = [
            (name, mask(value.replace(origin, f"http://{relay}", 1) if name == "location" else value))
            for name, value in response.headers.multi_items()
            if name not in _PER_CONNECTION and name != "content-encoding"
        ]
        length = response.headers.get("content-length", "0") if asked.method == "HEAD" else str(len(body))
        return Reply(response.status, (*headers, ("content-length", length)), body)


def _headers(asked: Request) -> dict[str, str]:
    kept: dict[str, str] = {}
    for name, value in asked.headers:
        if (key := name.lower()) not in _PER_CONNECTION and not _NOT_FORWARDED.fullmatch(key):
            kept[key] = f"{kept[key]}, {value}" if key in kept else value
    return kept
