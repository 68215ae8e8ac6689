"""What is shared across a fixture that may reset the API's database for each test.

What a fixture does cannot be known, and one with no teardown may truncate tables as it is set up. So every
function-scoped fixture may, except those that come unasked with pytest or an installed plugin. Only what the user has
asked to share is kept across one. Across one that is known to reset, nothing is.
"""

from collections.abc import Generator
from functools import cached_property, partial
from typing import Any

import pytest

from pytest_lingtest.plugin import FIXTURES
from pytest_lingtest.plugin.connection import Connection
from pytest_lingtest.plugin.settings import package_of, plugin_packages

# The last is what the others, and the mark django_db, request.
_DJANGO_DATABASES = ("db", "transactional_db", "_django_db_helper")


class Resets:
    def __init__(self, config: pytest.Config, connection: Connection) -> None:
        self._config, self._connection = config, connection
        self._active: list[tuple[str, bool]] = []  # each fixture, and whether it is known to reset
        self._is_in_a_case = False

    @property
    def is_active(self) -> bool:
        """Whether the running test has a fixture that may reset."""
        return bool(self._active)

    @property
    def is_known(self) -> bool:
        """Whether it has one that does."""
        return any(is_known for _, is_known in self._active)

    def __enter__(self) -> None:
        """Around the running of a case."""
        self._is_in_a_case = True

    def __exit__(self, *_: object) -> None:
        self._is_in_a_case = False
        if self._active:  # now, while every fixture is still set up
            self._let_go([name for name, _ in self._active], self.is_known)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: pytest.FixtureRequest) -> Generator[None, Any, Any]:
        """For any test, since it may run between two cases. First, since anyio replaces the fixture's function."""
        __tracebackhide__ = True
        if not self._may_reset(fixturedef, request):
            return (yield)
        name, is_known = fixturedef.argname, _is_known_to_reset(fixturedef)
        if not self._is_in_a_case:  # a running case still needs what it was given
            self._let_go([name], is_known)
        value = yield
        self._active.append((name, is_known))
        request.addfinalizer(partial(self._before_teardown, name, is_known))
        return value

    def _before_teardown(self, name: str, is_known: bool) -> None:
        self._active.remove((name, is_known))
        self._let_go([name], is_known)  # a fixture or a hand-written test may have logged in

    def _let_go(self, fixtures: list[str], is_known: bool) -> None:
        if is_known:
            self._connection.clean_up()
        else:
            self._connection.keep_across(fixtures)

    def _may_reset(self, fixturedef: Any, request: pytest.FixtureRequest) -> bool:
        if not is_for_one_test(request):
            return False
        package = package_of(fixturedef.func)
        if package in ("_pytest", "pytest_lingtest"):
            return False
        if package not in self._plugins or _is_known_to_reset(fixturedef):
            return True
        return self._is_asked_for(fixturedef.argname, request.node)

    def _is_asked_for(self, name: str, item: pytest.Function) -> bool:
        """A plugin's autouse fixture is not, but what it requests on seeing a mark is."""
        marked = (each for mark in item.iter_markers("usefixtures") for each in mark.args)
        if name not in item.fixturenames or name in marked or name in self._config.getini("usefixtures"):
            return True
        code = getattr(getattr(item, "function", None), "__code__", None)  # a hand-written test's parameters
        return code is not None and name in code.co_varnames[: code.co_argcount]

    @cached_property
    def _plugins(self) -> set[str]:
        return plugin_packages(self._config)


def _is_known_to_reset(fixturedef: Any) -> bool:
    """Of a fixture for one test. An override of ours gives each test its own server, client or user."""
    name = fixturedef.argname
    return name in FIXTURES or (name in _DJANGO_DATABASES and package_of(fixturedef.func) == "pytest_django")


def is_for_one_test(request: pytest.FixtureRequest) -> bool:
    """A class-scoped fixture is too, for a test that is in no class."""
    return isinstance(request.node, pytest.Item)
