"""Run a test file in a sandbox, and build the same report as for cases."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from time import monotonic
from typing import Any

from pytest_lingtest.artifacts.report import Call, Failure, RunReport, TestResult
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import MissingExtraError, SandboxError
from pytest_lingtest.model import ApiModel
from pytest_lingtest.run.target import Target
from pytest_lingtest.sandbox.bubblewrap import Bubblewrap
from pytest_lingtest.sandbox.container import Docker
from pytest_lingtest.sandbox.gateway import Gateway, TestLog
from pytest_lingtest.sandbox.messages import Cap, End
from pytest_lingtest.sandbox.session import FILE_NAME, Backend, run_isolated
from pytest_lingtest.secrets.redact import Redactor

_CAPS: dict[Cap, str] = {
    "time": "sandbox_time",
    "cpu": "sandbox_cpu",
    "memory": "sandbox_memory_mb",
    "disk": "sandbox_disk_mb",
    "output": "sandbox_output_mb",
}
_NORMAL_EXITS = (0, 1, 5)  # all passed, some failed, none collected
# bubblewrap comes first: it starts in a fraction of a second and builds no image.
_BACK_ENDS: dict[str, Callable[[], Backend]] = {"bubblewrap": Bubblewrap, "docker": Docker}


@dataclass(frozen=True)
class SandboxRun:
    """`collection_error` says why the file could not be collected. `output` is what it printed.

    `logs` and `results` are keyed by the unredacted test name. The key "" holds what happened outside any test.
    """

    report: RunReport
    logs: Mapping[str, TestLog]
    results: Mapping[str, TestResult]
    collection_error: str | None
    output: str


def run_in_sandbox(
    code: str, name: str, backend: Backend, target: Target, settings: Settings, model: ApiModel | None = None
) -> SandboxRun:
    """Run the text of a test file, which the report calls `name`. With a `model`, its requests are judged."""
    gateway = Gateway(target, model.spec if model else None, model=model)
    started_at, started = datetime.now(UTC).isoformat(timespec="seconds"), monotonic()
    ended, output = run_isolated(code, backend, settings, gateway)
    builder = _ResultBuilder(name, target.redactor)
    outside = gateway.logs[""]
    errors = (builder.redacted(event.text) for event in outside.events if event.outcome == "failed")
    collection_error = next(errors, None)
    stopped = None if collection_error else _why_stopped(ended, settings)
    results = {"": builder.at_import(outside)} if outside.requests else {}
    results |= {test: builder.result(test, log, stopped) for test, log in gateway.logs.items() if test}
    report = RunReport(
        started_at=started_at,
        base_url=target.base_url,
        duration_ms=round((monotonic() - started) * 1000, 1),
        stopped=stopped,
        results=list(results.values()),
    )
    return SandboxRun(report, gateway.logs, results, collection_error, builder.redacted(output))


def _why_stopped(ended: End, settings: Settings) -> str | None:
    if ended.cap:
        setting = _CAPS[ended.cap]
        return f"the sandbox reached its cap on {ended.cap} ({setting} = {getattr(settings, setting)})"
    return None if ended.code in _NORMAL_EXITS else f"pytest ended with code {ended.code} in the sandbox"


@dataclass(frozen=True)
class _ResultBuilder:
    name: str
    redactor: Redactor

    def redacted(self, text: str) -> str:
        return self.redactor.text(text.replace(f"/tmp/{FILE_NAME}", self.name).replace(FILE_NAME, self.name))

    def at_import(self, log: TestLog) -> TestResult:
        """Requests at import time are reported as skipped, since they belong to no test."""
        reason = "requests that the file sent outside any test"
        return TestResult(file=self.name, case_id="(import)", status="skipped", reason=reason, exchanges=log.exchanges)

    def result(self, test: str, log: TestLog, stopped: str | None) -> TestResult:
        exchanges = log.exchanges
        calls = [
            Call(operation=record.operation, status=record.exchange.status, duration_ms=record.exchange.duration_ms)
            for record in log.requests
            if record.operation and record.exchange and record.exchange.status
        ]
        return TestResult(
            file=self.name,
            line=log.events[0].line,
            case_id=self.redacted(test),
            duration_ms=round(sum(event.duration_ms for event in log.events), 1),
            actual_status=exchanges[-1].status if exchanges else None,
            calls=calls,
            exchanges=exchanges,
            **self.verdict(log, stopped),
        )

    def verdict(self, log: TestLog, stopped: str | None) -> dict[str, Any]:
        event = log.deciding_event
        # A blocked request overrides a pass: the test may have mistaken the gateway's 403 for the API's.
        if blocked := next((record for record in log.requests if record.error), None):
            if blocked.needs_writes:
                return {"status": "skipped", "reason": blocked.error}
            return {"status": "error", "error": blocked.error}
        if event is None:
            if log.events[-1].phase == "teardown":
                return {"status": "passed"}
            return {"status": "error", "error": stopped or "the test ended pytest"}
        text = self.redacted(event.text)
        if event.outcome != "failed":
            return {"status": event.outcome, "reason": error_lines(text)}
        if event.phase != "call":
            return {"status": "error", "error": f"in {event.phase}: {error_lines(text)}"}
        place = f"line {event.line}: " if event.line else ""
        failure = Failure(check="assertion", message=place + error_lines(text), step=max(event.after - 1, 0))
        return {"status": "failed", "error": failure.message, "failures": [failure]}


def error_lines(text: str) -> str:
    """The lines that pytest marks with E, without its diff and its explanation of each sub-expression."""
    marked = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
    return " ".join(line for line in marked if line and line[0] not in "+-?") or text.strip()


def choose_backend(settings: Settings) -> Backend:
    """The back end that the settings name, or else the first that works. There is no way to run without one."""
    problems = []
    for name in [settings.sandbox] if settings.sandbox else _BACK_ENDS:
        try:
            return _BACK_ENDS[name]()
        except (SandboxError, MissingExtraError) as error:
            problems.append(f"\n  {name}: {error}")
    raise SandboxError("there is no sandbox, and code that nobody has accepted runs nowhere else" + "".join(problems))
