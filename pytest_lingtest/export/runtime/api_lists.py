"""Lists that come in pages, and resources that come in groups."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import httpx

Send = Callable[[Any], httpx.Response]


class Group(dict[str, Any]):
    """The values of several instances, named as "0.id", and "*.id" for all."""

    def __init__(self, members: list[dict[str, Any]]) -> None:
        self.members = members
        for index, one in enumerate(members):
            self.update({f"{index}.{name}": value for name, value in one.items()})
        common = (name for name in members[0] if all(name in one for one in members))
        self.update({f"*.{name}": [one[name] for one in members] for name in common})


def instances(*makers: Callable[[], Iterator[Any]]) -> Iterator[Group]:
    """A fixture's body."""
    with ExitStack() as undo:
        yield Group([undo.enter_context(contextmanager(make)()) for make in makers])


def next_link(page: httpx.Response) -> str | None:
    for link in page.links.values():
        if "next" in link.get("rel", "").lower().split():
            return link["url"]
    return None


def path_of(link: Any, page: httpx.Response, base_url: str) -> str:
    """A link as a path under the base URL. Credentials go with it, so no other."""
    url, base = str(page.request.url.join(link)), str(httpx.URL(base_url))
    rest = url.removeprefix(base)
    if rest == url or rest[:1] not in ("", "/", "?"):
        raise RuntimeError(f"the next page, {link}, is not under the base URL")
    return rest if rest.startswith("/") else f"/{rest}"


@dataclass(frozen=True)
class Counting:
    """Pages that are asked for `by` "offset" or by "page" number."""

    by: str
    start: int

    def after(self, batches: list[list[Any]]) -> int | None:
        """An empty page is the last, and so is one shorter than the first."""
        if not batches[-1] or len(batches[-1]) < len(batches[0]):
            return None
        passed = len(batches) if self.by == "page" else sum(map(len, batches))
        return self.start + passed


@dataclass
class Listing:
    """`problem` says what is wrong with the paging itself, and `fault` in which key."""

    pages: list[httpx.Response]
    batches: list[list[Any]] = field(default_factory=list)
    problem: str = ""
    fault: str = "next"

    def fail(self, fault: str, problem: str) -> "Listing":
        self.fault, self.problem = fault, f"page {len(self.pages)} {problem}"
        return self

    def joined(self) -> httpx.Response:
        """A page that is no success, or else the items under the first's headers."""
        first, last = self.pages[0], self.pages[-1]
        if not last.is_success:
            return last
        content = json.dumps([it for batch in self.batches for it in batch]).encode()
        response = httpx.Response(first.status_code, content=content)
        response.headers, response.request = first.headers, first.request
        response.elapsed = sum((page.elapsed for page in self.pages), timedelta())
        return response


def read_pages(
    first: httpx.Response,
    items: Callable[[Any], list[Any]],
    following: Callable[[httpx.Response], Any] | Counting,
    send: Send,
    most: int,
    base_url: str | None = None,
    if_no_next: str = "",
    stop_after: int | None = None,
) -> Listing:
    """`send` gets a link's path, or without `base_url` a cursor or a number.

    `items` gives the arrays that a page's body has: one, or none if it is missing.
    `if_no_next` is the error for a first page in which `following` finds nothing.
    """
    listing = Listing([first])
    seen = {path_of(str(first.request.url), first, base_url)} if base_url else set()
    while (page := listing.pages[-1]).is_success:
        if not _add_items(listing, items):
            return listing.fail("items", "has no array of items")
        if len(listing.pages) == stop_after:
            break
        if not isinstance(following, Counting):
            mark = following(page)
        elif listing.batches[-2:-1] == listing.batches[-1:]:
            return listing.fail("by", "is the same as the one before")
        else:
            mark = following.after(listing.batches)
        if if_no_next and type(mark) is object and page is first and page.content:
            raise RuntimeError(if_no_next)
        if type(mark) is object or mark is None or mark is False or mark == "":
            break
        if type(mark) not in ((str,) if base_url else (str, int)):
            return listing.fail("next", f"has {mark!r}, which leads to no page")
        mark = path_of(mark, page, base_url) if base_url else mark
        if str(mark) in seen:
            return listing.fail("next", f"leads back to {mark}, so the pages loop")
        seen.add(str(mark))
        if len(listing.pages) >= most:
            raise RuntimeError(f"the list goes on after page {most}")
        listing.pages.append(send(mark))
    return listing


def _add_items(listing: Listing, items: Callable[[Any], list[Any]]) -> bool:
    page = listing.pages[-1]
    try:
        found = [None] if page.status_code == 204 else items(page.json())
    except ValueError:
        return False
    if found and isinstance(found[0], list):
        listing.batches.append(found[0])
        return True
    listing.batches.append([])
    return found == [None] or (not found and len(listing.pages) > 1)
