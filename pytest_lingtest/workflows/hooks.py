"""Finds plugins, and reads inputs through them."""

import inspect
from importlib.metadata import EntryPoint, distributions, entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

from pytest_lingtest import hookspecs
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import CaseError, InputError
from pytest_lingtest.run.hooks import Hooks, import_module
from pytest_lingtest.text.access import access_policy
from pytest_lingtest.text.wording import closest

if TYPE_CHECKING:
    from pytest_lingtest.spec.api import Spec

ENTRY_POINT_GROUP = "pytest_lingtest"
_PREFIX = "pytest_lingtest_"


class _Manager(pluggy.PluginManager):
    """Finds hooks by their names, as pytest does, and leaves pytest's own alone."""

    def parse_hookimpl_opts(self, plugin: object, name: str) -> Any:
        if not name.startswith(_PREFIX) or not inspect.isroutine(getattr(plugin, name)):
            return None
        if not hasattr(hookspecs, name):
            close = closest(name, filter(lambda known: known.startswith(_PREFIX), dir(hookspecs)))
            where = getattr(plugin, "__name__", None)
            raise InputError(f"there is no hook {name}", where=where, remedy=close and f"Did you mean {close}?")
        return super().parse_hookimpl_opts(plugin, name) or {}


def load_hooks(settings: Settings, manager: pluggy.PluginManager | None = None) -> Any:
    """The hook relay, with the plugins of entry points and of the `plugins` setting. `manager` is pytest's, if any."""
    if manager is None:
        manager = _Manager("pytest")
        manager.add_hookspecs(hookspecs)
    installed = [_load_entry_point(point) for point in _entry_points()]
    for plugin in [*installed, *(import_module(name, settings.root, "plugins") for name in settings.plugins)]:
        if not manager.is_registered(plugin):
            try:
                manager.register(plugin, f"lingtest-plugin-{id(plugin)}")
            except pluggy.PluginValidationError as error:
                where = getattr(plugin, "__name__", None)
                raise InputError(" ".join(str(error).splitlines()[1:]) or str(error), where=where) from None
    return manager.hook


def _entry_points() -> list[EntryPoint]:
    """Most environments have none of ours, which is quicker to see than to parse those of every package."""
    texts = (package.read_text("entry_points.txt") or "" for package in distributions())
    has_any = any(f"[{ENTRY_POINT_GROUP}]" in text for text in texts)
    return list(entry_points(group=ENTRY_POINT_GROUP)) if has_any else []


def _load_entry_point(point: Any) -> Any:
    try:
        return point.load()
    except Exception as error:
        problem = f"the plugin {point.name} cannot be loaded ({type(error).__name__}: {error})"
        raise InputError(problem, remedy="Repair or uninstall it.") from None


def open_spec(source: str | Path, settings: Settings, hooks: Any = None, *, needs_paths: bool = True) -> "Spec":
    """A spec from a file or a URL. Plugins are asked first about a file."""
    from pytest_lingtest.spec.load import load_spec, parse_spec

    document = None if "://" in str(source) else _call_parse_hook("parse_spec", Path(source), settings, hooks)
    if document is None:
        return load_spec(source, settings, needs_paths=needs_paths)
    return parse_spec(document, str(source), settings, needs_paths=needs_paths)


def parse_document(path: Path, settings: Settings, hooks: Any = None) -> str | None:
    """The text of a requirements document, if a plugin knows its format."""
    text = _call_parse_hook("parse_document", path, settings, hooks)
    if text is not None and not isinstance(text, str):
        raise InputError(f"the pytest_lingtest_parse_document hook gave {type(text).__name__}, not text", where=path)
    return text


def _call_parse_hook(hook: str, path: Path, settings: Settings, relay: Any) -> Any:
    hooks = Hooks(load_hooks(settings) if relay is None else relay)
    if not hooks.has(hook):
        return None
    access_policy.get().before_read(path)
    try:
        return hooks.call(hook, path=path) if path.is_file() else None
    except CaseError as error:
        raise InputError(error.problem, where=path) from None
