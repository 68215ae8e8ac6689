"""A value as text in a media type other than JSON. JSON never goes under the label of another format."""

import io
import json
import re
from typing import Any
from urllib.parse import urlencode

from pytest_lingtest.request import styles
from pytest_lingtest.request.data import leaves
from pytest_lingtest.request.values import Unfillable
from pytest_lingtest.request.values.files import cannot_be_made, format_of
from pytest_lingtest.spec.media import FORM, bare_type, is_sequence
from pytest_lingtest.spec.model import Schema
from pytest_lingtest.spec.schemas import Schemas
from pytest_lingtest.text.jsontext import compact_json, json_or_text

_RECORD_START = "\x1e"  # RFC 7464
_EVENT_FIELDS = ("event", "id", "retry", "data")
_JSON_BY_ANOTHER_NAME = r"json|/csp-report$"


def serialised(value: Any, media_type: str, schema: Schema, schemas: Schemas, name: str = "") -> str:
    """Text is taken to be in the type already. Raises Unfillable if the type has no way to hold the value."""
    kind, known = bare_type(media_type), format_of(media_type)
    extension = known.extension if known else None
    if is_sequence(kind):
        return _events(value) if "event-stream" in kind else _records(value, _RECORD_START * ("seq" in kind))
    if isinstance(value, str):
        return value
    if extension in ("xml", "svg"):
        return as_xml(value, schema, schemas, name)
    if not isinstance(value, dict | list) and not cannot_be_made(kind):
        return styles.text(value)
    if extension == "yaml":
        import yaml  # slow to import

        return yaml.safe_dump(value, allow_unicode=True, sort_keys=False)
    if extension in ("csv", "tsv") and (rows := _rows(value, has_header="header=absent" not in media_type.lower())):
        import csv

        csv.writer(table := io.StringIO(), delimiter="," if extension == "csv" else "\t").writerows(rows)
        return table.getvalue()
    if extension == "uri" and isinstance(value, list):
        return "".join(f"{styles.text(item)}\r\n" for item in value)
    if kind == FORM and isinstance(value, dict):
        return urlencode({key: styles.text(item) for key, item in value.items()})
    if re.search(_JSON_BY_ANOTHER_NAME, kind):
        return compact_json(value)
    raise Unfillable(f"{f'{json.dumps(name)}' if name else 'it'} cannot be written as {kind}")


def as_xml(value: Any, schema: Schema, schemas: Schemas, name: str = "") -> str:
    from pytest_lingtest.request import xml_text  # few specs need it, and the XML library is slow to import

    return xml_text.as_xml(value, schema, schemas, name)


def _records(value: Any, start: str) -> str:
    """Records that come as text are framed anew, since a spec cannot well show the record separator."""
    if isinstance(value, str):
        lines = value.split(_RECORD_START if _RECORD_START in value else "\n")
        pieces = [line.strip() for line in lines if line.strip()]
        records = (json.dumps(it) if json_or_text(it) is it else it for it in pieces)
    else:
        records = (json.dumps(item, ensure_ascii=False) for item in (value if isinstance(value, list) else [value]))
    return "".join(f"{start}{record}\n" for record in records)


def _events(value: Any) -> str:
    """An item is an event's fields, as OpenAPI 3.2 has it, or else its data."""
    if isinstance(value, str) and re.search(r"(?m)^data:", value):
        return value.rstrip("\n") + "\n\n"
    text = ""
    for item in value if isinstance(value, list) else [value]:
        is_event = isinstance(item, dict) and item and item.keys() <= set(_EVENT_FIELDS)
        for name, field in (item if is_event else {"data": item}).items():
            text += "".join(f"{name}: {line}\n" for line in styles.text(field).split("\n"))
        text += "\n"
    return text


def _rows(value: Any, *, has_header: bool) -> list[list[str]]:
    """A row for each object or list, and for each other item. A nested field is a column such as `owner.name`."""
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, dict) for item in items):
        return [[styles.text(leaf) for _, leaf in leaves(item)] for item in items]
    records = [{".".join(map(str, place)): styles.text(leaf) for place, leaf in leaves(item)} for item in items]
    columns = list(dict.fromkeys(name for record in records for name in record))
    rows = [[record.get(name, "") for name in columns] for record in records]
    return [columns] * has_header + rows if columns else []
