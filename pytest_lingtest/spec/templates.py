"""Path templates, such as `/users/{id}`, and which of them a concrete path belongs to."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import unquote

VARIABLE = re.compile(r"\{[+*]?([^{}/:=]*?)[+*?]?(?:[:=](?:[^{}]|\{[^{}]*\})*)?\}")
"""`{name}`, also with the marks that routers add: `{name+}`, `{+name}`, `{name:[0-9]+}`, `{name=shelves/*}`."""
_WHOLE_SEGMENT = ("", "")


def variables(template: str) -> list[str]:
    return list(dict.fromkeys(VARIABLE.findall("?".join(split(template)))))


@lru_cache(maxsize=4096)
def split(template: str) -> tuple[str, str]:
    """A template's path and query. Some specs tell operations apart by a query, or by a fragment that is never sent."""
    path, _, query = re.sub(r"\{[?&][^{}]*\}|\?(?=\})", "", template.partition("#")[0]).partition("?")
    return path, query


@dataclass(eq=False, repr=False)
class _Node:
    literal: dict[str, "_Node"] = field(default_factory=dict)
    templated: dict[tuple[str, ...], "_Node"] = field(default_factory=dict)
    templates: list[str] = field(default_factory=list)


class Router:
    """Finds templates segment by segment, so a look-up costs the same in a spec of any size."""

    def __init__(self, templates: Iterable[str]) -> None:
        self._root = _Node()
        for template in sorted(templates, key=lambda template: "?" in template or "#" in template):
            node = self._root
            for segment in VARIABLE.sub("\0", split(template)[0]).split("/"):
                if "\0" in segment:
                    node = node.templated.setdefault(tuple(unquote(segment).split("\0")), _Node())
                else:
                    node = node.literal.setdefault(unquote(segment), _Node())
            node.templates.append(template)

    def candidates(self, path: str) -> list[str]:
        """The templates that fit a path, the most literal first."""
        nodes = [self._root]
        for segment in map(unquote, path.partition("?")[0].split("/")):
            parents, nodes = nodes, []
            for node in parents:
                if segment in node.literal:
                    nodes.append(node.literal[segment])
                if node.templated:
                    nodes += _templated_children(node, segment)
        return [template for node in nodes for template in node.templates]


def _templated_children(node: _Node, segment: str) -> list[_Node]:
    fitting = [pieces for pieces in node.templated if _fits(pieces, segment)]
    if len(fitting) > 1:
        fitting.sort(key=lambda pieces: -len("".join(pieces)))
    return [node.templated[pieces] for pieces in fitting]


def _fits(pieces: tuple[str, ...], segment: str) -> bool:
    """Whether a segment is the pieces with something between each two of them."""
    if pieces == _WHOLE_SEGMENT:
        return bool(segment)
    position = len(pieces[0])
    for piece in pieces[1:-1]:
        if (position := segment.find(piece, position + 1)) < 0:
            return False
        position += len(piece)
    return segment.startswith(pieces[0]) and segment.endswith(pieces[-1]) and position < len(segment) - len(pieces[-1])
