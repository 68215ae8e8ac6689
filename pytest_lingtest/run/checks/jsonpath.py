"""Picks values out of a response: by JSONPath (RFC 9535), or by header."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote

from pytest_lingtest.errors import CaseError
from pytest_lingtest.run.checks.operators import matches
from pytest_lingtest.run.response import Response
from pytest_lingtest.text.pointers import has_key, plain_keys, pointer, split_segment
from pytest_lingtest.text.record import ABSENT


class Node(NamedTuple):
    value: Any
    pointer: str


def select(path: str, document: Any) -> list[Node]:
    keys = plain_keys(path)
    if keys is None:
        return _select_with_library(path, document)
    for key in keys:
        if not has_key(document, key):
            return []
        document = document[key]
    return [Node(document, pointer(*keys))]


def is_singular(path: str) -> bool:
    """Whether a path names one place, and so has one match at most."""
    return plain_keys(path) is not None or bool(_compiled(path).singular_query())


def is_of_an_empty_list(path: str, document: Any) -> bool:
    """Whether a path has no match because it found no item in an array, and not because a name is wrong."""
    prefix, nodes = "$", [Node(document, "")]
    for segment in () if is_singular(path) else _compiled(path).segments:
        prefix, parents = f"{prefix}{segment}", [node.value for node in nodes]
        if nodes := select(prefix, document):
            continue
        if is_singular(f"${segment}") or any(hasattr(selector, "name") for selector in segment.selectors):
            return False
        if str(segment).startswith(".."):
            return any(isinstance(node.value, list) for node in select("$..*", parents))
        return all(isinstance(parent, list | None) for parent in parents)  # some servers write [] as null
    return False


def captured(source: str, response: Response) -> Any:
    """The header of `header:NAME`, or the first match of a JSONPath; ABSENT if there is none."""
    source, index = split_segment(source)
    if source.startswith("header:"):
        value = response.headers.get(source.removeprefix("header:").strip(), ABSENT)
    else:
        nodes = [] if response.json is ABSENT else select(source, response.json)
        value = nodes[0].value if nodes else ABSENT
    return value if index is None else _segment(value, index)


def _segment(url: Any, index: int) -> Any:
    path = re.sub(r"^(\w+:)?//[^/]*|[?#].*", "", url) if isinstance(url, str) else ""
    segments = [unquote(segment) for segment in path.split("/") if segment]
    return segments[index] if -len(segments) <= index < len(segments) else ABSENT


def _select_with_library(path: str, document: Any) -> list[Node]:
    with _evaluating(path):
        return [Node(node.value, pointer(*node.location)) for node in _compiled(path).finditer(document)]


@lru_cache(maxsize=1024)
def _compiled(path: str) -> Any:
    with _evaluating(path):
        return _environment().compile(path)


@contextmanager
def _evaluating(path: str) -> Iterator[None]:
    import jsonpath_rfc9535

    try:
        yield
    except (jsonpath_rfc9535.JSONPathError, RecursionError) as error:
        raise CaseError(f"the JSONPath {path} cannot be evaluated: {str(error).splitlines()[0]}") from None


@lru_cache(maxsize=256)
def is_pattern(text: str) -> bool:
    """RFC 9535 has match() and search() give false for what is none, since it may come from the document."""
    import regex

    try:
        regex.compile(text)
    except regex.error:
        return False
    return True


@cache
def _environment() -> Any:
    """The library's own match() and search() have no timeout."""
    from jsonpath_rfc9535 import JSONPathEnvironment
    from jsonpath_rfc9535.function_extensions import Search

    from pytest_lingtest.run.checks.iregexp import python_pattern

    class TimedSearch(Search):
        def __init__(self, template: str) -> None:
            self._template = template

        def __call__(self, string: object, pattern: object) -> bool:
            if not isinstance(string, str) or not isinstance(pattern, str) or not is_pattern(pattern):
                return False
            return matches(string, self._template % python_pattern(pattern))

    environment = JSONPathEnvironment()
    environment.function_extensions |= {"match": TimedSearch(r"\A(?:%s)\Z"), "search": TimedSearch("%s")}
    return environment
