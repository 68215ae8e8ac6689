"""Settings of the engine: where requests go, what they carry, which cases run, and how fast."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pytest_lingtest.config.identities import Credential, parse_identities
from pytest_lingtest.config.option import option


def parse_shard(text: Any) -> tuple[int, int]:
    """2/5 is the second of five."""
    found = re.fullmatch(r"(\d+)/(\d+)", "/".join(map(str, text)) if isinstance(text, tuple) else str(text).strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ValueError("write I/N with I from 1 to N, such as 2/5")
    return int(found[1]), int(found[2])


def _filter(what: str, metavar: str) -> tuple[str, ...]:
    return option((), what, "selection", metavar=metavar)


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    base_url: str | None = option(None, "Where the API is, with its base path.", "target", metavar="URL")
    app: str | None = option(None, "An ASGI or WSGI app to test in process.", "target", metavar="MODULE:NAME")
    header: tuple[str, ...] = option(
        (), "A header for every request.", "target", metavar="NAME:VALUE", short="-H", adds=True
    )
    allow_hosts: tuple[str, ...] = option((), "A host that the base URL may name.", "target", metavar="HOST")
    allow_writes: bool = option(False, "Send writes to a host that is not loopback.", "target")
    read_only: bool = option(False, "Skip cases that write.", "target")
    variables: Mapping[str, Any] = option({}, "Values for ${var.NAME}.", "target", flag=False)
    secrets: tuple[str, ...] = option(
        (), "An environment variable that ${env.NAME} may read.", "target", metavar="NAME", adds=True
    )
    identities: Mapping[str, tuple[Credential, ...]] = option(
        {}, "Credentials, by the name of their owner.", "target", flag=False, parse=parse_identities
    )
    identity: str = option("default", "Who a step without `auth` is sent as.", "target", metavar="NAME")
    proxy: str | None = option(None, "An HTTP proxy for every request.", "target", metavar="URL")
    ca_bundle: str | None = option(None, "Certificates to trust, in PEM.", "target", metavar="FILE")
    client_cert: str | None = option(None, "A client certificate, in PEM.", "target", metavar="FILE")
    client_key: str | None = option(None, "Its private key, if in another file.", "target", metavar="FILE")
    redact: tuple[str, ...] = option(
        (), "A further header, parameter or field to mask.", "target", metavar="NAME", adds=True
    )
    reveal: tuple[str, ...] = option(
        (), "A header, parameter or field that is no secret.", "target", metavar="NAME", adds=True
    )
    plugins: tuple[str, ...] = option(
        (), "A module with pytest_lingtest_* hooks.", "target", metavar="MODULE", adds=True
    )

    tag: tuple[str, ...] = _filter("Only cases with this tag.", "TAG")
    operation: tuple[str, ...] = _filter("Only cases of this operation id, or 'METHOD /path'.", "ID")
    path: tuple[str, ...] = _filter("Only cases whose path matches; * is any text.", "PATTERN")
    method: tuple[str, ...] = _filter("Only cases with this method.", "METHOD")
    kind: tuple[str, ...] = _filter("Only cases of this kind.", "KIND")
    exclude_tag: tuple[str, ...] = _filter("Leave out cases with this tag.", "TAG")
    exclude_operation: tuple[str, ...] = _filter("Leave out cases of this operation.", "ID")
    exclude_path: tuple[str, ...] = _filter("Leave out cases whose path matches.", "PATTERN")
    exclude_method: tuple[str, ...] = _filter("Leave out cases with this method.", "METHOD")
    exclude_kind: tuple[str, ...] = _filter("Leave out cases of this kind.", "KIND")
    rerun_failed: str | None = option(None, "Only what failed or errored in a report.", "selection", metavar="REPORT")
    shard: tuple[int, int] | None = option(None, "One of N parts.", "selection", metavar="I/N", parse=parse_shard)
    dry_run: bool = option(False, "Show what would be sent, and send nothing.", "selection")

    workers: int = option(1, "Cases to run at once. In pytest, use xdist's -n.", "pace", metavar="N")
    rate_limit: float | None = option(None, "Most requests a second, over all workers.", "pace", metavar="N")
    retries: int = option(0, "Times to repeat a request that cannot have had an effect.", "pace", metavar="N")
    backoff: float = option(0.5, "Seconds before the first retry; it doubles each time.", "pace", metavar="S")
    share_resources: bool = option(True, "Let cases that only read share resources.", "pace")
