"""Lets calibration and snapshots, which send far more than one test does, work inside the set-ups of pytest's tests."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from pytest_lingtest.cases.suite import Suite
from pytest_lingtest.errors import SafetyError
from pytest_lingtest.run.resources import Fixtures
from pytest_lingtest.run.target import Target


class SetupFailed(SafetyError):
    """A fixture failed. It is no CaseError, since it says nothing about a request."""


class Setups:
    """A set-up is the fixtures and marks that a case gets. This base class has one for all cases, which never ends."""

    def __init__(self, fixtures: Fixtures | None = None) -> None:
        self.fixtures = fixtures

    def among(self, suites: Sequence[Suite]) -> "Setups":
        """The same, for the case ids of these suites."""
        return self

    def is_selected(self, case_id: str) -> bool:
        return True

    def key(self, case_id: str) -> Hashable:
        """Equal for cases that one set-up can serve."""
        return None

    def skip_reason(self, case_id: str) -> str | None:
        """Why a case cannot be set up. To find out, it may end the set-up, so no scope may be open."""
        return None

    def prepare(
        self, case_id: str | None, clean_up: Callable[[], object] | None = None, *, fresh: bool = False
    ) -> bool:
        """Call it before a scope is opened. True if the set-up was replaced. Raises SetupFailed.

        That happens if the case needs another, or an earlier scope got a fixture's thing and may have changed it.
        With `fresh`, it also happens if that may reset the database. `clean_up` must first close every open scope,
        since a key may belong to another thing afterwards. With no `case_id`, any set-up that works will do.
        """
        return False


def as_setups(fixtures: Fixtures | Setups | None) -> Setups:
    return fixtures if isinstance(fixtures, Setups) else Setups(fixtures)


class FollowingTarget(Target):
    """Stands for whichever view `current` gives, since each set-up has its own client, login and variables."""

    def __init__(self, current: Callable[[], Target]) -> None:
        self._current = current

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # `copy` asks before there is a `_current`
            raise AttributeError(name)
        return getattr(self._current(), name)

    @property
    def _authenticator(self) -> Any:
        return self._current()._authenticator
