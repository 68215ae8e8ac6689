"""YAML 1.2 as JSON values. Built from parser events, so that depth and aliases are limited before they expand."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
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
            return _Builder(where, limits).build(yaml.parse(text, Loader=_LOADER))
        except yaml.YAMLError as error:
            if "block scalar" not in str(error):
                raise
            # libyaml refuses a description that starts with a tab, which YAML and the slower parser allow.
            return _Builder(where, limits).build(_slow_events(text))
    except yaml.YAMLError as error:
        raise _explained(error, text, where, limits) from None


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


@dataclass(slots=True)
class _OpenNode:
    """A mapping or a sequence whose end has not come yet."""

    value: Any
    anchor: str | None
    nodes_before: int
    height: int = 0
    key: str | None = None
    merged: tuple[Any, ...] = ()


class _Builder:
    def __init__(self, where: str, limits: Limits) -> None:
        self._document: Any = None
        self._where = where
        self._limits = limits
        self._open: list[_OpenNode] = []
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._nodes = 0

    def build(self, events: Iterable[yaml.Event]) -> Any:
        for event in events:
            self._take(event)
        return self._document

    def _take(self, event: yaml.Event) -> None:
        if isinstance(event, yaml.ScalarEvent):
            weight = 1 + len(event.value) // _CHARACTERS_PER_NODE
            self._nodes += weight
            if event.anchor:
                self._anchors[event.anchor] = (_scalar(event), weight, 0)
            self._add(event.value if self._wants_key() else _scalar(event), 0, event)
        elif isinstance(event, yaml.CollectionStartEvent):
            self._check_depth(1, event)
            empty: Any = {} if isinstance(event, yaml.MappingStartEvent) else []
            self._open.append(_OpenNode(empty, event.anchor, self._nodes))
            self._nodes += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            self._close(event)
        elif isinstance(event, yaml.AliasEvent):
            self._alias(event)

    def _wants_key(self) -> bool:
        return bool(self._open) and self._open[-1].key is None and type(self._open[-1].value) is dict

    def _close(self, event: yaml.Event) -> None:
        done = self._open.pop()
        for source in done.merged:
            for key, value in source.items():
                done.value.setdefault(key, value)
        if done.anchor:
            self._anchors[done.anchor] = (done.value, self._nodes - done.nodes_before, done.height + 1)
        self._add(done.value, done.height + 1, event)

    def _alias(self, event: yaml.AliasEvent) -> None:
        if event.anchor not in self._anchors:
            raise InputError(
                f"the alias *{event.anchor} has no complete anchor before it",
                where=self._place(event),
                remedy="Define the anchor first, quote the text, or use $ref for a recursive schema.",
            )
        value, nodes, height = self._anchors[event.anchor]
        self._nodes += nodes
        if self._nodes > self._limits.max_yaml_nodes:
            raise LimitError(
                f"YAML aliases expand to more than {self._limits.max_yaml_nodes:,} nodes",
                where=self._place(event),
                remedy="If you trust the file, raise max_yaml_nodes.",
            )
        self._check_depth(height, event)
        self._add(value, height, event)

    def _add(self, value: Any, height: int, event: yaml.Event) -> None:
        if not self._open:
            return self._finish(value, event)
        parent = self._open[-1]
        if height > parent.height:
            parent.height = height
        if type(parent.value) is list:
            parent.value.append(value)
        elif parent.key is None:
            parent.key = self._key(value, parent, event)
        else:
            sources = value if isinstance(value, list) else [value]
            if parent.key == "<<" and all(isinstance(source, dict) for source in sources):
                parent.merged += tuple(sources)
            else:
                parent.value[parent.key] = value
            parent.key = None
        return None

    def _finish(self, value: Any, event: yaml.Event) -> None:
        if value is not None and self._document is not None:
            raise InputError("there is a second YAML document", where=self._place(event), remedy="Keep one a file.")
        if value is not None:
            self._document = value

    def _key(self, value: Any, parent: _OpenNode, event: yaml.Event) -> str:
        if isinstance(value, dict | list):
            raise InputError(
                "a key is a list or a mapping", where=self._place(event), remedy="Quote text that starts with { or [."
            )
        key = str(value)
        if key in parent.value:
            raise InputError(f'duplicate key "{key}"', where=self._place(event), remedy="Remove or rename one of them.")
        return key

    def _check_depth(self, further: int, event: yaml.Event) -> None:
        if len(self._open) + further > self._limits.max_depth:
            raise _too_deep(self._place(event), self._limits)

    def _place(self, event: yaml.Event) -> str:
        return f"{self._where}:{event.start_mark.line + 1}" if event.start_mark else self._where
