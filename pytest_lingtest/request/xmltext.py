"""A value as an XML document, named and shaped by its schema's `xml` objects."""

from typing import Any
from xml.etree.ElementTree import Element, tostring

from pytest_lingtest.request.styles import text
from pytest_lingtest.spec.model import Schema
from pytest_lingtest.spec.schemas import Schemas


def as_xml(value: Any, schema: Schema, schemas: Schemas) -> str:
    return tostring(_element(value, schemas.flatten(schema), schemas.name_of(schema) or "root", schemas), "unicode")


def _hints(flat: dict[str, Any]) -> dict[str, Any]:
    return flat["xml"] if isinstance(flat.get("xml"), dict) else {}


def _name(flat: dict[str, Any], otherwise: str) -> str:
    hints = _hints(flat)
    return ":".join(str(part) for part in (hints.get("prefix"), hints.get("name") or otherwise) if part)


def _element(value: Any, flat: dict[str, Any], name: str, schemas: Schemas) -> Element:
    element = Element(_name(flat, name))
    _declare(element, _hints(flat))
    if isinstance(value, dict):
        for key, item in value.items():
            _add(element, item, schemas.flatten(flat.get("properties", {}).get(key, True)), key, schemas)
    elif isinstance(value, list):
        items = schemas.flatten(flat.get("items", True))
        element.extend([_element(item, items, str(_hints(flat).get("name") or name), schemas) for item in value])
    else:
        element.text = text(value)
    return element


def _add(parent: Element, value: Any, flat: dict[str, Any], name: str, schemas: Schemas) -> None:
    hints = _hints(flat)
    if hints.get("attribute") or hints.get("nodeType") == "attribute":
        _declare(parent, hints)
        parent.set(_name(flat, name), text(value))
    elif hints.get("nodeType") in ("text", "cdata"):
        parent.text = text(value)
    elif isinstance(value, list) and not hints.get("wrapped") and hints.get("nodeType") != "element":
        parent.extend([_element(item, schemas.flatten(flat.get("items", True)), name, schemas) for item in value])
    else:
        parent.append(_element(value, flat, name, schemas))


def _declare(element: Element, hints: dict[str, Any]) -> None:
    if hints.get("namespace"):
        element.set(f"xmlns:{hints['prefix']}" if hints.get("prefix") else "xmlns", str(hints["namespace"]))
