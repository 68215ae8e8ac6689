"""What a report keeps of requests and failures. It is built only for cases that did not simply pass.

Text is redacted first and cut afterwards, so that no cut leaves half a secret.
"""

import base64
import json
import re
import secrets
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal
from urllib.parse import parse_qsl

import httpx

from pytest_lingtest.artifacts.report import Exchange, Failure, Message
from pytest_lingtest.errors import InputError
from pytest_lingtest.run.response import Response
from pytest_lingtest.secrets.redact import MASK, Redactor
from pytest_lingtest.text.names import split_humps
from pytest_lingtest.text.pointers import place_of, tokens_of

Role = Literal["resource", "step", "cleanup", "task"]

_MAX_TEXT = 1000
_MAX_SHOWN = 16_384
_MAX_READ = 1 << 18
_MAX_PARTS = 10
_MAX_PART = 2000
_TAIL = 1 << 16
_SET_BY_CURL = frozenset({"content-length", "accept-encoding", "connection"})
_MAX_CURL_BODY = 16_000
_SHELL_VARIABLES = frozenset({"HOME", "PATH", "PWD", "SHELL", "USER", "USERNAME", "UID", "IFS"})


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
    timeout_ms: float | None = None


class Evidence:
    """Knows the run's secrets, and also those that these messages hold under sensitive names."""

    def __init__(self, log: Sequence[Sent], redactor: Redactor) -> None:
        self._log, self._redactor = log, redactor.copy()
        for sent in log:
            self._redactor.learn([dict(sent.request.headers), dict(sent.request.url.params)])
            if "urlencoded" in sent.request.headers.get("content-type", ""):
                self._redactor.learn(dict(parse_qsl(sent.request.content.decode(errors="replace"))))
            with suppress(RecursionError):
                self._redactor.learn(_document(sent.request.content))
                if sent.response is not None:
                    self._redactor.learn([dict(sent.response.headers), _document(sent.response.content)])

    def text(self, text: str) -> str:
        masked = self._redactor.text(text)
        return _encodable(masked if len(masked) <= _MAX_TEXT else f"{masked[:_MAX_TEXT]}...")

    def failure(self, failure: Failure) -> Failure:
        texts = {key: getattr(failure, key) for key in ("message", "pointer", "expected", "actual", "fault")}
        is_secret = any(map(self._redactor.is_sensitive, (failure.pointer or "").split("/")))
        if is_secret and failure.actual and (failure.actual[-1] in '"]}' or failure.actual[-1].isdigit()):
            texts |= {"actual": MASK, "message": failure.message.replace(f"got {failure.actual}", f"got {MASK}")}
        return failure.model_copy(update={key: self.text(text) for key, text in texts.items() if text})

    def exchanges(self, failures: Sequence[Failure] = ()) -> list[Exchange]:
        """A long body is cut, but keeps the parts that these failures point at."""
        return [self._exchange(sent, failures) for sent in self._log]

    def _exchange(self, sent: Sent, failures: Sequence[Failure]) -> Exchange:
        request, response = sent.request, sent.response
        answer = self._message(response.headers, response.text) if response else None
        if response and answer and answer.cut and sent.role == "step":
            places = [it.pointer for it in failures if it.pointer and it.step == sent.step][:_MAX_PARTS]
            answer = answer.model_copy(update={"parts": _parts(response, places, self._redactor)})
        return Exchange(
            role=sent.role,
            name=sent.name,
            step=sent.step,
            operation=sent.operation,
            method=request.method,
            url=self._redactor.text(str(request.url)),
            request=self._message(request.headers, request.content.decode(errors="replace")),
            status=response.status if response else None,
            response=answer,
            duration_ms=round(response.duration_ms if response else sent.timeout_ms or 0, 1),
            timed_out=sent.timeout_ms is not None,
            curl=_curl_line(request, self._redactor),
        )

    def _message(self, headers: httpx.Headers, text: str) -> Message:
        body, cut = _shown_body(text, self._redactor)
        return Message(headers=self._redactor.headers(_original_case_headers(headers)), body=_encodable(body), cut=cut)


def quotable(response: Response, redactor: Redactor) -> Response:
    """The response with its secrets masked, for an error parser that drops the names by which they are known."""
    redactor = redactor.copy()
    with suppress(RecursionError):
        for name, value in redactor.named_values(_document(response.content)):
            # A sentence under "password" is what a validator says of that field.
            if " " not in value:
                redactor.add(value, name)
    content = _encodable(redactor.known(response.text[:_MAX_READ])).encode()
    return replace(response, headers=httpx.Headers(), content=content)


def _encodable(text: str) -> str:
    """JSON can hold a lone surrogate, which UTF-8 cannot encode."""
    return text.encode(errors="backslashreplace").decode()


def _document(content: bytes) -> Any:
    """A body of moderate size as JSON, or else as text, which may be XML."""
    if not 0 < len(content) <= _MAX_READ:
        return None
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return content.decode(errors="replace")


def _shown_body(text: str, redactor: Redactor) -> tuple[str, int]:
    """The start of a body, and how many bytes were left out."""
    if "\0" in text[:1024] or text.count("\ufffd", 0, 1024) > 32:
        return "(binary data)", 0
    if len(text) > _MAX_READ:
        shown = redactor.text(text[:_MAX_READ])[:-_TAIL][:_MAX_SHOWN]
        return shown, len(text) - len(shown)
    whole = _redacted(text, redactor)
    return whole[:_MAX_SHOWN], len(whole[_MAX_SHOWN:].encode(errors="replace"))


def _parts(response: Response, places: Sequence[str], redactor: Redactor) -> dict[str, str]:
    """For each place, the object or array that holds it, or else the value alone, whichever is short enough."""
    parts = {}
    for place in places:
        for at in (place.rpartition("/")[0], place):
            # Without the names above it, a part would no longer be known as a secret.
            if (names := tokens_of(at)) and not any(map(redactor.is_sensitive, names)):
                with suppress(InputError, RecursionError):
                    holder, key = place_of(response.json, at)
                    if len(text := json.dumps(holder[key], ensure_ascii=False)) <= _MAX_PART:
                        parts[_encodable(redactor.text(at))] = _encodable(_redacted(text, redactor))
                        break
    return parts


def _redacted(text: str, redactor: Redactor) -> str:
    try:
        value = json.loads(text)
        masked = redactor.json(value)
        # Unless something had to go, the body stays as it was written. The last pass is for keys written twice.
        return redactor.text(text) if masked == value else json.dumps(masked, ensure_ascii=False)
    except (ValueError, RecursionError):
        return redactor.text(text)


def _curl_line(request: httpx.Request, redactor: Redactor) -> str:
    """A request as one line for a shell, with a variable in the place of each secret."""
    delimiter = f"Z{secrets.token_hex(8)}Z"  # passes unchanged through JSON and URLs, and no response can forge it
    marking = redactor.copy(lambda label: f"{delimiter}{_shell_variable(label)}{delimiter}")
    words = {"GET": [], "HEAD": ["--head"]}.get(request.method, ["-X", request.method])
    url = marking.text(str(request.url))
    words = ["curl", *(["-g"] if re.search(r"[\[\]{}]", url) else []), *words, url]
    defaults = {"accept": "*/*", "host": request.url.netloc.decode(), "user-agent": "pytest-lingtest"}
    for name, value in marking.headers(_original_case_headers(request.headers)).items():
        if name.lower() not in _SET_BY_CURL and defaults.get(name.lower()) != value:
            words += ["-H", f"{name}: {value}" if value else f"{name};"]
    pipe = ""
    if content := request.content:
        body = None
        with suppress(UnicodeDecodeError):
            body = _redacted(content.decode(), marking) if len(content) <= _MAX_CURL_BODY else None
        words += ["-X", "GET"] if request.method == "GET" else []
        if body is not None and "\0" not in body:
            words += ["--data-raw", body]
        elif len(content) <= _MAX_CURL_BODY and redactor.text(text := content.decode("latin-1")) == text:
            pipe = f"printf %s {base64.b64encode(content).decode()} | base64 -d | "
            words += ["--data-binary", "@-"]
        else:
            words += ["--data-binary", "@BODY_FILE"]
    return pipe + " ".join(_shell_word(word, delimiter) for word in words)


def _original_case_headers(headers: httpx.Headers) -> dict[str, str]:
    """By the names as they were spelled, with repeated ones joined."""
    return {name.decode("latin-1"): headers[name.decode(headers.encoding)] for name, _ in headers.raw}


def _shell_variable(label: str) -> str:
    name = re.sub(r"\W+", "_", label, flags=re.ASCII).strip("_")
    name = name if name.isupper() else split_humps(name).upper()
    return name if name[:1].isalpha() and name not in _SHELL_VARIABLES else f"SECRET_{name}"


def _shell_word(word: str, delimiter: str) -> str:
    pieces = word.split(delimiter)  # literal text and variables, in turn
    if len(pieces) == 1:
        return _shell_quoted(word)
    if all(re.fullmatch(r'[^"$`\\!]*', piece) and _is_safe_to_print(piece) for piece in pieces):
        marked = [_shell_reference(it, pieces[index + 1]) if index % 2 else it for index, it in enumerate(pieces)]
        return f'"{"".join(marked)}"'
    return "".join(f'"${piece}"' if index % 2 else piece and _shell_quoted(piece) for index, piece in enumerate(pieces))


def _shell_reference(name: str, following: str) -> str:
    return f"${{{name}}}" if re.match(r"[\w\[:]", following) else f"${name}"


def _is_safe_to_print(text: str) -> bool:
    """Terminals act on control characters, and CI runners on `##[` anywhere in a log."""
    return text.isprintable() and not re.search(r"##(vso)?\[", text)


def _shell_quoted(text: str) -> str:
    if _is_safe_to_print(text):
        return shlex.quote(text)
    named = {"\n": r"\n", "\r": r"\r", "\t": r"\t", "\\": r"\\", "'": r"\'", "#": r"\x23"}
    escaped = (
        named.get(char)
        or (char if char.isprintable() else "".join(rf"\x{byte:02x}" for byte in char.encode(errors="replace")))
        for char in text
    )
    return f"$'{''.join(escaped)}'"
