"""Waits for the task behind a queued write."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import httpx

from pytest_lingtest.run import task_states

Pick = Callable[[httpx.Response], Any]


def awaited(
    reply: httpx.Response,
    task: Pick,
    read: Callable[[str], httpx.Response],
    base_url: str,
    path: str = "",
    state: Pick | None = None,
    succeeded: Sequence[Any] = (),
    failed: Sequence[Any] = (),
    timeout_s: float = 30,
) -> httpx.Response:
    """The reply once its task has ended. A task that failed makes it a refusal."""
    key = task(reply) if reply.is_success else None
    if not isinstance(key, str | int) or key == "":
        if reply.status_code == 202:
            raise RuntimeError("the server answered 202, and named no task")
        return reply
    place = _place(reply, str(key), path, base_url.rstrip("/"))
    deadline, intervals = time.monotonic() + timeout_s, task_states.intervals()
    while time.monotonic() < deadline:
        time.sleep(next(intervals))
        if (look := read(place)).status_code in (202, 404):
            continue
        if look.is_error:
            raise RuntimeError(f"GET {place} was answered {look.status_code}")
        body = _json(look)
        usual = task_states.usual_state(body)
        now = state(look) if state and look.is_success else usual
        has_failed = task_states.has_failed(body, now, succeeded, failed)
        if has_failed is not None:
            return _outcome(reply, body, has_failed)
    raise RuntimeError(f"the task at {place} has not ended after {timeout_s:g} s")


def _json(response: httpx.Response) -> Any:
    with suppress(ValueError):
        return response.json()
    return None


def _place(reply: httpx.Response, key: str, path: str, base_url: str) -> str:
    if path:
        own = str(reply.url).removeprefix(base_url).partition("?")[0]
        return task_states.task_path(path, quote(key, safe=""), own)
    link = str(reply.url.join(key))
    if not link.startswith(f"{base_url}/"):
        raise RuntimeError(f"{link} leaves the base URL")
    return link.removeprefix(base_url)


def _outcome(reply: httpx.Response, task: Any, has_failed: bool) -> httpx.Response:
    status, body = reply.status_code, task_states.with_result(own := _json(reply), task)
    if has_failed:
        status, body = task_states.as_refusal(task)
    elif body is own:
        return reply
    outcome = httpx.Response(
        status, json=body, request=reply.request, extensions={"accepted": reply}
    )
    outcome.headers, outcome.elapsed = reply.headers, reply.elapsed
    return outcome
