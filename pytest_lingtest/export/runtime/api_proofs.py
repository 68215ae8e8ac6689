"""Proves that what a creation returned is new, before it is changed or deleted."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

import httpx

from pytest_lingtest.run.resources import ownership

Read = Callable[[], httpx.Response]


def doubt_about(
    response: httpx.Response,
    by: str | None,
    field: str | None,
    key: Any,
    markers: list[str],
    read: Read | None = None,
    listing: Read | None = None,
    before: Any = None,
    shows: dict[str, Any] | None = None,
) -> str | None:
    """Why the thing with this key may not be ours. `field` held the key."""
    if not response.is_success or ownership.is_marked(key, markers):
        return None
    request = response.request
    body: Any = dict(parse_qsl(request.content.decode("latin-1")))
    with suppress(ValueError):
        body = json.loads(request.content)
    sent = {"query": dict(request.url.params), "body": body}
    status, named = response.status_code, ownership.Key(field, key)
    made = ownership.Creation(
        markers, sent, status, shown(response), named, before, shows=shows
    )
    return ownership.doubt(
        by,
        made,
        (lambda: _once_there(read)) if read else None,
        (lambda: shown(listing())) if listing else None,
    )


def shown(response: httpx.Response) -> Any:
    """The content of a reply, or None for a refusal."""
    if not response.is_success:
        return None
    with suppress(ValueError):
        return response.json()
    return {"text": response.text}


def _once_there(read: Read) -> Any:
    response = read()
    for seconds in ownership.LAG_WAITS_S:
        if response.status_code == 404:
            time.sleep(seconds)
            response = read()
    return shown(response)
