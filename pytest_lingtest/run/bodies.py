"""A body as text that may be shown: redacted first and cut afterwards, so that no cut leaves half a secret."""

import json
from typing import Any

from pytest_lingtest.secrets.redact import Redactor

_MAX_SHOWN = 16_384
_MAX_READ = 1 << 18
_TAIL = 1 << 16


def json_or_none(content: bytes) -> Any:
    """The JSON in a body of moderate size, or None."""
    try:
        return json.loads(content) if 0 < len(content) <= _MAX_READ else None
    except (ValueError, RecursionError):
        return None


def redacted_body(content: bytes, redactor: Redactor) -> str | None:
    """None if it is not UTF-8."""
    try:
        return _redacted(content.decode(), redactor)
    except UnicodeDecodeError:
        return None


def shown_body(text: str, redactor: Redactor) -> tuple[str, int]:
    """The start of a body, and how many bytes were left out."""
    if "\0" in text[:1024] or text.count("\ufffd", 0, 1024) > 32:
        return "(binary data)", 0
    if len(text) > _MAX_READ:
        shown = redactor.text(text[:_MAX_READ])[:-_TAIL][:_MAX_SHOWN]
        return shown, len(text) - len(shown)
    whole = _redacted(text, redactor)
    return whole[:_MAX_SHOWN], len(whole[_MAX_SHOWN:].encode(errors="replace"))


def _redacted(text: str, redactor: Redactor) -> str:
    try:
        value = json.loads(text)
        masked = redactor.json(value)
        # Unless something had to go, the body stays as it was written. The last pass is for keys written twice.
        return redactor.text(text) if masked == value else json.dumps(masked, ensure_ascii=False)
    except (ValueError, RecursionError):
        return redactor.text(text)
