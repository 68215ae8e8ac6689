"""Downloads a spec, or a document that one refers to."""

import time
from urllib.parse import urljoin

import httpcore
import httpx

from pytest_lingtest.config.limits import Limits
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, LimitError
from pytest_lingtest.http.transport import Deadline, NetworkTransport
from pytest_lingtest.spec.sources import display_name, is_url, may_refer
from pytest_lingtest.text.access import access_policy

_LONGEST_FETCH_S = 1e6  # sockets refuse a far longer wait
_MAX_REDIRECTS = 5
_HEADERS = {"Accept": "application/json, application/yaml, */*", "Accept-Encoding": "identity"}
_CONNECTION_ERRORS = (httpcore.NetworkError, httpcore.ProtocolError, httpcore.ProxyError)


def fetch(url: str, limits: Limits) -> tuple[bytes, str]:
    """The body, and where it was found. It comes over the cases' transport, with the user's proxy and certificates."""
    transport = NetworkTransport(limits if isinstance(limits, Settings) else Settings())
    hooks = {"request": [access_policy.get().authorize_fetch]}
    remedy = "Check the URL, or save the spec and give the file."
    try:
        with httpx.Client(headers=_HEADERS, transport=transport, event_hooks=hooks) as client:
            return _follow(client, url, limits)
    except (httpx.TimeoutException, httpcore.TimeoutException):
        problem, remedy = f"timed out, not complete within {limits.timeout:g} s", "Raise timeout to wait longer."
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, *_CONNECTION_ERRORS) as error:
        problem = str(error) or type(error).__name__
    raise InputError(f"cannot fetch the spec: {problem}", where=display_name(url), remedy=remedy)


def _follow(client: httpx.Client, url: str, limits: Limits) -> tuple[bytes, str]:
    """One deadline holds for all of the redirects."""
    where, deadline = display_name(url), Deadline(time.monotonic() + min(limits.timeout, _LONGEST_FETCH_S))
    for _ in range(_MAX_REDIRECTS):
        access_policy.get().before_send(url)
        with client.stream("GET", url, extensions={"deadline": deadline}) as response:
            if not response.has_redirect_location:
                return _body(response, where, limits), url
            url = _redirected(url, response.headers["location"], limits)
    raise httpx.HTTPError("the server keeps redirecting")


def _redirected(url: str, location: str, limits: Limits) -> str:
    target = urljoin(url, location)
    if may_refer(url, target, limits) and is_url(target):
        return target
    remedy = "Give that URL, or add its origin to allow_refs."
    raise InputError(f"it redirects to another origin, {display_name(target)}", where=display_name(url), remedy=remedy)


def _body(response: httpx.Response, where: str, limits: Limits) -> bytes:
    if response.headers.get("content-encoding", "").lower() not in ("", "identity", "gzip"):
        raise httpx.HTTPError("it is compressed in a way whose size cannot be bounded")
    if not response.is_success:
        raise httpx.HTTPError(f"the server answered {response.status_code}")
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > limits.max_file_mb * 2**20:
            raise LimitError(f"larger than {limits.max_file_mb:g} MB", where=where, remedy="Raise max_file_mb.")
    return bytes(body)
