"""Takes the spec from an app in this process. An app that does not start may still give one."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

import httpx

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, LingtestError
from pytest_lingtest.run.apps import load_app
from pytest_lingtest.run.asgi import AsgiTransport
from pytest_lingtest.run.loops import OwnLoop
from pytest_lingtest.run.target import Target
from pytest_lingtest.spec.yamltext import parse_yaml
from pytest_lingtest.text.jsontext import parse_json
from pytest_lingtest.text.wording import clip
from pytest_lingtest.workflows.hooks import load_hooks
from pytest_lingtest.workflows.scaffold.addresses import search

_ORIGIN = "http://localhost"
_SPEC_ROUTE = re.compile(r"/[\w.-]*(openapi|swagger|apispec|spec\b)[\w.-]*/?$")
_MAX_WRAPPERS = 10
_MAX_REDIRECTS = 3
_LIFESPAN_S = 10.0


def spec_of_app(settings: Settings) -> tuple[Any, tuple[str, ...]]:
    """The document of `settings.app`, and warnings. Raises InputError, with what went wrong first, if it has none."""
    reference = settings.app or ""
    layers = list(_layers(load_app(reference, settings.root)[0]))
    problems = []
    with ExitStack() as running:
        warnings = _start(layers[0], running) if any(map(_is_fastapi, layers)) else ()
        for generator in (generator for app in layers for generator in _generators(app)):
            try:
                document = _parse(generator(), settings)
            except Exception as error:  # the user's code, which may raise anything
                problems.append(f"{type(error).__name__}: {error}")
            else:
                if _has_operations(document):
                    return document, warnings
    if _has_operations(document := _ask(settings, [path for app in layers for path in _spec_routes(app)], problems)):
        return document, ()
    reason = f" ({clip(' '.join(problems[0].split()), 300)})" if problems else ""
    remedy = "Name the spec's file or URL, as in `lingtest init openapi.yaml --app ...`."
    raise InputError(f"{reference} gives no OpenAPI or Swagger spec with operations{reason}", remedy=remedy)


def _start(app: Any, running: ExitStack) -> tuple[str, ...]:
    """Run the lifespan, which may add routes. It may also want a database, so a failure is only a warning."""
    loop = running.enter_context(closing(OwnLoop()))
    try:
        running.enter_context(closing(AsgiTransport(app, loop, _LIFESPAN_S)))
    except InputError as error:
        return (f"{clip(error.problem, 300)}. If it adds routes as it starts, the spec lacks them.",)
    return ()


def _is_fastapi(app: Any) -> bool:
    return callable(getattr(app, "openapi", None))


def _layers(app: Any) -> Iterator[Any]:
    """The app, and what its middleware wraps."""
    for _ in range(_MAX_WRAPPERS):
        yield app
        if (app := getattr(app, "app", None) or getattr(app, "application", None)) is None:
            return


def _generators(app: Any) -> Iterator[Callable[[], str]]:
    """Ways to the spec's text that need no request, so no middleware, login or database."""
    if _is_fastapi(app):
        yield lambda: json.dumps(app.openapi())
    if hasattr(app, "url_map") and (smorest := getattr(app, "extensions", {}).get("flask-smorest")):
        # It serves no spec unless it is told where.
        yield lambda: json.dumps(next(iter(smorest["apis"].values()))["ext_obj"].spec.to_dict())
    if any(kind.__module__.startswith("django.") for kind in type(app).__mro__):
        from pytest_lingtest.workflows.scaffold.django_specs import generators

        yield from generators()


def _spec_routes(app: Any) -> Iterator[str]:
    """Where the app itself says that a spec may be: Flask's URL map, and FastAPI's mounted apps."""
    if hasattr(app, "url_map"):
        rules = (rule for rule in app.url_map.iter_rules() if not rule.arguments and "GET" in (rule.methods or ()))
        yield from (rule.rule for rule in rules if _SPEC_ROUTE.search(rule.rule))
    for route in getattr(app, "routes", None) or ():
        if path := getattr(getattr(route, "app", None), "openapi_url", None):
            yield getattr(route, "path", "") + path


def _ask(settings: Settings, routes: list[str], problems: list[str]) -> Any:
    """Start the app, and search it as a server is searched. A spec needs no identity, whose secret may be unset."""
    anonymous = replace(settings, base_url=_ORIGIN, identities={}, identity="default", retries=0)
    try:
        with closing(Target(anonymous, hooks=load_hooks(settings))) as target:
            client = target.client()

            def get(url: str) -> tuple[str, str] | None:
                response = _follow(client, url)
                if response.is_server_error or (response.status_code in (401, 403) and response.url.path in routes):
                    problems.append(f"GET {response.url.path} answered {response.status_code}")
                return (response.text, str(response.url)) if response.is_success else None

            bases = [base for base in (_base_in_app(settings), _ORIGIN) if base]
            found = search(get, bases, [_ORIGIN + path for path in routes])
    except LingtestError as error:
        problems.append(str(error))
        return None
    return found and _parse(found[1], settings)


def _base_in_app(settings: Settings) -> str | None:
    return settings.base_url and _ORIGIN + httpx.URL(settings.base_url).path


def _follow(client: httpx.Client, url: str) -> httpx.Response:
    response = client.get(url)
    for _ in range(_MAX_REDIRECTS):
        if response.next_request is None or not str(response.next_request.url).startswith(f"{_ORIGIN}/"):
            break
        response = client.get(response.next_request.url)
    return response


def _parse(text: str, settings: Settings) -> Any:
    parse = parse_json if text.lstrip().startswith("{") else parse_yaml
    return parse(text, settings.app or "", settings)


def _has_operations(document: Any) -> bool:
    return isinstance(document, dict) and bool(document.get("paths"))
