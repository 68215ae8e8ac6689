"""A complete response, and how one is read within the limits on time and size."""

from __future__ import annotations

import codecs
import json
import re
import sysconfig
import traceback
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any, NoReturn, cast

import jiter

from pytest_lingtest.errors import CaseError, TransportError
from pytest_lingtest.text.jsontext import deeper_than
from pytest_lingtest.text.record import ABSENT

if TYPE_CHECKING:  # observing checks responses without httpx, which is slow to import
    import httpx

    from pytest_lingtest.http.transport import Deadline

_CHUNK_SIZE = 1 << 20
_FIRST_EVENT_S = 1.0
_FURTHER_EVENTS_S = 0.2
_ENOUGH_EVENTS = 1 << 16  # bytes
_FRAMES_SHOWN = 3
# Python codecs that are not charsets. The first two take quadratic time.
_UNSAFE_CODECS = frozenset({"punycode", "idna", "unicode-escape", "raw-unicode-escape"})
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_EVENT_END = re.compile(rb"\n\r?\n|\r\r")


class SetupError(CaseError):
    """A request met a fault in how the tests are set up, which says nothing about the API."""


@dataclass(repr=False, eq=False)
class Response:
    """What the API answered, decompressed and not redacted."""

    status: int
    headers: httpx.Headers
    content: bytes
    request: httpx.Request
    duration_ms: float = 0
    retries: int = 0
    max_depth: int = 256
    hook_error: Exception | None = None
    accepted_with: int | None = None
    """The status that a queued write got, where this is the refusal that its failed task stands for."""

    def __repr__(self) -> str:
        return f"<Response {self.status}>"

    @property
    def content_type(self) -> str:
        return str(self.headers.get("content-type", ""))

    @cached_property
    def text(self) -> str:
        """The body in its declared charset, or in UTF-8 where that is unknown or wrong."""
        # httpx's own `text` trusts a wrong charset, and raises on a codec such as "hex".
        declared = re.search(r"charset=\"?([\w.:-]+)", self.content_type, re.IGNORECASE)
        charsets = ["utf-8-sig"] if "json" in self.content_type.lower() else []
        for charset in (*charsets, *([declared[1]] if declared else [])):
            with suppress(LookupError, ValueError):
                if codecs.lookup(charset).name not in _UNSAFE_CODECS:
                    return self.content.decode(charset)
        return self.content.decode(errors="replace")

    @property
    def json(self) -> Any:
        """The parsed body, or ABSENT if it is not JSON."""
        return self._parsed[0]

    def json_problem(self) -> str | None:
        """Why `json` is ABSENT. A body that is over our own limit cannot be judged, so that raises CaseError."""
        value, problem = self._parsed
        if value is ABSENT and problem is None:
            problem = f"the response is nested more than {self.max_depth} levels deep"
            raise CaseError(problem, remedy="Raise max_depth to read it.")
        return problem

    @cached_property
    def _parsed(self) -> tuple[Any, str | None]:
        try:
            value, problem = jiter.from_json(self.content, allow_inf_nan=False), None
        except ValueError:
            value, problem = self._parsed_slowly()
        could_be_deep = self.content.count(b"[") + self.content.count(b"{") > self.max_depth
        return ABSENT if could_be_deep and deeper_than(value, self.max_depth) else value, problem

    def _parsed_slowly(self) -> tuple[Any, str | None]:
        """Reads other encodings, deeper nesting and half a surrogate pair, or says what is wrong."""
        if not self.content.strip():
            return ABSENT, "the body is empty, where JSON is expected"
        try:
            value = _DECODER.decode(self.content.decode(json.detect_encoding(self.content)))
        except UnicodeDecodeError as error:
            return ABSENT, f"the body is not JSON: byte {error.start} is not valid {error.encoding.upper()}"
        except ValueError as error:
            return ABSENT, f"the body is not JSON: {error}"
        except RecursionError:
            return ABSENT, None
        if _SURROGATE.search(self.content):  # validators cannot take a lone surrogate
            with suppress(RecursionError):
                value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
        return value, None

    @cached_property
    def as_httpx(self) -> httpx.Response:
        """The same response, for hooks and `httpx.Auth` flows."""
        import httpx

        response = httpx.Response(self.status, content=self.content, request=self.request)
        response.headers = self.headers  # set afterwards, or httpx would decompress a second time
        return response


def _refuse_constant(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a JSON value")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)


def crash_response(error: BaseException) -> httpx.Response:
    """The 500 for an exception in an in-process app. Its body is the end of the traceback, with the app's last line."""
    import httpx

    shown = traceback.TracebackException.from_exception(error, limit=-_FRAMES_SHOWN)
    frames = traceback.extract_tb(error.__traceback__)
    # A database error is raised far below the line that made the query.
    own = [frame for frame in frames if not frame.filename.startswith(_library_folders())][-1:]
    shown.stack[:0] = [frame for frame in own if frame not in shown.stack]
    text = "".join(shown.format(chain=False))
    return httpx.Response(500, headers={"content-type": "text/plain"}, content=text.encode(errors="replace"))


@cache
def _library_folders() -> tuple[str, ...]:
    folders = (sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    return (*folders, str(Path(__file__).parent), "<")


def is_timeout(error: BaseException) -> bool:
    # By name, since httpx, httpcore and a user's client each have their own classes.
    return "Timeout" in type(error).__name__


def is_dropped(error: BaseException) -> bool:
    return type(error).__name__ in ("ReadError", "WriteError", "RemoteProtocolError", "StaleConnection")


def read_body(response: httpx.Response, deadline: Deadline, max_mb: float, *, whole_stream: bool) -> bytes:
    """An event stream need not end: it is read a little past its first event or, if `whole_stream`, to the deadline."""
    is_stream = response.headers.get("content-type", "").lower().startswith("text/event-stream")
    if is_stream and not whole_stream:
        deadline.at = min(deadline.at, monotonic() + _FIRST_EVENT_S)
    body, has_event = bytearray(), False
    try:
        for chunk in _decoded(response, deadline):
            body += chunk
            if len(body) > max_mb * 2**20:
                raise TransportError(f"the response is over {max_mb:g} MB", remedy="Raise max_response_mb to read it.")
            if is_stream and not whole_stream:
                if not has_event and (has_event := _completes_event(body, len(chunk))):
                    deadline.at = min(deadline.at, monotonic() + _FURTHER_EVENTS_S)
                if has_event and len(body) > _ENOUGH_EVENTS:
                    break
    except Exception as error:
        if not (is_stream and is_timeout(error)):
            raise
    return bytes(body)


def _completes_event(body: bytearray, added: int) -> bool:
    """A comment that keeps the connection open is no event."""
    return bool(_EVENT_END.search(body, max(0, len(body) - added - 2))) and (
        b"data" in body or len(body) > _ENOUGH_EVENTS
    )


def _decoded(response: httpx.Response, deadline: Deadline) -> Iterable[bytes]:
    if response.is_stream_consumed:
        return [response.content]
    chunks = _before_deadline(cast(Iterable[bytes], response.stream), deadline)
    for coding in reversed(response.headers.get("content-encoding", "").lower().replace(" ", "").split(",")[:8]):
        if coding in ("gzip", "x-gzip", "deflate", "br", "zstd"):
            chunks = _before_deadline(_decompressed(chunks, coding), deadline)
    return chunks


def _before_deadline(chunks: Iterable[bytes], deadline: Deadline) -> Iterator[bytes]:
    for chunk in chunks:
        deadline.left()
        yield chunk


def _decompressed(chunks: Iterable[bytes], coding: str) -> Iterator[bytes]:
    """In bounded chunks. httpx decompresses a whole chunk at once, so a compression bomb would exhaust the memory."""
    decompressor = None
    for chunk in filter(None, chunks):
        if coding in ("br", "zstd"):
            raise TransportError(f"the response is compressed with {coding}; only gzip and deflate can be read")
        try:
            while chunk:
                if decompressor is None or decompressor.eof:
                    bare = coding == "deflate" and chunk[0] & 0x0F != zlib.DEFLATED
                    decompressor = zlib.decompressobj(-zlib.MAX_WBITS if bare else zlib.MAX_WBITS | 32)
                yield decompressor.decompress(chunk, _CHUNK_SIZE)
                chunk = decompressor.unused_data if decompressor.eof else decompressor.unconsumed_tail
        except zlib.error:
            raise TransportError(f"the response says that it is compressed with {coding}, and is not") from None
    if decompressor is not None and not decompressor.eof:
        yield decompressor.flush()
        if not decompressor.eof:
            raise TransportError(f"the response's {coding} data is cut short")
