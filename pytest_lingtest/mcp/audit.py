"""The audit log: a line of JSON for each call, written by nothing but the server."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from time import monotonic
from typing import Any

from pytest_lingtest.errors import SafetyError
from pytest_lingtest.mcp.sizing import truncated
from pytest_lingtest.secrets.redact import MASK, Redactor


@contextmanager
def audited(path: Path, tool: str) -> Iterator[dict[str, Any]]:
    """Yields the entry, to be filled with redacted values. The log is opened first, so no call goes unrecorded."""
    entry: dict[str, Any] = {"time": datetime.now(UTC).isoformat(timespec="milliseconds"), "tool": tool}
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        log = os.fdopen(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab")
    except OSError as error:
        remedy = "Ask the user to restart the server with another --audit-log."
        raise SafetyError(f"the audit log cannot be written: {error.strerror}", where=path, remedy=remedy) from None
    started = monotonic()
    with log:
        try:
            yield entry
        finally:
            entry["duration_ms"] = round((monotonic() - started) * 1000)
            log.write(json.dumps(entry).encode() + b"\n")


def logged_arguments(arguments: dict[str, Any], redactor: Redactor) -> dict[str, Any]:
    """`auth` and `headers` are masked whole, since a credential can travel under any name."""
    logged: dict[str, Any] = {}
    for name, value in arguments.items():
        if name == "headers" and isinstance(value, dict):
            logged[name] = dict.fromkeys(value, MASK)
        else:
            logged |= truncated(name, MASK if name in ("auth", "headers") else redactor.json({name: value})[name], 2000)
    return logged
