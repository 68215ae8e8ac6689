"""What a report keeps of requests and failures. It is built only for cases that did not simply pass."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal
from urllib.parse import parse_qsl

import httpx

from pytest_lingtest.artifacts.report import Exchange, Failure, Message
from pytest_lingtest.run.bodies import json_or_none, shown_body
from pytest_lingtest.run.curl import curl_line, original_case_headers
from pytest_lingtest.run.response import Response
from pytest_lingtest.secrets.redact import MASK, Redactor

Role = Literal["resource", "step", "cleanup"]

_MAX_TEXT = 1000


@dataclass(frozen=True, slots=True, repr=False)
class Sent:
    """A request that was sent, and its response if one came. Not redacted."""

    request: httpx.Request
    response: Response | None = None
    role: Role = "step"
    name: str | None = None
    step: int = 0
    operation: str | None = None
    retries: int = 0


class Evidence:
    """Knows the run's secrets, and also those that these messages hold under sensitive names."""

    def __init__(self, log: Sequence[Sent], redactor: Redactor) -> None:
        self._log, self._redactor = log, redactor.copy()
        for sent in log:
            self._redactor.learn([dict(sent.request.headers), dict(sent.request.url.params)])
            if "urlencoded" in sent.request.headers.get("content-type", ""):
                self._redactor.learn(dict(parse_qsl(sent.request.content.decode(errors="replace"))))
            with suppress(RecursionError):
                self._redactor.learn(json_or_none(sent.request.content))
                if sent.response is not None:
                    self._redactor.learn([dict(sent.response.headers), json_or_none(sent.response.content)])

    def text(self, text: str) -> str:
        masked = self._redactor.text(text)
        return _encodable(masked if len(masked) <= _MAX_TEXT else f"{masked[:_MAX_TEXT]}...")

    def failure(self, failure: Failure) -> Failure:
        texts = {key: getattr(failure, key) for key in ("message", "pointer", "expected", "actual")}
        is_secret = any(map(self._redactor.is_sensitive, (failure.pointer or "").split("/")))
        if is_secret and failure.actual and (failure.actual[-1] in '"]}' or failure.actual[-1].isdigit()):
            texts |= {"actual": MASK, "message": failure.message.replace(f"got {failure.actual}", f"got {MASK}")}
        return failure.model_copy(update={key: self.text(text) for key, text in texts.items() if text})

    def exchanges(self) -> list[Exchange]:
        return [self._exchange(sent) for sent in self._log]

    def _exchange(self, sent: Sent) -> Exchange:
        request, response = sent.request, sent.response
        return Exchange(
            role=sent.role,
            name=sent.name,
            step=sent.step,
            operation=sent.operation,
            method=request.method,
            url=self._redactor.text(str(request.url)),
            request=self._message(request.headers, request.content.decode(errors="replace")),
            status=response.status if response else None,
            response=self._message(response.headers, response.text) if response else None,
            duration_ms=round(response.duration_ms, 1) if response else 0,
            curl=curl_line(request, self._redactor),
        )

    def _message(self, headers: httpx.Headers, text: str) -> Message:
        body, cut = shown_body(text, self._redactor)
        return Message(headers=self._redactor.headers(original_case_headers(headers)), body=_encodable(body), cut=cut)


def _encodable(text: str) -> str:
    """JSON can hold a lone surrogate, which UTF-8 cannot encode."""
    return text.encode(errors="backslashreplace").decode()
