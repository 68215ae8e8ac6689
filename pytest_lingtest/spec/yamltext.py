"""YAML 1.2 as JSON values. Built from parser events, so that depth and aliases are limited before they expand."""

import math
import re
from collections.abc import Iterator
from typing import Any

import yaml

from pytest_lingtest.config.limits import Limits
from pytest_lingtest.errors import InputError, LimitError

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_CHARACTERS_PER_NODE = 32  # A long string counts as many nodes, since its aliases expand too.
_CONSTANTS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
# Digits after a leading zero stay text, since 01234 is usually a postcode. A numeric schema reads them as a number.
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,400})|0x[0-9a-fA-F]{1,400}|0o[0-7]{1,400}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_TYPED_TAGS = frozenset(f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float"))
# Descriptions pasted from elsewhere hold these, and libyaml refuses them or takes them for line ends.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_SURROGATE_PAIR = re.compile(r"(?<!\\)\\u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})")
_COMMON_MISTAKES = (
    (r" *\t", "YAML cannot be indented with tabs", "Indent with spaces."),
    (r"```", "the spec is inside a Markdown fence", "Remove the ``` lines."),
    (r"<{7}|={7}|>{7}", "a merge conflict is not resolved", "Resolve it."),
)


def parse_yaml(text: str, where: str, limits: Limits) -> Any:
    """The one document in a text. Keys are always strings, and dates keep their spelling."""
    text = _SURROGATE_PAIR.sub(_joined, _UNPRINTABLE.sub(" ", text))
    try:
        try:
            return _Builder(yaml.parse(text, Loader=_LOADER), where, limits).document()
        except yaml.YAMLError as error:
            if "block scalar" not in str(error):
                raise
            # libyaml refuses a description that starts with a tab, which YAML and the slower parser allow.
            return _Builder(_slow_events(text), where, limits).document()
    except yaml.YAMLError as error:
        raise _explained(error, text, where, limits) from None
    except RecursionError:
        raise InputError("the document is nested too deeply to read", where=where) from None


def _slow_events(text: str) -> Iterator[yaml.Event]:
    """Unlike libyaml, this parser does not check that an escape is a valid character."""
    try:
        for event in yaml.parse(text, Loader=yaml.SafeLoader):
            getattr(event, "value", "").encode()
            yield event
    except (ValueError, OverflowError):
        raise yaml.YAMLError("a \\u or \\U escape spells no character") from None


def _joined(pair: re.Match[str]) -> str:
    return bytes.fromhex(pair[1] + pair[2]).decode("utf-16-be")


def _explained(error: yaml.YAMLError, text: str, where: str, limits: Limits) -> InputError:
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return InputError(f"not valid YAML: {' '.join(str(error).split())}", where=where)
    line = "".join(text.split("\n")[mark.line : mark.line + 1])
    place = f"{where}:{mark.line + 1}"
    if "nesting depth" in str(error):  # libyaml looks ahead, and can meet its own limit before we meet ours.
        return _too_deep(place, limits)
    for pattern, problem, remedy in _COMMON_MISTAKES:
        if re.match(pattern, line):
            return InputError(problem, where=place, remedy=remedy)
    if space := re.search(r"(?m)(^ *|:)[\xa0\u3000]", text[: mark.index + len(line)]):
        place = f"{where}:{text.count(chr(10), 0, space.start()) + 1}"
        return InputError("there is a no-break or wide space", where=place, remedy="Type a plain space.")
    return InputError(
        f"not valid YAML: {getattr(error, 'problem', '')}",
        where=place,
        remedy="Check the indentation, brackets and quotes there.",
    )


def _too_deep(place: str, limits: Limits) -> LimitError:
    return LimitError(f"nested more than {limits.max_depth} levels deep", where=place, remedy="Raise max_depth.")


def _scalar(event: yaml.ScalarEvent) -> Any:
    text = event.value
    if event.tag not in _TYPED_TAGS and (event.style or event.tag):
        return text
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if text[0] in "0123456789+-.":
        if _INTEGER.fullmatch(text):
            return int(text, 0)
        if _FLOAT.fullmatch(text) and math.isfinite(number := float(text)):
            return number
    return text


class _Builder:
    """A node is read as its value and its height, which is the number of levels that it nests."""

    def __init__(self, events: Iterator[yaml.Event], where: str, limits: Limits) -> None:
        self._events, self._where, self._limits = events, where, limits
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._nodes = 0

    def document(self) -> Any:
        document = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (value := self._node(event, 0)[0]) is not None:
                if document is not None:
                    raise self._error(event, "there is a second YAML document", "Keep one a file.")
                document = value
        return document

    def _node(self, event: Any, depth: int) -> tuple[Any, int]:
        nodes_before = self._nodes
        if isinstance(event, yaml.ScalarEvent):
            self._nodes += 1 + len(event.value) // _CHARACTERS_PER_NODE
            value, height = _scalar(event), 0
        elif isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        else:
            self._check_depth(depth + 1, event)
            self._nodes += 1
            read = self._mapping if isinstance(event, yaml.MappingStartEvent) else self._sequence
            value, height = read(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._nodes - nodes_before, height)
        return value, height

    def _sequence(self, depth: int) -> tuple[Any, int]:
        items, tallest = [], 0
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            item, height = self._node(event, depth)
            items.append(item)
            tallest = max(tallest, height)
        return items, tallest + 1

    def _mapping(self, depth: int) -> tuple[Any, int]:
        members, merged, tallest = {}, [], 0
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key, height = self._node(event, depth)
            if height:
                raise self._error(event, "a key is a list or a mapping", "Quote text that starts with { or [.")
            key = event.value if isinstance(event, yaml.ScalarEvent) else str(key)
            if key in members:
                raise self._error(event, f'duplicate key "{key}"', "Remove or rename one of them.")
            value, height = self._node(next(self._events), depth)
            tallest = max(tallest, height)
            sources = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(source, dict) for source in sources):
                merged += sources
            else:
                members[key] = value
        for source in merged:
            members |= {key: value for key, value in source.items() if key not in members}
        return members, tallest + 1

    def _alias(self, event: yaml.AliasEvent, depth: int) -> tuple[Any, int]:
        if event.anchor not in self._anchors:
            remedy = "Define the anchor first, quote the text, or use $ref for a recursive schema."
            raise self._error(event, f"the alias *{event.anchor} has no complete anchor before it", remedy)
        value, nodes, height = self._anchors[event.anchor]
        self._nodes += nodes
        if self._nodes > self._limits.max_yaml_nodes:
            problem = f"YAML aliases expand to more than {self._limits.max_yaml_nodes:,} nodes"
            raise LimitError(problem, where=self._place(event), remedy="If you trust the file, raise max_yaml_nodes.")
        self._check_depth(depth + height, event)
        return value, height

    def _check_depth(self, depth: int, event: yaml.Event) -> None:
        if depth > self._limits.max_depth:
            raise _too_deep(self._place(event), self._limits)

    def _error(self, event: yaml.Event, problem: str, remedy: str) -> InputError:
        return InputError(problem, where=self._place(event), remedy=remedy)

    def _place(self, event: yaml.Event) -> str:
        return f"{self._where}:{event.start_mark.line + 1}" if event.start_mark else self._where
