"""How the task behind a queued write stands.

`lingtest export` copies this module beside its tests, so it imports only the standard library.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

SUCCEEDED = (
    *("succeeded", "success", "successful", "completed", "complete", "done", "finished"),
    *("processed", "published", "ready", "ok", "true"),
)
FAILED = ("failed", "failure", "error", "errored", "canceled", "cancelled", "aborted", "rejected", "revoked", "timeout")
STATE_FIELDS = ("status", "state", "done")

_ERROR_FIELDS = ("error", "errors", "failure", "message", "reason", "traceback", "result")
_RESULT_FIELDS = ("result", "response")
_NOT_FOUND = re.compile(r"not.?found|does ?n.?t exist|no such", re.IGNORECASE)
_BY_WORDING = {
    404: _NOT_FOUND,
    409: re.compile(r"already.?exist", re.IGNORECASE),
    500: re.compile(r'\binternal\b|traceback|panic|crash|null.?pointer|"code": 13\b', re.IGNORECASE),
}


def intervals() -> Iterator[float]:
    """The seconds before each look. Most tasks take no time, and a slow one should cost few requests."""
    yield from (0.01, 0.04, 0.1, 0.2, 0.4)
    while True:
        yield 1.0


def task_path(template: str, key: str, own_path: str) -> str:
    """A `*` is the same segment of the write's own path."""
    own = own_path.split("/")
    segments = (own[at] if it == "*" and at < len(own) else it for at, it in enumerate(template.split("/")))
    return "/".join(segments).replace("{task}", key)


def usual_state(task: Any) -> Any:
    """Where nothing says which field holds it. A reply that has none is the finished thing itself."""
    if not isinstance(task, dict):
        return True
    is_operation = task.keys() <= {"name", "metadata"} and "operations/" in str(task.get("name"))
    return next((task[name] for name in STATE_FIELDS if name in task), not is_operation)  # protobuf omits a false


def has_failed(task: Any, state: Any, succeeded: Sequence[Any] = (), failed: Sequence[Any] = ()) -> bool | None:
    """None while it runs. A task that is done and has an error has failed."""
    if _is_among(state, failed or FAILED):
        return True
    if _is_among(state, succeeded or SUCCEEDED):
        return isinstance(task, dict) and bool(task.get("error"))
    return None


def _is_among(state: Any, states: Sequence[Any]) -> bool:
    """TASK_STATE_FAILED is "failed", and NOT_READY is not "ready"."""
    text = str(state).lower()
    return bool({text, re.sub(r"^\w*(state|status)_", "", text)} & {str(it).lower() for it in states})


def as_refusal(task: Any) -> tuple[int, Any]:
    """The status and the body with which a server that had no queue would have refused the write."""
    errors = (task.get(name) for name in _ERROR_FIELDS if isinstance(task, dict))
    error = next(filter(None, errors), task)
    text = json.dumps([it for it in task.values() if it] if error is task and isinstance(task, dict) else error)
    statuses = (status for status, wording in _BY_WORDING.items() if wording.search(text))
    return next(statuses, 422), error


def says_not_found(text: str) -> bool:
    return bool(_NOT_FOUND.search(text))


def with_result(reply: Any, task: Any) -> Any:
    """The write's reply, with what the task has made."""
    results = {name: task[name] for name in _RESULT_FIELDS if isinstance(task, dict) and task.get(name)}
    return {**(reply if isinstance(reply, dict) else {}), **results} if results else reply
