"""The Accept header that an operation needs, where the usual `*/*` may get another answer than the documented one."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from pytest_lingtest.spec.media import bare_type, is_json
from pytest_lingtest.spec.model import Response

_JSON = "application/json"
_ANYTHING = frozenset({"*/*", "application/octet-stream"})
_MEDIA_RANGE = re.compile(r"[\w.+*-]+/[\w.+*!#$&^-]+( *;[ -~]*)?", re.ASCII)
_CHARSET = re.compile(r"\s*;\s*charset=[^;]*", re.IGNORECASE)


def stated_accept(examples: Sequence[Any], schema: dict[str, Any]) -> str | None:
    """The value that a header parameter called Accept gives."""
    listed = [schema.get("const"), *(schema["enum"] if isinstance(schema.get("enum"), list) else ())]
    values = (*examples, schema.get("default"), schema.get("example"), *listed)
    return next((value for value in values if isinstance(value, str) and _MEDIA_RANGE.fullmatch(value)), None)


def documented_accept(responses: Mapping[str, Response], produces: Sequence[str]) -> str | None:
    """`produces` is Swagger's, which holds for a response without a schema too."""
    successes = [it.media_type for status, one in responses.items() if status[0] == "2" for it in one.media]
    if not successes and "default" in responses and not any(status[0] in "23" for status in responses):
        successes = [it.media_type for it in responses["default"].media]
    if not (wanted := _wanted(tuple(produces or successes))):
        return None
    # A server that cannot write an error in an accepted type answers 406, which would hide the real status.
    errors = (_plain(it.media_type) for status, one in responses.items() if status[0] in "45d" for it in one.media)
    others = [
        name for name in errors if is_json(name) and name not in (wanted, "text/json") and _MEDIA_RANGE.fullmatch(name)
    ]
    return ", ".join([wanted, *(f"{name};q=0.5" for name in dict.fromkeys(others))])


@lru_cache(maxsize=256)
def _wanted(documented: tuple[str, ...]) -> str | None:
    """The first JSON type, from whose schema keys are read, or else the first type. None for plain JSON."""
    offered = [name for name in map(_plain, documented) if _MEDIA_RANGE.fullmatch(name)]
    named = [name for name in offered if bare_type(name) not in _ANYTHING and "*+" not in name]
    # ASP.NET lists text/plain for every JSON response.
    rivals = [name for name in named if not is_json(name) and bare_type(name) != "text/plain"]
    if not named or "*/*" in offered or (_JSON in map(str.lower, named) and not rivals):
        return None
    return next(filter(is_json, named), named[0])


def _plain(media_type: str) -> str:
    return _CHARSET.sub("", media_type).strip()
