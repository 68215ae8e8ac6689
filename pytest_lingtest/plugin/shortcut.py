"""Spares a file's later cases the look-up of fixtures whose values cannot have changed, a tenth of each case."""

from typing import Any

import pytest

from pytest_lingtest.plugin import fixtures


class Shortcut:
    def __init__(self) -> None:
        self._client_is_overridden = False
        self._short_lived: set[str] = set()
        self._by_file: dict[object, dict[str, Any]] = {}

    def watch(self, name: str, request: pytest.FixtureRequest, *, overrides: bool) -> None:
        """One of our fixtures was set up. Even the session's can be torn down early, by a plugin that reruns tests."""
        self._client_is_overridden |= overrides and name == "lingtest_client"
        if request.scope == "session":
            request.addfinalizer(self._forget)
        else:
            self._short_lived.add(name)

    def learn_from(self, item: pytest.Function) -> None:
        if item.parent not in self._by_file and not hasattr(item, "callspec"):
            lasting = (name for name in fixtures.NAMES if name in item.funcargs and name not in self._short_lived)
            self._by_file[item.parent] = {name: item.funcargs[name] for name in lasting}

    def apply_to(self, item: pytest.Item) -> None:
        """pytest sets up only what `funcargs` lacks. The default client is dear, and is made only on request."""
        if item.parent in self._by_file and isinstance(item, pytest.Function) and not hasattr(item, "callspec"):
            item.funcargs.update(self._by_file[item.parent])
            if not self._client_is_overridden:
                item.fixturenames = [name for name in item.fixturenames if name != "lingtest_client"]

    def _forget(self) -> None:
        self._by_file.clear()
