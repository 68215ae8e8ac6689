"""Follows a list from page to page, and joins the items."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import httpx

from pytest_lingtest.artifacts.report import Failure
from pytest_lingtest.cases.placeholders import escape
from pytest_lingtest.cases.steps import MAX_PAGES, Pages, Step
from pytest_lingtest.errors import CaseError
from pytest_lingtest.run.checks.jsonpath import captured, is_singular, select
from pytest_lingtest.run.checks.operators import shown
from pytest_lingtest.run.expansion import Lookup
from pytest_lingtest.run.request import Request, build_request
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.target import Target
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.keywords import UNIONS
from pytest_lingtest.spec.media import describes_json
from pytest_lingtest.spec.merge import merge
from pytest_lingtest.spec.model import Schema
from pytest_lingtest.text.pointers import plain_keys
from pytest_lingtest.text.record import ABSENT
from pytest_lingtest.text.wording import listed, suggestion

_MAX_UNASKED_PAGES = 50


@dataclass
class Listing:
    """The pages that were read, their items, and what is wrong with the paging itself."""

    pages: list[Response]
    items: list[Any] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)

    def as_response(self) -> Response:
        """What a step's expectations see: a page that is no success, or else the items under the first's headers."""
        if not _is_success(self.pages[-1]):
            return self.pages[-1]
        content, duration = json.dumps(self.items).encode(), sum(page.duration_ms for page in self.pages)
        error = next((page.hook_error for page in self.pages if page.hook_error), None)
        return replace(self.pages[0], content=content, duration_ms=duration, hook_error=error)

    def fail(self, key: str, problem: str) -> "Listing":
        message = f"pages.{key}: page {len(self.pages)} {problem}"
        self.failures.append(Failure(check="pages", message=message, fault=key))
        return self


def read_pages(
    step: Step,
    pages: Pages,
    request: Request,
    send: Callable[[Request], Response],
    lookup: Lookup,
    target: Target,
    spec: Spec | None,
) -> Listing:
    listing, size = Listing([send(request)]), 0
    batches: list[list[Any]] = []
    seen = {} if pages.into else {request.target: 1}
    while _is_success(page := listing.pages[-1]):
        before = len(listing.items)
        if problem := _add_items(listing, pages.items):
            return listing.fail("items", problem)
        if len(listing.pages) == pages.first:
            break
        batches.append(listing.items[before:])
        if pages.by and len(batches) > 1 and batches[-1] == batches[-2]:
            return listing.fail("by", f"is the same as the one before, so {pages.into} has no effect")
        following = _next_number(step, pages, batches) if pages.by else _next_of(page, pages.next)
        if following is ABSENT and len(listing.pages) == 1 and page.content and (error := unknown_next(step, spec)):
            raise error
        if following is ABSENT or following is None or following is False or following == "":
            break
        if type(following) not in ((str, int) if pages.into else (str,)):
            advice = "" if pages.into else '; for a cursor or a page number, add "into"'
            return listing.fail("next", f"has {shown(following)} at {pages.next}, which leads nowhere{advice}")
        if pages.into:
            mark, request = str(following), build_request(step.with_cursor(escape(following)), lookup)
        else:
            mark = under_base_url(str(following), page, target)
            request = Request("GET", mark, {k: v for k, v in request.headers.items() if k.lower() != "content-type"})
        if mark in seen:
            return listing.fail("next", f"leads back to page {seen[mark]}, so the pages loop: {shown(following)}")
        seen[mark] = len(listing.pages) + 1
        _check_limits(len(listing.pages), size := size + len(page.content), pages, target)
        listing.pages.append(send(request))
    return listing


def unknown_next(step: Step, spec: Spec | None) -> CaseError | None:
    """The error for a first page with nothing at `pages.next`, if the spec has no such place either."""
    keys = plain_keys(step.pages.next) if step.pages and step.contract else None
    operation = spec.called(step.method, step.path, step.operation) if spec and keys else None
    if not (step.pages and spec and keys and operation):
        return None
    responses = [operation.response_for(200), *(it for status, it in operation.responses.items() if status[0] == "2")]
    schemas = [one.schema for it in responses if it for one in it.media if describes_json(one, spec.schemas)]
    for key in keys:
        shapes = [shape for schema in schemas for shape in _shapes(schema, spec)]
        if not shapes or isinstance(key, int) or not all(map(_lists_its_keys, shapes)):
            return None
        schemas = [shape["properties"][key] for shape in shapes if key in shape["properties"]]
        if not schemas:
            names = list(dict.fromkeys(name for shape in shapes for name in shape["properties"]))
            problem = f'pages.next: nothing is at {step.pages.next}, and the spec has no "{key}" there'
            return CaseError(problem, remedy=suggestion(key, names) or f"It has {listed(names, 10)}.")
    return None


def _shapes(schema: Schema, spec: Spec) -> list[dict[str, Any]]:
    """A schema, or each branch of its union together with what stands beside that."""
    flat = spec.schemas.flatten(schema)
    branches = [shape for union in UNIONS for branch in flat.get(union, ()) for shape in _shapes(branch, spec)]
    beside = {key: value for key, value in flat.items() if key not in UNIONS}
    return [merge(beside, branch) for branch in branches] or [flat]


def _lists_its_keys(shape: dict[str, Any]) -> bool:
    return bool(shape.get("properties")) and not (shape.get("additionalProperties") or shape.get("patternProperties"))


def following_pages(first: Response, send: Callable[[Request], Response], target: Target) -> list[Response]:
    """A list of which we know nothing, as far as a `Link` header or a `next` link leads."""
    pages = [first]
    with suppress(CaseError):
        while _is_success(page := pages[-1]) and len(pages) < _MAX_UNASKED_PAGES:
            link = _next_of(page, "header:Link") or (page.json.get("next") if isinstance(page.json, dict) else None)
            if not isinstance(link, str) or not re.search("[/?]", link):
                break
            pages.append(send(Request("GET", under_base_url(link, page, target))))
    return pages


def _is_success(page: Response) -> bool:
    return 200 <= page.status < 300


def _add_items(listing: Listing, path: str) -> str | None:
    """Servers write an empty page as null, or after the first as nothing at all."""
    page = listing.pages[-1]
    if page.status == 204:
        return None
    if problem := page.json_problem():
        return f"has no items: {problem}"
    found = [node.value for node in select(path, page.json)]
    if not is_singular(path):
        listing.items += found
    elif found and isinstance(found[0], list):
        listing.items += found[0]
    elif found != [None] and (found or len(listing.pages) == 1):
        return f"has no array at {path}"
    return None


def _next_number(step: Step, pages: Pages, batches: list[list[Any]]) -> int | None:
    """The offset or the number of the next page. An empty page is the last, and so is one shorter than the first."""
    if not batches[-1] or len(batches[-1]) < len(batches[0]):
        return None
    return int(step.page_start) + (len(batches) if pages.by == "page" else sum(map(len, batches)))


def _next_of(page: Response, source: str) -> Any:
    if source.lower().replace(" ", "") != "header:link":
        return captured(source, page)
    links = page.as_httpx.links.values()
    return next((link["url"] for link in links if "next" in link.get("rel", "").lower().split()), None)


def under_base_url(link: str, page: Response, target: Target, key: str = "pages.next") -> str:
    """The path and query of a link, as a step writes them. Credentials go with it, so it may lead nowhere else."""
    address = target.address
    try:
        url = page.request.url.join(link)
    except (httpx.InvalidURL, ValueError):
        raise CaseError(f"{key}: {shown(link)} is not a URL") from None
    prefix, whole = address.url.raw_path.decode().rstrip("/"), url.raw_path.decode()
    rest = whole.removeprefix(prefix)
    if not address.holds(url) or not whole.startswith(prefix) or rest[:1] not in ("", "/", "?"):
        instead = 'a cursor and no link, add "into"' if key == "pages.next" else 'a key and no link, add "path"'
        remedy = f"It was not followed. If it is {instead}."
        raise CaseError(f"{key}: {shown(link)} leaves the base URL {address.text}", remedy=remedy)
    return rest if rest.startswith("/") else f"/{rest}"


def _check_limits(count: int, size: int, pages: Pages, target: Target) -> None:
    if count >= pages.max:
        remedy = f"Ask for larger pages or fewer items, or raise pages.max, up to {MAX_PAGES:,}."
        raise CaseError(f"pages.max: the list goes on after page {pages.max}", remedy=remedy)
    if size > (most := target.settings.max_response_mb) * 2**20:
        raise CaseError(f"pages: together they are over {most:g} MB", remedy="Raise max_response_mb to read them.")
