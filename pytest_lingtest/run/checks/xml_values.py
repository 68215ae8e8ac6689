"""Reads XML as the JSON value that a schema describes, by the layouts of `spec/xml_layouts.py`.

Exported tests get a copy, so it imports only the standard library.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

Layout = Mapping[str, Any]

# The parser repeats a namespace in every name, so these two bound the memory together.
_MAX_MB = 8
_MAX_NAMESPACE = 300
_NIL = "http://www.w3.org/2001/XMLSchema-instance nil"
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_NUMBER = re.compile(r"[-+]?([0-9]{1,400}(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]{0,100}?encoding\s*=\s*["']([\w.-]+)""")
# What serialisers call an element's own text, where no hint marks it.
_TEXT_NAMES = ("value", "text", "content", "#text", "_", "$")
_ABSENT: Any = object()


class NotXml(Exception):
    """The body is not well-formed."""


class WrongElement(Exception):
    """Its arguments are the name that an element should have, and the one that it has."""


class Unreadable(Exception):
    """The body may be right, and cannot be judged."""


def parse_xml(content: bytes, text: str | None, max_depth: int) -> Element:
    """`text` is the body as its `charset` gives it, if it has one. A name is "NAMESPACE LOCAL" or "LOCAL".

    No entity is expanded or fetched, and no default attribute is added.
    """
    if len(content) > _MAX_MB * 2**20:
        raise Unreadable(f"an XML body of over {_MAX_MB} MB is not checked")
    builder, parser, depth = TreeBuilder(), expat.ParserCreate(namespace_separator=" "), 0

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > max_depth:
            raise Unreadable(f"the response is nested more than {max_depth} levels deep")
        builder.start(name, attributes)

    def end(name: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(name)

    def refuse(*_: object) -> NoReturn:
        raise Unreadable("an XML body has entities or attribute lists of its own, which are never expanded")

    def declare(prefix: str | None, namespace: str | None) -> None:
        if len(namespace or "") > _MAX_NAMESPACE:
            raise Unreadable(f"an XML body has a namespace of over {_MAX_NAMESPACE} characters")

    parser.buffer_text, parser.StartNamespaceDeclHandler = True, declare
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = parser.AttlistDeclHandler = refuse
    try:
        parser.Parse(_decoded(content) if text is None else text, True)
    except expat.ExpatError as error:
        raise NotXml(str(error)) from None
    except (ValueError, LookupError):
        raise Unreadable("an XML body is in an encoding that cannot be read") from None
    return builder.close()


def _decoded(content: bytes) -> str | bytes:
    """Expat itself reads no encoding of East Asia."""
    declared = _DECLARED_ENCODING.match(content)
    name = declared[1].decode().lower() if declared else ""
    return content.decode(name) if name.startswith(("gb", "big5", "euc", "shift", "sjis", "cp9")) else content


class XmlReader:
    """`count_faults(schema, value)` lets it choose among the branches of a union.

    Unless it is `strict`, it allows for specs that were written with JSON in mind: letter case may differ, and with no
    hint a property may be an attribute, and a list may have a wrapper.
    """

    def __init__(self, layouts: Mapping[str, Layout], count_faults: Callable[[Any, Any], int], *, strict: bool) -> None:
        self._layouts, self._count_faults, self._strict = layouts, count_faults, strict
        self._chosen: dict[tuple[Element, int], Any] = {}

    def document(self, root: Element, layout: Layout) -> Any:
        if "root_names" in layout:
            self._expect(root, layout["root_names"], layout)
        return self.value(root, layout)

    def value(self, element: Element, written: Layout | str) -> Any:
        layout = self._layout(written)
        if element.get(_NIL) in ("true", "1"):
            return None
        if "options" in layout:
            if (key := (element, id(layout))) not in self._chosen:
                self._chosen[key] = self._best(element, layout)
            return self._chosen[key]
        types, text = layout.get("types", ()), _own_text(element)
        if layout.get("nullable") and not (len(element) or _attributes(element) or text.strip()):
            return None
        if "array" in types and (len(element) or not text.strip()):
            return self._items(element, layout)
        if len(element) or "object" in types or (not types and _attributes(element)):
            return self._object(element, layout)
        return _scalar(text, types)

    def _layout(self, written: Layout | str) -> Layout:
        layout = self._layouts[written] if isinstance(written, str) else written
        if "unreadable" in layout:
            raise Unreadable(layout["unreadable"])
        return layout

    def _best(self, element: Element, layout: Layout) -> Any:
        judged = []
        for option in layout["options"]:
            with suppress(WrongElement):
                value = self.value(element, option)
                if not (faults := self._count_faults(layout["schema"], value)):
                    return value
                judged.append((faults, value))
        return min(judged, key=lambda pair: pair[0])[1] if judged else self.value(element, layout["options"][0])

    def _items(self, wrapper: Element, layout: Layout) -> list[Any]:
        items = self._layout(layout.get("items", {}))
        if (self._strict or items.get("is_renamed")) and "name" in items:
            for child in wrapper:
                self._expect(child, [items["name"]], items)
        return [self.value(child, items) for child in wrapper]

    def _expect(self, element: Element, names: list[str], layout: Layout) -> None:
        if not self._is_named(element.tag, names, layout):
            wanted = f"{layout.get('namespace', '')} {names[0]}".lstrip()
            raise WrongElement(*(re.sub("(.*) ", r"{\1}", tag[:400]) for tag in (wanted, element.tag)))

    def _object(self, element: Element, layout: Layout) -> Any:
        children, attributes = list(element), dict(element.attrib)
        value = self._properties(element, layout, children, attributes)
        others, rest = layout.get("others", {}), defaultdict(list)
        for child in children:
            rest[_local(child.tag)].append(self.value(child, others))
        for name, text in attributes.items():
            if " " not in name:  # as xsi:schemaLocation and xml:lang have
                rest[name].append(_scalar(text, self._layout(others).get("types", ())))
        # What bears a property's name in the wrong form, such as an element for an attribute, is not that property.
        unknown = {f"<{name}>" if name in layout.get("properties", ()) else name: it for name, it in rest.items()}
        value |= {name: found[0] if len(found) == 1 else found for name, found in unknown.items()}
        is_only_text = not (value or element.attrib) and _own_text(element).strip()
        return _own_text(element) if is_only_text else value

    def _properties(
        self, element: Element, layout: Layout, children: list[Element], attributes: dict[str, str]
    ) -> dict[str, Any]:
        """Takes what it reads out of `children` and `attributes`."""
        value, properties = {}, layout.get("properties", {})
        for name, written in properties.items():
            member = self._layout(written)
            found = self._member(element, name, member, children, attributes, properties)
            if found is _ABSENT and name in layout.get("required", ()):
                # XML has no way to write an empty list without a wrapper, and serialisers leave out a null.
                is_bare_list = "array" in member.get("types", ()) and not member.get("wrapped")
                found = None if member.get("nullable") else [] if is_bare_list else _ABSENT
            if found is not _ABSENT:
                value[name] = found
        return value

    def _member(
        self,
        parent: Element,
        name: str,
        layout: Layout,
        children: list[Element],
        attributes: dict[str, str],
        siblings: Mapping[str, Any],
    ) -> Any:
        node, types = layout.get("node"), layout.get("types", ())
        if node == "text":
            return _scalar(_own_text(parent), types) if _own_text(parent) or "string" in types else _ABSENT
        if node == "none" and "array" not in types:
            return self._properties(parent, layout, children, attributes) or _ABSENT
        names = self._names(name, layout)
        alike = (child for child in children if self._is_named(child.tag, names, layout))
        found = [it for it in alike if _local(it.tag) in (name, names[0]) or _local(it.tag) not in siblings]
        if found and node != "attribute":
            read = set(found)
            children[:] = [child for child in children if child not in read]
            return self._elements(found, layout)
        is_guessed = not self._strict and not layout.get("has_hints") and not {"array", "object"} & {*types}
        if node == "attribute" or is_guessed:
            for key in [key for key in attributes if self._is_named(key, names, layout)]:
                return _scalar(attributes.pop(key), types)
        has_text = is_guessed and name.lower() in _TEXT_NAMES and _own_text(parent).strip()
        return _scalar(_own_text(parent), types) if has_text else _ABSENT

    def _names(self, name: str, layout: Layout) -> list[str]:
        """A name that comes through a `$ref` is often only that of the component as a root."""
        if "array" in layout.get("types", ()) and not layout.get("wrapped"):
            items = self._layout(layout.get("items", {}))
            names = [items.get("name", name), *([] if self._strict else [name, layout.get("name", name)])]
            return list(dict.fromkeys(names))
        is_certain = self._strict or layout.get("is_renamed")
        return [layout.get("name", name), *([] if is_certain else [name])]

    def _elements(self, found: list[Element], layout: Layout) -> Any:
        if "array" not in layout.get("types", ()) or layout.get("wrapped"):
            values = [self.value(element, layout) for element in found]
            return values[0] if len(values) == 1 else values
        items = self._layout(layout.get("items", {}))
        if len(found) == 1 and not self._strict and self._looks_like_wrapper(found[0], items):
            return self.value(found[0], layout)
        return [self.value(element, items) for element in found]

    def _looks_like_wrapper(self, element: Element, items: Layout) -> bool:
        """It is empty, or its children share one name, which is no property of an item."""
        inner = {_local(child.tag).lower() for child in element}
        own = {self._layout(it).get("name", name).lower() for name, it in items.get("properties", {}).items()}
        own |= {name.lower() for name in items.get("properties", ())}
        return len(inner) < 2 and inner.isdisjoint(own) and not (_attributes(element) or _own_text(element).strip())

    def _is_named(self, tag: str, names: list[str], layout: Layout) -> bool:
        namespace, _, local = tag.rpartition(" ")
        if "namespace" in layout and (namespace or self._strict) and namespace != layout["namespace"]:
            return False
        return local in names or (not self._strict and local.lower() in map(str.lower, names))


def _local(tag: str) -> str:
    return tag.rpartition(" ")[2]


def _own_text(element: Element) -> str:
    return "".join([element.text or "", *(child.tail or "" for child in element)])


def _attributes(element: Element) -> list[str]:
    return [name for name in element.attrib if " " not in name]


def _scalar(text: str, types: list[str]) -> Any:
    """Text that cannot be read as its type stays text, and so fails as it should."""
    word = text.strip()
    if ("integer" in types or "number" in types) and _NUMBER.fullmatch(word):
        with suppress(ValueError):
            return int(word)
        return float(word)
    if "boolean" in types and word.lower() in _BOOLEANS:
        return _BOOLEANS[word.lower()]
    return word if "\n" in text else text  # The rest is indentation.
