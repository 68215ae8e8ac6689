"""Fetching specs for a tool: within the bounds, and with the right credentials for each origin."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.mcp.arguments import Auth
from pytest_lingtest.mcp.bounds import Bounds
from pytest_lingtest.run.secrets import runtime_headers
from pytest_lingtest.spec.sources import is_url
from pytest_lingtest.text.access import AccessPolicy


@dataclass(frozen=True, repr=False)
class SpecFetchPolicy(AccessPolicy):
    """`auth` goes to the origins of `sources`, which the agent named; configured headers go only to trusted ones."""

    bounds: Bounds
    settings: Settings
    sources: Sequence[str]
    auth: Auth | None

    def before_read(self, path: Path) -> None:
        self.bounds.before_read(path)

    def before_send(self, url: str, *, cleanup: bool = False) -> None:
        self.bounds.before_send(url, cleanup=cleanup)

    def authorize_fetch(self, request: httpx.Request) -> None:
        fields = runtime_headers(self.settings) if self.bounds.is_trusted(request.url) else []
        if self.auth and origin(str(request.url)) in map(origin, self.sources):
            fields.append(self.auth.as_field())
        for field in fields:
            if field.location == "query":
                request.url = request.url.copy_set_param(field.name, field.value)
            else:
                request.headers[field.name] = field.value


def origin(url: str) -> tuple[str, str, int | None] | None:
    """None for what is not a URL."""
    with suppress(httpx.InvalidURL):
        parsed = httpx.URL(url.strip())
        return (parsed.scheme, parsed.host, parsed.port) if is_url(url.strip()) else None
    return None
