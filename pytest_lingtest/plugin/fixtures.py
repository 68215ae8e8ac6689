"""The four fixtures that cases depend on. A conftest.py may override each, at any scope."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    import httpx

    from pytest_lingtest.config.settings import Settings


@pytest.fixture(scope="session")
def lingtest_base_url(request: pytest.FixtureRequest) -> str | None:
    """Where the API is: the `base_url` setting, or else pytest-base-url's fixture."""
    from pytest_lingtest.plugin.settings import has_pytest_base_url

    settings = _settings(request.config)
    if settings.base_url or settings.app or not has_pytest_base_url(request.config):
        return settings.base_url
    return request.getfixturevalue("base_url") or None


@pytest.fixture(scope="session")
def lingtest_auth() -> Any:
    """The default identity: a bearer token, (username, password), a mapping of headers, or an `httpx.Auth`.

    With None, the settings decide.
    """
    return None


@pytest.fixture(scope="session")
def lingtest_variables(request: pytest.FixtureRequest) -> dict[str, Any]:
    """The values of `${var.NAME}`. Those that an override gives are added to the `variables` setting."""
    return dict(_settings(request.config).variables)


@pytest.fixture
def lingtest_client(request: pytest.FixtureRequest, lingtest_base_url: str | None, lingtest_auth: Any) -> httpx.Client:
    """An `httpx.Client` for the API, with its headers and credentials. Override it to send cases your own way."""
    from pytest_lingtest.errors import LingtestError
    from pytest_lingtest.plugin.execution import execution_of

    try:
        return execution_of(request.config).client_for(request, lingtest_base_url, lingtest_auth)
    except LingtestError as error:
        problem = str(error)
    pytest.fail(problem, pytrace=False)


def _settings(config: pytest.Config) -> Settings:
    from pytest_lingtest.errors import LingtestError
    from pytest_lingtest.plugin.settings import settings_of

    try:
        return settings_of(config)
    except LingtestError as error:
        problem = str(error)
    pytest.fail(problem, pytrace=False)
