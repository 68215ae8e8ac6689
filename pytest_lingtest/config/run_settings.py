"""Settings of the engine: where requests go, what they carry, and how fast."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pytest_lingtest.config.option import option


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    base_url: str | None = option(None, "Where the API is, with its base path.", "target", metavar="URL")
    app: str | None = option(None, "An ASGI or WSGI app to test in process.", "target", metavar="MODULE:NAME")
    header: tuple[str, ...] = option((), "A header for every request.", "target", metavar="NAME:VALUE", short="-H")
    timeout: float = option(10.0, "Deadline for a whole request, in seconds.", "target", metavar="S")
    allow_hosts: tuple[str, ...] = option((), "A host that the base URL may name.", "target", metavar="HOST")
    allow_writes: bool = option(False, "Send writes to a host that is not loopback.", "target")
    read_only: bool = option(False, "Skip cases that write.", "target")
    variables: Mapping[str, Any] = option({}, "Values for ${var.NAME}.", "target", flag=False)
    secrets: tuple[str, ...] = option(
        (), "An environment variable that ${env.NAME} may read.", "target", metavar="NAME"
    )
    share_resources: bool = option(True, "Let cases that only read share resources.", "pace")
