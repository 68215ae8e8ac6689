"""What a job may spend, and its log. Each budget is checked first, so a job stops before it is exceeded."""

import json
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from time import monotonic
from typing import Any

from pytest_lingtest.ai.assistant import Assistant
from pytest_lingtest.ai.provider import Reply, Request, prompt_tokens
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, SafetyError
from pytest_lingtest.secrets.redact import Redactor
from pytest_lingtest.text.access import AccessPolicy, enforce
from pytest_lingtest.text.wording import counted


class BudgetSpent(SafetyError):
    def __init__(self, setting: str, limit: int, detail: str = "") -> None:
        flag = f"--{setting.replace('_', '-')}"
        super().__init__(f"the budget is spent ({setting} = {limit}{detail})", remedy=f"Raise {flag} to go on.")


@dataclass(frozen=True)
class Spent:
    tokens: int = 0
    requests: int = 0
    seconds: float = 0

    def __str__(self) -> str:
        return f"{counted(self.tokens, 'token')}, {counted(self.requests, 'request')} and {self.seconds:.0f} s"


class Audit:
    """The audit log: a line of JSON for all that a job does, written before it is done.

    Each line also says what the job has spent, so a job that was killed cannot spend it twice.
    """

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
        entry = {"at": at, "event": event, **self._redactor.json(facts), "spent": asdict(spent)}
        self._append(json.dumps(entry) + "\n")

    def _append(self, text: str) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._lock, self._path.open("a", encoding="utf-8") as log:
                log.write(text)
        except OSError as error:
            raise InputError(f"cannot be written: {error.strerror}", where=self._path) from None


class Budget(AccessPolicy):
    """The access policy of a job: it counts every request, and wraps each model call.

    `earlier` is what the job spent before it was resumed.
    """

    def __init__(self, settings: Settings, earlier: Spent, audit: Audit | None = None) -> None:
        self._settings, self._audit = settings, audit
        self._tokens, self._requests = earlier.tokens, earlier.requests
        self._started = monotonic() - earlier.seconds
        self._refusal: BudgetSpent | None = None
        self._lock = threading.Lock()

    @property
    def spent(self) -> Spent:
        return Spent(self._tokens, self._requests, round(monotonic() - self._started, 2))

    @property
    def seconds_left(self) -> float:
        return self._settings.budget_time - self.spent.seconds

    def note(self, event: str, **facts: Any) -> None:
        if self._audit:
            self._audit.note(event, self.spent, **facts)

    def check(self) -> None:
        """Raise if time is up, or if anything was refused: a workflow may have taken that for one case's error."""
        if self._refusal is None and self.seconds_left <= 0:
            self._refusal = BudgetSpent("budget_time", self._settings.budget_time)
        if self._refusal:
            raise self._refusal

    def call_model(self, request: Request, send: Callable[[], Reply]) -> Reply:
        max_tokens = prompt_tokens(request.messages) + request.max_tokens
        if self.spent.tokens + max_tokens > self._settings.budget_tokens:
            detail = f"; {self.spent.tokens} are used, and the next call could take {max_tokens}"
            self._refusal = BudgetSpent("budget_tokens", self._settings.budget_tokens, detail)
        self.check()
        self.note("model_call", prompt=request.prompt)
        timeout = min(self.seconds_left, threading.TIMEOUT_MAX)
        call = _in_background(send)
        if not wait([call], timeout).done:
            self._tokens += prompt_tokens(request.messages)  # the provider has read them, though it never said so
            self._refusal = BudgetSpent("budget_time", self._settings.budget_time)
            raise self._refusal
        self._tokens += call.result().usage.tokens
        return call.result()

    def before_send(self, url: str, *, cleanup: bool = False) -> None:
        with self._lock:
            if not cleanup:  # what a run made is removed, whatever that costs
                if self.spent.requests >= self._settings.budget_requests:
                    self._refusal = BudgetSpent("budget_requests", self._settings.budget_requests)
                self.check()
            self._requests += 1
            self.note("request", url=url, cleanup=cleanup)


def _in_background(send: Callable[[], Reply]) -> Future[Reply]:
    """On a daemon thread, so that an abandoned call cannot keep the process alive, as an executor's would."""
    call: Future[Reply] = Future()

    def work() -> None:
        try:
            call.set_result(send())
        except BaseException as error:
            call.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return call


@contextmanager
def budgeted(settings: Settings, budget: Budget) -> Iterator[Assistant]:
    """A model session. Inside the block, no request or model call is made without asking the budget."""
    with enforce(budget), Assistant(settings, middleware=budget.call_model) as assistant:
        yield assistant
