"""Is the API up, how quickly does it answer, and how has that been?"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pytest_lingtest.artifacts.history import Check, State, open_history
from pytest_lingtest.cases.steps import Step
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import CaseError, InputError
from pytest_lingtest.model import ApiModel, ComposedRequest, judge
from pytest_lingtest.report.text import status_line
from pytest_lingtest.request.fill import left_out
from pytest_lingtest.run.target import Target
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.workflows.call import call, step_for
from pytest_lingtest.workflows.hooks import open_spec
from pytest_lingtest.workflows.run import open_target

WINDOW = 100
_RECENT = 20


@dataclass(frozen=True)
class Trend:
    """An endpoint's last checks, up to `WINDOW` of them, the oldest first."""

    checks: Sequence[Check]

    @property
    def now(self) -> Check:
        return self.checks[-1]

    @property
    def recent(self) -> Sequence[Check]:
        return self.checks[-_RECENT:]

    @property
    def uptime(self) -> float:
        """The percentage of checks in which it was not down."""
        return round(100 * sum(check.state != "down" for check in self.checks) / len(self.checks), 1)

    def percentile(self, percent: int) -> float | None:
        """By nearest rank, over the checks in which it was not down: a quick 503 is not a quick endpoint."""
        times = sorted(c.latency_ms for c in self.checks if c.state != "down" and c.latency_ms is not None)
        return times[math.ceil(len(times) * percent / 100) - 1] if times else None

    def to_json(self) -> dict[str, Any]:
        return asdict(self.now) | {
            "checks": len(self.checks),
            "uptime_percent": self.uptime,
            "p50_ms": self.percentile(50),
            "p95_ms": self.percentile(95),
            "trend": [{"state": check.state, "latency_ms": check.latency_ms} for check in self.recent],
        }


@dataclass(frozen=True)
class Health:
    base_url: str
    trends: Sequence[Trend]

    def count(self, state: State) -> int:
        return sum(trend.now.state == state for trend in self.trends)

    def to_json(self) -> dict[str, Any]:
        endpoints = [trend.to_json() for trend in self.trends]
        return {"base_url": self.base_url, "healthy": not self.count("down"), "endpoints": endpoints}


def health(source: str | Path, settings: Settings, *, endpoints: Sequence[str] = ()) -> Health:
    """Check the API, add the outcome to the history, and give each endpoint's trend."""
    spec = open_spec(source, settings)
    steps = health_steps(spec, settings, endpoints)
    with open_target(settings) as target:
        base_url = target.redactor.text(target.address.text)
        with open_history(settings.history_file or settings.root / ".lingtest" / "health.sqlite") as history:
            checks = check_health(steps, spec, target)
            history.add(base_url, checks)
            return Health(base_url, [Trend(history.latest(base_url, check.endpoint, WINDOW)) for check in checks])


def health_steps(spec: Spec, settings: Settings, endpoints: Sequence[str] = ()) -> list[Step]:
    """The requests for endpoints written as "/path" or "METHOD /path", or else for every GET that needs no input."""
    steps = []
    for endpoint in dict.fromkeys(endpoints or _without_input(ApiModel(spec, settings))):
        method, path = ("GET", endpoint) if endpoint.lstrip().startswith("/") else endpoint.strip().partition(" ")[::2]
        steps.append(step_for(spec, method, path))
        if steps[-1].writes:
            raise InputError(f"{endpoint} writes, and a health check only reads", remedy="Name a GET endpoint.")
    if not steps:
        remedy = 'Name an endpoint with its values, such as "GET /users/1".'
        raise InputError("no GET can be called without input", where=spec.source, remedy=remedy)
    return list({(step.method, step.path): step for step in steps}.values())


def check_health(steps: Sequence[Step], spec: Spec, target: Target) -> list[Check]:
    """An endpoint is down if no complete response comes, or a 5xx."""
    checks = [_check(step, spec, target) for step in steps]
    if all(check.status == 404 for check in checks):
        reason = "404 Not Found, like every endpoint checked; is the base URL right, with its path?"
        return [replace(check, state="down", reason=reason) for check in checks]
    return checks


def _without_input(model: ApiModel) -> list[str]:
    spec = model.spec
    return [
        operation.key
        for operation in spec.operations
        if operation.method == "GET"
        and not operation.request_error
        and not (operation.body and operation.body.required)
        if all(left_out(parameter, spec) for parameter in operation.parameters if parameter.required)
        if judge(ComposedRequest(model.endpoint(operation))).is_allowed
    ]


def _check(step: Step, spec: Spec, target: Target) -> Check:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    endpoint = target.redactor.text(f"{step.method} {step.path}")
    if target.down:
        return Check(now, endpoint, "down", None, None, target.redactor.text(target.down.partition(": ")[2]))
    try:
        response = call(step.changed(contract=False), spec, target).response
    except CaseError as error:
        if not target.sent:
            raise  # a missing variable, say: that tells nothing about the API
        return Check(now, endpoint, "down", None, None, target.redactor.text(str(error)))
    state: State = "up" if response.status < 400 else "reachable" if response.status < 500 else "down"
    reason = None if state == "up" else status_line(response.status)
    return Check(now, endpoint, state, response.status, round(response.duration_ms, 1), reason)
