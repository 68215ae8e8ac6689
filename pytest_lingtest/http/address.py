"""The base URL: the one place that requests may go."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache

import httpx

from pytest_lingtest.errors import CaseError, InputError, SafetyError
from pytest_lingtest.http.transport import is_loopback

_DOT_SEGMENT = re.compile(r"[/\\](\.|%2e){1,2}([/\\;]|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Address:
    """`text` has no trailing slash, and no user or password: those are in `userinfo`."""

    text: str
    url: httpx.URL
    is_loopback: bool
    userinfo: tuple[str, str] | None = field(repr=False)

    def join(self, target: str) -> httpx.URL:
        """The URL of a path and query, which are appended as they are."""
        if not target.startswith("/") or _DOT_SEGMENT.search(target.partition("?")[0]):
            raise CaseError('a path starts with "/" and has no "." or ".." segment, which would leave the base URL')
        try:
            return httpx.URL(self.text + target)
        except (httpx.InvalidURL, UnicodeError) as error:
            raise CaseError(f"the path and query do not make a URL: {error}") from None

    def holds(self, url: httpx.URL) -> bool:
        return (url.scheme, url.raw_host, url.port) == (self.url.scheme, self.url.raw_host, self.url.port)


@lru_cache(maxsize=64)
def parse_address(base_url: str, allow_hosts: tuple[str, ...] = ()) -> Address:
    """Raises InputError if it is no base URL, and SafetyError if `allow_hosts` is set and lacks its host."""
    shown = re.sub(r"[^/]*@|[?#].*", "", base_url)
    try:
        url = httpx.URL(base_url.strip())
        usable = url.scheme in ("http", "https") and url.host and "%" not in url.host and (url.port or 0) < 2**16
    except (httpx.InvalidURL, UnicodeError):
        usable = False
    if not usable:
        raise InputError(f"the base URL {shown!r} is not an http or https URL", remedy="Write it as http://HOST:PORT.")
    if "?" in base_url or "#" in base_url:
        remedy = 'Leave it out; a key for the query is an identity of type "api_key".'
        raise InputError(f"the base URL {shown!r} has a query or a fragment", remedy=remedy)
    userinfo = (url.username, url.password) if url.userinfo else None
    url = url.copy_with(userinfo=b"")
    if allow_hosts and not any(_allows(pattern, url) for pattern in allow_hosts):
        problem = f"{url.host} is not in allow_hosts ({', '.join(allow_hosts)})"
        raise SafetyError(problem, remedy="Add it there if it is meant to be tested.")
    return Address(str(url).rstrip("/"), url, is_loopback(url.host), userinfo)


def _allows(pattern: str, url: httpx.URL) -> bool:
    pattern = pattern.lower().strip().removeprefix(f"{url.scheme}://").rstrip("/").replace("[", "").replace("]", "")
    port = url.port or (443 if url.scheme == "https" else 80)
    return fnmatchcase(url.host, pattern) or fnmatchcase(f"{url.host}:{port}", pattern)


def token_url(text: str) -> httpx.URL:
    """A token URL: the only URL outside the base URL's origin that a run may request."""
    with suppress(httpx.InvalidURL, UnicodeError):
        if (url := httpx.URL(text)).scheme in ("http", "https") and url.host:
            return url
    raise CaseError("token_url is neither an http or https URL nor a path under the base URL")
