"""A pytest fixture as a resource. Its thing is the run's own, and is the fixture's to remove."""

from collections.abc import Callable
from typing import Any, NoReturn

import httpx

from pytest_lingtest.cases.fixtures import needs_pytest
from pytest_lingtest.cases.placeholders import Placeholder
from pytest_lingtest.errors import CaseError
from pytest_lingtest.run.resources.captured_secrets import learn_capture
from pytest_lingtest.run.resources.fixture_values import FixtureProblem
from pytest_lingtest.run.resources.things import Frame
from pytest_lingtest.run.response import Response
from pytest_lingtest.secrets.redact import Redactor

Fixtures = Callable[[str], Any]
"""Gives a fixture's value by its name, as `request.getfixturevalue` does."""


class NeedsPytest(CaseError):
    """A fixture was asked for outside pytest, so the case is skipped."""


class UnreadableFixture(CaseError):
    """A placeholder names what its fixture does not give."""

    def __init__(self, placeholder: Placeholder, problem: FixtureProblem) -> None:
        super().__init__(f"{placeholder} cannot be filled: {problem}")
        self.placeholder = placeholder


def outside_pytest(name: str) -> NoReturn:
    raise NeedsPytest(needs_pytest([name]))


def no_response() -> Response:
    """For the outcome of a resource that sends nothing."""
    return Response(0, httpx.Headers(), b"", httpx.Request("GET", "/"))


def read_fixture(frame: Frame, placeholder: Placeholder, redactor: Redactor) -> Any:
    """`frame` is that of a fixture's resource. In a dry run it has no values, since a factory would write."""
    name = placeholder.name
    if frame.fixture is None:
        return f"__{frame.name}.{name}__"
    try:
        value = frame.values[name] = frame.fixture[name]
    except FixtureProblem as problem:
        raise UnreadableFixture(placeholder, problem) from None
    learn_capture(frame.name if name == "value" else name.rpartition(".")[2], "", value, redactor)
    return value
