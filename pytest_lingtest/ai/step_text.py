"""Steps in a line or two each, for a reviewer or a prompt. No key that decides what is sent or checked is hidden."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pytest_lingtest.ai.request_checks import with_samples
from pytest_lingtest.artifacts.proposals import PlannedRequest
from pytest_lingtest.cases.format import Resource
from pytest_lingtest.cases.placeholders import map_text
from pytest_lingtest.cases.steps import BODY_KEYS, Assertion, Step, listed_statuses

_LONGEST_TEXT = 70
# Those that are shown in words, and those that a tool writes from the spec.
_NOT_AS_JSON = frozenset(
    {"method", "path", "query", "auth", "expected_status", "assertions", "capture", *BODY_KEYS}
    | {"operation", "cleanup", "proof", "writes", "exclusive", "wait", "delimiters", "allow_reserved"}
)


def request_line(step: Step | PlannedRequest) -> str:
    keys = {key: value for key, value in step.to_json().items() if key in Step.model_fields}
    query = "&".join(
        f"{name}={value if isinstance(value, str) else _json(value)}" for name, value in step.query.items()
    )
    parts = [f"{step.method} {step.path}{'?' * bool(query)}{query}"]
    parts += [("" if key == "body" else f"{key} ") + _json(keys[key]) for key in BODY_KEYS if key in keys]
    if step.auth is not None:
        parts.append(
            {False: "without credentials", "invalid": "with wrong credentials"}.get(step.auth, f"as {step.auth}")
        )
    return " ".join([*parts, *(f"{key} {_json(value)}" for key, value in keys.items() if key not in _NOT_AS_JSON)])


def step_lines(step: Step | PlannedRequest) -> Iterator[str]:
    """The request with its status, then its checks."""
    statuses = " or ".join(map(str, listed_statuses(step.expected_status or "2XX")))
    # A capture that only the cleanup reads is ours.
    kept = [f"{name} = {path}" for name, path in step.capture.items() if not re.match(r"made\d+_", name)]
    yield f"{request_line(step)} -> {statuses}" + (f"; keep {', '.join(kept)}" if kept else "")
    if step.assertions:
        yield "    " + "; ".join(map(_assertion, step.assertions))


def resource_lines(name: str, resource: Resource) -> Iterator[str]:
    """Its ${unique} is not that of the case, so it is not shown as if it were."""
    if resource.fixture:
        lines = [f"{name}: the pytest fixture {resource.fixture}"]
    elif resource.each:
        lines = [f"{name}.{number}: {request_line(member)}" for number, member in enumerate(resource.members)]
    else:
        lines = [f"{name}: {f'{resource.count} times ' if resource.count else ''}{request_line(resource)}"]
    return (line.replace("${unique}", "<random>") for line in lines)


def _assertion(assertion: Assertion) -> str:
    keys = assertion.to_json()
    subject = [keys.pop("jsonpath")] if "jsonpath" in keys else ["text"] * bool(keys.pop("text", None))
    return " ".join([*subject, *(f"{key} {_json(value)}" for key, value in keys.items())])


def _json(value: Any) -> str:
    return json.dumps(map_text(value, _shortened), ensure_ascii=False)


def _shortened(text: str) -> str:
    """Only filler, such as the text for a limit on length. Anything else is for a reviewer to read."""
    tail = text[-30:]
    is_filler = len(text) > 30 and len(set(tail)) <= 10 and tail in text[:-1]
    if not is_filler and len(text) <= _LONGEST_TEXT:
        return text
    return f"{text[:20] + '…' if is_filler else text} ({len(with_samples(text))} characters)"
