"""Judges `Set-Cookie` headers, which are never one list with commas: a date in `Expires` holds one.

Exported tests get a copy, so it imports only the standard library.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


def cookie_faults(cookies: list[str], plan: Mapping[str, Any], faults: Callable[[Any], list[T]]) -> list[T]:
    """`plan` is from `spec.headers.cookie_plan`, and `faults` validates a value against the header's schema."""
    pairs = {name.strip(): rest for name, _, rest in (cookie.partition("=") for cookie in cookies)}
    if plan["type"] == "array":
        return faults(cookies)
    if plan["type"] == "object":
        bare = {name: rest.partition(";")[0].strip() for name, rest in pairs.items()}
        found = [faults(value) for value in (pairs, bare, {name: _typed(text) for name, text in bare.items()})]
        return min(found, key=len)
    # A spec can describe only one cookie in this way. If it names that one, it says nothing of the others.
    named = [cookie for cookie in cookies if cookie.partition("=")[0].strip() in plan["names"]]
    return next(filter(None, map(faults, named or cookies)), [])


def _typed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text, parse_constant=str)
    return text
