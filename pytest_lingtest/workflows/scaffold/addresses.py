"""Finds the address of a spec on a server or in an app: one that is usual, or that a docs page names."""

import html
import re
from collections import deque
from collections.abc import Callable, Iterable
from urllib.parse import urljoin, urlsplit

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, LimitError
from pytest_lingtest.spec.download import fetch
from pytest_lingtest.spec.sources import display_name
from pytest_lingtest.workflows.discovery import has_openapi_version

Get = Callable[[str], tuple[str, str] | None]
"""From a URL to the text there and the URL after redirects, or None if the answer is not a success."""

_USUAL = (
    "openapi.json",  # FastAPI, APIFlask, flask-smorest, Connexion
    "api/v1/openapi.json",  # FastAPI's full-stack template
    "api/openapi.json",  # Django Ninja
    "api/schema/",  # drf-spectacular
    "api/v1/schema/",
    "schema/",
    "swagger.json",  # flask-restx, Connexion
    "api/swagger.json",
    "api/v1/swagger.json",
    "swagger.json/",  # drf-yasg
    "swagger/?format=openapi",
    "openapi",  # Django REST Framework
    "openapi/",
    "apispec_1.json",  # Flasgger
    "openapi.yaml",
    "static/openapi.yaml",
    "static/swagger.json",
)
_DOCS_PAGES = ("", "docs", "redoc", "api/docs/", "api/v1/docs", "apidocs/", "swagger-ui", "ui/", "api/", "api/v1/")
# How the pages of Swagger UI, ReDoc, RapiDoc, Elements and Scalar name their spec.
_LINK = re.compile(r"""(?:\b(?:spec-?|apiDescription)?url["']?\s*[:=]|Redoc\.init\()\s*["']([^"'\s]+)["']""", re.I)
_PATHS_KEY = re.compile(r"""(?:^|["'])paths["']?\s*:""", re.MULTILINE)
_MAX_LINKS = 5


def search(get: Get, bases: Iterable[str], first: Iterable[str] = ()) -> tuple[str, str] | None:
    """The URL and text of a spec: at one of the URLs `first`, or else at a usual place under one of the base URLs."""
    usual = (f"{base.rstrip('/')}/{path}" for base in bases for path in (*_USUAL, *_DOCS_PAGES))
    waiting = deque((url, True) for url in (*first, *usual))
    asked = set()
    while waiting:
        url, may_link = waiting.popleft()
        if url in asked:
            continue
        asked.add(url)
        text, found_at = get(url) or ("", url)
        if _is_spec(text):
            return url, text
        if may_link and _is_page(text):
            waiting.extendleft((link, False) for link in reversed(_links(text, found_at)))
    return None


def spec_url(url: str, settings: Settings) -> str:
    """Where the spec is, given its own URL, a docs page or the server's address."""
    if urlsplit(url).path.lower().endswith((".json", ".yaml", ".yml")):
        return url
    base = re.split(r"[?#]", url)[0]
    if found := search(lambda each: _download(each, settings, is_given=each == url), [base, urljoin(url, "/")], [url]):
        return found[0]
    remedy = "Give the spec's own URL. If it needs a login, save it and give the file, or name the --app."
    raise InputError("no spec was found there, or at the usual addresses", where=display_name(url), remedy=remedy)


def _download(url: str, settings: Settings, *, is_given: bool) -> tuple[str, str] | None:
    try:
        body, found_at = fetch(url, settings)
    except InputError as error:
        # A server that is down or slow would fail in the same way at every other address.
        is_answer = "the server answered" in error.problem or (not is_given and "redirect" in error.problem)
        if isinstance(error, LimitError) or not is_answer:
            raise
        return None
    return body.replace(b"\0", b"").decode("utf-8-sig", errors="ignore"), found_at  # as in `head_and_tail`


def _is_page(text: str) -> bool:
    return text.lstrip().startswith("<")


def _is_spec(text: str) -> bool:
    return not _is_page(text) and (has_openapi_version(text) or bool(_PATHS_KEY.search(text)))


def _links(page: str, url: str) -> list[str]:
    """Only those on the page's own server. Swagger UI's stock page names a pet store on the internet."""
    here, links = urlsplit(url), []
    for written in _LINK.findall(page):
        unescaped = re.sub(r"\\u(00[2-7][0-9a-fA-F])", lambda code: chr(int(code[1], 16)), html.unescape(written))
        try:
            link = urlsplit(urljoin(url, unescaped))
        except ValueError:
            continue
        if link.netloc.rpartition("@")[2] == here.netloc.rpartition("@")[2]:
            links.append(link._replace(scheme=here.scheme, netloc=here.netloc).geturl())
    return links[:_MAX_LINKS]
