"""A value as XML, shaped by the `xml` objects of its schema."""

import re
from typing import Any
from xml.etree.ElementTree import Element, tostring

from pytest_lingtest.request import styles
from pytest_lingtest.request.values.branches import narrowed
from pytest_lingtest.spec.keywords import UNIONS
from pytest_lingtest.spec.model import Schema
from pytest_lingtest.spec.schemas import Schemas


def as_xml(value: Any, schema: Schema, schemas: Schemas, name: str = "") -> str:
    """`name` is for a root that the schema does not name."""
    title = schemas.name_of(schema) or _branch_title(value, schema, schemas) or name or "root"
    return tostring(_element(value, narrowed(value, schema, schemas), title, schemas), "unicode")


def _branch_title(value: Any, schema: Schema, schemas: Schemas) -> str | None:
    branches = (branch for union in UNIONS for branch in schemas.flatten(schema).get(union, ()))
    return next((schemas.name_of(it) for it in branches if schemas.is_valid(it, value, "request")), None)


def _hints(flat: dict[str, Any]) -> dict[str, Any]:
    return flat["xml"] if isinstance(flat.get("xml"), dict) else {}


def _name(flat: dict[str, Any], otherwise: str) -> str:
    """A component may be called what an element may not, such as `Page[Book]`."""
    hints = _hints(flat)
    name = ":".join(str(part) for part in (hints.get("prefix"), hints.get("name") or otherwise) if part)
    return re.sub(r"[^\w:.-]|^(?=[\d.-]|$)", "_", name)


def _element(value: Any, flat: dict[str, Any], name: str, schemas: Schemas) -> Element:
    element = Element(_name(flat, name))
    _declare(element, _hints(flat))
    _fill(element, value, flat, str(_hints(flat).get("name") or name), schemas)
    return element


def _fill(element: Element, value: Any, flat: dict[str, Any], name: str, schemas: Schemas) -> None:
    """`name` is for the items of a list."""
    if isinstance(value, dict):
        for key, item in value.items():
            _add(
                element, item, flat.get("properties", {}).get(key, flat.get("additionalProperties", True)), key, schemas
            )
    elif isinstance(value, list):
        leading = dict(enumerate(flat.get("prefixItems", ())))
        for index, item in enumerate(value):
            _add(element, item, leading.get(index, flat.get("items", True)), name, schemas)
    elif len(element):
        element[-1].tail = (element[-1].tail or "") + styles.text(value)
    else:
        element.text = (element.text or "") + styles.text(value)


def _add(parent: Element, value: Any, schema: Schema, name: str, schemas: Schemas) -> None:
    flat = narrowed(value, schema, schemas)
    hints = _hints(flat)
    is_bare_list = isinstance(value, list) and not hints.get("wrapped") and hints.get("nodeType") != "element"
    if hints.get("attribute") or hints.get("nodeType") == "attribute":
        _declare(parent, hints)
        parent.set(_name(flat, name), " ".join(map(styles.text, value if isinstance(value, list) else [value])))
    elif is_bare_list or hints.get("nodeType") in ("text", "cdata", "none"):
        _fill(parent, value, flat, name, schemas)
    else:
        parent.append(_element(value, flat, name, schemas))


def _declare(element: Element, hints: dict[str, Any]) -> None:
    if hints.get("namespace"):
        element.set(f"xmlns:{hints['prefix']}" if hints.get("prefix") else "xmlns", str(hints["namespace"]))
