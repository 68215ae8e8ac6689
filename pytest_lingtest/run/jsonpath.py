"""Picks values out of a response: by JSONPath (RFC 9535), or by header."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pytest_lingtest.artifacts.record import ABSENT
from pytest_lingtest.errors import CaseError
from pytest_lingtest.run.response import Response

_PLAIN_STEP = r"\.([A-Za-z_][A-Za-z0-9_]*)|\[(0|[1-9][0-9]{0,8})\]"


@dataclass(frozen=True, slots=True)
class Node:
    value: Any
    pointer: str


def select(path: str, document: Any) -> list[Node]:
    keys = _plain_keys(path)
    if keys is None:
        return _select_with_library(path, document)
    for key in keys:
        has_it = (
            key in document if isinstance(document, dict) else type(document) is list and key in range(len(document))
        )
        if not has_it:
            return []
        document = document[key]
    return [Node(document, _pointer(keys))]


def captured(source: str, response: Response) -> Any:
    """The header of `header:NAME`, or the first match of a JSONPath; ABSENT if there is none."""
    if source.startswith("header:"):
        return response.headers.get(source.removeprefix("header:").strip(), ABSENT)
    nodes = [] if response.json is ABSENT else select(source, response.json)
    return nodes[0].value if nodes else ABSENT


@lru_cache(maxsize=4096)
def _plain_keys(path: str) -> tuple[str | int, ...] | None:
    """Most paths are a row of names and indexes, which are not worth the time that the library takes to import."""
    if not re.fullmatch(rf"\$(?:{_PLAIN_STEP})*", path):
        return None
    return tuple(name or int(index) for name, index in re.findall(_PLAIN_STEP, path))


def _select_with_library(path: str, document: Any) -> list[Node]:
    import jsonpath_rfc9535

    try:
        return [Node(node.value, _pointer(node.location)) for node in _compiled(path).finditer(document)]
    except (jsonpath_rfc9535.JSONPathError, RecursionError) as error:
        raise CaseError(f"the JSONPath {path} cannot be evaluated: {str(error).splitlines()[0]}") from None


@lru_cache(maxsize=1024)
def _compiled(path: str) -> Any:
    import jsonpath_rfc9535

    return jsonpath_rfc9535.compile(path)


def _pointer(keys: Iterable[str | int]) -> str:
    return "".join(f"/{str(key).replace('~', '~0').replace('/', '~1')}" for key in keys)
