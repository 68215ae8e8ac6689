"""Which things on the server the code in a sandbox made, so that a guessed id cannot destroy anyone's data."""

from contextlib import suppress
from itertools import pairwise
from json import loads
from typing import Any
from urllib.parse import unquote

from pytest_lingtest.run.request import Request
from pytest_lingtest.run.response import Response

_KEYS = ("id", "uuid", "key", "slug", "name", "username", "number")


class Ownership:
    """A thing is known by its collection's name and its key: APIs often make it at one path and keep it at another."""

    def __init__(self) -> None:
        self._made: set[tuple[str, str]] = set()

    def learn(self, request: Request, response: Response) -> None:
        segments = _segments(request.path)
        if request.method == "PUT" and response.status == 201:
            self._made.add((["", *segments][-2], segments[-1]))
        elif request.method == "POST" and 200 <= response.status < 300:
            keys = [*_keys(response.json), _segments(response.headers.get("location", ""))[-1]]
            with suppress(ValueError, RecursionError):
                keys += _keys(loads(request.content)) if response.status == 201 else []
            self._made |= {(segments[-1], key) for key in keys if key}

    def endangers(self, request: Request) -> bool:
        """Whether a request changes or deletes something that is neither ours nor inside something of ours."""
        segments = _segments(request.path)
        # A name may come later than right after the collection, as in /repos/OWNER/NAME. Numbers collide too easily.
        places = {
            *pairwise(segments),
            *(pair for pair in zip(segments, segments[2:], strict=False) if not pair[1].isdigit()),
        }
        return request.method in ("DELETE", "PUT", "PATCH") and not places & self._made


def _segments(path: str) -> list[str]:
    return [unquote(segment) for segment in path.partition("?")[0].strip("/").split("/")]


def _keys(body: Any) -> list[str]:
    if not isinstance(body, dict):
        return []
    own = [str(body[name]) for name in _KEYS if isinstance(body.get(name), str | int)]
    return own or _keys(body.get("data"))
