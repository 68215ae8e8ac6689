"""The settings of a pytest session, and the plugins that they name."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from pytest_lingtest.config.load import load_settings
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.plugin.flags import given_settings

_SETTINGS = pytest.StashKey[Settings]()
_HOOKS = pytest.StashKey[Any]()


def settings_of(config: pytest.Config) -> Settings:
    """The session's settings, read on first use, so that a suite without cases never reads them."""
    if _SETTINGS not in config.stash:
        flags = _from_pytest_base_url(config) | given_settings(config)
        here = config.invocation_params.dir
        config.stash[_SETTINGS] = load_settings(flags, _search_start(config), prefix="--lingtest-", folder=here)
    return config.stash[_SETTINGS]


def hooks_of(config: pytest.Config) -> Any:
    """pytest's hook relay, with the plugins of our entry points and of the `plugins` setting registered."""
    from pytest_lingtest.workflows.hooks import load_hooks

    if _HOOKS not in config.stash:
        config.stash[_HOOKS] = load_hooks(settings_of(config), config.pluginmanager)
    return config.stash[_HOOKS]


def update_settings(config: pytest.Config, **changes: Any) -> None:
    """Change settings for the rest of the session."""
    config.stash[_SETTINGS] = replace(settings_of(config), **changes)


def has_pytest_base_url(config: pytest.Config) -> bool:
    return config.getoption("verify_base_url", None) is not None


def _from_pytest_base_url(config: pytest.Config) -> dict[str, Any]:
    """`--base-url` on the command line counts as our flag. `lingtest_base_url` falls back to its other sources."""
    given = any(str(argument).partition("=")[0] == "--base-url" for argument in config.invocation_params.args)
    return {"base_url": config.getoption("base_url")} if given and has_pytest_base_url(config) else {}


def _search_start(config: pytest.Config) -> Path:
    """Where the search for lingtest.toml begins: at the first path to be tested, as pytest's own search does."""
    paths = (config.invocation_params.dir / str(argument).partition("::")[0] for argument in config.args)
    return next((path for path in paths if path.exists()), config.rootpath)


def plugin_packages(config: pytest.Config) -> set[str]:
    """The installed packages that are pytest plugins."""
    plugins = (plugin for plugin, _ in config.pluginmanager.list_plugin_distinfo())
    return {getattr(plugin, "__name__", "").partition(".")[0] for plugin in plugins}


def package_of(function: Any) -> str:
    return str(getattr(function, "__module__", "")).partition(".")[0]
