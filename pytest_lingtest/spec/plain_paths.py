"""Paths in one form: each key is a variable of one segment, however the spec writes it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from pytest_lingtest.spec.model import Parameter

_COLON_KEY = re.compile(r"(?<=/):([A-Za-z_]\w*)(?=/|$)")
_NAME = re.compile(r"\{[+*]?([\w.-]+)(?:=([^{}]*))?\}")
_ANY_SEGMENT = re.compile(r"\[\^\\?/\][+*]")
_SEGMENTS = re.compile(r"[A-Za-z][\w-]*(/([A-Za-z][\w-]*|\*\*?))+")


class Part(NamedTuple):
    """A key that is a segment of the resource name `whole`, such as shelves/1/books/2."""

    name: str
    whole: str
    segment: int
    is_rest: bool


class PlainPath(NamedTuple):
    template: str
    parts: tuple[Part, ...] = ()


def may_differ(path: str) -> bool:
    """Whether a path could have another plain form. Few can, and the others need no look at their parameters."""
    return "/:" in path or "=" in path or bool(re.search(r"(name|parent|resource)(_\d+)?\}", path))


def plain_path(path: str, patterns: Mapping[str, str]) -> PlainPath:
    """/tasks/:id is /tasks/{id}, and /v1/{name=shelves/*} is /v1/shelves/{shelvesId}.

    `patterns` has the pattern of each declared path parameter, or "". One such as ^shelves/[^/]+$ says the same.
    """
    parts: list[Part] = []

    def in_braces(found: re.Match[str]) -> str:
        return f"{{{found[1]}}}" if found[1] in patterns or found[1].lower().endswith("id") else found[0]

    def in_segments(found: re.Match[str]) -> str:
        form = found[2] or _ANY_SEGMENT.sub("*", patterns.get(found[1], "").strip("^$")).replace("\\/", "/")
        segments = re.sub(r"/\.[*+]$", "/**", form).split("/")
        if not _SEGMENTS.fullmatch("/".join(segments)):
            return found[0]
        for index, segment in enumerate(segments):
            if segment.startswith("*"):
                name = f"{form.split('/')[index - 1].strip('*')}Id"
                is_taken = name in patterns or any(part.name == name for part in parts)
                parts.append(Part(f"{name}{len(parts) + 1}" if is_taken else name, found[1], index, segment == "**"))
                segments[index] = f"{{{'+' * (segment == '**')}{parts[-1].name}}}"
        return "/".join(segments)

    return PlainPath(_NAME.sub(in_segments, _COLON_KEY.sub(in_braces, path)), tuple(parts))


def split_parameter(whole: Parameter, parts: tuple[Part, ...]) -> Iterator[Parameter]:
    """A parameter for each key in a resource name, with its piece of each example."""
    for part in (part for part in parts if part.whole == whole.name):
        pieces = filter(None, (piece_of(example, part.segment, part.is_rest) for example in whole.examples))
        yield replace(
            whole,
            name=part.name,
            schema={"type": "string"},
            examples=tuple(pieces),
            named_examples={},
            description="",
            allow_reserved=part.is_rest,
            part_of=(whole.name, part.segment),
        )


def piece_of(resource_name: object, segment: int, is_rest: bool) -> str:
    segments = resource_name.split("/") if isinstance(resource_name, str) else []
    return "/".join(segments[segment : None if is_rest else segment + 1])
