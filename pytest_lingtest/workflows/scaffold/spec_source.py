"""Chooses where `init` takes the spec from: what the user named, a file of the project, the app, or the server."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pytest_lingtest.config.file import shown
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, LingtestError, SafetyError
from pytest_lingtest.spec.load import parse_spec
from pytest_lingtest.spec.sources import is_url
from pytest_lingtest.text.files import read_text, write_text
from pytest_lingtest.text.jsontext import format_json, parse_json
from pytest_lingtest.workflows.discovery import find_spec, has_openapi_version, head_and_tail
from pytest_lingtest.workflows.scaffold.addresses import spec_url
from pytest_lingtest.workflows.scaffold.app_specs import spec_of_app
from pytest_lingtest.workflows.scaffold.apps import FoundApp

_SAVED = Path("openapi.json")
_NOT_FOUND = "no OpenAPI or Swagger spec was found"


@dataclass(frozen=True)
class Source:
    """`name` is a path or a URL. The spec of an app has been saved at that path."""

    name: str
    origin: Literal["file", "app", "server"]
    warnings: tuple[str, ...] = ()


def spec_source(named: str | None, settings: Settings, offered: FoundApp | None, *, refresh: bool) -> Source:
    """With `refresh`, the project's files are passed over. `offered` is an app that may not be imported."""
    if named:
        return Source(spec_url(named, settings), "server") if is_url(named) else Source(named, "file")
    if not refresh and (file := find_spec(Path())):
        return _compared_with_app(settings) if file == _SAVED and settings.app else Source(shown(file), "file")
    if settings.app:
        document, warnings = spec_of_app(settings)
        _save(document, settings)
        return Source(shown(_SAVED), "app", warnings)
    if settings.base_url:
        return Source(spec_url(settings.base_url, settings), "server")
    if offered:
        problem = f"{'' if refresh else f'{_NOT_FOUND}, but '}{offered.file} has a {offered.framework} app"
        raise InputError(problem, remedy=f"To import it and take its spec, run: {offered.command}")
    remedy = "Name its file, a running server as in `lingtest init http://127.0.0.1:8000`, or an --app that serves it."
    raise InputError("--refresh needs an app or a server" if refresh else _NOT_FOUND, where=Path.cwd(), remedy=remedy)


def _save(document: Any, settings: Settings) -> None:
    parse_spec(document, settings.app or "", settings)  # so that a bad spec replaces no good one
    if _SAVED.exists() and not has_openapi_version(head_and_tail(_SAVED)):
        raise SafetyError(
            "the app's spec would be saved over this file, which is not a spec", where=_SAVED, remedy="Move it."
        )
    write_text(_SAVED, format_json(document, open_levels=3))


def _compared_with_app(settings: Settings) -> Source:
    """A file that differs is kept, since a person may have written it."""
    try:
        saved, (served, warnings) = parse_json(read_text(_SAVED, settings), _SAVED, settings), spec_of_app(settings)
    except LingtestError:  # the file is enough to go on with, and a run will say what is wrong with the app
        return Source(shown(_SAVED), "file")
    no_servers = {"servers": None}  # frameworks fill them in from the request
    if isinstance(saved, dict) and saved | no_servers == served | no_servers:
        return Source(shown(_SAVED), "app", warnings)
    warning = f"{_SAVED} is not the spec that {settings.app} serves. To replace it with the app's, add --refresh."
    return Source(shown(_SAVED), "file", (warning, *warnings))
