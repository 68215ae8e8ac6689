"""The examples of a parameter or a media type: inline or in a file, and which of them are of a request that fails."""

import re
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote

from pytest_lingtest.errors import InputError
from pytest_lingtest.spec.media import is_json
from pytest_lingtest.spec.model import Media, Operation, Parameter
from pytest_lingtest.spec.references import References, SpecError
from pytest_lingtest.spec.sources import display_name
from pytest_lingtest.text.jsontext import json_or_text
from pytest_lingtest.text.names import snake_case

Owner = TypeVar("Owner", Parameter, Media)

_CONTENT = "x-lingtest-content"
"""Keeps an external example in its Example Object, so that a saved copy of the spec has it too."""
_MAX_BYTES = 20_000  # a longer example is no use in a case
# Authors give such names to every example, so they tie no request to a response.
_GENERIC = r"(?i)(default|example|sample|response|request|value|json|basic|\w+/[\w.+-]+)?[\W_]*(example)?[\W_]*\d{0,2}"
_SAYS_REFUSED = r"(^|_)(invalid|malformed|bad_request|not_found|unauthori[sz]ed|unprocessable)(_|$)|^4\d\d(_|$)"
_MAY_BE_REFUSED = r"(^|_)(errors?|fail(s|ed|ure|ing)?|bad|wrong|missing|unknown|forbidden)(_|$)"


class Examples(NamedTuple):
    """A named example that has no value which we can read is None. `binary` has the values that are base64 of bytes."""

    values: tuple[Any, ...] = ()
    named: Mapping[str, Any] = {}
    binary: frozenset[str] = frozenset()


_KEYS, _NONE = frozenset({"example", "x-example", "examples"}), Examples()


class ExampleReader:
    def __init__(self, references: References, warn: Callable[[str], None]) -> None:
        self._references, self._warn = references, warn

    def read(self, node: dict[str, Any], media_type: str | None, *, is_sent: bool) -> Examples:
        """`media_type` is None for a parameter. Files are read only for what `is_sent`."""
        if _KEYS.isdisjoint(node):
            return _NONE
        plain = [node[key] for key in ("example", "x-example") if key in node]
        listed = node.get("examples")
        if not isinstance(listed, dict):
            return Examples((*plain, *(listed if isinstance(listed, list) else ())))
        named: dict[str, Any] = {}
        binary: set[str] = set()
        for name, written in listed.items():
            example = self._references.object_at(_without_summary(written))
            if "dataValue" in example or "value" in example or not is_sent:
                named[name] = example.get("dataValue", example.get("value"))
            elif isinstance(content := example.get("serializedValue", self._external(example)), dict):
                binary.add(named.setdefault(name, str(content.get("base64"))))
            else:
                named[name] = self._parsed(content, example, node, media_type) if isinstance(content, str) else None
        return Examples((*plain, *(it for it in named.values() if it is not None)), named, frozenset(binary))

    def _external(self, example: dict[str, Any]) -> Any:
        """Text, or {"base64": ...}; None if there is no file to use."""
        address = example.get("externalValue")
        if _CONTENT in example or not isinstance(address, str) or "serializedValue" in example:
            return example.get(_CONTENT)
        try:
            example[_CONTENT] = _content(self._references.bytes_at(address, example))
        except SpecError as error:
            self._warn(f"the example {display_name(address)} is left out: {error}")
            example[_CONTENT] = None
        return example[_CONTENT]

    def _parsed(self, text: str, example: dict[str, Any], node: dict[str, Any], media_type: str | None) -> Any:
        """A serialised example as data, unless its text is what is sent."""
        address = str(example.get("externalValue", "")).partition("?")[0].lower()
        if address.endswith((".yaml", ".yml")) and not re.search("ya?ml|octet|plain", media_type or ""):
            try:
                return self._references.parse(text, display_name(address))
            except InputError as error:
                self._warn(f"the example is left out: {error}")
                return None
        if media_type is None and not address.endswith(".json"):
            bare = text.strip().removeprefix(f"{node.get('name')}=")
            return bare if node.get("in") == "header" else unquote(bare)
        return json_or_text(text) if media_type is None or is_json(media_type) else text


def _without_summary(written: Any) -> Any:
    """Keys beside a `$ref` would make a copy of its target, of which nobody knows the document."""
    return {"$ref": written["$ref"]} if isinstance(written, dict) and "$ref" in written else written


def _content(data: bytes) -> str | dict[str, str]:
    if len(data) > _MAX_BYTES:
        raise SpecError(f"it is over {_MAX_BYTES:,} bytes, too long for a case")
    text = data.decode("utf-8-sig", errors="replace")
    return {"base64": b64encode(data).decode()} if "\0" in text or "\ufffd" in text else text


def error_status(name: str, operation: Operation) -> str | None:
    """The status of the error whose example has this name, "4XX" if the name alone says so, or else None."""
    if re.fullmatch(_GENERIC, name):
        return None
    statuses = _statuses_showing(name, operation)
    if any(status[0] in "23" for status in statuses):
        return None
    has_success = any(status[0] in "23" for status in operation.responses)
    errors = [status for status in statuses if status != "default" or has_success]
    return errors[0] if errors else "4XX" if re.search(_SAYS_REFUSED, snake_case(name)) else None


def with_examples_sorted(operation: Operation) -> Operation:
    """Without those of errors among `examples`, and with the names in one order, so that a request takes one name."""
    offered = operation.body.media if operation.body else ()
    owners: tuple[Parameter | Media, ...] = (*operation.parameters, *offered)
    names = [name for owner in owners if owner.named_examples for name in owner.named_examples]
    if not names or names == ["default"]:
        return operation
    uses = Counter(names)

    def rank(name: str) -> tuple[bool, bool, int]:
        is_vouched_for = name == "default" or any(status[0] in "23" for status in _statuses_showing(name, operation))
        is_doubtful = not is_vouched_for and re.search(_MAY_BE_REFUSED, snake_case(name))
        return bool(is_doubtful), not is_vouched_for, -uses[name]

    order = sorted((name for name in uses if not error_status(name, operation)), key=rank)
    if order == names:
        return operation
    body = operation.body and operation.body._replace(media=tuple(_in_order(it, order) for it in offered))
    return replace(operation, parameters=tuple(_in_order(it, order) for it in operation.parameters), body=body)


def _statuses_showing(name: str, operation: Operation) -> list[str]:
    responses = operation.responses.items()
    return [status for status, it in responses if any(name in media.named_examples for media in it.media)]


def _in_order(owner: Owner, order: list[str]) -> Owner:
    """The examples that have no name stay first."""
    named: dict[str, Any] = {name: value for name, value in owner.named_examples.items() if value is not None}
    kept: list[str] = [name for name in order if name in named]
    if kept == [*named]:
        return owner
    plain: list[Any] = [example for example in owner.examples if example not in named.values()]
    return replace(owner, examples=(*plain, *(named[name] for name in kept)))
