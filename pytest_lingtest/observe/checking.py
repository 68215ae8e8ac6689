"""Give one test's responses to the engine's contract checks, and make a result of what they find."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from types import SimpleNamespace
from typing import Any, cast

from pytest_lingtest.artifacts.notices import unlisted_operation_notice
from pytest_lingtest.artifacts.report import Call, Exchange, Failure
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import LingtestError
from pytest_lingtest.observe.routing import ApiRouter, Route, split_url
from pytest_lingtest.observe.traffic import Received
from pytest_lingtest.run.checks.contract import Asked, check_step, unlisted_refusals
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.secrets import redactor_for
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import Operation

# A number, a UUID or a token. Requests that differ only in these are of one operation.
_KEY_SEGMENT = re.compile(r"(?<=/)(?!v\d+(?:/|$))(?:[^/]*[\d%@][^/]*|[^/]{24,})")
# Frameworks answer these on every path, and specs seldom list them.
_AUTOMATIC_METHODS = ("HEAD", "OPTIONS")


@dataclass(eq=False, repr=False)
class Findings:
    """Of one test, redacted. A failure's `step` is the position of its response among the `responses`."""

    responses: int = 0
    calls: list[Call] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)
    unchecked: set[str] = field(default_factory=set)
    notices: set[str] = field(default_factory=set)
    faults: set[tuple[object, ...]] = field(default_factory=set)


class Checker:
    """`origins` are those of the API's responses, and `ignored` those of other traffic."""

    def __init__(self, spec: Spec, settings: Settings) -> None:
        self.router = ApiRouter(spec)
        self.redactor = redactor_for(settings)
        self.origins: set[str] = set()
        self.ignored: set[str] = set()
        self._spec, self._settings = spec, settings

    def check(self, traffic: Sequence[Received], position: int, findings: Findings) -> list[Failure]:
        """Add one of a test's responses to its findings, and return the breaches that are new."""
        received, before = traffic[position], len(findings.failures)
        origin, path = split_url(received.url)
        route = self.router.of(received, origin, path)
        (self.origins if route else self.ignored).add(origin)
        if route is None:
            return []
        findings.responses += 1
        if route.operation is None:
            self._note_unlisted(received, route, findings)
        elif failures := self._breaches(received, route.operation, findings):
            self._keep_evidence(failures, traffic[: position + 1], route.operation, findings)
        return findings.failures[before:]

    def _note_unlisted(self, received: Received, route: Route, findings: Findings) -> None:
        """A refusal is what the spec leads one to expect here. A success may be a page, so it is no breach."""
        if 200 <= received.status < 300 and received.method not in _AUTOMATIC_METHODS:
            path = _KEY_SEGMENT.sub("{id}", (received.redactor or self.redactor).text(route.path))
            findings.notices.add(unlisted_operation_notice(f"{received.method} {path}"))

    def _breaches(self, received: Received, operation: Operation, findings: Findings) -> list[Failure]:
        status = received.status
        findings.calls.append(Call(operation=operation.key, status=status, duration_ms=round(received.duration_ms, 1)))
        step, content = _step_expecting(status), self._content(received, findings)
        try:
            failures = self._check(step, operation, received, content, findings)
        except LingtestError as error:  # the body is over one of our limits
            findings.unchecked.add(self.redactor.text(error.problem))
            failures = self._check(step, operation, received, None, findings)
        if not failures:
            return []
        # A test that polls meets one breach many times.
        new = [each for each in failures if (operation.key, status, each.check, each.fault) not in findings.faults]
        findings.faults.update((operation.key, status, each.check, each.fault) for each in new)
        return new

    def _check(
        self, step: Asked, operation: Operation, received: Received, content: bytes | None, findings: Findings
    ) -> list[Failure]:
        # The checks only call `get` and `get_list` on the headers, and never look at the request.
        headers, request = cast(Any, received.headers), cast(Any, None)
        pages = [Response(received.status, headers, content or b"", request, max_depth=self._settings.max_depth)]
        if received.status >= 400:
            findings.notices |= unlisted_refusals(step, operation, pages)
        failures = check_step(step, operation, pages, self._spec, findings.unchecked.add)
        return [failure for failure in failures if failure.check != "body"] if content is None else failures

    def _content(self, received: Received, findings: Findings) -> bytes | None:
        """The body, if it was read and can be checked."""
        limit = self._settings.max_response_mb
        if received.content and not received.is_decoded and "content-encoding" in received.headers:
            from pytest_lingtest.observe.evidence import decompress

            try:
                received.content, received.is_decoded = decompress(received, self._settings), True
            except LingtestError as error:
                findings.unchecked.add(error.problem)
                return None
        if received.content and len(received.content) > limit * 2**20:
            findings.unchecked.add(f"the response is over {limit:g} MB")
            return None
        return received.content

    def _keep_evidence(
        self, failures: list[Failure], traffic: Sequence[Received], operation: Operation, findings: Findings
    ) -> None:
        from pytest_lingtest.observe.evidence import redacted_evidence

        step = findings.responses - 1
        redacted, exchange = redacted_evidence(failures, traffic, self.redactor, self._spec)
        findings.failures += [failure.model_copy(update={"step": step}) for failure in redacted]
        findings.exchanges.append(exchange.model_copy(update={"step": step, "operation": operation.key}))


@cache
def _step_expecting(status: int) -> Asked:
    """Which status is right is the test's own business, so the checks are told that it got the one it wanted."""
    return SimpleNamespace(method="GET", path="/", expected_status=status)
