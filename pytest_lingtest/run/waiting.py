"""Waits for the task behind a queued write, and gives the write the task's outcome."""

import json
from collections.abc import Callable
from dataclasses import replace
from time import monotonic
from typing import Any
from urllib.parse import quote

from pytest_lingtest.cases.steps import Wait
from pytest_lingtest.errors import CaseError
from pytest_lingtest.run import task_states
from pytest_lingtest.run.checks.jsonpath import captured
from pytest_lingtest.run.paging import under_base_url
from pytest_lingtest.run.request import Request
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.target import Target
from pytest_lingtest.text.record import ABSENT

_WHILE_STALLED_S = 1
"""Once a task has not ended in time, nothing may be working on the queue, and each case would wait in vain."""


def awaited(
    wait: Wait, write: Request, reply: Response, send: Callable[[Request], Response], target: Target, *, cleanup: bool
) -> Response:
    """The reply once its task has ended. A task that failed makes it a refusal. Raises CaseError if it does not end."""
    key = captured(wait.task, reply) if 200 <= reply.status < 300 else ABSENT
    if key in (ABSENT, None, ""):
        if reply.status == 202:
            raise CaseError(f"wait.task: the server answered 202, and the reply has nothing at {wait.task}")
        return reply
    if wait.path:
        path = task_states.task_path(wait.path, quote(str(key), safe=""), write.path)
    else:
        path = under_base_url(str(key), reply, target, "wait.task")
    queue, intervals = wait.path or wait.task, task_states.intervals()
    seconds = min(wait.timeout_s, _WHILE_STALLED_S) if queue in target.stalled_queues else wait.timeout_s
    give_up_at = monotonic() + seconds
    while True:
        target.wire.pause(min(next(intervals), seconds), cleanup=cleanup)
        look = send(Request("GET", path))
        target.wire.polls += 1
        state = _state(wait, look, path)
        if (has_failed := task_states.has_failed(look.json, state, wait.succeeded, wait.failed)) is not None:
            target.stalled_queues.discard(queue)
            return _outcome(reply, look.json if look.json is not ABSENT else None, has_failed)
        if monotonic() >= give_up_at:
            target.stalled_queues.add(queue)
            remedy = "Start the server's worker; or set timeout_s, state, succeeded or failed under the step's wait."
            raise CaseError(f"its task has not ended after {seconds:g} s: it is {state}", remedy=remedy)


def _state(wait: Wait, look: Response, path: str) -> Any:
    if look.status in (202, 404):
        return f"answered with {look.status}"
    if look.status >= 400:
        raise CaseError(f"its task cannot be read: GET {path} was answered {look.status}")
    if wait.state is None or look.status >= 300:
        return task_states.usual_state(look.json)
    return f"without {wait.state}" if (state := captured(wait.state, look)) is ABSENT else state


def _outcome(reply: Response, task: Any, has_failed: bool) -> Response:
    if has_failed:
        status, error = task_states.as_refusal(task)
        return replace(reply, status=status, content=json.dumps(error).encode(), accepted_with=reply.status)
    body = task_states.with_result(reply.json, task)
    return reply if body is reply.json else replace(reply, content=json.dumps(body).encode())
