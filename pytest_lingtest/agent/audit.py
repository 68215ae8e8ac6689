"""The agent's audit log: a line of JSON for all that it does, written before it is done."""

import json
import threading
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pytest_lingtest.agent.budget import Spent
from pytest_lingtest.errors import InputError
from pytest_lingtest.secrets.redact import Redactor


class Audit:
    """Each line also says what the job has spent, so a job that was killed cannot spend it twice."""

    def __init__(self, path: Path, redactor: Redactor) -> None:
        self._path, self._redactor = path, redactor
        self._lock = threading.Lock()

    def resume(self) -> Spent:
        """What had been spent at the last whole line."""
        text = self._path.read_text("utf-8", errors="replace") if self._path.is_file() else ""
        if text and not text.endswith("\n"):
            self._append("\n")
        for line in reversed(text.splitlines()):
            with suppress(ValueError, KeyError, TypeError):
                return Spent(**json.loads(line)["spent"])
        return Spent()

    def note(self, event: str, spent: Spent, **facts: Any) -> None:
        at = datetime.now(UTC).isoformat(timespec="milliseconds")
        self._append(
            json.dumps({"at": at, "event": event, **self._redactor.json(facts), "spent": asdict(spent)}) + "\n"
        )

    def _append(self, text: str) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._lock, self._path.open("a", encoding="utf-8") as log:
                log.write(text)
        except OSError as error:
            raise InputError(f"cannot be written: {error.strerror}", where=self._path) from None
