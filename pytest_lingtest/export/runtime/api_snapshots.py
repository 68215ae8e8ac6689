"""Checks replies against snapshots.json, which says what each field was.

LINGTEST_SNAPSHOT_STRICT  1 to fail on a new field, and on a missing or stale snapshot
"""

import json
import os
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import httpx
import pytest

from pytest_lingtest.run.checks.snapshot import NOTHING, compare
from pytest_lingtest.secrets.names import is_sensitive

_Faults = list[tuple[str, str]]


class Remembered(dict[str, Any]):
    """A fixture's values, and the exchange behind them, for snapshots to refer to."""

    def __init__(
        self,
        response: httpx.Response,
        values: Mapping[str, Any] | None = None,
        unique: str | None = None,
    ) -> None:
        super().__init__(values or {})
        request = response.request
        self.exchange: dict[str, Any] = {
            "values": {name: it for name, it in self.items() if type(it) is not object},
            "unique": unique,
            "query": dict(parse_qsl(request.url.query.decode())),
        }
        if "urlencoded" in request.headers.get("Content-Type", ""):
            form = request.content.decode(errors="replace")
            self.exchange["body"] = dict(parse_qsl(form))
        with suppress(ValueError, RecursionError):
            self.exchange["body"] = json.loads(request.content)
        with suppress(ValueError, RecursionError):
            self.exchange["reply"] = response.json(parse_constant=int)  # no NaN


class Snapshot:
    """What was recorded for one test, which is found by its file and its name."""

    def __init__(self, path: Path, request: pytest.FixtureRequest) -> None:
        document, name = (
            _read(path),
            f"{request.path.name}::{request.node.originalname}",
        )
        if name not in document["tests"]:
            pytest.fail(f"{path.name} lacks {name}; if you renamed it, do so there too")
        self._recorded, self._request = document["tests"][name], request
        self._redact, self._reveal = document["redact"], document["reveal"]
        strict = os.getenv("LINGTEST_SNAPSHOT_STRICT") or str(document["strict"])
        self._is_strict = strict.lower() in ("1", "true", "yes", "on")
        self._exchanges: list[dict[str, Any]] = []

    def differences(
        self,
        response: httpx.Response,
        values: Mapping[str, Any] | None = None,
        unique: str | None = None,
    ) -> _Faults:
        """Call it once for each step, in order. Gives each fault with a message."""
        step = self._recorded["steps"][len(self._exchanges)]
        self._exchanges.append(Remembered(response, values, unique).exchange)
        reply = self._exchanges[-1].get("reply", NOTHING)
        found = compare(step, response.status_code, reply, partial(self._source, step))
        if found.has_other_givens:
            _notify("a listed thing has changed, so constants were compared by type")
        faults = [
            (it.path.replace("the ", ""), f"recorded {it.recorded}, got {it.actual}")
            for it in found.differences
        ]
        for path, place, value in found.new_fields:
            if why := self._refusal(step, str(place[-1]), value):
                faults.append((path, f"it is new, and {why}"))
            else:
                _notify(f"a reply has the new field {path}")
        return faults

    def gap(self) -> _Faults:
        """For a case whose snapshot was missing or stale when it was exported."""
        gap = self._recorded["gap"]
        message = f"the snapshot is {gap}; record it, and export again"
        if self._is_strict:
            return [(gap, message)]
        _notify(message)
        return []

    def _source(self, step: Mapping[str, Any], name: str) -> Any:
        if name == "this":
            return self._exchanges
        if name not in step.get("fixtures", {}):
            return NOTHING
        made = self._request.getfixturevalue(step["fixtures"][name])
        if hasattr(made, "exchange"):
            return made.exchange
        return [member.exchange for member in made.members]

    def _refusal(self, step: Mapping[str, Any], name: str, value: Any) -> str | None:
        if name in step.get("write_only", ()):
            return "the spec says that it is writeOnly"
        is_telling = value and value is not True
        if is_telling and is_sensitive(name, self._redact, self._reveal):
            return "its name suggests a secret"
        return "snapshots are strict" if self._is_strict else None


@cache
def _read(path: Path) -> Any:
    return json.loads(path.read_text("utf-8"))


def _notify(message: str) -> None:
    """A warning that fails no test, whatever the project's filters."""
    with warnings.catch_warnings(action="always"):
        warnings.warn(message, stacklevel=3)
