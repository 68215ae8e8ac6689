"""Finds the values that XML holds under sensitive names.

With patterns and not a parser, since the XML may be cut short, broken, or quoted inside a message.
"""

import re
from collections.abc import Callable, Iterator

Span = tuple[int, int, str]

_NAME = r"(?:(?P<prefix>[\w.-]{1,64}+):)?(?P<name>[\w.-]{1,64}+)"
_TAG = re.compile(rf"""<(?P<closes>\\?/)?{_NAME}(?P<rest>(?:[\s/\\](?:[^<>"']|"[^<"]*+"|'[^<']*+')*+)?)>""")
# The quotes have a backslash where the XML is inside a JSON string.
_ATTRIBUTE = re.compile(
    rf"""(?<![\w.-]){_NAME}\s{{0,8}}=\s{{0,8}}(?=(?P<quote>\\?["'])(?P<value>(?:(?!(?P=quote))[^<])++))"""
)
_TRIMMED = re.compile(r"\s*+(.*\S)", re.DOTALL)
_UNCLOSED_CONTENT = re.compile(r"\s*+<!\[CDATA\[.*|[^<]*", re.DOTALL)
_AFTER_A_TAG = re.compile(r">(?:\s|\\[nrt])*+\Z")
_MAX_INDENT = 128
_NAMING_ATTRIBUTES = ("name", "key")
_DESCRIBING_ATTRIBUTES = ("xmlns", "type", "nil")


def named_in_markup(text: str, is_sensitive: Callable[[str], bool]) -> Iterator[Span]:
    """The start, the end and the name of each value. A namespace prefix is no part of a name."""
    if "<" not in text:
        return
    for attribute in _ATTRIBUTE.finditer(text):
        if attribute["prefix"] != "xmlns" and is_sensitive(attribute["name"]):
            yield *attribute.span("value"), attribute["name"]
    yield from _in_elements(text, is_sensitive)


def _in_elements(text: str, is_sensitive: Callable[[str], bool]) -> Iterator[Span]:
    opened: dict[str, list[tuple[re.Match[str], str]]] = {}
    for tag in _TAG.finditer(text):
        if tag["closes"]:
            if opened.get(tag["name"]):
                start, name = opened[tag["name"]].pop()
                yield from _content(text, start.end(), tag.start(), name)
            continue
        attributes = list(_ATTRIBUTE.finditer(text, *tag.span("rest")))
        if is_sensitive(name := tag["name"]):
            secret = [it for it in attributes if not _describes(it)]
        elif name := _name_given_by(attributes, is_sensitive):
            secret = [it for it in attributes if it["name"] == "value"]
        else:
            continue
        yield from ((*attribute.span("value"), name) for attribute in secret)
        if not tag["rest"].endswith("/"):
            opened.setdefault(tag["name"], []).append((tag, name))
    for tag, name in (pair for pairs in opened.values() for pair in pairs):
        # In XML that was cut short a tag comes before it. In prose, such as "Bearer <token> is needed", none does.
        is_markup = _AFTER_A_TAG.search(text, max(tag.start() - _MAX_INDENT, 0), tag.start()) or not tag.start()
        if is_markup and (rest := _UNCLOSED_CONTENT.match(text, tag.end())):
            yield from _content(text, *rest.span(), name)


def _describes(attribute: re.Match[str]) -> bool:
    return attribute["prefix"] == "xmlns" or attribute["name"].lower() in _DESCRIBING_ATTRIBUTES


def _name_given_by(attributes: list[re.Match[str]], is_sensitive: Callable[[str], bool]) -> str:
    """The sensitive name in `<property name="password" value="...">`, or an empty one."""
    names = (it["value"] for it in attributes if it["name"] in _NAMING_ATTRIBUTES)
    return next(filter(is_sensitive, names), "")


def _content(text: str, start: int, end: int, name: str) -> Iterator[Span]:
    """All that an element holds, other elements too, without the space and the CDATA marks around it."""
    if found := _TRIMMED.match(text, start, end):
        start, end = found.span(1)
        if text.startswith("<![CDATA[", start, end) and text.endswith("]]>", start, end):
            start, end = start + len("<![CDATA["), end - len("]]>")
        if start < end:
            yield start, end, name
