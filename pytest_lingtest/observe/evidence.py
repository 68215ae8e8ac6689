"""A received response in the engine's own types. It needs httpx, so it is imported only for a breach or for gzip."""

from collections.abc import Iterable, Sequence
from time import monotonic

import httpx

from pytest_lingtest.artifacts.report import Exchange, Failure
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.http.transport import Deadline
from pytest_lingtest.observe.traffic import Received
from pytest_lingtest.run.evidence import Evidence, Sent
from pytest_lingtest.run.response import Response, read_body
from pytest_lingtest.secrets.redact import Redactor
from pytest_lingtest.spec.api import Spec

_MAX_EARLIER = 20


def redacted_evidence(
    failures: Sequence[Failure], traffic: Sequence[Received], redactor: Redactor, spec: Spec
) -> tuple[list[Failure], Exchange]:
    """For the last of the responses. It may echo a secret of the earlier ones, such as the password of a sign-up."""
    log = [_sent(received) for received in traffic[-_MAX_EARLIER:]]
    redactor = (traffic[-1].redactor or redactor).copy()
    for scheme in spec.security_schemes.values():
        redactor.add_field(scheme.parameter, "")
    redactor.add(log[-1].request.url.password, "password")
    evidence = Evidence(log, redactor)
    return [evidence.failure(failure) for failure in failures], evidence.exchanges(failures)[-1]


def decompress(received: Received, settings: Settings) -> bytes:
    """Raises TransportError if it cannot be done within the limits."""
    stream = httpx.ByteStream(received.content or b"")
    response = httpx.Response(received.status, headers=_headers(received.headers.items()), stream=stream)
    return read_body(response, Deadline(monotonic() + settings.timeout), settings.max_response_mb, whole_stream=True)


def _sent(received: Received) -> Sent:
    headers, body = _headers(received.request_headers), received.request_body or None
    request = httpx.Request(received.method, received.url, headers=headers, content=body)
    headers = _headers(received.headers.items())
    return Sent(request, Response(received.status, headers, received.content or b"", request, received.duration_ms))


def _headers(pairs: Iterable[tuple[str | bytes, str | bytes]]) -> httpx.Headers:
    """As bytes, since httpx takes only ASCII as text."""
    return httpx.Headers([(_encoded(name), _encoded(value)) for name, value in pairs])


def _encoded(text: str | bytes) -> bytes:
    return text.encode(errors="replace") if isinstance(text, str) else text
