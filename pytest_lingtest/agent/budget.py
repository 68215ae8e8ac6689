"""What a job may spend. Each budget is asked before the spending, so a job stops short of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any

from pytest_lingtest.ai.assistant import Assistant
from pytest_lingtest.ai.provider import Request, Usage, prompt_tokens
from pytest_lingtest.config.fence import Fence
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import SafetyError
from pytest_lingtest.report.text import counted
from pytest_lingtest.workflows.assistant import open_assistant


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


class Budget(Fence):
    """Stands as the settings' fence, which every request passes, and is asked before each model call.

    `earlier` is what the job spent before it was resumed. `usage` tells what the model has used since.
    """

    def __init__(self, settings: Settings, earlier: Spent, note: Callable[..., Any] = lambda *_, **__: None) -> None:
        self.usage: Callable[[], Usage] = Usage
        self._settings, self._earlier, self._note = settings, earlier, note
        self._requests = 0
        self._started = monotonic()
        self._refusal: BudgetSpent | None = None

    @property
    def spent(self) -> Spent:
        seconds = round(self._earlier.seconds + monotonic() - self._started, 2)
        return Spent(self._earlier.tokens + self.usage().tokens, self._earlier.requests + self._requests, seconds)

    @property
    def seconds_left(self) -> float:
        return self._settings.budget_time - self.spent.seconds

    def check(self) -> None:
        """Raise if time is up, or if anything was refused: a workflow may have taken that for one case's error."""
        if self._refusal is None and self.seconds_left <= 0:
            self._refusal = BudgetSpent("budget_time", self._settings.budget_time)
        if self._refusal:
            raise self._refusal

    def asking(self, request: Request, _: Usage) -> None:
        most = prompt_tokens(request.messages) + request.max_tokens
        if self.spent.tokens + most > self._settings.budget_tokens:
            detail = f"; {self.spent.tokens} are used, and the next call could take {most}"
            self._refusal = BudgetSpent("budget_tokens", self._settings.budget_tokens, detail)
        self.check()
        self._note("model_call", prompt=request.prompt)

    def sending(self, url: str, *, cleanup: bool = False) -> None:
        if not cleanup:  # what a run made is removed, whatever that costs
            if self.spent.requests >= self._settings.budget_requests:
                self._refusal = BudgetSpent("budget_requests", self._settings.budget_requests)
            self.check()
        self._requests += 1
        self._note("request", url=url, cleanup=cleanup)


@contextmanager
def budgeted(settings: Settings, budget: Budget) -> Iterator[tuple[Settings, Assistant]]:
    """Settings and a model session that spend nothing without asking the budget."""
    patience = min(settings.provider_timeout, max(budget.seconds_left, 1))
    settings = replace(settings, fence=budget, provider_timeout=patience)
    with open_assistant(settings, before=budget.asking) as assistant:
        budget.usage = lambda: assistant.usage
        yield settings, assistant
