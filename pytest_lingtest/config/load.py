"""Gather the settings: flags, then the environment's variables, then the named environment, then the file."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Any

from pytest_lingtest.config.declarations import Declaration, declarations
from pytest_lingtest.config.environment import read_variable
from pytest_lingtest.config.file import FILE_NAME, SettingsFile, find_settings_file, read_settings_file, shown
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.text.wording import suggestion

Layer = dict[str, Any]

_ENVIRONMENTS = "environments"
_TARGETS = frozenset({"base_url", "app"})
# These are used as they are written, so a placeholder would reach the server as text.
_PLACEHOLDER_REMEDIES = {
    "header": 'Put it in an identity, such as type = "api_key" with `header` and `key`, or set LINGTEST_HEADER.',
    "variables": "List NAME in `secrets`, and write ${env.NAME} in the case itself.",
    "base_url": "Set LINGTEST_BASE_URL.",
    "proxy": "Set LINGTEST_PROXY.",
}


def load_settings(
    flags: Mapping[str, Any] = MappingProxyType({}),
    start: Path | None = None,
    *,
    prefix: str | None = "--",
    folder: Path | None = None,
) -> Settings:
    """The settings for a run that starts at `start`, or else in the working folder.

    `flags` are keyed by setting, and None means not given. `prefix` spells them in errors; None is for keywords.
    Typed paths are taken from `folder`, for a process whose working folder may change.
    """
    typed = [_from_variables(folder), _from_flags(flags, prefix, folder)]
    chosen = typed[0] | typed[1]
    file = _settings_file(chosen.get("config"), start)
    if file is None:
        if "env" in chosen:
            problem = f'there is no environment "{chosen["env"]}", since no {FILE_NAME} was found'
            raise InputError(problem, remedy="Run `lingtest init`, or name the file with the config option.")
        return Settings(**_merged(typed), root=folder or Path())
    general, environments = _from_file(file)
    stored = [general, _environment(chosen.get("env", general.get("env")), environments, file)]
    settings = Settings(**_merged([*stored, *typed, {"config": file.path}]), root=file.path.parent)
    if settings.allow_writes and "allow_writes" not in chosen:
        settings = replace(settings, writable_url=_merged(stored).get("base_url", ""))
        settings = replace(settings, allow_writes=settings.allows_writes_to(settings.base_url or ""))
    return settings


def _settings_file(named: Path | None, start: Path | None) -> SettingsFile | None:
    if named:
        return read_settings_file(named)
    return (find_settings_file(start) if start else None) or find_settings_file(Path.cwd())


def _from_flags(flags: Mapping[str, Any], prefix: str | None, folder: Path | None) -> Layer:
    layer = {}
    for name, value in flags.items():
        if name not in declarations():
            raise InputError(f'unknown setting "{name}"', remedy=suggestion(name, declarations()))
        declared = declarations()[name]
        if value is not None and value not in ([], ()):
            layer[name] = _converted(declared, value, prefix + declared.flag if prefix else name, folder)
    return layer


def _from_variables(folder: Path | None) -> Layer:
    layer = {}
    for declared in declarations().values():
        if declared.option.flag and (text := read_variable(declared.variable)):
            layer[declared.name] = _converted(declared, _split(declared, text), declared.variable, folder)
    return layer


def _split(declared: Declaration, text: str) -> str | list[str]:
    if not declared.is_list:
        return text
    separators = r"[\r\n]" if declared.name == "header" else r"[\r\n,]"  # a header's value may hold commas
    return [item.strip() for item in re.split(separators, text) if item.strip()]


def _from_file(file: SettingsFile) -> tuple[Layer, dict[str, Layer]]:
    """The general settings and each environment's. All are checked, so a typo in an unused one is found early."""
    general = dict(file.table)
    tables = general.pop(_ENVIRONMENTS, {})
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        remedy = "Give each environment a table, such as [environments.staging]."
        raise InputError("environments must hold tables", where=file.place(_ENVIRONMENTS), remedy=remedy)
    environments = {name: _from_table(table, file, _ENVIRONMENTS, name) for name, table in tables.items()}
    return _from_table(general, file), environments


def _from_table(table: Mapping[str, Any], file: SettingsFile, *parents: str) -> Layer:
    layer: Layer = {}
    for key, value in table.items():
        name, place = key.replace("-", "_"), file.place(*parents, key)
        if name not in declarations():
            remedy = suggestion(name, [*declarations(), _ENVIRONMENTS]) or "See `lingtest run --help` for the names."
            raise InputError(f'unknown setting "{key}"', where=place, remedy=remedy)
        if name in layer:
            raise InputError(f"{name} is set twice", where=place, remedy="Keep one of the two.")
        if advice := _misplaced(name, value, in_environment=bool(parents)):
            raise InputError(f"{key} cannot be set here", where=place, remedy=advice)
        if name in _PLACEHOLDER_REMEDIES and "${env." in str(value):
            remedy = _PLACEHOLDER_REMEDIES[name]
            raise InputError(f"${{env.NAME}} is not filled in under {key}", where=place, remedy=remedy)
        layer[name] = _converted(declarations()[name], value, f"{place}: {key}", file.path.parent)
    return layer


def _misplaced(name: str, value: Any, *, in_environment: bool) -> str | None:
    if name == "config":
        return "Give it as a flag or as LINGTEST_CONFIG."
    if name == "env" and isinstance(value, dict):
        return "Write environments as [environments.NAME]."
    if name == "env" and in_environment:
        return "Choose the default environment above the first table."
    if name == "allow_writes" and value and not in_environment:
        return "Put it in [environments.NAME], beside the base_url that may be written to."
    return None


def _converted(declared: Declaration, value: Any, where: str, folder: Path | None) -> Any:
    try:
        return declared.convert(value, folder)
    except ValueError as error:
        raise InputError(str(error), where=where) from None


def _environment(name: str | None, environments: Mapping[str, Layer], file: SettingsFile) -> Layer:
    if name is None:
        return {}
    if name not in environments:
        known = f"It has: {', '.join(environments)}." if environments else f"Add [environments.{name}]."
        remedy = suggestion(name, environments) or known
        raise InputError(f'there is no environment "{name}"', where=shown(file.path), remedy=remedy)
    return environments[name]


def _merged(layers: list[Layer]) -> Layer:
    """Later layers win."""
    values: Layer = {}
    for layer in layers:
        if _TARGETS & layer.keys():  # a URL on the command line replaces a stored app, and the other way round
            values = {name: value for name, value in values.items() if name not in _TARGETS}
        for name, value in layer.items():
            declared = declarations()[name]
            if name in values and declared.is_table:
                value = {**values[name], **value}
            elif name in values and declared.option.adds:
                value = (*values[name], *value)
            values[name] = value
    return values | {"asks_for_sharing": values.get("share_resources", False)}
