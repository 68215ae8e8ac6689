"""The spec of a Django project, from drf-spectacular, drf-yasg or Django REST Framework's own generator."""

import io
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from django.apps import apps
from django.core.management import call_command
from django.test import RequestFactory, override_settings
from django.urls import get_resolver

_SCHEMA_VIEWS = frozenset(
    {
        "drf_spectacular.views.SpectacularAPIView",
        "drf_yasg.views.SchemaView",
        "rest_framework.schemas.views.SchemaView",
    }
)
# No */*, which would also fit a docs page.
_ACCEPT = "application/json, application/openapi+json, application/yaml, application/vnd.oai.openapi"


def generators() -> Iterator[Callable[[], str]]:
    """The project's own schema view comes first, since it may have settings that the commands do not know."""
    yield _from_view
    if apps.is_installed("drf_spectacular"):
        yield partial(_from_command, "spectacular", format="openapi-json")
    elif apps.is_installed("rest_framework"):
        yield partial(_from_command, "generateschema", format="openapi-json")


def _from_view() -> str:
    """Called with no middleware or login, and for all endpoints, whoever may use them. Empty if there is no view."""
    view = next(filter(_is_schema_view, _views(get_resolver().url_patterns)), None)
    if view is None:
        return ""
    unguarded = {"authentication_classes": (), "permission_classes": (), "throttle_classes": ()}
    public = {name: True for name in ("public", "serve_public") if hasattr(view.cls, name)}
    request = RequestFactory().get("/", HTTP_ACCEPT=_ACCEPT, HTTP_HOST="localhost")
    with override_settings(ALLOWED_HOSTS=["localhost"]):
        response = view.cls.as_view(**view.initkwargs | unguarded | public)(request).render()
    return str(response.content.decode())


def _views(patterns: Iterable[Any]) -> Iterator[Any]:
    for pattern in patterns:
        yield from _views(pattern.url_patterns) if hasattr(pattern, "url_patterns") else [pattern.callback]


def _is_schema_view(view: Any) -> bool:
    kinds = getattr(getattr(view, "cls", None), "__mro__", ())
    return any(f"{kind.__module__}.{kind.__name__}" in _SCHEMA_VIEWS for kind in kinds)


def _from_command(name: str, **options: str) -> str:
    output = io.StringIO()
    call_command(name, stdout=output, skip_checks=True, **options)
    return output.getvalue()
