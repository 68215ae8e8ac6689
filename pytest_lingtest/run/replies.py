"""What a case and its resources sent and got, as the plain JSON that snapshots refer to."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from pytest_lingtest.run.resources.performer import Outcome
from pytest_lingtest.run.resources.scope import Scope
from pytest_lingtest.run.resources.things import Frame
from pytest_lingtest.text.record import ABSENT


class Replies:
    """`names` are the resources of the case, parents first. Nothing here is redacted."""

    def __init__(self, scope: Scope, names: Sequence[str]) -> None:
        self.names = names
        self.outcomes: list[Outcome] = []
        self._scope = scope
        self._values: list[dict[str, Any]] = []
        self._steps: list[dict[str, Any]] = []
        self._resources: dict[str, Any] = {}

    def add(self, outcome: Outcome) -> None:
        self.outcomes.append(outcome)
        self._values.append(dict(outcome.values))  # a later step may capture the same names

    def source(self, name: str) -> Any:
        """The exchange of a resource, or a list of them: for a group, and for the steps of `this`."""
        from pytest_lingtest.run.checks.snapshot import NOTHING  # most suites have no snapshots

        if name == "this":
            new = zip(self.outcomes[len(self._steps) :], self._values[len(self._steps) :], strict=True)
            self._steps += [_exchange(*pair) for pair in new]
            return self._steps
        if name not in self._resources and (made := self._scope.made(name)):
            members = [_exchange(member, member.values) for member in made.members]
            self._resources[name] = _of_fixture(made.frame) or members or _exchange(made, made.values)
        return self._resources.get(name, NOTHING)


def _of_fixture(frame: Frame) -> Any:
    if frame.fixture is None:
        return None
    shown, marker = frame.fixture.exchange, {"unique": frame.unique}
    return [member | marker for member in shown] if isinstance(shown, list) else shown | marker


def _exchange(outcome: Outcome, values: dict[str, Any]) -> dict[str, Any]:
    exchange = {"values": values, "unique": outcome.frame.unique}
    if request := outcome.request:
        exchange["query"] = dict(parse_qsl(request.target.partition("?")[2]))
        if "urlencoded" in request.headers.get("Content-Type", ""):
            exchange["body"] = dict(parse_qsl(request.content.decode(errors="replace")))
        with suppress(ValueError, RecursionError):
            exchange["body"] = json.loads(request.content)
    return exchange | ({} if outcome.response.json is ABSENT else {"reply": outcome.response.json})
