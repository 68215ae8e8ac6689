"""Queries, forms and multipart bodies as they are sent. Exported tests get a copy, so it imports nothing of ours."""

import json
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

# The reserved characters that may stand in a query's value. `&` and `+` would change it, and `#[]` are not allowed.
_RESERVED = ":/?@!$'()*,;="
_ESCAPE = re.compile(r"%25(?=[0-9A-Fa-f]{2})")


class Styled(NamedTuple):
    """A field with `delimiter` between its items, where "&" repeats the name."""

    value: Any
    delimiter: str | None = None
    allow_reserved: bool = False


class Part(NamedTuple):
    """A part of a multipart body. With `filename` it is a file."""

    content: str | bytes
    filename: str | None = None
    content_type: str | None = None
    headers: Mapping[str, Any] | None = None


def encode_fields(fields: Mapping[str, Any]) -> str:
    """A list repeats its name, and null is an empty value."""
    return "&".join(
        f"{_quoted(name, '')}={written}"
        for name, value in fields.items()
        for written in _values(value if isinstance(value, Styled) else Styled(value))
    )


def _values(field: Styled) -> list[str]:
    value, delimiter, allow_reserved = field
    items = [*_flattened(value)] if delimiter else _listed(value)
    texts = ["" if item is None else _text(item) for item in items]
    safe = _RESERVED if allow_reserved else "" if delimiter else ","
    written = [_quoted(text, safe.replace(delimiter or "&", "")) for text in texts]
    if allow_reserved:
        written = [_ESCAPE.sub("%", text) for text in written]
    if delimiter in (None, "&"):
        return written
    # A URL may not hold a bare pipe, and some servers refuse one. So it is bare only to differ from one in an item.
    is_bare = delimiter == "," or (delimiter == "|" and "|" in "".join(texts))
    return [(delimiter if is_bare else quote(delimiter)).join(written)]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _flattened(value: Any) -> Iterator[Any]:
    """A placeholder in a list may be a list itself."""
    return (item for listed in _listed(value) for item in _listed(listed))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _quoted(text: str, safe: str) -> str:
    return quote(text, safe=safe, errors="replace")


def encode_text(content: str | bytes, content_type: str | None) -> bytes:
    """In the charset that the type names. Raises LookupError or UnicodeError."""
    return content if isinstance(content, bytes) else content.encode(charset_of(content_type))


def charset_of(content_type: str | None) -> str:
    found = re.search(r'charset="?([\w-]+)', content_type or "", re.IGNORECASE)
    return found[1] if found else "utf-8"


def encode_multipart(parts: Mapping[str, Any] | list[Any], content_type: str) -> tuple[str, bytes]:
    """The content type with its boundary, and the body. The parts of a list have no names."""
    import httpx  # slow to import, and generating cases sends nothing

    if found := re.search(r'boundary="?([^";]+)', content_type, re.IGNORECASE):
        boundary = found[1]
    else:
        boundary = secrets.token_hex(12)
        content_type += f"; boundary={boundary}"
    named: Iterable[tuple[str | None, Any]] = [(None, parts)] if isinstance(parts, list) else parts.items()
    # httpx names every part, and omits an empty filename, which is how a browser says "no file".
    # A mark in the name shows where to undo either.
    mark = secrets.token_hex(12)
    files = [_file(name, part, mark) for name, given in named for part in _flattened(given)]
    form_data = {"Content-Type": f"multipart/form-data; boundary={boundary}"}  # httpx reads it from no other type
    body = httpx.Request("POST", "/", headers=form_data, files=files).read()
    unnamed = f'Content-Disposition: form-data; name="-{mark}-"'.encode()
    body = body.replace(unnamed + b"\r\n", b"").replace(unnamed, b"Content-Disposition: attachment")
    body = body.replace(mark.encode(), b'"; filename="')
    return content_type, body or f"--{boundary}--\r\n".encode()


def _file(name: str | None, given: Any, mark: str) -> tuple[str, Any]:
    """A part as httpx takes it. A Content-Disposition among its headers replaces the usual one."""
    part = given if isinstance(given, Part) else Part(_text(given).encode(errors="replace"))
    headers = {_one_line(key): _one_line(_text(value)) for key, value in (part.headers or {}).items()}
    filename = part.filename
    if "content-disposition" in map(str.lower, headers):
        name = filename = None
    name = f"-{mark}-" if name is None else name + mark if filename == "" else name
    content_type = part.content_type and _one_line(part.content_type)
    return name, (filename, encode_text(part.content, content_type), content_type, headers)


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0a-\x1f\x7f]", "", text)
