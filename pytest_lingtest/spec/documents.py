"""One document of a spec, in YAML or JSON, as a JSON value."""

import re
from pathlib import Path
from typing import Any

from pytest_lingtest.config.limits import Limits
from pytest_lingtest.errors import InputError, LimitError
from pytest_lingtest.spec.sources import display_name, is_url
from pytest_lingtest.text.files import decode_text, read_bytes
from pytest_lingtest.text.jsontext import flawless_json, parse_json

_LONE_SURROGATE = re.compile(r"\\(?:(\\|ud[89ab]\w\w\\ud[c-f]\w\w)|ud[89a-f][0-9a-f]{2})", re.IGNORECASE)


def read_document(source: str, limits: Limits) -> tuple[Any, str]:
    """The value in a file or at a URL, and where it was found once redirects were followed."""
    data, found_at = read_source(source, limits)
    if isinstance(document := flawless_json(data, limits), dict):
        return document, found_at
    text = decode_text(data, display_name(source))
    del data  # A large file need not be held twice while it is parsed.
    return parse_document(text, display_name(source), limits), found_at


def read_source(source: str, limits: Limits) -> tuple[bytes, str]:
    if not is_url(source):
        return read_bytes(Path(source), limits), source
    from pytest_lingtest.spec.download import fetch  # httpx is slow to import

    return fetch(source, limits)


def parse_document(text: str, where: str, limits: Limits) -> Any:
    if re.match(r"\s*<(?!<)", text):
        remedy = "Give the spec itself, such as /openapi.json, and not its documentation page."
        raise InputError("this is HTML or XML, not an OpenAPI document", where=where, remedy=remedy)
    if where.lower().endswith((".yaml", ".yml")) and re.match(r"\s*\{", text):
        try:
            return _parse_json(text, where, limits)
        except LimitError:
            raise
        except InputError:
            pass  # It may be YAML in flow style.
    elif re.match(r"\s*(\{|\[|//|/\*)", text):
        return _parse_json(text, where, limits)
    from pytest_lingtest.spec.yamltext import parse_yaml

    return parse_yaml(text, where, limits)


def _parse_json(text: str, where: str, limits: Limits) -> Any:
    """Half a surrogate pair, from a description that was cut short, could be neither validated nor written."""
    if re.search(r"\\u[dD][89a-fA-F]", text):
        text = _LONE_SURROGATE.sub(lambda found: found[0] if found[1] else "\ufffd", text)
    return parse_json(text, where, limits)
