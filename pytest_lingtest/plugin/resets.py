"""Nothing is shared across a fixture that may reset the API's database for each test.

What a fixture does cannot be known, and one with no teardown may truncate tables as it is set up. So every
function-scoped fixture counts, except those that come unasked with pytest or an installed plugin.
"""

from collections.abc import Callable, Generator
from functools import cached_property
from typing import Any

import pytest


class Resets:
    """`clean_up` removes what cases share, and forgets their logins."""

    def __init__(self, config: pytest.Config, clean_up: Callable[[], None]) -> None:
        self._config, self._clean_up = config, clean_up
        self._active = 0
        self._is_in_a_case = False

    @property
    def is_active(self) -> bool:
        """Whether the running test has such a fixture."""
        return self._active > 0

    def __enter__(self) -> None:
        """Around the running of a case."""
        self._is_in_a_case = True

    def __exit__(self, *_: object) -> None:
        self._is_in_a_case = False
        if self._active:  # now, while every fixture is still set up
            self._clean_up()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: pytest.FixtureRequest) -> Generator[None, Any, Any]:
        """For any test, since it may run between two cases. First, since anyio replaces the fixture's function."""
        __tracebackhide__ = True
        if not self._may_reset(fixturedef, request):
            return (yield)
        if not self._is_in_a_case:  # a running case still needs what it was given
            self._clean_up()
        value = yield
        self._active += 1
        request.addfinalizer(self._before_teardown)
        return value

    def _before_teardown(self) -> None:
        self._active -= 1
        self._clean_up()  # a fixture or a hand-written test may have logged in

    def _may_reset(self, fixturedef: Any, request: pytest.FixtureRequest) -> bool:
        if not is_for_one_test(request):
            return False
        package = _package_of(fixturedef.func)
        if package in ("_pytest", "pytest_lingtest"):
            return False
        return package not in self._plugins or self._is_asked_for(fixturedef.argname, request.node)

    def _is_asked_for(self, name: str, item: pytest.Function) -> bool:
        """A plugin's autouse fixture is not, but what it requests on seeing a mark such as `django_db` is."""
        marked = (each for mark in item.iter_markers("usefixtures") for each in mark.args)
        if name not in item.fixturenames or name in marked or name in self._config.getini("usefixtures"):
            return True
        code = getattr(getattr(item, "function", None), "__code__", None)  # a hand-written test's parameters
        return code is not None and name in code.co_varnames[: code.co_argcount]

    @cached_property
    def _plugins(self) -> set[str]:
        """The installed packages that are pytest plugins."""
        plugins = (plugin for plugin, _ in self._config.pluginmanager.list_plugin_distinfo())
        return {getattr(plugin, "__name__", "").partition(".")[0] for plugin in plugins}


def is_for_one_test(request: pytest.FixtureRequest) -> bool:
    """A class-scoped fixture is too, for a test that is in no class."""
    return isinstance(request.node, pytest.Item)


def _package_of(function: Any) -> str:
    return str(getattr(function, "__module__", "")).partition(".")[0]
